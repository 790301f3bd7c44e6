"""A sample of fuzzy numbers, read by its cuts."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Trapezoid, Triangle
from fastci.fuzzy._sets.outline import Outline, outline_of
from fastci.fuzzy._tabular import TOLERANCE, as_weights
from fastci.fuzzy._terms import LARGEST, FuzzySet

LOWEST = 1e-9  # The level that stands for 0 where a set never falls to 0.
_AS_CORNERS = {1: [0, 0, 0, 0], 2: [0, 0, 1, 1], 3: [0, 1, 1, 2], 4: [0, 1, 2, 3]}

Split = dict[int, Floats]  # By row, the cuts that have several intervals.


def _corners(values: Any, name: str) -> Floats:
    table = as_floats(values, name)
    table = table.reshape(-1, 1) if table.ndim < 2 else table
    if table.ndim != 2 or table.shape[1] not in _AS_CORNERS:
        raise ValueError(f"{name} must be terms, or rows of 1 to 4 corners, got shape {table.shape}")
    corners = table.T[_AS_CORNERS[table.shape[1]]]
    if (falls := corners[1:] < corners[:-1]).any():
        row = falls.any(axis=0).argmax()
        raise ValueError(f"the corners in {name} must not decrease, got {table[row].tolist()} in row {row}")
    if max(-corners[0].min(initial=0), corners[3].max(initial=0)) > LARGEST:
        raise ValueError(f"{name} must lie within {LARGEST:g} of 0")
    return corners


class Observations:
    """The trapezoids' `corners`, a column each, and the `others`: each outline with the rows that have it."""

    def __init__(self, data: Any, name: str = "data") -> None:
        self.single = isinstance(data, FuzzySet) or np.isscalar(data)
        self.rows = data.axes[0] if hasattr(data, "axes") else None
        self.others: list[tuple[Outline, list[int]]] = []
        is_table = getattr(data, "dtype", None) != object and hasattr(data, "shape")
        items = [data] if self.single else list(data) if isinstance(data, Iterable) and not is_table else []
        if not any(isinstance(item, FuzzySet) for item in items):
            self.corners = _corners(items or data, name)
            return
        rows: dict[FuzzySet, list[int]] = {}
        for row, item in enumerate(items):
            if not isinstance(item, FuzzySet):
                items[row] = _corners([item], name)[:, 0]
            elif type(item) in (Triangle, Trapezoid) and math.isfinite(sum(ends := item._corners())):  # type: ignore[attr-defined]
                items[row] = ends
            else:
                rows.setdefault(item, []).append(row)
                items[row] = 0, 0, 0, 0
        self.corners = np.array(items, float).T.copy()
        self.others = [(outline_of(term), where) for term, where in rows.items()]
        for (term, _, y), where in self.others:
            if y.max() < 1 - TOLERANCE or max(y[0], y[-1]) >= LOWEST:
                raise ValueError(
                    f"{name} must reach 1 and fall off on both sides, got {term} in row {where[0]}"
                )

    def __len__(self) -> int:
        return int(self.corners.shape[1])

    def weights(self, given: Any) -> Floats:
        """Return each observation's probability."""
        return as_weights(given, len(self), self.rows)

    def bends(self, pieces: int) -> Floats:
        """Return levels from 0 to 1 between which the cuts' ends are straight, or else nearly so."""
        levels = [[0, 1], *(outline.y for outline, _ in self.others)]
        for (term, _, y), _ in self.others:
            top, steps = y.argmax(), np.diff(y)
            if not term._straight or (steps[:top] < 0).any() or (steps[top:] > 0).any():
                # Closer near 0 and 1, where the ends of a bell's cuts move quickly.
                levels += [np.sin(np.linspace(0, np.pi / 2, pieces + 1)) ** 2, np.geomspace(LOWEST, 1e-3, 29)]
                break
        return np.unique(np.concatenate(levels))

    def cuts(self, levels: Floats) -> Iterator[tuple[Floats, Floats, Split]]:
        """Yield the least and the greatest point of each observation's cut, level by level."""
        check_memory(
            150 * len(levels) * len(self.others), "the terms' cuts", "pass trapezoids, or fewer terms"
        )
        found = []
        for outline, _ in self.others:
            cuts = outline.cuts(np.minimum(levels, outline.y.max()))
            if not all(np.isfinite(cut).all() for cut in cuts[:2]):
                cuts = outline.cuts(np.clip(levels, LOWEST, outline.y.max()))
            found.append(cuts)
        a, b, c, d = self.corners
        rise, fall = b - a, d - c
        for index, level in enumerate(levels):
            low, high = (b.copy(), c.copy()) if level == 1 else (a + level * rise, d - level * fall)
            split: Split = {}
            for (_, rows), cuts in zip(self.others, found):
                low[rows], high[rows] = cuts[index][0, 0], cuts[index][-1, 1]
                if len(cuts[index]) > 1:
                    split.update(dict.fromkeys(rows, cuts[index]))
            yield low, np.maximum(low, high, out=high), split

    def sides(self, x: float) -> tuple[Floats, Floats]:
        """Return how possible it is that each observation is at most `x`, and that it is above."""
        a, b, c, d = self.corners
        with np.errstate(all="ignore"):
            below = np.where(x >= b, 1, np.where(x > a, (x - a) / (b - a), 0))
            above = np.where(x < c, 1, np.where(x < d, (d - x) / (d - c), 0))
        for outline, rows in self.others:
            ranges = (-np.inf, x), (np.nextafter(x, np.inf), np.inf)
            degrees = [outline.within((max(low, -1e103), min(high, 1e103))).y.max() for low, high in ranges]
            below[rows], above[rows] = np.divide(degrees, max(degrees))
        return below, above
