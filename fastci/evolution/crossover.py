"""Crossover: two children from two parents.

Each is a setting of `GA`, and can be called on two arrays. `rate` is the chance that a pair is crossed; the
other pairs are copied.

Crossovers for `Real` suit `Mixed` too. A whole gene that falls between two numbers is rounded up with the
chance of its fraction.
"""

from fastci.evolution._crossovers.exchanging import Diagonal, NPoint, OnePoint, Shuffle, TwoPoint, Uniform
from fastci.evolution._crossovers.mixing import SBX, Arithmetic, Blend
from fastci.evolution._crossovers.ordering import PMX, EdgeRecombination, Order, Repaired, UniformOrder

__all__ = [
    "PMX",
    "SBX",
    "Arithmetic",
    "Blend",
    "Diagonal",
    "EdgeRecombination",
    "NPoint",
    "OnePoint",
    "Order",
    "Repaired",
    "Shuffle",
    "TwoPoint",
    "Uniform",
    "UniformOrder",
]
