"""One generation of MOEA/D (Zhang and Li, 2007). Row i of the population is the best of subproblem i.

`pool.own` holds the ideal point, an extreme point for each objective, the settings that `SETTINGS` counts,
and each subproblem's weights. `pool.table` holds each one's neighbors, the nearest first.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import HALF, below
from fastci._core.lanes import at, put, where
from fastci._core.shuffles import shuffled
from fastci._core.typing import Floats, Ints
from fastci.evolution._kernels.fronts import level_of
from fastci.evolution._kernels.ideals import keep_extreme, lower_ideal
from fastci.evolution._kernels.pareto_pool import (
    SELECT,
    SWEEP,
    Pool,
    breed,
    extent,
    pool_of,
    scale_for,
    stream,
)
from fastci.evolution._kernels.rows import copy_row
from fastci.evolution._kernels.state import Run
from fastci.random import bits, key, uniform

DECOMPOSITIONS = "tchebycheff", "pbi", "weighted_sum"
TCHEBYCHEFF, PBI, WEIGHTED_SUM = range(3)
SETTINGS = 5  # The decomposition, the penalty, the locality, the replacements, and whether to normalise.


@helper(fuse=True)
def _cost(gaps: Floats, row: int, weights: Floats, problem: int, how: tuple[int, int, float]) -> float:
    """The weights are inverted for Tchebycheff's form, and of length 1 for the boundary intersection."""
    m, decomposition, penalty = how
    worst, along, total, square = -math.inf, 0.0, 0.0, 0.0
    for k in range(m):
        gap = at(gaps, row * m + k)
        part = gap * at(weights, problem * m + k)
        worst, along, total, square = max(worst, part), along + part, total + gap, square + gap * gap
    if decomposition == PBI:
        cost = along + penalty * math.sqrt(max(square - along * along, 0.0))
    else:  # The small sum settles ties in favour of the point that dominates.
        cost = (worst if decomposition == TCHEBYCHEFF else along) + 1e-9 * total
    return where(cost == cost, cost, math.inf)


@helper
def _subproblem(run: Run, pool: Pool, generation: int, pair: int) -> int:
    """Return for whom a pair mates. All take their turn in a random order, and then in another."""
    turn = (generation - 1) * (len(pool.chosen) // 2) + pair
    return shuffled(key(run.status.seed, 0, turn // pool.size, SWEEP), turn % pool.size, pool.size)


@helper
def _normalise(run: Run, rows: Ints, size: int, own: Floats, scales: Floats) -> None:
    """Scale by the population's range, or by the extreme points where they lie farther out.

    Without those, a population that narrowed would narrow its directions too, until one point was left.
    """
    m = len(scales)
    for k in range(m):
        scales[k] = scale_for(extent(run.objectives, rows[:size], k)[1] - own[k], 1.0)
    for k in range(m):
        keep_extreme(run, rows, k, own[:m], scales, own[m + k * m :])
    for k in range(m):
        scales[k] = min(scales[k], scale_for(own[m + k * m + k] - own[k], 1 / scales[k]))


@helper
def _replace(run: Run, pool: Pool, ideal: Floats, settings: Floats, weights: Floats) -> None:
    F, n, m, near = run.objectives, run.status.candidates_stop, len(ideal), len(pool.table) // pool.size
    levels, gaps, owners, how = pool.reals[:n], pool.reals[n:], pool.kept, (m, int(settings[0]), settings[1])
    for row in range(n):
        levels[row], owners[row] = level_of(F, run.violations, row), row
    scales = gaps[n * m : (n + 1) * m]
    if settings[4]:
        _normalise(run, owners[:n], pool.size, pool.own, scales)
    for k in range(m):
        scale = scales[k] if settings[4] else 1.0
        for row in range(n):
            put(gaps, row * m + k, (at(F, row * m + k) - ideal[k]) * scale)
    for problem in range(pool.size):
        pool.costs[problem] = _cost(gaps, problem, weights, problem, how)
    home = 0
    for child in range(pool.born):
        if child % 2 == 0:
            home = _subproblem(run, pool, run.status.generation - 1, child // 2)
        row, left = pool.size + child, settings[3]
        for problem in pool.table[home * near : (home + 1) * near]:
            cost, level = _cost(gaps, row, weights, problem, how), at(levels, at(owners, problem))
            if at(levels, row) < level or (at(levels, row) == level and cost <= at(pool.costs, problem)):
                owners[problem], pool.costs[problem], left = row, cost, left - 1
                if left == 0:
                    break
    for problem in range(pool.size):
        if owners[problem] != problem:
            copy_row(run, owners[problem], problem)


@kernel
def step(run: Run) -> None:
    pool, m, word = pool_of(run), run.objectives.shape[1], stream(run, SELECT)
    ideal, settings, near = pool.own[:m], pool.own[m + m * m :], len(pool.table) // pool.size
    lower_ideal(run, ideal)
    if run.status.candidates_start > 0:
        _replace(run, pool, ideal, settings, settings[SETTINGS:])
    for pair in range(len(pool.chosen) // 2):
        home, local = (
            _subproblem(run, pool, run.status.generation, pair),
            uniform(word, 2 * pair) < settings[2],
        )
        draw, count = bits(word, 2 * pair + 1), near if local else pool.size
        first, second = np.int64(below(draw, count)), np.int64(below(draw >> HALF, count - 1))
        second += second >= first
        pool.chosen[2 * pair] = pool.table[home * near + first] if local else first
        pool.chosen[2 * pair + 1] = pool.table[home * near + second] if local else second
    breed(run, pool)
