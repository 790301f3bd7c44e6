"""Making piecewise-linear terms: from points, and from cuts."""

import math
from collections.abc import Sequence

import numpy as np

from fastci._core.typing import Array, Floats
from fastci.fuzzy._cornered import Piecewise, Singleton, Trapezoid, Triangle
from fastci.fuzzy._terms import FuzzySet

EMPTY = Piecewise([(0, 0)])
_NOISE = 4e-15  # What a few roundings do to a number, as a share of it.


def _jumps(x: Floats, y: Floats) -> Array:
    return (np.nextafter(x[:-1], np.inf) == x[1:]) & (abs(np.diff(y)) > 1e-9)


def piecewise(x: Floats, y: Floats) -> Piecewise:
    """Return the term through points in the order of x, less those that it would pass anyway."""
    x, y = np.array(x, float), np.clip(y, 0, 1)
    # A jump between neighboring floats is a vertical edge at its top. A point between two belongs to both.
    jumps = np.r_[False, _jumps(x, y), False]
    x, y = (each.repeat(1 + (jumps[:-1] & jumps[1:])) for each in (x, y))
    steps = np.flatnonzero(_jumps(x, y))
    rising = y[steps + 1] > y[steps]
    x[steps + ~rising] = x[steps + rising]
    x = np.maximum.accumulate(x)
    new = np.r_[True, (x[1:] != x[:-1]) | (y[1:] != y[:-1])]
    xs, ys = (x[new] + 0.0).tolist(), y[new].tolist()
    kept = [(xs[0], ys[0])]
    for x1, y1, x2, y2 in zip(xs[1:], ys[1:], xs[2:], ys[2:]):
        x0, y0 = kept[-1]
        off = abs((y1 - y0) * (x2 - x0) - (y2 - y0) * (x1 - x0))
        allowed = _NOISE * ((x2 - x0) * max(y0, y2) + abs(y2 - y0) * max(abs(x0), abs(x2)))
        if off > allowed or not (y0 < y1 < y2 or y0 > y1 > y2 or y0 == y1 == y2):
            kept.append((x1, y1))
    kept.append((xs[-1], ys[-1]))
    while len(kept) > 1 and kept[-1][1] == kept[-2][1]:
        kept.pop()
    while len(kept) > 1 and kept[0][1] == kept[1][1]:
        kept.pop(0)
    return Piecewise(kept if len(kept) > 1 else [(0, kept[0][1])])


def simplest(term: Piecewise) -> FuzzySet:
    """Return a singleton, a triangle or a trapezoid if the term is one."""
    x, degrees = zip(*term.points)
    match degrees:
        case (0, 1, 0):
            return Singleton(x[0]) if x[0] == x[2] else Triangle(*x)
        case (0, 1, 1, 0):
            return Trapezoid(*x)
        case (0, 1):
            return Trapezoid(x[0], x[1], math.inf, math.inf)
        case (1, 0):
            return Trapezoid(-math.inf, -math.inf, *x)
    return term


def stacked(levels: Floats, cuts: Sequence[Floats] | Floats, steps: bool = False) -> Piecewise:
    """Return the term with nested cuts, at rising levels. Each is a sorted (k, 2) array of intervals."""
    owner = np.repeat(np.arange(len(levels)), [2 * len(cut) for cut in cuts])
    if not len(owner):
        return EMPTY
    x, is_end = np.concatenate(list(cuts)).ravel(), np.arange(len(owner)) % 2 == 1
    order = np.lexsort([np.where(is_end, -owner, owner), is_end, x])
    x, owner, is_end = x[order], owner[order], is_end[order]
    finite = np.isfinite(x)
    below, level = np.r_[0, levels][owner], levels[owner]
    # Each end is a point, and has another on its outer side: the foot of a step, or the floor of a valley.
    foot, has_foot = x.copy(), finite & ((owner == 0) | steps)
    valleys = np.flatnonzero(is_end[:-1] & ~is_end[1:] & ~has_foot[:-1])
    foot[valleys], has_foot[valleys] = x[valleys] / 2 + x[valleys + 1] / 2, True
    points = np.stack([np.column_stack([foot, below]), np.column_stack([x, level])], axis=1)
    present = np.column_stack([has_foot, np.ones(len(x), bool)])
    points[is_end], present[is_end] = points[is_end, ::-1], present[is_end, ::-1]
    places, degrees = points[present].T
    ends = (x[finite][[0, -1]]) if finite.any() else (0, 0)
    first, last = max(np.sum(places == -np.inf) - 1, 0), len(places) - max(np.sum(places == np.inf) - 1, 0)
    return piecewise(places[first:last].clip(*ends), degrees[first:last])


def merged(intervals: Floats) -> Floats:
    """Return the union of intervals, as sorted ones that do not touch."""
    if len(intervals) < 2:
        return intervals
    lows, highs = intervals[np.argsort(intervals[:, 0])].T
    highs = np.maximum.accumulate(highs)
    gaps = lows[1:] > highs[:-1]
    return np.column_stack([lows[np.r_[True, gaps]], highs[np.r_[gaps, True]]])


def nested(levels: Floats, cuts: Sequence[Floats]) -> list[Floats]:
    """Return cuts at rising levels, each moved into the one below. Raise if that is more than rounding."""
    result = list(cuts[:1])
    for index, inner in enumerate(cuts[1:]):
        outer = result[index]
        if len(inner):
            slack = 1e-9 * abs(outer[np.isfinite(outer)]).max(initial=0)
            padded = np.r_[outer, [[np.nan, np.nan]]]
            exact, near = (padded[np.searchsorted(outer[:, 1] + each, inner[:, 1])] for each in (0, slack))
            around = np.where(inner[:, :1] >= exact[:, :1], exact, near)  # Gaps may be narrower than slack.
            if not (inner[:, 0] >= around[:, 0] - slack).all():
                low, high = levels[index : index + 2]
                raise ValueError(f"cuts must be nested, but the one at {high:g} leaves the one at {low:g}")
            inner = inner.clip(around[:, :1], around[:, 1:])
        result.append(inner)
    return result
