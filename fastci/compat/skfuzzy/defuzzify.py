"""Crisp values and cuts of a set with the degrees `mfx` at the points `x`.

>>> print(defuzz([0, 1, 2, 3], [0, 1, 1, 0], "centroid"))
1.5
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_int, as_numbers
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats
from fastci.compat.skfuzzy import _kernels
from fastci.compat.skfuzzy._shared import also_known_as, check_level, method_number

__all__ = [
    "DefuzzifyError",
    "EmptyMembershipError",
    "InconsistentMFDataError",
    "arglcut",
    "centroid",
    "dcentroid",
    "defuzz",
    "lambda_cut",
    "lambda_cut_boundaries",
    "lambda_cut_series",
]

_SLACK = 1e-6  # By which a degree may fall short of a level in a series of cuts.


class DefuzzifyError(AssertionError):
    """A set has no crisp value."""


class EmptyMembershipError(DefuzzifyError):
    """A set has no area."""

    def __init__(self, message: str = "the set is empty: its degrees add up to 0") -> None:
        super().__init__(message)


class InconsistentMFDataError(DefuzzifyError):
    """Points and degrees differ in number."""

    def __init__(self, message: str = "x and mfx must have the same length") -> None:
        super().__init__(message)


def _sampled(x: ArrayLike, mfx: ArrayLike) -> tuple[Array, Array]:
    points, degrees = as_numbers(x, "x").ravel(), as_numbers(mfx, "mfx").ravel()
    if len(points) != len(degrees):
        raise InconsistentMFDataError
    if not len(points):
        raise EmptyMembershipError("the set is empty: x has no points")
    return points, degrees


def _of_polygon(points: Array, degrees: Array, method: int) -> np.float64:
    arrays = as_floats(points, "x", finite=False), as_floats(degrees, "mfx", finite=False)
    return np.float64(_kernels.polygon_value(*arrays, method))


def centroid(x: ArrayLike, mfx: ArrayLike) -> np.float64:
    """Return the center of the area under the polygon, or 0 if there is none."""
    return _of_polygon(*_sampled(x, mfx), _kernels.CENTROID)


def dcentroid(x: ArrayLike, mfx: ArrayLike, x0: float) -> np.float64:
    """Return the centroid, with moments taken about `x0`."""
    return centroid(as_numbers(x, "x") - x0, mfx) + x0


def bisector(x: ArrayLike, mfx: ArrayLike) -> np.float64:
    """Return the point that halves the area under the polygon."""
    return _of_polygon(*_sampled(x, mfx), _kernels.BISECTOR)


def defuzz(x: ArrayLike, mfx: ArrayLike, mode: str) -> Any:
    """Return the "centroid", the "bisector", or the mean, smallest or largest maximum: "mom", "som", "lom".

    The first two raise `EmptyMembershipError` for a set with no area.
    """
    (points, degrees), method = _sampled(x, mfx), method_number(mode, "mode")
    if method >= _kernels.MEAN:
        peaks = points[degrees == degrees.max()]
        choose: Any = (np.mean, np.min, np.max)[method - _kernels.MEAN]
        return choose(peaks) if len(peaks) else np.float64("nan")
    if not degrees.sum():
        raise EmptyMembershipError
    return _of_polygon(points, degrees, method)


def arglcut(ms: ArrayLike, lambdacut: float) -> tuple[Array, ...]:
    """Return the indices of the degrees that reach `lambdacut`, as `np.nonzero` does."""
    check_level(lambdacut, "lambdacut")
    return (np.asarray(ms) >= lambdacut).nonzero()


def lambda_cut(ms: ArrayLike, lcut: float) -> Array:
    """Return 1 where a degree exceeds `lcut`, or reaches it if that is 1, and 0 elsewhere."""
    check_level(lcut, "lcut")
    return (np.greater_equal if lcut == 1 else np.greater)(ms, lcut).astype(int)


def lambda_cut_boundaries(x: ArrayLike, mfx: ArrayLike, lambdacut: float) -> Floats:
    """Return the sorted points where the polygon enters or leaves `lambda_cut`."""
    points, degrees = (array.astype(np.float64) for array in _sampled(x, mfx))
    cells = np.flatnonzero(np.diff(lambda_cut(degrees, lambdacut)))
    slopes = np.diff(degrees)[cells] / np.diff(points)[cells]
    return np.unique(points[cells] + (lambdacut - degrees[cells]) / slopes)


def lambda_cut_series(x: ArrayLike, mfx: ArrayLike, n: int) -> Floats:
    """Return n rows of (level, first point, last point), from the least degree to the greatest.

    The first row spans the support, with the points at which it begins and ends.
    """
    (points, degrees), n = _sampled(x, mfx), as_int(n, "n", 2)
    check_memory(64 * n, "the series of cuts", "lower n")
    degrees = as_floats(degrees, "mfx")
    levels, order = np.linspace(degrees.min(), degrees.max(), n), np.argsort(-degrees)
    last = np.searchsorted(-degrees[order], _SLACK - levels, side="right") - 1
    ends = [extreme.accumulate(points[order])[last] for extreme in (np.minimum, np.maximum)]
    series, peak = np.column_stack([levels, *ends]), int(degrees.argmax())
    before, after = (points[side][degrees[side] == degrees[side].min()] for side in np.s_[: peak + 1, peak:])
    series[0, 1:] = before.max(), after.min()
    return series


also_known_as(__name__, "defuzz", "exceptions")  # Last, since `defuzz` is a function too.
