"""The drop-in for scikit-fuzzy: the table of 49 rules, as a program for `skfuzzy.control` writes it."""

import importlib
import itertools

import numpy as np

from benchmarks.fuzzy.inference import Controller
from benchmarks.workload import Workload

CONTROLLER, POINTS = Controller(2, 7), 121
CALLS, ROWS = 20_000, 100_000


def simulation(package):
    fuzz, control = importlib.import_module(package), importlib.import_module(f"{package}.control")
    universe = np.linspace(-1, 1, POINTS)
    a, b, y = (
        control.Antecedent(universe, "a"),
        control.Antecedent(universe, "b"),
        control.Consequent(universe, "y"),
    )
    for variable, (i, corners) in itertools.product(
        (a, b, y), enumerate(CONTROLLER.shapes(CONTROLLER.terms))
    ):
        variable[f"t{i}"] = fuzz.trimf(universe, corners)
    rules = [control.Rule(a[f"t{i}"] & b[f"t{j}"], y[f"t{k}"]) for (i, j), k in CONTROLLER.table()]
    return control.ControlSystemSimulation(control.ControlSystem(rules))


def one_by_one(scale=1.0, package="fastci.compat.skfuzzy"):
    sim, rows = simulation(package), CONTROLLER.rows(round(CALLS * scale)).tolist()

    def run():
        sim.reset()  # Or scikit-fuzzy would answer a repeat from its cache.
        answers = []
        for a, b in rows:
            sim.input["a"] = a
            sim.input["b"] = b
            sim.compute()
            answers.append(sim.output["y"])
        return answers

    return run


def on_arrays(scale=1.0, package="fastci.compat.skfuzzy"):
    sim, columns = simulation(package), dict(zip("ab", CONTROLLER.rows(round(ROWS * scale)).T.copy()))

    def run():
        sim.inputs(columns)
        sim.compute()
        return sim.output["y"]

    return run


WORKLOADS = (Workload("skfuzzy-call", one_by_one), Workload("skfuzzy-arrays", on_arrays, batch=True))
