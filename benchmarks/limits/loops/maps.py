"""The online map, and recall from stored patterns."""

import functools
import math

import numpy as np

from benchmarks.limits import probes
from benchmarks.neural.hopfield import NEURONS, PATTERNS, memories, prepare_recall
from benchmarks.neural.som import TASKS

_ONLINE = TASKS["som-online"]


def online_multiply_adds():
    return 2 * _ONLINE.rows * _ONLINE.features * math.prod(_ONLINE.shape)


def recall_additions():
    """Fields come from the patterns in the first sweep, and again after it. Later flips add their rows."""
    from fastci.neural import Hopfield

    patterns, states = memories()
    net = Hopfield.from_patterns(patterns)
    later_flips = np.count_nonzero(net.recall(states, max_sweeps=1).states != net.recall(states).states)
    return NEURONS * (2 * PATTERNS * len(states) + later_flips)


LIMITS = (
    probes.Limit(
        "som-online",
        _ONLINE.prepare,
        functools.partial(probes.multiply_adds, np.float32),
        online_multiply_adds,
        "one to measure and one to move each weight in each step",
    ),
    probes.Limit(
        "hopfield-cyclic",
        functools.partial(prepare_recall, "cyclic"),
        probes.short_additions,
        recall_additions,
        "two for each probe, neuron and pattern, and a row of weights for each later flip",
    ),
)
