"""The variants of gradient descent. Each is a `solver` for every network that is trained by gradients."""

from fastci.neural._training.descend import Descent, descend
from fastci.neural._training.solvers import (
    SGD,
    AdaDelta,
    AdaGrad,
    Adam,
    AdaMax,
    Manhattan,
    NAdam,
    Quickprop,
    RMSProp,
    Rprop,
    SuperSAB,
)

__all__ = [
    "SGD",
    "AdaDelta",
    "AdaGrad",
    "AdaMax",
    "Adam",
    "Descent",
    "Manhattan",
    "NAdam",
    "Quickprop",
    "RMSProp",
    "Rprop",
    "SuperSAB",
    "descend",
]
