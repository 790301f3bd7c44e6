"""The strength Pareto evolutionary algorithm's settings."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.memory import round_up
from fastci._core.stored import storable
from fastci.evolution._kernels import nearness, spea2, vicinity
from fastci.evolution._operators import Selection
from fastci.evolution._pareto.breeder import BINARY_TOURNAMENT, Breeder, Parts


@storable("evolution.SPEA2")
@dataclass(frozen=True)
class SPEA2(Breeder):
    """SPEA2: an archive keeps the non-dominated points, and the parents come from it.

    If there are too few, those of least `pareto.spea2_fitness` fill it up. If there are too many, the one
    nearest to another goes, time after time; its second and third neighbors break ties, and then chance.
    Distances are scaled by the front's range. It spreads points more evenly than `NSGA2`, at more cost.

    Parameters
    ----------
    population : int
        The size of the archive, from 2 to 25,000.
    crossover, mutation, offspring : optional
        As in `NSGA2`.
    selection : as in `GA`
        It sees each member's fitness.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto, problems
    >>> algorithm = SPEA2(population=20, offspring=60)
    >>> minimize_pareto(problems.zdt1, Real(0, 1, 10), algorithm, generations=100, seed=0).fun.shape
    (20, 2)
    """

    _: KW_ONLY
    selection: Selection | Callable[..., Any] = BINARY_TOURNAMENT
    offspring: int | None = None

    def _parts(self, rows: int, m: int) -> Parts:
        return Parts(spea2.step, np.zeros((vicinity.DEPTH + 1 + 4 * m) * round_up(rows, nearness.SPAN)))
