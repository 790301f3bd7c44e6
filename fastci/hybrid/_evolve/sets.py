"""One variable's sets as genes, and back."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy._cornered import FourCorners, Trapezoid, Triangle
from fastci.fuzzy._curves import Gaussian
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable
from fastci.hybrid._evolve.kernels import genes

CODINGS = {"free": genes.FREE, "peaks": genes.PEAKS, "gaps": genes.GAPS, "binary": genes.BINARY}
_SHAPES: dict[type, int] = {Triangle: genes.TRIANGLE, Trapezoid: genes.TRAPEZOID, Gaussian: genes.GAUSSIAN}
_NARROWEST, _NARROWEST_GAUSSIAN = 1e-9, 1e-3  # As shares of the range.


class Gene(NamedTuple):
    """A number's bounds, and its value in the given system."""

    low: float
    high: float
    given: float

    @classmethod
    def around(cls, low: float, high: float, given: float) -> "Gene":
        """Return one whose bounds are widened to hold the given value. One that is infinite stays so."""
        return (
            cls(given, given, given) if math.isinf(given) else cls(min(low, given), max(high, given), given)
        )


def peak_of(term: Any, low: float, high: float) -> float:
    """Return the middle of a set's core within a range, or the inner end of a core at one end."""
    if isinstance(term, FourCorners):
        first, last = term._corners()[1:3]
    elif isinstance(term, Gaussian):
        first = last = term.mean
    elif isinstance(term, FuzzySet):
        x = np.linspace(low, high, 257)
        degrees = term(x)
        first, last = x[degrees == degrees.max()][[0, -1]].tolist()
    else:
        first, last = low, high
    if (first <= low) != (last >= high):
        first = last = last if first <= low else first
    return (min(max(first, low), high) + min(max(last, low), high)) / 2


class Partition:
    """A variable's terms from left to right, and how they are coded."""

    def __init__(self, name: str, variable: Variable, coding: str | None, is_input: bool) -> None:
        self.name, self.variable = name, variable
        self.coding = genes.FIXED if coding is None or not variable.terms else CODINGS[coding]
        self.low, self.high = low, high = variable.range
        peaks = {label: peak_of(term, low, high) for label, term in variable.terms.items()}
        self.labels = sorted(peaks, key=peaks.__getitem__)
        self.ranks = {label: rank for rank, label in enumerate(self.labels)}
        self.terms: list[Any] = [variable.terms[label] for label in self.labels]
        self.peaks = [peaks[label] for label in self.labels]
        self.shapes = [_SHAPES.get(type(term), genes.OTHER) for term in self.terms]
        self.least = max(_NARROWEST * (high - low), 8 * math.ulp(max(abs(low), abs(high))))
        self.ends = (-math.inf, math.inf) if is_input and not variable.clip else (low, high)
        if self.coding == genes.FREE and genes.OTHER in self.shapes:
            odd = self.shapes.index(genes.OTHER)
            raise ValueError(
                f'the coding "free" takes Triangle, Trapezoid and Gaussian, but {self.labels[odd]!r} '
                f"of {name!r} is a {type(self.terms[odd]).__name__}; make sets a mapping that leaves "
                'this variable out, or gives it "peaks"'
            )
        if self.coding != genes.FIXED and 2 * self.least * len(self.terms) > high - low:
            raise ValueError(f"the range of {name!r} is too narrow for floats to tell its sets apart")
        if self.coding not in (genes.FIXED, genes.FREE):
            self.shapes = [genes.TRIANGLE] * len(self.terms)

    def corners(self) -> list[tuple[float, ...]]:
        """Return the corners of the given sets that have some."""
        return [term._corners() if isinstance(term, FourCorners) else (0.0,) * 4 for term in self.terms]

    def genes(self) -> list[Gene]:
        span = self.high - self.low
        shares = [(peak - self.low) / span for peak in self.peaks]
        if self.coding == genes.PEAKS:
            return [Gene(0, 1, share) for share in shares]
        if self.coding == genes.GAPS:
            return [Gene(0, 1, gap) for gap in np.diff([0, *shares]).tolist()]
        if self.coding == genes.BINARY:
            return self._chained()
        return [gene for term in self.terms for gene in self._free(term)] if self.coding == genes.FREE else []

    def _free(self, term: Any) -> list[Gene]:
        span = self.high - self.low
        if isinstance(term, Gaussian):
            sigma = Gene.around(_NARROWEST_GAUSSIAN * span, span / 2, term.sigma)
            return [Gene.around(self.low, self.high, term.mean), sigma]
        a, b, c, d = term._given_corners()
        b, c = (next((x for x in pair if math.isfinite(x)), self.low) for pair in ((b, c), (c, b)))
        bases = [Gene.around(self.least, span, max(base, self.least)) for base in (b - a, d - c)]
        core = [Gene.around(0, span / 2, c - b)] * isinstance(term, Trapezoid)
        return [Gene.around(self.low, self.high, b), *bases, *core]

    def _chained(self) -> list[Gene]:
        """A distance reaches twice that of an even partition. The first set stays within the range."""
        span = self.high - self.low
        reach, steps = 2 * span / max(len(self.peaks) - 1, 1), np.diff([self.low, *self.peaks]).tolist()
        found = []
        for i, (left, right) in enumerate(zip([span, *steps[1:]], [*steps[1:], span])):
            left, right = (Gene(self.least, reach, min(max(x, self.least), reach)) for x in (left, right))
            most = reach if i else min(reach, span)
            found += [left, Gene(0, most, min(steps[i], most)), right]
        return found

    def evolved(self, corners: Floats, present: Floats) -> Variable:
        """Return the variable with these sets, in the order in which it named them."""
        if self.coding == genes.FIXED:
            return self.variable
        sets = {
            label: self._set(rank, *corners[rank].tolist())
            for label in self.variable.terms
            if present[rank := self.ranks[label]]
        }
        return dataclasses.replace(self.variable, terms=sets)

    def _set(self, rank: int, a: float, b: float, c: float, d: float) -> FuzzySet:
        if self.shapes[rank] == genes.GAUSSIAN:
            return Gaussian(a, b)
        return Triangle(a, b, d) if self.shapes[rank] == genes.TRIANGLE and b == c else Trapezoid(a, b, c, d)
