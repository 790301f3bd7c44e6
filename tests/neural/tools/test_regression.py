import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import curve_fit
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural.regression import Encoder, approximate, logistic, polynomial, power_law

RNG = np.random.default_rng(0)
POINTS = RNG.uniform(0, 4, (80, 2))
NOISY = expit(POINTS @ [2, 1] - 6) + RNG.normal(0, 0.05, 80)
CLASSES = (RNG.random(80) < expit(POINTS @ [2, 1] - 6)).astype(int)
TABLE = pd.DataFrame(
    {
        "color": ["red", "blue", "green", "red"],
        "size": [1.0, 3, 5, 7],
        "grade": [2, 1, 2, 2],
        "one": [5.0] * 4,
    }
)


def test_the_regression_line():
    line = polynomial([1, 2, 3, 4, 5, 6, 7, 8], [1, 3, 2, 3, 4, 3, 5, 6])
    assert_allclose(line.coefficients, [0.75, 0.5833333333], atol=1e-9)


@given(st.integers(1, 3), st.integers(0, 4), st.integers(0, 99))
def test_polynomials_match_scikit_learn(variables, degree, seed):
    X, y = np.random.default_rng(seed).normal(0.5, 1, (2, 90, variables))
    terms = PolynomialFeatures(degree).fit(X)
    fit, peer = polynomial(X, y[:, 0], degree), LinearRegression(fit_intercept=False, tol=1e-12)
    peer.fit(terms.transform(X), y[:, 0])
    assert_array_equal(fit.powers, terms.powers_)
    assert_allclose(fit.coefficients, peer.coef_, atol=1e-8)
    assert_allclose(fit(y), peer.predict(terms.transform(y)), atol=1e-8)


def test_a_polynomial_far_from_the_origin_keeps_its_digits():
    years = np.linspace(2000, 2020, 70_000)
    y = ((years - 2003) / 10) ** 7 - years
    assert_allclose(polynomial(years, y, 7)(years), y, 1e-12)


def test_too_few_points_are_met_exactly():
    assert_allclose(polynomial([[1, 5], [2, 5]], [3, 4], 3)([[1, 5], [2, 5]]), [3, 4])
    assert_allclose(polynomial([2, 2, 2], [1, 2, 6]).coefficients, [3, 0])


@pytest.mark.parametrize("rows", [1, 14, 15, 16])
def test_open_coefficients_are_the_smallest_that_fit(rows):
    X, y = POINTS[np.arange(rows) % 12], np.arange(rows) + 1.0
    fit = polynomial(X, y, 4)
    design = PolynomialFeatures(4).fit_transform((X - fit.center) / fit.scale)
    assert_allclose(fit.standardized, np.linalg.lstsq(design, y, 1e-12)[0], atol=1e-7)


def test_a_column_that_varies_by_rounding_is_constant():
    X, y = np.column_stack([[0.1 + 0.2, 0.3, 0.3, 0.3], x := [1, 2, 3, 4]]), [1.1, 2, 3, 4]
    slope, intercept = np.polyfit(x, y, 1)
    assert_allclose(polynomial(X, y).coefficients, [intercept, 0, slope], atol=1e-12)


def test_a_power_law():
    law = power_law(POINTS, 3 * POINTS[:, 0] ** 2 / POINTS[:, 1] ** 0.5)
    assert_allclose([law.factor, *law.exponents, *law([2, 4])], [3, 2, -0.5, 6])
    slope, intercept = np.polyfit(np.log(POINTS[:, 0]), np.log(POINTS[:, 1]), 1)
    law = power_law(*POINTS.T)
    assert_allclose([law.factor, *law.exponents], [np.exp(intercept), slope])


def test_the_logit_transform():
    curve = logistic([1, 2, 3, 4, 5], [0.4, 1.0, 3.0, 5.0, 5.6], 6, loss="logit")
    assert_allclose([curve.threshold, *curve.weights], [4.132531543, 1.377510514], atol=1e-8)
    assert_allclose(
        curve([1, 2, 3, 4, 5]), [0.3588222414, 1.208454718, 3, 4.791545282, 5.641177759], atol=1e-8
    )


@pytest.mark.parametrize(("solver", "rate"), [("lbfgs", 1), ("sgd", 0.05), ("rprop", 0.01)])
def test_descent_on_squared_error_matches_scipy(solver, rate):
    expected, _ = curve_fit(lambda X, a, b, c: 6 * expit(X @ [a, b] - c), POINTS, 6 * NOISY)
    curve = logistic(POINTS, 6 * NOISY, 6, solver=solver, learning_rate=rate, tol=1e-7 if rate == 1 else 5e-6)
    assert curve.converged
    assert_allclose([*curve.weights, curve.threshold], expected, 1e-3)


@pytest.mark.parametrize("solver", ["lbfgs", "sgd"])
def test_descent_on_the_likelihood_matches_scikit_learn(solver):
    peer = LogisticRegression(tol=1e-10).fit(POINTS, CLASSES, 1e12)  # Such weights drown the penalty.
    curve = logistic(POINTS, CLASSES, loss="log_loss", solver=solver)
    assert_allclose([*curve.weights, -curve.threshold], [*peer.coef_[0], *peer.intercept_], 1e-3)
    for cutoff in (0, 0.2, 0.5, 1):
        assert_array_equal(curve.classify(POINTS, cutoff), peer.predict_proba(POINTS)[:, 1] >= cutoff)


@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
def test_a_step_from_the_logit_start_follows_finite_differences(loss):
    def error(point):
        p = expit(POINTS @ point[:2] - point[2])
        return (
            ((p - y) ** 2).sum() / 2
            if loss == "squared_error"
            else -(y * np.log(p) + (1 - y) * np.log(1 - p)).sum()
        )

    y = NOISY.clip(0.001, 0.999)
    first, stepped = (
        logistic(POINTS, y, loss="logit"),
        logistic(POINTS, y, loss=loss, solver="sgd", max_iter=1),
    )
    start = np.append(first.weights, first.threshold)
    gradient = np.array([error(start + h) - error(start - h) for h in 1e-6 * np.eye(3)]) / 2e-6
    assert_allclose([*stepped.weights, stepped.threshold], start - 0.01 * gradient, 1e-8)
    assert (stepped.n_iter, stepped.converged) == (1, False)


@pytest.mark.parametrize("loss", ["squared_error", "log_loss"])
def test_separable_classes_and_a_single_class_give_finite_weights(loss):
    X, y = load_iris(return_X_y=True)
    for labels in (y == 0, y == 9):
        assert_array_equal(logistic(X, labels, loss=loss).classify(X), labels)


def test_values_next_to_the_ends_do_not_spoil_the_start():
    x = np.linspace(0, 100, 50)
    y = (expit(x - 30) + np.random.default_rng(0).normal(0, 0.02, 50)).clip(1e-300, 1 - 1e-16)
    expected, _ = curve_fit(lambda x, w, threshold: expit(w * x - threshold), x, y, [1, 30])
    assert_allclose([*(curve := logistic(x, y)).weights, curve.threshold], expected, 1e-2)


@pytest.mark.parametrize(("y", "farthest"), [([10, 20, 80, 90], 90), ([-1, 1, -1, 1], -1)])
def test_values_that_the_curve_cannot_reach_get_a_warning(y, farthest):
    with pytest.warns(UserWarning, match=f"y reaches {farthest}, .* set ceiling"):
        logistic([1, 2, 3, 4], y)


def test_a_function_of_single_numbers_gets_a_hint():
    with pytest.raises(TypeError, match="vectorize"):
        approximate(math.sin, [0, 1, 2])


@pytest.mark.parametrize("kind", ["steps", "intervals", "rectangles"])
def test_step_functions(kind):
    knots, x = np.array([-1, 0, 0.3, 2]), np.random.default_rng(0).uniform(-2, 3, 200)
    heights = np.array([0, *np.exp([-0.5, 0.15, 1.15]), 0])
    net = approximate(np.exp, knots, kind)
    assert_allclose(net(x[:, None]).ravel(), heights[np.digitize(x, knots)], atol=1e-15)
    at_knots = heights[1:] + heights[:-1] * (kind == "rectangles")
    assert_allclose(net(knots[:, None]).ravel(), at_knots, atol=1e-15)
    assert len(net.thresholds) == {"steps": 6, "intervals": 9, "rectangles": 5}[kind]


@pytest.mark.parametrize(
    ("kind", "knots"), [("linear", [-1, 0, 0.3, 2]), ("triangles", np.linspace(-1, 2, 11))]
)
def test_piecewise_linear_functions(kind, knots):
    x = np.linspace(-1, 2, 91) if kind == "triangles" else np.linspace(-3, 3, 91)
    for function in (np.exp, np.exp(knots)):
        assert_allclose(
            approximate(function, knots, kind)(x[:, None]).ravel(), np.interp(x, knots, np.exp(knots))
        )


@parametrize_with_checks([Encoder()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_codes_of_a_table():
    z = np.array([-3, -1, 1, 3]) / 5**0.5
    codes = np.column_stack(
        [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1], z, [0, 1, 0, 0], [1, 0, 1, 1], [0] * 4]
    )
    assert_allclose(Encoder(["grade"]).fit_transform(TABLE), codes)
    assert_allclose(Encoder([2]).fit_transform(TABLE.to_numpy().tolist()), codes)
    short = Encoder(drop_first=True).fit(table := TABLE.astype({"grade": "category"}))
    assert_allclose(short.transform(table), codes[:, [1, 2, 3, 5, 6]])
    assert short.get_feature_names_out().tolist() == ["color=green", "color=red", "size", "grade=2", "one"]


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_z_scores_do_not_depend_on_the_unit(size):
    encoder = Encoder().fit(X := size * np.array([[-1, 3], [1, 3]]))
    assert_allclose(encoder.transform(X), [[-1, 0], [1, 0]], atol=1e-15)
    assert_allclose(encoder.scale_, [size, 1])


def test_a_nominal_column_of_mixed_types_is_named():
    with pytest.raises(TypeError, match=r"column 1 of X .* \['int', 'str'\]"):
        Encoder([1]).fit([[0, "a"], [0, 1]])


@pytest.mark.parametrize("drop_first", [False, True])
def test_noisy_outputs_are_decoded(drop_first, tmp_path):
    fastci.save(Encoder(["grade"], drop_first=drop_first).fit(TABLE), tmp_path / "encoder")
    encoder = fastci.load(tmp_path / "encoder")
    codes = encoder.transform(TABLE)
    noisy = encoder.inverse_transform(codes + np.random.default_rng(0).uniform(-0.2, 0.2, codes.shape))
    assert noisy[:, [0, 2]].tolist() == TABLE[["color", "grade"]].to_numpy().tolist()
    assert_allclose(encoder.inverse_transform(codes)[:, [1, 3]].astype(float), TABLE[["size", "one"]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: polynomial([1, 2], [1]), "each of the 2 rows"),
        (lambda: polynomial([], []), "X is empty"),
        (lambda: polynomial([1, np.nan], [1, 2]), "X must be finite"),
        (lambda: polynomial(np.eye(50), np.ones(50), 20), "lower degree"),
        (lambda: polynomial(POINTS, NOISY)([1, 2, 3]), "2 columns"),
        (lambda: power_law([0, 1], [1, 2]), "X must be positive"),
        (lambda: power_law([2, 1], [1, -2]), "y must be positive"),
        (lambda: logistic([1, 2], [0, 3], 6, loss="logit"), "strictly between 0 and the ceiling 6.*got 0"),
        (lambda: logistic([1, 2], [3, 6], 6, loss="logit"), "got 6"),
        (lambda: logistic([1, 2], [0, 2], loss="log_loss"), "got 2"),
        (lambda: logistic([1, 2], [0, 1], solver="newton"), "solver"),
        (lambda: approximate(np.exp, [0, 0, 1]), "strictly ascending"),
        (lambda: approximate([1, 2, 3], [0, 1, 2], "steps"), "at 2 places"),
        (lambda: approximate(np.exp, [0, 1, 3], "triangles"), "evenly spaced"),
        (lambda: Encoder(["age"]).fit(TABLE), "'age', which is no column"),
        (lambda: Encoder().fit([["a"], [None]]), "column 0 of X has no value in row 1"),
        (lambda: Encoder().fit([["a"]]).transform([["b"]]), "unknown value 'b'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("name", "value"),
    [("categories_", [np.array(["a", "a"]), None]), ("categories_", [None]), ("scale_", np.ones(3))],
)
def test_an_encoders_assigned_attributes_are_checked(name, value):
    encoder = Encoder().fit([["a", 1], ["b", 2]])
    setattr(encoder, name, value)
    for method, X in (encoder.transform, [["a", 1]]), (encoder.inverse_transform, [[1, 0, 0]]):
        with pytest.raises(ValueError, match=name):
            method(X)


@pytest.mark.parametrize("dtype", ["float16", ">f2", ">i4", ">U1", "T"])
def test_categories_may_have_any_of_numpys_types(dtype):
    column = np.array([[2], [1], [2]]).astype(dtype)
    assert Encoder([0]).fit_transform(column).tolist() == [[0, 1], [1, 0], [0, 1]]
