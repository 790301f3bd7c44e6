"""The genetic algorithm: 200 candidates for 500 generations, the first of them random."""

import functools
import math

from benchmarks.workload import Workload

POPULATION, GENERATIONS = 200, 500
GENES, BOUND, BITS, CITIES = 30, 5.12, 1000, 100
STEADY_GENERATIONS = 20_000  # Of one child each.
STEP = 0.03  # Of a mutation in the many runs, as a share of the range.


def rastrigin(x):
    total = 10.0 * len(x)
    for i in range(len(x)):
        total += x[i] * x[i] - 10 * math.cos(2 * math.pi * x[i])
    return total


def pendulum(x):
    """A costly objective: swing a pendulum up by 30 torques, in 3000 steps of Euler's method."""
    angle, speed = 0.0, 0.0
    for step in range(100 * len(x)):
        speed += 0.003 * (x[step // 100] - 9.81 * math.sin(angle))
        angle += 0.003 * speed
    return (angle - math.pi) ** 2 + speed**2


@functools.cache
def compiled(function):
    import fastci

    return fastci.jit(function)


def textbook_ga(scale, mutation, **options):
    from fastci.evolution import GA, crossover, selection

    operators = selection.Tournament(3), crossover.OnePoint(rate=0.9), mutation
    return GA(round(POPULATION * scale), *operators, **options)


def prepare_real(scale=1.0, objective=None, generations=GENERATIONS, **options):
    from fastci.evolution import Real, minimize, mutation, problems

    f = problems.rastrigin if objective is None else compiled(objective)
    algorithm = textbook_ga(scale, mutation.Gaussian(rate=1 / GENES, scale=0.1), **options)
    space = Real(-BOUND, BOUND, GENES)
    return lambda seed=0: minimize(f, space, algorithm, generations=generations, seed=seed)


def prepare_bits(scale=1.0):
    from fastci.evolution import Bits, maximize, mutation, problems

    algorithm = textbook_ga(scale, mutation.BitFlip(rate=1 / BITS))
    return lambda seed=0: maximize(problems.onemax, Bits(BITS), algorithm, generations=GENERATIONS, seed=seed)


def prepare_tour(scale=1.0):
    import numpy as np

    from fastci.evolution import GA, Permutation, minimize, problems

    cities = np.random.default_rng(0).random((CITIES, 2))
    distances = np.linalg.norm(cities[:, None] - cities, axis=2)
    setting = problems.tour_length, Permutation(CITIES), GA(round(POPULATION * scale))
    return lambda seed=0: minimize(*setting, args=(distances,), generations=GENERATIONS, seed=seed)


def prepare_many(scale=1.0, runs=64, population=128, generations=GENERATIONS, **options):
    """Restarts on Rastrigin's function, with uniform crossover and no elite."""
    from fastci.evolution import GA, Real, crossover, minimize_many, mutation, problems, selection

    operators = selection.Tournament(2), crossover.Uniform(rate=1), mutation.Gaussian(scale=STEP)
    setting = problems.rastrigin, Real(-BOUND, BOUND, GENES), GA(population, *operators, elite=0)
    seeds = range(max(round(runs * scale), 1))
    return lambda: minimize_many(*setting, seeds=seeds, generations=generations, **options)


WORKLOADS = (
    Workload("ga-real", prepare_real, hot_loop=True),
    Workload("ga-user", functools.partial(prepare_real, objective=rastrigin)),
    Workload("ga-bits", prepare_bits),
    Workload("ga-plus", functools.partial(prepare_real, survival="plus")),
    Workload(
        "ga-steady", functools.partial(prepare_real, generations=STEADY_GENERATIONS, survival="steady_state")
    ),
    Workload("ga-crowding", functools.partial(prepare_real, generations=50, survival="elitist_crowding")),
    Workload("ga-tour", prepare_tour),
    Workload("ga-costly", functools.partial(prepare_real, objective=pendulum, generations=10), batch=True),
    Workload("ga-many", prepare_many, batch=True),
)
