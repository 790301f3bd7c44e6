"""A trained machine's answers against sums over all states, and its place among scikit-learn's tools."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.special import expit
from scipy.stats import chisquare
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural import RBM
from tests.neural.rbm.reference import binary_states, free_energy, log_probability, parameters, with_weights

ROWS = binary_states(4)


@pytest.mark.parametrize("scale", [1, 300])
def test_scores_follow_from_the_probabilities(scale):
    rbm = with_weights(4, 3, scale)
    assert_allclose(rbm.free_energy(ROWS), free_energy(*parameters(rbm), ROWS), atol=1e-10)
    own = log_probability(*parameters(rbm), ROWS)
    flipped = [log_probability(*parameters(rbm), abs(ROWS - unit)) for unit in np.eye(4)]
    assert_allclose(rbm.score_samples(ROWS), (own - np.logaddexp(own, flipped)).sum(0), atol=1e-10)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-13)])
@pytest.mark.parametrize(("n_visible", "n_hidden"), [(1, 1), (16, 64), (33, 2500), (300, 17)])
def test_both_directions_at_odd_sizes(n_visible, n_hidden, dtype, tolerance):
    rbm, X = (
        with_weights(n_visible, n_hidden, 0.1, dtype),
        np.random.default_rng(0).random((45, n_visible), dtype),
    )
    weights, hidden, visible = (each.astype(float) for each in parameters(rbm))
    H, inputs = rbm.transform(X), X @ weights.T + hidden
    assert H.dtype == rbm.inverse_transform(H).dtype == dtype
    assert_allclose(H, expit(inputs), tolerance)
    assert_allclose(rbm.inverse_transform(H), expit(H @ weights + visible), atol=tolerance)
    assert_allclose(rbm.free_energy(X), -X @ visible - np.logaddexp(0, inputs).sum(1), tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chains_reach_the_distribution(dtype):
    rbm = with_weights(4, 3, dtype=dtype)
    states = rbm.gibbs(np.zeros((50_000, 4), dtype), 15, seed=0)
    expected = np.exp(log_probability(*parameters(rbm), ROWS)) * 50_000
    assert chisquare(np.bincount((states @ [8, 4, 2, 1]).astype(int), minlength=16), expected).pvalue > 1e-3


@pytest.mark.filterwarnings("ignore:an RBM models features")
@parametrize_with_checks([RBM(5, max_iter=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_search():
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(RBM(learning_rate_init=0.05, random_state=0), RidgeClassifier(0.01))
    search = GridSearchCV(pipeline, {"rbm__n_components": [2, 64]}, cv=2).fit(X / 16, y)
    assert (search.best_params_, search.best_score_ > 0.85) == ({"rbm__n_components": 64}, True)
    assert search.best_estimator_[0].get_feature_names_out()[-1] == "rbm63"


def test_unscaled_features_get_a_warning():
    with pytest.warns(UserWarning, match="values from 0 to 16"):
        RBM(2).fit(ROWS * 16)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("n_components", 0, ValueError),
        ("n_components", 10**15, fastci.LimitError),
        ("persistent", "yes", TypeError),
        ("gibbs_steps", 0, ValueError),
        ("gibbs_steps", 2**31, ValueError),
        ("probabilities", True, ValueError),
        ("solver", "lbfgs", ValueError),
        ("learning_rate_init", 0, ValueError),
        ("learning_rate_init", 1e300, ValueError),
        ("alpha", -1, ValueError),
        ("batch_size", 0.5, TypeError),
        ("batch_size", 10**12, fastci.LimitError),
        ("max_iter", 0, ValueError),
        ("random_state", -1, ValueError),
    ],
)
def test_bad_parameters(name, value, error):
    with pytest.raises(error, match=name):
        (rbm := RBM(**{name: value})).fit(ROWS.astype(np.float32))
    with pytest.raises(NotFittedError):
        rbm.transform(ROWS)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("components_", np.zeros((2, 4)), "must have the shapes"),
        ("intercept_visible_", np.zeros(5), "must have the shapes"),
        ("intercept_hidden_", [0, np.nan, 0], "intercept_hidden_ must be finite"),
        ("h_samples_", np.zeros((10, 2)), "h_samples_ must have 3 columns"),
        ("n_components", 4, r"need components_ of the shape \(4, 4\)"),
        ("n_iter_", -1, "n_iter_ must be at least 0"),
    ],
)
def test_assigned_attributes_are_checked(name, value, message):
    setattr(rbm := RBM(3).fit(ROWS), name, value)
    with pytest.raises(ValueError, match=message):
        rbm.partial_fit(ROWS)


def test_bad_rows():
    rbm = with_weights(4, 3)
    with pytest.raises(ValueError, match="X has 5 features, but components_ has 4"):
        rbm.transform(np.zeros((1, 5)))
    with pytest.raises(ValueError, match="X must have 3 columns"):
        rbm.inverse_transform(ROWS)
    with pytest.raises(ValueError, match="X must be finite"):
        rbm.inverse_transform([[0, np.inf, 1]])
    with pytest.raises(ValueError, match="X must be finite"):
        rbm.gibbs(np.ma.masked_equal(ROWS, 1))
    with pytest.raises(ValueError, match="not a valid sparse matrix"):
        rbm.transform(csr_array(([1.0], [99], [0, 1]), (1, 4)))


@pytest.mark.parametrize("method", ["transform", "gibbs", "free_energy", "score", "partial_fit"])
def test_sums_that_would_overflow_are_refused(method):
    rbm, rows = RBM(4, random_state=0).fit(ROWS.astype(np.float32)), ROWS.astype(np.float32)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for X in rows * 3e38, csr_array(rows * -3e38):
            with pytest.raises(ValueError, match="too large for float32"):
                getattr(rbm, method)(X)
    rbm.intercept_hidden_ = np.full(4, 1e300)
    with pytest.raises(ValueError, match="too large for float32"):
        getattr(rbm, method)(rows)


def test_assigned_weights_may_lie_in_either_order():
    X = np.random.default_rng(0).random((5, 19))
    rbm = RBM(35, max_iter=1, random_state=0).fit(X)
    weights = np.random.default_rng(1).normal(size=(35, 19))
    for order in "CF":
        rbm.components_ = weights.copy(order)
        hidden = 1 / (1 + np.exp(-X @ weights.T - rbm.intercept_hidden_))
        visible = 1 / (1 + np.exp(-hidden @ weights - rbm.intercept_visible_))
        np.testing.assert_allclose(rbm.transform(X), hidden)
        np.testing.assert_allclose(rbm.inverse_transform(hidden), visible)
        rbm.components_[3, 2] = np.nan
        with pytest.raises(ValueError, match=r"components_ must be finite, got NaN at \[3, 2\]"):
            rbm.transform(X)
