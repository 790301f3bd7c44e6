"""SciPy's rules round the trials of `fastci.evolution.DE`: who is evaluated, who survives, and when to stop.

A run goes in turns, each for some members: a whole generation where updating is deferred, and one member
where it is immediate. The best member is in row 0.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype
from numba.core import types

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.genes import FLOATS, INDICES, view
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.trials import breed, dither
from fastci.random import key

# The phases from one call of the objective to the next. Python may come between them, or breed by itself.
ACCEPT, BREED, PRESENT, SIFT = 1, 2, 4, 8
ALL_PHASES = 15

STATUS = np.dtype(
    [
        *((name, np.int64) for name in ("seed", "width", "generation", "first", "last", "feasible")),
        *((name, np.float64) for name in ("least_weight", "most_weight", "tol", "atol", "mean", "deviation")),
        ("converged", np.int64),
        ("key", np.uint64),  # Of this generation's trials.
    ]
)


class Conditions(NamedTuple):
    """The components of all constraints: `lower <= levels + matrix @ x <= upper`, with a sparse matrix."""

    row_starts: Ints
    columns: Ints
    entries: Floats
    lower: Floats
    upper: Floats
    levels: Floats  # What the functions give for each point of the turn; 0 in linear components.
    compiled: Ints  # For each compiled function, its address and its first and last component.


class State(NamedTuple):
    """A run. `x`, `values`, `excess` and `violations` have the members' rows, and then their trials'."""

    status: Any  # One record of STATUS.
    x: Floats  # Whole-number genes are rounded only in `points`.
    values: Floats
    excess: Floats  # Of each component of the constraints.
    violations: Floats  # The sum of those.
    points: Floats  # The turn's trials as functions see them; once sifted, only the feasible ones.
    scores: Floats  # Of `points`.
    low: Floats
    high: Floats
    pivots: Floats  # See `Box.pivots`.
    whole: Ints  # The genes that are whole numbers.
    recipe: Ints
    leaders: Ints
    weights: Floats
    rates: Floats
    conditions: Conditions


_TABLE = types.float64[:, ::1]
_CONDITIONS = types.NamedTuple(
    (INDICES, INDICES, FLOATS, FLOATS, FLOATS, _TABLE, types.int64[:, ::1]), Conditions
)
_ROWS, _RECIPE = (_TABLE, FLOATS, _TABLE, FLOATS, _TABLE, FLOATS), (INDICES, INDICES, FLOATS, FLOATS)
_BOX = FLOATS, FLOATS, FLOATS, INDICES

_STATE = types.NamedTuple((from_dtype(STATUS), *_ROWS, *_BOX, *_RECIPE, _CONDITIONS), State)

# The parameters of what is called by address.
PROCEED = (_STATE, types.int64)
LEVELS = (_TABLE, _TABLE, types.int64, types.int64)


@functools.lru_cache(maxsize=256)
def leveller(function: Any) -> Any:
    """Wrap the compiled function of a constraint."""

    @kernel(allocates=True)
    def fill_levels(points: Floats, levels: Floats, first: int, last: int) -> None:
        for row in range(len(points)):
            result = np.asarray(function(points[row].copy()))
            if result.size != last - first:
                raise RuntimeError("An array returned from a Constraint has the wrong shape.")
            for i, level in enumerate(result.flat):
                levels[row, first + i] = level

    return fill_levels


@kernel
def fill_excess(points: Floats, conditions: Conditions, excess: Floats) -> None:
    """Write how far each point is outside each component's bounds. NaN is infinitely far."""
    row_starts, columns, entries, lower, upper, levels, compiled = conditions
    for i in range(len(compiled)):
        call(compiled[i, 0], points, levels, compiled[i, 1], compiled[i, 2])
    for row in range(len(points)):
        for j in range(len(lower)):
            level = levels[row, j]
            for entry in range(row_starts[j], row_starts[j + 1]):
                level += entries[entry] * points[row, columns[entry]]
            under = lower[j] - level if level < lower[j] else 0.0
            over = level - upper[j] if level > upper[j] else 0.0
            excess[row, j] = under + over if level == level else math.inf


@helper
def _breed(state: State) -> None:
    status = state.status
    if status.first == 0:
        dither(
            state.weights, status.least_weight, status.most_weight, key(status.seed, 0, status.generation, 1)
        )
        status.key = key(status.seed, 0, status.generation, 0)
    breed(
        status.first, status.last, state.x, state.low, state.high, state.recipe, state.leaders, state.weights,
        state.rates, status.key,
    )  # fmt: skip


@helper
def _coarsen(first: int, last: int, x: Floats, low: Floats, high: Floats, pivots: Floats) -> None:
    """Give the genes that are nearer to 0 than their pivot its last place."""
    for row in range(first, last):
        for gene in range(x.shape[1]):
            value = x[row, gene]
            pivot = math.copysign(pivots[gene], value)
            value = (value + pivot) - pivot if abs(value) < pivots[gene] else value
            value = low[gene] if value < low[gene] else value
            x[row, gene] = high[gene] if value > high[gene] else value


@helper
def _present(state: State) -> None:
    status, x, points, size = state.status, state.x, state.points, state.x.shape[1]
    first, last, population = status.first, status.last, len(state.weights)
    if status.generation >= 0:
        _coarsen(population + first, population + last, x, state.low, state.high, state.pivots)
    copy(x, (population + first) * size, points, 0, (last - first) * size)
    for gene in state.whole:
        for row in range(last - first):
            points[row, gene] = np.rint(points[row, gene])


@helper
def _sift(state: State) -> None:
    """Judge the turn's trials by the constraints, and keep the points of those that are feasible."""
    status, points, size = state.status, state.points, state.x.shape[1]
    start, count, kept = len(state.weights) + status.first, status.last - status.first, 0
    if len(state.conditions.lower):
        fill_excess(points[:count], state.conditions, state.excess[start:])
    for row in range(count):
        total = 0.0
        for excess in state.excess[start + row]:
            total += excess
        state.violations[start + row] = total
        if total == 0 and kept < row:
            copy(points, row * size, points, kept * size, size)
        kept += total == 0
    status.feasible = kept


@helper
def _displaces(row: int, other: int, values: Floats, violations: Floats, excess: Floats) -> bool:
    """Compare by Lampinen's rule: an infeasible point must be no worse in any component. NaN loses."""
    if violations[row] == 0:
        return violations[other] > 0 or values[row] <= values[other] or values[other] != values[other]
    for j in range(excess.shape[1]):
        if excess[row, j] > excess[other, j]:
            return False
    return True


@helper
def _swap(rows: Floats, other: int) -> None:
    for j in range(rows.shape[1]):
        rows[0, j], rows[other, j] = rows[other, j], rows[0, j]


@helper(inline=False)
def _promote_best(population: int, x: Floats, values: Floats, violations: Floats, excess: Floats) -> None:
    best = 0
    for row in range(population):
        if beats(values[row], violations[row], values[best], violations[best]):
            best = row
    values[0], values[best] = values[best], values[0]
    violations[0], violations[best] = violations[best], violations[0]
    _swap(x, best)
    _swap(excess, best)


@helper(reorder=True)
def _moments(values: Floats) -> tuple[float, float]:
    """Return the mean and the deviation. That of equal values is exactly 0."""
    total = squares = 0.0
    for row in range(len(values)):
        total += values[row] - values[0] if values[row] != values[0] else 0.0
    mean = values[0] + total / len(values)
    for row in range(len(values)):
        squares += (values[row] - mean) ** 2
    return mean, math.sqrt(squares / len(values))


@helper
def _accept(state: State) -> None:
    """End the turn whose feasible points have been scored."""
    status, x, values, violations, excess = (
        state.status,
        state.x,
        state.values,
        state.violations,
        state.excess,
    )
    population, scored, leads = len(state.weights), 0, False
    for member in range(status.first, status.last):
        trial = population + member
        values[trial] = state.scores[scored] if violations[trial] == 0 else math.inf
        scored += violations[trial] == 0
        if _displaces(trial, member, values, violations, excess):
            values[member], violations[member] = values[trial], violations[trial]
            copy(x[trial], 0, x[member], 0, x.shape[1])
            copy(excess[trial], 0, excess[member], 0, excess.shape[1])
            leads = _displaces(member, 0, values, violations, excess)
    if leads or status.last == population:
        _promote_best(population, x, values, violations, excess)
    if status.last == population:
        status.mean, status.deviation = _moments(values[:population])
        status.generation += 1
        close = status.deviation <= status.atol + status.tol * abs(status.mean)
        status.converged = status.generation > 0 and close and status.deviation < math.inf
    status.first = status.last if status.last < population else 0
    status.last = status.first + status.width


@kernel
def proceed(state: State, phases: int) -> None:
    if phases & ACCEPT:
        _accept(state)
    if phases & BREED:
        _breed(state)
    if phases & PRESENT:
        _present(state)
    if phases & SIFT:
        _sift(state)


@kernel
def run_turns(
    count: int, state: State, objective: int, proceed: int, arguments: tuple[Any, ...], scratch: Array
) -> int:
    """Take `count` turns, or fewer if the run converges, and return the number of evaluations.

    Where `objective` is 0, stop before the first turn that needs it.
    This is compiled for each type of `arguments`, so it holds no more than the calls.
    """
    status, cells, evaluations = state.status, view(state.points, np.uint64), 0
    for _ in range(count):
        if status.feasible:
            if not objective:
                break
            call(objective, 0, status.feasible, cells, state.scores, arguments, scratch)
            evaluations += status.feasible
        call(proceed, state, ALL_PHASES)
        if status.converged:
            break
    return evaluations
