"""The vector evaluated genetic algorithm's settings."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.stored import storable
from fastci.evolution._kernels import vega
from fastci.evolution._operators import Selection
from fastci.evolution._pareto.breeder import BINARY_TOURNAMENT, Breeder, Parts


@storable("evolution.VEGA")
@dataclass(frozen=True)
class VEGA(Breeder):
    """Schaffer's VEGA: each objective chooses an equal share of the parents, who then mate at random.

    The children replace the whole population. It is simple and cheap, but neglects compromises for the ends
    of the front, and keeps nothing that it has found.

    Parameters
    ----------
    population : int
        At least 2.
    crossover, mutation : optional
        As in `GA`, and with its defaults.
    selection : as in `GA`
        It sees one objective at a time.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto
    >>> f = lambda x: (x[0] ** 2, (x[0] - 2) ** 2)
    >>> result = minimize_pareto(f, Real(-10, 10, 1), VEGA(), n_objectives=2, generations=10, seed=0)
    >>> bool(-0.1 < result.x.min() < result.x.max() < 2.1)
    True
    """

    _ranks = _pairwise = False

    _: KW_ONLY
    selection: Selection | Callable[..., Any] = BINARY_TOURNAMENT

    def _parts(self, rows: int, m: int) -> Parts:
        return Parts(vega.step, np.zeros(self.population))
