"""Membership functions and hedges, as operations. The first argument of each is the register of x."""

import math

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import convert, exp_clamped, maximum, minimum, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import operand, real, word
from fastci.fuzzy._kernels.norms import negation


@helper
def _edges(code: Ints, here: int, x: Lanes) -> tuple[Lanes, Lanes]:
    """Return the rising and the falling line of a, b, c, d, slope up, slope down; below 0 or NaN outside."""
    rise = where(x >= real(code, here + 1), convert(1, x), (x - real(code, here)) * real(code, here + 4))
    fall = where(x <= real(code, here + 2), convert(1, x), (real(code, here + 3) - x) * real(code, here + 5))
    return rise, fall


@helper
def _round_off(x: Lanes) -> Lanes:
    """Return the two parabolas that lead from 0 to 1."""
    return where(x <= 0.5, (x + x) * x, negation(convert(2, x) * negation(x) * negation(x)))


@helper
def trapezoid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    rise, fall = _edges(code, here + 1, operand(code, here, registers, zero))
    return minimum(maximum(rise, zero), maximum(fall, zero))


@helper
def pi_shape(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    rise, fall = _edges(code, here + 1, operand(code, here, registers, zero))
    return _round_off(maximum(rise, zero)) * _round_off(maximum(fall, zero))


@helper
def piecewise(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: the first degree, a count, and each point's x, degree, degree at x itself and next slope."""
    x, degree = operand(code, here, registers, zero), splat(real(code, here + 1), zero)
    for point in range(here + 3, here + 3 + 4 * word(code, here + 2), 4):
        past, slope = x - real(code, point), real(code, point + 3)
        line = real(code, point + 1) + (past * slope if slope != 0 else zero)  # x may be infinite.
        degree = where(past > 0, line, where(past == 0, real(code, point + 2), degree))
    return minimum(maximum(degree, zero), convert(1, x))


@helper
def long_piecewise(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Do the same by a binary search for the last point that is not beyond x."""
    x, left = operand(code, here, registers, zero), word(code, here + 2)
    point = convert(convert(zero, np.int32), np.int64) + (here + 3)
    while left > 1:
        half = left >> 1
        point = where(x >= real(code, point + 4 * half), point + 4 * half, point)
        left -= half
    past, slope = x - real(code, point), real(code, point + 3)
    line = real(code, point + 1) + where(slope != 0, past * slope, zero)
    degree = where(past > 0, line, where(past == 0, real(code, point + 2), real(code, here + 1)))
    return minimum(maximum(degree, zero), convert(1, x))


@helper
def _decay(exponent: Lanes) -> Lanes:
    """Return exp(-exponent), or 0 where that is subnormal: such numbers are slow and have few digits."""
    limit = convert(86 if convert(1e-60, exponent) == 0 else 700, exponent)  # The test is for float32.
    return where(exponent < limit, exp_clamped(-exponent), convert(0, exponent))


@helper
def _falloff(x: Lanes) -> Lanes:
    return convert(1, x) / (convert(1, x) + x)


@helper
def gaussian(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: mean, 1 / sigma."""
    z = (operand(code, here, registers, zero) - real(code, here + 1)) * real(code, here + 2)
    return _decay(convert(0.5, zero) * z * z)


@helper
def two_sided_gaussian(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: those of `gaussian` for the left side, then for the right."""
    x = operand(code, here, registers, zero)
    left = minimum(x - real(code, here + 1), zero) * real(code, here + 2)
    right = maximum(x - real(code, here + 3), zero) * real(code, here + 4)
    return _decay(convert(0.5, zero) * (left * left + right * right))


@helper
def _raised(x: Lanes, exponent: float) -> Lanes:
    return math.exp(exponent * math.log(x))


@helper
def bell(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: center, 1 / width, exponent."""
    z = (operand(code, here, registers, zero) - real(code, here + 1)) * real(code, here + 2)
    return _falloff(_raised(abs(z), real(code, here + 3)))


@helper
def _logistic(code: Ints, here: int, x: Lanes) -> Lanes:
    """Return the sigmoid of a center and a slope."""
    return _falloff(math.exp((real(code, here) - x) * real(code, here + 1)))


@helper
def sigmoid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    return _logistic(code, here + 1, operand(code, here, registers, zero))


@helper
def sigmoid_product(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    x = operand(code, here, registers, zero)
    return _logistic(code, here + 1, x) * _logistic(code, here + 3, x)


@helper
def sigmoid_difference(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    x = operand(code, here, registers, zero)
    first = (x - real(code, here + 1)) * real(code, here + 2)
    second = (x - real(code, here + 3)) * real(code, here + 4)
    # Where both are near 1 their complements are subtracted, which keeps the tail's digits.
    sign = where(first + second > 0, splat(1.0, zero), splat(-1.0, zero))
    return abs(_falloff(math.exp(sign * first)) - _falloff(math.exp(sign * second)))


@helper
def cosine(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: center, 1 / width."""
    z = (operand(code, here, registers, zero) - real(code, here + 1)) * real(code, here + 2)
    half_wave = math.sin(convert(math.pi, z) * maximum(convert(0.5, z) - abs(z), zero))
    return half_wave * half_wave


@helper
def spike(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: center, rate of decay."""
    return _decay(abs(operand(code, here, registers, zero) - real(code, here + 1)) * real(code, here + 2))


@helper
def concave(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Arguments: end, 1 / (end - inflection)."""
    short = (real(code, here + 1) - operand(code, here, registers, zero)) * real(code, here + 2)
    return _falloff(maximum(short, zero))


# Hedges, whose x is a degree


@helper
def complement(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    return negation(operand(code, here, registers, zero))


@helper
def scaled(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    return operand(code, here, registers, zero) * real(code, here + 1)


@helper
def power(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    x, exponent = operand(code, here, registers, zero), real(code, here + 1)
    if exponent == 2:
        return x * x
    return math.sqrt(x) if exponent == 0.5 else _raised(x, exponent)


@helper
def sharpened(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    return _round_off(operand(code, here, registers, zero))


@helper
def softened(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """The inverse of `sharpened`."""
    x = operand(code, here, registers, zero)
    root = math.sqrt(convert(0.5, x) * minimum(x, negation(x)))
    return where(x <= 0.5, root, negation(root))
