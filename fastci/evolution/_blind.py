"""Searches that learn nothing from the values: at random, and through all points."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numba.core import types

from fastci._core.checks import as_int
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.evolution._algorithm import Algorithm, Counts, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import blind
from fastci.evolution._kernels.genes import GENOME, INDICES, ROWS
from fastci.evolution._kernels.state import Run
from fastci.evolution._local import bind_sampler
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space, check_pool, for_space

_COUNTERS = {
    Real: blind.count_reals,
    Integer: blind.count_integers,
    Bits: blind.count_bits,
    Permutation: blind.count_orders,
}


def _counter(space: Space) -> Bound:
    return Bound(for_space(_COUNTERS, space), (ROWS, GENOME, types.int64, INDICES))


@storable("evolution.RandomSearch")
@dataclass(frozen=True)
class RandomSearch(Algorithm):
    """Draw points evenly from the space, and keep the best: what any other algorithm has to beat.

    Parameters
    ----------
    population : int
        The points in a generation.

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> minimize(problems.queens, Permutation(6), RandomSearch(), target=0, seed=0).fun
    0.0
    """

    population: int = 100

    def __post_init__(self) -> None:
        object.__setattr__(self, "population", as_size(self.population, "population"))

    def _plan(self, space: Space, objectives: int) -> Plan:
        count, operators = self.population, (bind_sampler(space),)
        check_pool(space, 2 * count, count)
        return Plan(blind.random_step, 2 * count, count, count, operators, np.zeros(0), np.zeros(0, np.int64))


@storable("evolution.Exhaustive")
@dataclass(frozen=True)
class Exhaustive(Algorithm):
    """Score each point of a finite space once, or each point of a grid. `x0` is scored besides.

    Without a budget the run goes on until no point is left.

    Parameters
    ----------
    grid : int or sequence of int, optional
        Needed for real genes: the number of evenly spaced values, both bounds included, for all of them or
        for each in turn. Whole genes take all their values.
    population : int
        The most points in a generation.
    max_points : int
        A space with more points is refused.

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> result = minimize(problems.sphere, Real(-1, 2, 3), Exhaustive(grid=7))
    >>> result.x, result.nfev
    (array([0., 0., 0.]), 343)
    """

    grid: int | tuple[int, ...] | None = None
    _: KW_ONLY
    population: int = 1000
    max_points: int = 10**10

    def __post_init__(self) -> None:
        if isinstance(self.grid, tuple | list | np.ndarray):
            object.__setattr__(self, "grid", tuple(as_int(count, "grid", 2) for count in self.grid))
        elif self.grid is not None:
            object.__setattr__(self, "grid", as_int(self.grid, "grid", 2))
        object.__setattr__(self, "population", as_size(self.population, "population"))
        object.__setattr__(self, "max_points", as_int(self.max_points, "max_points", 1))

    def _levels(self, space: Space) -> Ints:
        """Return numbers whose product is that of the points, unless it is far above any limit."""
        levels, real = np.arange(1, min(space.size, 64) + 1), np.zeros(0, bool)
        if isinstance(space, Bits):
            levels[:] = 2
        elif isinstance(space, Real | Integer):
            spans = np.full(space.size, np.subtract(space.high, space.low))
            real = ~np.full(space.size, getattr(space, "whole", isinstance(space, Integer)))
            levels = np.where(real, 0, spans).astype(np.int64) + 1
        if real.any() == (self.grid is None):
            raise ValueError(
                "a space with real genes needs grid, the number of values to try for each"
                if self.grid is None
                else f"grid is for real genes, and this {type(space).__name__} has none"
            )
        if isinstance(self.grid, tuple) and len(self.grid) != real.sum():
            raise ValueError(
                f"grid must have a number for each of the {real.sum()} real genes, got {self.grid}"
            )
        if self.grid is not None:
            levels[real] = np.where(spans[real] > 0, self.grid, 1)
        return levels

    def _plan(self, space: Space, objectives: int) -> Plan:
        check_pool(space, 2, 1)
        levels = self._levels(space)
        total = math.prod(levels[levels > 1][:64].tolist())
        if total > self.max_points:
            points = f"{total:,}" if total < 2**63 else "more than 2**63"
            raise LimitError(
                f"the space has {points} points, above the limit of {self.max_points:,}; "
                "pass a higher max_points, or use a smaller space or grid"
            )
        count = min(self.population, total)
        check_pool(space, 2 * count, count)
        integers, operators = np.append([0, total], levels), (_counter(space),)
        return Plan(
            blind.exhaustive_step, 2 * count, count, 1, operators, np.zeros(0), integers, total // count + 2
        )

    def _begin(self, run: Run, space: Space, given: int) -> None:
        rows = run.genes[given : len(run.genes) // 2]
        if len(rows):
            _counter(space).kernel(rows, run.genome, 0, run.integers[blind.LEVELS :])
        run.integers[blind.NEXT] = len(rows)

    def _memory(self, run: Run) -> Memory:
        return {"points so far": Counts(run.integers[: blind.NEXT + 1], 0, int(run.integers[blind.TOTAL]))}

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        as_int(int(run.status["population_stop"]), "the rows of population", 1, plan.first)
        run.status["candidates_start"], run.status["candidates_stop"] = plan.first, plan.first + candidates
