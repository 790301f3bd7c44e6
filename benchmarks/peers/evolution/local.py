"""Local searches and islands beside genoxide and pygmo, for the same number of steps."""

import functools
import statistics

import numpy as np

from benchmarks.evolution.ga import BITS, GENERATIONS, GENES, POPULATION
from benchmarks.evolution.local import DESCENT_STEPS, ISLANDS, RATE, STEPS, TEMPERATURES, WORKLOADS
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}
SEEDS = range(40)


def annealing_with_genoxide():
    import genoxide as gx

    problem, (first, last) = gx.problems.Rastrigin(GENES), TEMPERATURES
    rule = gx.Annealing(first, (last / first) ** (1 / STEPS))
    settings = {"neighbor": gx.GaussianMutation(0.1, count=1), "acceptance": rule, "objective": "minimize"}

    def run(seed=0):
        return (
            gx.LocalSearch(problem.genome, seed=seed, **settings).run(problem, evaluations=STEPS).best_fitness
        )

    return run


def annealing_with_pygmo():
    import pygmo

    def run(seed=0):
        algorithm = pygmo.simulated_annealing(*TEMPERATURES, STEPS // GENES, 1, 1, seed=seed)
        start = pygmo.population(pygmo.rastrigin(GENES), 1, seed=seed)
        return pygmo.algorithm(algorithm).evolve(start).champion_f[0]

    return run


def climbing_with_genoxide():
    import genoxide as gx

    problem = gx.problems.binary.OneMax(5 * BITS)

    def run(seed=0):
        search = gx.LocalSearch(gx.Binary(5 * BITS), neighbor=gx.BitFlip(count=1), seed=seed)
        return search.run(problem, evaluations=STEPS).best_fitness

    return run


def gradient_with_genoxide():
    import genoxide as gx

    problem = gx.problems.Rosenbrock(GENES)
    settings = {"step": "momentum", "learning_rate": RATE, "momentum": 0.9, "gradients": "central"}
    start = {"initial_genome": np.zeros(GENES), "objective": "minimize", "seed": 0}
    return lambda: gx.FirstOrder(problem.genome, **settings, **start).run(problem, generations=DESCENT_STEPS)


def check_descent(ours, theirs):
    np.testing.assert_allclose(ours.fun, theirs.best_fitness, rtol=0.01)


def islands_with_genoxide():
    import genoxide as gx

    problem = gx.problems.Rastrigin(GENES)
    settings = {
        "population_size": POPULATION // ISLANDS,
        "select": gx.Tournament(3),
        "crossover": gx.PointCrossover(1),
        "mutation": gx.GaussianMutation(0.1, rate=1 / GENES),
        "objective": "minimize",
    }

    def run(seed=0):
        each = [gx.Ga(problem.genome, seed=ISLANDS * seed + i, **settings) for i in range(ISLANDS)]
        return (
            gx.Islands(each, interval=10, migrants=2).run(problem, generations=GENERATIONS - 1).best_fitness
        )

    return run


def check_quality(name, prepare, ours, theirs):
    """Over several seeds, fastci ends at most 1.3 times as far from the optimum, in the median."""
    optimum, our_run, their_run = 5 * BITS * (name == "local-climbing"), PREPARE[name](), prepare()
    our_gap = statistics.median(abs(our_run(seed).fun - optimum) for seed in SEEDS)
    their_gap = statistics.median(abs(their_run(seed) - optimum) for seed in SEEDS)
    assert our_gap <= 1.3 * their_gap, (our_gap, their_gap)


def peer(name, package, prepare, note=""):
    return Peer(package, prepare, functools.partial(check_quality, name, prepare), note=note)


_PEERS = {
    "local-annealing": (
        peer("local-annealing", "genoxide", annealing_with_genoxide, "Gaussian steps in one gene"),
        peer(
            "local-annealing", "pygmo", annealing_with_pygmo, "Corana's steps; it ends far from the optimum"
        ),
    ),
    "local-climbing": (peer("local-climbing", "genoxide", climbing_with_genoxide),),
    "local-gradient": (Peer("genoxide", gradient_with_genoxide, check_descent, note="by differences too"),),
    "islands": (peer("islands", "genoxide", islands_with_genoxide, "it does not score unchanged children"),),
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
