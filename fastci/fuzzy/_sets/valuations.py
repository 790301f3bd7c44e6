"""A formula's truth under one valuation, or under all."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_int
from fastci._core.errors import LimitError
from fastci._core.typing import Floats
from fastci.fuzzy._sets.degrees import aligned, as_degrees
from fastci.fuzzy._sets.formulas import LOGICS, Formula, least_truth, truth

_MAX_VALUATIONS = 2**24


def evaluate(formula: str, values: Mapping[str, Any], logic: str = "lukasiewicz") -> Any:
    """Return the truth value of a formula.

    Parameters
    ----------
    formula : str
        Names, numbers and brackets, joined by these, the tightest first: `not`, the strong conjunction `*`,
        the strong disjunction `+`, `and`, `or`, `->` and `<->`. The usual signs of logic work too.
    values : mapping or DataFrame
        A truth value, or an array of them, for each name.
    logic : str
        "lukasiewicz" or "goedel" on the unit interval; "bochvar", "kleene", "heyting" or "reichenbach" on 0,
        1/2 and 1; or "classical".

    Examples
    --------
    >>> evaluate("a -> not b", {"a": 0.75, "b": [0.25, 0.5]})
    array([1.  , 0.75])
    """
    parsed = _parsed(formula, logic)
    if not hasattr(values, "keys"):
        raise TypeError(f"values must be a mapping from names to truth values, got {type(values).__name__}")
    if missing := [name for name in parsed.names if name not in values]:
        raise ValueError(f"values has no {missing[0]!r}, which the formula uses")
    arrays, label = aligned([values[name] for name in parsed.names], "values")
    checked = {name: _truth_values(array, name, logic) for name, array in zip(parsed.names, arrays)}
    return label(np.require(truth(parsed, checked, logic), requirements="W"))


def truth_table(formula: str, logic: str = "classical", *, n_levels: int | None = None) -> Any:
    """Return a DataFrame with a row for each valuation, a column for each name, and last the formula's truth.

    Łukasiewicz's and Gödel's logics take `n_levels` evenly spaced truth values, by default 3.

    >>> truth_table("a or not a", "kleene").to_numpy()
    array([[0. , 1. ],
           [0.5, 0.5],
           [1. , 1. ]])
    """
    import pandas as pd

    parsed = _parsed(formula, logic)
    columns = np.broadcast_arrays(*_table(parsed, logic, _levels(logic, n_levels)))
    return pd.DataFrame(np.column_stack([each.ravel() for each in columns]), columns=[*parsed.names, formula])


def is_tautology(formula: str, logic: str = "classical", *, n_levels: int | None = None) -> bool:
    """Return whether a formula is fully true under every valuation.

    Łukasiewicz's and Gödel's logics are decided on the whole unit interval, unless `n_levels` is given. In
    the former, a truth within 1e-6 of 1 then counts as 1.

    >>> is_tautology("a or not a"), is_tautology("a or not a", "lukasiewicz")
    (True, False)
    """
    parsed = _parsed(formula, logic)
    if logic == "lukasiewicz" and n_levels is None:
        return least_truth(parsed) > 1 - 1e-6
    values = _levels(logic, n_levels)
    if logic == "goedel" and n_levels is None:  # Only the order counts, so a value for each name is enough.
        fixed = sorted({0.0, 1.0, *parsed.constants})
        values = np.unique(np.linspace(fixed[:-1], fixed[1:], len(parsed.names) + 2))
    return bool(_table(parsed, logic, values)[-1].min() > 1 - 1e-12)


def _parsed(formula: str, logic: str) -> Formula:
    parsed = Formula(formula)
    _truth_values(list(parsed.constants), "the formula", as_choice(logic, "logic", LOGICS))
    return parsed


def _truth_values(values: ArrayLike, name: str, logic: str) -> Floats:
    degrees, levels = as_degrees(values, name), LOGICS[logic].levels
    if levels and (strays := degrees * (levels - 1) % 1 > 0).any():
        raise ValueError(f"{name} holds {degrees[strays][0]}, which is no truth value of the {logic} logic")
    return degrees


def _levels(logic: str, n_levels: int | None) -> Floats:
    own = LOGICS[logic].levels
    if own and n_levels not in (None, own):
        raise ValueError(f"the {logic} logic has {own} truth values, got n_levels={n_levels!r}")
    count = own or (3 if n_levels is None else as_int(n_levels, "n_levels", 2, _MAX_VALUATIONS))
    return np.arange(count) / (count - 1)


def _table(formula: Formula, logic: str, values: Floats) -> list[Floats]:
    """Return each name's values on an axis of its own, and last the formula's truth."""
    if len(values) ** len(formula.names) > _MAX_VALUATIONS:
        raise LimitError(
            f"{len(formula.names)} names with {len(values)} truth values have more valuations than the limit "
            f"of {_MAX_VALUATIONS:,}; evaluate a sample of them"
        )
    columns = np.ix_(*[values] * len(formula.names))
    return [*columns, truth(formula, dict(zip(formula.names, columns)), logic)]
