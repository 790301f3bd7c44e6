"""Radial basis function networks in both precisions, and threshold units."""

import numpy as np

from fastci.neural import RBFRegressor, logic


def exercise() -> None:
    for dtype in (np.float64, np.float32):
        X = np.random.default_rng(0).random((20, 3)).astype(dtype)
        for solver, centers in (("lbfgs", "k-means"), ("adam", "quantization"), ("adam", "sample")):
            RBFRegressor(4, init=centers, solver=solver, batch_size=8, max_iter=1).fit(X, X[:, 0]).predict(X)
    logic.delta_rule(X, np.arange(len(X)) % 2, max_iter=1).unit(X)
