"""The loop's records for several objectives, where no point is the best.

`status.best_violation` is the population's least violation. Among the members that have it, `best_value` is
the least by which one misses `run.targets` in its worst objective. So `loop` decides when to stop.
"""

import math

from fastci._core.checks import MAX_INT
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import maximum, where
from fastci._core.typing import Floats
from fastci.evolution._kernels.loop import beats, reason_to_stop, take_step
from fastci.evolution._kernels.state import HALFWAY, Run


@helper
def _is_known(values: Floats) -> bool:
    known = True
    for value in values:
        known &= value == value
    return known


@helper
def _covers(run: Run, member: int, candidate: int) -> bool:
    """Return whether a candidate gains no more than the tolerance over a member."""
    ours, theirs, tolerance = run.objectives[member], run.objectives[candidate], run.status.tolerance
    if run.violations[member] > 0 or run.violations[candidate] > 0:
        slack = tolerance if run.violations[candidate] > 0 else 0.0
        return run.violations[member] <= run.violations[candidate] + slack and _is_known(ours)
    covers = True
    for objective in range(len(ours)):
        covers &= ours[objective] <= theirs[objective] + tolerance
    return covers


@helper
def _has_news(run: Run) -> bool:
    status = run.status
    for candidate in range(status.candidates_start, status.candidates_stop):
        member = status.population_start
        while member < status.population_stop and not _covers(run, member, candidate):
            member += 1
        if member == status.population_stop and _is_known(run.objectives[candidate]):
            return True
    return False


@helper
def _keep_best(run: Run) -> None:
    """Turn the candidates' values, and write each objective's best so far into the history."""
    status, count = run.status, len(run.targets)
    start, stop, sign = status.candidates_start, status.candidates_stop, status.sign
    values, violations = run.objectives[start:stop], run.violations[start:stop]
    for objective in range(count):
        place = status.generation * count + objective
        best = sign * run.history[place - count].best if status.generation else math.nan
        for row in range(len(values)):
            value = values[row, objective] = sign * values[row, objective]
            if not value >= best and violations[row] == 0 and _is_known(values[row]):
                best = value
        run.history[place].best = sign * best


@helper
def _keep_means(run: Run) -> None:
    status, count = run.status, len(run.targets)
    values = run.objectives[status.population_start : status.population_stop]
    for objective in range(count):
        total, known = 0.0, 0
        for row in range(len(values)):
            value = values[row, objective]
            total, known = total + where(value == value, value, 0.0), known + (value == value)
        entry = run.history[(status.generation - 1) * count + objective]
        entry.nfev, entry.average = status.evaluations, status.sign * total / known


@kernel
def review(run: Run) -> None:
    """Find how near the population is to the targets, and decide whether to stop."""
    status = run.status
    best, least = math.nan, run.violations[status.population_start]
    for row in range(status.population_start, status.population_stop):
        gap = -math.inf
        for objective in range(len(run.targets)):
            value, target = run.objectives[row, objective], run.targets[objective]
            gap = maximum(where(value == target, 0.0, value - target), gap)  # They may be infinite.
        if beats(gap, run.violations[row], best, least) and _is_known(run.objectives[row]):
            best, least = gap, run.violations[row]
    status.best_value, status.best_violation = best, least
    status.stop = reason_to_stop(status)


@kernel
def advance(run: Run, step: int) -> None:
    """End the generation whose candidates have been scored. `run.history` must have room for it."""
    status = run.status
    status.stop = HALFWAY
    _keep_best(run)
    if status.patience < MAX_INT and _has_news(run):  # It compares pairs, so only where it is asked for.
        status.gain_generation = status.generation + 1
    take_step(run, step)
    _keep_means(run)
    review(run)
