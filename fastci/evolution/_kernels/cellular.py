"""One generation of a cellular algorithm.

The pool holds the cells and then two children for each. `run.reals` has a cost for each cell, then room for
those of one neighborhood. `run.integers` has two parents for each cell, then each cell's neighbors.
"""

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import kernel
from fastci._core.draws import below
from fastci._core.lanes import at, where
from fastci.evolution._kernels.costs import fill_costs
from fastci.evolution._kernels.rows import best_row, copy_row, row_beats
from fastci.evolution._kernels.state import Run
from fastci.random import bits, key

CROSS, MUTATE, SELECT = range(3)
ELITIST, CHOSEN, PARENTS = range(3)  # In `run.integers`. CHOSEN is 1 if there is a selection to call.


@kernel
def step(run: Run) -> None:
    status, cells = run.status, len(run.genes) // 3
    seed, generation = status.seed, status.generation
    costs, near = run.reals[:cells], run.reals[cells:]
    parents, neighbors = run.integers[PARENTS : PARENTS + 2 * cells], run.integers[PARENTS + 2 * cells :]
    for cell in range(cells * (generation > 1)):
        child = best_row(run, cells + 2 * cell, 2)
        if not (run.integers[ELITIST] and row_beats(run, cell, child)):
            copy_row(run, child, cell)

    fill_costs(run.values, run.violations, costs)
    stream, count = key(seed, 0, generation, SELECT), len(near)
    for cell in range(cells):
        around, mate = neighbors[cell * count :], parents[2 * cell + 1 : 2 * cell + 2]
        if run.integers[CHOSEN]:
            for i in range(count):
                near[i] = at(costs, around[i])
            call(run.addresses[SELECT], near, mate, run.settings[SELECT], bits(stream, cell))
            mate[0] = around[mate[0]]
        else:  # Ties go to the first from a random place, so that a plateau has no drift.
            place = np.int64(below(bits(stream, cell), count))
            best = at(around, place)
            lowest = at(costs, best)
            for _ in range(count - 1):
                place = where(place + 1 < count, place + 1, 0)
                cost = at(costs, at(around, place))
                best, lowest = where(cost < lowest, at(around, place), best), min(cost, lowest)
            mate[0] = best
        parents[2 * cell] = cell

    children, stream = run.genes[cells:], key(seed, 0, generation, CROSS)
    call(run.addresses[CROSS], run.genes, parents, children, run.genome, run.settings[CROSS], stream)
    call(run.addresses[MUTATE], children, run.genome, run.settings[MUTATE], key(seed, 0, generation, MUTATE))
    status.population_start, status.population_stop = 0, cells
    status.candidates_start, status.candidates_stop = cells, 3 * cells
