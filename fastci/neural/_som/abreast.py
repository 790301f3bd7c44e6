"""The nearest of a few short units. The lanes are rows, and every unit is measured."""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, minimum, put, store_first, where, zeros
from fastci._core.typing import Floats, Ints, Lanes

ROWS = 32


@helper
def _every_eighth(columns: Floats, unit: Floats, scale: float, first: int) -> Lanes:
    total = zeros(columns, ROWS)
    for k in range(first, len(unit), 8):
        gaps = (load(columns, k * ROWS, ROWS) - at(unit, k)) * scale
        total += gaps * gaps
    return total


@helper
def _every_second(columns: Floats, unit: Floats, scale: float, k: int) -> Lanes:
    """Add in the order of `squared_distance`, so that a row has one winner however it is sought."""
    some = _every_eighth(columns, unit, scale, k) + _every_eighth(columns, unit, scale, k + 4)
    return some + (_every_eighth(columns, unit, scale, k + 2) + _every_eighth(columns, unit, scale, k + 6))


@kernel
def find_abreast(
    start: int,
    stop: int,
    X: Floats,
    weights: Floats,
    scale: float,
    units: Ints,
    distances: Floats,
    columns: Floats,
) -> None:
    """`columns` is room for `ROWS` values of each feature. A row with NaN is infinitely far away."""
    size = X.shape[1]
    for first in range(start, stop, ROWS):
        count = minimum(ROWS, stop - first)
        for k in range(size):
            for row in range(count):
                put(columns, k * ROWS + row, at(X, (first + row) * size + k))
        best, least = zeros(units, ROWS), zeros(columns, ROWS) + np.inf
        for unit in range(len(weights)):
            vector = weights[unit]
            squared = _every_second(columns, vector, scale, 0) + _every_second(columns, vector, scale, 1)
            best, least = where(squared < least, unit, best), minimum(squared, least)
        store_first(units, first, best, count)
        store_first(distances, first, math.sqrt(least) / scale, count)
