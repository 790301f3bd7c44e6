import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize._numdiff import approx_derivative
from scipy.special import expit, logsumexp
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural import LVQ
from fastci.neural.optimizers import SGD

RULES = ["glvq", "gmlvq", "lvq1", "lvq2.1", "soft", "robust"]
LABELS = np.array([0, 0, 1, 1, 2, 2])


def random_case(features, rows=9):
    rng = np.random.default_rng(features)
    return (
        3 * rng.normal(size=(rows, features)) + 5,
        np.arange(rows) % 3,
        3 * rng.normal(size=(6, features)) + 5,
    )


@parametrize_with_checks([LVQ(), LVQ(2, rule="gmlvq", solver="adam"), LVQ(rule="robust", init="sample")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


SOFT = [
    [0.4572355809, 0.1905148254],
    [2.2908406525, -0.1817754078],
    [0.0227644191, 2.9525741268],
    [3.0656085319, 2.0546737766],
]
ROBUST = [
    [0.2788751846, 0.1161979936],
    [2.1773882962, -0.1108676851],
    [0.0138843779, 2.9710742127],
    [3.0400156773, 2.0333463977],
]
START, BOTH_MOVED = [[0, 0], [2, 0], [0, 3], [3, 2]], [[0.48, 0.2], [2.32, -0.2], [0, 3], [3, 2]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rule": "lvq1"}, [[0, 0], [2.32, -0.2], [0, 3], [3, 2]]),
        ({"rule": "lvq2.1", "window": None}, BOTH_MOVED),
        ({"rule": "lvq2.1", "window": 0.1}, START),
        ({"rule": "lvq2.1", "window": 0.3}, BOTH_MOVED),
        ({"rule": "soft", "window": None, "sigma": 1}, SOFT),
        ({"rule": "soft", "window": 0.1, "sigma": 1}, START),
        ({"rule": "soft", "window": None, "sigma": 0}, BOTH_MOVED),
        ({"rule": "robust", "sigma": 1}, ROBUST),
        ({"rule": "robust", "sigma": 1e-5}, BOTH_MOVED),
        ({"rule": "robust", "sigma": 0}, BOTH_MOVED),
    ],
)
def test_one_step_of_each_rule(options, expected):
    by_class = [0, 2, 1, 3]
    model = LVQ({0: 2, 1: 2}, n_epochs=1, learning_rate=0.4, init=np.take(START, by_class, 0), **options)
    assert_allclose(model.fit([[1.2, 0.5]], [0]).prototypes_[by_class], expected, atol=1e-9)


@pytest.mark.parametrize("rule", ["lvq1", "lvq2.1", "soft", "robust"])
def test_hard_rules_over_many_steps(rule):
    X, y, start = random_case(3, 50)
    prototypes, errors = start.copy(), 0
    for x, label, rate in zip(X, y, np.geomspace(0.2, 0.01, 50), strict=True):
        distances = np.linalg.norm(x - prototypes, axis=1)
        order = distances.argsort()
        right, wrong = (order[(LABELS[order] == label) == own][0] for own in (True, False))
        inside = min(distances[[right, wrong]]) / max(distances[[right, wrong]]) > 0.8 / 1.2
        moved = {
            "lvq1": [order[0]],
            "lvq2.1": [right, wrong] * bool(inside and {right, wrong} == {*order[:2]}),
            "soft": [right, wrong] * bool(inside),
            "robust": [right, wrong] * bool(order[0] == wrong),
        }[rule]
        errors += order[0] == wrong
        for i in moved:
            prototypes[i] += (rate if i == right else -rate) * (x - prototypes[i])
    options = {"n_epochs": 1, "learning_rate": (0.2, 0.01), "window": 0.2, "sigma": 0, "shuffle": False}
    model = LVQ(2, rule=rule, init=start, **options).fit(X, y)
    assert_allclose(model.prototypes_, prototypes)
    if rule.startswith("lvq"):
        assert_allclose(model.loss_curve_, [errors / 50])


def loss(parameters, rule, X, y):
    """The mean loss. The rows of `parameters` are the six prototypes and then the map."""
    parameters = parameters.reshape(-1, X.shape[1])
    gaps, own = X[:, None] - parameters[:6], y[:, None] == LABELS
    squared = np.square(gaps @ parameters[6:].T if rule == "gmlvq" else gaps).sum(2)
    if rule in ("soft", "robust"):
        likelihoods = (logsumexp(-squared / 8, 1, b=group) for group in (own, ~own | (rule == "robust")))
        return -4 * np.subtract(*likelihoods).mean()
    a, b = (np.where(group, squared, np.inf).min(1) for group in (own, ~own))
    return expit(2 * (a - b) / (a + b)).mean()


@pytest.mark.parametrize("rule", ["glvq", "gmlvq", "soft", "robust"])
@pytest.mark.parametrize(("features", "components"), [(2, 2), (11, 11), (11, 3)])
@pytest.mark.parametrize("batch", [None, 4])
def test_steps_follow_the_numerical_gradient(rule, features, components, batch):
    X, y, start = random_case(features)
    options = {"sigma": 2, "steepness": 2, "window": None, "n_components": components, "learning_rate": 0.05}
    model = LVQ(2, rule=rule, init=start, shuffle=False, n_epochs=0, **options)
    matrix = model.fit(X, y).components_
    parameters, losses = np.vstack([start] + [matrix] * (rule == "gmlvq")), []
    rates = np.full((len(parameters), 1), 0.05 if batch else 0.005)
    rates[:6] = 0.05 * (X.var(0).sum() if rule in ("glvq", "gmlvq") else 1)
    for rows in np.split(np.arange(9), range(batch or 1, 9, batch or 1)) * 2:
        arguments = rule, X[rows], y[rows]
        losses += [loss(parameters, *arguments)] * len(rows)
        parameters -= rates * approx_derivative(loss, parameters.ravel(), args=arguments).reshape(
            -1, features
        )
        if not batch:
            parameters[6:] /= np.linalg.norm(parameters[6:])
    model.set_params(n_epochs=2, **({"solver": SGD(momentum=0), "batch_size": batch} if batch else {})).fit(
        X, y
    )
    assert_allclose(model.prototypes_, parameters[:6], atol=1e-6)
    assert_allclose(model.loss_curve_, np.reshape(losses, (2, 9)).mean(1), atol=1e-6)
    if rule == "gmlvq":
        assert_allclose(model.components_, parameters[6:] / np.linalg.norm(parameters[6:]), atol=1e-6)


@pytest.mark.parametrize("rule", RULES)
def test_the_digits_are_learned_alike_on_any_threads(rule):
    (X, y), models = load_digits(return_X_y=True), []
    X, model = np.float32(X), LVQ(rule=rule, n_epochs=0).fit(X[::2], y[::2])
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            models.append(LVQ(rule=rule, n_epochs=10, random_state=0).fit(X[::2], y[::2]))
        assert_array_equal(models[-1].prototypes_, np.float32(models[0].prototypes_), strict=True)
    assert models[0].score(X[1::2], y[1::2]) > (
        0.85 if rule == "lvq1" else model.score(X[1::2], y[1::2]) + 0.01
    )


@pytest.mark.parametrize("solver", [None, "adam", "rprop"])
def test_the_map_finds_the_relevant_features(solver):
    X, y = load_iris(return_X_y=True)
    noisy = np.column_stack([X, np.random.default_rng(0).normal(size=(150, 5))])
    model = LVQ(rule="gmlvq", solver=solver, batch_size=150, n_epochs=60, random_state=0).fit(noisy, y)
    relevances = np.square(model.components_).sum(0)
    assert relevances.sum() == pytest.approx(1)
    assert relevances[4:].sum() < 0.2  # From 5/9.
    assert model.score(noisy, y) > 0.95


def test_a_search_finds_that_moons_need_more_prototypes():
    pipeline = make_pipeline(StandardScaler(), LVQ(random_state=0))
    search = GridSearchCV(pipeline, {"lvq__n_prototypes": [1, {0: 4, 1: 5}]}, scoring="roc_auc", cv=2)
    assert search.fit(*make_moons(300, noise=0.1, random_state=0)).best_score_ > 0.99
    assert search.best_estimator_[-1].prototype_labels_.tolist() == [0] * 4 + [1] * 5


def test_scores_compare_the_nearest_prototypes():
    model = LVQ(n_epochs=0).fit([[0], [4], [10]], list("abc"))
    assert_allclose(model.decision_function([[1], [7]]), [[0.8, -0.8, -80 / 82], [-40 / 58, 0, 0]])
    assert model.predict([[1], [7]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("X", [[[1, 2]] * 4, [[0, 0], [0, 1e-9], [1, 1], [-1, -1]]])
def test_samples_on_or_beside_both_prototypes_throw_neither_away(rule, X):
    model = LVQ(rule=rule, n_epochs=1, shuffle=False).fit(X, [0, 0, 1, 1])
    assert np.abs(model.prototypes_).max() <= 2
    assert np.isfinite(model.decision_function(X)).all()
    assert np.isfinite(model.loss_curve_).all()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("power", [-400, 400])
def test_the_scale_of_the_data_plays_no_part(rule, power):
    (X, y, _), model = random_case(3, 30), LVQ(2, rule=rule, n_epochs=2, random_state=0)
    assert_allclose(
        np.ldexp(model.fit(np.ldexp(X, power), y).prototypes_, -power), model.fit(X, y).prototypes_
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "lvq3"}, "rule must be one of"),
        ({"n_prototypes": 0}, "n_prototypes must be at least 1"),
        ({"n_prototypes": 10**15}, "lower n_prototypes"),
        ({"n_prototypes": {0: 1, 1: 1}}, "n_prototypes lacks the class 2"),
        ({"n_prototypes": dict.fromkeys(range(4), 1)}, "y lacks the class 3"),
        ({"n_prototypes": dict.fromkeys([0, 1, 2, "a"], 1)}, "must have one type"),
        ({"init": np.zeros((2, 3))}, r"\(prototypes, features\), which is \(3, 3\)"),
        ({"window": 0}, "window must be positive"),
        ({"sigma": -1}, "sigma must be at least 0"),
        ({"rule": "gmlvq", "n_components": 4}, "at most n_features=3"),
        ({"solver": "newton"}, "solver"),
    ],
)
def test_bad_parameters(options, message):
    X, y, _ = random_case(3, 30)
    with pytest.raises(ValueError, match=message):
        LVQ(random_state=0, **options).fit(X, y)


@pytest.mark.parametrize(("dtype", "n_epochs"), [(np.float64, 500), (np.float32, 20)])
def test_without_a_window_a_rare_class_flies_away(dtype, n_epochs):
    X, y = random_case(3, 30)[0].astype(dtype), np.arange(30) > 0
    with pytest.raises(ValueError, match="flew apart"):
        LVQ(rule="lvq2.1", window=None, learning_rate=0.3, n_epochs=n_epochs).fit(X, y)


@pytest.mark.parametrize(
    ("name", "value"),
    [("prototypes_", np.zeros((3, 2))), ("prototype_labels_", [0, 1]), ("components_", [[np.nan] * 3])],
)
def test_assigned_attributes_are_checked(name, value):
    X, y, _ = random_case(3)
    setattr(model := LVQ().fit(X, y), name, value)
    with pytest.raises(ValueError, match=name):
        model.predict(X)


def test_masked_labels_and_a_lone_class_are_refused():
    X, y, _ = random_case(3)
    with pytest.raises(ValueError, match="y contains NaN"):
        LVQ().fit(X, np.ma.masked_equal(y, 1))
    model = LVQ().fit(X, y)
    model.classes_, model.prototype_labels_ = np.zeros(1, int), np.zeros(3, int)
    with pytest.raises(ValueError, match="classes_ must have at least 2"):
        model.decision_function(X)


@pytest.mark.parametrize("rule", ["glvq", "gmlvq"])
def test_scores_of_values_whose_squares_underflow(rule):
    X, y, _ = random_case(3)
    usual, tiny = (
        LVQ(rule=rule, random_state=0).fit(rows, y).decision_function(rows) for rows in (X, X / 2**700)
    )
    assert_allclose(tiny, usual)


@pytest.mark.parametrize("options", [{}, {"rule": "gmlvq", "n_components": 1}])
def test_subnormal_data_is_classified(options):
    X, y = np.array([[1, 2], [2, 2], [8, 2], [9, 2]]) * 1e-310, [0, 0, 1, 1]
    assert LVQ(n_epochs=0, **options).fit(X, y).predict(X).tolist() == y
