"""Backpropagation: training and predicting with multi-layer perceptrons."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.workload import Workload


def digits(rows, dtype):
    """Return scikit-learn's digits, scaled to at most 1 and repeated as needed."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    picks = np.arange(rows) % len(X)
    return (X / 16).astype(dtype)[picks], y[picks]


def clouds(rows, dtype, features=784):
    """Return ten overlapping Gaussian clouds."""
    rng = np.random.default_rng(0)
    centers, y = 0.1 * rng.standard_normal((10, features), dtype), rng.integers(10, size=rows)
    return centers[y] + rng.standard_normal((rows, features), dtype), y


def documents(rows, dtype):
    """Return sparse counts of 50 words from 5000, of which each of ten topics prefers its own."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    y = rng.integers(10, size=rows)
    words = (500 * y[:, None] + rng.geometric(1e-3, (rows, 50))) % 5000
    places = np.repeat(np.arange(rows), 50), words.ravel()
    return sparse.csr_array((np.ones(words.size, dtype), places), shape=(rows, 5000)), y


@dataclass(frozen=True)
class Task:
    """A classifier's data and settings. It has no penalty, and runs all its epochs."""

    source: Callable[..., Any]
    rows: int
    dtype: type
    options: dict[str, Any]

    def data(self, scale=1.0):
        return self.source(max(int(self.rows * scale), self.options["batch_size"]), self.dtype)

    def fit(self, classifier, X, y, **changes):
        from sklearn.exceptions import ConvergenceWarning

        settings = {"alpha": 0, "n_iter_no_change": np.inf, "random_state": 0, **self.options, **changes}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return classifier(**settings).fit(X, y)

    def prepare(self, scale=1.0):
        from fastci.neural import MLPClassifier

        X, y = self.data(scale)
        return lambda: self.fit(MLPClassifier, X, y)


def _shape(hidden, batch, epochs):
    return {"hidden_layer_sizes": (hidden,), "batch_size": batch, "max_iter": epochs}


_PLAIN_DESCENT = {"solver": "sgd", "learning_rate_init": 0.05, "momentum": 0, "shuffle": False}
_REGULARISED = {"hidden_layer_sizes": (64, 64), "batch_norm": True, "dropout": 0.2, "residual": True}
TASKS = {
    "mlp-small": Task(digits, 1792, np.float32, _shape(64, 32, 50)),
    "mlp-default": Task(digits, 1600, np.float64, _shape(100, 200, 100)),
    "mlp-large": Task(clouds, 12_800, np.float32, _shape(256, 128, 3)),
    "mlp-rprop": Task(digits, 1792, np.float32, {**_shape(64, 1792, 100), "solver": "rprop"}),
    "mlp-lbfgs": Task(digits, 1792, np.float64, {**_shape(64, 1792, 50), "solver": "lbfgs", "tol": 0}),
    "mlp-sparse": Task(documents, 4096, np.float32, _shape(64, 128, 3)),
    "mlp-options": Task(digits, 1792, np.float32, {**_shape(64, 32, 20), **_REGULARISED}),
    "mlp-online": Task(
        digits, 1797, np.float32, {**_shape(64, 1, 20), "activation": "logistic", **_PLAIN_DESCENT}
    ),
}


def prepare_predict(scale=1.0):
    from fastci.neural import MLPClassifier

    task = TASKS["mlp-small"]
    model = task.fit(MLPClassifier, *task.data(), hidden_layer_sizes=(256, 256), max_iter=2)
    X, _ = digits(int(20_000 * scale), task.dtype)
    return lambda: model.predict(X)


SWEEP_EPOCHS = 500


def iris():
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32), y


def sweep_rates(scale=1.0):
    return np.geomspace(0.01, 0.5, max(1, int(256 * scale)))


def sweep(X, y, rates, device="cpu", **options):
    """Train a classifier for each rate, with no penalty and for all its epochs."""
    from sklearn.exceptions import ConvergenceWarning

    from fastci.neural import MLPClassifier, fit_many

    models = [
        MLPClassifier(learning_rate_init=rate, random_state=seed, alpha=0, n_iter_no_change=np.inf, **options)
        for seed, rate in enumerate(rates.tolist())
    ]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return fit_many(models, X, y, device=device)


def prepare_many(scale=1.0):
    options = {
        "hidden_layer_sizes": (3,),
        "activation": "logistic",
        "solver": "sgd",
        "nesterovs_momentum": False,
    }
    return functools.partial(sweep, *iris(), sweep_rates(scale), max_iter=SWEEP_EPOCHS, **options)


def prepare_descend(scale=1.0):
    from scipy.optimize import rosen, rosen_der

    from fastci.neural.optimizers import descend

    return lambda: descend(rosen, np.zeros(100), rosen_der, solver="adam", max_iter=int(2000 * scale), tol=0)


WORKLOADS = (
    Workload("descend", prepare_descend),
    *(Workload(name, task.prepare, hot_loop=name == "mlp-small") for name, task in TASKS.items()),
    Workload("mlp-many", prepare_many),
    Workload("mlp-predict", prepare_predict, batch=True),
)
