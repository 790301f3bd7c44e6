"""`ANFIS` against plain NumPy, finite differences, a worked example, a peer and scikit-learn's checks."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from benchmarks.hybrid.anfis import RATE, RIDGE
from benchmarks.peers.hybrid.anfis import with_anfis_toolbox, with_numpy
from fastci.fuzzy import Bell, Constant, Gaussian, Linear, Sigmoid, System, Trapezoid, Triangle, Variable
from fastci.hybrid import ANFIS
from fastci.hybrid._anfis import cholesky
from fastci.hybrid._anfis.model import Scale, pack
from fastci.hybrid._anfis.training import Loss

TERMS = "gaussian", "bell", "triangle"


def surface(rows=200, columns=2, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (rows, columns))
    return X, np.sin(3 * X[:, 0]) * X[:, -1] + X.sum(axis=1) ** 2


def degree(term, x):
    if isinstance(term, Gaussian):
        return np.exp(-0.5 * ((x - term.mean) / term.sigma) ** 2)
    if isinstance(term, Bell):
        return 1 / (1 + np.abs((x - term.center) / term.width) ** (2 * term.slope))
    return np.interp(x, np.clip(term._given_corners(), -1e15, 1e15), [0, 1, 1, 0])


def strengths(model, X):
    """The third layer."""
    layer = np.tile(model.rule_weights_, (len(X), 1))
    for x, variable, numbers in zip(X.T, model.inputs_.values(), model.premises_.T):
        degrees = [*(degree(term, x) for term in variable.terms.values()), np.ones(len(x))]
        layer *= np.transpose(degrees)[:, numbers]
    return layer / layer.sum(axis=1, keepdims=True)


def answers(model, X):
    functions = np.einsum("kri,ni->nkr", model.coef_, X) + model.intercept_
    return np.einsum("nkr,nr->nk", functions, strengths(model, X))


def mixed():
    """Every kind of term, a shoulder, rules that leave out an input, a weight, and two outputs."""
    a = {"p": Gaussian(-0.5, 0.6), "q": Bell(0.4, 0.5, 1.5), "r": Triangle(-0.7, 0.1, 0.9)}
    b = {"p": Trapezoid(-0.8, -0.4, 0.1, 0.7), "q": Triangle(-0.3, 0.6, math.inf)}
    y = Variable((-5, 5), {"c": Constant(1), "l": Linear([1, -2], 0.5)})
    premises = "a is p", "b is p and a is q", "a is r and b is q with 0.5", "b is q", "a is q and b is q"
    rules = [
        f"if {premise} then y is {'cl'[i % 2]} and z is {'lc'[i % 2]}{word}{weight}"
        for i, (premise, word, weight) in enumerate(text.partition(" with ") for text in premises)
    ]
    inputs = {"a": Variable((-1, 1), a), "b": Variable((-1, 1), b)}
    return System(inputs, {"y": y, "z": y}, rules, conjunction="product", defuzzifier="weighted_average")


def system_of(terms, span=(-1, 1)):
    """A rule for each term of one input."""
    y, rules = Variable((0, 1), {"c": Constant(0)}), [f"if x is {label} then y is c" for label in terms]
    return System({"x": Variable(span, terms)}, {"y": y}, rules, defuzzifier="weighted_average")


@parametrize_with_checks([ANFIS(max_iter=10), ANFIS(rules=3, term="bell", training="gradient", max_iter=40)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_least_squares_step_for_a_parabola():
    """The worked example anfis-least-squares."""
    x, start = np.linspace(-1, 1, 9), system_of({"low": Gaussian(-1, 1), "high": Gaussian(1, 1)})
    model = ANFIS(rules=start, alpha=0, max_iter=1).fit(x[:, None], x**2)
    assert_allclose(model.coef_.ravel(), [-1.3195071815, 1.3195071815], atol=1e-7)
    assert_allclose(model.intercept_.ravel(), -0.0320373552, atol=1e-7)
    assert_allclose(model.loss_curve_, [0.0006925861], atol=1e-9)


@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=4),
    st.sampled_from(TERMS),
    st.sampled_from(["grid", 1, 7]),
    st.integers(0, 1),
    st.integers(1, 3),
    st.sampled_from([2, 31, 33, 129, 700]),
)
def test_the_functions_are_those_of_least_squares(counts, term, rules, order, n_outputs, rows):
    rng = np.random.default_rng(rows)
    X, weights = rng.uniform(-1, 1, (rows, len(counts))), rng.uniform(0.5, 2, rows)
    X[:2], Y = [[-1], [1]], rng.normal(size=(rows, n_outputs))
    model = ANFIS(counts, rules=rules, term=term, order=order, alpha=0.01, max_iter=1).fit(X, Y, weights)
    rest = np.column_stack([np.ones(rows), X])[:, : 1 + order * len(counts)]
    A, mean = (strengths(model, X)[:, :, None] * rest[:, None]).reshape(rows, -1), weights @ Y / weights.sum()
    best = np.linalg.solve(A.T * weights @ A + 0.01 * np.eye(A.shape[1]), A.T * weights @ (Y - mean))
    assert_allclose(model.predict(X).reshape(Y.shape), A @ best + mean, atol=1e-8)


@pytest.mark.parametrize("order", [0, 1])
def test_the_gradient_matches_finite_differences(order):
    X, y = surface(75)
    Y, weights = np.column_stack([y, X[:, 0] ** 3]), np.linspace(0.5, 2, len(X))
    model = ANFIS(rules=mixed(), order=order, max_iter=1).fit(X, Y)
    model.intercept_ += np.arange(5)  # Away from the optimum.
    net = pack(model._model(), Scale(np.zeros(4), np.ones(4)))
    loss = Loss(net, np.column_stack([X, Y, np.sqrt(weights)]), by_functions=True)
    error, gradient = loss()
    assert_allclose(error, np.average(np.square(answers(model, X) - Y).mean(axis=1), weights=weights))
    places = [(net.shapes, (t, [1, 2] if t in (2, 4) and i in (1, 2) else i)) for t, i in np.ndindex(5, 4)]
    places += [(net.functions, place) for place in np.ndindex(net.functions.shape)]
    differences = []
    for array, place in places:
        kept, errors = array[place], []
        for step in 1e-6, -1e-6:
            array[place] = kept + step
            errors.append(loss()[0])
        array[place] = kept
        differences.append((errors[0] - errors[1]) / 2e-6)
    assert np.count_nonzero(gradient[:20]) == 16
    assert_allclose(gradient, differences, atol=1e-7)


@pytest.mark.parametrize("training", ["hybrid", "gradient"])
@pytest.mark.parametrize("term", TERMS)
def test_it_learns_and_its_system_gives_the_same_answers(term, training):
    (X, y), (new, wanted) = surface(400), surface(333, seed=1)
    model = ANFIS(term=term, training=training).fit(X * [1e3, 1e-3] + [1e5, 0], 50 * y - 7)
    new = new * [1e3, 1e-3] + [1e5, 0]
    assert model.score(new, 50 * wanted - 7) > 0.995
    assert min(model.loss_curve_) < 0.5 * model.loss_curve_[0]
    assert_allclose(model.predict(new), answers(model, new)[:, 0], atol=1e-8)
    assert_allclose(model.predict(new), model.system_.evaluate(new)[:, 0], atol=1e-8)


@pytest.mark.parametrize("training", ["hybrid", "gradient"])
def test_the_defaults_do_not_fit_noise(training):
    X, y = load_diabetes(return_X_y=True)
    assert ANFIS(training=training).fit(X[:221], y[:221]).score(X[221:], y[221:]) > 0.47
    X, y = make_friedman1(1000, 10, noise=1, random_state=0)
    assert ANFIS(training=training).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9


def test_a_given_system_is_the_start_and_keeps_its_names():
    system, (X, _) = mixed(), surface()
    X *= 1.5  # Some rows are clipped.
    Y = system.evaluate(X)
    assert_allclose(ANFIS(rules=system, training="gradient", max_iter=1).fit(X, Y).predict(X), Y, atol=1e-12)
    tuned = ANFIS(rules=system).fit(X, Y**2)
    assert [list(v.terms) for v in tuned.system_.inputs.values()] == [["p", "q", "r"], ["p", "q"]]
    assert list(tuned.system_.outputs) == ["y", "z"]
    assert_allclose(tuned.system_.evaluate(X), tuned.predict(X), atol=1e-9)
    assert_allclose(answers(tuned, X.clip(-1, 1)), tuned.predict(X), atol=1e-9)


def test_jangs_method_takes_the_steps_of_plain_numpy():
    X, y = surface(300, 3)
    model = ANFIS(3, alpha=RIDGE, stiffness=0, solver="sgd", learning_rate_init=RATE, max_iter=2)
    assert_allclose(model.fit(5 * X + 2, y).loss_curve_, with_numpy(X, y)(), rtol=1e-6)
    assert model.loss_curve_[1] != pytest.approx(model.loss_curve_[0], rel=0.1)


@pytest.mark.parametrize("size", [1, 7, 8, 21, 30])
def test_cholesky_by_tiles(size, monkeypatch):
    monkeypatch.setattr(cholesky, "TILE", 7)
    A, targets = np.split(np.random.default_rng(0).normal(size=(size, 42)), [40], axis=1)
    whole = A @ A.T
    matrix = np.where(np.tri(size), whole, np.nan)
    assert cholesky.factor(matrix)
    assert_allclose(np.tril(matrix), np.linalg.cholesky(whole), atol=1e-12)
    assert_allclose(cholesky.solve(matrix, targets), np.linalg.solve(whole, targets), atol=1e-12)
    assert_allclose(cholesky.trace_of_inverse(matrix), np.trace(np.linalg.inv(whole)))
    whole[-1, -1] = 0
    assert not cholesky.factor(whole)


def test_the_estimated_ridge_is_mackays():
    """There are more coefficients than a tile has rows."""
    X, y = surface(900, 3)
    X[:2], y = [[-1], [1]], y + np.random.default_rng(1).normal(0, 0.1, len(y))
    model, y = ANFIS([6, 5, 5], max_iter=1).fit(X, y), (y - y.mean()) / y.std()
    A = (strengths(model, X)[:, :, None] * np.column_stack([np.ones(len(X)), X])[:, None]).reshape(len(X), -1)
    inverse = np.linalg.inv(A.T @ A + model.alpha_ * np.eye(600))
    best, determined = inverse @ (y @ A), 600 - model.alpha_ * np.trace(inverse)
    assert_allclose(
        model.intercept_[0] - model.outputs_["y"].default, best[::4] * model.coef_[0, 0, 0] / best[1]
    )
    wanted = determined * np.square(A @ best - y).sum() / ((len(y) - determined) * best @ best)
    assert_allclose(model.alpha_, wanted, rtol=0.23)


@pytest.mark.parametrize("training", ["hybrid", "gradient"])
@pytest.mark.parametrize("scale", [1e-3, 1e-30])
def test_small_weights_count_only_by_their_ratios(training, scale):
    (X, y), weights, model = surface(), np.linspace(0.1, 1, 200), ANFIS(training=training, max_iter=10)
    wanted = model.fit(X, y, weights).predict(X)
    assert_allclose(model.fit(X, y, scale * weights).predict(X), wanted, atol=1e-6)


def test_the_first_epoch_is_that_of_anfis_toolbox():
    pytest.importorskip("anfis_toolbox")
    X, y = surface(300, 3)
    X[:2], y = [[-1], [1]], (y - y.mean()) / y.std()
    theirs = with_anfis_toolbox(X, y)()
    assert_allclose(ANFIS(3, alpha=1e-6, max_iter=1).fit(X, y).loss_curve_, theirs[:1], rtol=1e-6)


@pytest.mark.parametrize("term", TERMS)
def test_a_far_row_takes_its_nearest_rule(term):
    x = np.linspace(-1, 1, 50)
    model = ANFIS(2, term=term, order=0, max_iter=1).fit(x[:, None], x)
    far = model.predict([[-1e4], [1e4], [1e300], [-1.7e308]])
    assert np.isfinite(far).all()
    if term != "bell":  # Bells fall so slowly that all count alike out there.
        assert_allclose(far[:2], model.intercept_[0])


def test_gaps_are_found_and_answered_by_the_mean():
    start = system_of({"low": Triangle(0, 1, 3), "high": Triangle(5, 7, 9)}, (0, 10))
    model = ANFIS(rules=start, max_iter=1).fit([[1], [2], [6], [7]], [1, 2, 3, 6])
    assert_allclose(model.gaps(0.5)["x"], [[0, 0.5], [2, 6], [8, 10]])
    assert model.predict([[4]])[0] == model.system_(4) == 3
    grid = ANFIS(3, max_iter=1).fit(*surface())
    assert (grid.gaps(0.49), [len(gaps) for gaps in grid.gaps(0.51).values()]) == ({}, [2, 2])


def test_terms_that_change_places_are_reported():
    x, start = np.linspace(-1, 1, 99), system_of({"low": Gaussian(-0.02, 0.2), "high": Gaussian(0.02, 1)})
    model = ANFIS(rules=start, order=0, stiffness=0).fit(x[:, None], np.exp(-30 * (x - 0.25) ** 2))
    terms = model.inputs_["x"].terms
    assert terms["low"].mean > terms["high"].mean
    assert model.swaps_ == [("x", "low", "high")]
    assert ANFIS(3, max_iter=3).fit(*surface()).swaps_ == []


def test_early_stopping_keeps_the_best_epoch_on_the_rows_held_out():
    X, y = load_diabetes(return_X_y=True)
    options = {"stiffness": 0, "alpha": 1e-3, "early_stopping": True, "random_state": 0}
    model = ANFIS(**options).fit(X, y)
    best = int(np.argmin(model.validation_losses_))
    assert best < model.n_iter_ - 1 < 100
    assert_array_equal(ANFIS(max_iter=best + 1, **options).fit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize("options", [{"n_terms": 3}, {"rules": 20}, {"n_terms": 3, "training": "gradient"}])
def test_threads_change_no_bit(options):
    (X, y), results = surface(30_001, 3), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            results.append(ANFIS(max_iter=2, **options).fit(X, y).predict(X))
    assert_array_equal(results[1:], [results[0]] * 2)


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("training", ["hybrid", "gradient"])
@pytest.mark.parametrize("solver", ["sgd", "adam", "rprop"])
def test_wild_steps_leave_a_usable_model(term, training, solver):
    X, y = surface(60)
    for rate in 0.5, 1e3, 1e200:
        options = {"solver": solver, "learning_rate_init": rate, "stiffness": 0, "max_iter": 30}
        model = ANFIS(3, term=term, training=training, **options).fit(X, y)
        assert np.square(model.predict(X) - y).mean() <= model.loss_curve_[0] * 1.001
        assert np.isfinite(model.system_.evaluate(X)).all()


@pytest.mark.parametrize("options", [{}, {"alpha": 0}, {"rules": 4}, {"training": "gradient"}])
def test_degenerate_data(options):
    X, y = surface(40)
    for rows, targets in [
        (X[:1], y[:1]),
        (X, np.full(40, 3.0)),
        (np.ones((40, 2)), np.ones(40)),
        (np.column_stack([X[:, 0], X[:, 0], np.full(40, 1e9)]), X[:, 0]),
        (X * 1e80, X[:, 0] * 1e-80),
    ]:
        model = ANFIS(**options).fit(rows, targets)
        assert_allclose(model.predict(rows), targets, atol=0.03 * np.abs(targets).max())
        assert_allclose(model.system_.evaluate(rows)[:, 0], model.predict(rows), atol=1e-6 * targets.max())


def test_a_frames_names_go_into_the_system():
    X, y = surface(50, 4)
    frame = pd.DataFrame(X, columns=["y", "is", "width (cm)", 'a "b" #1'])
    model = ANFIS(max_iter=2).fit(frame, y)
    assert (list(model.system_.inputs), list(model.system_.outputs)) == (list(frame), ["y_"])
    assert_allclose(model.system_.evaluate(frame)[:, 0], model.predict(frame), atol=1e-9)


def test_it_is_saved_and_follows_changed_attributes(tmp_path):
    X, y = surface()
    model = ANFIS(rules=mixed(), max_iter=3).fit(X, np.column_stack([y, y]))
    before = model.system_(0.1, 0.2)
    fastci.save(model, tmp_path / "model")
    for again in fastci.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_equal((again.predict(X), again.system_(0.1, 0.2)), (model.predict(X), before))
    model.intercept_ += 1
    assert_allclose(model.system_(0.1, 0.2), np.add(before, 1))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("premises_", np.full((4, 2), 2)),
        ("premises_", np.zeros((4, 3), int)),
        ("coef_", np.zeros((1, 4, 3))),
        ("intercept_", np.full((1, 4), np.nan)),
        ("rule_weights_", -np.ones(4)),
        ("inputs_", [1, 2]),
    ],
)
def test_attributes_that_disagree_reach_no_kernel(name, value):
    X, y = surface()
    setattr(model := ANFIS(2, max_iter=1).fit(X, y), name, value)
    with pytest.raises((ValueError, TypeError), match=name):
        model.predict(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_terms": 0}, "n_terms"),
        ({"n_terms": [2, 2, 2]}, "n_terms"),
        ({"rules": "all"}, "rules"),
        ({"rules": 0}, "rules"),
        ({"term": "round"}, "term"),
        ({"order": 2}, "order"),
        ({"training": "fast"}, "training"),
        ({"alpha": -1}, "alpha"),
        ({"solver": "guess"}, "solver"),
        ({"rules": mixed()}, "2 outputs"),
        ({"rules": system_of({"p": Gaussian(0, 1)})}, "1 inputs"),
        ({"rules": mixed().replace(rules=["if a is p or b is p then y is c"])}, r'rules\[0\].*no "or"'),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ANFIS(**options).fit(*surface())


def test_a_term_that_cannot_be_tuned_is_named():
    with pytest.raises(ValueError, match="'up' of 'x' is Sigmoid"):
        ANFIS(rules=system_of({"up": Sigmoid(0, 1)})).fit(*surface(columns=1))


@pytest.mark.parametrize("columns", [8, 3000])
def test_a_grid_that_is_too_large_is_refused(columns):
    with pytest.raises(fastci.LimitError, match="max_coefficients"):
        ANFIS(3).fit(*surface(5, columns))
