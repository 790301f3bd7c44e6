"""A tile of samples in scratch space, with a sample in each lane, and what every kernel does with one.

The scratch is a flat array of lines. First come the samples' weights and costs. Each cluster then has
three lines: its squared distances, its memberships, and the weights with which samples pull its center. The
features follow, a line each, and then room for two more copies of them.
"""

import math
from typing import Any

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    exp_clamped,
    lane_count,
    load,
    log_normal,
    put,
    store,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.typing import Floats, Lanes

TILE = 128
LINE = TILE + 8  # Lines a power of two apart would compete for the same places in the cache.
WEIGHT, COST, FIRST = 0, LINE, 2 * LINE
DEGREE, PULL, CLUSTER = LINE, 2 * LINE, 3 * LINE
VECTOR = VECTOR_BYTES // 8
WIDE = 2 * VECTOR  # The samples that a rule takes at once.
GRAIN = 4 * VECTOR  # A short tile is filled up to a multiple of this, with samples of weight 0.

# Data are scaled to just below 2**BITS, so two squared distances above FLOOR have a normal product.
BITS, FLOOR = 100, 2.0**-400
TINY = 1e-300


def scratch_size(clusters: int, features: int, copies: int = 1) -> int:
    """Return the length of the scratch. `add_products` reads up to three lines past its operands."""
    return FIRST + clusters * CLUSTER + (copies * features + 3) * LINE


@helper
def features_at(clusters: int) -> int:
    return FIRST + clusters * CLUSTER


@helper
def places(sample: int, clusters: int) -> Any:
    """Return where a sample's squared distance from each cluster lies."""
    return range(FIRST + sample, features_at(clusters), CLUSTER)


@helper
def filled(count: int) -> int:
    return (count + GRAIN - 1) // GRAIN * GRAIN


@helper
def wide(values: Floats, place: int) -> Lanes:
    return load(values, place, WIDE)


@helper
def constant(value: float) -> Lanes:
    return zeros(np.float64, WIDE) + value


@helper
def power(x: Lanes, exponent: float) -> Lanes:
    """Return x to a positive power, for x from 0 up."""
    if exponent == 1:
        return x
    if exponent == 2:
        return x * x
    if exponent == 0.5:
        return math.sqrt(x)
    logarithm = exponent * log_normal(x)
    return where((x > TINY) & (logarithm > -690), exp_clamped(logarithm), 0.0)


@helper
def add(sums: Floats, place: int, x: Lanes) -> None:
    put(sums, place, at(sums, place) + sum_lanes(x))


@helper
def _add_four(sums: Floats, place: int, count: int, totals: Any) -> None:
    add(sums, place, totals[0])
    if count > 1:
        add(sums, place + 1, totals[1])
    if count > 2:
        add(sums, place + 2, totals[2])
    if count > 3:
        add(sums, place + 3, totals[3])


@helper
def add_products(
    work: Floats,
    width: int,
    left: int,
    step: int,
    pair: bool,
    right: int,
    count: int,
    sums: Floats,
    place: int,
) -> None:
    """Add the dot products of a line with `count` consecutive ones to `sums`.

    With `pair`, also those of the line `step` further on, to the next `count` sums.
    """
    n = lane_count(work)
    for k in range(0, count, 4):
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zeros(work, n)
        for j in range(0, width, VECTOR):
            a, b, line = load(work, left + j, n), load(work, left + step + j, n), right + k * LINE + j
            x0, x1 = load(work, line, n), load(work, line + LINE, n)
            x2, x3 = load(work, line + 2 * LINE, n), load(work, line + 3 * LINE, n)
            a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
            b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
        _add_four(sums, place + k, count - k, (a0, a1, a2, a3))
        if pair:
            _add_four(sums, place + count + k, count - k, (b0, b1, b2, b3))


@helper
def subtract_center(work: Floats, width: int, centers: Floats, cluster: int) -> int:
    """Write the samples less one center after the features, and return where they start."""
    clusters, features = centers.shape
    for k in range(features):
        line, center = features_at(clusters) + k * LINE, at(centers, cluster * features + k)
        for j in range(line, line + width, WIDE):
            store(work, j + features * LINE, wide(work, j) - center)
    return features_at(clusters) + features * LINE
