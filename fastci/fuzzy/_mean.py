"""Weighted Minkowski sums of fuzzy numbers."""

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Trapezoid
from fastci.fuzzy._curves import Gaussian
from fastci.fuzzy._observations import Observations, Shape
from fastci.fuzzy._sets import lines
from fastci.fuzzy._terms import FuzzySet

MOST_INTERVALS = 10_000

_Sides = tuple[Floats, Floats]  # Levels, and a row with the cut's ends at each.


def weighted_sum(sample: Observations, shares: Floats) -> FuzzySet:
    """Return the term whose cuts are the weighted sums of the sample's."""
    corners = (sample.corners * shares).sum(axis=1)
    corners = corners.clip(
        sample.corners.min(axis=1), sample.corners.max(axis=1)
    )  # Equal data keep their bits.
    if not sample.others:
        return Trapezoid(*corners)
    bells = [(term, rows) for (term, _, _), rows, _ in sample.others if type(term) is Gaussian]
    if len(bells) == len(sample.others) and corners[0] == corners[3]:
        mean, sigma = sum(shares[rows].sum() * np.array([term.mean, term.sigma]) for term, rows in bells)  # type: ignore[misc]
        if sigma > 1e-50:
            return Gaussian(corners[0] + mean, sigma)
    convex = [(np.array([0.0, 1.0]), corners[[[0, 3], [1, 2]]])]
    for shape in filter(lambda shape: shape.convex, sample.others):
        convex.append((levels := _levels(shape), shares[shape.rows].sum() * shape.ends(levels)))
    total, humped = _sum(convex), [shape for shape in sample.others if not shape.convex]
    levels = np.unique(np.concatenate([total[0], *map(_levels, humped)]))
    low, high = _at(total, levels).T
    low = np.maximum.accumulate(low)  # Rounding must not undo the nesting.
    high = np.maximum(np.minimum.accumulate(high), low[-1])
    cuts = list(np.column_stack([low, high])[:, None])
    for shape in humped:
        own = shape.cuts(levels)
        for share in shares[shape.rows]:
            cuts = [_added(cut, share * more) for cut, more in zip(cuts, own)]
    return lines.stacked(levels, lines.nested(levels, cuts) if humped else cuts)


def _levels(shape: Shape) -> Floats:
    """Return the levels at which the cuts bend, and those just above where they jump."""
    y = shape.outline.y
    jumps = y[1:][np.diff(y) == 0] if shape.convex else y
    return np.union1d(shape.bends(), np.nextafter(jumps[(jumps > 0) & (jumps < 1)], 1))


def _at(sides: _Sides, levels: Floats) -> Floats:
    return np.column_stack([np.interp(levels, sides[0], ends) for ends in sides[1].T])


def _sum(parts: list[_Sides]) -> _Sides:
    """Add by halves, so that a part is never taken to all the others' levels on its own."""
    if len(parts) == 1:
        return parts[0]
    left, right = _sum(parts[: len(parts) // 2]), _sum(parts[len(parts) // 2 :])
    levels = np.union1d(left[0], right[0])
    return levels, _at(left, levels) + _at(right, levels)


def _added(first: Floats, second: Floats) -> Floats:
    check_memory(64 * len(first) * len(second), "a cut of the mean", "use terms with fewer humps")
    total = lines.merged((first[:, None] + second).reshape(-1, 2))
    if len(total) > MOST_INTERVALS:
        raise LimitError(f"a cut of the mean has over {MOST_INTERVALS} intervals; use convex terms")
    return total
