"""Crossovers that exchange genes, whatever they hold."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from fastci._core.checks import as_int
from fastci._core.stored import storable
from fastci._core.typing import Array, Seed
from fastci.evolution._kernels import crossover as kernels
from fastci.evolution._kernels import subsets
from fastci.evolution._operators import Crossover, kernels_for
from fastci.evolution._spaces import Bits, Integer, Real, Space

_MOST_PARENTS = 256


@storable("evolution.crossover.OnePoint")
@dataclass(frozen=True)
class OnePoint(Crossover):
    """Exchange the genes after a random cut. For `Real`, `Integer` and `Bits`.

    Examples
    --------
    >>> OnePoint(rate=1)([1, 2], [3, 4], seed=0)
    (array([1, 4]), array([3, 2]))
    """

    rate: float = 0.9
    _kernels = kernels_for(kernels.one_point, Real, Integer, Bits)


@storable("evolution.crossover.TwoPoint")
@dataclass(frozen=True)
class TwoPoint(Crossover):
    """Exchange the genes between two different random cuts. For `Real`, `Integer` and `Bits`.

    Examples
    --------
    >>> TwoPoint(rate=1)([1, 2, 3], [4, 5, 6], seed=0)
    (array([1, 5, 3]), array([4, 2, 6]))
    """

    rate: float = 0.9
    _kernels = kernels_for(kernels.two_point, Real, Integer, Bits)


def _check_cuts(operator: Crossover, cuts: int, space: Space) -> int:
    if cuts >= space.size:
        raise ValueError(f"{operator!r} needs at least {cuts + 1} genes, but the space has {space.size}")
    return cuts


@storable("evolution.crossover.NPoint")
@dataclass(frozen=True)
class NPoint(Crossover):
    """Exchange every other section between `n_points` different random cuts.

    For `Real`, `Integer` and `Bits`.

    Examples
    --------
    >>> NPoint(rate=1, n_points=3)([1, 2, 3, 4], [5, 6, 7, 8], seed=0)
    (array([1, 6, 3, 8]), array([5, 2, 7, 4]))
    """

    rate: float = 0.9
    n_points: int = 3
    _kernels = kernels_for(subsets.sections, Real, Integer, Bits)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "n_points", as_int(self.n_points, "n_points", 1))

    def _settings(self, space: Space) -> tuple[Any, ...]:
        return self.rate, _check_cuts(self, self.n_points, space), 2


@storable("evolution.crossover.Diagonal")
@dataclass(frozen=True)
class Diagonal(Crossover):
    """Cut k parents at k - 1 random places; child i takes section s from parent (i + s) mod k.

    For `Real`, `Integer` and `Bits`. `n_parents` is k, from 2 to 256. Of the algorithms, only `GA` takes more
    than 2.

    Examples
    --------
    >>> Diagonal(rate=1)([1, 1, 1], [2, 2, 2], [3, 3, 3], seed=0)
    (array([1, 2, 3]), array([2, 3, 1]), array([3, 1, 2]))
    """

    rate: float = 0.9
    n_parents: int = 3
    _kernels = NPoint._kernels

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "n_parents", as_int(self.n_parents, "n_parents", 2, _MOST_PARENTS))

    @property
    def _group(self) -> int:
        return self.n_parents

    def _settings(self, space: Space) -> tuple[Any, ...]:
        return self.rate, _check_cuts(self, self.n_parents - 1, space), self.n_parents

    def __call__(  # type: ignore[override]
        self, *parents: ArrayLike, space: Any = None, seed: Seed = None
    ) -> tuple[Array, ...]:
        """Return the children of these points, or of each group of their rows."""
        if len(parents) != self.n_parents:
            raise TypeError(f"{self!r} takes {self.n_parents} parents, got {len(parents)}")
        return self._cross({f"parents[{i}]": each for i, each in enumerate(parents)}, space, seed)


@storable("evolution.crossover.Shuffle")
@dataclass(frozen=True)
class Shuffle(Crossover):
    """Shuffle both parents alike, cross them at one point, and undo the shuffle.

    For `Real`, `Integer` and `Bits`. Every number of exchanged genes from 1 to size - 1 is equally likely,
    and so is every set of that many.

    Examples
    --------
    >>> c, d = Shuffle(rate=1)([0, 0, 0, 0], [1, 1, 1, 1], seed=0)
    >>> bool(1 <= c.sum() <= 3)
    True
    """

    rate: float = 0.9
    _kernels = kernels_for(subsets.shuffled, Real, Integer, Bits)


@storable("evolution.crossover.Uniform")
@dataclass(frozen=True)
class Uniform(Crossover):
    """Exchange each gene with the chance `swap`, in steps of 2**-16. For `Real`, `Integer` and `Bits`.

    Examples
    --------
    >>> c, d = Uniform()([0, 0, 0, 0], [1, 1, 1, 1], seed=0)
    >>> c + d
    array([1, 1, 1, 1])
    """

    rate: float = 0.9
    swap: float = 0.5
    _kernels = kernels_for(kernels.uniform, Real, Integer, Bits)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("swap", 0, 1)
