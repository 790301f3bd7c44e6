import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci import plot
from fastci.bayes import BayesNet, JunctionTree, MarkovNet, read
from tests.plot.drawn import drawn, overlaps, texts_of
from tests.plot.models import COAT, RAIN


def paths_of(ax, name):
    return [path.vertices for each in ax.collections if each.get_gid() == name for path in each.get_paths()]


def uniform(parents):
    tables = {name: np.full([2] * (len(given) + 1), 0.5) for name, given in parents.items()}
    return BayesNet(dict.fromkeys(parents, ("no", "yes")), parents, tables)


def check_layout(ax, graph):
    """Boxes are apart and hold their texts, and each edge joins its nodes and touches no other."""
    assert not overlaps(drawn(ax).patches)
    boxes = dict(zip(graph, (each.get_window_extent() for each in ax.patches), strict=True))
    for text in ax.texts:
        assert any(
            box.padded(1).count_contains(text.get_window_extent().corners()) == 4 for box in boxes.values()
        )
    edges = []
    for curve in paths_of(ax, "edges"):
        assert (np.diff(curve[:, 1]) > -1e-9).all()
        points = ax.transData.transform(np.r_[curve[:1] - (0, 0.1), curve, curve[-1:] + (0, 0.8)])
        touched = [name for name, box in boxes.items() if box.count_contains(points)]
        edges.append(tuple(sorted(touched, key=lambda name: -boxes[name].y0)))
    assert len(set(edges)) == len(graph.edges)
    assert all(len(edge) == 2 and graph.has_edge(*edge) for edge in edges)
    assert len(paths_of(ax, "arrows")) == len(edges) * graph.is_directed()


def crossings(ax):
    count = 0
    for a, b in itertools.combinations(paths_of(ax, "edges"), 2):
        y = np.arange(max(a[0, 1], b[0, 1]), min(a[-1, 1], b[-1, 1]), 0.2)
        count += np.count_nonzero(np.diff(np.interp(y, *a.T[::-1]) > np.interp(y, *b.T[::-1])))
    return count


def test_posteriors_are_bars_and_evidence_stands_out():
    ax = plot.network(RAIN, {"wet": "yes"})
    assert texts_of(ax.texts) == ["rain", "no", "42.9%", "yes", "57.1%", "wet = yes"]
    no, yes = (np.ptp(bar[:, 0]) for bar in paths_of(ax, "bars"))
    assert_allclose(no / yes, 3 / 4)
    assert ax.patches[0].get_facecolor() != ax.patches[1].get_facecolor()
    check_layout(ax, RAIN.graph)


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ({"posteriors": False, "evidence": {"rain": None, "wet": "no"}}, ["rain", "wet = no"]),
        ({"posteriors": {"wet": [1e-9, 1 - 1e-9]}}, ["rain", "wet", "no", "<0.1%", "yes", ">99.9%"]),
        ({"variables": "wet", "evidence": {"rain": "yes"}}, ["wet", "no", "20.0%", "yes", "80.0%"]),
        ({"evidence": {"rain": "no", "wet": "no"}}, ["rain = no", "wet = no"]),
    ],
)
def test_what_is_shown_can_be_chosen(options, texts):
    assert texts_of(drawn(plot.network(RAIN, **options)).texts) == texts


def test_of_many_states_the_likeliest_are_shown():
    net = BayesNet({"a": range(8)}, {}, {"a": np.array([1, 30, 2, 20, 3, 14, 15, 15]) / 100})
    texts = texts_of(plot.network(net).texts)
    assert (texts[1::2], texts[-1]) == (["1", "3", "5", "6", "7", "3 others"], "6.0%")


@pytest.mark.parametrize(
    "evidence", [{}, {"sky": "gray"}, {"coat": "take"}, {"rain": "yes", "coat": "leave"}]
)
def test_a_decision_network_follows_the_best_strategy(evidence):
    ax = plot.network(COAT, evidence)
    assert texts_of(ax.texts)[-3:] == ["comfort", "expected", f"{COAT.solve(evidence).expected_utility:.4g}"]
    check_layout(ax, COAT.graph)


def test_a_grid_has_no_crossings():
    pairs = [
        (f"{i}{j}", f"{i + k}{j + 1 - k}") for i, j, k in np.ndindex(4, 4, 2) if max(i + k, j + 1 - k) < 4
    ]
    names = np.random.default_rng(0).permutation(np.unique(pairs)).tolist()
    net = MarkovNet(
        {name: [0, 1] for name in [*names, "alone"]}, [(pair, [[2, 1], [1, 2]]) for pair in pairs]
    )
    check_layout(ax := plot.network(net, posteriors=False), net.graph)
    assert crossings(ax) == 0


@pytest.mark.parametrize("seed", range(3))
def test_random_networks_are_readable_on_axes_of_any_size(pyplot, seed):
    arcs = np.triu(np.random.default_rng(seed).random((12, 12)) < 0.25, 1)
    names = ["n" * (k + 1) for k in range(12)]
    net = uniform({name: [names[k] for k in np.flatnonzero(column)] for name, column in zip(names, arcs.T)})
    ax = plot.network(net, posteriors={"n": [0.5, 0.5]}, ax=pyplot.subplots(figsize=(9, 9))[1])
    ax.figure.set_size_inches(4, 3 + seed)
    check_layout(ax, net.graph)


@pytest.mark.parametrize(("name", "most"), [("asia", 0), ("alarm", 12)])
def test_published_networks_have_few_crossings(corpus, name, most):
    net = read(corpus / "bayes" / "bif" / f"{name}.bif")
    check_layout(ax := plot.network(net), net.graph)
    assert crossings(ax) <= most
    assert min(text.get_fontsize() for text in ax.texts) > 7.5


def test_a_row_of_a_table_is_evidence_as_in_a_query():
    ax = plot.network(RAIN, pd.Series({"rain": None, "wet": "yes"}))
    assert texts_of(ax.texts) == ["rain", "no", "42.9%", "yes", "57.1%", "wet = yes"]
    with pytest.raises(ValueError, match=r"\('no', 'yes'\)$"):  # It has no keyword `unknown` to suggest.
        plot.network(RAIN, {"wet": 1})


def test_what_is_too_large_to_read_is_refused():
    with pytest.raises(fastci.LimitError, match="2,001 nodes"):
        plot.network(uniform({str(k): [] for k in range(2001)}))
    names = [str(k) for k in range(50)]
    factors = [(pair, np.ones((2, 2))) for pair in itertools.combinations(names, 2)]
    with pytest.raises(fastci.LimitError, match="pieces"):
        plot.network(MarkovNet({name: [0, 1] for name in names}, factors), posteriors=False)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.network(JunctionTree(RAIN)), TypeError, "net must be"),
        (lambda: plot.network(RAIN, {"fog": "no"}), ValueError, "evidence names 'fog'"),
        (lambda: plot.network(RAIN, {"wet": "very"}, posteriors=False), ValueError, "not a state of 'wet'"),
        (lambda: plot.network(RAIN, variables=["fog"]), ValueError, "variables names 'fog'"),
        (
            lambda: plot.network(RAIN, posteriors=JunctionTree(RAIN).query_batch([[0, 0]])),
            ValueError,
            "one case",
        ),
    ],
)
def test_wrong_input_is_refused_before_a_figure_opens(pyplot, call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not pyplot.get_fignums()
