"""What CMA-ES knows, its constants (Hansen, 2016), and when and how it starts again.

A point is `MEAN + STEP * (z @ root)` for standard normal z, mapped into the bounds. The covariance is scaled
to 1 on its diagonal whenever it is factorised, so `STEP` holds each gene's deviation, and genes of unlike
scales do not make the matrix ill-conditioned.

`run.reals` has `HEAD` numbers and then a table: vectors, matrices, and four blocks with a row for each
candidate. `run.integers` has `COUNTS` numbers, the free genes, the candidates in order of merit, and
scratch for sorting them.
"""

import math
from typing import NamedTuple

from fastci._core.compiler import helper
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.genes import LANES, WIDE, between
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.state import CONVERGED, RUNNING
from fastci.random import uniform

HEAD = 16
MOST_DOUBLINGS = 9
EPSILON = 2.0**-52

# In `run.reals`. The covariance is DECAY times what is stored. A record is a value and then a violation.
TOLERANCE, MASS, PATH_RATE, STEP_RATE, DAMPING, RANK_ONE, RANK_MU, DECAY, FADING, ANCHOR = range(10)
BEST, MEDIAN = 10, 12

# In `run.integers`: settings, then what the step works out, then the history of the run.
SIZE, SIDE, ACTIVE, INTEGER, FIRST_POPULATION, RESTARTS, BIPOP, WINDOW, MODE, GAP = range(10)
POPULATION, AGE, LEVEL, STALE, REPAIRS, DOUBLINGS, ALLOWANCE, SMALL_SPENT, LARGE_SPENT, COUNTS = range(10, 20)
ADVANCE, BEGIN, RESUME = range(3)  # The modes.

# Rows of the table. A gene has converged once its deviation is below ENOUGH. ORIGIN is NaN without `x0`.
# WHOLE is 0 for a real gene, and else the deviation below which the gene counts as held at its FLOOR.
ZEROS, LOW, HIGH, MARGIN, BEND, WHOLE, FLOOR, CAP, ENOUGH, START, ORIGIN = range(11)
MEAN, STEP, STEP_PATH, PATH, SHIFT, SCRATCH, VECTORS = range(11, 18)


class Layout(NamedTuple):
    """Offsets in the table. The blocks of steps have one more row, for the path."""

    size: int
    width: int
    population: int
    covariance: int
    root: int
    panel: int
    normals: int
    steps: int
    weighted: int
    asked: int
    numbers: int  # Four for each candidate.
    end: int


@helper
def lay_out(size: int, side: int, population: int) -> Layout:
    """`side` is `size`, or 0 where only the diagonal is kept."""
    width = (size + LANES - 1) & -LANES
    block, covariance = (population + 1) * width + WIDE, VECTORS * width
    root = covariance + side * width
    panel = root + side * width
    normals = panel + LANES * side
    steps = normals + (block if side else 0)
    weighted = steps + block
    asked = weighted + (block if side else 0)
    numbers = asked + block
    end = numbers + 4 * population
    return Layout(
        size, width, population, covariance, root, panel, normals, steps, weighted, asked, numbers, end
    )


@helper
def unbend(x: float, low: float, high: float, margin: float) -> float:
    """Return the number that the map into the bounds takes to `x`."""
    if x - low < margin:
        return low - margin + 2 * margin * math.sqrt((x - low) / margin)
    if high - x < margin:
        return high + margin - 2 * margin * math.sqrt((high - x) / margin)
    return x


@helper(inline=False)
def tune(reals: Floats, integers: Ints, weights: Floats) -> None:
    """Set the learning rates, and the weight of each rank. Those of the worse half are negative or 0."""
    n, count = float(integers[SIZE]), len(weights)
    good, good_squares, bad, bad_squares = 0.0, 0.0, 0.0, 0.0
    for rank in range(count):
        weight = weights[rank] = math.log((count + 1) / (2 * rank + 2))
        if weight > 0:
            good, good_squares = good + weight, good_squares + weight * weight
        else:
            bad, bad_squares = bad - weight, bad_squares + weight * weight
    mass = good * good / good_squares
    gain, negative = mass + 1 / mass - 1.75, 1 + 2 * bad * bad / bad_squares / (mass + 2)
    if integers[SIDE]:
        rank_one = min(1.0, count / 6) * 2 / ((n + 1.3) * (n + 1.3) + mass)
        rank_mu = min(1 - rank_one, 2 * gain / ((n + 2) * (n + 2) + mass))
        reals[PATH_RATE] = (4 + mass / n) / (n + 4 + 2 * mass / n)
        negative = min(negative, (1 - rank_one - rank_mu) / (n * rank_mu))  # It stays positive definite,
        integers[GAP] = max(int(0.8 / (n * (rank_one + rank_mu))), 1)  # also if the root is this old.
    else:
        rank_one = 1 / (n + 2 * math.sqrt(n) + mass / n)
        rank_mu = min(1 - rank_one, gain / (n + 4 * math.sqrt(n) + mass / 2))
        reals[PATH_RATE] = (1 + (1 + mass) / n) / (math.sqrt(n) + (1 + 2 * mass) / n)
    negative = min(negative, 1 + rank_one / rank_mu) * integers[ACTIVE]
    for rank in range(count):
        weights[rank] *= 1 / good if weights[rank] > 0 else negative / bad
    reals[MASS], reals[RANK_ONE], reals[RANK_MU] = mass, rank_one, rank_mu
    reals[STEP_RATE] = min((mass + 2) / (n + mass + 3), 0.5)
    crowd = max(3 - 3 * math.exp2(-n / 9), 1.0) * math.sqrt((mass - 1) / (n + 1))  # As in the package `cma`.
    reals[DAMPING] = 1 + reals[STEP_RATE] + 2 * max(crowd - 1, 0.0)


@helper(inline=False)
def reset(reals: Floats, integers: Ints, at: Layout, scale: float, stream: Word) -> None:
    """Start at the origin, or else at random away from the bounds, with `scale` times the first steps."""
    table, width = reals[HEAD:], at.width
    for i in range(MEAN * width, at.panel):
        table[i] = 0.0
    for j in range(at.size):
        low, high, x = table[LOW * width + j], table[HIGH * width + j], table[ORIGIN * width + j]
        x = x if x == x else between(low, high, 0.1 + 0.8 * uniform(stream, j))
        table[MEAN * width + j] = unbend(x, low, high, table[MARGIN * width + j])
        table[STEP * width + j] = max(scale * table[START * width + j], table[FLOOR * width + j])
    for j in range(integers[SIDE]):
        table[at.covariance + j * width + j] = table[at.root + j * width + j] = 1.0
    reals[DECAY] = reals[FADING] = 1.0
    reals[ANCHOR] = reals[BEST] = reals[MEDIAN] = math.nan
    integers[AGE] = integers[LEVEL] = integers[STALE] = integers[REPAIRS] = 0


@helper
def is_too_thin(table: Floats, at: Layout) -> bool:
    """Say whether some gene is so tied to those before it that what is left of its step is lost in rounding.

    Rounding then decides the ranks, and the run would wander for thousands of generations.
    """
    thin = False
    for j in range(at.size):
        step, grain = abs(table[STEP * at.width + j]), 10 * EPSILON * abs(table[MEAN * at.width + j])
        thin |= step * table[at.root + j * at.width + j] < grain < step / 100
    return thin


@helper
def _record(reals: Floats, place: int, value: float, violation: float) -> bool:
    better = beats(value, violation, reals[place], reals[place + 1])
    if better:
        reals[place], reals[place + 1] = value, violation
    return better


@helper
def judge(reals: Floats, integers: Ints, values: Floats, violations: Floats, order: Ints) -> int:
    """Say `CONVERGED` if the best values stay level, or neither they nor the medians set new records."""
    n, count, best, median = integers[SIZE], len(order), order[0], order[len(order) // 2]
    score = violations[best] if violations[best] > 0 else values[best]
    integers[LEVEL] += 1
    if not abs(score - reals[ANCHOR]) <= reals[TOLERANCE] * min(abs(score), abs(reals[ANCHOR])):
        reals[ANCHOR], integers[LEVEL] = score, 0
    gained = _record(reals, BEST, values[best], violations[best])
    gained |= _record(reals, MEDIAN, values[median], violations[median])
    integers[STALE] = 0 if gained else integers[STALE] + 1
    level = integers[LEVEL] >= integers[WINDOW] * (10 / 3 + 10 * n / count)
    stale = integers[STALE] >= max(100 + 100 * n * math.sqrt(n) / count, integers[AGE] / 5)
    return CONVERGED if level or stale or 0 < integers[ALLOWANCE] <= integers[AGE] else RUNNING


@helper
def choose_restart(integers: Ints, stream: Word) -> float:
    """Set the next population and return the scale of its steps, or 0 if no restart is left (Hansen, 2009).

    With BIPOP, small runs come between the doublings until they have had as many evaluations as the large.
    """
    small = integers[ALLOWANCE] > 0 or integers[DOUBLINGS] == 0
    integers[SMALL_SPENT if small else LARGE_SPENT] += integers[AGE] * integers[POPULATION]
    doublings = min(integers[DOUBLINGS], min(integers[RESTARTS], MOST_DOUBLINGS))
    if integers[BIPOP] and doublings and integers[SMALL_SPENT] < integers[LARGE_SPENT]:
        share = uniform(stream, 0)
        integers[POPULATION] = max(int(integers[FIRST_POPULATION] * math.exp2(doublings * share * share)), 2)
        integers[ALLOWANCE] = max(integers[LARGE_SPENT] // (2 * integers[POPULATION]), 1)
        return math.exp(math.log(0.01) * uniform(stream, 1))
    if integers[DOUBLINGS] >= integers[RESTARTS]:
        return 0.0
    integers[DOUBLINGS], integers[ALLOWANCE] = integers[DOUBLINGS] + 1, 0
    integers[POPULATION] = integers[FIRST_POPULATION] << min(doublings + 1, MOST_DOUBLINGS)
    return 1.0
