"""An output's fuzzy sets, and the cells between which their shapes change."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._firing import hedge_calls
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels.machine import FIRST_INPUT, Steps, pack
from fastci.fuzzy._kernels.panels import Y
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._rules import Hedges
from fastci.fuzzy._terms import Calls, FuzzySet

MAX_SAMPLES = 20_000_000


def check_samples(count: int, output: str, remedy: str, before: int = 0) -> int:
    """Refuse a table of an output's sets that is too large with those `before` it, or return the total."""
    if (total := before + count) > MAX_SAMPLES:
        others = f", which makes {total:,} with other outputs'" if before else ""
        raise LimitError(
            f"the output {output!r} needs {count:,} samples of its sets{others}, above the limit of "
            f"{MAX_SAMPLES:,}; {remedy}"
        )
    return total


@functools.cache
def graded_rule(levels: int) -> tuple[Floats, Floats]:
    """Return Gauss's nodes and weights on parts of [0, 1] that halve towards both ends, where peaks are."""
    halves = 0.5 ** np.arange(1, levels + 1)
    edges = np.unique(np.r_[0, halves, 1 - halves, 1])
    nodes, weights = np.polynomial.legendre.leggauss(16)
    radii = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + radii * (nodes + 1)).ravel(), (radii * weights).ravel()


def steps_of(calls: Calls, target: int) -> Steps:
    """Return the steps of a routine whose lanes run over y, and that leaves a chain's result in `target`."""
    return [
        (operation, [(target, pack(target if index else Y, parameters))])
        for index, (operation, parameters) in enumerate(calls)
    ]


class OutputSet(NamedTuple):
    """A term under the hedges that a conclusion gives it."""

    term: Any  # A fuzzy set; or where it is only sampled, a formula too.
    hedges: Hedges

    def calls(self) -> Calls:
        return [self.term._call(), *hedge_calls(self.hedges)]

    def degree(self, program: Program, source: int) -> int:
        """Return the register of its degree at `source`."""
        if isinstance(self.term, Formula):
            return program.apply(hedge_calls(self.hedges), self.term._degree(program, source))
        return program.apply(self.calls(), source)


class Cells(NamedTuple):
    """Intervals, and each set's degree at their two ends, as seen from inside: (cells, sets)."""

    lows: Floats
    highs: Floats
    starts: Floats
    ends: Floats

    def present(self) -> tuple[Ints, Ints]:
        """Return the cell and the set wherever a set is not 0, cell by cell."""
        return np.divmod(np.flatnonzero((self.starts > 0) | (self.ends > 0)), self.starts.shape[1])

    def pairs(self) -> int:
        """Return the number of pairs of sets that meet in a cell, summed over the cells."""
        return int((np.bincount(self.present()[0]) ** 2).sum())


class Shapes:
    """The sets that rules conclude for one output."""

    def __init__(self, name: str, bounds: tuple[float, float], sets: Sequence[OutputSet]) -> None:
        self.name, self.sets, (self.low, self.high) = name, sets, bounds
        self.straight = all(
            isinstance(term, FuzzySet) and term._straight and set(hedges) <= {"not"} for term, hedges in sets
        )
        self.program = Program([UNLIMITED])
        self.program.outputs += [each.degree(self.program, FIRST_INPUT) for each in sets]

    def at(self, y: Floats) -> Floats:
        """Return the degrees, of shape (points, sets)."""
        self.check(len(y) * len(self.sets))
        return self.program.on_points(y)

    def check(self, samples: int, before: int = 0) -> int:
        return check_samples(samples, self.name, "give it fewer terms, or a resolution", before)

    def trim(self) -> None:
        """Drop the ends of the range where straight sets are all 0, so that rounding follows their extent.

        This must precede the first use of the cells.
        """
        if not self.straight:
            return
        knots = self._knots().clip(self.low, self.high)
        at_low, at_high = map(np.any, self.at(np.array([self.low, self.high], float)))
        low, high = self.low if at_low else float(knots.min()), self.high if at_high else float(knots.max())
        if low < high:
            self.low, self.high = low, high

    def _knots(self) -> Floats:
        return np.array([knot for term, _ in self.sets for knot in term._knots(self.low, self.high)], float)

    @derived
    def monotone(self) -> Cells:
        """Cells in which every set is smooth and monotone."""
        return self.cut(self._knots())

    def uncrossed(self) -> Cells:
        """Return monotone cells, cut again where two sets change places."""
        cells, found, count = self.monotone, [], 0
        cell, member = cells.present()
        starts, ends = cells.starts[cell, member], cells.ends[cell, member]
        for first, stop in itertools.pairwise(np.searchsorted(cell, range(len(cells.lows) + 1)).tolist()):
            self.check((stop - first) ** 2)
            left, right = starts[first:stop], ends[first:stop]
            found.append(np.add(np.nonzero((left[:, None] > left) & (right[:, None] < right)), first))
            self.check((count := count + found[-1].shape[1]) * len(self.sets))
        if not count:
            return cells
        falling, rising = np.concatenate(found, axis=1)
        lows, highs = cells.lows[cell[rising]], cells.highs[cell[rising]]
        if self.straight:
            lead, lag = starts[falling] - starts[rising], ends[rising] - ends[falling]
            crossings: Floats = lows + (highs - lows) * (lead / (lead + lag))
        else:
            crossings = self._bisected(lows, highs, member[falling], member[rising])
        return self.cut(np.concatenate([cells.lows, cells.highs, crossings]))

    def _bisected(self, lows: Floats, highs: Floats, falling: Ints, rising: Ints) -> Floats:
        """Return where in each interval one set falls below another."""
        pairs = np.arange(len(lows))
        for _ in range(56):
            middles = (lows + highs) / 2
            degrees = self.at(middles)
            before = degrees[pairs, falling] > degrees[pairs, rising]
            lows, highs = np.where(before, middles, lows), np.where(before, highs, middles)
        return highs

    def graded(self) -> Cells:
        """Return monotone cells, cut again ever closer to both their ends."""
        lows, highs = self.monotone[:2]
        steps = np.outer([0, 2**-5, 2**-10, 2**-15], highs - lows)
        return self.cut(np.r_[lows + steps, highs - steps].ravel())

    def integrals(self, origin: float, unit: float) -> tuple[Floats, Floats]:
        """Return each set's area and moment, with y counted in `unit` from `origin`."""
        areas, moments = np.zeros((2, len(self.sets)))
        positions, weights = graded_rule(0 if self.straight else 48)
        for low, high, starts, ends in zip(*self.monotone):
            if self.straight:  # The nodes' places would be rounded, where the range lies far from 0.
                degrees = starts + np.outer(positions, ends - starts)
            else:
                degrees = self.at(low + (high - low) * positions)
            length = (high - low) / unit
            areas += length * weights @ degrees
            moments += length * weights * ((low - origin) / unit + length * positions) @ degrees
        return areas, moments

    def cut(self, knots: Floats) -> Cells:
        """Return the cells between knots, less the slivers that rounding leaves between equal ones."""
        edges = np.unique(np.append(knots.clip(self.low, self.high), [self.low, self.high]))
        lows, highs = edges[:-1], edges[1:]
        wide = highs - lows > 1e-15 * (self.high - self.low)
        lows, highs = lows[wide], highs[wide]
        lows, starts = self._inside(lows, highs)
        highs, ends = self._inside(highs, lows)
        return Cells(lows, highs, starts, ends)

    def _inside(self, edges: Floats, towards: Floats) -> tuple[Floats, Floats]:
        """Return edges, moved inwards by one bit where a set jumps there, and the degrees at them."""
        moved = np.nextafter(edges, towards)
        on_edge, inside = self.at(edges), self.at(moved)
        rows, sets = np.divmod(np.flatnonzero(on_edge != inside), len(self.sets))
        jumps = abs(on_edge[rows, sets] - inside[rows, sets]) > 1e-9
        rows, sets = rows[jumps], sets[jumps]
        on_edge[rows, sets], edges = inside[rows, sets], edges.copy()
        edges[rows] = moved[rows]
        return edges, on_edge
