"""Rough scores of all units for a few rows, from 16-bit products.

Half the squared distance is the score |w|^2 / 2 - x.w, plus a term that all units share. Each vector is held
as a step times whole numbers, since x86 processors multiply and add those at up to twice the rate of float32.
"""

import math
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from fastci._core.compiler import helper
from fastci._core.emit import broadcast, shuffle
from fastci._core.lanes import at, convert, load, maximum, minimum, put, store, zeros
from fastci._core.machine import VECTOR_BYTES, VECTOR_REGISTERS
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.primitive import Site, Typed, primitive
from fastci._core.typing import Floats, Ints, Lanes

STEPS = 32767  # In a vector's length, so that neither a coordinate nor a dot product can overflow.
TILE_ROWS = 4
_TILE_UNITS = VECTOR_BYTES // 4 * VECTOR_REGISTERS // 8  # The tile's sums take half of the registers.
SCAN = 64  # Rows of scores are padded to a multiple of this, with infinity.


class Screen(NamedTuple):
    """`pairs[b, k, u]` is a word with coordinates 2k and 2k + 1 of unit u of block b, in its `steps`.

    The units are centered, and scaled to about 1. `extremes` holds their least and their greatest length.
    """

    pairs: Ints
    steps: Floats
    half_squares: Floats
    extremes: Floats


def blank_screen(count: int, size: int) -> Screen:
    """Return room for `count` units of `size` features."""
    steps, half_squares = aligned_zeros((2, round_up(count, SCAN)), np.float32)
    half_squares[count:] = np.inf
    pairs = aligned_zeros((-(-count // _TILE_UNITS), -(-size // 2), _TILE_UNITS), np.int32)
    return Screen(pairs, steps, half_squares, np.array([np.inf, 0.0]))


@helper
def add_unit(screen: Screen, unit: int, pairs: Ints, length: float) -> None:
    """Enter a unit, whose whole numbers are at the start of `pairs`."""
    terms = screen.pairs.shape[1]
    first = unit // _TILE_UNITS * terms * _TILE_UNITS + unit % _TILE_UNITS
    for k in range(terms):
        put(screen.pairs, first + k * _TILE_UNITS, at(pairs, k))
    put(screen.steps, unit, length / STEPS)
    put(screen.half_squares, unit, length * length / 2)
    put(screen.extremes, 0, minimum(at(screen.extremes, 0), length))
    put(screen.extremes, 1, maximum(at(screen.extremes, 1), length))


@helper
def margin(screen: Screen, length: float, for_winner: bool) -> float:
    """Return the most by which rounding can put a nearer unit's score above another's, for a row's length."""
    # The winner is no farther from the row than the shortest vector is, which bounds its length.
    shortest, longest = at(screen.extremes, 0), at(screen.extremes, 1)
    unit = minimum(longest, 2 * length + shortest) if for_winner else longest
    # Of a rounded vector, as a share of its length.
    slip = 0.5 * math.sqrt(2 * screen.pairs.shape[1]) / STEPS
    return 2 * slip * (2 + slip) * length * unit + 1e-6 * (length + unit) * unit + 1e-28 * (1 + length)


@primitive
def _pair_products(words: types.Type, word: types.Type) -> Typed:
    """`_pair_products(words, word)`: in each lane, the dot product of two pairs of int16."""

    def emit(site: Site) -> ir.Value:
        builder, count = site.builder, words.count
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * count) for bits in (16, 32))
        factors = site.raw[0], broadcast(builder, site.raw[1], count)
        products = builder.mul(*(builder.sext(builder.bitcast(factor, halves), wide) for factor in factors))
        return builder.add(*(shuffle(builder, products, products, [*range(i, 2 * count, 2)]) for i in (0, 1)))

    return words, emit


@helper
def _store_scores(screen: Screen, block: int, products: Lanes, step: float, scores: Floats, row: int) -> None:
    first = block * _TILE_UNITS
    product = convert(products, scores) * load(screen.steps, first, products) * step
    store(scores, row * scores.shape[1] + first, load(screen.half_squares, first, products) - product)


@helper
def score(screen: Screen, pairs: Ints, steps: Floats, count: int, scores: Floats) -> None:
    """Fill a row of `scores` for each of the first `count` rows, and on to the end of their last tile."""
    terms, stride = screen.pairs.shape[1], pairs.shape[1]
    for block in range(len(screen.pairs)):
        for row in range(0, count, TILE_ROWS):
            a = b = c = d = zeros(pairs, _TILE_UNITS)
            for k in range(terms):
                words = load(screen.pairs, (block * terms + k) * _TILE_UNITS, _TILE_UNITS)
                a += _pair_products(words, at(pairs, row * stride + k))
                b += _pair_products(words, at(pairs, (row + 1) * stride + k))
                c += _pair_products(words, at(pairs, (row + 2) * stride + k))
                d += _pair_products(words, at(pairs, (row + 3) * stride + k))
            _store_scores(screen, block, a, at(steps, row), scores, row)
            _store_scores(screen, block, b, at(steps, row + 1), scores, row + 1)
            _store_scores(screen, block, c, at(steps, row + 2), scores, row + 2)
            _store_scores(screen, block, d, at(steps, row + 3), scores, row + 3)
