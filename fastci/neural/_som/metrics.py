"""Distances between a sample and units, summed directly. A feature that is NaN in the sample is left out."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import at, lane_count, load, load_first, max_lane, maximum, sum_lanes, where, zeros
from fastci._core.machine import VECTOR_BYTES, VECTOR_REGISTERS
from fastci._core.memory import aligned_zeros
from fastci._core.typing import Floats, Lanes

METRICS = ("euclidean", "cosine", "manhattan", "chebyshev")
EUCLIDEAN, ANGULAR, MANHATTAN, CHEBYSHEV = range(len(METRICS))
COMPLETE = len(METRICS)  # For `add_feature`: Euclidean, with no look for NaN.
VECTORS = VECTOR_REGISTERS // 16  # For one block of units: four pulls and four sums must fit the registers.


class Metric(NamedTuple):
    """`missing` says that samples may hold NaN. `guard` is added to the divisor of a cosine."""

    kind: int = EUCLIDEAN
    missing: bool = False
    guard: float = 0.0

    def is_plain(self) -> bool:
        """Tell whether the shortcuts hold that rest on Euclidean geometry."""
        return self.kind == EUCLIDEAN and not self.missing

    def between(self, first: Any, second: Any) -> Any:
        """Return the distances along the last axis of two complete arrays that broadcast."""
        first, second = np.broadcast_arrays(np.asarray(first, np.float64), np.asarray(second, np.float64))
        if self.kind != ANGULAR:
            return np.linalg.norm(first - second, {MANHATTAN: 1, CHEBYSHEV: np.inf}.get(self.kind), axis=-1)
        lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1) + self.guard
        return np.maximum(1 - (first * second).sum(-1) / np.where(lengths > 0, lengths, 1), 0)


PLAIN = Metric()


def directions(X: Floats) -> Floats:
    """Return the rows at length 1, with their NaN. A row of zeros stays."""
    largest = np.fmax.reduce(np.abs(X), axis=1, keepdims=True)
    scaled = X / np.where(largest > 0, largest, 1)
    scaled /= np.sqrt(np.maximum(np.nansum(scaled * scaled, axis=1, keepdims=True), 1))
    return scaled


def in_blocks(weights: Floats, dtype: Any) -> Floats:
    """Return `blocks[b, k]`, which is feature k of block b of the units. Padding is NaN, so it never wins."""
    (units, size), lanes = weights.shape, VECTORS * VECTOR_BYTES // np.dtype(dtype).itemsize
    blocks, (whole, rest) = aligned_zeros((-(-units // lanes), size, lanes), dtype), divmod(units, lanes)
    blocks[:whole] = weights[: units - rest].reshape(whole, lanes, size).transpose(0, 2, 1)
    blocks[whole:, :, :rest], blocks[whole:, :, rest:] = weights[units - rest :].T, np.nan
    return blocks


@helper
def add_feature(kind: int, total: Lanes, squares: Lanes, x: Any, w: Lanes) -> tuple[Lanes, Lanes]:
    """Return two running sums with one more feature. Only a cosine uses the second."""
    if kind == ANGULAR:
        w = where(x == x, w, 0)
        return total + where(x == x, x, 0) * w, squares + w * w
    gap = where((x == x) | (kind == COMPLETE), x - w, 0)
    if (kind == EUCLIDEAN) | (kind == COMPLETE):
        return total + gap * gap, squares
    return total + abs(gap) if kind == MANHATTAN else maximum(abs(gap), total), squares


@helper
def finished(metric: Metric, total: Any, squares: Any, length: float) -> Any:
    """Return the distance that the two sums make; a Euclidean one is squared."""
    if metric.kind != ANGULAR:
        return total
    lengths = math.sqrt(squares) * length + metric.guard
    return maximum(total * 0, 1 - where(lengths > 0, total / lengths, 0))


@helper
def length_for(metric: Metric, x: Floats) -> float:
    """Return the length of a sample, if the metric needs it."""
    total = 0.0
    for k in range(len(x) if metric.kind == ANGULAR else 0):
        total += x[k] * x[k] if x[k] == x[k] else 0
    return math.sqrt(total)


@helper
def to_block(metric: Metric, x: Floats, length: float, blocks: Floats, block: int) -> Lanes:
    """Return the distances to a block of units; Euclidean ones are squared."""
    lanes, size = lane_count(blocks, VECTORS), len(x)
    total = squares = zeros(blocks, lanes)
    for k in range(size):
        w = load(blocks, (block * size + k) * lanes, lanes)
        total, squares = add_feature(metric.kind, total, squares, at(x, k), w)
    return finished(metric, total, squares, length) + load(blocks, block * size * lanes, lanes) * 0


@helper
def to_unit(metric: Metric, x: Floats, length: float, weights: Floats, unit: int) -> float:
    """Return the distance to a row of `weights`."""
    lanes, size = lane_count(x), len(x)
    total = squares = zeros(x, lanes)
    for first in range(0, size, lanes):
        w = load_first(weights, unit * size + first, lanes, size - first)
        total, squares = add_feature(
            metric.kind, total, squares, load_first(x, first, lanes, size - first), w
        )
    if metric.kind == EUCLIDEAN:
        return math.sqrt(sum_lanes(total))
    if metric.kind == CHEBYSHEV:
        return max_lane(total)
    return finished(metric, sum_lanes(total), sum_lanes(squares), length)
