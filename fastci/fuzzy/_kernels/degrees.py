"""Connectives on arrays of degrees, and aggregates of their rows."""

import functools
import math
from collections.abc import Callable

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    lane_count,
    load,
    load_first,
    maximum,
    minimum,
    put,
    splat,
    store,
    store_first,
    where,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.norms import Norm, negation

ROWS = VECTOR_BYTES // 4  # Aggregates take this many rows at once: two vectors.


@functools.cache
def both_ways(residuum: Norm) -> Norm:
    """Return the biimplication of a residuum."""

    @helper
    def biimplication(a: Lanes, b: Lanes) -> Lanes:
        return residuum(maximum(a, b), minimum(a, b))

    return biimplication


@functools.cache
def pairwise(connective: Norm) -> Callable[[int, int, Floats, Floats, Floats, Ints], None]:
    """Return `run(start, stop, a, b, out, strayed)`, which sets `strayed[0]` if it meets what is no degree.

    An operand of length 1 stands for that number everywhere.
    """

    @kernel
    def run(start: int, stop: int, a: Floats, b: Floats, out: Floats, strayed: Ints) -> None:
        zero = zeros(out, lane_count(out))
        least, greatest = zero, zero
        for i in range(start, stop, len(zero)):
            x = load_first(a, i, zero, stop - i) if len(a) > 1 else splat(at(a, 0), zero)
            y = load_first(b, i, zero, stop - i) if len(b) > 1 else splat(at(b, 0), zero)
            least, greatest = minimum(x, minimum(y, least)), maximum(x, maximum(y, greatest))
            store_first(out, i, where((x != x) | (y != y), x + y, connective(x, y)), stop - i)
        if any_lane((least < 0) | (greatest > 1)):
            strayed[0] = 1

    return run


@helper
def _transpose(X: Floats, first: int, stop: int, columns: Floats) -> None:
    """Copy `ROWS` rows to [column, row]. The last before `stop` stands in for those past it."""
    n = X.shape[1]
    for row in range(ROWS):
        source = min(first + row, stop - 1) * n
        for j in range(n):
            put(columns, j * ROWS + row, at(X, source + j))


@kernel
def ordered_sums(
    start: int, stop: int, X: Floats, weights: Floats, network: Ints, out: Floats, columns: Floats
) -> None:
    """Weigh each row's values in falling order. `network` lists the pairs of columns that sort them."""
    zero = zeros(out, ROWS)
    for first in range(start, stop, ROWS):
        _transpose(X, first, stop, columns)
        total = zero
        for j in range(X.shape[1]):  # The sort would drop a NaN.
            x = load(columns, j * ROWS, zero)
            total = total + (x - x)
        for pair in range(0, len(network), 2):
            left, right = at(network, pair) * ROWS, at(network, pair + 1) * ROWS
            x, y = load(columns, left, zero), load(columns, right, zero)
            store(columns, left, maximum(x, y))
            store(columns, right, minimum(x, y))
        for j in range(X.shape[1]):
            total = total + load(columns, j * ROWS, zero) * at(weights, j)
        store_first(out, first, total, stop - first)


@helper
def _lifted(x: Lanes, halvings: Lanes) -> tuple[Lanes, Lanes]:
    """Scale a small number up, and count it: a product may underflow though its root does not."""
    small = x < 2.0**-500
    return where(small, x * 2.0**522, x), where(small, halvings + 522.0, halvings)


@kernel
def compensated(
    start: int, stop: int, X: Floats, gamma: float, out: Floats, strayed: Ints, columns: Floats
) -> None:
    """Apply the gamma operator to each row, and set `strayed[0]` on meeting what is no degree."""
    zero = zeros(out, ROWS)
    least, greatest, one = zero, zero, splat(1.0, zero)
    for first in range(start, stop, ROWS):
        _transpose(X, first, stop, columns)
        product, halvings, either = one, zero, zero
        for j in range(X.shape[1]):
            x = load(columns, j * ROWS, zero)
            least, greatest = minimum(x, least), maximum(x, greatest)
            either = either + x * negation(either)
            x, halvings = _lifted(x, halvings)
            product, halvings = _lifted(product * x, halvings)
        if gamma == 1:
            result = either
        else:
            ratio = math.log(product) - math.log(either) - halvings * math.log(2.0)
            result = where(product == 0, zero, either * math.exp((1 - gamma) * ratio))
        store_first(out, first, minimum(one, result), stop - first)
    if any_lane((least < 0) | (greatest > 1)):
        strayed[0] = 1
