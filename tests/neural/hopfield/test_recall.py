import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, diags_array

import fastci
from fastci.neural import Hopfield
from fastci.neural._hopfield import runs
from tests.neural.hopfield.reference import assert_follows_definition, hebb, spins, symmetric

ORDERS = ["cyclic", "synchronous", "random"]
TIES = ["fire", "keep"]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("form", [np.array, csr_array])
@given(
    size=st.integers(1, 140),
    largest=st.integers(0, 3),
    density=st.sampled_from([0.03, 0.3, 1.0]),
    spread=st.sampled_from([0, 3, 1e6]),
    ties=st.sampled_from(TIES),
    max_sweeps=st.sampled_from([0, 1, 2, 100]),
    seed=st.integers(0, 1000),
)
def test_whole_weights_with_many_ties(order, form, size, largest, density, spread, ties, max_sweeps, seed):
    weights = symmetric(size, largest, density, seed)
    thresholds = np.random.default_rng(seed).uniform(-spread, spread, size).round() / 2
    net = Hopfield(form(weights), thresholds, ties=ties)
    assert_follows_definition(net, weights, spins((2, size), seed), order, max_sweeps)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(
    ("count", "size"), [(1, 1), (1, 3), (4, 64), (17, 65), (9, 200), (40, 50), (70, 230)]
)
def test_stored_patterns(order, ties, count, size):
    patterns = spins((count, size))
    net = Hopfield.from_patterns(patterns, np.arange(size) % 3 - 1, ties=ties)
    assert_array_equal(net.weights, hebb(patterns))
    assert_follows_definition(net, hebb(patterns), spins((4, size), 1), order)


@pytest.mark.parametrize("probes", [7, 8, 41])
@pytest.mark.parametrize("size", [5, 64, 131])
def test_float32_weights_with_few_probes_and_many(size, probes):
    weights = symmetric(size, 1000, 1.0) / 64
    assert_follows_definition(
        Hopfield(weights.astype(np.float32)), weights, spins((probes, size)), "cyclic", 2
    )


@pytest.mark.parametrize("max_sweeps", [0, 1, 2, 100])
@pytest.mark.parametrize(("count", "size"), [(1, 70), (3, 128), (18, 301), (45, 200)])
def test_stored_patterns_with_no_flips_few_and_many(count, size, max_sweeps):
    patterns, flips = spins((count, size)), np.c_[[0, 1, count // 2, count // 2 + 1, count, size // 2]]
    probes = np.where(np.random.default_rng(1).permutation(size) < flips, -patterns[0], patterns[0])
    assert_follows_definition(Hopfield.from_patterns(patterns), hebb(patterns), probes, "cyclic", max_sweeps)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_real_weights(order, form):
    weights = symmetric(131, density=0.4)
    net = Hopfield(form(weights), np.linspace(-2, 2, 131))
    assert_follows_definition(net, weights, spins((19, 131)), order)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("ties", TIES)
def test_ties_survive_the_rounding_of_scaled_weights(dtype, form, ties):
    whole, thresholds = symmetric(90, 3, 0.1), np.arange(90) % 5 - 2
    for divisor in (10, 3, 1e30):
        net = Hopfield(form((whole / divisor).astype(dtype)), thresholds / divisor, ties=ties)
        assert_follows_definition(net, whole, spins((6, 90)), "cyclic", thresholds=thresholds)


def test_weak_links_count_beside_far_stronger_ones_elsewhere():
    weights = np.kron(np.diag([1e200, 1.0, 1e-200]), symmetric(20))
    assert_follows_definition(Hopfield(weights), weights, spins((5, 60)), "cyclic")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("size", "weight"),
    [(3, 127), (3, 128), (3, 16383), (3, 16384), (260, 126), (262, 126), (3, 2**30), (3, 2**60)],
)
def test_sums_at_the_edge_of_a_narrow_type(sign, size, weight):
    weights = sign * weight * (1 - np.eye(size))
    probes = np.vstack([spins((2, size)), np.ones((1, size), np.int8), -np.ones((1, size), np.int8)])
    for threshold in (0, 1e30, -1e30):
        assert_follows_definition(Hopfield(weights, threshold, ties="keep"), weights, probes, "cyclic")


@pytest.mark.parametrize(("count", "size"), [(130, 400), (20, 1700)])
def test_equal_patterns_need_wider_types(count, size):
    patterns = np.repeat(spins((1, size)), count, 0)
    probes = np.vstack([patterns[:1], -patterns[:1], spins((1, size), 1)])
    assert_follows_definition(Hopfield.from_patterns(patterns), hebb(patterns), probes, "cyclic")


def test_noisy_patterns_are_restored():
    patterns = spins((20, 500))
    noisy = np.where(np.random.default_rng(1).random(patterns.shape) < 0.15, -patterns, patterns)
    for order in ORDERS:
        assert_array_equal(Hopfield.from_patterns(patterns).recall(noisy, order).states, patterns)


@pytest.mark.parametrize("order", ["cyclic", "synchronous"])
@pytest.mark.parametrize("size", [257, 258, 600])
def test_a_change_that_travels_one_neuron_a_sweep(order, size, monkeypatch):
    monkeypatch.setattr(runs, "SLICE_SECONDS", 0)  # Rounds of the least length.
    chain = diags_array([np.ones(size - 1)] * 2, offsets=[-1, 1])
    net, probe = Hopfield(chain, np.r_[np.zeros(size - 1), -5]), np.r_[-np.ones(size - 1, int), 1]
    result = net.recall(probe, order, max_sweeps=10**15)
    assert (result.converged, result.n_iter, result.states.min()) == (True, size - 1, 1)
    assert (net.recall(probe, order, max_sweeps=256).states == 1).sum() == 257


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_rounds_change_no_bit(order, form, monkeypatch):
    net, probes = Hopfield(form(symmetric(150))), spins((40, 150))
    whole = net.recall(probes, order, seed=3)
    monkeypatch.setattr(runs, "SLICE_SECONDS", 0)
    monkeypatch.setattr(runs, "SHORTEST_ROUND", 1)
    np.testing.assert_equal(vars(net.recall(probes, order, seed=3)), vars(whole))


@pytest.mark.parametrize("order", ORDERS)
def test_threads_change_no_bit(order):
    net, probes, results = Hopfield(symmetric(300)), spins((700, 300)), []
    for threads in (1, 2, 5):
        with fastci.set_options(threads=threads):
            results.append(vars(net.recall(probes, order, seed=3)))
    np.testing.assert_equal(results[1:], results[:1] * 2)


def test_the_seed_decides_the_random_order():
    net, probes = Hopfield(symmetric(100)), spins((3, 100))
    ends = [net.recall(probes, "random", seed=seed).states.tobytes() for seed in (1, 1, 2, None, None)]
    assert ends[0] == ends[1]
    assert len(set(ends)) == 4


def test_stable_states_of_real_weights_stay_stable():
    net = Hopfield(symmetric(200) / 7)
    first = net.recall(spins((50, 200)))
    again = net.recall(first.states)
    assert first.converged.all()
    assert not again.n_iter.any()
    assert_array_equal(net.energy(first.states), first.energy)
