"""The crossover and the mutation that a system's genes get where the algorithm names none."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from fastci._core.stored import storable
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._operators import Bound, Crossover, Mutation
from fastci.evolution._spaces import Space
from fastci.hybrid._evolve.kernels.variation import exchange_boxes, step_to_neighbors

_CROSSED, _MUTATED_GENES, _HIGHEST_RATE = 0.9, 2.0, 0.3


@dataclass(frozen=True)
class _OnTable:
    """A checkpoint keeps the rate alone, since the table follows from the call."""

    rate: float
    table: tuple[float, ...] = field(default=(), compare=False, repr=False)
    _operate: ClassVar[Any]
    _parameters: ClassVar[Any]

    def _bind(self, space: Space) -> Bound:
        if not self.table:
            raise ValueError(f"{type(self).__name__} works only within evolve_system")
        return Bound(type(self)._operate, self._parameters, (self.rate, *self.table))

    def _stored(self) -> dict[str, Any]:
        return {"rate": self.rate}

    @classmethod
    def _restored(cls, rate: float) -> Self:
        return cls(rate)


@storable("hybrid.evolve_system.BoxCrossover")
@dataclass(frozen=True)
class BoxCrossover(_OnTable, Crossover):
    """Exchanges a box of the rule table, and blends each variable's sets."""

    _operate = exchange_boxes


@storable("hybrid.evolve_system.NeighborMutation")
@dataclass(frozen=True)
class NeighborMutation(_OnTable, Mutation):
    """Replaces a conclusion by a neighboring one, and moves no peak past another."""

    _operate = step_to_neighbors


def with_table_operators(algorithm: Algorithm, genes: int, table: tuple[float, ...]) -> Algorithm:
    """Return the algorithm with these in the places that it leaves open, as do the algorithms within it."""
    mutation = NeighborMutation(min(_MUTATED_GENES / genes, _HIGHEST_RATE), table)
    offers = {"crossover": BoxCrossover(_CROSSED, table), "mutation": mutation, "move": mutation}

    def filled(value: Any, name: str = "") -> Any:
        if isinstance(value, Algorithm):
            changes = {each: filled(setting, each) for each, setting in vars(value).items()}
            return dataclasses.replace(value, **changes)  # type: ignore[type-var]
        if isinstance(value, tuple) and all(isinstance(each, Algorithm) for each in value):
            return tuple(map(filled, value))
        return offers.get(name) if value is None else value

    return filled(algorithm)
