"""The neurons' fields, for each way of storing weights.

A field is the sum of a neuron's weights from the neurons that are on, so a flip adds or subtracts one row of
weights. Every such sum is exact (see `packing`): no order of additions changes a field, and none drifts.

Each storage has two helpers. `start(links, bits, fields, scratch)` computes a row of fields for each row of
bits. `follow(links, state, fields, scratch, count)` brings one state's fields up to date with the first
`count` flips in `scratch`.
"""

from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    bits_mask,
    convert,
    iota,
    load,
    load_first,
    minimum,
    popcount,
    put,
    stack_array,
    store,
    sum_lanes,
    trailing_zeros,
    where,
    zeros,
)
from fastci._core.sparse import Csr
from fastci._core.typing import Array, Ints, Lanes, Word
from fastci.neural._hopfield.states import BLOCK

PATTERN_LANES = 16  # The patterns whose overlaps are counted together.
ONE = np.uint64(1)
_SQUARE, _FEWEST_TO_WIDEN = BLOCK * BLOCK, 8


class Dense(NamedTuple):
    """`strips[b, i]` holds the weights from neuron i to block b."""

    strips: Array


class Hebbian(NamedTuple):
    """Dense weights, and the few patterns that they come from: `patterns[b, p]` is word b of pattern p."""

    strips: Array
    patterns: Array
    n_patterns: int
    n_neurons: int


class Scratch(NamedTuple):
    """One thread's memory. Flip k is of neuron `flipped[k]`, to the state `factors[k]`.

    `overlaps` is `P @ x` for the patterns P and a state x of 0s and 1s, and `order` is a sweep's to use.
    """

    fields: Array
    flipped: Ints
    factors: Array
    overlaps: Array
    order: Ints


@helper
def strip_row(strips: Array, block: int, row: int, fields: Array) -> Lanes:
    """Return `strips[block, row]` in the type of `fields`."""
    return convert(load(strips, (block * strips.shape[1] + row) * BLOCK, BLOCK), fields)


@helper
def with_flips(total: Lanes, strips: Array, block: int, scratch: Scratch, first: int, last: int) -> Lanes:
    """Return a block's fields after some of the flips."""
    for k in range(first, last):
        total += strip_row(strips, block, at(scratch.flipped, k), total) * at(scratch.factors, k)
    return total


@helper
def _with_rows(total: Lanes, table: Array, first: int, word: Word) -> Lanes:
    """Add the rows from `first` on whose bits are set."""
    while word:
        total += convert(load(table, (first + trailing_zeros(word)) * BLOCK, BLOCK), total)
        word &= word - ONE
    return total


@helper
def start_dense(links: Any, bits: Array, fields: Array, scratch: Scratch) -> None:
    strips, square = links.strips, stack_array(fields, _SQUARE)
    # Widening float32 costs more than adding it, so several states share that work too.
    widens, size = len(bits) >= _FEWEST_TO_WIDEN and fields.itemsize - strips.itemsize == 4, strips.shape[1]
    # The states are the inner loop, so that a square of weights is fetched once for all of them.
    for block in range(bits.shape[1]):
        for source in range(bits.shape[1]):
            first = block * size + source * BLOCK
            for i in range(minimum(BLOCK, size - source * BLOCK) if widens else 0):
                store(square, i * BLOCK, strip_row(strips, block, source * BLOCK + i, fields))
            for row in range(len(bits)):
                place, word = row * fields.shape[1] + block * BLOCK, at(bits, row * bits.shape[1] + source)
                total = load(fields, place, BLOCK) if source else zeros(fields, BLOCK)
                total = (
                    _with_rows(total, square, 0, word) if widens else _with_rows(total, strips, first, word)
                )
                store(fields, place, total)


@helper
def follow_dense(links: Any, state: Array, fields: Array, scratch: Scratch, count: int) -> None:
    for block in range(len(state)):
        total = load(fields, block * BLOCK, BLOCK)
        store(fields, block * BLOCK, with_flips(total, links.strips, block, scratch, 0, count))


@helper
def find_overlaps(links: Hebbian, state: Array, overlaps: Array) -> None:
    width, n_on = links.patterns.shape[1], 0
    for block in range(len(state)):
        n_on += convert(popcount(at(state, block)), np.int64)
    for first in range(0, width, PATTERN_LANES):
        both_on = zeros(np.uint64, PATTERN_LANES)
        for block in range(len(state)):
            both_on += popcount(load(links.patterns, block * width + first, both_on) & at(state, block))
        store(overlaps, first, convert(both_on, overlaps) * 2 - n_on)


@helper
def shift_overlaps(links: Hebbian, block: int, old: Word, new: Word, overlaps: Array) -> None:
    """A flip adds 1 for each pattern that it comes to agree with, and takes 1 from the others."""
    width, flips = links.patterns.shape[1], old ^ new
    for first in range(0, width, PATTERN_LANES):
        agreeing = popcount((load(links.patterns, block * width + first, PATTERN_LANES) ^ old) & flips)
        change = convert(agreeing, overlaps) * 2 - popcount(flips)
        store(overlaps, first, load(overlaps, first, change) + change)


@helper
def overlap_sum(links: Hebbian, overlaps: Array) -> Any:
    sums = zeros(overlaps, PATTERN_LANES)
    for first in range(0, links.n_patterns, PATTERN_LANES):
        sums += load_first(overlaps, first, sums, links.n_patterns - first)
    return sum_lanes(sums)


@helper
def _where_on(total: Lanes, word: Word, overlap: Any) -> Lanes:
    return where(bits_mask(word, BLOCK), total + overlap, total)


@helper
def block_from_overlaps(links: Hebbian, block: int, word: Word, overlaps: Array, summed: Any) -> Lanes:
    """Return a block of `P.T @ overlaps - m * x`, which are its fields. Integers may wrap on the way."""
    words, even = links.patterns[block], zeros(overlaps, BLOCK)
    odd = even
    for p in range(0, links.n_patterns, 4):  # The patterns that pad have no bit set.
        even = _where_on(even, at(words, p), at(overlaps, p))
        odd = _where_on(odd, at(words, p + 1), at(overlaps, p + 1))
        even = _where_on(even, at(words, p + 2), at(overlaps, p + 2))
        odd = _where_on(odd, at(words, p + 3), at(overlaps, p + 3))
    total = _where_on(2 * (even + odd) - summed, word, convert(-links.n_patterns, overlaps))
    return where(iota(overlaps, BLOCK) < minimum(links.n_neurons - block * BLOCK, BLOCK), total, 0)


@helper
def fields_from_overlaps(links: Hebbian, state: Array, overlaps: Array, fields: Array) -> None:
    summed = overlap_sum(links, overlaps)
    for block in range(len(state)):
        store(fields, block * BLOCK, block_from_overlaps(links, block, at(state, block), overlaps, summed))


@helper
def start_hebbian(links: Hebbian, bits: Array, fields: Array, scratch: Scratch) -> None:
    for row in range(len(bits)):
        find_overlaps(links, bits[row], scratch.overlaps)
        fields_from_overlaps(links, bits[row], scratch.overlaps, fields[row])


@helper
def follow_hebbian(links: Hebbian, state: Array, fields: Array, scratch: Scratch, count: int) -> None:
    if 2 * count > links.n_patterns:
        find_overlaps(links, state, scratch.overlaps)
        fields_from_overlaps(links, state, scratch.overlaps, fields)
    else:
        follow_dense(links, state, fields, scratch, count)


@helper
def _scatter(links: Csr, neuron: int, factor: Any, fields: Array) -> None:
    for k in range(at(links.starts, neuron), at(links.starts, neuron + 1)):
        target = at(links.columns, k)
        put(fields, target, at(fields, target) + factor * at(links.values, k))


@helper
def start_sparse(links: Csr, bits: Array, fields: Array, scratch: Scratch) -> None:
    for row in range(len(bits)):
        own = fields[row]
        for block in range(bits.shape[1]):
            store(own, block * BLOCK, zeros(own, BLOCK))
        for block in range(bits.shape[1]):
            word = at(bits, row * bits.shape[1] + block)
            while word:
                _scatter(links, block * BLOCK + trailing_zeros(word), convert(np.int8(1), own), own)
                word &= word - ONE


@helper
def follow_sparse(links: Csr, state: Array, fields: Array, scratch: Scratch, count: int) -> None:
    for k in range(count):
        _scatter(links, at(scratch.flipped, k), at(scratch.factors, k), fields)
