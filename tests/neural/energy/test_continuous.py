"""The continuous Hopfield network."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp
from scipy.sparse import csr_array

import fastci
from fastci.neural import Hopfield
from fastci.neural.energy import relax
from tests.neural.hopfield.reference import spins, symmetric

WEIGHTS, THRESHOLDS = symmetric(7), np.linspace(-0.5, 0.5, 7)
NET = Hopfield(WEIGHTS, THRESHOLDS, offset=1)
STARTS = np.random.default_rng(0).uniform(-1, 1, (19, 7))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_updates_one_by_one(form):
    expected, gains = STARTS.copy(), [0.3, 0.9, 0.5]
    for gain in gains:
        for i in range(7):
            expected[:, i] = np.tanh(gain * (expected @ WEIGHTS[i] - THRESHOLDS[i]))
    result = relax(Hopfield(form(WEIGHTS), THRESHOLDS), STARTS, gains)
    assert_allclose(result.states, expected, atol=1e-14)
    assert (result.n_iter.tolist(), result.converged.any()) == ([3] * 19, False)


def test_short_steps_follow_the_differential_equation():
    flow = solve_ivp(
        lambda _, u: WEIGHTS @ np.tanh(0.8 * u) - THRESHOLDS - u,
        (0, 2),
        np.arctanh(STARTS[0]) / 0.8,
        rtol=1e-9,
    )
    assert_allclose(
        relax(NET, STARTS[0], 0.8, max_sweeps=20_000, step=1e-4).states,
        np.tanh(0.8 * flow.y[:, -1]),
        atol=2e-4,
    )


@pytest.mark.parametrize("step", [None, 0.1])
def test_the_energy_falls_until_its_gradient_vanishes(step):
    energies = [relax(NET, STARTS, 0.6, max_sweeps=sweeps, step=step).energy for sweeps in range(1, 20)]
    assert (np.diff(energies, axis=0) < 1e-12).all()
    result = relax(NET, STARTS, 0.6, max_sweeps=10_000, step=step, tol=1e-10)
    assert result.converged.all()
    assert_allclose(result.states, np.tanh(0.6 * (result.states @ WEIGHTS - THRESHOLDS)), atol=1e-9)
    nudged = result.states[0] + 1e-5 * np.concatenate([np.eye(7), -np.eye(7)])
    around = relax(NET, nudged, 0.6, max_sweeps=1, step=1e-300).energy
    assert_allclose((around[:7] - around[7:]) / 2e-5, 0, atol=1e-5)
    assert (around > result.energy[0]).all()


@pytest.mark.parametrize("gain", [1e12, 1e308])
def test_a_high_gain_gives_the_discrete_network(gain):
    probes = spins((5, 7))
    result, discrete = relax(NET, probes, gain), NET.recall(probes)
    assert_array_equal(result.states, discrete.states)
    assert_allclose(result.energy, discrete.energy)
    assert_array_equal(result.n_iter, discrete.n_iter + 1)


def test_long_steps_oscillate_and_say_so():
    result = relax(Hopfield([[0, 1], [1, 0]]), [-1, 1], 5, step=1)
    assert (result.converged, result.n_iter) == (False, 1000)


def test_no_run_stops_while_the_gain_changes():
    assert relax(NET, STARTS, (0.01, 0.02), max_sweeps=50, tol=0.1).n_iter.tolist() == [50] * 19


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_run_depends_on_no_other(threads):
    net, starts = Hopfield(symmetric(40) / 6), np.random.default_rng(0).uniform(-1, 1, (99, 40))
    with fastci.set_options(threads=threads):
        result = relax(net, starts, 2)
    for row in 0, 17, 98:
        alone = relax(net, starts[row], 2)
        assert_array_equal(alone.states, result.states[row])
        assert alone.n_iter == result.n_iter[row]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"net": WEIGHTS}, TypeError, "net must be a Hopfield"),
        ({"states": np.zeros(6)}, ValueError, "each of the 7 neurons"),
        ({"states": np.full(7, -2)}, ValueError, "between -1 and 1"),
        ({"states": np.full(7, np.nan)}, ValueError, "states must be finite"),
        ({"beta": 0}, ValueError, "beta must be finite and at least"),
        ({"beta": np.inf}, ValueError, "beta must be finite and at least"),
        ({"max_sweeps": 0}, ValueError, "sweeps must be at least 1"),
        ({"step": 1.5}, ValueError, "step must be at most 1"),
        ({"tol": -1}, ValueError, "tol must be at least 0"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        relax(**{"net": NET, "states": STARTS, "beta": 1} | options)
