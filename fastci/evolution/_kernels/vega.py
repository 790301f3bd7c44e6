"""One generation of the vector evaluated genetic algorithm. `pool.own` is scratch for one objective."""

import math

from fastci._core.compiler import kernel
from fastci.evolution._kernels.costs import fill_costs
from fastci.evolution._kernels.fronts import level_of
from fastci.evolution._kernels.pareto_pool import SELECT, breed, pool_of, renew, select, stream
from fastci.evolution._kernels.state import Run
from fastci.random import bits, shuffle


@kernel
def step(run: Run) -> None:
    renew(run)
    pool, F, word = pool_of(run), run.objectives, stream(run, SELECT)
    m, count = F.shape[1], len(pool.chosen)
    for part in range(m):
        k = (part + run.status.generation) % m  # The objectives take turns to get the odd parents.
        chosen = pool.chosen[part * count // m : (part + 1) * count // m]
        if len(chosen) == 0:
            continue
        for row in range(pool.size):
            pool.own[row] = F[row, k] if level_of(F, run.violations, row) < math.inf else math.nan
        fill_costs(pool.own, run.violations, pool.costs[: pool.size])
        select(run, pool, chosen, bits(word, part))
    shuffle(bits(word, m), pool.chosen)
    breed(run, pool)
