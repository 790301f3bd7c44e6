"""Sets whose degrees are fuzzy sets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastci._core.checks import as_choice, as_float, as_int, for_kernel
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.fuzzy import sets
from fastci.fuzzy._checks import is_iterable
from fastci.fuzzy._kernels.reduction import extended
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._sets.degrees import aligned, as_degrees, labelled
from fastci.fuzzy._sets.outline import ROUNDING, as_term
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._type2.intervals import GeneralizedSet, IntervalValued, are_equal

_WAYS = "extension", "pointwise"


def _levels(count: int) -> Floats:
    """Each is the float nearest its fraction. `linspace` misses 0.7, and so a singleton there."""
    return np.arange(count) / (count - 1)


def _table(rows: Mapping[Any, Any]) -> Any:
    import pandas as pd

    return pd.DataFrame(as_degrees(list(rows.values()), "grades"), pd.Index(list(rows)))


@storable("fuzzy.generalized.Type2")
@dataclass(frozen=True, eq=False)
class Type2(GeneralizedSet):
    """A set on a finite universe whose degrees are fuzzy sets on [0, 1]. `&`, `|` and `~` go by extension.

    Parameters
    ----------
    grades : array or DataFrame of shape (elements, levels), or mapping of rows
        For each element, how possible each of the evenly spaced `levels` is as its degree. More leading axes
        make a product universe. The elements' labels are kept in a DataFrame, and sets are matched by them.

    Examples
    --------
    >>> low, high = Type2([[1, 0.5, 0]]), Type2([[0, 0.75, 1]])
    >>> (low | high).grades
    array([[0.  , 0.75, 1.  ]])
    >>> low.union(high, by="pointwise").grades
    array([[1.  , 0.75, 1.  ]])
    """

    grades: Any

    __repr__ = as_call

    def __post_init__(self) -> None:
        given = _table(self.grades) if isinstance(self.grades, Mapping) else self.grades
        grades = as_degrees(given, "grades", allow_nan=False)
        if grades.ndim < 2 or grades.shape[-1] < 2:
            raise ValueError(f"grades must have the shape (elements, levels >= 2), got {grades.shape}")
        grades = for_kernel(grades.copy())
        if labelled(given) is not None:
            grades = type(given)(grades, given.index, _levels(grades.shape[-1]), copy=False)
        vars(self).update(grades=grades)

    @classmethod
    def from_terms(cls, terms: Iterable[FuzzySet] | Mapping[Any, FuzzySet], n_levels: int = 101) -> Self:
        """Return the set whose degrees are the given terms, one for each element, sampled on [0, 1].

        >>> from fastci.fuzzy import Triangle
        >>> Type2.from_terms([Triangle(0, 0.5, 1)], 5).grades
        array([[0. , 0.5, 1. , 0.5, 0. ]])
        """
        count = as_int(n_levels, "n_levels", 2)
        if not is_iterable(terms):
            raise TypeError(f"terms must be a list or a mapping of terms, got {terms!r:.80}")
        each = list(terms.values() if isinstance(terms, Mapping) else terms)
        if not each:
            raise ValueError("terms is empty; a set needs at least one element")
        check_memory(16 * count * len(each), "the grades", "lower n_levels")
        rows = [as_term(term, "each of terms")(_levels(count)) for term in each]
        return cls(dict(zip(terms, rows)) if isinstance(terms, Mapping) else rows)

    @property
    def levels(self) -> Floats:
        """The degrees from 0 to 1 that the last axis stands for."""
        return _levels(self.grades.shape[-1])

    def intersection(self, other: Self, by: str = "extension") -> Self:
        """Return the set of the minima: by "extension" of the minimum of levels, or "pointwise" of grades."""
        return self._joined(other, by, -1, sets.intersection)

    def union(self, other: Self, by: str = "extension") -> Self:
        """Return the set of the maxima, in the manner of `intersection`."""
        return self._joined(other, by, 1, sets.union)

    def complement(self, by: str = "extension") -> Self:
        """Return the set with 1 less each level, by "extension", or 1 less each grade, "pointwise"."""
        pointwise = as_choice(by, "by", _WAYS) == "pointwise"
        (grades,), label = aligned([self.grades], "grades")
        return type(self)(label(1 - grades if pointwise else grades[..., ::-1]))

    def cut(self, alpha: float) -> IntervalValued:
        """Return the least and the greatest level whose grade is at least `alpha`, or for 0, above it.

        >>> Type2([[0, 0.5, 1, 0.5, 0]]).cut(0.5)
        IntervalValued(lower=[0.25], upper=[0.75])
        """
        held = np.asarray(self.grades) > max(as_float(alpha, "alpha", 0, 1) - ROUNDING, 0)
        if not held.any(axis=-1).all():
            raise ValueError(f"alpha is {alpha}, which no grade of some element reaches")
        ends = self.levels[held.argmax(axis=-1)], self.levels[::-1][held[..., ::-1].argmax(axis=-1)]
        if labelled(self.grades) is None:
            return IntervalValued(*ends)
        import pandas as pd

        return IntervalValued(*(pd.Series(end, self.grades.index) for end in ends))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type2) and are_equal(self.grades, other.grades)

    def __hash__(self) -> int:
        return hash(self.grades.shape)

    def _stored(self) -> dict[str, Any]:
        """A DataFrame goes as a mapping, which the constructor turns back."""
        is_mapped = labelled(self.grades) is not None and self.grades.index.is_unique and len(self.grades)
        return {"grades": dict(zip(self.grades.index, self.grades.to_numpy())) if is_mapped else self.grades}

    def _joined(self, other: Self, by: str, step: int, pointwise: Any) -> Self:
        if not isinstance(other, Type2):
            raise TypeError(f"other must be a Type2, got {type(other).__name__}")
        if (shape := self.grades.shape) != other.grades.shape:
            raise ValueError(f"the sets must have one shape, got {shape} and {other.grades.shape}")
        if as_choice(by, "by", _WAYS) == "pointwise":
            return type(self)(pointwise(self.grades, other.grades))
        arrays, label = aligned([self.grades, other.grades], "the sets")
        a, b = (for_kernel(each.reshape(-1, shape[-1])) for each in arrays)
        out = np.empty(a.shape)
        run_rows("joining type-2 sets", extended, len(a), a, b, step, out, row_seconds=1e-9 * shape[-1])
        return type(self)(label(out.reshape(shape)))
