"""A point's neighbors and rivals, sought only among the blocks of points that may hold them.

Points are laid out as in `nearness`. Any order gives the same answers, and one that keeps near points
together gives them sooner. A search for neighbors starts from a guess at its answer.
"""

import math
from typing import NamedTuple

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    bits_mask,
    convert,
    load,
    mask_bits,
    max_lane,
    maximum,
    min_lane,
    minimum,
    put,
    splat,
    store,
    sum_lanes,
    trailing_zeros,
    where,
)
from fastci._core.typing import Array, Floats, Lanes, Word
from fastci.evolution._kernels.nearness import SPAN, compare, count_true, kth_least, padded, squares
from fastci.evolution._kernels.ordering import ONE

DEPTH = 3  # The neighbors that `find_nearest` reports.


class Cloud(NamedTuple):
    """Points, and for each block of `SPAN` of them the box that holds it."""

    m: int
    width: int
    points: Array
    columns: Array
    boxes: Array  # For each objective, the blocks' least values and then their greatest, each padded.
    distances: Array  # Scratch.


@helper(inline=False)
def enclose(cloud: Cloud) -> None:
    """Write the boxes."""
    blocks = padded(cloud.width // SPAN)
    for k in range(cloud.m):
        for block in range(blocks):
            low = high = math.nan
            if block * SPAN < cloud.width:
                values = load(cloud.columns, k * cloud.width + block * SPAN, SPAN)
                low, high = min_lane(minimum(values, math.inf)), max_lane(maximum(values, -math.inf))
            put(cloud.boxes, 2 * k * blocks + block, low)
            put(cloud.boxes, (2 * k + 1) * blocks + block, high)


@helper
def _edges(cloud: Cloud, k: int, side: int, first: int) -> Lanes:
    """Return the least values in one objective of `SPAN` blocks, or with `side` 1 the greatest."""
    return load(cloud.boxes, (2 * k + side) * padded(cloud.width // SPAN) + first, SPAN)


@helper
def _present(cloud: Cloud, first: int) -> Word:
    return (ONE << convert(min(cloud.width // SPAN - first, SPAN), ONE)) - ONE


@helper(inline=False)
def sum_rivals(cloud: Cloud, i: int, weaker: bool, levels: Floats, even: bool, weights: Floats) -> float:
    """Return how many points `i` dominates, if `weaker`, or else the `weights` of those that dominate it.

    The boxes decide only if the `levels` are `even`.
    """
    point, count, total = cloud.points[i * cloud.m : (i + 1) * cloud.m], 0, splat(0.0, SPAN)
    for first in range(0, cloud.width // SPAN, SPAN):
        blocks = _present(cloud, first)
        for k in range(cloud.m if even else 0):
            edges = _edges(cloud, k, 1 if weaker else 0, first)
            blocks &= mask_bits(edges >= at(point, k)) if weaker else mask_bits(edges <= at(point, k))
        while blocks:
            start, blocks = SPAN * (first + trailing_zeros(blocks)), blocks & (blocks - ONE)
            above, below = compare(cloud.columns, levels, start, point, at(levels, i))
            if weaker:
                count += count_true(below)
            else:
                total += where(above, load(weights, start, SPAN), 0.0)
    return count + sum_lanes(total)


@helper
def _gather(cloud: Cloud, i: int, reach: float) -> int:
    """Write the distances from point `i` to the blocks within `reach`, and return their number."""
    length, point = 0, cloud.points[i * cloud.m : (i + 1) * cloud.m]
    for first in range(0, cloud.width // SPAN, SPAN):
        total = splat(0.0, SPAN)
        for k in range(cloud.m):
            low, high = _edges(cloud, k, 0, first), _edges(cloud, k, 1, first)
            gap = maximum(maximum(low - at(point, k), at(point, k) - high), 0.0)
            total += gap * gap
        near = mask_bits(total <= reach) & _present(cloud, first)
        while near:
            start, near = SPAN * (first + trailing_zeros(near)), near & (near - ONE)
            store(cloud.distances, length, squares(cloud.columns, cloud.width, start, point, -math.inf))
            length += SPAN
    return length


@helper(inline=False)
def kth_nearest(cloud: Cloud, i: int, k: int, guess: float) -> float:
    """Return the distance from point `i` to its k-th nearest, counting itself."""
    reach = 2 * guess
    while True:
        found = kth_least(cloud.distances[: _gather(cloud, i, reach)], k, guess)
        if found <= reach:
            return found
        reach = minimum(found, 16 * reach) if reach > 0 else found


@helper(inline=False)
def find_nearest(cloud: Cloud, i: int, guess: float, nearest: Floats) -> float:
    """Write the `DEPTH` least distances from point `i` to others in rows of `nearest`. Return the last."""
    own, reach, least = at(cloud.columns, i), -1.0, 4 * guess
    put(cloud.columns, i, math.nan)
    while least > reach:
        reach = least
        first = second = third = splat(math.inf, SPAN)
        for start in range(0, _gather(cloud, i, reach), SPAN):  # Each lane keeps its three least.
            new = load(cloud.distances, start, SPAN)
            third, second = minimum(third, maximum(second, new)), minimum(second, maximum(first, new))
            first = minimum(first, new)
        for depth in range(DEPTH):
            least = min_lane(first)
            put(nearest, depth * cloud.width + i, least)
            lanes = mask_bits(first == least)
            lane = bits_mask(lanes & ~(lanes - ONE), SPAN)
            first, second = where(lane, second, first), where(lane, third, second)
    put(cloud.columns, i, own)
    return least
