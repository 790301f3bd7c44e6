import math

import numpy as np
import pandas as pd

import fastci
from fastci.evolution import CMAES, DE, GA, NSGA2, PSO
from fastci.fuzzy import Constant, Gaussian, Linear, System, Trapezoid, Triangle, Variable
from fastci.fuzzy.control import Plant
from fastci.hybrid import ANFIS, NEFCON, evolve_network, evolve_system, rule_network
from fastci.neural import MLPClassifier, MLPRegressor
from tests.hard import fixed, use

X = np.random.default_rng(0).uniform(-1, 1, (12, 2))
Y, WEIGHTS = X[:, 0] * X[:, 1], np.linspace(1, 2, 12)
FRAME, DATA = pd.DataFrame(X, columns=["a", "b"]), fixed((X, Y))
RULES = ["if a is low and b is high then y is high", "if a is high then y is low with 0.5"]


def variable(low=-1.0, high=1.0, foot=-3.0, peak=-1.0):
    return Variable((low, high), {"low": Triangle(foot, peak, 1), "high": Trapezoid(-1, 0.5, 1, 3)})


def mamdani(a=None, y=None, **options):
    return System({"a": a or variable(), "b": variable()}, {"y": y or variable()}, RULES, **options)


def sugeno(a=None, slope=0.5, value=1.0):
    y = Variable((-1, 1), {"low": Linear([slope, 0]), "high": Constant(value)})
    return mamdani(a, y, defuzzifier="weighted_average")


@fastci.jit
def drift(state, action, cost):
    state[0] += 0.05 * state[0] + 0.2 * action[0]
    return cost * state[0] ** 2 if abs(state[0]) < 2 else math.inf


@fastci.jit
def against(state):
    return -state[0]


def plant(starts=((-1.0, 0.0), (0.5, 0.5)), steps=5, cost=1.0):
    return Plant(drift, starts, steps, (float(cost),))


def evolved(system, task, algorithm=None, **options):
    return evolve_system(system, task, algorithm or GA(4), generations=2, seed=0, **options)


def written(name):
    """A use of the builder with each of its numbers, so that models get extreme terms and ranges."""
    return use(name, use(variable), *[use(variable)] * (name is mamdani))


BRIEFLY, RUN = {"max_iter": 2}, {"generations": 2, "seed": 0}
STEPS = {"rule_steps": 40, "tuning_steps": 10}
SMOOTH = Variable((-1, 1), {"low": Gaussian(-1, 1), "high": Gaussian(1, 1)})

MODULES = ["fastci.hybrid"]
USES = [
    use(ANFIS, (2, 3), **BRIEFLY).fit(X, Y, WEIGHTS).predict(X).gaps(0.6),
    use(ANFIS, rules=2, term="triangle", training="gradient", alpha=0.1, **BRIEFLY)
    .fit(FRAME, X)
    .predict(FRAME),
    use(ANFIS, 2, term="bell", order=0, early_stopping=True, random_state=0, **BRIEFLY)
    .fit(X, Y)
    .predict(fixed(X)),
    use(lambda system: ANFIS(rules=system, **BRIEFLY).fit(X, Y).predict(X), written(sugeno)),
    use(NEFCON, {"a": use(variable)}, {"y": use(variable)}, against, **STEPS).learn(use(plant), seed=0),
    use(
        NEFCON,
        {"a": variable(), "b": variable()},
        {"y": variable()},
        mamdani(),
        rules=RULES[:1],
        method="elimination",
        **STEPS,
    ).learn(fixed(plant()), seed=0),
    use(rule_network, written(mamdani))(X).allowing(nan=True),
    use(rule_network, use(sugeno), "weights"),
    use(evolve_system, mamdani(), (X, Y, WEIGHTS), GA(4), n_rules=1, rule_penalty=0.1, **RUN),
    use(evolve_system, sugeno(), (FRAME, Y), GA(4), sets="binary", n_bits=3, target=0.0, **RUN),
    use(evolve_system, mamdani(), use(plant), NSGA2(4), rules="table", tradeoff=["rules", "sets"], **RUN),
    use(evolved, written(mamdani), DATA, sets={"a": "gaps", "y": "free"}),
    use(evolved, written(sugeno), DATA, use(PSO, 4), sets="free", rules="table", n_rules=2),
    use(
        evolved, fixed(mamdani(y=SMOOTH, resolution=9)), DATA, use(DE, 5), sets=None, x0=np.array([1.0, 0.0])
    ),
    use(evolve_network, MLPRegressor(hidden_layer_sizes=(2,)), (X, Y, WEIGHTS), x0=np.zeros(9), **RUN),
    use(evolve_network, use(MLPClassifier, (2,), "step"), (X, np.arange(12) % 3), loss="error_rate", **RUN),
    use(evolve_network, MLPRegressor(hidden_layer_sizes=()), use(plant), CMAES(0.5), n_inputs=1, **RUN),
    use(
        evolve_network,
        use(lambda: MLPRegressor(hidden_layer_sizes=(2,), max_iter=1, random_state=0).fit(X, Y)),
        DATA,
        **RUN,
    ),
]
