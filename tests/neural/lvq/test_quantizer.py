import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci.neural import VectorQuantizer

X = np.random.default_rng(0).normal(size=(50, 3))
START = np.vstack([X[:4] + 0.1, [[99, 99, 99]]])


@parametrize_with_checks([VectorQuantizer(3), VectorQuantizer(2, algorithm="batch")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_one_sample_attracts_its_nearest_center(algorithm):
    start = [[0, 0], [2, 0], [0, 3], [3, 2]]
    model = VectorQuantizer(4, algorithm=algorithm, n_epochs=1, learning_rate=0.4, init=start)
    assert_allclose(model.fit([[1.2, 0.5]]).cluster_centers_, [[0, 0], [1.68, 0.2], [0, 3], [3, 2]])


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("linear", np.full(100, 0.5)),
        ("geometric", 0.6 * 0.95 ** np.arange(100)),
        ("power", 0.6 * np.arange(1, 101) ** -0.7),
    ],
)
def test_online_rule(schedule, rates):
    centers = START.copy()
    for x, rate in zip(np.tile(X, (2, 1)), rates, strict=True):
        winner = ((x - centers) ** 2).sum(1).argmin()
        centers[winner] += rate * (x - centers[winner])
    options = {"learning_rate": rates[[0, -1]], "schedule": schedule, "shuffle": False}
    assert_allclose(VectorQuantizer(5, n_epochs=2, init=START, **options).fit(X).cluster_centers_, centers)


def test_batch_rule_sums_the_moves():
    centers = START.copy()
    for rate in np.geomspace(0.02, 0.005, 4):
        winners = ((X[:, None] - centers) ** 2).sum(2).argmin(1)
        np.add.at(centers, winners, rate * (X - centers[winners]))
    model = VectorQuantizer(5, algorithm="batch", n_epochs=4, learning_rate=(0.02, 0.005), init=START)
    assert_allclose(model.fit(X).cluster_centers_, centers)


def test_a_large_batch_rate_is_k_means():
    model = VectorQuantizer(4, algorithm="batch", learning_rate=1, n_epochs=30, init=START[:4]).fit(X)
    assert_allclose(model.cluster_centers_, KMeans(4, init=START[:4], tol=0).fit(X).cluster_centers_)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_the_digits_come_apart_alike_on_any_threads(algorithm):
    (data, y), models = load_digits(return_X_y=True), []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            models.append(VectorQuantizer(10, algorithm=algorithm, random_state=0).fit(np.float32(data)))
        assert_array_equal(models[-1].cluster_centers_, np.float32(models[0].cluster_centers_), strict=True)
    assert adjusted_rand_score(y, models[0].labels_) > 0.55


def test_a_search_over_a_pipeline_prefers_more_centers():
    pipeline = make_pipeline(StandardScaler(), VectorQuantizer(init="sample", random_state=0))
    search = GridSearchCV(pipeline, {"vectorquantizer__n_clusters": [1, 9]}, cv=2).fit(X)
    assert search.best_estimator_[-1].n_clusters == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 0}, "n_clusters must be at least 1"),
        ({"n_clusters": 10**12}, "needs as many rows"),
        ({"init": START}, r"\(n_clusters, features\), which is \(8, 3\)"),
        ({"init": "pca"}, "init, if not an array, must be one of"),
        ({"learning_rate": 2}, "learning_rate must be at most 1"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        VectorQuantizer(**options).fit(X)
