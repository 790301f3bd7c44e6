"""The output functions, and the loss that goes with each."""

import math

import numpy as np

from fastci._core.compiler import helper
from fastci._core.lanes import (
    at,
    convert,
    exp_clamped,
    iota,
    load,
    load_first,
    log_normal,
    max_lane,
    maximum,
    minimum,
    store,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.matmul import line_count
from fastci._core.typing import Floats, Lanes
from fastci.neural._mlp.network import Layer, Task
from fastci.neural._training.units import ACTIVATIONS, EXP, LOGISTIC, SOFTMAX

OUTPUTS = ACTIVATIONS | {"softmax": SOFTMAX, "exp": EXP}


@helper
def is_unit(work: Floats, layer: Layer, first: int) -> Lanes:
    """Return which lanes from `first` on are units, and not padding."""
    return iota(work, line_count(work)) < layer.fan_out - first


@helper
def softmax(work: Floats, first: int, count: int, layer: Layer) -> None:
    """Turn the outputs into probabilities, in `count` workspace rows from the one that starts at `first`.

    Each stage takes all rows, so that the processor overlaps their long chains of operations.
    """
    line, width, stride = line_count(work), layer.width, work.shape[1]
    rows = range(first + layer.outputs, first + layer.outputs + count * stride, stride)
    last, real = width - line, is_unit(work, layer, width - line)
    for row in rows:
        largest = where(real, load(work, row + last, line), -np.inf)
        for place in range(row, row + last, line):
            largest = maximum(largest, load(work, place, line))
        shift = max_lane(largest)
        for place in range(row, row + width, line):
            store(work, place, load(work, place, line) - shift)
    for j in range(0, width, line):
        real = is_unit(work, layer, j)
        for row in rows:
            store(work, row + j, where(real, exp_clamped(load(work, row + j, line)), 0))
    for row in rows:
        total = zeros(work, line)
        for place in range(row, row + width, line):
            total += load(work, place, line)
        scale = convert(1, work) / sum_lanes(total)
        for place in range(row, row + width, line):
            store(work, place, load(work, place, line) * scale)


@helper
def clipped_log(p: Lanes) -> Lanes:
    """Keep a probability one rounding step away from 0 and 1, as scikit-learn does."""
    step = convert(2.0**-23 if convert(1e-60, p) == 0 else 2.0**-52, p)  # The test is for float32.
    return log_normal(minimum(convert(1, p) - step, maximum(step, p)))


@helper
def unit_loss(kind: int, y: Lanes, target: Lanes, n_outputs: int) -> Lanes:
    """Return one output's part of a sample's loss, for any output function but softmax."""
    zero = convert(0, y)
    if kind == LOGISTIC:
        return -clipped_log(where(target == zero, convert(1, y) - y, y))
    if kind == EXP:  # Half the Poisson deviance.
        return where(target == zero, zero, target * math.log(target / y)) - target + y
    return (y - target) * (y - target) * (convert(0.5, y) / convert(n_outputs, y))


@helper
def compare(kind: int, work: Floats, row: int, layer: Layer, task: Task, sample: int) -> float:
    """Write a sample's output errors, and return its loss; both are weighted by its importance.

    With each output function goes the loss whose slope at the net input is output minus target.
    """
    line, importance = line_count(work), at(task.importance, sample)
    outputs, errors = row + layer.outputs, row + layer.errors
    if kind == SOFTMAX:
        label = at(task.targets, sample)
        for j in range(0, layer.width, line):
            y = load(work, outputs + j, line)
            store(work, errors + j, where(iota(work, line) + j == label, y - 1, y) * importance)
        return -importance * clipped_log(at(work, outputs + int(label)))
    losses = zeros(work, line)
    for j in range(0, layer.width, line):
        y, real = load(work, outputs + j, line), is_unit(work, layer, j)
        target = load_first(task.targets, sample * layer.fan_out + j, line, layer.fan_out - j)
        store(work, errors + j, where(real, (y - target) * importance, 0))
        losses += where(real, unit_loss(kind, y, target, layer.fan_out), 0)
    return importance * sum_lanes(losses)
