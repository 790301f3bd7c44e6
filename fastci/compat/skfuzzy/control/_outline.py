"""Variables as the kernels take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_numbers, for_kernel
from fastci._core.memory import round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.compat.skfuzzy import _kernels
from fastci.compat.skfuzzy._kernels import BLOCK, HEADER, TERM_WORDS
from fastci.compat.skfuzzy._shared import crossings, method_number

_WIDEST = 1e100  # Keeps moments finite.


def points_of(variable: Any) -> Floats:
    """Return a checked copy of a variable's universe."""
    name = f"the universe of {variable.label!r}"
    points = as_floats(variable.universe, name, ndim=1).copy()
    if not len(points) or (points[1:] < points[:-1]).any():
        raise ValueError(f"{name} must hold at least one point, in ascending order")
    if max(-points[0], points[-1]) > _WIDEST:
        raise ValueError(f"{name} must lie within {_WIDEST:g} of 0")
    return points


def degrees_of(terms: Sequence[Any], points: Floats) -> Floats:
    """Return a checked copy of terms' degrees, of shape (terms, points)."""
    degrees = np.empty((len(terms), len(points)))
    for row, term in zip(degrees, terms):
        given = as_floats(term.mf, f"the degrees of {term.full_label}", finite=False)
        if given.size != len(points):
            raise ValueError(f"{term.full_label} has {given.size} degrees, for {len(points)} points")
        row[:] = given.ravel()
    return degrees


class Outline:
    """Some terms of a variable, ready to be cut and defuzzified.

    Attributes
    ----------
    finite
        Whether all degrees are. If not, crisp values are NaN.
    code
        What `_kernels` calls an outline.
    """

    def __init__(self, variable: Any, terms: Sequence[Any]) -> None:
        method = method_number(variable.defuzzify_method, f"the defuzzify_method of {variable.label!r}")
        points = points_of(variable)
        degrees = degrees_of(terms, points)
        self.finite = bool(np.isfinite(degrees).all())
        self.code = _pack(points, degrees if self.finite else np.zeros_like(degrees), method)
        self.work_size = _kernels.work_size(self.code)
        self.row_seconds = 1e-7 + 2e-9 * self.work_size + 1e-10 * degrees.size

    def crisp(self, cuts: Sequence[Any]) -> Floats:
        """Return the crisp values for a cut of each term: numbers, or arrays that broadcast."""
        arrays = [as_numbers(cut, "the result of a rule's function") for cut in cuts]
        table = np.empty((len(cuts), *np.broadcast_shapes(*(array.shape for array in arrays))))
        for term, array in enumerate(arrays):
            table[term] = array
        out = np.full(table.shape[1:], np.nan)
        if self.finite:
            run_rows(
                "defuzzification",
                _kernels.defuzzify_rows,
                out.size,
                self.code,
                for_kernel(table.reshape(len(cuts), out.size)),
                out.reshape(-1),
                row_seconds=self.row_seconds,
                scratch=lambda: np.empty(self.work_size),
            )
        return out


def _pack(points: Floats, degrees: Floats, method: int) -> Ints:
    terms, n = degrees.shape
    table = np.zeros((1 + terms, round_up(n, BLOCK)))
    table[0, :n], table[1:, :n] = points, degrees
    records, runs, here = [], [], HEADER + table.size + TERM_WORDS * terms
    for row in degrees:
        support, ends, first, stop = points[row > 0], crossings(points, row, 0), n, 0
        if len(support):  # Points may be repeated.
            first = max(int(points.searchsorted(support[0])) - 1, 0) // BLOCK * BLOCK
            stop = int(points.searchsorted(points[points[:-1].searchsorted(support[-1], "right")], "right"))
        quiet = (points[points[:-1].searchsorted(ends)] == ends).all()
        runs.append(_runs(row))
        records.append([first, stop, quiet, here, here := here + len(runs[-1])])
    header = [n, table.shape[1], terms, method, sum(map(len, runs)) // 2]
    return for_kernel(np.concatenate([header, table.view(np.int64).ravel(), *records, *runs]), np.int64)


def _runs(degrees: Floats) -> Ints:
    """Return the first and the last point of each stretch in which the degrees only rise or only fall."""
    cells = np.flatnonzero(degrees[1:] != degrees[:-1])
    rising = degrees[cells + 1] > degrees[cells]
    turns = np.ones(len(cells) + 1, bool)
    turns[1:-1] = rising[1:] != rising[:-1]
    return np.array([cells[turns[:-1]], cells[turns[1:]] + 1]).T.ravel()
