"""The exact centroid of piecewise-linear sets, as polynomials in the heights at which they are cut.

The part of a polygon below a height h has an area that is quadratic in h, and a moment that is cubic, within
each *band* between two heights of its corners. Under the sum, the output is just such polygons. Under max it
is a signed sum of them: where the sets are ordered f1 >= f2 >= ..., and Hi is the greatest height of the
first i, the output is the sum over i of min(Hi, fi) - min(H(i-1), fi). Where only two sets meet,
it is also min(h1, f1) + min(h2, f2) - min(h1, h2, f2), which leaves each set whole and so has fewer bands.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from fastci._core.typing import Floats, Ints
from fastci.fuzzy._cells import Cells

_MAX_SEGMENTS = 20_000
_MAX_WORK = 2_000_000  # Segments times bands


class Group(NamedTuple):
    """Sets whose greatest height, or else whose `least`, cuts a polygon."""

    sets: frozenset[int]
    least: bool = False


def scaling_band(area: float, moment: float) -> Floats:
    """Return the one band of a set of any shape that is scaled by its height, and not cut."""
    return np.array([[0, np.inf, area, 0, moment, 0, 0]])


def cutting_bands(cells: Cells, aggregation: str, origin: float, unit: float) -> dict[Group, Floats] | None:
    """Return the bands that each group of sets cuts, or None if they are too many.

    A band is a row of its bottom, its thickness, and the coefficients of area and moment, with y counted in
    `unit` from `origin`.
    """
    cell, member = cells.present()
    if len(cell) > _MAX_SEGMENTS:
        return None
    # Degrees are rounded, so that equal ones make no thin bands.
    starts, ends = cells.starts[cell, member].round(14), cells.ends[cell, member].round(14)
    order = np.lexsort((-starts - ends, cell))
    order = order[(starts + ends)[order] > 0]
    cell, member, starts, ends = cell[order], member[order], starts[order], ends[order]
    groups, polygon, line, sign = _polygons(cell.tolist(), member.tolist(), aggregation == "max")
    lows, highs = (cells.lows[cell[line]] - origin) / unit, (cells.highs[cell[line]] - origin) / unit
    if (sliced := _sliced(polygon, lows, highs, starts[line], ends[line], sign)) is None:
        return None
    bands: list[list[list[float]]] = [[] for _ in groups]
    for owner, band in zip(*(each.tolist() for each in sliced)):
        bands[owner].append(band)
    return {group: _merged(own) for group, own in zip(groups, bands)}


def _polygons(cells: list[int], sets: list[int], under_max: bool) -> tuple[list[Group], Ints, Ints, Ints]:
    """Return the groups, and for each segment of their polygons its group, its line and its sign.

    A line is a set in a cell. Those of a cell come from the top down, and under max they do not cross.
    """
    groups: dict[Group, int] = {}
    segments = []

    def add(members: frozenset[int], line: int, sign: int, least: bool = False) -> None:
        segments.append((groups.setdefault(Group(members, least), len(groups)), line, sign))

    for _, run in itertools.groupby(range(len(cells)), cells.__getitem__):
        lines, above = list(run), frozenset[int]()
        if under_max and len(lines) > 2:
            for line in lines:
                if above:
                    add(above, line, -1)
                add(above := above | {sets[line]}, line, 1)
            continue
        for line in lines:
            add(frozenset([sets[line]]), line, 1)
        if under_max and len(lines) == 2:
            add(frozenset(sets[line] for line in lines), lines[1], -1, least=True)
    polygon, line_of, signs = np.array(segments, np.int64).reshape(-1, 3).T
    return list(groups), polygon, line_of, signs


def _sliced(
    polygon: Ints, low: Floats, high: Floats, start: Floats, end: Floats, sign: Ints
) -> tuple[Ints, Floats] | None:
    """Return the bands of all polygons, from the bottom up, and each one's polygon; or None for too many."""
    # Complex numbers sort by their real parts first.
    corners = polygon + 1j * np.array([np.zeros(len(start)), np.minimum(start, end), np.maximum(start, end)])
    levels = np.unique(corners)
    floor, least, greatest = np.searchsorted(levels, corners)
    if (counts := greatest - floor).sum() > _MAX_WORK:
        return None
    # At a level, a segment covers the way from its higher end to an edge, which moves at the rate `drift`.
    anchor, sign = np.where(start > end, low, high), np.where(start > end, sign, -sign)
    slope = (high - low) / np.where(start == end, 1, end - start)
    segment = np.repeat(np.arange(len(counts)), counts)  # Each with every band that it reaches.
    band = np.arange(len(segment)) + (greatest - np.cumsum(counts))[segment]
    passes, anchor, sign, bottoms = band < least[segment], anchor[segment], sign[segment], levels.imag
    drift = np.where(passes, 0, slope[segment])
    far = np.where(start > end, high, low)[segment]
    edge = np.where(passes, far, low[segment] + (bottoms[band] - start[segment]) * drift)
    coefficients = (
        edge - anchor,
        drift / 2,
        (edge - anchor) * (edge + anchor) / 2,
        edge * drift / 2,
        drift**2 / 6,
    )
    sums = [np.bincount(band, each * sign, len(levels))[:-1] for each in coefficients]
    inside = levels.real[:-1] == levels.real[1:]
    bands = np.column_stack([bottoms[:-1], np.diff(bottoms), *sums])
    return levels.real[:-1][inside].astype(np.int64), bands[inside]


def _merged(bands: list[list[float]]) -> Floats:
    """Let a band take in those above it that only go on with its polynomials, and drop the empty ones."""
    kept = bands[:1]
    for band in bands[1:]:
        _, h, a1, a2, m1, m2, m3 = kept[-1]
        continued = a1 + 2 * a2 * h, a2, m1 + (2 * m2 + 3 * m3 * h) * h, m2 + 3 * m3 * h, m3
        if math.dist(band[2:], continued) <= 1e-13 * math.hypot(*band[2:]):
            kept[-1][1] += band[1]
        else:
            kept.append(band)
    return np.array([band for band in kept if any(band[2:])]).reshape(-1, 7)
