"""Defuzzifiers that have a closed form in the terms' heights."""

from fastci._core.compiler import helper
from fastci._core.lanes import convert, maximum, minimum, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import FIRST_INPUT, fetch, operand, real, word


@helper
def _center_of(code: Ints, here: int, area: Lanes, moment: Lanes) -> Lanes:
    """Arguments: the default, and the origin and unit of y."""
    return where(area > 0, real(code, here + 1) + real(code, here + 2) * (moment / area), real(code, here))


@helper(fuse=True)
def banded_centroid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Add up polynomials in how far heights reach into bands.

    Arguments: the default, the origin and unit of y, a count, and for each band a register, its bottom, its
    thickness, two coefficients of the area and three of the moment.
    """
    area = moment = zero
    for index in range(word(code, here + 3)):
        band = here + 4 + 8 * index
        reach = operand(code, band, registers, zero) - real(code, band + 1)
        h = minimum(maximum(reach, zero), real(code, band + 2))
        area += h * (real(code, band + 3) + h * real(code, band + 4))
        moment += h * (real(code, band + 5) + h * (real(code, band + 6) + h * real(code, band + 7)))
    return _center_of(code, here, area, moment)


@helper
def weighted(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Weigh linear functions of the first few inputs.

    Arguments: the default, whether to divide by the weights' sum, the number of inputs, a count, the first of
    the two registers that `weigh_table` has filled or else 0, and for each function two registers whose
    product is its weight, its intercept and its coefficients.
    """
    inputs, total, weights = word(code, here + 2), zero, zero
    sums = word(code, here + 4)
    if sums != 0:
        total, weights = fetch(registers, sums, zero), fetch(registers, sums + 1, zero)
    for index in range(word(code, here + 3)):
        term = here + 5 + (3 + inputs) * index
        value = splat(real(code, term + 2), zero)
        for j in range(inputs):
            value += fetch(registers, FIRST_INPUT + j, zero) * real(code, term + 3 + j)
        weight = operand(code, term, registers, zero) * operand(code, term + 1, registers, zero)
        total += weight * value
        weights += weight
    return where(weights > 0, total / weights if word(code, here + 1) else total, real(code, here))


@helper
def _scaled_line(code: Ints, entry: int, registers: Floats, zero: Lanes) -> tuple[Lanes, Lanes]:
    height = operand(code, entry, registers, zero)
    return height * real(code, entry + 1), height * real(code, entry + 2)


@helper
def _overtaking(
    code: Ints, first: int, stop: int, registers: Floats, start: Lanes, end: Lanes, zero: Lanes
) -> tuple[Lanes, Lanes, Lanes]:
    """Return the share of a cell after which a line is first overtaken, or 1, and the line that does it."""
    share, next_start, next_end = splat(1.0, zero), start, end
    for entry in range(first, stop, 3):
        other_start, other_end = _scaled_line(code, entry, registers, zero)
        lead = maximum(start - other_start, zero)
        crossing = lead / (lead + (other_end - end))
        sooner = (other_end > end) & (crossing <= share)
        share = where(sooner, crossing, share)
        next_start, next_end = where(sooner, other_start, next_start), where(sooner, other_end, next_end)
    return share, next_start, next_end


@helper
def envelope_centroid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Walk along the greatest of scaled lines. Each that takes over ends higher, so it does so only once.

    Arguments: the default, the origin and unit of y, a count, and for each cell its low end, its length, a
    count, and for each line its height's register and its degrees at both ends.
    """
    area, moment, cell = zero, zero, here + 4
    for _ in range(word(code, here + 3)):
        low, length, first = real(code, cell), real(code, cell + 1), cell + 3
        cell, start, end, left = first + 3 * word(code, cell + 2), zero, zero, zero
        for entry in range(first, cell, 3):
            other_start, other_end = _scaled_line(code, entry, registers, zero)
            start, end = maximum(start, other_start), where(other_start >= start, other_end, end)
        for turn in range(first + 3, cell + 3, 3):
            stop = cell if turn < cell else first  # Nothing can overtake the last.
            right, next_start, next_end = _overtaking(code, first, stop, registers, start, end, zero)
            right = maximum(right, left)
            before, after = start + (end - start) * left, start + (end - start) * right
            width, both = length * (right - left), before + after
            area += width * both
            moment += width * ((low + length * left) * both + width * (both + after) * convert(1 / 3, zero))
            left, start, end = right, next_start, next_end
    return _center_of(code, here, area, moment)
