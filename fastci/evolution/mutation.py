"""Mutation: small random changes to a candidate.

Each is a setting of `GA`, and can be called on an array. For vectors and bits, `rate` is the chance that a
gene changes, by default 1 / size. For permutations it is the chance that a candidate changes. Mutations of
permutations also suit `Real` and `Integer` spaces whose genes all have the same bounds.

Mutations for `Real` suit `Mixed` too. A whole gene that mutates always gets another whole number.
"""

import numbers
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from fastci._core.checks import as_float, as_int
from fastci._core.stored import storable
from fastci.evolution._kernels import mixed, permutations, repairs, subsets
from fastci.evolution._kernels import mutation as kernels
from fastci.evolution._operators import Bound, Mutation, kernels_for
from fastci.evolution._spaces import Bits, Integer, Mixed, Permutation, Real, Space

__all__ = [
    "BitFlip",
    "Gaussian",
    "Inversion",
    "PermutationRepair",
    "Polynomial",
    "Reset",
    "Scramble",
    "Shift",
    "Swap",
    "TwoOpt",
]

_LARGEST_SCALE = 1e6


@dataclass(frozen=True)
class _OfGenes(Mutation):
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.rate is not None:
            super().__post_init__()

    def _settings(self, space: Space) -> tuple[Any, ...]:
        rate, *rest = super()._settings(space)
        return 1 / space.size if rate is None else rate, *rest


@dataclass(frozen=True)
class _Counted(_OfGenes):
    _: KW_ONLY
    n_genes: float | None = None
    _by_count: ClassVar[Mapping[Any, Any]]  # For each kernel that goes by a rate, its twin.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_genes is None:
            return
        if self.rate is not None:
            raise ValueError("give rate or n_genes, not both")
        if isinstance(self.n_genes, numbers.Integral):
            object.__setattr__(self, "n_genes", as_int(self.n_genes, "n_genes", 1))
        elif 0 < as_float(self.n_genes, "n_genes") < 1:
            self._check("n_genes")
        else:
            raise ValueError(f"n_genes must be an integer, or a share between 0 and 1, got {self.n_genes}")

    def _settings(self, space: Space) -> tuple[Any, ...]:
        if self.n_genes is None:
            return super()._settings(space)[:1]
        count = self.n_genes if self.n_genes >= 1 else int(self.n_genes * space.size * (1 + 2**-50))
        if not 1 <= count <= space.size:
            raise ValueError(f"n_genes={self.n_genes} means {count} genes, but must mean 1 to {space.size}")
        return (count,)

    def _bind(self, space: Space) -> Bound:
        bound = super()._bind(space)
        return bound if self.n_genes is None else bound._replace(kernel=self._by_count[bound.kernel])


@storable("evolution.mutation.BitFlip")
@dataclass(frozen=True)
class BitFlip(_Counted):
    """Flip bits. For `Bits`.

    In place of `rate`, `n_genes` says how many bits of each candidate flip: a number, or a share below 1 of
    all bits, rounded down.

    Examples
    --------
    >>> BitFlip(rate=1)([0, 1, 1], seed=0)
    array([1, 0, 0], dtype=uint8)
    >>> int(BitFlip(n_genes=3)([0] * 100, seed=0).sum())
    3
    """

    _kernels = kernels_for(kernels.flip_bits, Bits)
    _by_count: ClassVar[Mapping[Any, Any]] = {kernels.flip_bits: subsets.flip_bits}


@storable("evolution.mutation.Gaussian")
@dataclass(frozen=True)
class Gaussian(_OfGenes):
    """Add normal noise, and clip to the bounds. For `Real` and `Integer`.

    The standard deviation is `scale` times the gene's range. An integer's step is rounded, to at least 1.

    Examples
    --------
    >>> Gaussian(rate=1, scale=1e-6)([2.0, 3.0], Real(0, 10, 2), seed=0).round(3)
    array([2., 3.])
    """

    scale: float = 0.1
    _kernels = (
        kernels_for(kernels.gaussian_reals, Real)
        | kernels_for(kernels.gaussian_integers, Integer)
        | kernels_for(mixed.gaussian, Mixed)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("scale", 0, _LARGEST_SCALE)


@storable("evolution.mutation.Polynomial")
@dataclass(frozen=True)
class Polynomial(_OfGenes):
    """Polynomial mutation (Deb and Goyal, 1996), clipped to the bounds. For `Real`.

    A step is at most the gene's range, and on average that range divided by `eta` + 2.

    Examples
    --------
    >>> Polynomial(rate=1, eta=1e6)([2.0, 3.0], Real(0, 10, 2), seed=0).round(3)
    array([2., 3.])
    """

    eta: float = 20.0
    _kernels = kernels_for(kernels.polynomial_reals, Real) | kernels_for(mixed.polynomial, Mixed)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("eta", 0)


@storable("evolution.mutation.Reset")
@dataclass(frozen=True)
class Reset(_Counted):
    """Give a gene another value, drawn evenly from its range. For `Real` and `Integer`.

    In place of `rate`, `n_genes` says how many genes of each candidate change, as in `BitFlip`.

    Examples
    --------
    >>> Reset(rate=1)([4, 5], Integer(4, 5, 2), seed=0)
    array([5, 4])
    """

    _kernels = (
        kernels_for(kernels.reset_reals, Real)
        | kernels_for(kernels.reset_integers, Integer)
        | kernels_for(mixed.reset, Mixed)
    )
    _by_count: ClassVar[Mapping[Any, Any]] = {
        kernels.reset_reals: subsets.reset_reals,
        kernels.reset_integers: subsets.reset_integers,
        mixed.reset: mixed.reset_some,
    }


def _common_bounds(space: Any) -> tuple[float, float] | None:
    """Return the bounds of a space whose genes are all alike."""
    if type(space) in (Real, Integer) and np.ptp(space.low) == np.ptp(space.high) == 0:
        return np.min(space.low), np.min(space.high)
    return None


@dataclass(frozen=True)
class _OfOrder(Mutation):
    rate: float = 0.3

    def _kernel(self, space: Space) -> Any:
        if isinstance(space, Permutation) or _common_bounds(space):
            return self._kernels[Permutation]
        raise ValueError(
            f"{type(self).__name__} works on Permutation spaces, and on Real or Integer ones whose genes all "
            f"have the same bounds, not on this {type(space).__name__}"
        )


@storable("evolution.mutation.Swap")
@dataclass(frozen=True)
class Swap(_OfOrder):
    """Exchange two genes. For `Permutation`.

    Examples
    --------
    >>> Swap(rate=1)([0, 1], seed=0)
    array([1, 0])
    """

    _kernels = kernels_for(permutations.swap, Permutation)


@storable("evolution.mutation.Inversion")
@dataclass(frozen=True)
class Inversion(_OfOrder):
    """Reverse a section, which changes two edges of a round trip. For `Permutation`.

    Examples
    --------
    >>> Inversion(rate=1)([0, 1], seed=0)
    array([1, 0])
    """

    _kernels = kernels_for(permutations.inversion, Permutation)


@storable("evolution.mutation.Shift")
@dataclass(frozen=True)
class Shift(_OfOrder):
    """Move a section, of one gene or more, to another place. For `Permutation`.

    Examples
    --------
    >>> Shift(rate=1)([0, 1], seed=0)
    array([1, 0])
    """

    _kernels = kernels_for(permutations.shift, Permutation)


@storable("evolution.mutation.Scramble")
@dataclass(frozen=True)
class Scramble(_OfOrder):
    """Shuffle a section. For `Permutation`.

    Examples
    --------
    >>> sorted(Scramble(rate=1)([0, 1, 2, 3], seed=0).tolist())
    [0, 1, 2, 3]
    """

    _kernels = kernels_for(permutations.scramble, Permutation)


@storable("evolution.mutation.TwoOpt")
@dataclass(frozen=True)
class TwoOpt(_OfOrder):
    """Replace two edges of a round trip by the two others that close it. For `Permutation`.

    This is an `Inversion` that always gives another round trip, and each such with the same chance. The first
    gene stays. Fewer than four genes are left as they are.

    Examples
    --------
    >>> TwoOpt(rate=1)([0, 1, 2, 3], seed=0).tolist() in ([0, 2, 1, 3], [0, 1, 3, 2])
    True
    """

    _kernels = kernels_for(permutations.two_opt, Permutation)


@storable("evolution.mutation.PermutationRepair")
@dataclass(frozen=True)
class PermutationRepair(Mutation):
    """Drop each number's repeats, and append the missing numbers in order. For `Integer(0, n - 1, n)`.

    It is meant as the `repair` of `GA`. A permutation is left as it is.

    Examples
    --------
    >>> PermutationRepair()([3, 3, 0, 4, 0])
    array([3, 0, 4, 1, 2])
    """

    _kernels = kernels_for(repairs.to_permutations, Integer, Permutation)

    def __post_init__(self) -> None:
        pass

    def _settings(self, space: Space) -> tuple[Any, ...]:
        if isinstance(space, Integer) and _common_bounds(space) != (0, space.size - 1):
            raise ValueError(f"PermutationRepair needs the bounds 0 and {space.size - 1} for all genes")
        return (0,)

    def _implied_space(self, size: int) -> Space:
        return Integer(0, size - 1, size)
