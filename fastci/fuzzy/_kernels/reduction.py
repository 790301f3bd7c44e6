"""Type 2: the operations that reduce an output to an interval, and the extended minimum and maximum."""

import functools

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import any_lane, maximum, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.machine import FIRST_INPUT, Operation, fetch, operand, real, word

MARGIN = 2.0**-42  # Of the largest value; well above the rounding of a mean.


@helper
def affine(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: a count, an intercept, and that many coefficients of the first inputs."""
    value = splat(real(code, here + 1), zero)
    for j in range(word(code, here)):
        value += fetch(registers, FIRST_INPUT + j, zero) * real(code, here + 2 + j)
    return value


@helper
def middle(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: two registers."""
    return 0.5 * operand(code, here, registers, zero) + 0.5 * operand(code, here + 1, registers, zero)


@functools.cache
def implied(implication: norms.Key, aggregation: norms.Key) -> Operation:
    """Return the operation for an output set's degree at a point. Arguments: a count, (register, degree)s."""
    imply, aggregate = norms.t_norm(implication), norms.aggregation(aggregation)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        total = zero
        for pair in range(here + 1, here + 1 + 2 * word(code, here), 2):
            degree = splat(real(code, pair + 1), zero)
            total = aggregate(total, imply(operand(code, pair, registers, zero), degree))
        return total

    return operation


@helper
def extreme_mean(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Return the least weighted mean of values, or for the sign -1 the greatest, over intervals of weights.

    Arguments: the default, the sign, a count, and for each item the registers of its value and of its least
    and greatest weight.

    This is Karnik and Mendel's iteration, which needs no order among the values. It switches weights a
    margin below the mean: a heavy value that rounding puts on the wrong side would otherwise stall it.
    """
    sign, first, end = real(code, here + 1), here + 3, here + 3 + 3 * word(code, here + 2)
    total, weights, largest = zero, zero, zero
    for item in range(first, end, 3):
        value, weight = sign * operand(code, item, registers, zero), operand(code, item + 2, registers, zero)
        total, weights = total + weight * value, weights + weight
        largest = maximum(largest, where(weight > 0, abs(value), zero))
    fired, mean = weights > 0, total / weights
    for _ in range(word(code, here + 2)):
        switch, total, weights = mean - MARGIN * largest, zero, zero
        for item in range(first, end, 3):
            value = sign * operand(code, item, registers, zero)
            least, most = operand(code, item + 1, registers, zero), operand(code, item + 2, registers, zero)
            weight = where(value < switch, most, least)
            total, weights = total + weight * value, weights + weight
        lower = total / weights
        if not any_lane(lower < switch):
            break
        mean = where(lower < switch, lower, mean)
    return where(fired, sign * mean, real(code, here))


@kernel
def extended(start: int, stop: int, a: Floats, b: Floats, step: int, out: Floats) -> None:
    """Extend the maximum of levels to rows of grades, or for the step -1 the minimum.

    A level is the maximum if one set has it and the other has any level up to it, so running maxima suffice.
    """
    levels = a.shape[1]
    for row in range(start, stop):
        best_a = best_b = 0.0
        for i in range(levels):
            level = i if step > 0 else levels - 1 - i
            best_a, best_b = max(best_a, a[row, level]), max(best_b, b[row, level])
            out[row, level] = max(min(a[row, level], best_b), min(b[row, level], best_a))
