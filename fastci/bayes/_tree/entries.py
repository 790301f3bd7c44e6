"""Kernels that find the cells and entries of a step that can be other than 0.

`marks` has an element for each cell of each message, zeros included. It says first whether the cell is
possible given the steps below it, then whether the step above uses it, and at last where it lies.

`shape` has the step's kept axes and then its summed ones. `strides` has a row for each axis, and a last one
for the first entry; its columns are each input's place in `marks`, and then the place in `table`.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, put, stack_array
from fastci._core.typing import Floats, Ints, Lanes
from fastci.bayes._tree.layout import MAX_INPUTS

POSSIBLE, USED = 1, 2
TABLE, COLUMNS = MAX_INPUTS, MAX_INPUTS + 1
MAX_AXES = 64


@helper
def _advance(place: Lanes, digits: Ints, shape: Ints, strides: Ints, low: int, high: int) -> Lanes:
    """Count one up on the axes from `low` to `high`. After the last combination comes the first."""
    for axis in range(high - 1, low - 1, -1):
        stride = load(strides, axis * COLUMNS, COLUMNS)
        digits[axis] += 1
        if digits[axis] < shape[axis]:
            return place + stride
        digits[axis] = 0
        place -= stride * (shape[axis] - 1)
    return place


@helper
def _is_possible(place: Lanes, table: Floats, marks: Ints) -> bool:
    """A column with no input stays on the first mark, which is set."""
    inputs = (at(marks, place[0]) != 0) & (at(marks, place[1]) != 0) & (at(marks, place[2]) != 0)
    return inputs & (at(table, place[TABLE]) > 0)


@kernel
def scan_step(
    shape: Ints,
    strides: Ints,
    kept: int,
    table: Floats,
    marks: Ints,
    arity: int,
    first_cell: int,
    output: Ints,
    links: Ints,
    weights: Floats,
) -> tuple[int, int]:
    """With no room in `links`, mark the possible cells of `output`. With room, list the entries of those that
    are marked, and mark the cells that they use. Return the numbers of links and weights written.

    `output` holds the marks of the step's cells from `first_cell`.
    """
    digits, run = stack_array(np.int64, MAX_AXES), 1
    place, listing, link, entry = load(strides, len(shape) * COLUMNS, COLUMNS), len(links) > 0, 0, 0
    for axis in range(len(shape) - 1, -1, -1):
        if axis < kept:
            first_cell, digits[axis] = divmod(first_cell, shape[axis])
            place += load(strides, axis * COLUMNS, COLUMNS) * digits[axis]
        else:
            run, digits[axis] = run * shape[axis], 0
    for cell in range(len(output)):
        if not listing:
            entry_place = place
            for _ in range(run):
                if _is_possible(entry_place, table, marks):
                    output[cell] = POSSIBLE
                    for axis in range(kept, len(shape)):
                        digits[axis] = 0
                    break
                entry_place = _advance(entry_place, digits, shape, strides, kept, len(shape))
        elif output[cell]:
            head, first = link, entry
            link += 1
            for _ in range(run):
                if _is_possible(place, table, marks):
                    for k in range(arity):
                        put(links, link + k, place[k])
                        put(marks, place[k], USED)
                    put(weights, entry, at(table, place[TABLE]))
                    link, entry = link + arity, entry + 1
                place = _advance(place, digits, shape, strides, kept, len(shape))
            put(links, head, entry - first)
        place = _advance(place, digits, shape, strides, 0, kept)
    return link, entry


@kernel
def number_cells(marks: Ints, first: int, evidence: bool) -> int:
    """Replace a message's marks by places from `first`, or 0; return the next place. Evidence keeps all."""
    for cell in range(len(marks)):
        stays = evidence or marks[cell] == USED
        marks[cell] = first if stays else 0
        first += stays
    return first


@kernel
def renumber_links(links: Ints, arity: int, marks: Ints) -> None:
    """Make one step's links name the places of their cells."""
    link = 0
    while link < len(links):
        count = np.int64(links[link]) * arity
        for k in range(link + 1, link + 1 + count):
            put(links, k, at(marks, at(links, k)))
        link += 1 + int(count)
