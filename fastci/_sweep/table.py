"""Runs as a DataFrame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.typing import Array, Ints
from fastci._sweep.cells import read_cells
from fastci._sweep.grid import Setting
from fastci._sweep.runs import Outcome, seeds_of

if TYPE_CHECKING:
    from pandas import DataFrame


class _Missing:
    """A cell that a run does not have, as opposed to one that holds None."""


_MISSING = _Missing()


def make_table(
    names: Iterable[str], settings: Iterable[Setting], repeats: Ints, seed: int, outcomes: Sequence[Outcome]
) -> "DataFrame":
    """Return a row for each of `settings`, `repeats` and `outcomes`."""
    from pandas import DataFrame, Series

    count = len(outcomes)
    results = _transposed(({} if text is None else read_cells(text) for text, _, _ in outcomes), count, ())
    columns = {name: _column(values) for name, values in _transposed(settings, count, names).items()}
    columns |= {"repeat": repeats, "seed": seeds_of(seed, repeats)}
    for name, values in (results or {"value": [_MISSING] * count}).items():
        while name in columns:  # A grid has since taken the name for a parameter.
            name += "_"
        columns[name] = _column(values)
    columns["seconds"] = np.array([outcome[1] for outcome in outcomes], np.float64)
    columns["error"] = Series([outcome[2] for outcome in outcomes], dtype=object)
    table = DataFrame(columns, copy=False)
    table.attrs["seed"] = seed
    return table


def _transposed(rows: Iterable[dict[str, Any]], count: int, names: Iterable[str]) -> dict[str, list[Any]]:
    """Return the values by name: for `names`, then for the others in order of appearance."""
    columns: dict[str, list[Any]] = {name: [_MISSING] * count for name in names}
    for index, row in enumerate(rows):
        for name, value in row.items():
            if name not in columns:
                check_memory(16 * count * (len(columns) + 1), "the table", "let the runs share their names")
                columns[name] = [_MISSING] * count
            columns[name][index] = value
    return columns


def _column(values: list[Any]) -> Array:
    """Return numbers where that changes no value, and else the objects themselves."""
    from pandas import Series

    kinds = set(map(type, values))
    largest = max((abs(value) for value in values if type(value) is int), default=0) if int in kinds else 0
    if kinds == {bool} or kinds == {np.complex128}:
        return np.array(values)
    if kinds == {int} and largest < 2**63:
        return np.array(values, np.int64)
    if kinds <= {int, float, _Missing} and largest <= 2**53:
        return np.array([np.nan if value is _MISSING else value for value in values], np.float64)
    cells = np.fromiter((None if value is _MISSING else value for value in values), object, len(values))
    return Series(cells, dtype=None if kinds <= {str, _Missing} else object)
