"""Crossover and mutation that keep permutations whole. Each takes time in proportion to the size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import HALF, below, unit
from fastci._core.lanes import at, minimum, put, where
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.crossover import is_crossed
from fastci.evolution._kernels.genes import Genome, view
from fastci.random import bits, shuffle, uniform

_TAKEN = 8  # In edge recombination, a value that the child already has gets a degree above this.


@helper
def _two_places(word: Word, count: int) -> tuple[Any, Any]:
    """Return two different numbers below `count`, which is at least 2, in order."""
    first, second = np.int64(below(word, count)), np.int64(below(word >> HALF, count - 1))
    second += second >= first
    return min(first, second), max(first, second)


# Crossover


def _by_child(make_child: Callable[..., None], tables: int) -> Callable[..., None]:
    """Make a kernel from `make_child(a, b, child, scratch, parameter, key)`.

    Both children of a pair get the same key, with the parents exchanged. `scratch` has `tables` rows.
    """

    @kernel(allocates=True)
    def cross(
        parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
    ) -> None:
        old, new = view(parents, np.int64), view(children, np.int64)
        scratch = np.empty((tables, genome.size + 1), np.int64)
        for row in range(len(chosen)):
            a, b = old[chosen[row]], old[chosen[row ^ 1]]
            word = bits(key, row // 2)
            if is_crossed(word, settings[0]):
                make_child(a, b, new[row], scratch, settings[1], bits(word, 0))
            else:
                copy(a, 0, new[row], 0, len(a))

    return cross


@helper
def fill_in_order(a: Ints, b: Ints, child: Ints, kept: Ints, missing: Ints) -> None:
    """Keep the genes of `a` whose value is marked in `kept`, and put the others in the order of `b`.

    `missing` is scratch, one longer than `a`.
    """
    count = 0
    for value in b:
        put(missing, count, value)
        count += 1 - at(kept, value)
    count = 0
    for place in range(len(a)):
        stays = at(kept, a[place])
        put(child, place, where(stays == 1, a[place], at(missing, count)))
        count += 1 - stays


@helper
def _order(a: Ints, b: Ints, child: Ints, scratch: Ints, parameter: float, key: Word) -> None:
    """Keep a section of `a`, and go on from its end with the other genes as `b` has them from there."""
    size, absent, others, count = len(a), scratch[0], scratch[1], 0
    start, stop = _two_places(key, size + 1)
    for value in range(size):
        put(absent, value, 1)
    for value in a[start:stop]:
        put(absent, value, 0)
    for i in range(stop, stop + size):
        value = at(b, where(i < size, i, i - size))
        put(others, count, value)
        count += at(absent, value)
    copy(others, size - stop, child, 0, start)
    copy(a, start, child, start, stop - start)
    copy(others, 0, child, stop, size - stop)


@helper
def _uniform_order(a: Ints, b: Ints, child: Ints, scratch: Ints, keep: float, key: Word) -> None:
    for place in range(len(a)):
        put(scratch, a[place], uniform(key, place) < keep)
    fill_in_order(a, b, child, scratch[0], scratch[1])


@helper
def _partially_mapped(a: Ints, b: Ints, child: Ints, scratch: Ints, parameter: float, key: Word) -> None:
    """Start from `b`, and swap each gene of a section of `a` into its place."""
    start, stop = _two_places(key, len(a) + 1)
    places = scratch[0]
    for place in range(len(b)):
        child[place] = b[place]
        put(places, b[place], place)
    for place in range(start, stop):
        wanted, ousted = at(a, place), at(child, place)
        put(child, at(places, wanted), ousted)
        put(places, ousted, at(places, wanted))
        put(child, place, wanted)


@helper
def _list_neighbors(tour: Ints, before: Ints, after: Ints, ring: bool) -> None:
    """Beyond the ends of a chain lies the value `len(tour)`."""
    previous = tour[-1] if ring else len(tour)
    for value in tour:
        put(before, value, previous)
        put(after, previous, value)
        previous = value
    put(after, previous, tour[0] if ring else len(tour))


@helper
def _edges(neighbors: Ints, value: int) -> tuple[tuple[int, ...], tuple[bool, ...]]:
    """Return the four neighbors of `value`, and for each whether it repeats an earlier one."""
    width = neighbors.shape[1]
    a, b = at(neighbors, value), at(neighbors, width + value)
    c, d = at(neighbors, 2 * width + value), at(neighbors, 3 * width + value)
    return (a, b, c, d), (False, b == a, (c == a) | (c == b), (d == a) | (d == b) | (d == c))


@helper
def _leave(value: int, neighbors: Ints, degrees: Ints, word: Word) -> int:
    """Strike `value` from its neighbors' lists, and return the one to go on to, or -1 if none is left."""
    (others, shared), lowest = _edges(neighbors, value), np.int64(_TAKEN << 48)
    put(degrees, value, 2 * _TAKEN)
    for side in range(4):
        degree = at(degrees, others[side]) - 1 + shared[side]
        put(degrees, others[side], degree)
        # Shared edges go first, then short lists; 16 random bits break ties.
        rank = where(shared[side] & (degree < _TAKEN), 0, 1 + degree)
        lowest = minimum((rank << 16 | (np.int64(word) >> 16 * side) & 0xFFFF) << 32 | others[side], lowest)
    return where(lowest < _TAKEN << 48, lowest & 0xFFFFFFFF, -1)


@helper
def _edge_recombination(a: Ints, b: Ints, child: Ints, scratch: Ints, ring: float, key: Word) -> None:
    """Values that are still to come wait at the end of `child`; `places` says where."""
    neighbors, degrees, places, size = scratch[:4], scratch[4], scratch[5], len(a)
    _list_neighbors(a, neighbors[0], neighbors[1], ring > 0)
    _list_neighbors(b, neighbors[2], neighbors[3], ring > 0)
    degrees[size] = 2 * _TAKEN
    for value in range(size):
        (others, shared), degree = _edges(neighbors, value), 0
        for side in range(4):
            degree += (others[side] < size) > shared[side]
        child[value], places[value], degrees[value] = value, value, degree
    value, stream = a[0], bits(key, a[0])
    for place in range(size):
        word = bits(stream, place)
        if value < 0:
            value = child[place + np.int64(below(bits(word, 0), size - place))]
        ousted = at(child, place)
        put(child, at(places, value), ousted)
        put(places, ousted, at(places, value))
        put(child, place, value)
        value = _leave(value, neighbors, degrees, word)


order, uniform_order = _by_child(_order, 2), _by_child(_uniform_order, 2)
partially_mapped, edge_recombination = _by_child(_partially_mapped, 1), _by_child(_edge_recombination, 6)


# Mutation


def _by_section(change: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel from `change(section, key)`, for a random section of two or more genes.

    Its setting is the chance that a candidate changes.
    """

    @kernel
    def mutate(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
        for row in range(len(genes)):
            if genome.size > 1 and unit(bits(key, 3 * row)) < settings[0]:
                first, last = _two_places(bits(key, 3 * row + 1), genome.size)
                change(genes[row][first : last + 1], bits(key, 3 * row + 2))

    return mutate


@helper
def _swap_ends(section: Array, key: Word) -> None:
    section[0], section[-1] = section[-1], section[0]


@helper
def _reverse(section: Array, key: Word) -> None:
    for i in range(len(section) // 2):
        left, right = section[i], at(section, len(section) - 1 - i)
        section[i] = right
        put(section, len(section) - 1 - i, left)


@helper
def _rotate(section: Array, key: Word) -> None:
    cut = 1 + np.int64(below(key, len(section) - 1))
    _reverse(section[:cut], key)
    _reverse(section[cut:], key)
    _reverse(section, key)


@helper
def _scramble(section: Array, key: Word) -> None:
    shuffle(key, section)


swap, inversion, shift, scramble = map(_by_section, (_swap_ends, _reverse, _rotate, _scramble))


@kernel
def two_opt(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
    """Draw evenly from the pairs of edges that share no end, and reverse what lies between them."""
    size = genome.size
    for row in range(len(genes)):
        if size > 3 and unit(bits(key, 2 * row)) < settings[0]:
            word = bits(key, 2 * row + 1)
            first = np.int64(below(word, size))
            second = first + 2 + np.int64(below(word >> HALF, size - 3))
            second = where(second < size, second, second - size)
            _reverse(genes[row][min(first, second) + 1 : max(first, second) + 1], key)
