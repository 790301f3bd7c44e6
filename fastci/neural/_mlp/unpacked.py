"""A large network's outputs for a few rows, from its weights where they lie.

Packing them would take as long as some fifty rows do. The bits are those of `predict`.
"""

from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import kernel
from fastci._core.matmul import matrix, multiply_few
from fastci._core.memory import CACHE_LINE, aligned_zeros, round_up
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.threads import run_blocks
from fastci._core.typing import Array, Floats
from fastci.neural._mlp.network import lay_out, layer_sizes
from fastci.neural._mlp.passes import activate_rows
from fastci.neural._mlp.predict import all_finite

LEAST_WEIGHTS, MOST_ROWS = 1 << 15, 512
_BLOCK_ROWS = 128


@kernel
def _pass_layer(
    layers: Array, depth: int, kind: int, weights: Floats, ends: Floats, values: Floats,
    places: tuple[int, int, int], work: Floats,
) -> bool:  # fmt: skip
    """Fill in a layer's outputs, and return whether its net inputs were finite.

    `places` are the first sample's offset in `values`, and the distances between samples and features. The
    padding of a row of `weights` is the next row, so the last rows follow the biases in `ends`.
    """
    mode, layer, pitch = flush_subnormals(), layers[depth], work.shape[1]
    inputs = matrix(work, layer.inputs, pitch) if depth else matrix(values, places[0], places[1])
    step, sums, before = 1 if depth else places[2], matrix(work, layer.outputs, pitch), matrix(ends, 0, 0)
    direct, done, finite = layer.fan_in - (len(ends) - layer.width) // layer.fan_out, 0, True
    while done < layer.fan_in:
        stop = direct if done < direct else layer.fan_in
        right = (
            matrix(weights, 0, layer.fan_out) if done < direct else matrix(ends, layer.fan_out, layer.fan_out)
        )
        left = inputs[0], inputs[1] + done * step, inputs[2]
        multiply_few(len(work), layer.width, stop - done, left, step, right, before, sums)
        before, done = sums, stop
    for row in range(layer.outputs, work.size, pitch):
        finite &= all_finite(work, row, row + layer.width)
    activate_rows(kind, work, 0, len(work), layer)
    restore_subnormals(mode)
    return finite


def _ends(weights: Floats, biases: Floats, width: int) -> Floats:
    """Return the biases, the rows whose padding would lie beyond the weights, and padding."""
    padding = np.zeros(width - len(biases), weights.dtype)
    direct = max(0, len(weights) + len(padding) // -len(biases))
    return np.concatenate([biases, weights[direct:], padding], axis=None)


def suits(coefs: Any, intercepts: Any, X: Any, dtype: Any) -> bool:
    """Return whether `predict_unpacked` takes these, and gains time."""
    return (
        isinstance(X, np.ndarray)
        and len(X) <= MOST_ROWS
        and all(type(array) is np.ndarray and array.dtype == dtype for array in (*coefs, *intercepts))
        and sum(weights.size for weights in coefs) >= LEAST_WEIGHTS
    )


def predict_unpacked(
    coefs: Any, intercepts: Any, activation: int, output: int, values: Floats, n_rows: int, by_columns: bool
) -> Floats | None:
    """Return the outputs, or None if a net input is not finite, as any such input or weight makes it."""
    dtype, line, n_features = values.dtype, CACHE_LINE // values.itemsize, len(values) // n_rows
    sizes = layer_sizes(coefs, intercepts, n_features)
    layers = lay_out(sizes, lambda size: round_up(size, line), sparse=True)
    widths, kinds = layers["width"].tolist(), [activation] * (len(layers) - 1) + [output]
    parts = [(for_kernel(w), _ends(w, b, width)) for w, b, width in zip(coefs, intercepts, widths)]
    stride, step = (1, n_rows) if by_columns else (n_features, 1)
    out, finite = np.empty((n_rows, sizes[-1]), dtype), []

    def block(start: int, stop: int) -> None:
        work, places = (
            aligned_zeros((stop - start, sum(widths) | line), dtype),
            (start * stride, stride, step),
        )
        for depth, kind in enumerate(kinds):
            finite.append(_pass_layer(layers, depth, kind, *parts[depth], values, places, work))
        out[start:stop] = work[:, sum(widths[:-1]) :][:, : sizes[-1]]

    run_blocks("predict", block, n_rows, _BLOCK_ROWS)
    return out if all(finite) else None
