"""Genetic programming: each built-in function, and each operator."""

import numpy as np

from fastci.evolution import gp
from fastci.evolution._gp.functions import BUILT_IN


def exercise() -> None:
    X = np.arange(1.0, 9)
    language = gp.Language([*BUILT_IN], 1, random_constants=(0, 1))
    algorithm = gp.GP(200, guided=True, fit_rate=0.5, edit_rate=0.5)
    gp.evolve(gp.Cases(X, X), language, algorithm, generations=2, seed=0)
    algorithm.start(language, seed=0).evaluate(X)
    gp.evolve(*gp.multiplexer(1), generations=2, seed=0)
