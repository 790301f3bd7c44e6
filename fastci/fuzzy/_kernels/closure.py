"""Transitive closures."""

import functools
from collections.abc import Callable

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    load,
    load_first,
    max_lane,
    maximum,
    minimum,
    splat,
    store,
    store_first,
    where,
)
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.norms import Norm

LANES = 16
_STRIP = 8  # Rows that are compared with their columns at a time: a cache line.


@functools.cache
def warshall_kernel(t_norm: Norm) -> Callable[[Floats], None]:
    """Return the kernel that closes a small relation in place."""

    @kernel
    def close(R: Floats) -> None:
        n = len(R)
        for k in range(n):
            for i in range(n):
                way = splat(R[i, k], 8)
                for j in range(0, n, 8):
                    onwards = t_norm(way, load_first(R, k * n + j, 8, n - j))
                    store_first(R, i * n + j, maximum(load_first(R, i * n + j, 8, n - j), onwards), n - j)

    return close


@kernel
def is_symmetric(start: int, stop: int, R: Floats) -> bool:
    """Return whether a range of rows equal their columns, up to the diagonal."""
    for top in range(start, stop, _STRIP):
        strip, differ = R[top : min(top + _STRIP, stop)], False
        for j in range(top + len(strip)):
            across = R[j, top:]
            for i in range(len(strip)):
                differ |= strip[i, j] != across[i]
        if differ:
            return False
    return True


@kernel
def grow_tree(start: int, stop: int, R: Floats, offers: Floats, order: Ints, links: Floats) -> None:
    """Take steps of Prim's algorithm on a symmetric relation.

    `order` gets the elements as they join, and `links` the strength by which each did. `offers` has the
    strength by which each could, or -1 once it has, and is padded with -1 to a multiple of `LANES`.
    """
    n = len(R)
    for step in range(start, stop):
        offers[order[step]], best = -1.0, splat(-1.0, LANES)
        row = order[step] * n
        for j in range(0, n, LANES):
            offer = load(offers, j, LANES)
            offer = where(offer < 0, offer, maximum(offer, load_first(R, row + j, LANES, n - j)))
            store(offers, j, offer)
            best = maximum(best, offer)
        strongest, j = max_lane(best), 0
        while j + LANES < n and not any_lane(load(offers, j, LANES) == strongest):
            j += LANES
        while j + 1 < n and offers[j] != strongest:
            j += 1
        order[step + 1], links[step + 1] = j, strongest


@helper
def _weakest_from(place: int, way: int, order: Ints, links: Floats, weakest: Floats) -> None:
    """Write the weakest link from a place to each element on one side of it, and 0 for the others."""
    weakest[:], link = 0.0, 1.0
    for i in range(place + way, len(order) if way > 0 else -1, way):
        weakest[order[i]] = link = minimum(link, links[i + (way < 0)])


@kernel
def weakest_links(start: int, stop: int, order: Ints, links: Floats, out: Floats, weakest: Floats) -> None:
    """Relate two elements by the weakest link between their places in Prim's order. The diagonal is 0.

    One pass carries the links to earlier places from row to row, and one back those to later places.
    """
    _weakest_from(start, -1, order, links, weakest)
    for place in range(start, stop):
        row, link = out[order[place]], links[place + 1]
        for j in range(len(row)):
            row[j], weakest[j] = weakest[j], minimum(weakest[j], link)
        weakest[order[place]] = link
    _weakest_from(stop - 1, 1, order, links, weakest)
    for place in range(stop - 1, start - 1, -1):
        row, link = out[order[place]], links[place]
        for j in range(len(row)):
            row[j], weakest[j] = maximum(row[j], weakest[j]), minimum(weakest[j], link)
        weakest[order[place]] = link
