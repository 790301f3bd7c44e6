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
FRAME = pd.DataFrame(X, columns=["a", "b"])
RULES = ["if a is low and b is high then y is high", "if a is high then y is low with 0.5"]
BRIEFLY, RUN, STEPS = {"max_iter": 2}, {"generations": 2, "seed": 0}, {"rule_steps": 40, "tuning_steps": 10}


@fastci.jit
def drift(state, action, cost):
    state[0] += 0.05 * state[0] + 0.2 * action[0]
    return cost * state[0] ** 2 if abs(state[0]) < 2 else math.inf


@fastci.jit
def against(state):
    return -state[0]


def variable(low=-1.0, high=1.0, foot=-3.0, peak=-1.0, end=3.0):
    return Variable((low, high), {"low": Triangle(foot, peak, 1), "high": Trapezoid(-1, 0.5, 1, end)})


def mamdani(a=None, y=None, **options):
    return System({"a": a or variable(), "b": variable()}, {"y": y or variable()}, RULES, **options)


def sugeno(a=None, slope=0.5, value=1.0):
    y = Variable((-1, 1), {"low": Linear([slope, 0]), "high": Constant(value)})
    return mamdani(a, y, defuzzifier="weighted_average")


def plant(starts=((-1.0, 0.0), (0.5, 0.5)), n_steps=5, cost=1.0):
    return Plant(drift, starts, n_steps, (float(cost),))


def evolved(system, algorithm, **options):
    """Return the score, which must be that of the evolved system."""
    result = evolve_system(system, (X, Y), algorithm, **RUN, **options)
    again = np.mean(np.square(result.system.evaluate(X)[:, 0] - Y))
    is_precise = np.ptp(system.outputs["y"].range) < 1e8  # The search rounds to a share of the range.
    if is_precise and not np.isclose(again, result.fun, rtol=1e-6):
        raise SystemExit(f"fun is {result.fun}, and the system's score {again}")  # No verdict excuses this.
    return result.fun


# These spoil the numbers that a model is built from.


def anfis_from(low, high, foot, peak, slope, value):
    return ANFIS(rules=sugeno(variable(low, high, foot, peak), slope, value), **BRIEFLY).fit(X, Y).predict(X)


def nefcon_from(low, high, foot, peak, end):
    own = variable(low, high, foot, peak, end)
    learners = (NEFCON({"a": a}, {"y": y}, against, **STEPS) for a, y in ((own, SOME), (SOME, own)))
    return [learner.learn(plant(), seed=0).evaluate(X[:, :1]) for learner in learners]


def network_from(low, high, foot, peak, slope, value):
    return rule_network(sugeno(variable(low, high, foot, peak), slope, value), "weights")(X)


def mamdani_from(low, high, foot, peak, end):
    own = variable(low, high, foot, peak, end)
    return [evolved(mamdani(own, own), GA(4), sets=sets) for sets in (None, "free", "gaps")]


def sugeno_from(low, high, foot, peak, slope, value):
    system = sugeno(variable(low, high, foot, peak), slope, value)
    return evolved(system, PSO(4), sets="free", rules="table", n_rules=2), evolved(
        system, GA(4), sets="binary"
    )


def from_genes(x0):
    smooth = Variable((-1, 1), {"low": Gaussian(-1, 1), "high": Gaussian(1, 1)})
    return evolved(mamdani(y=smooth, resolution=9), DE(5), sets=None, x0=x0)


def on_plant(starts, n_steps, cost, failure_cost):
    task, options = plant(starts, n_steps, cost), {"failure_cost": failure_cost, **RUN}
    front = evolve_system(mamdani(), task, NSGA2(4), rules="table", tradeoff=["rules", "sets"], **options)
    return front.fun, front.system, evolve_network(MLPRegressor(hidden_layer_sizes=()), task, **options).fun


def from_weights(first, biases):
    network = MLPRegressor(hidden_layer_sizes=(2,), max_iter=1, random_state=0).fit(X, Y)
    network.coefs_[0], network.intercepts_[0] = first, biases
    return evolve_network(network, (X, Y), **RUN).fun


def classifier(X, y, max_weight):
    network = MLPClassifier((2,), "step")
    result = evolve_network(network, (X, y), GA(4), loss="error_rate", max_weight=max_weight, **RUN)
    return result.fun, result.network.predict(FRAME.to_numpy())


SOME, CORNERS = variable(), (-1.0, 1.0, -3.0, -1.0)

MODULES = ["fastci.hybrid"]
USES = [
    use(anfis_from, *CORNERS, 0.5, 1.0),
    use(nefcon_from, *CORNERS, 3.0),
    use(network_from, *CORNERS, 0.5, 1.0),
    use(mamdani_from, *CORNERS, 3.0),
    use(sugeno_from, *CORNERS, 0.5, 1.0),
    use(from_genes, np.array([1.0, 0.0])),
    use(on_plant, X[:2], 5, 1.0, 10.0),
    use(from_weights, X[:2], X[2]),
    use(classifier, X, np.arange(12) % 3, 5.0),
    use(rule_network, mamdani(y=Variable((-1, 1), SOME.terms, default=0))),
    use(
        NEFCON, {"a": SOME, "b": SOME}, {"y": SOME}, mamdani(), rules=RULES[:1], method="elimination", **STEPS
    ).learn(plant(), seed=0),
    use(evolve_system, mamdani(), (X, Y, WEIGHTS), GA(4), n_rules=1, rule_penalty=0.1, **RUN),
    use(evolve_network, MLPRegressor(hidden_layer_sizes=(2,)), plant(), CMAES(0.5), n_inputs=1, **RUN),
    use(ANFIS, (2, 3), **BRIEFLY).fit(X, Y, WEIGHTS).predict(X).gaps(0.6),
    use(ANFIS, rules=2, term="triangle", training="gradient", alpha=0.1, **BRIEFLY)
    .fit(FRAME, X)
    .predict(FRAME),
    use(ANFIS, 2, term="bell", order=0, early_stopping=True, random_state=0, **BRIEFLY)
    .fit(X, Y)
    .predict(fixed(X)),
]
