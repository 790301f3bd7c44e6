"""CMA-ES beside genoxide and `cma`, and a self-adaptive strategy beside genoxide's.

`benchmarks.bbob` compares the evaluations that CMA-ES needs.
"""

import functools
import statistics

import numpy as np

from benchmarks.evolution.strategies import (
    BOUND,
    ES_GENERATIONS,
    GENES,
    OFFSPRING,
    PARENTS,
    SIGMA,
    SIZES,
    WORKLOADS,
)
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}


def with_genoxide(name):
    import genoxide as gx

    genes, population, generations, diagonal = SIZES[name]
    problem = gx.problems.Rosenbrock(genes)
    settings = {"initial_step": SIGMA / (2 * BOUND), "covariance": "diagonal" if diagonal else "full"}

    def run(seed=0):
        algorithm = gx.Cmaes(
            problem.genome, population_size=population, objective="minimize", seed=seed, **settings
        )
        return algorithm.run(problem, generations=generations - 1).best_fitness  # It counts from 0.

    return run


def with_cma(name):
    import cma

    from fastci.evolution import problems

    genes, population, generations, diagonal = SIZES[name]
    # Without bounds it is far quicker. From 300 genes it would by default adapt the step size in another way.
    options = {"popsize": population, "CMA_diagonal": diagonal, "verbose": -9}
    options["AdaptSigma"] = cma.sigma_adaptation.CMAAdaptSigmaCSA

    def run(seed=0):
        start = np.random.default_rng(seed).uniform(-0.8 * BOUND, 0.8 * BOUND, genes)
        strategy = cma.CMAEvolutionStrategy(start, SIGMA, options | {"seed": seed + 1})
        for _ in range(generations):
            X = strategy.ask()
            strategy.tell(X, problems.rosenbrock(np.array(X)).tolist())
        return strategy.best.f

    return run


def es_with_genoxide():
    import genoxide as gx

    problem = gx.problems.Sphere(GENES)
    settings = {
        "parents": PARENTS,
        "offspring": OFFSPRING,
        "rho": 2,
        "initial_step": 0.1,
        "step_sizes": "one",
    }

    def run(seed=0):
        algorithm = gx.Es(problem.genome, objective="minimize", seed=seed, **settings)
        return algorithm.run(problem, generations=ES_GENERATIONS - 1).best_fitness

    return run


def check_quality(name, prepare, seeds, ours, theirs):
    """Over several seeds, fastci ends at most 1.3 times as far from the optimum, in the median.

    The sphere's values fall by 24 powers of ten, so there the factor is 3, or 2% of the way.
    """
    our_run, their_run = PREPARE[name](), prepare()
    our_gap = statistics.median(our_run(seed).fun for seed in range(max(seeds, 9)))
    their_gap = statistics.median([theirs, *(their_run(seed) for seed in range(1, seeds))])
    assert our_gap <= (3 if name == "es" else 1.3) * their_gap, (our_gap, their_gap)


def peer(package, name, seeds, floor):
    prepare = {"genoxide": with_genoxide, "cma": with_cma}[package]
    prepare = es_with_genoxide if name == "es" else functools.partial(prepare, name)
    note = "no bounds" if package == "cma" else ""
    return Peer(package, prepare, functools.partial(check_quality, name, prepare, seeds), floor, note=note)


_PEERS = {
    "cmaes": (peer("genoxide", "cmaes", 21, 4), peer("cma", "cmaes", 3, None)),
    "cmaes-100": (peer("genoxide", "cmaes-100", 7, 1), peer("cma", "cmaes-100", 3, 1)),
    "cmaes-1000": (peer("cma", "cmaes-1000", 1, 1),),
    "cmaes-diagonal": (peer("genoxide", "cmaes-diagonal", 5, 1), peer("cma", "cmaes-diagonal", 3, 1)),
    "es": (peer("genoxide", "es", 21, 1),),
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
