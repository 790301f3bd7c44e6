"""Dominance, fronts and crowding. `F` has a row for each point, and smaller values are better.

A point's level is its violation, or infinity if it has a NaN. A lower level dominates a higher one, and the
objectives decide within a level. In the order of level and then of each objective in turn, a point can be
dominated only by earlier ones, so one sweep finds all fronts.
"""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    load,
    mask_bits,
    min_lane,
    minimum,
    popcount,
    put,
    splat,
    stack_array,
    trailing_zeros,
    where,
)
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._kernels.ordering import ONE, break_ties, sort_rows

FAN = 32  # Of the tree that holds the points swept so far.
STACK = 10 * FAN
FEWEST_GROUPED = 1024  # For fewer points, putting near ones in one leaf costs more than it saves.


class Fronts(NamedTuple):
    """What a sweep writes, and its scratch."""

    ranks: Array  # Of each row.
    order: Array  # The rows as they are swept. The last of equal points comes first.
    fresh: Array  # For each place in `order`, 0 if the point equals the one before.
    slots: Array  # Of each row, in the tree's leaves.
    scratch: Array  # For sorting.
    counts: Array  # The fronts so far, and those of lower levels.
    levels: Array
    tree: Array


def room_for_fronts(n: int, m: int) -> tuple[int, int]:
    """Return how many integers and reals `fronts_in` needs for `n` points of `m` objectives."""
    return 7 * n + 2, n + (2 * n + n // 16 + 3 * FAN) * m


@helper
def fronts_in(integers: Ints, reals: Floats, n: int) -> Fronts:
    ranks, order, fresh = integers[:n], integers[n : 2 * n], integers[2 * n : 3 * n]
    slots, scratch = integers[3 * n : 4 * n], integers[4 * n : 7 * n]
    return Fronts(ranks, order, fresh, slots, scratch, integers[7 * n :], reals[:n], reals[n:])


@helper
def level_of(F: Floats, violations: Floats, row: int) -> float:
    known = violations[row] == violations[row]
    for k in range(F.shape[1]):
        known &= F[row, k] == F[row, k]
    return min(max(violations[row], 0.0), HIGHEST) if known else math.inf


@helper
def dominates(a: Floats, violation: float, b: Floats, other_violation: float) -> bool:
    """Return whether point `a` dominates point `b`, by Deb's rule. One with a NaN loses to all others."""
    no_worse, better, known, other_known = True, False, True, True
    for k in range(len(a)):
        no_worse &= a[k] <= b[k]
        better |= a[k] < b[k]
        known &= a[k] == a[k]
        other_known &= b[k] == b[k]
    wins = violation < other_violation or (violation == other_violation and no_worse and better)
    return known and (wins or not other_known)


@helper
def _first_leaf(n: int) -> int:
    """Return the number of the first leaf. The children of node v are those from `FAN * v + 1`."""
    first, room = 1, FAN * FAN
    while room < n:
        first, room = FAN * first + 1, FAN * room
    return first


@helper
def _group(F: Floats, fronts: Fronts) -> None:
    """Give near points near slots, as a k-d tree does."""
    (n, m), rows = F.shape, fronts.ranks
    for row in range(n):
        rows[row] = row
    size, turn = FAN, 0
    while size < n and n >= FEWEST_GROUPED:
        size *= 4
    while size > FAN:
        for start in range(0, n, size):
            sort_rows(rows[start : start + size], F, 1 + turn % (m - 1), m, fronts.scratch)
        size, turn = size // 4, turn + 1
    for place in range(n):
        fronts.slots[rows[place] if turn else fronts.order[place]] = place


@helper
def _arrange(F: Floats, violations: Floats, fronts: Fronts) -> None:
    (n, m), order, fresh, uneven = F.shape, fronts.order, fronts.fresh, False
    for row in range(n):
        fronts.levels[row] = level_of(F, violations, row)
        uneven |= fronts.levels[row] > 0
        order[row], fresh[row] = n - 1 - row, row == 0
    if uneven:
        break_ties(order, fresh, fronts.levels, 0, 1, fronts.scratch)
    for k in range(m):
        if not break_ties(order, fresh, F, k, m, fronts.scratch):
            break
    fronts.counts[0] = fronts.counts[1] = 0
    if m > 2:
        _group(F, fronts)
        for i in range((_first_leaf(n) + (n + FAN - 1) // FAN) * FAN * m):
            fronts.tree[i] = math.inf


@helper
def _bisect(last: Floats, value: float, rank: int, count: int) -> int:
    """Join the first front from `rank` whose last point is worse in the second of two objectives."""
    size = count + 1 - rank
    while size > 1:
        half = size >> 1
        rank, size = rank + half * (at(last, rank + half - 1) <= value), size - half
    put(last, rank, value)
    return rank


@helper
def _behind(tree: Floats, node: int, point: Floats) -> Lanes:
    """Return the first row of a node, with 0 for each child that has nothing to dominate `point`."""
    start = node * FAN * len(point)
    behind = load(tree, start, FAN)
    for k in range(1, len(point)):
        behind = where(load(tree, start + k * FAN, FAN) <= at(point, k), behind, 0.0)
    return behind


@helper
def _search(tree: Floats, first_leaf: int, point: Floats, rank: int, limit: int) -> int:
    """Return the first front, from `rank`, that is behind all points in the tree that dominate `point`.

    A node has `FAN` lanes for each objective, with the least values in each child. In place of the first
    objective, which the sweep has settled, stands minus the number of fronts up to the child's last.
    """
    best, top, stack = -float(rank), 1, stack_array(np.int64, STACK)
    stack[0] = 0
    while top > 0 and best > -limit:
        top -= 1
        node = at(stack, top)
        behind = _behind(tree, node, point)
        children, first = mask_bits(behind < best), FAN * node + 1
        if first < first_leaf:
            while children:
                put(stack, top, first + trailing_zeros(children))
                top, children = top + 1, children & (children - ONE)
        elif children:
            found = splat(best, FAN)
            if popcount(children) > 6:  # The most promising leaf often rules out many others.
                leaf = trailing_zeros(mask_bits(behind == min_lane(behind)))
                found = minimum(_behind(tree, first + leaf, point), found)
                children = mask_bits(behind < min_lane(found)) & ~(ONE << np.uint64(leaf))
            while children:
                found = minimum(_behind(tree, first + trailing_zeros(children), point), found)
                children &= children - ONE
            best = min_lane(found)
    return int(-best)


@helper
def _insert(tree: Floats, first_leaf: int, point: Floats, rank: int, slot: int) -> None:
    m, place = len(point), FAN * first_leaf + slot
    while place >= 0:
        cell = (place >> 5) * FAN * m + (place & 31)
        put(tree, cell, minimum(at(tree, cell), -1.0 - rank))
        for k in range(1, m):
            put(tree, cell + FAN * k, minimum(at(tree, cell + FAN * k), at(point, k)))
        place = (place >> 5) - 1


@kernel
def sweep(
    start: int, stop: int, F: Floats, violations: Floats, limit: int, integers: Ints, reals: Floats
) -> None:
    """Rank the points at these places of the order, in turn from 0. Ranks end at `limit`."""
    (n, m), fronts = F.shape, fronts_in(integers, reals, len(F))
    if start == 0:
        _arrange(F, violations, fronts)
    ranks, levels, first_leaf = fronts.ranks, fronts.levels, _first_leaf(n)
    count, floor, row = fronts.counts[0], fronts.counts[1], fronts.order[max(start - 1, 0)]
    for place in range(start, stop):
        before, row = row, at(fronts.order, place)
        floor = count if at(levels, row) > at(levels, before) else floor
        if at(levels, row) == math.inf:
            rank = floor
        elif at(fronts.fresh, place) == 0:
            rank = at(ranks, before)
        elif m <= 2:
            rank = _bisect(fronts.tree, at(F, row * m + m - 1), floor, count)
        else:
            rank = _search(fronts.tree, first_leaf, F[row], floor, limit)
            if rank < limit:
                _insert(fronts.tree, first_leaf, F[row], rank, at(fronts.slots, row))
        put(ranks, row, rank)
        count = max(count, min(rank + 1, limit))
    fronts.counts[0], fronts.counts[1] = count, floor


@helper
def crowd(F: Floats, rows: Ints, distances: Floats, scratch: Ints) -> None:
    """Write the crowding distance among themselves of `rows`, whose order it changes.

    `scratch` has three integers for each of them.
    """
    m, last = F.shape[1], len(rows) - 1
    for row in rows:
        put(distances, row, math.inf if last < 2 else 0.0)
    for k in range(m if last >= 2 else 0):
        sort_rows(rows, F, k, m, scratch)
        span = F[rows[last], k] / 2 - F[rows[0], k] / 2  # Halves cannot overflow.
        if span > 0:
            distances[rows[0]] = distances[rows[last]] = math.inf
        for i in range(1, last if 0 < span < math.inf else 0):
            gap = at(F, at(rows, i + 1) * m + k) / 2 - at(F, at(rows, i - 1) * m + k) / 2
            put(distances, at(rows, i), at(distances, at(rows, i)) + gap / span)


@kernel
def crowd_groups(
    start: int, stop: int, F: Floats, rows: Ints, edges: Ints, distances: Floats, scratch: Ints
) -> None:
    """`crowd` for each of some groups, whose rows lie between one edge and the next."""
    for group in range(start, stop):
        crowd(F, rows[edges[group] : edges[group + 1]], distances, scratch[3 * edges[group] :])
