"""Comparing the points of one set with each other."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_floats, as_int, for_kernel
from fastci._core.progress import paced
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels import fronts, nearness
from fastci.evolution._pareto.points import (
    PAIR_SECONDS,
    as_columns,
    as_costs,
    as_vector,
    as_violations,
    levels_of,
    signs_of,
)

_POINT_SECONDS = 5e-7
_SAMPLE, _PIVOTS = 1024, 128
_FEWEST_SIFTED = 1024  # In three objectives or more; two are sorted four times as fast.


def dominates(a: ArrayLike, b: ArrayLike, *, weak: bool = False, maximize: Any = False) -> Any:
    """Return whether the point `a` is no worse than `b` in any objective, and better in one.

    Rows of points broadcast, and give an array. With `weak`, equal points dominate each other.

    Examples
    --------
    >>> dominates([1, 2], [1, 3])
    True
    >>> dominates([2, 2], [[1, 3], [2, 2], [3, 3]])
    array([False, False,  True])
    """
    a, b = as_floats(a, "a", finite=False), as_floats(b, "b", finite=False)
    rows_clash = any(1 != m != n != 1 for m, n in zip(a.shape[::-1], b.shape[::-1]))
    if a.ndim == 0 or a.shape[-1:] != b.shape[-1:] or rows_clash:
        raise ValueError(
            f"a and b must be points with the same objectives, in rows that broadcast; "
            f"got shapes {a.shape} and {b.shape}"
        )
    signs = signs_of(maximize, a.shape[-1])
    a, b = a * signs, b * signs
    wins = (a <= b).all(axis=-1) & (as_bool(weak, "weak") | (a < b).any(axis=-1))
    wins |= np.isnan(b).any(axis=-1) & ~np.isnan(a).any(axis=-1)
    return wins if wins.ndim else bool(wins)


def _ranks(F: Floats, violations: Floats, limit: int) -> Ints:
    n, m = F.shape
    whole, real = fronts.room_for_fronts(n, m)
    integers, reals = np.empty(whole, np.int64), np.empty(real)
    for start, stop in paced("rank", n, _POINT_SECONDS * m):
        fronts.sweep(start, stop, F, violations, limit, integers, reals)
    return integers[:n].copy()


def dominated_by(A: Floats, of_a: Floats, B: Floats, of_b: Floats) -> Array:
    """Return a mask of the points of `B` that one of `A` dominates, given the violations of each."""
    mask = np.empty(len(B), bool)
    arguments = B, of_b, as_columns(A), as_columns(levels_of(A, of_a)), mask
    run_rows("dominance", nearness.mark_dominated, len(B), *arguments, row_seconds=PAIR_SECONDS * A.size)
    return mask


def rank(F: ArrayLike, violation: ArrayLike | None = None, *, maximize: Any = False) -> Ints:
    """Return the front of each point: 0 if none dominates it, 1 if only those of front 0 do, and so on.

    Parameters
    ----------
    F : array of shape (points, objectives)
        Equal points share a front. Those with a NaN form the last.
    violation : array of shape (points,), optional
        0 or less for a feasible point. The smaller violation dominates; the objectives decide between equal
        ones.
    maximize : bool, or one for each objective

    Examples
    --------
    >>> F = [[1, 5], [2, 3], [3, 4], [5, 5]]
    >>> rank(F)
    array([0, 0, 1, 2])
    >>> rank(F, violation=[0.5, 0, 0, 0])
    array([3, 0, 1, 2])
    """
    F = as_costs(F, "F", maximize)
    return _ranks(F, as_violations(violation, len(F)), len(F))


def non_dominated(F: ArrayLike, violation: ArrayLike | None = None, *, maximize: Any = False) -> Array:
    """Return a mask of the points that no other dominates: `rank(...) == 0`, found sooner.

    Examples
    --------
    >>> non_dominated([[1, 5], [2, 3], [3, 4], [2, 3]])
    array([ True,  True, False,  True])
    """
    F = as_costs(F, "F", maximize)
    violations = as_violations(violation, len(F))
    n, m = F.shape
    if n < _FEWEST_SIFTED * (1 if m > 2 else 4):
        return _ranks(F, violations, 1) == 0
    sample = slice(0, n, max(n // _SAMPLE, 16))  # Its front often rules out nearly all, without a sort.
    points, levels = for_kernel(F[sample]), for_kernel(violations[sample])
    best = np.flatnonzero(_ranks(points, levels, 1) == 0)
    if 4 * len(best) > 3 * len(points):
        return _ranks(F, violations, 1) == 0
    mask = ~dominated_by(points[best[:_PIVOTS]], levels[best[:_PIVOTS]], F, violations)
    mask[mask] = _ranks(for_kernel(F.compress(mask, axis=0)), for_kernel(violations[mask]), 1) == 0
    return mask


def crowding(F: ArrayLike, ranks: ArrayLike | None = None) -> Floats:
    """Return each point's crowding distance: over the objectives, the sum of the gaps between its neighbors.

    A gap is a share of the objective's range, and the points at either end have an infinite distance. An
    objective in which all points are equal adds nothing. A point with a NaN gets 0, and is no neighbor.

    Parameters
    ----------
    F : array of shape (points, objectives)
    ranks : array of shape (points,), optional
        Only points of equal rank are neighbors. By default all are.

    Examples
    --------
    >>> crowding([[1, 5], [2, 3], [4, 2], [6, 1]])
    array([ inf, 1.35, 1.3 ,  inf])
    """
    F = as_costs(F, "F", False)
    groups = np.zeros(len(F)) if ranks is None else as_vector(ranks, "ranks", len(F), "rows")
    rows = np.flatnonzero(~np.isnan(F).any(axis=1))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    edges = np.flatnonzero(np.diff(groups[rows], prepend=-np.inf, append=np.inf))
    distances, scratch, count = np.zeros(len(F)), np.empty(3 * len(F), np.int64), len(edges) - 1
    seconds = 5e-8 * F.size / max(count, 1)
    run_rows("crowding", fronts.crowd_groups, count, F, rows, edges, distances, scratch, row_seconds=seconds)
    return distances


def spea2_fitness(
    F: ArrayLike, violation: ArrayLike | None = None, *, k: int | None = None, maximize: Any = False
) -> Floats:
    """Return SPEA2's fitness of each point. Smaller is better, and non-dominated points are below 1.

    A point's strength is the number of points that it dominates. The whole part of its fitness is the sum of
    the strengths of those that dominate it. The rest is 1 / (d + 2), where d is the distance to its `k`-th
    nearest neighbor; by default `k` is the root of the number of points, rounded down. The other arguments
    are those of `rank`.

    Examples
    --------
    >>> spea2_fitness([[0, 3], [4, 0], [4, 3]]).round(2)
    array([0.17, 0.2 , 2.2 ])
    """
    F = as_costs(F, "F", maximize)
    n, seconds = len(F), 10 * PAIR_SECONDS * F.size
    k = math.isqrt(n) if k is None else as_int(k, "k", 1, max(n - 1, 1))
    columns, levels = as_columns(F), as_columns(levels_of(F, as_violations(violation, n)))
    strengths, fitness = np.zeros(len(levels)), np.empty(n)
    run_rows("strength", nearness.fill_strengths, n, F, columns, levels, strengths, row_seconds=seconds)
    arguments = F, (columns, levels, strengths), k, fitness
    run_rows("fitness", nearness.fill_fitness, n, *arguments, row_seconds=seconds, scratch=levels.copy)
    return fitness
