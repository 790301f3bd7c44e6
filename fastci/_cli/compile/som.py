"""Maps: both rules and the read-outs, in both precisions; and the drop-in for MiniSom."""

import itertools
from typing import Any

import numpy as np

from fastci.compat.minisom import MiniSom
from fastci.neural import SOM


def exercise() -> None:
    choices: list[Any] = [(np.float64, np.float32), ("online", "batch"), (3, 40)]
    for dtype, algorithm, features in itertools.product(*choices):
        X = np.random.default_rng(0).random((20, features)).astype(dtype)
        som = SOM((3, 3), algorithm=algorithm, n_epochs=1, random_state=0).fit(X)
        som.partial_fit(X.astype(np.float32 if dtype is np.float64 else np.float64))
        for rows in X.astype(np.float32), X.astype(np.float64):
            som.predict(rows)
            som.topographic_error(rows)
            som.activation_map(rows)
        masked = SOM(algorithm=algorithm, n_epochs=1, missing="ignore", random_state=0).fit(X)
    for each in som, masked:
        each.as_kernel()(X[0], np.empty(1))
    drop_in = MiniSom(2, 2, features)
    drop_in.train(X, 1)
    drop_in.winner(X[0])
