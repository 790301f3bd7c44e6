"""Reading the marginals that a revision asks for."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_float
from fastci._core.typing import Array, Floats
from fastci.bayes._axes import check_size
from fastci.bayes._evidence import Codebook
from fastci.bayes._names import State, as_variables
from fastci.bayes._table import Table
from fastci.bayes._values import ROW_SUM_TOLERANCE, as_values

ROUNDING = 1e-12  # Rates that leave less than this leave nothing.


class Target(NamedTuple):
    """The probabilities wanted of some variables."""

    states: dict[str, tuple[State, ...]]
    values: Floats
    free: Array  # The cells of which only the sum is set. In `values` they have equal shares of it.

    @property
    def label(self) -> str:
        return repr(next(iter(self.states)) if len(self.states) == 1 else tuple(self.states))

    def describe(self, cell: int) -> str:
        """Say what is asked of a flat cell."""
        if self.free.flat[cell]:
            return f"{self.values[self.free].sum():g} to the states that it does not name"
        codes = np.unravel_index(cell, self.values.shape)
        named = ", ".join(
            f"{name} = {states[code]}" for (name, states), code in zip(self.states.items(), codes)
        )
        return f"{self.values.flat[cell]:g} to {named}"


def as_targets(marginals: Any, codebook: Codebook) -> list[Target]:
    """Return the targets of a mapping from variables to probabilities, or of tables."""
    if isinstance(marginals, Mapping):
        return [_as_target(names, values, codebook) for names, values in marginals.items()]
    tables = list(marginals) if isinstance(marginals, Iterable) else [marginals]
    if not all(isinstance(table, Table) for table in tables):
        raise TypeError(
            f"marginals must map variables to probabilities, or be a list of Table, got {marginals!r:.100}"
        )
    return [_as_target(table.variables, table, codebook) for table in tables]


def _as_target(key: Any, given: Any, codebook: Codebook) -> Target:
    if not isinstance(key, str | tuple) or key == ():
        raise TypeError(f"a marginal must be of a variable's name or a tuple of names, got {key!r}")
    for name in (names := as_variables(key, "the variables of a marginal")):
        if name not in codebook.states:
            codebook.number(name, "marginals")
    states, what = {name: codebook.states[name] for name in names}, f"the marginal of {key!r}"
    check_size([len(each) for each in states.values()], what, "give marginals of fewer variables")
    if isinstance(given, Mapping):
        values = _from_rates(given, states, what)
    else:
        values = as_values(given, what, states)
    if (values < 0).any():
        raise ValueError(f"{what} has the negative value {values[values < 0][0]:g}")
    free = np.isnan(values)
    with np.errstate(over="ignore"):
        total = np.nansum(values)
    if free.any() and total < 1 - ROUNDING:
        return Target(states, np.where(free, (1 - total) / free.sum(), values), free)
    if abs(total - 1) > ROW_SUM_TOLERANCE + 1e-9:
        raise ValueError(f"{what} sums to {total:g}, not to 1")
    return Target(states, np.where(free, 0, values / total), np.zeros_like(free))


def _from_rates(rates: Mapping[Any, Any], states: dict[str, tuple[State, ...]], what: str) -> Floats:
    """Return NaN where no rate is given."""
    codebook = Codebook(states)
    values = np.full(codebook.sizes, np.nan)
    for key, rate in rates.items():
        named = key if isinstance(key, tuple) else (key,)
        codes = codebook.encode(dict(zip(states, named)), lenient=True)[0]
        if len(named) != len(states) or codes.min() < 0:
            raise ValueError(f"{what} names {key!r}, which is not among the states {states}")
        if not np.isnan(values[tuple(codes)]):
            raise ValueError(f"{what} names {key!r} more than once")
        values[tuple(codes)] = as_float(rate, f"the rate of {key!r} in {what}", 0, 1)
    return values
