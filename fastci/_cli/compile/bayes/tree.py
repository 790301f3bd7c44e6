"""Junction trees: one case and many, in each number of lanes and both kinds of number."""

import itertools

import numpy as np

from fastci.bayes import BayesNet, JunctionTree, MarkovNet


def _chain(length: int, states: int) -> BayesNet:
    """Each first state is so unlikely that two of them need wide numbers."""
    names, row = [str(i) for i in range(length)], np.r_[1e-200, np.full(states - 1, 1 / (states - 1))]
    tables = {name: np.tile(row, (states, 1)) for name in names} | {"0": row}
    parents = {name: [parent] for parent, name in itertools.pairwise(names)}
    return BayesNet(dict.fromkeys(names, range(states)), parents, tables)


def exercise() -> None:
    for length, states in (2, 2), (200, 50):  # The second is too large for the most lanes.
        tree = JunctionTree(_chain(length, states))
        tree.query({"0": 0, "1": 0})
        tree.query_batch(np.zeros((8, length)))
    tree.as_kernel("0")(np.zeros(length), np.empty(states))
    tree.query_batch(np.zeros((64, length)), "0")  # Long enough to look at what it observes.
    JunctionTree(_chain(2, 500)).query({"0": 1})  # Large enough for an elimination of its own.
    JunctionTree(MarkovNet({"a": [0, 1]}, [("a", [1, 2])])).query(likelihoods={"a": [1, 2]})
