"""ANFIS with each kind of training and of rules, and NEFCON judged by a system."""

import numpy as np

from fastci.fuzzy import Linear, System, Triangle, Variable
from fastci.fuzzy.control import Plant
from fastci.hybrid import ANFIS, NEFCON, rule_network


def _linear(inputs: dict[str, Variable], coefficients: list[float]) -> System:
    y = Variable((-1, 1), {"f": Linear(coefficients)})
    return System(inputs, {"y": y}, ["if x is any then y is f"], defuzzifier="weighted_average")


def exercise() -> None:
    X = np.random.default_rng(0).uniform(size=(50, 3))
    for model in ANFIS(), ANFIS(rules=2, early_stopping=True), ANFIS(training="gradient"):
        model.set_params(max_iter=2).fit(X, X.prod(axis=1)).predict(X)
        model.gaps()
    x = Variable((-1, 1), {"low": Triangle(-3, -1, 1), "high": Triangle(-1, 1, 3)})
    plant = Plant.from_model(_linear({"x": x, "u": x}, [1, 0.1]), [[-1], [1]], 10)
    learner = NEFCON({"x": x}, {"u": x}, _linear({"x": x}, [-1]), rule_steps=100, tuning_steps=10)
    rule_network(learner.learn(plant, seed=0))([0.5])
