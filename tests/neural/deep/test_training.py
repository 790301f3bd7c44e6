"""What recurrent and convolutional estimators share."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural import ConvClassifier, ConvRegressor, RNNClassifier, RNNRegressor, optimizers
from fastci.neural._deep.training import Training
from tests.neural.deep.reference import arrays_of, loss_and_gradient

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, Y = load_digits(return_X_y=True)
X, Y = X[:300] / 16, Y[:300]
QUICK = {"learning_rate_init": 0.02, "max_iter": 30}
WHOLE = {"batch_size": 1000, "learning_rate_init": 0.05, "max_iter": 60}  # Weights then equal repeated rows.


def flat(model):
    return np.concatenate([values.ravel() for values in arrays_of(model)])


@pytest.fixture(params=["recurrent", "convolutional"])
def model(request):
    options = {"learning_rate_init": 0.02, "max_iter": 4, "random_state": 0}
    if request.param == "recurrent":
        return RNNClassifier((12,), features_per_step=8, **options)
    return ConvClassifier((5,), (), image_shape=(8, 8), **options)


@parametrize_with_checks(
    [
        RNNClassifier((8,), **WHOLE),
        RNNRegressor((8,), "gru", **WHOLE),
        ConvClassifier((4,), (8,), activation="tanh", **WHOLE),
        ConvRegressor((4,), (8,), activation="tanh", **WHOLE),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_finds_the_rate_that_learns(model):
    pipeline = make_pipeline(MinMaxScaler(), model.set_params(max_iter=15))
    name = f"{pipeline.steps[-1][0]}__learning_rate_init"
    search = GridSearchCV(pipeline, {name: [1e-6, 0.03]}, cv=2).fit(X * 16, Y)
    assert search.best_params_ == {name: 0.03}
    assert search.best_score_ > 0.6


@pytest.mark.parametrize(
    "large",
    [
        RNNClassifier((64,), features_per_step=8, batch_size=290),
        ConvClassifier(image_shape=(8, 8), batch_size=290),
    ],
)
def test_threads_change_no_bit(large):
    results = []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            fitted = clone(large).set_params(max_iter=2, random_state=0).fit(X, Y)
            results.append(
                np.concatenate([flat(fitted), fitted.loss_curve_, fitted.predict_proba(X).ravel()])
            )
    assert_array_equal(results[1:], [results[0]] * 2)


def test_a_batch_shared_among_threads_has_the_mean_gradient_of_its_parts():
    large = RNNClassifier((64,), features_per_step=8, alpha=0, max_iter=1).fit(X, Y)
    parts = [loss_and_gradient(large, X[i::10], Y[i::10])[1] for i in range(10)]
    for whole, *each in zip(loss_and_gradient(large, X, Y)[1], *parts):
        assert_allclose(whole, np.mean(each, axis=0), atol=1e-13)


def test_training_in_pieces_and_through_files_equals_one_run(model, tmp_path):
    whole = clone(model).fit(X, Y)
    fastci.save(model.set_params(max_iter=2).fit(X, Y), tmp_path / "model")
    again = pickle.loads(pickle.dumps(fastci.load(tmp_path / "model").partial_fit(X, Y)))
    again.set_params(max_iter=1, warm_start=True).fit(X, Y)
    assert_array_equal(flat(again), flat(whole))
    assert (again.loss_curve_, again.n_iter_) == (whole.loss_curve_, 1)


@pytest.mark.parametrize("solver", ["nesterov", optimizers.Rprop(high=0.1)])
def test_other_solvers_learn(model, solver):
    batch = 16 if solver == "nesterov" else len(X)
    assert model.set_params(solver=solver, batch_size=batch, max_iter=50).fit(X, Y).score(X, Y) > 0.9


def test_a_long_gradient_is_shortened_and_a_short_one_is_not(model):
    model.set_params(alpha=0).fit(X, Y)
    free = np.concatenate(loss_and_gradient(model, X, Y)[1], axis=None)
    for share in 0.25, 2:
        model.set_params(max_grad_norm=share * np.linalg.norm(free))
        clipped = np.concatenate(loss_and_gradient(model, X, Y)[1], axis=None)
        assert_allclose(clipped, min(share, 1) * free, atol=1e-13)


def test_samples_of_weight_zero_do_not_count(model):
    model.set_params(batch_size=10, shuffle=False)
    expected = flat(clone(model).fit(X[:200], Y[:200]))
    assert_array_equal(flat(model.fit(X, Y, sample_weight=np.arange(300) < 200)), expected)


def test_early_stopping_keeps_the_best_weights(model):
    model.set_params(early_stopping=True, n_iter_no_change=3, max_iter=200).fit(X, Y)
    best = int(np.argmax(model.validation_scores_)) + 1
    assert model.n_iter_ == len(model.validation_scores_) == best + 4
    assert_array_equal(flat(model), flat(clone(model).set_params(max_iter=best).fit(X, Y)))


def test_early_stopping_scores_each_step_of_unequal_sequences():
    sequences = [row[: 3 + i % 5] for i, row in enumerate(np.random.default_rng(0).normal(size=(100, 8)))]
    model = RNNRegressor((8,), return_sequences=True, early_stopping=True, random_state=0, **QUICK)
    assert 0.9 < max(model.fit(sequences, list(map(np.cumsum, sequences))).validation_scores_) < 1


def test_running_out_of_epochs_warns_and_verbose_prints(model, capsys):
    with pytest.warns(ConvergenceWarning, match=r"Maximum iterations \(4\)"):
        model.set_params(verbose=True).fit(X, Y)
    assert capsys.readouterr().out.splitlines()[-1] == f"Iteration 4, loss = {model.loss_:.8f}"


def test_ctrl_c_keeps_the_weights_so_far(model, monkeypatch):
    expected, epoch = clone(model).set_params(max_iter=2).fit(X, Y), Training._epoch

    def interrupted(self, *arguments):
        if len(self.losses) == 2:
            raise KeyboardInterrupt
        return epoch(self, *arguments)

    monkeypatch.setattr(Training, "_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert_array_equal(flat(model), flat(expected))


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"solver": "sgd", "learning_rate_init": 1e200}, {}, "not finite"),
        ({"solver": "lbfgs"}, {}, "solver"),
        ({"batch_size": 0}, {}, "batch_size must be at least 1"),
        ({"max_grad_norm": 0}, {}, "max_grad_norm must be positive"),
        ({"early_stopping": True, "validation_fraction": 0}, {}, "holds out 0 of the 300"),
        ({}, {"sample_weight": -np.ones(300)}, "must not be negative"),
        ({}, {"sample_weight": np.zeros(300)}, "must not be all zero"),
        (
            {},
            {"X": X.astype(np.float32), "sample_weight": 1e300},
            "sample_weight, as float32, must be finite",
        ),
        ({"warm_start": True}, {"y": Y + 1}, r"classes that are not among .*: \[10\]"),
    ],
)
def test_a_failed_fit_leaves_the_model_as_it_was(model, options, arguments, message):
    before = copy.deepcopy(model.fit(X, Y))
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(**{"X": X, "y": Y} | arguments)
    assert_array_equal(flat(model), flat(before))
    assert model.loss_curve_ == before.loss_curve_


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.coefs_.pop(),
        lambda model: model.intercepts_.__setitem__(0, np.zeros(1)),
        lambda model: model.set_params(hidden_layer_sizes=(3, 3)),
        lambda model: setattr(model, "n_outputs_", 99),
        lambda model: setattr(model, "input_shape_", (7,)),
    ],
)
def test_weights_that_do_not_fit_never_reach_a_kernel(model, damage):
    damage(model.fit(X, Y))
    with pytest.raises(ValueError, match=r"coefs_|shape"):
        model.predict(X)


@pytest.mark.parametrize("shape", [(64,), (8, 8), (8, 8, 1, 1), (7, 7, 1), (), None, "big"], ids=str)
def test_a_wrong_input_shape_is_named(model, shape):
    if isinstance(model.fit(X, Y), ConvClassifier):
        model.image_shape = None
    model.input_shape_ = shape
    for call in model.predict, lambda X: model.partial_fit(X, Y):
        with pytest.raises((ValueError, TypeError), match="input_shape_"):
            call(X)


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.clear(),
        lambda state: state.pop("solver"),
        lambda state: state.pop("rule"),
        lambda state: state.pop("moments"),
        lambda state: state.update(rule="newton"),
        lambda state: state.update(variant=9),
        lambda state: state["moments"].pop(),
        lambda state: state["moments"][0].pop(),
        lambda state: state["moments"][1].reverse(),
    ],
)
def test_a_damaged_optimiser_is_not_loaded(model, damage, tmp_path, monkeypatch):
    stored = model.fit(X, Y)._stored()
    damage(stored["training"])
    monkeypatch.setattr(type(model), "_stored", lambda _: stored)
    fastci.save(model, tmp_path / "model")
    with pytest.raises(fastci.FormatError, match="the optimiser's"):
        fastci.load(tmp_path / "model")


def test_weights_of_another_size_get_a_new_optimiser(model, tmp_path):
    other = clone(model).set_params(hidden_layer_sizes=(3,)).fit(X, Y)
    model.fit(X, Y).set_params(hidden_layer_sizes=(3,))
    vars(model).update({name: value for name, value in vars(other).items() if name.endswith("s_")})
    fastci.save(model, tmp_path / "model")
    assert_array_equal(flat(fastci.load(tmp_path / "model").partial_fit(X, Y)), flat(model.partial_fit(X, Y)))
    assert model.loss_ < other.loss_


def test_weights_that_are_not_finite_predict_no_class(model):
    model.fit(X, Y).intercepts_[0][3] = np.nan
    with pytest.raises(ValueError, match="weights and biases must be finite"):
        model.predict(X)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.ndarray.tolist])
@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_one_sample_is_checked_and_predicted_like_many(model, form, shape):
    samples = X.reshape(-1, *shape).copy()
    expected = model.fit(X, Y).predict_proba(X)
    assert_array_equal(model.predict_proba(form(samples[:1])), expected[:1])
    with pytest.raises(ValueError, match="0 sample"):
        model.predict(samples[:0])
    samples[0, 3] = np.inf
    with pytest.raises(ValueError, match=r"X must be finite, got inf at \[0, 3"):
        model.predict(form(samples[:1]))
