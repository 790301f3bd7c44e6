"""The posteriors of many variables from one elimination, by running its steps back.

Each cell of each result has a posterior, which the terms of its sum share in proportion. A term hands its
share to both of its factors. So no scale matters, and nothing leaves the range from 0 to 1.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put, stack_array
from fastci._core.typing import Floats, Ints
from fastci.bayes._elimination.layout import (
    AXIS,
    CELLS,
    COPY,
    KIND,
    LEFT,
    LEFT_STRIDE,
    PLACE,
    RIGHT,
    RIGHT_STRIDE,
    STATES,
    WIDTH,
)
from fastci.bayes._elimination.running import BLOCK, Block, Lists, Summed, advance, list_places


@helper
def _add(shares: Floats, place: int, share: float) -> None:
    put(shares, place, at(shares, place) + share)


@helper
def _hand_back(arena: Floats, shares: Floats, block: Block, lists: Lists, summed: Summed) -> None:
    (out, left, right, cells), (states, left_stride, right_stride) = block, summed
    for cell in range(cells):
        share = at(shares, out + cell)
        if share > 0:
            a, b = left + at(lists[0], cell), right + at(lists[1], cell)
            if states == 1:
                _add(shares, a, share)
                _add(shares, b, share)
                continue
            total = 0.0
            for state in range(states):
                total += at(arena, a + state * left_stride) * at(arena, b + state * right_stride)
            ratio = share / total
            for _ in range(states):
                term = at(arena, a) * at(arena, b) * ratio
                _add(shares, a, term)
                _add(shares, b, term)
                a, b = a + left_stride, b + right_stride


@kernel
def run_back(steps: Ints, axes: Ints, arena: Floats, shares: Floats, out: Floats) -> None:
    """Write the posterior of each used cell of `weights` into the same place of `out`.

    `run_steps` has summed all variables out, not in logarithms, and left each result in a place of its own.
    """
    lists, digits = (stack_array(np.int64, BLOCK), stack_array(np.int64, BLOCK)), stack_array(np.int64, 64)
    shares[0], shares[steps[len(steps) - 1, PLACE]] = 0.0, 1.0
    for step in range(len(steps) - 1, 0, -1):
        place, left, right = steps[step, PLACE], steps[step, LEFT], steps[step, RIGHT]
        if steps[step, KIND] == COPY:
            for cell in range(steps[step, CELLS] if left < 0 else 0):
                put(out, ~left + cell * axes[steps[step, AXIS], LEFT_STRIDE], at(shares, place + cell))
            continue
        for side in range(2):
            source = steps[step, LEFT + side]
            start = steps[source, PLACE]
            for cell in range(steps[source, CELLS]):
                put(shares, start + cell, 0.0)
        left, right, last = steps[left, PLACE], steps[right, PLACE], steps[step, AXIS] + steps[step, WIDTH]
        summed = axes[last, STATES], axes[last, LEFT_STRIDE], axes[last, RIGHT_STRIDE]
        outer, cells = list_places(axes, steps[step, AXIS], last, lists)
        for axis in range(last - outer):
            digits[axis] = 0
        for cell in range(0, steps[step, CELLS], cells):
            _hand_back(arena, shares, (place + cell, left, right, cells), lists, summed)
            left, right = advance(axes, outer, last, digits, left, right)
