"""Fuzzy sets that are given by a formula."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from fastci._core.stored import storable
from fastci.fuzzy._kernels import arcs, shapes
from fastci.fuzzy._kernels.machine import Operation, pack
from fastci.fuzzy._terms import SMALLEST, Calls, FuzzySet, stretch


@storable("fuzzy.Gaussian")
@dataclass(frozen=True)
class Gaussian(FuzzySet):
    """exp(-(x - mean)² / (2 sigma²)).

    >>> round(Gaussian(0, 1.5)(1.5), 4)
    0.6065
    """

    mean: float
    sigma: float
    _positive = ("sigma",)

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.gaussian, pack(self.mean, 1 / self.sigma)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return [self.mean]


@storable("fuzzy.TwoSidedGaussian")
@dataclass(frozen=True)
class TwoSidedGaussian(FuzzySet):
    """The left half of one Gaussian times the right half of another; each is 1 on its other side.

    >>> TwoSidedGaussian(2, 1, 5, 0.5)([1, 3, 6]).round(4)
    array([0.6065, 1.    , 0.1353])
    """

    left_mean: float
    left_sigma: float
    right_mean: float
    right_sigma: float
    _positive = ("left_sigma", "right_sigma")

    def _call(self) -> tuple[Operation, bytes]:
        sides = self.left_mean, 1 / self.left_sigma, self.right_mean, 1 / self.right_sigma
        return shapes.two_sided_gaussian, pack(*sides)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        share = self.left_sigma**2 / (self.left_sigma**2 + self.right_sigma**2)
        return self.left_mean, self.right_mean, self.left_mean + share * (self.right_mean - self.left_mean)


@storable("fuzzy.Bell")
@dataclass(frozen=True)
class Bell(FuzzySet):
    """The generalised bell, `1 / (1 + |(x - center) / width| ** (2 slope))`.

    >>> Bell(5, 2, 3)([5, 7])
    array([1. , 0.5])
    """

    center: float
    width: float
    slope: float
    _positive = ("width",)
    _not_zero = ("slope",)

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.bell, pack(self.center, 1 / self.width, 2 * self.slope)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return self.center - self.width, self.center, self.center + self.width


@storable("fuzzy.Sigmoid")
@dataclass(frozen=True)
class Sigmoid(FuzzySet):
    """1 / (1 + exp(-slope (x - center))), which falls if `slope` is negative.

    >>> Sigmoid(3, -2)(3)
    0.5
    """

    center: float
    slope: float
    _not_zero = ("slope",)

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.sigmoid, pack(self.center, self.slope)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return [self.center]

    def _inverse(self, low: float, high: float) -> Calls | None:
        return [(arcs.logit, b""), stretch(self.center, 1 / self.slope)]


@dataclass(frozen=True)
class _TwoSigmoids(FuzzySet):
    left_center: float
    left_slope: float
    right_center: float
    right_slope: float
    _not_zero = ("left_slope", "right_slope")

    def _knots(self, low: float, high: float) -> Sequence[float]:
        sigmoids = (self.left_center, self.left_slope), (self.right_center, self.right_slope)
        ends = [low, high]
        if self.left_slope != self.right_slope:  # They cross once, and there may be a hump on either side.
            moments = self.left_slope * self.left_center - self.right_slope * self.right_center
            ends.insert(1, min(max(moments / (self.left_slope - self.right_slope), low), high))
        peaks = [self._peak(start, end, sigmoids) for start, end in itertools.pairwise(ends)]
        return self.left_center, self.right_center, *ends, *peaks


@storable("fuzzy.SigmoidProduct")
class SigmoidProduct(_TwoSigmoids):
    """`Sigmoid(left_center, left_slope)` times `Sigmoid(right_center, right_slope)`.

    >>> round(SigmoidProduct(2, 5, 8, -5)(2), 4)
    0.5
    """

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.sigmoid_product, pack(*dataclasses.astuple(self))


@storable("fuzzy.SigmoidDifference")
class SigmoidDifference(_TwoSigmoids):
    """The distance between `Sigmoid(left_center, left_slope)` and `Sigmoid(right_center, right_slope)`.

    >>> round(SigmoidDifference(2, 5, 8, 5)(8), 4)
    0.5
    """

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.sigmoid_difference, pack(*dataclasses.astuple(self))


@storable("fuzzy.Cosine")
@dataclass(frozen=True)
class Cosine(FuzzySet):
    """One wave of a raised cosine, which is `width` wide at its foot.

    >>> Cosine(0, 4)([0, 1, 3]).round(12)
    array([1. , 0.5, 0. ])
    """

    center: float
    width: float
    _positive = ("width",)

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.cosine, pack(self.center, 1 / self.width)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return self.center - self.width / 2, self.center, self.center + self.width / 2


@storable("fuzzy.Spike")
@dataclass(frozen=True)
class Spike(FuzzySet):
    """`exp(-10 |x - center| / width)`.

    >>> round(Spike(0, 10)(1), 4)
    0.3679
    """

    center: float
    width: float
    _positive = ("width",)

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.spike, pack(self.center, 10 / self.width)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return [self.center]


@storable("fuzzy.Concave")
@dataclass(frozen=True)
class Concave(FuzzySet):
    """A hyperbola that passes 1/2 at `inflection`, reaches 1 at `end`, and stays there.

    >>> Concave(2, 3)([0, 2, 4])
    array([0.25, 0.5 , 1.  ])
    """

    inflection: float
    end: float

    def _check(self) -> None:
        if abs(self.end - self.inflection) < SMALLEST:
            raise ValueError(f"the parameters of {self} must differ")

    def _call(self) -> tuple[Operation, bytes]:
        return shapes.concave, pack(self.end, 1 / (self.end - self.inflection))

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return [self.end]

    def _inverse(self, low: float, high: float) -> Calls | None:
        return [(arcs.odds_against, b""), stretch(self.end, self.inflection - self.end)]


@dataclass(frozen=True)
class _Round(FuzzySet):
    start: float
    end: float

    def _check(self) -> None:
        if abs(self.end - self.start) < SMALLEST:
            raise ValueError(f"the parameters of {self} must differ")

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return self.start, (self.start + self.end) / 2, self.end


@storable("fuzzy.Arc")
class Arc(_Round):
    """A quarter of an ellipse, from 0 at `start` to 1 at `end`, where it stays. `end` may lie on either side.

    >>> Arc(0, 5)([2, 7]).round(9)
    array([0.8, 1. ])
    """

    def _call(self) -> tuple[Operation, bytes]:
        return arcs.arcs, 2 * pack(self.start, 1 / (self.end - self.start))

    def _inverse(self, low: float, high: float) -> Calls | None:
        return [(arcs.chord, b""), stretch(self.end, self.start - self.end)]


@storable("fuzzy.SemiEllipse")
class SemiEllipse(_Round):
    """Half an ellipse, with its feet at `start` and `end`.

    >>> SemiEllipse(0, 10)([2, 5, 11]).round(9)
    array([0.8, 1. , 0. ])
    """

    def _call(self) -> tuple[Operation, bytes]:
        slope = 2 / (self.end - self.start)
        return arcs.arcs, pack(self.start, slope, self.end, -slope)
