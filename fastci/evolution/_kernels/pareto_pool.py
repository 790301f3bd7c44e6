"""What the steps for several objectives share: sorting into fronts, survival and breeding.

The population is in the pool's first rows and the candidates follow it. A step gives costs to the rows, names
those that are kept, and breeds from them.
"""

import math
from typing import NamedTuple

from numba.core import types

from fastci._core.calls import call
from fastci._core.compiler import helper
from fastci._core.lanes import at, maximum, minimum, put, where
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.fronts import Fronts, fronts_in
from fastci.evolution._kernels.genes import FLOATS, INDICES
from fastci.evolution._kernels.nearness import padded
from fastci.evolution._kernels.rows import copy_row
from fastci.evolution._kernels.state import Run
from fastci.random import key

CROSS, MUTATE, SELECT, SWEEP = range(4)  # The operators. An algorithm may leave out the last ones.
HEADER = 4  # Of `run.integers`: the population, the offspring, and the lengths of `table` and `own`.

# Those of `fronts.sweep` as `pareto.rank` calls it, so that it is compiled once for both.
_F, _VIOLATIONS = types.Array(types.float64, 2, "C", readonly=True), FLOATS.copy(readonly=True)
SWEEPING = (types.int64, types.int64, _F, _VIOLATIONS, types.int64, INDICES, FLOATS)


class Pool(NamedTuple):
    """The parts of `run.integers` and `run.reals`."""

    size: int
    born: int
    table: Array  # The algorithm's whole numbers.
    own: Array  # Its settings and its memory.
    costs: Array  # Of each row.
    chosen: Array  # The parents' rows.
    kept: Array  # Rows, of which the first `size` survive.
    integers: Array  # Scratch, like `reals`.
    reals: Array


@helper
def pool_of(run: Run) -> Pool:
    integers, reals, rows = run.integers, run.reals, len(run.genes)
    size, born, chosen, costs = integers[0], integers[1], HEADER + integers[2], integers[3]
    kept = chosen + rows - size
    return Pool(
        size,
        born,
        integers[HEADER:chosen],
        reals[:costs],
        reals[costs : costs + rows],
        integers[chosen:kept],
        integers[kept : kept + rows],
        integers[kept + rows :],
        reals[costs + rows :],
    )


@helper
def stream(run: Run, purpose: int) -> Word:
    return key(run.status.seed, 0, run.status.generation, purpose)


@helper
def sort_fronts(run: Run, pool: Pool, n: int, demote: bool) -> Fronts:
    """Rank the first `n` rows, and list them by rank in `pool.kept`. The scratch is all the result's.

    With `demote`, a point that repeats another's values goes behind all that do not, so that copies cannot
    crowd others out.
    """
    call(run.addresses[SWEEP], 0, n, run.objectives[:n], run.violations[:n], n, pool.integers, pool.reals)
    fronts = fronts_in(pool.integers, pool.reals, n)
    count, ranks, starts = fronts.counts[0], fronts.ranks, fronts.scratch
    for rank in range(2 * count + 1):
        put(starts, rank, 0)
    for place in range(n):
        row = at(fronts.order, place)
        behind = demote and (at(fronts.fresh, place) == 0 or at(fronts.levels, row) == math.inf)
        rank = at(ranks, row) + count * behind
        put(ranks, row, rank)
        put(starts, rank + 1, at(starts, rank + 1) + 1)
    for rank in range(2 * count):
        put(starts, rank + 1, at(starts, rank + 1) + at(starts, rank))
    for place in range(n):
        row = at(fronts.order, place)
        slot = at(starts, at(ranks, row))
        put(pool.kept, slot, row)
        put(starts, at(ranks, row), slot + 1)
    return fronts


@helper
def front_end(kept: Ints, ranks: Ints, start: int) -> int:
    """Return where in `kept` the front ends that has a member at `start`."""
    stop = start + 1
    while stop < len(ranks) and at(ranks, at(kept, stop)) == at(ranks, at(kept, start)):
        stop += 1
    return stop


@helper
def extent(F: Floats, rows: Ints, k: int) -> tuple[float, float]:
    """Return the least and the greatest finite value of these rows in one objective."""
    low, high = math.inf, -math.inf
    for row in rows:
        value = at(F, row * F.shape[1] + k)
        value = where(abs(value) < math.inf, value, math.nan)
        low, high = minimum(value, low), maximum(value, high)
    return low, high


@helper
def scale_for(span: float, fallback: float) -> float:
    """Return the factor that makes 1 of the first of the two that is fit for it, or else 1."""
    return 1 / span if 1e-300 < span < 1e300 else 1 / fallback if 1e-300 < fallback < 1e300 else 1.0


@helper
def lay_out(F: Floats, rows: Ints, best: int, points: Floats, columns: Floats) -> None:
    """Write these rows as points and as `nearness`' columns, scaled by the range of the first `best`."""
    m, width = F.shape[1], padded(len(rows))
    for k in range(m):
        (low, high), (lowest, highest) = extent(F, rows[:best], k), extent(F, rows, k)
        scale = scale_for(high - low, highest - lowest)
        for i in range(len(rows)):
            value = at(F, at(rows, i) * m + k) * scale
            put(points, i * m + k, value)
            put(columns, k * width + i, value)
        for i in range(len(rows), width):
            put(columns, k * width + i, math.nan)


@helper
def settle(run: Run, pool: Pool) -> None:
    """Move the kept candidates, and their costs, to the rows of the members that are not kept."""
    n, vacant, entrants, count = run.status.candidates_stop, pool.integers, pool.chosen, 0
    for i in range(pool.size, n):
        put(vacant, count, at(pool.kept, i))
        count += at(pool.kept, i) < pool.size
    entered = i = 0
    while entered < count:
        put(entrants, entered, at(pool.kept, i))
        entered, i = entered + (at(pool.kept, i) >= pool.size), i + 1
    for i in range(count):
        copy_row(run, at(entrants, i), at(vacant, i))
        put(pool.costs, at(vacant, i), at(pool.costs, at(entrants, i)))


@helper
def renew(run: Run) -> None:
    """Let the candidates replace the whole population."""
    start = run.status.candidates_start
    for row in range(start):
        copy_row(run, start + row, row)


@helper
def select(run: Run, pool: Pool, chosen: Ints, word: Word) -> None:
    call(run.addresses[SELECT], pool.costs[: pool.size], chosen, run.settings[SELECT], word)


@helper
def breed(run: Run, pool: Pool) -> None:
    """Make the next candidates from the parents in `pool.chosen`."""
    status, addresses, settings, children = run.status, run.addresses, run.settings, run.genes[pool.size :]
    call(addresses[CROSS], run.genes, pool.chosen, children, run.genome, settings[CROSS], stream(run, CROSS))
    call(addresses[MUTATE], children[: pool.born], run.genome, settings[MUTATE], stream(run, MUTATE))
    status.population_start, status.population_stop = 0, pool.size
    status.candidates_start, status.candidates_stop = pool.size, pool.size + pool.born


@helper
def go_on(run: Run, pool: Pool) -> None:
    """End a step that has set `pool.kept` and the costs of those that are kept."""
    settle(run, pool)
    select(run, pool, pool.chosen, stream(run, SELECT))
    breed(run, pool)
