"""Turning users' tables of cases into columns of codes."""

import dataclasses
import functools
import numbers
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from fastci._core.checks import as_choice, as_floats, as_numbers, check_table, for_kernel, is_on_gpu
from fastci._core.errors import LimitError
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import UNOBSERVED, as_codes, rows_in_memory
from fastci.bayes._evidence import UNKNOWN_CHOICES, Codebook, _as_read, _distinct
from fastci.bayes._names import State, as_states, check_keys

T = TypeVar("T")
States = Mapping[str, Iterable[State]]

CODE = np.int16
MAX_STATES = int(np.iinfo(CODE).max)
FEW_STATES, MOST_NUMBERS = 20, 1000  # Bound what a column that nobody declared may hold.


@dataclasses.dataclass(frozen=True, eq=False)
class Data:
    """Checked cases. Nothing of it changes."""

    states: Mapping[str, tuple[State, ...]]  # In the order of the rows of `codes`.
    codes: Ints  # (variables, cases), read-only int16, with -1 for a missing cell.
    weights: Floats | None = None  # How many cases each one counts as.
    _derived: dict[Any, Any] = dataclasses.field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.states)

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.states)}

    @functools.cached_property
    def sizes(self) -> Ints:
        return for_kernel(np.array([len(states) for states in self.states.values()], np.int64))

    @functools.cached_property
    def gaps(self) -> Array:
        """Whether each variable has a missing cell."""
        return for_kernel(self.codes.min(axis=1) < 0)

    @property
    def complete(self) -> bool:
        return not self.gaps.any()

    @property
    def total(self) -> float:
        """The number of cases, by their weights."""
        return float(self.codes.shape[1] if self.weights is None else self.weights.sum())

    def number(self, name: object, argument: str) -> int:
        """Return the number of the variable that `argument` names."""
        if not isinstance(text := as_column(name), str) or text not in self.numbers:
            raise ValueError(f"{argument} names {name!r}, which is not a column of data")
        return self.numbers[text]

    def arc(self, arc: Any, argument: str) -> tuple[int, int]:
        """Return the numbers of the child and the parent in a (parent, child) pair that `argument` has."""
        if not isinstance(arc, tuple | list | np.ndarray) or len(arc) != 2:
            raise TypeError(f"each arc of {argument} must be a (parent, child) pair, got {arc!r}")
        return self.number(arc[1], argument), self.number(arc[0], argument)

    def once(self, derive: Callable[["Data"], T]) -> T:
        """Return `derive(self)`, which is kept."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]


def as_column(name: Any) -> Any:
    """Return a variable's name, which for a column that has a number as its label is that number's text."""
    return str(name) if isinstance(name, numbers.Integral) else name


def as_declared(states: States | None) -> dict[str, tuple[State, ...]]:
    """Return the argument `states`, checked."""
    if isinstance(states, Mapping):
        states = {as_column(name): values for name, values in states.items()}
    check_keys(states := {} if states is None else states)
    return {name: _limited(as_states(values, name), name) for name, values in states.items()}


def as_data(
    data: Any,
    states: States | None = None,
    weights: Any = None,
    *,
    variables: Iterable[str] | None = None,
    hidden: Collection[str] = (),
    unknown: str = "raise",
) -> Data:
    """Return the cases of a DataFrame, a mapping of columns, or an array of codes.

    A column that `states` leaves out has its categories as states, or else its sorted values. The columns
    of an array are named by `states`, if it has a key for each, and otherwise "0", "1" and so on. `weights`
    may name a column. With `variables`, only those columns are read, in that order, and one that is declared
    but absent is missing in every case. Without it, only those in `hidden` may be absent.
    """
    lenient = as_choice(unknown, "unknown", UNKNOWN_CHOICES) == "missing"
    declared, wanted = as_declared(states), None if variables is None else [*map(as_column, variables)]
    if isinstance(data, Mapping):
        data = _as_frame(data)
    is_frame = (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame)
    if is_frame:
        check_table(np.broadcast_to(0, data.shape), "data")
        columns = _frame_columns(data, {*declared, *(wanted or ())})
    else:
        data = _as_array(data)
        columns = _array_columns(data, declared, wanted)
    if isinstance(weights, str):
        if weights not in columns:
            raise ValueError(f"weights names {weights!r}, which is not a column of data")
        if weights in (wanted or ()) or len(columns) == 1:
            raise ValueError(f"the column {weights!r} cannot be both a variable and the weights")
        weights = columns.pop(weights)
    if wanted is None:
        wanted = [*columns, *(name for name in declared if name in hidden and name not in columns)]
    names = _chosen(columns, declared, wanted)
    codes, found = np.empty((len(names), len(data)), CODE), {}
    for name, out in zip(names, codes):
        if name not in columns:
            found[name], out[:] = declared[name], UNOBSERVED
        elif not is_frame:
            found[name] = _read_codes(columns[name], name, declared.get(name), lenient, out)
        elif name in declared:
            found[name] = declared[name]
            out[:] = _match_values(columns[name], name, declared[name], lenient)
        else:
            found[name] = _read_values(columns[name].array, name, out)
    return Data(found, for_kernel(codes), _as_weights(weights, len(data)))


def _as_frame(columns: Mapping[Any, Any]) -> Any:
    import pandas

    try:
        return pandas.DataFrame(dict(columns))
    except ValueError as error:
        raise ValueError(f"data must map names to columns of one length: {error}") from None


def _as_array(data: Any) -> Array:
    try:
        cells = as_numbers(data, "data")
    except TypeError as error:
        if is_on_gpu(data):
            raise
        raise TypeError(f"{error}; pass state names in a pandas DataFrame") from None
    check_table(cells, "data")
    return cells


def _frame_columns(frame: Any, known: set[str]) -> dict[str, Any]:
    """Return the columns, as Series, by name."""
    columns = {}
    for label, column in frame.items():
        name, bare = str(label), str(label).removeprefix("\ufeff").strip()
        name = bare if name not in known and bare in known else name
        if name in columns:
            raise ValueError(f"data has more than one column for {name!r}")
        columns[name] = column
    return columns


def _array_columns(cells: Array, declared: Mapping[str, Any], wanted: list[str] | None) -> dict[str, Array]:
    names = [str(column) for column in range(cells.shape[1])]
    if not set(given := [*declared, *(wanted or ())]) <= set(names):
        for listed in (declared, wanted or ()):
            if len(listed) == len(names):
                return dict(zip(listed, cells.T))
        raise ValueError(
            f"data has {len(names)} columns, but {len(set(given))} variables are named; an array needs a "
            "column for each, in order"
        )
    return dict(zip(names, cells.T))


def _chosen(columns: Mapping[str, Any], declared: Mapping[str, Any], wanted: list[str]) -> list[str]:
    for name in declared:
        if name not in columns and name not in wanted:
            raise ValueError(f"states has the key {name!r}, which is not a column of data")
    for name in wanted:
        if name not in columns and name not in declared:
            raise ValueError(f"data has no column for {name!r}")
    if not any(name in columns for name in wanted):
        raise ValueError(f"no column of data names a variable: its first is {next(iter(columns))!r}")
    return wanted


def _limited(states: Any, name: str) -> Any:
    if len(states) > MAX_STATES:
        raise LimitError(
            f"{name!r} has {len(states)} states, above the limit of {MAX_STATES}; merge some of them"
        )
    return states


def _read_codes(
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


def _match_values(column: Any, name: str, states: tuple[State, ...], lenient: bool) -> Ints:
    """Return the codes of a column whose states are declared."""
    array = column.array
    if hasattr(array, "categories") and tuple(array.categories.array) == states and array.codes.min() >= 0:
        return array.codes
    return Codebook({name: states})._encode_column(column, name, lenient)


def _read_values(array: Any, name: str, out: Ints) -> tuple[State, ...]:
    """Encode a column whose states are not declared, and return them."""
    is_categorical = hasattr(array, "categories")
    try:  # With pyarrow, a few categories are read sooner one by one.
        positions, distinct = (array.codes, array.categories.array) if is_categorical else _distinct(array)
    except TypeError as error:
        raise TypeError(f"the column {name!r} of data must hold state names: {error}") from None
    values = [_as_state(value) for value in distinct]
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
    if len(_limited(states, name)) == len(values) and states == tuple(values):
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
    spellings = {_as_read(value): value for value in values if isinstance(value, str)}
    return [
        value
        if value is None or isinstance(value, str)
        else spellings.get(_as_read(value), str(value).removesuffix(".0"))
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


def _as_weights(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    weights = as_floats(weights, "weights", ndim=1)
    if len(weights) != rows:
        raise ValueError(f"weights must have a number for each of the {rows} rows, got {len(weights)}")
    if weights.min() < 0:
        raise ValueError(f"weights must not be negative, got {weights.min():g}")
    if not 0 < weights.max() < 1e100:
        raise ValueError(f"the largest of weights must be above 0 and below 1e100, got {weights.max():g}")
    return weights
