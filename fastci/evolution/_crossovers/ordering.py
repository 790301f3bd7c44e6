"""Crossovers whose children are permutations."""

from dataclasses import KW_ONLY, dataclass

from fastci._core.checks import as_bool
from fastci._core.stored import storable
from fastci.evolution._crossovers.exchanging import NPoint, OnePoint, Shuffle, TwoPoint, Uniform
from fastci.evolution._kernels import permutations, repairs
from fastci.evolution._operators import Bound, Crossover, kernels_for
from fastci.evolution._spaces import Integer, Permutation, Space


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

    Each child starts with its own parent's first gene. It goes on to a neighbor that both parents agree on,
    or else to the neighbor that has the fewest left, or else to any gene that remains. With
    `ring=False` the parents are open chains: their first and last genes are no neighbors.

    Examples
    --------
    >>> c, d = EdgeRecombination(rate=1)([0, 1, 2, 3], [1, 2, 3, 0], seed=0)
    >>> c.tolist() in ([0, 1, 2, 3], [0, 3, 2, 1])
    True
    """

    rate: float = 0.9
    _: KW_ONLY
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
