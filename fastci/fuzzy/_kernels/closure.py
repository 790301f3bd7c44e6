"""Transitive closures."""

import functools
from collections.abc import Callable

from fastci._core.compiler import kernel
from fastci._core.lanes import load_first, maximum, minimum, splat, store_first
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.norms import Norm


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
def grow_tree(start: int, stop: int, R: Floats, order: Ints, links: Floats) -> None:
    """Take steps of Prim's algorithm on a symmetric relation.

    `order` has the tree's elements up to the step, and `links` the strength by which each joined or could.
    """
    for step in range(start, stop):
        row, best, strongest = R[order[step]], step + 1, -1.0
        for i in range(step + 1, len(R)):
            links[i] = link = maximum(links[i], row[order[i]])
            if link > strongest:
                best, strongest = i, link
        order[step + 1], order[best] = order[best], order[step + 1]
        links[step + 1], links[best] = links[best], links[step + 1]


@kernel
def weakest_links(start: int, stop: int, order: Ints, links: Floats, out: Floats) -> None:
    """Relate two elements by the weakest link between their places in Prim's order. Skip the diagonal."""
    for place in range(start, stop):
        row, weakest = out[order[place]], 1.0
        for i in range(place + 1, len(order)):
            row[order[i]] = weakest = minimum(weakest, links[i])
        weakest = 1.0
        for i in range(place, 0, -1):
            row[order[i - 1]] = weakest = minimum(weakest, links[i])
