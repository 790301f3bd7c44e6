"""Turning users' evidence into codes."""

import difflib
import functools
import numbers
import sys
import warnings
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fastci._core.checks import as_floats, as_numbers, check_table, is_on_gpu
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import UNKNOWN, UNOBSERVED, as_codes, first_outside, rows_in_memory
from fastci.bayes._names import State
from fastci.bayes._values import _in_order, as_values

UNKNOWN_CHOICES = ("raise", "missing")
_BYTE_ORDER_MARK = "\ufeff"  # The `csv` module leaves it on the first column's name.
_REMEDY = 'pass unknown="missing" to treat it as unobserved'
_SAMPLE = 512  # The cells that show whether a column repeats its objects.
_READ_AS_MISSING = frozenset(  # The default `na_values` of `pandas.read_csv`.
    {"", "None", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null"}
    | {sign + text for sign in ("", "-") for text in ("NaN", "nan", "1.#IND", "1.#QNAN")}
)


class Cases(NamedTuple):
    """Evidence for a batch. A cell that is no state's code counts as unobserved."""

    cells: Any  # (rows, columns), numbers of any type, on the host or the GPU.
    columns: Ints  # Each variable's column, or -1.
    labels: Any = None  # The rows' index, if they came as a DataFrame.


class Codebook:
    """The numbers of a network's variables and states."""

    def __init__(self, states: Mapping[str, tuple[State, ...]]) -> None:
        self.states = states
        self.numbers = {name: number for number, name in enumerate(states)}
        self.sizes = np.array([len(states) for states in self.states.values()], np.int64)
        self.in_order = np.arange(len(self.sizes), dtype=np.int64)
        self._codes = {
            name: {s: code for code, s in enumerate(states)} for name, states in self.states.items()
        }
        self._nothing = np.full(len(self.sizes), UNOBSERVED, np.int64)
        self._spellings = functools.cache(self._codes_by_value)

    def number(self, name: object, argument: str) -> int:
        """Return the number of the variable that `argument` names."""
        if isinstance(name, str) and name in self.numbers:
            return self.numbers[name]
        close = difflib.get_close_matches(str(name)[:100], self.numbers, 1)
        hint = f"; did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"{argument} names {name!r}, which is not a variable of the network{hint}")

    def encode(self, evidence: Mapping[str, State], lenient: bool) -> Ints:
        """Return one case as a row of codes."""
        row, numbers, codes = self._nothing.copy(), self.numbers, self._codes
        try:
            items = evidence.items()
        except AttributeError:
            raise TypeError(f"evidence must map variables to states, got {type(evidence).__name__}") from None
        for name, state in items:
            try:
                row[numbers[name]] = codes[name][state]
                continue
            except (KeyError, TypeError):
                pass
            number = self.number(name, "evidence")
            row[number] = self._match(name, state)
            if row[number] == UNKNOWN and not lenient:
                raise ValueError(f"evidence has {self._not_a_state(state, name)}")
        row.setflags(write=False)  # All that `for_kernel` would do here.
        return row[None]

    def encode_likelihoods(self, likelihoods: Any, rows: int | None = None) -> dict[int, Floats]:
        """Return likelihood evidence by the variables' numbers. With `rows`, each case may have its own."""
        if likelihoods is None:
            return {}
        if not isinstance(likelihoods, Mapping):
            raise TypeError(f"likelihoods must map variables to numbers, got {type(likelihoods).__name__}")
        vectors = {}
        for name, values in likelihoods.items():
            number, what = self.number(name, "likelihoods"), f"the likelihoods of {name!r}"
            states = self.states[name]
            if rows is None or (shape := as_floats(values, what, finite=False).shape) == (len(states),):
                vectors[number] = as_values(values, what, {name: states})
            elif shape == (rows, len(states)):
                vectors[number] = as_floats(_in_order(values, [(), states]), what)
            else:
                raise ValueError(
                    f"{what} must have shape {rows, len(states)} or {(len(states),)}, got {shape}"
                )
            if vectors[number].min() < 0:
                raise ValueError(f"{what} must not be negative, got {vectors[number].min():g}")
        return vectors

    def encode_batch(self, cases: Any, hidden: Collection[str], lenient: bool) -> Cases:
        """Return checked cases. A DataFrame's columns for the variables `hidden` are not evidence."""
        if (pandas := sys.modules.get("pandas")) and isinstance(cases, pandas.DataFrame):
            return self._encode_frame(cases, hidden, lenient)
        try:
            cells = as_numbers(cases, "cases")
        except TypeError as error:
            if is_on_gpu(cases):
                raise
            raise TypeError(f"{error}; pass state names in a pandas DataFrame") from None
        check_table(cells, "cases", n_columns=len(self.sizes))
        faults: list[tuple[int, int]] = []
        if not lenient:
            seconds = 3e-10 * len(self.sizes)
            run_rows("checking", self._find_fault, len(cells), cells, faults, row_seconds=seconds)
        if faults:
            self.refuse(cells[min(faults)], *min(faults))
        return Cases(cells, self.in_order)

    def refuse(self, cell: float, row: int, column: int) -> NoReturn:
        """Raise for a cell of an array that holds no code."""
        raise ValueError(
            f"cases has {cell} in row {row}, column {column} ({list(self.numbers)[column]!r}); "
            f"it must be a whole number from 0 to {self.sizes[column] - 1}, or -1 or NaN for unobserved"
        )

    def _find_fault(self, start: int, stop: int, cells: Array, faults: list[tuple[int, int]]) -> None:
        for first in range(start, stop, rows := rows_in_memory(cells)):
            if (place := first_outside(as_codes(cells[first : min(first + rows, stop)]), self.sizes)) >= 0:
                faults.append(divmod(first * len(self.sizes) + place, len(self.sizes)))
                return

    def _encode_frame(self, frame: Any, hidden: Collection[str], lenient: bool) -> Cases:
        places = self._find_columns(frame.columns)
        check_table(np.broadcast_to(0, frame.shape), "cases")
        observed = [name for name in places if name not in hidden]
        codes = np.empty(
            (len(frame), len(observed)), np.min_scalar_type(-int(self.sizes.max()) - 1), order="F"
        )
        columns = np.full(len(self.sizes), -1, np.int64)
        names = {places[name]: (column, name) for column, name in enumerate(observed)}
        for place, (_, cells) in enumerate(frame.items()):  # Twice as quick as `iloc`.
            if place in names:
                column, name = names[place]
                columns[self.numbers[name]] = column
                codes[:, column] = self._encode_column(cells, name, lenient)
        return Cases(codes, columns, frame.index)

    def _find_columns(self, labels: Iterable[Any]) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, label in enumerate(labels := list(labels)):
            name = (
                text if (text := str(label)) in self.numbers else text.removeprefix(_BYTE_ORDER_MARK).strip()
            )
            if name in places:
                raise ValueError(f"cases has more than one column for {name!r}")
            if name in self.numbers:
                places[name] = place
        if not places:
            raise ValueError(
                f"no column of cases names a variable: the columns are {_listed(labels)}, "
                f"and the variables {_listed(self.numbers)}"
            )
        return places

    def _encode_column(self, column: Any, name: str, lenient: bool) -> Ints:
        try:
            positions, values = _distinct(column.array)
        except TypeError as error:
            raise TypeError(f"the column {name!r} of cases must hold state names: {error}") from None
        known = [self._match(name, value) for value in values]
        codes = np.array([*known, UNOBSERVED], np.int32)[positions]  # A missing cell's position is -1.
        if not lenient and UNKNOWN in known and codes[row := int(codes.argmin())] == UNKNOWN:
            label, value = column.index[row : row + 1].tolist()[0], values[positions[row]]
            raise ValueError(
                f"cases has, in row {label!r} and column {name!r}, {self._not_a_state(value, name)}"
            )
        if positions.min(initial=0) < 0:
            _warn_of_lost_states(name, self.states[name])
        return codes

    def _match(self, name: str, value: Any) -> int:
        """Return the code of the state that is `value`, or else of the only one that reads as it does."""
        if _is_missing(value):
            return UNOBSERVED
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | numbers.Real):
            value = str(value)  # Such as an interval from `pandas.cut`.
        if value in self._codes[name]:
            return self._codes[name][value]
        if value != value or (isinstance(value, str) and not value.strip()):
            return UNOBSERVED
        codes = self._spellings(name).get(_as_read(value), [UNKNOWN])
        if len(codes) > 1:
            candidates = _listed([self.states[name][code] for code in codes])
            raise ValueError(
                f"{value!r} could be any of the states {candidates} of {name!r}; give it as text"
            )
        return codes[0]

    def _codes_by_value(self, name: str) -> dict[Any, list[int]]:
        codes: dict[Any, list[int]] = {}
        for state, code in self._codes[name].items():
            codes.setdefault(_as_read(state), []).append(code)
        return codes

    def _not_a_state(self, value: object, name: str) -> str:
        return f"{value!r}, which is not a state of {name!r} ({_listed(self.states[name])}); {_REMEDY}"


def _distinct(cells: Any) -> tuple[Ints, list[Any]]:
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


def _warn_of_lost_states(name: str, states: Iterable[State]) -> None:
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


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    markers = None, np.ma.masked, *((pandas.NA, pandas.NaT) if pandas else ())
    return any(value is marker for marker in markers)


def _as_read(value: Any) -> Any:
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


def _listed(names: Collection[Any], most: int = 8) -> str:
    return ", ".join([*map(repr, list(names)[:most]), *["..."] * (len(names) > most)]) or "none"
