"""Reading pandas' columns, whose labels and cells may be as `read_csv` left them."""

import sys
import warnings
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from fastci._core.typing import Ints
from fastci.bayes._names import State

_SAMPLE = 512  # The cells that show whether a column repeats its objects.
_READ_AS_MISSING = frozenset(  # The default `na_values` of `pandas.read_csv`.
    {"", "None", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null"}
    | {sign + text for sign in ("", "-") for text in ("NaN", "nan", "1.#IND", "1.#QNAN")}
)


def is_frame(data: object) -> bool:
    return (pandas := sys.modules.get("pandas")) is not None and isinstance(data, pandas.DataFrame)


def name_of(label: object, known: Container[str]) -> str:
    """Return a column's name. Spaces and a byte order mark, as `csv` leaves, go if that makes it `known`."""
    text = str(label)
    return text if text in known or (bare := text.removeprefix("\ufeff").strip()) not in known else bare


def distinct(cells: Any) -> tuple[Ints, list[Any]]:
    """Return each cell's position among the distinct values of a pandas array, or -1, and those values."""
    if cells.dtype.name == "category":
        return cells.codes, cells.categories.tolist()
    pandas = sys.modules["pandas"]
    if (
        len(cells) > _SAMPLE
        and isinstance(cells, pandas.arrays.NumpyExtensionArray)
        and (objects := np.asarray(cells)).dtype == object
        and len(set(map(id, objects[:_SAMPLE]))) < _SAMPLE // 4
    ):  # `read_csv` shares equal texts, and addresses are far quicker to tell apart than texts.
        shared, addresses = pandas.factorize(np.frombuffer(objects.tobytes(), np.intp))
        holders = np.empty(len(addresses), np.intp)
        holders[shared] = np.arange(len(shared))
        positions, values = cells.take(holders).factorize()
        return positions[shared], values.to_numpy(object).tolist()
    positions, values = cells.factorize()
    return positions, values.to_numpy(object).tolist()


def warn_of_lost_states(name: str, states: Iterable[State]) -> None:
    """Warn if a column's missing cells may be a state that `pandas.read_csv` took for a gap."""
    if lost := [state for state in states if state in _READ_AS_MISSING]:
        frame: Any = sys._getframe()
        level = 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("fastci."):
            frame, level = frame.f_back, level + 1
        warnings.warn(
            f"the column {name!r} has missing cells, and pandas.read_csv reads its state {lost[0]!r} as "
            "missing; if the table came from there, read it with keep_default_na=False",
            stacklevel=level,
        )


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    markers = None, np.ma.masked, *((pandas.NA, pandas.NaT) if pandas else ())
    return any(value is marker for marker in markers)


def as_read(value: Any) -> Any:
    """Return what `pandas.read_csv` would make of a cell, with truth values kept apart from 0 and 1."""
    text = str(value).strip()
    if text.lower() in ("true", "false"):
        return (text.lower(),)
    for convert in (int, float):
        try:
            return text if "_" in text else convert(text)
        except ValueError:
            pass
    return text
