"""Crossover: two children from two parents.

Each is a setting of `GA`, and can be called on two arrays. `rate` is the chance that a pair is crossed; the
other pairs are copied.

Crossovers for `Real` suit `Mixed` too. A whole gene that falls between two numbers is rounded up with the
chance of its fraction.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_int
from fastci._core.stored import storable
from fastci._core.typing import Array, Seed
from fastci.evolution._kernels import crossover as kernels
from fastci.evolution._kernels import mixed, permutations, repairs, subsets
from fastci.evolution._operators import Bound, Crossover, kernels_for
from fastci.evolution._spaces import Bits, Integer, Mixed, Permutation, Real, Space

__all__ = [
    "PMX",
    "SBX",
    "Arithmetic",
    "Blend",
    "Diagonal",
    "EdgeRecombination",
    "NPoint",
    "OnePoint",
    "Order",
    "Repaired",
    "Shuffle",
    "TwoPoint",
    "Uniform",
    "UniformOrder",
]

_LONGEST_REACH = 1e6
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
    """Exchange every other section between `points` different random cuts. For `Real`, `Integer` and `Bits`.

    Examples
    --------
    >>> NPoint(rate=1, points=3)([1, 2, 3, 4], [5, 6, 7, 8], seed=0)
    (array([1, 6, 3, 8]), array([5, 2, 7, 4]))
    """

    rate: float = 0.9
    points: int = 3
    _kernels = kernels_for(subsets.sections, Real, Integer, Bits)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "points", as_int(self.points, "points", 1))

    def _settings(self, space: Space) -> tuple[Any, ...]:
        return self.rate, _check_cuts(self, self.points, space), 2


@storable("evolution.crossover.Diagonal")
@dataclass(frozen=True)
class Diagonal(Crossover):
    """Cut k parents at k - 1 random places; child i takes section s from parent (i + s) mod k.

    For `Real`, `Integer` and `Bits`. `parents` is k, from 2 to 256. Of the algorithms, only `GA` takes more
    than 2.

    Examples
    --------
    >>> Diagonal(rate=1)([1, 1, 1], [2, 2, 2], [3, 3, 3], seed=0)
    (array([1, 2, 3]), array([2, 3, 1]), array([3, 1, 2]))
    """

    rate: float = 0.9
    parents: int = 3
    _kernels = NPoint._kernels

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "parents", as_int(self.parents, "parents", 2, _MOST_PARENTS))

    @property
    def _group(self) -> int:
        return self.parents

    def _settings(self, space: Space) -> tuple[Any, ...]:
        return self.rate, _check_cuts(self, self.parents - 1, space), self.parents

    def __call__(  # type: ignore[override]
        self, *parents: ArrayLike, space: Any = None, seed: Seed = None
    ) -> tuple[Array, ...]:
        """Return the children of these points, or of each group of their rows."""
        if len(parents) != self.parents:
            raise TypeError(f"{self!r} takes {self.parents} parents, got {len(parents)}")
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


def _mixing(kernel: Any) -> dict[type, Any]:
    return {Real: kernel, Mixed: repairs.followed_by(kernel, mixed.rounding)}


@storable("evolution.crossover.Arithmetic")
@dataclass(frozen=True)
class Arithmetic(Crossover):
    """Take a random point on the line through the parents, and its mirror image. For `Real`.

    The line reaches `alpha` times their distance beyond each parent. Children are clipped to the bounds.

    Examples
    --------
    >>> c, d = Arithmetic()([0.0, 0.0], [1.0, 2.0], seed=0)
    >>> c + d
    array([1., 2.])
    """

    rate: float = 0.9
    alpha: float = 0.0
    _kernels = _mixing(kernels.arithmetic)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", 0, _LONGEST_REACH)


@storable("evolution.crossover.Blend")
@dataclass(frozen=True)
class Blend(Crossover):
    """BLX-alpha (Eshelman and Schaffer, 1993): `Arithmetic` with a draw for each gene. For `Real`.

    Examples
    --------
    >>> c, d = Blend(alpha=0.5)([0.0] * 100, [1.0] * 100, seed=0)
    >>> bool(-0.5 <= c.min() < 0 and 1 < c.max() <= 1.5)
    True
    """

    rate: float = 0.9
    alpha: float = 0.5
    _kernels = _mixing(kernels.blend)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("alpha", 0, _LONGEST_REACH)


@storable("evolution.crossover.SBX")
@dataclass(frozen=True)
class SBX(Crossover):
    """Simulated binary crossover (Deb and Agrawal, 1995). For `Real`.

    Each gene is crossed with the chance 1/2, and its two values then go to the children in a random order,
    clipped to the bounds. The larger `eta`, the nearer they stay to the parents' values.

    Examples
    --------
    >>> c, d = SBX(eta=15)([0.0, 0.0], [1.0, 2.0], seed=0)
    >>> c + d
    array([1., 2.])
    """

    rate: float = 0.9
    eta: float = 15.0
    _kernels = _mixing(kernels.simulated_binary)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("eta", 0)


@storable("evolution.crossover.Order")
@dataclass(frozen=True)
class Order(Crossover):
    """Order crossover, OX (Davis, 1985). For `Permutation`.

    A child keeps a random section of one parent. The other genes follow it, round the ring, in the order
    that they have in the other parent after that section.

    Examples
    --------
    >>> c, d = Order()([0, 1, 2, 3, 4], [4, 2, 0, 3, 1], seed=0)
    >>> sorted(c.tolist())
    [0, 1, 2, 3, 4]
    """

    rate: float = 0.9
    _kernels = kernels_for(permutations.order, Permutation)


@storable("evolution.crossover.UniformOrder")
@dataclass(frozen=True)
class UniformOrder(Crossover):
    """Uniform order-based crossover. For `Permutation`.

    A child keeps each gene of one parent with the chance `keep`, and fills the gaps in the other's order.

    Examples
    --------
    >>> UniformOrder(rate=1, keep=0)([0, 1, 2], [2, 0, 1], seed=0)
    (array([2, 0, 1]), array([0, 1, 2]))
    """

    rate: float = 0.9
    keep: float = 0.5
    _kernels = kernels_for(permutations.uniform_order, Permutation)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("keep", 0, 1)


@storable("evolution.crossover.PMX")
@dataclass(frozen=True)
class PMX(Crossover):
    """Partially mapped crossover (Goldberg and Lingle, 1985). For `Permutation`.

    A child keeps a random section of one parent, and the other parent's places wherever it can.

    Examples
    --------
    >>> c, d = PMX()([0, 1, 2, 3, 4], [4, 2, 0, 3, 1], seed=0)
    >>> sorted(c.tolist())
    [0, 1, 2, 3, 4]
    """

    rate: float = 0.9
    _kernels = kernels_for(permutations.partially_mapped, Permutation)


@storable("evolution.crossover.EdgeRecombination")
@dataclass(frozen=True)
class EdgeRecombination(Crossover):
    """Build a round trip from the edges of two (Whitley and others, 1989). For `Permutation`.

    Each child starts with its own parent's first gene. It goes on to a neighbour that both parents agree on,
    or else to the neighbour that has the fewest left, or else to any gene that remains. With
    `ring=False` the parents are open chains: their first and last genes are no neighbours.

    Examples
    --------
    >>> c, d = EdgeRecombination(rate=1)([0, 1, 2, 3], [1, 2, 3, 0], seed=0)
    >>> c.tolist() in ([0, 1, 2, 3], [0, 3, 2, 1])
    True
    """

    rate: float = 0.9
    ring: bool = True
    _kernels = kernels_for(permutations.edge_recombination, Permutation)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "ring", as_bool(self.ring, "ring"))


_ONE_POINT = OnePoint()


@storable("evolution.crossover.Repaired")
@dataclass(frozen=True)
class Repaired(Crossover):
    """Exchange genes by `crossover`, then apply `mutation.PermutationRepair`. For `Permutation`.

    `crossover` is `OnePoint`, `TwoPoint`, `NPoint`, `Shuffle` or `Uniform`, and has the rate.

    Examples
    --------
    >>> Repaired(TwoPoint(rate=1))([0, 1, 2], [1, 2, 0], seed=0)
    (array([0, 2, 1]), array([1, 0, 2]))
    """

    crossover: OnePoint | TwoPoint | NPoint | Shuffle | Uniform = _ONE_POINT
    _kernels = kernels_for(None, Permutation)

    def __post_init__(self) -> None:
        if not isinstance(self.crossover, OnePoint | TwoPoint | NPoint | Shuffle | Uniform):
            raise TypeError(
                f"crossover must be a OnePoint, TwoPoint, NPoint, Shuffle or Uniform, got {self.crossover!r}"
            )

    def _bind(self, space: Space) -> Bound:
        self._kernel(space)
        bound = self.crossover._bind(Integer(0, space.size - 1, space.size))
        return bound._replace(kernel=repairs.followed_by(bound.kernel, repairs.to_permutations))
