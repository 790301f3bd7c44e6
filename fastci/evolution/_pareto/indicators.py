"""Measures of how good a set of points is."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_numbers, check_finite, for_kernel
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels import nearness, strips, volumes
from fastci.evolution._pareto.points import (
    PAIR_SECONDS,
    as_columns,
    as_costs,
    as_vector,
    as_violations,
    signs_of,
)
from fastci.evolution._pareto.ranking import dominated_by

_SLICE_SECONDS = 0.02
_FEW_POINTS, _MANY_OBJECTIVES = 16, 10


def _inside(F: ArrayLike, reference: Any, maximize: Any) -> tuple[Floats, Floats, Array]:
    """Return the points that beat the reference in all objectives, the reference, and their mask."""
    F = as_costs(F, "F", maximize)
    n, m = F.shape
    corner = as_numbers(reference, "reference")
    corner = as_vector(corner if corner.ndim else corner.repeat(m), "reference", m, "objectives", False)
    if not math.isfinite(sum(corner.tolist())):  # Far quicker than the full check, on so few numbers.
        check_finite(corner, "reference")
    corner, inside = corner.copy() if maximize is False else corner * signs_of(maximize, m), np.empty(n, bool)
    count, least = strips.find_inside(F, corner, inside)
    if least == -math.inf:
        raise ValueError("F has a point that is infinitely good in an objective, so its volume has no end")
    if m > 3:
        check_memory(4 * (count + 1) * m * (m + 12), f"the volume of {count} points", "use fewer objectives")
    points = F if count == n else for_kernel(F.compress(inside, axis=0))
    if m == 1:
        return for_kernel(np.c_[points, np.zeros(count)]), np.r_[corner, 1.0], inside
    return points, corner, inside


def _corner_seconds(n: int, m: int) -> float:
    """Return about the most that one corner can take."""
    return PAIR_SECONDS * m * (n / 4 + m * m + 200)


def _sweep(points: Floats, corner: Floats, shares: Floats) -> float:
    if len(corner) == 2:
        return strips.sweep_plane(points, corner, points[:, 0].argsort(), shares)
    return strips.sweep_space(points, corner, (points[:, 0].argsort(), points[:, 2].argsort()), shares)


def _in_range(volume: float) -> float:
    if not math.isfinite(volume):
        raise ValueError(
            "the volume is too large for a float; scale the objectives, or use a nearer reference"
        )
    return volume


def _total(parts: list[float]) -> float:
    _in_range(sum(map(abs, parts)))
    return math.fsum(parts)


@np.errstate(over="ignore")
def _by_subsets(points: Floats, corner: Floats) -> float:
    """Add and subtract the boxes that subsets share. A few points have fewer subsets than corners."""
    sides, signs = np.full((1, len(corner)), np.inf), np.array([-1.0])
    for point in points:
        sides, signs = np.r_[sides, np.minimum(sides, corner - point)], np.r_[signs, -signs]
    return _total((sides[1:].prod(axis=1) * signs[1:]).tolist())


def _volume(points: Floats, corner: Floats) -> float:
    n, m = points.shape
    if m <= 3:
        return _in_range(_sweep(points, corner, np.zeros(0)))
    if n <= _FEW_POINTS and m >= _MANY_OBJECTIVES and m << n <= 1 << 24:
        return _by_subsets(points, corner)
    boxes, top, parts = volumes.boxes_for(n, m), 1, []
    volumes.begin(points.copy(), corner, boxes)
    with Progress("hypervolume", None) as progress:
        while top:
            top, part = volumes.split(n, boxes, top, math.ceil(_SLICE_SECONDS / _corner_seconds(n, m)))
            parts.append(part)
            progress.reach(len(parts))
    return _total(parts)


def hypervolume(F: ArrayLike, reference: ArrayLike, *, maximize: Any = False) -> float:
    """Return the exact volume of all that the points dominate and that dominates `reference`.

    Parameters
    ----------
    F : array of shape (points, objectives)
        Dominated and repeated points add nothing, nor do those that have a NaN or lie past the reference.
    reference : a point, or one number for all objectives
    maximize : bool, or one for each objective

    Examples
    --------
    >>> hypervolume([[1, 5], [2, 3], [4, 2], [6, 1]], [7, 7])
    26.0
    """
    return _volume(*_inside(F, reference, maximize)[:2])


def _shares(points: Floats, corner: Floats) -> Floats:
    (n, m), shares = points.shape, np.zeros(len(points))
    if m <= 3:
        _sweep(points, corner, shares)
        return shares
    columns, budget = as_columns(points), math.ceil(_SLICE_SECONDS / _corner_seconds(n, m))
    spare = lambda: (np.empty(m), np.empty((n, m)), volumes.boxes_for(n, m))  # noqa: E731
    seconds = PAIR_SECONDS * points.size + min(1e-7 * 3.0 ** min(m, 20), _SLICE_SECONDS)
    arguments = points, columns, corner, budget, shares
    run_rows("contributions", volumes.contribute, n, *arguments, row_seconds=seconds, scratch=spare)
    for row in np.flatnonzero(np.isnan(shares)).tolist():  # These take too long for one call of a kernel.
        limit, others = np.empty(m), np.empty((n, m))
        count = volumes.overlap(columns, points[row], row, corner, limit, others)
        with np.errstate(over="ignore"):
            shares[row] = max(np.prod(limit - points[row]) - _volume(others[:count], limit), 0.0)
    return shares


def contributions(F: ArrayLike, reference: ArrayLike, *, maximize: Any = False) -> Floats:
    """Return for each point the `hypervolume` that would be lost without it.

    That is 0 for a dominated or repeated point.

    Examples
    --------
    >>> contributions([[1, 5], [2, 3], [4, 2], [6, 1]], [7, 7])
    array([2., 4., 2., 1.])
    """
    points, corner, inside = _inside(F, reference, maximize)
    shares = np.zeros(len(inside))
    shares[inside] = _shares(points, corner)
    _in_range(shares.max(initial=0))
    return shares


def nearest_squares(points: Floats, others: Floats, least: float = -math.inf) -> Floats:
    """Return each point's squared distance from the nearest of `others`."""
    out, seconds = np.empty(len(points)), PAIR_SECONDS * others.size
    arguments = for_kernel(points), as_columns(others), least, out
    run_rows("distances", nearness.fill_nearest, len(points), *arguments, row_seconds=seconds)
    return out


def _distance(
    F: ArrayLike, front: ArrayLike, power: float, plus: bool, maximize: Any, inverted: bool
) -> float:
    F = as_costs(F, "F", maximize, min_rows=1, finite=True)
    front = as_costs(front, "front", maximize, min_rows=1, finite=True, n_columns=F.shape[1])
    power, least = as_float(power, "power", 1), 0.0 if as_bool(plus, "plus") else -math.inf
    points, others = (-front, -F) if inverted else (F, front)
    unit, squares = 1.0, nearest_squares(points, others, least)
    if squares.max() == math.inf or squares.max() < 1e-250:  # They may have left the range of floats.
        unit = 2.0 ** (math.frexp(max(abs(F).max(), abs(front).max()))[1] - 1)
        squares = nearest_squares(points / unit, others / unit, least)
    distances = np.sqrt(squares)
    if (largest := distances.max()) == 0:
        return 0.0
    return unit * float(largest * ((distances / largest) ** power).sum() ** (1 / power) / len(distances))


def gd(
    F: ArrayLike, front: ArrayLike, *, power: float = 1, plus: bool = False, maximize: Any = False
) -> float:
    """Return the generational distance: how far the points `F` lie from the true `front`.

    With d the distance from each of the n points to the nearest of `front`, it is
    `sum(d ** power) ** (1 / power) / n`.

    Parameters
    ----------
    F, front : arrays of shape (points, objectives)
    power : float
        At least 1. The default gives the mean distance, and 2 gives the form of Van Veldhuizen and Lamont.
    plus : bool
        Count only the objectives in which the point of `F` is the worse, as GD+ and IGD+ do.
    maximize : bool, or one for each objective

    Examples
    --------
    >>> gd([[3, 4], [0, 1]], [[0, 0], [9, -9]])
    3.0
    """
    return _distance(F, front, power, plus, maximize, inverted=False)


def igd(
    F: ArrayLike, front: ArrayLike, *, power: float = 1, plus: bool = False, maximize: Any = False
) -> float:
    """Return the inverted generational distance: `gd`, but from each point of `front` to the nearest of `F`.

    So it also grows where `F` leaves gaps.

    Examples
    --------
    >>> igd([[0, 4]], [[0, 4], [3, 0]])
    2.5
    """
    return _distance(F, front, power, plus, maximize, inverted=True)


def coverage(A: ArrayLike, B: ArrayLike, *, maximize: Any = False) -> float:
    """Return the share of the points `B` that some point of `A` dominates. An equal point does not count.

    Examples
    --------
    >>> coverage([[1, 5], [2, 3]], [[3, 4], [2, 3], [0, 7], [5, 5]])
    0.5
    """
    A = as_costs(A, "A", maximize)
    B = as_costs(B, "B", maximize, min_rows=1, n_columns=A.shape[1])
    return float(dominated_by(A, np.zeros(len(A)), B, as_violations(None, len(B))).mean())
