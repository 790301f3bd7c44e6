"""A trained network's outputs, in blocks of rows on the thread pool."""

from typing import Any

import numpy as np

from fastci._core.checks import check_finite
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, load_first, put, store_first, sum_lanes
from fastci._core.matmul import line_count, matrix, transpose
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._mlp.network import (
    FEW_ROWS,
    MANY_ROWS,
    Network,
    Samples,
    as_samples,
    row_length,
    row_seconds,
)
from fastci.neural._mlp.options import passes as with_options
from fastci.neural._mlp.options.layout import Extras
from fastci.neural._mlp.passes import forward

_TURNED_BYTES = 1 << 19  # Of columns that are turned into rows at a time, to stay in the second cache.


@helper
def evaluate(network: Network, extras: Extras | None, samples: Samples, picks: Ints, work: Floats) -> None:
    """`forward` for any network. `extras` is its own; as an argument, it has only one branch compiled."""
    if extras is None:
        forward(network, samples, picks, work, 0)
    else:
        with_options.forward(network, samples, picks, work, 0, False)


@helper
def all_finite(values: Floats, start: int, stop: int) -> bool:
    line = line_count(values)
    whole = stop - (stop - start) % line
    total = load_first(values, whole, line, stop - whole) * 0
    for place in range(start, whole, line):
        total += load(values, place, line) * 0
    return sum_lanes(total) == 0


@helper
def _largest(work: Floats, start: int, count: int) -> int:
    best, value = 0, at(work, start)
    for j in range(1, count):
        if at(work, start + j) > value:
            best, value = j, at(work, start + j)
    return best


@kernel
def _predict_block(
    start: int, stop: int, network: Network, samples: Samples, out: Floats, winners: Ints, faults: Ints,
    scratch: tuple[Floats, Ints],
) -> None:  # fmt: skip
    """Fill `winners` unless it is empty, and else `out`. Inputs are checked here, while they are in cache."""
    (work, indices), mode = scratch, flush_subnormals()
    line, last, n_features = (
        line_count(work),
        network.layers[len(network.layers) - 1],
        network.layers[0].fan_in,
    )
    for first in range(start, stop, len(indices)):
        count = min(len(indices), stop - first)
        for i in range(count):
            put(indices, i, first + i)
        evaluate(network, network.extras, samples, indices[:count], work)
        if len(samples.starts) == 0 and not all_finite(
            samples.values, first * n_features, (first + count) * n_features
        ):
            put(faults, 0, 1)
        for i in range(count):
            outputs = i * work.shape[1] + last.outputs
            if len(winners):
                put(winners, first + i, _largest(work, outputs, last.fan_out))
            else:
                for j in range(0, last.fan_out, line):
                    store_first(
                        out, (first + i) * last.fan_out + j, load(work, outputs + j, line), last.fan_out - j
                    )
    restore_subnormals(mode)


@kernel
def _turn(columns: Floats, start: int, count: int, rows: Floats) -> None:
    """Copy `count` samples from `start` out of their features' columns."""
    (n_features, n_rows), line = columns.shape, line_count(rows)
    height, width = n_features - n_features % line, count - count % line
    if height and width:
        transpose(height, width, matrix(columns, start, n_rows), matrix(rows, 0, n_features))
    for j in range(n_features):
        for i in range(width if j < height else 0, count):
            put(rows, i * n_features + j, at(columns, j * n_rows + start + i))


def _predict_turned(
    start: int, stop: int, network: Network, columns: Floats, out: Floats, winners: Ints, faults: Ints,
    scratch: tuple[Floats, Ints],
) -> None:  # fmt: skip
    most = round_up(_TURNED_BYTES // columns[:, 0].nbytes + 1, len(scratch[1]))
    rows = np.empty((min(most, stop - start), len(columns)), columns.dtype)
    samples = as_samples(rows, rows.dtype)
    for first in range(start, stop, most):
        count = min(most, stop - first)
        _turn(columns, first, count, rows)
        _predict_block(0, count, network, samples, out[first:], winners[first:], faults, scratch)


def predict(
    network: Network, samples: Samples, n_rows: int, winners_only: bool, by_columns: bool = False
) -> Array:
    """Return the outputs, one row a sample, or only the index of each row's largest.

    With `by_columns`, the samples' values are in Fortran order.
    """
    dtype, length = network.parameters.dtype, row_length(network)
    chunk = min(MANY_ROWS if network.parameters.size > MANY_ROWS * length else FEW_ROWS, n_rows)
    out = np.empty((0 if winners_only else n_rows, network.layers[-1]["fan_out"]), dtype)
    winners, faults = np.empty(n_rows if winners_only else 0, np.int64), np.zeros(1, np.int64)
    block: Any = _predict_turned if by_columns else _predict_block
    inputs = samples.values.reshape(-1, n_rows) if by_columns else samples
    run_rows(
        "predict", block, n_rows, network, inputs, out, winners, faults,
        row_seconds=row_seconds(network, samples),
        multiple=chunk,
        scratch=lambda: (aligned_zeros((chunk, length), dtype), aligned_zeros(chunk, np.int64)),
    )  # fmt: skip
    if faults[0]:
        check_finite(samples.values.reshape((n_rows, -1), order="F" if by_columns else "C"), "X")
    return winners if winners_only else out
