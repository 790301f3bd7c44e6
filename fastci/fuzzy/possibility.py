"""Possibility and necessity, random sets, and fuzzy measures.

On a finite universe an event is an array with 1 for each of its elements, or a Python `set` of their labels,
which by default are their positions. Rows of an array, or a list of sets, are many events. Labelled
arrays are aligned.
"""

import math
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, as_int, as_matrix, for_kernel
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory, round_up
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.fuzzy import sets
from fastci.fuzzy._cornered import Piecewise, Trapezoid
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels.samples import SETS, weigh_matches
from fastci.fuzzy._sets.outline import as_range, as_term
from fastci.fuzzy._tabular import TOLERANCE, Table, as_table, as_weights, labelled, product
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

_LARGEST_UNIVERSE = 22  # Whose subsets are listed.


def _marks(named: Sequence[Set[Any]], universe: Sequence[Any], name: str) -> Array:
    check_memory(len(named) * len(universe), name, "use fewer sets or elements")
    places = {label: place for place, label in enumerate(universe)}
    if len(places) != len(universe):
        raise ValueError("the labels of the universe must differ")
    marks = np.zeros((len(named), len(universe)), bool)
    try:
        columns = [places[label] for labels in named for label in labels]
    except KeyError as error:
        raise ValueError(f"{name} has {error.args[0]!r}, which is not in the universe") from None
    marks[np.repeat(np.arange(len(named)), list(map(len, named))), columns] = True
    return marks


def _as_events(event: Any, universe: Table, crisp: bool = False) -> Table:
    labels = range(len(universe.values)) if universe.labels[0] is None else universe.labels[0]
    if isinstance(event, Set):
        event = _marks([event], labels, "event")[0]
    elif isinstance(event, list | tuple) and event and all(isinstance(each, Set) for each in event):
        event = _marks(event, labels, "event")
    table = as_table(event, "event", 1, 2).along(-1, universe, 0)
    if crisp and not _is_crisp(event, table):
        raise ValueError("event must be a Python set of labels, or hold only 0 and 1")
    return table


def _is_crisp(given: Any, table: Table) -> bool:
    return getattr(given, "dtype", None) == np.bool_ or bool(
        ((table.values == 0) | (table.values == 1)).all()
    )


def _overlap(distribution: Any, event: Any, opposite: bool) -> Any:
    if isinstance(distribution, FuzzySet):
        if not isinstance(event, FuzzySet):
            if (ends := as_range(event, "event")) is None:
                raise TypeError("event must be an interval (low, high) or a term, got None")
            low, high = (math.copysign(math.inf, x) if abs(x) > LARGEST else x for x in ends)
            event = Trapezoid(low, low, high, high)
        return sets.height(sets.intersection(distribution, sets.complement(event) if opposite else event))
    table = as_table(distribution, "distribution", 1)
    events = _as_events(event, table)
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


@storable("fuzzy.possibility.RandomSet")
@dataclass(frozen=True, eq=False)
class RandomSet:
    """Subsets of a finite universe, each with a probability. Queries take one event or rows of events.

    Parameters
    ----------
    sets : array of shape (sets, elements) of 0 and 1, DataFrame, or list of Python sets of labels
        The attribute is an array of booleans.
    weights : array of shape (sets,) or None
        In proportion to the probabilities, which by default are equal.
    universe : sequence or None
        The elements' labels. By default, a DataFrame's columns, or the labels that occur, sorted.

    Examples
    --------
    >>> languages = RandomSet([{"en"}, {"en", "de"}, {"fr", "de"}, {"es"}])
    >>> languages.equals({"en", "de"}), languages.within({"en", "de"}), languages.hits({"en", "de"})
    (0.25, 0.5, 0.75)
    """

    sets: Any
    weights: Any = None
    universe: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        given, universe = self.sets, _as_labels(self.universe)
        rows = given.axes[0] if hasattr(given, "axes") else None
        if isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1:
            given = list(given)
        if isinstance(given, Sequence) and all(isinstance(each, Set) for each in given):
            if universe is None:
                universe = tuple(sorted(set().union(*given), key=_sorting_key))
            marks = _marks(given, universe, "sets")
        else:
            table = as_table(given, "sets", 2)
            if not _is_crisp(given, table):
                raise ValueError("sets must be Python sets of labels, or hold only 0 and 1")
            if universe is not None:
                table = table.along(1, _universe(universe), 0)
            elif table.labels[1] is not None:
                universe = _as_labels(table.labels[1])
            marks = table.values > 0
        weights = as_weights(self.weights, len(marks), rows)
        vars(self).update(sets=for_kernel(marks), weights=for_kernel(weights), universe=universe)

    def equals(self, event: Any) -> Any:
        """Return the probability that the set is `event`."""
        return self._weigh(event, inside=True, outside=True, wanted=True)

    def within(self, event: Any) -> Any:
        """Return the probability that the set is a subset of `event`: the belief in it."""
        return self._weigh(event, outside=True)

    def contains(self, event: Any) -> Any:
        """Return the probability that `event` is a subset of the set."""
        return self._weigh(event, inside=True, wanted=True)

    def hits(self, event: Any) -> Any:
        """Return the probability that the set shares an element with `event`: its plausibility."""
        return self._weigh(event, inside=True, differ=True)

    def sizes(self) -> Floats:
        """Return the probability of each size, from 0 to that of the universe."""
        return np.bincount(self.sets.sum(axis=1), self.weights, self.sets.shape[1] + 1).astype(float)

    def distribution(self) -> Any:
        """Return the context model: each element's possibility is the probability that the set holds it."""
        degrees = np.einsum("i,ij->j", self.weights, self.sets).clip(0, 1)
        return labelled(np.where(self.sets[self.weights > 0].all(axis=0), 1, degrees), self._elements.labels)

    @derived
    def _elements(self) -> Table:
        if self.universe is None:
            return Table("the universe", np.empty(self.sets.shape[1]), (None,))
        return _universe(self.universe)

    @derived
    def _packed(self) -> tuple[Array, Floats]:
        """A column of words for each distinct set, and its weight."""
        words = _words(self.sets)
        keys = words[:, 0] if words.shape[1] == 1 else words.view(f"V{8 * words.shape[1]}")[:, 0]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        size = round_up(len(first), SETS)
        columns = np.pad(words[first].T, ((0, 0), (0, size - len(first))))
        return np.ascontiguousarray(columns), np.bincount(which, self.weights, size).astype(float)

    def _weigh(
        self,
        event: Any,
        inside: bool = False,
        outside: bool = False,
        wanted: bool = False,
        differ: bool = False,
    ) -> Any:
        """Compare the bits `inside` and `outside` the event with its own if `wanted`, else with 0."""
        events = _as_events(event, self._elements, crisp=True)
        bits, (words, weights) = _words(np.atleast_2d(events.values) > 0), self._packed
        masks, out = bits * inside | ~bits * outside, np.empty(len(bits))
        arguments = words, weights, masks, bits * wanted, differ, out
        run_rows("weighing", weigh_matches, len(bits), *arguments, row_seconds=2e-10 * words.size)
        return labelled(out.reshape(events.values.shape[:-1]), events.labels[:-1])


def _as_labels(universe: Any) -> tuple[Any, ...] | None:
    if universe is None:
        return None
    if not isinstance(universe, Iterable) or isinstance(universe, Set):
        raise TypeError(f"universe must list the elements' labels in order, got {universe!r:.80}")
    labels = tuple(universe.tolist() if hasattr(universe, "tolist") else universe)
    if len(set(labels)) != len(labels):
        raise ValueError("the labels of the universe must differ")
    return labels


def _sorting_key(label: Any) -> tuple[bool, Any, str]:
    return (False, label, "") if isinstance(label, int | float | np.number) else (True, 0, str(label))


def _universe(labels: Sequence[Any]) -> Table:
    import pandas as pd

    # Left to itself, pandas would pad tuples, and turn None and whole numbers into floats.
    dtype = object if len(set(map(type, labels))) > 1 else None
    index = pd.Index(list(labels), dtype, tupleize_cols=False)
    return Table("the universe", np.empty(len(labels)), (index,))


def _words(marks: Array) -> Array:
    packed = np.zeros((len(marks), max(round_up(marks.shape[1], 64) // 8, 8)), np.uint8)
    packed[:, : -(-marks.shape[1] // 8)] = np.packbits(marks, axis=1)
    return packed.view(np.int64)


@storable("fuzzy.possibility.SugenoMeasure")
@dataclass(frozen=True)
class SugenoMeasure:
    """The measure with g(A or B) = g(A) + g(B) + lam g(A) g(B) for disjoint sets. Call it with events.

    Parameters
    ----------
    densities : sequence of float
        The measure of each element alone. They fix `lam`, since the universe must have the measure 1.
    universe : sequence or None
        The elements' labels. By default, the index of a Series.

    Examples
    --------
    >>> g = SugenoMeasure([0.2, 0.3, 0.1])
    >>> round(g.lam, 4), round(g({0, 1}), 4)
    (3.1091, 0.6865)
    """

    densities: Sequence[float]
    universe: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        table, universe = as_table(self.densities, "densities", 1), _as_labels(self.universe)
        if universe is not None:
            table = table.along(0, _universe(universe), 0)
        elif table.labels[0] is not None:
            universe = _as_labels(table.labels[0])
        vars(self).update(densities=tuple(table.values.tolist()), universe=universe)
        vars(self)["_lam"] = _find_lambda(table.values)

    @property
    def lam(self) -> float:
        """Above 0 if the densities sum to less than 1, and from -1 to 0 if to more."""
        return float(vars(self)["_lam"])

    def __call__(self, event: Any) -> Any:
        """Return the measure of an event, or of each row."""
        densities = np.array(self.densities)
        universe = (
            Table("densities", densities, (None,)) if self.universe is None else _universe(self.universe)
        )
        events = _as_events(event, universe, crisp=True)
        return labelled(_sugeno(self.lam, densities, events.values).clip(0, 1), events.labels[:-1])


def _sugeno(lam: float, densities: Floats, events: Floats) -> Any:
    if abs(lam) < 1e-17:
        return np.einsum("...j,j", events, densities)
    logs = np.log1p(np.maximum(lam * densities, -1 + 2**-53))
    return np.expm1(np.minimum(np.einsum("...j,j", events, logs), 700)) / lam


def _find_lambda(densities: Floats) -> float:
    from scipy.optimize import brentq

    def excess(lam: float) -> float:
        return float(_sugeno(lam, densities, np.ones(len(densities)))) - 1

    if abs(excess(0)) < 1e-15:
        return 0.0
    if excess(0) > 0:
        return -1.0 if excess(-1) >= -1e-15 else float(brentq(excess, -1, 0, xtol=1e-17, maxiter=500))
    high = 1.0
    while excess(high) < 0:
        if (high := 4 * high) > 1e290:
            raise ValueError("no measure has these densities: two must be clearly above 0, or one must be 1")
    return float(brentq(excess, high // 4, high, xtol=1e-17, maxiter=500))


def subsets(size: int) -> Array:
    """Return all events of a universe of up to 22 elements, as rows. Bit j of a row's number is element j.

    >>> subsets(2).astype(int).tolist()
    [[0, 0], [1, 0], [0, 1], [1, 1]]
    """
    if (size := as_int(size, "size")) > _LARGEST_UNIVERSE:
        raise LimitError(f"size is {size}, above the limit of {_LARGEST_UNIVERSE}; ask for single events")
    numbers = np.arange(2**size, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(numbers, axis=1, count=size, bitorder="little").view(bool)


def is_measure(values: ArrayLike, *, tol: float = TOLERANCE) -> bool:
    """Return whether the values of all events, in the order of `subsets`, are a fuzzy measure within `tol`.

    It must be 0 for the empty event and 1 for the universe, and never fall when an element is added.

    >>> is_measure(possibility([1, 0.6, 0.4], subsets(3))), is_measure([0, 0.7, 0.2, 0.6])
    (True, False)
    """
    table, tol = as_floats(values, "values", ndim=1), as_float(tol, "tol", 0)
    if len(table).bit_count() != 1:
        raise ValueError(f"values needs an entry for each subset, so a power of 2, got {len(table)}")
    halves = (table.reshape(-1, 2, 1 << element) for element in range(len(table).bit_length() - 1))
    ends = abs(table[0]) <= tol and abs(table[-1] - 1) <= tol
    return bool(ends and all((pairs[:, 0] - pairs[:, 1]).max() <= tol for pairs in halves))
