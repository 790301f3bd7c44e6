"""Turning points into the genes of a code, and back."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array, Floats, Ints


@helper
def _decode_row(bits: Array, widths: Ints, low: Floats, high: Floats, gray: bool, x: Floats) -> None:
    place = 0
    for gene in range(len(x)):
        number = 0
        for bit in bits[place : place + widths[gene]]:
            number = 2 * number + ((bit != 0) ^ (gray and (number & 1) == 1))
        share = number / ((1 << widths[gene]) - 1)
        x[gene], place = min(low[gene] + share * (high[gene] - low[gene]), high[gene]), place + widths[gene]


@kernel
def decode_binary(
    start: int, stop: int, bits: Array, code: tuple[Ints, Floats, Floats, bool], X: Floats
) -> None:
    for row in range(start, stop):
        _decode_row(bits[row], *code, X[row])


@kernel
def write_digits(start: int, stop: int, numbers: Ints, widths: Ints, bits: Array) -> None:
    for row in range(start, stop):
        place = 0
        for gene in range(len(widths)):
            for digit in range(widths[gene] - 1, -1, -1):
                bits[row, place], place = (numbers[row, gene] >> digit) & 1, place + 1


def after_decoding(
    f: Any, name: str, widths: Ints, low: Floats, high: Floats, gray: bool
) -> Callable[..., Any]:
    """Return a compiled function that decodes its bits and calls `f`. Checkpoints know it by `name`."""
    size = int(widths.sum())

    def on_bits(bits: Array, *args: Any) -> Any:
        if len(bits) != size:
            raise ValueError("the bits must be as many as the code's space has")
        x = np.empty(len(widths))
        _decode_row(bits, widths, low, high, gray, x)
        return f(x, *args)

    on_bits.__qualname__ = name
    return numba.njit(on_bits)  # A user's function like any other, which pickles with its code.


# The ordinal code counts the cities that are left in a Fenwick tree, whose entry i sums the last i & -i.


@helper
def _fill(tree: Ints) -> None:
    for i in range(len(tree)):
        tree[i] = i & -i


@helper
def _remove(tree: Ints, city: int) -> None:
    i = city + 1
    while i < len(tree):
        tree[i] -= 1
        i += i & -i


@kernel(allocates=True)
def decode_ordinal(start: int, stop: int, places: Ints, tours: Ints) -> None:
    tree, top = np.empty(places.shape[1] + 1, np.int64), 1
    while 2 * top < len(tree):
        top *= 2
    for row in range(start, stop):
        _fill(tree)
        for gene in range(places.shape[1]):
            city, skipped, stride = 0, places[row, gene], top
            while stride:
                if city + stride < len(tree) and tree[city + stride] <= skipped:
                    city += stride
                    skipped -= tree[city]
                stride >>= 1
            tours[row, gene] = city
            _remove(tree, city)


@kernel(allocates=True)
def encode_ordinal(start: int, stop: int, tours: Ints, places: Ints) -> None:
    tree = np.empty(tours.shape[1] + 1, np.int64)
    for row in range(start, stop):
        _fill(tree)
        for gene in range(tours.shape[1]):
            i, before = tours[row, gene], 0
            while i:
                before, i = before + tree[i], i & (i - 1)
            places[row, gene] = before
            _remove(tree, tours[row, gene])
