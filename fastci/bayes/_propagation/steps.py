"""The kernel that adds and folds tables of logarithms.

Table `t` starts at `logs[starts[t]]`, and stands for those numbers plus `scales[t]`. A step is a row of its
kind, a small table, a large one, the table for the sum, and the clique whose axes the large one has.

Table `t` has the axes `members[firsts[t]:firsts[t + 1]]`. Of a variable whose state is `fixed`, it holds only
that state, unless `t` is in the range `full`.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, maximum, put, stack_array
from fastci._core.typing import Floats, Ints

ADD, FOLD = range(2)
_BLOCK = 256


@helper
def _set_strides(axes: Ints, sizes: Ints, fixed: Ints, is_full: bool, strides: Ints) -> tuple[int, int]:
    """Note a table's strides by variable. Return the first cell with the fixed states, and their count."""
    first, cells, stride = 0, 1, 1
    for axis in range(len(axes) - 1, -1, -1):
        variable = at(axes, axis)
        size, state = at(sizes, variable), at(fixed, variable)
        if state < 0:
            put(strides, variable, stride)
            cells, stride = cells * size, stride * size
        elif is_full:
            first, stride = first + state * stride, stride * size
    return first, cells


@helper
def _list_places(axes: Ints, sizes: Ints, fixed: Ints, strides: Ints, first: int, places: Ints) -> int:
    """List each cell's place in the small table, clear `strides`, and return the number of cells."""
    places[0], cells = first, 1
    for axis in range(len(axes) - 1, -1, -1):
        variable = at(axes, axis)
        if at(fixed, variable) < 0:
            for state in range(1, at(sizes, variable)):
                copy, shift = places[state * cells :], state * at(strides, variable)
                for cell in range(cells):
                    put(copy, cell, at(places, cell) + shift)
            put(strides, variable, 0)
            cells *= at(sizes, variable)
    return cells


@helper
def _is_zero(logs: Floats) -> bool:
    for log in logs:
        if log != 0:
            return False
    return True


@helper
def _add_up(large: Floats, places: Ints, tops: Floats, sums: Floats, terms: Floats) -> None:
    """Turn the maxima `tops` into the logarithms of the sums."""
    for place in range(len(tops)):
        put(sums, place, 0.0)
    for start in range(0, len(large), _BLOCK):
        block, goals = large[start : start + _BLOCK], places[start:]
        for cell in range(len(block)):
            put(terms, cell, at(block, cell) - maximum(at(tops, at(goals, cell)), -1e300))
        for cell in range(len(block)):
            put(terms, cell, math.exp(at(terms, cell)))
        for cell in range(len(block)):
            put(sums, at(goals, cell), at(sums, at(goals, cell)) + at(terms, cell))
    for place in range(len(tops)):
        put(tops, place, at(tops, place) + math.log(at(sums, place)))


@helper
def _level(logs: Floats) -> float:
    """Bring the largest value to 0, unless it is -inf, and return it."""
    top = -np.inf
    for log in logs:
        top = maximum(top, log)
    for place in range(len(logs) if top > -np.inf else 0):
        put(logs, place, at(logs, place) - top)
    return top


@kernel
def lay_out(
    steps: Ints, firsts: Ints, members: Ints, sizes: Ints, fixed: Ints, full: tuple[int, int], starts: Ints
) -> int:
    """Fill `starts`, which is 0 and has room for the scratch tables. Return the most cells of a table."""
    cells, largest = starts[1:], 0
    for table in range(len(firsts) - 1):
        cells[table] = 1
        for member in range(firsts[table], firsts[table + 1]):
            if (fixed[members[member]] < 0) | (full[0] <= table < full[1]):
                cells[table] *= sizes[members[member]]
    for step in range(len(steps)):
        if steps[step, 0] == ADD:
            cells[steps[step, 3]] = maximum(cells[steps[step, 3]], cells[steps[step, 4]])
    for table in range(len(cells)):
        largest = maximum(largest, cells[table])
        cells[table] += starts[table]
    return largest


@kernel
def run_steps(
    steps: Ints, firsts: Ints, members: Ints, sizes: Ints, fixed: Ints, full: tuple[int, int], starts: Ints,
    logs: Floats, scales: Floats, strides: Ints, places: Ints, sums: Floats, maximise: bool,
) -> None:  # fmt: skip
    """Add each small table to a large one, or make it the large one's sums or maxima."""
    terms = stack_array(np.float64, _BLOCK)
    for step in range(len(steps)):
        kind, part, whole, result = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        small = logs[starts[part] : starts[part + 1]]
        if kind == ADD:
            scales[result] = scales[whole] + scales[part]
            if result == whole and _is_zero(small):
                continue
        axes, clique = members[firsts[part] : firsts[part + 1]], steps[step, 4]
        first, goals = _set_strides(axes, sizes, fixed, full[0] <= part < full[1], strides)
        cells = _list_places(
            members[firsts[clique] : firsts[clique + 1]], sizes, fixed, strides, first, places
        )
        large, out = logs[starts[whole] : starts[whole] + cells], logs[starts[result] :]
        if kind == ADD:
            for cell in range(cells):
                put(out, cell, at(large, cell) + at(small, at(places, cell)))
            continue
        for place in range(len(small)):
            put(small, place, -np.inf)
        for cell in range(cells):
            put(small, at(places, cell), maximum(at(small, at(places, cell)), at(large, cell)))
        if cells > goals and not maximise:
            _add_up(large, places, small, sums, terms)
        scales[part] = scales[whole] + _level(small)
