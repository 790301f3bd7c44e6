"""One point against all others: distances, the nearest, and who dominates whom.

`columns` has a row for each objective and a column for each point. The columns are filled up to a multiple of
`SPAN` with NaN, which is near to nothing and dominates nothing. Distances are squared.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    bitcast,
    convert,
    load,
    mask_bits,
    max_lane,
    maximum,
    min_lane,
    minimum,
    popcount,
    splat,
    store,
    sum_lanes,
    where,
)
from fastci._core.typing import Array, Floats, Lanes
from fastci.evolution._kernels.fronts import level_of

SPAN = 32


@helper
def padded(n: int) -> int:
    return (n + SPAN - 1) & -SPAN


@helper
def count_true(mask: Lanes) -> int:
    return convert(popcount(mask_bits(mask)), np.int64)


@helper
def squares(columns: Floats, width: int, start: int, point: Floats, least: float) -> Lanes:
    """Return the distances of `point` from `SPAN` others. A difference counts as at least `least`."""
    total = splat(0.0, SPAN)
    for k in range(len(point)):
        gap = maximum(least, at(point, k) - load(columns, k * width + start, SPAN))
        total += gap * gap
    return minimum(total, math.inf)


@helper
def kth_least(distances: Floats, k: int, guess: float) -> float:
    """Return the k-th least, counting from 1, by growing strides from `guess` and then by bisection."""
    low, high, middle, stride = 0.0, math.inf, guess if guess < math.inf else 0.0, 1 << 49
    while low < high:
        count, below, above = 0, splat(0.0, SPAN), splat(math.inf, SPAN)
        for start in range(0, len(distances), SPAN):
            values = load(distances, start, SPAN)
            near = values <= middle
            count += count_true(near)
            below = where(near, maximum(below, values), below)
            above = where(near, above, minimum(above, values))
        if count == k:
            return max_lane(below)
        low, high = (low, max_lane(below)) if count > k else (min_lane(above), high)
        floor, ceiling = bitcast(low, np.int64), bitcast(high, np.int64)  # These compare as the numbers do.
        halfway, stride = floor + ((ceiling - floor) >> 1), min(2 * stride, 1 << 60)
        place = max(halfway, ceiling - stride) if count > k else floor + min(halfway - floor, stride)
        middle = bitcast(place, np.float64)
    return low


@helper
def compare(columns: Floats, levels: Floats, start: int, point: Floats, level: float) -> tuple[Lanes, Lanes]:
    """Return which of `SPAN` points dominate `point`, and which it dominates. Levels are as in `fronts`."""
    others = load(levels, start, SPAN)
    no_worse = no_better = others == (level if level < math.inf else math.nan)
    for k in range(len(point)):
        values = load(columns, k * len(levels) + start, SPAN)
        no_worse &= values <= at(point, k)
        no_better &= values >= at(point, k)
    return (others < level) | (no_worse & ~no_better), (others > level) | (no_better & ~no_worse)


@helper
def strength(columns: Floats, levels: Floats, point: Floats, level: float) -> int:
    """Return how many points this one dominates."""
    count = 0
    for start in range(0, len(levels), SPAN):
        count += count_true(compare(columns, levels, start, point, level)[1])
    return count


@helper
def density(squared: float) -> float:
    """Return SPEA2's density from the distance to the k-th nearest neighbor."""
    return 1 / (2 + math.sqrt(squared))


@kernel
def fill_strengths(start: int, stop: int, F: Floats, columns: Floats, levels: Floats, out: Floats) -> None:
    for row in range(start, stop):
        out[row] = strength(columns, levels, F[row], levels[row])


@kernel
def fill_fitness(
    start: int, stop: int, F: Floats, table: tuple[Floats, Floats, Floats], k: int, out: Floats, spare: Floats
) -> None:
    (columns, levels, strengths), squared = table, 0.0
    for row in range(start, stop):
        raw = splat(0.0, SPAN)
        for column in range(0, len(levels), SPAN):
            store(spare, column, squares(columns, len(levels), column, F[row], -math.inf))
            beaten = compare(columns, levels, column, F[row], levels[row])[0]
            raw += where(beaten, load(strengths, column, SPAN), 0.0)
        squared = kth_least(spare, k + 1, squared)  # The point itself is among them.
        out[row] = sum_lanes(raw) + density(squared)


@kernel
def mark_dominated(
    start: int, stop: int, F: Floats, violations: Floats, columns: Floats, levels: Floats, out: Array
) -> None:
    for row in range(start, stop):
        column, level = 0, level_of(F, violations, row)
        while column < len(levels) and not any_lane(compare(columns, levels, column, F[row], level)[0]):
            column += SPAN
        out[row] = column < len(levels)


@kernel
def fill_nearest(start: int, stop: int, F: Floats, columns: Floats, least: float, out: Floats) -> None:
    for row in range(start, stop):
        nearest = splat(math.inf, SPAN)
        for column in range(0, columns.shape[1], SPAN):
            nearest = minimum(squares(columns, columns.shape[1], column, F[row], least), nearest)
        out[row] = min_lane(nearest)
