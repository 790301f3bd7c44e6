"""One generation of NSGA-II. A cost is the rank, plus up to a half for being crowded."""

from fastci._core.compiler import kernel
from fastci._core.lanes import at, put
from fastci.evolution._kernels.fronts import crowd
from fastci.evolution._kernels.ordering import sort_rows
from fastci.evolution._kernels.pareto_pool import SWEEP, front_end, go_on, pool_of, sort_fronts, stream
from fastci.evolution._kernels.state import Run
from fastci.random import shuffle


@kernel
def step(run: Run) -> None:
    pool = pool_of(run)
    fronts, start, stop = sort_fronts(run, pool, run.status.candidates_stop, True), 0, 0
    while stop < pool.size:
        start, stop = stop, front_end(pool.kept, fronts.ranks, stop)
        crowd(run.objectives, pool.kept[start:stop], pool.costs, fronts.scratch)
        for row in pool.kept[start:stop]:
            put(pool.costs, row, at(fronts.ranks, row) + 1 / (2 + at(pool.costs, row)))
    if stop > pool.size:
        shuffle(stream(run, SWEEP), pool.kept[start:stop])  # Or ties would all go against one end.
        sort_rows(pool.kept[start:stop], pool.costs, 0, 1, fronts.scratch)
    go_on(run, pool)
