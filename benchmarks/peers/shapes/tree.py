"""Exact inference beside pyAgrum: large cliques, few cases, no evidence, and a tree built for one case."""

import functools

import numpy as np

from benchmarks.bayes.tree import by_name, draw_cases
from benchmarks.peers.bayes.tree import ALARM, published, pyagrum_posteriors, with_pyagrum
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL

ANDES, BARLEY, DIABETES, MUNIN, PATHFINDER = (
    f"{name}.bif.gz" for name in ("andes", "barley", "diabetes", "munin", "pathfinder")
)


@functools.cache
def tree_of(net):
    from fastci.bayes import JunctionTree

    return JunctionTree(net)


def as_batch(net, cases):
    return functools.partial(tree_of(net).query_batch, np.asfortranarray(cases))


def as_frame(net, cases):
    import pandas

    return functools.partial(tree_of(net).query_batch, pandas.DataFrame(by_name(net, cases)))


def as_calls(net, cases):
    tree, named = tree_of(net), by_name(net, cases)
    return lambda: [tree.query(case) for case in named]


def with_new_trees(net, cases):
    from fastci.bayes import JunctionTree

    named = by_name(net, cases)
    return lambda: [JunctionTree(net).query(case) for case in named]


def with_join_trees(net, cases):
    from fastci.bayes.propagation import JoinTree

    named = by_name(net, cases)
    return lambda: [JoinTree(net, case).marginals for case in named]


def same_posteriors(ours, theirs):
    for row, case in enumerate(pyagrum_posteriors(theirs)):
        for name, expected in case.items():
            found = ours[row][name] if isinstance(ours, list) else ours[name][row]
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def row(name, setup, file, rows, peer_rows=None, floor=LEVEL, gaps=False):
    """pyAgrum answers the first `peer_rows` cases, and triangulates anew for each."""

    def prepare(setup, count):
        cases = draw_cases(published(file), rows)[:count]
        if gaps:  # Every other case observes nothing. Were it all, pyAgrum would keep its answers.
            cases[::2] = -1
        return setup(published(file), cases)

    theirs = functools.partial(prepare, with_pyagrum, peer_rows)
    peer = Peer("pyagrum", theirs, same_posteriors, floor, share=(peer_rows or rows) / rows)
    return Row(name, functools.partial(prepare, setup, rows), (peer,))


ROWS = (
    row("tree-barley", as_batch, BARLEY, 17),
    row("tree-barley-call", as_calls, BARLEY, 5),
    row("tree-diabetes", as_batch, DIABETES, 5, 2),
    row("tree-munin-call", as_calls, MUNIN, 2),
    row("tree-pathfinder", as_batch, PATHFINDER, 3),
    row("tree-prior", as_calls, ANDES, 2, gaps=True),
    row("tree-frame", as_frame, ALARM, 1),
    row("tree-first", with_new_trees, ALARM, 4, floor=None),
    row("tree-first-large", with_new_trees, BARLEY, 1, floor=None),
    row("join-munin", with_join_trees, MUNIN, 2),
)
