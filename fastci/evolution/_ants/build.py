"""Ants that build tours.

A draw has two stages. The weights of the open cities are summed lane by lane, and a lane is drawn by those
sums; then one of the lane's cities is, by counting its running sums below a point.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from fastci._core.compiler import helper, kernel
from fastci._core.draws import below
from fastci._core.emit import shuffle
from fastci._core.lanes import (
    at,
    convert,
    iota,
    load,
    load_first,
    mask_bits,
    max_lane,
    maximum,
    min_lane,
    minimum,
    put,
    splat,
    store,
    trailing_zeros,
    where,
    zeros,
)
from fastci._core.primitive import Site, Typed, primitive
from fastci._core.typing import Floats, Ints, Lanes, Word
from fastci.evolution._ants.state import LIST_LANES, ROW_LANES, Cities, Colony
from fastci.random import bits, key, uniform

TOGETHER = 8  # Ants take turns, so that the processor works on one while another waits for its sums.


@primitive
def _running_sums(x: types.Type) -> Typed:
    """`_running_sums(x)`: the sum of the lanes up to each."""

    def emit(site: Site) -> Any:
        sums, nothing, shift = site.raw[0], site.llvm_type(x)(None), 1
        while shift < x.count:
            picks = list(range(x.count - shift, 2 * x.count - shift))
            sums, shift = site.builder.fadd(sums, shuffle(site.builder, nothing, sums, picks)), 2 * shift
        return sums

    return x, emit


@helper
def _share(word: Word) -> Any:
    """Return the low 23 bits as a float32 from 0 to below 1."""
    return np.float32(np.int32(word & np.uint64(0x7FFFFF))) * np.float32(2.0**-23)


@helper(inline=False)
def _nearest_open(cities: Cities, city: int, is_open: Floats) -> int:
    n, width = cities.near.shape
    for slot in range(city * width, (city + 1) * width):
        if at(is_open, at(cities.near, slot)):
            return at(cities.near, slot)
    least = splat(math.inf, 16)
    for j in range(0, n, 16):
        lengths = load_first(cities.distances, city * n + j, 16, n - j)
        least = minimum(where(load(is_open, j, 16) > 0, lengths, math.inf), least)
    shortest = min_lane(least)
    for j in range(0, n, 16):
        lengths = load_first(cities.distances, city * n + j, 16, n - j)
        found = mask_bits((load(is_open, j, 16) > 0) & (lengths <= shortest))
        if found:
            return j + trailing_zeros(found)
    return 0


@helper
def _open_of_row(targets: Ints, row: int, j: int, is_open: Floats) -> Lanes:
    return load(is_open, j, ROW_LANES)


@helper
def _open_of_list(targets: Ints, row: int, j: int, is_open: Floats) -> Lanes:
    return at(is_open, convert(load(targets, row + j, LIST_LANES), np.uint32))


@functools.cache
def builder(listed: bool) -> Callable[..., None]:
    """Return the kernel for ants that choose among a list of candidates, or among all cities."""
    open_of, lanes = (_open_of_list, LIST_LANES) if listed else (_open_of_row, ROW_LANES)

    @helper
    def add_up(colony: Colony, row: int, width: int, is_open: Floats, sums: Floats) -> None:
        total = zeros(sums, lanes)
        for j in range(0, width, lanes):
            total += load(colony.weights, row + j, lanes) * open_of(colony.targets, row, j, is_open)
            store(sums, j, total)

    @helper
    def draw(width: int, sums: Floats, word: Word) -> int:
        """Return a slot in the row, or -1 if none is open."""
        total = load(sums, width - lanes, lanes)
        running, possible = _running_sums(total), mask_bits(total > 0)
        # Each running sum rounds in its own way, so an empty lane may seem to add something.
        beyond = mask_bits(running > running[lanes - 1] * _share(word)) & possible
        lane = trailing_zeros(beyond if beyond else possible)
        if width > lanes:
            points, slots = total * _share(word >> np.uint64(32)), iota(np.int32, lanes)
            for j in range(0, width - lanes, lanes):
                slots = where(load(sums, j, lanes) <= points, slots + lanes, slots)
            lane = np.int64(slots[lane & (lanes - 1)])
        return lane if possible else -1

    @helper
    def heaviest(colony: Colony, row: int, width: int, is_open: Floats, sums: Floats) -> int:
        most = zeros(sums, lanes)
        for j in range(0, width, lanes):
            weights = load(colony.weights, row + j, lanes) * open_of(colony.targets, row, j, is_open)
            store(sums, j, weights)
            most = maximum(weights, most)
        top = max_lane(most)
        for j in range(0, width, lanes):
            weights = load(sums, j, lanes)
            found = mask_bits((weights >= top) & (weights > 0))
            if found:
                return j + trailing_zeros(found)
        return -1

    @kernel
    def build_tours(start: int, stop: int, colony: Colony, cities: Cities, scratch: Floats) -> None:
        """`scratch` has 2 * TOGETHER rows of zeros, for the cities padded to a multiple of ROW_LANES."""
        tours, status, exploit = colony.solutions, colony.status, colony.rule.exploit
        n, stream = tours.shape[1], key(status.seed, 0, status.generation, 0)
        width = len(colony.weights) // n
        for first in range(start, stop, TOGETHER):
            count = min(TOGETHER, stop - first)
            for i in range(count):
                for city in range(n):
                    scratch[i, city] = 1
                city = below(bits(stream, (first + i) * n), n)
                tours[first + i, 0], scratch[i, city] = city, 0
            for step in range(1, n):
                for i in range(count):
                    here = at(tours, (first + i) * n + step - 1)
                    add_up(colony, here * width, width, scratch[i], scratch[TOGETHER + i])
                for i in range(count):
                    place, is_open, sums = (first + i) * n + step, scratch[i], scratch[TOGETHER + i]
                    here, word = at(tours, place - 1), bits(stream, place)
                    if exploit > 0 and uniform(word, 0) < exploit:
                        slot = heaviest(colony, here * width, width, is_open, sums)
                    else:
                        slot = draw(width, sums, word)
                    if slot < 0:
                        there = _nearest_open(cities, here, is_open)
                    else:
                        there = at(colony.targets, here * width + slot) if listed else slot
                    put(tours, place, there)
                    put(is_open, there, 0)

    return build_tours


@kernel
def nearest_tours(start: int, stop: int, tours: Ints, cities: Cities, is_open: Floats) -> None:
    """Go on from each row's first city. `is_open` is a row of the scratch of `build_tours`."""
    n = tours.shape[1]
    for row in range(start, stop):
        for city in range(n):
            is_open[city] = 1
        for step in range(1, n):
            is_open[tours[row, step - 1]] = 0
            tours[row, step] = _nearest_open(cities, tours[row, step - 1], is_open)


@kernel
def measure_tours(start: int, stop: int, tours: Ints, distances: Floats, lengths: Floats) -> None:
    n = tours.shape[1]
    for row in range(start, stop):
        total, here = 0.0, tours[row, n - 1]
        for place in range(row * n, (row + 1) * n if n > 1 else 0):
            there = at(tours, place)
            total, here = total + at(distances, here * n + there), there
        lengths[row] = total
