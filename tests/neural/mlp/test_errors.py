import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import fastci
from fastci.neural import MLPClassifier, MLPRegressor
from tests.neural.mlp.data import problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y, *_ = problem("classes")


@pytest.fixture
def model():
    return MLPClassifier((7,), max_iter=2, random_state=0).fit(X, y)


def spoilt(value, row=-1):
    copy = X.copy()
    copy[row, -1] = value
    return copy


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", (4, 0)),
        ("hidden_layer_sizes", (2.5,)),
        ("activation", "swish"),
        ("solver", "newton"),
        ("loss", "huber"),
        ("batch_size", 0),
        ("batch_size", "full"),
        ("alpha", -1),
        ("beta_1", 1),
        ("learning_rate_init", np.nan),
        ("max_iter", 1.5),
        ("shuffle", "yes"),
        ("random_state", "seven"),
        ("n_iter_no_change", 0),
    ],
)
def test_a_wrong_parameter_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        MLPRegressor(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((spoilt(np.nan), y), "NaN"),
        ((np.ma.masked_less(X, -2), y), "NaN"),
        ((X[:0], y[:0]), "0 sample"),
        ((X[:, 0], y), "2D"),
        ((X, y[1:]), "inconsistent numbers of samples"),
        ((X, y + 0.5), "Unknown label type"),
        ((X, y, np.ones(3)), "sample_weight must have the shape"),
        ((X, y, np.zeros(len(y))), "sample_weight must not sum to zero"),
        ((sparse.csr_array(([1.0], [99], [0, 1]), shape=(1, 19)), y[:1]), "not a valid sparse matrix"),
    ],
)
def test_a_failed_fit_names_the_cause_and_leaves_the_model(model, arguments, message):
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)
    assert_array_equal(model.predict(X), before)


def test_divergence_is_an_error_that_leaves_the_model():
    model = MLPRegressor(solver="sgd", random_state=0).partial_fit(X, y)
    twin = MLPRegressor(solver="sgd", random_state=0).partial_fit(X, y)
    with pytest.raises(ValueError, match="non-finite parameter weights"):
        model.partial_fit(1e200 * X, y)
    assert model.partial_fit(X, y).loss_curve_ == twin.partial_fit(X, y).loss_curve_
    assert_array_equal(model.predict(X), twin.predict(X))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (spoilt(np.nan), r"got NaN at \[60, 18\]"),
        (spoilt(-np.inf, 5), r"got -inf at \[5, 18\]"),
        (sparse.csr_array(spoilt(np.nan)), "NaN"),
        (np.ma.masked_less(X, -2), "NaN"),
        (X[:, 1:], "18 features"),
        (X[:0], "0 sample"),
    ],
)
def test_bad_rows_are_not_predicted(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.predict(rows)


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.coefs_.pop(),
        lambda model: model.coefs_.reverse(),
        lambda model: model.intercepts_.reverse(),
        lambda model: (model.coefs_.pop(), model.intercepts_.pop()),
    ],
)
def test_weights_of_the_wrong_shape_never_reach_a_kernel(model, change):
    change(model)
    for call in (lambda: model.predict(X), lambda: model.partial_fit(X, y)):
        with pytest.raises(ValueError, match=r"coefs_|outputs"):
            call()


def test_weights_that_are_not_finite_predict_no_class(model):
    model.intercepts_[0][3] = np.nan
    with pytest.raises(ValueError, match="weights and biases must be finite"):
        model.predict(X)


def test_later_calls_must_keep_to_the_classes(model):
    with pytest.raises(ValueError, match="classes must be passed"):
        MLPClassifier().partial_fit(X, y)
    with pytest.raises(ValueError, match=r"not among .*: \[1000\]"):
        model.partial_fit(X[:1], [1000])
    with pytest.raises(ValueError, match="classes must stay"):
        model.partial_fit(X, y, classes=[1, 2])
    with pytest.raises(ValueError, match="need logistic outputs"):
        model.partial_fit(X, np.eye(len(X), len(model.classes_), dtype=int))
    with pytest.raises(ValueError, match="warm_start needs the same classes"):
        model.set_params(warm_start=True).fit(X[:3], y[:3])


def test_a_network_too_large_for_memory_is_refused():
    with pytest.raises(fastci.LimitError, match="hidden_layer_sizes"):
        MLPClassifier((10**7, 10**7)).fit(X, y)


def test_counts_must_not_be_negative():
    with pytest.raises(ValueError, match="y must not be negative"):
        MLPRegressor("poisson").fit(X, y)


def test_moments_are_not_resumed_for_fewer_units_of_the_same_padded_size(model):
    model.coefs_, model.intercepts_[0] = (
        [model.coefs_[0][:, :5], model.coefs_[1][:5]],
        model.intercepts_[0][:5],
    )
    with pytest.raises(ValueError, match="coefs_ have changed their shapes"):
        model.partial_fit(X, y)
