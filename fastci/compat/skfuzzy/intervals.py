"""Arithmetic on intervals, which are pairs, and on convex sets by their cuts.

The `dsw_` functions are the method of Dong, Shah and Wong. They cut the sets (x, mfx) and (y, mfy) at n
levels, and return the result's points and degrees: up its left side and down its right.

>>> multval([-1, 2], [3, 4])
array([-4,  8])
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.typing import Array, Floats
from fastci.compat.skfuzzy._shared import also_known_as
from fastci.compat.skfuzzy.defuzzify import lambda_cut_series

__all__ = ["addval", "divval", "dsw_add", "dsw_div", "dsw_mult", "dsw_sub", "multval", "scaleval", "subval"]

also_known_as(__name__, "intervalops")


def _has_ends(*intervals: Array) -> bool:
    """Return whether none is a single number, which stands for both ends."""
    return all(interval.ndim and len(interval) > 1 for interval in intervals)


def _product(one: Array, other: Array) -> Array:
    """Multiply intervals, whose ends run along the first axis."""
    corners = one[:2, None] * other[:2]
    return np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])


def addval(interval1: ArrayLike, interval2: ArrayLike) -> Array:
    """Return the sum."""
    return np.atleast_1d(np.add(interval1, interval2))


def subval(interval1: ArrayLike, interval2: ArrayLike) -> Array:
    """Return the difference."""
    one, other = np.asarray(interval1), np.asarray(interval2)
    return (one[:2] - other[1::-1]).ravel() if _has_ends(one, other) else one - other


def multval(interval1: ArrayLike, interval2: ArrayLike) -> Array:
    """Return the product."""
    one, other = np.asarray(interval1), np.asarray(interval2)
    return _product(one, other) if _has_ends(one, other) else one * other


def divval(interval1: ArrayLike, interval2: ArrayLike) -> Array:
    """Return the product of the first with the reciprocals of the second's ends."""
    return multval(interval1, np.divide(1.0, interval2))


def scaleval(q: float, interval: ArrayLike) -> Array:
    """Return an interval times a number."""
    scaled = np.multiply(q, interval)
    return np.sort(scaled[:2]) if _has_ends(scaled) and not np.ndim(q) else scaled


def _by_cuts(operation: Callable[[Array, Array], Array], n: int, *sets: Any) -> tuple[Floats, Floats]:
    first, second = (lambda_cut_series(points, degrees, n).T for points, degrees in sets)
    low, high = operation(first[1:], second[1:])
    return np.append(low, high[::-1]), np.append(first[0], first[0, ::-1])


def dsw_add(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike, n: int) -> tuple[Floats, Floats]:
    """Return the sum of two sets."""
    return _by_cuts(np.add, n, (x, mfx), (y, mfy))


def dsw_sub(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike, n: int) -> tuple[Floats, Floats]:
    """Return the first set minus the second."""
    return _by_cuts(lambda one, other: one - other[::-1], n, (x, mfx), (y, mfy))


def dsw_mult(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike, n: int) -> tuple[Floats, Floats]:
    """Return the product of two sets."""
    return _by_cuts(_product, n, (x, mfx), (y, mfy))


def dsw_div(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike, n: int) -> tuple[Floats, Floats]:
    """Return the first set divided by the second."""
    return _by_cuts(lambda one, other: _product(one, 1 / other), n, (x, mfx), (y, mfy))
