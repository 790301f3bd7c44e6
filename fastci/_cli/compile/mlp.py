"""Perceptrons: each solver and size of batch, with and without options, in both precisions."""

import itertools
from typing import Any

import numpy as np

from fastci.neural import MLPClassifier, fit_many, functions, optimizers
from fastci.neural._mlp.inspection import input_gradients
from fastci.neural._training.solvers import SOLVERS

# Online training has a large kernel for each rule. The rarer ones are left to their first use.
_ONLINE = [SOLVERS[name] for name in ("sgd", "momentum", "nesterov", "adam")]


def _network(*sizes: int, **options: Any) -> MLPClassifier:
    return MLPClassifier(sizes, max_iter=1, random_state=0, **options)


def exercise() -> None:
    for dtype in np.float64, np.float32:
        X, y = np.random.default_rng(0).random((64, 3)).astype(dtype), np.arange(64) % 3
        _network(4).fit(X, y).predict(np.asfortranarray(X))
        _network(4, solver="lbfgs").fit(X, y)
        _network(1024, 1024).fit(X, y).predict(X)  # Its steps are shared among threads.
        for solver, alpha in itertools.product(_ONLINE, (0, 1e-4)):
            _network(4, batch_size=1, alpha=alpha, solver=solver).fit(X, y)
        for solver in SOLVERS.values():
            _network(4, solver=solver).fit(X, y)
        for batch_size in 1, 64:
            fit_many([_network(4, batch_size=batch_size, solver=solver) for solver in SOLVERS.values()], X, y)
        _network(4, dropout=0.5).fit(X, y).predict(X)
        input_gradients(_network(1024, 1024, dropout=0.5).fit(X, y), X)
        functions.Activation("relu")(X)
    for activation in "relu", "softplus":
        _network(4, activation=activation).fit(X, y).as_kernel()(X[0], np.empty(3))
    optimizers.descend(np.square, 1.0)
