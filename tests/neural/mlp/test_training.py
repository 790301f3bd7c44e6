"""Gradients against the definition, and what holds apart from any peer."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import fastci
from fastci._core.threads import run_blocks
from fastci.neural import MLPClassifier, MLPRegressor
from fastci.neural._mlp import batches, descent, epochs
from tests.neural.mlp.data import flat, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def cross_entropy(arrays, X, y, alpha):
    coefs, intercepts = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    for weights, biases in zip(coefs[:-1], intercepts):
        X = np.tanh(X @ weights + biases)
    powers = np.exp(X @ coefs[-1] + intercepts[-1])
    losses = -np.log(powers[np.arange(len(y)), y] / powers.sum(axis=1))
    return (losses.sum() + alpha / 2 * sum((weights**2).sum() for weights in coefs)) / len(y)


@pytest.mark.parametrize("rows", [1, 9])
def test_a_plain_step_follows_finite_differences(rows):
    X, y = np.random.default_rng(0).normal(size=(rows, 3)), np.arange(rows) % 4
    model = MLPClassifier(
        (5, 3), "tanh", solver="sgd", momentum=0, learning_rate_init=1, alpha=0.3, random_state=0
    )
    model.partial_fit(X, y, classes=range(4))
    arrays, before, slopes = model.coefs_ + model.intercepts_, flat(model), []
    for array in arrays:
        for place in np.ndindex(array.shape):
            value, ends = array[place], []
            for array[place] in (value + 1e-6, value - 1e-6, value):
                ends.append(cross_entropy(arrays, X, y, 0.3))
            slopes.append((ends[0] - ends[1]) / 2e-6)
    model.partial_fit(X, y)
    assert_allclose(before - flat(model), slopes, atol=1e-8)
    assert model.loss_ == pytest.approx(ends[2], rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [{"batch_size": 32}, {"batch_size": 1500}, {"solver": "lbfgs"}],
    ids=["small", "large", "lbfgs"],
)
def test_the_same_bits_on_any_threads(options):
    X, y, *_ = problem("classes", 1500)
    results = []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            model = MLPClassifier((600, 450), max_iter=1, random_state=0, **options).fit(X, y)
            results.append((flat(model).tobytes(), model.loss_, model.predict_proba(X).tobytes()))
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("form", "options"),
    [
        (np.asarray, {}),
        (sparse.csr_array, {}),
        (np.asarray, {"dropout": 0.3, "input_noise": 0.1, "activity_penalty": 0.01, "top_k": 99}),
    ],
    ids=["dense", "sparse", "options"],
)
def test_blocks_that_follow_the_number_of_threads_change_no_bit(form, options, dtype, monkeypatch):
    """On five threads a last block has one row, too few for `multiply` to copy its rows of 512."""
    X, y, *_ = problem("classes", 2 * 193, 193, dtype=dtype)
    model = MLPClassifier((512, 993), batch_size=193, max_iter=1, random_state=0, **options)
    results, cuts = set(), set()

    def run_noted(label, work, rows, *args, row_seconds, multiple):
        cuts.add((work, rows, multiple))
        run_blocks(label, work, rows, multiple, *args)

    monkeypatch.setattr(batches, "run_rows", run_noted)
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            results.add((flat(model.fit(form(X), y)).tobytes(), model.loss_))
    assert len(results) == 1
    for work in batches._propagate_block, batches._gradient_block:
        assert {(work, 193, 208), (work, 193, 112), (work, 193, 48)} <= cuts


@pytest.mark.parametrize("batch", [1, 7])
def test_where_an_epoch_is_cut_changes_nothing(batch, monkeypatch):
    X, y, *_ = problem("classes")
    whole = MLPClassifier(batch_size=batch, max_iter=2, random_state=0).fit(X, y)
    monkeypatch.setattr(descent, "SLICE_SECONDS", 2e-5)
    cut = MLPClassifier(batch_size=batch, max_iter=2, random_state=0).fit(X, y)
    assert_array_equal(flat(cut), flat(whole))
    assert cut.loss_curve_ == whole.loss_curve_


def test_partial_fit_goes_on_through_a_pickle_as_one_fit_would():
    X, y, *_ = problem("numbers")
    options = {"shuffle": False, "batch_size": 8, "random_state": 0}
    model = MLPRegressor(**options)
    for _ in range(10):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y)))
    whole = MLPRegressor(max_iter=10, **options).fit(X, y)
    assert_array_equal(flat(model), flat(whole))
    assert model.loss_curve_ == whole.loss_curve_


@pytest.mark.parametrize("batch", [1, 2])
def test_batches_without_weight_are_passed_over(batch):
    X, y, *_ = problem("number", 40)
    weights, options = np.tile([0, 0, 1, 1], 10), {"shuffle": False, "batch_size": batch, "max_iter": 2}
    weighted = MLPRegressor(random_state=0, **options).fit(X, y, sample_weight=weights)
    assert_array_equal(
        flat(weighted), flat(MLPRegressor(random_state=0, **options).fit(X[weights > 0], y[weights > 0]))
    )


def test_a_batch_whose_weights_cancel_leaves_nothing_to_the_next():
    X, y, *_ = problem("number", rows=6)
    model = MLPRegressor(hidden_layer_sizes=3, batch_size=2, shuffle=False, max_iter=2, random_state=0)
    assert_array_equal(flat(model.fit(X, y, [1, -1, 1, 1, 1, 1])), flat(model.fit(X[2:], y[2:])))


def test_a_generator_seeds_the_training():
    X, y, *_ = problem("number")
    runs = [
        flat(MLPRegressor(max_iter=2, random_state=np.random.default_rng(s)).fit(X, y)) for s in (0, 0, 1)
    ]
    assert_array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])


def test_ctrl_c_stops_the_call_and_keeps_the_weights(monkeypatch):
    X, y, *_ = problem("classes")
    expected = MLPClassifier(max_iter=3, random_state=0).fit(X, y)

    def interrupt(self, watched):
        if len(self.history.losses) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(epochs.Epochs, "_is_over", interrupt)
    model = MLPClassifier(random_state=0)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert_array_equal(flat(model), flat(expected))
    assert model.loss_curve_ == expected.loss_curve_


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_running_out_of_iterations_warns_at_the_caller(solver, capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        MLPRegressor(solver=solver, max_iter=2, verbose=True, random_state=0).fit(*problem("number")[:2])
    assert caught[0].filename == __file__
    assert "Iteration 2, loss = " in capsys.readouterr().out


def test_large_scores_give_probabilities():
    X, y, *_ = problem("classes")
    p = MLPClassifier(max_iter=2, random_state=0).fit(X, y).predict_proba(1e6 * X)
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose(p.max(axis=1), 1)
