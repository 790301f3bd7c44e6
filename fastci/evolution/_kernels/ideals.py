"""What a run along directions remembers: the ideal point, where they start, and a point for each axis."""

import math

from fastci._core.compiler import helper
from fastci._core.lanes import at, maximum, minimum, where
from fastci._core.typing import Floats, Ints
from fastci.evolution._kernels.fronts import level_of
from fastci.evolution._kernels.state import Run


@helper
def _least_level(run: Run, stop: int) -> float:
    least, row = math.inf, 0
    while row < stop and least > 0:
        least, row = min(least, level_of(run.objectives, run.violations, row)), row + 1
    return least


@helper
def _counts(run: Run, row: int, level: float) -> bool:
    """Return whether a row is finite, and has this level, as `fronts` defines it."""
    fit = level_of(run.objectives, run.violations, row) == level
    for k in range(run.objectives.shape[1]):
        fit &= abs(run.objectives[row, k]) < math.inf
    return fit


@helper
def lower_ideal(run: Run, ideal: Floats) -> None:
    """Keep the least finite value of each objective that a feasible candidate has had.

    Until a member is feasible, the rows of least violation stand in.
    """
    start, stop, level = run.status.candidates_start, run.status.candidates_stop, 0.0
    if _least_level(run, start) > 0:
        start, level = 0, _least_level(run, stop)
        for k in range(len(ideal)):
            ideal[k] = math.inf
    for row in range(start, stop):
        for k in range(len(ideal) if _counts(run, row, level) else 0):
            ideal[k] = min(ideal[k], run.objectives[row, k])


@helper
def _off_axis(point: Floats, axis: int, ideal: Floats, scales: Floats) -> float:
    """Return the achievement that is least for the point at the end of an axis."""
    worst = 0.0
    for k in range(len(ideal)):
        gap = minimum((at(point, k) - at(ideal, k)) * at(scales, k), math.inf)
        worst = maximum(worst, where(gap < 1e-3, 0.0, gap) * where(k == axis, 1.0, 1e6))
    return worst


@helper
def keep_extreme(run: Run, rows: Ints, axis: int, ideal: Floats, scales: Floats, extreme: Floats) -> None:
    """Let the feasible row that is nearest to the end of an axis replace `extreme`, if it is nearer."""
    least = _off_axis(extreme, axis, ideal, scales)
    for row in rows:
        achievement = _off_axis(run.objectives[row], axis, ideal, scales)
        if achievement < least and _counts(run, row, 0.0):
            least = achievement
            for k in range(len(ideal)):
                extreme[k] = run.objectives[row, k]
