"""Sums over samples of sets: crisp ones as bits, and fuzzy ones as intervals."""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import load, maximum, minimum, sum_lanes, where, zeros
from fastci._core.typing import Array, Floats, Ints

SETS = 32  # That are compared at a time.


@kernel
def weigh_matches(
    start: int,
    stop: int,
    words: Array,
    weights: Floats,
    masks: Array,
    wanted: Array,
    differ: bool,
    out: Floats,
) -> None:
    """Sum the weights of the sets whose bits under each row of `masks` are `wanted`, or that `differ`.

    `words` has a column for each set, in a multiple of `SETS`.
    """
    for query in range(start, stop):
        total = zeros(weights, SETS)
        for first in range(0, len(weights), SETS):
            odd = zeros(words, SETS)
            for word in range(len(words)):
                odd |= (load(words, word * len(weights) + first, SETS) ^ wanted[query, word]) & masks[
                    query, word
                ]
            total += where((odd != 0) ^ (not differ), load(weights, first, SETS), 0.0)
        out[query] = minimum(sum_lanes(total), 1.0)


@kernel(reorder=True)
def pull(center: float, low: Floats, high: Floats, weights: Floats) -> tuple[float, float]:
    """Return the mean way from `center` to the nearest point of each interval, and the mean square."""
    ways = squares = 0.0
    for i in range(len(weights)):
        way = minimum(maximum(center, low[i]), high[i]) - center
        ways += weights[i] * way
        squares += weights[i] * way * way
    return ways, squares


@kernel
def lower_envelope(places: Floats, heights: Floats, kept: Ints, edges: Floats) -> int:
    """Find the parabolas (x - place)² + height that are lowest somewhere, and count them. `places` rise.

    The parabola `kept[i]` is the lowest from `edges[i]` to `edges[i + 1]`.
    """
    count = 0
    for i in range(len(places)):
        edge = -math.inf
        while count:
            last = kept[count - 1]
            edge = (places[i] + places[last] + (heights[i] - heights[last]) / (places[i] - places[last])) / 2
            if edge > edges[count - 1]:
                break
            count, edge = count - 1, -math.inf
        kept[count], edges[count] = i, edge
        count += 1
    edges[count] = math.inf
    return count


@helper
def _mean_size(p: float, q: float) -> float:
    """Return the mean absolute value along a line from `p` to `q`."""
    both = abs(p) + abs(q)
    return 0.5 * both + minimum(p * q, 0.0) / maximum(both, 1e-300)


@kernel
def trapezoid_distances(start: int, stop: int, first: Floats, second: Floats, out: Floats) -> None:
    """Add the distance of each pair of trapezoids to `out`.

    A column holds a trapezoid's middles at the levels 0 and 1, and its half widths there. Two intervals are
    as far apart as their middles and their half widths together, and each difference is linear in the level.
    """
    for i in range(start, stop):
        row = out[i]
        for side in 0, 2:
            foot, top, feet, tops = first[side, i], first[side + 1, i], second[side], second[side + 1]
            for j in range(len(row)):
                row[j] += _mean_size(feet[j] - foot, tops[j] - top)


@kernel
def band_distances(
    start: int, stop: int, a_starts: Ints, A: Floats, b_starts: Ints, B: Floats, out: Floats
) -> None:
    """Write the distance of each pair of stacks of bands, for a range of the cells of `out`.

    A stack runs from its start to the band whose top is 1. A band holds its top level, the middle there and
    its slope, and the half width there and its slope.
    """
    for cell in range(start, stop):
        i, j = divmod(cell, len(b_starts))
        a, b, level, total = a_starts[i], b_starts[j], 0.0, 0.0
        while level < 1:
            top = minimum(A[a, 0], B[b, 0])
            width = top - level
            for side in 1, 3:
                a_slope, b_slope = A[a, side + 1], B[b, side + 1]
                q = A[a, side] - B[b, side] + a_slope * (top - A[a, 0]) - b_slope * (top - B[b, 0])
                total += width * _mean_size(q - width * (a_slope - b_slope), q)
            a, b, level = a + (A[a, 0] == top), b + (B[b, 0] == top), top
        out[i, j] = total
