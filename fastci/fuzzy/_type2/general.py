"""Sets whose degrees are fuzzy sets."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastci._core.checks import as_choice, as_float, as_int, for_kernel
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.fuzzy import sets
from fastci.fuzzy._kernels.reduction import extended
from fastci.fuzzy._sets.degrees import as_degrees
from fastci.fuzzy._sets.outline import as_term
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._type2.intervals import IntervalValued

_WAYS = "extension", "pointwise"


@storable("fuzzy.generalized.Type2")
@dataclass(frozen=True, eq=False)
class Type2:
    """A set on a finite universe whose degrees are fuzzy sets on [0, 1]. `&`, `|` and `~` go by extension.

    Parameters
    ----------
    grades : array of shape (elements, levels)
        For each element, how possible each of the evenly spaced `levels` is as its degree. More leading axes
        make a product universe.

    Examples
    --------
    >>> low, high = Type2([[1, 0.5, 0]]), Type2([[0, 0.75, 1]])
    >>> (low | high).grades
    array([[0.  , 0.75, 1.  ]])
    >>> low.union(high, by="pointwise").grades
    array([[1.  , 0.75, 1.  ]])
    """

    grades: Floats

    def __post_init__(self) -> None:
        grades = as_degrees(self.grades, "grades", allow_nan=False)
        if grades.ndim < 2 or grades.shape[-1] < 2:
            raise ValueError(f"grades must have the shape (elements, levels >= 2), got {grades.shape}")
        vars(self).update(grades=for_kernel(grades.copy()))

    @classmethod
    def from_terms(cls, terms: list[FuzzySet], n_levels: int = 101) -> Self:
        """Return the set whose degrees are the given terms, one for each element, sampled on [0, 1].

        >>> from fastci.fuzzy import Triangle
        >>> Type2.from_terms([Triangle(0, 0.5, 1)], 5).grades
        array([[0. , 0.5, 1. , 0.5, 0. ]])
        """
        count = as_int(n_levels, "n_levels", 2)
        check_memory(16 * count * len(terms := list(terms)), "the grades", "lower n_levels")
        return cls(np.array([as_term(term, "each of terms")(np.linspace(0, 1, count)) for term in terms]))

    @property
    def levels(self) -> Floats:
        """The degrees from 0 to 1 that the last axis stands for."""
        return np.linspace(0, 1, self.grades.shape[-1])

    def intersection(self, other: Self, by: str = "extension") -> Self:
        """Return the set of the minima: by "extension" of the minimum of levels, or "pointwise" of grades."""
        return self._joined(other, by, -1, sets.intersection)

    def union(self, other: Self, by: str = "extension") -> Self:
        """Return the set of the maxima, in the manner of `intersection`."""
        return self._joined(other, by, 1, sets.union)

    def complement(self, by: str = "extension") -> Self:
        """Return the set with 1 less each level, by "extension", or 1 less each grade, "pointwise"."""
        pointwise = as_choice(by, "by", _WAYS) == "pointwise"
        return type(self)(1 - self.grades if pointwise else self.grades[..., ::-1])

    def cut(self, alpha: float) -> IntervalValued:
        """Return the least and the greatest level whose grade is at least `alpha`, or for 0, above it.

        >>> Type2([[0, 0.5, 1, 0.5, 0]]).cut(0.5)
        IntervalValued(lower=array([0.25]), upper=array([0.75]))
        """
        held = sets.cut(self.grades, as_float(alpha, "alpha", 0, 1))
        if not held.any(axis=-1).all():
            raise ValueError(f"alpha is {alpha}, which no grade of some element reaches")
        return IntervalValued(
            self.levels[held.argmax(axis=-1)], self.levels[::-1][held[..., ::-1].argmax(axis=-1)]
        )

    def __and__(self, other: Self) -> Self:
        return self.intersection(other)

    def __or__(self, other: Self) -> Self:
        return self.union(other)

    def __invert__(self) -> Self:
        return self.complement()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type2) and np.array_equal(self.grades, other.grades)

    def __hash__(self) -> int:
        return hash(self.grades.shape)

    def _joined(self, other: Self, by: str, step: int, pointwise: Any) -> Self:
        if not isinstance(other, Type2):
            raise TypeError(f"other must be a Type2, got {type(other).__name__}")
        if (shape := self.grades.shape) != other.grades.shape:
            raise ValueError(f"the sets must have one shape, got {shape} and {other.grades.shape}")
        if as_choice(by, "by", _WAYS) == "pointwise":
            return type(self)(pointwise(self.grades, other.grades))
        a, b = (for_kernel(each.grades.reshape(-1, shape[-1])) for each in (self, other))
        out = np.empty(a.shape)
        run_rows("joining type-2 sets", extended, len(a), a, b, step, out, row_seconds=1e-9 * shape[-1])
        return type(self)(out.reshape(shape))
