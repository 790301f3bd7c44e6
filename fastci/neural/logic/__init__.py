"""Threshold logic and small networks of any shape, in the book's terms: a unit computes `net - threshold`."""

from fastci.neural.logic._boolean import boolean_network, parity_network
from fastci.neural.logic._delta import Training, delta_rule
from fastci.neural.logic._network import Network, Run
from fastci.neural.logic._separation import count_separable, separate
from fastci.neural.logic._unit import ThresholdUnit

__all__ = [
    "Network",
    "Run",
    "ThresholdUnit",
    "Training",
    "boolean_network",
    "count_separable",
    "delta_rule",
    "parity_network",
    "separate",
]
