"""The products that every kind of layer is made of: forward, back, and for the gradient.

Each takes the columns `first` to `first + width` of the weights, and rows that start at workspace offsets.
"""

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import load, load_first, store, store_first, zeros
from fastci._core.matmul import line_count, matrix, multiply, transpose
from fastci._core.typing import Floats
from fastci.neural._deep.records import Affine, Net
from fastci.neural._training.units import Unit, activate, times_slope


@helper
def clear(work: Floats, start: int, count: int) -> None:
    """Set `count` numbers, a whole number of lines, to zero."""
    for place in range(start, start + count, line_count(work)):
        store(work, place, zeros(work, line_count(work)))


@helper(inline=False)
def activate_run(unit: Unit, work: Floats, nets: int, out: int, count: int) -> None:
    """Write the activations of `count` net inputs."""
    line = line_count(work)
    for j in range(0, count, line):
        store_first(work, out + j, activate(unit, load_first(work, nets + j, line, count - j)), count - j)


@helper(inline=False)
def slope_run(unit: Unit, work: Floats, blame: int, values: int, out: int, count: int) -> None:
    """Write the errors of `count` net inputs, from those of their activations, which are `values`."""
    line = line_count(work)
    for j in range(0, count, line):
        error, y = load_first(work, blame + j, line, count - j), load_first(work, values + j, line, count - j)
        store_first(work, out + j, times_slope(unit, error, y), count - j)


@helper
def set_nets(parameters: Floats, a: Affine, work: Floats, rows: int, inputs: int, nets: int) -> None:
    """Compute net inputs, biases included."""
    weights, biases = matrix(parameters, a.weights, a.pitch), matrix(parameters, a.biases, 0)
    left, out = matrix(work, inputs, a.in_pitch), matrix(work, nets, a.pitch)
    multiply(rows, a.width, a.fan_in, left, 1, weights, biases, out)


@helper
def add_nets(
    parameters: Floats, a: Affine, work: Floats, rows: int, inputs: int, nets: int, first: int, width: int
) -> None:
    weights, out = matrix(parameters, a.weights + first, a.pitch), matrix(work, nets + first, a.pitch)
    multiply(rows, width, a.fan_in, matrix(work, inputs, a.in_pitch), 1, weights, out, out)


@helper
def pass_back(
    transposed: Floats, a: Affine, work: Floats, rows: int, errors: int, blame: int, first: int, width: int,
    adding: bool,
) -> None:  # fmt: skip
    """Turn the errors of net inputs into those of the inputs, which replace `blame` or are added to it."""
    weights = matrix(transposed, a.transposed + first * a.in_pitch, a.in_pitch)
    out = matrix(work, blame, a.in_pitch)
    before = out if adding else matrix(work, 0, 0)
    multiply(rows, a.height, width, matrix(work, errors + first, a.pitch), 1, weights, before, out)


@helper
def add_weight_gradient(
    gradient: Floats, a: Affine, work: Floats, rows: int, inputs: int, errors: int, first: int, width: int
) -> None:
    sums, right = matrix(gradient, a.weights + first, a.pitch), matrix(work, errors + first, a.pitch)
    multiply(a.fan_in, width, rows, matrix(work, inputs, 1), a.in_pitch, right, sums, sums)


@helper
def add_bias_gradient(gradient: Floats, a: Affine, work: Floats, rows: int, errors: int) -> None:
    line, width, pitch, biases = line_count(work), a.width, a.pitch, a.biases
    for row in range(errors, errors + rows * pitch, pitch):
        for j in range(0, width, line):
            store(gradient, biases + j, load(gradient, biases + j, line) + load(work, row + j, line))


@kernel
def transpose_weights(net: Net) -> None:
    """Prepare for `pass_back`."""
    for k in range(len(net.affines)):
        a = net.affines[k]
        if a.transposed >= 0:
            source = matrix(net.parameters, a.weights, a.pitch)
            transpose(a.height, a.width, source, matrix(net.transposed, a.transposed, a.in_pitch))
