"""Scoring candidates on data or on a plant.

A model is a *writer*, `write(model, cells, code, counts, scratch)`, which is called by address. It turns a
candidate's cells into a routine for the fuzzy machine, in a copy of the trial's `code`. The routine leaves 1
in the register `MISSING` where no rule fires.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.export import as_pointer
from fastci._core.lanes import (
    at,
    bitcast,
    load,
    max_lane,
    maximum,
    put,
    splat,
    stack_array,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import FIRST_INPUT, MISSING, ONE, fetch, keep, run_routine
from fastci.fuzzy._kernels.plants import advance

ERROR, RULES, SETS, UNCOVERED = range(4)  # What is counted of a candidate.
SQUARED, ABSOLUTE, GREATEST, LOGISTIC_LOSS, WRONG_SIGN, SOFTMAX_LOSS, WRONG_WINNER = range(7)


class Trial(NamedTuple):
    """What a scorer needs. It crosses the loop as a plain tuple."""

    writer: int  # The addresses of the writer, and of its model.
    model: int
    code: Ints
    words: int  # The room that a routine may need, like the next two.
    registers: int
    scratch: int
    inputs: int
    outputs: Ints  # Their registers.
    objectives: Ints
    penalty: float  # For each rule.
    breaks_ties: bool  # Whether fewer rules win where the errors are equal.
    table: Floats  # Data as (block, inputs + targets + share, row), or starts as (1, episode, state).
    loss: int
    plant: tuple[int, int]
    steps: int
    failure_cost: float


@helper
def _softmax_loss(trial: Trial, block: Floats, registers: Floats, zero: Lanes) -> Lanes:
    top, total, right = splat(-math.inf, zero), zero, zero
    for output in trial.outputs:
        top = maximum(top, fetch(registers, output, zero))
    for j in range(len(trial.outputs)):
        net = fetch(registers, trial.outputs[j], zero) - top
        total += math.exp(net)
        right += net * fetch(block, trial.inputs + j, zero)
    return math.log(total) - right


@helper
def _wrong_winner(trial: Trial, block: Floats, registers: Floats, zero: Lanes) -> Lanes:
    top, right = splat(-math.inf, zero), zero
    for j in range(len(trial.outputs)):
        net = fetch(registers, trial.outputs[j], zero)
        top, right = maximum(top, net), where(net > top, fetch(block, trial.inputs + j, zero), right)
    return 1.0 - right


@helper
def _loss(trial: Trial, block: Floats, registers: Floats, zero: Lanes) -> Lanes:
    """Return each row's loss: the mean over the outputs, or their greatest."""
    loss, total = trial.loss, zero
    if loss == SOFTMAX_LOSS:
        return _softmax_loss(trial, block, registers, zero)
    if loss == WRONG_WINNER:
        return _wrong_winner(trial, block, registers, zero)
    for j in range(len(trial.outputs)):
        y, target = fetch(registers, trial.outputs[j], zero), fetch(block, trial.inputs + j, zero)
        if loss == SQUARED:
            total += (y - target) * (y - target)
        elif loss == ABSOLUTE:
            total += abs(y - target)
        elif loss == GREATEST:
            total = maximum(total, where(y == y, abs(y - target), math.inf))
        elif loss == LOGISTIC_LOSS:
            total += maximum(y, zero) - target * y + math.log1p(math.exp(-abs(y)))
        else:
            total += where(y > 0, 1.0 - target, target)
    return total if loss == GREATEST else total * (1 / len(trial.outputs))


@helper
def on_data(trial: Trial, code: Ints, registers: Floats, room: Floats, zero: Lanes) -> tuple[float, float]:
    """Return the error, and the share of rows in which no rule fires."""
    error = uncovered = zero
    for index in range(len(trial.table)):
        block = trial.table[index]
        for j in range(trial.inputs):
            keep(registers, FIRST_INPUT + j, fetch(block, j, zero))
        run_routine(code, 0, registers)
        share = load(block, block.size - len(zero), zero)
        loss = where(share > 0, _loss(trial, block, registers, zero), zero)
        error = maximum(error, loss) if trial.loss == GREATEST else error + share * loss
        uncovered += share * fetch(registers, MISSING, zero)
    return max_lane(error) if trial.loss == GREATEST else sum_lanes(error), sum_lanes(uncovered)


@helper
def on_plant(trial: Trial, code: Ints, registers: Floats, room: Floats, zero: Lanes) -> tuple[float, float]:
    """Return the mean cost, and the share of steps in which no rule fires. A lane is an episode."""
    starts, width = trial.table[0], len(zero)
    size, total, lost, uncovered, taken = starts.shape[1], 0.0, 0.0, 0.0, 0
    action, running = room[width * size :], stack_array(np.int64, zero)
    for first in range(0, len(starts), width):
        count = min(width, len(starts) - first)
        for lane in range(count):
            running[lane] = lane
            for j in range(size):
                put(room, lane * size + j, starts[first + lane, j])
        for step in range(trial.steps):
            for i in range(count):
                for j in range(trial.inputs):
                    put(registers, (FIRST_INPUT + j) * width + i, at(room, at(running, i) * size + j))
            run_routine(code, 0, registers)
            left = 0
            for i in range(count):
                state, known = room[running[i] * size : (running[i] + 1) * size], True
                for j in range(trial.inputs):
                    known &= at(state, j) == at(state, j)
                for j in range(len(action)):
                    put(action, j, at(registers, at(trial.outputs, j) * width + i) if known else math.nan)
                uncovered += at(registers, MISSING * width + i)
                cost = advance(trial.plant, state, action)
                if cost == math.inf:
                    lost += trial.steps - step
                else:
                    running[left], left, total = running[i], left + 1, total + cost
            taken, count = taken + count, left
            if count == 0:
                break
    return (total + trial.failure_cost * lost) / len(starts), uncovered / taken


@helper
def raised(value: float, places: int) -> float:
    """Return the float that lies so many places above a finite one."""
    if not math.isfinite(value):
        return value
    size = bitcast(abs(value), np.int64)
    rank = (-size if value < 0 else size) + places
    return math.copysign(bitcast(abs(rank), np.float64), float(rank))


@functools.cache
def scorer(measure: Callable[..., tuple[float, float]], width: int) -> Callable[..., None]:
    """Return the kernel of a built-in problem, for `on_data` or `on_plant`."""

    @helper
    def score_one(trial: Trial, cells: Array, out: Floats, code: Ints, rooms: tuple[Floats, ...]) -> None:
        registers, scratch, room = rooms
        counts, zero = stack_array(np.float64, 4), zeros(registers, width)
        counts[RULES] = counts[SETS] = 0
        keep(registers, ONE, splat(1.0, zero))
        call(trial.writer, as_pointer(trial.model), cells, code, counts, scratch)
        error, counts[UNCOVERED] = measure(trial, code, registers, room, zero)
        error += trial.penalty * counts[RULES]
        counts[ERROR] = raised(error, int(counts[RULES])) if trial.breaks_ties else error
        for i in range(len(out)):
            out[i] = counts[trial.objectives[i]]

    @kernel(allocates=True)
    def score(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
        trial = Trial(*arguments)
        code, registers = np.empty(trial.words, np.int64), np.zeros(trial.registers * width + 8)
        for i in range(len(trial.code)):
            code[i] = trial.code[i]
        aligned = registers[-np.int64(registers.ctypes.data) % 64 // 8 :]
        room = np.zeros(width * trial.table.shape[2] + len(trial.outputs))
        rooms, each = (aligned, np.zeros(trial.scratch), room), len(trial.objectives)
        for row in range(start, stop):
            score_one(trial, genes[row], out[row * each : (row + 1) * each], code, rooms)

    return score
