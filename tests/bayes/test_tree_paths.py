"""Junction trees on Markov networks, with likelihoods, and their other ways to answer a call."""

import contextlib
import itertools
import json
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import fastci
from benchmarks.bayes.tree import by_name, draw_cases, pedigree
from fastci.bayes import BayesNet, JunctionTree, MarkovNet, read
from fastci.bayes._tree import casewise, choice, entries
from fastci.bayes._tree.build import Builder
from tests.bayes.networks import book_network, from_tables, grid, in_pieces, random_cases, random_network
from tests.gpu import Foreign

SEEDS, ZEROS, POWERS = st.integers(0, 10**6), st.sampled_from([0, 0.2, 0.6]), st.sampled_from([0, 100, 307])


def random_numbers(rng, shape, zeros, power):
    return rng.random(shape) * 10.0 ** rng.uniform(-power, power, shape) * (rng.random(shape) >= zeros)


def random_model(seed, markov, zeros, power):
    """A Markov network has factors over no variable, and variables in no factor."""
    rng = np.random.default_rng(seed)
    if not markov:
        return random_network(seed, rng.integers(1, 8), zeros=zeros, least_power=-power)
    sizes = rng.integers(1, 5, rng.integers(1, 8))
    scopes = [rng.permutation(len(sizes))[: rng.integers(4)] for _ in range(rng.integers(9))]
    factors = [
        ([f"v{v}" for v in scope], random_numbers(rng, sizes[scope], zeros / 2, power)) for scope in scopes
    ]
    return MarkovNet({f"v{v}": range(size) for v, size in enumerate(sizes)}, factors)


def random_query(net, seed, rows, zeros, power):
    """Return cases that observe each column always, never or at times; targets; and likelihoods."""
    rng, sizes = np.random.default_rng(seed), {name: len(states) for name, states in net.states.items()}
    cases = random_cases(net, rows, seed, observed=rng.choice([0, 0, 0.5, 1, 1], len(sizes)))
    targets = [None, *([name for name in sizes if rng.random() < 0.3],) * 2][rng.integers(3)]
    likelihoods = {
        name: random_numbers(rng, (rows, size)[rng.integers(2) :], zeros / 2, power)
        for name, size in sizes.items()
        if rng.random() < 0.3 * (seed % 2)
    }
    return cases, targets, likelihoods


def of_row(likelihoods, row):
    return {name: values if values.ndim == 1 else values[row] for name, values in likelihoods.items()}


def by_enumeration(net, case, likelihoods):
    codes = dict(zip(net.variables, np.indices([len(states) for states in net.states.values()])))
    joint = np.zeros(codes[net.variables[0]].shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        for names, table in [*net._factors(), *(([name], values) for name, values in likelihoods.items())]:
            joint += np.log(table[tuple(codes[name] for name in names)])
        for name, code in zip(net.variables, case):
            joint[(code >= 0) & (codes[name] != code)] = -np.inf
        log_evidence = np.logaddexp.reduce(joint, axis=None)
        weights = np.exp(joint - log_evidence).ravel()
    return {name: np.bincount(codes[name].ravel(), weights) for name in net.variables}, log_evidence


def assert_as_enumerated(tree, cases, targets, likelihoods, device="cpu"):
    net, batch = tree.net, tree.query_batch(cases, targets, device, likelihoods=likelihoods)
    assert list(batch) == list(net.variables if targets is None else targets)
    for row, case in enumerate(cases):
        posteriors, log_evidence = by_enumeration(net, case, own := of_row(likelihoods, row))
        found = [(batch.log_evidence[row], {name: values[row] for name, values in batch.items()})]
        evidence = {name: net.states[name][code] for name, code in zip(net.variables, case) if code >= 0}
        if log_evidence == -np.inf:
            with pytest.raises(ValueError, match="impossible"):
                tree.query(evidence, targets, likelihoods=own)
        else:
            found.append(((single := tree.query(evidence, targets, likelihoods=own)).log_evidence, single))
        for log, answers in found:
            assert_allclose(log, log_evidence, rtol=1e-12, atol=1e-11)
            for name, values in answers.items():
                assert_allclose(values, posteriors[name], rtol=1e-10, atol=1e-40)


@contextlib.contextmanager
def always_smaller(net, max_bytes=None):
    """Yield a tree that builds a smaller one wherever it can."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "LOOK_SECONDS", -math.inf)
        patch.setattr(choice, "FIRST_ROWS", 2)
        tree = JunctionTree(net, max_bytes)
        patch.setattr(choice, "_visits", lambda job: 1e30 if job.engine is tree._engine else 0)
        yield tree


@contextlib.contextmanager
def always_casewise(net, most_entries=casewise.MOST_ENTRIES):
    """Yield a tree that eliminates for each case that needs at most so many entries."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "LEAST_GAIN", 0)
        patch.setattr(choice, "VISIT_SECONDS", 1e9)
        patch.setattr(choice, "VISIT_SECONDS_IN_LANES", 1e9)
        patch.setattr(choice, "LOOK_SECONDS", math.inf)
        patch.setattr(casewise, "MOST_ENTRIES", most_entries)
        yield JunctionTree(net)


@pytest.fixture
def left(monkeypatch):
    """For each case that is tried by elimination, whether it was left to a tree."""
    ends, eliminate = [], casewise.Eliminations._eliminate

    def noting(*arguments):
        ends.append(not (is_done := eliminate(*arguments)))
        return is_done

    monkeypatch.setattr(casewise.Eliminations, "_eliminate", noting)
    return ends


def built(tree):
    return [smaller.engine for smaller in tree._chooser._kept.values() if smaller.engine]


# Against the whole joint distribution


@pytest.mark.parametrize("markov", [False, True])
@given(SEEDS, ZEROS, POWERS)
def test_the_whole_tree(markov, seed, zeros, power):
    tree = JunctionTree(net := random_model(seed, markov, zeros, power))
    assert_as_enumerated(tree, *random_query(net, seed, 5, zeros, power))
    assert not built(tree)


@pytest.mark.parametrize("markov", [False, True])
@given(SEEDS, ZEROS, POWERS)
def test_smaller_trees(markov, seed, zeros, power):
    net = random_model(seed, markov, zeros, power)
    with always_smaller(net) as tree:
        assert_as_enumerated(tree, *random_query(net, seed, 5, zeros, power))


@pytest.mark.parametrize("markov", [False, True])
@given(SEEDS, ZEROS, POWERS, st.sampled_from([12, 1e7]))
def test_an_elimination_for_each_case(markov, seed, zeros, power, most_entries):
    net = random_model(seed, markov, zeros, power)
    with always_casewise(net, most_entries) as tree:
        assert_as_enumerated(tree, *random_query(net, seed, 5, zeros, power))


@given(SEEDS, st.booleans(), POWERS)
def test_smaller_trees_in_pieces(seed, markov, power):
    net = random_model(seed, markov, 0.1, power)
    with in_pieces(3), always_smaller(net) as tree:
        assert_as_enumerated(tree, *random_query(net, seed, 4 + seed % 30, 0.1, power))


@pytest.mark.parametrize("markov", [False, True])
@pytest.mark.parametrize(("seed", "power"), [(0, 0), (3, 100), (4, 307), (5, 0), (7, 307)])
def test_on_the_gpu(gpu, markov, seed, power):
    net = random_model(seed, markov, 0.1, power)
    query = random_query(net, seed, 3, 0.1, power)
    assert_as_enumerated(JunctionTree(net), *query, "cuda")
    with always_smaller(net) as tree:
        assert_as_enumerated(tree, *query, "cuda")


def test_likelihoods_from_the_host_beside_cases_on_the_card(gpu):
    tree, cases = JunctionTree(book_network()), random_cases(book_network(), 3)
    likelihoods = {"C": [[1, 2], [0, 5], [1e-300, 1e300]], "A": [3, 1]}
    found = tree.query_batch(Foreign(cases), device="cuda", likelihoods=likelihoods)
    assert_allclose(found.to_frame(), tree.query_batch(cases, likelihoods=likelihoods).to_frame(), atol=1e-14)


@given(SEEDS, ZEROS, POWERS)
def test_a_markov_network_as_a_kernel(seed, zeros, power):
    tree = JunctionTree(net := random_model(seed, True, zeros, power))
    answer, cases = tree.as_kernel(log_evidence=True), random_cases(net, 4, seed)
    expected = tree.query_batch(cases)
    for case, row in zip(cases, np.c_[expected.to_frame(), expected.log_evidence]):
        answer(case.astype(float), out := np.empty(len(row)))
        assert_array_equal(out, row)


def test_the_most_probable_explanation():
    tree, likelihoods = (
        JunctionTree(from_tables({"a": ("", [0.6, 0.4]), "b": ("a", [[0.5, 0.5], [0.1, 0.9]])})),
        {"b": [2, 1]},
    )
    assert tree.mpe().states == {"a": "s1", "b": "s1"}
    assert tree.mpe(likelihoods=likelihoods).states == {"a": "s0", "b": "s0"}
    best = tree.mpe_batch([[-1, 1], [-1, 7]], "a", likelihoods=likelihoods, unknown="missing")
    assert best.states.to_dict("list") == {"a": ["s1", "s0"]}
    assert_allclose(best.log_probability, np.log([0.36, 0.6]))


# Markov networks


def test_a_sum_far_past_the_largest_float():
    names = [f"v{i}" for i in range(1500)]
    net = MarkovNet(
        dict.fromkeys(names, ("a", "b")), [(pair, [[3, 1], [1, 3]]) for pair in itertools.pairwise(names)]
    )
    answer = JunctionTree(net).query({"v0": "a"})
    assert answer.log_evidence == pytest.approx(1499 * math.log(4), rel=1e-14)
    assert_allclose(answer["v2"], [0.625, 0.375], rtol=1e-13)


def test_evidence_on_a_state_too_rare_for_floats():
    tree = JunctionTree(MarkovNet({"a": [0, 1]}, [("a", [1.7e308, 5e-324])] * 3))
    assert tree.query().log_evidence == pytest.approx(3 * math.log(1.7e308), rel=1e-14)
    assert tree.query({"a": 1}).log_evidence == pytest.approx(3 * math.log(5e-324), rel=1e-14)


@pytest.mark.parametrize("factors", [[((), 0)], [("a", [0, 0])], [("a", [1, 0]), ("a", [0, 1])]])
def test_a_sum_of_zero(factors):
    tree = JunctionTree(MarkovNet({"a": [0, 1], "b": [0]}, factors))
    with pytest.raises(ValueError, match="impossible"):
        tree.query()
    answers = tree.query_batch([[-1, -1], [0, 0]])
    assert answers.to_frame().isna().all(axis=None)
    assert_array_equal(answers.log_evidence, -np.inf)


@pytest.mark.parametrize("file", ["ChestClinic", "grid4x4", "markov_example", "pedigree1"])
def test_uai_references(corpus, file):
    net = read(corpus / f"bayes/uai/{file}.uai")
    tree, names = JunctionTree(net), net.variables
    for case in json.loads((corpus / "bayes/reference.json").read_text())[f"uai/{file}.uai"]["cases"]:
        cases = np.full((64, len(names)), -1)
        cases[:, list(map(int, case["evidence"]))] = list(case["evidence"].values())
        answers = tree.query_batch(cases, [names[int(number)] for number in case["posteriors"]])
        assert_allclose(answers.log_evidence, case["log_z"], rtol=0, atol=1e-9)
        for found, expected in zip(answers.values(), case["posteriors"].values()):
            assert_allclose(found[-1], expected, rtol=0, atol=1e-9)


# Likelihoods


def test_a_likelihood_multiplies_and_sets_no_marginal():
    answer = JunctionTree(book_network()).query(likelihoods={"A": [1, 3]})
    assert_allclose(answer["A"], [1 / 3, 2 / 3])
    assert answer.log_evidence == pytest.approx(math.log(1.8))


def test_likelihoods_are_read_by_their_labels():
    tree, cases = JunctionTree(book_network()), np.full((2, 8), -1)
    labelled = {"A": pd.DataFrame({"s1": [1, 2], "s0": [3, 4]}), "H": pd.Series({"s1": 5, "s0": 6})}
    plain = {"H": [6, 5], "A": [[3, 1], [4, 2]]}
    assert tree.query_batch(cases, likelihoods=labelled) == tree.query_batch(cases, likelihoods=plain)


def test_each_block_of_a_long_batch_takes_its_own_likelihoods():
    weights = np.random.default_rng(0).random((100_000, 2))
    answers = JunctionTree(book_network()).query_batch(np.full((100_000, 8), -1), likelihoods={"A": weights})
    assert_allclose(answers.log_evidence, np.log(weights @ [0.6, 0.4]), rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("likelihoods", "error", "message"),
    [
        ({"A": np.ones((2, 2))}, ValueError, r"'A' must have shape \(3, 2\) or \(2,\), got \(2, 2\)"),
        ({"A": 1}, ValueError, "'A' must have shape"),
        ({"A": [[1, 1], [1, -2], [1, 1]]}, ValueError, "must not be negative, got -2"),
        ({"A": [[1, 1], [1, np.nan], [1, 1]]}, ValueError, "likelihoods of 'A'"),
        ({"Z": [1, 1]}, ValueError, "'Z', which is not a variable"),
        ([1, 1], TypeError, "likelihoods must map"),
    ],
)
def test_bad_likelihoods(likelihoods, error, message):
    with pytest.raises(error, match=message):
        JunctionTree(book_network()).query_batch(np.full((3, 8), -1), likelihoods=likelihoods)


# The choice


@pytest.fixture(scope="module")
def herd():
    net = pedigree()
    return net, draw_cases(net, 600, same_columns=True)


def test_only_a_call_that_repays_it_builds_a_tree(herd):
    (net, cases), tree = herd, JunctionTree(herd[0])
    few = tree.query_batch(cases[:20])
    tree.query_batch(draw_cases(net, 600))
    assert not built(tree)
    many = tree.query_batch(cases)
    (engine,) = built(tree)
    assert len(engine.program.weights) < len(tree._engine.program.weights) / 3
    assert_allclose(many.to_frame()[:20], few.to_frame(), rtol=1e-12)
    with fastci.set_options(threads=3):
        assert tree.query_batch(cases) == many
    assert tree.query_batch(cases[:20]) == few  # What is cached changes no bit.
    assert built(tree) == [engine]


def test_a_short_batch_counts_on_later_ones_only_if_its_rows_observe_the_same(herd):
    tree, cases = JunctionTree(herd[0]), herd[1][:64]
    ragged = cases.copy()
    ragged[-1, cases[0].argmax()] = -1
    expected = tree.query_batch(ragged)
    assert not tree._chooser._kept
    assert_allclose(tree.query_batch(cases).to_frame()[:-1], expected.to_frame()[:-1], rtol=1e-12)
    assert len(built(tree)) == 1


@pytest.mark.parametrize("gap", [np.nan, -1, 0.5, 3])
def test_a_gap_in_the_last_row(herd, gap):
    tree, cases = JunctionTree(herd[0]), herd[1].astype(float)
    cases[-1, column := cases[0].argmax()] = gap
    found = tree.query_batch(cases, unknown="missing")
    cases[-1, column] = -1
    assert built(tree)
    assert_allclose(found.to_frame()[-1:], tree.query_batch(cases[-1:]).to_frame(), rtol=1e-12)


def test_a_frame_of_some_columns_in_another_order(herd):
    (net, cases), tree = herd, JunctionTree(herd[0])
    columns = {
        name: np.take(net.states[name], codes) for name, codes in zip(net.variables, cases.T) if codes[0] >= 0
    }
    assert tree.query_batch(pd.DataFrame(columns).iloc[:, ::-1]) == tree.query_batch(cases)
    assert len(built(tree)) == 1


def test_one_case_is_pruned_to_its_targets(left):
    tree, evidence = JunctionTree(grid(15)), {"2,3": "s1"}
    some, every = tree.query(evidence, "1,1"), tree.query(evidence)
    assert left == [False, True]
    assert_allclose(some["1,1"], every["1,1"], rtol=1e-12)
    assert some.log_evidence == pytest.approx(every.log_evidence, rel=1e-12)


def test_cases_that_observe_much_are_eliminated_and_the_others_propagated(left):
    tree, cases = JunctionTree(grid(15)), random_cases(grid(15), 7, observed=0.15)
    cases[[1, 4]] = -1
    with fastci.set_options(threads=1):
        found = tree.query_batch(cases)
    assert left == [False, True, False, False, True, False, False]
    whole = tree._engine.answer(tree._codebook.encode_batch(cases, (), False), tree._everything[0].selection)
    assert_allclose(np.c_[found.to_frame(), found.log_evidence], whole.T, rtol=1e-12)
    for threads in 2, 5:
        with fastci.set_options(threads=threads):
            assert tree.query_batch(cases) == found


def is_built(tree):
    return not isinstance(tree._chooser._whole, Builder)


def test_a_large_tree_is_built_when_first_needed_and_no_answer_changes():
    tree, cases = JunctionTree(net := grid(15)), random_cases(grid(15), 3, observed=0.3)
    evidence = by_name(net, cases)[0]

    def ask():
        return tree.query(evidence), tree.query(evidence, "7,7"), tree.query_batch(cases), tree.mpe(evidence)

    before = ask()
    assert not is_built(tree)
    best = tree.mpe_batch(cases[:1])
    assert is_built(tree)
    assert ask() == before
    assert before[-1].states == best.states.iloc[0].to_dict()
    assert tree.mpe().log_probability == tree.mpe_batch(np.full((1, 225), -1)).log_probability[0]


def test_a_tree_with_zeros_is_judged_by_what_is_left_of_it():
    net = grid(15)
    tree = JunctionTree(BayesNet(net.states, net.parents, {v: t.round() for v, t in net.tables.items()}))
    assert is_built(tree)
    assert not tree._chooser.has_slow_cases


def test_threads_build_a_tree_once_even_after_an_interruption(monkeypatch):
    tree, runs, run = JunctionTree(grid(15)), [], Builder.run
    expected = JunctionTree(grid(15)).query()

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(entries, "renumber_links", interrupt)
        with pytest.raises(KeyboardInterrupt):
            tree.query()
    monkeypatch.setattr(Builder, "run", lambda self: runs.append(self) or run(self))
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(tree.query, [None] * 5)) == [expected] * 5
    assert len(runs) == 1


def test_a_case_that_is_left_may_still_get_a_smaller_tree(left, monkeypatch):
    monkeypatch.setattr(casewise, "MOST_ENTRIES", 1)
    tree, evidence = JunctionTree(grid(15)), {"2,3": "s1"}
    assert_allclose(tree.query(evidence, "1,1")["1,1"], grid(4).query("1,1", evidence), rtol=1e-12)
    assert (left, [len(engine.program.variables) for engine in built(tree)]) == ([True], [12])


def test_a_small_tree_tries_no_elimination(left):
    JunctionTree(grid(6)).query({"2,3": "s1"})
    assert not left


def test_an_elimination_without_room_is_left_to_the_tree(left, monkeypatch):
    monkeypatch.setattr(casewise, "KEPT_FLOATS", 20)
    expected = JunctionTree(book_network()).query()
    with always_casewise(book_network()) as tree:
        assert tree.query() == expected
    assert left == [True]


def test_eliminations_read_frames_and_unknown_cells(left):
    net, frame = book_network(), pd.DataFrame({"H": ["s1", "?", None], "A": ["s0", "s1", "s1"]})
    cases = np.where(np.eye(3, 8), [[7], [0.5], [np.nan]], 1)
    expected = [JunctionTree(net).query_batch(each, unknown="missing").to_frame() for each in (frame, cases)]
    with always_casewise(net) as tree:
        for each, answers in zip((frame, cases), expected):
            assert_allclose(tree.query_batch(each, unknown="missing").to_frame(), answers, rtol=1e-12)
    assert left == [False] * 6


@pytest.mark.parametrize("rows", [1, 3, 4, 33, 50_000])
def test_a_short_batch_has_the_bits_of_a_long_one(rows):
    net = MarkovNet(book_network().states, [(names, 3 * table) for names, table in book_network()._factors()])
    tree, cases = JunctionTree(net), random_cases(net, 60_000)
    some, every = tree.query_batch(cases[:rows]), tree.query_batch(cases)
    assert_array_equal(some.to_frame(), every.to_frame()[:rows])
    assert_array_equal(some.log_evidence, every.log_evidence[:rows])


@pytest.mark.parametrize("max_bytes", [None, 140_000])
def test_threads_whose_patterns_keep_changing(max_bytes):
    net = grid(5)
    patterns = np.random.default_rng(0).random((2 * choice.KEPT_TREES, 25)) < 0.4
    batches = [random_cases(net, 6, observed=pattern) for pattern in patterns] * 2
    with always_smaller(net, max_bytes) as tree, ThreadPoolExecutor(4) as executor:
        assert list(executor.map(tree.query_batch, batches)) == list(map(tree.query_batch, batches))
    assert 1 < len(built(tree)) <= choice.KEPT_TREES
    assert sum(engine.program.nbytes for engine in built(tree)) <= (max_bytes or math.inf) / 4


def test_no_smaller_tree_without_room():
    cases = random_cases(grid(5), 6, observed=np.arange(25) == 0)
    with always_smaller(grid(5), 30_000) as tree:
        assert tree.query_batch(cases) == JunctionTree(grid(5)).query_batch(cases)
    assert not built(tree)


@pytest.mark.parametrize("markov", [False, True])
def test_five_thousand_observed_children(markov):
    families = {f"w{i}": (["class"], [[0.9, 0.1], [0.1, 0.9]]) for i in range(5000)}
    net = from_tables({"class": ([], [0.3, 0.7]), **families})
    net = MarkovNet(net.states, net._factors()) if markov else net
    cases = np.tile(np.r_[-1, np.arange(5000) >= 2500], (5, 1))
    with always_smaller(net) as tree:
        answers = [tree.query_batch(cases, "class")]
    assert max(len(engine.program.weights) for engine in [tree._engine, *built(tree)]) < 10 * 5000
    for answer in *answers, tree.query_batch(cases):
        assert_allclose(answer["class"], [[0.3, 0.7]] * 5, rtol=1e-11)
        assert_allclose(answer.log_evidence, 2500 * math.log(0.09), rtol=1e-13)
