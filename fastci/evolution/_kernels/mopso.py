"""One generation of a swarm with several objectives. The population is the archive.

`flight` gives the layout; the archive lies between the positions and the personal bests. After the leaders,
`run.integers` has scratch of twice the rows of positions and archive. After the table, `run.reals` has
scratch for those rows as `nearness` lays them out.
"""

import math

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci.evolution._kernels.archives import admit
from fastci.evolution._kernels.flight import LEADERS, MUTATION, take_off
from fastci.evolution._kernels.fronts import dominates
from fastci.evolution._kernels.nearness import padded
from fastci.evolution._kernels.rows import copy_row
from fastci.evolution._kernels.state import Run
from fastci.random import key

CHOOSE, PRUNE, MUTATE = range(1, 4)  # The operators after flight.


@helper
def _remember(run: Run, particles: int, newest: bool) -> None:
    F, violations = run.objectives, run.violations
    for i in range(particles):
        own = len(F) - particles + i
        winner, loser = (own, i) if newest else (i, own)
        wins = dominates(F[winner], violations[winner], F[loser], violations[loser])
        if wins != newest or run.status.generation == 1:
            copy_row(run, i, own)


@helper
def _archive(run: Run, particles: int, epsilon: float) -> int:
    """Take the positions into the archive, and return its new size."""
    F, violations, status = run.objectives, run.violations, run.status
    rows, m = len(F) - particles, F.shape[1]
    kept, taken = run.integers[particles:][:rows], run.integers[particles + rows :]
    cells = run.reals[len(run.reals) - m * padded(rows) :]
    for i in range(len(cells)):
        cells[i] = math.nan
    columns, stop = cells.reshape(m, padded(rows)), status.population_stop if status.generation > 1 else 0
    count = admit(particles, stop, F, violations, 0.0, kept, 0, columns)
    count = admit(0, particles, F, violations, epsilon, kept, count, columns)
    if count > rows - particles:
        call(run.addresses[PRUNE], F, kept[:count], rows - particles)
        count = rows - particles
    for row in range(rows):
        taken[row] = 0
    for row in kept[:count]:
        taken[row] = 1
    free = particles
    for row in kept[:count]:  # Members that lie within the new archive stay, and others fill the holes.
        if not particles <= row < particles + count:
            while taken[free]:
                free += 1
            copy_row(run, row, free)
            free += 1
    return count


@kernel
def step(run: Run) -> None:
    status, addresses, settings = run.status, run.addresses, run.settings
    particles, newest, epsilon = int(settings[PRUNE, 0]), settings[PRUNE, 1] > 0, settings[PRUNE, 2]
    _remember(run, particles, newest)
    count = _archive(run, particles, epsilon)
    leaders, stream = run.integers[:particles], key(status.seed, 0, status.generation, LEADERS)
    archive, swarm = run.objectives[particles : particles + count], run.objectives[:particles]
    call(addresses[CHOOSE], archive, swarm, leaders, settings[CHOOSE], stream)
    for i in range(particles):
        leaders[i] += particles
    take_off(run, particles)
    stream = key(status.seed, 0, status.generation, MUTATION)
    call(addresses[MUTATE], run.genes[:particles], run.genome, settings[MUTATE], stream)
    status.population_start, status.population_stop = particles, particles + count
    status.candidates_start, status.candidates_stop = 0, particles
