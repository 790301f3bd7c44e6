"""Operations for fastci's fuzzy machine on sets that are sampled at the points of a universe.

Which points reach a maximum, and where an area is halved, can turn on the last bit. So degrees are
interpolated in the order of `np.interp`, and no product is fused with a sum on the way to them.

An *outline* describes an output variable, with n points padded to a multiple of `BLOCK`:

    outline = n, padded n, terms, method, most crossings, points, areas, moments, degrees of each term,
              (first block, end of blocks, quiet, first run, end of runs) for each term, runs
    run     = first point, last point

A term rises or falls throughout a *run*, so it meets its cut at most once there. It is *quiet* if it meets
a cut of 0 only at points of the universe. Areas and moments are each point's weights in those integrals.
"""

import functools
import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, bitcast, load, maximum, minimum, put, store, sum_lanes, zeros
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import Operation, fetch, operand, place, real, rows_in, word
from fastci.fuzzy._kernels.norms import Norm

CENTROID, BISECTOR, MEAN, SMALLEST, LARGEST, QUICK_CENTROID = range(6)  # The last needs distinct points.
BLOCK, HEADER, TERM_WORDS = 8, 5, 5
EMPTY = math.inf  # The crisp value of a set with no area.
_LEAST_AREA, _ABOVE_ZERO = float(np.finfo(float).eps), math.ulp(0.0)


@functools.cache
def pairwise(norm: Norm) -> Operation:
    """Return the operation that applies a norm. Arguments: two registers."""

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        return norm(operand(code, here, registers, zero), operand(code, here + 1, registers, zero))

    return operation


@helper
def _degree(code: Ints, points: int, degrees: int, cell: int, x: float) -> float:
    left, low = real(code, points + cell), real(code, degrees + cell)
    if x == left:
        return low
    return (real(code, degrees + cell + 1) - low) / (real(code, points + cell + 1) - left) * (x - left) + low


@helper
def fuzzify(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Fill a register for each term. Arguments: the input, the first register, n, terms, points, degrees."""
    source, target = place(word(code, here), zero), word(code, here + 1)
    n, points = word(code, here + 2), here + 4
    for row in range(rows_in(zero)):
        x, cell, span = at(registers, source + row), 0, n
        while half := span >> 1:
            cell += half * (real(code, points + cell + half) <= x)
            span -= half
        for term in range(word(code, here + 3)):
            degree = _degree(code, points, points + n * (term + 1), cell, x)
            put(registers, place(target + term, zero) + row, degree)
    return zero


@helper(inline=False)
def _crisp(xs: Floats, ys: Floats, n: int, method: int) -> float:
    """Defuzzify the polygon through n points."""
    if method in (CENTROID, BISECTOR):
        area = moment = 0.0
        for i in range(n - 1):
            left, right, low, high = at(xs, i), at(xs, i + 1), at(ys, i), at(ys, i + 1)
            area += 0.5 * (right - left) * (low + high)
            moment += (right - left) * (low * (left + left + right) + high * (left + right + right))
        if method == CENTROID:
            return moment / 6 / max(area, _LEAST_AREA) if n > 1 else xs[0] * ys[0] / max(ys[0], _LEAST_AREA)
        passed = counted = 0.0
        for i in range(n - 1):
            left, width, low, high = at(xs, i), at(xs, i + 1) - at(xs, i), at(ys, i), at(ys, i + 1)
            passed += 0.5 * width * (low + high)
            if passed >= area / 2:
                rest, slope = area / 2 - counted, (high - low) / width
                if low == high:
                    return rest / low + left
                return left - (low - math.sqrt(max(low * low + 2 * slope * rest, 0.0))) / slope
            counted = passed if width != 0 and (low != 0 or high != 0) else 0.0  # As scikit-fuzzy counts.
        return xs[0] if n == 1 else math.nan
    top, first, last, total, count = -1.0, 0.0, 0.0, 0.0, 0
    for i in range(n):
        if at(ys, i) > top:
            top, first, total, count = at(ys, i), at(xs, i), 0.0, 0
        if at(ys, i) == top:
            last, total, count = at(xs, i), total + at(xs, i), count + 1
    return total / count if method == MEAN else first if method == SMALLEST else last


@kernel
def polygon_value(xs: Floats, ys: Floats, method: int) -> float:
    """Return the centroid or the bisector of a polygon with at least one point."""
    return _crisp(xs, ys, len(xs), method)


@helper
def _block(outline: Ints, here: int) -> Lanes:
    return bitcast(load(outline, here, BLOCK), np.float64)


@helper
def _cut_terms(outline: Ints, work: Floats, active: int, heights: int) -> int:
    """Write the joined set's height at each point, list the terms cut above 0, and count those."""
    padded, terms, count = word(outline, 1), word(outline, 2), 0
    for i in range(0, padded, BLOCK):
        store(work, heights + i, zeros(work, BLOCK))
    for term in range(terms):
        if (cut := at(work, term)) > 0:
            degrees, record = HEADER + padded * (3 + term), HEADER + padded * (3 + terms) + TERM_WORDS * term
            put(work, active + count, term)
            count += 1
            for i in range(word(outline, record), word(outline, record + 1), BLOCK):
                part = minimum(_block(outline, degrees + i), cut)
                store(work, heights + i, maximum(part, load(work, heights + i, BLOCK)))
    return count


@helper
def _cross(outline: Ints, work: Floats, places: int, cells: int) -> int:
    """List where terms meet their cuts off the universe's points, with the cell of each, and count them."""
    n, padded, terms, count = word(outline, 0), word(outline, 1), word(outline, 2), 0
    for term in range(terms):
        degrees, record = HEADER + padded * (3 + term), HEADER + padded * (3 + terms) + TERM_WORDS * term
        cut = at(work, term)
        if cut == 0 and word(outline, record + 2):
            continue
        level = cut if cut != 0 else _ABOVE_ZERO
        for run in range(word(outline, record + 3), word(outline, record + 4), 2):
            cell, span = word(outline, run), word(outline, run + 1) - word(outline, run)
            above = real(outline, degrees + cell) >= level
            if above == (real(outline, degrees + cell + span) >= level):
                continue
            while half := span >> 1:
                cell += half * ((real(outline, degrees + cell + half) >= level) == above)
                span -= half
            left, low = real(outline, HEADER + cell), real(outline, degrees + cell)
            width, rise = real(outline, HEADER + cell + 1) - left, real(outline, degrees + cell + 1) - low
            x = left + (cut - low) * width / rise
            while cell + 1 < n and real(outline, HEADER + cell + 1) <= x:
                cell += 1
            if x > real(outline, HEADER + cell):
                put(work, places + count, x)
                put(work, cells + count, cell)
                count += 1
    return count


@helper
def _sort(work: Floats, places: int, cells: int, count: int) -> int:
    """Shell-sort the crossings, drop repeats, and count the rest."""
    gap, kept = count, 0
    while gap > 1:
        gap = gap // 3 if gap > 12 else 1
        for i in range(gap, count):
            x, cell, to = at(work, places + i), at(work, cells + i), i
            while to >= gap and at(work, places + to - gap) > x:
                put(work, places + to, at(work, places + to - gap))
                put(work, cells + to, at(work, cells + to - gap))
                to -= gap
            put(work, places + to, x)
            put(work, cells + to, cell)
    for i in range(count):
        if kept == 0 or at(work, places + i) != at(work, places + kept - 1):
            put(work, places + kept, at(work, places + i))
            put(work, cells + kept, at(work, cells + i))
            kept += 1
    return kept


@helper
def _integrate(outline: Ints, work: Floats, places: int, heights: int, count: int) -> float:
    """Return the centroid: of the polygon through the universe, plus a triangle for each crossing."""
    n, padded, most = word(outline, 0), word(outline, 1), word(outline, 4)
    areas = moments = zeros(work, BLOCK)
    for i in range(0, padded, BLOCK):
        block = load(work, heights + i, BLOCK)
        areas += block * _block(outline, HEADER + padded + i)
        moments += block * _block(outline, HEADER + 2 * padded + i)
    area, moment, before, left, low = sum_lanes(areas), sum_lanes(moments), -1, 0.0, 0.0
    for i in range(places, places + count):
        x, cell, y = at(work, i), int(at(work, i + most)), at(work, i + 2 * most)
        if cell + 1 < n:
            if cell != before:
                left, low = real(outline, HEADER + cell), at(work, heights + cell)
            right, high = real(outline, HEADER + cell + 1), at(work, heights + cell + 1)
            extra = 0.5 * ((y - low) * (right - x) + (y - high) * (x - left))
            area, moment = area + extra, moment + extra * (left + x + right) * (1 / 3)
            before, left, low = cell, x, y
    return moment / max(area, _LEAST_AREA) if area > 0 else EMPTY


@helper(inline=False)
def _defuzzify(outline: Ints, work: Floats) -> float:
    """Return the crisp value for the cuts at the start of `work`, whose size is `work_size`."""
    n, padded, terms = word(outline, 0), word(outline, 1), word(outline, 2)
    method, most, places = word(outline, 3), word(outline, 4), 2 * terms
    cells, tops, heights = places + most, places + 2 * most, places + 3 * most
    active = _cut_terms(outline, work, terms, heights)
    count = _sort(work, places, cells, _cross(outline, work, places, cells))
    for i in range(count):
        x, cell, y = at(work, places + i), int(at(work, cells + i)), 0.0
        for listed in range(active if cell + 1 < n else 0):  # Rounding can carry a crossing past the end.
            term = int(at(work, terms + listed))
            degree = _degree(outline, HEADER, HEADER + padded * (3 + term), cell, x)
            y = maximum(minimum(degree, at(work, term)), y)
        put(work, tops + i, y)
    if method == QUICK_CENTROID:
        return _integrate(outline, work, places, heights, count)
    xs, ys = work[heights + padded :], work[heights + padded + n + most :]
    size, taken, top = 0, 0, 0.0
    for cell in range(n):
        if cell + 1 == n or real(outline, HEADER + cell) != real(outline, HEADER + cell + 1):
            put(xs, size, real(outline, HEADER + cell))
            put(ys, size, at(work, heights + cell))
            top, size = maximum(at(ys, size), top), size + 1
        while taken < count and at(work, cells + taken) == cell:
            put(xs, size, at(work, places + taken))
            put(ys, size, at(work, tops + taken))
            top, size, taken = maximum(at(ys, size), top), size + 1, taken + 1
    return EMPTY if top == 0 and method <= BISECTOR else _crisp(xs, ys, size, method)


def work_size(outline: Ints) -> int:
    """Return how many floats of scratch an outline needs."""
    n, padded, terms, method, most = outline[:HEADER].tolist()
    return 2 * terms + 3 * most + padded + (method != QUICK_CENTROID) * 2 * (n + most)


@helper
def defuzzify(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Return crisp values. Arguments: the first register of scratch, terms, their cuts, an outline."""
    results, terms = word(code, here), word(code, here + 1)
    outline, work = code[here + 2 + terms :], registers[place(results + 1, zero) :]
    for row in range(rows_in(zero)):
        for term in range(terms):
            put(work, term, at(registers, place(word(code, here + 2 + term), zero) + row))
        put(registers, place(results, zero) + row, _defuzzify(outline, work))
    return fetch(registers, results, zero)


@kernel
def defuzzify_rows(start: int, stop: int, outline: Ints, cuts: Floats, out: Floats, work: Floats) -> None:
    """Fill `out` from `cuts`, of shape (terms, rows). A NaN cut gives NaN."""
    for row in range(start, stop):
        known = True
        for term in range(len(cuts)):
            work[term] = cuts[term, row]
            known &= work[term] == work[term]
        out[row] = _defuzzify(outline, work) if known else math.nan
