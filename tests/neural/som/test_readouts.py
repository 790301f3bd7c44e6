import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastci.neural import SOM
from fastci.neural._som import winners
from tests.neural.som.reference import TOPOLOGIES, distances, grid_distances, random_case


@pytest.fixture(params=[0, np.inf], ids=["screened", "abreast"])
def either_search(request, monkeypatch):
    monkeypatch.setattr(winners, "_SMALL_MAP", request.param)


def map_of(weights, topology="rectangular"):
    return SOM(weights.shape[:2], init=weights, n_epochs=0, topology=topology).fit(weights[0])


def assert_reads_out(weights, X, topology="rectangular"):
    som, table = map_of(weights, topology), distances(X, weights)
    ranked, adjacent = table.argsort(1, kind="stable")[:, :2], grid_distances(weights.shape, topology) < 1.5
    assert_array_equal(som.weights_, weights)
    assert_array_equal(som.predict(X), ranked[:, 0])
    assert_allclose(som.quantization_error(X), table.min(1).mean(), rtol=1e-12)
    assert som.topographic_error(X) == np.mean(~adjacent[ranked[:, 0], ranked[:, -1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(
    shape=st.tuples(st.integers(1, 14), st.integers(1, 14)),
    features=st.sampled_from([1, 2, 7, 33, 300]),
    rows=st.integers(1, 70),
    topology=st.sampled_from(TOPOLOGIES),
    whole=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_winners_and_errors(dtype, shape, features, rows, topology, whole, seed):
    X, weights = (a.round() if whole else a for a in random_case(shape, features, rows, seed, dtype))
    assert_reads_out(weights, X, topology)


@pytest.mark.parametrize("rows", [1, 4, 5])
@pytest.mark.parametrize("shape", [(1, 4), (1, 5), (7, 10)])
@pytest.mark.parametrize("features", [1, 8, 9])
@pytest.mark.usefixtures("either_search")
def test_few_rows_or_few_units(rows, shape, features):
    X, weights = random_case(shape, features, rows)
    assert_reads_out(weights, X)
    assert_reads_out(weights.round(), X.round())
    assert_allclose(map_of(weights).transform(X), distances(X, weights), rtol=1e-12)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("shape", [(1, 1), (3, 3)])
@pytest.mark.usefixtures("either_search")
def test_bad_values_are_found_whether_or_not_units_are_ruled_out(bad, rows, shape):
    X, weights = random_case(shape, 3, rows)
    X[-1, 1] = bad
    with pytest.raises(ValueError, match="X must be finite"):
        map_of(weights).predict(X)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 2e150, -1e308])
@pytest.mark.parametrize("unit", [0, 1, 2])
def test_a_bad_weight_is_found_wherever_it_lies(bad, unit):
    X, weights = random_case((3, 3), 9)
    som = map_of(weights)
    som.weights_[unit, unit, 4 * unit] = bad
    with pytest.raises(ValueError, match="weights_ must") as error:
        som.predict(X)
    assert np.isfinite(bad) or f"at [{unit}, {unit}, {4 * unit}]" in str(error.value)


@pytest.mark.parametrize("features", [3, 8, 21])
def test_both_searches_round_alike(features, monkeypatch):
    # The units hold the same numbers in other orders, so only the order of the additions picks the winner.
    rng = np.random.default_rng(0)
    som = map_of(rng.permuted(np.tile(rng.random(features), (2, 5, 1)), axis=2))
    X, found = rng.random((77, 1)).repeat(features, 1), []
    for limit in 0, np.inf:
        monkeypatch.setattr(winners, "_SMALL_MAP", limit)
        found.append((som.predict(X).tolist(), som.quantization_error(X)))
    assert found[0] == found[1]


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e5), (np.float64, 1e3), (np.float64, 1e13)])
@pytest.mark.usefixtures("either_search")
def test_clusters_far_from_the_origin_and_from_each_other(dtype, offset):
    X, weights = random_case((10, 9), 5, rows=400, dtype=dtype)
    X[::2] += offset
    weights[::2] += offset
    assert_reads_out(weights, X)
    assert_reads_out(weights - dtype(3 * offset), X - dtype(3 * offset))


def test_units_that_float32_cannot_tell_apart():
    X, weights = random_case((10, 9), 40, rows=200)
    weights[1:] = weights[:1] + 1e-9 * weights[1:]
    assert_reads_out(weights, X)


@pytest.mark.parametrize("features", [2, 64])
def test_rounding_that_all_goes_one_way(features):
    # Equal coordinates round alike, so the error of the rough scores comes close to its bound.
    rng = np.random.default_rng(0)
    weights = (1 + 1e-3 * rng.random((2, 100, 1)) + 1e-4 * rng.random((2, 100, features))) * [[[1]], [[-1]]]
    assert_reads_out(weights, weights[0, ::-1] + 1e-5 * rng.normal(size=(100, features)))


@pytest.mark.parametrize("size", [1e10, 1e35, 1e100])
@pytest.mark.usefixtures("either_search")
def test_an_outlier_among_the_rows_or_the_units(size):
    X, weights = random_case((5, 6), 3)
    far = weights.copy()
    far[2, 2] = size
    assert_reads_out(far, X)
    X[3] = size
    assert_reads_out(weights, X)


@pytest.mark.usefixtures("either_search")
def test_rows_whose_squares_overflow_on_the_scale_of_the_map():
    X, weights = random_case((5, 6), 1)
    assert_reads_out(weights * 1e-200, X)


@pytest.mark.usefixtures("either_search")
def test_data_and_map_may_differ_in_type():
    X, weights = random_case((5, 6), 3)
    assert_reads_out(weights.astype(np.float32), X)
    assert_reads_out(weights, X.astype(np.float32))


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (5, 1), (4, 2), (3, 7), (6, 3)])
def test_u_matrix(topology, shape):
    weights, grid = random_case(shape, 3)[1], grid_distances(shape, topology)
    adjacent = (grid > 0) & (grid < 1.5)
    expected = (distances(weights.reshape(-1, 3), weights) * adjacent).sum(1) / np.maximum(adjacent.sum(1), 1)
    assert_allclose(map_of(weights, topology).u_matrix(), expected.reshape(shape))


@pytest.mark.parametrize("topology", TOPOLOGIES)
def test_training_and_read_outs_agree_with_minisom(topology):
    minisom = pytest.importorskip("minisom")
    # MiniSom's first index runs along the shifted rows. With an odd number of them it shifts the same ones.
    X, start = random_case((7, 10), 5, rows=900)
    peer = minisom.MiniSom(10, 7, 5, sigma=3, learning_rate=0.5, topology=topology)
    peer._weights = start.transpose(1, 0, 2).copy()
    peer.train(X, 900)
    fall = np.array([1, 1 / (1 + 899 / 450)])
    options = {"sigma": 3 * fall, "learning_rate": 0.5 * fall, "schedule": "inverse", "topology": topology}
    som = SOM((7, 10), n_epochs=1, init=start, shuffle=False, **options).fit(X)
    assert_allclose(som.weights_, peer.get_weights().transpose(1, 0, 2), atol=1e-10)
    assert_allclose(som.quantization_error(X), peer.quantization_error(X))
    assert_allclose(som.topographic_error(X), peer.topographic_error(X))
    assert_allclose(som.u_matrix() / som.u_matrix().max(), peer.distance_map("mean").T)
