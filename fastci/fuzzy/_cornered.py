"""Fuzzy sets that are given by their corners."""

import abc
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from fastci._core.checks import as_float, as_matrix
from fastci._core.stored import storable
from fastci.fuzzy._kernels import shapes
from fastci.fuzzy._kernels.machine import Operation, pack
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._terms import Calls, FuzzySet, Scaled, as_place, stretch

_SHORTEST_RUN = 1e-300
_FEW_POINTS = 32  # Passing so many is as quick as a search among them.


def _slope(run: float) -> float:
    """Return 0 for an edge that is vertical, or so nearly that its slope would overflow."""
    return 1 / run if _SHORTEST_RUN < run < math.inf else 0.0


class FourCorners(FuzzySet):
    """A set that rises from a to b and falls from c to d."""

    _unbounded: ClassVar[bool] = True

    @abc.abstractmethod
    def _given_corners(self) -> tuple[float, float, float, float]: ...

    def _check(self) -> None:
        a, b, c, d = self._given_corners()
        if not (a <= b <= d and a <= c <= d and (b <= c or not self._straight)):
            raise ValueError(f"the parameters of {self} must not decrease")
        if b == math.inf or c == -math.inf:
            raise ValueError(f"{self} holds nowhere; only its outer sides can be infinite")

    def _is_point(self) -> bool:
        return len(set(self._corners())) == 1

    def _corners(self) -> tuple[float, float, float, float]:
        """An edge that starts at infinity is a shoulder."""
        a, b, c, d = self._given_corners()
        return a, a if math.isinf(a) else b, d if math.isinf(d) else c, d

    def _call(self) -> tuple[Operation, bytes]:
        a, b, c, d = self._corners()
        operation = shapes.trapezoid if self._straight else shapes.pi_shape
        return operation, pack(a, b, c, d, _slope(b - a), _slope(d - c))

    def _knots(self, low: float, high: float) -> Sequence[float]:
        a, b, c, d = self._corners()
        if self._straight:
            return a, b, c, d
        return a, b, c, d, (a + b) / 2, (c + d) / 2, *([self._peak(c, b)] if c < b else [])

    def _inverse(self, low: float, high: float) -> Calls | None:
        a, b, c, d = self._corners()
        rises, falls = b > low, c < high
        if rises == falls:
            return None
        line = stretch(a, b - a) if rises else stretch(d, c - d)
        return [line] if self._straight else [(shapes.softened, b""), line]


@storable("fuzzy.Singleton")
@dataclass(frozen=True)
class Singleton(FourCorners):
    """Has the degree 1 at `value`, and 0 elsewhere.

    An output that has only singletons is defuzzified on their points.

    >>> Singleton(2)([1.9, 2])
    array([0., 1.])
    """

    value: float
    _straight = True
    _unbounded = False

    def _given_corners(self) -> tuple[float, float, float, float]:
        return self.value, self.value, self.value, self.value


def point_of(term: object) -> float | None:
    """Return the value of a singleton of any height, or None for another term."""
    term = term.term if isinstance(term, Scaled) else term
    return term.value if isinstance(term, Singleton) else None


def points_of(terms: Iterable[object]) -> list[float]:
    """Return the sorted values of terms that are all singletons, or else nothing."""
    points: set[Any] = set(map(point_of, terms))
    return [] if None in points else sorted(points)


@storable("fuzzy.Triangle")
@dataclass(frozen=True)
class Triangle(FourCorners):
    """Rises from `a` to 1 at `b`, and falls to `c`. An infinite `a` or `c` makes a shoulder.

    >>> Triangle(0, 4, 6)([1, 4, 5, 7])
    array([0.25, 1.  , 0.5 , 0.  ])
    """

    a: float
    b: float
    c: float
    _straight = True

    def _given_corners(self) -> tuple[float, float, float, float]:
        return self.a, self.b, self.b, self.c


@storable("fuzzy.Trapezoid")
@dataclass(frozen=True)
class Trapezoid(FourCorners):
    """Rises from `a` to 1 at `b`, and falls from `c` to `d`. On a vertical edge the degree is 1.

    >>> Trapezoid(150, 190, float("inf"), float("inf"))([170, 500])
    array([0.5, 1. ])
    """

    a: float
    b: float
    c: float
    d: float
    _straight = True

    def _given_corners(self) -> tuple[float, float, float, float]:
        return self.a, self.b, self.c, self.d


@storable("fuzzy.SShape")
@dataclass(frozen=True)
class SShape(FourCorners):
    """Rises along two parabolas from 0 at `a` to 1 at `b`.

    >>> SShape(0, 4)([1, 2, 9])
    array([0.125, 0.5  , 1.   ])
    """

    a: float
    b: float

    def _given_corners(self) -> tuple[float, float, float, float]:
        return self.a, self.b, math.inf, math.inf


@storable("fuzzy.ZShape")
@dataclass(frozen=True)
class ZShape(FourCorners):
    """Falls along two parabolas from 1 at `a` to 0 at `b`.

    >>> ZShape(0, 4)(1)
    0.875
    """

    a: float
    b: float

    def _given_corners(self) -> tuple[float, float, float, float]:
        return -math.inf, -math.inf, self.a, self.b


@storable("fuzzy.PiShape")
@dataclass(frozen=True)
class PiShape(FourCorners):
    """The product of `SShape(a, b)` and `ZShape(c, d)`.

    >>> PiShape(0, 4, 6, 10)([2, 5, 9])
    array([0.5  , 1.   , 0.125])
    """

    a: float
    b: float
    c: float
    d: float

    def _given_corners(self) -> tuple[float, float, float, float]:
        return self.a, self.b, self.c, self.d


@storable("fuzzy.Piecewise")
@dataclass(frozen=True)
class Piecewise(FuzzySet):
    """Joins `points`, pairs of x and degree in the order of x, by lines. The end degrees go on outwards.

    Points with the same x make a vertical edge, on which the degree is the largest of theirs.

    >>> Piecewise([(0, 1), (2, 0.5), (4, 0)])([-3, 1, 3])
    array([1.  , 0.75, 0.25])
    """

    points: Sequence[tuple[float, float]]
    _straight = True

    __repr__ = as_call

    def __post_init__(self) -> None:
        x, degrees = as_matrix(self.points, "Piecewise's points", n_columns=2).T
        for extreme in np.min, np.max:
            as_place(float(extreme(x)), "Piecewise's x")
            as_float(float(extreme(degrees)), "Piecewise's degree", 0, 1)
        if len(falls := np.flatnonzero(x[1:] < x[:-1])):
            raise ValueError(f"Piecewise's x must not decrease, got {x[falls[0] + 1]} after {x[falls[0]]}")
        object.__setattr__(self, "points", tuple(zip(x.tolist(), degrees.tolist())))

    def _call(self) -> tuple[Operation, bytes]:
        x, degrees = np.fromiter(itertools.chain.from_iterable(self.points), float).reshape(-1, 2).T
        x, firsts = np.unique(x, return_index=True)
        leaving, runs, slopes = degrees[np.append(firsts[1:] - 1, -1)], np.diff(x), np.zeros(len(x))
        np.divide(degrees[firsts[1:]] - leaving[:-1], runs, out=slopes[:-1], where=runs > _SHORTEST_RUN)
        rows = np.column_stack([x, leaving, np.maximum.reduceat(degrees, firsts), slopes])
        operation = shapes.piecewise if len(x) <= _FEW_POINTS else shapes.long_piecewise
        return operation, pack(self.points[0][1], len(x), rows.tobytes())

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return [x for x, _ in self.points]

    def _inverse(self, low: float, high: float) -> Calls | None:
        points = list(self.points)[:: 1 if self.points[0][1] < self.points[-1][1] else -1]
        degrees = [degree for _, degree in points]
        if degrees != sorted(degrees) or degrees[0] == degrees[-1]:
            return None
        points = points[degrees.count(degrees[0]) - 1 : degrees.index(degrees[-1]) + 1]  # Less level ends.
        top, unit = points[-1][0], points[0][0] - points[-1][0]
        # Counted from the top, a level stretch gives the first x that has its degree.
        shares = Piecewise([(degree, (x - top) / (unit or 1)) for x, degree in points])
        return [shares._call(), stretch(top, unit)]
