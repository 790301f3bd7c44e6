"""Evolved systems and networks, and the operators that a checkpoint names."""

import numpy as np

from fastci.evolution import GA
from fastci.fuzzy import System, Triangle, Variable
from fastci.hybrid import evolve_network, evolve_system
from fastci.hybrid._evolve.operators import BoxCrossover, NeighborMutation
from fastci.neural import MLPRegressor


def samples():
    X, options = np.linspace(0, 1, 5)[:, None], {"algorithm": GA(4), "generations": 2, "seed": 0}
    variable = Variable((0, 1), {"low": Triangle(0, 0, 1), "high": Triangle(0, 1, 1)})
    system = System({"x": variable}, {"y": variable}, ["if x is low then y is high"])
    return {
        "system": evolve_system(system, (X, X**2), rules="table", **options),
        "network": evolve_network(MLPRegressor(hidden_layer_sizes=(2,)), (X, X**2), **options),
        "operators": [BoxCrossover(0.9), NeighborMutation(0.1)],
    }
