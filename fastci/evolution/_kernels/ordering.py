"""A stable sort of rows by their values, with no allocator and no branches that depend on the data.

`scratch` has three integers for each row. A sort leaves the rows' keys at its start, in order.
"""

import numpy as np

from fastci._core.compiler import helper
from fastci._core.copying import copy
from fastci._core.lanes import at, bitcast, load_first, mask_bits, popcount, put, where
from fastci._core.typing import Floats, Ints

RUN = 32
ONE = np.uint64(1)


@helper
def key_of(value: float) -> int:
    """Return an integer that compares as the value does."""
    word = bitcast(value + 0.0, np.int64)  # The sum turns -0 into 0.
    return word ^ ((word >> 63) & (2**63 - 1))


@helper
def sort_rows(rows: Ints, table: Floats, column: int, width: int, scratch: Ints) -> None:
    """Sort `rows` by one column of a table that has `width` of them."""
    for i in range(len(rows)):
        scratch[i] = key_of(at(table, rows[i] * width + column))
    sort_by_keys(rows, scratch)


@helper(inline=False)
def sort_by_keys(rows: Ints, scratch: Ints) -> None:
    """Sort `rows` by the keys that are at the start of `scratch`."""
    n, levels = len(rows), 0
    while n > RUN << levels:
        levels += 1
    source, target = (scratch, rows), (scratch[n:], scratch[2 * n :])
    for level in range(levels, -1, -1):
        for piece in range(1 << level):  # The pieces of a level differ in length by at most 1.
            start, stop = (piece * n) >> level, ((piece + 1) * n) >> level
            if level == levels:
                _count_places(source, target, start, stop)
            else:
                _merge(source, target, start, ((2 * piece + 1) * n) >> (level + 1), stop)
        source, target = target, source
    if levels % 2 == 0:
        copy(scratch, n, scratch, 0, n)
        copy(scratch, 2 * n, rows, 0, n)


@helper
def _count_places(source: tuple[Ints, Ints], target: tuple[Ints, Ints], start: int, stop: int) -> None:
    keys, present = load_first(source[0], start, RUN, stop - start), (ONE << np.uint64(stop - start)) - ONE
    for i in range(start, stop):
        key, earlier = at(source[0], i), (ONE << np.uint64(i - start)) - ONE
        before = (mask_bits(keys < key) & present) | (mask_bits(keys == key) & earlier)
        place = start + np.int64(popcount(before))
        put(target[0], place, key)
        put(target[1], place, at(source[1], i))


@helper
def _merge(source: tuple[Ints, Ints], target: tuple[Ints, Ints], start: int, middle: int, stop: int) -> None:
    """Merge from both ends at once. With halves of like length, neither end can overrun."""
    (keys, rows), (new_keys, new_rows) = source, target
    left, right, last_left, last_right = start, middle, middle - 1, stop - 1
    for i in range((stop - start) >> 1):
        first = at(keys, left) <= at(keys, right)
        taken = where(first, left, right)
        left, right = left + first, right + 1 - first
        put(new_keys, start + i, at(keys, taken))
        put(new_rows, start + i, at(rows, taken))
        first = at(keys, last_left) > at(keys, last_right)
        taken = where(first, last_left, last_right)
        last_left, last_right = last_left - first, last_right - 1 + first
        put(new_keys, stop - 1 - i, at(keys, taken))
        put(new_rows, stop - 1 - i, at(rows, taken))
    if (stop - start) & 1:
        taken = where(left <= last_left, left, right)
        put(new_keys, (start + stop) >> 1, at(keys, taken))
        put(new_rows, (start + stop) >> 1, at(rows, taken))


@helper(inline=False)
def break_ties(rows: Ints, fresh: Ints, table: Floats, column: int, width: int, scratch: Ints) -> bool:
    """Sort each run of tied rows by one more column, and return whether ties remain.

    `fresh` is 1 at each place where a run starts and 0 elsewhere, before and after.
    """
    start, tied = 0, False
    while start < len(rows):
        stop = start + 1
        while stop < len(rows) and fresh[stop] == 0:
            stop += 1
        if stop - start > 1:
            sort_rows(rows[start:stop], table, column, width, scratch)
            for i in range(1, stop - start):
                same = at(scratch, i) == at(scratch, i - 1)
                put(fresh, start + i, 1 - same)
                tied |= same
        start = stop
    return tied
