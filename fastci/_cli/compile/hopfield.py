"""Hopfield networks: each update order and annealing, for each type that weights are packed in."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastci.neural import Hopfield

_SIZE = 300  # Enough neurons for weights of 8 bits to need fields of 32.
_ORDERS: list[Any] = ["cyclic", "synchronous", "random"]


def exercise() -> None:
    star, ring = np.zeros((_SIZE, _SIZE)), np.roll(np.eye(_SIZE), 1, 0) + np.roll(np.eye(_SIZE), 1, 1)
    star[0, 1:] = star[1:, 0] = 1
    matrices = [star, star * 126, ring * 200, star * 200, star * 2**16, star / 3, star.astype(np.float32) / 3]
    nets = [Hopfield(form(matrix)) for matrix in matrices for form in (np.asarray, csr_array)]
    nets += [Hopfield.from_patterns(np.ones((count, _SIZE))) for count in (1, 126, 128)]
    nets.append(Hopfield.from_patterns(np.ones((128, 256))))  # Weights and fields of 16 bits.
    for net in nets:
        for order in _ORDERS:
            net.recall(np.ones(net.n_neurons), order, max_sweeps=1)
        for reads in 1, 10:
            net.anneal(reads, sweeps=1)
    for dtype in np.int8, np.int16, np.int32, np.int64, np.float32:
        nets[0].recall(np.ones((2, _SIZE), dtype))
