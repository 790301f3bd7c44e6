"""One generation of particle swarm optimisation. The population is the personal bests.

`flight` gives the layout. After the leaders, `run.integers` has the reach of the ring, or 0 for none.
"""

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at
from fastci._core.typing import Floats
from fastci.evolution._kernels.flight import take_off
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.rows import copy_row
from fastci.evolution._kernels.state import Run


@helper
def _better(values: Floats, violations: Floats, row: int, best: int) -> int:
    wins = beats(at(values, row), at(violations, row), at(values, best), at(violations, best))
    return row if wins else best


@kernel
def step(run: Run) -> None:
    status, values, violations = run.status, run.values, run.violations
    particles = len(values) // 2
    leaders, reach = run.integers[:particles], run.integers[particles]
    for i in range(particles):
        if status.generation == 1 or _better(values, violations, particles + i, i) == i:
            copy_row(run, i, particles + i)
    if reach:
        for i in range(particles):
            best = particles + i
            for distance in range(1, reach + 1):
                before, after = i - distance, i + distance
                best = _better(values, violations, before + particles * (2 if before < 0 else 1), best)
                best = _better(values, violations, after + particles * (after < particles), best)
            leaders[i] = best
    else:
        best, least, least_violation = particles, values[particles], violations[particles]
        for row in range(particles + 1, 2 * particles):
            value, violation = at(values, row), at(violations, row)
            if value >= least and violation >= least_violation:  # The usual case, settled sooner.
                continue
            if beats(value, violation, least, least_violation):
                best, least, least_violation = row, value, violation
        for i in range(particles):
            leaders[i] = best
    take_off(run, particles)
    status.population_start, status.population_stop = particles, 2 * particles
    status.candidates_start, status.candidates_stop = 0, particles
