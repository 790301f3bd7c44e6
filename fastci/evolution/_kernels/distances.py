"""Distances between candidates, for niches. Each kernel measures from one point to each of some rows."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import convert, load_first, popcount, sum_lanes, zeros
from fastci._core.typing import Array, Floats, Lanes, Word
from fastci.evolution._kernels.genes import (
    CELLS,
    FLOATS,
    GENOME,
    LANES,
    ROWS,
    Genome,
    copy_point,
    unpack_point,
    view,
)

DISTANCES = (CELLS, ROWS, GENOME, FLOATS)  # point, rows, genome, out


def _euclidean(dtype: type[Any]) -> Callable[..., None]:
    @helper(fuse=True)
    def add_squares(total: Lanes, x: Array, other: Array, gene: int, count: int) -> Lanes:
        gap = convert(load_first(x, gene, LANES, count) - load_first(other, gene, LANES, count), np.float64)
        return total + gap * gap

    @kernel
    def measure(point: Array, rows: Array, genome: Genome, out: Floats) -> None:
        x, others, whole = view(point, dtype), view(rows, dtype), len(point) & -LANES
        for row in range(len(out)):
            total, gene = add_squares(zeros(np.float64, LANES), x, others[row], whole, len(x) - whole), 0
            while gene < whole:
                total, gene = add_squares(total, x, others[row], gene, LANES), gene + LANES
            out[row] = sum_lanes(total)
        for row in range(len(out)):
            out[row] = math.sqrt(out[row])

    return measure


def _counting(differences: Callable[..., int]) -> Callable[..., None]:
    @kernel
    def measure(point: Array, rows: Array, genome: Genome, out: Floats) -> None:
        for row in range(len(out)):
            other, total = rows[row], np.int64(0)
            for column in range(len(point)):
                total += np.int64(differences(point[column], other[column]))
            out[row] = total

    return measure


@helper
def _bits_apart(a: Word, b: Word) -> int:
    return popcount(a ^ b)


@helper
def _unequal(a: Word, b: Word) -> int:
    return int(a != b)


between_reals, between_integers = _euclidean(np.float64), _euclidean(np.int64)
between_bits, between_permutations = _counting(_bits_apart), _counting(_unequal)


@functools.lru_cache(maxsize=256)
def measurer(function: Callable[..., float], dtype: type[Any]) -> Callable[..., None]:
    """Wrap a user's `distance(a, b)`, which gets fresh copies each time."""
    read = unpack_point if dtype is np.uint8 else copy_point

    @kernel(allocates=True)
    def measure(point: Array, rows: Array, genome: Genome, out: Floats) -> None:
        a, b = np.empty(genome.size, dtype), np.empty(genome.size, dtype)
        own = point.reshape((1, len(point)))
        for row in range(len(out)):
            read(own, 0, a)
            read(rows, row, b)
            out[row] = function(a, b)
            if not out[row] >= 0:
                raise ValueError("distance must return a number that is at least 0")

    return measure
