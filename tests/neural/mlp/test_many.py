"""`fit_many` takes the steps that one estimator would take from the same start, in the same order."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fastci
from fastci import neural, random
from fastci._core.shuffles import shuffled
from fastci.neural import MLPClassifier, MLPRegressor, fit_many
from fastci.neural._mlp.many.cuda import BlockTrainer
from fastci.neural._mlp.network import start_bound
from fastci.neural._training.solvers import SOLVERS
from tests.gpu import Foreign, leave_free
from tests.neural.mlp.data import KINDS, flat, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
VARIANTS = [
    {"alpha": 0.2, "beta_1": 0.5, "learning_rate_init": 0.02},
    {"solver": "sgd", "learning_rate": "invscaling", "learning_rate_init": 0.005, "max_iter": 2},
    {"solver": "sgd", "nesterovs_momentum": False, "alpha": 0.1},
    {"solver": "sgd", "momentum": 0},
]


class Replay(np.random.RandomState):
    """Hands `fit` the draws that `fit_many` makes by counter."""

    def __init__(self, seed, activation):
        super().__init__()
        self.number, self.activation, self.depth, self.epoch, self.order = seed, activation, 0, 0, None

    def uniform(self, low, high, shape):
        if isinstance(shape, tuple):
            key, count = random.key(self.number, 0, self.depth, 0), (shape[0] + 1) * shape[1]
            draws = np.reshape([2 * random.uniform(key, i) - 1 for i in range(count)], (-1, shape[1]))
            self.values, self.depth = (
                draws * start_bound(*shape, self.activation == "logistic"),
                self.depth + 1,
            )
            return self.values[:-1]
        return self.values[-1]

    def permutation(self, n):
        before = np.arange(n) if self.order is None else self.order
        self.order = np.array([shuffled(random.key(self.number, 0, self.epoch, 1), i, n) for i in range(n)])
        self.epoch += 1
        return np.argsort(before)[self.order]


def check(data, variants=VARIANTS, weights=None, device="cpu", tolerance=1e-9, **shared):
    X, y, name, needed = data
    shared = {"hidden_layer_sizes": (5, 3), "max_iter": 3, **needed, **shared}
    models = [getattr(neural, name)(**{**shared, **own}, random_state=i) for i, own in enumerate(variants)]
    assert fit_many(models, X, y, weights, device=device) == models
    for model in models:
        twin = clone(model).set_params(random_state=Replay(model.random_state, model.activation))
        twin.fit(X, y, sample_weight=weights)
        assert_allclose(flat(model), flat(twin), atol=tolerance, strict=True)
        assert vars(model).keys() == vars(twin).keys()
        for name in ("loss_curve_", "best_loss_", "loss_", "n_iter_", "t_", "n_layers_", "n_features_in_"):
            assert_allclose(getattr(model, name), getattr(twin, name), tolerance, err_msg=name)
    return models


def small(kind, rows=23, dtype=np.float64):
    return problem(kind, rows, features=4, outputs=3, dtype=dtype)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("activation", "batch"), [("relu", 5), ("logistic", 1), ("tanh", 23), ("identity", 2)]
)
def test_lanes_take_the_steps_of_fit(kind, activation, batch):
    check(small(kind), weights=np.arange(23) % 3, activation=activation, batch_size=batch)


@given(hidden=st.lists(st.integers(1, 9), max_size=3), count=st.integers(1, 19), shuffle=st.booleans())
def test_any_small_shape_and_number(hidden, count, shuffle):
    variants = [{"learning_rate_init": 0.01 * (i + 1)} for i in range(count)]
    check(
        small("classes", 50), variants, hidden_layer_sizes=hidden, batch_size=45, shuffle=shuffle, max_iter=2
    )


@pytest.mark.parametrize(("rows", "batch"), [(3, 2), (16, 4), (17, 5), (64, 9), (65, 64)])
def test_orders_near_a_power_of_four(rows, batch):
    check(small("number", rows), VARIANTS[:2], batch_size=batch, max_iter=2)


def test_lanes_keep_float32():
    check(small("classes", dtype=np.float32), tolerance=1e-5, batch_size=8)


def test_each_network_stops_by_its_own_rule():
    variants = [
        {"tol": tol, "learning_rate": rate} for tol in (0.1, 0.003) for rate in ("constant", "adaptive")
    ]
    models = check(
        small("number"), variants, solver="sgd", learning_rate_init=0.05, n_iter_no_change=1, max_iter=200
    )
    assert len({model.n_iter_ for model in models}) == 4


def test_a_result_depends_on_neither_threads_nor_company():
    X, y, *_ = small("classes", 200)
    options = [{"hidden_layer_sizes": (size,)} for size in (3, 300)] + [
        {"solver": "lbfgs"},
        {"early_stopping": True},
    ]
    models = [
        MLPClassifier(**own, batch_size=16, max_iter=9, random_state=s) for own in options for s in range(20)
    ]
    results = []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            results.append([flat(model).tobytes() for model in fit_many(models, X, y)])
    assert results[0] == results[1] == results[2]
    assert [flat(fit_many([model], X, y)[0]).tobytes() for model in models[7::20]] == results[0][7::20]


def test_losses_are_distributed_as_those_of_fit():
    X, y, *_ = small("classes", 60)
    models = [
        MLPClassifier((4,), batch_size=4, learning_rate_init=0.05, max_iter=8, random_state=s)
        for s in range(200)
    ]
    alone = [clone(model).fit(X, y).loss_ for model in models]
    assert stats.ks_2samp([model.loss_ for model in fit_many(models, X, y)], alone).pvalue > 0.01


def test_each_solver_in_lanes_passes_over_batches_without_weight():
    variants = [{"solver": name} for name in SOLVERS] + [{"solver": neural.optimizers.Adam(weight_decay=0.1)}]
    check(small("number", 12), variants, np.tile([0, 0, 0, 1, 2, 1], 2), batch_size=3, shuffle=False)


@pytest.mark.parametrize(
    "solver", ["rprop", "quickprop", neural.optimizers.AdaDelta(weight_decay=0.1)], ids=str
)
def test_other_solvers_on_the_gpu(gpu, solver):
    check(small("number", 3), [{"solver": solver}], device="cuda", hidden_layer_sizes=(2,))


@pytest.mark.parametrize("n", [1, 2, 5, 16, 17, 150])
def test_orders_are_even_permutations(n):
    orders = np.array([[shuffled(random.key(seed), i, n) for i in range(n)] for seed in range(400)])
    assert (np.sort(orders) == np.arange(n)).all()
    if n > 1:
        counts = [np.bincount(column, minlength=n) for column in orders.T]
        assert stats.chi2.sf(stats.chisquare(np.ravel(counts)).statistic, n * (n - 1)) > 1e-3


def test_fitted_networks_predict_pickle_and_go_on():
    X, y, *_ = small("two classes", 100)
    models = [
        MLPClassifier((4,), learning_rate_init=0.05, random_state=0),
        MLPClassifier(solver="lbfgs", random_state=0),
    ]
    for data in (X, sparse.csr_array(X)):
        assert all(pickle.loads(pickle.dumps(model)).score(X, y) > 0.9 for model in fit_many(models, data, y))
    model = fit_many(models[:1], X, y)[0]
    epochs = model.n_iter_
    assert len(model.partial_fit(X, y).loss_curve_) == epochs + 1


@pytest.mark.parametrize("hidden", [3, 300])
def test_one_divergence_does_not_cost_the_sweep(hidden):
    X, y, *_ = small("number")
    rates = 1e-3, 1e200
    models = [
        MLPRegressor("squared_error", hidden, "identity", solver="sgd", learning_rate_init=r, max_iter=9)
        for r in rates
    ]
    with pytest.warns(ConvergenceWarning) as caught:
        fit_many(models, X, y)
    assert [
        "(0) reached max_iter" in str(caught[0].message),
        "(1) got non-finite" in str(caught[1].message),
    ] == [True] * 2
    assert np.isfinite(models[0].predict(X)).all()
    with pytest.raises(NotFittedError):
        models[1].predict(X)


def test_bad_input_is_named():
    (X, y, *_), model = small("classes"), MLPClassifier((3,))
    assert fit_many([], X, y) == []
    with pytest.raises(TypeError, match="estimators must be a list"):
        fit_many(model, X, y)
    with pytest.raises(TypeError, match=r"estimators\[1\] must be"):
        fit_many([model, "net"], X, y)
    with pytest.raises(ValueError, match="more than once"):
        fit_many([model] * 2, X, y)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        fit_many([model], X, y[1:])
    with pytest.raises(ValueError, match="alpha must be at least 0"):
        fit_many([model, MLPClassifier(alpha=-1)], X, y)
    assert not hasattr(model, "coefs_")


@pytest.mark.parametrize(
    ("kind", "activation", "rows", "batch", "variants"),
    [
        ("classes", "relu", 7, 4, VARIANTS[:2]),
        ("labels", "logistic", 3, 1, VARIANTS[2:]),
        ("counts", "tanh", 37, 37, VARIANTS[:1]),
        ("number", "identity", 5, 5, VARIANTS[:1]),
    ],
)
def test_blocks_take_the_steps_of_fit(gpu, kind, activation, rows, batch, variants):
    weights = (np.arange(rows) + 2) % 3
    check(small(kind, rows), variants, weights, "cuda", activation=activation, batch_size=batch, max_iter=2)


def test_a_network_too_large_for_shared_memory(gpu):
    check(problem("number", 2, 60), VARIANTS[:1], device="cuda", hidden_layer_sizes=(60,), max_iter=1)


def test_float32_data_on_the_card_gives_the_cpus_networks(gpu):
    X, y, *_ = small("classes", 6, np.float32)
    on_card, on_host = (
        fit_many([MLPClassifier((3,), batch_size=4, max_iter=1, random_state=0)], *data, device=device)[0]
        for data, device in (((Foreign(X.T, np.transpose), Foreign(y)), "cuda"), ((X, y), "cpu"))
    )
    assert_allclose(flat(on_card), flat(on_host), atol=1e-6, strict=True)
    assert_array_equal(on_card.predict(X), on_host.predict(X))


def test_networks_that_outgrow_the_card_take_turns(simulator, monkeypatch):
    leave_free(simulator, 20_000)
    monkeypatch.setattr(BlockTrainer, "bytes_each", lambda layers, dtype: 9000)
    check(small("number", 2, np.float32), [{}, {}], device="cuda", tolerance=1e-5, max_iter=1)
    assert [shape[0] for _, shape, _ in simulator.launched] == [1, 1]
    products = simulator.ptx("train_blocks")
    assert products.count("fma.rn.f32") >= 48
    assert ".local" not in products


@pytest.mark.parametrize(
    "options", [{"solver": "lbfgs"}, {"early_stopping": True}, {"verbose": True}], ids=str
)
def test_what_the_gpu_cannot_do_is_named(gpu, options):
    with pytest.raises(ValueError, match=rf"estimators\[0\] cannot train .* {next(iter(options))}"):
        fit_many([MLPClassifier(**options)], *small("classes")[:2], device="cuda")
