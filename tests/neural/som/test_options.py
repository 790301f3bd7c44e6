"""The torus, other metrics, missing values, training in parts, and the read-outs that go with them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import fastci
from fastci.neural import SOM
from tests.neural.som import reference
from tests.neural.som.reference import METRICS, NEIGHBORHOODS, TOPOLOGIES, random_case

ALGORITHMS = ["online", "batch"]


def with_gaps(X):
    """Drop a third of the values, but none in the first two columns."""
    return np.where(
        (np.random.default_rng(0).random(X.shape) < 1 / 3) & (np.arange(X.shape[1]) > 1), np.nan, X
    )


def assert_follows_the_rules(X, start, missing="raise", atol=1e-9, **options):
    fixed = {"init": start, "shuffle": False, "n_epochs": 1, "sigma": 1.37, "learning_rate": 0.3}
    online, batch = (
        SOM(start.shape[:2], algorithm=name, missing=missing, **fixed, **options).fit(X).weights_
        for name in ALGORITHMS
    )
    assert online.dtype == batch.dtype == X.dtype
    if options.get("metric") == "cosine":
        X, start = (a / np.sqrt(np.nansum(a * a, -1, keepdims=True)) for a in (X, start))
    assert_allclose(online, reference.online(X, start, [0.3] * len(X), [1.37] * len(X), **options), atol=atol)
    assert_allclose(batch, reference.batch(X, start, [1.37], **options), atol=atol)


def map_of(weights, **options):
    som = SOM(np.shape(weights)[:2], **options)
    som.weights_ = weights
    return som


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("neighborhood", NEIGHBORHOODS)
@settings(max_examples=15)
@given(rows=st.integers(1, 12), columns=st.integers(1, 21), seed=st.integers(0, 1000))
def test_training_on_a_torus(topology, neighborhood, rows, columns, seed):
    X, start = random_case((rows + rows % 2 * (topology == "hexagonal"), columns), 3, 25, seed)
    assert_follows_the_rules(X, start, neighborhood=neighborhood, topology=topology, toroidal=True)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("shape", [(2, 1), (2, 2), (2, 5), (4, 3), (6, 7)])
def test_neighbors_on_a_torus(topology, shape):
    (X, weights), grid = random_case(shape, 3), reference.grid_distances(shape, topology, True)
    som, adjacent = map_of(weights, topology=topology, toroidal=True), (grid > 0) & (grid < 1.5)
    gaps = reference.distances(weights.reshape(-1, 3), weights)
    assert_allclose(som.u_matrix().ravel(), (gaps * adjacent).sum(1) / adjacent.sum(1))
    first, second = reference.distances(X, weights).argsort(1)[:, :2].T
    assert som.topographic_error(X) == np.mean(~adjacent[first, second])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("missing", ["raise", "ignore"])
@settings(max_examples=12)
@given(
    shape=st.tuples(st.integers(1, 9), st.integers(2, 19)),
    features=st.integers(2, 20),
    seed=st.integers(0, 1000),
)
def test_training_and_read_outs_in_each_metric(metric, missing, shape, features, seed):
    X, weights = random_case(shape, features, 30, seed)
    X = with_gaps(X) if missing == "ignore" else X
    assert_follows_the_rules(X, weights, missing, metric=metric)
    som, table = map_of(weights, metric=metric, missing=missing), reference.distances(X, weights, metric)
    ranked, adjacent = table.argsort(1), reference.grid_distances(shape, "rectangular") < 1.5
    assert_allclose(som.transform(X), table, atol=1e-14)
    assert_array_equal(som.predict(X), ranked[:, 0])
    assert_allclose(som.quantization_error(X), table.min(1).mean())
    assert som.topographic_error(X) == np.mean(~adjacent[ranked[:, 0], ranked[:, 1]])
    gaps = reference.distances(weights.reshape(-1, features), weights, metric)
    assert_allclose(som.u_matrix().ravel(), (gaps * adjacent).sum(1) / (adjacent.sum(1) - 1), atol=1e-14)
    winner, out = pickle.loads(pickle.dumps(som.as_kernel())), np.empty((len(X), 1))
    for x, answer in zip(X, out, strict=True):
        winner(x, answer)
    assert_array_equal(out, ranked[:, :1])


@pytest.mark.parametrize("metric", METRICS)
def test_float32_with_missing_values(metric):
    X, start = random_case((5, 9), 6, 40, dtype=np.float32)
    assert_follows_the_rules(with_gaps(X + 9), start + 9, "ignore", 1e-4, metric=metric)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_cosines_ignore_lengths_and_zeros_are_far_from_all(algorithm):
    X = np.vstack([random_case((1, 1), 4)[0], np.zeros(4)])
    som = SOM((3, 4), algorithm=algorithm, metric="cosine", random_state=0).fit(X)
    stretched = np.ldexp(X, np.arange(len(X))[:, None] * 10 - 300)
    assert_array_equal(clone(som).fit(stretched).weights_, som.weights_)
    assert_array_equal(som.transform(X[-1:]), np.ones((1, 12)))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("metric", "init"), [("euclidean", "pca"), ("cosine", "sample")])
def test_digits_with_missing_pixels_are_ordered_alike_on_any_threads(algorithm, metric, init):
    (X, y), maps = load_digits(return_X_y=True), []
    options = {"algorithm": algorithm, "metric": metric, "init": init, "missing": "ignore", "n_epochs": 6}
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            maps.append(som := SOM((12, 16), random_state=0, **options).fit(with_gaps(X)))
        assert_array_equal(som.weights_, maps[0].weights_)
    assert np.mean(som.majority_labels(with_gaps(X), y, fill=True).flat[som.predict(X)] == y) > 0.85


def test_what_missing_values_cannot_be():
    som, out = SOM((2, 2), missing="ignore").fit(np.ma.masked_equal([[1, 2], [3, 0]], 0)), np.empty(1)
    for row, message in ([np.nan] * 2, "row 1 of X has only missing"), ([np.nan, np.inf], r"inf at \[1, 1\]"):
        for call in som.fit, som.predict, som.transform:
            with pytest.raises(ValueError, match=message):
                call([[1, 2], row])
        som.as_kernel()(row, out)
        assert np.isnan(out[0])
    with pytest.raises(ValueError, match="column 1 of X has only missing"):
        som.fit([[1, np.nan]])
    assert_array_equal(som.partial_fit([[1, np.nan]]).weights_[..., 1], 2)
    som.set_params(metric="manhattan", missing="raise").as_kernel()([1, np.nan], out)
    assert np.isnan(out[0])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_epochs_in_parts_are_one_fit_also_through_a_file(algorithm, metric, tmp_path):
    X = random_case((1, 1), 3, rows=51)[0]
    whole = SOM((4, 5), algorithm=algorithm, metric=metric, toroidal=True, n_epochs=4, random_state=3).fit(X)
    fastci.save(clone(whole).partial_fit(X).partial_fit(X), tmp_path / "half")
    parts = fastci.load(tmp_path / "half").partial_fit(X).partial_fit(X)
    assert_allclose(parts.weights_, whole.weights_, atol=1e-12)
    assert parts.n_iter_ == whole.n_iter_ == 4


def test_later_epochs_keep_the_last_values_and_the_type():
    X = random_case((1, 1), 3, dtype=np.float32)[0]
    som = SOM((3, 4), sigma=(2, 0.8), learning_rate=(0.5, 0.1), shuffle=False, random_state=0).fit(X)
    expected = reference.online(X[:7], som.weights_, [0.1] * 7, [0.8] * 7)
    assert_allclose(som.partial_fit(X[:7].tolist()).weights_, np.float32(expected), atol=1e-6, strict=True)
    with pytest.raises(ValueError, match="too large for the map's type"):
        som.partial_fit([[1, 2, 1e60]])
    with pytest.raises(ValueError, match=r"shape is \(4, 3\), but weights_ has \(3, 4\)"):
        som.set_params(shape=(4, 3)).partial_fit(X)
    assert som.n_iter_ == 11


def test_hits_and_majority_labels():
    som = map_of([[[0], [10], [20]], [[30], [12], [28]]])
    X, y = [[0], [1], [2], [9], [10], [31]], pd.Series(list("baadce"))
    assert som.hit_counts(X).tolist() == [[3, 2, 0], [1, 0, 0]]
    assert som.majority_labels(X, y).tolist() == [["a", "c", None], ["e", None, None]]
    assert som.majority_labels(X, y, fill=True).tolist() == [["a", "c", "c"], ["e", "c", "e"]]
    with pytest.raises(ValueError, match="y has 5 labels, but X has 6 rows"):
        som.majority_labels(X, y[1:])
    with pytest.raises(ValueError, match="y contains NaN"):
        som.majority_labels(X, np.ma.masked_equal(np.arange(6), 1))


@pytest.mark.parametrize("function", NEIGHBORHOODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activation_map(function, dtype):
    X, weights = random_case((3, 5), 2, dtype=dtype)
    som, table = map_of(weights), reference.distances(X, weights).reshape(-1, 3, 5)
    for given_radius, radius in (0.7, 0.7), (None, som.u_matrix().mean()):
        expected = NEIGHBORHOODS[function](table / radius).astype(dtype)
        assert_allclose(som.activation_map(X, given_radius, basis=function), expected, atol=1e-6, strict=True)
    assert not som.activation_map(X, 1e-300, basis=function).any()
    with pytest.raises(ValueError, match="radius must be positive"):
        som.activation_map(X, 0)


def test_distances_are_features_for_a_pipeline():
    X, y = load_digits(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(SOM((8, 8), random_state=0), RidgeClassifier()).set_output(transform="pandas")
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    assert pipeline[-1].feature_names_in_[-1] == "som63"
