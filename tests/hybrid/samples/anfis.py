"""Neuro-fuzzy models."""

import numpy as np
import pandas as pd

from fastci import hybrid
from fastci.fuzzy import Constant, Linear, System, Triangle, Variable


def samples():
    x = Variable((-1, 1), {"low": Triangle(-3, -1, 1), "high": Triangle(-1, 1, 3)})
    y = Variable((-1, 1), {"low": Linear([-0.5], 0), "high": Constant(1)})
    rules = ["if x is low then y is high", "if x is high then y is low"]
    system = System({"x": x}, {"y": y}, rules, defuzzifier="weighted_average")
    frame = pd.DataFrame(np.sin(np.arange(80.0) ** 2).reshape(20, 4), columns=list("abcd"))
    return {
        "estimator": hybrid.ANFIS(rules=2, max_iter=2).fit(frame, frame.a * frame.b),
        "learner": hybrid.NEFCON({"x": x}, {"y": x}, system, rules=rules[:1], method="elimination"),
        "network": hybrid.rule_network(system),
    }
