"""What a perceptron does beyond scikit-learn's: against NumPy, finite differences and worked examples."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastci
from fastci import neural
from fastci.neural import MLPClassifier, MLPRegressor, fit_many, optimizers
from fastci.neural._mlp.inspection import hidden_outputs, input_gradients
from fastci.neural._training.solvers import SOLVERS
from fastci.neural.functions import Activation
from tests.neural.mlp.data import flat, problem

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
MASK = np.random.default_rng(0).random((10, 10)) < 0.5
LAYERS = [
    {"activation": ["softplus", "sine", Activation("leaky_relu", 0.3)]},
    {"activation": ["identity", "semilinear", "logistic"]},
    {"connections": [None, MASK, None, None]},
    {"residual": True},
    {"residual": [(0, 2), (1, 3)]},
    {"batch_norm": True},
    {"dropout": (0.3, 0, 0.5), "input_dropout": 0.2, "input_noise": 0.3},
    {"top_k": (3, None, 9)},
    {"activity_penalty": 0.1, "activity_target": 0.4},
    {"batch_norm": True, "dropout": 0.2, "residual": [(1, 2), (1, 3)], "top_k": 7, "activity_penalty": 0.1},
]
OUTPUTS = [
    ("classes", {"loss": "squared_error"}),
    ("classes", {"loss": "absolute_error", "class_weight": {2: 3}}),
    ("two classes", {"loss": "squared_error"}),
    ("labels", {"loss": "squared_error"}),
    ("numbers", {"loss": "absolute_error"}),
    ("numbers", {"output_activation": "tanh", "output_scaling": "auto"}),
    ("number", {"output_scaling": (3, -2), "residual": True}),
    ("counts", {"top_k": 4}),
    ("shares", {"loss": "log_loss"}),
    ("shares", {"loss": "kl_divergence"}),
]
CASES = [("classes", options) for options in LAYERS] + OUTPUTS
every_case = pytest.mark.parametrize(
    ("kind", "options"), CASES, ids=lambda x: x if isinstance(x, str) else "-".join(x)
)


def made(kind, options, rows=23, dtype=np.float64, **more):
    X, y, name, needed = problem("numbers" if kind == "shares" else kind, rows, 10, 9, dtype)
    y = special.softmax(y, axis=1) if kind == "shares" else y
    usual = {"hidden_layer_sizes": (10, 10, 10), "activation": "tanh", "max_iter": 2, "random_state": 0}
    return getattr(neural, name)(**usual | needed | options | more), X, y


def outputs_of(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X).reshape(len(X), -1)


def reference(model, X, training=False):
    """Return the outputs, each layer's outputs, and each hidden layer's activations."""
    each = lambda value: value if isinstance(value, list | tuple) else [value] * 3  # noqa: E731
    links = {
        to: start for start, to in ([(1, 2), (2, 3)] if model.residual is True else model.residual or [])
    }
    layers, activations = [X], []
    for i, (function, k) in enumerate(zip(each(model.activation), each(model.top_k))):
        function = Activation(function) if isinstance(function, str) else function
        y = function(layers[-1] @ model.coefs_[i] + model.intercepts_[i])
        activations.append(y := y * ((-y).argsort(axis=1, stable=True).argsort(axis=1) < (k or 10)))
        if model.batch_norm:
            scale, shift, mean, variance = model.batch_norm_[i]
            mean, variance = (y.mean(axis=0), y.var(axis=0, ddof=1)) if training else (mean, variance)
            y = (y - mean) / np.sqrt(variance + 1e-5) * scale + shift
        layers.append(y + layers[links[i + 1]] if i + 1 in links else y)
    functions = {"softmax": lambda x: special.softmax(x, axis=1), "exp": np.exp}
    last = functions.get(model.out_activation_) or Activation(model.out_activation_)
    return last(layers[-1] @ model.coefs_[-1] + model.intercepts_[-1]), layers, activations


def trained(model):
    return model.coefs_ + model.intercepts_ + [norm[:2] for norm in model.batch_norm_ or []]


@every_case
def test_a_plain_step_follows_finite_differences(kind, options):
    model, X, y = made(kind, options, solver=optimizers.SGD(), learning_rate_init=0.1, alpha=0.3)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(X))
    model.fit(X, y, weights)
    after = copy.deepcopy(model).partial_fit(X, y, weights)
    for i, before in enumerate(trained(model)):
        direction, ends = rng.normal(size=before.shape), []
        for length in 1e-6, -1e-6:
            trained(moved := copy.deepcopy(model))[i] += length * direction
            ends.append(moved.partial_fit(X, y, weights).loss_)
        slope = np.sum((before - trained(after)[i]) / 0.1 * direction)
        assert slope == pytest.approx((ends[0] - ends[1]) / 2e-6, abs=1e-6), i


@every_case
def test_outputs_and_their_derivatives(kind, options):
    model, X, y = made(kind, options, rows=300, batch_size=13, learning_rate_init=0.01)
    outputs, layers, _ = reference(model.fit(X, y), X)
    offset, scale = (0, 1) if getattr(model, "output_scaling_", None) is None else model.output_scaling_
    assert_allclose(outputs_of(model, X)[:, -model.n_outputs_ :], offset + scale * outputs, atol=1e-12)
    assert_allclose(hidden_outputs(model, X, 2), layers[2], atol=1e-12)
    slopes = [(reference(model, X + h)[0] - reference(model, X - h)[0]) / 2e-7 for h in 1e-7 * np.eye(10)]
    assert_allclose(input_gradients(model, X), np.moveaxis(scale * np.array(slopes), 0, 2), atol=1e-6)
    model.as_kernel()(X[5], out := np.empty(outputs_of(model, X).shape[1]))
    assert_allclose(out, outputs_of(model, X)[5], atol=1e-12)


@every_case
def test_training_goes_on_through_a_file_as_one_fit_would(kind, options, tmp_path):
    whole, X, y = made(kind, options, shuffle=False, batch_size=11, max_iter=4)
    model = clone(whole).set_params(max_iter=2).fit(X, y)
    fastci.save(model, tmp_path / "model.npz")
    model = pickle.loads(pickle.dumps(fastci.load(tmp_path / "model.npz").partial_fit(X, y))).partial_fit(
        X, y
    )
    assert_array_equal(outputs_of(model, X), outputs_of(whole.fit(X, y), X))
    assert model.loss_curve_ == whole.loss_curve_


@pytest.mark.parametrize(
    ("kind", "options", "losses"),
    [
        ("numbers", {"loss": "absolute_error", "batch_norm": True}, lambda t, y: np.abs(t - y)),
        ("numbers", {"output_activation": "softplus"}, lambda t, y: (t - y) ** 2 / 2),
        ("shares", {"loss": "kl_divergence", "activity_penalty": 0.2}, special.rel_entr),
        ("shares", {"loss": "log_loss"}, lambda t, y: -t * np.log(y) - (1 - t) * np.log(1 - y)),
    ],
)
def test_the_loss_is_as_defined(kind, options, losses):
    model, X, y = made(kind, options, alpha=0, activity_target=0.5)
    outputs, _, activations = reference(model.fit(X, y), X, training=True)
    excess = np.maximum(0, np.abs(activations).sum(axis=2) - 5).sum()
    expected = (losses(y, outputs).sum() + model.activity_penalty * excess) / len(X)
    assert model.partial_fit(X, y).loss_ == pytest.approx(expected)


def test_predictions_use_the_statistics_averaged_over_an_epochs_batches():
    model, X, y = made(
        "classes", {"batch_norm": True}, 301, batch_size=50, shuffle=False, learning_rate_init=1e-30
    )
    batches = reference(model.fit(X, y), X)[2][0][:300].reshape(6, 50, 10)  # A batch of one has no variance.
    assert_allclose(
        model.batch_norm_[0][2:], [batches.mean(axis=(0, 1)), batches.var(axis=1, ddof=1).mean(0)]
    )


@pytest.mark.parametrize("name", ["dropout", "input_dropout", "input_noise"])
def test_noise_has_its_size_and_is_new_in_each_epoch(name):
    X, mean = np.ones((4000, 20)), [(np.eye(20), np.zeros(20)), (np.full((20, 1), 0.05), [0])]
    model = MLPRegressor(hidden_layer_sizes=20, init=mean, learning_rate_init=1e-30, alpha=0, max_iter=2)
    model.set_params(random_state=0, **{name: 0.2}).fit(X, X[:, 0])
    assert_allclose(model.loss_curve_, (0.04 if name == "input_noise" else 0.25) / 20 / 2, rtol=0.08)
    assert model.loss_curve_[0] != pytest.approx(model.loss_curve_[1], rel=1e-6)
    assert_allclose(model.predict(X[:3]), 1)


@pytest.mark.parametrize("options", [{"dropout": 0.3, "input_noise": 0.1}, {"batch_norm": True}], ids=str)
def test_the_same_bits_on_any_threads(options):
    results = set()
    for threads in 1, 2, 5:
        model, X, y = made("classes", options, 1500, hidden_layer_sizes=(600, 450), batch_size=1500)
        with fastci.set_options(threads=threads):
            results.add(model.fit(X, y).predict_proba(X).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("solver", ["lbfgs", "adam"])
def test_absent_links_stay_absent_and_sparse_rows_train_alike(solver):
    options = {"connections": [MASK, None, ~MASK, None], "batch_norm": True, "solver": solver}
    model, X, y = made("classes", options)
    X[X < 0] = 0
    assert_array_equal(model.fit(X, y).coefs_[0] != 0, MASK)
    assert_array_equal(model.coefs_[2] == 0, MASK)
    assert_allclose(clone(model).fit(sparse.csr_array(X), y).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("init", "deviation"),
    [
        ("uniform", 3**-0.5),
        ("uniform_fan_in", 3**-0.5 / 100),
        ("uniform_sqrt_fan_in", 3**-0.5 / 10),
        ("xavier_uniform", (2 / 400) ** 0.5),
        ("xavier_normal", 0.1),
        ("he", 0.02**0.5),
    ],
)
def test_starts(init, deviation):
    model = MLPRegressor(
        hidden_layer_sizes=300, init=init, learning_rate_init=1e-30, max_iter=1, random_state=0
    )
    weights = model.fit(np.eye(100), np.ones(100)).coefs_[0]
    assert weights.std() == pytest.approx(deviation, rel=0.02)
    assert (np.abs(weights).max() < 1.75 * deviation) == ("uniform" in init)
    assert_allclose(model.intercepts_[0], 0, atol=1e-20)


@pytest.mark.parametrize(
    ("function", "scaling"), [(None, [4, 3**0.5]), ("logistic", [1, 4]), ("tanh", [3, 2])]
)
def test_automatic_scaling_follows_the_weighted_targets(function, scaling):
    model = MLPRegressor(output_activation=function, output_scaling="auto", max_iter=1)
    model.fit(np.eye(3), [[1, 7], [5, 7], [99, 7]], sample_weight=[1, 3, 0])
    assert_allclose(model.output_scaling_.T, [scaling, [7, 1]])


def test_class_weights_are_sample_weights():
    model, X, y = made("two classes", {})
    balanced = len(y) / 2 / np.where(y == "yes", sum(y == "yes"), sum(y == "no"))
    for class_weight, weights in ({"yes": 3}, np.where(y == "yes", 3, 1)), ("balanced", balanced):
        ours = clone(model).set_params(class_weight=class_weight).fit(X, y)
        assert_allclose(flat(ours), flat(model.fit(X, y, weights)))


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"activation": "identity"}, ()),
        ({"activation": ["identity", "relu", "identity"], "batch_norm": True, "dropout": [0, 0.1, 0]}, (6,)),
        ({"activation": "identity", "top_k": [None, None, 2]}, (7,)),
    ],
)
def test_linear_layers_collapse(options, sizes):
    model, X, y = made("classes", options, hidden_layer_sizes=(5, 6, 7))
    small = model.fit(X, y).collapsed()
    assert (small.hidden_layer_sizes, len(small.coefs_), len(model.coefs_)) == (sizes, len(sizes) + 1, 4)
    assert_allclose(small.predict_proba(X), model.predict_proba(X))
    assert small.partial_fit(X, y).t_ == model.t_ + len(X)


def test_sparse_targets_train_as_dense_ones():
    for kind, options in ("classes", {"class_weight": "balanced"}), ("numbers", {}):
        model, X, y = made(kind, options)
        with warnings.catch_warnings(action="ignore", category=DataConversionWarning):
            twin = clone(model).fit(X, sparse.csr_array(y.reshape(len(y), -1)))
        assert_array_equal(flat(twin), flat(model.fit(X, y)))


def test_step_units_make_the_fredkin_gate():
    X = np.array([[a, s, b] for a in (0, 1) for s in (0, 1) for b in (0, 1)])
    first, second = (
        np.array([[2, -2, 0], [2, 2, 0], [0, 2, 2], [0, -2, 2]]),
        np.array([[2, 0, 2, 0], [0, 2, 0, 2]]),
    )
    init = [(first.T, [-1, -3, -3, -1]), (second.T, [-1, -1])]
    y = [[0, 0], [0, 1], [0, 0], [1, 0], [1, 0], [1, 1], [0, 1], [1, 1]]
    gate = MLPRegressor("squared_error", 4, "step", output_activation="step", init=init, alpha=0, max_iter=1)
    assert_array_equal(gate.fit(X, y).predict(X), y)


def test_a_lift_is_the_slope_of_step_units():
    init, options = [([[1, -1]], [0, 0]), ([[2], [3]], [0])], {"solver": optimizers.SGD(), "alpha": 0}
    model = MLPRegressor(
        "squared_error", 2, Activation("step", lift=0.1), init=init, learning_rate_init=1, **options
    )
    assert_allclose(model.partial_fit([[5]], [1]).coefs_[0], [[1 - 5 * 0.1 * 2, -1 - 5 * 0.1 * 3]])


@pytest.mark.parametrize(
    ("options", "epochs", "theta", "weight", "error"),
    [
        ({"batch_size": 1, "learning_rate_init": 1}, 220, -1.621168944, -3.538080539, 0.04367630067),
        ({"learning_rate_init": 2}, 220, -1.629230793, -3.526266149, 0.04389067081),
        ({"learning_rate_init": 2, "solver": "momentum"}, 120, -3.520604713, -8.730042254, 0.0008550454718),
    ],
    ids=["online", "batch", "momentum"],
)
def test_a_logistic_unit_learns_the_negation(options, epochs, theta, weight, error):
    usual = {"solver": optimizers.SGD(), "alpha": 0, "shuffle": False, "n_iter_no_change": np.inf}
    model = MLPRegressor(
        "squared_error", (), output_activation="logistic", init=[([[3.5]], [-3])], **usual | options
    )
    outputs = model.set_params(max_iter=epochs).fit([[0], [1]], [1, 0]).predict([[0], [1]])
    assert_allclose(
        [*-model.intercepts_[0], *model.coefs_[0][0], sum((outputs - [1, 0]) ** 2)],
        [theta, weight, error],
        1e-6,
    )


def test_the_gradient_of_a_logistic_network():
    X, T = [[0, 0], [0, 1], [1, 0], [1, 1]], [[0, 1], [1, 0], [1, 0], [0, 1]]
    init = [([[0.5, 1.5], [-1, 0.25]], [-0.1, 0.2]), ([[1, -0.5], [-2, 0.75]], [-0.3, 0])]
    options = {
        "solver": optimizers.SGD(),
        "alpha": 0,
        "learning_rate_init": 8,
        "output_activation": "logistic",
    }
    model = MLPRegressor("squared_error", 2, "logistic", init=init, **options).partial_fit(X, T)
    assert 8 * model.loss_ == pytest.approx(2.389837982)
    expected = [
        [-0.06546594083, 0.07085504462, -0.04665978369, 0.1539448957],
        [-0.1503689958, 0.06887903421, -0.2800466614, 0.130036562],
        [-0.08502514298, 0.1491969546, -0.3664651519, 0.1596931314],
    ]
    start = np.concatenate([np.ravel(layer[part]) for part in (0, 1) for layer in init])
    assert_allclose(start - flat(model), np.ravel(expected), atol=1e-8)


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_learns_iris(solver):
    X, y = load_iris(return_X_y=True)
    X, rate = (X - X.mean(axis=0)) / X.std(axis=0), 0.3 if solver in ("sgd", "adagrad", "quickprop") else 0.01
    options = {"learning_rate_init": rate, "max_iter": 400, "momentum": 0.95, "random_state": 0}
    assert MLPClassifier(8, "tanh", solver=solver, **options).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    "solver", [optimizers.SGD(weight_decay=0.01), optimizers.NAdam(weight_decay=0.01)], ids=str
)
def test_online_training_steps_as_batches_of_one_do(solver):
    model, X, y = made("classes", {"solver": solver}, batch_size=1, alpha=0)
    assert_allclose(flat(clone(model).fit(X, y)), flat(model.fit(sparse.csr_array(X), y)), atol=1e-10)


def test_a_deep_regularised_network_learns_digits():
    X, y = load_digits(return_X_y=True)
    options = {"batch_norm": True, "residual": True, "dropout": 0.1, "init": "he", "early_stopping": True}
    model = MLPClassifier(
        (48,) * 6, "leaky_relu", batch_size=64, learning_rate_init=0.003, random_state=0, **options
    )
    assert model.fit(X[::2] / 16, y[::2]).score(X[1::2] / 16, y[1::2]) > 0.92


@pytest.mark.slow
@every_case
def test_float32_stays_float32(kind, options):
    models = [
        model.fit(X, y) for model, X, y in (made(kind, options, dtype=d) for d in (np.float32, np.float64))
    ]
    assert flat(models[0]).dtype == np.float32
    assert_allclose(models[0].loss_curve_, models[1].loss_curve_, rtol=1e-3)


def test_fit_many_takes_every_option():
    models = [
        made("classes", options)[0] for options in [*LAYERS, {"class_weight": "balanced"}, {"init": "he"}]
    ]
    _, X, y = made("classes", {})
    for model in fit_many(models, X, y):
        twin = clone(model).set_params(random_state=np.random.RandomState(np.random.PCG64(0)))
        if not model.dropout:
            assert_array_equal(flat(model), flat(twin.fit(X, y)))


@pytest.mark.parametrize("options", [*LAYERS[:-1], {"init": "he"}, {"loss": "squared_error"}], ids="-".join)
def test_the_gpu_refuses_each_option_by_name(gpu, options):
    model, X, y = made("classes", options)
    with pytest.raises(ValueError, match=f"cannot train .* {next(iter(options))}="):
        fit_many([model], X, y, device="cuda")


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("classes", {"activation": ["relu"]}, "one entry for each of the 3"),
        ("classes", {"activation": ["relu", "relu", "softmax"]}, r"activation\[2\]"),
        ("classes", {"solver": optimizers.SGD(0.9, nesterov=True, lookahead=True)}, "lookahead"),
        ("classes", {"dropout": 1}, "dropout must be below 1"),
        ("classes", {"dropout": 0.1, "solver": "lbfgs"}, "cannot have dropout"),
        ("classes", {"input_noise": -1}, "input_noise"),
        ("classes", {"top_k": 0}, "top_k"),
        ("classes", {"residual": [(2, 1)]}, "forward"),
        ("classes", {"residual": [(1, 4)]}, "at most 3"),
        ("classes", {"residual": (1, 2)}, "pair"),
        ("classes", {"residual": [(1, 2)], "hidden_layer_sizes": (3, 4)}, "has 3 and 4"),
        ("classes", {"residual": True, "hidden_layer_sizes": (3, 4)}, "two hidden layers of one size"),
        ("classes", {"connections": [MASK]}, "each of 4 layers"),
        ("classes", {"connections": [MASK] * 4}, r"connections\[3\]"),
        ("classes", {"batch_norm": True, "batch_size": 1}, "at least 2"),
        ("classes", {"init": "zeros"}, "init"),
        ("classes", {"init": [(MASK, [0])]}, r"init\[0\]"),
        ("classes", {"class_weight": {"a": 1}}, "not among"),
        ("classes", {"loss": "poisson"}, "loss"),
        ("labels", {"class_weight": "balanced"}, "one label a sample"),
        ("number", {"loss": "log_loss"}, "between 0 and 1"),
        ("number", {"output_scaling": (1, 0)}, "not 0"),
        ("counts", {"output_activation": "relu"}, "must be None"),
    ],
)
def test_bad_options_are_named_and_leave_no_trace(kind, options, message):
    model, X, y = made(kind, options)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    assert not hasattr(model, "coefs_")


@pytest.mark.parametrize(
    "options", [{"input_noise": 0.1}, {"input_dropout": 0.1}, {"residual": [(0, 1)]}], ids=str
)
def test_what_needs_dense_rows_is_named(options):
    model, X, y = made("classes", options)
    with pytest.raises(ValueError, match=f"{next(iter(options))} .*needs dense X"):
        model.fit(sparse.csr_array(X), y)


def test_statistics_that_do_not_fit_are_refused():
    model, X, y = made("classes", {"batch_norm": True})
    model.fit(X, y).batch_norm_[1] = np.ones((4, 99))
    with pytest.raises(ValueError, match=r"batch_norm_\[1\] must have the shape \(4, 10\)"):
        model.predict(X)


@pytest.mark.slow
@parametrize_with_checks(
    [
        MLPClassifier((30, 30), "softplus", solver="nadam", residual=True, top_k=20),
        MLPRegressor(solver=optimizers.AdaMax(), output_scaling="auto", activity_penalty=1e-3),
    ]
)
def test_estimator_contract(estimator, check):
    check(estimator)
