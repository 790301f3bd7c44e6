"""The settings and the plan that the genetic algorithms for several objectives share."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastci._core.checks import as_matrix
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats
from fastci.evolution._algorithm import DEFAULT_GENERATIONS, Memory, ParetoAlgorithm, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._defaults import default_operators
from fastci.evolution._kernels import fronts, pareto_pool
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import (
    Bound,
    Crossover,
    Mutation,
    Selection,
    bind_crossover,
    bind_mutation,
    bind_selection,
    check_operator,
)
from fastci.evolution._pareto.points import PAIR_SECONDS
from fastci.evolution._pareto.weights import MOST_DIRECTIONS, reference_directions
from fastci.evolution._spaces import Space, check_pool
from fastci.evolution.selection import Tournament

BINARY_TOURNAMENT = Tournament(2)
DEFAULT_POPULATION = 100


class Parts(NamedTuple):
    """An algorithm's step, and what `_kernels.pareto_pool.Pool` holds for it."""

    step: Any
    own: Floats = np.zeros(0)
    table: Array = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Breeder(ParetoAlgorithm):
    """It crosses and mutates as `GA` does. A subclass may add the fields `selection` and `offspring`."""

    _ranks: ClassVar[bool] = True  # Whether it sorts into fronts.
    _pairwise: ClassVar[bool] = True  # Whether its work grows with the square of the population.

    population: int = DEFAULT_POPULATION
    _: KW_ONLY
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        self._set_size("population", 2)
        if getattr(self, "offspring", None) is not None:
            self._set_size("offspring", 1)
        if "selection" in vars(self):
            check_operator(vars(self)["selection"], Selection)
        if self.crossover is not None:
            check_operator(self.crossover, Crossover)
        if self.mutation is not None:
            check_operator(self.mutation, Mutation)

    def _set(self, name: str, check: Callable[..., Any], *limits: Any, **options: Any) -> None:
        object.__setattr__(self, name, check(getattr(self, name), name, *limits, **options))

    def _set_size(self, name: str, low: int) -> None:
        self._set(name, as_size, low)
        if self._pairwise and (size := getattr(self, name)) > MOST_DIRECTIONS:
            raise LimitError(
                f"{name} is {size}, above {type(self).__name__}'s limit of {MOST_DIRECTIONS}; use NSGA2"
            )

    @abc.abstractmethod
    def _parts(self, rows: int, m: int) -> Parts: ...

    def _plan(self, space: Space, objectives: int) -> Plan:
        size, born = self.population, getattr(self, "offspring", None) or self.population
        rows = size + born + born % 2
        whole, real = fronts.room_for_fronts(rows, objectives)
        check_pool(space, rows, size)
        check_memory(8 * (2 * whole + 3 * real), f"a population of {size}", "use a smaller one")
        crossover, mutation = default_operators(space)
        operators = [
            bind_crossover(self.crossover or crossover, space),
            bind_mutation(self.mutation or mutation, space),
        ]
        if "selection" in vars(self):
            operators.append(bind_selection(vars(self)["selection"], size))
        if self._ranks:
            operators.append(Bound(fronts.sweep, pareto_pool.SWEEPING))
        step, own, table = self._parts(rows, objectives)
        header = [size, born, len(table), len(own)]
        integers = np.concatenate([header, table, np.zeros(2 * rows - size + whole, np.int64)])
        reals = np.concatenate([own, np.zeros(rows + real)])
        seconds = 10 * PAIR_SECONDS * rows * objectives * (rows if self._pairwise else 100)
        generations = DEFAULT_GENERATIONS * max(size, born) // born
        return Plan(step, rows, size, born, tuple(operators), reals, integers, generations, seconds)


@dataclass(frozen=True)
class Directed(Breeder):
    """One that spreads its population along directions. Its `own` starts with the points of `_memory`."""

    population: int = None  # type: ignore[assignment]
    _: KW_ONLY
    directions: Any = None

    def __post_init__(self) -> None:
        if self.directions is not None:
            self._set("directions", _as_directions)
        if self.population is None:
            size = DEFAULT_POPULATION if self.directions is None else max(len(self.directions), 2)
            object.__setattr__(self, "population", size)
        super().__post_init__()

    def _memory(self, run: Run) -> Memory:
        m = run.objectives.shape[1]
        return {"ideal point": run.reals[:m], "extreme points": run.reals[m : m + m * m].reshape(m, m)}

    def _weights(self, m: int) -> Floats:
        """Return the directions as rows that sum to 1."""
        if self.directions is None:
            return reference_directions(m, self.population)
        weights = np.array(self.directions)
        if weights.shape[1] != m:
            raise ValueError(
                f"directions must have a column for each of {m} objectives, got {weights.shape[1]}"
            )
        weights /= weights.max(axis=1, keepdims=True)
        return weights / weights.sum(axis=1, keepdims=True)


def _as_directions(values: Any, name: str) -> tuple[tuple[float, ...], ...]:
    """Tuples keep the settings frozen and comparable."""
    rows = as_matrix(values, name)
    if len(rows) > MOST_DIRECTIONS:
        raise LimitError(f"{name} has {len(rows)} rows, above the limit of {MOST_DIRECTIONS}; use fewer")
    if rows.min() < 0 or not rows.any(axis=1).all():
        raise ValueError(f"{name} must have no negative number, and a positive one in each row")
    return tuple(map(tuple, rows.tolist()))
