"""The passes of backpropagation over some rows of a workspace.

A row belongs to one sample, and holds its inputs, each layer's outputs and each layer's errors.
"""

from fastci._core.compiler import helper
from fastci._core.lanes import at, load, load_first, store, zeros
from fastci._core.matmul import line_count, matrix, multiply, transpose
from fastci._core.typing import Floats, Ints
from fastci.neural._mlp.network import Layer, Network, Samples
from fastci.neural._mlp.outputs import softmax
from fastci.neural._training.units import IDENTITY, SOFTMAX, activate_common, times_common_slope


@helper
def copy_inputs(work: Floats, row: int, values: Floats, sample: int, n_features: int) -> None:
    """Copy a dense sample to the workspace row that starts at `row`."""
    line, start = line_count(work), sample * n_features
    whole = n_features - n_features % line
    for j in range(0, whole, line):
        store(work, row + j, load(values, start + j, line))
    if whole < n_features:
        store(work, row + whole, load_first(values, start + whole, line, n_features - whole))


@helper
def _sum_sparse(
    work: Floats, row: int, parameters: Floats, layer: Layer, samples: Samples, sample: int
) -> None:
    line = line_count(work)
    for j in range(0, layer.width, line):
        total = load(parameters, layer.biases + j, line)
        for entry in range(at(samples.starts, sample), at(samples.starts, sample + 1)):
            place = layer.weights + at(samples.columns, entry) * layer.width + j
            total += load(parameters, place, line) * at(samples.values, entry)
        store(work, row + layer.outputs + j, total)


@helper
def activate_rows(kind: int, work: Floats, first: int, count: int, layer: Layer) -> None:
    """Turn a layer's net inputs into its outputs, in `count` rows from the one that starts at `first`."""
    line, stride, outputs, width = line_count(work), work.shape[1], layer.outputs, layer.width
    if kind == SOFTMAX:
        softmax(work, first, count, layer)
    elif kind != IDENTITY:
        for row in range(first, first + count * stride, stride):
            for place in range(row + outputs, row + outputs + width, line):
                store(work, place, activate_common(kind, load(work, place, line)))


@helper
def take_inputs(network: Network, samples: Samples, picks: Ints, work: Floats, first: int) -> None:
    """Copy in dense samples. For sparse ones, find the first layer's net inputs."""
    layer = network.layers[0]
    for i in range(len(picks)):
        if len(samples.starts) > 0:
            _sum_sparse(work, first + i * work.shape[1], network.parameters, layer, samples, at(picks, i))
        else:
            copy_inputs(work, first + i * work.shape[1], samples.values, at(picks, i), layer.fan_in)


@helper
def net_inputs(parameters: Floats, layer: Layer, count: int, work: Floats, first: int) -> None:
    """Write a layer's net inputs in the place of its outputs."""
    stride = work.shape[1]
    inputs, outputs = matrix(work, first + layer.inputs, stride), matrix(work, first + layer.outputs, stride)
    weights, biases = matrix(parameters, layer.weights, layer.width), matrix(parameters, layer.biases, 0)
    multiply(count, layer.width, layer.fan_in, inputs, 1, weights, biases, outputs)


@helper
def forward(network: Network, samples: Samples, picks: Ints, work: Floats, first: int) -> None:
    """Compute all outputs of the samples `picks`, in the rows from the one that starts at `first`."""
    layers = network.layers
    take_inputs(network, samples, picks, work, first)
    for depth in range(len(layers)):
        if depth > 0 or len(samples.starts) == 0:
            net_inputs(network.parameters, layers[depth], len(picks), work, first)
        kind = network.output if depth == len(layers) - 1 else network.activation
        activate_rows(kind, work, first, len(picks), layers[depth])


@helper
def transpose_weights(network: Network, transposed: Floats) -> None:
    """Prepare for `backward`. The first layer's place, and that of the biases, stay zero."""
    for depth in range(1, len(network.layers)):
        layer = network.layers[depth]
        weights = matrix(network.parameters, layer.weights, layer.width)
        transpose(layer.height, layer.width, weights, matrix(transposed, layer.weights, layer.height))


@helper
def backward(network: Network, transposed: Floats, count: int, work: Floats, first: int) -> None:
    """Pass the output errors in `count` rows back to all hidden layers."""
    line, stride = line_count(work), work.shape[1]
    for depth in range(len(network.layers) - 1, 0, -1):
        above, layer = network.layers[depth], network.layers[depth - 1]
        width, outputs, errors = layer.width, layer.outputs, layer.errors
        weights, nothing = matrix(transposed, above.weights, width), matrix(transposed, layer.biases, 0)
        source, target = matrix(work, first + above.errors, stride), matrix(work, first + errors, stride)
        multiply(count, width, above.fan_out, source, 1, weights, nothing, target)
        for row in range(first, first + count * stride, stride):
            for j in range(row, row + width, line):
                error, y = load(work, errors + j, line), load(work, outputs + j, line)
                store(work, errors + j, times_common_slope(network.activation, error, y))


@helper
def _add_sparse(
    start: int, stop: int, layer: Layer, samples: Samples, picks: Ints, work: Floats, out: Floats
) -> None:
    line = line_count(work)
    for i in range(len(picks)):
        errors = i * work.shape[1] + layer.errors
        for entry in range(at(samples.starts, at(picks, i)), at(samples.starts, at(picks, i) + 1)):
            column, value = at(samples.columns, entry), at(samples.values, entry)
            if start <= column < stop:
                row = layer.weights + column * layer.width
                for j in range(0, layer.width, line):
                    store(out, row + j, load(out, row + j, line) + load(work, errors + j, line) * value)


@helper
def add_gradient(
    start: int, stop: int, layer: Layer, samples: Samples, picks: Ints, work: Floats, gradient: Floats
) -> None:
    """Add what the rows give for a layer's inputs `start` to `stop`, and with input 0, for its biases."""
    line, stride, errors = line_count(work), work.shape[1], layer.errors
    if layer.weights == 0 and len(samples.starts) > 0:
        _add_sparse(start, stop, layer, samples, picks, work, gradient)
    else:
        inputs, sums = (
            matrix(work, layer.inputs + start, 1),
            matrix(gradient, layer.weights + start * layer.width, layer.width),
        )
        multiply(
            stop - start, layer.width, len(picks), inputs, stride, matrix(work, errors, stride), sums, sums
        )
    if start == 0:
        for j in range(0, layer.width, line):
            total = zeros(work, line)
            for i in range(len(picks)):
                total += load(work, i * stride + errors + j, line)
            store(gradient, layer.biases + j, load(gradient, layer.biases + j, line) + total)
