"""Membership functions. Each takes the points `x` of a universe, and returns their degrees.

>>> trimf([0, 1, 2, 3, 4], [0, 2, 3])
array([0. , 0.5, 1. , 0. , 0. ])
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.typing import Floats
from fastci.compat.skfuzzy._shared import ParameterError, also_known_as

__all__ = [
    "dsigmf",
    "gauss2mf",
    "gaussmf",
    "gbellmf",
    "gpiecemf",
    "ipiecemf",
    "piecemf",
    "pimf",
    "psigmf",
    "sigmf",
    "smf",
    "trapmf",
    "trimf",
    "zmf",
]

also_known_as(__name__, "generatemf")


def _ascending(values: Any, count: int, name: str) -> list[float]:
    numbers = np.asarray(values, np.float64).ravel().tolist()
    if len(numbers) != count or not all(a <= b for a, b in itertools.pairwise(numbers)):
        raise ParameterError(f"{name} must be {count} numbers in ascending order, got {values!r}")
    return numbers


def _trapezoid(x: ArrayLike, a: float, b: float, c: float, d: float) -> Floats:
    x = np.asarray(x, np.float64)
    degrees = np.array((b <= x) & (x <= c), np.float64)
    with np.errstate(invalid="ignore"):
        np.divide(x - a, b - a, out=degrees, where=(a < x) & (x < b))
        np.divide(d - x, d - c, out=degrees, where=(c < x) & (x < d))
    return degrees


def trimf(x: ArrayLike, abc: ArrayLike) -> Floats:
    """Return a triangle with feet at a and c, and its peak at b."""
    a, b, c = _ascending(abc, 3, "abc")
    return _trapezoid(x, a, b, b, c)


def trapmf(x: ArrayLike, abcd: ArrayLike) -> Floats:
    """Return a trapezoid with feet at a and d, which is 1 from b to c."""
    return _trapezoid(x, *_ascending(abcd, 4, "abcd"))


def gaussmf(x: Any, mean: float, sigma: float) -> Any:
    """Return exp(-(x - mean)² / 2 sigma²)."""
    return np.exp(np.square(np.subtract(x, mean * 1.0)) / (-2.0 * sigma**2.0))


def gauss2mf(x: ArrayLike, mean1: float, sigma1: float, mean2: float, sigma2: float) -> Floats:
    """Return 1 between the means, with half a Gaussian on each side."""
    _ascending((mean1, mean2), 2, "mean1 and mean2")
    x = np.asarray(x, np.float64)
    sides: list[Any] = [lambda it: gaussmf(it, mean1, sigma1), lambda it: gaussmf(it, mean2, sigma2), 1]
    return np.piecewise(x, [x < mean1, x > mean2], sides)


def gbellmf(x: Any, a: float, b: float, c: float) -> Any:
    """Return `1 / (1 + |(x - c) / a|²ᵇ)`: a bell round c, whose half width is a."""
    with np.errstate(over="ignore"):
        return 1 / (abs(np.subtract(x, c * 1.0) / a) ** (2 * b) + 1)


def sigmf(x: Any, b: float, c: float) -> Any:
    """Return the logistic curve that is 1/2 at b, with steepness c."""
    with np.errstate(over="ignore"):
        return 1 / (np.exp(np.subtract(b * 1.0, x) * c) + 1)


def dsigmf(x: Any, b1: float, c1: float, b2: float, c2: float) -> Any:
    """Return one `sigmf` minus another."""
    return np.subtract(sigmf(x, b1, c1), sigmf(x, b2, c2))


def psigmf(x: Any, b1: float, c1: float, b2: float, c2: float) -> Any:
    """Return one `sigmf` times another."""
    return np.multiply(sigmf(x, b1, c1), sigmf(x, b2, c2))


def _spline(x: ArrayLike, a: float, b: float, start: float) -> Floats:
    """Return two parabolas that lead from `start`, which is 0 or 1, at a to the other value at b."""
    x, (a, b) = np.asarray(x, np.float64), _ascending((a, b), 2, "a and b")
    if a == b:
        return np.where(x < a, start, 1 - start)
    early = x < (a + b) / 2
    gap = 2 * np.square((x.clip(a, b) - np.where(early, a, b)) / (b - a))  # From the nearer level.
    return np.where(early == bool(start), 1 - gap, gap)


def smf(x: ArrayLike, a: float, b: float) -> Floats:
    """Return a smooth rise from 0 at a to 1 at b."""
    return _spline(x, a, b, 0.0)


def zmf(x: ArrayLike, a: float, b: float) -> Floats:
    """Return a smooth fall from 1 at a to 0 at b."""
    return _spline(x, a, b, 1.0)


def pimf(x: ArrayLike, a: float, b: float, c: float, d: float) -> Floats:
    """Return a smooth rise from a to b, and a smooth fall from c to d."""
    _ascending((a, b, c, d), 4, "a, b, c and d")
    return np.minimum(smf(x, a, b), zmf(x, c, d))


def piecemf(x: ArrayLike, abc: ArrayLike) -> Floats:
    """Return a line from 0 at a to b / c at b, then x / c up to c, and 1 beyond."""
    x, (a, b, c) = np.asarray(x, np.float64), _ascending(abc, 3, "abc")
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.select([x >= c, x >= b, x >= a], [1.0, x / c, b * (x - a) / (c * (b - a))])


def ipiecemf(x: ArrayLike, abc: ArrayLike) -> Floats:
    """Return the complement of `piecemf`."""
    return np.subtract(1, piecemf(x, abc))


def gpiecemf(x: ArrayLike, abc: ArrayLike, efg: ArrayLike) -> Floats:
    """Return the rise `piecemf(x, abc)` and the fall `ipiecemf(x, efg)`, one after the other."""
    (a, _, c), (e, _, g) = _ascending(abc, 3, "abc"), _ascending(efg, 3, "efg")
    if c > e and g > a:
        raise ParameterError(f"abc and efg must not overlap, got {abc!r} and {efg!r}")
    return (np.minimum if c <= e else np.maximum)(piecemf(x, abc), ipiecemf(x, efg))
