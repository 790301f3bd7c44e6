"""Scores of graphs and networks, and mutual information."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fastci.bayes import learn, score
from fastci.bayes.structure import count_dags, local_scores, mutual_information
from tests.bayes.fever import CASES, COMBINATIONS, COUNTS, plain_score
from tests.bayes.networks import book_network, by_enumeration, random_network

SCORES = ["log_likelihood", "k2", "bic", "aic", "bdeu"]


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        ({}, [-188.58965711881, -195.06445361591, -195.49741239779, -191.58965711881, -196.18322623186]),
        (
            {"F": ["G", "M"]},
            [-168.18781483781, -179.79892583471, -182.00332539577, -174.18781483781, -182.58092122353],
        ),
        (
            {"M": ["G"], "F": ["G", "M"]},
            [-168.18781483781, -181.42225110208, -184.30591048876, -175.18781483781, -185.2154260114],
        ),
    ],
)
def test_the_fever_graphs_have_their_scores(parents, expected):
    assert_allclose([score(parents, CASES, kind) for kind in SCORES], expected, rtol=0, atol=1e-9)
    weighted = [score(parents, COMBINATIONS, kind, weights=COUNTS) for kind in SCORES]
    assert_allclose(weighted, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", [*SCORES, 2.5])
@pytest.mark.parametrize("seed", range(4))
def test_local_scores_count_unseen_states_too(kind, seed):
    net = random_network(seed, 8, most_states=5, zeros=0.4)
    frame, weights = net.sample(60, seed=seed), np.random.default_rng(seed).random(60) if seed % 2 else None
    options = {"equivalent_sample_size": 7} if kind == "bdeu" else {}
    found = local_scores(net, frame, kind, weights=weights, **options)
    expected = [plain_score({name: given}, frame, kind, weights, 7) for name, given in net.parents.items()]
    assert_allclose(list(found.values()), expected, atol=1e-10)
    assert score(net.graph, frame, kind, weights=weights, **options) == pytest.approx(sum(expected))


@pytest.mark.parametrize("kind", ["bic", "k2"])
def test_counts_beyond_the_table_of_logarithms(kind):
    net = book_network()
    frame = net.sample(150_000, seed=0)
    assert score(net, frame, kind) == pytest.approx(plain_score(net.parents, frame, kind), rel=1e-13)


def test_a_family_too_large_for_a_table_is_scored():
    cells = np.random.default_rng(0).integers(10, size=(500, 41))
    cells[250:, :40] = cells[:250, :40]
    parents, differing = {"40": [str(i) for i in range(40)]}, (cells[250:, 40] != cells[:250, 40]).sum()
    assert local_scores(parents, cells, "log_likelihood")["40"] == pytest.approx(-2 * math.log(2) * differing)
    assert local_scores(parents, cells, "aic")["40"] == pytest.approx(-9e40)
    expected = 250 * math.log(1 / 110) + (250 - differing) * math.log(2)
    assert local_scores(parents, cells, "k2")["40"] == pytest.approx(expected)


def test_scores_agree_with_pyagrum():
    pyagrum = pytest.importorskip("pyagrum")
    net = book_network()
    learner = pyagrum.BNLearner(frame := net.sample(2000, seed=0))
    learner.useNoPrior()
    for kind, use in {"bic": learner.useScoreBIC, "k2": learner.useScoreK2}.items():
        use()
        expected = [learner.score(name, list(given)) * math.log(2) for name, given in net.parents.items()]
        assert_allclose(list(local_scores(net, frame, kind).values()), expected, rtol=1e-6)


def test_bdeu_agrees_with_pyagrum_where_its_table_of_log_gamma_is_exact():
    """It looks small arguments up in steps of 0.01, so other pseudo-counts put its scores off."""
    pyagrum = pytest.importorskip("pyagrum")
    net = book_network()
    learner = pyagrum.BNLearner(frame := net.sample(2000, seed=0))
    learner.useScoreBD()
    learner.useBDeuPrior(72.0)
    expected = [learner.score(name, list(given)) * math.log(2) for name, given in net.parents.items()]
    assert_allclose(
        list(local_scores(net, frame, "bdeu", equivalent_sample_size=72).values()), expected, 1e-6
    )


def test_bdeu_is_the_probability_of_each_case_given_those_before():
    cells = np.random.default_rng(0).integers([2, 3, 4], size=(200, 3))
    seen, expected = np.full((2, 3, 4), 1 / 24), 0.0
    for a, b, c in cells:
        expected += math.log(seen[a, b, c] / seen[a, b].sum())
        seen[a, b, c] += 1
    assert local_scores({"2": ["0", "1"]}, cells, "bdeu")["2"] == pytest.approx(expected, rel=1e-12)


def test_a_structure_prior_adds_the_log_odds_of_each_arc():
    parents = {"F": ["G", "M"]}
    plain = score(parents, CASES)
    assert score(parents, CASES, structure_prior=0.2) == pytest.approx(plain + 2 * math.log(1 / 4))
    prior = {("G", "F"): 0.9, ("F", "M"): 0.1}
    assert score(parents, CASES, structure_prior=prior) == pytest.approx(plain + math.log(9))


def test_a_graph_stands_for_its_own_nodes():
    assert score(nx.DiGraph([("G", "F")]), CASES) == pytest.approx(score({"F": ["G"]}, CASES[["G", "F"]]))


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_networks_own_tables_give_the_likelihood_of_the_observed_cells(share):
    net, rng = book_network(), np.random.default_rng(0)
    cells = np.where(rng.random((30, 8)) < share, -1, rng.integers(2, size=(30, 8)))
    weights = rng.random(30)
    expected = weights @ [by_enumeration(net, case)[1] for case in cells]
    assert score(net, cells, "log_likelihood", weights=weights, refit=False) == pytest.approx(expected)
    assert score(net, cells, "aic", weights=weights, refit=False) == pytest.approx(
        expected - net.n_parameters
    )


def test_an_impossible_case_has_no_likelihood():
    net = learn(CASES, parents={"F": ["G", "M"]})
    assert score(net, COMBINATIONS, refit=False) == -np.inf
    assert score(net, COMBINATIONS, weights=COUNTS, refit=False) == pytest.approx(-182.00332539577)


def test_missing_cells_are_summed_out():
    frame = pd.concat([CASES, CASES.assign(F=np.nan)])
    expected = -168.18781483781 + score({}, CASES[["G", "M"]], "log_likelihood")
    assert score({"F": ["G", "M"]}, frame, "log_likelihood") == pytest.approx(expected)
    with pytest.raises(ValueError, match="no missing cells"):
        score({}, frame, "k2")
    with pytest.raises(ValueError, match="'F' has missing cells"):
        local_scores({}, frame)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ({"F": ["G"], "G": ["F"]}, {}, "cycle"),
        ({"F": ["X"]}, {}, "'X', which is not a column"),
        ({}, {"score": "mdl"}, "score must be one of"),
        ({}, {"score": -1}, "at least 0"),
        ({}, {"equivalent_sample_size": 2}, "belongs to 'bdeu'"),
        ({}, {"structure_prior": 1}, "below 1"),
        ({}, {"refit": False}, "needs a BayesNet"),
    ],
)
def test_bad_arguments_of_score_are_refused(graph, options, message):
    with pytest.raises(ValueError, match=message):
        score(graph, CASES, **options)


def test_the_fever_cases_have_their_information():
    found = mutual_information(CASES)
    pairs = [found.loc[a, b] for a, b in ("GM", "FG", "MF", "GG")]
    assert_allclose(pairs, [0, 0.082435579580011, 0.098079781885286, math.log(2)], rtol=0, atol=1e-12)


def test_conditional_information_uses_the_cases_that_have_the_pair():
    rng = np.random.default_rng(0)
    frame, weights = book_network().sample(400, seed=0).mask(rng.random((400, 8)) < 0.2), rng.random(400)
    found = mutual_information(frame, ["B", "C"], weights=weights)
    assert list(found) == list("ADEFGH")
    for x, y in ("AE", "HG", "DF"):
        kept = frame[[x, y, "B", "C"]].notna().all(axis=1).to_numpy()
        more, less = (plain_score({x: z}, frame[kept], 0, weights[kept]) for z in (["B", "C", y], ["B", "C"]))
        assert found.loc[x, y] == pytest.approx((more - less) / weights[kept].sum())
    assert np.isnan(mutual_information([[0, -1], [-1, 0]]).iloc[0, 1])


def test_information_given_more_combinations_than_a_float_holds():
    cases = np.zeros((2, 1100), int)
    cases[1, :2] = 1
    states = dict.fromkeys(map(str, range(1100)), (0, 1))
    assert_allclose(mutual_information(cases, list(states)[2:], states=states), math.log(2))


def test_dags_are_counted():
    first = [1, 1, 3, 25, 543, 29281, 3781503, 1138779265, 783702329343, 1213442454842881]
    assert [count_dags(n) for n in range(11)] == [*first, 4175098976430598143]
