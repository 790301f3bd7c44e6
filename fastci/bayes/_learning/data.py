"""Turning users' tables of cases into columns of codes."""

import dataclasses
import functools
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from fastci._core.checks import as_floats, check_table, for_kernel
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import UNOBSERVED
from fastci.bayes._evidence import as_cells, is_lenient
from fastci.bayes._frames import is_frame, name_of
from fastci.bayes._learning.columns import CODE, limited, match_values, read_codes, read_values
from fastci.bayes._names import State, as_states, as_variables, check_keys

T = TypeVar("T")
States = Mapping[str, Iterable[State]]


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


def as_columns(names: Any, what: str) -> tuple[str, ...]:
    """Return `as_column` of one name or several."""
    for name in (listed := [*map(as_column, as_variables(as_column(names), what))]):
        if not isinstance(name, str):
            raise TypeError(f"{what} must name variables, got {name!r}")
    return as_variables(listed, what)


def as_declared(states: States | None) -> dict[str, tuple[State, ...]]:
    """Return the argument `states`, checked."""
    if isinstance(states, Mapping):
        states = {as_column(name): values for name, values in states.items()}
    check_keys(states := {} if states is None else states)
    return {name: limited(as_states(values, name), name) for name, values in states.items()}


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
    lenient = is_lenient(unknown)
    declared, wanted = as_declared(states), None if variables is None else [*map(as_column, variables)]
    if isinstance(data, Mapping):
        data = _as_frame(data)
    if by_name := is_frame(data):
        check_table(np.broadcast_to(0, data.shape), "data")
        columns = _frame_columns(data, {*declared, *(wanted or ())})
    else:
        data = as_cells(data, "data")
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
        elif not by_name:
            found[name] = read_codes(columns[name], name, declared.get(name), lenient, out)
        elif name in declared:
            found[name] = declared[name]
            out[:] = match_values(columns[name], name, declared[name], lenient)
        else:
            found[name] = read_values(columns[name].array, name, out)
    return Data(found, for_kernel(codes), _as_weights(weights, len(data)))


def check_no_data_options(source: Any, states: Any, weights: Any, unknown: str) -> None:
    """Refuse the arguments of `as_data` beside a `source` that is no data."""
    if states is not None or weights is not None or is_lenient(unknown):
        raise ValueError(f"unknown, states and weights go with data, but source is a {type(source).__name__}")


def _as_frame(columns: Mapping[Any, Any]) -> Any:
    import pandas

    try:
        return pandas.DataFrame(dict(columns))
    except ValueError as error:
        raise ValueError(f"data must map names to columns of one length: {error}") from None


def _frame_columns(frame: Any, known: set[str]) -> dict[str, Any]:
    """Return the columns, as Series, by name."""
    columns = {}
    for label, column in frame.items():
        if (name := name_of(label, known)) in columns:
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
