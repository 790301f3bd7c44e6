"""Propagation stores a vector for each cell and each input of each entry, and a core stores one a cycle."""

import functools

import numpy as np

from benchmarks.bayes.tree import CASES, prepare_batch
from benchmarks.limits.probes import Limit, stores
from benchmarks.peers.bayes.tree import ALARM, published
from fastci.bayes import JunctionTree
from fastci.bayes._tree import layout


def stored_floats():
    """A cell's value and its cleared derivative, a sum for each input of each entry, and the answers."""
    program = JunctionTree(published(ALARM))._engine.program
    entries = np.diff(program.steps[:, layout.FIRST_WEIGHT], append=len(program.weights))
    inputs, answers = entries @ program.steps[:, layout.ARITY], program.variables[:, layout.STATES].sum() + 1
    return CASES * int(2 * program.cells + inputs + answers)


_prepare = functools.partial(prepare_batch, functools.partial(published, ALARM))
LIMITS = (Limit("tree-batch", _prepare, stores, stored_floats, "both passes' stores, and the answers"),)
