"""Sets whose degrees are intervals, given by their ends or by membership and non-membership."""

import abc
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.stored import storable
from fastci.fuzzy import sets
from fastci.fuzzy._frozen import by_constructor
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._sets.degrees import aligned, as_degrees, labelled
from fastci.fuzzy._terms import FuzzySet, IntervalTerm


class GeneralizedSet(abc.ABC):
    """The base of a frozen dataclass whose operations are also `&`, `|` and `~`."""

    def __and__(self, other: Self) -> Self:
        return self.intersection(other)

    def __or__(self, other: Self) -> Self:
        return self.union(other)

    def __invert__(self) -> Self:
        return self.complement()

    def __reduce__(self) -> Any:
        return by_constructor(self)

    @abc.abstractmethod
    def intersection(self, other: Self) -> Self: ...

    @abc.abstractmethod
    def union(self, other: Self) -> Self: ...

    @abc.abstractmethod
    def complement(self) -> Self: ...


class _Pair(GeneralizedSet):
    """The base of a frozen dataclass of two terms, or of two arrays of degrees."""

    def __post_init__(self) -> None:
        names, parts = list(vars(self)), list(vars(self).values())
        if sum(isinstance(part, FuzzySet) for part in parts) == 1:
            raise TypeError(f"{' and '.join(names)} must both be terms, or both be degrees")
        if not isinstance(parts[0], FuzzySet):
            arrays, label = aligned(parts, " and ".join(names))
            for name, array in zip(names, np.broadcast_arrays(*arrays)):
                degrees = as_degrees(array, name, allow_nan=False).copy()
                degrees.flags.writeable = False
                vars(self)[name] = label(degrees)
        self._check()

    def __call__(self, x: ArrayLike) -> Self:
        """Return the set on the points `x`, of a set that is made of terms."""
        if not isinstance(self._parts[0], FuzzySet):
            raise TypeError("only a set that is made of terms can be called; this one holds its degrees")
        return type(self)(*(part(as_floats(x, "x")) for part in self._parts))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(map(are_equal, self._parts, other._parts))

    def __hash__(self) -> int:
        return hash(tuple(part for part in self._parts if isinstance(part, FuzzySet)))

    @abc.abstractmethod
    def _check(self) -> None: ...

    @property
    def _parts(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    def _like(self, other: Self) -> Self:
        if type(other) is not type(self):
            raise TypeError(f"other must be an {type(self).__name__}, got {type(other).__name__}")
        return other

    def _stored(self) -> dict[str, Any]:
        """A Series goes as a mapping, which the constructor turns back."""
        return {
            name: part.to_dict()
            if labelled(part) is not None and part.ndim == 1 and part.index.is_unique
            else part
            for name, part in vars(self).items()
        }


def are_equal(a: Any, b: Any) -> bool:
    """Compare terms, arrays, or tables with their labels."""
    if type(a) is not type(b):
        return False
    return bool(
        a == b if isinstance(a, FuzzySet) else np.array_equal(a, b) if labelled(a) is None else a.equals(b)
    )


@storable("fuzzy.generalized.IntervalValued")
@dataclass(frozen=True, eq=False)
class IntervalValued(_Pair, IntervalTerm):
    """A set whose degrees lie between those of two sets. `&`, `|` and `~` are the standard operations.

    Made of terms, it is an interval type-2 term for a `Type2System`.

    Parameters
    ----------
    lower, upper : term or degrees
        Both of one kind, with `lower` nowhere above `upper`.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> about_100 = IntervalValued(Triangle(90, 100, 110), Triangle(80, 100, 120))
    >>> about_100(95)
    IntervalValued(lower=0.5, upper=0.75)
    >>> (~about_100)(95)
    IntervalValued(lower=0.25, upper=0.5)
    """

    lower: Any
    upper: Any

    __repr__ = as_call

    def intersection(self, other: Self, tnorm: NormName = "min") -> Self:
        """Return the set whose bounds are the intersections of the bounds."""
        pairs = zip(self._parts, self._like(other)._parts)
        return type(self)(*(sets.intersection(a, b, tnorm=tnorm) for a, b in pairs))

    def union(self, other: Self, tconorm: NormName = "max") -> Self:
        """Return the set whose bounds are the unions of the bounds."""
        pairs = zip(self._parts, self._like(other)._parts)
        return type(self)(*(sets.union(a, b, tconorm=tconorm) for a, b in pairs))

    def complement(self) -> Self:
        """Return the set from 1 - upper to 1 - lower."""
        return type(self)(sets.complement(self.upper), sets.complement(self.lower))

    def to_intuitionistic(self) -> "Intuitionistic":
        """Return the set with the membership `lower` and the non-membership 1 - upper."""
        return Intuitionistic(self.lower, sets.complement(self.upper))

    def _check(self) -> None:
        if not sets.is_subset(self.lower, self.upper):
            raise ValueError("lower must nowhere be above upper")


@storable("fuzzy.generalized.Intuitionistic")
@dataclass(frozen=True, eq=False)
class Intuitionistic(_Pair):
    """A set with degrees for and against each element. `&`, `|` and `~` are the standard operations.

    Parameters
    ----------
    membership, non_membership : term or degrees
        Both of one kind, with a sum of at most 1.

    Examples
    --------
    >>> votes = Intuitionistic([0.5, 0.25], [0.25, 0.75])
    >>> votes.hesitance
    array([0.25, 0.  ])
    >>> (votes & ~votes).non_membership
    array([0.5 , 0.75])
    """

    membership: Any
    non_membership: Any

    __repr__ = as_call

    @property
    def hesitance(self) -> Any:
        """The set whose degrees are what the two leave of 1."""
        return sets.complement(sets.union(*self._parts, tconorm="bounded_sum"))

    def intersection(self, other: Self) -> Self:
        """Return the set with the lesser membership and the greater non-membership."""
        return type(self)(
            sets.intersection(self.membership, self._like(other).membership),
            sets.union(self.non_membership, other.non_membership),
        )

    def union(self, other: Self) -> Self:
        """Return the set with the greater membership and the lesser non-membership."""
        return ~(~self & ~self._like(other))

    def complement(self) -> Self:
        """Return the set with the two degrees swapped."""
        return type(self)(self.non_membership, self.membership)

    def to_interval_valued(self) -> IntervalValued:
        """Return the set from the membership to 1 - non_membership."""
        return IntervalValued(self.membership, sets.complement(self.non_membership))

    def _check(self) -> None:
        if not sets.is_subset(self.membership, sets.complement(self.non_membership)):
            raise ValueError("membership and non_membership must nowhere sum to more than 1")
