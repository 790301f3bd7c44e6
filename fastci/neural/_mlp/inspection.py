"""Looking inside a fitted network: what its hidden layers give, and how its outputs follow its inputs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_int, check_finite
from fastci._core.compiler import helper, kernel
from fastci._core.estimators import fitted_precision
from fastci._core.lanes import at, iota, load, splat, store, where
from fastci._core.matmul import line_count
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.typing import Floats, Ints
from fastci.neural._mlp.network import Network, Samples, as_samples, row_length, views
from fastci.neural._mlp.options.passes import backward, forward
from fastci.neural._mlp.passes import transpose_weights
from fastci.neural._training.units import EXP, SOFTMAX, times_slope

_CHUNK_ROWS = 256


@kernel
def _forward(network: Network, samples: Samples, picks: Ints, work: Floats) -> None:
    forward(network, samples, picks, work, 0, False)


@helper
def _seed_errors(network: Network, output: int, work: Floats, row: int) -> None:
    """Write the derivatives of one output by the last layer's net inputs."""
    layer, plan = network.layers[len(network.layers) - 1], network.extras.plans[len(network.layers) - 1]
    line, own = line_count(work), at(work, row + layer.outputs + output)
    for j in range(0, layer.width, line):
        y = load(work, row + layer.outputs + j, line)
        chosen = where(iota(work, line) + j == output, splat(1, y), 0)
        if plan.kind == SOFTMAX:
            error = (chosen - y) * own
        else:
            error = chosen * y if plan.kind == EXP else times_slope(plan, chosen, y)
        store(work, row + layer.errors + j, error)


@kernel
def _pull_back(network: Network, transposed: Floats, output: int, work: Floats) -> None:
    for i in range(len(work)):
        _seed_errors(network, output, work, i * work.shape[1])
    backward(network, transposed, len(work), work, 0, transposed, False)


def _passes(network: Network, samples: Samples, n_rows: int) -> Iterator[tuple[slice, Floats]]:
    work = aligned_zeros((min(n_rows, _CHUNK_ROWS), row_length(network)), network.parameters.dtype)
    for start in range(0, n_rows, len(work)):
        picks = np.arange(start, min(start + len(work), n_rows))
        _forward(network, samples, picks, work)
        yield slice(start, start + len(picks)), work[: len(picks)]


def _prepared(model: Any, X: Any) -> tuple[Network, Samples, int]:
    X = model._checked_rows(X)
    check_finite(X if isinstance(X, np.ndarray) else X.data, "X")
    samples = as_samples(X, np.result_type(X.dtype, fitted_precision(model)))
    return model._pack(samples, X.shape[1], model.n_outputs_, always_extended=True), samples, X.shape[0]


def hidden_outputs(model: Any, X: Any, layer: int) -> Floats:
    """Return what the hidden layer `layer`, counted from 1, passes on for each row, with all its options."""
    network, samples, n_rows = _prepared(model, X)
    record = network.layers[as_int(layer, "layer", 1, len(network.layers) - 1) - 1]
    out = np.empty((n_rows, record["fan_out"]), network.parameters.dtype)
    for rows, work in _passes(network, samples, n_rows):
        out[rows] = work[:, record["outputs"] :][:, : out.shape[1]]
    return out


def input_gradients(model: Any, X: Any) -> Floats:
    """Return the derivatives (rows, outputs, features) of a fitted perceptron's `n_outputs_` outputs.

    Those are probabilities for a classifier, with two classes only that of the second.
    """
    network, samples, n_rows = _prepared(model, X)
    first, plans, dtype = network.layers[0], network.extras.plans, network.parameters.dtype
    shape = n_rows, int(model.n_outputs_), int(first["fan_in"])
    check_memory(
        shape[0] * shape[1] * shape[2] * dtype.itemsize, "the derivatives", "pass fewer rows at a time"
    )
    out, transposed = np.empty(shape, dtype), aligned_zeros(network.parameters.size, dtype)
    weights, plans["lift"] = views(network.parameters, network.layers)[0], 0
    transpose_weights(network, transposed)
    with one_blas_thread():
        for rows, passed in _passes(network, samples, n_rows):
            work = np.empty_like(passed)
            for output in range(shape[1]):
                work[...] = passed  # The errors overwrite the gates.
                _pull_back(network, transposed, output, work)
                out[rows, output] = work[:, first["errors"] :][:, : first["fan_out"]] @ weights.T
                for flow in plans["flow"][plans["source"] == 0]:
                    out[rows, output] += work[:, flow : flow + shape[2]]
    out *= model._scaling()[1][:, None]
    return out
