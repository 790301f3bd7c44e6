"""Crossovers that make new real numbers from those of the parents."""

from dataclasses import dataclass
from typing import Any

from fastci._core.stored import storable
from fastci.evolution._kernels import crossover as kernels
from fastci.evolution._kernels import mixed, repairs
from fastci.evolution._operators import Crossover
from fastci.evolution._spaces import Mixed, Real

_LONGEST_REACH = 1e6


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
