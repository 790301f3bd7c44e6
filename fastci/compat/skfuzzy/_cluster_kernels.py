"""A step of scikit-fuzzy's c-means, which holds distances and memberships off 0, on `FuzzyCMeans`'s tiles."""

import math

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, iota, load_first, maximum, minimum, store, store_first, where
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
    power,
    wide,
)

EPSILON = 2.0**-52
OBJECTIVE, CHANGE, PULLS = range(3)  # Places in the sums.


@helper
def _recall(work: Floats, start: int, count: int, u: Floats, m: float) -> None:
    """Bring the last memberships into the tile as pulls. The weights get 0 for what only fills the tile."""
    clusters, samples = u.shape
    for j in range(0, filled(count), WIDE):
        weight, total = where(iota(work, WIDE) < float(count - j), constant(1.0), 0.0), constant(0.0)
        for i in range(clusters):
            degree = load_first(u, i * samples + start + j, WIDE, count - j)
            store(work, FIRST + i * CLUSTER + PULL + j, degree)
            total += degree
        inverse = where(total > 0, 1 / total, 0.0)
        for place in places(j, clusters):
            store(work, place + PULL, weight * power(maximum(wide(work, place + PULL) * inverse, EPSILON), m))
        store(work, WEIGHT + j, weight)


@helper
def _compare(work: Floats, width: int, clusters: int, m: float, floor: float, sums: Floats) -> None:
    """Add up the objective, and find the new memberships but for a factor, which goes to the costs' line."""
    objective = constant(0.0)
    for j in range(0, width, WIDE):
        nearest, farthest, total = constant(math.inf), constant(0.0), constant(0.0)
        for place in places(j, clusters):
            square = maximum(wide(work, place), floor)
            nearest, farthest = minimum(square, nearest), maximum(square, farthest)
            objective += wide(work, place + PULL) * square
        nearest = maximum(farthest * EPSILON**2, nearest)
        for place in places(j, clusters):
            ratio = where(wide(work, place) > nearest, nearest / wide(work, place), 1.0)
            share = power(ratio, 1 / (m - 1))
            store(work, place + PULL, ratio)
            store(work, place + DEGREE, share)
            total += share
        store(work, COST + j, 1 / total)
    add(sums, OBJECTIVE, objective)


@helper
def _renew(work: Floats, start: int, count: int, u: Floats, m: float, sums: Floats) -> None:
    """Store the new memberships, add up their squared changes, and find their pulls."""
    (clusters, samples), changes, least = u.shape, constant(0.0), EPSILON**m
    for j in range(0, filled(count), WIDE):
        largest, weight = wide(work, COST + j), wide(work, WEIGHT + j)
        factor = power(largest, m - 1)
        for i in range(clusters):
            place, entry = FIRST + i * CLUSTER + j, i * samples + start + j
            degree = wide(work, place + DEGREE) * largest
            change = weight * degree - load_first(u, entry, WIDE, count - j)
            changes += change * change
            store_first(u, entry, degree, count - j)
            store(work, place + PULL, weight * maximum(degree * wide(work, place + PULL) * factor, least))
    add(sums, CHANGE, changes)


@kernel
def step(
    start: int,
    stop: int,
    X: Floats,
    frame: Floats,
    centers: Floats,
    route: Ints,
    squares: Floats,
    floor: float,
    m: float,
    renew: bool,
    u: Floats,
    sums: Floats,
    work: Floats,
) -> None:
    """If `renew`, replace `u`, of shape (clusters, samples). Then add up what gives the next centers.

    `route` has the stages that read, measure and add pulls. Unless `squares` is empty, it has the squared
    distances, in the shape of `u`.
    """
    clusters, samples = u.shape
    for first in range(start, stop, TILE):
        count = min(TILE, stop - first)
        width = filled(count)
        call(at(route, 0), work, clusters, X, first, count, frame)
        mode = flush_subnormals()
        _recall(work, first, count, u, m)
        if renew:
            for i in range(len(squares)):
                for j in range(0, width, WIDE):
                    square = load_first(squares, i * samples + first + j, WIDE, count - j)
                    store(work, FIRST + i * CLUSTER + j, square)
            if not len(squares):
                call(at(route, 1), work, width, centers, frame)
            _compare(work, width, clusters, m, floor, sums)
            _renew(work, first, count, u, m, sums)
        call(at(route, 2), work, width, centers, sums[PULLS:])
        restore_subnormals(mode)
