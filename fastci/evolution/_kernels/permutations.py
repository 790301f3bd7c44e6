"""Crossover and mutation that keep permutations whole. Each takes time in proportion to the size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import HALF, below, unit
from fastci._core.lanes import at, put, where
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.crossover import is_crossed
from fastci.evolution._kernels.genes import Genome, view
from fastci.random import bits, shuffle, uniform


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
def fill_in_order(a: Ints, b: Ints, child: Ints, kept: Ints, missing: Ints, start: int) -> None:
    """Keep the genes of `a` whose value is marked in `kept`, and put the others in the order of `b`.

    Both `b` and the gaps are read round the ring from `start`. `missing` is scratch, one longer than `a`.
    """
    size, count = len(a), 0
    for i in range(start, start + size):
        value = at(b, where(i < size, i, i - size))
        put(missing, count, value)
        count += 1 - at(kept, value)
    count = 0
    for i in range(start, start + size):
        place = where(i < size, i, i - size)
        value = at(a, place)
        stays = at(kept, value)
        put(child, place, where(stays == 1, value, at(missing, count)))
        count += 1 - stays


@helper
def _order(a: Ints, b: Ints, child: Ints, scratch: Ints, parameter: float, key: Word) -> None:
    start, stop = _two_places(key, len(a) + 1)
    for place in range(len(a)):
        put(scratch, a[place], (start <= place) & (place < stop))
    fill_in_order(a, b, child, scratch[0], scratch[1], stop)


@helper
def _uniform_order(a: Ints, b: Ints, child: Ints, scratch: Ints, keep: float, key: Word) -> None:
    for place in range(len(a)):
        put(scratch, a[place], uniform(key, place) < keep)
    fill_in_order(a, b, child, scratch[0], scratch[1], 0)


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
def _list_neighbours(tour: Ints, before: Ints, after: Ints, ring: bool) -> None:
    """Beyond the ends of a chain lies the value `len(tour)`."""
    previous = tour[-1] if ring else len(tour)
    for value in tour:
        put(before, value, previous)
        put(after, previous, value)
        previous = value
    put(after, previous, tour[0] if ring else len(tour))


@helper
def _repeats(neighbours: Ints, side: int, value: int) -> int:
    """Return how many of the first `side` neighbours of `value` are the same as the next one."""
    count = 0
    for earlier in range(side):
        count += neighbours[earlier, value] == neighbours[side, value]
    return count


@helper
def _leave(value: int, neighbours: Ints, degrees: Ints, places: Ints, word: Word) -> int:
    """Strike `value` from its neighbours' lists, and return the one to go on to, or -1 if none is left."""
    choice, lowest = -1, np.int64(2**62)
    for side in range(4):
        other = neighbours[side, value]
        if places[other] < 0:
            continue
        shared = _repeats(neighbours, side, value) > 0
        degrees[other] -= not shared
        # Shared edges go first, then short lists; 16 random bits break ties.
        priority = (0 if shared else 1 + degrees[other]) << 16 | (np.int64(word) >> 16 * side) & 0xFFFF
        choice, lowest = where(priority < lowest, other, choice), min(priority, lowest)
    return choice


@helper
def _edge_recombination(a: Ints, b: Ints, child: Ints, scratch: Ints, ring: float, key: Word) -> None:
    """Values that are still to come wait at the end of `child`; `places` says where, or is -1."""
    neighbours, degrees, places, size = scratch[:4], scratch[4], scratch[5], len(a)
    _list_neighbours(a, neighbours[0], neighbours[1], ring > 0)
    _list_neighbours(b, neighbours[2], neighbours[3], ring > 0)
    places[size] = -1
    for value in range(size):
        child[value], places[value], degrees[value] = value, value, 0
        for side in range(4):
            degrees[value] += (_repeats(neighbours, side, value) == 0) & (neighbours[side, value] < size)
    value, stream = a[0], bits(key, a[0])
    for place in range(size):
        word = bits(stream, place)
        if value < 0:
            value = child[place + np.int64(below(bits(word, 0), size - place))]
        ousted = child[place]
        child[places[value]], places[ousted] = ousted, places[value]
        child[place], places[value] = value, -1
        value = _leave(value, neighbours, degrees, places, word)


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
