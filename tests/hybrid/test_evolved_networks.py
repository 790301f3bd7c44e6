"""`evolve_network`. The reference for a score is NumPy's forward pass, and the estimator's own."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss

import fastci
from fastci.evolution import CMAES, GA, NSGA2
from fastci.fuzzy.control import Plant, simulate
from fastci.hybrid import evolve_network
from fastci.neural import MLPClassifier, MLPRegressor
from fastci.neural.functions import Activation

X, LABELS = (values[::2] for values in load_iris(return_X_y=True))
X = (X - X.mean(axis=0)) / X.std(axis=0)
Y = np.c_[np.sin(X[:, 0]), 100 + 10 * X[:, 1] * X[:, 2], X[:, 3]]


def at_random(network, task, **options):
    """Return the result for random weights alone."""
    x = evolve_network(network, task, GA(2), max_weight=1, generations=1, seed=0, **options).population[1]
    return evolve_network(network, task, GA(2), x0=x, evaluations=1, **options)


@fastci.jit
def drift(state, action):
    state[1] += 0.2 * action[0]
    state[0] += 0.2 * state[1]
    return math.inf if abs(state[0]) > 2 else state[0] ** 2


PLANT = Plant(drift, X[:11, :3] / 4, 40)


def test_the_genes_are_each_units_bias_and_weights():
    x = np.random.default_rng(0).normal(size=5 * 5 + 6 * 2 + 3 * 3)
    result = evolve_network(
        MLPRegressor(hidden_layer_sizes=(5, 2), activation="tanh"), (X, Y), GA(2), x0=x, evaluations=1
    )
    values = X
    for table, function in (x[:25], np.tanh), (x[25:37], np.tanh), (x[37:], np.positive):
        values = function(np.c_[np.ones(len(X)), values] @ table.reshape(-1, 1 + values.shape[1]).T)
    assert_allclose(result.fun, np.mean((values - Y) ** 2))
    assert_allclose(result.network.predict(X), values)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "max_error"])
def test_a_regressor_scores_what_was_reported(loss):
    links = np.arange(12).reshape(4, 3) % 2
    template = MLPRegressor(
        hidden_layer_sizes=(3, 4),
        activation=[Activation("leaky_relu", 0.3), "sine"],
        connections=[links, None, None],
        output_activation="tanh",
        output_scaling="auto",
    )
    weights = np.arange(len(X)) % 3
    result = at_random(template, (X, Y, weights), loss=loss)
    gaps = abs(result.network.predict(X) - Y).repeat(weights, axis=0)
    expected = {"squared_error": np.mean(gaps**2), "absolute_error": gaps.mean(), "max_error": gaps.max()}
    assert_allclose(result.fun, expected[loss])
    assert_array_equal(result.network.coefs_[0] != 0, links)
    assert not hasattr(template, "n_features_in_")


@pytest.mark.parametrize(
    "y", [LABELS, np.where(LABELS == 1, "yes", "no"), X[:, :2] > 0], ids=["three", "two", "labels"]
)
def test_a_classifier_scores_what_was_reported(y):
    result = at_random(MLPClassifier((3,)), (X, y), loss="error_rate")
    assert_allclose(result.fun, np.mean(result.network.predict(X) != y))
    result = at_random(MLPClassifier((3,)), (X, y))
    p = result.network.predict_proba(X)
    assert_allclose(result.fun, log_loss(y, p) if y.ndim == 1 else log_loss(y.ravel(), p.ravel()))


def test_iris_is_learnt_by_a_network_that_can_be_kept_and_trained_on(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    result = evolve_network(MLPClassifier((3,), "tanh"), (frame, LABELS), generations=150, seed=0)
    assert result.network.score(frame, LABELS) > 0.97
    fastci.save(result, tmp_path / "result")
    for copy in fastci.load(tmp_path / "result"), pickle.loads(pickle.dumps(result)):
        assert_array_equal(copy.network.predict_proba(frame), result.network.predict_proba(frame))
    with pytest.raises(ValueError, match="same order"):
        evolve_network(result.network, (frame[list("dcba")], LABELS))
    assert result.network.partial_fit(frame, LABELS).score(frame, LABELS) > 0.97


def test_a_fitted_network_is_the_start():
    first = at_random(MLPRegressor(hidden_layer_sizes=(2,), output_scaling="auto"), (X, Y))
    again = evolve_network(first.network, (X[:9], Y[:9]), GA(2), max_weight=0.1, evaluations=1)
    assert_array_equal(again.network.predict(X), first.network.predict(X))
    with pytest.raises(ValueError, match="the task needs"):
        evolve_network(first.network, (X[:, :2], Y))


def test_a_controller_evolves_that_never_fails():
    template = MLPRegressor(
        hidden_layer_sizes=(3,), activation="tanh", output_activation="tanh", output_scaling=(0, 2)
    )
    for generations in 1, 60:
        result = evolve_network(template, PLANT, n_inputs=2, generations=generations, seed=0)
        run = simulate(result.network, PLANT)
        assert_allclose(result.fun, np.mean(run.cost + 1e6 * (PLANT.n_steps - run.lengths)))
    assert not run.failed.any()
    assert abs(run.final[:, 0]).max() < 0.05
    assert abs(run.actions).max() <= 2


@pytest.mark.parametrize(
    "task",
    [(np.tile(X, (200, 1)), np.tile(Y, (200, 1))), Plant(drift, np.tile(X[:, :3] / 4, (5, 1)), 40)],
    ids=["data", "plant"],
)
def test_threads_change_no_bit(task):
    template, found = MLPRegressor(hidden_layer_sizes=(5, 3), activation="tanh"), set()
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            result = evolve_network(template, task, generations=8, seed=1)
        found.add((result.population.tobytes(), result.fitness.tobytes()))
    assert len(found) == 1


def test_wide_bounds_do_not_slow_the_search():
    template, task = MLPRegressor(hidden_layer_sizes=()), (X, X @ [1, -2, 3, 0] + 0.5)
    result = evolve_network(template, task, max_weight=1e30, generations=300, seed=0)
    assert_allclose(result.x, [0.5, 1, -2, 3, 0], atol=1e-6)


def test_a_checkpoint_resumes_its_own_run_only(tmp_path):
    template, options = MLPRegressor(hidden_layer_sizes=()), {"algorithm": CMAES(0.3), "seed": 0}
    whole = evolve_network(template, PLANT, generations=9, **options)
    options["checkpoint"] = tmp_path / "run"
    evolve_network(template, PLANT, generations=4, **options)
    assert_array_equal(evolve_network(template, PLANT, generations=9, **options).population, whole.population)
    with pytest.raises(ValueError, match="another run"):
        evolve_network(template, Plant(drift, PLANT.starts, 41), generations=9, **options)


REFUSED = {
    "no network": ("net", (X, Y), {}, TypeError, "MLPRegressor or"),
    "option": (MLPRegressor(batch_norm=True), (X, Y), {}, ValueError, "batch_norm"),
    "loss": (MLPClassifier(), (X, LABELS), {"loss": "max_error"}, ValueError, "loss must be"),
    "poisson": (MLPRegressor("poisson"), PLANT, {}, ValueError, "network's loss"),
    "NaN": (MLPRegressor(), (X * np.nan, Y), {}, ValueError, "NaN"),
    "Pareto": (MLPRegressor(), (X, Y), {"algorithm": NSGA2()}, ValueError, "for one objective"),
    "bound": (MLPRegressor(), (X, Y), {"max_weight": 1e308}, ValueError, "max_weight must be at most"),
    "classifier": (MLPClassifier(), PLANT, {}, ValueError, "must be an MLPRegressor"),
    "scaling": (MLPRegressor(output_scaling="auto"), PLANT, {}, ValueError, "no targets"),
    "inputs": (MLPRegressor(), PLANT, {"n_inputs": 4}, ValueError, "at most 3"),
    "plant's loss": (MLPRegressor(), PLANT, {"loss": "max_error"}, ValueError, "loss is for data"),
    "large": (MLPRegressor(hidden_layer_sizes=(10**6,) * 2), PLANT, {}, fastci.LimitError, "hidden_layer"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_calls_are_refused(name):
    network, task, options, kind, message = REFUSED[name]
    with pytest.raises(kind, match=message):
        evolve_network(network, task, generations=1, **options)
