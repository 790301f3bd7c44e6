"""Propagation stores a vector for each cell and each input of each entry, and a core stores one a cycle."""

import functools

import numpy as np

from benchmarks.bayes.tree import CASES, prepare_batch
from benchmarks.limits.probes import Limit, Probe
from benchmarks.peers.bayes.tree import ALARM, published
from fastci._core import lanes
from fastci._core.compiler import kernel
from fastci._core.memory import aligned_zeros
from fastci.bayes import JunctionTree
from fastci.bayes._tree import layout

FLOATS, PASSES = 2048, 20_000


@kernel
def _add_in_place(values, passes):
    count = lanes.lane_count(values, 4)
    for _ in range(passes):
        for start in range(0, len(values), count):
            lanes.store(values, start, lanes.load(values, start, count) + 1.0)


def stores():
    call = functools.partial(_add_in_place, aligned_zeros(FLOATS), PASSES)
    return Probe("float64 stores", FLOATS * PASSES, call)


def stored_floats():
    """A cell's value and its cleared derivative, a sum for each input of each entry, and the answers."""
    program = JunctionTree(published(ALARM))._engine.program
    entries = np.diff(program.steps[:, layout.FIRST_WEIGHT], append=len(program.weights))
    inputs, answers = entries @ program.steps[:, layout.ARITY], program.variables[:, layout.STATES].sum() + 1
    return CASES * int(2 * program.cells + inputs + answers)


_prepare = functools.partial(prepare_batch, functools.partial(published, ALARM))
LIMITS = (Limit("tree-batch", _prepare, stores, stored_floats, "both passes' stores, and the answers"),)
