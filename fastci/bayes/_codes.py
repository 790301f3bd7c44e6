"""Codes: a state's position among its variable's states, or a negative number for none."""

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import any_lane, lane_count, load_first, maximum, minimum, zeros
from fastci._core.typing import Array, Floats, Ints

UNOBSERVED, UNKNOWN = -1, -2


@helper
def code_of(cell: float) -> int:
    """Return the code in a cell of an array. It fits 32 bits."""
    if cell != cell:
        return UNOBSERVED
    return int(cell) if UNOBSERVED <= cell < 2.0**31 and int(cell) == cell else UNKNOWN


@helper
def is_outside(code: int, states: int) -> bool:
    """Return whether a code is neither a state's nor `UNOBSERVED`."""
    return (code < UNOBSERVED) | (code >= states)


@kernel
def first_outside(codes: Ints, sizes: Ints) -> int:
    """Return the flat place of the first code that is outside its column's range, or -1."""
    count, width = lane_count(sizes), len(sizes)
    for row in range(len(codes)):
        least = most = zeros(np.int64, count)
        for column in range(0, width, count):
            some = load_first(codes, row * width + column, count, width - column)
            last = maximum(load_first(sizes, column, count, width - column) - 1, 0)
            least, most = minimum(least, some), maximum(most, maximum(some, 0) - last)
        for column in range(width if any_lane((least < UNOBSERVED) | (most > 0)) else 0):
            if is_outside(codes[row, column], sizes[column]):
                return row * width + column
    return -1


@kernel
def _read_cells(cells: Floats, out: Ints) -> None:
    for place in range(len(cells)):
        out[place] = code_of(cells[place])


def as_codes(cells: Array) -> Ints:
    """Return the codes in an array of any numbers, as kernels take them."""
    if np.can_cast(cells.dtype, np.int64):
        return for_kernel(cells, np.int64)
    codes = np.empty(cells.shape, np.int64)
    _read_cells(for_kernel(cells, np.float64).ravel(), codes.ravel())
    return for_kernel(codes)


def rows_in_memory(cells: Array) -> int:
    """Return how many rows to convert at a time."""
    return max(1, 2**19 // max(1, cells.shape[1]))
