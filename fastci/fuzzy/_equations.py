"""Relational equations: `compose(A, R) == B` for an unknown R."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_int
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.typing import Array, Floats
from fastci.fuzzy import logic
from fastci.fuzzy._kernels import covers, norms
from fastci.fuzzy._norms import NormName, as_t_norm
from fastci.fuzzy._tabular import TOLERANCE, as_table, implied, labelled, product

STEPS_A_SOLUTION = 1000  # A search may take this many steps for each solution that its limit allows.


class _Equations:
    """One row of `A` and of `B` for each equation, and the only candidate for the greatest solution."""

    def __init__(self, A: ArrayLike, B: ArrayLike, tnorm: NormName, tol: float) -> None:
        self.tnorm, self.tol = as_t_norm(tnorm, "tnorm"), as_float(tol, "tol", 0)
        if tnorm == "drastic":
            raise ValueError("tnorm cannot be 'drastic', under which solutions need not have a greatest")
        left = as_table(A, "A", 1, 2)
        if several := left.values.ndim - 1:
            right = as_table(B, "B", 1, 2).along(0, left, 0)
        else:
            right = as_table(B, "B", 0, 1)
        self.shape = left.values.shape[several:] + right.values.shape[several:]
        self.labels = left.labels[several:] + right.labels[several:]
        self.A = np.atleast_2d(left.values)
        self.B = right.values.reshape(len(self.A), int(np.prod(self.shape[1:])))
        self.greatest = implied(self.A.T, self.B, norms.residuum(self.tnorm))

    def solve(self) -> Array:
        """Settle `greatest`, and return the places in `B` that it does not reach.

        A residuum jumps where a degree of `A` passes 0 or, under "min", one of `B`. So a column that fails
        is tried again, with a degree that passes by `tol` or less taken for rounding.
        """
        misses = self._misses(self.greatest, self.B)
        if self.tol and len(columns := np.flatnonzero(misses.any(axis=0))):
            lowered = np.where(self.tol < self.A, self.A - self.tol * (self.tnorm == "min"), 0)
            other = implied(lowered.T, self.B[:, columns], norms.residuum(self.tnorm))
            solved = ~self._misses(other, self.B[:, columns]).any(axis=0)
            self.greatest[:, columns[solved]], misses[:, columns[solved]] = other[:, solved], False
        return np.argwhere(misses)

    def _misses(self, R: Floats, B: Floats) -> Array:
        misses: Array = abs(product(self.A, R, self.tnorm) - B) > self.tol
        return misses


def is_solvable(A: ArrayLike, B: ArrayLike, tnorm: NormName = "min", *, tol: float = TOLERANCE) -> bool:
    """Return whether `compose(A, R, tnorm)` is within `tol` of `B` for the R of `greatest_solution`.

    >>> is_solvable([[1, 0.5], [0.5, 1]], [[0.9, 0.1], [0.2, 0.8]])
    False
    """
    return not len(_Equations(A, B, tnorm, tol).solve())


def greatest_solution(
    A: ArrayLike, B: ArrayLike, tnorm: NormName = "min", *, check: bool = True, tol: float = TOLERANCE
) -> Any:
    """Return the greatest R for which `compose(A, R, tnorm)` is `B`.

    Parameters
    ----------
    A : array of shape (x,) or (equations, x)
    B : array of shape (y,) or (equations, y)
        Without the axis y, R is a set.
    tnorm : str or Weber
        Any but "drastic".
    check : bool
        Whether to raise `ValueError` if there is no solution. If not, the result is the greatest R whose
        composition does not exceed `B`, which always exists.
    tol : float
        By how much a solution may miss `B`.

    Returns
    -------
    array of shape (x, y)

    Examples
    --------
    >>> greatest_solution([0.9, 1, 0.7], [1, 0.4, 0.8])
    array([[1. , 0.4, 0.8],
           [1. , 0.4, 0.8],
           [1. , 0.4, 1. ]])
    """
    equations = _Equations(A, B, tnorm, tol)
    if as_bool(check, "check") and len(missed := equations.solve()):
        row, column = missed[0]
        raise ValueError(
            f"there is no solution: equation {row} cannot reach {equations.B[row, column]} in column "
            f"{column}; check=False gives the greatest relation that does not exceed B"
        )
    return labelled(equations.greatest.reshape(equations.shape), equations.labels)


def minimal_solutions(
    A: ArrayLike,
    B: ArrayLike,
    tnorm: NormName = "min",
    *,
    max_solutions: int = 100_000,
    tol: float = TOLERANCE,
) -> Floats:
    """Return every minimal R for which `compose(A, R, tnorm)` is `B`.

    The solutions are the relations that lie between one of these and the greatest.

    Parameters
    ----------
    A, B, tol
        As for `greatest_solution`.
    tnorm : str or Weber
        A continuous t-norm, so neither "drastic" nor "nilpotent".
    max_solutions : int
        With more solutions, or a search of 1000 times as many steps, `LimitError` is raised. The columns of
        `B` multiply their numbers of solutions, so it pays to ask for one column at a time.

    Returns
    -------
    array of shape (solutions, x, y)
        It is empty if there is no solution, and has no axis y if `B` has none.

    Examples
    --------
    >>> minimal_solutions([[0.9, 0.6, 0.2], [0.1, 0.4, 0.4]], [0.6, 0.4])
    array([[0.6, 0.4, 0. ],
           [0.6, 0. , 0.4],
           [0. , 0.6, 0. ]])
    """
    limit, equations = as_int(max_solutions, "max_solutions", 1, 2**50), _Equations(A, B, tnorm, tol)
    if tnorm == "nilpotent":
        raise ValueError("tnorm cannot be 'nilpotent', under which solutions need not have a minimal one")
    if len(equations.solve()):
        return np.empty((0, *equations.shape))
    columns, count = [], 1
    for column in range(equations.B.shape[1]):
        columns.append(_column_solutions(equations, column, limit // count, limit))
        count *= len(columns[-1])
    check_memory(8 * count * equations.greatest.size, f"{count} solutions", "solve each column of B apart")
    solutions, choice = np.empty((count, *equations.greatest.shape)), np.arange(count)
    for column, found in reversed(list(enumerate(columns))):
        choice, own = divmod(choice, len(found))
        solutions[:, :, column] = found[own]
    return solutions.reshape(count, *equations.shape)


def _tiers(levels: Floats, tol: float) -> Floats:
    """Return the levels, with those that lie within `tol` below another raised to it."""
    tops, which = np.unique(levels, return_inverse=True)
    for i in np.flatnonzero(np.diff(tops) <= tol)[::-1]:
        if tops[i + 1] - tops[i] <= tol:
            tops[i] = tops[i + 1]
    return tops[which]


def _column_solutions(equations: _Equations, column: int, most: int, limit: int) -> Floats:
    b, greatest = equations.B[:, column], equations.greatest[:, column]
    A, b = equations.A[b > equations.tol], b[b > equations.tol]
    if not len(b):
        return np.zeros((1, len(greatest)))
    meets = logic.conjunction(A, greatest, equations.tnorm) >= b[:, None] - equations.tol
    # The other t-norms rise strictly where they are above 0, so an unknown helps only at its greatest.
    levels = -_tiers(b, equations.tol) if equations.tnorm == "min" else np.zeros(len(b))
    order = np.lexsort((meets.sum(axis=1), levels))
    values = (
        np.minimum(b[:, None], greatest) if equations.tnorm == "min" else np.broadcast_to(greatest, A.shape)
    )
    meets, values = (np.array(array[order].T, order="C") for array in (meets, values))
    table, state = np.zeros((5, len(b)), np.int64), np.zeros(2, np.int64)
    table[covers.TIES], table[covers.CHOICE] = np.searchsorted(levels[order], levels[order]), -1
    needed, bans = np.zeros((2, len(greatest)), np.int64), np.zeros(A.shape, np.int64)
    found = np.zeros((0, len(greatest)))
    for start, stop in paced("searching", STEPS_A_SOLUTION * limit + A.size, 1e-6 + 2e-9 * sum(A.shape)):
        while start < stop and state[covers.DEPTH] >= 0 and state[covers.FOUND] <= most:
            if state[covers.FOUND] == len(found):
                more = min(len(found) + 16, most + 1 - len(found))
                check_memory(16 * (len(found) + more) * len(greatest), "the solutions", "lower max_solutions")
                found = np.pad(found, ((0, more), (0, 0)))
            start += covers.search(stop - start, meets, values, table, needed, bans, state, found)
        if state[covers.FOUND] > most:
            raise LimitError(
                f"there are more than {limit} minimal solutions; raise max_solutions, or solve each column "
                "of B apart"
            )
        if state[covers.DEPTH] < 0:
            return found[: state[covers.FOUND]]
    raise LimitError(
        f"the search passed {STEPS_A_SOLUTION} steps for each of max_solutions={limit}; raise it"
    )
