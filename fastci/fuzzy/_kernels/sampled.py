"""Defuzzifiers on a grid.

Arguments: the default, a count, and for each point its y, its weight, the number of sets that are not 0
there, and for each of those its height's register and its degree. With several implications, a point has all
that once for each.
"""

import functools
from collections.abc import Callable

from fastci._core.compiler import helper
from fastci._core.lanes import convert, maximum, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.machine import Operation, keep, operand, real, word
from fastci.fuzzy._kernels.norms import Key


@functools.cache
def _sampler(
    implications: tuple[Key, ...], aggregation: Key
) -> Callable[[Ints, int, Floats, Lanes], tuple[Lanes, int]]:
    aggregate = norms.aggregation(aggregation)
    if len(implications) > 1:
        first, others = _sampler(implications[:1], aggregation), _sampler(implications[1:], aggregation)

        @helper
        def degree_under_all(code: Ints, point: int, registers: Floats, zero: Lanes) -> tuple[Lanes, int]:
            degree, point = first(code, point, registers, zero)
            more, point = others(code, point, registers, zero)
            return aggregate(degree, more), point

        return degree_under_all

    imply, neutral = norms.implication(implications[0]), float(aggregation == "min")

    @helper
    def degree_at(code: Ints, point: int, registers: Floats, zero: Lanes) -> tuple[Lanes, int]:
        """Return the output set's degree at a point, and the place of the next point."""
        degree, entry = splat(neutral, zero), point + 3
        for _ in range(word(code, point + 2)):
            height = operand(code, entry, registers, zero)
            degree = aggregate(degree, imply(height, splat(real(code, entry + 1), zero)))
            entry += 2
        return degree, entry

    return degree_at


@functools.cache
def degrees_on_grid(implications: tuple[Key, ...], aggregation: Key) -> Operation:
    """Return the operation that fills a register for each point. The first stands in the default's place."""
    degree_at = _sampler(implications, aggregation)

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        point = here + 2
        for index in range(word(code, here + 1)):
            degree, point = degree_at(code, point, registers, zero)
            keep(registers, word(code, here) + index, degree)
        return zero

    return operation


@functools.cache
def on_grid(method: str, implications: tuple[Key, ...], aggregation: Key) -> Operation:
    """Return the operation for "centroid", "bisector", "mean_of_maxima" or "first_of_maxima"."""
    degree_at = _sampler(implications, aggregation)

    @helper
    def integrals(code: Ints, here: int, registers: Floats, zero: Lanes) -> tuple[Lanes, Lanes]:
        area, moment, point = zero, zero, here + 2
        for _ in range(word(code, here + 1)):
            y, weight = real(code, point), real(code, point + 1)
            degree, point = degree_at(code, point, registers, zero)
            area += degree * weight
            moment += degree * (weight * y)
        return area, moment

    @helper
    def centroid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        area, moment = integrals(code, here, registers, zero)
        return where(area > 0, moment / area, real(code, here))

    @helper
    def bisector(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        half = convert(0.5, zero) * integrals(code, here, registers, zero)[0]
        area, answer, point = zero, splat(real(code, here), zero), here + 2
        for _ in range(word(code, here + 1)):
            answer, weight = where(area < half, real(code, point), answer), real(code, point + 1)
            degree, point = degree_at(code, point, registers, zero)
            area += degree * weight
        return answer

    averages = method == "mean_of_maxima"

    @helper
    def maxima(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        top, total, count, point, one = zero, zero, zero, here + 2, convert(1, zero)
        for _ in range(word(code, here + 1)):
            y = real(code, point)
            degree, point = degree_at(code, point, registers, zero)
            higher, tied = degree > top, (degree == top) & averages
            total = where(higher, y, where(tied, total + y, total))
            count = where(higher, one, where(tied, count + one, count))
            top = maximum(top, degree)
        return where(top > 0, total / count, real(code, here))

    return {"centroid": centroid, "bisector": bisector}.get(method, maxima)
