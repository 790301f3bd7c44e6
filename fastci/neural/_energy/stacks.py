"""Stacks of restricted Boltzmann machines, as the start of a multi-layer perceptron."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_seed
from fastci._core.typing import Seed


def stack(rbms: Sequence[Any], X: Any, *, sample: bool = False, seed: Seed = None) -> Any:
    """Train copies of some `RBM` layer by layer, each on the hidden units of the one before.

    Parameters
    ----------
    rbms : sequence of RBM
        From the data upwards.
    X : array-like or sparse matrix of shape (samples, features)
    sample : bool
        Whether a layer trains on hidden states that are drawn, or on their probabilities.
    seed : int or numpy.random.Generator, optional
        For those draws. Each machine has its own `random_state`.

    Returns
    -------
    sklearn.pipeline.Pipeline
        Of the trained machines. Its `transform` gives the top layer's probabilities.

    Examples
    --------
    >>> from fastci.neural import RBM, energy
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]]
    >>> energy.stack([RBM(3), RBM(2)], X).transform(X).shape
    (2, 2)
    """
    from sklearn.base import clone
    from sklearn.pipeline import make_pipeline

    machines, rng = [clone(rbm) for rbm in _checked(rbms)], np.random.default_rng(as_seed(seed))
    sample = as_bool(sample, "sample")
    for rbm in machines[:-1]:
        X = np.asarray(rbm.fit(X).transform(X))
        X = (rng.random(X.shape, X.dtype) < X).astype(X.dtype) if sample else X
    machines[-1].fit(X)
    return make_pipeline(*machines)


def to_mlp(rbms: Any, mlp: Any) -> Any:
    """Return an unfitted copy of `mlp` whose hidden layers start as the machines, so `fit` fine-tunes them.

    Parameters
    ----------
    rbms : sequence or Pipeline of fitted RBM
        Such as `stack` returns.
    mlp : MLPClassifier or MLPRegressor
        Gives all parameters but `hidden_layer_sizes`, `activation` and `init`.

    Examples
    --------
    >>> from fastci.neural import RBM, MLPClassifier, energy
    >>> X, y = [[1, 1, 0, 0], [0, 0, 1, 1]], ["left", "right"]
    >>> machines = energy.stack([RBM(3, max_iter=300, random_state=0)], X)
    >>> energy.to_mlp(machines, MLPClassifier(solver="lbfgs", random_state=0)).fit(X, y).predict(X).tolist()
    ['left', 'right']
    """
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline

    from fastci.neural._mlp import MLPClassifier, MLPRegressor

    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise TypeError(f"mlp must be fastci's MLPClassifier or MLPRegressor, got {type(mlp).__name__}")
    machines = _checked([step for _, step in rbms.steps] if isinstance(rbms, Pipeline) else rbms)
    layers = [rbm._layer() for rbm in machines]
    sizes = tuple(len(biases) for _, biases in layers)
    for i, (size, (weights, _)) in enumerate(zip(sizes, layers[1:])):
        if size != len(weights):
            raise ValueError(f"rbms[{i}] has {size} components, but the next takes {len(weights)} features")
    return clone(mlp).set_params(hidden_layer_sizes=sizes, activation="logistic", init=layers)


def _checked(rbms: Any) -> Sequence[Any]:
    from fastci.neural._rbm import RBM

    if not (isinstance(rbms, Sequence) and rbms and all(isinstance(rbm, RBM) for rbm in rbms)):
        raise TypeError(f"rbms must be a list of at least one RBM, got {rbms!r:.100}")
    return rbms
