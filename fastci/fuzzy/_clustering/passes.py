"""Passes over a block of rows, tile by tile.

`route` holds addresses: that of `stages.read`, that of the distance, and then those of the pass's own stages.
"""

import math

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, convert, load_first, maximum, minimum, put, store, store_first, where
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._clustering.tiles import (
    CLUSTER,
    COST,
    DEGREE,
    FIRST,
    PULL,
    TILE,
    WEIGHT,
    WIDE,
    add,
    constant,
    filled,
    places,
    wide,
)


@kernel
def extend(start: int, stop: int, X: Floats, bounds: Floats) -> None:
    """Lower `bounds[0]` and raise `bounds[1]` to cover the rows. NaN in `bounds[2]` marks NaN or inf."""
    features = X.shape[1]
    for first in range(start, stop, TILE):
        for k in range(0, features, 8):
            count = features - k
            low, high = load_first(bounds, k, 8, count), load_first(bounds, features + k, 8, count)
            faults = load_first(bounds, 2 * features + k, 8, count)
            for row in range(first, min(first + TILE, stop)):
                x = load_first(X, row * features + k, 8, count)
                low, high, faults = minimum(x, low), maximum(x, high), faults + (x - x)
            store_first(bounds, k, low, count)
            store_first(bounds, features + k, high, count)
            store_first(bounds, 2 * features + k, faults, count)


@helper
def measure(
    work: Floats,
    X: Floats,
    start: int,
    count: int,
    frame: Floats,
    centers: Floats,
    shapes: Floats,
    route: Ints,
) -> None:
    """Fill a tile with samples and their squared distances."""
    call(at(route, 0), work, len(centers), X, start, count, frame)
    call(at(route, 1), work, filled(count), centers, shapes)


@helper
def _weigh(work: Floats, weights: Floats, start: int, count: int) -> None:
    for j in range(0, filled(count), WIDE):
        if len(weights):
            store(work, WEIGHT + j, load_first(weights, start + j, WIDE, count - j))
        else:
            store(work, WEIGHT + j, constant(1.0))
    for j in range(count, filled(count)):
        put(work, WEIGHT + j, 0.0)


@helper
def _report(work: Floats, clusters: int, start: int, count: int, degrees: Floats, labels: Ints) -> None:
    if len(degrees):
        for j in range(count):
            for i in range(clusters):
                put(degrees, (start + j) * clusters + i, at(work, FIRST + DEGREE + i * CLUSTER + j))
    if len(labels):
        for j in range(0, count, WIDE):
            best, label = constant(-1.0), constant(0.0)
            for i in range(clusters):
                degree = wide(work, FIRST + DEGREE + i * CLUSTER + j)
                best, label = maximum(degree, best), where(degree > best, float(i), label)
            store_first(labels, start + j, convert(label, np.int64), count - j)


@kernel
def sweep(
    start: int,
    stop: int,
    X: Floats,
    weights: Floats,
    frame: Floats,
    centers: Floats,
    shapes: Floats,
    numbers: Floats,
    route: Ints,
    degrees: Floats,
    labels: Ints,
    sums: Floats,
    work: Floats,
) -> None:
    """Apply the rule at `route[2]`, with its `numbers`, and add the samples' costs to `sums[0]`.

    The rest of the route is pairs: a stage, and the place in `sums` from which it adds. An empty `weights`
    stands for ones, and empty `degrees` or `labels` are not filled in.
    """
    clusters = len(centers)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        width, cost = filled(count), constant(0.0)
        measure(work, X, first, count, frame, centers, shapes, route)
        mode = flush_subnormals()
        call(at(route, 2), work, width, centers, numbers)
        _weigh(work, weights, first, count)
        for j in range(0, width, WIDE):
            weight = wide(work, WEIGHT + j)
            cost += weight * wide(work, COST + j)
            if len(weights) or count < width:
                for place in places(j, clusters):
                    store(work, place + PULL, wide(work, place + PULL) * weight)
        add(sums, 0, cost)
        for k in range(3, len(route), 2):
            call(at(route, k), work, width, centers, sums[at(route, k + 1) :])
        restore_subnormals(mode)
        _report(work, clusters, first, count, degrees, labels)


@kernel
def write_distances(
    start: int,
    stop: int,
    X: Floats,
    frame: Floats,
    centers: Floats,
    shapes: Floats,
    route: Ints,
    scale: float,
    out: Floats,
    unused: Floats,
    work: Floats,
) -> None:
    clusters = len(centers)
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        measure(work, X, first, count, frame, centers, shapes, route)
        for j in range(0, count, WIDE):
            for place in places(j, clusters):
                store(work, place, math.sqrt(wide(work, place)) / scale)
        for j in range(count):
            for i in range(clusters):
                put(out, (first + j) * clusters + i, at(work, FIRST + i * CLUSTER + j))


@kernel
def try_centers(
    start: int,
    stop: int,
    X: Floats,
    weights: Floats,
    frame: Floats,
    centers: Floats,
    route: Ints,
    keep: bool,
    costs: Floats,
    sums: Floats,
    work: Floats,
) -> None:
    """Add up what the samples' weighted `costs` would be with each one of the centers; `keep` stores them."""
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        measure(work, X, first, count, frame, centers, frame, route)
        _weigh(work, weights, first, count)
        for i in range(len(centers)):
            total = constant(0.0)
            for j in range(0, count, WIDE):
                cost = wide(work, FIRST + i * CLUSTER + j) * wide(work, WEIGHT + j)
                cost = minimum(cost, load_first(costs, first + j, WIDE, count - j))
                total += cost
                if keep:
                    store_first(costs, first + j, cost, count - j)
            add(sums, i, total)
