"""The two directions of a restricted Boltzmann machine, on rows that are padded with 0 to whole lanes."""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper
from fastci._core.draws import GAMMA, mix
from fastci._core.lanes import bitcast, convert, iota, load, load_first, store, store_first, where, zeros
from fastci._core.matmul import matrix, multiply, transpose
from fastci._core.typing import Floats, Word
from fastci.neural._training.units import LOGISTIC, activate_common

LANES = 16
_PAIRS = LANES // 2


class Side(NamedTuple):
    """The way from one layer to the other: `weights` is (from, to). The counts leave out the padding."""

    weights: Floats
    biases: Floats
    n_from: int
    n_to: int


class Machine(NamedTuple):
    """`down.weights` is room for the transpose of `up.weights`, which `mirror` writes."""

    up: Side
    down: Side


@helper
def mirror(machine: Machine) -> None:
    (rows, width), up, down = machine.up.weights.shape, machine.up.weights, machine.down.weights
    transpose(rows, width, matrix(up, 0, width), matrix(down, 0, rows))


@helper
def take_row(table: Floats, row: int, padded: Floats, place: int) -> None:
    """Copy a row of a user's table to the row `place` of `padded`."""
    count, width = table.shape[1], padded.shape[1]
    for first in range(0, width, LANES):
        store(padded, place * width + first, load_first(table, row * count + first, LANES, count - first))


@helper
def give_row(padded: Floats, place: int, table: Floats, row: int) -> None:
    """Undo `take_row`."""
    count, width = table.shape[1], padded.shape[1]
    for first in range(0, width, LANES):
        store_first(table, row * count + first, load(padded, place * width + first, LANES), count - first)


@helper
def net_inputs(side: Side, source: Floats, out: Floats) -> None:
    width = out.shape[1]
    left, right = matrix(source, 0, source.shape[1]), matrix(side.weights, 0, width)
    multiply(len(out), width, side.n_from, left, 1, right, matrix(side.biases, 0, 0), matrix(out, 0, width))


@helper(inline=False, fuse=True)
def probabilities(side: Side, source: Floats, out: Floats) -> None:
    """Set each row of `out` to its units' chances of being on, given that row of `source`."""
    net_inputs(side, source, out)
    for place in range(0, out.size, LANES):
        store(out, place, activate_common(LOGISTIC, load(out, place, LANES)))
    for row in range(len(out)):
        store_first(out, row * out.shape[1] + side.n_to, zeros(out, LANES), out.shape[1] - side.n_to)


@helper(inline=False, fuse=True)
def draw(key: Word, chances: Floats, out: Floats) -> None:
    """Set `out`, which may be `chances`, to 1 with those chances and else to 0. A draw has 23 bits."""
    counters, none = iota(np.uint64, _PAIRS) * GAMMA + key, zeros(out, LANES)
    for place in range(0, out.size, LANES):
        counters += GAMMA * np.uint64(_PAIRS)
        whole = convert(bitcast(mix(counters), np.uint32) >> 9, np.int32)
        store(
            out,
            place,
            where(convert(whole, out) + 0.5 < load(chances, place, LANES) * 2.0**23, none + 1, none),
        )
