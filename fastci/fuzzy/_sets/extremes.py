"""The least and the greatest value of a user's function on boxes, by samples and a pattern search."""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy._sets.cutwise import Cuts, boxes
from fastci.fuzzy._sets.functions import on_arrays
from fastci.fuzzy._terms import FuzzySet

MAX_ARGUMENTS = 100
_GROUPS = 4  # The samples are dealt into groups, and the best of each starts a search.
_HINTS = np.arange(-4, 4)
_MOST_STEPS = 400
_ROUGH, _FINE = (
    1e-3,
    1e-11,
)  # Steps, as shares of a box, at which searches are compared and at which they end.
_CELLS = 2**21  # Coordinates that are held at a time.


@functools.cache
def _samples(n: int) -> Floats:
    """Return points of the unit cube, of shape (n, groups, points), with corners and many on the faces."""
    if n == 1:
        return np.linspace(0, 1, 64 * _GROUPS).reshape(1, _GROUPS, -1)
    rng = np.random.default_rng(n)
    corners = (
        np.array(list(itertools.product((0, 1), repeat=n))) if n <= 8 else rng.integers(2, size=(256, n))
    )
    points = np.r_[corners, rng.uniform(-0.1, 1.1, (256 * min(n, 4), n)).clip(0, 1)]
    return points[np.argsort(points[:, 0], kind="stable")].T.reshape(n, _GROUPS, -1)


class Extremes:
    """The rule that maps cuts to their images under `function`. What it finds at a level guides it nearby."""

    def __init__(self, function: Callable[..., object], terms: Sequence[FuzzySet]) -> None:
        self._function, self._terms = on_arrays(function, "function"), terms
        self._levels, self._places = np.empty(0), np.empty((len(terms), 0))

    def __call__(self, levels: Floats, operands: list[Cuts]) -> Cuts:
        counts, chosen = boxes(operands)
        sides = np.array(chosen)
        if np.isinf(sides).any():
            term = self._terms[np.isinf(sides).any(axis=(1, 2)).argmax()]
            raise ValueError(
                f"the sets must fall off on both sides, got {term!r:.80}; intersect it with a range"
            )
        levels, ends = np.repeat(levels, counts), np.empty((sides.shape[1], 2))
        n = len(sides)
        size = max(1, _CELLS // (n * max(_samples(n)[0].size, 60 * n)))
        for _ in range(1 if len(self._levels) else 2):  # At first there are no hints.
            for start in range(0, len(ends), size):
                part = slice(start, start + size)
                ends[part] = self._ranges(levels[part], sides[:, part, 0], sides[:, part, 1])
        return Cuts(counts, ends).merged()

    def bends(self) -> Floats:
        """Return the degrees of extremes that lie inside their cuts. Above these, a cut loses them."""
        degrees = np.min([term(x) for term, x in zip(self._terms, self._places)], axis=0)
        inner = np.unique(degrees[degrees > self._levels + 1e-4])
        return inner[np.diff(inner, prepend=0) > 1e-7]

    def _values(self, x: Floats) -> Floats:
        values = self._function(*x.reshape(len(x), -1))
        if not (finite := np.isfinite(values)).all():
            place = x.reshape(len(x), -1)[:, finite.argmin()].tolist()
            raise ValueError(f"function must be finite on the sets, got {values[finite.argmin()]} at {place}")
        return values.reshape(x.shape[1:])

    def _ranges(self, levels: Floats, lows: Floats, highs: Floats) -> Floats:
        """Return the range on each box. Points have their coordinates on the first axis."""
        n = len(lows)
        low, high, shares = lows[..., None, None], highs[..., None, None], _samples(n)[:, None]
        groups = [np.clip(low * (1 - shares) + high * shares, low, high)]
        if len(self._levels):
            near = (np.searchsorted(self._levels, levels)[:, None] + _HINTS).clip(0, len(self._levels) - 1)
            groups.append(self._places[:, near][:, :, None].clip(low, high))
        starts, heights, sampled = [], [], 0.0
        for points in groups:
            values = self._values(points)
            best = np.stack([values.argmin(axis=2), values.argmax(axis=2)], axis=2)
            starts.append(np.take_along_axis(points, best[None], axis=3))
            heights.append(np.take_along_axis(values, best, axis=2))
            sampled = sampled or abs(values).max()
        # From here on, the axes are the box, the end of its range, and the start; all searches minimise.
        signs = np.array([1.0, -1.0])
        x: Floats = np.concatenate(starts, axis=2).swapaxes(2, 3)
        y = np.concatenate(heights, axis=1).swapaxes(1, 2) * signs[:, None]
        for first, last in (0.02 if n == 1 else 0.25, _ROUGH), (_ROUGH, _FINE):
            limits = [np.repeat(each, y[0].size, axis=1) for each in (lows, highs)]
            sign = np.broadcast_to(signs[:, None], y.shape).ravel()
            moved, lowered, drop = self._descend(x.reshape(n, -1), y.ravel(), sign, limits, first, last)
            best = lowered.reshape(y.shape).argmin(axis=2)[..., None]
            x = np.take_along_axis(moved.reshape(x.shape), best[None], axis=3)
            y = np.min(lowered.reshape(y.shape), axis=2, keepdims=True)
        if (poles := (abs(lowered) > 1e3 * sampled) & (drop > 1e-2 * abs(lowered))).any():
            place = moved[:, poles.argmax()].round(6).tolist()
            raise ValueError(f"function must be continuous on the sets, but it has a pole near {place}")
        x, y = x[..., 0], y[..., 0]
        for digits in 9, 6, 3:  # An extreme often lies at a round number, which no search would hit.
            scale = 10 ** (digits - np.floor(np.log10(np.maximum(highs - lows, 1e-100))))[..., None]
            rounded = (np.rint(x * scale) / scale).clip(lows[..., None], highs[..., None])
            values = signs * self._values(rounded)
            x, y = np.where(values <= y, rounded, x), np.minimum(values, y)
        all_levels = np.r_[self._levels, np.repeat(levels, 2)]
        order = np.argsort(all_levels, kind="stable")
        self._levels, self._places = all_levels[order], np.c_[self._places, x.reshape(n, -1)][:, order]
        return np.sort(y * signs)

    def _descend(
        self, x: Floats, y: Floats, signs: Floats, limits: list[Floats], first: float, last: float
    ) -> tuple[Floats, Floats, Floats]:
        """Return the lowest points that searches from `x` reach, their values, and the rise right beside."""
        x, y, n, rng = x.copy(), y.copy(), len(x), np.random.default_rng(0)
        steps, drift, drop = np.full(len(y), first), np.zeros_like(x), np.zeros(len(y))
        axes = np.c_[np.eye(n), -np.eye(n)]
        for _ in range(_MOST_STEPS):
            if not len(live := np.flatnonzero(steps > last)):
                break
            low, high, here = (each[:, live, None] for each in (*limits, x))
            unit, sign = (high - low) * steps[live, None], signs[live, None]
            if n == 1:
                tried = (here + unit * (np.r_[-4:0, 1:5] / 4)).clip(low, high)
                values = sign * self._values(tried)
            else:
                # Steps along the axes show a slope. Chance directions follow creases, and the drift valleys.
                tried = (here + unit * axes[:, None]).clip(low, high)
                values = sign * self._values(tried)
                gains = np.maximum(y[live, None] - values, 0)
                slope = np.sign(gains[:, :n] - gains[:, n:]).T[..., None]
                chance, run = unit * rng.normal(size=(n, 1, 6)) / n**0.5, drift[:, live, None]
                moves = [unit * slope, (high - low) * slope, chance, -chance, run * [0.3, 1, 3], run + chance]
                more = (here + np.concatenate(moves, axis=2)).clip(low, high)
                tried = np.concatenate([tried, more], axis=2)
                values = np.c_[values, sign * self._values(more)]
            best, rows = values.argmin(axis=1), np.arange(len(live))
            lowest, there = values[rows, best], tried[:, rows, best]
            better = lowest < y[live] - 1e-16 * abs(y[live])
            drop[live] = values.max(axis=1) - np.minimum(lowest, y[live])
            drift[:, live] = 0.7 * drift[:, live] + np.where(better, there - here[..., 0], 0)
            x[:, live[better]], y[live[better]] = there[:, better], lowest[better]
            cornered = ((here == low) | (here == high)).all(axis=0)[:, 0]
            grown = np.where(abs(best - 3.5) > 3, 1.5, 0.25) if n == 1 else 1.2
            factors = np.where(better, grown, np.where(cornered, 0.01, 0.25 if n == 1 else 0.5))
            steps[live] = np.minimum(steps[live] * factors, 1)
        return x, y, drop
