"""Looking at one row's output set, at `NODES` values of y at once.

The range is cut into panels, in each of which every set is smooth and monotone. Sets are evaluated by
routines of the machine itself, on a few registers whose lanes run over y.

    arguments = default, tolerance, center of the range, mode, option, the aggregation's neutral degree,
                number of panels, the panels, the routines
    panel     = low, high, count, and for each set that is not 0 there:
                its height's register, the place of its routine, its least and its greatest degree

The word before a set's routine is the place of the one that accumulates it. Places count from the start of
the arguments.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import at, load, maximum, minimum, splat, stack_array, store
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import MISSING, WIDE, Operation, real, run_routine

NODES = 32
Y, DEGREE, HEIGHT, TOTAL = range(4)  # The routines' registers.
DEFAULT, TOLERANCE, CENTER, MODE, OPTION, NEUTRAL, COUNT, PANELS = range(8)  # The arguments.

# Modes: what is known of the norms. Under max, a set that stays below another is passed over.
MIN_MAX, PRODUCT_MAX, OTHER_MAX, NOT_MAX = range(4)

# The code, the place of the arguments, one row's registers, and the routines' registers.
Job: TypeAlias = tuple[Ints, int, Floats, Floats]

_WORK = 4 * NODES


@helper
def next_panel(code: Ints, panel: int) -> int:
    return panel + 3 + 4 * at(code, panel + 2)


@helper
def _bound(height: float, degree: float, scales: bool) -> float:
    """Return the implication if it is the product or min; no other is above min."""
    return height * degree if scales else minimum(height, degree)


@helper
def floor_of(job: Job, panel: int) -> float:
    """Return a degree that the output set reaches throughout a panel: 0 where none is known."""
    code, here, heights, _ = job
    mode, floor = at(code, here + MODE), 0.0
    if mode <= PRODUCT_MAX:
        for entry in range(panel + 3, next_panel(code, panel), 4):
            floor = maximum(
                floor, _bound(heights[at(code, entry)], real(code, entry + 2), mode == PRODUCT_MAX)
            )
    return floor


@helper
def ceiling_of(job: Job, panel: int) -> float:
    """Return a degree that no one set exceeds in a panel, after the implication."""
    code, here, heights, _ = job
    scales, ceiling = at(code, here + MODE) == PRODUCT_MAX, 0.0
    for entry in range(panel + 3, next_panel(code, panel), 4):
        ceiling = maximum(ceiling, _bound(heights[at(code, entry)], real(code, entry + 3), scales))
    return ceiling


@helper(inline=False)
def sample(job: Job, panel: int, floor: float) -> bool:
    """Set TOTAL to the output set's degrees at Y. Return whether any set may rise above `floor`."""
    code, here, heights, work = job
    store(work, TOTAL * NODES, splat(floor + real(code, here + NEUTRAL), NODES))
    evaluated, scales = 0, at(code, here + MODE) == PRODUCT_MAX
    for entry in range(panel + 3, next_panel(code, panel), 4):
        height, routine = heights[at(code, entry)], at(code, entry + 1)
        if _bound(height, real(code, entry + 3), scales) > floor:
            if routine != evaluated:
                run_routine(code, here + routine, work)
                evaluated = routine
            store(work, HEIGHT * NODES, splat(height, NODES))
            run_routine(code, here + at(code, here + routine - 1), work)
    return evaluated != 0


@functools.cache
def row_by_row(defuzzify: Callable[[Job], float]) -> Operation:
    """Return the operation that applies `defuzzify` to each row that has no missing input."""

    @helper
    def operation(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        work, answers, width = stack_array(np.float64, _WORK), stack_array(np.float64, WIDE), len(zero)
        for row in range(width):
            heights = registers[row::width]
            answers[row] = defuzzify((code, here, heights, work)) if heights[MISSING] == 0 else 0.0
        return load(answers, 0, zero)

    return operation
