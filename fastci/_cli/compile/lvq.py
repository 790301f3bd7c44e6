"""Vector quantisation, with classes and without, in both precisions."""

import numpy as np

from fastci.neural import LVQ, VectorQuantizer


def exercise() -> None:
    for dtype in np.float64, np.float32:
        X, y = np.random.default_rng(0).random((20, 3)).astype(dtype), np.arange(20) % 2
        for rows in X, X.repeat(20, axis=1):  # A few short centers are searched in another way.
            VectorQuantizer(init="sample", n_epochs=1, random_state=0).fit(rows)
        for solver in None, "adam":
            LVQ(2, solver=solver, n_epochs=1, random_state=0).fit(X, y).decision_function(X)
