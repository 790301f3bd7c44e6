"""Evolution with few genes or very many, tiny and huge populations, short runs, permutations and fronts."""

import functools
import statistics

from benchmarks.evolution import pareto
from benchmarks.evolution.ga import BOUND
from benchmarks.peers.evolution.pareto import check_answer, with_moocore
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL


def prepare_search(kind, genes, population, generations):
    from fastci.evolution import CMAES, DE, GA, PSO, Real, crossover, minimize, mutation, problems, selection

    operators = selection.Tournament(3), crossover.OnePoint(rate=0.9), mutation.Gaussian(1 / genes, 0.1)
    algorithm = {
        "ga": GA(population, *operators),
        "de": DE(population, 0.5, 0.9),
        "pso": PSO(population),
        "cmaes": CMAES(0.2 * BOUND, population),
    }[kind]
    setting = problems.rastrigin, Real(-BOUND, BOUND, genes), algorithm
    return lambda seed=0: minimize(*setting, generations=generations, seed=seed).fun


def search_with_genoxide(kind, genes, population, generations):
    import genoxide as gx

    problem, mutation = gx.problems.Rastrigin(genes), gx.GaussianMutation(0.1, rate=1 / genes)
    make, settings = {
        "ga": (gx.Ga, {"select": gx.Tournament(3), "crossover": gx.PointCrossover(1), "mutation": mutation}),
        "de": (gx.De, {"restarts": "never", "strategy": "rand1", "control": {"f": 0.5, "cr": 0.9}}),
        "pso": (gx.Pso, {}),
        "cmaes": (gx.Cmaes, {"initial_step": 0.1}),
    }[kind]

    def run(seed=0):
        algorithm = make(
            problem.genome, population_size=population, objective="minimize", seed=seed, **settings
        )
        return algorithm.run(problem, generations=generations - 1).best_fitness  # It counts from 0.

    return run


def displacement(X):
    """How far the first ten genes lie from their places. It is cheap, so that the operators tell."""
    return abs(X[:, :10].astype(float) - range(10)).sum(axis=1)


def prepare_order(genes, population, generations):
    from fastci.evolution import GA, Permutation, crossover, minimize, mutation, selection

    algorithm = GA(population, selection.Tournament(3), crossover.Order(rate=0.9), mutation.Inversion(rate=1))
    setting = displacement, Permutation(genes), algorithm
    return lambda seed=0: minimize(*setting, vectorized=True, generations=generations, seed=seed).fun


def order_with_genoxide(genes, population, generations):
    import genoxide as gx

    settings = {"select": gx.Tournament(3), "crossover": gx.OrderCrossover(), "objective": "minimize"}
    settings |= {"mutation": gx.InversionMutation(), "population_size": population}

    def run(seed=0):
        algorithm = gx.Ga(gx.Permutation(genes), seed=seed, **settings)
        return algorithm.run(displacement, batch=True, generations=generations - 1).best_fitness

    return run


def beside_genoxide(name, ours, theirs, setting, seeds, floor=LEVEL):
    """In the mean over the seeds, fastci ends at most 1.3 times as high, or within 0.01."""
    prepares = [functools.partial(prepare, *setting) for prepare in (ours, theirs)]

    def check(*_):
        our_end, their_end = (statistics.mean(map(prepare(), range(seeds))) for prepare in prepares)
        assert our_end <= 1.3 * their_end + 0.01, (our_end, their_end)

    return Row(name, prepares[0], (Peer("genoxide", prepares[1], check, floor),))


def search(name, *setting, **options):
    return beside_genoxide(name, prepare_search, search_with_genoxide, setting, **options)


def beside_moocore(name, *setting, floor=LEVEL):
    peer = Peer("moocore", functools.partial(with_moocore, *setting), check_answer, floor)
    return Row(name, functools.partial(pareto.prepare_set, *setting), (peer,))


ROWS = (
    search("pso-one-gene", "pso", 1, 100, 500, seeds=9),
    search("pso-four", "pso", 2, 4, 5000, seeds=200),
    search("de-wide", "de", 10_000, 20, 10, seeds=3),
    search("ga-crowd", "ga", 17, 100_000, 3, seeds=3),
    search("cmaes-crowd", "cmaes", 2, 1000, 10, seeds=50),
    search("ga-brief", "ga", 10, 20, 2, seeds=50, floor=None),
    beside_genoxide("ga-order", prepare_order, order_with_genoxide, (1000, 100, 10), seeds=20),
    beside_moocore("first-front", "non_dominated", 2000, 3, False),
    beside_moocore("volume-few-3", "hypervolume", 100, 3, True),
    beside_moocore("volume-few-4", "hypervolume", 100, 4, True, floor=None),
)
