"""`evolve_network`."""

import copy
import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from fastci._core.checks import as_choice, as_float, as_floats, as_int
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats, Seed
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._cmaes import CMAES
from fastci.evolution._spaces import Real
from fastci.fuzzy._control.plant import Plant
from fastci.fuzzy._kernels import machine
from fastci.fuzzy._kernels.machine import FIRST_INPUT, MISSING, pack, words
from fastci.fuzzy._terms import stretch
from fastci.hybrid._evolve import search
from fastci.hybrid._evolve.kernels import layers, trials
from fastci.hybrid._evolve.results import EvolvedNetwork
from fastci.neural._mlp.classifier import MLPClassifier
from fastci.neural._mlp.options.checks import layer_options, link_masks, per_layer
from fastci.neural._mlp.regressor import MLPRegressor
from fastci.neural._mlp.settings import checked_settings
from fastci.neural._training.activations import as_activation
from fastci.neural._training.units import IDENTITY, Unit

_OF_CLASSES = {  # For logistic outputs, and for a softmax.
    "log_loss": (trials.LOGISTIC_LOSS, trials.SOFTMAX_LOSS),
    "error_rate": (trials.WRONG_SIGN, trials.WRONG_WINNER),
}
_HONOURED = "activation", "output_activation", "connections", "loss"
_MOST_CORRELATED = 300


def evolve_network(
    network: MLPRegressor | MLPClassifier,
    task: Plant | tuple[Any, ...],
    algorithm: Algorithm | None = None,
    *,
    max_weight: float = 10.0,
    n_inputs: int | None = None,
    loss: str | None = None,
    failure_cost: float | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    target: float | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    x0: ArrayLike | None = None,
    callback: Callable[[EvolvedNetwork], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    seed: Seed = None,
) -> EvolvedNetwork:
    """Evolve a multi-layer perceptron's weights, to fit data or to control a plant. It needs no gradient.

    Parameters
    ----------
    network : neural.MLPRegressor or neural.MLPClassifier
        It gives the layers, the activations, the `connections`, and the outputs' activation and scaling.
        If it is fitted, the search starts at its weights, and otherwise at 0. Its solver's settings and
        `alpha` play no part, and it is not changed.
    task : (X, y), (X, y, sample_weight) or fuzzy.control.Plant
        On a plant, the network is a regressor from the state to the plant's `n_actions`, by default one, and
        the score is the mean cost of an episode.
    algorithm : optional
        Any of `fastci.evolution` for one objective. The default is `CMAES`, diagonal for more than 300
        genes. Its first deviation for a unit with n inputs is 1 / sqrt(n + 1).
    max_weight : float
        Bounds the size of weights and biases. A fitted one that is larger is its own bound.
    n_inputs : int, optional
        How many entries of a plant's state the network sees. By default all, or as many as it was fitted on.
    loss : str, optional
        For data; the default is the network's. A regressor's is "squared_error", "absolute_error" or
        "max_error", in the units of `y`. A classifier's is "log_loss" or "error_rate". All but "max_error"
        are means over the rows, and over several targets or labels.
    failure_cost : float, optional
        For a plant: the cost of each step that an episode loses by failing. The default is a million.
    generations, evaluations, target, patience, tol, x0, callback, checkpoint, seed
        As in `evolution.minimize`. The genes are each unit's bias and then its weights, layer by layer.

    Returns
    -------
    EvolvedNetwork
        An `evolution.Result` with a `network`, a fitted copy in float64 whose score is `fun`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["even", "odd", "odd", "even"]
    >>> result = evolve_network(MLPClassifier((4,), "step"), (X, y), loss="error_rate", target=0, seed=0)
    >>> result.network.predict(X).tolist()
    ['even', 'odd', 'odd', 'even']
    """
    if not isinstance(network, MLPRegressor | MLPClassifier):
        raise TypeError(f"network must be an MLPRegressor or an MLPClassifier, got {type(network).__name__}")
    if refused := [name for name in layer_options(network) if name not in _HONOURED]:
        raise ValueError(
            f"the network's {refused[0]} cannot be used while it evolves; leave it at its default"
        )
    if isinstance(algorithm, Algorithm) and algorithm._pareto:
        raise ValueError(
            f"algorithm must be one for one objective, such as CMAES(), got {type(algorithm).__name__}"
        )
    bound = as_float(max_weight, "max_weight", high=search.WIDEST_BOUND, positive=True)
    hidden, model = checked_settings(network)[0].hidden_layer_sizes, clone(network)
    if isinstance(task, Plant):
        setting = search.on_plant(task, loss, failure_cost)
        ends = _prepare_controller(model, network, task, n_inputs)
    elif n_inputs is not None:
        raise ValueError("n_inputs is for a plant, and the task is data")
    else:
        setting, ends = _prepare_for_data(model, network, *search.as_data(task, failure_cost), loss)
    weights = _Weights(model, [ends[0], *hidden, ends[1]])
    start = weights.genes_of(network) if network.__sklearn_is_fitted__() else np.zeros(weights.size)
    bounds = np.maximum(abs(start), bound)
    described = model.activation, getattr(model, "output_activation", None), weights.sizes, weights.masks
    return search.search(
        weights.routine(setting.width),
        setting,
        Real(-bounds, bounds),
        weights.usual_algorithm() if algorithm is None else algorithm,
        wrap=lambda r: EvolvedNetwork(**vars(r), _build=functools.partial(weights.network_of, r.x.copy())),
        identity=(*described, model._scaling()),
        generations=generations,
        evaluations=evaluations,
        target=target,
        patience=patience,
        tol=tol,
        x0=start if x0 is None else x0,
        callback=callback,
        checkpoint=checkpoint,
        seed=seed,
    )


# Each gives `model` all that a fitted estimator has but its weights, and returns its inputs and outputs.


def _prepare_controller(model: Any, given: Any, plant: Plant, n_inputs: Any) -> tuple[int, int]:
    if isinstance(model, MLPClassifier):
        raise ValueError("a plant's controller must be an MLPRegressor")
    if isinstance(model.output_scaling, str) and not hasattr(given, "output_scaling_"):
        raise ValueError("a plant has no targets to scale by; give output_scaling as (offset, scale)")
    inputs = getattr(given, "n_features_in_", plant.starts.shape[1]) if n_inputs is None else n_inputs
    model.n_features_in_ = as_int(inputs, "n_inputs", 1, plant.starts.shape[1])
    outputs = as_int(plant.n_actions or getattr(given, "n_outputs_", 1), "the plant's n_actions", 1)
    _prepare_outputs(model, given, np.zeros((1, outputs)), np.ones(1))
    return model.n_features_in_, outputs


def _prepare_for_data(
    model: Any, given: Any, X: Any, y: Any, sample_weight: Any, loss: Any
) -> tuple[search.Setting, tuple[int, int]]:
    if hasattr(X, "toarray"):
        raise TypeError("X must be dense, got a sparse matrix; use X.toarray()")
    if hasattr(given, "feature_names_in_"):
        given._checked_rows(X)  # Its weights go by the order of its columns.
    X, y = model._validated(X, y, True)
    importance = model._importance(y, sample_weight, np.float64, False)
    if isinstance(model, MLPClassifier):
        kinds = _OF_CLASSES[as_choice(model.loss if loss is None else loss, "loss", _OF_CLASSES)]
        targets, outputs, output = model._encode(y, True, False, None)
        if hasattr(given, "classes_") and not np.array_equal(given.classes_, model.classes_):
            raise ValueError(
                f"y must have the fitted network's classes, {given.classes_}, got {model.classes_}"
            )
        model._begin([X.shape[1], outputs], output)
        kind, targets = (
            (kinds[1], targets == np.arange(outputs)) if output == "softmax" else (kinds[0], targets)
        )
    else:
        kind = search.ERRORS[as_choice(model.loss if loss is None else loss, "loss", search.ERRORS)]
        targets = as_floats(y, "y").reshape(len(y), -1)
        _prepare_outputs(model, given, targets, importance)
    return search.on_data(X, targets, importance, kind), (X.shape[1], targets.shape[1])


def _prepare_outputs(model: Any, given: Any, targets: Floats, importance: Floats) -> None:
    """A fitted regressor keeps its scaling, which its weights rely on."""
    own = as_choice(model.loss, "the network's loss", ("squared_error", "absolute_error"))
    model._begin([model.n_features_in_, targets.shape[1]], model._output(own))
    if hasattr(given, "output_scaling_"):
        model.output_scaling_ = copy.deepcopy(given.output_scaling_)
    else:
        model._scaled(targets, importance, True)


class _Weights:
    """Between genes and a network's layers. A layer is a table with a row for each unit."""

    def __init__(self, model: Any, sizes: list[int]) -> None:
        self._model, self.sizes = model, sizes
        cells = sum((inputs + 1) * units for inputs, units in itertools.pairwise(sizes))
        check_memory(200 * cells, "the network", "use smaller hidden_layer_sizes")
        links = link_masks(
            [None] * (len(sizes) - 1) if model.connections is None else model.connections, sizes
        )
        self.masks = [np.vstack([np.ones(mask.shape[1]), mask]).T > 0 for mask in links]
        self.size = sum(int(mask.sum()) for mask in self.masks)

    def usual_algorithm(self) -> CMAES:
        sigma = np.concatenate([np.full(mask.sum(), mask.shape[1] ** -0.5) for mask in self.masks])
        return CMAES(tuple(sigma.tolist()), diagonal=self.size > _MOST_CORRELATED)

    def genes_of(self, network: Any) -> Floats:
        coefs, intercepts = (
            [as_floats(each, name) for each in getattr(network, name)] for name in ("coefs_", "intercepts_")
        )
        wanted = list(itertools.pairwise(self.sizes))
        if (found := [each.shape for each in coefs]) != wanted or [b.shape for b in intercepts] != [
            s[1:] for s in wanted
        ]:
            raise ValueError(
                f"the fitted network's layers have the shapes {found}, but the task needs {wanted}"
            )
        return np.concatenate(
            [np.vstack([b, w]).T[mask] for w, b, mask in zip(coefs, intercepts, self.masks)]
        )

    def network_of(self, x: Array) -> Any:
        model, tables = copy.deepcopy(self._model), [np.zeros(mask.shape) for mask in self.masks]
        for table, mask, part in zip(
            tables, self.masks, np.split(x, np.cumsum([m.sum() for m in self.masks]))
        ):
            table[mask] = part
        model.coefs_ = [table[:, 1:].T.copy() for table in tables]
        model.intercepts_, model.n_layers_ = [table[:, 0].copy() for table in tables], len(self.sizes)
        return model

    def routine(self, width: int) -> search.Routine:
        model, sizes = self._model, self.sizes
        units = per_layer(model.activation, "activation", len(sizes) - 2, as_activation)
        output = getattr(model, "output_activation", None)  # A classifier's loss takes the net inputs.
        units.append(Unit(IDENTITY) if output is None else as_activation(output, "output_activation"))
        firsts = list(itertools.accumulate([FIRST_INPUT, *sizes]))
        records, places, length = [], [], 2
        for i, (unit, mask) in enumerate(zip(units, self.masks)):
            head = pack(firsts[i], sizes[i], firsts[i + 1], sizes[i + 1], unit.kind, float(unit.leak))
            records.append((MISSING, head + bytes(8 * mask.size)))
            length += 2 + words(records[-1][1])
            places.append(length - mask.size + np.flatnonzero(mask))
        outputs = range(firsts[-2], firsts[-1])
        steps: list[Any] = [(layers.layer, records)]
        if getattr(model, "output_scaling_", None) is not None:
            calls = [stretch(float(offset), float(scale)) for offset, scale in zip(*model._scaling())]
            steps.append((calls[0][0], [(y, pack(y, each)) for y, (_, each) in zip(outputs, calls)]))
        code = np.frombuffer(machine.link(steps, machine.addresses(width)), np.int64)
        genes = (np.concatenate(places),)
        return search.Routine(layers.write_weights, genes, code, len(code), firsts[-1], 0, sizes[0], outputs)
