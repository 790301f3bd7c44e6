import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural import RBFClassifier, RBFRegressor
from tests.neural.rbf import reference

SQUARE, EQUAL = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [1.0, 0.0, 0.0, 1.0]
IRIS, SPECIES = load_iris(return_X_y=True)
SOLVED = {"alpha": 0, "max_iter": 0}


@parametrize_with_checks(
    [
        RBFClassifier(max_iter=5),
        RBFClassifier(5, loss="log_loss", metric="mahalanobis", solver="adam", batch_size=16, max_iter=3),
        RBFRegressor(max_iter=10),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the centers are drawn without the weights"
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), RBFClassifier(max_iter=0, random_state=0))
    search = GridSearchCV(pipeline, {"rbfclassifier__n_centers": [1, 12]}).fit(IRIS, SPECIES)
    assert search.best_params_ == {"rbfclassifier__n_centers": 12}
    assert search.best_score_ > 0.9


def test_one_gaussian_a_pattern():
    model = RBFRegressor(init="all", sigma="diameter", **SOLVED).fit(SQUARE, EQUAL)
    assert_allclose(model.sigmas_, 0.5)
    assert_allclose(model.coef_, [[1.056668275, -0.2808647827, -0.2808647827, 1.056668275]], atol=1e-8)
    assert model.intercept_ == 0
    assert_allclose(np.linalg.det(model.activations(SQUARE)), 0.9287257559, atol=1e-8)


def test_two_gaussians_by_the_pseudo_inverse():
    model = RBFRegressor(init=[[0, 0], [1, 1]], sigma=0.5, **SOLVED).fit(SQUARE, EQUAL)
    assert_allclose(
        [*-model.intercept_, *model.coef_[0]], [0.3620308305, 1.337533058, 1.337533058], atol=1e-8
    )
    assert_allclose(model.predict(SQUARE), EQUAL, atol=1e-8)
    a, b, c, d, e = -0.1810154152, 0.6810154152, 1.178095209, -0.668766529, 0.1594378488
    model.fit(SQUARE, np.eye(4))
    inverse = np.vstack([model.intercept_, model.coef_.T])
    assert_allclose(inverse, [[a, b, b, a], [c, d, d, e], [e, d, d, c]], atol=1e-8)


def test_three_gaussians_on_iris():
    X, centers = IRIS[:, 2:], [[1.462, 0.246], [4.2692, 1.3423], [5.5958, 2.0375]]
    model = RBFClassifier(init=centers, sigma=1, **SOLVED).fit(X, SPECIES)
    assert (model.predict(X) != SPECIES).sum() == 5
    assert_allclose(((model.decision_function(X) - np.eye(3)[SPECIES]) ** 2).sum(), 10.1583225, atol=1e-6)
    sigmas = RBFClassifier(init="all", sigma="diameter", **SOLVED).fit(X, SPECIES).sigmas_
    assert_allclose(sigmas, 0.3615706478, atol=1e-6)
    assert_allclose(sigmas * np.sqrt(300), 6.262587325, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*activate no unit")
@given(
    st.sampled_from(list(reference.FUNCTIONS)),
    st.sampled_from(["euclidean", "manhattan", "chebyshev", 1.2, 4, 60, "mahalanobis"]),
    st.sampled_from([np.float32, np.float64]),
    st.tuples(st.integers(1, 300), st.integers(1, 20), st.integers(1, 40), st.integers(2, 18)),
)
def test_activations_and_outputs_match_the_definition(basis, metric, dtype, sizes):
    (rows, features, units, outputs), rng = sizes, np.random.default_rng(sizes)
    X, centers = (rng.normal(size=(n, features)).astype(dtype) for n in (rows, units))
    sigma = rng.uniform(0.5, 3, units) * features**0.5
    if metric == "mahalanobis":
        roots = rng.normal(size=(units, features, features))
        sigma = roots @ roots.transpose(0, 2, 1) + features * np.eye(features)
    model = RBFRegressor(init=centers, sigma=sigma, basis=basis, metric=metric, alpha=0.1, max_iter=0)
    model.fit(X, y := rng.normal(size=(rows, outputs)))
    hidden, tolerance = (
        reference.activations(X, centers, sigma, basis, metric),
        1e-11 if dtype is np.float64 else 1e-4,
    )
    assert_allclose(model.activations(X), hidden, atol=tolerance)
    assert_allclose(model.predict(X), Ridge(0.1, solver="svd").fit(hidden, y).predict(hidden), atol=tolerance)


def test_a_simple_network_interpolates_as_scipy_does():
    X, probes = np.random.default_rng(0).uniform(0, 10, (2, 60, 3))
    model = RBFRegressor(init="all", sigma=2, **SOLVED).fit(X, y := np.sin(X).sum(axis=1))
    peer = RBFInterpolator(X, y, kernel="gaussian", epsilon=8**-0.5, degree=-1)
    assert_allclose(model.predict(probes), peer(probes), atol=1e-10)


@pytest.mark.parametrize("size", [1e-3, 100])
def test_radii_under_minkowskis_exponents_of_any_size(size):
    centers, options = size * np.array([[0, 0], [3, 4]]), {"sigma": "neighbors", **SOLVED}
    for p, distance in (3, 91 ** (1 / 3)), (1000, 4):
        model = RBFRegressor(init=centers, metric=p, **options).fit(centers, [0, 1])
        assert_allclose(model.sigmas_, size * distance)


def test_radii_far_too_small_for_the_data_get_a_warning():
    with pytest.warns(UserWarning, match="rows activate no unit; raise sigma"):
        RBFClassifier(3, sigma=1, random_state=0).fit(100 * IRIS, SPECIES)


def test_a_rate_far_too_large_gets_a_warning():
    with pytest.warns(ConvergenceWarning, match="diverged"):
        RBFRegressor(solver="sgd", learning_rate_init=100, random_state=0).fit(IRIS, SPECIES)


@pytest.mark.parametrize("setting", [{"init": 10}, {"init": None}, {"sigma": None}], ids=str)
def test_a_setting_of_the_wrong_kind_gets_the_choices(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))}, if not .* must be one of"):
        RBFClassifier(**setting).fit(IRIS, SPECIES)


def test_one_weight_stands_for_all_rows():
    weighted = RBFRegressor(init=IRIS[::50], alpha=2, max_iter=0).fit(IRIS, SPECIES, sample_weight=2)
    plain = RBFRegressor(init=IRIS[::50], alpha=1, max_iter=0).fit(IRIS, SPECIES)
    assert_allclose(weighted.coef_, plain.coef_)


def test_repeated_centers_share_their_weight():
    model = RBFRegressor(init=[[0, 0], [0, 0], [1, 1]], sigma=0.5, **SOLVED).fit(SQUARE, EQUAL)
    assert_allclose(model.coef_, [[0.668766529, 0.668766529, 1.337533058]], atol=1e-8)


def test_many_rows_are_solved_in_blocks():
    X = np.random.default_rng(0).normal(size=(9000, 2))
    model = RBFRegressor(30, alpha=0.5, max_iter=0, random_state=0).fit(X, y := X[:, 0] * X[:, 1])
    assert_allclose(model.coef_[0], Ridge(0.5).fit(model.activations(X), y).coef_, atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("radius", [0.1, 0.3, 7, 49])
def test_a_rectangle_includes_its_border(metric, radius):
    X = [[-radius], [radius], [np.nextafter(radius, 99) * (1 + 1e-15)]]
    model = RBFRegressor(init=[[0]], sigma=radius, basis="rectangle", metric=metric).fit(X, [1, 1, 0])
    assert model.activations(X).ravel().tolist() == [1, 1, 0]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", 3, "mahalanobis"])
def test_a_distant_sample_activates_nothing(metric):
    model = RBFRegressor(3, metric=metric, sigma="cluster", max_iter=0).fit(IRIS.astype(np.float32), SPECIES)
    for far in (np.float32([[3e38, -3e38, 3e38, 0]]), [[1e308, -1e308, 0, 1e200]]):
        assert not model.activations(far).any()


@pytest.mark.parametrize("init", ["k-means", "quantization"])
def test_clustered_centers_find_the_clouds(init):
    means = np.array([[0, 0], [10, 0], [20, 10]])
    X = means.repeat(100, axis=0) + np.random.default_rng(0).normal(0, 0.5, (300, 2))
    centers = RBFRegressor(3, init=init, max_iter=0, random_state=0).fit(X, X[:, 0]).centers_
    assert_allclose(centers[centers[:, 0].argsort()], X.reshape(3, 100, 2).mean(axis=1), atol=0.1)


@pytest.mark.parametrize(("metric", "p"), [("euclidean", 2), ("manhattan", 1), (3, 3)])
def test_the_rules_for_radii(metric, p):
    def fitted(sigma):
        model = RBFClassifier(6, init="sample", sigma=sigma, metric=metric, max_iter=0, random_state=0)
        return model.fit(X, SPECIES)

    X = IRIS + np.random.default_rng(0).normal(0, 0.01, IRIS.shape)
    centers = fitted(1).centers_
    between, to_samples = cdist(centers, centers, "minkowski", p=p), cdist(X, centers, "minkowski", p=p)
    assert to_samples.min(axis=0).tolist() == [0] * 6
    assert_allclose(fitted("diameter").sigmas_, between.max() / 12**0.5)
    assert_allclose(fitted("neighbors").sigmas_, np.sort(between)[:, 1:3].mean(axis=1))
    means = [to_samples[to_samples.argmin(axis=1) == unit, unit].mean() for unit in range(6)]
    assert_allclose(fitted("cluster").sigmas_, means)


@pytest.mark.parametrize("sigma", ["neighbors", "diameter", "cluster"])
@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
@pytest.mark.parametrize("X", [[[1.0, 2.0]], [[3.0, 0.0]] * 5, [[0.0, 1.0], [0.0, 1.0], [2.0, 1.0]]])
def test_degenerate_data_is_fitted(sigma, metric, X):
    model = RBFRegressor(sigma=sigma, metric=metric, random_state=0).fit(X, y := np.sum(X, axis=1))
    assert len(model.centers_) == len(np.unique(X, axis=0))
    assert_allclose(model.predict(X), y, atol=1e-2)


def test_only_the_cross_entropy_gives_probabilities():
    assert not hasattr(RBFClassifier(), "predict_proba")
    p = RBFClassifier(5, loss="log_loss", random_state=0).fit(IRIS, SPECIES).predict_proba(IRIS)
    assert_allclose(p.sum(axis=1), 1)
    assert p[np.arange(150), SPECIES].mean() > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_centers": 0}, "n_centers must be at least 1"),
        ({"init": "grid"}, "init, if not an array, must be one of"),
        ({"init": [[1, 2]]}, "init must have 4 columns"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": [1, 2]}, "sigma must be one radius or 20"),
        ({"sigma": -np.eye(4), "metric": "mahalanobis"}, "positive definite"),
        ({"sigma": np.tri(4), "metric": "mahalanobis"}, "symmetric"),
        ({"n_centers": 2, "sigma": [1e9 * np.eye(4), np.tri(4)], "metric": "mahalanobis"}, "symmetric"),
        ({"metric": 0.5}, "must be at least 1"),
        ({"basis": "bell"}, "basis must be one of"),
        ({"solver": "newton"}, "'adamax', 'lbfgs'"),
        ({"learning_rate_init": (1, 2)}, "one rate, or three"),
        ({"learning_rate_init": (1, 2, -1)}, "at least 0"),
        ({"batch_size": 0}, "batch_size"),
        ({"loss": "hinge"}, "loss must be one of"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "cannot hold out"),
        ({"solver": "sgd", "learning_rate_init": 1e30, "n_iter_no_change": 100}, "diverged"),
    ],
)
def test_a_bad_setting_is_named_and_the_last_fit_stays(options, message):
    model = RBFClassifier(max_iter=0, random_state=0).fit(IRIS, SPECIES)
    before = model.coef_
    with pytest.raises(ValueError, match=message):
        model.set_params(max_iter=50, **options).fit(IRIS, SPECIES + 1)
    assert model.coef_ is before
    assert model.classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["centers_", "sigmas_", "coef_", "intercept_", "classes_"])
def test_assigned_attributes_are_checked(name):
    model = RBFClassifier(4, max_iter=0, random_state=0).fit(IRIS, SPECIES)
    setattr(model, name, getattr(model, name)[1:])
    with pytest.raises(ValueError, match=r"must have"):
        model.predict(IRIS)


def test_too_many_units_are_refused():
    with pytest.raises(fastci.LimitError, match="use fewer centers"):
        RBFRegressor(init="all").fit(np.zeros((10**6, 1)), np.zeros(10**6))


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_a_saved_network_answers_alike(metric, tmp_path):
    model = RBFClassifier(3, metric=metric, max_iter=3, random_state=0).fit(IRIS, SPECIES)
    fastci.save(model, tmp_path / "rbf")
    assert_array_equal(fastci.load(tmp_path / "rbf").decision_function(IRIS), model.decision_function(IRIS))
