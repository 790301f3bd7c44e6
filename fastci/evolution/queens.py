"""The n queens without evolution: by a formula, and by backtracking.

A board is an array with the column of each row's queen, as for `problems.queens`.
"""

from collections.abc import Iterator

import numpy as np

from fastci._core.checks import as_int
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Ints
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import queens as kernels

__all__ = ["backtrack", "construct", "count", "solutions"]

_LARGEST = 64  # A row is one word.
_STEPS = 10**7  # Between two returns to Python.


def construct(size: int) -> Ints:
    """Return a solution at once, for any `size` but 2 and 3.

    >>> construct(6)
    array([1, 3, 5, 0, 2, 4])
    """
    if (n := as_size(size, "size")) in (2, 3):
        raise ValueError(f"{n} queens have no solution")
    check_memory(32 * n, f"a board of {n} queens", "choose a smaller one")
    half, board = n // 2, np.arange(n)  # An odd board keeps its last queen in the corner.
    doubled = 2 * np.arange(half)
    if 2 * half % 6 == 2:
        board[: 2 * half] = np.concatenate([doubled + half - 1, doubled + half + 2]) % (2 * half)
    else:
        board[: 2 * half] = np.concatenate([doubled + 1, doubled])
    return board


def _search(n: int, room: int, first_squares: int) -> Iterator[tuple[int, Ints]]:
    """Yield how many solutions each slice finds, and a buffer that starts with up to `room` of them."""
    stack, boards, row = np.zeros((n, 5), np.uint64), np.empty((room, n), np.int64), 0
    stack[0, kernels.OPEN] = first_squares
    with Progress("solutions", None) as progress:
        total = 0
        while row >= 0:
            row, found = kernels.search(stack, row, _STEPS, boards)
            progress.reach(total := total + found)
            yield found, boards


def _as_side(size: int) -> int:
    if (n := as_int(size, "size", 1)) > _LARGEST:
        raise LimitError(f"size is {n}, above the limit of {_LARGEST} for backtracking; use construct")
    return n


def solutions(size: int) -> Iterator[Ints]:
    """Yield every solution, in lexicographic order. `size` is at most 64.

    >>> [board.tolist() for board in solutions(4)]
    [[1, 3, 0, 2], [2, 0, 3, 1]]
    """
    n = _as_side(size)
    return (board for found, boards in _search(n, 256, 2**n - 1) for board in boards[:found].copy())


def backtrack(size: int) -> Ints | None:
    """Return the first of `solutions`, or None if there is none. Past 35 queens it may take hours.

    >>> backtrack(5), backtrack(3)
    (array([0, 2, 4, 1, 3]), None)
    """
    n = _as_side(size)
    return next((boards[0] for found, boards in _search(n, 1, 2**n - 1) if found), None)


def count(size: int) -> int:
    """Return the number of solutions. Each further queen takes about seven times as long.

    >>> count(8)
    92
    """
    half, odd = divmod(n := _as_side(size), 2)
    starts = {2: 2**half - 1, 1: odd << half}  # Those that start on the left have mirror images.
    return sum(times * found for times, squares in starts.items() for found, _ in _search(n, 0, squares))
