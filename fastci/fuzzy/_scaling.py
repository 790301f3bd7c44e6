"""Similarity on the real line."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, as_int
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.fuzzy._checks import is_iterable
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._sets import lines
from fastci.fuzzy._sets.functions import on_arrays
from fastci.fuzzy._sets.outline import as_range, as_term, outline_of
from fastci.fuzzy._tabular import TOLERANCE, as_table
from fastci.fuzzy._terms import LARGEST, FuzzySet, as_place
from fastci.fuzzy._variable import Variable

_PIECES = 2048


def _as_span(value: Any) -> tuple[float, float]:
    return Variable(value, {}).range


@storable("fuzzy.similarity.Scaling")
@dataclass(frozen=True)
class Scaling:
    """A factor by which distances are stretched at each place: large where small differences matter.

    Parameters
    ----------
    breaks : sequence of float
        The rising places where the factor changes.
    factors : sequence of float
        One more than there are breaks: the factor before the first, and from each on.
    range : (float, float) or None
        The range of the variable that `from_points` makes. By default its terms' corners span it.

    Examples
    --------
    >>> heat = Scaling([15, 19, 23, 27], [0, 0.25, 1.5, 0.25, 0])
    >>> heat.similarity(13, 18)
    0.25
    >>> heat.hull(15)
    Trapezoid(a=-inf, b=-inf, c=15.0, d=19.0)
    """

    breaks: Sequence[float]
    factors: Sequence[float]
    range: tuple[float, float] | None = None

    __repr__ = as_call

    def __post_init__(self) -> None:
        breaks = as_floats(self.breaks, "breaks", ndim=1)
        factors = as_table(self.factors, "factors", 1, high=LARGEST).values
        as_place(abs(breaks).max(initial=0), "breaks")
        if (np.diff(breaks) <= 0).any():
            raise ValueError(f"breaks must rise, got {self.breaks!r:.80}")
        if len(factors) != len(breaks) + 1:
            raise ValueError(f"{len(breaks)} breaks need {len(breaks) + 1} factors, got {len(factors)}")
        span = None if self.range is None else _as_span(self.range)
        vars(self).update(breaks=tuple(breaks.tolist()), factors=tuple(factors.tolist()), range=span)

    @classmethod
    def from_function(
        cls, function: Callable[[Floats], ArrayLike], range: tuple[float, float], *, n_pieces: int = _PIECES
    ) -> Self:
        """Return the means of `function` on equal pieces of `range`, and 0 outside it."""
        span, pieces = _as_span(range), as_int(n_pieces, "n_pieces", 1, 10**6)
        breaks, (nodes, weights) = np.linspace(*span, pieces + 1), np.polynomial.legendre.leggauss(4)
        x = (breaks[:-1, None] + np.diff(breaks)[:, None] * (nodes + 1) / 2).ravel()
        values = as_table(on_arrays(function, "function")(x), "function's values", 1, high=LARGEST).values
        means = values.reshape(pieces, -1) @ weights / 2
        return cls(breaks.tolist(), [0, *means.tolist(), 0], span)

    @classmethod
    def from_terms(
        cls,
        terms: Variable | Mapping[str, FuzzySet] | Iterable[FuzzySet],
        range: tuple[float, float] | None = None,
    ) -> Self:
        """Return the scaling under which each term is the hull of a point, or raise `ValueError`.

        Within `range`, by default a variable's own, each term must rise to 1 and fall without a jump, and
        terms must be equally steep where they overlap. Curved terms need a range, and are sampled in it.

        >>> from fastci.fuzzy import Triangle
        >>> Scaling.from_terms([Triangle(0, 0, 4), Triangle(0, 4, 6), Triangle(4, 6, 6)], (0, 6)).factors
        (0.0, 0.25, 0.5, 0.0)
        """
        span = None if range is None else _as_span(range)
        if isinstance(terms, Variable):
            span = span or terms.range
        listed = terms.terms if isinstance(terms, Variable) else terms
        if not is_iterable(listed):
            raise TypeError(f"terms must be a Variable or a list of terms, got {terms!r:.80}")
        given = [
            as_term(t, "each term") for t in (listed.values() if isinstance(listed, Mapping) else listed)
        ]
        x, y = _sampled(given, span)
        rises, held = abs(np.diff(y)), np.maximum(y[:, :-1], y[:, 1:]) > TOLERANCE
        steepest = rises.max(axis=0)
        if len(faults := np.argwhere(held & (rises < steepest - TOLERANCE))):
            term, cell = faults[0]
            raise ValueError(
                f"no scaling fits: {given[term]} and {given[rises[:, cell].argmax()]} overlap from "
                f"{x[cell]:g} to {x[cell + 1]:g}, but are not equally steep there"
            )
        wide = np.diff(x) > 1e-14 * abs(x[1:])  # Rounding may keep two corners apart.
        starts, factors = np.r_[x[:-1][wide], x[-1]], np.r_[0, steepest[wide] / np.diff(x)[wide], 0]
        changes = ~np.isclose(factors[1:], factors[:-1], 1e-12, 0)
        return cls(starts[changes].tolist(), factors[np.r_[True, changes]].tolist(), span)

    @derived
    def _pieces(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The breaks, and for each piece its factor, a place in it, and that place's stretched position."""
        breaks, factors = np.array(self.breaks), np.array(self.factors)
        places = np.r_[breaks[:1] if len(breaks) else 0, breaks]
        return breaks, factors, places, np.r_[0, np.cumsum(np.diff(places) * factors[:-1])]

    def __call__(self, x: ArrayLike) -> Any:
        """Return the factor at `x`."""
        breaks, factors, *_ = self._pieces
        return _plain(factors[np.searchsorted(breaks, as_floats(x, "x"), "right")])

    def distance(self, a: ArrayLike, b: ArrayLike) -> Any:
        """Return the integral of the factor between `a` and `b`, which broadcast."""
        start, end = self._stretched(a, "a"), self._stretched(b, "b")
        try:
            shape = np.broadcast_shapes(start.shape, end.shape)
        except ValueError:
            raise ValueError(f"a and b must broadcast, got shapes {start.shape} and {end.shape}") from None
        check_memory(16 * math.prod(shape), f"a table of shape {shape}", "compare fewer at a time")
        return _plain(abs(start - end))

    def similarity(self, a: ArrayLike, b: ArrayLike) -> Any:
        """Return 1 - min(distance, 1). For a matrix, pass a column and a row."""
        return _plain(1 - np.minimum(self.distance(a, b), 1))

    def _stretched(self, values: ArrayLike, name: str) -> Floats:
        x, (breaks, factors, places, positions) = as_floats(values, name), self._pieces
        as_place(abs(x).max(initial=0), name)
        piece = np.searchsorted(breaks, x, "right")
        return positions[piece] + (x - places[piece]) * factors[piece]

    def hull(self, low: float, high: float | None = None) -> FuzzySet:
        """Return the term for all that is similar to a point, or to the interval from `low` to `high`."""
        low = as_place(low, "low")
        high = low if high is None else as_float(high, "high", low, LARGEST)
        breaks, factors, *_ = self._pieces
        (left, rise), (right, fall) = (
            _flank(-low, -breaks[::-1], factors[::-1]),
            _flank(high, breaks, factors),
        )
        return lines.simplest(lines.piecewise(np.r_[-left[::-1], right], np.r_[rise[::-1], fall]))


def _plain(values: Any) -> Any:
    return values if np.ndim(values) else float(values)


def _flank(start: float, breaks: Floats, factors: Floats) -> tuple[Floats, Floats]:
    """Return the corners of the similarity to `start`, rightwards until it is 0 or stays level."""
    first = np.searchsorted(breaks, start, "right")
    x, slopes = np.r_[start, breaks[first:]], factors[first:]
    y = 1 - np.r_[0, np.cumsum(np.diff(x) * slopes[:-1])]
    last = np.count_nonzero(y > 1e-14) - 1
    if slopes[last] == 0:
        return x, y
    foot = min(x[last] + y[last] / max(slopes[last], 1 / LARGEST), LARGEST, *x[last + 1 : last + 2])
    return np.r_[x[: last + 1], foot], np.r_[y[: last + 1], 0]


def _sampled(terms: list[FuzzySet], span: tuple[float, float] | None) -> tuple[Floats, Floats]:
    """Return all corners and each term's degrees there, once each term could be a hull on its own."""
    if not terms:
        raise ValueError("terms is empty; there must be at least one")
    outlines = [outline_of(term).within(as_range(span, "range")) for term in terms]
    places = [outline.x for outline in outlines]
    if not all(term._straight for term in terms):
        if span is None:
            raise ValueError("curved terms need a range")
        places.append(np.linspace(*span, _PIECES + 1))
    for term, x, y in outlines:
        steps, top = np.diff(y), y.argmax()
        if y[top] < 1 - TOLERANCE or (steps[:top] < -TOLERANCE).any() or (steps[top:] > TOLERANCE).any():
            raise ValueError(f"no scaling fits: {term} must rise to 1 and then fall, within the range")
        if len(jumps := x[1:][(np.nextafter(x[:-1], np.inf) == x[1:]) & (abs(steps) > TOLERANCE)]):
            raise ValueError(
                f"no scaling fits: {term} jumps at {jumps[0] if abs(jumps[0]) > 1e-300 else 0:g}"
            )
    x = np.unique(np.concatenate(places))
    check_memory(32 * len(terms) * len(x), "comparing the terms", "use fewer")
    return x, np.array([outline.at(x) for outline in outlines])
