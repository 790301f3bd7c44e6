"""One generation of rank selection with sharing. A cost is minus the expected number of children.

`pool.own` holds the squared radius and half the exponent, and then scratch.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import exp_clamped, log_normal, maximum, splat, sum_lanes, where
from fastci._core.typing import Floats
from fastci.evolution._kernels.nearness import SPAN, padded, squares
from fastci.evolution._kernels.pareto_pool import (
    SELECT,
    breed,
    front_end,
    lay_out,
    pool_of,
    renew,
    select,
    sort_fronts,
    stream,
)
from fastci.evolution._kernels.state import Run


@helper
def _niche_count(columns: Floats, width: int, point: Floats, square: float, power: float) -> float:
    total = splat(0.0, SPAN)
    for start in range(0, width, SPAN):
        ratio = squares(columns, width, start, point, -math.inf) / square
        overlap = 1 - exp_clamped(power * log_normal(maximum(ratio, 1e-300)))
        total += where(ratio < 1, where(ratio > 0, overlap, 1.0), 0.0)
    return max(sum_lanes(total), 1.0)  # An infinite point is not even near to itself.


@kernel
def step(run: Run) -> None:
    renew(run)
    pool, m = pool_of(run), run.objectives.shape[1]
    n, width, costs = pool.size, padded(pool.size), pool.costs
    fronts, rows, stop = sort_fronts(run, pool, n, False), pool.kept[:n], 0
    points, columns = pool.own[2:], pool.own[2 + m * width :]
    lay_out(run.objectives, rows, front_end(rows, fronts.ranks, 0), points, columns)
    while stop < n:
        start, stop, total = stop, front_end(rows, fronts.ranks, stop), 0.0
        for i in range(start, stop):
            point = points[i * m : (i + 1) * m]
            costs[rows[i]] = 1 / _niche_count(columns, width, point, pool.own[0], pool.own[1])
            total += costs[rows[i]]
        share = (
            (stop - start) * (2 * n - start - stop) / n
        )  # Of weights that fall from 2 to 0 with the place.
        for row in rows[start:stop]:
            costs[row] = -costs[row] * share / total if fronts.levels[row] < math.inf else math.inf
    select(run, pool, pool.chosen, stream(run, SELECT))
    breed(run, pool)
