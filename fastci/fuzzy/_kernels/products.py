"""Matrix products in which a norm multiplies and the maximum or the minimum adds.

A tile of results stays in registers while a row's terms are taken from the strongest down. A weaker term can
do no more than a stronger one would with its column's best entry, so most terms are never reached.
"""

import functools
from collections.abc import Callable

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    convert,
    load,
    load_first,
    max_lane,
    maximum,
    min_lane,
    minimum,
    put,
    splat,
    stack_array,
    store,
    store_first,
    where,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.typing import Array, Floats, Lanes
from fastci.fuzzy._kernels.norms import Norm, negation

TERMS = 1024  # Of one pass, so that a panel of the right factor stays in the second cache.
ROWS = 512  # That share one copy of a panel.
WIDTH = VECTOR_BYTES  # Of a panel: eight registers.
BUCKETS = 256  # At most, with the one for zeros.
BETWEEN_TESTS = 8
STRETCH, STREAMS = 2048, 16  # The columns and the rows of the right factor that are read side by side.


@kernel
def rank_terms(start: int, stop: int, A: Floats, first: int, order: Array, spans: Floats) -> None:
    """Sort each row's terms from `first` on into buckets, the strongest first and zeros last.

    `spans` gets the number above 0, the largest, and the most by which a term exceeds an earlier one.
    """
    terms = order.shape[1]
    buckets = min(terms // 4 + 1, BUCKETS - 1)
    places, keys = stack_array(np.int32, BUCKETS), stack_array(np.int32, TERMS)
    for i in range(start, stop):
        row = i * A.shape[1] + first
        high, low = zeros(A, 8), splat(1.0, 8)
        for k in range(0, terms, 8):
            a = load_first(A, row + k, 8, terms - k)
            high, low = maximum(high, a), minimum(low, where(a > 0, a, 1.0))
        top = max_lane(high)
        width = maximum((top - min_lane(low)) / (buckets - 0.5), 1e-300)
        for k in range(0, terms, 8):
            a = load_first(A, row + k, 8, terms - k)
            store(keys, k, convert(where(a > 0, minimum((top - a) * (1 / width), buckets), buckets), keys))
        for key in range(buckets + 1):
            put(places, key, 0)
        for k in range(terms):
            put(places, at(keys, k), at(places, at(keys, k)) + 1)
        spans[i, 0], spans[i, 1], spans[i, 2] = terms - at(places, buckets), top, width * 1.001
        place = 0
        for key in range(buckets + 1):
            count = at(places, key)
            put(places, key, place)
            place += count
        for k in range(terms):
            place = at(places, at(keys, k))
            put(order, i * terms + place, k)
            put(places, at(keys, k), place + 1)


@helper
def _larger(a: Lanes, b: Lanes) -> Lanes:
    return maximum(a, b)


@helper
def _smaller(a: Lanes, b: Lanes) -> Lanes:
    return minimum(a, b)


@helper
def zadeh_bound(a: Lanes, b: Lanes) -> Lanes:
    return maximum(negation(a), minimum(b, 0.5))


@functools.cache
def product_kernel(join: Norm, bound: Norm, lowest: bool) -> Callable[..., None]:
    """Return the kernel that folds `join(A[i, k], B[k, j])` into `out[i, j]`, a panel of columns at a time.

    The fold is the minimum if `lowest`, and else the maximum. `bound(a, b)` is as good as `join` of anything
    up to `a` with anything that is no better than `b`. Terms that are 0 must not matter.
    """
    fold, neutral = (_smaller, 1.0) if lowest else (_larger, 0.0)

    @kernel
    def multiply(
        start: int,
        stop: int,
        A: Floats,
        B: Floats,
        first: int,
        order: Array,
        spans: Floats,
        out: Floats,
        panel: Floats,
    ) -> None:
        terms, columns = order.shape[1], B.shape[1]
        panels = (columns + WIDTH - 1) // WIDTH
        for job in range(start, stop):
            top, left = job // panels * ROWS, job % panels * WIDTH
            best = splat(neutral, WIDTH)  # Lanes past the last column are 0, and so settled at once.
            for k in range(terms):
                b = load_first(B, (first + k) * columns + left, WIDTH, columns - left)
                store(panel, k * WIDTH, b)
                best = fold(best, b)
            for i in range(top, min(top + ROWS, len(A))):
                row, count = i * A.shape[1] + first, int(spans[i, 0])
                tile = load_first(out, i * columns + left, WIDTH, columns - left)
                for group in range(i * terms, i * terms + count, BETWEEN_TESTS):
                    strongest = minimum(at(A, row + at(order, group)) + spans[i, 2], spans[i, 1])
                    reach = bound(splat(strongest, WIDTH), best)
                    if not any_lane(reach < tile if lowest else reach > tile):
                        break
                    for place in range(group, min(group + BETWEEN_TESTS, i * terms + count)):
                        k = at(order, place)
                        tile = fold(tile, join(splat(at(A, row + k), WIDTH), load(panel, k * WIDTH, WIDTH)))
                store_first(out, i * columns + left, tile, columns - left)

    return multiply


@functools.cache
def narrow_kernel(join: Norm, lowest: bool) -> Callable[..., None]:
    """Return the kernel for few columns, which do not repay ranking. Its right factor is transposed."""
    fold, neutral = (_smaller, 1.0) if lowest else (_larger, 0.0)

    @kernel
    def multiply(start: int, stop: int, A: Floats, columns: Floats, out: Floats) -> None:
        terms = A.shape[1]
        for i in range(start, stop):
            for j in range(len(columns)):
                best = splat(neutral, 16)
                for k in range(0, terms, 16):
                    a = load_first(A, i * terms + k, 16, terms - k)
                    best = fold(best, join(a, load_first(columns, j * terms + k, 16, terms - k)))
                out[i, j] = fold(out[i, j], min_lane(best) if lowest else max_lane(best))

    return multiply


@functools.cache
def direct_kernel(join: Norm, lowest: bool) -> Callable[..., None]:
    """Return the kernel for few terms or few rows, which repay neither ranking nor panels.

    A job is a `STRETCH` of one row of `out`, whose old values count only if it is not `fresh`.
    """
    fold, neutral = (_smaller, 1.0) if lowest else (_larger, 0.0)

    @kernel
    def multiply(start: int, stop: int, A: Floats, B: Floats, fresh: bool, out: Floats) -> None:
        terms, columns = B.shape
        i, left = start % len(A), start // len(A) * STRETCH
        for _ in range(start, stop):
            for first in range(0, maximum(terms, 1), STREAMS):
                for j in range(left, minimum(left + STRETCH, columns), 16):
                    best, place = splat(neutral, 16), i * columns + j
                    if first > 0 or not fresh:
                        best = load_first(out, place, 16, columns - j)
                    for k in range(first, minimum(first + STREAMS, terms)):
                        b = load_first(B, k * columns + j, 16, columns - j)
                        best = fold(best, join(splat(at(A, i * terms + k), 16), b))
                    store_first(out, place, best, columns - j)
            i += 1
            if i == len(A):
                i, left = 0, left + STRETCH

    return multiply
