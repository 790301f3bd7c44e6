"""The settings of rank selection with sharing."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_float
from fastci._core.memory import round_up
from fastci._core.stored import storable
from fastci.evolution._kernels import moga, nearness
from fastci.evolution._operators import Selection
from fastci.evolution._pareto.breeder import Breeder, Parts
from fastci.evolution.selection import SUS

_UNIVERSAL = SUS()


@storable("evolution.MOGA")
@dataclass(frozen=True)
class MOGA(Breeder):
    """Rank selection by fronts, with power-law sharing among points that have like values.

    Weights fall from 2 to 0 with the place in the order of fronts. The members of a front divide its weights,
    each in inverse proportion to its niche count: the sum of `1 - (d / radius) ** alpha` over all points at a
    distance d below `radius`. The children replace the whole population, so good points can be lost.

    Parameters
    ----------
    population : int
        From 2 to 25,000.
    crossover, mutation : optional
        As in `GA`, and with its defaults.
    selection : as in `GA`
        It sees minus the shared weights.
    radius : float, optional
        Of a niche, where the first front has a range of 1 in each objective. The default is about twice the
        gap between evenly spread members.
    alpha : float
        Positive. The larger, the more the farther points in a niche count.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto
    >>> f = lambda x: (x[0] ** 2, (x[0] - 2) ** 2)
    >>> result = minimize_pareto(f, Real(-10, 10, 1), MOGA(), n_objectives=2, generations=50, seed=0)
    >>> float(np.ptp(result.x).round())
    2.0
    """

    _: KW_ONLY
    selection: Selection | Callable[..., Any] = _UNIVERSAL
    radius: float | None = None
    alpha: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius is not None:
            self._set("radius", as_float, positive=True)
        self._set("alpha", as_float, positive=True)

    def _parts(self, rows: int, m: int) -> Parts:
        radius = self.radius or 3 / self.population ** (1 / max(m - 1, 1))
        scratch = np.zeros(2 * m * round_up(self.population, nearness.SPAN))
        return Parts(moga.step, np.concatenate([[radius * radius, self.alpha / 2], scratch]))
