"""Preparing a table for a network, fitting curves, and building networks that follow a function."""

from fastci.neural.regression._approximation import approximate
from fastci.neural.regression._curves import Logistic, PowerLaw, logistic, power_law
from fastci.neural.regression._encoding import Encoder
from fastci.neural.regression._polynomials import Polynomial, polynomial

__all__ = [
    "Encoder",
    "Logistic",
    "Polynomial",
    "PowerLaw",
    "approximate",
    "logistic",
    "polynomial",
    "power_law",
]
