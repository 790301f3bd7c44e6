"""Volumes in two and three objectives, with what each point alone dominates, in one sweep.

All points are finite and below the reference. Each of `orders` sorts one objective, with ties in any order.

A cut across the last of three objectives is divided into strips along the first. In a strip, `LOW` and `HIGH`
are the two least values of the second among the points so far, and the owner of the least alone dominates
what lies between. A strip goes by the place in the first order where it starts, from 1.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, bitcast, put
from fastci._core.typing import Array, Floats, Ints, Word

START, LOW, HIGH, SINCE = range(4)  # The columns of `strips`.
NEXT, OWNER = range(2)  # Those of `links`.
ONE = np.uint64(1)


@kernel
def sweep_plane(F: Floats, reference: Floats, order: Ints, shares: Floats) -> float:
    """Return the area. If `shares` has entries, add to them what each point alone dominates."""
    n, area, owner, low, high = len(F), 0.0, 0, reference[1], reference[1]
    for i in range(n):
        row = at(order, i)
        end = at(F, 2 * at(order, i + 1)) if i + 1 < n else reference[0]
        width, height = end - at(F, 2 * row), at(F, 2 * row + 1)
        owner = row if height < low else owner
        low, high = min(height, low), min(max(height, low), high)
        area += width * (reference[1] - low)
        if len(shares):
            shares[owner] += width * (high - low)
    return area


@helper
def _highest_bit(word: Word) -> int:
    return (bitcast(float(word & ~(word >> ONE)), np.int64) >> 52) - 1023  # So sparse a word cannot round up.


@helper
def _before(starts: Array, summary: Array, place: int) -> int:
    """Return the strip that holds `place`. `starts` has a bit for each, and `summary` one for each word."""
    index = place >> 6
    word = at(starts, index) & ((ONE << np.uint64(place & 63)) - ONE)
    if not word:
        group = index >> 6
        word = at(summary, group) & ((ONE << np.uint64(index & 63)) - ONE)
        while not word:
            group -= 1
            word = at(summary, group)
        index = 64 * group + _highest_bit(word)
        word = at(starts, index)
    return 64 * index + _highest_bit(word)


@helper
def _toggle(starts: Array, summary: Array, place: int) -> None:
    index = place >> 6
    word, bit = at(starts, index) ^ (ONE << np.uint64(place & 63)), ONE << np.uint64(index & 63)
    put(starts, index, word)
    put(summary, index >> 6, at(summary, index >> 6) | bit if word else at(summary, index >> 6) & ~bit)


@helper
def _close(strips: Floats, links: Ints, strip: int, depth: float, shares: Floats) -> None:
    """Give a strip's owner its due up to `depth`."""
    cell = 4 * strip
    if len(shares):
        width = at(strips, 4 * at(links, 2 * strip + NEXT) + START) - at(strips, cell + START)
        area = width * (at(strips, cell + HIGH) - at(strips, cell + LOW))
        if area > 0:
            shares[at(links, 2 * strip + OWNER)] += area * (depth - at(strips, cell + SINCE))
    put(strips, cell + SINCE, depth)


@kernel(allocates=True)
def sweep_space(F: Floats, reference: Floats, orders: tuple[Ints, Ints], shares: Floats) -> float:
    """`sweep_plane` for three objectives, with the orders of the first and the last."""
    n, top, volume = len(F), reference[1], 0.0
    strips, links, places = np.empty(4 * (n + 2)), np.empty(2 * (n + 2), np.int64), np.empty(n, np.int64)
    starts, summary = np.zeros(n // 64 + 1, np.uint64), np.zeros(n // 4096 + 1, np.uint64)
    for i in range(n):
        put(places, at(orders[0], i), i + 1)
    strips[START], strips[LOW], strips[HIGH], links[NEXT], links[OWNER] = 0.0, top, top, n + 1, 0
    strips[4 * (n + 1) + START], strips[4 * (n + 1) + HIGH] = reference[0], -np.inf
    _toggle(starts, summary, 0)
    for row in orders[1]:
        strip, height, depth = at(places, row), at(F, 3 * row + 1), at(F, 3 * row + 2)
        left = _before(starts, summary, strip)
        if at(strips, 4 * left + HIGH) <= height:
            continue
        _close(strips, links, left, depth, shares)
        for column in range(4):
            put(strips, 4 * strip + column, at(strips, 4 * left + column))
        put(strips, 4 * strip + START, at(F, 3 * row))
        put(links, 2 * strip + NEXT, at(links, 2 * left + NEXT))
        put(links, 2 * strip + OWNER, at(links, 2 * left + OWNER))
        put(links, 2 * left + NEXT, strip)
        _toggle(starts, summary, strip)
        area, first = 0.0, strip
        while at(strips, 4 * strip + HIGH) > height:
            _close(strips, links, strip, depth, shares)
            low, after = at(strips, 4 * strip + LOW), at(links, 2 * strip + NEXT)
            area += (at(strips, 4 * after + START) - at(strips, 4 * strip + START)) * max(low - height, 0.0)
            owner = row if height < low else at(links, 2 * strip + OWNER)
            high = max(height, low) if len(shares) else height
            if (
                strip != first
                and owner == at(links, 2 * left + OWNER)
                and high == at(strips, 4 * left + HIGH)
            ):
                put(links, 2 * left + NEXT, after)
                _toggle(starts, summary, strip)
            else:
                put(strips, 4 * strip + LOW, min(height, low))
                put(strips, 4 * strip + HIGH, high)
                put(links, 2 * strip + OWNER, owner)
                left = strip
            strip = after
        volume += area * (reference[2] - depth)
    strip = 0
    while strip <= n:
        _close(strips, links, strip, reference[2], shares)
        strip = links[2 * strip + NEXT]
    return volume


@kernel
def find_inside(F: Floats, reference: Floats, inside: Array) -> tuple[int, float]:
    """Mark the points that are below the reference; return their number and their least value."""
    count, least = 0, np.inf
    for row in range(len(F)):
        below, own = True, least
        for k in range(len(reference)):
            below, own = below & (F[row, k] < reference[k]), min(own, F[row, k])
        inside[row], count, least = below, count + below, own if below else least
    return count, least
