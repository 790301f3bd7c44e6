"""What evolution strategies share: random steps, and the free genes as a padded row of floats.

`free` lists the genes that are not fixed. A row has an entry for each, and is padded to whole `LANES`.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import unit
from fastci._core.lanes import at, bitcast, convert, iota, log_normal, minimum, put, store, where
from fastci._core.typing import Array, Floats, Ints, Lanes, Word
from fastci.evolution._kernels.genes import LANES, WIDE, lane_bits, view
from fastci.random import bits, key, normal

LONGEST_STEP = 2.0**60


@helper(fuse=True, inline=False)
def fill_normal(out: Floats, start: int, count: int, stream: Word) -> None:
    """Write `count` standard normal numbers, rounded up to a multiple of `WIDE`, by Box and Muller's method.

    They have single precision, which is twice as quick, and no loss: a step size multiplies them.
    """
    for i in range(0, count, WIDE):
        counters = iota(np.uint64, LANES) + i
        length = convert(bitcast(lane_bits(stream, counters), np.uint32), np.float32) * 2.0**-32 + 2.0**-33
        turn = convert(bitcast(lane_bits(stream, counters + LANES), np.int32), np.float32)
        radius, angle = math.sqrt(abs(log_normal(length) * 2)), turn * (math.pi * 2.0**-31)
        store(out, start + i, convert(radius * math.cos(angle), np.float64))
        store(out, start + i + 2 * LANES, convert(radius * math.sin(angle), np.float64))


@helper
def whole_step(mean: Lanes, first: Word, second: Word) -> Lanes:
    """Return the difference of two geometric numbers, whose magnitude has this positive mean, as floats."""
    inverse = 1 / mean
    decay = math.log1p(inverse + inverse * inverse / (1 + math.sqrt(1 + inverse * inverse)))  # -log(1 - q)
    up = convert(minimum(-log_normal(unit(first)) / decay, LONGEST_STEP), np.int64)
    down = convert(minimum(-log_normal(unit(second)) / decay, LONGEST_STEP), np.int64)
    return convert(up - down, np.float64)


@helper
def nearest(x: Lanes) -> Lanes:
    """Round floats that fit an int64."""
    cut = convert(convert(x, np.int64), np.float64)
    return cut + where(x - cut > 0.5, 1.0, 0.0) - where(cut - x > 0.5, 1.0, 0.0)


@helper
def gene_at(cells: Array, place: int, integer: bool) -> float:
    cell = at(cells, place)
    return float(np.int64(cell)) if integer else bitcast(cell, np.float64)


@helper
def write_genes(table: Floats, start: int, free: Ints, integer: bool, cells: Array, low: Array) -> None:
    """Make a candidate from the row at `start`. Fixed genes take their bound."""
    if len(free) == len(cells) and not integer:
        copy(table, start, view(cells, np.float64), 0, len(cells))
        return
    copy(low, 0, cells, 0, len(cells))
    for j in range(len(free)):
        x = at(table, start + j)
        put(cells, free[j], np.uint64(np.int64(x)) if integer else bitcast(x, np.uint64))


@kernel
def draw_normal(start: int, stop: int, seed: int, out: Floats) -> None:
    for row in range(start, stop):
        stream = key(seed, 0, 0, row)
        for j in range(out.shape[1]):
            out[row, j] = normal(stream, j)


@kernel
def draw_whole(start: int, stop: int, seed: int, mean: float, out: Ints) -> None:
    for row in range(start, stop):
        stream = key(seed, 0, 0, row)
        for j in range(out.shape[1]):
            out[row, j] = whole_step(mean, bits(stream, 2 * j), bits(stream, 2 * j + 1))
