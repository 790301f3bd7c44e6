"""Possibility and necessity, random sets, and fuzzy measures.

On a finite universe an event is an array with 1 for each of its elements, or a Python `set` of their labels,
which by default are their positions. Rows of an array, or a list of sets, are many events. Labelled
arrays are aligned.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_matrix
from fastci.fuzzy import sets
from fastci.fuzzy._cornered import Piecewise, Trapezoid
from fastci.fuzzy._evidence.events import as_events
from fastci.fuzzy._evidence.measures import SugenoMeasure, is_measure, subsets
from fastci.fuzzy._evidence.random_sets import RandomSet
from fastci.fuzzy._sets.outline import as_range, as_term
from fastci.fuzzy._tabular import as_table, as_weights, labelled, product
from fastci.fuzzy._terms import LARGEST, FuzzySet

__all__ = [
    "RandomSet",
    "SugenoMeasure",
    "from_intervals",
    "is_as_specific",
    "is_measure",
    "necessity",
    "possibility",
    "subsets",
]


def _overlap(distribution: Any, event: Any, opposite: bool) -> Any:
    if isinstance(distribution, FuzzySet):
        if not isinstance(event, FuzzySet):
            if (ends := as_range(event, "event")) is None:
                raise TypeError("event must be an interval (low, high) or a term, got None")
            low, high = (math.copysign(math.inf, x) if abs(x) > LARGEST else x for x in ends)
            event = Trapezoid(low, low, high, high)
        return sets.height(sets.intersection(distribution, sets.complement(event) if opposite else event))
    table = as_table(distribution, "distribution", 1)
    events = as_events(event, table)
    degrees = product(1 - events.values if opposite else events.values, table.values, "min")
    return labelled(degrees, events.labels[:-1])


def possibility(distribution: FuzzySet | ArrayLike, event: Any) -> Any:
    """Return the highest degree that `distribution` gives to an element of `event`.

    For a term, the event is a closed interval (low, high) or a term. Any event may be fuzzy.

    >>> possibility([1, 0.6, 0.4], {1, 2})
    0.6
    """
    return _overlap(distribution, event, False)


def necessity(distribution: FuzzySet | ArrayLike, event: Any) -> Any:
    """Return 1 less the `possibility` that `event` does not occur.

    >>> from fastci.fuzzy import Triangle
    >>> round(necessity(Triangle(0, 4, 8), (1, 6)), 9)
    0.5
    """
    return 1 - _overlap(distribution, event, True)


def is_as_specific(distribution: FuzzySet | ArrayLike, other: FuzzySet | ArrayLike) -> bool:
    """Return whether `distribution` is at least as specific as `other`: nowhere clearly higher.

    >>> is_as_specific([1, 0.2, 0], [1, 0.6, 0.4])
    True
    """
    if isinstance(distribution, FuzzySet):
        return bool(sets.is_subset(distribution, as_term(other, "other")))
    table = as_table(distribution, "distribution", 1)
    return bool(sets.is_subset(table.values, as_table(other, "other", 1).along(0, table, 0).values))


def from_intervals(intervals: ArrayLike, weights: ArrayLike | None = None) -> Piecewise:
    """Return the context model on the real line: each point's degree is the share of intervals that hold it.

    On a finite universe, use `RandomSet.distribution`. An interval may be unbounded.

    >>> from_intervals([(0, 4), (2, 6), (3, 4), (3, 9)])([1, 4, 5])
    array([0.25, 1.  , 0.5 ])
    """
    ends = as_matrix(intervals, "intervals", n_columns=2, finite=False)
    low, high = ends.T
    if len(odd := np.flatnonzero(~((low <= high) & (low < math.inf) & (high > -math.inf)))):
        raise ValueError(f"intervals must be (low, high), but row {odd[0]} is {ends[odd[0]].tolist()}")
    shares = as_weights(weights, len(ends), intervals.axes[0] if hasattr(intervals, "axes") else None)
    x, place = np.unique(ends.T.ravel(), return_inverse=True)
    opened, closed = (np.bincount(side, shares, len(x)).cumsum() for side in place.reshape(2, -1))
    at, after = opened - np.r_[0, closed[:-1]], opened - closed
    degrees = np.column_stack([np.r_[0, after[:-1]], at, after]).round(14).clip(0, 1)
    degrees[-1, -1] = 0
    if not (finite := np.isfinite(x)).any():
        return Piecewise([(0, 1)])
    kept = ((degrees != degrees[:, 1:2]) | [False, True, False]) & finite[:, None]
    return Piecewise(np.column_stack([np.repeat(x, 3), degrees.ravel()])[kept.ravel()])
