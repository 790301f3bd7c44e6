"""Splitting the cases into cells: the joint states of some variables that occur.

Cases that miss one of the variables are left out. While the cells are few, each is a row of bits, one for
each case, and a count is the popcount of an AND. Otherwise, and with weights, each case has its cell's number
as a key, and is added to a table by it.
"""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    convert,
    load,
    popcount,
    put,
    stack_array,
    store,
    sum_lanes,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.typing import Array, Floats, Ints

WORDS = 8  # In a vector. A bit row is a whole number of them.
# The most for which bits beat keys. The counts are the same either way.
BIT_STATES, BIT_CELLS, BIT_PRODUCTS = (64, 256, 1024) if VECTOR_BYTES == 64 else (64, 128, 256)
CHUNK = 1024  # Cases whose keys are worked out at a time.
COPIES = 4  # Of a small table, so that a run of equal keys does not wait on one counter.
CELLS, HAS_KEYS, FIRST_BITS = range(3)  # The entries of `Cells.status`.


class Cases(NamedTuple):
    """A `Data` as kernels take it."""

    codes: Ints  # (variables, cases)
    sizes: Ints
    gaps: Array
    weights: Floats  # Ones, if none were given.
    firsts: Ints  # Each variable's first row in `bits`, or -1 if it has none.
    bits: Ints  # A row for each state.


class Cells(NamedTuple):
    """What `select` and `cross` found, and their scratch. Each thread needs its own.

    Cells are in the order of a dense table. Those that differ only in the last variable make a group.
    """

    starts: Ints  # Group `g` has the cells from `starts[g]` up to `starts[g + 1]`.
    totals: Floats  # Each cell's count, which is positive.
    places: Ints  # Each cell's flat index in the dense table, if that has fewer than 2**63 entries.
    table: Floats  # From `cross`: `table[cell * size + state]`.
    status: Ints
    bits: Ints  # Two halves, which take turns.
    keys: Ints  # Each case's cell, from 1, or 0 for none.
    order: Ints  # (2, cases), for sorting.
    tally: Floats


@helper
def _split(cases: Cases, state: int, cells: Cells, old: int, new: int) -> int:
    """Make the row `new` of the cases in a state's row and in the row `old`, if any. Return their number."""
    words, sums = cases.bits.shape[1], zeros(np.uint64, WORDS)
    for word in range(0, words, WORDS):
        both = load(cases.bits, state * words + word, WORDS)
        if old >= 0:
            both = both & load(cells.bits, old * words + word, WORDS)
        store(cells.bits, new * words + word, both)
        sums += popcount(both)
    return convert(sum_lanes(sums), np.int64)


@helper
def _select_by_bits(cases: Cases, scope: Ints, cells: Cells) -> int:
    """Return the number of cells, or -1 if they are too many."""
    count, old, new = 1, BIT_CELLS + 1, 0
    cells.places[0] = 0
    for depth in range(len(scope)):
        first, size, made = cases.firsts[scope[depth]], cases.sizes[scope[depth]], 0
        for cell in range(count):
            for state in range(size):
                total = _split(cases, first + state, cells, old + cell if depth else -1, new + made)
                if total:
                    cells.totals[made], cells.starts[made] = total, cells.places[cell] * size + state
                    made += 1
                    if made > BIT_CELLS:
                        return -1
        for cell in range(made):
            cells.places[cell] = cells.starts[cell]
        count, old, new = made, new, old
    cells.status[FIRST_BITS] = old
    return count


@helper(inline=False)
def add_up(cases: Cases, others: Ints, cells: Cells, keys: int) -> int:
    """Sum the weights into `cells.tally`, and return its number of entries.

    Its fastest axis is by `cells.keys`, of which there are `keys`. Each of `others` adds a slower one, which
    begins with an entry for the missing cells if there are any.
    """
    n, tally, entries, places = len(cells.keys), cells.tally, keys, stack_array(np.int64, CHUNK)
    for other in others:
        entries *= cases.sizes[other] + cases.gaps[other]
    step = entries if COPIES * entries <= min(n // 4, 1 << 16) else 0
    for entry in range(entries + (COPIES - 1) * step):
        put(tally, entry, 0.0)
    for low in range(0, n, CHUNK):
        length, stride = min(CHUNK, n - low), keys
        for i in range(length):
            put(places, i, at(cells.keys, low + i) + (i & (COPIES - 1)) * step)
        for other in others:
            first, gap = other * n + low, np.int64(cases.gaps[other])
            for i in range(length):
                put(places, i, at(places, i) + (at(cases.codes, first + i) + gap) * stride)
            stride *= cases.sizes[other] + gap
        for i in range(length):
            put(tally, at(places, i), at(tally, at(places, i)) + at(cases.weights, low + i))
    for copy in range(1, COPIES):
        for entry in range(step):
            put(tally, entry, at(tally, entry) + at(tally, copy * step + entry))
    return entries


@helper
def _select_by_keys(cases: Cases, scope: Ints, cells: Cells, entries: int) -> int:
    n, keys = len(cells.keys), stack_array(np.int64, CHUNK)
    for low in range(0, n, CHUNK):
        length = min(CHUNK, n - low)
        for i in range(length):
            put(keys, i, 0)
        for variable in scope:
            size, first = cases.sizes[variable], variable * n + low
            for i in range(length):
                key, code = at(keys, i), at(cases.codes, first + i)
                put(keys, i, key * size + code if (key | code) >= 0 else -1)
        for i in range(length):
            put(cells.keys, low + i, at(keys, i) + 1)
    add_up(cases, scope[:0], cells, entries + 1)
    count = cells.starts[0] = 0
    for place in range(entries):
        cells.starts[place + 1] = 0
        if cells.tally[place + 1] > 0:
            cells.totals[count], cells.places[count] = cells.tally[place + 1], place
            count += 1
            cells.starts[place + 1] = count
    for case in range(n if count < entries else 0):
        put(cells.keys, case, at(cells.starts, at(cells.keys, case)))
    return count


@helper
def _select_by_sorting(cases: Cases, scope: Ints, cells: Cells) -> int:
    """Sort the cases by radix, for a table that is too large to lay out. Return the number of groups."""
    codes, order, bins, kept, side = cases.codes, cells.order, cells.starts, 0, 0
    for case in range(len(cells.keys)):
        cells.keys[case], order[0, kept] = 0, case
        kept += cases.weights[case] > 0
    for depth in range(len(scope) - 1, -1, -1):
        variable = scope[depth]
        for state in range(cases.sizes[variable] + 1):
            bins[state] = 0
        for i in range(kept):
            bins[codes[variable, order[side, i]] + 1] += 1
        bins[0] = 0
        for state in range(cases.sizes[variable]):
            bins[state + 1] += bins[state]
        for i in range(kept):
            code = codes[variable, order[side, i]]
            if code >= 0:
                order[1 - side, bins[code]] = order[side, i]
                bins[code] += 1
        kept, side = bins[cases.sizes[variable]], 1 - side
    count = groups = 0
    for i in range(kept):
        case, alike = order[side, i], 0 if i else -1
        while (
            0 <= alike < len(scope) and codes[scope[alike], case] == codes[scope[alike], order[side, i - 1]]
        ):
            alike += 1
        if alike < len(scope) - 1:
            cells.starts[groups] = count
            groups += 1
        if alike < len(scope):
            cells.totals[count], cells.places[count] = 0, 0
            for variable in scope:
                cells.places[count] = cells.places[count] * cases.sizes[variable] + codes[variable, case]
            count += 1
        cells.totals[count - 1] += cases.weights[case]
        cells.keys[case] = count
    cells.starts[groups] = cells.status[CELLS] = count
    return groups


@helper(inline=False)
def select(cases: Cases, scope: Ints, cells: Cells) -> int:
    """Find the cells of the variables `scope`, at least one, and return the number of groups."""
    entries, packed = 1.0, True
    for variable in scope:
        entries *= cases.sizes[variable]
        packed &= cases.firsts[variable] >= 0
    count = _select_by_bits(cases, scope, cells) if packed and entries <= 8 * BIT_CELLS else -1
    cells.status[HAS_KEYS] = count < 0
    if count < 0:
        cells.status[FIRST_BITS] = -1
        if entries > len(cells.totals):
            return _select_by_sorting(cases, scope, cells)
        count = _select_by_keys(cases, scope, cells, int(entries))
    size, groups, end = cases.sizes[scope[len(scope) - 1]], 0, 0
    for cell in range(count):
        if cells.places[cell] >= end:
            cells.starts[groups], end = cell, (cells.places[cell] // size + 1) * size
            groups += 1
    cells.starts[groups] = cells.status[CELLS] = count
    return groups
