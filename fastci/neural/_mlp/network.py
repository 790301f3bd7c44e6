"""A network and its data as the flat arrays that kernels take."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_numbers, for_kernel
from fastci._core.memory import CACHE_LINE, aligned_zeros, check_memory, round_up
from fastci._core.sparse import as_csr
from fastci._core.typing import Array, Floats, Ints

# `height` x `width` is the weight matrix with its padding of zeros; `weights` and `biases` are offsets in the
# parameters; `inputs`, `outputs` and `errors` are offsets in a sample's row of the workspace.
_FIELDS = "fan_in", "fan_out", "height", "width", "weights", "biases", "inputs", "outputs", "errors"
LAYER = np.dtype([(name, np.int64) for name in _FIELDS], align=True)  # A GPU reads others byte by byte.
Layer = Any  # One record of that type.

FEW_ROWS, MANY_ROWS = 48, 256  # That share a pass over the weights: if these stay in the cache, and if not.
_PARAMETER_COPIES = 6  # Given, packed, transposed, the gradient and two moments.


class Network(NamedTuple):
    """All weight matrices, then all biases, with rows padded to whole cache lines.

    `extras` is None, or the `Extras` of `options.layout`, which then say what each layer computes.
    """

    parameters: Floats
    layers: Array
    activation: int
    output: int
    extras: Any = None


class Samples(NamedTuple):
    """Dense rows end to end in `values` if `starts` is empty, and else a CSR matrix."""

    values: Floats
    starts: Ints
    columns: Ints


class Task(NamedTuple):
    """What is learnt: a row of `targets` a sample (for softmax, its class) and their `importance`."""

    samples: Samples
    targets: Floats
    importance: Floats


def check_size(sizes: Sequence[int], dtype: Any, count: int = 1) -> None:
    """Refuse networks that would not fit in memory while they train."""
    item = np.dtype(dtype).itemsize
    size = sum(
        (fan_in + 1) * round_up(fan_out * item, CACHE_LINE) for fan_in, fan_out in itertools.pairwise(sizes)
    )
    check_memory(_PARAMETER_COPIES * size * count, "training", "use smaller hidden_layer_sizes")


def layer_sizes(coefs: Sequence[Array], intercepts: Sequence[Array], n_features: int) -> list[int]:
    """Return the number of inputs and of each layer's units, or raise if the shapes do not agree."""
    if not len(coefs) == len(intercepts) > 0:
        raise ValueError("coefs_ and intercepts_ must each have one entry a layer")
    sizes = [n_features]
    for i, (weights, biases) in enumerate(zip(coefs, intercepts)):
        if biases.ndim != 1 or biases.size == 0 or weights.shape != (sizes[-1], biases.size):
            raise ValueError(
                f"coefs_[{i}] and intercepts_[{i}] must have the shapes ({sizes[-1]}, n) and (n,), "
                f"got {weights.shape} and {biases.shape}"
            )
        sizes.append(biases.size)
    return sizes


def lay_out(sizes: Sequence[int], padded: Callable[[int], int], sparse: bool = False) -> Array:
    """Return a `LAYER` for each size after the first. Sparse inputs take no room in the workspace."""
    widths = [padded(size) for size in sizes[1:]]
    heights = [sizes[0], *widths[:-1]]
    blocks = [height * width for height, width in zip(heights, widths)]
    parameters = list(itertools.accumulate([0, *blocks, *widths]))
    row = list(itertools.accumulate([0, 0 if sparse else padded(sizes[0]), *widths, *widths]))
    depth = len(widths)
    places = parameters, parameters[depth:], row, row[1:], row[depth + 1 :]
    return np.array(list(zip(sizes, sizes[1:], heights, widths, *places)), LAYER)


def extent(layers: Array, last: str) -> int:
    """Return the length of the parameters, which end in "biases", or of a row, which ends in "errors"."""
    return int(layers[-1][last] + layers[-1]["width"])


def pack(
    coefs: Any, intercepts: Any, samples: Samples, n_features: int, activation: int, output: int
) -> Network:
    """Return a copy of the weights for use on `samples`, in their precision."""
    coefs = [as_numbers(weights, "coefs_") for weights in coefs]
    intercepts = [as_numbers(biases, "intercepts_") for biases in intercepts]
    sizes = layer_sizes(coefs, intercepts, n_features)
    line = CACHE_LINE // samples.values.itemsize
    layers = lay_out(sizes, lambda size: round_up(size, line), sparse=len(samples.starts) > 0)
    parameters = aligned_zeros(extent(layers, "biases"), samples.values.dtype)
    for view, values in zip(views(parameters, layers), [*coefs, *intercepts]):
        view[...] = values
    return Network(parameters, layers, activation, output)


def views(parameters: Array, layers: Array) -> list[Array]:
    """Return each layer's weights, then each layer's biases, without the padding. Leading axes stay."""
    weights, biases = [], []
    for fan_in, fan_out, _, width, first_weight, first_bias, *_ in layers.tolist():
        block = parameters[..., first_weight : first_weight + fan_in * width]
        weights.append(block.reshape(*parameters.shape[:-1], fan_in, width)[..., :fan_out])
        biases.append(parameters[..., first_bias : first_bias + fan_out])
    return weights + biases


def unpack(network: Network) -> tuple[list[Floats], list[Floats]]:
    """Return copies of the weights and of the biases."""
    arrays = [view.copy() for view in views(network.parameters, network.layers)]
    return arrays[: len(network.layers)], arrays[len(network.layers) :]


def start_bound(fan_in: int, fan_out: int, logistic: bool) -> float:
    """Return the end of the range that a layer's start values lie in, after Glorot and Bengio (2010)."""
    return math.sqrt((2 if logistic else 6) / (fan_in + fan_out))


_NO_INDICES = for_kernel(np.empty(0, np.int64))


def as_samples(X: Any, dtype: Any) -> Samples:
    """Return an array or a sparse matrix in the precision `dtype`."""
    if isinstance(X, np.ndarray):
        return Samples(for_kernel(X, dtype).reshape(-1), _NO_INDICES, _NO_INDICES)
    starts, columns, values = as_csr(X, "X", keep_float32=True)
    return Samples(for_kernel(values, dtype), starts, columns)


def no_samples(dtype: Any) -> Samples:
    """Return what `pack` needs to lay a network out for dense rows in this precision."""
    return as_samples(np.empty(0), dtype)


def row_length(network: Network) -> int:
    """Return the length of a workspace row: an odd number of lines, so that rows spread over the cache."""
    line = CACHE_LINE // network.parameters.itemsize
    used = extent(network.layers, "errors") if network.extras is None else network.extras.row
    return (used // line | 1) * line


def n_trained(network: Network) -> int:
    """Return how many of the parameters, from the first, follow the gradient."""
    return network.parameters.size if network.extras is None else network.extras.n_trained


def row_seconds(network: Network, samples: Samples) -> float:
    """Return a guess at the time of one sample's forward pass."""
    first, elements = network.layers[0], network.parameters.size
    if len(samples.starts) > 1:
        elements += (4 * len(samples.values) / (len(samples.starts) - 1) - first["fan_in"]) * first["width"]
    return 2e-8 + 5e-12 * float(elements) * network.parameters.itemsize
