"""Volumes in four objectives or more. All points are finite and below the reference.

The first objective is swept. In the others, the region that is not yet dominated lies below some corners, its
local upper bounds, each of which is fixed by one point for each objective. The first point that lies below a
corner adds a box to the volume, and splits the corner into new ones (Lacour, Klamroth and Fonseca, 2017).
Corners do not affect each other, so they are followed depth first and only a stack of them is kept.
Comparisons go by the points' places in each objective's order, which has no ties.
"""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    convert,
    iota,
    load,
    mask_bits,
    maximum,
    min_lane,
    popcount,
    put,
    splat,
    store,
    trailing_zeros,
    where,
)
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.nearness import SPAN
from fastci.evolution._kernels.ordering import ONE, break_ties, sort_rows

GROUP, SCAN = 8, 64  # Lanes of objectives, and of points.


class Boxes(NamedTuple):
    """Scratch for up to some number of points. They are numbered in the order of the sweep."""

    order: Array
    rows: Array
    scratch: Array
    depths: Array  # Of each point below the reference, in the swept objective.
    values: Array  # For each other objective: nothing, the points' values in order, and the reference.
    columns: Array  # For each other objective, the points' places in `values`.
    places: Array  # The same by point, and then for a stand-in on each face of the reference's box.
    stack: Array  # For each corner its points, then the first point that may lie below it.
    corner: Array  # The places of the corner in hand, those of its box's lower corner, and its points.


def boxes_for(n: int, m: int) -> Boxes:
    d = m - 1
    wide = -(-(d + 1) // GROUP) * GROUP
    order, rows, scratch = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(3 * n, np.int64)
    shapes = (d, n + SCAN), (n + d, wide), (n * d + 2, wide), (3, wide)
    tables = (np.zeros(shape, np.int32) for shape in shapes)
    return Boxes(order, rows, scratch, np.empty(n), np.empty((d, n + 2)), *tables)


@kernel
def begin(F: Floats, reference: Floats, boxes: Boxes) -> None:
    """Fill the tables, and put the reference on the stack as the one corner."""
    (n, m), places = F.shape, boxes.places
    order, rows = boxes.order[:n], boxes.rows[:n]
    for row in range(n):
        order[row], rows[row] = row, row == 0
    for k in range(m):  # Ties go by the later objectives, so that a dominated point splits no corner.
        if not break_ties(order, rows, F, k, m, boxes.scratch):
            break
    for k in range(m):
        for i in range(n):
            rows[i] = i
            boxes.depths[i] = F[order[i], (k + 1) % m]
        if k == m - 1:
            break
        sort_rows(rows, boxes.depths, 0, 1, boxes.scratch)
        for i in range(n):
            boxes.values[k, i + 1] = at(boxes.depths, rows[i])
            boxes.columns[k, rows[i]] = places[rows[i], k] = i + 1
        for i in range(n, n + SCAN):
            boxes.columns[k, i] = n + 1
        for j in range(m - 1):
            places[n + j, k] = n + 1 if j == k else 0
        boxes.values[k, n + 1], boxes.stack[0, k] = reference[k + 1], n + k
    for i in range(n):
        boxes.depths[i] = reference[0] - boxes.depths[i]
    boxes.stack[0, m - 1] = 0


@helper
def _first_below(columns: Ints, corner: Ints, start: int, n: int) -> int:
    while start < n:
        below = load(columns, start, SCAN) < at(corner, 0)
        for k in range(1, len(columns)):
            below &= load(columns, k * columns.shape[1] + start, SCAN) < at(corner, k)
        if any_lane(below):
            return start + trailing_zeros(mask_bits(below))
        start += SCAN
    return n


@kernel
def split(n: int, boxes: Boxes, top: int, budget: int) -> tuple[int, float]:
    """Take at most `budget` corners from a stack of `top`; return its new height and the volume found."""
    places, stack, corner, values = boxes.places, boxes.stack, boxes.corner, boxes.values
    d, wide, volume = len(values), places.shape[1], 0.0
    while top > 0 and budget > 0:
        top, budget = top - 1, budget - 1
        for k in range(d):
            put(corner, k, at(places, np.int64(at(stack, top * wide + k)) * wide + k))
        point = _first_below(boxes.columns, corner, at(stack, top * wide + d), n)
        if point == n:
            continue
        for group in range(0, wide, GROUP):
            store(corner, 2 * wide + group, load(stack, top * wide + group, GROUP))
        for group in range(0, d, GROUP):
            lanes, own = iota(np.int32, GROUP) + group, load(places, point * wide + group, GROUP)
            lower, others = own, splat(0, own)
            for k in range(d):
                fixing = load(places, np.int64(at(corner, 2 * wide + k)) * wide + group, GROUP)
                lower = maximum(lower, where(lanes > k, fixing, 0))
                others = maximum(others, where(lanes != k, fixing, 0))
            store(corner, wide + group, lower)
            splits = mask_bits(own > others)
            while splits:
                k, splits = group + trailing_zeros(splits), splits & (splits - ONE)
                for part in range(0, wide, GROUP):
                    lanes, old = iota(np.int32, GROUP) + part, load(corner, 2 * wide + part, GROUP)
                    store(
                        stack, top * wide + part, where(lanes == k, point, where(lanes == d, point + 1, old))
                    )
                top += 1
        box = at(boxes.depths, point)
        for k in range(d):
            row = k * values.shape[1]
            box *= at(values, row + at(corner, k)) - at(values, row + at(corner, wide + k))
        volume += box
    return top, volume


@kernel
def overlap(columns: Floats, point: Floats, row: int, reference: Floats, limit: Floats, out: Floats) -> int:
    """Find a box, up to `limit`, that holds all that `point` alone dominates. It is point `row` of `columns`.

    Return how many other points reach into the box, and write them to `out`, moved onto it; or -1 if one of
    them covers it.
    """
    (m, width), count = columns.shape, 0
    for k in range(m):
        limit[k] = reference[k]
    for start in range(0, width, SPAN):
        worse = convert(iota(np.int64, SPAN) + start == row, np.int64) * 2
        for k in range(m):
            worse += convert(~(load(columns, k * width + start, SPAN) <= point[k]), np.int64)
        if not any_lane(worse <= 1):
            continue
        if any_lane(worse == 0):
            return -1
        for k in range(m):  # One that is worse in a single objective cuts the box off there.
            values = load(columns, k * width + start, SPAN)
            limit[k] = min_lane(
                where((worse == 1) & (values > point[k]) & (values < limit[k]), values, limit[k])
            )
    for start in range(0, width, SPAN):
        inside = iota(np.int64, SPAN) + start != row
        for k in range(m):
            inside &= load(columns, k * width + start, SPAN) < limit[k]
        others = mask_bits(inside)
        for _ in range(popcount(others)):
            other, others = start + trailing_zeros(others), others & (others - ONE)
            for k in range(m):
                out[count, k] = max(columns[k, other], point[k])
            count += 1
    return count


@kernel
def contribute(
    start: int,
    stop: int,
    F: Floats,
    columns: Floats,
    reference: Floats,
    budget: int,
    shares: Floats,
    spare: tuple[Floats, Floats, Boxes],
) -> None:
    """Write what each point alone dominates, or NaN if that takes more than `budget` corners."""
    limit, others, boxes = spare
    for row in range(start, stop):
        count, box = overlap(columns, F[row], row, reference, limit, others), 1.0
        if count < 0:
            continue
        for k in range(len(limit)):
            box *= limit[k] - F[row, k]
        begin(others[:count], limit, boxes)
        left, covered = split(count, boxes, 1, budget)
        shares[row] = math.nan if left else max(box - covered, 0.0)
