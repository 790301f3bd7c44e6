"""The genetic algorithm's settings."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float, as_int
from fastci._core.errors import LimitError
from fastci._core.functions import is_compiled
from fastci._core.memory import round_up
from fastci._core.stored import storable
from fastci.evolution._algorithm import DEFAULT_GENERATIONS, Algorithm, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._defaults import default_operators
from fastci.evolution._kernels import ga, ga_general, ga_survival
from fastci.evolution._kernels.state import Run
from fastci.evolution._niches import bind_distance, check_distance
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
from fastci.evolution._spaces import Space, check_pool
from fastci.evolution.scaling import Linear, Scaling, Sharing
from fastci.evolution.selection import Rank, Tournament

MOST_COMPARED = 25_000  # Members of which all pairs are measured, in a step that Ctrl-C cannot end.
_SURVIVALS = {
    "generational": ga_survival.apart,
    "comma": ga_survival.apart,
    "plus": ga_survival.plus,
    "steady_state": ga_survival.apart,
    "local_elitism": ga_survival.local,
    "crowding": ga_survival.crowding,
    "elitist_crowding": ga_survival.elitist_crowding,
    "paired_crowding": ga_survival.paired,
}


@storable("evolution.GA")
@dataclass(frozen=True)
class GA(Algorithm):
    """A genetic algorithm: select parents, cross and mutate them, and decide who survives.

    Parameters
    ----------
    population : int
        At least 2.
    selection : from `fastci.evolution.selection`, or a compiled `selection(costs, count, key)`, optional
        A function returns `count` rows of `costs`, of which the smaller is better. Neighbors mate. The
        default is `Tournament(3)`, but with paired crowding `Rank(1)`, under which each member mates once.
    crossover : from `fastci.evolution.crossover`, or a compiled `crossover(a, b, key)`, optional
        A function returns two children. The default is `SBX` for `Real` and `Mixed`, `Order(rate=0.5)` for
        `Permutation`, and `Uniform` otherwise.
    mutation : from `fastci.evolution.mutation`, or a compiled `mutation(x, key)`, optional
        A function returns the mutant. The default is `Polynomial` for `Real` and `Mixed`, `Gaussian` for
        `Integer`, `BitFlip` for `Bits` and `Inversion` for `Permutation`.
    elite : int, optional
        How many of the best pass to the next generation unchanged. They are not evaluated again. The default
        is 1 for generational survival, and otherwise 0.
    survival : str
        Who makes up the next generation, beside the elite.

        - "generational": the children.
        - "comma": the best of the children, of which there are by default twice the population.
        - "plus": the best of members and children, of which there are by default as many.
        - "steady_state": the children, by default one, replace the worst members. Without a budget, it runs
          for about as many evaluations as 1000 whole generations take.
        - "local_elitism": the best two of two parents and their two children.
        - "crowding": each child replaces the nearest member. By default there are as many as members.
        - "elitist_crowding": the same, but only if the child is better.
        - "paired_crowding": the better of each child and the nearer of its parents.
    offspring : int, optional
        The children of a generation, where `survival` names a default for them.
    scaling : from `fastci.evolution.scaling`, or a tuple of them, optional
        Applied in turn to the fitness that `selection` sees. Survival and the elite go by the fitness itself.
    distance : compiled `distance(a, b)`, optional
        For crowding and `scaling.Sharing`. The default is Euclidean for numbers, and for bits and
        permutations the number of genes that differ.
    penalty : float, optional
        Makes a candidate worse by this much for each unit by which it violates the constraints. By default
        any feasible candidate beats any other, as it always does for the result.
    repair : compiled `repair(x, key)`, or a mutation such as `PermutationRepair`, optional
        Returns the point that takes the place of a new candidate, in the start population too.

    Notes
    -----
    A function gets copies, which it may change and return, and a key of its own for `fastci.random`.

    Examples
    --------
    >>> from fastci.evolution import Bits, crossover, maximize, problems
    >>> algorithm = GA(population=50, crossover=crossover.TwoPoint(rate=0.8), elite=2)
    >>> maximize(problems.onemax, Bits(40), algorithm, generations=100, seed=0).fun
    40.0
    """

    population: int = 100
    selection: Selection | Callable[..., Any] = None  # type: ignore[assignment]
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None
    elite: int = None  # type: ignore[assignment]
    _: dataclasses.KW_ONLY
    survival: str = "generational"
    offspring: int | None = None
    scaling: Scaling | tuple[Scaling, ...] | None = None
    distance: Callable[..., Any] | None = None
    penalty: float | None = None
    repair: Mutation | Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        def settle(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        settle("population", as_size(self.population, "population", 2))
        as_choice(self.survival, "survival", _SURVIVALS)
        elite = int(self.survival == "generational") if self.elite is None else self.elite
        settle("elite", as_int(elite, "elite", 0, self.population - 1))
        if self.selection is None:
            settle("selection", Rank(1) if self.survival == "paired_crowding" else Tournament(3))
        if self.offspring is not None:
            settle("offspring", self._checked_offspring())
        if self.penalty is not None:
            settle("penalty", as_float(self.penalty, "penalty", positive=True))
        if isinstance(self.scaling, list):
            settle("scaling", tuple(self.scaling))
        self._check_operators()
        self._check_pairs()

    def _check_pairs(self) -> None:
        shares = any(isinstance(each, Sharing) for each in self._scalings)
        crowded = (self.offspring or self.population) * (self.survival in ("crowding", "elitist_crowding"))
        if self.population > MOST_COMPARED and (shares or crowded > MOST_COMPARED):
            raise LimitError(
                f"population is {self.population}, above the limit of {MOST_COMPARED} for sharing and "
                "crowding, which compare all pairs; use a smaller one, or survival='paired_crowding'"
            )

    def _checked_offspring(self) -> int:
        offspring, places = as_size(self.offspring, "offspring"), self.population - self.elite
        if self.survival in ("generational", "local_elitism", "paired_crowding"):
            raise ValueError(f"offspring cannot be set with survival={self.survival!r}")
        limits = {"comma": (places, offspring), "steady_state": (1, places)}.get(self.survival, ())
        return as_int(offspring, f"offspring, with survival={self.survival!r},", *limits)

    def _check_operators(self) -> None:
        check_operator(self.selection, Selection)
        if self.crossover is not None:
            check_operator(self.crossover, Crossover)
        if self.mutation is not None:
            check_operator(self.mutation, Mutation)
        if not (isinstance(self.repair, Mutation | None) or is_compiled(self.repair)):
            raise TypeError(
                "repair must be a function compiled with fastci.jit or numba.njit, or a mutation such as "
                f"PermutationRepair(), got {self.repair!r}"
            )
        if not all(isinstance(each, Scaling) for each in self._scalings):
            raise TypeError(
                "scaling must be an instance of a class in fastci.evolution.scaling, or a tuple of them, "
                f"got {self.scaling!r}"
            )
        check_distance(self.distance)
        if self.distance is not None and not self._measures:
            raise ValueError("distance is only used by crowding and by scaling.Sharing")
        if self.survival == "paired_crowding" and self._group > 2:
            raise ValueError(f"paired crowding needs a crossover of two parents, got {self.crossover!r}")

    @property
    def _options(self) -> dict[str, Any]:
        """The keywords that are not at their defaults."""
        given = ((field, getattr(self, field.name)) for field in _KEYWORDS)
        return {field.name: value for field, value in given if value != field.default}

    @property
    def _scalings(self) -> tuple[Scaling, ...]:
        if isinstance(self.scaling, tuple):
            return self.scaling
        return () if self.scaling is None else (self.scaling,)

    @property
    def _window(self) -> int:
        return max((each.window for each in self._scalings if isinstance(each, Linear)), default=0)

    @property
    def _measures(self) -> bool:
        return "crowding" in self.survival or any(isinstance(each, Sharing) for each in self._scalings)

    @property
    def _group(self) -> int:
        return self.crossover._group if isinstance(self.crossover, Crossover) else 2

    def _plan(self, space: Space, objectives: int) -> Plan:
        if self._options or self._group > 2:
            return self._general_plan(space)
        rows, born = 2 * (self.population + self.population % 2), self.population - self.elite
        check_pool(space, rows, self.population)
        integers = np.zeros(1 + self.population + born % 2, np.int64)
        integers[0] = self.elite
        return Plan(
            ga.step, rows, self.population, born, self._bind(space), np.zeros(self.population), integers
        )

    def _bind(self, space: Space) -> tuple[Bound, ...]:
        crossover, mutation = default_operators(space)
        return (
            bind_selection(self.selection, self.population),
            bind_crossover(self.crossover or crossover, space, groups=True),
            bind_mutation(self.mutation or mutation, space),
        )

    def _general_plan(self, space: Space) -> Plan:
        n, scalings = self.population, self._scalings
        usual = {"comma": 2 * n, "plus": n, "steady_state": 1, "crowding": n, "elitist_crowding": n}
        born = self.offspring or usual.get(self.survival, n - self.elite)
        mates = round_up(born, self._group)
        rows = n + mates
        check_pool(space, rows, max(n, born))
        survive = _SURVIVALS[self.survival]
        survive = ga_survival.single if survive is ga_survival.apart and born == 1 else survive
        operators = [*self._bind(space), Bound(survive, ga_survival.SURVIVAL)]
        operators += [each._bind() for each in scalings]
        drawn = born if self.survival == "paired_crowding" else mates
        integers = np.zeros(ga_general.HEADER + mates + rows, np.int64)
        integers[: ga_general.DISTANCE] = n, self.elite, self._group, born, drawn, len(scalings), self._window
        if self._measures:
            integers[ga_general.DISTANCE] = len(operators)
            operators.append(bind_distance(self.distance, space))
        if self.repair is not None:
            integers[ga_general.REPAIR] = len(operators)
            operators.append(bind_mutation(self.repair, space, "repair"))
        reals = np.full(1 + 2 * rows + len(scalings) * self._window, -math.inf)
        reals[0] = self.penalty or 0
        seconds = 1e-8 * n * rows * space._width * self._measures
        generations = DEFAULT_GENERATIONS * (n // born if self.survival == "steady_state" else 1)
        return Plan(ga_general.step, rows, n, born, tuple(operators), reals, integers, generations, seconds)

    def _begin(self, run: Run, space: Space, given: int) -> None:
        if self.repair is not None:
            bound, key = bind_mutation(self.repair, space, "repair"), np.uint64(run.status["seed"])
            bound.kernel(run.genes[: self.population], run.genome, np.array(bound.settings), ~key)

    def _memory(self, run: Run) -> Memory:
        return {"worst": run.reals[-len(self._scalings) * self._window :]} if self._window > 1 else {}

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        plan.step(run)  # It breeds again from the last generation.

    def _stored(self) -> dict[str, Any]:
        """Keywords at their defaults are left out, so that a sweep's store knows a GA by the same text."""
        unused = {field.name for field in _KEYWORDS} - self._options.keys()
        return {name: value for name, value in super()._stored().items() if name not in unused}


_KEYWORDS = tuple(field for field in dataclasses.fields(GA) if field.kw_only)
