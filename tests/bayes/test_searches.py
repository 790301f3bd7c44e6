"""Searches for a structure, against plain ones and against all graphs."""

import functools
import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastci
from fastci.bayes import learn, read, score
from fastci.bayes._learning import climbing
from fastci.bayes.structure import averaged_graph, bootstrap, hamming_distance, mutual_information
from tests.bayes.fever import CASES, COMBINATIONS, COUNTS, arcs_of, plain_score
from tests.bayes.networks import book_network, from_tables, random_network

SCORES = ["bic", "aic", "k2", "bdeu"]


def sample(seed, variables=6, rows=400):
    return random_network(seed, variables, zeros=0.3).sample(rows, seed=seed)


def scorer(frame, kind):
    """Return the plain score of a set of arcs, which is -inf if they make a cycle."""
    local = functools.cache(lambda child, given: plain_score({child: given}, frame, kind))

    def of(arcs):
        if not nx.is_directed_acyclic_graph(nx.DiGraph(list(arcs))):
            return -np.inf
        return sum(local(name, tuple(sorted(a for a, b in arcs if b == name))) for name in frame)

    return of


def neighbors(arcs, names):
    for arc in itertools.permutations(names, 2):
        yield arcs ^ {arc}
        if arc in arcs:
            yield arcs ^ {arc, arc[::-1]}


def edges_of(graph):
    return set(map(frozenset, arcs_of(graph)))


@pytest.mark.parametrize(("order", "expected"), [("GMF", {"GF", "MF"}), ("FMG", {"FM", "FG", "MG"})])
def test_k2_finds_the_fever_graphs(order, expected):
    assert arcs_of(learn(CASES, "k2", order=list(order))) == set(map(tuple, expected))


def test_k2_tests_its_limit_before_it_adds():
    assert arcs_of(learn(CASES, "k2", max_parents=0)) == set()
    assert arcs_of(learn(CASES, "k2", max_parents=1)) == {("M", "F")}


@pytest.mark.parametrize("seed", range(4))
def test_k2_follows_the_plain_algorithm(seed):
    frame = sample(seed, 7)
    order, of, arcs = (
        np.random.default_rng(seed).permutation(list(frame)).tolist(),
        scorer(frame, "k2"),
        set(),
    )
    for place, child in enumerate(order[1:], 1):
        while of(more := max((arcs | {(other, child)} for other in order[:place]), key=of)) > of(arcs) + 1e-8:
            arcs = more
    assert of(arcs_of(learn(frame, "k2", order=order))) == pytest.approx(of(arcs))


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("seed", range(3))
def test_each_move_is_the_best_and_the_last_is_a_peak(kind, seed):
    frame, arcs = sample(seed), set()
    of = scorer(frame, kind)
    for moves in itertools.count(1):
        best = max(map(of, neighbors(arcs, frame)))
        if best < of(arcs) + 1e-8:
            break
        arcs = arcs_of(learn(frame, score=kind, max_moves=moves))
        assert of(arcs) == pytest.approx(best, abs=1e-8)
    assert arcs_of(learn(frame, score=kind)) == arcs


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("weight", [1, 7.5])
def test_each_move_from_a_full_graph_is_the_best(kind, weight):
    frame, options = sample(1, 5, 1200), {"score": kind, "weights": np.full(1200, weight)}
    arcs = set(itertools.combinations(frame, 2))

    def parents(arcs):
        return {name: [parent for parent, child in arcs if child == name] for name in frame}

    start = parents(arcs)
    for moves in (1, 2, 3):
        legal = [
            each for each in neighbors(arcs, frame) if nx.is_directed_acyclic_graph(nx.DiGraph(list(each)))
        ]
        best = max(score(parents(each), frame, **options) for each in [arcs, *legal])
        arcs = arcs_of(learn(frame, x0=start, max_moves=moves, **options))
        assert score(parents(arcs), frame, **options) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_climb_carries_nothing_out_of_date_from_move_to_move(seed):
    frame, rng = sample(seed, 12, 1000), np.random.default_rng(seed)
    order = rng.permutation(frame.columns).tolist()
    start = stepped = {name: order[max(0, place - 2) : place] for place, name in enumerate(order)}
    for moves in range(1, 40):
        stepped = learn(frame, x0=stepped, max_moves=1).parents
        assert learn(frame, x0=start, max_moves=moves).parents == stepped


def test_fractional_weights_find_the_graph_that_whole_ones_do():
    frame, weights = sample(0, 70, 3000), np.random.default_rng(0).integers(4, size=3000)
    assert (
        learn(frame, score=4, weights=weights).parents == learn(frame, score=2, weights=weights / 2).parents
    )


def test_a_climb_passes_through_families_too_large_to_cross():
    cells = np.random.default_rng(0).integers(60, size=(3000, 4))
    frame = (
        pd.DataFrame(cells, columns=list("abcd")).assign(d=cells[:, :3].sum(axis=1) % 2).astype("category")
    )
    arcs = {"required": [("a", "d"), ("b", "d")], "forbidden": list(itertools.product("abcd", "abc"))}
    assert learn(frame, score=1e-4, **arcs).parents["d"] == ("a", "b", "c")
    assert learn(frame, score=1e-2, **arcs).parents["d"] == ("a", "b")


def test_tied_directions_follow_the_columns():
    assert arcs_of(learn(CASES[["G", "F"]])) == {("G", "F")}
    assert arcs_of(learn(CASES[["F", "G"]], score="bdeu")) == {("F", "G")}


@pytest.mark.parametrize("kind", [*SCORES, "log_likelihood"])
@pytest.mark.parametrize("seed", range(3))
def test_the_exhaustive_search_finds_the_best_of_all_graphs(kind, seed):
    frame = sample(seed + 10, 4, [15, 100, 1000][seed])
    of, pairs = scorer(frame, kind), list(itertools.combinations(frame, 2))
    choices = itertools.product(*([(), [pair], [pair[::-1]]] for pair in pairs))
    scores = {(arcs := frozenset(itertools.chain(*choice))): of(arcs) for choice in choices}
    assert of(arcs_of(learn(frame, "exhaustive", kind))) == pytest.approx(max(scores.values()))
    options = {"required": [pairs[0]], "forbidden": [pairs[1]], "max_parents": 1, "structure_prior": 0.8}
    legal = {
        arcs: value + len(arcs) * np.log(4)
        for arcs, value in scores.items()
        if pairs[0] in arcs and pairs[1] not in arcs and len({child for _, child in arcs}) == len(arcs)
    }
    found = frozenset(arcs_of(learn(frame, "exhaustive", kind, **options)))
    assert legal[found] == pytest.approx(max(legal.values()))


def test_the_exhaustive_search_has_a_limit():
    with pytest.raises(fastci.LimitError, match="21 variables"):
        learn(np.zeros((5, 21)), "exhaustive")


def test_tabu_and_restarts_leave_low_peaks():
    plain, tabu, restarts, best = np.transpose(
        [
            [
                score(learn(frame, **options), frame)
                for options in ({}, {"tabu": 20}, {"restarts": 60, "seed": 0}, {"method": "exhaustive"})
            ]
            for frame in (sample(seed, 10, 2000) for seed in range(8))
        ]
    )
    for better in (tabu, restarts):
        assert ((plain - 1e-6 <= better) & (better <= best + 1e-6)).all()
        assert (better > plain + 1).any()
    assert (best - restarts).sum() < (best - plain).sum() / 4


@pytest.mark.parametrize(
    "options",
    [{}, {"tabu": 9, "restarts": 9}, {"method": "k2"}, {"method": "exhaustive"}, {"method": "mmhc"}],
    ids=str,
)
def test_constraints_are_kept(options):
    frame = book_network().sample(3000, seed=0)
    required, forbidden = {("A", "H"), ("D", "F")}, {("A", "C"), ("C", "A"), ("B", "G")}
    net = learn(frame, required=iter(required), forbidden=forbidden, max_parents=1, seed=0, **options)
    assert required <= arcs_of(net)
    assert not forbidden & arcs_of(net)
    assert max(map(len, net.parents.values())) == 1


def test_a_climb_starts_from_a_given_graph():
    truth = book_network()
    frame = truth.sample(20_000, seed=0)
    assert arcs_of(learn(frame, x0=truth.graph)) == arcs_of(truth)
    assert arcs_of(learn(frame, x0={"A": ["H"]}, max_moves=0)) == {("H", "A")}
    assert frozenset("AH") not in edges_of(learn(frame, x0={"A": ["H"]}, tabu=10))


def test_a_structure_prior_steers_the_climb():
    assert arcs_of(learn(CASES, structure_prior=1e-9)) == set()
    assert arcs_of(learn(CASES[["G", "F"]], structure_prior={("F", "G"): 0.6})) == {("F", "G")}


@pytest.mark.parametrize("method", ["hill_climb", "k2", "exhaustive", "chow_liu", "mmhc", "pc", "sgs"])
def test_weights_count_as_repeated_rows(method):
    repeated, weighted = learn(CASES, method), learn(COMBINATIONS.assign(n=COUNTS), method, weights="n")
    assert weighted.parents == repeated.parents
    assert_allclose(weighted.tables["F"], repeated.tables["F"])


@pytest.mark.parametrize("method", ["hill_climb", "k2", "exhaustive", "chow_liu", "mmhc", "pc"])
def test_one_variable_and_one_row_are_enough(method):
    assert learn({"a": ["x"]}, method).tables["a"].tolist() == [1]


@pytest.mark.parametrize("method", ["mmhc", "pc", "sgs"])
def test_tests_recover_a_collider(method):
    noisy_or = [[[0.9, 0.1], [0.3, 0.7]], [[0.2, 0.8], [0.05, 0.95]]]
    truth = from_tables(
        {"a": ("", [0.5, 0.5]), "b": ("", [0.4, 0.6]), "c": ("ab", noisy_or), "d": ("c", noisy_or[0])}
    )
    assert arcs_of(learn(truth.sample(5000, seed=0), method, alpha=0.01)) == arcs_of(truth)


def test_mmhc_stays_inside_the_skeleton():
    assert arcs_of(learn(CASES, "mmhc", alpha=1e-30)) == set()


def test_the_result_is_the_same_on_the_pool(monkeypatch):
    frame = sample(0, 70, 3000)
    holed, options = (
        frame.iloc[:, :9].mask(np.eye(3000, 9, dtype=bool)),
        {"tabu": 5, "restarts": 2, "seed": 1},
    )
    with fastci.set_options(threads=1):
        expected = learn(frame, **options).parents, learn(holed, **options).parents
    monkeypatch.setattr(climbing, "SHORTEST_BLOCK", 0)
    monkeypatch.setattr("fastci._core.threads.SHORTEST_BLOCK", 1e-7)
    for threads in (2, 5):
        with fastci.set_options(threads=threads):
            assert (learn(frame, **options).parents, learn(holed, **options).parents) == expected


def test_a_climb_may_pause_anywhere(monkeypatch):
    frame, options = sample(0, 9, 3000), {"score": 0.1, "tabu": 5, "restarts": 2, "seed": 1}
    expected = learn(frame, **options).parents
    monkeypatch.setattr(climbing, "SLICE_SECONDS", 0)
    assert learn(frame, **options).parents == expected


def test_chow_liu_finds_the_fever_tree():
    assert arcs_of(learn(CASES, "chow_liu")) == {("G", "F"), ("F", "M")}
    assert arcs_of(learn(CASES, "chow_liu", root="F")) == {("F", "G"), ("F", "M")}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("given", [[], ["v3"]], ids=["chow_liu", "tan"])
def test_trees_have_the_most_information(seed, given):
    frame = sample(seed, 12)
    net = learn(frame, "tan", target="v3", root="v5") if given else learn(frame, "chow_liu", root="v5")
    information = mutual_information(frame, given)
    tree = net.graph.subgraph(information)
    assert nx.is_arborescence(tree)
    assert net.parents["v5"] == tuple(given)
    assert all(set(given) <= set(net.parents[name]) for name in information)
    best = nx.maximum_spanning_tree(nx.from_pandas_adjacency(information)).size("weight")
    assert sum(information.loc[arc] for arc in tree.edges) == pytest.approx(best)


@pytest.mark.parametrize("kind", ["bic", "bdeu"])
def test_a_penalty_gives_the_best_forest(kind):
    frame = sample(1, 9)
    forest, best = learn(frame, "chow_liu", kind), learn(frame, "exhaustive", kind, max_parents=1)
    assert len(arcs_of(forest)) < 8
    assert score(forest, frame, kind) == pytest.approx(score(best, frame, kind))


def test_naive_bayes_has_the_target_as_the_only_parent():
    net = learn(CASES, "naive_bayes", target="F", prior="k2")
    assert dict(net.parents) == {"G": ("F",), "M": ("F",), "F": ()}
    assert_allclose(net.tables["M"], [[51 / 54, 3 / 54], [31 / 50, 19 / 50]])


@pytest.mark.parametrize("method", ["hill_climb", "k2", "exhaustive", "chow_liu"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_chain_is_found_where_gaps_depend_on_other_cells(method, weighted):
    """Filling the gaps once, or taking them for a state, would join the chain's ends."""
    copy = [[0.9, 0.1], [0.1, 0.9]]
    truth = from_tables({"a": ("", [0.5, 0.5]), "b": ("a", copy), "c": ("b", copy), "d": ("", [0.5, 0.5])})
    frame, weights = truth.sample(5000, seed=0), None
    frame.loc[np.random.default_rng(0).random(5000) < np.where(frame["c"] == "s0", 0.6, 0.1), "b"] = None
    if weighted:
        frame, weights = frame.value_counts(dropna=False).reset_index(), "count"
    net = learn(frame, method, "bic", weights=weights, seed=0)
    assert arcs_of(net) == arcs_of(truth)
    assert_allclose(net.tables["c"], copy, atol=0.02)


def test_alarm_is_nearly_recovered(corpus):
    truth = read(corpus / "bayes/bif/alarm.bif")
    frame = truth.sample(20_000, seed=0)
    assert score(learn(frame), frame) > 1.01 * score(truth, frame)
    assert hamming_distance(learn(frame, restarts=300, seed=0), truth) <= 12


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "ges"}, ValueError, "method must be one of"),
        ({"method": "pc", "tabu": 1}, ValueError, "'pc' cannot honour the option 'tabu'"),
        ({"method": "pc", "score": "best"}, ValueError, "score must be one of"),
        ({"method": "k2", "restarts": 2}, ValueError, "'restarts'"),
        ({"method": "chow_liu", "max_parents": 2}, ValueError, "'max_parents'"),
        ({"method": "chow_liu", "score": "k2"}, ValueError, "directions"),
        ({"method": "tan"}, ValueError, "needs target"),
        ({"method": "tan", "target": "F", "root": "F"}, ValueError, "another variable"),
        ({"method": "naive_bayes", "target": "X"}, ValueError, "target names 'X'"),
        ({"method": "k2", "order": ["G", "F"]}, ValueError, "lacks 'M'"),
        ({"method": "k2", "required": [("F", "G")]}, ValueError, "against the order"),
        ({"method": "k2", "parents": {}}, ValueError, "given parents cannot honour the option 'method'"),
        ({"alpha": 0.1}, ValueError, "'alpha'"),
        ({"max_iter": 5}, ValueError, "'max_iter'"),
        ({"equivalent_sample_size": 5}, ValueError, "belongs to 'bdeu'"),
        ({"patience": 5}, ValueError, "needs a tabu list"),
        ({"n_perturbations": 5}, ValueError, "needs restarts"),
        ({"tabu": -1}, ValueError, "tabu must be at least 0"),
        ({"required": [("G", "F"), ("F", "G")]}, ValueError, "cycle"),
        ({"required": [("G", "G")]}, ValueError, "cycle"),
        ({"required": [("G", "F")], "forbidden": [("G", "F")]}, ValueError, "forbidden arc 'G' -> 'F'"),
        ({"required": [("G", "F")], "max_parents": 0}, ValueError, "max_parents is 0"),
        ({"required": ("G", "F")}, TypeError, "pair"),
        ({"forbidden": [("G", "X")]}, ValueError, "forbidden names 'X'"),
        ({"x0": {"G": ["F"]}, "required": [("G", "F")]}, ValueError, "cycle"),
        ({"x0": {"G": ["F"]}, "forbidden": [("F", "G")]}, ValueError, "x0 has the forbidden arc"),
        ({"parents": {"G": ["H"]}}, ValueError, "a hidden variable needs states"),
        ({"max_bytes": 10}, fastci.LimitError, "max_bytes"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        learn(CASES, **options)


def test_a_hidden_variable_needs_given_parents():
    assert learn(CASES, parents={"F": ["H"]}, states={"H": [0, 1]}, seed=0).variables == tuple("GMFH")
    with pytest.raises(ValueError, match="needs given parents"):
        learn(CASES.assign(H=np.nan), states={"H": [0, 1]})


def test_the_bootstrap_averages_to_the_true_graph():
    truth = book_network()
    frame = truth.sample(20_000, seed=0).assign(lone=0)
    strengths = bootstrap(frame, "k2", "bic", n_resamples=20, seed=0)
    assert strengths["strength"].is_monotonic_decreasing
    assert (strengths["direction"] == 1).all()
    graph = averaged_graph(strengths)
    assert arcs_of(graph) == arcs_of(truth)
    assert list(graph) == list(frame)
    with fastci.set_options(threads=5):
        pd.testing.assert_frame_equal(bootstrap(frame, "k2", "bic", n_resamples=20, seed=0), strengths)


def test_weights_resample_as_repeated_rows_do():
    repeated = bootstrap(CASES, score=9, n_resamples=300, seed=0).set_index(["parent", "child"])
    weighted = bootstrap(COMBINATIONS, score=9, weights=COUNTS, n_resamples=300, seed=0).set_index(
        ["parent", "child"]
    )
    assert 0.2 < repeated["strength"].max() < 0.95
    assert weighted["strength"].sub(repeated["strength"], fill_value=0).abs().max() < 0.12


def test_an_averaged_graph_reverses_its_least_sure_arc_to_avoid_a_cycle():
    strengths = pd.DataFrame(
        {
            "parent": list("abca"),
            "child": list("bcad"),
            "strength": [1, 1, 1, 0.4],
            "direction": [0.9, 0.6, 0.8, 1],
        }
    )
    assert averaged_graph(strengths) == {"a": ("c",), "b": ("a", "c"), "c": (), "d": ()}
    assert arcs_of(averaged_graph(bootstrap({"a": [0, 1]}, n_resamples=2))) == set()


@pytest.mark.parametrize("function", [learn, bootstrap])
def test_an_unknown_keyword_is_refused_whatever_its_value(function):
    with pytest.raises(TypeError, match="unexpected keyword argument 'taboo'"):
        function(CASES, taboo=None)


@pytest.mark.parametrize("method", ["pc", "sgs"])
def test_a_score_has_no_effect_on_a_method_that_uses_none(method):
    data = book_network().sample(500, seed=0)
    assert learn(data, method, "bic").parents == learn(data, method).parents
