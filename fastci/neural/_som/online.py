"""Online training: each sample in turn pulls its winner, and the winner's neighbors, towards itself.

A step touches every weight, so memory would set the pace. One pass over the weights therefore serves four
steps: it applies the moves of the last four samples and measures the distances to the next four. Between
passes, Stewart's theorem carries those distances through each move. After w moves by h (x - w),

    |y - w|^2  changes by  h (|y - x|^2 - |y - w|^2 - (1 - h) |x - w|^2).

Up to rounding, that is the plain rule, step for step.
"""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    any_lane,
    at,
    lane_count,
    load,
    mask_bits,
    min_lane,
    minimum,
    put,
    stack_array,
    store,
    trailing_zeros,
    zeros,
)
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.progress import Progress
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.typing import Floats, Ints, Lanes
from fastci.neural._som.frame import Frame, exact_frame
from fastci.neural._som.layout import Map, lay_out, set_pulls
from fastci.neural._som.metrics import ANGULAR, VECTORS
from fastci.neural._som.settings import Settings
from fastci.neural._som.steps import Epochs
from fastci.neural._som.stepwise import take_steps

GROUP = 4  # The steps that share a pass.
_PAIRS = GROUP * GROUP


@helper
def _move(som: Map, block: int, samples: Floats) -> None:
    """Apply a group's pulls to a block of units. `samples[k]` is feature k of the group's samples."""
    lanes, size, stride = lane_count(samples, VECTORS), len(samples), som.pulls.shape[1]
    a, b = load(som.pulls, block * lanes, lanes), load(som.pulls, block * lanes + stride, lanes)
    c, d = (
        load(som.pulls, block * lanes + 2 * stride, lanes),
        load(som.pulls, block * lanes + 3 * stride, lanes),
    )
    if not any_lane(a + b + c + d > 0):
        return
    after_b = (1 - c) * (1 - d)
    a, b, c = a * (1 - b) * after_b, b * after_b, c * (1 - d)  # What the later moves leave of each.
    for k in range(size):
        w, x = load(som.weights, (block * size + k) * lanes, lanes), k * GROUP
        moved = w + a * (at(samples, x) - w) + b * (at(samples, x + 1) - w)
        moved = moved + c * (at(samples, x + 2) - w) + d * (at(samples, x + 3) - w)
        store(som.weights, (block * size + k) * lanes, moved)


@helper
def _squared(gap: Lanes) -> Lanes:
    return gap * gap


@helper
def _measure(som: Map, block: int, samples: Floats) -> None:
    lanes, size, stride = lane_count(samples, VECTORS), len(samples), som.distances.shape[1]
    a = b = c = d = zeros(samples, lanes)
    for k in range(size):
        w, x = load(som.weights, (block * size + k) * lanes, lanes), k * GROUP
        a, b = a + _squared(at(samples, x) - w), b + _squared(at(samples, x + 1) - w)
        c, d = c + _squared(at(samples, x + 2) - w), d + _squared(at(samples, x + 3) - w)
    store(som.distances, block * lanes, a)
    store(som.distances, block * lanes + stride, b)
    store(som.distances, block * lanes + 2 * stride, c)
    store(som.distances, block * lanes + 3 * stride, d)


@helper
def _separate(samples: Floats, separations: Floats) -> None:
    """Find the squared distances within a group, in `_measure`'s order: units on a sample keep their ties."""
    a = b = c = zeros(samples, GROUP)
    for k in range(len(samples)):
        x = load(samples, k * GROUP, GROUP)
        a, b, c = a + _squared(x[1] - x), b + _squared(x[2] - x), c + _squared(x[3] - x)
    store(separations, GROUP, a)
    store(separations, 2 * GROUP, b)
    store(separations, 3 * GROUP, c)


@helper
def _winner(som: Map, step: int, separations: Floats) -> int:
    """Carry one sample's distances through the group's earlier steps, and return the first nearest unit."""
    lanes, width = lane_count(separations, VECTORS), som.distances.shape[1]
    least = zeros(separations, lanes) + np.inf
    for first in range(0, width, lanes):
        distance = load(som.distances, step * width + first, lanes)
        for earlier in range(GROUP - 1):  # A fixed count, so that the loop is unrolled.
            if earlier == step:
                break
            pull = load(som.pulls, earlier * som.pulls.shape[1] + first, lanes)
            own = load(som.distances, earlier * width + first, lanes)
            distance += pull * (at(separations, step * GROUP + earlier) - distance - (own - pull * own))
        store(som.distances, step * width + first, distance)
        least = minimum(distance, least)
    smallest = min_lane(least)
    for first in range(0, width, lanes):
        found = mask_bits(load(som.distances, step * width + first, lanes) == smallest)
        if found:
            return first + trailing_zeros(found)
    return 0


@kernel
def _take_steps(som: Map, groups: Floats, rates: Floats, sigmas: Floats) -> None:
    """Take a step for each rate. `groups` has one to spare at each end. The pulls start and end as 0."""
    mode, separations = flush_subnormals(), stack_array(groups, _PAIRS)
    for group in range(-(-len(rates) // GROUP) + 1):
        for block in range(len(som.weights)):
            _move(som, block, groups[group])
            _measure(som, block, groups[group + 1])
        _separate(groups[group + 1], separations)
        for step in range(GROUP):
            t, pulls = group * GROUP + step, som.pulls[step]
            if t >= len(rates):
                pulls.fill(0)
                continue
            set_pulls(som, pulls, _winner(som, step, separations), at(rates, t), at(sigmas, t))
    restore_subnormals(mode)


@kernel
def _gather(X: Floats, rows: Ints, frame: Frame, out: Floats) -> None:
    """Copy the samples of some steps into the frame."""
    size = X.shape[1]
    for i in range(len(rows)):
        source, target = at(rows, i) * size, i // GROUP * GROUP * size + i % GROUP
        for k in range(size):
            put(out, target + k * GROUP, (at(X, source + k) - at(frame.origin, k)) * frame.scale)


def _take_groups(som: Map, X: Floats, frame: Frame, epochs: Epochs) -> None:
    # A slice takes some 50 ms at most, and its samples stay in the cache.
    total, size = len(epochs), X.shape[1]
    length = round_up(max(8, min(total, 10**9 // som.weights.size, 2**16 // size, 4096)), GROUP)
    groups = aligned_zeros((length // GROUP + 2, size, GROUP), som.weights.dtype)
    with Progress("SOM", total) as progress:
        for start in range(0, total, length):
            steps = epochs(start, stop := min(start + length, total))
            _gather(X, steps.rows, frame, groups[1:])
            _take_steps(som, groups, steps.rates, steps.sigmas)
            progress.reach(stop)


def train_online(X: Floats, weights: Floats, settings: Settings, magnitude: float) -> Floats:
    """Return the weights (units x features) after training on data of values up to `magnitude`."""
    frame, epochs, dtype = exact_frame(weights, magnitude), Epochs(settings, len(X)), weights.dtype
    if settings.metric.kind == ANGULAR:
        frame = frame._replace(origin=np.zeros_like(frame.origin))
    negligible = float(np.finfo(dtype).eps) / 32
    som = lay_out(frame.enter(weights), dtype, settings.grid, settings.neighborhood, negligible, GROUP)
    if settings.metric.is_plain():
        _take_groups(som, X, frame, epochs)
    else:
        take_steps(som, X, frame, settings.metric, epochs, len(epochs), np.arange(len(weights)))
    return frame.leave(som.vectors()).astype(dtype)
