"""Search spaces: which candidates there are, and how users' arrays become rows of cells."""

import abc
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_numbers
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array
from fastci.evolution._checks import as_points, as_size
from fastci.evolution._kernels import adapters, genes
from fastci.evolution._shown import Shown, shown

T = TypeVar("T")

LARGEST_INTEGER = 2**53  # Steps are drawn as floats.
_NO_BOUNDS, _NO_GENES = np.empty(0, np.uint64), np.empty(0, np.int64)


class Space(Shown, abc.ABC):
    """What all spaces share."""

    size: int
    _dtype: ClassVar[type]
    _members: ClassVar[str]  # What a point holds, for messages.
    _gene_bits: ClassVar[int] = 64
    _sample: ClassVar[Any]
    _admit: ClassVar[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", as_size(self.size, "size"))

    @property
    def _width(self) -> int:
        return -(-self.size * self._gene_bits // 64)

    def _genome(self) -> genes.Genome:
        return genes.Genome(self.size, self._gene_bits, _NO_BOUNDS, _NO_BOUNDS, _NO_GENES)

    def _scratch(self) -> Array:
        """Return rows for a compiled scorer to copy points to: about 8 kB, so that they stay in the cache."""
        return np.empty((max(1024 // self.size, 1), self.size), np.uint64)

    @abc.abstractmethod
    def _misfits(self, points: Array) -> Array:
        """Mark the genes that keep each row from being a member."""

    def _encode(self, values: ArrayLike, name: str) -> Array:
        """Check a point, or rows of points, and return new rows of cells."""
        given = as_points(values, name)
        if given.shape[-1] != self.size:
            raise ValueError(f"{name} must have the space's {self.size} genes, got shape {given.shape}")
        points = np.atleast_2d(given)
        if (misfits := self._misfits(points).reshape(given.shape)).any():
            place = np.unravel_index(misfits.argmax(), given.shape)
            raise ValueError(f"{name} must hold {self._members}, got {given[place]} at {[*map(int, place)]}")
        return self._pack(np.array(points, self._dtype, order="C"))

    def _pack(self, points: Array) -> Array:
        return points.view(np.uint64)

    def _decode(self, cells: Array) -> Array:
        """Return a copy of a row of cells, or of several, as users see it."""
        return cells.view(self._dtype).copy()


@dataclass(frozen=True, init=False)
class _Bounded(Space):
    """Bounds are kept as a number or a tuple, so that a space cannot change and can be compared."""

    low: float | tuple[float, ...]
    high: float | tuple[float, ...]
    size: int

    def __init__(self, low: ArrayLike, high: ArrayLike, size: int | None = None) -> None:
        bounds = {"low": self._as_bound(low, "low"), "high": self._as_bound(high, "high")}
        if size is None and not any(bound.ndim for bound in bounds.values()):
            raise TypeError("size is needed, the number of genes, since low and high are single numbers")
        size = as_size(max(b.size for b in bounds.values() if b.ndim) if size is None else size, "size")
        for name, bound in bounds.items():
            if bound.shape not in ((), (size,)):
                raise ValueError(f"{name} must be a number or {size} numbers, got shape {bound.shape}")
            object.__setattr__(self, name, tuple(bound.tolist()) if bound.ndim else bound.item())
        object.__setattr__(self, "size", size)
        self._check_ranges(*bounds.values())

    @staticmethod
    def _as_bound(values: ArrayLike, name: str) -> Array:
        return as_floats(values, name)

    @staticmethod
    def _check_ranges(low: Array, high: Array) -> None:
        with np.errstate(over="ignore"):
            ranges = high - low
        if ranges.min() < 0:
            gene = f" for gene {ranges.argmin()}" * ranges.ndim
            raise ValueError(f"low must be at most high, but is {-ranges.min():g} above it{gene}")
        if ranges.max() == np.inf:
            raise ValueError("the range from low to high is too wide for a float")

    def _genome(self) -> genes.Genome:
        bounds: Array = np.empty((2, self.size), self._dtype)
        bounds[0], bounds[1] = self.low, self.high
        low, high = bounds.view(np.uint64)
        return genes.Genome(self.size, self._gene_bits, low, high, _NO_GENES)

    def _misfits(self, points: Array) -> Array:
        return ~((np.asarray(self.low) <= points) & (points <= np.asarray(self.high)))


@storable("evolution.Real")
class Real(_Bounded):
    """Vectors of float64, from `low` to `high`, both included.

    Parameters
    ----------
    low, high : float or array of shape (size,)
        Finite. A gene whose bounds are equal is fixed.
    size : int, optional
        The number of genes; needed if both bounds are single numbers.

    Examples
    --------
    >>> Real(0, [1, 10])
    Real(low=0.0, high=(1.0, 10.0), size=2)
    """

    _dtype, _members = np.float64, "numbers within the space's bounds"
    _sample, _admit = staticmethod(genes.sample_reals), staticmethod(adapters.admit_reals)


@storable("evolution.Integer")
class Integer(_Bounded):
    """Vectors of int64, from `low` to `high`, both included.

    Parameters
    ----------
    low, high : int or array of shape (size,)
        At most 2**53 in magnitude.
    size : int, optional
        The number of genes; needed if both bounds are single numbers.

    Examples
    --------
    >>> Integer(1, 6, 3)
    Integer(low=1, high=6, size=3)
    """

    _dtype, _members = np.int64, "whole numbers within the space's bounds"
    _sample, _admit = staticmethod(genes.sample_integers), staticmethod(adapters.admit_integers)

    @staticmethod
    def _as_bound(values: ArrayLike, name: str) -> Array:
        bound = as_numbers(values, name)
        if _fractions(as_floats(bound, name)).any():
            raise ValueError(f"{name} must hold whole numbers; use Real for others")
        if bound.size and max(-int(bound.min()), int(bound.max())) > LARGEST_INTEGER:
            raise ValueError(f"{name} must lie between -2**53 and 2**53")
        return bound.astype(np.int64)

    def _misfits(self, points: Array) -> Array:
        return super()._misfits(points) | _fractions(points)


def _fractions(values: Array) -> Array:
    return np.floor(values) != values if values.dtype.kind == "f" else np.zeros(values.shape, bool)


@storable("evolution.Bits")
@dataclass(frozen=True)
class Bits(Space):
    """Strings of `size` bits. They are stored 64 to a word; functions see a uint8 array of 0 and 1.

    Examples
    --------
    >>> Bits(100).size
    100
    """

    size: int
    _dtype, _members, _gene_bits = np.uint8, "only 0 and 1", 1
    _sample, _admit = staticmethod(genes.sample_bits), staticmethod(adapters.admit_bits)

    def _misfits(self, points: Array) -> Array:
        return (points != 0) & (points != 1)

    def _pack(self, points: Array) -> Array:
        packed = np.zeros((len(points), 8 * self._width), np.uint8)
        packed[:, : -(-self.size // 8)] = np.packbits(points, axis=1, bitorder="little")
        return packed.view(np.uint64)

    def _decode(self, cells: Array) -> Array:
        return np.unpackbits(cells.view(np.uint8), axis=-1, count=self.size, bitorder="little")


@storable("evolution.Permutation")
@dataclass(frozen=True)
class Permutation(Space):
    """Orders of the numbers 0 to `size` - 1, as int64.

    Examples
    --------
    >>> Permutation(8).size
    8
    """

    size: int
    _dtype, _members = np.int64, "each number from 0 to size - 1 once"
    _sample, _admit = staticmethod(genes.sample_permutations), staticmethod(adapters.admit_permutation)

    def _misfits(self, points: Array) -> Array:
        outside = ~((points >= 0) & (points < self.size)) | _fractions(points)
        if outside.any():
            return outside
        rows, values = np.arange(len(points))[:, None], points.astype(np.intp)
        last_place = np.empty(points.shape, np.intp)
        last_place[rows, values] = np.arange(self.size)
        return last_place[rows, values] != np.arange(self.size)


@storable("evolution.Mixed")
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Mixed(Real):
    """Vectors of float64 whose genes are those of several spaces, end to end.

    Algorithms and operators for `Real` work on it. A whole gene that they leave between two numbers is
    rounded up with the chance of its fraction. For a choice among k things, use `Integer(0, k - 1, 1)`.

    Parameters
    ----------
    *parts : Real, Integer, Bits or Mixed

    Examples
    --------
    >>> space = Mixed(Real(0, 1, 2), Integer(1, 6, 1), Bits(1))
    >>> space.size, space.high, space.whole
    (4, (1.0, 1.0, 6.0, 1.0), (False, False, True, True))
    """

    parts: tuple[Real | Integer | Bits, ...]
    _members = "numbers within the space's bounds, and whole ones for its Integer and Bits"

    def __init__(self, *parts: Real | Integer | Bits) -> None:
        if not parts or not all(isinstance(part, Real | Integer | Bits) for part in parts):
            raise TypeError(f"Mixed takes one or more of Real, Integer and Bits, got {parts!r:.200}")
        size = as_size(sum(part.size for part in parts), "the size of the parts together")
        check_memory(100 * size, f"a mixed space of {size} genes", "use fewer")
        vars(self).update(size=size, parts=parts)

    # These are made at their first use, since a few bytes of a file can name a part of any size.
    @functools.cached_property  # type: ignore[misc]
    def low(self) -> tuple[float, ...]:
        """The least value of each gene."""
        return self._joined((getattr(part, "low", 0) for part in self.parts), float)

    @functools.cached_property  # type: ignore[misc]
    def high(self) -> tuple[float, ...]:
        """The greatest value of each gene."""
        return self._joined((getattr(part, "high", 1) for part in self.parts), float)

    @functools.cached_property
    def whole(self) -> tuple[bool, ...]:
        """Whether each gene is a whole number."""
        return self._joined((getattr(part, "whole", not isinstance(part, Real)) for part in self.parts), bool)

    def _joined(self, values: Iterable[Any], dtype: type) -> tuple[Any, ...]:
        pieces: list[Array] = [np.full(part.size, value, dtype) for part, value in zip(self.parts, values)]
        return tuple(np.concatenate(pieces).tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixed) and self.parts == other.parts

    def __hash__(self) -> int:
        return hash(self.parts)

    def __repr__(self) -> str:
        return f"Mixed{shown(self.parts)}"

    def _genome(self) -> genes.Genome:
        return super()._genome()._replace(whole=np.flatnonzero(self.whole).copy())

    def _misfits(self, points: Array) -> Array:
        return super()._misfits(points) | (_fractions(points) & self.whole)

    def _stored(self) -> dict[str, Any]:
        return {"parts": self.parts}

    @classmethod
    def _restored(cls, parts: Any) -> "Mixed":
        return cls(*parts)


def as_space(space: Any) -> Space:
    """Return a space. SciPy's list of (low, high), or its `Bounds`, becomes `Real`."""
    if isinstance(space, Space):
        return space
    if hasattr(space, "lb") and hasattr(space, "ub"):
        return Real(space.lb, space.ub)
    if isinstance(space, type | str) or not hasattr(space, "__len__"):
        raise TypeError(
            f"space must be a Real, Integer, Mixed, Bits or Permutation, or a list of (low, high), "
            f"got {space!r}"
        )
    bounds = as_floats(space, "space")
    if bounds.ndim != 2 or bounds.shape[1] != 2 or len(bounds) == 0:
        raise ValueError(f"space must have one (low, high) for each gene, got shape {bounds.shape}")
    return Real(*bounds.T)


def for_space(table: Mapping[Any, T], space: Space) -> T:
    """Return the entry for a space, from a table that has Real, Integer, Bits and Permutation."""
    return next(entry for kind, entry in table.items() if isinstance(space, kind))


def check_pool(space: Space, rows: int, shown: int) -> None:
    """Refuse a pool that cannot fit in memory beside `shown` of its rows as users see them."""
    size = 8 * rows * (space._width + 4) + shown * space.size * np.dtype(space._dtype).itemsize
    check_memory(size + 24 * space.size, f"a population of {shown}", "use a smaller population or space")
