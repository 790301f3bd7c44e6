"""One generation of NSGA-III (Deb and Jain, 2014).

`pool.own` holds the ideal point, an extreme point for each objective, scratch for a linear system, and the
directions as columns of length 1. `pool.table` has a count for each direction, and then its nearest row.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, iota, load, max_lane, min_lane, put, splat, where
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.ideals import keep_extreme, lower_ideal
from fastci.evolution._kernels.nearness import SPAN
from fastci.evolution._kernels.ordering import sort_by_keys
from fastci.evolution._kernels.pareto_pool import (
    SWEEP,
    extent,
    front_end,
    go_on,
    pool_of,
    scale_for,
    sort_fronts,
    stream,
)
from fastci.evolution._kernels.state import Run
from fastci.random import bits, shuffle


@helper
def _solve(system: Floats, m: int) -> None:
    """Reduce m rows of m + 1 numbers to a diagonal, by Gauss and Jordan's method."""
    w = m + 1
    for k in range(m):
        pivot = k
        for i in range(k + 1, m):
            pivot = i if abs(at(system, i * w + k)) > abs(at(system, pivot * w + k)) else pivot
        for j in range(k, w):
            ours, theirs = at(system, k * w + j), at(system, pivot * w + j)
            put(system, pivot * w + j, ours)
            put(system, k * w + j, theirs)
        for i in range(m):
            factor = at(system, i * w + k) / at(system, k * w + k) if i != k else 0.0
            for j in range(k, w):
                put(system, i * w + j, at(system, i * w + j) - factor * at(system, k * w + j))


@helper
def _normalise(run: Run, rows: Ints, best: int, own: Floats, scales: Floats) -> None:
    """Scale by where the plane through the extreme points cuts the axes, or else by the front's range."""
    F, m = run.objectives, len(scales)
    ideal, extremes, system = own[:m], own[m:], own[m + m * m :]
    for k in range(m):
        scales[k] = scale_for(extent(F, rows[:best], k)[1] - ideal[k], extent(F, rows, k)[1] - ideal[k])
    for axis in range(m):
        extreme = extremes[axis * m :]
        keep_extreme(run, rows[:best], axis, ideal, scales, extreme)
        for k in range(m + 1):
            system[axis * (m + 1) + k] = (extreme[k] - ideal[k]) * scales[k] if k < m else 1.0
    _solve(system, m)
    usable = True
    for k in range(m):
        system[k * (m + 1) + m] /= system[k * (m + 1) + k]
        usable &= 1e-3 < system[k * (m + 1) + m] < 1e6
    for k in range(m if usable else 0):
        scales[k] *= system[k * (m + 1) + m]


@helper
def _nearest(point: Floats, ideal: Floats, scales: Floats, directions: Floats) -> tuple[int, float]:
    """Return the direction that passes nearest to a point, and the squared distance."""
    width, length = len(directions) // len(ideal), 0.0
    longest, found = splat(-1.0, SPAN), splat(0, SPAN)
    for start in range(0, width, SPAN):
        along, length = splat(0.0, SPAN), 0.0
        for k in range(len(ideal)):
            value = (at(point, k) - at(ideal, k)) * at(scales, k)
            along, length = along + load(directions, k * width + start, SPAN) * value, length + value * value
        longer = along > longest
        longest, found = where(longer, along, longest), where(longer, iota(np.int64, SPAN) + start, found)
    along = max_lane(longest)
    return min_lane(where(longest == along, found, width)), length - along * along


@helper
def _queue(rows: Ints, niches: Ints, distances: Floats, table: Ints, word: Word, scratch: Ints) -> None:
    """Order the last front as if the emptiest niche took a member, time after time.

    An empty niche takes its nearest, and others take any. Ties between niches are broken at random.
    """
    counts, nearest = table[: len(table) // 2], table[len(table) // 2 :]
    shuffle(word, rows)
    for row in rows:
        niche = at(niches, row)
        if counts[niche] == 0 and (nearest[niche] < 0 or distances[row] < distances[nearest[niche]]):
            nearest[niche] = row
    for i in range(len(rows)):
        niche, turn = at(niches, rows[i]), 0
        if nearest[niche] != rows[i]:
            turn = counts[niche] + (nearest[niche] >= 0)
            counts[niche] += 1
        scratch[i] = (turn << 32) + np.int64(bits(~word, (turn << 32) + niche) >> np.uint64(32))
    sort_by_keys(rows, scratch)


@kernel
def step(run: Run) -> None:
    pool, m = pool_of(run), run.objectives.shape[1]
    ideal, directions, table, kept = pool.own[:m], pool.own[2 * m * (m + 1) :], pool.table, pool.kept
    lower_ideal(run, ideal)
    fronts, start = sort_fronts(run, pool, run.status.candidates_stop, True), 0
    best = stop = front_end(kept, fronts.ranks, 0)
    while stop < pool.size:
        start, stop = stop, front_end(kept, fronts.ranks, stop)
    niches, scales = fronts.slots, fronts.tree[:m]
    _normalise(run, kept[: len(niches)], best, pool.own, scales)
    if stop > pool.size:
        for i in range(len(table)):
            table[i] = 0 if 2 * i < len(table) else -1
        for i in range(stop):
            row = kept[i]
            niches[row], pool.costs[row] = _nearest(run.objectives[row], ideal, scales, directions)
            table[niches[row]] += i < start
        _queue(kept[start:stop], niches, pool.costs, table, stream(run, SWEEP), fronts.scratch)
    for row in kept[: pool.size]:  # Only violations count in the choice of parents.
        put(pool.costs, row, at(fronts.levels, row))
    go_on(run, pool)
