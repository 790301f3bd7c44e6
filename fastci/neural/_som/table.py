"""The distances from rows to all units in any metric, and the nearest units among them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, join, lane_count, load, put, stack_array, store, zeros
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.threads import run_blocks
from fastci._core.typing import Floats
from fastci.neural._som.metrics import (
    COMPLETE,
    EUCLIDEAN,
    VECTORS,
    Metric,
    add_feature,
    finished,
    in_blocks,
    length_for,
    to_unit,
)
from fastci.neural._som.winners import Nearest, nearest

_TABLE_VALUES, _BLOCK_TERMS = 1 << 17, 1 << 26
_TILE = 4  # The rows that are measured together.
_TILE_VECTORS = 2 * _TILE * VECTORS


@helper
def _sum_tile(kind: int, rows: Floats, row: int, blocks: Floats, block: int, sums: Floats) -> None:
    """Fill `sums` with the two sums of `add_feature` for each of four rows. Their chains of adds overlap."""
    lanes, size, none = lane_count(blocks, VECTORS), rows.shape[1], zeros(blocks, lane_count(blocks, VECTORS))
    a = b = c = d = none, none
    for k in range(size):
        w, x = load(blocks, (block * size + k) * lanes, lanes), row * size + k
        a = add_feature(kind, a[0], a[1], at(rows, x), w)
        b = add_feature(kind, b[0], b[1], at(rows, x + size), w)
        c = add_feature(kind, c[0], c[1], at(rows, x + 2 * size), w)
        d = add_feature(kind, d[0], d[1], at(rows, x + 3 * size), w)
    store(sums, 0, join(join(join(*a), join(*b)), join(join(*c), join(*d))))


@kernel
def _measure(X: Floats, blocks: Floats, metric: Metric, rows: Floats, lengths: Floats, table: Floats) -> None:
    """`rows` has room for whole tiles."""
    lanes, sums = lane_count(blocks, VECTORS), stack_array(blocks, lane_count(blocks, _TILE_VECTORS))
    for i in range(X.size):
        put(rows, i, at(X, i))
    for row in range(len(X)):
        put(lengths, row, length_for(metric, rows[row]))
    for block in range(len(blocks)):
        for row in range(len(X)):
            if row % _TILE == 0 and metric.kind == EUCLIDEAN and not metric.missing:
                _sum_tile(COMPLETE, rows, row, blocks, block, sums)
            elif row % _TILE == 0:
                _sum_tile(metric.kind, rows, row, blocks, block, sums)
            total, squares = (
                load(sums, row % _TILE * 2 * lanes, lanes),
                load(sums, (row % _TILE * 2 + 1) * lanes, lanes),
            )
            distances = finished(metric, total, squares, at(lengths, row))
            if metric.kind == EUCLIDEAN:
                distances = math.sqrt(distances)
            store(table, row * table.shape[1] + block * lanes, distances)


@kernel
def measure_row(metric: Metric, x: Floats, weights: Floats, out: Floats) -> bool:
    """Find the distances from one row to each row of `weights`, and tell whether they and it are finite."""
    length, spoilt = length_for(metric, x), 0.0
    for value in x:
        spoilt += value * 0
    for unit in range(len(weights)):
        put(out, unit, to_unit(metric, x, length, weights, unit))
        spoilt += at(out, unit) * 0
    return spoilt == 0


def _by_blocks(X: Floats, weights: Floats, metric: Metric, take: Callable[[slice, Floats], None]) -> None:
    """Hand `take` each block of rows with its table of distances, on any thread."""
    blocks = in_blocks(weights, np.float64)
    size, width = X.shape[1], len(blocks) * blocks.shape[2]
    count = round_up(
        max(1, min(len(X), _TABLE_VALUES // max(width, size), _BLOCK_TERMS // blocks.size)), _TILE
    )

    def scratch() -> tuple[Floats, ...]:
        return aligned_zeros((count, size)), np.empty(count), aligned_zeros((count, width))

    def work(start: int, stop: int, room: tuple[Floats, Floats, Floats]) -> None:
        _measure(X[start:stop], blocks, metric, *room)
        take(slice(start, stop), room[2][: stop - start, : len(weights)])

    run_blocks("distances", work, len(X), count, scratch=scratch)


def distance_table(X: Floats, weights: Floats, metric: Metric, dtype: Any = np.float64) -> Floats:
    """Return the distance from each row of `X` to each row of `weights`. Both must be checked."""
    out = np.empty((len(X), len(weights)), dtype)
    _by_blocks(X, weights, metric, out.__setitem__)
    return out


def nearest_in(metric: Metric, X: Floats, weights: Floats, ranks: int = 1) -> Nearest:
    """`nearest` in any metric. The plain one measures no distances, and the others need a checked `X`."""
    if metric.is_plain():
        return nearest(X, weights, ranks)
    out = Nearest(np.empty((len(X), ranks), np.int64), np.empty(len(X)))

    def take(rows: slice, table: Floats) -> None:
        for rank in range(ranks):
            places = np.arange(len(table)), table.argmin(1)
            if rank == 0:
                out.distances[rows] = table[places]
            out.units[rows, rank], table[places] = places[1], np.inf

    _by_blocks(X, weights, metric, take)
    return out
