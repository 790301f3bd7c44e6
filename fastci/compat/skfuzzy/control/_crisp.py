"""Between crisp values and degrees, one variable at a time."""

from typing import Any

import numpy as np

from fastci._core.typing import Floats
from fastci.compat.skfuzzy import defuzzify
from fastci.compat.skfuzzy._kernels import EMPTY
from fastci.compat.skfuzzy._shared import ParameterError, crossings
from fastci.compat.skfuzzy.control._outline import Outline, degrees_of, points_of
from fastci.compat.skfuzzy.control.exceptions import EmptyMembershipError, NoTermMembershipsError
from fastci.compat.skfuzzy.control.fuzzyvariable import FuzzyVariable


class EmptyRowError(EmptyMembershipError, defuzzify.EmptyMembershipError):
    """For arrays scikit-fuzzy raises the error of `defuzz`, so this is both."""


def settled(variable: Any, values: Floats, lenient: bool) -> Any:
    """Return a kernel's crisp values as users get them. If `lenient`, an array has NaN for an empty set."""
    empty = values == EMPTY
    if not values.ndim:
        if empty:
            raise EmptyMembershipError(variable)
        return values[()]
    if empty.any():
        if not lenient:
            raise EmptyRowError(variable)
        values[empty] = np.nan
    return values


class CrispValueCalculator:
    """Fuzzifies or defuzzifies the variable `fuzzy_var` in the simulation `sim`."""

    def __init__(self, fuzzy_var: FuzzyVariable, sim: Any) -> None:
        if not isinstance(fuzzy_var, FuzzyVariable):
            raise ParameterError(f"fuzzy_var must be an Antecedent or a Consequent, got {fuzzy_var!r}")
        self.var, self.sim = fuzzy_var, sim

    def __repr__(self) -> str:
        return f"<CrispValueCalculator of {self.var.label!r}>"

    def fuzz(self, value: Any) -> None:
        """Set each term's degree: at a number or an array, or 1 for the term whose label is `value`."""
        if not self.var.terms:
            raise ValueError(f"{self.var.label!r} has no terms")
        for term in self.var.terms.values():
            if isinstance(value, str):
                term.membership_value[self.sim] = int(str(term.label) == value)
            else:
                term.membership_value[self.sim] = np.interp(value, self.var.universe, term.mf, 0, 0)

    def defuzz(self) -> Any:
        """Return the crisp value of the terms, cut at their degrees."""
        if not (cuts := self._cuts()):
            raise NoTermMembershipsError(self.var)
        return settled(self.var, Outline(self.var, list(cuts)).crisp(list(cuts.values())), self.sim.lenient)

    def find_memberships(self) -> tuple[Floats, Floats, dict[Any, Floats]]:
        """Return the universe with the points where terms meet their cuts, the joined set, and its parts."""
        cuts = self._cuts()
        if any(map(np.ndim, cuts.values())):
            raise ValueError("sim has arrays as inputs, but a variable's set is that of one input each")
        return self._joined(cuts)

    def find_memberships_nd(self, idx: Any) -> tuple[Floats, Floats]:
        """Return the points and the joined set for one element of the input arrays."""
        cuts = self._cuts()
        arrays = np.broadcast_arrays(*cuts.values())
        return self._joined({term: array[idx] for term, array in zip(cuts, arrays)})[:2]

    def _cuts(self) -> dict[Any, Any]:
        cuts = {term: term.membership_value[self.sim] for term in self.var.terms.values()}
        return {term: cut for term, cut in cuts.items() if cut is not None}

    def _joined(self, cuts: dict[Any, Any]) -> tuple[Floats, Floats, dict[Any, Floats]]:
        universe = points_of(self.var)
        sets = list(zip(cuts.items(), degrees_of(list(cuts), universe)))
        points = np.unique(np.hstack([universe, *(crossings(universe, row, cut) for (_, cut), row in sets)]))
        parts = {
            term.label: np.interp(points, universe, row, 0, 0).clip(None, cut) for (term, cut), row in sets
        }
        return points, np.max([np.zeros(len(points)), *parts.values()], axis=0), parts
