"""Copying and comparing whole rows of a pool: genes, value and violation."""

from fastci._core.compiler import helper
from fastci._core.copying import copy
from fastci._core.lanes import at, put
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.state import Run


@helper
def copy_rows(run: Run, source: int, target: int, count: int) -> None:
    """For one objective. The two ranges must be the same, or apart."""
    width = run.genes.shape[1]
    copy(run.genes, source * width, run.genes, target * width, count * width)
    copy(run.values, source, run.values, target, count)
    copy(run.violations, source, run.violations, target, count)


@helper
def copy_row(run: Run, source: int, target: int) -> None:
    width, count = run.genes.shape[1], run.objectives.shape[1]
    copy(run.genes, source * width, run.genes, target * width, width)
    for objective in range(count):
        put(run.values, target * count + objective, at(run.values, source * count + objective))
    put(run.violations, target, at(run.violations, source))


@helper
def row_beats(run: Run, row: int, other: int) -> bool:
    return beats(run.values[row], run.violations[row], run.values[other], run.violations[other])


@helper
def best_row(run: Run, start: int, count: int) -> int:
    """Return the first of the best among `count` rows."""
    best = start
    for row in range(start + 1, start + count):
        if row_beats(run, row, best):
            best = row
    return best
