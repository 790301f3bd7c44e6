"""Operations on terms: a `Piecewise` where the result is one, and else a term that keeps its parts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._curves import Gaussian
from fastci.fuzzy._firing import hedge_calls
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels import nested, norms
from fastci.fuzzy._kernels.folds import fold
from fastci.fuzzy._kernels.machine import FIRST_INPUT, ONE, Operation, pack
from fastci.fuzzy._norms import NormName, as_t_conorm, as_t_norm
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._rules import Hedge, Hedges
from fastci.fuzzy._sets import lines
from fastci.fuzzy._sets.degrees import connect
from fastci.fuzzy._sets.outline import FAR, Outline, as_term, last_inside, outline_of
from fastci.fuzzy._terms import FuzzySet, Scaled

MAX_DEPTH, MAX_PARTS = 30, 1000
_CELLS = 2**19  # Parts' degrees that are held at a time.
_SMOOTH = "product", "algebraic_sum", "einstein", "hamacher"
_TAIL = 10.0 ** -np.arange(2, 16)
_LEVELS = np.r_[np.linspace(0, 1, 65), _TAIL, 1 - _TAIL]
_SHARES = np.array([0, 1e-6, 1e-3, 0.03, 0.25, 0.5, 0.75, 0.97, 1 - 1e-3, 1 - 1e-6])


@storable("fuzzy.sets.Combined")
@dataclass(frozen=True)
class Combined(FuzzySet):
    """What `intersection`, `union`, `complement` and `hedge` return where the result is not piecewise linear.

    It computes each degree from those of its parts, so it is exact.

    Attributes
    ----------
    operation : {"intersection", "union", "hedge"}
    parts : tuple of term
        A hedge has one.
    by : str, float or Weber
        The t-norm, the t-conorm, or the hedge: an exponent, "not", "extremely" or "seldom".

    Examples
    --------
    >>> from fastci.fuzzy import Triangle, sets
    >>> sets.hedge(Triangle(0, 2, 4), "very")
    Combined(operation='hedge', parts=(Triangle(a=0.0, b=2.0, c=4.0),), by=2.0)
    """

    operation: str
    parts: Sequence[FuzzySet]
    by: Any

    __repr__ = as_call

    def __post_init__(self) -> None:
        operation = as_choice(self.operation, "operation", ("intersection", "union", "hedge"))
        parts = tuple(as_term(part, "each of the parts") for part in self.parts)
        if (len(parts) != 1) if operation == "hedge" else (len(parts) < 2):
            raise ValueError(f"a hedge has one part and other operations have more, got {len(parts)}")
        if operation != "hedge":
            by: Any = (as_t_norm if operation == "intersection" else as_t_conorm)(self.by, "by")
        elif isinstance(self.by, str):
            by = as_choice(self.by, "by", ("not", "extremely", "seldom"))
        else:
            by = as_float(self.by, "a hedge's exponent", positive=True)
        vars(self).update(parts=parts, by=by)
        if self._extent[0] > MAX_DEPTH or self._extent[1] > MAX_PARTS:
            raise LimitError(
                f"a combined set may nest {MAX_DEPTH} deep and hold {MAX_PARTS} terms, got {self._extent[0]} "
                f"and {self._extent[1]}; approximate a part with from_cuts(levels, cut(part, levels))"
            )

    @derived
    def _extent(self) -> tuple[int, int]:
        """The depth, and the number of plain terms."""
        depths, sizes = zip(*(part._extent if isinstance(part, Combined) else (0, 1) for part in self.parts))
        return 1 + max(depths), sum(sizes)

    def _place(self, program: Program, source: int) -> int:
        registers = [_placed(part, program, source) for part in self.parts]
        if self.operation == "hedge":
            return program.apply(hedge_calls((self.by,)), registers[0])
        if self.operation == "union":
            pairs = pack(len(registers), *(each for register in registers for each in (register, ONE)))
            return program.add(fold("min", self.by), registers, pairs)
        total = registers[0]
        for register in registers[1:]:
            total = program.add(fold(self.by, "max"), (total, register), pack(1, total, register))
        return total

    def _call(self) -> tuple[Operation, bytes]:
        """Return it as one operation, which is compiled for each arrangement of kinds of parts."""
        calls = [part._call() for part in self.parts]
        if self.operation == "hedge":
            (part, parameters), ((hedge, exponent),) = calls[0], hedge_calls((self.by,))
            return nested.chain(part, hedge), nested.record(parameters) + nested.record(exponent)
        norm, kinds = connective_of(self.operation, self.by), dict[Operation, bytes]()
        for part, parameters in calls:
            kinds[part] = kinds.get(part, b"") + nested.record(parameters)
        calls = [(nested.series(norm, part), pack(records, 0)) for part, records in kinds.items()]
        while len(calls) > 1:
            (first, left), (second, right), *calls = calls
            calls.append((nested.pair(norm, first, second), nested.record(left) + nested.record(right)))
        return calls[0]

    def _degrees(self, x: Floats) -> Floats:
        return self._programs[0].on_points(x)[:, 0]

    @derived
    def _programs(self) -> tuple[Program, Program]:
        """One for the degree, and one for that and the parts' degrees."""
        own, all_ = Program([UNLIMITED]), Program([UNLIMITED])
        own.outputs.append(self._place(own, FIRST_INPUT))
        all_.outputs += [_placed(term, all_, FIRST_INPUT) for term in (self, *self.parts)]
        return own, all_

    def __reduce__(self) -> Any:
        """Leave out the programs, which hold addresses."""
        return type(self), (self.operation, self.parts, self.by)

    def _knots(self, low: float, high: float) -> Sequence[float]:
        return self._all_knots

    @derived
    def _all_knots(self) -> list[float]:
        outlines = [outline_of(part) for part in self.parts]
        knots = np.concatenate([outline.x for outline in outlines])
        if self.operation == "hedge":
            knots = np.r_[knots, outlines[0].cuts(np.array([0.5]))[0].ravel()]  # Two hedges bend there.
        else:
            x = _samples(outlines)
            if self.by not in _SMOOTH:
                knots = np.r_[knots, self._kinks(x)]
            if self.by not in ("min", "max"):
                knots = np.r_[knots, _turns(self._degrees, x[1:-1])]
        return np.unique(knots[abs(knots) < FAR]).tolist()

    def _regime(self, x: Floats) -> Ints:
        """Number the formulas that the degree follows: that of one of the parts, a blend, or a constant."""
        points, regimes, size = x.ravel(), np.zeros(x.size, np.int64), _CELLS // len(self.parts)
        leader, limit = (np.argmax, 1) if self.operation == "union" else (np.argmin, 0)
        for start in range(0, x.size, size):
            degrees, part = (
                self._programs[1].on_points(points[start : start + size]),
                regimes[start : start + size],
            )
            if self.by in ("min", "max", "drastic", "nilpotent"):
                part[:] = leader(degrees[:, 1:], axis=1)
            if self.by not in ("min", "max"):
                part[degrees[:, 0] == limit] = -1
        return regimes.reshape(x.shape)

    def _kinks(self, x: Floats) -> Floats:
        regimes, found = self._regime(x), []
        starts, ends, before, after = x[:-1], x[1:], regimes[:-1], regimes[1:]
        for _ in range(4):  # More changes within one small step are rounding's.
            starts, ends, before, after = (each[before != after] for each in (starts, ends, before, after))
            last = last_inside(lambda x, held=before: self._regime(x) == held[:, None], starts, ends)  # type: ignore[misc]
            starts = np.nextafter(last, np.inf)
            # Of the two floats at a change, the one where the degree is 0 or 1 is the knot.
            found.append(np.where((after_change := self._regime(starts)) == -1, starts, last))
            before = after_change
        kinks = np.concatenate(found)
        if self.by in ("min", "max"):  # The lead also passes on where a tail underflows.
            return kinks[self._degrees(kinks) > 1e-290]
        return kinks


def _placed(term: FuzzySet, program: Program, source: int) -> int:
    """Return the register of a term's degree. Part by part, a new combination compiles nothing."""
    if isinstance(term, Combined):
        return term._place(program, source)
    return program.apply([term._call()], source)


def connective_of(operation: str, norm: NormName) -> norms.Norm:
    """Return the compiled norm of an "intersection" or a "union"."""
    return (norms.t_norm if operation == "intersection" else norms.aggregation)(norm)


def _samples(outlines: Sequence[Outline]) -> Floats:
    """Return places between which none of the sets changes by much."""
    x = np.concatenate([places.ravel() for each in outlines for places in (each.x, *each.cuts(_LEVELS))])
    x = np.unique(x[abs(x) < FAR])
    return np.unique(np.r_[-FAR, (x[:-1, None] + np.diff(x)[:, None] * _SHARES).ravel(), x, FAR])


def excess(a: FuzzySet, b: FuzzySet) -> float:
    """Return the most by which a degree of `a` exceeds that of `b`, or 0."""
    (inner, low), (outer, high) = ((t.term, t.height) if isinstance(t, Scaled) else (t, 1) for t in (a, b))
    if isinstance(inner, Gaussian) and isinstance(outer, Gaussian):  # The usual bounds of a set of type 2.
        inner = outer if inner.mean == outer.mean and inner.sigma <= outer.sigma else inner
    if low <= high and inner == outer:
        return 0.0
    outlines = outline_of(a), outline_of(b)

    def gap(x: Floats) -> Floats:
        return outlines[0].at(x) - outlines[1].at(x)

    if a._straight and b._straight:
        return float(gap(np.r_[outlines[0].x, outlines[1].x]).max(initial=0))
    x = _samples(outlines)
    return float(gap(np.r_[x, _turns(lambda x: 2 + gap(x), x[1:-1])]).max(initial=0))


def _turns(degrees: Callable[[Floats], Floats], x: Floats) -> Floats:
    """Return the peaks and valleys that the samples at `x` show."""
    y = degrees(x)
    moves = np.flatnonzero(abs(np.diff(y)) > 1e-15 * y[1:])
    signs = np.sign(np.diff(y)[moves])
    turning = np.flatnonzero(signs[1:] != signs[:-1])
    lows, highs, signs = x[moves[turning]], x[moves[turning + 1] + 1], signs[turning]
    for _ in range(10 if len(turning) else 0):
        tried = np.linspace(lows, highs, 33, axis=1)
        best = np.argmax(signs[:, None] * degrees(tried.ravel()).reshape(tried.shape), axis=1)
        lows, highs = (tried[range(len(best)), (best + side).clip(0, 32)] for side in (-1, 1))
    return lows / 2 + highs / 2


def hedged_degrees(degrees: Floats, hedges: Hedges) -> Floats:
    """Return degrees under hedges, the innermost first."""
    program = Program([UNLIMITED])
    program.outputs.append(program.apply(hedge_calls(hedges), FIRST_INPUT))
    return program.on_points(degrees.ravel()).reshape(degrees.shape)


def hedged(term: FuzzySet, hedge: Hedge) -> FuzzySet:
    """Return a term under one hedge."""
    if isinstance(term, Combined) and term.by == hedge == "not":
        return term.parts[0]
    if term._straight:
        _, x, y = outline_of(term)
        sloping = (np.diff(y) != 0) & (np.nextafter(x[:-1], np.inf) < x[1:])
        if hedge in ("not", 1) or not sloping.any():
            return lines.simplest(
                lines.piecewise(x, 1 - y if hedge == "not" else hedged_degrees(y, (hedge,)))
            )
    return Combined("hedge", [term], hedge)


def joined(operation: str, terms: Sequence[FuzzySet], norm: NormName) -> FuzzySet:
    """Return the intersection or the union of terms."""
    if len(terms) == 1:
        return terms[0]
    may_be_straight = all(term._straight for term in terms) and norm not in ("drastic", "nilpotent")
    if may_be_straight and (straight := _joined_lines(connective_of(operation, norm), terms)) is not None:
        return straight
    parts: list[FuzzySet] = []
    for term in terms:
        alike = isinstance(term, Combined) and (term.operation, term.by) == (operation, norm)
        parts += term.parts if alike else [term]  # type: ignore[attr-defined]
    return Combined(operation, parts, norm)


def _joined_lines(connective: norms.Norm, terms: Sequence[FuzzySet]) -> FuzzySet | None:
    """Return the result for straight terms under a continuous norm, unless it is curved."""
    if len(terms) == 1:
        return terms[0]
    left, right = (
        _joined_lines(connective, half) for half in (terms[: len(terms) // 2], terms[len(terms) // 2 :])
    )
    if left is None or right is None:
        return None
    outlines = outline_of(left), outline_of(right)
    x = np.union1d(outlines[0].x, outlines[1].x)
    points = np.array([x, *(outline.at(x).clip(0, 1) for outline in outlines)])
    for weights, offset in ((0, 1, -1), 0), ((0, 1, 1), 1):  # Norms bend where a = b, or where a + b = 1.
        gap = np.dot(weights, points) - offset
        cells = np.flatnonzero((gap[:-1] * gap[1:] < 0) & (np.minimum(abs(gap[:-1]), abs(gap[1:])) > 1e-15))
        share = gap[cells] / (gap[cells] - gap[cells + 1])
        new = points[:, cells] + share * (points[:, cells + 1] - points[:, cells])
        new[1] = new[1].clip(0, 1)
        new[2] = abs(offset - new[1])
        inside = (points[0, cells] < new[0]) & (new[0] < points[0, cells + 1])
        points = np.insert(points, cells[inside] + 1, new[:, inside], axis=1)
    y = connect(connective, points[1], points[2])
    wide = np.diff(points[0]) > 4 * abs(np.spacing(points[0, 1:]))
    for share in 0.3, 0.8:
        _, a, b = (points[:, :-1] + share * np.diff(points)).clip(0, 1)
        if (abs(connect(connective, a, b) - y[:-1] - share * np.diff(y))[wide] > 1e-13).any():
            return None
    y = np.where(y < 1e-15, 0, np.where(y > 1 - 1e-15, 1, y))
    return lines.simplest(lines.piecewise(points[0], y))
