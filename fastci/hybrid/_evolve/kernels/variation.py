"""Crossover and mutation that know a rule table.

The settings are a rate, the numbers of inputs and of rules, each gene's role, each gene's owner, and each
rule's place on each axis of the table, which is -1 where it does not speak of that input. A set's gene is
owned by its variable, and any other by its rule.
"""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.genes import Genome, view
from fastci.random import bits, integer, normal, uniform

SHAPE, PEAK, COEFFICIENT, TERM, SWITCH, TIED_SWITCH = range(6)
_HEAD = 3
_REACH = 0.25  # How far beyond the parents a blend may lie, as a share of their distance.
_LONGEST_STEP, _STEP_RANGE = 0.3, 100.0  # Deviations are spread evenly over the logarithms in between.


@helper
def _parts(settings: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    places = _HEAD + 2 * size
    end = places + int(settings[1]) * int(settings[2])
    return settings[_HEAD : _HEAD + size], settings[_HEAD + size : places], settings[places:end]


@helper
def _in_box(places: Floats, inputs: int, rule: int, corner: int, opposite: int) -> bool:
    for axis in range(inputs):
        place, a, b = (
            places[rule * inputs + axis],
            places[corner * inputs + axis],
            places[opposite * inputs + axis],
        )
        if min(place, a, b) >= 0 and not min(a, b) <= place <= max(a, b):
            return False
    return True


@kernel
def exchange_boxes(
    parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
) -> None:
    """Exchange the rules in the box that two random ones span, and blend each variable's sets."""
    roles, owners, places = _parts(settings, genome.size)
    inputs, rules = int(settings[1]), int(settings[2])
    old, new = view(parents, np.float64), view(children, np.float64)
    for row in range(0, len(chosen) - 1, 2):
        own = bits(key, row)
        crossed, corner, opposite = (
            uniform(own, 0) < settings[0],
            integer(own, 1, rules),
            integer(own, 2, rules),
        )
        for gene in range(genome.size):
            a, b, owner = old[chosen[row], gene], old[chosen[row + 1], gene], int(owners[gene])
            if crossed and roles[gene] <= PEAK:
                move = (b - a) * ((1 + 2 * _REACH) * uniform(own, 3 + owner) - _REACH)
                a, b = min(max(a + move, 0.0), 1.0), min(max(b - move, 0.0), 1.0)
            elif crossed and _in_box(places, inputs, owner, corner, opposite):
                a, b = b, a
            new[row, gene], new[row + 1, gene] = a, b


@helper
def _overtakes(x: Floats, gene: int, value: float, roles: Floats, owners: Floats) -> bool:
    before = gene > 0 and roles[gene - 1] == PEAK and owners[gene - 1] == owners[gene]
    after = gene + 1 < len(x) and roles[gene + 1] == PEAK and owners[gene + 1] == owners[gene]
    return (before and value < x[gene - 1]) or (after and value > x[gene + 1])


@helper
def _trade(switches: Floats, rule: int, key: Word) -> None:
    """Exchange a switch with a random one that stands the other way."""
    others = 0
    for switch in switches:
        others += switch != switches[rule]
    left = integer(key, 0, max(others, 1))
    for other in range(len(switches)):
        if switches[other] != switches[rule]:
            if left == 0:
                switches[other], switches[rule] = switches[rule], switches[other]
                return
            left -= 1


@kernel
def step_to_neighbors(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
    """Move numbers a little, replace terms by their neighbors, and turn rules on and off."""
    roles, owners, _ = _parts(settings, genome.size)
    first_switch, high = genome.size - int(settings[2]), view(genome.high, np.float64)
    for row in range(len(genes)):
        x, stream = view(genes[row], np.float64), bits(key, row)
        for gene in range(genome.size):
            if uniform(stream, 2 * gene) >= settings[0]:
                continue
            own, role = bits(stream, 2 * gene + 1), roles[gene]
            if role >= TERM:  # A swarm mutates a point before its whole genes are rounded.
                x[gene] = np.rint(x[gene])
            if role == TERM:
                up = x[gene] == 0 or (x[gene] < high[gene] and uniform(own, 0) < 0.5)
                x[gene] = min(x[gene] + 1, high[gene]) if up else x[gene] - 1
            elif role == SWITCH:
                x[gene] = 1 - x[gene]
            elif role == TIED_SWITCH:
                _trade(x[first_switch:], gene - first_switch, own)
            else:
                deviation = _LONGEST_STEP * math.exp(-math.log(_STEP_RANGE) * uniform(own, 0))
                value = min(max(x[gene] + deviation * normal(own, 1), 0.0), 1.0)
                if role != PEAK or not _overtakes(x, gene, value, roles, owners):
                    x[gene] = value
