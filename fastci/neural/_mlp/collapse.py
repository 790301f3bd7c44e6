"""Merging linear layers, which compute nothing that a single layer could not."""

import copy
from typing import Any

import numpy as np

from fastci._core.estimators import fitted_precision
from fastci.neural._mlp.network import unpack
from fastci.neural._mlp.options.checks import per_layer
from fastci.neural._mlp.options.layout import NORM_EPSILON
from fastci.neural._mlp.options.packing import read_norms
from fastci.neural._training.units import IDENTITY


def collapsed(model: Any) -> Any:
    """Return a copy of a fitted estimator with the same outputs, and no linear or normalising step inside."""
    network = model._fitted(np.float64, always_extended=True)
    (coefs, intercepts), plans = unpack(network), network.extras.plans[:-1]
    if (plans["source"] >= 0).any():
        raise ValueError("a network with residual links cannot be collapsed")
    for i, (scale, shift, mean, variance) in enumerate(read_norms(network) or (), 1):
        factor = scale / np.sqrt(variance + NORM_EPSILON)
        intercepts[i] += (shift - mean * factor) @ coefs[i]
        coefs[i] *= factor[:, None]
    stays = (plans["kind"] != IDENTITY) | (plans["top_k"] > 0)
    for i in np.flatnonzero(~stays)[::-1]:
        intercepts[i : i + 2] = [intercepts[i] @ coefs[i + 1] + intercepts[i + 1]]
        coefs[i : i + 2] = [coefs[i] @ coefs[i + 1]]
    twin = copy.deepcopy(model)
    for name in "activation", "dropout", "top_k":
        values = per_layer(getattr(model, name), name, len(plans), lambda value, _: value)
        if np.ndim(getattr(model, name)):
            setattr(twin, name, tuple(value for value, stay in zip(values, stays) if stay))
    if not stays.all():
        twin.connections, twin.init = None, model.init if isinstance(model.init, str) else "auto"
    twin.hidden_layer_sizes, twin.n_layers_ = tuple(len(biases) for biases in intercepts[:-1]), len(coefs) + 1
    twin.coefs_, twin.intercepts_ = (
        [array.astype(fitted_precision(model)) for array in part] for part in (coefs, intercepts)
    )
    twin.batch_norm, twin.batch_norm_, twin._optimiser = False, None, None
    return twin
