"""The loop that every algorithm shares: score the candidates, keep the records, call the algorithm's step.

A step reads the scored candidates, says which rows now form the population, and writes the next candidates.
"""

import math
from typing import Any

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels.genes import round_whole
from fastci.evolution._kernels.state import (
    EVALUATIONS,
    EXHAUSTED,
    GENERATIONS,
    HALFWAY,
    RUNNING,
    STALL,
    TARGET,
    Run,
)
from fastci.random import key

ROUNDING = -1  # The purpose of the draws that round whole genes.


@helper
def beats(value: float, violation: float, other: float, other_violation: float) -> bool:
    """Compare by Deb's rule: the smaller violation wins, then the smaller value. NaN loses to all."""
    wins = violation < other_violation or (violation == other_violation and value < other)
    return value == value and (wins or other != other)


@helper
def keep_best(run: Run) -> None:
    status = run.status
    start, stop, sign = status.candidates_start, status.candidates_stop, status.sign
    values, violations = run.values[start:stop], run.violations[start:stop]
    for row in range(len(values)):
        values[row] *= sign
    winner, best, best_violation = -1, status.best_value, status.best_violation
    if status.generation == 0:  # There is a best point even if all values are NaN.
        winner, best, best_violation = 0, values[0], violations[0]
    for row in range(len(values)):
        if values[row] >= best and violations[row] >= best_violation:  # The usual case, settled sooner.
            continue
        if beats(values[row], violations[row], best, best_violation):
            winner, best, best_violation = row, values[row], violations[row]
    if winner >= 0:
        status.best_value, status.best_violation = best, best_violation
        copy(run.genes[start + winner], 0, run.best, 0, run.genes.shape[1])


@helper(reorder=True)
def _mean(values: Floats) -> float:
    """Return the mean of those that are not NaN."""
    total, count = 0.0, 0
    for row in range(len(values)):
        known = values[row] == values[row]
        total += values[row] if known else 0.0
        count += known
    return total / count


@helper
def _note_gain(status: Any) -> None:
    if status.best_violation > 0:  # Until the best is feasible, the tolerance applies to its violation.
        value, violation = math.inf, status.best_violation + status.tolerance
    else:
        value, violation = status.best_value + status.tolerance, 0.0
    if status.best_value == status.best_value and beats(
        value, violation, status.gain_value, status.gain_violation
    ):
        status.gain_generation = status.generation
        status.gain_value, status.gain_violation = status.best_value, status.best_violation


@helper
def reason_to_stop(status: Any) -> int:
    if status.best_violation == 0 and status.best_value <= status.target:
        return TARGET
    if status.verdict == EXHAUSTED:
        return EXHAUSTED
    if status.generation - status.gain_generation >= status.patience:
        return STALL
    if status.generation >= status.max_generations:
        return GENERATIONS
    if status.evaluations + status.candidates_stop - status.candidates_start > status.max_evaluations:
        return EVALUATIONS
    return status.verdict  # Last, because a `Search` may pass over it, and over nothing else.


@helper
def decide_stop(status: Any) -> None:
    """End a generation whose best, counts and next candidates are in `status`."""
    _note_gain(status)
    status.stop = reason_to_stop(status)


@kernel
def review(run: Run) -> None:
    """Decide again, for a run that was stored under limits that may have been others."""
    run.status.stop = reason_to_stop(run.status)


@helper
def take_step(run: Run, step: int) -> None:
    """Count the scored candidates, and make the next ones."""
    status = run.status
    status.evaluations += status.candidates_stop - status.candidates_start
    status.generation += 1
    call(step, run)
    if len(run.genome.whole):
        candidates = run.genes[status.candidates_start : status.candidates_stop]
        round_whole(candidates, run.genome, key(status.seed, 0, status.generation, ROUNDING))


@kernel
def advance(run: Run, step: int) -> None:
    """End the generation whose candidates have been scored. `run.history` must have room for it."""
    status = run.status
    status.stop = HALFWAY
    keep_best(run)
    take_step(run, step)
    entry = run.history[status.generation - 1]
    entry.nfev, entry.best = status.evaluations, status.sign * status.best_value
    entry.average = status.sign * _mean(run.values[status.population_start : status.population_stop])
    decide_stop(status)


@kernel
def run_generations(
    count: int, run: Run, addresses: tuple[int, int, int, int], arguments: tuple[Any, ...], points: Array
) -> None:
    """Score and advance `count` times, or until the run stops.

    This is compiled for each type of `arguments`, so it holds no more than the calls. `addresses` are those
    of the objective, the constraints or 0, `advance`, and the step.
    """
    objective, constraints, advance, step = addresses
    for _ in range(count):
        start, stop = run.status.candidates_start, run.status.candidates_stop
        call(objective, start, stop, run.genes, run.values, arguments, points)
        if constraints:
            call(constraints, start, stop, run.genes, run.violations, arguments, points)
        call(advance, run, step)
        if run.status.stop != RUNNING:
            return
