"""Exact centroids of sets that change with each candidate.

The operations take the arguments of `envelope_centroid`: the default, the origin and unit of y, a count, and
for each cell its low end, its length, a count, and for each line its height's register and its degrees at
both ends. A cell's lines do not cross, and the highest comes first.
"""

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import bitcast, maximum, minimum, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import operand, real, word
from fastci.hybrid._evolve.kernels.genes import shoulders, sort


def most_cells(sets: int) -> int:
    """Return twice as many as there can be where rounding plays no part: two sets cross four times."""
    return 4 * sets + 2 + 4 * sets * sets


def room_for_cells(sets: int) -> int:
    """Return the scratch that `write_cells` needs."""
    return 7 * sets + 2


@helper
def put_real(code: Ints, here: int, value: float) -> None:
    code[here] = bitcast(value, np.int64)


@helper
def _under(start: float, end: float, height: Lanes) -> tuple[Lanes, Lanes]:
    """Return the area under a line that is cut at a height, and its moment about a unit cell's middle."""
    bottom, rise = min(start, end), abs(end - start)
    reach = minimum(maximum(height - bottom, 0.0), rise)
    share = reach * (1 / rise if rise > 1e-300 else 0.0)
    side = 0.25 if end > start else -0.25
    return minimum(height, bottom) + reach * (1.0 - 0.5 * share), reach * share * (side - side / 1.5 * share)


@helper
def _center(code: Ints, here: int, area: Lanes, moment: Lanes) -> Lanes:
    return where(area > 0, real(code, here + 1) + real(code, here + 2) * (moment / area), real(code, here))


@helper
def cut_centroid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """For min and max. A line adds what lies under it between its height and the greatest before it."""
    area, moment, cell = zero, zero, here + 4
    for _ in range(word(code, here + 3)):
        low, length, first = real(code, cell), real(code, cell + 1), cell + 3
        cell, top = first + 3 * word(code, cell + 2), operand(code, first, registers, zero)
        mass, skew = _under(real(code, first + 1), real(code, first + 2), top)
        for line in range(first + 3, cell, 3):
            start, end = real(code, line + 1), real(code, line + 2)
            old = _under(start, end, top)
            top = maximum(top, operand(code, line, registers, zero))
            new = _under(start, end, top)
            mass, skew = mass + (new[0] - old[0]), skew + (new[1] - old[1])
        area += length * mass
        moment += mass * (length * (low + length / 2)) + skew * (length * length)
    return _center(code, here, area, moment)


@helper
def summed_centroid(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """For product and sum."""
    area, moment, cell = zero, zero, here + 4
    for _ in range(word(code, here + 3)):
        low, length, first = real(code, cell), real(code, cell + 1), cell + 3
        cell = first + 3 * word(code, cell + 2)
        for line in range(first, cell, 3):
            start, end = real(code, line + 1), real(code, line + 2)
            height, mass = operand(code, line, registers, zero), length * (start + end) / 2
            area += height * mass
            moment += height * (mass * (low + length / 2) + length * length * (end - start) / 12)
    return _center(code, here, area, moment)


@helper
def _lines_in(low: float, high: float, corners: Floats, heights: Floats, lines: Floats) -> int:
    """List the register and the two degrees of each set that holds between two neighboring corners."""
    count = 0
    for term in range(len(heights)):
        a, b, c, d = shoulders(corners, term)
        if heights[term] and a <= low and high <= d:
            start = end = 1.0
            if high <= b:
                start, end = (low - a) / (b - a), (high - a) / (b - a)
            elif low >= c:
                start, end = (d - low) / (d - c), (d - high) / (d - c)
            lines[count], lines[count + 1], lines[count + 2], count = heights[term], start, end, count + 3
    return count


@helper
def _next_crossing(lines: Floats, after: float) -> float:
    """Return the share of the way at which two lines next cross, or 1."""
    nearest = 1.0
    for i in range(0, len(lines), 3):
        for j in range(0, i, 3):
            lead, lag = lines[i + 1] - lines[j + 1], lines[j + 2] - lines[i + 2]
            if lead * lag > 0 and after < lead / (lead + lag) < nearest:
                nearest = lead / (lead + lag)
    return nearest


@helper
def _write_lines(code: Ints, first: int, lines: Floats, left: float, right: float) -> None:
    """Write the parts between two shares of the way, from the highest down."""
    for i in range(0, len(lines), 3):
        rise, here = lines[i + 2] - lines[i + 1], first + i
        start, end = lines[i + 1] + left * rise, lines[i + 1] + right * rise
        while here > first and real(code, here - 2) + real(code, here - 1) < start + end:
            code[here], code[here + 1], code[here + 2] = code[here - 3], code[here - 2], code[here - 1]
            here -= 3
        code[here] = int(lines[i])
        put_real(code, here + 1, start)
        put_real(code, here + 2, end)


@helper
def write_cells(
    code: Ints, here: int, low: float, high: float, corners: Floats, heights: Floats, room: Floats
) -> int:
    """Write the arguments after the default, and return their end. An unused set's register is 0."""
    sets, center, span = len(heights), (low + high) / 2, high - low
    ends, lines, cells, cell = room[: 4 * sets + 2], room[4 * sets + 2 :], 0, here + 3
    ends[0], ends[4 * sets + 1] = low, high
    for i in range(4 * sets):
        ends[1 + i] = min(max(corners[i], low), high) if heights[i // 4] else low
    sort(ends)
    for i in range(len(ends) - 1):
        length, left = ends[i + 1] - ends[i], 0.0
        count = _lines_in(ends[i], ends[i + 1], corners, heights, lines) if length > 0 else 0
        while count and left < 1:
            right = _next_crossing(lines[:count], left) if cells < 4 * sets * sets else 1.0
            put_real(code, cell, (ends[i] - center + left * length) / span)
            put_real(code, cell + 1, (right - left) * length / span)
            code[cell + 2] = count // 3
            _write_lines(code, cell + 3, lines[:count], left, right)
            cells, cell, left = cells + 1, cell + 3 + count, right
    put_real(code, here, center)
    put_real(code, here + 1, span)
    code[here + 2] = cells
    return cell
