"""Counting cases.

`select` splits the cases into cells: the joint states of some variables that occur. `cross` then counts
each cell's cases by the states of one more variable, for as many variables as the caller likes. Both leave
out the cases that miss one of their variables.

While the cells are few, each is a row of bits, one for each case, and a count is the popcount of an AND.
Otherwise, and with weights, each case has its cell's number as a key, and is added to a table by it.
`cross_many` takes several variables in one pass over the cases, by bits or by keys.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    convert,
    load,
    load_first,
    mask_bits,
    popcount,
    put,
    stack_array,
    store,
    sum_lanes,
    trailing_zeros,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.bayes._learning.data import Data

WORDS = 8  # In a vector. A bit row is a whole number of them.
TILE = 768  # Words that are counted at a time. They stay in the cache, and their counts fit 16 bits.
# The most for which bits beat keys. The counts are the same either way.
BIT_STATES, BIT_CELLS, BIT_PRODUCTS = (64, 256, 1024) if VECTOR_BYTES == 64 else (64, 128, 256)
BIT_ROWS = 96  # About the most states in one pass. A tile of each stays in the second cache.
CHUNK = 1024  # Cases whose keys are worked out at a time.
JOINT = 8  # Times the root of the cases: the most entries that several variables share in a pass by keys.
COPIES = 4  # Of a small table, so that a run of equal keys does not wait on one counter.
MOST_REPEATS = 4  # Of the mean row.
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


@kernel
def _pack(start: int, stop: int, codes: Ints, sizes: Ints, firsts: Ints, bits: Ints) -> None:
    n, words = codes.shape[1], bits.shape[1]
    for variable in range(start, stop):
        if firsts[variable] < 0:
            continue
        first, size = firsts[variable] * words, sizes[variable]
        for word in range((n + 63) // 64):
            place, left = variable * n + 64 * word, min(n - 64 * word, 64)
            cells = load(codes, place, 64) if left == 64 else load_first(codes, place, 64, left)
            inside = ~np.uint64(0) >> np.uint64(64 - left)
            for state in range(size):
                put(bits, first + state * words + word, mask_bits(cells == state) & inside)


def _cases_of(data: Data) -> Cases:
    n = data.codes.shape[1]
    packed = np.where((data.sizes <= BIT_STATES) & (data.weights is None), data.sizes, 0)
    firsts = for_kernel(np.where(packed > 0, np.cumsum(packed) - packed, -1))
    bits = aligned_zeros((int(packed.sum()), round_up(-(-n // 64), WORDS)), np.uint64)
    run_rows("counting", _pack, len(firsts), data.codes, data.sizes, firsts, bits, row_seconds=1e-10 * n)
    weights = for_kernel(np.ones(n)) if data.weights is None else data.weights
    return Cases(data.codes, data.sizes, data.gaps, weights, firsts, for_kernel(bits))


def cases_of(data: Data) -> Cases:
    """Return `data` for kernels. It is packed once."""
    return data.once(_cases_of)


def unweighted(data: Data) -> Data:
    """Return the same counts with rows repeated in place of weights, if bits would count those sooner."""
    weights = data.weights
    if weights is None or data.total > MOST_REPEATS * len(weights) or (weights % 1).any():
        return data
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    return Data(data.states, for_kernel(data.codes.take(rows, axis=1)))


def new_cells(cases: Cases) -> Cells:
    """Return scratch for one thread. Most of it is touched only by large families."""
    n, room = cases.codes.shape[1], max(2 * cases.codes.shape[1], 1 << 16)
    shape = (2 * (BIT_CELLS + 1) if len(cases.bits) else 0, cases.bits.shape[1])
    raw = np.empty(math.prod(shape) + WORDS, np.uint64)
    return Cells(
        starts=np.empty(room + 1, np.int64),
        totals=np.empty(room),
        places=np.empty(room, np.int64),
        table=np.empty(room),
        status=np.zeros(3, np.int64),
        bits=raw[-raw.ctypes.data // 8 % WORDS :][: math.prod(shape)].reshape(shape),
        keys=np.empty(n, np.int64),
        order=np.empty((2, n), np.int64),
        tally=np.empty(3 * room),
    )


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
def _add_up(cases: Cases, others: Ints, cells: Cells, keys: int) -> int:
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
    _add_up(cases, scope[:0], cells, entries + 1)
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
    entries = _add_up(cases, others, cells, count + 1)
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


@kernel
def _count_dense(
    start: int, stop: int, cases: Cases, firsts: Ints, axes: Ints, starts: Ints, out: Floats, cells: Cells
) -> None:
    for table in range(start, stop):
        groups = select(cases, axes[firsts[table] : firsts[table + 1]], cells)
        for cell in range(cells.starts[groups]):
            out[starts[table] + cells.places[cell]] = cells.totals[cell]


def count(data: Data, scopes: Iterable[Sequence[str]], max_bytes: int | None = None) -> list[Floats]:
    """Return a dense table of counts for each list of variables, from the cases that have all of them."""
    numbers = [[data.numbers[name] for name in scope] for scope in scopes]
    sizes = data.sizes.tolist()
    shapes = [[sizes[variable] for variable in scope] for scope in numbers]
    lengths = [math.prod(shape) for shape in shapes]
    check_memory(8 * sum(lengths), "a table of counts", "use fewer parents or states", max_bytes)
    firsts, axes = flat_scopes(numbers)
    starts, cases = np.cumsum([0, *lengths]), cases_of(data)
    out = np.zeros(starts[-1])
    over_cells(_count_dense, len(numbers), cases, firsts, axes, starts, out, passes=3)
    return [
        out[start : start + n].reshape(shape) for start, n, shape in zip(starts.tolist(), lengths, shapes)
    ]


def flat_scopes(scopes: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Return `firsts` and `axes`: scope `i` is `axes[firsts[i]:firsts[i + 1]]`."""
    axes = np.array([variable for scope in scopes for variable in scope], np.int64)
    return np.cumsum([0, *map(len, scopes)]), axes


def pass_seconds(cases: Cases) -> float:
    """Return a guess at the time of one `cross`."""
    return 1e-7 + cases.codes.shape[1] * (3e-11 if cases.firsts.min() >= 0 else 1e-9)


def over_cells(work: Any, jobs: int, cases: Cases, *args: Any, passes: float) -> None:
    """Run `work(start, stop, cases, *args, cells)` on the pool. A job takes about `passes` of `cross`."""
    seconds = passes * pass_seconds(cases)
    run_rows("counting", work, jobs, cases, *args, row_seconds=seconds, scratch=lambda: new_cells(cases))
