"""Inputs and outputs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci.compat.skfuzzy.control.fuzzyvariable import FuzzyVariable
from fastci.compat.skfuzzy.control.state import StatefulProperty

__all__ = ["Antecedent", "Consequent", "accumulation_max", "accumulation_mult"]


def accumulation_max(*args: Any) -> Any:
    """Return the larger of two degrees, passing over NaN."""
    return np.fmax(*args)


def accumulation_mult(*args: Any) -> Any:
    """Return the product of two degrees."""
    return np.multiply(*args)


class Antecedent(FuzzyVariable):
    """An input. `input[simulation]` is its value there, and `input["current"]` the last that it was given."""

    __name__ = "Antecedent"

    def __init__(self, universe: ArrayLike, label: Any) -> None:
        super().__init__(universe, label)
        self._latest: list[Any] = [None]

    @property
    def input(self) -> "_Input":
        """The value, indexed by simulation."""
        return _Input(self)

    def _edges(self) -> list[tuple[Any, Any]]:
        return [(self, term) for term in self.terms.values()]


class _Input:
    def __init__(self, variable: Antecedent) -> None:
        self._variable = variable

    def __repr__(self) -> str:
        return f"<the value of {self._variable.label!r}, by simulation>"

    def __getitem__(self, simulation: Any) -> Any:
        latest = self._variable._latest[0]
        return (
            latest if simulation == "current" else simulation.input._given.get(self._variable.label, latest)
        )

    def __setitem__(self, simulation: Any, value: Any) -> None:
        if isinstance(simulation, str):
            raise TypeError(f"inputs belong to a simulation, so the index cannot be {simulation!r}")
        simulation.input[self._variable.label] = value


class Consequent(FuzzyVariable):
    """An output, which later rules may use in their premises. `output[simulation]` is its crisp value.

    Attributes
    ----------
    accumulation_method
        Joins a rule's activation with what earlier rules gave the same term. By default, the larger.
    """

    __name__ = "Consequent"
    output = StatefulProperty()

    def __init__(self, universe: ArrayLike, label: Any, defuzzify_method: str = "centroid") -> None:
        super().__init__(universe, label, defuzzify_method)
        self.accumulation_method = accumulation_max
