"""Stacked machines, and fine-tuning them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError

from fastci.neural import RBM, MLPClassifier, MLPRegressor, energy
from tests.neural.rbm.reference import with_weights

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = load_digits(return_X_y=True)
X = (X > 7).astype(np.float32)
LAYERS = [RBM(size, learning_rate_init=0.05, max_iter=100, random_state=0) for size in (80, 40)]


def test_each_layer_trains_on_the_one_before():
    plain, drawn = (energy.stack(LAYERS, X[:100], sample=sample, seed=1) for sample in (False, True))
    hidden = plain[0].transform(X[:100])
    states = (np.random.default_rng(1).random(hidden.shape, np.float32) < hidden).astype(np.float32)
    for found, rows in (plain, hidden), (drawn, states):
        assert_array_equal(found[1].components_, RBM(**LAYERS[1].get_params()).fit(rows).components_)
    assert not hasattr(LAYERS[0], "components_")


def test_the_perceptron_starts_as_the_stack():
    machines = energy.stack(LAYERS, X[:100])
    mlp = energy.to_mlp(machines, MLPRegressor(learning_rate_init=1e-20, max_iter=1)).fit(X, Y)
    assert_allclose(
        mlp.predict(X), machines.transform(X) @ mlp.coefs_[2][:, 0] + mlp.intercepts_[2], atol=1e-5
    )


def test_fine_tuning_beats_a_random_start():
    template = MLPClassifier(
        (80, 40), "logistic", batch_size=32, learning_rate_init=0.003, max_iter=40, random_state=0
    )
    tuned = energy.to_mlp(energy.stack(LAYERS, X[::2]), template)
    scores = [model.fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) for model in (template, tuned)]
    assert scores[1] > max(0.92, scores[0] + 0.01)


def test_bad_input():
    with pytest.raises(TypeError, match="rbms must be a list of at least one RBM"):
        energy.stack([], X)
    with pytest.raises(TypeError, match="mlp must be fastci's"):
        energy.to_mlp([with_weights(4, 3)], RBM())
    with pytest.raises(NotFittedError):
        energy.to_mlp(LAYERS, MLPClassifier())
    with pytest.raises(ValueError, match=r"rbms\[0\] has 3 components, but the next takes 4"):
        energy.to_mlp([with_weights(4, 3)] * 2, MLPClassifier())
    (spoilt := with_weights(4, 3)).components_[2, 1] = np.nan
    with pytest.raises(ValueError, match=r"components_ must be finite, got NaN at \[2, 1\]"):
        energy.to_mlp([spoilt], MLPClassifier())
