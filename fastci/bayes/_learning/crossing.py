"""Counting the cases of each selected cell by the states of one more variable.

Cases that miss it are left out. `cross_many` takes several variables in one pass, by bits or by keys.
"""

import math

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    load,
    popcount,
    put,
    stack_array,
    sum_lanes,
    trailing_zeros,
    zeros,
)
from fastci._core.typing import Ints, Word
from fastci.bayes._learning.cells import (
    BIT_PRODUCTS,
    CELLS,
    FIRST_BITS,
    HAS_KEYS,
    WORDS,
    Cases,
    Cells,
    add_up,
)

TILE = 768  # Words that are counted at a time. They stay in the cache, and their counts fit 16 bits.
BIT_ROWS = 96  # About the most states in one pass. A tile of each stays in the second cache.
JOINT = 8  # Times the root of the cases: the most entries that several variables share in a pass by keys.


@helper
def _count_four(cases: Cases, state: int, cells: Cells, cell: int, low: int, high: int) -> Word:
    """Return how many cases of a state are in each of four cells, among some words, in 16 bits each."""
    words, own, last = cases.bits.shape[1], cells.bits, cells.status[CELLS] - 1
    first = (cells.status[FIRST_BITS] + cell) * words
    second, third = first + min(1, last - cell) * words, first + min(2, last - cell) * words
    fourth = first + min(3, last - cell) * words
    a = b = c = d = zeros(np.uint64, WORDS)
    for word in range(low, high, WORDS):
        row = load(cases.bits, state * words + word, WORDS)
        a += popcount(row & load(own, first + word, WORDS))
        b += popcount(row & load(own, second + word, WORDS))
        c += popcount(row & load(own, third + word, WORDS))
        d += popcount(row & load(own, fourth + word, WORDS))
    return sum_lanes(a | b << 16 | c << 32 | d << 48)


@helper
def _cross_by_bits(cases: Cases, others: Ints, cells: Cells) -> None:
    words, count, table = cases.bits.shape[1], cells.status[CELLS], cells.table
    for low in range(0, words, TILE):
        for first in range(0, count, 4):
            start, high = 0, min(low + TILE, words)
            for other in others:
                size = cases.sizes[other]
                for state in range(size - (not cases.gaps[other])):
                    four = _count_four(cases, cases.firsts[other] + state, cells, first, low, high)
                    for cell in range(first, min(first + 4, count)):
                        place = start + cell * size + state
                        put(table, place, at(table, place) + np.uint16(four))
                        four >>= np.uint64(16)
                start += count * size
    start = 0
    for other in others:
        size = cases.sizes[other]
        for cell in range(0 if cases.gaps[other] else count):  # The last state has the rest.
            left = at(cells.totals, cell)
            for state in range(size - 1):
                left -= at(table, start + cell * size + state)
            put(table, start + cell * size + size - 1, left)
        start += count * size


@helper
def _keys_from_bits(cells: Cells) -> None:
    for case in range(len(cells.keys)):
        put(cells.keys, case, 0)
    for cell in range(cells.status[CELLS]):
        for word in range(cells.bits.shape[1]):
            bits = cells.bits[cells.status[FIRST_BITS] + cell, word]
            while bits:
                put(cells.keys, 64 * word + trailing_zeros(bits), cell + 1)
                bits &= bits - np.uint64(1)
    cells.status[HAS_KEYS] = True


@helper
def _cross_by_keys(cases: Cases, others: Ints, cells: Cells, end: int) -> None:
    """Count the joint states of `others`, and sum them out in turn. Their tables stop at `end`."""
    count, tally = cells.status[CELLS], cells.tally
    if not cells.status[HAS_KEYS]:
        _keys_from_bits(cells)
    entries = add_up(cases, others, cells, count + 1)
    for last in range(len(others) - 1, -1, -1):
        size, gap = cases.sizes[others[last]], np.int64(cases.gaps[others[last]])
        entries, end = entries // (size + gap), end - count * size
        for state in range(size):
            for row in range((state + gap) * entries, (state + gap + 1) * entries, count + 1):
                for cell in range(count):
                    place = end + cell * size + state
                    put(cells.table, place, at(cells.table, place) + at(tally, row + cell + 1))
        for state in range(1, size + gap if last else 0):
            for entry in range(entries):
                put(tally, entry, at(tally, entry) + at(tally, state * entries + entry))


@helper
def _suits_bits(cases: Cases, other: int, cells: Cells) -> bool:
    has_bits = cells.status[FIRST_BITS] >= 0 and cases.firsts[other] >= 0
    return has_bits and cells.status[CELLS] * (cases.sizes[other] - 1) <= BIT_PRODUCTS


@helper(inline=False)
def cross_many(cases: Cases, others: Ints, cells: Cells) -> int:
    """Do as `cross` for the first few of `others`, with their tables end to end, and return how many."""
    count, by_bits = cells.status[CELLS], _suits_bits(cases, others[0], cells)
    taken, states, joint = 0, 0, count + 1.0
    for other in others:
        joint *= cases.sizes[other] + cases.gaps[other]
        is_full = states >= BIT_ROWS if by_bits else joint > JOINT * math.sqrt(len(cells.keys))
        if taken and (is_full or _suits_bits(cases, other, cells) != by_bits):
            break
        if count * (states + cases.sizes[other]) > len(cells.table):
            break
        taken, states = taken + 1, states + cases.sizes[other]
    for entry in range(count * states):
        put(cells.table, entry, 0.0)
    if by_bits:
        _cross_by_bits(cases, others[:taken], cells)
    elif taken:
        _cross_by_keys(cases, others[:taken], cells, count * states)
    return taken


@helper
def cross(cases: Cases, other: int, cells: Cells) -> bool:
    """Fill `cells.table` with each selected cell's counts by the states of `other`.

    Return False instead if it has no room, which takes more than two entries for each case, and 65536.
    """
    only = stack_array(np.int64, 1)
    only[0] = other
    return cross_many(cases, only, cells) > 0
