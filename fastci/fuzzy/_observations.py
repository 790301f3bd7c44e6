"""A sample of fuzzy numbers, read by its cuts."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Trapezoid, Triangle
from fastci.fuzzy._curves import Gaussian
from fastci.fuzzy._sets.outline import Outline, outline_of
from fastci.fuzzy._tabular import TOLERANCE, as_weights
from fastci.fuzzy._terms import LARGEST, FuzzySet

LOWEST = 1e-9  # The level that stands for 0 where a set never falls to 0.
# Levels for cuts that do not move along straight lines: closer near 0 and 1, where a bell's move quickly.
_CURVED = np.r_[np.sin(np.linspace(0, np.pi / 2, 257)) ** 2, np.geomspace(LOWEST, 1e-3, 29)]
_AS_CORNERS = {1: [0, 0, 0, 0], 2: [0, 0, 1, 1], 3: [0, 1, 1, 2], 4: [0, 1, 2, 3]}

Split = dict[int, Floats]  # By row, the cuts that have several intervals.


def _corners(values: Any, name: str, first_row: int = 0) -> Floats:
    table = as_floats(values, name)
    table = table.reshape(-1, 1) if table.ndim < 2 else table
    if table.ndim != 2 or table.shape[1] not in _AS_CORNERS:
        raise ValueError(f"{name} must be terms, or rows of 1 to 4 corners, got shape {table.shape}")
    corners = table.T[_AS_CORNERS[table.shape[1]]]
    if (falls := corners[1:] < corners[:-1]).any():
        row = falls.any(axis=0).argmax()
        raise ValueError(
            f"the corners in {name} must not decrease, got {table[row].tolist()} in row {first_row + row}"
        )
    if max(-corners[0].min(initial=0), corners[3].max(initial=0)) > LARGEST:
        raise ValueError(f"{name} must lie within {LARGEST:g} of 0")
    return corners


class Shape(NamedTuple):
    """A term that is no trapezoid, and the rows that have it."""

    outline: Outline
    rows: list[int]
    convex: bool

    def bends(self) -> Floats:
        """Return levels from 0 to 1 between which the cuts' ends are straight, or else nearly so."""
        exact = self.convex and self.outline.term._straight
        return np.unique(np.concatenate([self.outline.y, [0, 1], [] if exact else _CURVED]))

    def cuts(self, levels: Floats) -> list[Floats]:
        """Return the intervals at each level."""
        top = self.outline.y.max()
        cuts = self.outline.cuts(np.minimum(levels, top))
        if all(np.isfinite(cut).all() for cut, level in zip(cuts, levels) if level < LOWEST):
            return cuts
        return self.outline.cuts(np.clip(levels, LOWEST, top))

    def ends(self, levels: Floats) -> Floats:
        """Return a row with the least and the greatest point at each level."""
        if type(term := self.outline.term) is Gaussian:
            reach = term.sigma * np.sqrt(-2 * np.log(np.maximum(levels, LOWEST)))
            return term.mean + reach[:, None] * [-1, 1]
        return np.array([(cut[0, 0], cut[-1, 1]) for cut in self.cuts(levels)])


def _shape(term: FuzzySet, rows: list[int], name: str) -> Shape:
    _, _, y = outline = outline_of(term)
    top, steps = y.argmax(), np.diff(y)
    if y[top] < 1 - TOLERANCE or max(y[0], y[-1]) >= LOWEST:
        raise ValueError(f"{name} must reach 1 and fall off on both sides, got {term} in row {rows[0]}")
    return Shape(outline, rows, not ((steps[:top] < 0).any() or (steps[top:] > 0).any()))


class Observations:
    """The trapezoids' `corners`, a column each, and the `others`, whose corners are 0."""

    def __init__(self, data: Any, name: str = "data") -> None:
        if isinstance(data, Mapping):
            raise TypeError(f"{name} must list the observations, got a mapping; make it a pandas Series")
        data = list(data) if isinstance(data, Iterator) else data
        self.single = isinstance(data, FuzzySet) or np.isscalar(data)
        self.rows = data.axes[0] if hasattr(data, "axes") else None
        self.others: list[Shape] = []
        is_table = getattr(data, "dtype", None) != np.object_ and hasattr(data, "shape")
        items = [data] if self.single else list(data) if isinstance(data, Iterable) and not is_table else []
        sizes = {len(item) if isinstance(item, list | tuple) else getattr(item, "size", 0) for item in items}
        if len(sizes) < 2 and not any(isinstance(item, FuzzySet) for item in items):
            self.corners = _corners(items or data, name)
            return
        rows: dict[FuzzySet, list[int]] = {}
        for row, item in enumerate(items):
            if not isinstance(item, FuzzySet):
                values = as_floats(item, f"row {row} of {name}")
                items[row] = _corners(values[None], name, row)[:, 0]
            elif type(item) in (Triangle, Trapezoid) and math.isfinite(sum(ends := item._corners())):  # type: ignore[attr-defined]
                items[row] = ends
            else:
                rows.setdefault(item, []).append(row)
                items[row] = 0, 0, 0, 0
        self.corners = np.array(items, float).T.copy()
        self.others = [_shape(term, where, name) for term, where in rows.items()]

    def __len__(self) -> int:
        return int(self.corners.shape[1])

    def weights(self, given: Any) -> Floats:
        """Return each observation's probability."""
        return as_weights(given, len(self), self.rows)

    def cuts(self, levels: Floats) -> Iterator[tuple[Floats, Floats, Split]]:
        """Yield the least and the greatest point of each observation's cut, level by level."""
        check_memory(200 * len(levels) * len(self.others), "the terms' cuts", "use fewer terms or levels")
        rows = np.array([row for shape in self.others for row in shape.rows], int)
        owners = np.repeat(np.arange(len(self.others)), [len(shape.rows) for shape in self.others])
        ends = np.reshape([shape.ends(levels) for shape in self.others], (-1, len(levels), 2))
        humped = [(shape.rows, shape.cuts(levels)) for shape in self.others if not shape.convex]
        a, b, c, d = self.corners
        rise, fall = b - a, d - c
        for index, level in enumerate(levels):
            low, high = (b.copy(), c.copy()) if level == 1 else (a + level * rise, d - level * fall)
            low[rows], high[rows] = ends[owners, index].T
            split = {row: cuts[index] for where, cuts in humped if len(cuts[index]) > 1 for row in where}
            yield low, np.maximum(low, high, out=high), split

    def sides(self, x: float) -> tuple[Floats, Floats]:
        """Return how possible it is that each observation is at most `x`, and that it is above."""
        a, b, c, d = self.corners
        with np.errstate(all="ignore"):
            below = np.where(x >= b, 1, np.where(x > a, (x - a) / (b - a), 0))
            above = np.where(x < c, 1, np.where(x < d, (d - x) / (d - c), 0))
        for outline, rows, _ in self.others:
            ranges = (-np.inf, x), (np.nextafter(x, np.inf), np.inf)
            degrees = [outline.within((max(low, -1e103), min(high, 1e103))).y.max() for low, high in ranges]
            below[rows], above[rows] = np.divide(degrees, max(degrees))
        return below, above
