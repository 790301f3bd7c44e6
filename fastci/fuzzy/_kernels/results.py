"""Operations that weigh values, and those that follow a defuzzifier."""

from fastci._core.compiler import helper
from fastci._core.lanes import at, maximum, minimum, put, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import MISSING, fetch, keep, operand, place, real, rows_in, word


@helper
def weigh_values(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Fill two registers with the sums of weighted values and of weights. A weight of 0 hides any value.

    Arguments: the first of the two, the first of two such sums to start from or else 0, a count, and the
    registers of each weight and value.
    """
    total, weights, sums = zero, zero, word(code, here + 1)
    if sums != 0:
        total, weights = fetch(registers, sums, zero), fetch(registers, sums + 1, zero)
    for pair in range(here + 3, here + 3 + 2 * word(code, here + 2), 2):
        weight = operand(code, pair, registers, zero)
        total += where(weight > 0, weight * operand(code, pair + 1, registers, zero), zero)
        weights += weight
    keep(registers, word(code, here), total)
    keep(registers, word(code, here) + 1, weights)
    return zero


@helper
def if_fired(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: the registers of a value and of the greatest strength, and the default."""
    fired = operand(code, here + 1, registers, zero) > 0
    return where(fired, operand(code, here, registers, zero), real(code, here + 2))


@helper
def settled(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: a value's register, the default that replaces NaN, and the limits to clip to."""
    value = operand(code, here, registers, zero)
    value = where(value != value, real(code, here + 1), value)
    return where(value != value, value, minimum(maximum(value, real(code, here + 2)), real(code, here + 3)))


@helper
def held(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Replace NaN by the last value, in a program that runs in order. A missing row leaves no value.

    Arguments: the value's register, and the first of two that keep whether there is a last value, and that.
    """
    target, source = word(code, here - 1), place(word(code, here), zero)
    known, last = place(word(code, here + 1), zero), place(word(code, here + 1) + 1, zero)
    for row in range(rows_in(zero)):
        value = at(registers, source + row)
        if value == value and at(registers, place(MISSING, zero) + row) == 0:
            put(registers, known, 1.0)
            put(registers, last, value)
        put(registers, place(target, zero) + row, at(registers, last) if at(registers, known) else value)
    return fetch(registers, target, zero)
