"""Evolved systems and networks, on data and on a plant, under the usual norms."""

import itertools

import numpy as np

from fastci.evolution import GA
from fastci.fuzzy import Gaussian, Linear, System, Triangle, Variable
from fastci.fuzzy.control import Plant
from fastci.hybrid import evolve_network, evolve_system
from fastci.neural import MLPRegressor

_CONJUNCTIONS = {"min": "max", "product": "algebraic_sum"}  # Each with its disjunction.
_IMPLICATIONS = [("min", "max"), ("product", "max"), ("product", "sum")]


def exercise() -> None:
    x = Variable((0, 1), {"low": Triangle(0, 0, 1), "high": Gaussian(1, 1)})
    y = Variable((0, 1), {"low": Triangle(0, 0, 1)})
    rules = ["if a is low and b is high then y is low with 0.5", "if a is not low or b is low then y is low"]
    mamdani = System({"a": x, "b": x}, {"y": y}, rules)
    line = {"y": Variable((0, 1), {"low": Linear([1, 1])})}
    systems = [mamdani.replace(outputs=line, defuzzifier="weighted_average")]
    for (implication, aggregation), resolution in itertools.product(_IMPLICATIONS, (None, 10)):
        systems.append(
            mamdani.replace(implication=implication, aggregation=aggregation, resolution=resolution)
        )
    # A model of two states and one action stands in for a user's plant.
    model = System(
        dict.fromkeys("abu", x), dict.fromkeys("cd", y), ["if a is any then c is low and d is low"]
    )
    for task in (np.eye(2), np.ones(2)), Plant.from_model(model, [0, 0], 1):
        for system, (conjunction, disjunction) in itertools.product(systems, _CONJUNCTIONS.items()):
            joined = system.replace(conjunction=conjunction, disjunction=disjunction)
            for sets in "free", None:
                _ = evolve_system(joined, task, GA(4), sets=sets, generations=3).system
        evolve_system(mamdani, task, tradeoff="rules", generations=3)
        evolve_system(systems[0], task, sets="binary", generations=3, target=-1)
        evolve_network(MLPRegressor(hidden_layer_sizes=(2,), output_scaling=(0, 1)), task, generations=3)
