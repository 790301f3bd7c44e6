"""Scaling: turning fitness into weights, to steer the pressure of `Roulette`, `SUS` and `ExpectedValue`.

Each class is a setting of `GA`, and can be called on an array of fitness values to get their weights. A
larger weight is better. Weights are at least 0; NaN stays NaN.

In the formulas, f is what `selection.Roulette` would take as weights: the values when maximising values that
are not negative, their magnitudes when minimising values that are not positive, and otherwise the distances
from the worst.
"""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.calls import address_of
from fastci._core.checks import as_float, as_floats, as_int, as_numbers
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.evolution._kernels import scaling as kernels
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._niches import bind_distance, check_distance
from fastci.evolution._operators import Bound, Operator, as_costs
from fastci.evolution._spaces import Bits, Real, as_space
from fastci.evolution._spans import as_span, ends_of

__all__ = ["Boltzmann", "Linear", "Power", "Sharing", "Sigma", "variation"]

_LONGEST_WINDOW = 2**20


def variation(fitness: ArrayLike) -> float:
    """Return the coefficient of variation: the deviation, which divides by n - 1, over the mean.

    About 0.1 is held to balance exploring and exploiting. A mean of 0 gives infinity or NaN.

    Examples
    --------
    >>> round(variation([1, 2, 3, 4, 10]), 4)
    0.8839
    """
    values = as_floats(fitness, "fitness", ndim=1)
    if len(values) < 2:
        raise ValueError(f"fitness must have at least 2 values, got {len(values)}")
    with np.errstate(divide="ignore", invalid="ignore"):
        values = values / abs(values).max()
        return float(values.std(ddof=1) / values.mean())


def _as_weights(costs: Floats) -> Floats:
    return np.where(costs < HIGHEST, 0 - costs, np.where(costs == math.inf, math.nan, 0))


class Scaling(Operator):
    """Turns fitness into weights. Its settings are its fields, with 0 for None."""

    _kernel: ClassVar[Any]

    def _positive(self, *names: str) -> None:
        for name in names:
            object.__setattr__(self, name, as_float(getattr(self, name), name, positive=True))

    def _bind(self) -> Bound:
        settings = tuple(float(value or 0) for value in dataclasses.astuple(self))
        return Bound(type(self)._kernel, kernels.SCALING, settings)

    def _apply(self, costs: Floats, generation: int, memory: Floats) -> Floats:
        bound, crowd = self._bind(), (np.empty((0, 1), np.uint64), Bits(1)._genome(), 0)
        bound.kernel(costs, np.array(bound.settings), generation, memory, crowd)
        return _as_weights(costs)


class _Timed(Scaling):
    def __call__(self, fitness: ArrayLike, generation: int = 1, *, maximize: bool = False) -> Floats:
        """Return the weights in a generation, of which the first is 1. The best has the weight 1."""
        return self._apply(as_costs(fitness, maximize), as_int(generation, "generation", 1), np.empty(0))


@storable("evolution.scaling.Linear")
@dataclass(frozen=True)
class Linear(Scaling):
    """Linear dynamic scaling: `alpha` f - min f.

    Parameters
    ----------
    alpha : float
        Positive. The larger, the weaker the pressure.
    window : int
        The minimum is that of so many generations, this one included.

    Examples
    --------
    >>> Linear(alpha=2)([1, 2, 3, 4, 10], maximize=True)
    array([ 1.,  3.,  5.,  7., 19.])
    """

    alpha: float = 1.0
    window: int = 1
    _kernel = kernels.linear

    def __post_init__(self) -> None:
        self._positive("alpha")
        object.__setattr__(self, "window", as_int(self.window, "window", 1, _LONGEST_WINDOW))

    def __call__(self, fitness: ArrayLike, earlier: ArrayLike = (), *, maximize: bool = False) -> Floats:
        """Return the weights. `earlier` has the worst value of each earlier generation, the latest last."""
        costs, memory = as_costs(fitness, maximize), np.full(self.window, -math.inf)
        latest = as_floats(earlier, "earlier", ndim=1)[::-1][: self.window - 1]
        memory[1 : 1 + len(latest)] = -latest if maximize else latest
        return self._apply(costs, 0, memory)


@storable("evolution.scaling.Sigma")
@dataclass(frozen=True)
class Sigma(Scaling):
    """Sigma scaling: f - (mean - `beta` deviations).

    Unless weights are clipped at 0, their `variation` is 1 / `beta`.

    Examples
    --------
    >>> round(variation(Sigma(beta=10)([1, 2, 3, 4, 10])), 9)
    0.1
    """

    beta: float = 2.0
    _kernel = kernels.sigma

    def __post_init__(self) -> None:
        self._positive("beta")

    def __call__(self, fitness: ArrayLike, *, maximize: bool = False) -> Floats:
        """Return the weights."""
        return self._apply(as_costs(fitness, maximize), 0, np.empty(0))


@storable("evolution.scaling.Power")
@dataclass(frozen=True)
class Power(_Timed):
    """f to a power that grows with time (Michalewicz, 1996), as a share of the best's.

    In generation t, where f has the `variation` v, the power is::

        (target / v) ** beta1 * tan(t / (horizon + 1) * pi / 2) ** (beta2 * (v / target) ** alpha)

    Parameters
    ----------
    horizon : int
        The length of the schedule. Later generations count as the last.
    target, beta1, beta2, alpha : float
        `target` is positive, and the others at least 0.
    variation : float, optional
        A fixed v, such as that of a random population. By default it is that of each generation.

    Examples
    --------
    >>> round(Power(horizon=100).exponent(10, variation([1, 2, 3, 4, 10])), 4)
    0.7122
    """

    horizon: int = 1000
    _: KW_ONLY
    target: float = 0.1
    beta1: float = 0.05
    beta2: float = 0.1
    alpha: float = 0.1
    variation: float | None = None
    _kernel = kernels.power

    def __post_init__(self) -> None:
        object.__setattr__(self, "horizon", as_int(self.horizon, "horizon", 1))
        self._positive("target", *["variation"] * (self.variation is not None))
        for name in "beta1", "beta2", "alpha":
            self._check(name, 0)

    def exponent(self, generation: int, variation: float) -> float:
        """Return the power in a generation, of which the first is 1, for a coefficient of variation."""
        when, spread = as_int(generation, "generation", 1), as_float(variation, "variation", positive=True)
        return kernels.exponent(np.array(self._bind().settings), when, spread)


@storable("evolution.scaling.Boltzmann")
@dataclass(frozen=True)
class Boltzmann(_Timed):
    """Boltzmann selection: exp(f / temperature), as a share of the best's.

    Parameters
    ----------
    temperature : float or (first, last)
        In the units of the fitness. The higher, the weaker the pressure. A pair goes evenly from the first to
        the last, and stays there.
    horizon : int
        The generation that reaches the last. At least 2.

    Examples
    --------
    >>> Boltzmann(temperature=2)([0, 2]).round(4)
    array([1.    , 0.3679])
    """

    temperature: float | tuple[float, float] = 1.0
    horizon: int = 1000

    def __post_init__(self) -> None:
        object.__setattr__(self, "temperature", as_span(self.temperature, "temperature", positive=True))
        object.__setattr__(self, "horizon", as_int(self.horizon, "horizon", 2))

    def _bind(self) -> Bound:
        return Bound(kernels.boltzmann, kernels.SCALING, (*ends_of(self.temperature), float(self.horizon)))


@storable("evolution.scaling.Sharing")
@dataclass(frozen=True)
class Sharing(Scaling):
    """Power-law sharing: f, divided by the sum of 1 - (d / `radius`) ** `alpha` over all within `radius`.

    The sum includes the candidate itself. The distance d is Euclidean for numbers, and for bits and
    permutations the number of genes that differ. The time grows with the square of the population.

    Examples
    --------
    >>> Sharing(radius=1)([6, 6, 6], [0.0, 0.5, 2.0], maximize=True)
    array([4., 4., 6.])
    """

    radius: float = 1.0
    alpha: float = 1.0
    _kernel = kernels.share

    def __post_init__(self) -> None:
        self._positive("radius", "alpha")

    def __call__(
        self,
        fitness: ArrayLike,
        X: ArrayLike,
        space: Any = None,
        *,
        distance: Callable[..., Any] | None = None,
        maximize: bool = False,
    ) -> Floats:
        """Return the weights of the points `X`, a row or a number each.

        Without a `space` they are real. A compiled `distance(a, b)` replaces the space's.
        """
        check_distance(distance)
        costs, points = as_costs(fitness, maximize), as_numbers(X, "X")
        points = points[:, None] if points.ndim == 1 else points
        if points.ndim != 2 or len(points) != len(costs) or not points.size:
            raise ValueError(
                f"X must have a point for each of the {len(costs)} values, got shape {np.shape(X)}"
            )
        space = Real(-HIGHEST / 2, HIGHEST / 2, points.shape[1]) if space is None else as_space(space)
        genes, measure = space._encode(points, "X"), bind_distance(distance, space)
        crowd = genes, space._genome(), address_of(measure.kernel, measure.parameters)
        arguments = costs, np.array(self._bind().settings), kernels.level(costs), crowd
        seconds = (genes.size + 4 * len(genes)) * (5e-10 if distance is None else 5e-9)
        run_rows("sharing", kernels.share_rows, len(costs), *arguments, row_seconds=seconds)
        return _as_weights(costs)
