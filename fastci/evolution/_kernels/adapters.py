"""Kernels that wrap users' compiled functions, so that the loop can call them by address.

A user's function only ever sees a copy of a candidate, and an operator's result is checked gene by gene.
Built-in operators can therefore rely on every candidate being a member of its space.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import put
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.genes import Genome, copy_point, unpack_point, view
from fastci.random import bits

Function: TypeAlias = Callable[..., Any]

_remembered = functools.lru_cache(maxsize=256)


class WrongCountError(ValueError):
    """An objective's result has the wrong length. `on_error` does not forgive that."""


# Each writes a function's result to the `count` entries that `out` has for a row.


@helper
def as_value(out: Floats, row: int, count: int, result: float) -> None:
    put(out, row, result)


@helper(allocates=True)
def as_values(out: Floats, row: int, count: int, result: Any) -> None:
    if len(result) != count:
        raise WrongCountError("f must return as many numbers as n_objectives says")
    for i in range(count):
        put(out, row * count + i, result[i])


@helper(allocates=True)
def as_unlike_values(out: Floats, row: int, count: int, result: Any) -> None:
    """For a tuple of several types, which a variable cannot index."""
    as_values(out, row, count, np.asarray(result))


@helper(allocates=True)
def as_violation(out: Floats, row: int, count: int, result: Any) -> None:
    """Write the sum of the positive values, or infinity if one is NaN."""
    total = 0.0
    for value in np.asarray(result).flat:
        total += max(value, 0.0) if value == value else math.inf
    put(out, row, total)


def _reader(dtype: type[Any]) -> Function:
    return unpack_point if dtype is np.uint8 else copy_point


@_remembered
def scorer(function: Function, dtype: type[Any], write: Function) -> Function:
    """Wrap an objective or constraints. `write` is `as_value` or one of its kind."""
    read = _reader(dtype)

    @kernel(allocates=True)
    def score(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
        each = len(out) // len(genes)
        # Several rows are copied at a time: reading a row just after writing it stalls the processor.
        for first in range(start, stop, len(points)):
            count = min(len(points), stop - first)
            for i in range(count):
                read(genes, first + i, view(points[i], dtype))
            for i in range(count):
                write(out, first + i, each, function(view(points[i], dtype), *arguments))

    return score


@_remembered
def selector(function: Function) -> Function:
    @kernel(allocates=True)
    def select(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
        rows = function(costs.copy(), len(chosen), key)
        if len(rows) != len(chosen):
            raise ValueError("selection must return as many rows as it is asked for")
        for i in range(len(chosen)):
            chosen[i] = rows[i]
            if not 0 <= chosen[i] < len(costs):
                raise ValueError("selection returned a row that is not in the population")

    return select


# Each writes a point to cells and says whether it belongs to the space. `seen` is scratch, a cell a gene.


@helper
def admit_reals(point: Array, cells: Array, genome: Genome, seen: Array) -> bool:
    for gene in genome.whole:
        if point[gene] % 1 != 0:
            return False
    return _admit_bounded(
        point, view(cells, np.float64), view(genome.low, np.float64), view(genome.high, np.float64)
    )


@helper
def admit_integers(point: Array, cells: Array, genome: Genome, seen: Array) -> bool:
    return _admit_bounded(
        point, view(cells, np.int64), view(genome.low, np.int64), view(genome.high, np.int64)
    )


@helper
def _admit_bounded(point: Array, x: Array, low: Array, high: Array) -> bool:
    for gene in range(len(x)):
        if not low[gene] <= point[gene] <= high[gene]:
            return False
        x[gene] = point[gene]
        if x[gene] != point[gene]:
            return False
    return True


@helper
def admit_bits(point: Array, cells: Array, genome: Genome, seen: Array) -> bool:
    valid = True
    for column in range(len(cells)):
        part, word = point[64 * column : 64 * column + 64], np.uint64(0)
        for bit in range(len(part)):
            valid &= (part[bit] == 0) | (part[bit] == 1)
            word |= np.uint64(part[bit] == 1) << np.uint64(bit)
        cells[column] = word
    return valid


@helper
def admit_permutation(point: Array, cells: Array, genome: Genome, seen: Array) -> bool:
    seen[:] = 0
    for gene in range(len(cells)):
        if not 0 <= point[gene] < len(cells):
            return False
        value = np.int64(point[gene])
        if value != point[gene] or seen[value]:
            return False
        cells[gene], seen[value] = value, 1
    return True


def _writer(admit: Function, role: str, members: str) -> Function:
    wrong_size = f"{role} returned an array whose length is not the space's size"
    outside = f"{role} returned a point outside the space; it must hold {members}"

    @helper
    def write(point: Array, cells: Array, genome: Genome, seen: Array) -> None:
        if len(point) != genome.size:
            raise ValueError(wrong_size)
        if not admit(point, cells, genome, seen):
            raise ValueError(outside)

    return write


@_remembered
def crosser(function: Function, dtype: type[Any], admit: Function, members: str) -> Function:
    read, write = _reader(dtype), _writer(admit, "crossover", members)

    @kernel(allocates=True)
    def cross(
        parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
    ) -> None:
        a, b, seen = np.empty(genome.size, dtype), np.empty(genome.size, dtype), np.empty(genome.size, dtype)
        for row in range(0, len(chosen), 2):
            read(parents, chosen[row], a)
            read(parents, chosen[row + 1], b)
            first, second = function(a, b, bits(key, row))
            write(first, children[row], genome, seen)
            write(second, children[row + 1], genome, seen)

    return cross


@_remembered
def mutator(
    function: Function, dtype: type[Any], admit: Function, members: str, role: str = "mutation"
) -> Function:
    read, write = _reader(dtype), _writer(admit, role, members)

    @kernel(allocates=True)
    def mutate(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
        x, seen = np.empty(genome.size, dtype), np.empty(genome.size, dtype)
        for row in range(len(genes)):
            read(genes, row, x)
            write(function(x, bits(key, row)), genes[row], genome, seen)

    return mutate
