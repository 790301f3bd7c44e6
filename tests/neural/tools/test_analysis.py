import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastci.neural import SOM, MLPClassifier, MLPRegressor, RBFClassifier, RBFRegressor, RNNClassifier, logic
from fastci.neural.analysis import choose_size, derivatives, rule_of_thumb, sensitivity

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
FRAME, SPECIES = load_iris(return_X_y=True, as_frame=True)
IRIS = FRAME.to_numpy()


def test_the_signed_sum_of_a_logistic_network():
    layers = [([[0.5, -1.0], [1.5, 0.25]], [0.1, -0.2]), ([[1.0, -2.0], [-0.5, 0.75]], [0.3, 0.0])]
    X, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 1], [1, 0], [1, 0], [0, 1]]
    model = MLPClassifier((2,), "logistic", max_iter=1).fit(X, targets)
    model.coefs_, model.intercepts_ = [np.array(w).T for w, _ in layers], [-np.array(t) for _, t in layers]
    outputs = [0.2840119459, 0.5436052169, 0.2189939874, 0.5825157679, 0.1990277867, 0.582928586]
    assert_allclose(model.predict_proba(X).ravel(), [*outputs, 0.1549164459, 0.6176092854], atol=1e-8)
    for each in (model, make_pipeline(model), logic.Network.from_layers(layers, activation="logistic")):
        assert_allclose(sensitivity(each, X, signed=True), [-0.03972972497, -0.01774475266], atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "y", "outputs"),
    [(MLPClassifier, SPECIES, 3), (MLPClassifier, SPECIES == 1, 1), (MLPRegressor, IRIS[:, :2], 2)],
)
def test_backpropagation_and_differences_agree(kind, y, outputs, monkeypatch):
    monkeypatch.setattr("fastci.neural.analysis._sensitivity._CELLS_AT_ONCE", 250)
    model = (
        kind((5,), "tanh", max_iter=20, random_state=0) if kind is MLPClassifier else kind(activation="tanh")
    )
    exact = derivatives(model.fit(FRAME, y), FRAME)
    assert exact.shape == (150, outputs, 4)
    assert_allclose(derivatives(make_pipeline(model), FRAME), exact, atol=1e-7)
    assert_allclose(sensitivity(model, FRAME), np.abs(exact).sum(axis=1).mean(axis=0))


def test_signs_cancel_under_a_softmax():
    model = MLPClassifier((5,), max_iter=20, random_state=0).fit(IRIS, SPECIES)
    assert_allclose(sensitivity(model, IRIS, signed=True), 0, atol=1e-12)
    assert sensitivity(model, IRIS).min() > 1e-3
    assert_allclose(sensitivity(model, csr_array(IRIS)), sensitivity(model, IRIS))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_derivatives_of_gaussian_units(dtype):
    model = RBFRegressor(4, max_iter=0, random_state=0).fit(X := IRIS.astype(dtype), SPECIES)
    offsets = (model.centers_ - X[:, None]) / model.sigmas_[:, None] ** 2
    expected = np.einsum("ou,nu,nuj->noj", model.coef_, model.activations(X), offsets)
    assert_allclose(derivatives(model, X), expected, atol=1e-6)


def test_an_input_that_plays_no_part_is_found():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = make_pipeline(StandardScaler(), RBFRegressor(metric="mahalanobis", random_state=0))
    influence = sensitivity(model.fit(X, X[:, 0] ** 2 + X[:, 2]), X)
    assert_allclose(influence, [2 * np.abs(X[:, 0]).mean(), 0, 1], atol=0.15)


def test_images_keep_their_axes():
    images, weights = np.random.default_rng(0).normal(size=(5, 2, 3)), np.arange(6.0).reshape(2, 3)
    slopes = derivatives(lambda X: np.einsum("nij,ij->n", X**2, weights), images)
    assert_allclose(slopes, 2 * (images * weights)[:, None], atol=1e-8)
    model = RNNClassifier((3,), max_iter=1).fit(images, [0, 1, 2, 0, 1])
    by_table = sensitivity(model.set_params(features_per_step=3), images.reshape(5, 6))
    assert_allclose(sensitivity(model, images), by_table.reshape(2, 3))


@pytest.mark.parametrize("each_step", [False, True])
def test_sizes_for_sequences_of_unequal_lengths(each_step):
    X = [IRIS[i : i + i % 5 + 1] for i in range(20)]
    y = [np.arange(len(each)) % 3 for each in X] if each_step else np.arange(20) % 3
    search = choose_size(RNNClassifier(return_sequences=each_step, max_iter=1), X, y, repeats=1)
    assert search.param_grid == {"hidden_layer_sizes": [(1,), (2,), (4,), (8,), (16,), (32,)]}
    assert np.isfinite(search.best_score_)


def test_the_rule_of_thumb_centers_the_default_sizes():
    assert [rule_of_thumb(4, 3), rule_of_thumb(1, 1), rule_of_thumb(64, 10)] == [4, 1, 37]
    search = choose_size(MLPClassifier(max_iter=1), FRAME, SPECIES, repeats=1)
    assert search.param_grid == {"hidden_layer_sizes": [(1,), (2,), (4,), (8,), (16,), (32,)]}


@pytest.mark.parametrize("cv", ["halves", 4, KFold(3, shuffle=True, random_state=1)], ids=str)
def test_validation_avoids_too_few_units_and_too_many(cv):
    rng = np.random.default_rng(0)
    X, model = rng.uniform(-3, 3, (100, 1)), RBFRegressor(alpha=1e-9, max_iter=0, random_state=0)
    search = choose_size(
        model, X, y := np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, 100), [1, 8, 45], cv=cv, seed=0
    )
    assert (search.best_params_, model.n_centers) == ({"n_centers": 8}, 20)
    best = clone(model).set_params(n_centers=8)
    assert_allclose(search.best_score_, cross_val_score(best, X, y, cv=search.cv).mean())
    assert_array_equal(search.predict(X), best.fit(X, y).predict(X))


@pytest.mark.parametrize(("cv", "splits", "each"), [("halves", 3, 25), (5, 5, 10)])
def test_splits_keep_the_shares_of_the_classes(cv, splits, each):
    model = make_pipeline(StandardScaler(), RBFClassifier(max_iter=0))
    search = choose_size(model, FRAME, SPECIES, [3], cv=cv, repeats=3)
    assert [np.bincount(SPECIES[held]).tolist() for _, held in search.cv.split(FRAME, SPECIES)] == [
        [each] * 3
    ] * splits


@pytest.mark.parametrize("kind", [list, np.array])
def test_splits_may_be_listed(kind):
    even, odd = np.arange(150).reshape(-1, 2).T
    model = RBFClassifier(n_centers=3, max_iter=0, random_state=0)
    search = choose_size(model, IRIS, SPECIES, [3], cv=kind([(even, odd)]))
    assert search.best_score_ == model.fit(IRIS[even], SPECIES[even]).score(IRIS[odd], SPECIES[odd])


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="hidden_layer_sizes or n_centers"):
        choose_size(DecisionTreeClassifier(), IRIS, SPECIES)
    with pytest.raises(ValueError, match="n_centers must be at least 1"):
        choose_size(RBFClassifier(), IRIS, SPECIES, [0])
    with pytest.raises(TypeError, match="must give numbers"):
        sensitivity("model", IRIS)
    with pytest.raises(TypeError, match="got outputs of the type int"):
        sensitivity(SOM((2, 2)).fit(IRIS), IRIS)
    for function in (lambda x: x[0] ** 2), np.transpose, np.sum:
        with pytest.raises(ValueError, match="for each row of X"):
            sensitivity(function, IRIS[:2])
    with pytest.raises(ValueError, match="a row of features for each sample"):
        sensitivity(np.sin, IRIS[0])
    for centers in "all", IRIS[:3]:
        with pytest.raises(ValueError, match="fix the number of units"):
            choose_size(RBFClassifier(init=centers), IRIS, SPECIES)
    with pytest.raises(TypeError, match="sizes must be a list"):
        choose_size(RBFClassifier(), IRIS, SPECIES, 5)
    with pytest.raises(ValueError, match="not fitted"):
        sensitivity(MLPRegressor(), IRIS)
    with pytest.raises(ValueError, match="X must be finite"):
        sensitivity(np.sin, [[np.nan]])
