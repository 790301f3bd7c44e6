"""One step of each descent of a gradient search.

The pool holds the descents' points, and then a block for each that still runs: a trial point, and for each
gene one point above it and one below. `run.reals` holds the settings, then a table with a row for each
descent: `HEAD` numbers, the gradient at its point, and the step to its trial. A last row is scratch.
"""

import math

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import load_first, mask_bits, popcount, where
from fastci._core.typing import Floats
from fastci.evolution._kernels.genes import WIDE, clipped, view
from fastci.evolution._kernels.rows import copy_row, row_beats
from fastci.evolution._kernels.state import CONVERGED, Run
from fastci.random import key

RATE, MOMENTUM, TOLERANCE, DIFFERENCE, SETTINGS = range(5)
DESCENTS, RESTARTS, PHASES = range(3)  # In `run.integers`. From PHASES on, one of the next for each descent.
FRESH, MOVING, ENDED, JUMPED = range(4)  # The last is only within a step.
LENGTH, BAR, HEAD = range(3)  # The adaptive rate, and the value that a trial must get below.

_FIRST_STEP = 0.01  # As a share of the range.
_FINEST = 2.0**-50


@helper
def _table(run: Run, descent: int) -> tuple[Floats, Floats, Floats]:
    size = run.genome.size
    row = run.reals[SETTINGS + descent * (HEAD + 2 * size) :]
    return row, row[HEAD : HEAD + size], row[HEAD + size : HEAD + 2 * size]


@helper
def _bounds(run: Run) -> tuple[Floats, Floats]:
    return view(run.genome.low, np.float64), view(run.genome.high, np.float64)


@helper
def _reach(run: Run, x: Floats, gene: int) -> float:
    """Return the distance from a trial to its probes."""
    (low, high), magnitude = _bounds(run), abs(x[gene])
    reach = run.reals[DIFFERENCE] * min(high[gene] - low[gene], max(magnitude, 1.0))
    return float(max(reach, _FINEST * magnitude))


@helper
def _is_probe(x: Floats, probe: Floats, gene: int, reach: float) -> bool:
    """Return whether a row is beside the trial along this gene, as it is unless either was replaced."""
    others = np.int64(0)
    for i in range(0, len(x), WIDE):
        left = len(x) - i
        others += np.int64(
            popcount(mask_bits(load_first(x, i, WIDE, left) != load_first(probe, i, WIDE, left)))
        )
    return others == (x[gene] != probe[gene]) and abs(x[gene] - probe[gene]) <= 2 * reach


@helper
def _differentiate(run: Run, trial: int, gradient: Floats) -> tuple[int, bool]:
    """Find the slopes of the violation, if any, or of the value.

    Return the best row that is no probe, and whether each gene had a probe.
    """
    x, best, whole = view(run.genes, np.float64), trial, True
    heights = run.violations if run.violations[trial] > 0 else run.values
    for gene in range(len(gradient)):
        above, below = trial + 1 + 2 * gene, trial + 2 + 2 * gene
        reach, probed = _reach(run, x[trial], gene), False
        for row in (above, below):
            probe = _is_probe(x[trial], x[row], gene, reach)
            probed |= probe
            if not probe and row_beats(run, row, best):
                best = row
            if not (probe and abs(heights[row]) < math.inf):
                above, below = where(row == above, trial, above), where(row == below, trial, below)
        slope = (heights[above] - heights[below]) / (x[above, gene] - x[below, gene])
        gradient[gene] = where(abs(slope) < math.inf, slope, 0.0)
        whole &= probed
    return best, whole


@helper
def _steepest(run: Run, x: Floats, gradient: Floats) -> tuple[float, float]:
    """Return the largest slope that no bound blocks, per unit and per range of its gene."""
    (low, high), slope, scaled = _bounds(run), 0.0, 0.0
    for gene in range(len(x)):
        if where(gradient[gene] > 0, x[gene] > low[gene], x[gene] < high[gene]):
            slope = max(slope, abs(gradient[gene]))
            scaled = max(scaled, abs(gradient[gene]) * (high[gene] - low[gene]))
    return slope, scaled


@helper
def _spectral_rate(run: Run, descent: int, trial: int, new: Floats) -> float:
    """Return Barzilai and Borwein's rate, with genes measured in their ranges; their two rates take turns."""
    x, (low, high), (head, old, _) = view(run.genes, np.float64), _bounds(run), _table(run, descent)
    steps = products = changes = 0.0
    for gene in range(len(new)):
        moved = x[trial, gene] - x[descent, gene]
        if moved != 0:
            span = high[gene] - low[gene]
            step, change = moved / span, (new[gene] - old[gene]) * span
            steps += step * step
            products += step * change
            changes += change * change
    rate = where(run.status.generation % 2 == 1, steps / products, products / changes)
    return where(0 < rate < math.inf, rate, 4 * head[LENGTH])


@helper
def _judge(run: Run, descent: int, trial: int) -> None:
    """Move to the trial and keep its gradient, or shorten the step."""
    (head, gradient, step), new = _table(run, descent), _table(run, run.integers[DESCENTS])[1]
    phases, value, violation = run.integers[PHASES:], run.values[trial], run.violations[trial]
    best, whole = _differentiate(run, trial, new)
    if best != trial and row_beats(run, best, descent):  # A migrant, or a point from `Search.tell`.
        copy_row(run, best, descent)
        phases[descent] = JUMPED
        return
    fresh = phases[descent] == FRESH or (violation == 0 and run.violations[descent] > 0)
    if fresh:
        head[BAR], step[:] = value, 0
        head[LENGTH] = _FIRST_STEP / _steepest(run, view(run.genes, np.float64)[trial], new)[1]
    elif run.reals[RATE] == 0:
        # The value may rise for a while, below a mean of the earlier ones (Zhang and Hager, 2004).
        if not (value < head[BAR] if violation == 0 else violation < run.violations[descent]):
            head[LENGTH] /= 4
            return
        head[LENGTH], head[BAR] = _spectral_rate(run, descent, trial, new), 0.85 * head[BAR] + 0.15 * value
    copy_row(run, trial, descent)
    copy(new, 0, gradient, 0, len(new))
    phases[descent] = where(whole, MOVING, JUMPED)


@helper
def _go_on(run: Run, descent: int, trial: Floats) -> bool:
    """Write the next trial, and return whether there is any way left to go."""
    x, (low, high) = view(run.genes, np.float64)[descent], _bounds(run)
    (head, gradient, step), rate = _table(run, descent), run.reals[RATE]
    slope, scaled = _steepest(run, x, gradient)
    head[LENGTH], moved, coasting = min(head[LENGTH], 1 / scaled), False, False
    for gene in range(len(x)):
        span = high[gene] - low[gene]
        pull = where(rate > 0, rate * gradient[gene], head[LENGTH] * (gradient[gene] * span) * span)
        coasting |= abs(run.reals[MOMENTUM] * step[gene]) > rate * run.reals[TOLERANCE]
        there = x[gene] + (run.reals[MOMENTUM] * step[gene] - pull)
        trial[gene] = clipped(where(there == there, there, x[gene]), low[gene], high[gene])
        step[gene] = trial[gene] - x[gene]
        moved |= abs(step[gene]) > _FINEST * min(span, abs(x[gene]) + _FINEST * span)
    return moved and (coasting or slope > run.reals[TOLERANCE] or run.violations[descent] > 0)


@helper
def _surround(run: Run, trial: int) -> None:
    x, (low, high), size = view(run.genes, np.float64), _bounds(run), run.genome.size
    for row in range(trial + 1, trial + 1 + 2 * size):
        copy(x, trial * size, x, row * size, size)
    for gene in range(size):
        middle, reach = x[trial, gene], _reach(run, x[trial], gene)
        x[trial + 1 + 2 * gene, gene] = min(middle + reach, high[gene])
        x[trial + 2 + 2 * gene, gene] = max(middle - reach, low[gene])


@kernel
def step(run: Run) -> None:
    status, descents, phases = run.status, run.integers[DESCENTS], run.integers[PHASES:]
    size = run.genome.size
    read = written = descents  # A block is written where it was read, or before.
    for descent in range(descents):
        if status.generation > 1:
            if phases[descent] == ENDED:
                continue
            _judge(run, descent, read)
            read += 1 + 2 * size
        if status.generation == 1 or phases[descent] == JUMPED:
            copy(run.genes, descent * size, run.genes, written * size, size)
            phases[descent] = FRESH
        elif not _go_on(run, descent, view(run.genes, np.float64)[written]):
            phases[descent] = where(run.integers[RESTARTS] > 0, FRESH, ENDED)
            if phases[descent] == ENDED:
                continue
            run.integers[RESTARTS] -= 1
            seed = np.int64(key(status.seed, 0, status.generation, descent))
            call(run.addresses[0], run.genes[written : written + 1], run.genome, seed)
        _surround(run, written)
        written += 1 + 2 * size
    if written == descents:
        copy(run.genes, 0, run.genes, written * size, size)
        status.verdict, written = CONVERGED, written + 1
    status.population_start, status.population_stop = 0, descents
    status.candidates_start, status.candidates_stop = descents, written
