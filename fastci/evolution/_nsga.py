"""The non-dominated sorting genetic algorithms' settings."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.stored import storable
from fastci.evolution._kernels import nsga2, nsga3
from fastci.evolution._operators import Selection
from fastci.evolution._pareto.breeder import BINARY_TOURNAMENT, Breeder, Directed, Parts
from fastci.evolution._pareto.points import as_columns


@storable("evolution.NSGA2")
@dataclass(frozen=True)
class NSGA2(Breeder):
    """NSGA-II: the best fronts of parents and children survive, and of the last its least crowded points.

    It suits two or three objectives. A point that repeats another's values goes behind all that do not.

    Parameters
    ----------
    population : int
        At least 2.
    crossover, mutation : optional
        As in `GA`, and with its defaults.
    selection : as in `GA`
        It sees a cost for each member: its rank, plus 1 / (2 + its crowding distance).
    offspring : int, optional
        The children of a generation; by default as many as the population. 1 gives a steady state. Without a
        budget, fewer children get more generations: the evaluations that 1000 whole ones take.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto, pareto, problems
    >>> result = minimize_pareto(problems.zdt1, Real(0, 1, 30), NSGA2(100), generations=250, seed=0)
    >>> round(pareto.hypervolume(result.fun, [1.1, 1.1]), 2)
    0.87
    """

    _pairwise = False

    _: KW_ONLY
    selection: Selection | Callable[..., Any] = BINARY_TOURNAMENT
    offspring: int | None = None

    def _parts(self, rows: int, m: int) -> Parts:
        return Parts(nsga2.step)


@storable("evolution.NSGA3")
@dataclass(frozen=True)
class NSGA3(Directed):
    """NSGA-III: as `NSGA2`, but the last front's survivors go to the reference directions that have fewest.

    It suits three objectives or more. The objectives are scaled by where the front meets their axes.

    Parameters
    ----------
    population : int, optional
        From 2 to 25,000. By default the number of `directions` if those are given, and otherwise 100.
    crossover, mutation, offspring : optional
        As in `NSGA2`.
    directions : array of shape (directions, objectives), optional
        Rays from the ideal point. The default is `pareto.reference_directions(n_objectives, population)`.
    selection : as in `GA`
        It sees only the violations, so the default draws feasible parents at random.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto, problems
    >>> result = minimize_pareto(problems.dtlz2, Real(0, 1, 12), NSGA3(91), generations=200, seed=0)
    >>> float(np.linalg.norm(result.fun, axis=1).mean().round(1))
    1.0
    """

    _: KW_ONLY
    selection: Selection | Callable[..., Any] = BINARY_TOURNAMENT
    offspring: int | None = None

    def _parts(self, rows: int, m: int) -> Parts:
        weights = self._weights(m)
        columns = as_columns(weights / np.linalg.norm(weights, axis=1, keepdims=True))
        own = np.concatenate([np.full(2 * m * (m + 1), np.inf), columns.ravel()])
        return Parts(nsga3.step, own, np.zeros(2 * len(weights), np.int64))
