"""Inductive causation, the do operator and adjustment."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.bayes import BayesNet, Table, causal
from fastci.bayes.causal import CausalGraph
from tests.bayes.networks import from_tables, random_network

STATES = {"A": ["old", "young"], "C": ["no", "yes"], "H": ["no", "yes"]}
SEAMEN = Table(STATES, [[[8, 2], [21, 9]], [[12, 18], [3, 7]]])
PARENTS = {"A": [], "C": ["A"], "H": ["A", "C"]}
SCURVY = BayesNet(
    STATES, PARENTS, {n: SEAMEN.marginal([*p, n]).conditional(p).values for n, p in PARENTS.items()}
)


def pairs(text):
    return [tuple(pair) for pair in text.split()]


def as_rows(table):
    rows = pd.DataFrame(itertools.product(*table.states.values()), columns=table.variables)
    return rows.assign(n=table.values.ravel())


def subsets(items):
    return [part for size in range(len(items) + 1) for part in itertools.combinations(sorted(items), size)]


def test_figure_30_2():
    expected = CausalGraph(list("ABCD"), marked=pairs("CD"), unmarked=pairs("AC BC"))
    assert causal.inductive_causation({"A": [], "B": [], "C": ["A", "B"], "D": ["C"]}) == expected
    told = {("A", "B", ()), ("A", "D", ("C",)), ("B", "D", ("C",))}
    found = causal.inductive_causation(lambda x, y, z: (*sorted((x, y)), z) in told, variables=list("ABCD"))
    assert found == expected


@pytest.mark.parametrize(
    ("arcs", "expected"),
    [
        ("ab bc", {"undirected": "ab bc"}),
        ("ab hb hc dc", {"unmarked": "ab dc", "bidirected": "bc"}),
        ("ac bc cd de ce", {"unmarked": "ac bc", "marked": "cd ce", "undirected": "de"}),
        ("ac bc cd ad", {"unmarked": "ac bc ad", "marked": "cd"}),
        ("ab hb hc dc ce", {"unmarked": "ab dc", "bidirected": "bc", "marked": "ce"}),
    ],
)
def test_each_kind_of_edge(arcs, expected):
    graph = nx.DiGraph(pairs(arcs))
    found = causal.inductive_causation(graph, hidden={"h"} & set(graph))
    assert found == CausalGraph(found.variables, **{kind: pairs(text) for kind, text in expected.items()})


@pytest.mark.parametrize("seed", range(25))
def test_arrowheads_and_marks_are_true_when_nothing_is_hidden(seed):
    graph = random_network(seed, 8).graph
    found = causal.inductive_causation(graph)
    assert set(found.marked + found.unmarked) <= set(graph.edges)
    assert len(found.marked + found.unmarked + found.undirected) == len(graph.edges)


@pytest.mark.parametrize("method", ["sgs", "pc"])
def test_a_hidden_cause_is_found_in_data_and_in_a_joint(method):
    coin, both = ("", [0.5, 0.5]), [[[0.9, 0.1], [0.5, 0.5]], [[0.4, 0.6], [0.1, 0.9]]]
    net = from_tables({"a": coin, "d": coin, "h": coin, "b": ("ah", both), "c": ("hd", both)})
    expected = CausalGraph(list("adbc"), unmarked=pairs("ab dc"), bidirected=pairs("bc"))
    for source in net.joint(), net.sample(20_000, seed=0):
        assert causal.inductive_causation(source, method, alpha=0.001, hidden="h") == expected


def test_scurvy():
    assert_allclose([SCURVY.query("H", {"C": c})[1] for c in STATES["C"]], [0.5, 0.4], atol=1e-12)
    healed = [
        [causal.effect(SCURVY, "H", {"C": c}, {"A": a})["yes"] for c in STATES["C"]] for a in STATES["A"]
    ]
    assert_allclose(healed, [[0.2, 0.3], [0.6, 0.7]], atol=1e-12)
    assert_allclose([SCURVY.do({"C": c}).query("H")[1] for c in STATES["C"]], [0.4, 0.5], atol=1e-12)
    assert causal.backdoor_sets(SCURVY, "C", "H") == [("A",)]
    for source, options in (SEAMEN, {}), (SCURVY, {}), (as_rows(SEAMEN), {"weights": "n"}):
        found = causal.backdoor_effect(source, "C", "H", "A", **options)
        assert found.variables == ("C", "H")
        assert_allclose(found.values[:, 1], [0.4, 0.5], atol=1e-12)
        assert_allclose(causal.backdoor_effect(source, "C", "H", **options).values[:, 1], [0.5, 0.4])


@pytest.mark.parametrize(
    "policy",
    [
        [0.25, 0.75],
        {"yes": 0.75, "no": 0.25},
        pd.Series({"yes": 0.75, "no": 0.25}),
        Table({"C": ["yes", "no"]}, [0.75, 0.25]),
    ],
)
def test_an_intervention_can_be_a_distribution(policy):
    changed = SCURVY.do({"C": policy})
    assert (changed.parents["C"], SCURVY.parents["C"]) == ((), ("A",))
    assert changed.query("H")[1] == pytest.approx(0.475)


def test_integer_states_are_names_and_an_impossible_state_can_be_set():
    net = BayesNet({"a": [1, 0], "b": [5, 6]}, {"b": ["a"]}, {"a": [1, 0], "b": [[1, 0], [0, 1]]})
    for state in 0, np.array(0), {0: 1}:
        assert_allclose(net.do({"a": state}).query("b"), [0, 1])


@pytest.mark.parametrize(
    ("do", "error", "message"),
    [
        ({"C": "maybe"}, ValueError, "sets 'C' to 'maybe'"),
        ({"C": None}, ValueError, "sets 'C' to None"),
        ({"C": {"maybe": 1}}, ValueError, "'C' names 'maybe'"),
        ({"C": {"yes": 0.5}}, ValueError, "must sum to 1"),
        ({"C": [0.5, 0.1]}, ValueError, "sums to 0.6"),
        ({"C": [1, 0, 0]}, ValueError, "must have shape"),
        ({"Z": "yes"}, ValueError, "names 'Z'"),
        (["C"], TypeError, "must map variables to states"),
    ],
)
def test_bad_interventions_are_named(do, error, message):
    with pytest.raises(error, match=message):
        SCURVY.do(do)


def blocked(graph, source, target, given):
    """Whether `given` blocks every path that starts with an arc into `source`."""

    def is_open(path):
        return all(
            bool(({b} | nx.descendants(graph, b)) & set(given))
            if graph.has_edge(a, b) and graph.has_edge(c, b)
            else b not in given
            for a, b, c in zip(path, path[1:], path[2:])
        )

    paths = nx.all_simple_paths(graph.to_undirected(), source, target)
    return not any(is_open(path) for path in paths if graph.has_edge(path[1], source))


def plain_backdoor(graph, x, y, given):
    return nx.descendants(graph, x).isdisjoint(given) and blocked(graph, x, y, given)


def plain_frontdoor(graph, x, y, mediators):
    cut = graph.edge_subgraph(arc for arc in graph.edges if arc[0] not in mediators).copy()
    cut.add_nodes_from(graph)
    return (
        not nx.has_path(cut, x, y)
        and all(blocked(graph, x, z, ()) and not nx.has_path(graph, z, x) for z in mediators)
        and all(blocked(cut, z, y, [x]) for z in mediators)
    )


@pytest.mark.parametrize(("door", "plain"), [("backdoor", plain_backdoor), ("frontdoor", plain_frontdoor)])
@pytest.mark.parametrize("seed", range(6))
def test_sets_match_the_definition_and_give_the_effect(door, plain, seed):
    net = random_network(seed, 6, most_states=3)
    graph, joint, hidden = net.graph, net.joint(), ["v1"] * (seed % 2)
    is_valid, one, every, effect = (
        getattr(causal, name.format(door)) for name in ("is_{}", "{}_set", "{}_sets", "{}_effect")
    )
    for x, y in itertools.permutations(sorted(set(graph) - set(hidden)), 2):
        sets = subsets(set(graph) - {x, y})
        valid = [each for each in sets if set(each).isdisjoint(hidden) and plain(graph, x, y, each)]
        minimal = [each for each in valid if not any(set(other) < set(each) for other in valid)]
        assert [each for each in sets if is_valid(graph, x, y, each, hidden=hidden)] == valid
        assert every(net, x, y, hidden=hidden) == valid
        assert every(net, x, y, hidden=hidden, minimal=True) == minimal
        assert one(net, x, y, hidden=hidden) in (minimal or [None])
        truth = [net.do({x: state}).query(y) for state in net.states[x]]
        for each in valid:
            assert_allclose(effect(joint, x, y, each).values, truth, atol=1e-12)


def test_the_front_door_past_a_hidden_cause_from_data():
    noisy, both = [[0.8, 0.2], [0.3, 0.7]], [[[0.9, 0.1], [0.5, 0.5]], [[0.4, 0.6], [0.1, 0.9]]]
    net = from_tables({"h": ("", [0.3, 0.7]), "x": ("h", noisy), "m": ("x", noisy), "y": ("mh", both)})
    assert causal.backdoor_set(net, "x", "y", hidden="h") is None
    assert causal.frontdoor_set(net, "x", "y", hidden="h") == ("m",)
    rows = pd.concat([as_rows(net.joint(list("xmy"))), pd.DataFrame({"x": ["s0"], "y": ["s1"], "n": [9]})])
    truth = [net.do({"x": state}).query("y") for state in net.states["x"]]
    assert_allclose(causal.frontdoor_effect(rows, "x", "y", "m", weights="n").values, truth)


def test_sets_of_causes_and_effects():
    coin, noisy = ("", [0.3, 0.7]), [[0.8, 0.2], [0.3, 0.7]]
    both = np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    net = from_tables(
        {"u": coin, "v": coin, "a": ("u", noisy), "b": ("v", noisy), "y": ("au", both), "z": ("bv", both)}
    )
    assert causal.backdoor_set(net, ["a", "b"], ["y", "z"]) == ("u", "v")
    found = causal.backdoor_effect(as_rows(net.joint()), ["b", "a"], ["z", "y"], ["u", "v"], weights="n")
    assert_allclose(found.values[0, 1], causal.effect(net, ["z", "y"], {"b": "s0", "a": "s1"}).values)


def test_a_cause_that_never_occurs_in_a_stratum_is_named():
    table = Table(STATES, [[[8, 2], [21, 9]], [[12, 18], [0, 0]]])
    for source, options in (table, {}), (as_rows(table), {"weights": "n"}):
        with pytest.raises(ValueError, match="C = yes, A = young never occurs"):
            causal.backdoor_effect(source, "C", "H", "A", **options)
    only_old = Table(STATES, [[[8, 2], [21, 9]], [[0, 0], [0, 0]]])
    assert_allclose(causal.backdoor_effect(only_old, "C", "H", "A").values[:, 1], [0.2, 0.3])


def test_a_mediator_that_only_blocks_a_back_door_is_kept():
    graph = nx.DiGraph(pairs("xm my wm wy hx hy"))
    assert causal.frontdoor_set(graph, "x", "y", hidden="h") == ("m", "w")


def test_chains_and_hubs_of_thousands():
    chain = {f"v{i}": [f"v{i - 1}"] for i in range(1, 5000)}
    assert len(causal.frontdoor_set(chain, "v0", "v4999")) == 1
    assert (
        causal.frontdoor_set(chain | {"v1": ["v0", "h"], "y": ["v4999", "h"]}, "v0", "y", hidden="h") is None
    )
    confounded = nx.DiGraph([("x", "y"), ("v4999", "x"), ("v0", "y"), *((p, v) for v, (p,) in chain.items())])
    assert len(causal.backdoor_set(confounded, "x", "y")) == 1
    with pytest.raises(fastci.LimitError):
        causal.backdoor_sets(confounded, "x", "y", max_sets=20)
    names = tuple(sorted(chain))
    assert causal.backdoor_set({"x": names, "y": ["x", *names]}, "x", "y") == names
    assert causal.frontdoor_set(dict.fromkeys(names, ("x",)) | {"y": names}, "x", "y") == names


def test_too_many_sets_are_refused_and_minimal_ones_listed():
    graph = {"x": ["p0", "p1", "p2"], "y": ["x", "q0", "q1", "q2"]} | {f"p{i}": [f"q{i}"] for i in range(3)}
    graph |= {f"idle{i}": [] for i in range(60)}
    assert len(causal.backdoor_sets(graph, "x", "y", minimal=True)) == 8
    with pytest.raises(fastci.LimitError, match="limit of 50; raise max_sets, or pass minimal=True"):
        causal.backdoor_sets(graph, "x", "y", max_sets=50)
    with pytest.raises(ValueError, match="x names 'x', which is hidden"):
        causal.backdoor_set(graph, "x", "y", hidden="x")
