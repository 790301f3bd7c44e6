"""Self-organising maps beside JAX, MiniSom, numbasom and fastersom."""

import contextlib
import functools
import io

import numpy as np

from benchmarks.neural.som import SCRIPTS, SHAPE, TASKS
from benchmarks.peers.row import Peer, Row


def with_jax(task):
    """The whole run is one compiled scan, with the units on the last axis."""
    import jax
    import jax.numpy as jnp

    X, start = task.data()
    rows, columns = np.indices(task.shape, np.float32).reshape(2, -1)
    rates, sigmas = (
        1 / np.linspace(*1 / np.array(task.options[name]), len(X), dtype=np.float32)
        for name in ("learning_rate", "sigma")
    )

    def step(weights, inputs):
        x, rate, sigma = inputs
        gaps = x[:, None] - weights
        row, column = jnp.divmod((gaps * gaps).sum(0).argmin(), task.shape[1])
        squared = (rows - row) ** 2 + (columns - column) ** 2
        return weights + rate * jnp.exp(-squared / (2 * sigma * sigma)) * gaps, None

    train = jax.jit(lambda weights, inputs: jax.lax.scan(step, weights, inputs)[0])
    arguments = jax.device_put((start.reshape(-1, task.features).T, (X, rates, sigmas)))
    return lambda: np.asarray(train(*arguments)).T


def with_minisom(task):
    from minisom import MiniSom

    X, start = task.data()

    def run():
        som = MiniSom(
            *start.shape, sigma=task.options["sigma"][0], learning_rate=task.options["learning_rate"][0]
        )
        som._weights = start.copy()
        som.train(X, len(X))
        return som.get_weights()

    return run


def with_numbasom(task):
    from numbasom import SOM

    X, _ = task.data()

    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            return SOM(SHAPE).train(X, len(X))

    return run


def with_fastersom(task):
    import torch
    from fastersom import SOM

    torch.set_num_threads(1)
    (X, start), (first, last), epochs = task.data(), task.options["sigma"], task.options["n_epochs"]
    final = first * (last / first) ** (epochs / (epochs - 1))  # It reaches this one epoch after its last.
    return lambda: (
        SOM(*task.shape, epochs, first, final, init=start, device="cpu", batch_size=512).fit(X).weights_
    )


def quantization_error(X, weights):
    from scipy.cluster.vq import vq

    return vq(X.astype(float), weights.reshape(-1, X.shape[1]).astype(float))[1].mean()


def check_quality(task, ours, weights):
    """In float32, one different winner sets two runs of the same rule apart, so the errors are compared."""
    X, _ = task.data()
    np.testing.assert_allclose(ours.quantization_error(X), quantization_error(X, weights), rtol=0.01)


def check_on_its_schedule(task, ours, weights):
    """numbasom's schedule cannot be set, so fastci must do as well when it follows that one."""
    X, _ = task.data()
    like = {"sigma": (SHAPE[0] / 2, 1), "learning_rate": (0.1, 0.1 / np.e), "neighborhood": "rectangle"}
    som = type(ours)(SHAPE, n_epochs=1, random_state=0, **like).fit(X)
    assert som.quantization_error(X) < 1.05 * quantization_error(X, weights)


def check_same_map(ours, theirs):
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-9)


def original(script):
    return Peer("minisom", functools.partial(script.prepare, module="minisom"), check_same_map, floor=15)


def peer(package, name, prepare, check=check_quality, **options):
    task = TASKS[name]
    return Peer(package, functools.partial(prepare, task), functools.partial(check, task), **options)


_OWN_RULE = "its own start and schedule, with a neighborhood that is cut off"
_PEERS = {
    "som-online": (
        peer("jax", "som-online", with_jax, floor=3.5),
        peer("minisom", "som-online", with_minisom),
    ),
    "som-colours": (
        peer("numbasom", "som-colours", with_numbasom, check_on_its_schedule, floor=8, note=_OWN_RULE),
        peer("jax", "som-colours", with_jax),
    ),
    "som-batch": (peer("fastersom", "som-batch", with_fastersom, floor=3, note="also labels the rows"),),
}
ROWS = (
    *(Row(name, TASKS[name].prepare, peers) for name, peers in _PEERS.items()),
    *(Row(name, script.prepare, (original(script),)) for name, script in SCRIPTS.items()),
)
