"""Perceptrons that are odd, deep, wide or thin, and predictions of one sample or from columns."""

import functools

import numpy as np

from benchmarks.neural import deep
from benchmarks.neural.mlp import Task, clouds
from benchmarks.peers.deep import convolutional_network
from benchmarks.peers.mlp import check_weights, with_jax
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL

_close = functools.partial(np.testing.assert_allclose, atol=1e-3)


def task(features, hidden, rows, batch, epochs, dtype=np.float32):
    options = {"hidden_layer_sizes": hidden, "batch_size": batch, "max_iter": epochs}
    return Task(functools.partial(clouds, features=features), rows, dtype, options)


def training(name, task):
    return Row(name, task.prepare, (Peer("jax", functools.partial(with_jax, task), check_weights, LEVEL),))


def prepare_predict(task, rows, order, theirs=False):
    """Both sides take one step from the same weights, and then predict `rows` rows."""
    from sklearn import neural_network

    from fastci import neural

    model = task.fit((neural_network if theirs else neural).MLPClassifier, *task.data())
    return functools.partial(model.predict_proba, np.asarray(task.source(rows, task.dtype)[0], order=order))


def prediction(name, features, hidden, rows, order="C"):
    prepare = functools.partial(prepare_predict, task(features, hidden, 100, 100, 1), rows, order)
    return Row(name, prepare, (Peer("scikit-learn", functools.partial(prepare, theirs=True), _close, LEVEL),))


def _fitted_on_images():
    X, y = (task := deep.TASKS["conv-medium"]).data(0.1)
    return task.fit(X, y), X[:1]


def prepare_image():
    model, image = _fitted_on_images()
    return functools.partial(model.predict_proba, image)


def image_with_torch():
    import torch

    torch.set_num_threads(1)
    network, forward, (image,) = convolutional_network(torch, *_fitted_on_images())
    return torch.inference_mode()(lambda: forward(network, image).softmax(1).numpy())


ROWS = (
    training("mlp-odd", task(37, (51, 23), 2000, 50, 10)),
    training("mlp-one-feature", task(1, (100,), 4000, 200, 20, np.float64)),
    training("mlp-deep", task(8, (8,) * 8, 2000, 40, 10, np.float64)),
    training("mlp-wide", task(1024, (1024, 1024), 4096, 256, 1)),
    training("mlp-batch-3", task(64, (64,), 1800, 3, 5)),
    training("mlp-batch-huge", task(512, (512,), 4096, 4096, 3)),
    prediction("mlp-one-row", 1024, (1024, 1024), 1),
    prediction("mlp-predict-wide", 1024, (1024, 1024), 2048),
    prediction("mlp-fortran", 784, (256,), 4096, "F"),
    Row("conv-one-image", prepare_image, (Peer("torch", image_with_torch, _close, note="checks no input"),)),
)
