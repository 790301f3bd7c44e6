"""Tables with named axes, and their algebra."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.bayes._axes import check_axes, check_size, spread
from fastci.bayes._names import State, as_states, as_variables, check_keys
from fastci.bayes._values import as_values, frozen

if TYPE_CHECKING:
    import pandas

    from fastci.bayes._model import Evidence, Unknown

_ROWS_SHOWN, _LONGEST_REPR = 8, 400


@storable("bayes.Table")
class Table:
    """Finite numbers with an axis for each of some variables: probabilities, counts, potentials or utilities.

    A table copies its arguments and cannot be changed afterwards. `*`, `/`, `+` and `-` take numbers and
    other tables, whose axes are matched by name; the result has the left table's variables, then the right
    one's others. 0 / 0 is 0. Any other division by 0, or an overflow, is a `ValueError`, and a result that
    would fill more than half of the memory is a `fastci.LimitError`.

    `table[state, ...]`, with a state for each variable in order, or `table[{variable: state, ...}]`, is one
    number. Tables are equal if they give each combination of states the same number.

    Parameters
    ----------
    states : mapping of str to sequence
        Each variable's state names, in the order of the axes.
    values : array_like
        A Table, or a Series or DataFrame whose labels are the states, is read by its names.

    Examples
    --------
    >>> from fastci.bayes import Table
    >>> rain = Table({"rain": ["no", "yes"]}, [0.8, 0.2])
    >>> grass = Table({"rain": ["no", "yes"], "grass": ["dry", "wet"]}, [[0.875, 0.125], [0.25, 0.75]])
    >>> (rain * grass).reduce({"grass": "wet"}).normalize()
    <Table of rain>
    no   0.4
    yes  0.6
    """

    __module__ = "fastci.bayes"
    __slots__ = ("_states", "_values")
    __array_priority__ = 100  # NumPy's scalars leave `*` and the like to the table.
    __iter__ = None  # Else Python would iterate by looking up the states 0, 1 and so on.

    def __init__(self, states: Mapping[str, Iterable[State]], values: ArrayLike) -> None:
        check_keys(states)
        self._states = {str(name): as_states(names, name) for name, names in states.items()}
        check_axes(len(states))
        self._values = frozen(as_values(values, "values", self._states))

    @classmethod
    def _of(cls, states: dict[str, tuple[State, ...]], values: Any) -> "Table":
        """Wrap checked states, and float64 numbers that nothing else will write to."""
        table = object.__new__(cls)
        table._states, table._values = states, np.asarray(values)
        table._values.flags.writeable = False
        return table

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables of the axes, in order."""
        return tuple(self._states)

    @property
    def states(self) -> Mapping[str, tuple[State, ...]]:
        """Each variable's state names."""
        return MappingProxyType(self._states)

    @property
    def values(self) -> Floats:
        """The read-only numbers."""
        return self._values

    def marginal(self, variables: str | Iterable[str]) -> "Table":
        """Return the sums over all other variables, with the axes in the order of `variables`."""
        kept = self._own(variables, "variables")
        return self.sum_out([name for name in self._states if name not in kept]).transpose(kept)

    def sum_out(self, variables: str | Iterable[str]) -> "Table":
        """Return the sums over `variables`."""
        return self._fold(np.add, variables)

    def max_out(self, variables: str | Iterable[str]) -> "Table":
        """Return the maxima over `variables`."""
        return self._fold(np.maximum, variables)

    def transpose(self, variables: str | Iterable[str]) -> "Table":
        """Return the same table with its axes in the order of `variables`, which names them all."""
        if len(order := self._own(variables, "variables")) < len(self._states):
            absent = next(name for name in self._states if name not in order)
            raise ValueError(f"variables must name each of the table's variables, but lacks {absent!r}")
        values = np.asarray(spread(self._values, self.variables, order), order="C")
        return Table._of({name: self._states[name] for name in order}, values)

    def reduce(self, evidence: "Evidence", *, unknown: "Unknown" = "raise") -> "Table":
        """Return the part that agrees with `evidence`, without the observed variables and not normalised.

        The arguments are those of `BayesNet.query`.
        """
        from fastci.bayes._evidence import Codebook, is_lenient

        lenient = is_lenient(unknown)
        if isinstance(evidence, Mapping):
            self._own(list(evidence), "evidence")
        codes = Codebook(self._states).encode(evidence, lenient)[0].tolist()
        states = {name: names for (name, names), code in zip(self._states.items(), codes) if code < 0}
        part = self._values[tuple(slice(None) if code < 0 else code for code in codes)]
        return Table._of(states, np.array(part, order="C"))

    def normalize(self) -> "Table":
        """Return the table divided by its sum. No value may be negative, and not all may be 0."""
        if not self._values.any():
            raise ValueError("the table is 0 everywhere, as after impossible evidence, so it has no shares")
        return self.conditional(())

    def conditional(self, given: str | Iterable[str]) -> "Table":
        """Return the other variables' probabilities given the variables `given`, whose axes come first.

        No value may be negative. Where the condition is impossible, the result is 0.
        """
        first = self._own(given, "given")
        if (least := self._values.min()) < 0:
            raise ValueError(f"the table has the negative value {least:g}, so it holds no probabilities")
        table = self.transpose([*first, *(name for name in self._states if name not in first)])
        rows = table._values.reshape(math.prod(table._values.shape[: len(first)]), -1)
        rows = np.ldexp(rows, -np.frexp(rows.max(axis=1, keepdims=True))[1])  # Exact, and no sum overflows.
        shares = _divide(rows, rows.sum(axis=1, keepdims=True))
        return Table._of(table._states, shares.reshape(table._values.shape))

    def invert(self, prior: "Table") -> "Table":
        """Apply Bayes' rule: from this table, P(E | H), and `prior`, P(H), return P(H | E), with E first.

        Examples
        --------
        >>> from fastci.bayes import Table
        >>> test = Table({"ill": [False, True], "test": ["-", "+"]}, [[0.9, 0.1], [0.1, 0.9]])
        >>> round(test.invert(Table({"ill": [False, True]}, [0.99, 0.01]))["+", True], 4)
        0.0833
        """
        if not isinstance(prior, Table):
            raise TypeError(f"prior must be a Table, got {type(prior).__name__}")
        if prior._states.keys().isdisjoint(self._states):
            raise ValueError(f"prior has {prior.variables}, none of which is among {self.variables}")
        return (prior * self).conditional([name for name in self._states if name not in prior._states])

    def revise(
        self,
        marginals: Mapping[Any, ArrayLike] | Iterable["Table"],
        *,
        tol: float = 1e-10,
        max_iter: int = 1000,
    ) -> "Table":
        """Return the nearest joint distribution, by relative entropy, that has the given marginals.

        The arguments and the errors are those of `BayesNet.revise`.
        """
        from fastci.bayes._revision import revise_table

        return revise_table(self, marginals, tol, max_iter)

    def to_series(self) -> "pandas.Series":
        """Return the numbers as a Series whose index has a level for each variable."""
        import pandas

        levels = [pandas.Index(states, name=name) for name, states in self._states.items()]
        index = pandas.MultiIndex.from_product(levels) if len(levels) > 1 else next(iter(levels), None)
        return pandas.Series(self._values.ravel(), index, copy=True)

    def _own(self, variables: Any, what: str) -> tuple[str, ...]:
        for name in (names := as_variables(variables, what)):
            if name not in self._states:
                raise ValueError(f"{what} names {name!r}, which is none of the table's {self.variables}")
        return names

    def _fold(self, operation: np.ufunc, variables: Any) -> "Table":
        gone = self._own(variables, "variables")
        axes = tuple(axis for axis, name in enumerate(self._states) if name in gone)
        states = {name: names for name, names in self._states.items() if name not in gone}
        return Table._of(states, _finite(operation.reduce, self._values, axes))

    def _aligned(self, states: Mapping[str, tuple[State, ...]]) -> Floats:
        """Return the numbers, with the states of any variable that is in `states` in that order."""
        values = self._values
        for axis, (name, mine) in enumerate(self._states.items()):
            if (wanted := states.get(name, mine)) != mine:
                if set(wanted) != set(mine):
                    raise ValueError(f"one table gives {name!r} the states {wanted}, and the other {mine}")
                places = {state: place for place, state in enumerate(mine)}
                values = values.take([places[state] for state in wanted], axis)
        return values

    def _arranged(self, states: Mapping[str, tuple[State, ...]], what: str) -> Floats:
        """Return the numbers with the axes and states of `states`, which must have the same variables."""
        if states.keys() != self._states.keys():
            raise ValueError(f"{what} must be over {tuple(states)}, got a Table of {self.variables}")
        return spread(self._aligned(states), self.variables, tuple(states))

    def _combine(self, operation: Callable[[Floats, Floats], Floats], other: Any) -> "Table":
        if isinstance(other, numbers.Real) or (isinstance(other, np.ndarray) and other.ndim == 0):
            other = Table._of({}, as_floats(other, "the number"))
        if isinstance(other, np.ndarray):  # NumPy would match the axes by position.
            raise TypeError("an array's axes have no names; make a Table of it, or use the table's values")
        if not isinstance(other, Table):
            return NotImplemented
        states = self._states | {name: own for name, own in other._states.items() if name not in self._states}
        check_size(list(map(len, states.values())), "the result", "sum some variables out first")
        left = spread(self._values, self.variables, order := tuple(states))
        right = spread(other._aligned(self._states), other.variables, order)
        return Table._of(states, np.asarray(_finite(operation, left, right), order="C"))

    def __mul__(self, other: "Table | float") -> "Table":
        return self._combine(np.multiply, other)

    def __add__(self, other: "Table | float") -> "Table":
        return self._combine(np.add, other)

    def __sub__(self, other: "Table | float") -> "Table":
        return self._combine(np.subtract, other)

    def __truediv__(self, other: "Table | float") -> "Table":
        return self._combine(_divide, other)

    __rmul__, __radd__ = __mul__, __add__

    def __rsub__(self, other: float) -> "Table":
        return self._combine(lambda mine, theirs: theirs - mine, other)

    def __rtruediv__(self, other: float) -> "Table":
        return self._combine(lambda mine, theirs: _divide(theirs, mine), other)

    def __neg__(self) -> "Table":
        return 0 - self

    def __getitem__(self, key: Any) -> float:
        if isinstance(key, Mapping):
            key = tuple(key[name] for name in self._states) if key.keys() == self._states.keys() else [key]
        if isinstance(key, list) or len(key := key if isinstance(key, tuple) else (key,)) != len(
            self._states
        ):
            raise KeyError(f"a look-up needs one state for each of {self.variables}; use reduce for a part")
        for state, (name, states) in zip(key, self._states.items()):
            if not isinstance(state, str | numbers.Real | np.bool_) or state not in states:
                raise KeyError(f"{state!r} is not a state of {name!r}, which has {states}")
        return float(self._values[tuple(map(tuple.index, self._states.values(), key))])

    def __float__(self) -> float:
        if self._states:
            raise TypeError(f"only a table of no variables is one number, and this has {self.variables}")
        return float(self._values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return NotImplemented
        mine, theirs = ({name: set(own) for name, own in each._states.items()} for each in (self, other))
        return mine == theirs and np.array_equal(self._values, other._arranged(self._states, "other"))

    def __repr__(self) -> str:
        cells = zip(itertools.product(*self._states.values()), np.nditer(self._values, order="C"))
        rows = [(*map(str, key), f"{value:.6g}") for key, value in itertools.islice(cells, _ROWS_SHOWN)]
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if (hidden := self._values.size - len(rows)) > 0:
            lines.append(f"... and {hidden:,} more")
        text = "\n".join([f"<Table of {', '.join(self._states) or 'no variables'}>", *lines])
        return (
            text
            if len(text) <= _LONGEST_REPR
            else summary(self, variables=self.variables, size=self._values.size)
        )

    def _stored(self) -> dict[str, Any]:
        return {"states": self._states, "values": self._values}

    def __reduce__(self) -> Any:
        return type(self), (self._states, self._values)


def _divide(above: Floats, below: Floats) -> Floats:
    if (zeros := below == 0).any() and (zeros & (above != 0)).any():
        raise ValueError("a number that is not 0 is divided by 0")
    return above / np.where(zeros, 1, below)


def _finite(operation: Callable[..., Floats], *arguments: Any) -> Floats:
    try:
        with np.errstate(over="raise", under="ignore"):
            return operation(*arguments)
    except FloatingPointError:
        raise ValueError("the result overflows; scale the tables down first") from None
