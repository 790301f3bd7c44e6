"""Neuro-fuzzy learning: ANFIS on a surface of four inputs, and NEFCON on an inverted pendulum."""

import functools
import math

import numpy as np

from benchmarks.workload import Workload

TERMS, EPOCHS, RIDGE, RATE = 3, 2, 1e-6, 100.0
_JANG = {"alpha": RIDGE, "stiffness": 0, "solver": "sgd", "learning_rate_init": RATE}


def surface(rows):
    X = np.random.default_rng(0).uniform(-1, 1, (int(rows), 4))
    return X, np.sin(3 * X[:, 0]) * X[:, 1] + np.exp(-3 * np.square(X[:, 2:]).sum(axis=1))


def fit(scale=1.0, **options):
    """Without options, this is Jang's method: least squares, and plain descent on the terms."""
    from fastci.hybrid import ANFIS

    X, y = surface(5000 * scale)
    return lambda: ANFIS(TERMS, **options or _JANG | {"max_iter": EPOCHS}).fit(X, y).loss_curve_


def predict(scale=1.0):
    from fastci.hybrid import ANFIS

    model, X = ANFIS(TERMS, max_iter=1).fit(*surface(2000)), surface(200_000 * scale)[0]
    return lambda: model.predict(X)


def partition(end, count):
    """Return a variable from -end to end, whose triangles reach their neighbors' peaks."""
    from fastci.fuzzy import Triangle, Variable

    peaks = (end * np.arange(-count - 1, count + 2, 2) / (count - 1)).tolist()
    return Variable((-end, end), {f"t{i}": Triangle(*peaks[i : i + 3]) for i in range(count)})


@functools.cache
def _pole():
    import fastci

    @fastci.jit
    def step(state, action, wind):
        """A pole of 1 m and 0.1 kg on a cart of 1 kg, for 0.02 s."""
        sine, cosine = math.sin(state[0]), math.cos(state[0])
        push = (action[0] + wind + 0.05 * state[1] ** 2 * sine) / 1.1
        state[1] += 0.02 * (9.81 * sine - cosine * push) / (2 / 3 - 0.05 * cosine**2 / 1.1)
        state[0] += 0.02 * state[1]
        return state[0] ** 2 if abs(state[0]) < 0.8 else math.inf

    @fastci.jit
    def error(state):
        return 2 * state[0] + 0.5 * state[1]

    return step, error


def pendulum(terms=5, forces=7, wind=0.0, **options):
    """Return the plant and its learner."""
    from fastci.fuzzy.control import Plant
    from fastci.hybrid import NEFCON

    (step, error), starts = _pole(), [[a, v] for a in (-0.4, -0.2, 0, 0.2, 0.4) for v in (-1, 0, 1)]
    inputs = {"angle": partition(0.5, terms), "speed": partition(2, terms)}
    return Plant(step, starts, 200, (wind,)), NEFCON(
        inputs, {"force": partition(20, forces)}, error, **options
    )


def learn(scale=1.0):
    plant, learner = pendulum(rule_steps=round(100_000 * scale), tuning_steps=round(20_000 * scale))
    return lambda: learner.learn(plant, seed=0).rules


WORKLOADS = (
    Workload("anfis", fit),
    Workload("anfis-clusters", functools.partial(fit, rules=20, max_iter=10)),
    Workload("anfis-gradient", functools.partial(fit, training="gradient", max_iter=20)),
    Workload("anfis-predict", predict, batch=True),
    Workload("nefcon", learn),
)
