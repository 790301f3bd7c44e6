"""Local searches of 100,000 steps, gradient descent, and the island, cellular and memetic models."""

from benchmarks.evolution.ga import BITS, BOUND, CITIES, GENERATIONS, GENES, POPULATION, textbook_ga
from benchmarks.workload import Workload

STEPS, ISLANDS, DESCENT_STEPS, RATE = 100_000, 4, 2000, 1e-4
TEMPERATURES = 5.0, 0.001


def on_rastrigin(algorithm, **budget):
    from fastci.evolution import Real, minimize, problems

    space = Real(-BOUND, BOUND, GENES)
    return lambda seed=0: minimize(problems.rastrigin, space, algorithm, seed=seed, **budget)


def prepare_annealing(scale=1.0):
    from fastci.evolution import LocalSearch, acceptance

    rule = acceptance.Annealing(TEMPERATURES, horizon=STEPS)
    return on_rastrigin(LocalSearch(rule, population=max(round(scale), 1)), generations=STEPS)


def prepare_climbing(scale=1.0):
    from fastci.evolution import Bits, LocalSearch, acceptance, maximize, problems

    search = LocalSearch(acceptance.HillClimbing(), population=max(round(scale), 1))
    return lambda seed=0: maximize(problems.onemax, Bits(5 * BITS), search, generations=STEPS, seed=seed)


def prepare_tour(scale=1.0):
    import numpy as np

    from fastci.evolution import LocalSearch, Permutation, acceptance, minimize, problems

    cities = np.random.default_rng(0).random((CITIES, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    search = LocalSearch(acceptance.Annealing(horizon=STEPS), population=max(round(scale), 1))
    setting = problems.tour_length, Permutation(CITIES), search
    return lambda seed=0: minimize(*setting, args=(distances,), generations=STEPS, seed=seed)


def prepare_gradient(scale=1.0):
    import numpy as np

    from fastci.evolution import GradientSearch, Real, minimize, problems

    search = GradientSearch(RATE, momentum=0.9, population=max(round(scale), 1))
    setting = problems.rosenbrock, Real(-5, 10, GENES), search
    return lambda: minimize(*setting, x0=np.zeros(GENES), generations=DESCENT_STEPS + 2, seed=0)


def prepare_islands(scale=1.0):
    from fastci.evolution import Islands, mutation

    each = textbook_ga(scale / ISLANDS, mutation.Gaussian(rate=1 / GENES, scale=0.1))
    return on_rastrigin(Islands(each, ISLANDS, interval=10), generations=GENERATIONS)


def prepare_cellular(scale=1.0):
    from fastci.evolution import Cellular

    return on_rastrigin(Cellular((10, max(round(10 * scale), 1))), generations=GENERATIONS)


def prepare_memetic(scale=1.0):
    from fastci.evolution import GA, Memetic

    return on_rastrigin(Memetic(GA(round(POPULATION * scale)), 20, share=0.25), generations=4 * GENERATIONS)


WORKLOADS = (
    Workload("local-annealing", prepare_annealing),
    Workload("local-climbing", prepare_climbing),
    Workload("local-tour", prepare_tour),
    Workload("local-gradient", prepare_gradient),
    Workload("islands", prepare_islands),
    Workload("cellular", prepare_cellular),
    Workload("memetic", prepare_memetic),
)
