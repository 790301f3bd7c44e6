"""Fuzzy measures on a finite universe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, as_int
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.fuzzy._evidence.events import as_events, as_labels, universe_of
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._tabular import TOLERANCE, Table, as_table, labelled

_LARGEST_UNIVERSE = 22  # Whose subsets are listed.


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

    __repr__ = as_call

    def __post_init__(self) -> None:
        table, universe = as_table(self.densities, "densities", 1), as_labels(self.universe)
        if universe is not None:
            table = table.along(0, universe_of(universe), 0)
        elif table.labels[0] is not None:
            universe = as_labels(table.labels[0])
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
            Table("densities", densities, (None,)) if self.universe is None else universe_of(self.universe)
        )
        events = as_events(event, universe, crisp=True)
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

    >>> from fastci.fuzzy.possibility import possibility
    >>> is_measure(possibility([1, 0.6, 0.4], subsets(3))), is_measure([0, 0.7, 0.2, 0.6])
    (True, False)
    """
    table, tol = as_floats(values, "values", ndim=1), as_float(tol, "tol", 0)
    if len(table).bit_count() != 1:
        raise ValueError(f"values needs an entry for each subset, so a power of 2, got {len(table)}")
    halves = (table.reshape(-1, 2, 1 << element) for element in range(len(table).bit_length() - 1))
    ends = abs(table[0]) <= tol and abs(table[-1] - 1) <= tol
    return bool(ends and all((pairs[:, 0] - pairs[:, 1]).max() <= tol for pairs in halves))
