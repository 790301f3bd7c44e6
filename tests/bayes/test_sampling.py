"""Drawing cases from a network."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import fastci
from fastci import random
from fastci.bayes import BayesNet, MarkovNet, approximate, read
from tests.bayes.networks import book_network, from_tables, random_network


def codes_of(frame):
    return np.column_stack([frame[name].cat.codes for name in frame])


def assert_drawn_from(frame, joint):
    """No cell of the joint is more than five deviations off, and the impossible ones are empty."""
    counts = np.zeros(joint.shape)
    np.add.at(counts, tuple(codes_of(frame).T), 1)
    expected = joint * len(frame)
    assert not counts[joint == 0].any()
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 4).all()


def by_definition(net, n, seed):
    """A case takes 31 bits of a variable's stream, and counts the cumulated probabilities below them."""
    drawn = {}

    def draw(name):
        if name not in drawn:
            key = random.bits(random.key(seed), net.variables.index(name))
            halves = np.array([random.bits(key, i) for i in range(n // 2 + 1)], "<u8").view("<u4")[:n]
            sums = net.tables[name].cumsum(axis=-1)[tuple(map(draw, net.parents[name]))]
            drawn[name] = ((halves[:, None] >> 1) >= np.rint(sums * 2.0**31)).sum(axis=-1)
        return drawn[name]

    return np.column_stack([draw(name) for name in net.variables])


@pytest.mark.parametrize("most_states", [2, 4, 9, 40])
def test_cases_match_the_definition(most_states):
    net = random_network(most_states, 9, most_states=most_states, zeros=0.3)
    assert_array_equal(codes_of(net.sample(101, seed=5)), by_definition(net, 101, 5))


@pytest.mark.parametrize("seed", range(8))
def test_cases_follow_the_joint(seed):
    net = random_network(seed, 6, zeros=0.4)
    assert_drawn_from(net.sample(50_000, seed=seed), net.joint().values)


@pytest.mark.parametrize("seed", range(4))
def test_cases_follow_the_posterior(seed):
    net, evidence, likelihoods = book_network(), {"H": f"s{seed % 2}"}, {"D": [1, 1 + 4 * seed]}
    data = net.sample(50_000, seed=seed, evidence=evidence, likelihoods=likelihoods)
    assert (data["H"] == evidence["H"]).all()
    assert_drawn_from(
        data[list("ABCDEFG")], net.joint(list("ABCDEFG"), evidence, likelihoods=likelihoods).values
    )


@pytest.mark.parametrize("method", ["sample", "likelihood_weighting", "rejection", "gibbs"])
def test_variables_rows_and_seeds_are_independent(method):
    """Over all pairs of such columns, the squared correlations add up as chi-squared."""
    net, n, columns = from_tables({f"v{i}": ("", np.full(4, 0.25)) for i in range(8)}), 20_000, []
    for seed in 0, 1, 2, 2**32:
        if method == "sample":
            data = net.sample(n + 512, seed=seed)
        else:
            data = getattr(approximate, method)(net, n_samples=n + 512, seed=seed, keep_samples=True).samples
        columns += [codes_of(data)[lag : lag + n] for lag in (0, 1, 2, 16, 512)]
    matrix = np.corrcoef(np.hstack(columns).T)
    # Pairs of two lagged columns would repeat other pairs.
    plain = np.arange(len(matrix)) // 8 % 5 == 0
    pairs = np.outer(plain, ~plain) | np.triu(np.outer(plain, plain), 1)
    squares = n * matrix[pairs] ** 2
    assert 1e-3 < stats.chi2.sf(squares.sum(), len(squares)) < 1 - 1e-3
    assert squares.max() < 5**2


def test_cases_follow_a_markov_network():
    pairs = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
    net = MarkovNet(
        dict.fromkeys("abcd", range(2)),
        [(pair, [[5, 1], [0, 2]]) for pair in pairs[:3]] + [(pairs[3], [[1, 3], [2, 1]])],
    )
    assert_drawn_from(net.sample(50_000, seed=0), net.joint().values)


def test_impossible_evidence_is_refused():
    with pytest.raises(ValueError, match="impossible"):
        from_tables({"a": ("", [1, 0])}).sample(1, evidence={"a": "s1"})


@pytest.mark.parametrize("states", [126, 127, 128, 300, 40_000])
def test_any_number_of_states(states):
    table = np.zeros((2, states))
    table[0, [1, states - 1]], table[1, [0, states // 2]] = 0.5, [0.9, 0.1]
    net = from_tables({"many": ("a", table), "a": ("", [0.5, 0.5])})
    assert_drawn_from(net.sample(5000, seed=0), table.T / 2)


def test_a_tiny_probability_keeps_its_rate():
    data = from_tables({"a": ("", [2e-5, 0, 1 - 4e-5, 2e-5, 0])}).sample(10_000_000, seed=0)
    assert_allclose(np.bincount(data["a"].cat.codes, minlength=5)[[0, 1, 3, 4]], [200, 0, 200, 0], rtol=0.3)


def test_threads_and_length_change_no_case():
    net, frames = random_network(1, 30), []
    for threads in 1, 2, 5:
        with fastci.set_options(threads=threads):
            frames.append(net.sample(70_001, seed=3))
    assert frames[0].equals(frames[1])
    assert frames[0].equals(frames[2])
    assert frames[0][:777].equals(net.sample(777, seed=3))
    assert not frames[0][:777].equals(net.sample(777, seed=4))
    assert not net.sample(777).equals(net.sample(777))


def test_columns_keep_the_states_and_their_types():
    states = {"n_samples": [3, 1, 2], "t": [True, False], "mixed": [1, 2.5, "x"], "one": ["None"]}
    net = BayesNet(states, {}, {name: np.ones(len(each)) / len(each) for name, each in states.items()})
    for n in 0, 1, 50:
        data = net.sample(n, seed=np.random.default_rng(0))
        assert data.shape == (n, 4)
        assert repr({name: data[name].cat.categories.tolist() for name in data}) == repr(states)
    data.loc[0, "n"] = 2
    assert data["n"][0] == 2


@pytest.mark.parametrize(
    ("n", "error", "message"),
    [
        (-1, ValueError, "n_samples must be at least 0"),
        (2.5, TypeError, "n_samples must"),
        (10**15, fastci.LimitError, "fewer"),
    ],
)
def test_a_bad_size_is_refused(n, error, message):
    with pytest.raises(error, match=message):
        book_network().sample(n)


def test_partial_cases_may_have_unknown_states():
    partial = pd.DataFrame({"A": ["other", "s1"]})
    p = approximate.rejection(book_network(), seed=0, partial=partial, unknown="missing")
    assert_allclose(p["A"], [0.3, 0.7], atol=0.02)


def test_partial_cases_are_set_from_outside():
    net = from_tables({"a": ("", [0.5, 0.5]), "b": ("a", np.eye(2)), "c": ("b", np.eye(2))})
    partial = pd.DataFrame({"b": ["s1", "s0", None]})
    data = approximate.rejection(net, n_samples=3000, seed=0, keep_samples=True, partial=partial).samples
    a, b, c = codes_of(data).T
    assert (b[::3].min(), b[1::3].max()) == (1, 0)
    assert_array_equal(c, b)
    assert_array_equal(b[2::3], a[2::3])
    assert a[::3].mean() == pytest.approx(0.5, abs=0.06)
    for evidence in {"c": "s1"}, {"b": "s1"}:
        p = approximate.rejection(net, evidence, seed=0, partial=partial)
        assert_allclose([p["b"][1], p["a"][1], np.exp(p.log_evidence)], [1, 2 / 3, 0.5], atol=0.02)


@pytest.mark.parametrize("file", ["alarm.bif", "pigs.bif.gz"])
def test_published_networks(corpus, file):
    net = read(corpus / "bayes/bif" / file)
    data = net.sample(40_000, seed=0)
    for name in net.variables[::4]:
        assert_drawn_from(data[[name]], net.query(name))
