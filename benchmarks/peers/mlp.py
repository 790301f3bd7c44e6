"""Backpropagation beside JAX and scikit-learn, all from the same weights and in the same order of rows."""

import functools
import itertools

import numpy as np

from benchmarks.neural.mlp import SWEEP_EPOCHS, TASKS, iris, prepare_many, sweep_rates
from benchmarks.peers.row import Peer, Row


def replay_draws(task, X):
    """Return the start weights and biases, and each step's rows, as scikit-learn's seed 0 gives them."""
    random, options, layers = np.random.RandomState(0), task.options, []
    for shape in itertools.pairwise([X.shape[1], *options["hidden_layer_sizes"], 10]):
        bound = np.sqrt((2 if options.get("activation") == "logistic" else 6) / sum(shape))
        layers.append([random.uniform(-bound, bound, size).astype(X.dtype) for size in (shape, shape[1])])
    orders = [np.arange(len(X), dtype=np.int32)]
    for _ in range(options["max_iter"]):
        orders.append(random.permutation(orders[-1]) if options.get("shuffle", True) else orders[-1])
    return layers, np.reshape(orders[1:], (-1, options["batch_size"]))


def with_jax(task):
    """The whole run is one compiled scan. Its shuffles are made beforehand, and it records no loss."""
    import jax
    import optax

    X, y = task.data()
    layers, batches = replay_draws(task, X)
    online = task.options["batch_size"] == 1
    optimiser = optax.sgd(task.options["learning_rate_init"]) if online else optax.adam(1e-3)
    activation = jax.nn.sigmoid if task.options.get("activation") == "logistic" else jax.nn.relu

    def loss(layers, inputs, labels):
        for weights, biases in layers[:-1]:
            inputs = activation(inputs @ weights + biases)
        scores = inputs @ layers[-1][0] + layers[-1][1]
        return optax.softmax_cross_entropy_with_integer_labels(scores, labels).mean()

    @jax.jit
    def train(layers, X, y, batches):
        def step(state, rows):
            changes, moments = optimiser.update(jax.grad(loss)(state[0], X[rows], y[rows]), state[1])
            return (optax.apply_updates(state[0], changes), moments), None

        return jax.lax.scan(step, (layers, optimiser.init(layers)), batches)[0][0]

    precision = functools.partial(jax.enable_x64, X.dtype == np.float64)
    with precision():
        arguments = jax.device_put((layers, X, y, batches[:, 0] if online else batches))

    def run():
        with precision():
            return jax.block_until_ready(train(*arguments))

    return run


def check_weights(ours, layers):
    """Rounding, and optax's other place for Adam's epsilon, let the two runs drift a little apart."""
    for weights, (expected, _) in zip(ours.coefs_, layers, strict=True):
        assert np.linalg.norm(weights - np.asarray(expected)) < 0.03 * np.linalg.norm(weights)


def with_sklearn(task, epochs):
    from sklearn.neural_network import MLPClassifier

    X, y = task.data()
    return lambda: task.fit(MLPClassifier, X, y, max_iter=epochs)


def check_losses(ours, theirs):
    np.testing.assert_allclose(ours.loss_curve_[: theirs.n_iter_], theirs.loss_curve_, rtol=0.02)


def row(name, floor, sklearn_share=1.0, sklearn_floor=None):
    task = TASKS[name]
    epochs = round(task.options["max_iter"] * sklearn_share)
    peers = (
        Peer("jax", functools.partial(with_jax, task), check_weights, floor),
        Peer(
            "scikit-learn",
            functools.partial(with_sklearn, task, epochs),
            check_losses,
            sklearn_floor,
            share=sklearn_share,
        ),
    )
    return Row(name, task.prepare, peers)


def start_layers(sizes, count, spread):
    """Return many networks' weights (net, fan_out, fan_in) and biases, from fastci's distribution."""
    rng = np.random.default_rng(0)
    return [
        [np.sqrt(spread / (a + b), dtype="f") * rng.uniform(-1, 1, (count, b, n)).astype("f") for n in (a, 1)]
        for a, b in itertools.pairwise(sizes)
    ]


def many_with_jax():
    """Samples lie along the last axis, which is the faster way here. It records only the last loss."""
    import jax

    (X, y), rates = iris(), sweep_rates().astype(np.float32)
    inputs, targets = X.T.copy(), np.eye(3, dtype=np.float32)[:, y]

    def loss(layers):
        (weights, biases), (output_weights, output_biases) = layers
        scores = output_weights @ jax.nn.sigmoid(weights @ inputs + biases) + output_biases
        return -(targets * jax.nn.log_softmax(scores, axis=0)).sum() / len(y)

    def train(layers, rate):
        def step(state, _):
            velocity = jax.tree.map(lambda v, g: 0.9 * v - rate * g, state[1], jax.grad(loss)(state[0]))
            return (jax.tree.map(jax.numpy.add, state[0], velocity), velocity), None

        start = layers, jax.tree.map(jax.numpy.zeros_like, layers)
        layers = jax.lax.scan(step, start, length=SWEEP_EPOCHS)[0][0]
        return layers, loss(layers)

    run, arguments = jax.jit(jax.vmap(train)), jax.device_put((start_layers((4, 3, 3), len(rates), 2), rates))
    return lambda: jax.block_until_ready(run(*arguments))


def check_sweep(models, theirs):
    """The start weights differ, so compare the last losses over each eighth of the rates."""
    ours, expected = (
        np.median(np.reshape(x, (8, -1)), axis=1) for x in ([m.loss_ for m in models], theirs[1])
    )
    np.testing.assert_allclose(ours, expected, rtol=0.15)


ROWS = (
    row("mlp-small", 1.7, sklearn_floor=10),
    row("mlp-default", 1.2, sklearn_floor=3),
    row("mlp-large", 1.0),
    row("mlp-online", 2.5, 0.05),
    Row("mlp-many", prepare_many, (Peer("jax", many_with_jax, check_sweep, 1.8),)),
)
