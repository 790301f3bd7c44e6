"""One generation of SPEA2 (Zitzler, Laumanns and Thiele, 2001). The population is its archive.

`pool.own` is scratch, in which a point goes by its place in `pool.kept`.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    bits_mask,
    load,
    mask_bits,
    maximum,
    min_lane,
    minimum,
    put,
    splat,
    trailing_zeros,
    where,
)
from fastci._core.typing import Floats, Ints
from fastci.evolution._kernels.nearness import (
    SPAN,
    density,
    fill_distances,
    padded,
    raw_fitness,
    squares,
    strength,
)
from fastci.evolution._kernels.ordering import ONE, sort_rows
from fastci.evolution._kernels.pareto_pool import (
    SWEEP,
    front_end,
    go_on,
    lay_out,
    pool_of,
    sort_fronts,
    stream,
)
from fastci.evolution._kernels.state import Run
from fastci.random import shuffle

DEPTH = 3  # The nearest neighbours that decide which point is the most crowded.


@helper(inline=False)
def _find_nearest(i: int, point: Floats, columns: Floats, width: int, nearest: Floats) -> None:
    """Write the `DEPTH` least distances from point `i` to the others, each in a row of `nearest`."""
    own = at(columns, i)
    put(columns, i, math.nan)
    first = second = third = splat(math.inf, SPAN)
    for start in range(0, width, SPAN):  # Each lane keeps its three least.
        new = squares(columns, width, start, point, -math.inf)
        third, second = minimum(third, maximum(second, new)), minimum(second, maximum(first, new))
        first = minimum(first, new)
    put(columns, i, own)
    for depth in range(DEPTH):
        least = min_lane(first)
        put(nearest, depth * width + i, least)
        lanes = mask_bits(first == least)
        lane = bits_mask(lanes & ~(lanes - ONE), SPAN)
        first, second = where(lane, second, first), where(lane, third, second)


@helper
def _most_crowded(nearest: Floats, width: int) -> int:
    least, worst = splat(math.inf, SPAN), -1
    for start in range(0, width, SPAN):
        least = minimum(load(nearest, start, SPAN), least)
    gap = min_lane(least)
    for start in range(0, width, SPAN):
        tied = mask_bits(load(nearest, start, SPAN) == gap)
        while tied:
            i, tied = start + trailing_zeros(tied), tied & (tied - ONE)
            rival = nearest[width + worst], nearest[2 * width + worst]
            if worst < 0 or (nearest[width + i], nearest[2 * width + i]) < rival:
                worst = i
    return worst


@helper
def _truncate(
    rows: Ints, size: int, m: int, points: Floats, columns: Floats, nearest: Floats, spare: Ints
) -> None:
    """Drop the most crowded point until `size` remain, and put those first. A dropped one becomes NaN."""
    n, width = len(rows), padded(len(rows))
    for i in range(n):
        _find_nearest(i, points[i * m : (i + 1) * m], columns, width, nearest)
    for i in range(n, width):
        nearest[i] = nearest[2 * width + i] = math.nan
    for place in range(size, n):
        gone = _most_crowded(nearest, width)
        spare[place], columns[gone] = rows[gone], math.nan
        nearest[gone] = nearest[2 * width + gone] = math.nan
        for start in range(0, width, SPAN):
            distances = squares(columns, width, start, points[gone * m : (gone + 1) * m], -math.inf)
            bereft = mask_bits((distances <= load(nearest, 2 * width + start, SPAN)) & (distances < math.inf))
            while bereft:
                i, bereft = start + trailing_zeros(bereft), bereft & (bereft - ONE)
                _find_nearest(i, points[i * m : (i + 1) * m], columns, width, nearest)
    count = 0
    for i in range(n):
        rows[count] = rows[i]
        count += nearest[i] == nearest[i]
    for place in range(size, n):
        rows[place] = spare[place]


@kernel
def step(run: Run) -> None:
    pool, F, n = pool_of(run), run.objectives, run.status.candidates_stop
    fronts, rows, m, width = sort_fronts(run, pool, n, True), pool.kept[:n], F.shape[1], padded(n)
    levels, strengths, distances = pool.own[:width], pool.own[width:], pool.own[2 * width : 3 * width]
    points, columns = pool.own[DEPTH * width :], pool.own[(DEPTH + m) * width :]
    best, k = front_end(rows, fronts.ranks, 0), int(math.sqrt(n))
    lay_out(F, rows, best, points, columns)
    short = best < pool.size  # Only then do dominated points matter.
    for i in range(width if short else 0):
        levels[i] = fronts.levels[rows[i]] if i < n else math.nan
    for i in range(n if short else 0):
        strengths[i] = strength(columns, levels, points[i * m : (i + 1) * m], levels[i])
    for i in range(n if short else best):
        point = points[i * m : (i + 1) * m]
        fill_distances(columns, point, distances)
        cost = density(distances, k)
        if i >= best:
            demoted = fronts.ranks[rows[i]] >= fronts.counts[0]
            cost += raw_fitness(columns, levels, strengths, point, levels[i]) + demoted * n * n
        pool.costs[rows[i]] = cost
    if short:
        sort_rows(rows[best:], pool.costs, 0, 1, fronts.scratch)
    elif best > pool.size:
        shuffle(stream(run, SWEEP), rows[:best])  # Or ties would all go against one end.
        lay_out(F, rows[:best], best, points, columns)
        _truncate(rows[:best], pool.size, m, points, columns, pool.own, fronts.scratch)
    go_on(run, pool)
