"""What `partial_fit` and `warm_start` go on from, in a stored form that is free of the kernels' layout."""

from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_int
from fastci.neural._mlp.epochs import History
from fastci.neural._mlp.network import Network, n_trained
from fastci.neural._mlp.options.packing import trained_views
from fastci.neural._training.optimisers import checked_state, optimiser_state
from fastci.neural._training.rules import MOMENTS, RULES
from fastci.neural._training.steps import Optimiser


def shapes_of(network: Network) -> tuple[Any, ...]:
    """Return what moments must have been made for. Padding can give other layers as many parameters."""
    return network.layers["fan_out"].tolist(), n_trained(network)


def resumable_state(optimiser: Optimiser, network: Network) -> dict[str, Any]:
    return optimiser_state(optimiser) | {"shapes": shapes_of(network)}


def stored_training(history: Any, optimiser: dict[str, Any] | None, network: Network) -> dict[str, Any]:
    """An optimiser that no longer fits the weights, as users have replaced them, is left out."""
    state = {"samples_seen": history.samples_seen, "stalled": history.stalled, "best": history.best}
    if optimiser is None or optimiser["shapes"] != shapes_of(network):
        return state
    state |= optimiser | {"moments": trained_views(optimiser["moments"], network)}
    del state["shapes"]
    return state


def restored_training(state: Any, network: Network) -> tuple[History | None, dict[str, Any] | None]:
    """Undo `stored_training`; None stands for no training by a stochastic solver."""
    if state is None:
        return None, None
    counts = (as_int(state[name], name) for name in ("samples_seen", "stalled"))
    history = History(next(counts), next(counts), float(state["best"]))
    if "rule" not in state:
        return history, None
    rule = RULES.index(as_choice(state["rule"], "rule", RULES))
    moments = np.zeros((MOMENTS[rule], n_trained(network)), network.parameters.dtype)
    for view, values in zip(trained_views(moments, network), state["moments"], strict=True):
        if values.shape != view.shape:
            raise ValueError(f"the optimiser's moments have the shape {values.shape}, not {view.shape}")
        view[...] = values
    return history, checked_state(state | {"moments": moments}, n_trained(network)) | {
        "shapes": shapes_of(network)
    }
