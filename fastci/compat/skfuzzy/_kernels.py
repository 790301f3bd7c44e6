"""Operations for fastci's fuzzy machine on sets that are sampled at the points of a universe.

Which points reach a maximum, where an area is halved, and how a user's program rounds an output can all turn
on the last bit. So each step is rounded as scikit-fuzzy and `np.interp` round it, and sums keep their order.

An *outline* describes an output variable, with n points padded to a multiple of `BLOCK`:

    outline = n, padded n, terms, method, most crossings, points, degrees of each term,
              (first point, end of points, quiet, first run, end of runs) for each term, runs
    run     = first point, last point

A term's first point starts a block; it and the last lie outside the support, unless the universe ends there.
A term rises or falls throughout a *run*, so it meets its cut at most once there. It is *quiet* if it meets
a cut of 0 only at points of the universe.
"""

import functools
import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, bitcast, load, maximum, minimum, put, store, zeros
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import Operation, fetch, operand, place, real, rows_in, word
from fastci.fuzzy._kernels.norms import Norm

CENTROID, BISECTOR, MEAN, SMALLEST, LARGEST = range(5)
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
        while span > 1:
            half = span >> 1
            cell += half * (real(code, points + cell + half) <= x)
            span -= half
        for term in range(word(code, here + 3)):
            degree = _degree(code, points, points + n * (term + 1), cell, x)
            put(registers, place(target + term, zero) + row, degree)
    return zero


@helper
def _area(xs: Floats, ys: Floats, cell: int) -> float:
    return 0.5 * (at(xs, cell + 1) - at(xs, cell)) * (at(ys, cell) + at(ys, cell + 1))


@helper
def _centroid(xs: Floats, ys: Floats, n: int) -> float:
    if n == 1:
        return xs[0] * ys[0] / max(ys[0], _LEAST_AREA)
    area = moment = 0.0
    for i in range(n - 1):
        left, right, low, high = at(xs, i), at(xs, i + 1), at(ys, i), at(ys, i + 1)
        if low == high:
            middle = 0.5 * (left + right)
        elif low == 0 or high == 0:
            middle = left + (right - left) * (2 / 3 if low == 0 else 1 / 3)
        else:
            middle = left + (right - left) * (2 / 3) * (0.5 * low + high) / (low + high)
        area, moment = area + _area(xs, ys, i), moment + _area(xs, ys, i) * middle
    return moment / max(area, _LEAST_AREA)


@helper
def _reach(xs: Floats, ys: Floats, cell: int, area: float) -> float:
    """Return where the area under a cell's line reaches an amount, or NaN."""
    left, right, low, high = at(xs, cell), at(xs, cell + 1), at(ys, cell), at(ys, cell + 1)
    width = right - left
    if low == high:
        return left + area / low
    if low == 0:
        return left + math.sqrt(2 * area * width / high)
    if high == 0:
        return right - math.sqrt(width * width - 2 * area * width / low)
    slope = (high - low) / width
    return left + (math.sqrt(low * low + 2 * slope * area) - low) / slope


@helper
def _bisector(xs: Floats, ys: Floats, n: int) -> float:
    whole = passed = 0.0
    for i in range(n - 1):
        whole += _area(xs, ys, i)
    for i in range(n - 1):
        if passed + _area(xs, ys, i) >= whole / 2:
            # Straight after a gap, scikit-fuzzy forgets the area before it. That can leave it with NaN.
            gap = i > 0 and _area(xs, ys, i - 1) == 0
            x = _reach(xs, ys, i, whole / 2 - (0.0 if gap else passed))
            if x != x:
                x = _reach(xs, ys, i, whole / 2 - passed)
            return x if x == x else at(xs, i + 1)
        passed += _area(xs, ys, i)
    return xs[0] if n == 1 else math.nan


@helper(inline=False)
def _crisp(xs: Floats, ys: Floats, n: int, method: int) -> float:
    """Defuzzify the polygon through n points."""
    if method <= BISECTOR:
        return _centroid(xs, ys, n) if method == CENTROID else _bisector(xs, ys, n)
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
def _term(outline: Ints, term: int) -> tuple[int, int]:
    """Return where a term's degrees and its record lie."""
    padded = word(outline, 1)
    return HEADER + padded * (1 + term), HEADER + padded * (1 + word(outline, 2)) + TERM_WORDS * term


@helper
def _cut_terms(outline: Ints, work: Floats, active: int, heights: int) -> tuple[int, int, int]:
    """Write the joined set's heights, and list the terms cut above 0. Return their number and their span."""
    count, first, stop = 0, word(outline, 0), 0
    for i in range(0, word(outline, 1), BLOCK):
        store(work, heights + i, zeros(work, BLOCK))
    for term in range(word(outline, 2)):
        cut = at(work, term)
        if cut > 0:
            degrees, record = _term(outline, term)
            put(work, active + count, term)
            count, first, stop = (
                count + 1,
                min(first, word(outline, record)),
                max(stop, word(outline, record + 1)),
            )
            for i in range(word(outline, record), word(outline, record + 1), BLOCK):
                part = minimum(_block(outline, degrees + i), cut)
                store(work, heights + i, maximum(part, load(work, heights + i, BLOCK)))
    return count, first, stop


@helper
def _cross(outline: Ints, work: Floats, places: int, cells: int) -> int:
    """List where terms meet their cuts off the universe's points, with the cell of each, and count them."""
    n, count = word(outline, 0), 0
    for term in range(word(outline, 2)):
        degrees, record = _term(outline, term)
        cut = at(work, term)
        if cut == 0 and word(outline, record + 2):
            continue
        level = cut if cut != 0 else _ABOVE_ZERO
        for run in range(word(outline, record + 3), word(outline, record + 4), 2):
            cell, span = word(outline, run), word(outline, run + 1) - word(outline, run)
            above = real(outline, degrees + cell) >= level
            if above == (real(outline, degrees + cell + span) >= level):
                continue
            while span > 1:
                half = span >> 1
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


@helper(inline=False)
def _defuzzify(outline: Ints, work: Floats) -> float:
    """Return the crisp value for the cuts at the start of `work`, whose size is `work_size`."""
    n, padded, terms = word(outline, 0), word(outline, 1), word(outline, 2)
    method, most, places = word(outline, 3), word(outline, 4), 2 * terms
    cells, tops, heights = places + most, places + 2 * most, places + 3 * most
    active, first, stop = _cut_terms(outline, work, terms, heights)
    count = _sort(work, places, cells, _cross(outline, work, places, cells))
    for i in range(count):
        x, cell, y = at(work, places + i), int(at(work, cells + i)), 0.0
        for listed in range(active if cell + 1 < n else 0):  # Rounding can carry a crossing past the end.
            term = int(at(work, terms + listed))
            degree = _degree(outline, HEADER, _term(outline, term)[0], cell, x)
            y = maximum(minimum(degree, at(work, term)), y)
        put(work, tops + i, y)
    if method > BISECTOR:  # All points are maxima of an empty set.
        first, stop = 0, n
    xs, ys = work[heights + padded :], work[heights + padded + n + most :]
    size, taken, top = 0, 0, 0.0
    while taken < count and at(work, cells + taken) < first:
        taken += 1
    for cell in range(first, stop):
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
    n, padded, terms, _, most = outline[:HEADER].tolist()
    return 2 * terms + 3 * most + padded + 2 * (n + most)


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
