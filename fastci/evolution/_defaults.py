"""The crossover and mutation that a space gets when none is named."""

from fastci.evolution._operators import Crossover, Mutation
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space, for_space
from fastci.evolution.crossover import SBX, Order, Uniform
from fastci.evolution.mutation import BitFlip, Gaussian, Inversion, Polynomial

_DEFAULTS: dict[type, tuple[Crossover, Mutation]] = {
    Real: (SBX(), Polynomial()),
    Integer: (Uniform(), Gaussian()),
    Bits: (Uniform(), BitFlip()),
    Permutation: (Order(rate=0.5), Inversion()),
}


def default_operators(space: Space) -> tuple[Crossover, Mutation]:
    return for_space(_DEFAULTS, space)
