"""Attributes with a value for each simulation, as in `term.membership_value[simulation]`."""

import copy
from typing import Any, NoReturn

__all__ = ["StatePerSimulation", "StatefulProperty"]


class StatePerSimulation:
    """One object's attribute, indexed by simulation. The simulation holds the value."""

    def __init__(self, initial_condition: Any = None, key: Any = None) -> None:
        self.default, self._key = initial_condition, self if key is None else key

    def __repr__(self) -> str:
        return f"<{self._key[1] if isinstance(self._key, tuple) else 'a value'}, by simulation>"

    def __getitem__(self, simulation: Any) -> Any:
        state = _state_of(simulation)
        if self.default is None:
            return state.get(self._key)
        return state.setdefault(self._key, copy.copy(self.default))

    def __setitem__(self, simulation: Any, value: Any) -> None:
        _state_of(simulation)[self._key] = value


class StatefulProperty:
    """A class attribute that gives each instance a `StatePerSimulation`."""

    def __init__(self, initial_condition: Any = None) -> None:
        self.default = initial_condition

    def __repr__(self) -> str:
        return f"StatefulProperty({self.default!r})"

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else StatePerSimulation(self.default, (instance, self._name))

    def __set__(self, instance: Any, value: Any) -> NoReturn:
        raise AttributeError(f"{self._name} belongs to a simulation: set {self._name}[simulation]")


def _state_of(simulation: Any) -> dict[Any, Any]:
    if not hasattr(simulation, "_state"):
        raise TypeError(f"the index must be a ControlSystemSimulation, got {simulation!r}")
    return simulation._state()
