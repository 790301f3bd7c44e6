"""Crossover and mutation at a set of places that is drawn without replacement, and kept as a bit a place."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import below
from fastci._core.lanes import at, put, trailing_zeros, where
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels import mutation
from fastci.evolution._kernels.crossover import is_crossed
from fastci.evolution._kernels.genes import ALL_ONES, ONE, Genome
from fastci.random import bits, uniform


@helper
def _bit(place: Any) -> Word:
    return ONE << np.uint64(place & 63)


@helper
def _draw_places(marks: Array, n: int, count: Any, key: Word) -> None:
    """Mark `count` of `n` places, and no others, by Floyd's method."""
    for word in range(len(marks)):
        marks[word] = 0
    for last in range(n - count, n):
        place = np.int64(below(bits(key, last), last + 1))
        place = where((at(marks, place >> 6) & _bit(place)) != 0, last, place)
        put(marks, place >> 6, at(marks, place >> 6) | _bit(place))


@helper
def _take_next(marks: Array, since: int) -> int:
    """Unmark and return the first marked place. There must be one, and none before `since`."""
    word = since >> 6
    while at(marks, word) == 0:
        word += 1
    found = at(marks, word)
    put(marks, word, found & (found - ONE))
    return 64 * word + int(trailing_zeros(found))


@helper
def _copy_section(parent: Array, child: Array, start: int, stop: int) -> None:
    """Copy from the bit `start` to the end of the cell of the bit `stop` - 1."""
    cell, own = start >> 6, _bit(start) - ONE
    shared = (at(child, cell) & own) | (at(parent, cell) & ~own)
    copy(parent, cell, child, cell, (stop + 63 >> 6) - cell)
    put(child, cell, shared)


@kernel(allocates=True)
def sections(
    parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
) -> None:
    """In each group of k parents, child i takes section s from parent (i + s) mod k.

    The settings are the rate, the number of cuts, and k, which divides the number of the chosen.
    """
    marks, k = np.empty(genome.size // 64 + 1, np.uint64), int(settings[2])
    for first in range(0, len(chosen) - k + 1, k):
        word = bits(key, first)
        cuts, start = int(settings[1]) if is_crossed(word, settings[0]) else 0, 0
        _draw_places(marks, genome.size - 1, cuts, word)
        shift = 0
        for section in range(cuts + 1):
            stop = 1 + _take_next(marks, start) if section < cuts else genome.size
            for i in range(k):
                parent = parents[chosen[first + where(i + shift < k, i + shift, i + shift - k)]]
                _copy_section(parent, children[first + i], start * genome.gene_bits, stop * genome.gene_bits)
            start, shift = stop, where(shift + 1 < k, shift + 1, 0)


@kernel(allocates=True)
def shuffled(
    parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
) -> None:
    """Exchange the genes that a shuffle would have put after a cut, or leave those before it if fewer."""
    size, marks = genome.size, np.empty(genome.size // 64 + 1, np.uint64)
    for first in range(0, len(chosen) - 1, 2):
        word = bits(key, first)
        count = 1 + np.int64(below(word, size - 1)) if is_crossed(word, settings[0]) and size > 1 else 0
        _draw_places(marks, size, min(count, size - count), word)
        a, b, others = parents[chosen[first]], parents[chosen[first + 1]], count > size - count
        c, d = children[first + others], children[first + 1 - others]
        for column in range(len(a)):
            if genome.gene_bits == 1:
                mask = marks[column]
            else:
                mask = where((marks[column >> 6] & _bit(column)) != 0, ALL_ONES, np.uint64(0))
            change = (a[column] ^ b[column]) & mask
            c[column], d[column] = a[column] ^ change, b[column] ^ change


def by_count(change: Callable[..., None]) -> Callable[..., None]:
    """Make a mutation that applies `change` of `mutation.by_jumps` to as many genes as its setting says."""

    @kernel(allocates=True)
    def mutate(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
        marks, count = np.empty(genome.size // 64 + 1, np.uint64), int(settings[0])
        for row in range(len(genes)):
            _draw_places(marks, genome.size, count, bits(key, 2 * row))
            gene, stream = 0, bits(key, 2 * row + 1)
            for _ in range(count):
                gene = _take_next(marks, gene)
                change(genes, row, gene, genome, uniform(stream, gene))

    return mutate


flip_bits, reset_reals, reset_integers = map(
    by_count, (mutation.flip, mutation.reset_real, mutation.reset_integer)
)
