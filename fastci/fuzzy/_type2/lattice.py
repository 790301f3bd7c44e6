"""Sets whose degrees are the elements of a finite lattice."""

import itertools
from collections.abc import Hashable, Iterable, KeysView, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Array, Ints
from fastci.fuzzy._checks import different, is_iterable
from fastci.fuzzy._frozen import by_constructor, derived
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._sets.degrees import labelled

MAX_ELEMENTS = 512


def _check_ordered(degrees: Any, name: str, wanted: str) -> None:
    """Refuse what can be run through, but not as degrees in an order."""
    unordered = isinstance(degrees, Set) and not isinstance(degrees, KeysView)
    if unordered or isinstance(degrees, str) or not is_iterable(degrees):
        raise TypeError(f"{name} must be {wanted}, got {degrees!r:.80}")
    if getattr(degrees, "ndim", 1) != 1:
        raise ValueError(f"{name} must be {wanted}, got the shape {degrees.shape}")  # type: ignore[attr-defined]


@storable("fuzzy.generalized.Lattice")
@dataclass(frozen=True, eq=False)
class Lattice:
    """A finite lattice of degrees, and the operations on the L-fuzzy sets that take their degrees from it.

    Such a set is a list of degrees, or a mapping or a Series of them, whose labels are kept.

    Parameters
    ----------
    order : list of (lower, higher)
        Pairs of degrees, which are any hashable values. What follows by transitivity may be left out.
    negation : mapping, optional
        From a degree to its negation; one way of each pair is enough. It must reverse the order.

    Examples
    --------
    >>> order = [("no", "unknown"), ("no", "disputed"), ("unknown", "yes"), ("disputed", "yes")]
    >>> four = Lattice(order, {"no": "yes", "unknown": "unknown", "disputed": "disputed"})
    >>> four.union({"Ann": "unknown", "Bo": "no"}, {"Ann": "disputed", "Bo": "unknown"})
    {'Ann': 'yes', 'Bo': 'unknown'}
    >>> four.complement(["yes", "disputed"])
    ['no', 'disputed']
    """

    order: Sequence[tuple[Hashable, Hashable]]
    negation: Mapping[Hashable, Hashable] | None = None

    __repr__ = as_call

    def __post_init__(self) -> None:
        given = self.order.tolist() if isinstance(self.order, np.ndarray) else self.order
        order = tuple(given) if is_iterable(given) else ()
        if not order or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in order):
            raise ValueError(f"order must be a list of pairs (lower, higher), got {self.order!r:.80}")
        if not isinstance(self.negation, Mapping | None):
            raise TypeError(f"negation must be a mapping of degrees, got {type(self.negation).__name__}")
        negation = None if self.negation is None else dict(self.negation)
        vars(self).update(order=tuple(map(tuple, order)), negation=negation)
        self._meets, self._joins, self._negations  # noqa: B018  A fault is found at once.

    @classmethod
    def chain(cls, degrees: Sequence[Hashable]) -> Self:
        """Return the lattice of degrees that rise in the given order, with their reversal as the negation.

        >>> Lattice.chain(["low", "middle", "high"]).complement(["low", "middle"])
        ['high', 'middle']
        """
        _check_ordered(degrees, "degrees", "a list")
        degrees = degrees.tolist() if isinstance(degrees, np.ndarray) else list(degrees)
        if len(degrees) < 2 or len(different(degrees, "degrees")) < len(degrees):
            raise ValueError(f"degrees must be two or more, and all different, got {degrees!r:.80}")
        return cls(list(itertools.pairwise(degrees)), dict(zip(degrees, reversed(degrees))))

    @property
    def degrees(self) -> list[Hashable]:
        """The elements, in the order of their first mention."""
        return list(self._numbers)

    def intersection(self, a: Any, b: Any) -> Any:
        """Return the set of the infima."""
        return self._named(self._meets[self._pair(a, b)], a, b)

    def union(self, a: Any, b: Any) -> Any:
        """Return the set of the suprema."""
        return self._named(self._joins[self._pair(a, b)], a, b)

    def complement(self, a: Any) -> Any:
        """Return the set of the negations."""
        if self._negations is None:
            raise ValueError("the lattice was given no negation")
        return self._named(self._negations[self._numbered(a, "a")], a)

    def is_subset(self, a: Any, b: Any) -> bool:
        """Return whether each degree of `a` is at most that of `b`."""
        return bool(self._below[self._pair(a, b)].all())

    def is_distributive(self) -> bool:
        """Return whether the infimum distributes over the supremum."""
        return all((meets[self._joins] == self._joins[np.ix_(meets, meets)]).all() for meets in self._meets)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lattice) and (self.order, self.negation) == (other.order, other.negation)

    def __hash__(self) -> int:
        return hash(self.order)

    def __reduce__(self) -> Any:
        """Leave out the tables."""
        return by_constructor(self)

    # Sets as numbers

    def _numbered(self, degrees: Any, name: str) -> Ints:
        _check_ordered(degrees, name, "a list or a mapping of degrees")
        values = degrees.values() if isinstance(degrees, Mapping) else degrees
        try:
            return np.fromiter(map(self._numbers.__getitem__, values), np.int64)
        except KeyError as error:
            raise ValueError(f"{name} holds {error.args[0]!r:.80}, which is not in the lattice") from None
        except TypeError as error:
            raise TypeError(f"{name} holds what cannot be a degree: {error}") from None

    def _pair(self, a: Any, b: Any) -> tuple[Ints, Ints]:
        first, second = self._numbered(a, "a"), self._numbered(b, "b")
        if len(first) != len(second):
            raise ValueError(f"a and b must be on one universe, got {len(first)} and {len(second)} degrees")
        if hasattr(a, "keys") and hasattr(b, "keys") and list(a.keys()) != list(b.keys()):
            places = {label: place for place, label in enumerate(b.keys())}
            if len(places) < len(second) or places.keys() != set(a.keys()):
                raise ValueError("a and b must be on one universe, but their labels differ")
            second = second[[places[label] for label in a.keys()]]  # noqa: SIM118  A Series runs over values.
        return first, second

    def _named(self, numbers: Ints, *operands: Any) -> Any:
        like: Any = next((each for each in operands if hasattr(each, "keys")), None)
        degrees = np.fromiter(self._numbers, object)[numbers]
        if isinstance(like, Mapping):
            return dict(zip(like, degrees))
        return degrees.tolist() if labelled(like) is None else type(like)(degrees, like.index)

    # Tables

    @derived
    def _numbers(self) -> dict[Hashable, int]:
        degrees = different(itertools.chain.from_iterable(self.order), "order")
        if len(degrees) > MAX_ELEMENTS:
            raise LimitError(
                f"a lattice may have {MAX_ELEMENTS} degrees, got {len(degrees)}; for numbers use fuzzy.sets"
            )
        return {degree: number for number, degree in enumerate(degrees)}

    @derived
    def _below(self) -> Array:
        """Whether a row's degree is at most a column's."""
        below = np.eye(len(self._numbers), dtype=bool)
        for lower, higher in self.order:
            below[self._numbers[lower], self._numbers[higher]] = True
        for middle in range(len(below)):
            below |= np.outer(below[:, middle], below[middle])
        if len(cycles := np.argwhere(np.triu(below & below.T, 1))):
            raise ValueError(f"order puts {self._shown(cycles[0])} each below the other")
        return below

    @derived
    def _meets(self) -> Ints:
        return self._bounds(self._below, "infimum")

    @derived
    def _joins(self) -> Ints:
        return self._bounds(self._below.T, "supremum")

    def _bounds(self, below: Array, kind: str) -> Ints:
        """The infimum is the common lower bound that has all the others below it."""
        counts, table = below.sum(axis=0), np.empty(below.shape, np.int64)
        rank = np.argsort(-counts)
        ranked = below[rank]
        for a in range(len(below)):
            common = ranked & ranked[:, a, None]
            table[a] = rank[common.argmax(axis=0)]
            if len(faults := np.flatnonzero(counts[table[a]] != np.count_nonzero(common, axis=0))):
                raise ValueError(f"order is no lattice: {self._shown((a, faults[0]))} have no {kind}")
        return table

    @derived
    def _negations(self) -> Ints | None:
        if self.negation is None:
            return None
        sources, targets = (self._numbered(each, "negation") for each in (list(self.negation), self.negation))
        table = np.full(len(self._numbers), -1)
        table[targets], table[sources] = sources, targets
        if (table < 0).any():
            raise ValueError(f"negation lacks {self._shown([table.argmin()])}")
        if len(faults := np.flatnonzero(table[table] != np.arange(len(table)))):
            raise ValueError(f"negation, taken twice, does not lead back to {self._shown(faults[:1])}")
        if len(kept := np.argwhere(self._below & ~self._below[np.ix_(table, table)].T)):
            raise ValueError(f"negation does not reverse the order of {self._shown(kept[0])}")
        return table

    def _shown(self, numbers: Iterable[Any]) -> str:
        return " and ".join(f"{self.degrees[number]!r:.80}" for number in numbers)
