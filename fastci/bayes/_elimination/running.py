"""Running the steps of `layout`.

A result is rescaled when its largest number strays far from 1. That alone would lose a state that falls
1e-308 behind the others, though later evidence may bring it back. So each result's least positive number is
known, and if a product could underflow, the elimination is done again in logarithms.

`buffer` holds a header, each step's least number, and the arena. All that a later call needs is in it.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, maximum, minimum, put, stack_array
from fastci._core.typing import Floats, Ints
from fastci.bayes._elimination.layout import (
    AXIS,
    CELLS,
    CHOICES,
    CHOOSE,
    COPY,
    KIND,
    LEFT,
    LEFT_STRIDE,
    NEXT,
    PLACE,
    RANK,
    RIGHT,
    RIGHT_STRIDE,
    STATES,
    SUM,
    WIDTH,
)

DONE, PAUSED, UNDERFLOWS, IMPOSSIBLE = range(4)  # How a call ends.
LOG_TOTAL, ENTRIES, _STEP, _CELL, _MOST, HEADER = range(6)

BLOCK = 512  # The most cells whose places in the inputs are listed.
TINY, FAR, LOG_FAR = 1e-300, 1e20, 46.0

Block = tuple[int, int, int, int]  # The places of the result and of both inputs, and the number of cells.
Lists = tuple[Ints, Ints]
Summed = tuple[int, int, int]  # The eliminated variable's states, and its stride in each input.


@helper
def list_places(axes: Ints, axis: int, stop: int, lists: Lists) -> tuple[int, int]:
    """List the inputs' places for as many axes as fit. Return the next axis and the number of cells."""
    (lefts, rights), cells = lists, 1
    lefts[0] = rights[0] = 0
    while axis < stop and cells * axes[axis, STATES] <= BLOCK:
        left, right = axes[axis, LEFT_STRIDE], axes[axis, RIGHT_STRIDE]
        cell, more = cells, cells * axes[axis, STATES]
        while cell < more:
            put(lefts, cell, at(lefts, cell - cells) + left)
            put(rights, cell, at(rights, cell - cells) + right)
            cell += 1
        axis, cells = axis + 1, more
    return axis, cells


@helper
def advance(axes: Ints, outer: int, stop: int, digits: Ints, left: int, right: int) -> tuple[int, int]:
    """Count one up on the axes that were not listed, and return the inputs' next places."""
    for axis in range(outer, stop):
        states, left_stride, right_stride = (
            axes[axis, STATES],
            axes[axis, LEFT_STRIDE],
            axes[axis, RIGHT_STRIDE],
        )
        digits[axis - outer] += 1
        if digits[axis - outer] < states:
            return left + left_stride, right + right_stride
        left, right, digits[axis - outer] = (
            left - (states - 1) * left_stride,
            right - (states - 1) * right_stride,
            0,
        )
    return left, right


@helper
def _note(x: float, least: float, most: float) -> tuple[float, float]:
    return minimum(x if x > 0 else least, least), maximum(x, most)


@helper
def _copy(
    arena: Floats, source: Floats, block: Block, lefts: Ints, least: float, most: float
) -> tuple[float, float]:
    out, start, _, cells = block
    for cell in range(cells):
        x = at(source, start + at(lefts, cell))
        put(arena, out + cell, x)
        least, most = _note(x, least, most)
    return least, most


@helper(fuse=True)
def _sum(
    arena: Floats, block: Block, lists: Lists, summed: Summed, least: float, most: float
) -> tuple[float, float]:
    (out, left, right, cells), (states, left_stride, right_stride) = block, summed
    for cell in range(cells):
        a, b = left + at(lists[0], cell), right + at(lists[1], cell)
        x = at(arena, a) * at(arena, b)
        for state in range(1, states):
            x += at(arena, a + state * left_stride) * at(arena, b + state * right_stride)
        put(arena, out + cell, x)
        least, most = _note(x, least, most)
    return least, most


@helper(inline=False)
def _combine(
    arena: Floats, block: Block, lists: Lists, summed: Summed, kind: int, in_logs: bool, choices: Ints,
    least: float, most: float,
) -> tuple[float, float]:  # fmt: skip
    """Maximise, or sum in logarithms."""
    (out, left, right, cells), (states, left_stride, right_stride) = block, summed
    for cell in range(cells):
        a, b, x, best = left + at(lists[0], cell), right + at(lists[1], cell), -np.inf, 0
        for state in range(states):
            p, q = at(arena, a + state * left_stride), at(arena, b + state * right_stride)
            term = p + q if in_logs else p * q
            best, x = state if term > x else best, maximum(term, x)
        if kind == CHOOSE:
            put(choices, cell, best)
        elif (kind == SUM) & (states > 1) & (x > -np.inf):
            total = 0.0
            for state in range(states):
                total += math.exp(
                    at(arena, a + state * left_stride) + at(arena, b + state * right_stride) - x
                )
            x += math.log(total)
        put(arena, out + cell, x)
        least, most = _note(x, least, most)
    return least, most


@helper(inline=False)
def _take_logs(x: Floats) -> None:
    for cell in range(len(x)):
        x[cell] = math.log(x[cell])


@helper(inline=False)
def _rescale(x: Floats, most: float, in_logs: bool) -> float:
    """Bring the largest number to 1, and return the logarithm of the divisor."""
    for cell in range(len(x)):
        x[cell] = x[cell] - most if in_logs else x[cell] / most
    return most if in_logs else math.log(most)


@helper
def _place(steps: Ints, step: int, arena: Floats) -> int:
    return steps[step, PLACE] + len(arena) * (steps[step, PLACE] < 0)


@helper
def _write_answer(x: Floats, most: float, in_logs: bool, out: Floats) -> float:
    """Make the last result sum to 1, and return the logarithm of its sum."""
    total = 0.0
    for cell in range(len(x)):
        out[cell] = math.exp(x[cell] - most) if in_logs else x[cell]
        total += out[cell]
    return _rescale(out, total, False) + (most if in_logs else 0.0)


@kernel
def run_steps(
    steps: Ints, axes: Ints, values: Floats, weights: Floats, buffer: Floats, choices: Ints, out: Floats,
    in_logs: bool, resumes: bool, budget: int,
) -> int:  # fmt: skip
    """Work for about `budget` entries. At the end `out` has the last result, and `LOG_TOTAL` its divisor."""
    leasts, arena = buffer[HEADER : HEADER + len(steps)], buffer[HEADER + len(steps) :]
    lists, digits = (stack_array(np.int64, BLOCK), stack_array(np.int64, BLOCK)), stack_array(np.int64, 64)
    if not resumes:
        buffer[LOG_TOTAL], buffer[ENTRIES], buffer[_STEP], buffer[_CELL] = 0, 0, steps[0, NEXT], 0
        arena[0], leasts[0] = 0.0 if in_logs else 1.0, 1.0
    step, cell, least, most, spent = int(buffer[_STEP]), int(buffer[_CELL]), 0.0, 0.0, 0
    while step:
        kind, left, right, place = steps[step, KIND], steps[step, LEFT], 0, _place(steps, step, arena)
        if kind != COPY:
            if not in_logs and leasts[left] * leasts[steps[step, RIGHT]] < TINY:
                return UNDERFLOWS
            left, right = _place(steps, left, arena), _place(steps, steps[step, RIGHT], arena)
        source, left = (values, left) if left >= 0 else (weights, ~left)
        least, most = (leasts[step], buffer[_MOST]) if cell else (np.inf, -np.inf)
        last = steps[step, AXIS] + steps[step, WIDTH]
        summed = axes[last, STATES], axes[last, LEFT_STRIDE], axes[last, RIGHT_STRIDE]
        outer, cells = list_places(axes, steps[step, AXIS], last, lists)
        count = cell // cells if cell else 0
        for axis in range(outer, last):
            count, digit = divmod(count, axes[axis, STATES])
            left, right = left + digit * axes[axis, LEFT_STRIDE], right + digit * axes[axis, RIGHT_STRIDE]
            digits[axis - outer] = digit

        while cell < steps[step, CELLS]:
            if spent >= budget:
                buffer[ENTRIES] += spent
                buffer[_STEP], buffer[_CELL], buffer[_MOST], leasts[step] = step, cell, most, least
                return PAUSED
            block = place + cell, left, right, cells
            if kind == COPY:
                least, most = _copy(arena, source, block, lists[0], least, most)
                if in_logs:
                    _take_logs(arena[place + cell : place + cell + cells])
            elif in_logs | (kind != SUM):
                noted = choices[steps[step, CHOICES] + cell :] if kind == CHOOSE else choices
                least, most = _combine(arena, block, lists, summed, kind, in_logs, noted, least, most)
            elif summed[0] == 1:
                least, most = _sum(arena, block, lists, (1, 0, 0), least, most)
            elif summed[0] == 2:
                least, most = _sum(arena, block, lists, (2, summed[1], summed[2]), least, most)
            else:
                least, most = _sum(arena, block, lists, summed, least, most)
            cell, spent = cell + cells, spent + cells * summed[0]
            left, right = advance(axes, outer, last, digits, left, right)

        if in_logs & (kind == COPY):
            most = math.log(most)
        if most == (-np.inf if in_logs else 0.0):
            return IMPOSSIBLE
        if abs(most) > LOG_FAR if in_logs else (most > FAR) | (most < 1 / FAR):
            buffer[LOG_TOTAL] += _rescale(arena[place : place + cell], most, in_logs)
            least, most = least / most, 0.0 if in_logs else 1.0
        leasts[step], step, cell = minimum(least, 1.0), steps[step, NEXT], 0
    buffer[LOG_TOTAL] += _write_answer(arena[1 : 1 + len(out)], most, in_logs, out)
    return DONE


@kernel
def trace_back(steps: Ints, axes: Ints, choices: Ints, states: Ints) -> None:
    """Set the state of each rank that went by `CHOOSE`."""
    for step in range(len(steps) - 1, 0, -1):
        if steps[step, KIND] == CHOOSE:
            cell, last = 0, steps[step, AXIS] + steps[step, WIDTH]
            for axis in range(last - 1, steps[step, AXIS] - 1, -1):
                cell = cell * axes[axis, STATES] + states[axes[axis, RANK]]
            states[axes[last, RANK]] = choices[steps[step, CHOICES] + cell]
