"""Archives of points that nothing dominates. `F` has a row for each point, and `kept` lists the archive's."""

import math

import numpy as np
from numba.core import types

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    load,
    mask_bits,
    maximum,
    minimum,
    put,
    splat,
    trailing_zeros,
    where,
)
from fastci._core.typing import Floats, Ints
from fastci.evolution._kernels.fronts import level_of
from fastci.evolution._kernels.genes import INDICES
from fastci.evolution._kernels.nearness import SPAN
from fastci.evolution._kernels.ordering import sort_rows

TABLE = types.float64[:, ::1]
PRUNING = (TABLE, INDICES, types.int64)  # F, kept, size. It moves the rows that stay to the front of `kept`.


@helper
def _evict(point: Floats, kept: Ints, count: int, columns: Floats) -> int:
    """Drop the members that `point` dominates; return how many remain, or -1 if one is no worse."""
    width, start = columns.shape[1], 0
    while start < count:
        no_worse = no_better = splat(0.0, SPAN) == 0
        for k in range(len(point)):
            values = load(columns, k * width + start, SPAN)
            no_worse &= values <= at(point, k)
            no_better &= values >= at(point, k)
        if any_lane(no_worse):  # Then none has been dropped, for this member would have dominated it.
            return -1
        if not any_lane(no_better):
            start += SPAN
            continue
        place, count = start + trailing_zeros(mask_bits(no_better)), count - 1
        kept[place] = kept[count]
        for k in range(len(point)):
            columns[k, place] = columns[k, count]
            columns[k, count] = math.nan
    return count


@helper
def _is_near(point: Floats, epsilon: float, count: int, columns: Floats) -> bool:
    """Return whether a member is worse than `point` by no more than a factor of 1 + `epsilon` anywhere."""
    for start in range(0, count, SPAN):
        near = splat(0.0, SPAN) == 0
        for k in range(len(point)):
            bar = max(point[k] * (1 + epsilon), point[k] / (1 + epsilon))
            near &= load(columns, k * columns.shape[1] + start, SPAN) <= bar
        if any_lane(near):
            return True
    return False


@kernel
def admit(
    start: int,
    stop: int,
    F: Floats,
    violations: Floats,
    epsilon: float,
    kept: Ints,
    count: int,
    columns: Floats,
) -> int:
    """Offer some rows in turn to an archive of `count`, and return its new count.

    `columns` holds the archive as in `nearness`, with room for all rows. All members have one level.
    """
    least = level_of(F, violations, kept[0]) if count else math.inf
    for row in range(start, stop):
        level, rest = level_of(F, violations, row), 0
        if count and (level > least or level == math.inf):
            continue
        if level < least:
            for k in range(len(columns)):
                for place in range(count):
                    columns[k, place] = math.nan
        else:
            rest = _evict(F[row], kept, count, columns)
            if rest < 0 or (epsilon and rest == count and _is_near(F[row], epsilon, count, columns)):
                continue
        for k in range(len(columns)):
            columns[k, rest] = F[row, k]
        kept[rest], count, least = row, rest + 1, level
    return count


@helper
def extent(F: Floats, rows: Ints, k: int) -> tuple[float, float]:
    """Return half the least finite value of an objective, and half its range. Halves cannot overflow."""
    low, high = math.inf, -math.inf
    for row in rows:
        value = at(F, row * F.shape[1] + k) / 2
        if abs(value) < math.inf:
            low, high = minimum(value, low), maximum(value, high)
    return (low, high - low) if high >= low else (0.0, 0.0)


@helper
def _scale(F: Floats, rows: Ints, columns: Floats) -> None:
    """Write each objective of some rows as a share of its range. Infinite values count as the ends."""
    for k in range(F.shape[1]):
        low, span = extent(F, rows, k)
        for i in range(len(rows)):
            columns[k, i] = minimum(maximum((F[rows[i], k] / 2 - low) / span, 0.0), 1.0)


@helper
def _gaps(columns: Floats, before: Ints, after: Ints, i: int) -> float:
    """Return the crowding distance of a point, from its neighbors in each objective."""
    (m, n), total = columns.shape, 0.0
    for k in range(m):
        left, right = at(before, k * n + i), at(after, k * n + i)
        total += math.inf if min(left, right) < 0 else at(columns, k * n + right) - at(columns, k * n + left)
    return minimum(total, 1e300)


@helper
def _replay(winners: Ints, distances: Floats, node: int) -> None:
    """Let the smaller distance of a node's two children win it; of equal ones, the later point."""
    a, b = at(winners, 2 * node), at(winners, 2 * node + 1)
    ours, theirs = at(distances, a), at(distances, b)
    put(winners, node, where((ours < theirs) | ((ours == theirs) & (a > b)), a, b))


@helper
def _set(winners: Ints, distances: Floats, i: int, distance: float) -> None:
    distances[i], node = distance, (len(distances) + i) >> 1
    while node:
        _replay(winners, distances, node)
        node >>= 1


@kernel(allocates=True)
def thin(F: Floats, kept: Ints, size: int) -> None:
    """Drop the point of least crowding distance, mend those of its neighbors, and repeat."""
    n, m = len(kept), 0
    columns, distances = np.empty((F.shape[1], n)), np.empty(n)
    before, after = np.empty(columns.size, np.int64), np.empty(columns.size, np.int64)
    order, winners = np.empty(n, np.int64), np.empty(3 * n, np.int64)
    _scale(F, kept, columns)
    for k in range(len(columns)):
        for i in range(n):
            order[i], columns[m, i] = i, columns[k, i]
        sort_rows(order, columns[m], 0, 1, winners)
        for i in range(n):
            before[m * n + order[i]] = order[i - 1] if i > 0 else -1
            after[m * n + order[i]] = order[i + 1] if i + 1 < n else -1
        m += columns[m, order[0]] < columns[m, order[n - 1]]  # A flat objective is left out.
    for i in range(n):
        winners[n + i], distances[i] = i, _gaps(columns[:m], before, after, i)
    for node in range(n - 1, 0, -1):
        _replay(winners, distances, node)
    for _ in range(n - size):
        i = winners[1]
        _set(winners, distances, i, math.inf)
        for row in range(0, m * n, n):
            left, right = before[row + i], after[row + i]
            if left >= 0:
                after[row + left] = right
            if right >= 0:
                before[row + right] = left
        for row in range(0, m * n, n):
            for other in before[row + i], after[row + i]:
                if other >= 0:
                    distance = _gaps(columns[:m], before, after, other)
                    if distance != distances[other]:
                        _set(winners, distances, other, distance)
    count = 0
    for i in range(n):
        kept[count], count = kept[i], count + (distances[i] < math.inf)


@helper
def _measure(columns: Floats, i: int, distances: Floats) -> None:
    for j in range(len(distances)):
        distances[j] = 0.0
    for k in range(len(columns)):
        column, own = columns[k], columns[k, i]
        for j in range(len(distances)):
            distances[j] += (column[j] - own) ** 2
    for j in range(len(distances)):
        distances[j] = math.sqrt(distances[j])


@helper(inline=False)
def _argmin(values: Floats) -> int:
    best, least = 0, values[0]
    for i in range(len(values)):
        if values[i] < least:
            best, least = i, values[i]
    return best


@kernel(allocates=True)
def cluster(F: Floats, kept: Ints, size: int) -> None:
    """Join clusters by average linkage, and keep of each the point that is nearest to the others."""
    n = len(kept)
    columns, apart, gaps, weights = np.empty((F.shape[1], n)), np.empty((n, n)), np.empty(n), np.empty(n)
    nearest, owners = np.empty(n, np.int64), np.empty(n, np.int64)
    _scale(F, kept, columns)
    for i in range(n):
        _measure(columns, i, apart[i])
        apart[i, i], weights[i], owners[i] = math.inf, 1.0, i
        nearest[i] = _argmin(apart[i])
        gaps[i] = apart[i, nearest[i]]
    for _ in range(n - size):
        a = _argmin(gaps)
        b = nearest[a]
        share = weights[b] / (weights[a] + weights[b])
        weights[a], weights[b], gaps[b] = weights[a] + weights[b], 0.0, math.inf
        for j in range(n):
            apart[a, j] = (1 - share) * apart[a, j] + share * apart[b, j]
            owners[j] = a if owners[j] == b else owners[j]
        for j in range(n):
            if weights[j]:
                apart[j, a], apart[j, b] = apart[a, j], math.inf
                if nearest[j] == a or nearest[j] == b:  # A mean is no nearer than its parts, so others stay.
                    nearest[j] = _argmin(apart[j])
                    gaps[j] = apart[j, nearest[j]]
    for i in range(n):
        gaps[i] = math.inf
    for i in range(n):
        own, total = owners[i], 0.0
        if weights[own] > 2:
            _measure(columns, i, apart[0])
            for j in range(n):
                total += apart[0, j] if owners[j] == own else 0.0
        if total < gaps[own]:
            gaps[own], nearest[own] = total, i
    count = 0
    for i in range(n):
        kept[count], count = kept[i], count + (nearest[owners[i]] == i)


PRUNINGS = {"crowding": thin, "clustering": cluster}
