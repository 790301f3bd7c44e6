import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split

import fastci
from fastci.neural import RBFClassifier, RBFRegressor, optimizers
from tests.interrupts import ended_by_ctrl_c
from tests.neural.rbf import reference

METRICS = ["euclidean", "manhattan", "chebyshev", 1.5, 3, "mahalanobis"]
PETALS, SPECIES = load_iris().data[:, 2:], load_iris().target
IRIS_CENTERS = [[1.462, 0.246], [4.2692, 1.3423], [5.5958, 2.0375]]


def problem(rows=150, features=3, outputs=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, np.sin(X @ rng.normal(size=(features, outputs)) / features**0.5)


def to_trained(sizes, model):
    if model.metric == "mahalanobis":
        return np.linalg.cholesky(np.linalg.inv(sizes))
    return sizes**2 if model.radius_parameter == "variance" else sizes


def from_trained(values, model):
    if model.metric == "mahalanobis":
        return np.linalg.inv(np.tril(values) @ np.tril(values).transpose(0, 2, 1))
    return np.sqrt(values) if model.radius_parameter == "variance" else values


def assert_a_step_follows_finite_differences(model, X, y, targets):
    """The second step is checked, since the solved output layer has no gradient in the first."""
    rates, importance = (0.3, 0.2, 0.1), np.random.default_rng(1).uniform(0.5, 2, len(X))
    model.set_params(solver="sgd", learning_rate_init=rates, alpha=0.3, random_state=0)
    fits = [clone(model).set_params(max_iter=n).fit(X, y, importance) for n in (1, 2)]
    before, after = (reference.parameters(fit) for fit in fits)
    before[1], after[1] = to_trained(before[1], model), to_trained(after[1], model)

    def loss(part=0, change=0):
        values = [each + change * (i == part) if i == part else each for i, each in enumerate(before)]
        return reference.loss(
            model, X, targets, importance, [values[0], from_trained(values[1], model), *values[2:]]
        )

    assert_allclose(fits[1].loss_curve_[1], loss(), rtol=1e-10)
    rng = np.random.default_rng(2)
    for part, rate in enumerate((*rates, rates[2])):
        for direction in rng.normal(size=(3, *before[part].shape)):
            slope = (loss(part, 1e-7 * direction) - loss(part, -1e-7 * direction)) / 2e-7
            assert_allclose(np.sum((before[part] - after[part]) * direction) / rate, slope, 1e-5, 2e-8)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("basis", list(reference.FUNCTIONS))
def test_gradients(metric, basis):
    X, y = problem()
    assert_a_step_follows_finite_differences(RBFRegressor(5, basis=basis, metric=metric), X, y, y)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis"])
@pytest.mark.parametrize(
    ("rows", "features", "units", "outputs"), [(7, 1, 1, 1), (65, 9, 8, 9), (700, 19, 41, 3)]
)
def test_gradients_of_odd_sizes_and_of_variances(metric, rows, features, units, outputs):
    X, y = problem(rows, features, outputs)
    model = RBFRegressor(units, metric=metric, radius_parameter="variance", sigma="cluster")
    assert_a_step_follows_finite_differences(model, X, y, y)


@pytest.mark.parametrize("classes", [2, 5])
def test_gradients_of_the_cross_entropy(classes):
    X, y = problem(outputs=classes)
    labels = y.argmax(axis=1)
    assert_a_step_follows_finite_differences(
        RBFClassifier(4, loss="log_loss"), X, labels, np.eye(classes)[labels]
    )


@pytest.mark.parametrize("batch", [1, 16, 100])
def test_batches_follow_the_books_rules(batch):
    X, y = problem(110)
    model = RBFRegressor(4, alpha=0, solver="sgd", batch_size=batch, shuffle=False, random_state=0)
    centers, sigmas, weights, biases = reference.parameters(model.set_params(max_iter=0).fit(X, y))
    for first in [*range(0, 110, batch)] * 2:
        offsets, targets = X[first : first + batch, None] - centers, y[first : first + batch]
        hidden = np.exp(-(offsets**2).sum(axis=2) / (2 * sigmas**2))
        errors = (targets - hidden @ weights.T - biases) / len(targets)
        pull = errors @ weights * hidden
        centers = centers + 0.02 * np.einsum("nu,nuj->uj", pull, offsets) / sigmas[:, None] ** 2
        sigmas = sigmas + 0.01 * np.einsum("nu,nuj->u", pull, offsets**2) / sigmas**3
        weights, biases = weights + 0.005 * errors.T @ hidden, biases + 0.005 * errors.sum(axis=0)
    model.set_params(max_iter=2, learning_rate_init=(0.02, 0.01, 0.005)).fit(X, y)
    for actual, expected in zip(reference.parameters(model), (centers, sigmas, weights, biases)):
        assert_allclose(actual, expected, 1e-9)


@pytest.mark.parametrize("trained", ["sigma", "variance"])
def test_half_the_books_rates_settle_on_iris(trained):
    rates = 150 * np.array([0.02, 0.01, 0.001]) / 2  # The book's error is a sum.
    options = {"solver": "sgd", "learning_rate_init": rates, "max_iter": 10_000, "n_iter_no_change": 10_000}
    model = RBFClassifier(init=IRIS_CENTERS, sigma=1, alpha=0, radius_parameter=trained, **options)
    assert (model.fit(PETALS, SPECIES).predict(PETALS) != SPECIES).sum() == 5
    assert model.n_iter_ == 10_000
    assert (np.diff(model.loss_curve_[-100:]) < 1e-12).all()


@pytest.mark.parametrize("solver", ["lbfgs", "adam", "rprop", "momentum", optimizers.Quickprop(1.5)], ids=str)
def test_a_solver_improves_on_the_solved_network(solver):
    (X, y), model = problem(), RBFRegressor(6, max_iter=0, learning_rate_init=0.01, random_state=0)
    solved = reference.loss(model.fit(X, y), X, y)
    assert reference.loss(model.set_params(solver=solver, max_iter=300).fit(X, y), X, y) < 0.9 * solved


@pytest.mark.parametrize("solver", ["lbfgs", "rprop"])
@pytest.mark.parametrize("resting", range(3))
def test_a_rate_of_zero_keeps_a_part(solver, resting):
    X, y = problem()
    model = RBFRegressor(
        5, solver=solver, learning_rate_init=(np.arange(3) != resting) * 0.01, random_state=0
    )
    start, end = (reference.parameters(model.set_params(max_iter=n).fit(X, y)) for n in (0, 5))
    assert [np.array_equal(*pair) for pair in zip(start, end)] == [part == resting for part in (0, 1, 2, 2)]


def test_weight_decay_spares_the_hidden_layer():
    X, y = problem()
    model = RBFRegressor(5, solver=optimizers.SGD(weight_decay=0.5), learning_rate_init=1e-12, random_state=0)
    start, end = (reference.parameters(model.set_params(max_iter=n).fit(X, y)) for n in (0, 1))
    for before, after, share in zip(start, end, (1, 1, 0.5, 0.5)):
        assert_allclose(after, before * share, 1e-9)


def test_lbfgs_reports_the_loss_and_stops_at_a_stall():
    X, y = problem()
    model = RBFRegressor(3, max_iter=5000, tol=1e-2, random_state=0).fit(X, y)
    assert 10 < model.n_iter_ == len(model.loss_curve_) < 200
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert_allclose(model.loss_curve_[-1], reference.loss(model, X, y), 1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_lbfgs_does_not_depend_on_the_units_of_the_data(metric):
    (X, y), model = problem(), RBFRegressor(5, metric=metric, max_iter=8, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X * 1e6 + 1e9, y * 1e-4).predict(X * 1e6 + 1e9) * 1e4, expected, atol=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("basis", ["gaussian", "triangle", "cosine"])
def test_samples_on_the_centers_and_long_steps_leave_a_valid_network(metric, basis):
    X, y = problem(12)
    options = {"solver": "manhattan", "learning_rate_init": (1e-3, 50, 1e-3), "max_iter": 5}
    model = RBFRegressor(init=X[:6], metric=metric, basis=basis, **options).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    sizes = (
        np.linalg.cholesky(model.covariances_).diagonal(0, 1, 2) if metric == "mahalanobis" else model.sigmas_
    )
    assert sizes.min() > 0


def test_one_trained_ellipse_separates_the_biimplication():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [1, 0, 0, 1]
    model = RBFRegressor(init=[[0.5, 0.5]], sigma=[[1, 0.1], [0.1, 1]], metric="mahalanobis").fit(X, y)
    assert_allclose(model.predict(X), y, atol=0.01)


def test_a_weight_counts_as_repeated_rows():
    (X, y), counts = problem(40), np.random.default_rng(0).integers(4, size=40)
    model = RBFRegressor(init=X[:5], max_iter=5)
    expected = model.fit(X.repeat(counts, axis=0), y.repeat(counts, axis=0)).predict(X)
    assert_allclose(model.fit(X, y, counts).predict(X), expected, atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"solver": "adam", "batch_size": 4000}], ids=str)
def test_threads_do_not_change_a_bit(options):
    (X, y), results = problem(9000, 20), []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            results.append(RBFRegressor(60, max_iter=2, random_state=0, **options).fit(X, y).predict(X))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


def test_a_shared_batch_takes_the_same_step_as_a_serial_one(monkeypatch):
    X, y = problem(500)
    model = RBFRegressor(6, solver="adam", batch_size=200, max_iter=3, random_state=0)
    expected = clone(model).fit(X, y)
    monkeypatch.setattr("fastci.neural._rbf.training._SHARED_SECONDS", 0)
    assert_allclose(model.fit(X, y).predict(X), expected.predict(X), atol=1e-7)
    assert_allclose(model.loss_curve_, expected.loss_curve_, 1e-7)


@pytest.mark.parametrize("metric", METRICS)
def test_float32_trains_alike_even_far_from_the_origin(metric):
    X, y = problem()
    X = (X + 300).astype(np.float32)
    model = RBFRegressor(init=X[:5] + 0.25, metric=metric, solver="sgd", learning_rate_init=0.1, max_iter=3)
    narrow = clone(model).fit(X, y)
    assert narrow.centers_.dtype == narrow.coef_.dtype == narrow.predict(X).dtype == np.float32
    assert_allclose(narrow.predict(X), model.fit(X.astype(float), y).predict(X), atol=1e-3)


def test_ctrl_c_ends_training_and_keeps_the_last_fit():
    X, y = problem(2000)
    model = RBFRegressor(solver="adam", batch_size=8, max_iter=1, random_state=0).fit(X, y)
    expected = model.predict(X)
    model.set_params(max_iter=10**9, n_iter_no_change=10**9)
    with ended_by_ctrl_c():
        model.fit(X, y)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
def test_it_learns_digits(loss):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    assert RBFClassifier(30, loss=loss, random_state=0).fit(X, y).score(X_test, y_test) > 0.95


def test_it_learns_two_spirals(corpus):
    train, test = (
        np.array((corpus / f"neural/fann/two-spiral.{part}").read_text().split()[3:], float).reshape(-1, 3)
        for part in ("train", "test")
    )
    model = RBFClassifier(100, random_state=0).fit(train[:, :2], train[:, 2])
    assert model.score(test[:, :2], test[:, 2]) > 0.95


@pytest.mark.parametrize("solver", ["lbfgs", "rprop"])
def test_early_stopping_keeps_the_parameters_that_did_best(solver):
    X, y = problem(120)
    y = y + np.random.default_rng(1).normal(0, 0.3, y.shape)
    options = {"early_stopping": True, "validation_fraction": 0.3, "max_iter": 5000, "tol": 0}
    model = RBFRegressor(6, solver=solver, learning_rate_init=0.01, random_state=0, **options).fit(X, y)
    best = int(np.argmin(model.validation_losses_))
    assert best > 0
    assert model.n_iter_ == best + 10 == len(model.validation_losses_) - 1
    assert_array_equal(model.predict(X), clone(model).set_params(max_iter=best).fit(X, y).predict(X))
    _, X, _, y = train_test_split(X, y, test_size=0.3, random_state=0)
    assert_allclose(model.validation_losses_[best], reference.loss(model.set_params(alpha=0), X, y))
