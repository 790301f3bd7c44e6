"""The genetic algorithm beside genoxide, DEAP and pymoo, with the same operators where they have them."""

import functools
import random
import statistics

import numpy as np

from benchmarks.evolution.ga import BITS, BOUND, GENERATIONS, GENES, POPULATION, STEADY_GENERATIONS, WORKLOADS
from benchmarks.peers.row import Peer, Row

PREPARE = {workload.name: workload.prepare for workload in WORKLOADS}
SEEDS, SLOW_GENERATIONS = range(20), 50


def with_genoxide(name, generations):
    import genoxide as gx

    binary, scheme = (
        name == "ga-bits",
        {"ga-plus": gx.MuPlusLambda(POPULATION), "ga-steady": gx.SteadyState(1)}.get(name),
    )
    if binary:
        problem, genome, mutation = (
            gx.problems.binary.OneMax(BITS),
            gx.Binary(BITS),
            gx.BitFlip(rate=1 / BITS),
        )
    else:
        problem, mutation = gx.problems.Rastrigin(GENES), gx.GaussianMutation(0.1, rate=1 / GENES)
        genome = problem.genome
    settings = {"population_size": POPULATION, "select": gx.Tournament(3), "crossover": gx.PointCrossover(1)}

    def run(seed=0):
        sense = "maximize" if binary else "minimize"
        algorithm = gx.Ga(genome, mutation=mutation, objective=sense, scheme=scheme, seed=seed, **settings)
        return algorithm.run(problem, generations=generations - 1).best_fitness  # It counts from 0.

    return run


def with_deap():
    from deap import algorithms, base, tools

    class Fitness(base.Fitness):
        weights = (-1.0,)

    class Individual(list):
        def __init__(self, genes, weighted=()):
            super().__init__(genes)
            self.fitness = Fitness()
            self.fitness.wvalues = weighted

    def evaluate(genes):
        x = np.array(genes)
        return (10 * GENES + (x * x - 10 * np.cos(2 * np.pi * x)).sum(),)

    toolbox = base.Toolbox()
    toolbox.register("clone", lambda old: Individual(old, old.fitness.wvalues))  # Far quicker than deepcopy.
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.2 * BOUND, indpb=1 / GENES)

    def run(seed=0):
        random.seed(seed)
        start = [Individual(random.uniform(-BOUND, BOUND) for _ in range(GENES)) for _ in range(POPULATION)]
        last, _ = algorithms.eaSimple(start, toolbox, 0.9, 1.0, SLOW_GENERATIONS - 1, verbose=False)
        return min(individual.fitness.values[0] for individual in last)

    return run


def with_pymoo():
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.operators.crossover.pntx import SinglePointCrossover
    from pymoo.operators.mutation.gauss import GM
    from pymoo.optimize import minimize
    from pymoo.problems.single import Rastrigin

    def run(seed=0):
        operators = {"crossover": SinglePointCrossover(), "mutation": GM(sigma=0.1, prob=1.0)}
        algorithm = GA(POPULATION, eliminate_duplicates=False, **operators)
        return minimize(Rastrigin(GENES), algorithm, ("n_gen", SLOW_GENERATIONS), seed=seed).F[0]

    return run


def check_quality(name, prepare, generations, ours, theirs):
    """Over several seeds, fastci ends at most 1.3 times as far from the optimum, in the median."""
    optimum, our_run, their_run = BITS if name == "ga-bits" else 0, PREPARE[name](), prepare()
    our_gap = statistics.median(abs(our_run(seed).history.best[generations - 1] - optimum) for seed in SEEDS)
    their_gap = statistics.median(abs(their_run(seed) - optimum) for seed in SEEDS)
    assert our_gap <= 1.3 * their_gap, (our_gap, their_gap)


def genoxide(name, floor, note="", generations=GENERATIONS):
    prepare = functools.partial(with_genoxide, name, generations)
    check = functools.partial(check_quality, name, prepare, generations)
    return Peer("genoxide", prepare, check, floor, note=note)


def slow_peer(package, prepare, note):
    check = functools.partial(check_quality, "ga-real", prepare, SLOW_GENERATIONS)
    return Peer(package, prepare, check, share=SLOW_GENERATIONS / GENERATIONS, note=note)


_PEERS = {
    "ga-real": (
        genoxide("ga-real", 5),
        slow_peer("deap", with_deap, "no elite, no bounds"),
        slow_peer("pymoo", with_pymoo, "tournaments of 2, the best of parents and children survive"),
    ),
    "ga-user": (genoxide("ga-user", 3.5, "its objective is built in"),),
    "ga-bits": (genoxide("ga-bits", 5),),
    "ga-plus": (genoxide("ga-plus", None),),
    "ga-steady": (genoxide("ga-steady", None, generations=STEADY_GENERATIONS),),
}
ROWS = tuple(Row(name, PREPARE[name], peers) for name, peers in _PEERS.items())
