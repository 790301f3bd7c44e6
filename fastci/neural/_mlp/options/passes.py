"""The forward and backward passes of a network with `Extras`. See `layout` for what a row holds."""

import math

import numpy as np

from fastci import random
from fastci._core.compiler import helper
from fastci._core.draws import GAMMA, gaussian, mix, unit
from fastci._core.lanes import (
    any_lane,
    at,
    convert,
    iota,
    load,
    mask_bits,
    max_lane,
    maximum,
    put,
    splat,
    store,
    trailing_zeros,
    where,
    zeros,
)
from fastci._core.matmul import line_count, matrix, multiply
from fastci._core.typing import Floats, Ints, Lanes, Word
from fastci.neural._mlp.network import Layer, Network, Samples
from fastci.neural._mlp.options.layout import AVERAGED, NORM_EPSILON, SEED, SEEN, Extras, Plan
from fastci.neural._mlp.outputs import is_unit, softmax
from fastci.neural._mlp.passes import net_inputs, take_inputs
from fastci.neural._training.units import SOFTMAX, activate, times_slope


@helper
def _key(extras: Extras, sample: int, purpose: int) -> Word:
    """Draws depend on the epoch and the sample, and not on its batch or thread."""
    return random.key(extras.counts[SEED], extras.counts[SEEN], sample, purpose)


@helper
def _words(key: Word, first: int, like: Lanes) -> Lanes:
    return mix((iota(np.uint64, like) + np.uint64(first + 1)) * GAMMA + key)


@helper
def _dropout_factors(key: Word, first: int, rate: float, like: Lanes) -> Lanes:
    """Return 0 for a unit that drops out. The others grow, so that the mean stays."""
    return where(unit(_words(key, first, like)) < rate, 0, splat(1 / (1 - rate), like))


@helper
def _disturb_inputs(extras: Extras, n_features: int, picks: Ints, work: Floats, first: int) -> None:
    line = line_count(work)
    for i in range(len(picks)):
        row, key = first + i * work.shape[1], _key(extras, at(picks, i), 0)
        for j in range(0, n_features, line):
            x = load(work, row + j, line)
            if extras.input_noise:
                noise = gaussian(_words(key, n_features + j, x), _words(key, 2 * n_features + j, x))
                x += convert(noise * extras.input_noise, work)
            if extras.input_dropout:
                x *= _dropout_factors(key, j, extras.input_dropout, x)
            store(work, row + j, x)


@helper
def _keep_top(plan: Plan, layer: Layer, work: Floats, row: int) -> None:
    """Open the gates of the most active units. Among equals, the first wins."""
    line, raw, gates = line_count(work), row + plan.raw, row + layer.errors
    for _ in range(plan.top_k):
        best = splat(-np.inf, zeros(work, line))
        for j in range(0, layer.width, line):
            free = is_unit(work, layer, j) & (load(work, gates + j, line) == 0)
            best = maximum(where(free, load(work, raw + j, line), best), best)
        largest = max_lane(best)
        for j in range(0, layer.width, line):
            found = (load(work, gates + j, line) == 0) & (load(work, raw + j, line) == largest)
            if any_lane(found):
                put(work, gates + j + trailing_zeros(mask_bits(found)), 1)
                break
    for j in range(0, layer.width, line):
        store(work, raw + j, load(work, raw + j, line) * load(work, gates + j, line))


@helper
def _activate_row(plan: Plan, layer: Layer, hidden: bool, work: Floats, row: int) -> None:
    """Until the backward pass, a hidden layer's errors hold its gates: 1 for a unit that counts, else 0."""
    line, target = line_count(work), plan.raw if hidden else layer.outputs
    for j in range(0, layer.width, line):
        real, y = is_unit(work, layer, j), activate(plan, load(work, row + layer.outputs + j, line))
        store(work, row + target + j, where(real, y, 0))
        store(work, row + layer.errors + j, where(real, splat(plan.top_k == 0, y), 0))
    if plan.top_k:
        _keep_top(plan, layer, work, row)


@helper
def _measure(network: Network, plan: Plan, width: int, work: Floats, first: int, count: int) -> None:
    """Find a batch's means and variances, and add them to the averages."""
    extras, parameters, line, stride = network.extras, network.parameters, line_count(work), work.shape[1]
    share = count / (extras.counts[AVERAGED] + count)
    for j in range(0, width, line):
        mean = variance = zeros(work, line)
        for i in range(count):
            mean += load(work, first + i * stride + plan.raw + j, line)
        mean /= count
        for i in range(count):
            deviation = load(work, first + i * stride + plan.raw + j, line) - mean
            variance += deviation * deviation
        for place, value in (
            (plan.statistics + j, mean),
            (plan.statistics + width + j, variance / (count - 1)),
        ):
            store(extras.batch, place - extras.n_trained, value)
            store(parameters, place, load(parameters, place, line) * (1 - share) + value * share)


@helper
def _norm(
    network: Network, plan: Plan, width: int, j: int, of_batch: bool
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the mean, the inverse of the deviation, the scale and the shift of a line of units."""
    extras, parameters, line = network.extras, network.parameters, line_count(network.parameters)
    mean = shift = zeros(parameters, line)
    if plan.norm < 0:
        return mean, mean + 1, mean + 1, shift
    source, place = (
        extras.batch if of_batch else parameters,
        plan.statistics + j - of_batch * extras.n_trained,
    )
    inverse = 1 / math.sqrt(load(source, place + width, line) + NORM_EPSILON)
    scale, shift = load(parameters, plan.norm + j, line), load(parameters, plan.norm + width + j, line)
    return load(source, place, line), inverse, scale, shift


@helper
def _write_outputs(
    network: Network, depth: int, picks: Ints, work: Floats, first: int, training: bool
) -> None:
    """Take a hidden layer's activations through normalisation, dropout and its residual link."""
    layer, plan, line = network.layers[depth], network.extras.plans[depth], line_count(work)
    of_batch, drops = training and len(picks) > 1, training and plan.dropout > 0
    if of_batch and plan.norm >= 0:
        _measure(network, plan, layer.width, work, first, len(picks))
    added = network.layers[max(plan.source, 0)].inputs
    for j in range(0, layer.width, line):
        mean, inverse, scale, shift = _norm(network, plan, layer.width, j, of_batch)
        for i in range(len(picks)):
            place = first + i * work.shape[1] + j
            y = (load(work, place + plan.raw, line) - mean) * inverse * scale + shift
            if drops:
                kept = _dropout_factors(_key(network.extras, at(picks, i), depth + 1), j, plan.dropout, y)
                store(work, place + plan.kept, kept)
                y *= kept
            if plan.source >= 0:
                y += load(work, place + added, line)
            store(work, place + layer.outputs, y)


@helper
def forward(
    network: Network, samples: Samples, picks: Ints, work: Floats, first: int, training: bool
) -> None:
    """Compute all outputs of the samples `picks`. In training with normalisation, they are a whole batch."""
    layers, extras = network.layers, network.extras
    take_inputs(network, samples, picks, work, first)
    if training and (extras.input_dropout or extras.input_noise):
        _disturb_inputs(extras, layers[0].fan_in, picks, work, first)
    for depth in range(len(layers)):
        layer, plan, hidden = layers[depth], extras.plans[depth], depth < len(layers) - 1
        if depth > 0 or len(samples.starts) == 0:
            net_inputs(network.parameters, layer, len(picks), work, first)
        if plan.kind == SOFTMAX:
            softmax(work, first, len(picks), layer)
        else:
            for i in range(len(picks)):
                _activate_row(plan, layer, hidden, work, first + i * work.shape[1])
        if hidden:
            _write_outputs(network, depth, picks, work, first, training)
    if training and len(extras.batch) and len(picks) > 1:
        extras.counts[AVERAGED] += len(picks)


@helper
def _write_errors(
    network: Network, depth: int, count: int, work: Floats, first: int, gradient: Floats, training: bool
) -> None:
    """Undo `_write_outputs` and the activation: turn a hidden layer's `flow` into its errors."""
    layer, plan, line, stride = (
        network.layers[depth],
        network.extras.plans[depth],
        line_count(work),
        work.shape[1],
    )
    of_batch, drops = training and count > 1, training and plan.dropout > 0
    for j in range(0, layer.width, line):
        mean, inverse, scale, _ = _norm(network, plan, layer.width, j, of_batch)
        total = along = zeros(work, line)
        if training and plan.norm >= 0:
            for i in range(count):
                place = first + i * stride + j
                error = load(work, place + plan.flow, line)
                error = error * load(work, place + plan.kept, line) if drops else error
                total += error
                along += error * (load(work, place + plan.raw, line) - mean) * inverse
            for place, value in ((plan.norm + j, along), (plan.norm + layer.width + j, total)):
                store(gradient, place, load(gradient, place, line) + value)
            total, along = total * (of_batch / count), along * inverse * (of_batch / max(count - 1, 1))
        for i in range(count):
            row = first + i * stride
            error, y = load(work, row + plan.flow + j, line), load(work, row + plan.raw + j, line)
            error = error * load(work, row + plan.kept + j, line) if drops else error
            error = (error - total - (y - mean) * along) * (scale * inverse)
            push = splat(at(work, row + plan.push), y)
            error += where(y > 0, push, where(y < 0, -push, 0))
            gates = load(work, row + layer.errors + j, line)
            store(work, row + layer.errors + j, times_slope(plan, error * gates, y))


@helper
def backward(
    network: Network,
    transposed: Floats,
    count: int,
    work: Floats,
    first: int,
    gradient: Floats,
    training: bool,
) -> None:
    """Pass the output errors back to all hidden layers. In training, add the normalisations' gradient."""
    layers, plans, line, stride = network.layers, network.extras.plans, line_count(work), work.shape[1]
    for depth in range(len(layers) - 2, -1, -1):
        above, layer, flow = layers[depth + 1], layers[depth], plans[depth].flow
        weights, nothing = matrix(transposed, above.weights, layer.width), matrix(transposed, layer.biases, 0)
        source, target = matrix(work, first + above.errors, stride), matrix(work, first + flow, stride)
        multiply(count, layer.width, above.fan_out, source, 1, weights, nothing, target)
        for later in range(depth + 1, len(layers)):
            if plans[later].source == depth + 1:
                for i in range(count):
                    for j in range(first + i * stride, first + i * stride + layer.width, line):
                        store(
                            work,
                            flow + j,
                            load(work, flow + j, line) + load(work, plans[later].flow + j, line),
                        )
        _write_errors(network, depth, count, work, first, gradient, training)


@helper
def drop_absent_links(extras: Extras | None, gradient: Floats) -> None:
    if extras is not None:
        for place in range(0, len(extras.links), line_count(gradient)):
            line = line_count(gradient)
            store(gradient, place, load(gradient, place, line) * load(extras.links, place, line))
