"""Learning, sampling, files and separation: few and many rows, columns and states."""

import functools

import numpy as np

from benchmarks.bayes.files import on_file
from benchmarks.bayes.tools import draw_triples
from benchmarks.peers.bayes import constraints, files
from benchmarks.peers.bayes.sampling import bnlearn_alarm
from benchmarks.peers.bayes.search import with_pybnesian
from benchmarks.peers.bayes.tree import ALARM, published
from benchmarks.peers.row import Peer, Row
from benchmarks.peers.shapes import LEVEL

BARLEY, PIGS = "barley.bif.gz", "pigs.bif.gz"
CIRCULATION = ["HR", "CO", "BP"]
SCORE_SHARE = 0.005  # Ties send climbers to different peaks, whose scores differ by less.


def draw(file, rows, columns=slice(None)):
    """The peers refuse a column that has one state."""
    cases = published(file).sample(rows, seed=0)
    cases = cases[columns] if isinstance(columns, list) else cases.iloc[:, columns]
    return cases.apply(lambda column: column.cat.remove_unused_categories()).loc[:, cases.nunique() > 1]


def with_bnlearn(cases):
    import pybnlearn

    return lambda: pybnlearn.hc(cases).arcs


def climbing_row(name, cases, package="pybnesian"):
    def prepare():
        from fastci.bayes import learn

        return functools.partial(learn, cases())

    def check(ours, arcs):
        from fastci.bayes import score

        theirs = {name: [parent for parent, child in arcs if child == name] for name in ours.variables}
        found, expected = score(ours, data := cases()), score(theirs, data)
        assert found >= expected * (1 + SCORE_SHARE), f"the BIC is {found:.0f}, not {expected:.0f}"

    setup = with_pybnesian if package == "pybnesian" else with_bnlearn
    return Row(name, prepare, (Peer(package, lambda: setup(cases()), check, LEVEL, note="fits no tables"),))


def skeleton_row(name, cases):
    def prepare():
        from fastci.bayes.structure import skeleton

        return functools.partial(skeleton, cases())

    def theirs():
        import pybnlearn

        return functools.partial(pybnlearn.pc_stable, cases(), test="mi", alpha=0.05, undirected=True)

    return Row(name, prepare, (Peer("bnlearn-port", theirs, constraints.same_edges, LEVEL),))


def one_case_by_bnlearn():
    import pybnlearn

    return functools.partial(pybnlearn.rbn, bnlearn_alarm(), 1)


def check_possible(*frames):
    net = published(ALARM)
    for frame in frames:
        ((_, case),) = frame.iterrows()
        for name, table in net.tables.items():
            assert table[tuple(net.states[each].index(case[each]) for each in (*net.parents[name], name))] > 0


def small_file_by_fastci():
    from fastci.bayes import read

    return on_file(read, published(ALARM), "bifxml")


def small_file_by_pyagrum():
    import pyagrum

    return on_file(pyagrum.loadBN, published(ALARM), "bifxml")


def separations_in_graph(by_networkx):
    """Both check the graph in each call, as it may have changed."""
    import networkx

    from fastci.bayes import graphs

    triples, dag = draw_triples(net := published(PIGS), 50), networkx.DiGraph(net.graph)
    if by_networkx:
        return lambda: [networkx.is_d_separator(dag, x, y, set(given)) for x, y, given in triples]
    return lambda: [graphs.d_separated(dag, *triple) for triple in triples]


ROWS = (
    climbing_row("climb-100-rows", functools.partial(draw, ALARM, 100)),
    climbing_row("climb-3-columns", functools.partial(draw, ALARM, 1000, CIRCULATION), "bnlearn-port"),
    climbing_row("climb-million", functools.partial(draw, ALARM, 1_000_000, slice(8))),
    climbing_row("climb-barley", functools.partial(draw, BARLEY, 5000)),
    climbing_row("climb-wide", functools.partial(draw, PIGS, 1000, slice(200))),
    skeleton_row("pc-3-columns", functools.partial(draw, ALARM, 1000, CIRCULATION)),
    skeleton_row("pc-barley", functools.partial(draw, BARLEY, 5000)),
    Row(
        "sample-one",
        lambda: functools.partial(published(ALARM).sample, 1, seed=0),
        (Peer("bnlearn-port", one_case_by_bnlearn, check_possible, LEVEL),),
    ),
    Row("read-small", small_file_by_fastci, (Peer("pyagrum", small_file_by_pyagrum, files.check),)),
    Row(
        "separation-graph",
        functools.partial(separations_in_graph, False),
        (Peer("networkx", functools.partial(separations_in_graph, True), np.testing.assert_equal),),
    ),
)
