import numpy as np
import pandas as pd
import pytest

pytest.importorskip("pgmpy")

from pgmpy import inference, sampling
from pgmpy.factors.discrete import State, TabularCPD

import fastci
from fastci.bayes import BayesNet
from fastci.compat import pgmpy as ours
from fastci.compat.pgmpy import _sampling, _twin
from tests.bayes.networks import book_network

pytestmark = pytest.mark.filterwarnings("ignore:::pgmpy")
NET, ROWS = book_network(), 20_000
MODEL = NET.to_pgmpy()
DATA = NET.sample(12, seed=0)[["H", "D", "B"]].astype(str).set_axis(range(12, 0, -1))


def one(name, first, second):
    return [TabularCPD(name, 2, [[first], [second]], state_names={name: ["s0", "s1"]})]


def assert_drawn_from(frame, net, evidence=None, likelihoods=None, weights=None):
    for name in net.variables:
        expected = net.query(name, evidence, likelihoods=likelihoods)[0]
        assert np.average(frame[name] == "s0", weights=weights) == pytest.approx(expected, abs=0.015)


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Also go the ways that are for networks too large for a tree."""

    def refuse(self):
        raise fastci.LimitError("too large")

    if request.param == "large":
        monkeypatch.setattr(_twin.Twin, "tree", property(refuse))
        monkeypatch.setattr(_sampling, "EXACT_BYTES", 1)


def test_predictions_are_pgmpys(any_size):
    gaps = DATA.mask(np.eye(12, 3, dtype=bool))
    for data in DATA, gaps:
        expected = MODEL.predict(data, n_jobs=1)
        actual = ours.predict(MODEL, data)
        assert list(actual.columns[:3]) == ["H", "D", "B"]
        pd.testing.assert_frame_equal(actual, expected, check_like=True, check_index_type=False)
    expected = MODEL.predict_probability(DATA)
    pd.testing.assert_frame_equal(ours.predict_probability(MODEL, DATA), expected, check_like=True)
    assert ours.predict(MODEL, DATA[:0]).shape == (0, 8)
    assert ours.predict_probability(MODEL, DATA[:0]).shape == (0, 10)


def test_predictions_with_options():
    virtual = {"virtual_evidence": one("A", 0.001, 0.9)}
    assert set(ours.predict(MODEL, DATA, inference.BeliefPropagation, **virtual)["A"]) == {"s1"}
    exact = ours.predict(MODEL, DATA)
    pd.testing.assert_frame_equal(
        ours.predict(MODEL, DATA, ours.ApproxInference, seed=0, n_samples=200_000), exact
    )
    pd.testing.assert_frame_equal(
        MODEL.predict(DATA, ours.VariableElimination, n_jobs=1),
        exact,
        check_like=True,
        check_index_type=False,
    )
    drawn = ours.predict(MODEL, pd.DataFrame({"H": ["s0", "s1"] * ROWS}), stochastic=True, seed=0)
    assert_drawn_from(drawn[::2], NET, {"H": "s0"})
    assert_drawn_from(drawn[1::2], NET, {"H": "s1"})


@pytest.mark.parametrize("states", [("x", "y"), (0, 1), (False, True)], ids=["text", "int", "bool"])
def test_an_impossible_row_is_missing_however_it_is_predicted(any_size, states):
    tables = {"a": [0.5, 0.5], "b": np.eye(2), "c": np.eye(2)}
    model = BayesNet(dict.fromkeys("abc", states), {"b": ["a"], "c": ["b"]}, tables).to_pgmpy()
    data = pd.DataFrame({"a": states, "b": [states[1]] * 2})
    for options in {}, {"stochastic": True}, {"show_progress": False}:
        first, second = ours.predict(model, data, **options)["c"]
        assert pd.isna(first)
        assert second == states[1]
    np.testing.assert_equal(ours.predict_probability(model, data).to_numpy(), [[np.nan] * 2, [0, 1]])
    weighted = ours.BayesianModelSampling(model).likelihood_weighted_sample(data.iloc[0].items(), 3)
    assert weighted["_weight"].tolist() == [0, 0, 0]


def test_given_columns_keep_their_types():
    data = DATA.astype({"H": "category", "D": "string"})
    pd.testing.assert_frame_equal(ours.predict(MODEL, data)[data.columns], data.sort_index())


def test_a_states_probability_is_pgmpys():
    states = {"A": "s1", "G": "s0"}
    assert ours.get_state_probability(MODEL, states) == pytest.approx(MODEL.get_state_probability(states))


def test_samplers_draw_from_the_posterior(any_size):
    sampler, evidence = ours.BayesianModelSampling(MODEL), [State("H", "s0"), State("B", "s0")]
    assert_drawn_from(sampler.forward_sample(ROWS, seed=0), NET)
    assert_drawn_from(sampler.rejection_sample(evidence, ROWS, seed=0), NET, dict(evidence))
    weighted = sampler.likelihood_weighted_sample(evidence, ROWS, seed=0)
    assert_drawn_from(weighted, NET, dict(evidence), weights=weighted["_weight"])
    assert weighted["_weight"].mean() == pytest.approx(np.exp(NET.log_evidence(dict(evidence))), rel=0.02)


def test_frames_have_pgmpys_columns_and_types():
    model = MODEL.copy()
    model.add_node(7)
    model.add_cpds(TabularCPD(7, 2, [[0.5], [0.5]]))
    model.latents = {"C"}
    for method in "forward_sample", "likelihood_weighted_sample":
        for latents in False, True:
            mine, theirs = (
                getattr(each.BayesianModelSampling(model), method)(
                    size=3, include_latents=latents, show_progress=False
                )
                for each in (ours, sampling)
            )
            assert list(mine.dtypes.items()) == list(theirs.dtypes.items())
    assert set(ours.simulate(model)) == set(model.simulate(show_progress=False))
    assert set(map(str, ours.simulate(model).dtypes)) == {"category"}


def test_with_no_seed_numpys_global_one_is_followed():
    frames = []
    for seed in 0, 0, 1:
        np.random.seed(seed)  # noqa: NPY002
        frames.append(ours.simulate(MODEL, 50))
    assert [frames[0].equals(frame) for frame in frames] == [True, True, False]


def test_partial_samples_are_set_from_outside():
    partial = pd.DataFrame({"B": ["s0", "s1"] * ROWS})
    frame = ours.BayesianModelSampling(MODEL).forward_sample(2 * ROWS, seed=0, partial_samples=partial)
    assert_drawn_from(frame[::2], NET.do({"B": "s0"}))
    with pytest.raises(ValueError, match="a row for each of the 10 samples"):
        ours.simulate(MODEL, partial_samples=partial)


def test_simulation_matches_pgmpys_in_distribution():
    missing = TabularCPD("D*", 2, [[0.9, 0.5], [0.1, 0.5]], ["A"], [2], {"D*": [0, 1], "A": ["s0", "s1"]})
    options = {"do": {"C": "s1"}, "evidence": {"H": "s0"}, "virtual_evidence": one("A", 0.5, 0.9)}
    options |= {"virtual_intervention": one("B", 0.8, 0.2), "missing_prob": missing, "return_full": True}
    mine, theirs = (
        ours.simulate(MODEL, ROWS, seed=0, **options),
        MODEL.simulate(ROWS, seed=0, show_progress=False, **options),
    )
    assert set(mine) == {name for name in theirs if not name.startswith("__")}
    for name in mine:
        assert (mine[name] == "s0").mean() == pytest.approx((theirs[name] == "s0").mean(), abs=0.02)
    assert mine["D"].isna().mean() == pytest.approx(theirs["D"].isna().mean(), abs=0.02)


def test_approximate_queries():
    engine = ours.ApproxInference(MODEL)
    answer = engine.query(["G", "A"], ROWS, evidence={"H": "s0"}, seed=0)
    np.testing.assert_allclose(answer.values, NET.joint(["G", "A"], {"H": "s0"}).values, atol=0.015)
    assert engine.map_query(["B"], seed=0) == {"B": "s1"}
    options = {"samples": DATA, "state_names": {"H": ["s1", "s0"], "D": ["s0"]}}
    for joint in True, False:
        theirs = inference.ApproxInference(MODEL).query(["H", "D"], joint=joint, **options)
        mine = engine.query(["H", "D"], joint=joint, **options)
        np.testing.assert_allclose(*((each if joint else each["H"]).values for each in (mine, theirs)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.predict(MODEL, NET.sample(1, seed=0)), "nothing to predict"),
        (lambda: ours.predict(MODEL, DATA.assign(Z=0)), "'Z', which is not a variable"),
        (lambda: ours.predict_probability(MODEL, DATA.assign(H="s7")), r"not a state of 'H' .*\)$"),
        (lambda: ours.simulate(MODEL, do={"A": "s0"}, evidence={"A": "s0"}), "both do and evidence"),
        (lambda: ours.simulate(MODEL, virtual_evidence=one("A", 0, 0)), "impossible"),
        (lambda: ours.simulate(MODEL, missing_prob=one("A", 0.5, 0.5)), "named after a variable"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
