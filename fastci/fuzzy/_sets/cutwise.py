"""The extension principle on the real line: a result's cuts from those of the operands, level by level."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._cornered import Singleton
from fastci.fuzzy._sets import lines
from fastci.fuzzy._sets.outline import Outline, outline_of
from fastci.fuzzy._terms import LARGEST, FuzzySet, as_place

MAX_BOXES = 4_000_000
_JUST_ABOVE = 1e-13


class Cuts(NamedTuple):
    """The cuts at some levels, none of them empty: each one's number of intervals, and all those in order."""

    counts: Ints
    ends: Floats  # (intervals, 2)

    @classmethod
    def of(cls, cuts: Sequence[Floats]) -> "Cuts":
        return cls(np.array([len(cut) for cut in cuts]), np.concatenate(cuts))

    def split(self) -> list[Floats]:
        stops = np.cumsum(self.counts).tolist()
        return [self.ends[start:stop] for start, stop in zip([0, *stops], stops)]

    def merged(self) -> "Cuts":
        """Return them with overlapping intervals joined."""
        return self if len(self.ends) == len(self.counts) else Cuts.of(list(map(lines.merged, self.split())))


Rule = Callable[[Floats, list[Cuts]], Cuts]  # From levels and the operands' cuts to the result's.


def as_operand(value: object, name: str) -> FuzzySet:
    """Return a term, or a number as a singleton."""
    if isinstance(value, FuzzySet):
        return value
    if isinstance(value, numbers.Real) or (isinstance(value, np.ndarray) and value.ndim == 0):
        return Singleton(as_place(np.asarray(value).item(), name))
    raise TypeError(f"{name} must be a term such as Triangle(0, 1, 2), or a number, got {value!r:.80}")


def boxes(operands: Sequence[Cuts]) -> tuple[Ints, list[Floats]]:
    """Return each level's number of ways to choose an interval of each operand, and the chosen intervals."""
    counts = np.prod([each.counts for each in operands], axis=0, dtype=float)
    if (total := counts.sum()) == len(counts):
        return operands[0].counts, [each.ends for each in operands]
    if total > MAX_BOXES:
        raise LimitError(
            f"the cuts' intervals meet in {total:,.0f} ways, above the limit of {MAX_BOXES:,}; "
            "use sets with fewer humps, or a larger tol"
        )
    sizes = counts.astype(np.int64)
    level = np.repeat(np.arange(len(sizes)), sizes)
    rest, chosen = np.arange(len(level)) - (np.cumsum(sizes) - sizes)[level], []
    for own, ends in operands:
        rest, index = np.divmod(rest, own[level])
        chosen.append(ends[(np.cumsum(own) - own)[level] + index])
    return sizes, chosen


def paired(operation: Callable[[Floats, Floats], Floats], a: Cuts, b: Cuts) -> Cuts:
    """Apply an operation on rows of intervals to all pairs of intervals at each level."""
    counts, chosen = boxes([a, b])
    with np.errstate(over="ignore", invalid="ignore"):
        return Cuts(counts, operation(*chosen)).merged()


def total(operands: Sequence[Cuts], times: Sequence[int]) -> Cuts:
    """Return the sum in which each operand stands so many times. With gaps, a + a is more than 2 a."""
    result = Cuts(np.ones_like(operands[0].counts), np.zeros((len(operands[0].counts), 2)))
    for power, count in zip(operands, times):
        while count:
            if count % 2:
                result = paired(np.add, result, power)
            if count := count // 2:
                power = paired(np.add, power, power)
    return result


def sum_of(counts: Mapping[FuzzySet, int], divisor: int, tol: float) -> FuzzySet:
    """Return the sum of terms that each stand so many times, over `divisor`."""

    def rule(_: Floats, operands: list[Cuts]) -> Cuts:
        sizes, ends = total(operands, list(counts.values()))
        return Cuts(sizes, ends / divisor)

    return extended(rule, list(counts), tol)


def extended(
    rule: Rule, terms: Sequence[FuzzySet], tol: float, bends: Callable[[], Floats] | None = None
) -> FuzzySet:
    """Return the term whose cuts `rule` gives. Levels are halved until lines between them err by `tol`.

    `bends` is asked once, after the first levels, for more at which the result may have a corner.
    """
    outlines = [outline_of(term) for term in terms]
    if not (top := min(outline.y.max() for outline in outlines)):
        return lines.EMPTY
    floors = [_floor(outline, tol * top) for outline in outlines]

    def cuts_at(levels: Floats) -> list[Floats]:
        operands = [Cuts.of(each.cuts(np.maximum(levels, floor))) for each, floor in zip(outlines, floors)]
        result = rule(levels, operands)
        if (abs(result.ends[np.isfinite(result.ends)]) > LARGEST).any() or np.isnan(result.ends).any():
            raise ValueError(f"the result must lie within {LARGEST:g} of 0")
        return result.split()

    levels = np.unique(np.concatenate([np.linspace(0, top, 9), *map(_corners, outlines)]).clip(0, top))
    found = dict(zip(levels.tolist(), cuts_at(levels)))
    if bends is not None and len(more := np.setdiff1d(bends().clip(0, top), levels)):
        found.update(zip(more.tolist(), cuts_at(more)))
    levels, most = np.array(sorted(found)), int(4 * len(found) + 50 / math.sqrt(tol))
    lows, highs = levels[:-1], levels[1:]
    while (wide := highs - lows > tol).any():
        lows, highs = lows[wide], highs[wide]
        if len(found) + len(lows) > most:
            raise LimitError(f"the result needs more cuts than the limit of {most:,}; pass a larger tol")
        middles = (lows + highs) / 2
        found.update(zip(middles.tolist(), cuts_at(middles)))
        triples = [[found[level] for level in each.tolist()] for each in (lows, middles, highs)]
        rough = _bulges(*triples) * (highs - lows) > tol
        lows, highs = np.r_[lows[rough], middles[rough]], np.r_[middles[rough], highs[rough]]
    levels = np.array(sorted(found))
    return lines.simplest(lines.stacked(levels, _widened([found[level] for level in levels.tolist()])))


def _floor(outline: Outline, low: float) -> float:
    """Return the level that stands for 0: `low` if the set has a tail that falls below it but never ends."""
    endless = np.isinf(outline.cuts(np.zeros(1))[0].ravel()[[0, -1]])
    return low if (endless & (outline.y[[0, -1]] < low)).any() else 0.0


def _corners(outline: Outline) -> Floats:
    """Return the levels at which cuts' ends turn, and those just above the ones at which they jump."""
    y = outline.y
    before, after = np.r_[y[0], y[:-1]], np.r_[y[1:], y[-1]]
    inner = (np.maximum.accumulate(y) > y) & (np.maximum.accumulate(y[::-1])[::-1] > y)
    jumps = ((y <= before) & (y <= after) & inner) | (((y == before) | (y == after)) & (y > 0))
    return np.r_[y, y[jumps] + _JUST_ABOVE]


def _bulges(lower: list[Floats], middle: list[Floats], upper: list[Floats]) -> Floats:
    """Return how far each middle cut is from halfway between its neighbors, as a share of the way."""
    result = np.ones(len(middle))
    alike = [i for i, (a, b, c) in enumerate(zip(lower, middle, upper)) if len(a) == len(b) == len(c)]
    if alike:
        (counts, a), (_, b), (_, c) = (Cuts.of([cuts[i] for i in alike]) for cuts in (lower, middle, upper))
        with np.errstate(all="ignore"):
            widths = np.nan_to_num(np.diff(b), posinf=0)
            way = abs(c - a)
            still = (a == c) | (np.isfinite(way) & (way <= 1e-9 * widths + 1e-14 * abs(b)))
            off = np.nan_to_num((abs(b - a / 2 - c / 2) - 1e-15 * abs(b)) / way, nan=1).clip(0, 1)
        result[alike] = np.maximum.reduceat(np.where(still, 0, off).max(axis=1), np.cumsum(counts) - counts)
    return result


def _widened(cuts: list[Floats]) -> list[Floats]:
    """Return cuts at rising levels, each made to hold the next, as rounding or a search may not have."""
    if all(len(cut) == 1 for cut in cuts):
        ends = np.minimum.accumulate(np.concatenate(cuts)[::-1] * [1, -1])[::-1] * [1, -1]
        return list(ends[:, None])
    for index in reversed(range(len(cuts) - 1)):
        cuts[index] = lines.merged(np.concatenate(cuts[index : index + 2]))
    return cuts
