"""Restricted and general Boltzmann machines, the delta rule, and the continuous Hopfield network."""

import functools

import numpy as np

from benchmarks.neural.hopfield import memories
from benchmarks.workload import Workload

DIGITS, HIDDEN, BATCH, EPOCHS, RATE = 1792, 128, 16, 20, 0.05
CITIES = 20


def binary_digits(scale=1.0):
    from sklearn.datasets import load_digits

    digits = (load_digits().data[:DIGITS] > 7).astype(np.float32)
    return np.resize(digits, (max(1, int(DIGITS * scale)), digits.shape[1]))


def prepare_rbm(scale=1.0, seed=0, **options):
    from fastci.neural import RBM

    X, options = binary_digits(scale), {"learning_rate_init": RATE} | options
    return lambda: RBM(HIDDEN, batch_size=BATCH, max_iter=EPOCHS, random_state=seed, **options).fit(X)


def prepare_readout(method, copies, scale=1.0):
    call, X = getattr(prepare_rbm(0.1)(), method), binary_digits(copies * scale)
    return lambda: call(X)


def prepare_sample(scale=1.0):
    from fastci.neural.energy import BoltzmannMachine

    machine, chains = BoltzmannMachine.random(100, seed=0), max(1, int(256 * scale))
    return lambda: machine.sample(10 * chains, n_chains=chains, thin=20, seed=0)


def prepare_two_phases(scale=1.0):
    from fastci.neural.energy import BoltzmannMachine

    machine, X = BoltzmannMachine.random(64, 16, seed=0), binary_digits(scale)
    return lambda: machine.fit(X, max_iter=3, seed=0)


def prepare_delta(scale=1.0):
    from fastci.neural import Hopfield

    patterns = memories(0)[0][:, :256]
    patterns = np.resize(patterns, (max(1, int(len(patterns) * scale)), 256))
    return lambda: Hopfield.from_patterns(patterns, rule="delta", margin=512)


def prepare_relax(scale=1.0):
    from fastci.neural import energy

    rng = np.random.default_rng(0)
    places = rng.random((CITIES, 2))
    net = energy.tour_network(np.linalg.norm(places[:, None] - places, axis=2))
    starts = rng.uniform(-1, 1, (max(1, int(128 * scale)), CITIES**2))
    return lambda: energy.relax(net, starts, (1, 20), max_sweeps=200)


WORKLOADS = (
    Workload("rbm", prepare_rbm),
    Workload(
        "rbm-adam", functools.partial(prepare_rbm, persistent=False, solver="adam", learning_rate_init=1e-3)
    ),
    Workload("rbm-transform", functools.partial(prepare_readout, "transform", 100), batch=True),
    Workload("rbm-score", functools.partial(prepare_readout, "score_samples", 10), batch=True),
    Workload("boltzmann-sample", prepare_sample, batch=True),
    Workload("boltzmann-fit", prepare_two_phases),
    Workload("hopfield-delta", prepare_delta),
    Workload("hopfield-relax", prepare_relax, batch=True),
)
