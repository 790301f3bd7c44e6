"""Connectives and aggregates on large arrays, cuts, and the extension principle."""

import numpy as np

from benchmarks.workload import Workload


def degrees(rows, columns):
    return np.random.default_rng(0).random((int(rows), columns))


def connective(scale=1.0):
    from fastci.fuzzy import logic

    a, b = degrees(2, int(4_000_000 * scale))
    return lambda: logic.conjunction(a, b, "einstein")


def owa(scale=1.0):
    from fastci.fuzzy import logic

    X, weights = degrees(1_000_000 * scale, 8), np.arange(1, 9) / 36
    return lambda: logic.owa(X, weights)


def gamma(scale=1.0):
    from fastci.fuzzy import logic

    X = degrees(1_000_000 * scale, 8)
    return lambda: logic.gamma(X, 0.6)


def finite_image(scale=1.0):
    from fastci.fuzzy import extension

    a, b = degrees(1, int(2000 * scale))[0], degrees(1, 2000)[0]
    return lambda: extension.image(np.add, a, b)


def curved_image(scale=1.0):
    from fastci.fuzzy import Gaussian, Triangle, extension

    pairs = [(Gaussian(center, 0.5), Triangle(-1, center, 3)) for center in degrees(1 + 2 * scale, 1).flat]
    return lambda: [extension.image(np.hypot, a, b) for a, b in pairs]


def long_sum(scale=1.0):
    from fastci.fuzzy import Piecewise, Triangle, extension

    x = np.linspace(-1, 1, int(20_000 * scale))
    measured = Piecewise(np.column_stack([x, 1 - x * x]))
    return lambda: extension.add(measured, Triangle(0, 1, 2))


PREPARE = {
    "connective": connective,
    "owa": owa,
    "gamma-operator": gamma,
    "finite-image": finite_image,
    "curved-image": curved_image,
    "fuzzy-sum": long_sum,
}
WORKLOADS = tuple(Workload(name, prepare) for name, prepare in PREPARE.items())
