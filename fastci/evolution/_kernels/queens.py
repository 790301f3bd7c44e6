"""Backtracking for the n queens, in slices of time."""

import numpy as np

from fastci._core.compiler import kernel
from fastci._core.lanes import trailing_zeros
from fastci._core.typing import Array
from fastci.evolution._kernels.genes import ONE

OPEN, COLUMNS, LEFT, RIGHT, QUEEN = range(5)  # A row's untried squares, those under attack, and its choice.


@kernel
def search(stack: Array, row: int, steps: int, boards: Array) -> tuple[int, int]:
    """Go on at `row`, and return the next row, or -1 at the end, and the solutions found.

    They are written to `boards`, and the search pauses when that is full. With no rows it only counts.
    """
    found, last, squares = 0, len(stack) - 1, ~np.uint64(0) >> np.uint64(64 - len(stack))
    for _ in range(steps):
        if row < 0 or 0 < len(boards) == found:
            break
        here = stack[row]
        if here[OPEN] == 0:
            row -= 1
            continue
        queen = here[QUEEN] = here[OPEN] & ~(here[OPEN] - ONE)
        here[OPEN] ^= queen
        columns, left, right = (
            here[COLUMNS] | queen,
            (here[LEFT] | queen) << ONE,
            (here[RIGHT] | queen) >> ONE,
        )
        free = squares & ~(columns | left | right)
        if row == last:
            for rank in range(len(stack) if len(boards) else 0):
                boards[found, rank] = trailing_zeros(stack[rank, QUEEN])
            found += 1
        elif free:
            row += 1
            stack[row, OPEN], stack[row, COLUMNS], stack[row, LEFT], stack[row, RIGHT] = (
                free,
                columns,
                left,
                right,
            )
    return row, found
