"""A term as the points between which it is monotone, and its cuts.

A jump is two points at neighboring floats, so an outline needs no notion of open and closed ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats, Ints
from fastci.fuzzy._cornered import Piecewise, Trapezoid, Triangle
from fastci.fuzzy._sets.degrees import as_degrees, labelled
from fastci.fuzzy._terms import LARGEST, FuzzySet

FAR = 1e3 * LARGEST  # It stands for infinity: no term's parameter is near it.
ROUNDING = 1e-12  # Degrees that differ by less count as equal.
Range = tuple[float, float]
_SIGN_BIT = np.int64(-(2**63))


def as_term(value: object, name: str) -> FuzzySet:
    """Return a fuzzy set on the real line."""
    if not isinstance(value, FuzzySet):
        raise TypeError(f"{name} must be a term such as Triangle(0, 1, 2), got {value!r:.80}")
    return value


def as_range(value: object, name: str) -> Range | None:
    """Return the ends of an interval, which may be infinite; None stands for the whole line."""
    if value is None:
        return None
    ends = as_floats(value, name, finite=False)
    if ends.shape != (2,) or not ends[0] <= ends[1]:
        raise ValueError(f"{name} must be (low, high) with low at most high, got {value!r}")
    low, high = ends.clip(-FAR, FAR).tolist()
    return low, high


def _ordinal(bits: Array) -> Array:
    """Turn floats' bits into integers in the same order, or back."""
    return np.where(bits < 0, _SIGN_BIT - bits, bits)


def last_inside(holds: Callable[[Floats], Array], inside: Floats, outside: Floats) -> Floats:
    """Return the last floats on the ways from `inside` to `outside` at which `holds` is true.

    `holds` gets a row of points for each way.
    """
    good, bad = (_ordinal(np.array(ends, float).view(np.int64)) for ends in (inside, outside))
    parts, rows = 16 if len(good) < 200 else 4, np.arange(len(good))
    while len(good) and (abs((bad >> 1) - (good >> 1)) > 1).any() | (abs(bad - good) > 1).any():
        low, high = np.minimum(good, bad)[:, None], np.maximum(good, bad)[:, None]
        step = np.maximum(high // parts - low // parts - 1, 1)
        tried = np.clip(good[:, None] + np.where(good < bad, 1, -1)[:, None] * step * range(parts), low, high)
        passed = np.logical_and.accumulate(holds(_ordinal(tried[:, 1:]).view(float)), axis=1).sum(axis=1)
        good, bad = tried[rows, passed], np.column_stack([tried, bad])[rows, passed + 1]
    return _ordinal(good).view(float)


class Outline(NamedTuple):
    """Rising `x` and the degrees `y` there. The end degrees go on outwards."""

    term: FuzzySet
    x: Floats
    y: Floats

    def at(self, x: Floats) -> Floats:
        """Return the degrees of points."""
        if self.term._straight:
            return np.interp(x, self.x, self.y)
        return self.term._degrees(x.ravel()).reshape(x.shape)

    def crossings(self, levels: Floats, inside: Ints, outside: Ints) -> Floats:
        """Return where cuts end, between neighboring points that are in them and points that are not."""
        (near, far), (top, bottom) = (self.x[inside], self.x[outside]), (self.y[inside], self.y[outside])
        # On a smooth piece a level is met at one place only, though rounding may spread it.
        at_top = (levels == top) & (abs(near) < FAR)
        ends = np.where(at_top | (np.nextafter(near, far) == far), near, far)
        between = (ends == far) & (levels > 0)
        near, far, top, bottom, levels = (each[between] for each in (near, far, top, bottom, levels))
        if self.term._straight:
            found = far + (near - far) * ((levels - bottom) / (top - bottom))
            ends[between] = found.clip(np.minimum(near, far), np.maximum(near, far))
        else:
            ends[between] = last_inside(lambda x: self.at(x) >= levels[:, None], near, far)
        return np.where(abs(ends) < FAR, ends, np.copysign(np.inf, ends))

    def cuts(self, levels: Floats) -> list[Floats]:
        """Return the intervals of the cut at each level, which at 0 is the closure of the support."""
        order, y = np.argsort(levels), np.r_[0, self.y, 0]
        passed = np.digitize(y, np.maximum(levels[order], 5e-324))  # The levels up to each degree.
        firsts, counts = np.minimum(passed[:-1], passed[1:]), np.abs(np.diff(passed))
        check_memory(100 * int(counts.sum()), "finding so many cuts", "ask for fewer at a time")
        after = np.repeat(np.arange(len(counts)), counts)
        owner = order[np.arange(len(after)) + (firsts - np.cumsum(counts) + counts)[after]]
        by_level = np.argsort(owner, kind="stable")
        owner, after = owner[by_level], after[by_level]  # Starts and ends take turns.
        ends = np.where(after == 0, -np.inf, np.inf)
        inner = (after > 0) & (after < len(self.x))
        is_end = np.arange(len(after))[inner] % 2
        ends[inner] = self.crossings(levels[owner[inner]], after[inner] - is_end, after[inner] - 1 + is_end)
        stops, intervals = (
            (np.bincount(owner, minlength=len(levels)).cumsum() // 2).tolist(),
            ends.reshape(-1, 2),
        )
        return [intervals[start:stop] for start, stop in zip([0, *stops], stops)]

    def within(self, bounds: Range | None) -> "Outline":
        """Return the part in a range, of which the ends are points."""
        if bounds is None:
            return self
        kept, ends = (bounds[0] < self.x) & (self.x < bounds[1]), self.at(np.array(bounds))
        x, first = np.unique(np.r_[bounds[0], self.x[kept], bounds[1]], return_index=True)
        return Outline(self.term, x, np.r_[ends[0], self.y[kept], ends[1]][first])


def outline_of(term: FuzzySet) -> Outline:
    """Return a term's outline on the whole line."""
    if isinstance(term, Piecewise):
        return Outline(term, *_spread(np.array(term.points)))
    if type(term) in (Triangle, Trapezoid):
        corners = np.column_stack([term._corners(), np.r_[0, 1, 1, 0]])  # type: ignore[attr-defined]
        corners = corners[np.isfinite(corners[:, 0])]
        return Outline(term, *_spread(corners if len(corners) else np.array([[0.0, 1.0]])))
    knots = np.array(term._knots(-LARGEST, LARGEST), float)
    if not term._straight:  # A search for a peak may have ended far out in a tail.
        knots = np.r_[-FAR, knots[abs(knots) < 1e50], FAR]
    knots = np.unique(knots[np.isfinite(knots)])
    knots = knots if len(knots) else np.zeros(1)
    x = np.column_stack([np.nextafter(knots, -np.inf), knots, np.nextafter(knots, np.inf)])
    y = term._degrees(x.ravel()).reshape(x.shape)
    steps = abs(y - y[:, 1:2])
    kept = steps > 1e-6 * y.max()  # A neighbor counts where the set jumps.
    if not term._straight:
        feet = _feet(term, knots, y[:, 1])
        kept |= ((steps > ROUNDING) | ((y == 0) & (steps > 0))) & ~feet[:, None]
        y[feet, 1] = 0
    kept[:, 1] = True
    places, first = np.unique(x[kept], return_index=True)
    return Outline(term, places, y[kept][first])


def _feet(term: FuzzySet, knots: Floats, degrees: Floats) -> Array:
    """Return which knots are feet of slopes that rounding has put just inside the set."""
    feet = (degrees > 0) & (degrees < 1e-6)
    if feet.any():
        reach = 4 * np.spacing(abs(knots[abs(knots) < FAR]).max(initial=0))
        beside = term._degrees((knots[feet, None] + [-reach, reach]).ravel()).reshape(-1, 2)
        feet[feet] = (beside.min(axis=1) == 0) & (beside.max(axis=1) > 1.1 * degrees[feet])
    return feet


def profile(fuzzy_set: object, name: str, within: Range | None = None) -> Floats:
    """Return degrees, in order, that show all of a set's extremes: an outline's, or an array itself."""
    if isinstance(fuzzy_set, FuzzySet):
        return outline_of(fuzzy_set).within(within).y
    if within is not None:
        raise ValueError(
            f"within is a range for terms, but {name} is {fuzzy_set!r:.80}; slice degrees instead"
        )
    table = labelled(fuzzy_set)
    if table is not None and table.ndim == 1 and table.index.dtype.kind in "iuf":
        fuzzy_set = table.sort_index()
    return as_degrees(fuzzy_set, name, allow_nan=False)


def _spread(points: Floats) -> tuple[Floats, Floats]:
    """Return x and y with each vertical edge spread over neighboring floats."""
    x, y = points.T
    if (x[1:] > x[:-1]).all():
        return x, y
    first = np.flatnonzero(np.r_[True, x[1:] > x[:-1]])
    x, tops = x[first], np.maximum.reduceat(y, first)
    before, after = y[first], y[np.r_[first[1:], len(y)] - 1]
    places = np.r_[x, np.nextafter(x, -np.inf)[before < tops], np.nextafter(x, np.inf)[after < tops]]
    places, chosen = np.unique(places, return_index=True)
    return places, np.r_[tops, before[before < tops], after[after < tops]][chosen]
