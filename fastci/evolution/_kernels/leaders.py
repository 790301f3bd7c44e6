"""How each particle of a swarm chooses its leader from an archive. Both are rows of objectives."""

import math
from collections.abc import Callable

import numpy as np
from numba.core import types

from fastci._core.compiler import helper, kernel
from fastci._core.draws import HALF, below
from fastci._core.lanes import (
    at,
    convert,
    iota,
    maximum,
    min_lane,
    minimum,
    splat,
    where,
)
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.archives import TABLE, extent
from fastci.evolution._kernels.fronts import crowd
from fastci.evolution._kernels.genes import FLOATS, INDICES
from fastci.evolution._kernels.nearness import SPAN, padded, squares, strength
from fastci.evolution._kernels.ordering import sort_rows
from fastci.evolution._kernels.strips import sweep_plane
from fastci.evolution._kernels.volumes import Boxes, contribute
from fastci.random import bits, integer, uniform

LEADERS = (TABLE, TABLE, INDICES, FLOATS, types.uint64)  # archive, swarm, chosen, settings, key


@helper
def _transpose(F: Floats, columns: Floats) -> None:
    """Lay points out as `nearness` takes them."""
    for k in range(len(columns)):
        for i in range(columns.shape[1]):
            columns[k, i] = F[i, k] if i < len(F) else math.nan


@kernel
def by_chance(archive: Floats, swarm: Floats, chosen: Ints, settings: Floats, stream: Word) -> None:
    for i in range(len(chosen)):
        chosen[i] = integer(stream, i, len(archive))


@kernel(allocates=True)
def by_ranking(archive: Floats, swarm: Floats, chosen: Ints, settings: Floats, stream: Word) -> None:
    """A member's weight is 1 / (1 + the number of particles that it dominates)."""
    width = padded(len(swarm))
    columns, levels, sums = np.empty((swarm.shape[1], width)), np.empty(width), np.empty(len(archive))
    _transpose(swarm, columns)
    for i in range(width):
        levels[i] = 0.0
    total = 0.0
    for member in range(len(archive)):
        sums[member] = total = total + 1 / (1 + strength(columns, levels, archive[member], 0.0))
    for i in range(len(chosen)):
        mark, member, size = total * uniform(stream, i), 0, len(archive)
        while size > 1:
            half = size >> 1
            member, size = member + half * (at(sums, member + half - 1) <= mark), size - half
        chosen[i] = member


@helper
def _direction(point: Floats, origin: Floats, spans: Floats, shares: Floats) -> None:
    """Write each objective's share of the sum of squares. Sigma values are the differences of these."""
    total = 0.0
    for k in range(len(point)):
        shares[k] = minimum(maximum((point[k] / 2 - origin[k]) / spans[k], 0.0), 1e100) ** 2
        total += shares[k]
    for k in range(len(point)):
        shares[k] = shares[k] / total if total else 1 / len(point)


@kernel(allocates=True)
def by_sigma(archive: Floats, swarm: Floats, chosen: Ints, settings: Floats, stream: Word) -> None:
    """Shares that are nearest have the nearest sigma values, since they add up to 1."""
    n, m = archive.shape
    origin, spans, own, rows = np.empty(m), np.empty(m), np.empty(m), np.empty(n, np.int64)
    shares, columns = np.empty((n, m)), np.empty((m, padded(n)))
    for member in range(n):
        rows[member] = member
    for k in range(m):
        origin[k], span = extent(archive, rows, k)
        spans[k] = span if span else 0.5
    for member in range(n):
        _direction(archive[member], origin, spans, shares[member])
    _transpose(shares, columns)
    for i in range(len(chosen)):
        _direction(swarm[i], origin, spans, own)
        least, places = splat(math.inf, SPAN), splat(0.0, SPAN)
        for start in range(0, n, SPAN):
            distances = squares(columns, padded(n), start, own, -math.inf)
            places = where(distances < least, convert(iota(np.int64, SPAN) + start, np.float64), places)
            least = minimum(distances, least)
        chosen[i] = min_lane(where(least == min_lane(least), places, math.inf))


def _by_volume(measure: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel from `measure(points, reference, settings, shares)`, which adds up contributions."""

    @kernel(allocates=True)
    def choose(archive: Floats, swarm: Floats, chosen: Ints, settings: Floats, stream: Word) -> None:
        n, m = archive.shape
        points, shares, members = np.empty((n, m)), np.empty(n), np.empty(n, np.int64)
        for i in range(len(chosen)):
            count, reference = 0, swarm[i]
            for member in range(n):
                inside = True
                for k in range(m):
                    value = points[count, k] = archive[member, k]
                    inside &= (-math.inf < value) & (value < reference[k]) & (reference[k] < math.inf)
                members[count], shares[count], count = member, 0.0, count + inside
            if count > 1:
                measure(points[:count], reference, settings, shares[:count])
            best = 0
            for place in range(1, count):
                best = place if shares[place] > shares[best] else best
            chosen[i] = members[best] if count else integer(stream, i, n)

    return choose


@helper(allocates=True)
def _areas(points: Floats, reference: Floats, settings: Floats, shares: Floats) -> None:
    order = np.empty(len(points), np.int64)
    for row in range(len(points)):
        order[row] = row
    sort_rows(order, points, 0, 2, np.empty(3 * len(points), np.int64))
    sweep_plane(points, reference, order, shares)


@helper(allocates=True)
def _volumes(points: Floats, reference: Floats, settings: Floats, shares: Floats) -> None:
    """`settings` has the lengths of the axes of the arrays that `boxes_for` makes, end to end."""
    (n, m), sizes = points.shape, settings.astype(np.int64)
    boxes = Boxes(
        np.empty(sizes[0], np.int64),
        np.empty(sizes[1], np.int64),
        np.empty(sizes[2], np.int64),
        np.empty(sizes[3]),
        np.empty((sizes[4], sizes[5])),
        np.zeros((sizes[6], sizes[7]), np.int32),
        np.zeros((sizes[8], sizes[9]), np.int32),
        np.zeros((sizes[10], sizes[11]), np.int32),
        np.zeros((sizes[12], sizes[13]), np.int32),
    )
    columns = np.empty((m, padded(n)))
    _transpose(points, columns)
    contribute(0, n, points, columns, reference, 2**62, shares, (np.empty(m), np.empty((n, m)), boxes))


by_area, by_volume = _by_volume(_areas), _by_volume(_volumes)


# Each of these adds to `scores`. `rows` lists all points, and `scratch` has three integers for each.


@helper
def add_average_ranks(F: Floats, rows: Ints, scores: Floats, scratch: Ints) -> None:
    n, m = F.shape
    for k in range(m):
        sort_rows(rows, F, k, m, scratch)
        start = 0
        for stop in range(1, n + 1):
            if stop == n or scratch[stop] != scratch[start]:
                for place in range(start, stop):
                    scores[rows[place]] += (n - 1) * (n + 1) - (n - stop) + start
                start = stop


@helper
def add_distance_ranks(F: Floats, rows: Ints, scores: Floats, scratch: Ints) -> None:
    n, m = F.shape
    for k in range(m):
        sort_rows(rows, F, k, m, scratch)
        lower = higher = 0.0
        for i in range(1, n):
            lower += i * (F[rows[i], k] - F[rows[i - 1], k])
            higher += i * (F[rows[n - i], k] - F[rows[n - i - 1], k])
            scores[rows[i]] += lower
            scores[rows[n - i - 1]] += higher


def _by_tournament(score: Callable[..., None], sign: float) -> Callable[..., None]:
    """Make a kernel that takes the better of two members, whose score times `sign` is smaller."""

    @kernel(allocates=True)
    def choose(archive: Floats, swarm: Floats, chosen: Ints, settings: Floats, stream: Word) -> None:
        n = len(archive)
        rows, scores = np.empty(n, np.int64), np.empty(n)
        for member in range(n):
            rows[member], scores[member] = member, 0.0
        score(archive, rows, scores, np.empty(3 * n, np.int64))
        for i in range(len(chosen)):
            word = bits(stream, i)
            a, b = below(word, n), below(word >> HALF, n)
            chosen[i] = where(sign * scores[b] < sign * scores[a], b, a)

    return choose


RULES = {
    "crowding": _by_tournament(crowd, -1.0),
    "random": by_chance,
    "ranking": by_ranking,
    "sigma": by_sigma,
    "hypervolume": by_volume,
    "average_rank": _by_tournament(add_average_ranks, 1.0),
    "distance_rank": _by_tournament(add_distance_ranks, -1.0),
}
