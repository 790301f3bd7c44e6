"""One generation of the genetic algorithm with any of its options. `ga` is the quicker step for none.

The population stays in the pool's first rows, and the children follow. Survivors take the vacant rows.
`run.integers` has the header below, the chosen parents, and a count for each row of the pool. `run.reals` has
the penalty, two numbers for each row, and last an equal share of memory for each scaling.
"""

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import at, load_first, mask_bits, put, trailing_zeros, where
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.costs import cost_of, fill_costs
from fastci.evolution._kernels.ga import CROSS, MUTATE, SELECT
from fastci.evolution._kernels.ga_survival import Sizes
from fastci.evolution._kernels.genes import ONE, WIDE
from fastci.evolution._kernels.state import Run
from fastci.random import key

SURVIVE, FIRST_SCALING = 3, 4  # Among the operators. The header has the places of the others, or 0.
POPULATION, ELITE, GROUP, BORN, DRAWN, SCALINGS, WINDOW, DISTANCE, REPAIR, HEADER = range(10)
REPAIRING = 4  # The purpose of a repair's key.


@helper(inline=False)
def _rate(values: Floats, violations: Floats, penalty: float, costs: Floats) -> None:
    if penalty == 0:
        fill_costs(values, violations, costs)
    else:
        for row in range(len(costs)):
            costs[row] = cost_of(values[row] + penalty * violations[row])


@helper
def _move_in(genes: Array, values: Floats, violations: Floats, counts: Ints, n: int, vacant: Floats) -> None:
    """Copy each row as often as its count says, less once if it is in the population already."""
    for row in range(n):
        counts[row] -= 1
    found = 0
    for start in range(0, n, WIDE):
        marks = mask_bits(load_first(counts, start, WIDE, n - start) < 0)
        while marks:
            put(vacant, found, start + np.int64(trailing_zeros(marks)))
            found, marks = found + 1, marks & (marks - ONE)
    for start in range(0, len(counts), WIDE):
        marks = mask_bits(load_first(counts, start, WIDE, len(counts) - start) > 0)
        while marks:
            row, marks = np.uint64(start) + trailing_zeros(marks), marks & (marks - ONE)
            for _ in range(counts[row]):
                found -= 1
                target = np.uint64(at(vacant, found))
                copy(genes[row], 0, genes[target], 0, genes.shape[1])
                values[target], violations[target] = values[row], violations[row]


@kernel
def step(run: Run) -> None:
    status, genes, addresses, settings, header = (
        run.status,
        run.genes,
        run.addresses,
        run.settings,
        run.integers,
    )
    seed, generation, rows, penalty = status.seed, status.generation, len(genes), run.reals[0]
    n, born, drawn, window = header[POPULATION], header[BORN], header[DRAWN], header[WINDOW]
    chosen, counts = header[HEADER : HEADER + rows - n], header[HEADER + rows - n :][: n + born]
    costs, work, memory = run.reals[1:][: n + born], run.reals[1 + rows :], run.reals[1 + 2 * rows :]
    crowd = genes, run.genome, addresses[header[DISTANCE]]

    if status.candidates_start > 0:
        _rate(run.values, run.violations, penalty, costs)
        for row in range(len(counts)):
            counts[row] = 0
        sizes, stream = Sizes(n, header[ELITE], header[GROUP]), key(seed, 0, generation, SURVIVE)
        call(addresses[SURVIVE], costs, counts, work, chosen, sizes, crowd, stream)
        _move_in(genes, run.values, run.violations, counts, n, work)

    costs, children = costs[:n], genes[n:]
    _rate(run.values, run.violations, penalty, costs)
    for i in range(header[SCALINGS]):
        call(
            addresses[FIRST_SCALING + i],
            costs,
            settings[FIRST_SCALING + i],
            generation,
            memory[i * window :],
            crowd,
        )
    call(addresses[SELECT], costs, chosen[:drawn], settings[SELECT], key(seed, 0, generation, SELECT))
    chosen[-1] = where(drawn < len(chosen), chosen[0], chosen[-1])
    stream = key(seed, 0, generation, CROSS)
    call(addresses[CROSS], genes, chosen, children, run.genome, settings[CROSS], stream)
    call(addresses[MUTATE], children[:born], run.genome, settings[MUTATE], key(seed, 0, generation, MUTATE))
    if header[REPAIR]:
        stream = key(seed, 0, generation, REPAIRING)
        call(addresses[header[REPAIR]], children[:born], run.genome, settings[header[REPAIR]], stream)
    status.population_start, status.population_stop = 0, n
    status.candidates_start, status.candidates_stop = n, n + born
