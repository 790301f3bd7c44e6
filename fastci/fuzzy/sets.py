"""Fuzzy sets: their cuts and properties, operations on them, and partitions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_floats
from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Piecewise
from fastci.fuzzy._sets import lines
from fastci.fuzzy._sets.outline import as_term, outline_of

__all__ = ["cut", "from_cuts"]


def _as_levels(values: ArrayLike, name: str) -> Floats:
    levels = as_floats(values, name)
    if levels.ndim > 1 or ((levels < 0) | (levels > 1)).any():
        raise ValueError(f"{name} must be a number from 0 to 1, or a list of them, got {values!r:.80}")
    return levels


def cut(term: Any, alpha: ArrayLike) -> Any:
    """Return where the degree is at least `alpha`."""
    levels = _as_levels(alpha, "alpha")
    cuts = outline_of(as_term(term, "term")).cuts(levels.ravel())
    return cuts if levels.ndim else cuts[0]


def from_cuts(levels: ArrayLike, cuts: Iterable[ArrayLike], *, steps: bool = False) -> Piecewise:
    """Return the term that has the given cuts."""
    heights = _as_levels(levels, "levels").ravel()
    given = [_as_intervals(each) for each in cuts]
    if len(given) != len(heights) or len(np.unique(heights)) != len(heights):
        raise ValueError(
            f"each cut needs a level of its own, got {len(given)} cuts at {heights.tolist()!r:.80}"
        )
    order = np.argsort(heights)
    nested = [given[index] for index in order]
    for index in range(1, len(nested)):
        if (inner := _inside(nested[index], nested[index - 1])) is None:
            low, high = heights[order[index - 1 : index + 1]]
            raise ValueError(f"cuts must be nested, but the one at {high:g} leaves the one at {low:g}")
        nested[index] = inner
    return lines.stacked(heights[order], nested, as_bool(steps, "steps"))


def _as_intervals(values: ArrayLike) -> Floats:
    ends = as_floats(values, "a cut", finite=False)
    if ends.size and (ends.ndim not in (1, 2) or ends.shape[-1] != 2):
        raise ValueError(f"a cut must be (low, high), or a list of such intervals, got shape {ends.shape}")
    ends = ends.reshape(-1, 2)
    if not ((ends[:, 0] <= ends[:, 1]) & (ends[:, 0] < np.inf) & (ends[:, 1] > -np.inf)).all():
        raise ValueError(f"a cut's intervals must be (low, high) with low at most high, got {values!r:.80}")
    return lines.merged(ends)


def _inside(inner: Floats, outer: Floats) -> Floats | None:
    """Return intervals moved into those around them, or None if that takes more than rounding explains."""
    if not (len(inner) and len(outer)):
        return None if len(inner) else inner
    slack = 1e-9 * abs(outer[np.isfinite(outer)]).max(initial=0)
    around = outer[np.minimum(np.searchsorted(outer[:, 1] + slack, inner[:, 1]), len(outer) - 1)]
    if ((inner[:, 0] < around[:, 0] - slack) | (inner[:, 1] > around[:, 1] + slack)).any():
        return None
    return inner.clip(around[:, :1], around[:, 1:])
