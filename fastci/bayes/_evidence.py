"""Turning users' evidence into codes."""

import difflib
import functools
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fastci._core.checks import as_choice, as_floats, as_numbers, check_table, is_on_gpu
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import UNKNOWN, UNOBSERVED, as_codes, first_outside, rows_in_memory
from fastci.bayes._frames import as_read, distinct, is_frame, is_missing, name_of, warn_of_lost_states
from fastci.bayes._names import State
from fastci.bayes._values import as_values, by_labels

_RAISE = "raise"  # Python shares such literals, so the default is known by its address.


class Cases(NamedTuple):
    """Evidence for a batch. A cell that is no state's code counts as unobserved."""

    cells: Any  # (rows, columns), numbers of any type, on the host or the GPU.
    columns: Ints  # Each variable's column, or -1.
    labels: Any = None  # The rows' index, if they came as a DataFrame.


def is_lenient(unknown: object) -> bool:
    """Return whether the argument `unknown` has names that are no state count as unobserved."""
    return unknown is not _RAISE and as_choice(unknown, "unknown", (_RAISE, "missing")) == "missing"


def as_cells(cases: Any, argument: str, n_columns: int | None = None) -> Array:
    """Return cases that are no DataFrame as a table of numbers."""
    try:
        cells = as_numbers(cases, argument)
    except TypeError as error:
        if is_on_gpu(cases):
            raise
        raise TypeError(f"{error}; pass state names in a pandas DataFrame") from None
    check_table(cells, argument, n_columns=n_columns)
    return cells


class Codebook:
    """The numbers of a network's variables and states.

    `lenient` is from `is_lenient`, or None in a call that has no keyword `unknown`.
    """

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

    def encode(self, evidence: Mapping[str, State] | None, lenient: bool | None) -> Ints:
        """Return one case as a row of codes."""
        row, numbers, codes = self._nothing.copy(), self.numbers, self._codes
        try:
            items = () if evidence is None else evidence.items()
        except AttributeError:
            raise TypeError(f"evidence must map variables to states, got {type(evidence).__name__}") from None
        for name, state in items:
            try:
                row[numbers[name]] = codes[name][state]
                continue
            except (KeyError, TypeError):
                pass
            number = self.number(name, "evidence")
            row[number] = self.match(name, state)
            if row[number] == UNKNOWN and not lenient:
                raise ValueError(f"evidence has {self._not_a_state(state, name, lenient)}")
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
                vectors[number] = as_floats(by_labels(values, [(), states]), what)
            else:
                raise ValueError(
                    f"{what} must have shape {rows, len(states)} or {(len(states),)}, got {shape}"
                )
            if vectors[number].min() < 0:
                raise ValueError(f"{what} must not be negative, got {vectors[number].min():g}")
        return vectors

    def encode_batch(self, cases: Any, hidden: Collection[str], lenient: bool | None) -> Cases:
        """Return checked cases. A DataFrame's columns for the variables `hidden` are not evidence."""
        if is_frame(cases):
            return self._encode_frame(cases, hidden, lenient)
        cells = as_cells(cases, "cases", len(self.sizes))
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

    def _encode_frame(self, frame: Any, hidden: Collection[str], lenient: bool | None) -> Cases:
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
                codes[:, column] = self.encode_column(cells, name, lenient)
        return Cases(codes, columns, frame.index)

    def _find_columns(self, labels: Iterable[Any]) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, label in enumerate(labels := list(labels)):
            name = name_of(label, self.numbers)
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

    def encode_column(self, column: Any, name: str, lenient: bool | None) -> Ints:
        try:
            positions, values = distinct(column.array)
        except TypeError as error:
            raise TypeError(f"the column {name!r} of cases must hold state names: {error}") from None
        known = [self.match(name, value) for value in values]
        codes = np.array([*known, UNOBSERVED], np.int32)[positions]  # A missing cell's position is -1.
        if not lenient and UNKNOWN in known and codes[row := int(codes.argmin())] == UNKNOWN:
            label, value = column.index[row : row + 1].tolist()[0], values[positions[row]]
            raise ValueError(
                f"cases has, in row {label!r} and column {name!r}, {self._not_a_state(value, name, lenient)}"
            )
        if positions.min(initial=0) < 0:
            warn_of_lost_states(name, self.states[name])
        return codes

    def match(self, name: str, value: Any) -> int:
        """Return the code of the state that is `value`, or else of the only one that reads as it does."""
        if is_missing(value):
            return UNOBSERVED
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | numbers.Real):
            value = str(value)  # Such as an interval from `pandas.cut`.
        if value in self._codes[name]:
            return self._codes[name][value]
        if value != value or (isinstance(value, str) and not value.strip()):
            return UNOBSERVED
        codes = self._spellings(name).get(as_read(value), [UNKNOWN])
        if len(codes) > 1:
            candidates = _listed([self.states[name][code] for code in codes])
            raise ValueError(
                f"{value!r} could be any of the states {candidates} of {name!r}; give it as text"
            )
        return codes[0]

    def _codes_by_value(self, name: str) -> dict[Any, list[int]]:
        codes: dict[Any, list[int]] = {}
        for state, code in self._codes[name].items():
            codes.setdefault(as_read(state), []).append(code)
        return codes

    def _not_a_state(self, value: object, name: str, lenient: bool | None) -> str:
        remedy = "" if lenient is None else '; pass unknown="missing" to treat it as unobserved'
        return f"{value!r}, which is not a state of {name!r} ({_listed(self.states[name])}){remedy}"


def _listed(names: Collection[Any], most: int = 8) -> str:
    return ", ".join([*map(repr, list(names)[:most]), *["..."] * (len(names) > most)]) or "none"
