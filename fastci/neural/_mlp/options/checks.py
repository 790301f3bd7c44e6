"""The options of an estimator, checked against its layers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_floats, as_int
from fastci._core.typing import Floats
from fastci.neural._training.units import COMMON

# Those that need the kernels of this package, with their defaults. Not every estimator has all.
_OF_LAYERS = {
    "connections": None,
    "residual": False,
    "batch_norm": False,
    "dropout": 0.0,
    "input_dropout": 0.0,
    "input_noise": 0.0,
    "top_k": None,
    "activity_penalty": 0.0,
    "activity_target": 0.0,
    "output_activation": None,
}
_OF_FITTING = {"init": "auto", "class_weight": None, "output_scaling": None}


def _changed(model: Any, defaults: dict[str, Any]) -> list[str]:
    return [
        name
        for name, default in defaults.items()
        if (value := getattr(model, name, default)) is not default
        and not (np.isscalar(value) and value == default)
    ]


def layer_options(model: Any) -> list[str]:
    """Return the names of the parameters that take a network's passes beyond scikit-learn's."""
    names = _changed(model, _OF_LAYERS)
    if not (isinstance(model.activation, str) and model.activation in COMMON):
        names.append("activation")
    if not (isinstance(model.loss, str) and model.loss in model._usual_losses):
        names.append("loss")
    return names


def all_options(model: Any) -> list[str]:
    """Return the names of all parameters that go beyond scikit-learn's, but for the solver."""
    return layer_options(model) + _changed(model, _OF_FITTING)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def per_layer(value: Any, name: str, count: int, check: Callable[[Any, str], Any]) -> list[Any]:
    """Return a checked value for each of `count` hidden layers, from one for all or a list."""
    if not _is_list(value):
        return [check(value, name)] * count
    if len(value) != count:
        raise ValueError(
            f"{name} must have one entry for each of the {count} hidden layers, got {len(value)}"
        )
    return [check(each, f"{name}[{i}]") for i, each in enumerate(value)]


def top_ks(value: Any, hidden: Sequence[int]) -> list[int]:
    """Return how many units stay active in each hidden layer, or 0 for all."""
    ks = per_layer(value, "top_k", len(hidden), lambda k, name: 0 if k is None else as_int(k, name, 1))
    return [k if k < size else 0 for k, size in zip(ks, hidden)]


def sources(residual: Any, sizes: Sequence[int]) -> list[int]:
    """Return for each hidden layer the one whose outputs it adds, or -1. Layer 0 is the inputs."""
    found = [-1] * (len(sizes) - 2)
    if not _is_list(residual):
        if not as_bool(residual, "residual, if not a list of pairs,"):
            return found
        residual = [(i, i + 1) for i in range(1, len(found)) if sizes[i] == sizes[i + 1]]
        if not residual:
            raise ValueError("residual=True needs two hidden layers of one size in a row")
    for pair in residual:
        if not _is_list(pair) or len(pair) != 2:
            raise ValueError(f"each of residual must be a pair (from, to) of layers, got {pair!r}")
        source, target = (as_int(end, "each layer in residual", 0, len(found)) for end in pair)
        if source >= target or found[target - 1] >= 0:
            raise ValueError(f"residual must lead forward, and at most once to each layer, got {pair!r}")
        if sizes[source] != sizes[target]:
            raise ValueError(
                f"residual must join layers of one size, but {pair!r} has {sizes[source]} and {sizes[target]}"
            )
        found[target - 1] = source
    return found


def link_masks(connections: Any, sizes: Sequence[int]) -> list[Floats]:
    """Return a matrix of 0 and 1 for each layer's weights."""
    if not _is_list(connections) or len(connections) != len(sizes) - 1:
        raise ValueError(
            f"connections must be a list with a matrix or None for each of {len(sizes) - 1} layers"
        )
    masks = []
    for i, (given, *shape) in enumerate(zip(connections, sizes, sizes[1:])):
        mask = np.ones(shape) if given is None else as_floats(given, f"connections[{i}]")
        if list(mask.shape) != shape or not np.isin(mask, (0, 1)).all():
            raise ValueError(f"connections[{i}] must hold only 0 and 1, in the shape {tuple(shape)}")
        masks.append(mask)
    return masks
