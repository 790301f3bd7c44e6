"""The genetic algorithm's settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_int
from fastci._core.stored import storable
from fastci.evolution._algorithm import Algorithm, Plan
from fastci.evolution._kernels import ga
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import (
    Crossover,
    Mutation,
    Selection,
    bind_crossover,
    bind_mutation,
    bind_selection,
    check_operator,
)
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space, as_size, check_pool
from fastci.evolution.crossover import SBX, Order, Uniform
from fastci.evolution.mutation import BitFlip, Gaussian, Inversion, Polynomial
from fastci.evolution.selection import Tournament

_TOURNAMENT = Tournament(3)
_DEFAULTS: dict[type, tuple[Crossover, Mutation]] = {
    Real: (SBX(), Polynomial()),
    Integer: (Uniform(), Gaussian()),
    Bits: (Uniform(), BitFlip()),
    Permutation: (Order(rate=0.5), Inversion()),
}


@storable("evolution.GA")
@dataclass(frozen=True)
class GA(Algorithm):
    """A generational genetic algorithm: select parents, cross them in pairs, mutate, and keep an elite.

    Parameters
    ----------
    population : int
        At least 2.
    selection : from `fastci.evolution.selection`, or a compiled `selection(costs, count, key)`
        A function returns `count` rows of `costs`, of which the smaller is better. Neighbours mate.
    crossover : from `fastci.evolution.crossover`, or a compiled `crossover(a, b, key)`, optional
        A function returns two children. The default is `SBX` for `Real`, `Order(rate=0.5)` for `Permutation`,
        and `Uniform` otherwise.
    mutation : from `fastci.evolution.mutation`, or a compiled `mutation(x, key)`, optional
        A function returns the mutant. The default is `Polynomial` for `Real`, `Gaussian` for `Integer`,
        `BitFlip` for `Bits` and `Inversion` for `Permutation`.
    elite : int
        How many of the best pass to the next generation unchanged. They are not evaluated again.

    Notes
    -----
    A function gets copies, which it may change and return, and a key of its own for `fastci.random`.

    Examples
    --------
    >>> from fastci.evolution import crossover, maximize, problems
    >>> algorithm = GA(population=50, crossover=crossover.TwoPoint(rate=0.8), elite=2)
    >>> maximize(problems.onemax, Bits(40), algorithm, generations=100, seed=0).fun
    40.0
    """

    population: int = 100
    selection: Selection | Callable[..., Any] = _TOURNAMENT
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None
    elite: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "population", as_size(self.population, "population", 2))
        object.__setattr__(self, "elite", as_int(self.elite, "elite", 0, self.population - 1))
        check_operator(self.selection, Selection)
        if self.crossover is not None:
            check_operator(self.crossover, Crossover)
        if self.mutation is not None:
            check_operator(self.mutation, Mutation)

    def _plan(self, space: Space, objectives: int) -> Plan:
        rows, born = 2 * (self.population + self.population % 2), self.population - self.elite
        check_pool(space, rows, self.population)
        crossover, mutation = next(pair for kind, pair in _DEFAULTS.items() if isinstance(space, kind))
        operators = (
            bind_selection(self.selection, self.population),
            bind_crossover(self.crossover or crossover, space),
            bind_mutation(self.mutation or mutation, space),
        )
        integers = np.zeros(1 + self.population + born % 2, np.int64)
        integers[0] = self.elite
        return Plan(ga.step, rows, self.population, born, operators, np.zeros(self.population), integers)

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        ga.step(run)  # It knows nothing but the last generation.
