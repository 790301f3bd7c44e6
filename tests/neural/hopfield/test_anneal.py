import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import fastci
from fastci.neural import Hopfield
from fastci.neural._hopfield import runs
from tests.neural.hopfield import reference
from tests.neural.hopfield.reference import all_states, hebb, spins, symmetric

PAIR = [[0, 1], [1, 0]]
FORMS = pytest.mark.parametrize("form", [np.array, csr_array])


def assert_follows_definition(net, weights, starts, schedule):
    result = net.anneal(sweeps=len(schedule), beta=schedule, states=starts, seed=7)
    for read in {0, len(starts) // 2, len(starts) - 1}:
        expected = reference.anneal(weights.astype(float), net.thresholds, starts[read], schedule, 7, read)
        assert_array_equal(result.states[read], expected)
    assert_array_equal(result.energy, net.energy(result.states))


@FORMS
@given(
    size=st.integers(1, 140),
    largest=st.integers(0, 3),
    density=st.sampled_from([0.03, 0.3, 1.0]),
    spread=st.sampled_from([0, 3, 1e6]),
    reads=st.sampled_from([1, 3, 4, 17, 33]),
    schedule=st.lists(st.sampled_from([0, 0.05, 0.3, 1, 20]), max_size=5),
    seed=st.integers(0, 1000),
)
def test_whole_weights_with_many_ties(form, size, largest, density, spread, reads, schedule, seed):
    weights = symmetric(size, largest, density, seed)
    thresholds = np.random.default_rng(seed).uniform(-spread, spread, size).round() / 4
    assert_follows_definition(
        Hopfield(form(weights), thresholds), weights, spins((reads, size), seed), schedule
    )


@FORMS
@pytest.mark.parametrize("reads", [2, 20])
def test_real_weights(form, reads):
    weights = symmetric(131, density=0.2)
    net = Hopfield(form(weights), np.linspace(-2, 2, 131))
    assert_follows_definition(net, weights, spins((reads, 131)), [0, 0.1, 0.5, 1, 2, np.inf])


@pytest.mark.parametrize("reads", [1, 4])
def test_more_neurons_than_are_drawn_for_together(reads):
    weights = symmetric(531, 1, 0.02)
    assert_follows_definition(Hopfield(weights), weights, spins((reads, 531)), [0.3, 1])


@pytest.mark.parametrize("reads", [3, 6, 10])
@pytest.mark.parametrize("largest", [2, None])
@pytest.mark.parametrize("density", [0.05, 0.33, 0.6])
def test_sparse_matrices_with_short_rows_and_with_long(density, largest, reads):
    weights = symmetric(100, largest, density)
    assert_follows_definition(Hopfield(csr_array(weights)), weights, spins((reads, 100)), [0.1, 0.5, 2])


def test_stored_patterns():
    patterns = spins((5, 70))
    assert_follows_definition(Hopfield.from_patterns(patterns), hebb(patterns), spins((3, 70), 1), [0.01] * 6)


@FORMS
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("weight", [16383, 2**30 - 1])
def test_noise_beyond_the_range_of_the_fields(form, sign, weight):
    weights = sign * weight * (1 - np.eye(3))
    net = Hopfield(form(weights), [weight, 0, -3 * weight])
    assert_follows_definition(net, weights, all_states(3), np.array([0, 0.01, 0.1, 0.3]) / weight)


@FORMS
@pytest.mark.parametrize("beta", [0.05, 0.5, 1.5])
def test_uphill_flips_are_taken_as_often_as_they_should(form, beta):
    """From two neurons off, the first flips at a cost of 1, and then the second follows into the minimum."""
    result = Hopfield(form(PAIR), -0.5).anneal(20_000, 1, beta, states=[-1, -1], seed=1)
    assert np.mean(result.energy == -2) == pytest.approx(np.exp(-beta), abs=0.012)


@FORMS
@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1, 1e200])
def test_the_default_schedule_finds_the_ground_state_at_any_scale(form, scale):
    weights, thresholds = symmetric(14), np.linspace(-1, 1, 14)
    net = Hopfield(form(weights * scale), thresholds * scale)
    result = net.anneal(seed=0)
    assert np.mean(result.energy == net.energy(all_states(14)).min()) > 0.9
    assert_allclose(result.beta * scale, Hopfield(weights, thresholds).anneal(1).beta)


def test_annealing_beats_descent_and_matches_dwave():
    samplers, weights = pytest.importorskip("dwave.samplers"), symmetric(200, 1, 0.1)
    couplings = {(i, j): -weights[i, j] for i, j in zip(*np.triu(weights).nonzero())}
    sampler, net = samplers.SimulatedAnnealingSampler(), Hopfield(csr_array(weights))
    theirs = sampler.sample_ising({}, couplings, num_reads=400, num_sweeps=30, beta_range=(0.1, 3), seed=0)
    ours = net.anneal(400, 30, (0.1, 3), seed=0).energy
    assert ours.mean() == pytest.approx(theirs.record.energy.mean(), abs=0.25 * ours.std())
    assert ours.mean() < net.recall(spins((400, 200))).energy.mean() - 3 * ours.std()


@FORMS
def test_degenerate_networks(form):
    assert Hopfield(form([[0]]), 2).anneal(5, seed=0).states.tolist() == [[-1]] * 5
    assert Hopfield(form([[0]])).anneal(5, seed=0).energy.tolist() == [0] * 5
    assert Hopfield(form(np.zeros((3, 3))), [1, -2, 3]).anneal(5, seed=0).energy.tolist() == [-6] * 5
    assert Hopfield(form(5e-324 * np.array(PAIR))).anneal(5, seed=0).states.shape == (5, 2)


@FORMS
def test_without_sweeps_the_starts_come_back(form):
    net, starts = Hopfield(form(symmetric(70, 2))), spins((6, 70)).astype(np.float32)
    assert_array_equal(net.anneal(sweeps=0, states=starts).states, starts, strict=True)
    drawn = net.anneal(2000, 0, seed=0)
    assert drawn.states.dtype == np.int8
    assert np.abs(np.corrcoef(drawn.states.T) - np.eye(70)).max() < 0.1
    assert_array_equal(drawn.energy, net.energy(drawn.states))


@FORMS
def test_the_best_state_outlasts_a_hot_end(form):
    net = Hopfield(form(symmetric(60, 3)))
    cooled = net.anneal(8, 50, seed=0)
    reheated = net.anneal(8, beta=[*cooled.beta, *[0.001] * 20], seed=0)
    assert_array_equal(reheated.states, cooled.states)


@pytest.mark.parametrize("largest", [2, None])
def test_a_read_depends_only_on_the_seed_and_its_number(largest, monkeypatch):
    weights, thresholds = symmetric(150, largest, 0.1), np.arange(150) % 3 - 1
    dense, sparse = Hopfield(weights, thresholds), Hopfield(csr_array(weights), thresholds)
    expected = dense.anneal(70, 40, seed=3)
    assert not np.array_equal(dense.anneal(70, 40, seed=4).states, expected.states)
    for net in dense, sparse:
        assert_array_equal(net.anneal(3, 40, seed=3).states, expected.states[:3])
    for threads, seconds in (1, 0.1), (2, 0), (5, 0.1):
        monkeypatch.setattr(runs, "SLICE_SECONDS", seconds)
        for net in dense, pickle.loads(pickle.dumps(sparse)):
            with fastci.set_options(threads=threads):
                np.testing.assert_equal(vars(net.anneal(70, 40, seed=3)), vars(expected))


@pytest.mark.parametrize(
    ("options", "schedule"),
    [
        ({"beta": (1, 8), "sweeps": 4}, [1, 2, 4, 8]),
        ({"beta": (1, 8), "sweeps": 1}, [8]),
        ({"beta": (0, np.inf), "sweeps": 2}, [0, np.inf]),
        ({"beta": 3}, [3] * 1000),
        ({"beta": [0, 5, 1]}, [0, 5, 1]),
        ({"beta": []}, []),
    ],
)
def test_schedules(options, schedule):
    assert_allclose(Hopfield(PAIR).anneal(**options).beta, schedule)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"reads": 0}, ValueError, "reads must be at least 1"),
        ({"reads": 2.0}, TypeError, "reads must be an integer"),
        ({"reads": 10**15}, fastci.LimitError, "fewer reads"),
        ({"sweeps": -1}, ValueError, "sweeps must be at least 0"),
        ({"sweeps": 10**15}, fastci.LimitError, "fewer sweeps"),
        ({"beta": (-1, 2)}, ValueError, "beta must be at least 0, got -1"),
        ({"beta": np.nan}, ValueError, "beta must be at least 0, got nan"),
        ({"beta": (0, 2)}, ValueError, "positive and finite"),
        ({"beta": (1, np.inf)}, ValueError, "positive and finite"),
        ({"beta": [1, 2, 3], "sweeps": 4}, ValueError, "each of 4 sweeps, got 3"),
        ({"beta": [[1, 2]]}, ValueError, r"beta must .* shape \(1, 2\)"),
        ({"beta": "hot"}, TypeError, "beta must hold real numbers"),
        ({"states": [[1, 1]], "reads": 2}, ValueError, "each of 2 reads, got 1"),
        ({"states": [1, 0]}, ValueError, r"only -1 and \+1"),
        ({"states": [1, 1, 1]}, ValueError, "each of the 2 neurons"),
        ({"device": "gpu"}, ValueError, "device must be one of"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        Hopfield(PAIR).anneal(**options)
