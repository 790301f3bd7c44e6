"""Evolving a rule table and a network's weights, on a smooth surface."""

import numpy as np

from benchmarks.fuzzy.inference import Controller
from benchmarks.workload import Workload

CONTROLLER = Controller(inputs=2, terms=7, resolution=100)
POPULATION, GENERATIONS, ROWS = 100, 10, 1000
HIDDEN, NETWORK_GENERATIONS = 16, 200


def surface(scale=1.0):
    X = CONTROLLER.rows(ROWS * scale)
    return X, np.sin(3 * X[:, 0]) * X[:, 1]


def system_workload(resolution, **options):
    def prepare(scale=1.0):
        from fastci.evolution import GA
        from fastci.hybrid import evolve_system

        system, task = CONTROLLER.system().replace(resolution=resolution), surface(scale)
        return lambda: evolve_system(system, task, GA(POPULATION), generations=GENERATIONS, seed=0, **options)

    return prepare


def network(scale=1.0, seed=0):
    from fastci.hybrid import evolve_network
    from fastci.neural import MLPRegressor

    template, task = MLPRegressor(hidden_layer_sizes=(HIDDEN,), activation="tanh"), surface(scale)
    return lambda: evolve_network(template, task, generations=NETWORK_GENERATIONS, seed=seed)


def controller(scale=1.0):
    import fastci
    from fastci.fuzzy.control import Plant
    from fastci.hybrid import evolve_system

    @fastci.jit
    def coast(state, action):
        state[1] += 0.1 * action[0]
        state[0] += 0.1 * state[1]
        return state[0] ** 2

    system, plant = (
        CONTROLLER.system().replace(resolution=None),
        Plant(coast, CONTROLLER.rows(8 * scale), 100),
    )
    return lambda: evolve_system(system, plant, generations=GENERATIONS, seed=0)


rules = system_workload(CONTROLLER.resolution, sets=None)
WORKLOADS = (
    Workload("evolve-rules", rules),
    Workload("evolve-sets", system_workload(None)),
    Workload("evolve-plant", controller),
    Workload("evolve-network", network),
)
