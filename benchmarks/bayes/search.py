"""Learning a network's graph and tables from a DataFrame."""

import functools

import numpy as np

from benchmarks.bayes.tree import clinic, pedigree
from benchmarks.workload import Workload

CASES = 20_000


def prepare_learn(network, scale=1.0, rows=CASES, **options):
    from fastci.bayes import learn

    cases = network().sample(max(100, int(rows * scale)), seed=0)
    return lambda: learn(cases, **options)


def prepare_weighted(scale=1.0):
    rows = max(100, int(CASES * scale))
    return prepare_learn(clinic, scale, weights=np.random.default_rng(0).random(rows))


def prepare_chain(scale=1.0):
    """The pairs of variables grow with `scale`."""
    from fastci.bayes import learn

    flips = np.random.default_rng(0).random((1000, max(2, int(500 * scale**0.5)))) < 0.1
    cases = np.cumsum(flips, axis=1) % 2
    return lambda: learn(cases)


def prepare_exhaustive(scale=1.0):
    from fastci.bayes import learn

    cases = clinic().sample(max(100, int(2000 * scale)), seed=0).iloc[:, :13]
    return lambda: learn(cases, "exhaustive")


def prepare_bootstrap(scale=1.0):
    from fastci.bayes.structure import bootstrap

    cases = clinic().sample(CASES, seed=0)
    return lambda: bootstrap(cases, n_resamples=max(1, int(20 * scale)), seed=0)


WORKLOADS = (
    Workload("hill-climb", functools.partial(prepare_learn, clinic, method="hill_climb", score="bic")),
    Workload("hill-climb-weighted", prepare_weighted),
    Workload("hill-climb-wide", functools.partial(prepare_learn, pedigree, rows=5000)),
    Workload("hill-climb-chain", prepare_chain),
    Workload("chow-liu", functools.partial(prepare_learn, pedigree, rows=5000, method="chow_liu")),
    Workload("exhaustive-search", prepare_exhaustive),
    Workload("bootstrap", prepare_bootstrap),
)
