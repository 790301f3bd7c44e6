"""Selection: choosing the parents of the next generation.

Each is a setting of `GA`, and can be called on an array of fitness values, to get rows of that array.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_floats, as_int
from fastci._core.stored import storable
from fastci.evolution._kernels import expected
from fastci.evolution._kernels import selection as kernels
from fastci.evolution._kernels.state import SELECTION
from fastci.evolution._operators import Bound, Selection

__all__ = ["SUS", "ExpectedValue", "Rank", "Roulette", "Tournament"]

_LARGEST_TOURNAMENT = 2**16
_METHODS = {
    "roulette": expected.remainder_roulette,
    "largest_remainder": expected.apportion,
    "dhondt": expected.apportion,
    "decrement": expected.decrement,
    "mean_sigma": expected.mean_sigma,
}


@storable("evolution.selection.Tournament")
@dataclass(frozen=True)
class Tournament(Selection):
    """Each parent is the best of `size` candidates drawn at random.

    Parameters
    ----------
    size : int
        From 1 to 65,536. The larger, the stronger the pressure.
    replace : bool
        Whether a candidate can be drawn twice for one tournament.
    winner : {"best", "roulette"}
        With "roulette", the winner is drawn among the entrants, in proportion to their weights in `Roulette`.

    Examples
    --------
    >>> Tournament(3, replace=False)([2.0, 0.5, 1.0], n_samples=4, seed=0)
    array([1, 1, 1, 1])
    """

    size: int = 3
    _: KW_ONLY
    replace: bool = True
    winner: str = "best"

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", as_int(self.size, "size", 1, _LARGEST_TOURNAMENT))
        object.__setattr__(self, "replace", as_bool(self.replace, "replace"))
        as_choice(self.winner, "winner", ("best", "roulette"))

    def _bind(self, population: int) -> Bound:
        if not self.replace and self.size > population:
            raise ValueError(
                f"a tournament of {self.size} without replacement cannot be drawn from {population}"
            )
        if self.winner == "roulette":
            return Bound(expected.roulette_tournament, SELECTION, (float(self.size), float(self.replace)))
        kernel = kernels.tournament if self.replace else kernels.distinct_tournament
        return Bound(kernel, SELECTION, (float(self.size), 0.0))


@storable("evolution.selection.Roulette")
@dataclass(frozen=True)
class Roulette(Selection):
    """Each parent is drawn with a chance in proportion to its weight.

    When maximising values that are not negative, the weights are the values themselves; when minimising
    values that are not positive, their magnitudes. Otherwise a weight is the distance from the worst finite
    value. If all weights are 0, all candidates but NaN are equally likely.

    Examples
    --------
    >>> Roulette()([0.0, 5.0, 0.0], maximize=True, seed=0)
    array([1, 1, 1])
    """

    def _bind(self, population: int) -> Bound:
        return Bound(kernels.roulette, SELECTION)


@storable("evolution.selection.SUS")
@dataclass(frozen=True)
class SUS(Selection):
    """Stochastic universal sampling (Baker, 1987): one spin of a wheel with evenly spaced markers.

    The weights are those of `Roulette`, but each candidate is chosen its expected number of times, rounded
    up or down.

    Examples
    --------
    >>> sorted(SUS()([1.0, 3.0], n_samples=4, maximize=True, seed=0).tolist())
    [0, 1, 1, 1]
    """

    def _bind(self, population: int) -> Bound:
        return Bound(kernels.universal, SELECTION)


@storable("evolution.selection.ExpectedValue")
@dataclass(frozen=True)
class ExpectedValue(Selection):
    """Each candidate is chosen nearly as often as `Roulette` would choose it on average.

    Parameters
    ----------
    method : {"roulette", "largest_remainder", "dhondt", "decrement", "mean_sigma"}
        The first three give each candidate the whole part of its expected count. The other places go by a
        wheel of the fractions that remain, to the largest of them (Hare and Niemeyer), or by D'Hondt's
        quotients. "decrement" spins the wheel, and takes one place's worth from the winner's weight.
        "mean_sigma" gives two places to those more than a deviation better than the mean, none to those more
        than a deviation worse, and one to the others; `SUS` stretches that to the number of parents.
    max_copies : int, optional
        With "decrement", a winner loses the largest weight divided by `max_copies` instead, so none is chosen
        more often than that. Should all weights be used up, they are restored.

    Examples
    --------
    >>> sorted(ExpectedValue("dhondt")([1.1, 2.3, 3.2, 4.1, 9.3], maximize=True, seed=0).tolist())
    [2, 3, 4, 4, 4]
    """

    method: str = "roulette"
    _: KW_ONLY
    max_copies: int | None = None

    def __post_init__(self) -> None:
        as_choice(self.method, "method", _METHODS)
        if self.max_copies is not None:
            object.__setattr__(self, "max_copies", as_int(self.max_copies, "max_copies", 1))
            if self.method != "decrement":
                raise ValueError(f"max_copies is for method='decrement', not {self.method!r}")

    def _bind(self, population: int) -> Bound:
        return Bound(
            _METHODS[self.method], SELECTION, (float(self.max_copies or self.method == "dhondt"), 0.0)
        )


@storable("evolution.selection.Rank")
@dataclass(frozen=True)
class Rank(Selection):
    """Each rank has a weight, by default a linear one (Baker, 1985). Equal values share their ranks.

    Parameters
    ----------
    pressure : float
        From 1 to 2: how much likelier the best is than the average. The worst gets 2 - `pressure`.
    weights : sequence of float, optional
        In place of `pressure`, the weights themselves, from the best rank down. Ranks beyond them get 0.
    sampling : SUS, Roulette or ExpectedValue, optional
        How parents are drawn by these weights. The default is `SUS`.

    Examples
    --------
    >>> sorted(Rank(pressure=2)([1e9, 1.0, 2.0], seed=0).tolist())
    [1, 1, 2]
    >>> sorted(Rank(weights=[3, 1])([4.0, 1.0, 2.0, 3.0], seed=0).tolist())
    [1, 1, 1, 2]
    """

    pressure: float = 2.0
    _: KW_ONLY
    weights: Sequence[float] | None = None
    sampling: SUS | Roulette | ExpectedValue | None = None

    def __post_init__(self) -> None:
        self._check("pressure", 1, 2)
        if not isinstance(self.sampling, SUS | Roulette | ExpectedValue | None):
            raise TypeError(f"sampling must be SUS(), Roulette() or ExpectedValue(), got {self.sampling!r}")
        if self.weights is not None:
            weights = as_floats(self.weights, "weights", ndim=1)
            if not weights.any() or weights.min() < 0:
                raise ValueError("weights must be at least 0, and not all 0")
            if self.pressure != 2:
                raise ValueError("give pressure or weights, not both")
            object.__setattr__(self, "weights", tuple(weights.tolist()))

    def _bind(self, population: int) -> Bound:
        sample = (self.sampling or SUS())._bind(population)
        if self.weights is None and sample.kernel is kernels.universal:
            return Bound(kernels.rank, SELECTION, (self.pressure, 0.0))
        linear = self.pressure, 2 - self.pressure, population
        table = np.linspace(*linear) if self.weights is None else np.array(self.weights)
        if len(table) > population:
            raise ValueError(f"weights has {len(table)} entries, but there are only {population} ranks")
        settings = *sample.settings, float(len(table)), *(table / table.max()).tolist()
        return Bound(expected.over_ranks(sample.kernel), SELECTION, settings)
