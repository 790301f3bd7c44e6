"""One neuron of a general network: its three functions, on many rows at once."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_choice, as_floats
from fastci._core.sparse import Csr
from fastci._core.typing import Floats, Ints
from fastci.neural._training.activations import Activation
from fastci.neural._training.units import ACTIVATIONS


def _weighted_sum(inputs: Floats, weights: Floats) -> Floats:
    """Add in the links' order, so that a tie falls the same way for one row and for many."""
    return np.add.accumulate(inputs * weights, axis=1)[:, -1]


def _distance(p: float, inputs: Floats, weights: Floats) -> Floats:
    return np.linalg.norm(inputs - weights, p, axis=1)


_NET_INPUTS: dict[str, Callable[..., Floats]] = {
    "sum": _weighted_sum,
    "euclidean": functools.partial(_distance, 2),
    "manhattan": functools.partial(_distance, 1),
    "chebyshev": functools.partial(_distance, np.inf),
}
_RADIAL: dict[str, Callable[..., Any]] = {
    "rectangle": lambda net, radius, _: net <= radius,
    "triangle": lambda net, radius, _: np.maximum(1 - net / radius, 0),
    "cosine": lambda net, radius, _: np.cos(np.pi / 2 * np.minimum(net / radius, 2)) / 2 + 0.5,
    "gaussian": lambda net, radius, _: np.exp(-np.square(net / radius) / 2),
}
_THRESHOLDS: dict[str, Callable[..., Any]] = {
    "step": lambda net, threshold, _: net >= threshold,
    "sign": lambda net, threshold, _: np.where(net >= threshold, 1, -1),
}
_NAMES = list(ACTIVATIONS | _THRESHOLDS | _RADIAL)
_ARGUMENTS = {
    "net_input": "inputs, weights",
    "activation": "net, threshold, previous",
    "output": "activation",
}


class Neuron(NamedTuple):
    """A neuron's links, its threshold or radius, and its functions."""

    number: int
    sources: Ints
    weights: Floats
    threshold: float
    net_input: Callable[..., Any]
    activation: Callable[..., Any]
    output: Callable[..., Any] | None

    def updated(self, previous: Floats, outputs: Floats) -> tuple[Floats, Floats]:
        """Return the new activation and output in each row, from all neurons' `outputs` (neurons, rows)."""
        if len(self.sources) == 0:
            return previous, outputs[self.number]
        net = self._apply("net_input", self.net_input, outputs[self.sources].T, self.weights)
        activation = self._apply("activation", self.activation, net, self.threshold, previous.copy())
        return activation, self.output_of(activation)

    def output_of(self, activation: Floats) -> Floats:
        """Apply the output function."""
        if self.output is None:
            return activation
        return self._apply("output", self.output, activation)

    def _apply(self, what: str, function: Callable[..., Any], rows: Floats, *others: Any) -> Floats:
        """A single number stands only for a single row: for several it would be a sum over them."""
        name, shape = f"the {what} of neuron {self.number}", rows.shape[:1]
        try:
            values = function(rows, *others)
        except (TypeError, ValueError) as error:
            error.add_note(f"{name} is called as f({_ARGUMENTS[what]}), on arrays with an entry for each row")
            raise
        if np.atleast_1d(values := as_floats(values, name)).shape != shape:
            raise ValueError(f"{name} must have one value a row, {shape}, got shape {values.shape}")
        return values.reshape(shape)


def _activation(value: Any, number: int, threshold: float, is_linked: bool) -> Callable[..., Any]:
    if not callable(value):
        name = as_choice(value, "activation, if not a function,", _NAMES)
        if name in _RADIAL and is_linked and threshold <= 0:
            raise ValueError(
                f"the radius of neuron {number}, in thresholds, must be positive, got {threshold}"
            )
        value = _RADIAL.get(name) or _THRESHOLDS.get(name) or Activation(name)
    return (lambda net, threshold, _: value(net - threshold)) if isinstance(value, Activation) else value


def neurons_of(
    links: Csr, thresholds: Floats, net_input: list[Any], activation: list[Any], output: list[Any]
) -> list[Neuron]:
    """Return a neuron for each row of the links, with its entry of each list of users' choices."""
    neurons = []
    for number, (threshold, net, act, out) in enumerate(zip(thresholds, net_input, activation, output)):
        if not (out is None or callable(out)):
            raise TypeError(f"output must be a function or None, got {out!r}")
        if not callable(net):
            net = _NET_INPUTS[as_choice(net, "net_input, if not a function,", _NET_INPUTS)]
        own = slice(*links.starts[number : number + 2])
        act = _activation(act, number, threshold, own.stop > own.start)
        neurons.append(Neuron(number, links.columns[own], links.values[own], threshold, net, act, out))
    return neurons
