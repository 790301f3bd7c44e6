"""One generation of CMA-ES. `cmaes_state` says where things lie; the pool's two halves take turns.

Points are drawn without regard to the bounds. They are then mirrored a margin beyond each bound, and bent
onto it by a parabola, so that an optimum on a bound is a smooth minimum like any other.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import (
    any_lane,
    at,
    exp_clamped,
    load,
    maximum,
    minimum,
    put,
    store,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.evolution._kernels import cmaes_state as s
from fastci.evolution._kernels.cholesky import add_products, factorise, solve, times_upper
from fastci.evolution._kernels.cmaes_state import EPSILON, Layout
from fastci.evolution._kernels.costs import fill_costs
from fastci.evolution._kernels.genes import LANES, WIDE, clipped
from fastci.evolution._kernels.ordering import sort_rows
from fastci.evolution._kernels.state import CONVERGED, ILL_CONDITIONED, RUNNING, Run
from fastci.evolution._kernels.steps import fill_normal, gene_at, nearest, write_genes
from fastci.random import key

SAMPLE, PLACE, RESTART = range(3)
PULL = 0.2  # The share of its way to the nearest whole number that a held gene goes in each generation.
MOST_REPAIRS = 100  # Of the covariance, in one run.


@helper
def _mirrored(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return where(x < low, low + (low - x), where(x > high, high - (x - high), x))


@helper(fuse=True, inline=False)
def _place(table: Floats, lay: Layout) -> None:
    """Turn the steps into points of the space."""
    width = lay.width
    for j in range(0, width, LANES):
        low, high = load(table, s.LOW * width + j, LANES), load(table, s.HIGH * width + j, LANES)
        margin, bend = load(table, s.MARGIN * width + j, LANES), load(table, s.BEND * width + j, LANES)
        mean, step = load(table, s.MEAN * width + j, LANES), load(table, s.STEP * width + j, LANES)
        whole, used = load(table, s.WHOLE * width + j, LANES) > 0, high > low
        for cell in range(j, lay.population * width, width):
            store(table, lay.normals + cell, where(used, load(table, lay.normals + cell, LANES), 0.0))
            x = _mirrored(mean + step * load(table, lay.steps + cell, LANES), low - margin, high + margin)
            above, below = x - (low - margin), (high + margin) - x
            x = where(x < low + margin, low + above * (above * bend), x)
            x = clipped(where(below < margin * 2, high - below * (below * bend), x), low, high)
            if any_lane(whole):
                x = where(whole, nearest(where(whole, x, 0.0)), x)
            store(table, lay.asked + cell, x)


@helper(fuse=True)
def _squared_length(table: Floats, start: int, width: int) -> float:
    total = zeros(table, LANES)
    for j in range(start, start + width, LANES):
        total += load(table, j, LANES) * load(table, j, LANES)
    return sum_lanes(total)


@helper(inline=False)
def _adopt(table: Floats, lay: Layout, row: int, cells: Array, free: Ints, integer: bool) -> None:
    """Find the step to a point that replaced the asked one; shorten it if unlikely (Hansen, 2011)."""
    n, width = lay.size, lay.width
    steps, normals = lay.steps + row * width, lay.normals + row * width
    for j in range(n):
        x, vectors = gene_at(cells, free[j], integer), table[j:]
        if x != table[lay.asked + row * width + j]:
            table[lay.asked + row * width + j] = x
            x = s.unbend(x, vectors[s.LOW * width], vectors[s.HIGH * width], vectors[s.MARGIN * width])
            table[steps + j] = max(
                min((x - vectors[s.MEAN * width]) / vectors[s.STEP * width], 1e100), -1e100
            )
    if steps != normals:
        copy(table, steps, table, normals, width)
        solve(table, n, width, lay.root, normals)
    share = (math.sqrt(n) + 2 * n / (n + 2)) / math.sqrt(_squared_length(table, normals, width))
    for j in range(n if share < 1 else 0):
        table[steps + j], table[normals + j] = share * table[steps + j], share * table[normals + j]


@helper
def _weigh(table: Floats, lay: Layout, genes: Array, order: Ints, free: Ints, integer: bool) -> float:
    """Write each row's weights in the mean and in the covariance. Return the sum of the ranks' weights."""
    count, total = lay.population, 0.0
    for rank in range(count):
        row, weight = at(order, rank), at(table, lay.numbers + rank)
        cells, asked, replaced = genes[row], lay.asked + row * lay.width, False
        if integer or lay.size < len(cells):
            for j in range(lay.size):
                replaced |= gene_at(cells, at(free, j), integer) != at(table, asked + j)
        else:
            for j in range(lay.size):
                replaced |= gene_at(cells, j, False) != at(table, asked + j)
        if replaced:  # It was not drawn from the distribution, so a poor value says nothing against that.
            _adopt(table, lay, row, cells, free, integer)
            weight = max(weight, 0.0)
        total += weight
        put(table, lay.numbers + count + row, max(weight, 0.0))
        if weight < 0:
            weight *= lay.size / (_squared_length(table, lay.normals + row * lay.width, lay.width) + EPSILON)
        put(table, lay.numbers + 2 * count + row, weight)
    return total


@helper
def _held(table: Floats, width: int, j: int) -> Lanes:
    """Mark the whole genes whose deviations are near their floor, and the padding."""
    return abs(load(table, s.STEP * width + j, LANES)) <= load(table, s.WHOLE * width + j, LANES)


@helper(fuse=True)
def _hop(table: Floats, lay: Layout, j: int, mean: Lanes) -> Lanes:
    """Return the next mean of held genes: only points with another number move it, and it seeks the center.

    The other points' steps would let it drift to where it rounds either way, and most points would be spoilt.
    """
    center = nearest(mean)
    mean += (center - mean) * PULL
    for row in range(lay.population):
        change = load(table, lay.asked + row * lay.width + j, LANES) - center
        mean += change * at(table, lay.numbers + lay.population + row)
    return mean


@helper(fuse=True)
def _follow(reals: Floats, table: Floats, lay: Layout, full: bool) -> tuple[float, float]:
    """Sum the weighted steps and extend the step size's path. Return its squared length, and its dimension.

    Held genes are left out of both: they would call for shorter steps for ever.
    """
    width, count, rate = lay.width, lay.population, reals[s.STEP_RATE]
    push, gain = math.sqrt(rate * (2 - rate) * reals[s.MASS]), reals[s.RANK_MU] / reals[s.DECAY]
    squares = dimension = zeros(table, LANES)
    for j in range(0, width, LANES):
        shift = normal = spread = zeros(table, LANES)
        for row in range(count):
            cell, share = row * width + j, at(table, lay.numbers + count + row)
            y = load(table, lay.steps + cell, LANES)
            shift, normal = shift + y * share, normal + load(table, lay.normals + cell, LANES) * share
            weighted = y * (gain * at(table, lay.numbers + 2 * count + row))
            spread += weighted * y
            if full:
                store(table, lay.weighted + cell, weighted)
        store(table, s.SHIFT * width + j, shift)
        store(table, s.SCRATCH * width + j, spread)
        path = load(table, s.STEP_PATH * width + j, LANES) * (1 - rate) + normal * push
        store(table, s.STEP_PATH * width + j, path)
        counted = where(_held(table, width, j), 0.0, 1.0)
        squares, dimension = squares + path * path * counted, dimension + counted
    reals[s.FADING] = reals[s.FADING] * (1 - rate) * (1 - rate) if reals[s.FADING] > EPSILON else 0.0
    return sum_lanes(squares), sum_lanes(dimension)


@helper(fuse=True)
def _move(reals: Floats, table: Floats, lay: Layout, full: bool, total: float, flat: bool) -> int:
    """Move the mean, adapt the steps and the covariance, and return a verdict."""
    n, width, rate, rank_one = lay.size, lay.width, reals[s.PATH_RATE], reals[s.RANK_ONE]
    squares, k = _follow(reals, table, lay, full)
    steady = squares / (1 - reals[s.FADING]) <= (2 + 4 / (k + 1)) * k  # Else the steps are far too short.
    push = math.sqrt(rate * (2 - rate) * reals[s.MASS]) if steady else 0.0
    loss = rank_one * (1.0 if steady else 1 - rate * (2 - rate)) + reals[s.RANK_MU] * total
    excess = math.sqrt(squares / k) / (1 - 1 / (4 * k) + 1 / (21 * k * k)) - 1 if k else 0.0
    change = (1.0 if flat else excess) * reals[s.STEP_RATE] / reals[s.DAMPING]
    growth, keep, converged, sound = math.exp(min(change, 1.0)), max(1 - loss, EPSILON), True, True
    for j in range(0, width, LANES):
        shift, step = load(table, s.SHIFT * width + j, LANES), load(table, s.STEP * width + j, LANES)
        path = load(table, s.PATH * width + j, LANES) * (1 - rate) + shift * push
        mean, margin = load(table, s.MEAN * width + j, LANES), load(table, s.MARGIN * width + j, LANES)
        low, high = load(table, s.LOW * width + j, LANES), load(table, s.HIGH * width + j, LANES)
        low, high, moved = low - margin, high + margin, mean + step * shift
        held = _held(table, width, j) & (load(table, s.WHOLE * width + j, LANES) > 0)
        if any_lane(held):
            moved = where(held, _hop(table, lay, j, where(held, clipped(mean, low, high), 0.0)), moved)
        mean = clipped(_mirrored(moved, low, high), low, high)
        size = abs(step) * growth
        if full:
            store(table, lay.steps + lay.population * width + j, path)
            store(table, lay.weighted + lay.population * width + j, path * (rank_one / reals[s.DECAY]))
        else:
            variance = load(table, s.SCRATCH * width + j, LANES) + path * path * rank_one - loss
            stretch = exp_clamped(minimum(maximum(variance * 0.5, -1.0), 1.0))
            size, path = size * stretch, path / stretch
        sound &= not any_lane((size != size) | (moved != moved))
        size = clipped(size, load(table, s.FLOOR * width + j, LANES), load(table, s.CAP * width + j, LANES))
        converged &= not any_lane(size > load(table, s.ENOUGH * width + j, LANES) + abs(mean) * EPSILON)
        # A mean beyond a mirror is brought back with its whole distribution, by the sign of the step.
        store(table, s.STEP * width + j, where((step < 0) ^ ((moved < low) | (moved > high)), -size, size))
        store(table, s.MEAN * width + j, mean)
        store(table, s.PATH * width + j, path)
    if full:
        for cell in range(lay.weighted, lay.weighted + (lay.population + 1) * width, LANES):
            store(table, cell, load(table, cell, LANES) * (1 / keep))
        add_products(table, n, width, lay.population + 1, lay.steps, lay.weighted, lay.covariance)
        reals[s.DECAY] *= keep
    return ILL_CONDITIONED if not sound or change != change else CONVERGED if converged else RUNNING


@helper(fuse=True)
def _renew_root(reals: Floats, integers: Ints, table: Floats, lay: Layout) -> bool:
    """Move the variances into the steps and factorise, adding to the diagonal until that works."""
    n, width, scales, ridge = lay.size, lay.width, s.SCRATCH * lay.width, 0.0
    while ridge < 1:
        for j in range(n):
            put(table, scales + j, at(table, lay.covariance + j * width + j))
        for j in range(0, width, LANES):
            variance = load(table, scales + j, LANES) * (1 + ridge)
            deviation = math.sqrt(where(variance > 0, variance, 1.0))
            stretch = deviation * math.sqrt(reals[s.DECAY])
            store(table, s.STEP * width + j, load(table, s.STEP * width + j, LANES) * stretch)
            store(table, s.PATH * width + j, load(table, s.PATH * width + j, LANES) / stretch)
            store(table, scales + j, 1 / deviation)
        for i in range(n):
            row, scale = lay.covariance + i * width, at(table, scales + i)
            for j in range(i & -WIDE, width, LANES):
                store(table, row + j, load(table, row + j, LANES) * load(table, scales + j, LANES) * scale)
            put(table, row + i, 1.0)
        reals[s.DECAY] = 1.0
        if factorise(table, n, width, lay.covariance, lay.root, lay.panel):
            integers[s.REPAIRS] += ridge > 0
            return integers[s.REPAIRS] < MOST_REPAIRS
        ridge = max(100 * ridge, 1e-14)
    return False


@helper
def _learn(run: Run, lay: Layout) -> int:
    reals, integers, table, count = run.reals, run.integers, run.reals[s.HEAD :], lay.population
    start, free = run.status.candidates_start, integers[s.COUNTS : s.COUNTS + lay.size]
    order, costs = integers[s.COUNTS + lay.size :][:count], table[lay.end - count : lay.end]
    fill_costs(run.values[start:], run.violations[start:], costs)
    for row in range(count):
        order[row] = row
    sort_rows(order, costs, 0, 1, integers[s.COUNTS + lay.size + count :])
    total = _weigh(table, lay, run.genes[start:], order, free, integers[s.INTEGER] != 0)
    verdict = _move(reals, table, lay, integers[s.SIDE] > 0, total, costs[order[0]] == costs[order[-1]])
    integers[s.AGE] += 1
    if integers[s.SIDE] and integers[s.AGE] % integers[s.GAP] == 0:
        if not _renew_root(reals, integers, table, lay):
            return ILL_CONDITIONED
        if s.is_too_thin(table, lay):
            return ILL_CONDITIONED if integers[s.REPAIRS] else CONVERGED
    return verdict or s.judge(reals, integers, run.values[start:], run.violations[start:], order)


@kernel
def step(run: Run) -> None:
    """Learn from the scored candidates and draw the next. In the other modes, only draw."""
    status, reals, integers, table = run.status, run.reals, run.integers, run.reals[s.HEAD :]
    size, side, mode = integers[s.SIZE], integers[s.SIDE], integers[s.MODE]
    lay, scale = s.lay_out(size, side, integers[s.POPULATION]), 1.0 if mode == s.BEGIN else 0.0
    seed, generation = status.seed, status.generation
    if mode == s.ADVANCE:
        if generation == 1:  # The mean may have come from a file since the points were placed.
            _place(table, lay)
        verdict = _learn(run, lay)
        if verdict != RUNNING:
            scale = s.choose_restart(integers, key(seed, 0, generation, RESTART))
            lay, status.verdict = s.lay_out(size, side, integers[s.POPULATION]), RUNNING if scale else verdict
        status.population_start, status.population_stop = status.candidates_start, status.candidates_stop
        status.candidates_start = len(run.genes) // 2 - status.candidates_start
    if scale:
        s.reset(reals, integers, lay, scale, key(seed, 0, generation, PLACE))
    if scale or mode == s.RESUME:
        s.tune(reals, integers, table[lay.numbers : lay.numbers + lay.population])
    fill_normal(table, lay.normals, lay.population * lay.width, key(seed, 0, generation, SAMPLE))
    if side:
        times_upper(table, size, lay.width, lay.population, lay.normals, lay.root, lay.steps)
    _place(table, lay)
    free, integer = integers[s.COUNTS : s.COUNTS + size], integers[s.INTEGER] != 0
    for row in range(lay.population):
        cells = run.genes[status.candidates_start + row]
        write_genes(table, lay.asked + row * lay.width, free, integer, cells, run.genome.low)
    status.candidates_stop, integers[s.MODE] = status.candidates_start + lay.population, s.ADVANCE
