"""Radial basis function networks: solving, training and predicting; and the delta rule."""

import functools

import numpy as np

from benchmarks.workload import Workload

UNITS, FEATURES = 100, 32


def data(rows, features=FEATURES):
    """Return a mixture of ten Gaussian clouds in float32, and each row's cloud."""
    rng, rows = np.random.default_rng(0), max(UNITS, int(rows))
    centers, labels = rng.standard_normal((10, features), np.float32), rng.integers(10, size=rows)
    return centers[labels] + rng.standard_normal((rows, features), np.float32), labels


def prepare_fit(scale=1.0, *, rows=20_000, units=UNITS, **options):
    from fastci.neural import RBFClassifier

    X, y = data(rows * scale)
    return lambda: RBFClassifier(init=X[:units], tol=0, random_state=0, **options).fit(X, y)


def prepare_predict(scale=1.0):
    model, (X, _) = prepare_fit(0.1, max_iter=0)(), data(400_000 * scale)
    return lambda: model.decision_function(X)


def prepare_delta_rule(scale=1.0):
    from fastci.neural.logic import delta_rule

    X, y = data(20_000 * scale)
    return lambda: delta_rule(X, y % 2, max_iter=100)


WORKLOADS = (
    Workload("rbf-solve", functools.partial(prepare_fit, max_iter=0)),
    Workload("rbf-lbfgs", functools.partial(prepare_fit, max_iter=30)),
    Workload("rbf-adam", functools.partial(prepare_fit, solver="adam", batch_size=128, max_iter=10)),
    Workload("rbf-mahalanobis", functools.partial(prepare_fit, units=10, metric="mahalanobis", max_iter=10)),
    Workload("rbf-predict", prepare_predict, batch=True),
    Workload("delta-rule", prepare_delta_rule),
)
