"""Checks of the numbers in tables."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.typing import Array, Floats
from fastci.bayes._names import State

ROW_SUM_TOLERANCE = 0.02  # Takes thirds and sevenths rounded to two places.


class RowError(ValueError):
    """A row of a table is no distribution. It says which, so that a reader can name the line."""

    variable: str
    row: tuple[int, ...]


def by_labels(values: Any, axes: list[tuple[State, ...]]) -> Any:
    """Put pandas' labels in the states' order, where they are the states. `value_counts` has its own."""
    if (pandas := sys.modules.get("pandas")) and isinstance(values, pandas.Series | pandas.DataFrame):
        for axis, (labels, states) in enumerate(zip(values.axes, axes)):
            unlabelled = (
                isinstance(labels, pandas.RangeIndex)
                and labels.step == 1
                and not labels.start
                and not labels.name
            )
            if not unlabelled and Counter(labels) == Counter(states):
                places = {label: place for place, label in enumerate(labels)}
                values = values.take([places[state] for state in states], axis=axis)
    return values


def as_values(values: ArrayLike, what: str, axes: Mapping[str, tuple[State, ...]]) -> Floats:
    """Return finite numbers with an axis for each variable of `axes`. They may be the caller's own array."""
    if hasattr(values, "_arranged"):  # A `Table` is read by its names.
        values = values._arranged(axes, what)
    table = as_floats(by_labels(values, list(axes.values())), what)
    if table.shape != (shape := tuple(map(len, axes.values()))):
        raise ValueError(f"{what} must have shape {shape}, for {', '.join(axes)}, got {table.shape}")
    return table


def frozen(table: Floats) -> Floats:
    """Return a copy that cannot be made writable, as it lies in bytes."""
    return np.frombuffer(table.tobytes()).reshape(table.shape)


def as_conditional(values: ArrayLike, name: str, family: Mapping[str, tuple[State, ...]]) -> Floats:
    """Return the table of `name`, the last of its `family`, with each row divided by its sum."""
    table = as_values(values, f"the table of {name!r}", family)
    with np.errstate(over="ignore", invalid="ignore"):
        sums = table.sum(axis=-1, keepdims=True)
    errors = np.abs(sums - 1)
    if table.min() < 0:
        raise _row_error(table < 0, name, family, f"has the negative value {table[table < 0][0]:g}")
    if (wrong := errors > ROW_SUM_TOLERANCE + 1e-9).any():
        raise _row_error(wrong, name, family, f"sums to {sums[wrong][0]:g} over its states, not to 1")
    # Rows that are right but for rounding stay, so that a network built from these tables has the same bits.
    return frozen(table / np.where(errors <= table.shape[-1] * np.finfo(float).eps, 1, sums))


def _row_error(wrong: Array, name: str, family: Mapping[str, tuple[State, ...]], fault: str) -> RowError:
    row = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)[:-1]))
    given = ", ".join(f"{parent} = {family[parent][state]}" for parent, state in zip(family, row))
    error = RowError(f"the table of {name!r} {fault}" + (f", where {given}" if given else ""))
    error.variable, error.row = name, row
    return error
