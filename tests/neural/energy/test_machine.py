"""Boltzmann machines, against sums over all their states."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import softmax
from scipy.stats import chisquare
from sklearn.datasets import load_digits

import fastci
from fastci.neural import optimizers
from fastci.neural.energy import BoltzmannMachine
from tests.interrupts import ended_by_ctrl_c
from tests.neural.hopfield.reference import all_states, symmetric

WEIGHTS, THRESHOLDS, STATES = symmetric(5), np.linspace(-1, 1, 5), (all_states(5) + 1) // 2
MACHINE = BoltzmannMachine(WEIGHTS, THRESHOLDS, n_visible=3, temperature=1.5)
NAN = np.nan


def counts(samples):
    size = samples.shape[1]
    return np.bincount(samples @ (1 << np.arange(size)[::-1]), minlength=2**size)


def assert_drawn_from(samples, probabilities):
    found, expected = counts(samples), probabilities.ravel() / probabilities.sum() * len(samples)
    assert not found[expected == 0].any()
    assert chisquare(found[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_the_worked_distribution():
    weights = np.array([[0, -2, 2], [-2, 0, -2], [2, -2, 0]])
    low, middle, high = 0.0588791488, 0.09707530502, 0.4350613335
    expected = np.array([low, middle, middle, low, middle, high, low, middle])
    machine = BoltzmannMachine(weights, -1, temperature=2)
    assert_allclose(machine.probabilities().ravel(), expected, atol=1e-8)
    assert_drawn_from(machine.sample(50_000, thin=5, seed=0), expected)


def test_exact_sums_follow_the_definition():
    energies = np.array([THRESHOLDS @ state - state @ WEIGHTS @ state / 2 for state in STATES])
    expected = softmax(-energies / 1.5)
    assert_allclose(MACHINE.energy(STATES), energies)
    assert_allclose(MACHINE.energy(STATES[7]), energies[7])
    assert_allclose(MACHINE.probabilities().ravel(), expected)
    assert_allclose(MACHINE.score_samples(STATES[::4, :3]), np.log(expected.reshape(8, 4).sum(1)))
    assert BoltzmannMachine([[0]], -1e5, temperature=1e-308).probabilities().tolist() == [0, 1]


@pytest.mark.parametrize(
    "options", [{"n_chains": 1, "thin": 8}, {"n_chains": 37, "thin": 8}, {"n_chains": 10**9, "burn_in": 15}]
)
def test_samples_follow_the_distribution(options):
    assert_drawn_from(MACHINE.sample(40_001, **options, seed=0), MACHINE.probabilities())


def test_clamped_samples_follow_the_conditional_distribution():
    cases = np.array([[1, NAN, 0, NAN, NAN], [NAN, NAN, NAN, 1, NAN], [0, 1, 1, NAN, NAN]])
    for case, samples in zip(cases, MACHINE.sample(20_000, cases, n_chains=5, thin=6, seed=0), strict=True):
        assert_drawn_from(
            samples, MACHINE.probabilities().ravel() * ((case == STATES) | np.isnan(case)).all(1)
        )
    assert_array_equal(MACHINE.sample(9, [1, NAN, 0], seed=1), MACHINE.sample(9, cases[0], seed=1))


def test_cooling_leaves_a_shallow_valley():
    machine = BoltzmannMachine(10 * (1 - np.eye(6)), 23)  # All on is 12 deeper than all off.
    quenched, cooled = (
        machine.sample(500, n_chains=500, burn_in=300, start_temperature=t, seed=0) for t in (None, 30)
    )
    assert quenched.mean() < 0.7 < 0.85 < cooled.mean()


def test_threads_and_sparsity_change_nothing():
    weights, results = symmetric(50, density=0.3), []
    for threads, form in (1, np.asarray), (2, csr_array), (5, np.asarray):
        with fastci.set_options(threads=threads):
            samples = BoltzmannMachine(form(weights)).sample(999, n_chains=99, seed=0)
            machine = BoltzmannMachine(weights, n_visible=40).fit(
                samples[:, :40], max_iter=1, batch_size=500, seed=0
            )
        results.append([samples.tobytes(), machine.weights.tobytes()])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("persistent", [True, False])
def test_a_step_is_the_gradient_of_the_likelihood(persistent):
    rows = np.array([[1, 0, 1], [0, 0, 1], [1, NAN, 0]])

    def likelihood(weights, thresholds):
        table = BoltzmannMachine(weights, thresholds, temperature=1.5).probabilities()
        return np.log([table[1, 0, 1].sum(), table[0, 0, 1].sum(), table[1, :, 0].sum()]).mean()

    def slope(weights=0, thresholds=0):
        up, down = (likelihood(WEIGHTS + h * weights, THRESHOLDS + h * thresholds) for h in (1e-6, -1e-6))
        return (up - down) / 2e-6

    options = {"max_iter": 2, "batch_size": 30_001, "sweeps": 10, "persistent": persistent, "seed": 0}
    after, units = MACHINE.fit(rows.repeat(9000, 0), learning_rate=5e-4, **options), np.eye(5)
    pairs = [[slope(np.outer(a, b) + np.outer(b, a)) if a @ b == 0 else 0 for a in units] for b in units]
    assert_allclose((after.weights - WEIGHTS) / 1e-3, pairs, atol=3e-3)
    assert_allclose((after.thresholds - THRESHOLDS) / 1e-3, [slope(0, unit) for unit in units], atol=3e-3)


def test_only_hidden_neurons_can_learn_parity():
    rows = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    options = {"max_iter": 1500, "solver": "adam", "learning_rate": 0.03, "seed": 0}
    plain, hidden = (
        BoltzmannMachine.random(3, n, scale=1, seed=0).fit(rows.repeat(16, 0), **options) for n in (0, 3)
    )
    assert np.exp(plain.score_samples(rows)).sum() < 0.51
    assert np.exp(hidden.score_samples(rows)).sum() > 0.85


def test_it_learns_the_middle_of_digits():
    X = load_digits().images[:, 2:6, 2:6].reshape(-1, 16) > 7
    train, test = X[::2], X[1::2]
    machine = BoltzmannMachine.random(16, 3, seed=0).fit(train, seed=0)
    independent = np.log(np.where(test, train.mean(0), 1 - train.mean(0))).sum(1).mean()
    assert machine.score_samples(test).mean() > independent + 1.5


def test_a_sparse_machine_trains_only_its_links():
    chain = csr_array(([0.0, 0.0, 0.5, 0.5], ([0, 1, 1, 2], [1, 0, 2, 1])), (3, 3))
    machine = BoltzmannMachine(chain).fit([[0, 0, 0], [1, 1, 1]], solver=optimizers.Adam(), seed=0)
    assert_array_equal(machine.weights.toarray() > 1, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    assert machine.weights.nnz == 4
    assert BoltzmannMachine([[0]]).fit([[1]], seed=0).thresholds < -1


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_copies(form, tmp_path):
    machine = BoltzmannMachine(form(WEIGHTS), THRESHOLDS, n_visible=2, temperature=3)
    samples = machine.sample(20, [1, 0], seed=0)
    fastci.save(machine, tmp_path / "machine.npz")
    for copy in fastci.load(tmp_path / "machine.npz"), pickle.loads(pickle.dumps(machine)):
        assert_array_equal(copy.sample(20, [1, 0], seed=0), samples)


def test_ctrl_c_ends_a_long_chain():
    MACHINE.sample(1)
    with ended_by_ctrl_c():
        MACHINE.sample(1, thin=10**12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BoltzmannMachine([[0, 1], [2, 0]]), "symmetric"),
        (lambda: BoltzmannMachine(WEIGHTS * 1e307), "too large"),
        (lambda: BoltzmannMachine(WEIGHTS, n_visible=6), "n_visible must be at most 5"),
        (lambda: BoltzmannMachine(WEIGHTS, temperature=0), "temperature must be positive"),
        (lambda: BoltzmannMachine.random(10**7), "fewer neurons"),
        (lambda: BoltzmannMachine.random(25).probabilities(), "25 neurons, above the limit of 24"),
        (lambda: MACHINE.energy([1, 1, 1]), "each of the 5 neurons"),
        (lambda: MACHINE.energy([1, -1, 1, 1, 1]), r"got -1.0 at \[1\]; \(x \+ 1\) / 2"),
        (lambda: MACHINE.score_samples([1, NAN, 1]), "only 0 and 1, got nan"),
        (lambda: MACHINE.sample(0), "n_samples must be at least 1"),
        (lambda: MACHINE.sample(10**15), "fewer samples"),
        (lambda: MACHINE.sample(1, [1, 0]), "3 visible neurons or of all 5"),
        (lambda: MACHINE.sample(1, [1, 0, 0.5]), "only 0, 1 and NaN"),
        (lambda: MACHINE.sample(1, thin=0), "thin must be at least 1"),
        (lambda: MACHINE.sample(1, burn_in=10**15), "fewer sweeps"),
        (lambda: MACHINE.sample(1, start_temperature=-1), "start_temperature must be positive"),
        (lambda: MACHINE.fit(STATES), "each of the 3 neurons"),
        (lambda: MACHINE.fit(np.empty((0, 3))), "X is empty"),
        (lambda: MACHINE.fit([1, 0, 1], solver="lbfgs"), "solver"),
        (lambda: MACHINE.fit([1, 0, 1], batch_size=10**15), "lower batch_size"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
