"""The drop-in for scikit-fuzzy: a control system for single calls and arrays, and the compiled functions."""

import numpy as np

from fastci.compat import skfuzzy
from fastci.compat.skfuzzy import control


def exercise() -> None:
    x, y = control.Antecedent([0, 1], "x"), control.Consequent([0, 1], "y")
    x.automf(3)
    y.automf(3)
    premise = (x["poor"] & x["good"]) | ~x["average"]
    rules = [
        control.Rule(premise, y["good"] % 0.5),
        control.Rule(premise, y["good"], and_func=np.multiply, or_func=np.add),
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules))
    for value in 0.5, [0.5, np.nan]:
        simulation.input["x"] = value
        simulation.compute()
    skfuzzy.centroid([0, 1], [0, 1])
    skfuzzy.fire2d(np.ones((3, 3)))
