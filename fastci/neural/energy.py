"""Optimisation with Hopfield networks, their continuous form, Boltzmann machines, and stacks of RBMs."""

from fastci.neural._energy.continuous import Relaxation, relax
from fastci.neural._energy.machine import BoltzmannMachine
from fastci.neural._energy.problems import Tours, decode_tours, encode_tours, penalty, tour_network
from fastci.neural._energy.stacks import stack, to_mlp

__all__ = [
    "BoltzmannMachine",
    "Relaxation",
    "Tours",
    "decode_tours",
    "encode_tours",
    "penalty",
    "relax",
    "stack",
    "to_mlp",
    "tour_network",
]
