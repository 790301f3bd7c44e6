"""Sums over samples of sets: crisp ones as bits, and fuzzy ones as intervals."""

from fastci._core.compiler import kernel
from fastci._core.lanes import load, maximum, minimum, sum_lanes, where, zeros
from fastci._core.typing import Array, Floats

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
def pull(centre: float, low: Floats, high: Floats, weights: Floats) -> tuple[float, float]:
    """Return the mean of the ways from `centre` to the nearest point of each interval, and of their squares."""
    ways = squares = 0.0
    for i in range(len(weights)):
        way = minimum(maximum(centre, low[i]), high[i]) - centre
        ways += weights[i] * way
        squares += weights[i] * way * way
    return ways, squares


@kernel
def add_distances(start: int, stop: int, first: Floats, second: Floats, share: float, out: Floats) -> None:
    """Add `share` of the distance of each pair of trapezoids to `out`.

    A column holds a trapezoid's middles at the levels 0 and 1, and its half widths there. Two intervals are as
    far apart as their middles and their half widths together, and each difference is linear in the level.
    """
    for i in range(start, stop):
        row = out[i]
        for side in 0, 2:
            foot, top, feet, tops = first[side, i], first[side + 1, i], second[side], second[side + 1]
            for j in range(len(row)):
                p, q = feet[j] - foot, tops[j] - top
                both = abs(p) + abs(q)
                row[j] += share * (0.5 * both + minimum(p * q, 0.0) / maximum(both, 1e-300))
