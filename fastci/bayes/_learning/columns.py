"""Turning one column of cases into codes, and finding its states."""

import numbers
from typing import Any

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Array, Ints
from fastci.bayes._codes import UNOBSERVED, as_codes, rows_in_memory
from fastci.bayes._evidence import Codebook
from fastci.bayes._frames import as_read, distinct
from fastci.bayes._names import State

CODE = np.int16
MAX_STATES = int(np.iinfo(CODE).max)
FEW_STATES, MOST_NUMBERS = 20, 1000  # Bound what a column that nobody declared may hold.


def limited(states: Any, name: str) -> Any:
    if len(states) > MAX_STATES:
        raise LimitError(
            f"{name!r} has {len(states)} states, above the limit of {MAX_STATES}; merge some of them"
        )
    return states


def read_codes(
    cells: Array, name: str, states: tuple[State, ...] | None, lenient: bool, out: Ints
) -> tuple[State, ...]:
    """Copy a column of an array, and return its states."""
    size = MAX_STATES if states is None else len(states)
    for first in range(0, len(cells), rows := rows_in_memory(cells[:, None])):
        codes = as_codes(cells[first : first + rows])
        if codes.min() < UNOBSERVED or codes.max() >= size:
            wrong = (codes < UNOBSERVED) | (codes >= size)
            if not lenient:
                row = first + int(wrong.argmax())
                raise ValueError(
                    f"data has {cells[row]} in row {row} of the column {name!r}; an array holds codes: whole "
                    f"numbers from 0 to {size - 1}, or -1 or NaN for a missing cell"
                )
            codes = np.where(wrong, UNOBSERVED, codes)
        out[first : first + rows] = codes
    if states is None:
        states = tuple(range(out.max() + 1))
        _check_some(states, name)
        _check_discrete(states, int(np.count_nonzero(out >= 0)), name)
    return states


def match_values(column: Any, name: str, states: tuple[State, ...], lenient: bool) -> Ints:
    """Return the codes of a column whose states are declared."""
    array = column.array
    if hasattr(array, "categories") and tuple(array.categories.array) == states and array.codes.min() >= 0:
        return array.codes
    return Codebook({name: states}).encode_column(column, name, lenient)


def read_values(array: Any, name: str, out: Ints) -> tuple[State, ...]:
    """Encode a column whose states are not declared, and return them."""
    is_categorical = hasattr(array, "categories")
    try:  # With pyarrow, a few categories are read sooner one by one.
        positions, found = (array.codes, array.categories.array) if is_categorical else distinct(array)
    except TypeError as error:
        raise TypeError(f"the column {name!r} of data must hold state names: {error}") from None
    values = [_as_state(value) for value in found]
    if is_categorical:
        states = tuple({value: None for value in values if value is not None})
    else:
        if all(value is None or (isinstance(value, float) and value.is_integer()) for value in values):
            values = [None if value is None else int(value) for value in values]  # Gaps made them floats.
        if any(isinstance(value, str) for value in values):
            values = _as_texts(values)
        states = tuple(sorted({value for value in values if value is not None}))
        _check_discrete(states, int(np.count_nonzero(positions >= 0)), name)
    _check_some(states, name)
    if len(limited(states, name)) == len(values) and states == tuple(values):
        out[:] = positions
    else:
        codes = {state: code for code, state in enumerate(states)}
        out[:] = np.array([*(codes.get(value, UNOBSERVED) for value in values), UNOBSERVED], CODE)[positions]
    return states


def _as_state(value: Any) -> Any:
    """Return a cell as a state's name, or None if it is blank."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, numbers.Real):
        return value if value == value else None
    return str(value)  # Such as an interval from `pandas.cut`.


def _as_texts(values: list[Any]) -> list[str | None]:
    """Spell each number as the column's text does. `read_csv` types each part of a long file apart."""
    spellings = {as_read(value): value for value in values if isinstance(value, str)}
    return [
        value
        if value is None or isinstance(value, str)
        else spellings.get(as_read(value), str(value).removesuffix(".0"))
        for value in values
    ]


def _check_some(states: tuple[State, ...], name: str) -> None:
    if not states:
        raise ValueError(f"the column {name!r} of data is empty; drop it, or give its states in states")


def _check_discrete(states: tuple[State, ...], cells: int, name: str) -> None:
    """Refuse a column whose values are no variable's states, to judge by how few of them recur."""
    fractions = any(isinstance(state, float) and not state.is_integer() for state in states)
    rare, many = 2 * len(states) > cells, len(states) > FEW_STATES
    if (fractions and (many or (rare and len(states) > 5))) or (
        not rare and len(states) > MOST_NUMBERS and not isinstance(states[0], str)
    ):
        looks, remedy = "continuous", "cut it into intervals, as with pandas.qcut"
    elif rare and many:
        looks, remedy = "like an identifier or a measurement", "drop it, or group its values"
    else:
        return
    raise ValueError(
        f"the column {name!r} of data looks {looks}, with {len(states)} different values in {cells} cells; "
        f"{remedy}. If these are its states, make it categorical or give them in states"
    )
