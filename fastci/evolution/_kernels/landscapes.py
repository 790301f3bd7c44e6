"""Built-in objectives that run on the CPU alone."""

import math

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import convert, popcount, trailing_zeros
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels.genes import ONE
from fastci.evolution._kernels.problems import by_rows

TRAP_BITS = 4


@helper(reorder=True)
def _ellipsoid(x: Floats) -> float:
    total, growth = 0.0, math.log(1e6) / max(len(x) - 1, 1)
    for i in range(len(x)):
        total += math.exp(growth * i) * x[i] * x[i]
    return total


@helper(reorder=True)
def _levy(x: Floats) -> float:
    first, last = (x[0] - 1) / 4, (x[len(x) - 1] - 1) / 4
    total = math.sin(math.pi * first) ** 2 + last * last * (1 + math.sin(2 * math.pi * last) ** 2)
    for i in range(len(x) - 1):
        w = (x[i] - 1) / 4
        total += w * w * (1 + 10 * math.sin(math.pi * w + 1) ** 2)
    return total


@helper(reorder=True)
def _zakharov(x: Floats) -> float:
    squares, slope = 0.0, 0.0
    for i in range(len(x)):
        squares, slope = squares + x[i] * x[i], slope + 0.5 * (i + 1) * x[i]
    return squares + slope**2 + slope**4


@helper(reorder=True)
def _styblinski_tang(x: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] ** 4 - 16 * x[i] ** 2 + 5 * x[i]
    return total / 2


@helper
def _himmelblau(x: Floats) -> float:
    return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2


@helper
def _branin(x: Floats) -> float:
    valley = x[1] - 5.1 / (4 * math.pi**2) * x[0] ** 2 + 5 / math.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


@helper
def _goldstein_price(x: Floats) -> float:
    a, b = x[0] + x[1], 2 * x[0] - 3 * x[1]
    return (1 + (a + 1) ** 2 * (19 - 14 * a + 3 * a * a)) * (30 + b * b * (18 - 16 * b + 3 * b * b))


@helper
def _leading_ones(cells: Array) -> int:
    count = 0
    for cell in cells:
        run = convert(trailing_zeros(~cell), np.int64)
        count += run
        if run < 64:
            break
    return count


@helper
def _trap(cells: Array, size: int) -> int:
    """A block with u ones scores 3 - u, and 5 more if it is full."""
    total = (TRAP_BITS - 1) * (size // TRAP_BITS)
    for cell in cells:
        pairs = cell & (cell >> ONE)
        full = pairs & (pairs >> np.uint64(2)) & np.uint64(0x1111_1111_1111_1111)
        total += (TRAP_BITS + 1) * convert(popcount(full), np.int64) - convert(popcount(cell), np.int64)
    return total


_OF_REALS = _ellipsoid, _levy, _zakharov, _styblinski_tang, _himmelblau, _branin, _goldstein_price
ellipsoid, levy, zakharov, styblinski_tang, himmelblau, branin, goldstein_price = (
    by_rows(formula, np.float64) for formula in _OF_REALS
)
leading_ones, trap = by_rows(_leading_ones, np.uint64), by_rows(_trap, np.uint64)
