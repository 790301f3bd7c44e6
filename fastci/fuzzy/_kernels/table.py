"""Firing a rule table in which at most two neighboring terms of each input hold at once.

Of all the rules, only the 2**inputs at the corners of a row's cell can fire.

    arguments = first register to fill, a count, number of cells, first of 1 + 2**inputs spare registers,
                number of inputs, axes, the corners' offsets in a plane, planes
    axis      = stride in a plane, number of terms, their registers

A plane has one number for each cell, which keeps the reads of neighboring GPU threads close. The first plane
holds the rules' weights.
"""

import functools
from collections.abc import Callable

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import at, bitcast, convert, put, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.machine import (
    FIRST_INPUT,
    Operation,
    fetch,
    keep,
    operand,
    place,
    real,
    rows_in,
    word,
)
from fastci.fuzzy._kernels.norms import Key

_FIRST, _COUNT, _CELLS, _SPARE, _INPUTS, _AXES = range(6)


@helper
def to_register(cell: Lanes) -> Lanes:
    """Return cells' numbers as a register holds them: as integers, so that no row's loop converts one."""
    return bitcast(convert(convert(cell, np.int32), np.int64), np.float64)


@helper
def from_register(held: Lanes) -> Lanes:
    """Undo `to_register`, to integers."""
    return bitcast(held, np.int64)


@helper
def _neighbors(code: Ints, axis: int, registers: Floats, zero: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the offset of the lower of an input's two terms that may hold, and both their degrees."""
    below, stride = operand(code, axis + 2, registers, zero), real(code, axis)
    offset, passed, lower, upper = zero, zero, below, zero
    for term in range(1, word(code, axis + 1)):
        degree = operand(code, axis + 2 + term, registers, zero)
        holds = degree > 0
        offset, lower, upper = (
            where(holds, passed, offset),
            where(holds, below, lower),
            where(holds, degree, upper),
        )
        passed, below = passed + stride, degree
    return offset, lower, upper


@functools.cache
def _corner_finder(conjunction: Key) -> Callable[[Ints, int, Floats, Lanes], tuple[int, int]]:
    conjoin = norms.t_norm(conjunction)

    @helper
    def find_corners(code: Ints, here: int, registers: Floats, zero: Lanes) -> tuple[int, int]:
        """Put the cell and its corners' truths into the spare registers. Return where the offsets lie."""
        cell, truths, corners, axis = zero, word(code, here + _SPARE) + 1, 1, here + _AXES
        keep(registers, truths, splat(1.0, zero))
        for _ in range(word(code, here + _INPUTS)):
            offset, lower, upper = _neighbors(code, axis, registers, zero)
            for corner in range(truths, truths + corners):
                so_far = fetch(registers, corner, zero)
                keep(registers, corner, conjoin(so_far, lower))
                keep(registers, corner + corners, conjoin(so_far, upper))
            cell, corners, axis = cell + offset, 2 * corners, axis + 2 + word(code, axis + 1)
        keep(registers, truths - 1, to_register(cell))
        return axis, axis + corners

    return find_corners


@functools.cache
def fire_table(conjunction: Key, aggregation: Key) -> Operation:
    """Return the operation that fills `count` registers with heights. The second plane names each rule's."""
    find_corners, aggregate = _corner_finder(conjunction), norms.aggregation(aggregation)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        spare, plane = word(code, here + _SPARE), word(code, here + _CELLS)
        for height in range(word(code, here + _COUNT)):
            keep(registers, word(code, here + _FIRST) + height, zero)
        offsets, table = find_corners(code, here, registers, zero)
        for corner in range(table - offsets):
            origin, truths = table + word(code, offsets + corner), place(spare + 1 + corner, zero)
            for row in range(rows_in(zero)):
                rule = origin + from_register(at(registers, place(spare, zero) + row))
                target, truth = place(word(code, rule + plane), zero) + row, at(registers, truths + row)
                put(registers, target, aggregate(at(registers, target), truth * real(code, rule)))
        return zero

    return operation


@functools.cache
def weigh_table(conjunction: Key) -> Operation:
    """Return the operation that fills two registers with the sums of weighted functions and of weights.

    The second plane holds the intercepts, and `count` more the coefficients of the first inputs.
    """
    find_corners = _corner_finder(conjunction)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        spare, plane, total, weights = word(code, here + _SPARE), word(code, here + _CELLS), zero, zero
        offsets, table = find_corners(code, here, registers, zero)
        cell = from_register(fetch(registers, spare, zero))
        for corner in range(table - offsets):
            rule = cell + (table + word(code, offsets + corner))
            weight, value = (
                fetch(registers, spare + 1 + corner, zero) * real(code, rule),
                real(code, rule + plane),
            )
            for j in range(word(code, here + _COUNT)):
                value += fetch(registers, FIRST_INPUT + j, zero) * real(code, rule + (2 + j) * plane)
            total += weight * value
            weights += weight
        keep(registers, word(code, here + _FIRST), total)
        keep(registers, word(code, here + _FIRST) + 1, weights)
        return zero

    return operation
