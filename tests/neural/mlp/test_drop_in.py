"""The same seed gives scikit-learn's weights, losses and predictions."""

import inspect

import numpy as np
import pytest
import sklearn.neural_network
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci.neural
from tests.neural.mlp.data import KINDS, problem
from tests.processes import run_python

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NUMBERS = ("loss_", "best_loss_", "loss_curve_", "validation_scores_", "best_validation_score_")
EXACT = ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "n_features_in_", "classes_")
RULES = [
    {},
    {"solver": "sgd"},
    {"solver": "sgd", "nesterovs_momentum": False},
    {"solver": "sgd", "momentum": 0},
]


def twins(name, **options):
    options = {"hidden_layer_sizes": (21, 5), "max_iter": 4, "alpha": 0.1, "random_state": 1, **options}
    return [getattr(package, name)(**options) for package in (fastci.neural, sklearn.neural_network)]


def assert_same(ours, theirs, X, tolerance=1e-9):
    close = {"rtol": tolerance, "atol": tolerance}
    for mine, expected in zip(
        ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_, strict=True
    ):
        assert_allclose(mine, expected, strict=True, **close)
    for name in NUMBERS + EXACT:
        mine, expected = getattr(ours, name, "absent"), getattr(theirs, name, "absent")
        if name in EXACT or expected is None or isinstance(expected, str):
            assert_array_equal(mine, expected, name)
        else:
            assert_allclose(mine, expected, err_msg=name, **close)
    if hasattr(theirs, "classes_"):
        assert_array_equal(ours.predict(X), theirs.predict(X))
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), strict=True, **close)
    else:
        assert_allclose(ours.predict(X), theirs.predict(X), strict=True, **close)


def check_fit(X, y, name, needed, weights=None, tolerance=1e-9, **options):
    models = [model.fit(X, y, sample_weight=weights) for model in twins(name, **needed, **options)]
    assert_same(*models, X, tolerance)
    return models[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("activation", ["relu", "logistic", "tanh", "identity"])
@pytest.mark.parametrize("options", [{"batch_size": 16}, {"batch_size": 1}, {"solver": "lbfgs"}], ids=str)
def test_each_loss_and_activation(kind, activation, options):
    check_fit(*problem(kind), np.linspace(0.5, 2, 61), activation=activation, **options)


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize(("batch", "alpha"), [(1, 0.1), (7, 0.1), (7, 0), (61, 0.1)])
def test_each_rule(rule, batch, alpha):
    check_fit(*problem("classes"), batch_size=batch, alpha=alpha, hidden_layer_sizes=(43, 9), **rule)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(
    kind=st.sampled_from(KINDS),
    hidden=st.lists(st.integers(1, 70), max_size=4),
    features=st.integers(1, 40),
    outputs=st.integers(3, 35),
    batch=st.sampled_from([1, 2, 5, 30]),
    shuffle=st.booleans(),
)
def test_any_shape(kind, hidden, features, outputs, batch, shuffle):
    options = {"hidden_layer_sizes": hidden, "batch_size": batch, "shuffle": shuffle, "max_iter": 2}
    check_fit(*problem(kind, 30, features, outputs), **options)


@pytest.mark.parametrize("kind", ["classes", "labels", "counts"])
@pytest.mark.parametrize("options", [{"batch_size": 16}, {"batch_size": 1, "alpha": 0, **RULES[3]}], ids=str)
def test_float32_stays_float32(kind, options):
    check_fit(*problem(kind, dtype=np.float32), tolerance=2e-5, hidden_layer_sizes=(83, 5), **options)


@pytest.mark.parametrize(("rows", "hidden"), [(600, (9,)), (1500, (600, 450))], ids=["chunks", "threads"])
def test_full_batches(rows, hidden):
    check_fit(*problem("classes", rows), batch_size=rows, hidden_layer_sizes=hidden, max_iter=2)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
@pytest.mark.parametrize("options", [{"batch_size": 16}, {"batch_size": 1}, {"solver": "lbfgs"}], ids=str)
def test_sparse_input(kind, options):
    X, *rest = problem("classes", features=150)
    X[(np.abs(X) < 1.5) | (np.arange(len(X)) == 3)[:, None]] = 0
    check_fit(kind(X), *rest, **options)


@pytest.mark.parametrize("schedule", ["constant", "invscaling", "adaptive"])
@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_schedules_and_stalls(schedule, solver):
    options = {"tol": 0.01, "n_iter_no_change": 2, "learning_rate_init": 0.02, "max_iter": 300}
    model = check_fit(*problem("number"), solver=solver, learning_rate=schedule, **options)
    assert 3 < model.n_iter_ < 300


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "weights", [None, np.random.default_rng(0).uniform(1, 2, 200)], ids=["even", "weighted"]
)
def test_early_stopping(kind, weights):
    options = {"learning_rate_init": 0.03, "n_iter_no_change": 3, "max_iter": 200, "batch_size": 32}
    X, y, *rest = problem(kind, 200, outputs=3)
    if y.dtype.kind == "U" and sklearn.__version__.startswith("1.7."):  # It fails to score strings.
        y = np.unique(y, return_inverse=True)[1]
    model = check_fit(X, y, *rest, weights, 1e-7, early_stopping=True, **options)
    assert model.n_iter_ < 200


@pytest.mark.parametrize("rule", [*RULES, {"solver": "sgd", "learning_rate": "invscaling"}], ids=str)
def test_partial_fit_on_chunks_that_lack_classes(rule):
    X, y, name, _ = problem("classes")
    models = twins(name, **rule)
    for model in models:
        for rows in np.array_split(np.argsort(y), 5):
            model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    assert_same(*models, X)


@pytest.mark.parametrize("options", [{}, {"early_stopping": True}, {"solver": "lbfgs"}], ids=str)
def test_warm_start(options):
    X, y, name, _ = problem("numbers")
    assert_same(*(model.fit(X, y).fit(X, y) for model in twins(name, warm_start=True, **options)), X)


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
def test_parameters_have_the_same_order_and_defaults(name):
    ours, theirs = (inspect.signature(type(model)).parameters.values() for model in twins(name))
    shared, added = list(ours)[: len(theirs)], list(ours)[len(theirs) :]
    assert [(p.name, p.kind, p.default) for p in shared] == [(p.name, p.kind, p.default) for p in theirs]
    assert {p.kind for p in added} == {inspect.Parameter.KEYWORD_ONLY}


@parametrize_with_checks(
    [fastci.neural.MLPClassifier(max_iter=100), fastci.neural.MLPRegressor(max_iter=100)],
)
def test_estimator_contract(estimator, check):
    check(estimator)


def test_assigned_weights_are_the_start_of_partial_fit():
    X, y, name, _ = problem("classes")
    options = {"hidden_layer_sizes": 4, "random_state": 0, "shuffle": False}
    start = getattr(fastci.neural, name)(max_iter=1, **options).fit(X, y)
    assigned = getattr(fastci.neural, name)(**options)
    assigned.coefs_, assigned.intercepts_ = start.coefs_, start.intercepts_
    given = getattr(fastci.neural, name)(init=list(zip(start.coefs_, start.intercepts_)), **options)
    with pytest.raises(ValueError, match="classes must be passed"):
        assigned.partial_fit(X, y)
    assert_same(*(model.partial_fit(X, y, classes=np.unique(y)) for model in (assigned, given)), X, 0)


def test_a_search_over_a_pipeline_finds_the_same_scores():
    X, y = load_iris(return_X_y=True)
    grid = {"mlpclassifier__activation": ["relu", "tanh"], "mlpclassifier__learning_rate_init": [1e-5, 0.05]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3).fit(X, y)
        for model in twins("MLPClassifier", max_iter=30)
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.best_score_ > 0.9


PRIVATE = "test_gradient or learning_rate_warmstart or adaptive_learning or n_iter_no_change"
WORDED = "nonfinite_params or early_stopping_stratified or (test_warm_start and not full_iteration)"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("chosen", "any_words"),
    [(f"not ({PRIVATE} or {WORDED})", False), (WORDED, True)],
    ids=["exact", "worded"],
)
def test_scikit_learns_own_suite(tmp_path, chosen, any_words):
    """All of it but the tests that read private attributes. Three expect an error in its very words."""
    report = run_python(
        f"""
        import pytest, sys, sklearn.neural_network as theirs, fastci.neural as ours
        theirs.MLPClassifier, theirs.MLPRegressor = ours.MLPClassifier, ours.MLPRegressor
        if {any_words}:
            pytest.raises = lambda kind, match, raises=pytest.raises: raises(kind)
        sys.exit(pytest.main(["--pyargs", "sklearn.neural_network.tests.test_mlp", "-k", {chosen!r}]))
        """,
        cwd=tmp_path,
    )
    assert " passed" in report
