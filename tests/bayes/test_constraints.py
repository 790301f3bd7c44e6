"""SGS, PC and MMPC, patterns and their comparison."""

import collections
import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import fastci
from fastci.bayes import Table, learn, read
from fastci.bayes._constraints import skeletons, testers
from fastci.bayes.causal import inductive_causation
from fastci.bayes.independence import chi2_test, g2_test
from fastci.bayes.structure import Pattern, cpdag, equivalent, hamming_distance, pattern, skeleton
from tests.bayes.networks import book_network, from_tables, random_network
from tests.interrupts import ended_by_ctrl_c

METHODS = ["pc", "sgs", "mmpc"]


def random_dag(seed, size, density):
    rng = np.random.default_rng(seed)
    names = [f"v{i}" for i in rng.permutation(size)]
    return {name: [other for other in names[:i] if rng.random() < density] for i, name in enumerate(names)}


def arcs_of(parents):
    return {(parent, name) for name, given in parents.items() for parent in given}


def signature(parents):
    """Equivalent DAGs have the same edges and unshielded colliders."""
    edges = frozenset(map(frozenset, arcs_of(parents)))
    pairs = ((frozenset(pair), name) for name in parents for pair in itertools.combinations(parents[name], 2))
    return edges, frozenset((pair, name) for pair, name in pairs if pair not in edges)


def directions(names, edges):
    """Yield the DAGs with these edges."""
    for flips in itertools.product([1, -1], repeat=len(edges)):
        arcs = [edge[::flip] for edge, flip in zip(edges, flips)]
        if nx.is_directed_acyclic_graph(nx.DiGraph(arcs)):
            yield {name: [tail for tail, head in arcs if head == name] for name in names}


def plain_pc(names, independent):
    near = {name: set(names) - {name} for name in names}
    for size in range(len(names)):
        before = {name: set(others) for name, others in near.items()}
        for x, y in itertools.permutations(names, 2):
            sets = itertools.combinations(sorted(before[x] - {y}), size)
            if y in near[x] and any(independent(x, y, given) for given in sets):
                near[x].remove(y)
                near[y].remove(x)
    return {(x, y) for x in names for y in near[x] if x < y}


def plain_mmpc(names, p_value):
    def weakest(x, y, pool):
        sets = (given for size in range(len(pool) + 1) for given in itertools.combinations(pool, size))
        return max(p_value(x, y, given) for given in sets)

    near = {}
    for x in names:
        grown = []
        while True:
            p, y = min([(weakest(x, y, grown), y) for y in names if y not in [x, *grown]] + [(1, "")])
            if p > 0.05:
                break
            grown.append(y)
        near[x] = {y for y in grown if weakest(x, y, [z for z in grown if z != y]) <= 0.05}
    return {(x, y) for x in names for y in near[x] if x < y and x in near[y]}


def test_patterns_of_all_dags_of_four_variables():
    pairs, classes = list(itertools.combinations("abcd", 2)), collections.defaultdict(list)
    for size in range(7):
        for edges in itertools.combinations(pairs, size):
            for dag in directions("abcd", edges):
                classes[signature(dag)].append(dag)
    assert (sum(map(len, classes.values())), len(classes)) == (543, 185)
    for key, dags in classes.items():
        (found,) = {cpdag(dag) for dag in dags}
        assert set(found.arcs) == set.intersection(*map(arcs_of, dags))
        assert signature(found.dag()) == key


@pytest.mark.parametrize("seed", range(30))
def test_required_arcs_direct_what_all_remaining_dags_share(seed):
    dag = random_dag(seed, 5, 0.7)
    arcs = sorted(arcs_of(dag))
    required = [arcs[i] for i in np.random.default_rng(seed).permutation(len(arcs))[:2]]
    same = [arcs_of(other) for other in directions(dag, arcs) if signature(other) == signature(dag)]
    expected = set.intersection(*(other for other in same if other >= set(required)))
    assert set(pattern(dag, required=required).arcs) == expected
    assert set(pattern(dag, forbidden=[arc[::-1] for arc in required]).arcs) == expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_d_separation_gives_the_true_pattern(method, seed):
    dag = random_dag(seed, 9, 0.35)
    found = pattern(dag, method)
    assert found == cpdag(dag)
    assert signature(found.dag()) == signature(dag)
    graph, edges = nx.DiGraph({name: [] for name in dag}), skeleton(dag, method)
    graph.add_edges_from(arcs_of(dag))
    for x, y in itertools.combinations(dag, 2):
        given = edges.separator(x, y)
        assert edges.graph.has_edge(x, y) if given is None else nx.is_d_separator(graph, x, y, set(given))


@pytest.mark.parametrize("method", METHODS)
def test_the_books_network_from_its_joint_and_from_a_function(method):
    net = book_network()
    assert equivalent(pattern(net.joint(), method), net)
    graph = net.graph
    found = pattern(
        lambda x, y, given: nx.is_d_separator(graph, x, y, set(given)), method, variables=net.variables
    )
    assert found == cpdag(net) == pattern(net, method) == pattern(graph, method)


def test_sgs_finds_a_separator_that_pc_cannot():
    values = np.zeros((2, 2, 2))
    values[..., 0], values[..., 1] = [[4, 2], [2, 1]], [[1, 2], [2, 4]]
    joint = Table(dict.fromkeys("xyz", (0, 1)), values)
    assert skeleton(joint, "sgs").separator("y", "x") == ("z",)

    def oracle(x, y, given):
        return "z" in (x, y) or given == ("z",)

    assert skeleton(oracle, "sgs", variables=list("xyz")).edges == ()
    assert skeleton(oracle, "pc", variables=list("xyz")).edges == (("x", "y"),)


@pytest.mark.parametrize("seed", range(4))
def test_skeletons_on_data_match_the_plain_algorithms(seed):
    frame = random_network(seed, 7, zeros=0.1).sample(400, seed=seed)
    frame = frame.mask(np.random.default_rng(seed).random(frame.shape) < 0.05 * (seed % 2))
    weights, names = np.arange(400) % 3 if seed > 1 else None, sorted(frame)
    test, options = (chi2_test, {"test": "chi2"}) if seed == 3 else (g2_test, {})
    known = {}

    def p_value(x, y, given):
        if (key := (frozenset((x, y)), frozenset(given))) not in known:
            known[key] = test(frame, x, y, given, weights=weights).p_value
        return known[key]

    found = {m: skeleton(frame, m, rows_per_dof=0, weights=weights, **options) for m in METHODS}
    assert set(found["pc"].edges) == plain_pc(names, lambda *statement: p_value(*statement) > 0.05)
    assert set(found["mmpc"].edges) == plain_mmpc(names, p_value)
    for method, each in found.items():
        assert skeleton(p_value, method, variables=names).edges == each.edges
        for x, y in set(itertools.combinations(names, 2)) - set(each.edges):
            assert p_value(x, y, each.separator(x, y)) > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_a_large_sample_gives_the_true_pattern(method):
    noisy = [[0.85, 0.15], [0.2, 0.8]]
    both = [[[0.9, 0.1], [0.5, 0.5]], [[0.4, 0.6], [0.1, 0.9]]]
    net = from_tables(
        {
            "a": ("", [0.5, 0.5]),
            "b": ("a", noisy),
            "c": ("", [0.4, 0.6]),
            "d": ("bc", both),
            "e": ("d", noisy),
        }
    )
    data = net.sample(20_000, seed=0)
    assert pattern(data, method, alpha=0.001) == cpdag(net)
    assert equivalent(learn(data, method=method.replace("mmpc", "mmhc"), alpha=0.001), net)


@pytest.mark.parametrize("method", ["pc", "mmpc"])
@pytest.mark.parametrize("seed", range(3))
def test_columns_threads_and_pauses_change_nothing(method, seed, monkeypatch):
    frame = random_network(seed, 25).sample(3000, seed=seed)

    def answers(data):
        found, edges = pattern(data, method, alpha=0.2), skeleton(data, method, alpha=0.2)
        separators = [edges.separator(*pair) for pair in itertools.combinations(frame, 2)]
        return found.arcs, found.edges, found.dag(), separators

    with fastci.set_options(threads=1):
        expected = answers(frame)
    monkeypatch.setattr(testers, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(testers, "pass_seconds", lambda cases: 1.0)
    with fastci.set_options(threads=2 + seed):
        assert answers(frame.sample(frac=1, axis=1, random_state=seed)) == expected


@pytest.mark.parametrize("seed", range(40))
def test_conflicting_tests_make_no_cycle_and_break_no_constraint(seed):
    names, rng = list("abcdefg"), np.random.default_rng(seed)
    required = [("a", "b"), ("b", "c")]
    forbidden = [
        arc for arc in itertools.permutations(names, 2) if rng.random() < 0.3 and arc not in required
    ]
    found = pattern(
        lambda *_: rng.random() < 0.07,
        METHODS[seed % 3],
        variables=names,
        required=required,
        forbidden=forbidden,
    )
    arcs = arcs_of(found.dag())
    assert nx.is_directed_acyclic_graph(nx.DiGraph(list(arcs)))
    assert arcs >= {*required, *found.arcs}
    assert arcs.isdisjoint(forbidden)
    assert len(arcs) == len(found.arcs) + len(found.edges)


def test_a_pair_forbidden_both_ways_still_tells_its_collider():
    found = pattern({"a": [], "b": [], "c": ["a", "b"]}, forbidden=[("a", "b"), ("b", "a")])
    assert found.arcs == (("a", "c"), ("b", "c"))


def test_a_chordless_cycle_is_completed_with_one_collider():
    parents = Pattern(list("abcd"), edges=[tuple(edge) for edge in ("ab", "bc", "cd", "da")]).dag()
    assert sorted(map(len, parents.values())) == [0, 1, 1, 2]


@pytest.mark.parametrize("method", METHODS)
def test_max_given_limits_the_sets(method):
    diamond = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"]}
    assert [len(skeleton(diamond, method, max_given=size).edges) for size in (0, 1, 2, 9)] == [6, 5, 4, 4]


def test_sgs_makes_no_tests_that_are_too_sparse():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(300, 9)), columns=list("abcdefghi")).assign(b=lambda f: f.a)
    assert ("a", "b") in skeleton(frame, "sgs").edges
    assert ("a", "b") not in skeleton(frame, "sgs", rows_per_dof=0).edges


@pytest.mark.parametrize("method", METHODS)
def test_one_variable_and_one_state(method):
    assert pattern({"a": [0, 1]}, method).dag() == {"a": ()}
    assert skeleton({"a": [0, 1] * 20, "b": [0, 1] * 20, "c": [7] * 40}, method).edges == (("a", "b"),)


@pytest.mark.parametrize("method", ["pc", "mmpc"])
def test_a_test_that_gaps_leave_too_few_cases_is_not_made(method):
    x = [0, 1] * 100
    surveys = {"x": x + x, "y": x + [None] * 200, "z": [None] * 200 + x}
    assert skeleton(surveys, method).edges == (("x", "y"), ("x", "z"))
    surveys["z"][:4] = x[:4]
    assert {("x", "y"), ("x", "z")} <= set(skeleton(surveys, method, rows_per_dof=5).edges)


@pytest.mark.parametrize("method", ["pc", "mmpc"])
def test_a_hub_is_refused_unless_max_given_is_set(method, monkeypatch):
    monkeypatch.setattr(skeletons, "MOST_SUBSETS", 20)
    options = {"method": method, "variables": list("abcdefghi")}

    def star(x, y, given):
        return "a" in given

    with pytest.raises(fastci.LimitError, match=r"'a' still has \d or more neighbors.*pass max_given=\d"):
        skeleton(star, **options)
    assert len(skeleton(star, max_given=9, **options).edges) == 8


def test_a_hub_whose_tests_are_all_too_sparse_is_not_refused(monkeypatch):
    monkeypatch.setattr(skeletons, "MOST_SUBSETS", 10)
    hub = np.arange(640) % 128
    data = {"hub": hub} | {f"bit{i}": hub >> i & 1 for i in range(7)}
    assert len(skeleton(data, rows_per_dof=5).edges) == 7


def test_a_collider_needs_its_ends_to_become_dependent():
    def apart(x, y, given):
        return {x, y} == {"a", "c"}

    assert pattern(apart, variables=list("abc")).arcs == ()
    assert len(pattern(lambda x, y, z: apart(x, y, z) and not z, variables=list("abc")).arcs) == 2


def test_a_mapping_of_parents_may_leave_out_the_roots():
    assert pattern({"c": ["a", "b"]}).arcs == (("a", "c"), ("b", "c"))
    assert skeleton({"b": ["a"], "c": ["b"]}).edges == (("a", "b"), ("b", "c"))
    assert skeleton({"a": ["a", "b"] * 9, "b": ["b", "a"] * 9}).edges == (("a", "b"),)


@pytest.mark.parametrize("find", [skeleton, pattern, inductive_causation])
def test_graphs_are_equal_in_any_order_of_their_variables(find):
    dag = {"a": [], "b": [], "c": ["a", "b"]}
    assert len({find(dag), find(dict(reversed(dag.items())))}) == 1
    assert find(dag) not in [find(dag | {"d": []}), find(dag | {"b": ["a"]}), dag]


@pytest.mark.parametrize("seed", range(6))
def test_sgs_on_a_graph_is_sgs_on_its_separations(seed):
    dag = random_dag(seed, 8, 0.4)
    graph, hidden = nx.DiGraph(dag).reverse(), list(dag)[:2]

    def apart(x, y, given):
        return nx.is_d_separator(graph, x, y, set(given))

    for most in None, 1:
        found = skeleton(dag, "sgs", hidden=hidden, max_given=most)
        assert found == skeleton(apart, "sgs", variables=dag, hidden=hidden, max_given=most)
        for x, y in nx.non_edges(found.graph):
            assert nx.is_minimal_d_separator(graph, x, y, set(found.separator(x, y)))


def test_hidden_columns_are_left_out():
    data = {"a": [0, 1] * 20, "b": [0, 1] * 20, "c": [0, 1] * 20}
    assert skeleton(data, hidden=iter("c")).variables == ("a", "b")
    assert skeleton(data, hidden="c").edges == skeleton(data, variables=["b", "a"]).edges == (("a", "b"),)


def test_hamming_distance_counts_each_pair_once():
    first = Pattern(list("abcde"), [("a", "b"), ("b", "c"), ("c", "d")], [("d", "e")])
    second = Pattern(list("edcba"), [("b", "a"), ("a", "e")], [("b", "c"), ("e", "d")])
    assert hamming_distance(first, second) == hamming_distance(second, first) == 4
    assert set(second.graph.edges) == {tuple(arc) for arc in ("ba", "ae", "bc", "cb", "de", "ed")}
    with pytest.raises(ValueError, match="only one has 'c'"):
        hamming_distance(first, {"a": ["b"]})


def test_a_hub_of_thousands():
    dag = {"hub": ["p", "q"]} | {f"leaf{i}": ["hub"] for i in range(3000)}
    assert len(cpdag(dag).arcs) == 3002
    assert len(arcs_of(cpdag(dag | {"hub": []}).dag())) == 3000


def test_ctrl_c_ends_a_search():
    same = np.arange(20_000) % 2
    frame = pd.DataFrame({f"v{i}": same ^ (np.random.default_rng(i).random(20_000) < 0.2) for i in range(60)})
    skeleton(frame, max_given=0)
    with ended_by_ctrl_c():
        skeleton(frame, max_given=10)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "fci"}, ValueError, "method must be one of"),
        ({"test": "t"}, ValueError, "test must be one of"),
        ({"alpha": 0}, ValueError, "alpha must be positive"),
        ({"alpha": 1}, ValueError, "alpha must be below 1"),
        ({"max_given": -1}, ValueError, "max_given must be at least 0"),
        ({"rows_per_dof": -1}, ValueError, "rows_per_dof must be at least 0"),
        ({"required": ("a", "b")}, TypeError, "list of pairs"),
        ({"required": [("a", "z")]}, ValueError, "required names 'z'"),
        ({"forbidden": [("a", "a")]}, ValueError, "joins 'a' to itself"),
        ({"required": [("a", "b"), ("b", "a")]}, ValueError, "make a cycle"),
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, ValueError, "both required and forbidden"),
        ({"hidden": ["z"]}, ValueError, "hidden names 'z'"),
        ({"hidden": ["a", "b"]}, ValueError, "at least 1 variable"),
        ({"source": {"a": []}, "weights": [1]}, ValueError, "go with data"),
        ({"source": nx.DiGraph([(1, 2)])}, TypeError, "must be strings"),
        ({"source": nx.Graph([("a", "b")])}, TypeError, "must be directed"),
        ({"source": print}, ValueError, "variables must be given"),
        ({"source": lambda *_: None, "variables": ["a", "b"]}, TypeError, "the oracle's answer"),
        ({"source": np.eye(21), "method": "sgs", "rows_per_dof": 0}, fastci.LimitError, "pass max_given=9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        pattern(**{"source": {"a": [0, 1], "b": [0, 1]}} | options)


@pytest.mark.parametrize(
    ("arcs", "edges", "message"),
    [(["ab", "bc", "ca"], [], "cycle"), (["ab"], ["ba"], "more than once"), ([], ["az"], "names 'z'")],
)
def test_bad_patterns_are_refused(arcs, edges, message):
    with pytest.raises(ValueError, match=message):
        Pattern(list("abc"), map(tuple, arcs), map(tuple, edges))


def test_alarm_has_four_reversible_arcs(corpus):
    net = read(corpus / "bayes/bif/alarm.bif")
    found = pattern(net)
    assert found == cpdag(net) == pattern(net, "sgs") == pattern(net, "mmpc")
    assert (len(found.arcs), len(found.edges)) == (42, 4)


@pytest.mark.parametrize(("test", "theirs"), [("g2", "mi"), ("chi2", "x2")])
def test_the_skeleton_is_bnlearns(corpus, test, theirs):
    bnlearn = pytest.importorskip("pybnlearn")
    data = read(corpus / "bayes/bif/alarm.bif").sample(3000, seed=1)
    arcs = bnlearn.pc_stable(data, test=theirs, alpha=0.05, undirected=True).arcs
    assert set(skeleton(data, test=test).edges) == {tuple(sorted(arc)) for arc in arcs}
