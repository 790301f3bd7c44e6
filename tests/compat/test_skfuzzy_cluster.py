import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from fastci.compat.skfuzzy import cluster


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("skfuzzy.cluster")


def blobs(features=3, samples=301):
    generator = np.random.default_rng(0)
    centers = generator.uniform(-5, 5, (features, 4))
    return centers[:, np.arange(samples) % 4] + generator.normal(size=(features, samples))


def assert_same(ours, theirs, rtol=1e-9):
    for actual, expected in zip(ours, theirs, strict=True):
        assert type(actual) is type(expected)
        assert_allclose(actual, expected, rtol, 1e-290, strict=True)


@pytest.mark.parametrize("m", [1.01, 1.5, 2, 2.7, 3, 25])
@pytest.mark.parametrize(("features", "samples", "c"), [(1, 7, 2), (3, 301, 5), (9, 128, 1), (17, 1000, 4)])
def test_both_calls_give_scikit_fuzzy_s_numbers(peer, features, samples, c, m):
    data, steps = blobs(features, samples), 2 if m == 25 else 60  # A large m draws centers onto samples.
    theirs = peer.cmeans(data, c, m, 0.005, steps, seed=3)
    assert_same(cluster.cmeans(data, c, m, 0.005, steps, seed=3), theirs, 1e-7)
    args = data[:, :50] + 0.5, theirs[0], m, 0.005, 60
    assert_same(cluster.cmeans_predict(*args, seed=1), peer.cmeans_predict(*args, seed=1))


@pytest.mark.parametrize(
    "metric",
    ["cityblock", "cosine", "mahalanobis", "sqeuclidean", lambda a, b: abs(a - b).max()],
    ids=["cityblock", "cosine", "mahalanobis", "sqeuclidean", "function"],
)
def test_other_metrics(peer, metric):
    data, options = blobs(), {"error": 0, "maxiter": 5, "metric": metric, "seed": 0}
    theirs = peer.cmeans(data, 3, 2, **options)
    assert_same(cluster.cmeans(data, 3, 2, **options), theirs)
    args = data, theirs[0], 1.8
    assert_same(cluster.cmeans_predict(*args, **options), peer.cmeans_predict(*args, **options))


@pytest.mark.parametrize("unit", [1e-30, 1e-16, 1, 1e30])
def test_distances_are_held_off_zero_in_the_same_way(peer, unit):
    centers = np.array([[0, 0], [0, 0], [3, 1], [1e9, 0]]) * unit
    args = np.vstack([centers, [[unit, unit]]]).T, centers, 2, 1e-9, 9
    assert_same(cluster.cmeans_predict(*args, seed=0), peer.cmeans_predict(*args, seed=0))


def test_a_given_partition_may_be_crisp_unscaled_or_have_an_empty_cluster(peer):
    data, init = blobs(), 3 * np.eye(4, dtype=int)[:, np.arange(301) % 3]
    init[:, 5] = 0
    init.flags.writeable = data.flags.writeable = False
    ours = cluster.cmeans(data, 2, 2, 0.01, 1e3, init=init)
    assert_same(ours, peer.cmeans(data, 2, 2, 0.01, 1e3, init=init))
    assert ours[2] is init


def test_the_global_generator_is_used_and_left_alike(peer):
    def draws(module):
        np.random.seed(5)  # noqa: NPY002
        starts = [module.cmeans(blobs(), 3, 2, 0, 1, seed=seed)[2] for seed in (None, None, 7, None)]
        return [*starts, np.random.rand(3)]  # noqa: NPY002

    assert_same(draws(cluster), draws(peer), 0)


def test_a_generator_stands_for_its_seed():
    by_number = cluster.cmeans(blobs(), 3, 2, 0, 4, seed=7)
    assert_same(cluster.cmeans(blobs(), 3, 2, 0, 4, seed=np.random.RandomState(7)), by_number, 0)


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, np.asfortranarray, np.float32, np.int16, np.ndarray.tolist]
)
def test_any_form_of_table(convert):
    data = (10 * blobs()).round()
    assert_same(
        cluster.cmeans(convert(data), 3, 2, 0, 4, seed=0), cluster.cmeans(data, 3, 2, 0, 4, seed=0), 0
    )


def test_threads_change_no_bit():
    data, results = blobs(4, 150_001), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            results.append(cluster.cmeans(data, 5, 1.7, 0, 2, seed=0))
    for result in results[1:]:
        for actual, expected in zip(result, results[0]):
            assert_array_equal(actual, expected)
    weights = results[0][2] ** 1.7
    first = cluster.cmeans(data, 5, 1.7, 0, 1, seed=0)[0]
    assert_allclose(first, weights @ data.T / weights.sum(1)[:, None])


@pytest.mark.parametrize("exponent", [-1000, -2, 0.5, 1000])
def test_powers_of_columns(peer, exponent):
    from fastci.compat.skfuzzy.cluster.normalize_columns import normalize_power_columns

    x = np.array([[0, 1e-100, 3, 1e100], [1, 2e-100, 3, 1], [2, 0, 3, 5e99]])
    expected = peer.normalize_columns.normalize_power_columns(x, exponent)
    assert_allclose(normalize_power_columns(x, exponent), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": [1, 2, 3]}, r"\(features, samples\)"),
        ({"data": np.empty((2, 0))}, r"\(features, samples\)"),
        ({"data": [[1, 2, np.nan]]}, r"data must be finite, got NaN at \[0, 2\]"),
        ({"c": 0}, "c must be at least 1"),
        ({"c": 10**15}, "above the limit"),
        ({"m": 1}, "m must be greater than 1"),
        ({"m": 1e4}, "underflows"),
        ({"maxiter": 0}, "maxiter must be positive"),
        ({"error": np.nan}, "error must be a number"),
        ({"init": np.ones((3, 2))}, r"init must have the shape \(clusters, 3\)"),
        ({"init": np.full((2, 3), np.inf)}, "init must hold memberships"),
        ({"metric": "nearest"}, "nearest"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(ValueError, match=message):
        cluster.cmeans(**{"data": [[1, 2, 4]], "c": 2, "m": 2, "error": 0.1, "maxiter": 5} | change)


def test_centers_must_suit_the_data_and_the_partition():
    with pytest.raises(ValueError, match="cntr_trained must have 1 columns"):
        cluster.cmeans_predict([[1, 2]], [[0, 0]], 2, 0.1, 5)
    with pytest.raises(ValueError, match="a row for each of 2 centers"):
        cluster.cmeans_predict([[1, 2]], [[0], [1]], 2, 0.1, 5, init=np.ones((3, 2)))
