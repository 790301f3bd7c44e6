"""Trees' outputs, and their errors on a table of cases."""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put, stack_array
from fastci._core.typing import Floats, Ints
from fastci.evolution._gp.functions import WIDTH
from fastci.evolution._gp.machine import Machine, Scratch, execute, prepare

SQUARED, ABSOLUTE, HITS = range(3)
BATCH = 32  # The trees that take turns on a chunk of rows while it is in the cache.
CANCELLED = 1e-6  # A difference of sums that is a smaller share of them has too few digits.


class Table(NamedTuple):
    """Cases. `data` is in blocks, each with its rows' first column, then their second, and so on."""

    data: Floats
    stride: int  # The cells of a block.
    chunk: int  # The rows that are evaluated at a time, in whole blocks.
    targets: Floats
    weights: Floats  # They sum to 1, unless hits are counted.
    center: float  # The targets' mean and variance.
    variance: float
    metric: int
    scaled: bool


@helper
def pack_rows(X: Floats, start: int, stop: int, data: Floats) -> None:
    """Write rows in blocks. The last row fills up the last block, so that no function sees made-up values."""
    columns = X.shape[1]
    for row in range(-((start - stop) // WIDTH) * WIDTH):
        source, place = min(start + row, stop - 1) * columns, row // WIDTH * WIDTH * columns + row % WIDTH
        for column in range(columns):
            put(data, place + column * WIDTH, at(X, source + column))


@kernel
def pack(start: int, stop: int, X: Floats, data: Floats) -> None:
    pack_rows(X, start, stop, data[start * X.shape[1] :])


@kernel
def outputs(
    start: int, stop: int, nodes: Ints, starts: Ints, machine: Machine, X: Floats, out: Floats,
    own: tuple[Scratch, Floats],
) -> None:  # fmt: skip
    """Fill the columns `start` to `stop` of `out`, which has a row for each tree."""
    scratch, data = own
    for first in range(start, stop, len(scratch.outputs)):
        count = min(len(scratch.outputs), stop - first)
        pack_rows(X, first, first + count, data)
        for tree in range(len(out)):
            prepare(machine, nodes[starts[tree] : starts[tree + 1]], scratch, 0)
            execute(machine, scratch, 0, data, X.shape[1] * WIDTH, scratch.outputs[: count + -count % WIDTH])
            for i in range(count):
                put(out, tree * out.shape[1] + first + i, at(scratch.outputs, i))


@helper
def run_chunk(machine: Machine, scratch: Scratch, row: int, table: Table, first: int, out: Floats) -> int:
    """Write the outputs for the chunk that starts at the case `first`, and return their number."""
    count = min(table.chunk, len(table.targets) - first)
    data = table.data[first // WIDTH * table.stride :]
    execute(machine, scratch, row, data, table.stride, out[: count + -count % WIDTH])
    return count


@helper(reorder=True)
def _add_moments(f: Floats, y: Floats, w: Floats, origin: float, center: float, sums: Floats) -> None:
    mean = square = product = 0.0
    for i in range(len(f)):
        shifted, target = _gap(f[i], origin), _gap(y[i], center)
        weighted = w[i] * shifted
        mean, square, product = mean + weighted, square + weighted * shifted, product + weighted * target
    sums[0], sums[1], sums[2] = sums[0] + mean, sums[1] + square, sums[2] + product


@helper
def _gap(a: float, b: float) -> float:
    """Subtract, in a helper of its own so that it is not reordered with the sums around it."""
    return a - b


@helper
def residual(output: float, intercept: float, slope: float, target: float) -> float:
    return target - (intercept + slope * output)


@helper(reorder=True)
def _loss(f: Floats, y: Floats, w: Floats, metric: int, intercept: float, slope: float) -> float:
    total = 0.0
    if metric == SQUARED:
        for i in range(len(f)):
            error = residual(f[i], intercept, slope, y[i])
            total += w[i] * error * error
    else:
        for i in range(len(f)):
            hit = 1.0 if (f[i] != 0) == (y[i] != 0) else 0.0
            total += w[i] * (hit if metric == HITS else abs(residual(f[i], intercept, slope, y[i])))
    return total


@helper
def _fit_line(table: Table, sums: Floats, score: Floats) -> bool:
    """Write the least-squares line and its error. Return whether the error needs a pass of its own."""
    mean, variance = sums[3] + sums[0], sums[1] - sums[0] * sums[0]
    slope = sums[2] / variance if variance > 1e-20 * mean * mean + 1e-280 else 0.0  # Any less is rounding.
    error = table.variance - slope * sums[2] if math.isfinite(variance) else math.nan
    cancelled = error < CANCELLED * table.variance or variance < CANCELLED * sums[1]
    again = error == error and (cancelled or table.metric != SQUARED)
    score[0], score[1], score[2] = 0.0 if again else error, table.center - slope * mean, slope
    return again


@kernel
def errors(
    start: int, stop: int, nodes: Ints, starts: Ints, machine: Machine, table: Table, scores: Floats,
    scratch: Scratch,
) -> None:  # fmt: skip
    """Give each tree a row of `scores`: its error, and the intercept and the slope that scale it."""
    moments, due = stack_array(np.float64, 128), stack_array(np.uint8, BATCH)
    for first_tree in range(start, stop, len(scratch.code)):
        count = min(len(scratch.code), stop - first_tree)
        for row in range(count):
            tree = first_tree + row
            prepare(machine, nodes[starts[tree] : starts[tree + 1]], scratch, row)
            scores[tree, 0], scores[tree, 1], scores[tree, 2], due[row] = 0.0, 0.0, 1.0, True
        for final in range(0 if table.scaled else 1, 2):
            for first in range(0, len(table.targets), table.chunk):
                y, w = table.targets[first:], table.weights[first:]
                for row in range(count):
                    if not due[row]:
                        continue
                    f = scratch.outputs[: run_chunk(machine, scratch, row, table, first, scratch.outputs)]
                    score, sums = scores[first_tree + row], moments[4 * row :]
                    if final:
                        score[0] += _loss(f, y, w, table.metric, score[1], score[2])
                        continue
                    if first == 0:
                        sums[0], sums[1], sums[2], sums[3] = 0.0, 0.0, 0.0, f[0]
                    _add_moments(f, y, w, sums[3], table.center, sums)
                    if first + len(f) == len(table.targets):
                        due[row] = _fit_line(table, sums, score)
