"""The interface of `skfuzzy.control`: `from fastci.compat.skfuzzy import control as ctrl`.

>>> import numpy as np
>>> dirt, time = Antecedent(np.arange(11), "dirt"), Consequent(np.arange(61), "time")
>>> dirt.automf(names=["light", "heavy"])
>>> time.automf(names=["short", "long"])
>>> rules = [Rule(dirt["light"], time["short"]), Rule(dirt["heavy"], time["long"])]
>>> washer = ControlSystemSimulation(ControlSystem(rules))
>>> washer.input["dirt"] = 10
>>> washer.compute()
>>> print(f"{washer.output['time']:.1f}")
40.0
"""

from fastci.compat.skfuzzy.control import visualization as visualization
from fastci.compat.skfuzzy.control.antecedent_consequent import (
    Antecedent,
    Consequent,
    accumulation_max,
    accumulation_mult,
)
from fastci.compat.skfuzzy.control.controlsystem import ControlSystem, ControlSystemSimulation
from fastci.compat.skfuzzy.control.exceptions import (
    CrispValueCalculatorError,
    DefuzzifyError,
    EmptyMembershipError,
    NoTermMembershipsError,
)
from fastci.compat.skfuzzy.control.rule import Rule

__all__ = [
    "Antecedent",
    "Consequent",
    "ControlSystem",
    "ControlSystemSimulation",
    "CrispValueCalculatorError",
    "DefuzzifyError",
    "EmptyMembershipError",
    "NoTermMembershipsError",
    "Rule",
    "accumulation_max",
    "accumulation_mult",
]
