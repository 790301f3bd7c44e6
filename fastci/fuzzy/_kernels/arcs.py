"""Round membership functions, sets under a height, and the inverses of monotone sets, as operations."""

import functools
import math

from fastci._core.compiler import helper
from fastci._core.lanes import convert, maximum, minimum
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import Operation, operand, real, word
from fastci.fuzzy._kernels.norms import negation


@helper
def _circle(share: Lanes) -> Lanes:
    """Return a unit circle's height at that share of the way from its edge to its center."""
    return math.sqrt(share * (convert(2, share) - share))


@helper
def arcs(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: x, and for each of two sides its foot and 1 / the way from there to the top."""
    x = operand(code, here, registers, zero)
    first = (x - real(code, here + 1)) * real(code, here + 2)
    second = (x - real(code, here + 3)) * real(code, here + 4)
    return _circle(minimum(maximum(minimum(first, second), zero), convert(1, x)))


@functools.cache
def under_height(operation: Operation) -> Operation:
    """Return a membership function times a height, which is the last word of the record."""

    @helper
    def lowered(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        return operation(code, here, registers, zero) * real(code, here - 3 + word(code, here - 2))

    return lowered


# Inverses, whose x is a degree


@helper
def stretched(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: x, an origin and a unit."""
    return real(code, here + 1) + operand(code, here, registers, zero) * real(code, here + 2)


@helper
def share_of(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: x and a height."""
    return minimum(operand(code, here, registers, zero) / real(code, here + 1), convert(1, zero))


@helper
def odds_against(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    x = operand(code, here, registers, zero)
    return negation(x) / x


@helper
def logit(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    x = operand(code, here, registers, zero)
    return math.log(x / negation(x))


@helper
def chord(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Return how far from its center a unit circle has the height x."""
    return _circle(negation(operand(code, here, registers, zero)))
