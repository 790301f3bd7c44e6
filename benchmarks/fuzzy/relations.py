"""Fuzzy relations, random sets and statistics of fuzzy data."""

import numpy as np

from benchmarks.workload import Workload

SIZE = 512


def random_factors(scale=1.0):
    rng = np.random.default_rng(0)
    return rng.random((int(SIZE * scale), SIZE)), rng.random((SIZE, SIZE))


def opposed_factors(scale=1.0):
    """A row's strong terms meet weak ones, and the reverse, so that `compose` can skip none."""
    A, B = random_factors(scale)
    rise = np.linspace(0, 1, SIZE)
    return 0.5 + 0.5 * (1 - rise) * (0.99 + 0.01 * A), 0.5 * rise[:, None] * (0.99 + 0.01 * B)


def proximities(scale=1.0):
    points = np.random.default_rng(0).random((int(1000 * scale**0.5), 2))
    return 1 - np.hypot(*(points[:, None] - points).T) / 2


def trapezoids(count):
    return np.sort(np.random.default_rng(0).normal(size=(int(count), 4)))


def composition(factors, tnorm="min"):
    def prepare(scale=1.0):
        from fastci.fuzzy import relations

        A, B = factors(scale)
        return lambda: relations.compose(A, B, tnorm)

    return prepare


def closure(scale=1.0):
    from fastci.fuzzy import relations

    R = proximities(scale)
    return lambda: relations.transitive_closure(R)


def random_set(scale=1.0):
    from fastci.fuzzy.possibility import RandomSet

    rng = np.random.default_rng(0)
    sets, events = RandomSet(rng.random((20_000, 40)) < 0.1), rng.random((int(10_000 * scale), 40)) < 0.7
    return lambda: sets.within(events)


def variance(scale=1.0):
    from fastci.fuzzy import statistics

    data = trapezoids(50_000 * scale)
    return lambda: statistics.variance(data)


def distances(scale=1.0):
    from fastci.fuzzy import statistics

    first, second = trapezoids(2000 * scale), trapezoids(2000)
    return lambda: statistics.distance(first, second)


PREPARE = {
    "compose": composition(random_factors),
    "compose-opposed": composition(opposed_factors),
    "compose-product": composition(random_factors, "product"),
    "closure": closure,
    "random-set": random_set,
    "fuzzy-variance": variance,
    "fuzzy-distances": distances,
}
WORKLOADS = tuple(Workload(name, prepare) for name, prepare in PREPARE.items())
