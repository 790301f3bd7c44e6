import io
import pickle
import unittest

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import scale

import fastci
from fastci.compat import minisom as ours
from fastci.compat.minisom import MiniSom, asymptotic_decay

X = np.random.default_rng(0).normal(size=(70, 5)) * [3, 2, 1, 1, 1]
NEIGHBORHOODS = ["gaussian", "mexican_hat", "bubble", "triangle"]
pytestmark = pytest.mark.filterwarnings("ignore:triangle neighborhood function")


@pytest.fixture
def peer():
    return pytest.importorskip("minisom")


@pytest.fixture
def both(peer):
    return lambda *args, **options: [
        module.MiniSom(*args, random_seed=1, **options) for module in (ours, peer)
    ]


def assert_same(maps, call):
    """Make a call of both maps, and compare the answers and the weights."""
    mine, theirs = (call(som) for som in maps)
    if theirs is not None:
        assert_allclose(mine, theirs, atol=1e-9, strict=True)
    assert_allclose(*(som.get_weights() for som in maps), atol=1e-9, strict=True)


def test_minisoms_own_tests(peer, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in "MiniSom", "fast_norm":
        monkeypatch.setattr(peer, name, getattr(ours, name))
    # The one left out tests a private function of its module, and no map.
    names = set(unittest.defaultTestLoader.getTestCaseNames(peer.TestMinisom)) - {"test_use_epochs_variables"}
    suite = unittest.TestSuite(map(peer.TestMinisom, sorted(names)))
    result = unittest.TextTestRunner(report := io.StringIO()).run(suite)
    assert result.wasSuccessful(), report.getvalue()
    assert result.testsRun >= 40


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("neighborhood", NEIGHBORHOODS)
@pytest.mark.parametrize("shape", [(6, 9), (19, 4), (2, 5), (7, 1)])
def test_training_and_read_outs(both, topology, neighborhood, shape):
    maps = both(*shape, 5, 2, 0.2, neighborhood_function=neighborhood, topology=topology)
    assert_same(maps, lambda som: som.train_random(X, 150))
    assert_same(
        maps, lambda som: som.train(X, 2, True, use_epochs=True, fixed_points={3: (1, 0), 69: (0, 0)})
    )
    assert_same(maps, lambda som: som.train_batch(X, 20))
    assert_same(maps, lambda som: som.update(X[0], (1, 0), 3, 10))
    for name in [
        "quantization",
        "quantization_error",
        "topographic_error",
        "distortion_measure",
        "activation_response",
    ]:
        assert_same(maps, lambda som, name=name: getattr(som, name)(X))
    assert_same(
        maps, lambda som: [som.distance_map(), som.distance_map("mean"), som.neighborhood((1, 0), 1.5)]
    )
    assert_same(maps, lambda som: som.get_euclidean_coordinates())
    assert_same(maps, lambda som: som.convert_map_to_euclidean((1, 0)))
    assert_same(maps, lambda som: som.train_batch_offline(X, 2))


@pytest.mark.parametrize("distance", ["euclidean", "cosine", "manhattan", lambda x, w: abs(x - w).min(-1)])
def test_distances(both, distance):
    maps, labels = both(5, 7, 5, 1.5, activation_distance=distance), np.arange(70) % 3
    assert_same(maps, lambda som: som.pca_weights_init(X))
    assert_same(maps, lambda som: som.train(X.tolist(), 200, random_order=True, fixed_points={0: (4, 6)}))
    assert_same(maps, lambda som: som.train_batch_offline(X, 3))
    assert_same(maps, lambda som: [som.activate(x) for x in X])
    assert_same(maps, lambda som: [som.winner(x) for x in X])
    for call in lambda som: som.win_map(X, True), lambda som: som.labels_map(X, labels):
        assert list(call(maps[0]).items()) == list(call(maps[1]).items())
    assert maps[0].win_map(X.tolist()) == maps[1].win_map(X.tolist())
    assert_array_equal(maps[0].win_map(pd.DataFrame(X))[maps[0].winner(X[0])][0], X[0])


def test_chebyshev_takes_absolute_values(peer):
    mine = MiniSom(5, 7, 5, activation_distance="chebyshev", random_seed=1)
    maps = mine, peer.MiniSom(5, 7, 5, activation_distance=lambda x, w: abs(x - w).max(-1), random_seed=1)
    assert_same(maps, lambda som: som.train(X, 200))
    assert_same(maps, lambda som: [som.activate(X[0]), som.activation_response(X)])


@pytest.mark.parametrize(
    ("rate", "radius"),
    [
        ("inverse_decay_to_zero", "inverse_decay_to_one"),
        ("linear_decay_to_zero", "linear_decay_to_one"),
        (asymptotic_decay, "asymptotic_decay"),
        (lambda first, t, last: first if t < last / 2 else 0.01, "asymptotic_decay"),
    ],
)
def test_decay_over_several_slices(both, rate, radius):
    maps = both(4, 4, 5, 3, decay_function=rate, sigma_decay_function=radius)
    assert_same(maps, lambda som: som.train_random(X, 4200))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_digits])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_the_usual_script_with_many_equal_units(both, load, topology):
    data = scale(load().data)[:150]
    maps = both(22, 24, data.shape[1], topology=topology)
    assert_same(maps, lambda som: som.random_weights_init(data))
    assert_same(maps, lambda som: som.train_random(data, 300))


def test_replaced_methods_are_called():
    class Frozen(MiniSom):
        def update(self, x, win, t, max_iteration):
            steps.append(t)

    steps, som = [], MiniSom(3, 3, 5)
    Frozen(3, 3, 5).train(X, 4)
    assert steps == [0, 1, 2, 3]
    som.neighborhood = lambda c, sigma: np.ones((3, 3))
    som._learning_rate = 1
    som.train(X, 1)
    assert_allclose(som.get_weights(), np.broadcast_to(X[0], (3, 3, 5)))
    som.train_batch_offline(X, 1)
    assert_allclose(som.get_weights(), np.broadcast_to(X.mean(0), (3, 3, 5)))


@pytest.mark.parametrize(
    "replaced",
    [
        {"_asymptotic_decay": lambda self, first, t, last: first * 0.99**t},
        {"Y_HEX_CONV_FACTOR": 0.5},
        {"_distance_from_weights": lambda self, data: cdist(data, self._weights.reshape(-1, 5), "cityblock")},
        {"quantization": lambda self, data: np.round(data)},
    ],
    ids=lambda replaced: next(iter(replaced)),
)
def test_subclasses_do_as_minisoms_do(peer, replaced):
    kinds = (type("Own", (module.MiniSom,), replaced) for module in (ours, peer))
    maps = [kind(4, 6, 5, 2, topology="hexagonal", random_seed=1) for kind in kinds]
    assert_same(maps, lambda som: som.train(X, 100))
    assert_same(maps, lambda som: som.train_batch_offline(X, 2))
    assert_same(maps, lambda som: [som.quantization_error(X), som.distortion_measure(X)])
    if "Y_HEX_CONV_FACTOR" not in replaced:
        assert_same(maps, lambda som: som.topographic_error(X))


def test_units_may_be_moved(both):
    for som in (maps := both(4, 6, 5, 2)):
        som._yy = som._yy + som._xx**2 / 3
    assert_same(maps, lambda som: som.train(X, 100))
    assert_same(maps, lambda som: som.train_batch_offline(X, 2))


def test_training_writes_into_the_weights_and_keeps_them_at_ctrl_c():
    def interrupt(first, t, last):
        if t == 5000:
            raise KeyboardInterrupt
        return first / 10

    som = MiniSom(3, 3, 5, decay_function=interrupt, sigma_decay_function=asymptotic_decay, random_seed=0)
    weights, before = som.get_weights(), som.quantization_error(X)
    with pytest.raises(KeyboardInterrupt):
        som.train(X, 10**9)
    assert som.get_weights() is weights
    assert som.quantization_error(X) < 0.8 * before


def test_a_copy_trains_on_alike(tmp_path):
    som = MiniSom(4, 3, 5, 2, 0.3, "linear_decay_to_zero", "bubble", "hexagonal", "cosine", 0)
    fastci.save(som, tmp_path / "map")
    maps = [som, pickle.loads(pickle.dumps(som)), fastci.load(tmp_path / "map")]
    for each in maps:
        each.train_random(X, 100)
        assert_array_equal(each.get_weights(), som.get_weights())
    with pytest.raises(TypeError, match="decay_function of MiniSom is a function"):
        fastci.save(MiniSom(2, 2, 2, decay_function=lambda *_: 0.1), tmp_path / "map")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda som: som.train([[1, 2, 3, 4, np.nan]], 5), r"data must be finite, got NaN at \[0, 4\]"),
        (lambda som: som.train(X[:, :4], 5), "data must have 5 columns"),
        (lambda som: som.train(X[:0], 5), "data is empty"),
        (lambda som: som.train(X, 0), "num_iteration must be at least 1"),
        (lambda som: som.train_random(X, 2**40), "use_epochs"),
        (lambda som: som.train(X, 5, fixed_points={0: (0, 4)}), "a fixed point's y must be at most 3"),
        (lambda som: som.winner([1, 2, 3, 4, np.nan]), "x must be finite"),
        (lambda som: som.winner([[1, 2, 3, 4, np.nan]]), "x must be finite"),
        (lambda som: som.update([1, 2, 3, 4, np.inf], (0, 0), 0, 5), "x must be finite"),
        (lambda som: som.winner(X[:4]), "x must be one sample"),
        (lambda som: som.activate([1]), "x must be one sample"),
        (lambda som: som.update(X[:4], (0, 0), 0, 5), "x must be one sample"),
        (lambda som: som.update(X[0], (0, 0), np.nan, 5), "diverged"),
        (lambda som: [setattr(som, "_sigma", 1e-200), som.train(X, 5)], "must be at least 1e-100"),
        (lambda som: som.pca_weights_init(X[:1]), "2 features and 2 rows"),
        (lambda som: [setattr(som, "_learning_rate", 50), som.train(X, 2000)], "diverged"),
        (lambda som: [setattr(som, "_sigma", 0), som.train(X, 5)], "must be positive"),
    ],
)
def test_bad_calls_leave_the_weights(call, message):
    before = (som := MiniSom(3, 4, 5, random_seed=0)).get_weights().copy()
    with pytest.raises(ValueError, match=message):
        call(som)
    assert_array_equal(som.get_weights(), before)


@pytest.mark.parametrize("weights", [np.zeros((4, 3, 5)), np.zeros((3, 4, 2)), np.full((3, 4, 5), np.nan)])
def test_assigned_weights_are_checked(weights):
    som = MiniSom(3, 4, 5)
    som._weights = weights
    for call in lambda: som.train(X, 5), lambda: som.winner(X[0]), lambda: som.quantization(X):
        with pytest.raises(ValueError, match="_weights must"):
            call()


def test_an_assigned_rate_is_one_number():
    som = MiniSom(3, 4, 5)
    som._learning_rate = np.empty(0)  # It would broadcast against one step, and leave the kernel no rate.
    with pytest.raises(TypeError, match="decay_function must be a number"):
        som.train(X, 1)


def test_a_users_distances_are_checked():
    with pytest.raises(ValueError, match=r"the shape \(3, 4\)"):
        MiniSom(3, 4, 5, activation_distance=lambda x, w: abs(x - w).sum(0)).winner(X[0])
    with pytest.raises(ValueError, match="x must be finite"):
        MiniSom(3, 4, 5, activation_distance=lambda x, w: abs(x - w).sum(-1)).winner(X[0] * np.nan)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    "distance",
    [
        lambda x, w: -(w @ x) / np.linalg.norm(x),  # NaN for the row of zeros.
        lambda x, w: np.ma.array(abs(x - w).sum(-1), mask=np.eye(3, 4)),
    ],
)
def test_a_users_distances_may_be_nan_or_masked(both, distance):
    rows = np.vstack([X[:9], np.zeros(5)])
    assert_same(both(3, 4, 5, activation_distance=distance), lambda som: som.train(rows, 30))


def test_a_missing_value_may_be_filled_from_each_unit(both):
    def step(som):
        x = np.where([0, 1, 0, 0, 1], som.get_weights(), X[0])
        som.update(x, som.winner(x), 0, 5)

    assert_same(both(3, 4, 5), step)


def test_training_in_numpy_stops_before_it_overflows():
    som = MiniSom(3, 4, 5, learning_rate=50, activation_distance=lambda x, w: abs(x - w).max(-1))
    with pytest.raises(ValueError, match=r"diverged|_weights must lie within"):
        som.train(X, 2000)
    assert np.isfinite(som.get_weights()).all()


def test_weights_too_large_for_an_assigned_float32_array_replace_it():
    som = MiniSom(1, 1, 1)
    som._weights = np.zeros((1, 1, 1), np.float32)
    som.random_weights_init([[1e100]])
    assert som.get_weights().item() == 1e100


def test_a_method_that_is_replaced_on_the_class_is_called(monkeypatch):
    monkeypatch.setattr(MiniSom, "winner", lambda self, x: (2, 1))
    assert MiniSom(3, 4, 5).activation_response(X)[2, 1] == len(X)


@pytest.mark.parametrize("change", [{"_xx": np.zeros((4, 3))}, {"winner": lambda x: (0, 0)}])
def test_a_map_that_would_load_as_another_is_not_saved(change, tmp_path):
    vars(som := MiniSom(3, 4, 5)).update(change)
    with pytest.raises(TypeError, match="moved units or replaced methods"):
        fastci.save(som, tmp_path / "map")
