"""The most probable explanation by a junction tree."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.bayes.tree import by_name, clinic, draw_cases
from fastci.bayes import BayesNet, JunctionTree, MarkovNet, read
from fastci.bayes._assignment import Assignment
from fastci.bayes._explanation import FRESH_FLOATS
from tests.bayes.networks import book_network, from_tables, grid, in_pieces, random_cases, random_network
from tests.bayes.test_elimination import log_joint, random_markov, star
from tests.bayes.test_tree_paths import always_casewise


def log_product(net, states):
    codes = {name: net.states[name].index(state) for name, state in states.items()}
    return sum(np.log(values[tuple(codes[name] for name in names)]) for names, values in net._factors())


def check_against_the_joint(net, seed):
    tree, cases, rng = JunctionTree(net), random_cases(net, 19, seed), np.random.default_rng(seed)
    weighted = rng.permutation(net.variables)[: seed % 3].tolist()
    vectors = {name: rng.integers(4, size=(19, len(net.states[name]))) for name in weighted}
    batch = tree.mpe_batch(cases, likelihoods=vectors)
    rows = batch.states.astype(object).to_dict("records")
    for row, evidence in enumerate(by_name(net, cases)):
        likelihoods = {name: each[row] for name, each in vectors.items()}
        joint = log_joint(net, evidence, likelihoods)
        assert batch.log_probability[row] == pytest.approx(joint.max(), abs=1e-10)
        if joint.max() == -np.inf:
            assert pd.isna(list(rows[row].values())).all()
            with pytest.raises(ValueError, match="impossible"):
                tree.mpe(evidence, likelihoods=likelihoods)
            continue
        one = tree.mpe(evidence, likelihoods=likelihoods)
        assert (one.states, one.log_probability) == (rows[row], batch.log_probability[row])
        codes = tuple(net.states[name].index(one.states[name]) for name in net.variables)
        assert joint[codes] == pytest.approx(joint.max(), abs=1e-10)


@pytest.mark.parametrize("make", [random_network, random_markov])
@pytest.mark.parametrize(("zeros", "least_power"), [(0, 0), (0.4, 0), (0.1, -300)])
def test_explanations_match_the_full_joint(make, zeros, least_power):
    for seed in range(18):
        check_against_the_joint(make(seed, 1 + seed % 9, zeros=zeros, least_power=least_power), seed)


@pytest.mark.parametrize("make", [random_network, random_markov])
@pytest.mark.parametrize(("zeros", "least_power"), [(0, 0), (0.4, 0), (0.1, -300)])
def test_slow_cases_are_explained_by_elimination(make, zeros, least_power):
    for seed in range(27):
        net, rng = make(seed, 1 + seed % 9, zeros=zeros, least_power=least_power), np.random.default_rng(seed)
        evidence, targets = by_name(net, random_cases(net, 1, seed))[0], net.variables[::-2][: seed % 4]
        likelihoods = {
            name: rng.integers(4, size=len(net.states[name])) for name in net.variables[: seed % 2]
        }
        joint = log_joint(net, evidence, likelihoods)
        with always_casewise(net) as tree:
            if joint.max() == -np.inf:
                with pytest.raises(ValueError, match="impossible"):
                    tree.mpe(evidence, likelihoods=likelihoods)
                continue
            every, some = (tree.mpe(evidence, each, likelihoods=likelihoods) for each in (None, targets))
        codes = tuple(net.states[name].index(every.states[name]) for name in net.variables)
        assert_allclose([joint[codes], every.log_probability, some.log_probability], joint.max(), atol=1e-10)
        assert list(some.states.items()) == [(name, every.states[name]) for name in targets]
        assert "_explainer" not in vars(tree)


@pytest.mark.parametrize("side", [4, 10])
def test_explanations_and_queries_can_share_a_buffer(side):
    tree, nothing = JunctionTree(grid(side)), np.full((1, side * side), -1)
    posteriors, expected = tree.query(), tree.mpe_batch(nothing).states.iloc[0].to_dict()
    for _ in range(2):
        assert tree.mpe().states == expected
        assert tree.query() == posteriors
    assert (tree._explainer._cells > FRESH_FLOATS) == (side == 10)


def test_steps_in_pieces_with_pauses():
    with in_pieces(3):
        for seed in range(6):
            check_against_the_joint(random_network(seed, 8, zeros=0.2), seed)


def test_ties_are_broken_consistently():
    """Each state of each variable is in some best assignment, but neighbors must differ."""
    names = "abcdef"
    net = MarkovNet(
        dict.fromkeys(names, range(3)), {(a, b): 1 - np.eye(3) for a, b in zip(names, names[1:] + "a")}
    )
    for best in JunctionTree(net).mpe(), net.most_probable():
        assert best.log_probability == log_product(net, best.states) == 0


def test_targets_report_part_of_the_explanation_and_their_columns_are_no_evidence():
    tree = JunctionTree(book_network())
    cases = pd.DataFrame({"A": ["s1", "s1"], "H": ["s0", None], "note": [1, 2]}, index=["x", "y"])
    best, whole = tree.mpe_batch(cases, ["C", "A"]), tree.mpe_batch(cases[["H"]])
    pd.testing.assert_frame_equal(best.states, whole.states[["C", "A"]])
    assert_array_equal(best.log_probability, whole.log_probability)
    assert best.states.index.tolist() == ["x", "y"]
    assert best.states["A"].cat.categories.tolist() == ["s0", "s1"]
    assert best.states["A"].tolist() != ["s1", "s1"]
    assert tree.mpe_batch(cases).states["A"].tolist() == ["s1", "s1"]
    assert tree.mpe({"H": "s0"}, ["C", "A"]).states == best.states.loc["x"].to_dict()
    assert tree.mpe_batch(cases, []).states.shape == (2, 0)


def test_states_keep_their_types():
    net = BayesNet({"n": [5, 0], "b": [True, False], "m": ["x", 1.5]}, {}, dict.fromkeys("nbm", (0.25, 0.75)))
    tree = JunctionTree(net)
    assert tree.mpe({"n": 5}).states == {"n": 5, "b": False, "m": 1.5}
    assert tree.mpe_batch([[-1, 0, 0]]).states.iloc[0].tolist() == [0, True, "x"]


def test_states_that_only_compare_equal_are_kept_apart():
    states = {"whole": [0, 1], "truth": [False, True], "real": [0.0, 1.0], "mixed": [0.5, 1]}
    tree = JunctionTree(BayesNet(states, {}, dict.fromkeys(states, (0.25, 0.75))))
    assert tree.mpe_batch([[-1] * 4]).states.to_csv(header=False).strip() == "0,1,True,1.0,1"


_DAYS = pd.DatetimeIndex(["2024-03-30", "2024-04-01"], tz="Europe/Berlin")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 7]),
        _DAYS,
        _DAYS.tz_convert("UTC"),
        _DAYS.tz_localize(None),
        pd.MultiIndex.from_arrays([["x", "y"], _DAYS], names=["who", None]),
    ],
    ids=["repeats", "zone", "utc", "dates", "levels"],
)
def test_any_usual_index_is_stored(tmp_path, index):
    best = JunctionTree(book_network()).mpe_batch(pd.DataFrame({"A": ["s0", None]}, index))
    fastci.save(best, tmp_path / "best.npz")
    pd.testing.assert_index_equal(fastci.load(tmp_path / "best.npz").states.index, index)
    with pytest.raises(ValueError, match="3 labels does not fit"):
        Assignment._restored(**best._stored() | {"index": ([(np.arange(3), None)], [None])})


def test_thousands_of_observations_do_not_underflow():
    net, evidence = star(1200)
    best = JunctionTree(net).mpe(evidence)
    assert best.states["hub"] == "s1"
    assert best.log_probability == pytest.approx(np.log(0.7) + 600 * np.log(0.99 * 0.01), rel=1e-12)


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_change_no_bit(threads):
    tree, cases = JunctionTree(clinic()), draw_cases(clinic(), 20_001)
    with fastci.set_options(threads=1):
        expected = tree.mpe_batch(cases)
    with fastci.set_options(threads=threads):
        assert tree.mpe_batch(cases) == expected


def test_little_memory_changes_no_answer_and_too_little_raises():
    net, outcomes = grid(6), set()
    cases = draw_cases(net, 40)
    expected = JunctionTree(net).mpe_batch(cases)
    for max_bytes in np.geomspace(3e4, 3e6, 30).astype(int):
        try:
            tree = JunctionTree(net, max_bytes)
        except fastci.LimitError:
            continue
        try:
            outcomes.add(tree.mpe_batch(cases) == expected)
        except fastci.LimitError as error:
            outcomes.add(str(error).rpartition(" ")[2])
    assert outcomes == {True, "fastci.bayes.approximate"}


def test_bad_arguments_are_named():
    tree = JunctionTree(book_network())
    with pytest.raises(ValueError, match="targets names 'Z'"):
        tree.mpe(targets=["Z"])
    with pytest.raises(ValueError, match="row 0, column 7"):
        tree.mpe_batch([[0] * 7 + [2]])
    assert tree.mpe_batch([[0] * 7 + [2]], unknown="missing") == tree.mpe_batch([[0] * 7 + [-1]])
    assert tree.mpe({"A": "other"}, unknown="missing") == tree.mpe()


def test_an_assignment_is_kept_with_its_index_and_its_impossible_rows(tmp_path):
    tree = JunctionTree(from_tables({"a": ("", [1.0, 0.0]), "b": ("a", [[0.3, 0.7], [0.5, 0.5]])}))
    batch = tree.mpe_batch(pd.DataFrame({"a": ["s0", "s1"]}, index=pd.Index(["x", "y"], name="case")))
    fastci.save(batch, tmp_path / "best.npz")
    for copy in fastci.load(tmp_path / "best.npz"), pickle.loads(pickle.dumps(batch)):
        pd.testing.assert_frame_equal(copy.states, batch.states)
        assert_allclose(copy.log_probability, [np.log(0.7), -np.inf])
    assert repr(batch) == "<Assignment of 2 variables for 2 cases>"
    assert repr(tree.mpe()) == "<Assignment {'a': 's0', 'b': 's1'}, log_probability=-0.356675>"
    for codes in [0, 2], [0, -1], [0], [0.5, 0]:
        with pytest.raises(ValueError, match="codes"):
            Assignment._restored(**tree.mpe()._stored() | {"codes": np.array(codes)})


@pytest.mark.parametrize("folder", ["bif", "net", "xdsl", "xmlbif"])
def test_reference_values(corpus, folder):
    checked = 0
    for file, reference in json.loads((corpus / "bayes/reference.json").read_text()).items():
        cases = [case for case in reference.get("cases", ()) if case.get("log_p_mpe") is not None]
        if cases and file.startswith(folder):
            tree = JunctionTree(net := read(corpus / "bayes" / file))
            for case in cases:
                for best in tree.mpe(case["evidence"]), net.most_probable(None, case["evidence"]):
                    assert best.log_probability == pytest.approx(case["log_p_mpe"], abs=1e-9)
                    assert log_product(net, best.states) == pytest.approx(case["log_p_mpe"], abs=1e-9)
                    assert case["evidence"].items() <= best.states.items()
                checked += 1
    assert checked
