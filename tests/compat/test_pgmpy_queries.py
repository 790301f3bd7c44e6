import functools
import gc
import pickle

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("pgmpy")

from pgmpy import inference, models
from pgmpy.factors.discrete import DiscreteFactor, TabularCPD

from benchmarks.bayes.tree import clinic
from fastci.bayes import BayesNet, MarkovNet
from fastci.compat import pgmpy as ours
from fastci.compat.pgmpy import _twin
from tests.bayes.networks import book_network, random_network

close = functools.partial(np.testing.assert_allclose, rtol=1e-10)
ENGINES = "VariableElimination", "BeliefPropagation"
QUIET = {"show_progress": False}


def book():
    return book_network().to_pgmpy()


def ring():
    rng = np.random.default_rng(0)
    states = {name: range(size) for name, size in zip("ABCH", (2, 3, 2, 4))}
    pairs = "AB", "BC", "CH", "HA"
    return MarkovNet(
        states, [(list(p), 3 * rng.random([len(states[n]) for n in p])) for p in pairs]
    ).to_pgmpy()


def both(engine, model):
    return getattr(ours, engine)(model), getattr(inference, engine)(model.copy())


def assert_same(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same(actual[key], expected[key])
        return
    assert type(actual) is DiscreteFactor
    assert actual.state_names == {node: expected.state_names[node] for node in expected.variables}
    close(actual.values, expected.values.transpose([*map(expected.variables.index, actual.variables)]))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("build", "evidence"), [(book, {"H": "s0"}), (ring, {"H": 2}), (book, None)])
def test_queries_give_pgmpys_answers(engine, build, evidence):
    mine, theirs = both(engine, build())
    for variables in ["A"], ["C", "A", "B"]:
        for joint in True, False:
            assert_same(*(each.query(variables, evidence, joint=joint, **QUIET) for each in (mine, theirs)))
        assert mine.query(variables, evidence).variables == variables
        assert mine.map_query(variables, evidence) == theirs.map_query(variables, evidence, **QUIET)


@pytest.mark.parametrize("seed", range(8))
def test_random_queries_give_pgmpys_answers(seed):
    net, rng = clinic() if seed % 2 else random_network(seed, 12), np.random.default_rng(seed)
    mine, theirs = both("VariableElimination", net.to_pgmpy())
    names = rng.permutation(net.variables).tolist()
    variables, evidence = names[:2], net.sample(1, seed=seed).iloc[0][names[2:6]].to_dict()
    assert_same(mine.query(variables, evidence), theirs.query(variables, evidence))
    assert mine.map_query(variables, evidence) == theirs.map_query(variables, evidence, **QUIET)
    close(mine.max_marginal(variables, evidence), theirs.max_marginal(variables, evidence, **QUIET))


def test_the_largest_product_heeds_the_ancestors_of_a_variable_with_one_state():
    net = BayesNet(
        {"a": [0, 1], "b": [0, 1], "only": [0], "c": [0, 1]},
        {"b": ["a"], "only": ["b"], "c": ["a", "only"]},
        {
            "a": [0.5, 0.5],
            "b": [[0.5, 0.5], [0.9, 0.1]],
            "only": [[1], [1]],
            "c": [[[0.8, 0.2]], [[0.3, 0.7]]],
        },
    )
    close(ours.VariableElimination(net.to_pgmpy()).max_marginal(["c"]), 0.63 / (0.4 + 0.63))


@pytest.mark.parametrize("build", [book, ring])
def test_the_other_methods_of_elimination(build):
    mine, theirs = both("VariableElimination", model := build())
    close(mine.max_marginal(), theirs.max_marginal(**QUIET))
    close(mine.max_marginal(["B"]), theirs.max_marginal(["B"], **QUIET))
    assert mine.map_query() == theirs.map_query(**QUIET)
    order = sorted(model.nodes())
    assert mine.induced_width(order) == theirs.induced_width(order)
    assert mine.induced_graph(order).edges == theirs.induced_graph(order).edges
    for each in "MinFill", None, order[1:]:
        assert_same(mine.query(["A"], elimination_order=each), theirs.query(["A"]))
    wider = {"elimination_order": [*order[1:], "of another model"], "show_progress": False}
    assert_same(mine.query(["A"], **wider), theirs.query(["A"], **wider))


@pytest.mark.parametrize("engine", ENGINES)
def test_virtual_evidence_multiplies_and_leaves_no_trace(engine):
    mine, theirs = both(engine, model := book())
    before = mine.query(["A", "E"])
    virtual = [TabularCPD("E", 2, [[0.9], [0.3]], state_names={"E": ["s0", "s1"]})]
    backwards = [TabularCPD("E", 2, [[0.3], [0.9]], state_names={"E": ["s1", "s0"]})]
    expected = theirs.query(["A", "E"], {"H": "s1"}, virtual, **QUIET)
    for each in virtual, backwards, [TabularCPD("E", 2, [[0.9], [0.3]])]:
        assert_same(mine.query(["A", "E"], {"H": "s1"}, each), expected)
    assert_same(mine.query(["A", "E"]), before)
    assert len(model) == 8


@pytest.mark.parametrize(
    "build", [book, ring, lambda: ring().to_junction_tree()], ids=["book", "ring", "tree"]
)
@pytest.mark.parametrize(("method", "fold"), [("calibrate", "marginalize"), ("max_calibrate", "maximize")])
def test_beliefs_are_the_joints_sums_or_maxima(build, method, fold):
    engine = ours.BeliefPropagation(model := build())
    assert engine.get_clique_beliefs() == {}
    getattr(engine, method)()
    factors = [cpd.to_factor() for cpd in model.cpds] if hasattr(model, "cpds") else model.factors
    joint = functools.reduce(DiscreteFactor.__mul__, factors)
    separators = {tuple(set(a) & set(b)): each for (a, b), each in engine.get_sepset_beliefs().items()}
    for nodes, belief in (engine.get_clique_beliefs() | separators).items():
        assert_same(
            belief, getattr(joint, fold)([n for n in joint.variables if n not in nodes], inplace=False)
        )
    assert list(engine.get_clique_beliefs()) == list(engine.get_cliques()) == list(engine.junction_tree)
    assert len(engine.get_sepset_beliefs()) == len(engine.get_cliques()) - 1
    assert engine.junction_tree.check_model()


def test_an_answer_has_all_that_pgmpys_constructor_sets():
    answer = ours.VariableElimination(book()).query(["C", "A"])
    np.testing.assert_equal(
        vars(answer), vars(DiscreteFactor(["C", "A"], [2, 2], answer.values, answer.state_names))
    )
    answer.normalize()


def test_an_engine_follows_its_model():
    engine = ours.VariableElimination(model := book())
    engine.query(["A"]).state_names["A"].reverse()
    model.get_cpds("A").values[:] = 0.25, 0.75
    assert engine.query(["A"]).get_value(A="s0") == 0.25
    model.add_cpds(TabularCPD("A", 2, [[0.5], [0.5]], state_names={"A": ["s0", "s1"]}))
    assert pickle.loads(pickle.dumps(engine)).query(["A"]).get_value(A="s0") == 0.5
    key = id(model)
    assert key in _twin._TWINS
    del engine, model
    gc.collect()
    assert key not in _twin._TWINS


def test_an_engine_follows_tables_of_the_same_numbers_and_refuses_wrong_ones():
    engine = ours.VariableElimination(model := book())
    old = model.get_cpds("E")
    swapped = TabularCPD("E", 2, old.get_values(), old.variables[:0:-1], [2, 2], old.state_names)
    engine.query(["E", "A"], joint=False)
    model.add_cpds(swapped)
    for values in swapped.values.copy(), swapped.values[::-1].copy():
        swapped.values[:] = values
        for joint in True, False:
            expected = inference.VariableElimination(model).query(["E", "A"], joint=joint)
            assert_same(engine.query(["E", "A"], joint=joint), expected)
    swapped.values[:] = 1
    with pytest.raises(ValueError, match="'E' sums to 2"):
        engine.query(["E"])


def test_a_new_engine_sees_arcs_and_names_that_were_edited_in_place():
    ours.VariableElimination(model := book())
    model.get_cpds("H").state_names["H"][:] = "off", "on"
    assert ours.VariableElimination(model).query(["H"]).state_names == {"H": ["off", "on"]}
    model.remove_edge("A", "B")
    with pytest.raises(ValueError, match="not its parents"):
        ours.VariableElimination(model)


def test_columns_that_sum_to_1_only_roughly_are_used_as_they_are():
    model = book()
    for cpd in model.cpds:
        cpd.values *= 1 - 0.009 * np.random.default_rng(0).random(cpd.values.shape)
    mine, theirs = both("VariableElimination", model)
    for variables, evidence in (["E"], None), (["A", "G"], {"D": "s0"}), (["F"], {"C": "s0", "D": "s1"}):
        assert_same(mine.query(variables, evidence), theirs.query(variables, evidence))
    close(mine.max_marginal(["G"]), theirs.max_marginal(["G"], **QUIET))


@pytest.mark.parametrize("limit", ["SMALL_VARIABLES", "SMALL_BYTES"])
def test_marginals_need_no_tree_on_a_large_network(monkeypatch, limit):
    monkeypatch.setattr(_twin, limit, 1)
    mine, theirs = both("VariableElimination", model := book())
    assert_same(*(each.query(["C", "A"], {"H": "s0"}, joint=False) for each in (mine, theirs)))
    assert _twin.twin_of(model).small_tree is None


def test_evidence_may_be_a_row_of_a_table():
    engine = ours.VariableElimination(book())
    assert_same(engine.query(["A"], pd.Series({"H": "s0"})), engine.query(["A"], {"H": "s0"}))


def test_names_may_be_any_hashable_values():
    model = models.DiscreteBayesianNetwork([(1, ("t", 0))])
    states = {1: [1, 0], ("t", 0): [(0, 1), None]}
    model.add_cpds(
        TabularCPD(1, 2, [[0.8], [0.2]], state_names={1: [1, 0]}),
        TabularCPD(("t", 0), 2, [[0.9, 0.4], [0.1, 0.6]], [1], [2], states),
    )
    mine, theirs = both("VariableElimination", model)
    for variables, evidence in ([1], {("t", 0): None}), ([1], {("t", 0): (0, 1)}), ([("t", 0)], {1: 0}):
        assert_same(mine.query(variables, evidence), theirs.query(variables, evidence))
        assert mine.map_query(variables, evidence) == theirs.map_query(variables, evidence, **QUIET)


@pytest.mark.parametrize(
    "arguments",
    [
        {"do": {"B": "s0"}},
        {"do": {"E": "s1"}, "evidence": {"A": "s0"}, "adjustment_set": {"B", "C"}},
        {"evidence": {"A": "s0"}},
        {"do": {"B": "s0"}, "adjustment_set": {"C"}},
        {"do": {"B": "s1"}, "adjustment_set": {"D"}, "inference_algo": "bp"},
    ],
)
def test_causal_queries_give_pgmpys_answers(arguments):
    mine, theirs = both("CausalInference", book())
    assert_same(mine.query(["G"], **arguments), theirs.query(["G"], **arguments, **QUIET))


def test_evidence_counts_under_an_intervention():
    answer = ours.CausalInference(book()).query(["G"], {"B": "s0"}, {"E": "s1"})
    close(answer.values, [0.4, 0.6])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"variables": ["A"], "evidence": {"A": "s0"}}, ValueError, "both variables and evidence"),
        ({"variables": []}, ValueError, "at least one"),
        ({"variables": "A"}, TypeError, "must be a list"),
        ({"variables": ["Z"]}, ValueError, "'Z', which is not a variable"),
        ({"variables": ["A"], "evidence": {"B": 0}}, ValueError, "not a state of 'B'"),
        ({"variables": ["A"], "evidence": {"B": ""}}, KeyError, "^evidence has '', which is not a state"),
        ({"variables": ["A"], "evidence": {"B": pd.NA}}, ValueError, "not a state of 'B'"),
        ({"variables": ["A"], "evidence": {"B": None}}, ValueError, "not a state of 'B'"),
        ({"variables": ["A"], "evidence": {"B": np.nan}}, ValueError, "not a state of 'B'"),
        ({"variables": ["A"], "elimination_order": "best"}, ValueError, "elimination_order"),
        ({"variables": ["A"], "elimination_order": ["A"]}, ValueError, "elimination_order has 'A'"),
        ({"variables": ["A"], "virtual_evidence": [[0.5, 0.5]]}, ValueError, "list of TabularCPDs"),
        (
            {"variables": ["A"], "virtual_evidence": [TabularCPD("B", 2, [[0], [0]])]},
            ValueError,
            "impossible",
        ),
    ],
)
def test_faults_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ours.VariableElimination(book()).query(**arguments)
