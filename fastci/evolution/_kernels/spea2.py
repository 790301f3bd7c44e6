"""One generation of SPEA2 (Zitzler, Laumanns and Thiele, 2001). The population is its archive.

`pool.own` is scratch, in which a point goes by its place in `pool.kept`.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, mask_bits, min_lane, minimum, splat, trailing_zeros
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.fronts import Fronts
from fastci.evolution._kernels.nearness import SPAN, density, kth_least, padded, squares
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
from fastci.evolution._kernels.vicinity import DEPTH, Cloud, enclose, find_nearest, kth_nearest, sum_rivals
from fastci.random import bits


@helper(inline=False)
def _cloud(F: Floats, rows: Ints, best: int, own: Floats) -> Cloud:
    """Lay out these rows in `own`, after `DEPTH` rows that are left alone."""
    m, width = F.shape[1], padded(len(rows))
    points = own[(DEPTH + 1) * width :]
    cloud = Cloud(m, width, points, points[m * width :], points[2 * m * width :], own[DEPTH * width :])
    lay_out(F, rows, best, points, cloud.columns)
    enclose(cloud)
    return cloud


@helper
def _most_crowded(nearest: Floats, width: int, word: Word) -> int:
    """Return the point that is nearest to another. Its next neighbors break ties, and then chance."""
    least, worst, second, third, lot = splat(math.inf, SPAN), -1, 0.0, 0.0, word
    for start in range(0, width, SPAN):
        least = minimum(load(nearest, start, SPAN), least)
    gap = min_lane(least)
    for start in range(0, width, SPAN):
        tied = mask_bits(load(nearest, start, SPAN) == gap)
        while tied:
            i, tied = start + trailing_zeros(tied), tied & (tied - ONE)
            a, b, c = at(nearest, width + i), at(nearest, 2 * width + i), bits(word, i)
            if worst < 0 or a < second or (a == second and (b < third or (b == third and c < lot))):
                worst, second, third, lot = i, a, b, c
    return worst


@helper
def _truncate(cloud: Cloud, n: int, size: int, word: Word, nearest: Floats) -> None:
    """Drop the most crowded of `n` points until `size` remain. A dropped one has NaN in `nearest`."""
    m, width, guess = cloud.m, cloud.width, 0.0
    for i in range(n):
        guess = find_nearest(cloud, i, guess, nearest)
    for i in range(n, width):
        nearest[i] = nearest[2 * width + i] = math.nan
    for _ in range(size, n):
        gone = _most_crowded(nearest, width, word)
        cloud.columns[gone] = nearest[gone] = nearest[2 * width + gone] = math.nan
        point = cloud.points[gone * m : (gone + 1) * m]
        for start in range(0, width, SPAN):
            distances = squares(cloud.columns, width, start, point, -math.inf)
            bereft = mask_bits((distances <= load(nearest, 2 * width + start, SPAN)) & (distances < math.inf))
            while bereft:
                i, bereft = start + trailing_zeros(bereft), bereft & (bereft - ONE)
                find_nearest(cloud, i, at(nearest, 2 * width + i), nearest)


@helper
def _weigh(cloud: Cloud, rows: Ints, best: int, fronts: Fronts, own: Floats) -> None:
    """Write at the start of `own` the whole part of each point's fitness, which is 0 for the first `best`."""
    n, width, even = len(rows), cloud.width, True
    levels, strengths = own[width : 2 * width], own[2 * width :]
    for i in range(width):
        levels[i], own[i] = (fronts.levels[rows[i]], 0.0) if i < n else (math.nan, math.inf)
        even &= not levels[i] > 0
    for i in range(n):
        strengths[i] = sum_rivals(cloud, i, True, levels, even, strengths)
    for i in range(best, n):
        own[i] = sum_rivals(cloud, i, False, levels, even, strengths)
        own[i] += (fronts.ranks[rows[i]] >= fronts.counts[0]) * n * n  # It was demoted.


@kernel
def step(run: Run) -> None:
    pool, F, n = pool_of(run), run.objectives, run.status.candidates_stop
    fronts, rows, own = sort_fronts(run, pool, n, True), pool.kept[:n], pool.own
    best, squared, bar = front_end(rows, fronts.ranks, 0), 0.0, 0.0
    if best >= pool.size:
        _truncate(_cloud(F, rows[:best], best, own), best, pool.size, stream(run, SWEEP), own)
        for i in range(n):
            own[i] = 0.0 if i < best and own[i] == own[i] else math.inf
    cloud = _cloud(F, rows, best, own)  # Dropped and dominated points count towards the density too.
    if best < pool.size:
        _weigh(cloud, rows, best, fronts, own)
        bar = kth_least(own[: cloud.width], pool.size, 0.0)
    for i in range(n):
        if own[i] <= bar:  # The density is below 1, so it cannot save the others.
            squared = kth_nearest(cloud, i, int(math.sqrt(n)) + 1, squared)
            own[i] += density(squared)
        pool.costs[rows[i]] = own[i]
    sort_rows(rows, pool.costs, 0, 1, fronts.scratch)
    go_on(run, pool)
