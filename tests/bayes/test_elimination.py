"""One-off queries: posteriors, joints, the evidence's probability and the most probable states."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.bayes.elimination import draw_queries
from benchmarks.bayes.tree import clinic
from fastci.bayes import BayesNet, MarkovNet, _elimination, read
from fastci.bayes._elimination import engine
from fastci.bayes._triangulation import elimination_order
from tests.bayes.networks import book_network, from_tables, grid, random_network
from tests.interrupts import ended_by_ctrl_c


def random_markov(seed, variables, *, zeros=0.0, least_power=0):
    """Return a network with repeated factors, constants, and variables that are in no factor."""
    rng = np.random.default_rng(seed)
    sizes, factors = rng.integers(1, 4, variables), []
    for _ in range(rng.integers(variables + 2)):
        scope = rng.permutation(variables)[: rng.integers(4)]
        shape = tuple(sizes[scope])
        powers = least_power * (rng.random(shape) - 0.5) * 2
        values = 3 * rng.random(shape) * 10.0**powers * (rng.random(shape) >= zeros)
        factors += [([f"v{i}" for i in scope], values)] * rng.integers(1, 3)
    return MarkovNet({f"v{i}": [f"s{k}" for k in range(size)] for i, size in enumerate(sizes)}, factors)


def log_joint(net, evidence, likelihoods):
    """Return the logarithm of the product of all tables and all evidence, with an axis for each variable."""
    codes = dict(zip(net.variables, np.indices([len(states) for states in net.states.values()])))
    tables = [*net._factors(), *(((name,), np.array(vector)) for name, vector in likelihoods.items())]
    tables += [((name,), np.array(net.states[name]) == state) for name, state in evidence.items()]
    total = np.zeros(codes[net.variables[0]].shape)
    with np.errstate(divide="ignore"):
        for names, values in tables:
            total = total + np.log(values[tuple(codes[name] for name in names)], dtype=float)
    return total


def onto(net, joint, names, reduce=np.logaddexp.reduce):
    moved = np.moveaxis(joint, [net.variables.index(name) for name in names], range(len(names)))
    return reduce(moved.reshape(*moved.shape[: len(names)], -1), axis=-1)


def check_against_the_joint(net, rng):
    def some(most):
        return rng.permutation(net.variables)[: rng.integers(most + 1)].tolist()

    evidence = {name: rng.choice(net.states[name]) for name in some(4)}
    sizes = {name: len(net.states[name]) for name in some(2)}
    likelihoods = {name: 3 * rng.random(size) * (rng.random(size) > 0.2) for name, size in sizes.items()}
    joint, names, order = log_joint(net, evidence, likelihoods), some(4), some(8) or None
    total, given = onto(net, joint, []), {"evidence": evidence, "likelihoods": likelihoods}
    assert net.log_evidence(**given) == pytest.approx(total, abs=1e-10)
    if total == -np.inf:
        for query, asked in (net.query, net.variables[0]), (net.joint, names), (net.most_probable, names):
            with pytest.raises(ValueError, match="impossible"):
                query(asked, **given)
        return
    for name in net.variables:
        assert_allclose(net.query(name, **given), np.exp(onto(net, joint, [name]) - total), atol=1e-11)
    table = net.joint(names, order=order, **given)
    assert table.variables == tuple(names)
    assert_allclose(table.values, np.exp(onto(net, joint, names) - total), atol=1e-11, strict=True)
    for asked in names, None:
        best, summed = (
            net.most_probable(asked, **given),
            onto(net, joint, net.variables if asked is None else asked),
        )
        assert best.log_probability == pytest.approx(summed.max(), abs=1e-10)
        codes = tuple(net.states[name].index(state) for name, state in best.states.items())
        assert summed[codes] == pytest.approx(summed.max(), abs=1e-10)
    if isinstance(net, MarkovNet):
        most = np.exp((logs := onto(net, joint, names, np.max)) - logs.max())
        assert_allclose(_elimination.max_joint(net, names, **given), most / most.sum(), atol=1e-11)


@pytest.mark.parametrize("make", [random_network, random_markov])
@pytest.mark.parametrize(("zeros", "least_power"), [(0, 0), (0.15, 0), (0.5, 0), (0.1, -300)])
def test_all_queries_match_the_full_joint(make, zeros, least_power):
    for seed in range(60):
        net, rng = make(seed, 1 + seed % 9, zeros=zeros, least_power=least_power), np.random.default_rng(seed)
        for _ in range(3):
            check_against_the_joint(net, rng)


@pytest.mark.parametrize("least_power", [0, -300])
def test_large_tables_and_pauses(monkeypatch, least_power):
    monkeypatch.setattr(engine, "SLICE_ENTRIES", 1)
    monkeypatch.setattr(engine, "FEW_ENTRIES", 100)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        sizes = dict(zip("abcdefg", [600, 2, 3, 2, 2, 3, 2] if seed == 0 else rng.integers(4, 7, 7)))
        factors = {
            pair: 10.0 ** (rng.random([sizes[name] for name in pair]) * (least_power - 1))
            for pair in itertools.combinations(sizes, 2)
        }
        states = {name: [f"s{k}" for k in range(size)] for name, size in sizes.items()}
        check_against_the_joint(MarkovNet(states, factors), rng)


def test_the_network_of_chapter_26():
    net = book_network()
    assert_allclose(net.query("C"), [0.46, 0.54])
    assert math.exp(net.log_evidence({"H": "s0"})) == pytest.approx(net.query("H")[0])
    assert_allclose(net.joint(["B", "A"]).values, [[0.12, 0.04], [0.48, 0.36]])
    assert net.log_evidence() == 0


def test_the_most_probable_state_of_one_variable_sums_over_the_others():
    net = from_tables({"a": ("", [0.4, 0.6]), "b": ("a", [[1.0, 0.0], [0.45, 0.55]])})
    assert net.most_probable().states == {"a": "s0", "b": "s0"}
    assert net.most_probable("a").states == {"a": "s1"}
    assert net.most_probable("a").log_probability == pytest.approx(math.log(0.6))


def test_likelihoods_multiply_and_observed_targets_are_certain():
    net = from_tables({"a": ("", [0.2, 0.8]), "b": ("a", [[0.9, 0.1], [0.5, 0.5]])})
    assert_allclose(net.query("a", likelihoods={"a": [4, 1]}), [0.5, 0.5])
    assert net.log_evidence(likelihoods={"a": [4, 1]}) == pytest.approx(math.log(1.6))
    assert_array_equal(net.query("b", {"b": "s1"}), [0, 1])
    assert_allclose(net.joint(["b", "a"], {"a": "s0"}).values, [[0.9, 0], [0.1, 0]])
    assert net.most_probable(["b"], {"b": "s1"}).states == {"b": "s1"}


def test_impossible_evidence_is_found_far_from_the_target():
    copy = np.eye(2)
    net = from_tables({"t": ("", [0.5, 0.5]), "a": ("", [0.5, 0.5]), "b": ("a", copy), "c": ("a", copy)})
    assert_array_equal(net.query("t", {"b": "s0", "c": "s0"}), [0.5, 0.5])
    for kind in dict, pd.Series:
        with pytest.raises(ValueError, match=r"impossible.*'b': 's0', 'c': 's1'"):
            net.query("t", kind({"b": "s0", "c": "s1"}))
    with pytest.raises(ValueError, match=r"impossible.*likelihoods"):
        net.query("t", {"b": "s0"}, likelihoods={"c": [0, 1]})


def star(children):
    """Half of the evidence all but rules out the hub's second state, and the rest brings it back."""
    families = {f"c{i}": (["hub"], [[0.99, 0.01], [0.01, 0.99]]) for i in range(children)}
    evidence = {name: f"s{2 * i // children}" for i, name in enumerate(families)}
    return from_tables({"hub": ("", [0.3, 0.7]), **families}), evidence


def test_thousands_of_observations_do_not_underflow():
    net, evidence = star(5000)
    assert_allclose(net.query("hub", evidence), [0.3, 0.7], atol=1e-9)
    assert net.log_evidence(evidence) == pytest.approx(2500 * math.log(0.99 * 0.01), rel=1e-12)
    assert net.most_probable("hub", evidence).states == {"hub": "s1"}
    assert set(net.most_probable().states.values()) == {"s1"}


def test_a_long_chain_needs_memory_for_only_a_few_tables():
    names, step = [f"x{i}" for i in range(3000)], np.array([[5.0, 1.0], [2.0, 4.0]]) * 1e5
    net = MarkovNet(dict.fromkeys(names, range(2)), dict.fromkeys(itertools.pairwise(names), step))
    assert net.log_evidence(max_bytes=400) == pytest.approx(math.log(2) + 2999 * math.log(6e5), rel=1e-12)


def test_extreme_factors_neither_overflow_nor_vanish():
    factors = [("a", [1e308, 5e-324]), ("a", [1e308, 1e308]), ("a", [0, 1e-200])]
    net = MarkovNet({"a": [0, 1]}, factors)
    assert_array_equal(net.query("a"), [0, 1])
    assert net.log_evidence() == pytest.approx(math.log(5e-324) + math.log(1e108))


def test_a_given_order_is_followed():
    names = [f"c{i}" for i in range(18)]
    net = MarkovNet(dict.fromkeys(["hub", *names], range(2)), {("hub", c): [[1, 2], [3, 4]] for c in names})
    expected = net.joint("c0", max_bytes=10_000).values
    assert_allclose(net.joint("c0", order=[*names, "hub"], max_bytes=10_000).values, expected)
    assert_allclose(net.joint("c0", order=["hub"]).values, expected)
    with pytest.raises(fastci.LimitError, match=r"needs [\d.]+ MB, above the limit of 10 kB"):
        net.joint("c0", order=["hub"], max_bytes=10_000)


@pytest.mark.parametrize("side", [30, 60])
def test_only_what_bears_on_a_query_counts_against_the_limit(side):
    net, corner = grid(side), f"{side - 1},{side - 1}"
    assert_allclose(net.query("0,1"), net.tables["0,0"] @ net.tables["0,1"])
    cut = {"0,1": "s0", "1,0": "s1"}
    assert_array_equal(net.query("0,0", cut | {corner: "s0"}), net.query("0,0", cut))
    for query in net.query, net.joint, net.most_probable:
        with pytest.raises(fastci.LimitError, match=r"above the limit.*fastci\.bayes\.approximate"):
            query(corner, max_bytes=1e9)
    with pytest.raises(fastci.LimitError, match="the joint table needs more than an exabyte"):
        net.joint()


def test_a_joint_has_at_most_61_axes():
    names = [f"v{i}" for i in range(70)]
    net = BayesNet(dict.fromkeys(names, ("only",)), {}, dict.fromkeys(names, (1.0,)))
    assert net.joint(names[:61]).values.size == 1
    with pytest.raises(fastci.LimitError, match="70 axes"):
        net.joint()


def test_a_long_elimination_returns_to_python(monkeypatch):
    def interrupt(_, done):
        assert 0 < done < 5000
        raise KeyboardInterrupt

    monkeypatch.setattr(engine, "SLICE_ENTRIES", 1000)
    monkeypatch.setattr(engine, "FEW_ENTRIES", 1000)
    monkeypatch.setattr(engine.Progress, "reach", interrupt)
    with pytest.raises(KeyboardInterrupt):
        grid(10).query("9,9")


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("query", {"target": "Z"}, ValueError, "target names 'Z'"),
        ("query", {"target": ["A", "B"]}, TypeError, "joint"),
        ("query", {"target": "A", "evidence": {"B": 0}}, ValueError, "not a state of 'B'"),
        ("query", {"target": "A", "evidence": ["B"]}, TypeError, "evidence must map"),
        ("query", {"target": "A", "unknown": "skip"}, ValueError, "unknown must be"),
        ("query", {"target": "A", "max_bytes": 0}, ValueError, "max_bytes"),
        ("joint", {"targets": ["A", "A"]}, ValueError, "more than once"),
        ("joint", {"targets": {"A": "s0"}}, TypeError, "as evidence="),
        ("most_probable", {"targets": {"A": "s0"}}, TypeError, "as evidence="),
        ("joint", {"order": ["Z"]}, ValueError, "order names 'Z'"),
        ("joint", {"order": {"A", "B"}}, TypeError, "no order"),
        ("log_evidence", {"likelihoods": {"A": [1, 2, 3]}}, ValueError, "shape"),
        ("log_evidence", {"likelihoods": {"A": [1, -2]}}, ValueError, "negative"),
        ("most_probable", {"targets": ["Z"]}, ValueError, "targets names 'Z'"),
    ],
)
def test_bad_arguments_are_named(method, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(book_network(), method)(**arguments)


def test_a_set_of_variables_gives_the_same_axes_in_every_run():
    assert book_network().joint(set("HBGACE")).variables == tuple("ABCEGH")


def test_unknown_states_may_mean_unobserved():
    net, given = book_network(), {"evidence": {"A": "other", "B": None}, "unknown": "missing"}
    assert_array_equal(net.query("A", **given), net.query("A"))
    assert net.most_probable(**given) == net.most_probable()


@pytest.mark.parametrize("folder", ["bif", "net", "xdsl", "xmlbif", "uai"])
def test_reference_answers(corpus, folder):
    references = json.loads((corpus / "bayes/reference.json").read_text())
    files = [file for file in references if file.startswith(folder)]
    assert files
    for file in files:
        net = read(corpus / "bayes" / file)
        for case in references[file]["cases"]:
            evidence, posteriors = case["evidence"], case["posteriors"]
            if folder == "uai":
                evidence = {
                    net.variables[int(v)]: net.states[net.variables[int(v)]][s] for v, s in evidence.items()
                }
                posteriors = {net.variables[int(v)]: expected for v, expected in posteriors.items()}
            expected = case["log_z" if folder == "uai" else "log_p_evidence"]
            assert net.log_evidence(evidence) == pytest.approx(expected, abs=1e-9), file
            for name in list(posteriors)[:: len(posteriors) // 3 + 1]:
                assert_allclose(net.query(name, evidence), posteriors[name], rtol=0, atol=1e-9, err_msg=file)


def test_answers_agree_with_pgmpy():
    inference, net = pytest.importorskip("pgmpy.inference"), clinic()
    peer = inference.VariableElimination(net.to_pgmpy())
    for targets, evidence in draw_queries(net, 5, targets=3):
        expected = peer.query(targets, evidence, show_progress=False)
        assert_allclose(net.joint(expected.variables, evidence).values, expected.values, atol=1e-12)
        assert net.most_probable(targets, evidence).states == peer.map_query(
            targets, evidence, show_progress=False
        )


@pytest.mark.parametrize("stage", ["order", "plan"])
def test_ctrl_c_while_planning_is_a_keyboard_interrupt(stage):
    names, edges = [f"x{i}" for i in range(5000)], list(itertools.combinations(range(40), 2))
    net = MarkovNet(dict.fromkeys(names, range(2)), dict.fromkeys(itertools.pairwise(names), np.eye(2) + 1))
    work = {"order": lambda: elimination_order(edges, [2] * 40), "plan": lambda: net.most_probable("x0")}[
        stage
    ]
    work()
    for _ in range(3):
        with ended_by_ctrl_c():
            while True:
                work()
