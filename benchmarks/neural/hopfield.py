"""Hopfield networks: recalling noisy patterns, descending on real and on sparse weights, and annealing."""

import functools

import numpy as np

from benchmarks.workload import Workload

NEURONS, PATTERNS, PROBES, NOISE = 1024, 80, 2000, 0.15
READS, SWEEPS, BETA = 32, 1000, (0.1, 3.0)
GLASS_BETA = 0.5, 10.0


def memories(scale=1.0, shape=(PATTERNS, NEURONS)):
    """Return random patterns, and probes that are noisy copies of them."""
    rng = np.random.default_rng(0)
    patterns = rng.choice(np.array([-1, 1], np.int8), shape)
    probes = patterns[rng.integers(len(patterns), size=max(1, int(PROBES * scale)))]
    return patterns, np.where(rng.random(probes.shape, np.float32) < NOISE, -probes, probes)


def prepare_recall(order, scale=1.0, shape=(PATTERNS, NEURONS)):
    from fastci.neural import Hopfield

    patterns, probes = memories(scale, shape)
    net = Hopfield.from_patterns(patterns)
    return lambda: net.recall(probes, order, seed=0)


def projection_weights(patterns):
    """Return real weights that store the patterns exactly: the projection onto their span."""
    weights = np.linalg.pinv(patterns) @ patterns
    np.fill_diagonal(weights, 0)
    return weights


def prepare_real(scale=1.0):
    from fastci.neural import Hopfield

    patterns, probes = memories(scale)
    net = Hopfield(projection_weights(patterns))
    return lambda: net.recall(probes)


def prepare_sparse(scale=1.0):
    """A spin glass on a random graph, with ten links of -1 or +1 a neuron."""
    from scipy.sparse import coo_array, triu

    from fastci.neural import Hopfield

    rng, links = np.random.default_rng(0), 5 * NEURONS
    half = triu(
        coo_array((rng.choice([-1, 1], links), rng.integers(NEURONS, size=(2, links))), (NEURONS,) * 2), 1
    )
    net, probes = Hopfield(half + half.T), memories(scale)[1]
    return lambda: net.recall(probes)


def max_cut(size=800, edges=19176):
    """Return the size of a random graph like Gset's G1, the two ends of each edge, and the couplings."""
    picks = np.random.default_rng(0).choice(size * (size - 1) // 2, edges, replace=False)
    return size, *(ends[picks] for ends in np.triu_indices(size, 1)), np.ones(edges)


def spin_glass(size=512):
    """Return Sherrington and Kirkpatrick's model, with Gaussian couplings of all pairs, as `max_cut`."""
    first, second = np.triu_indices(size, 1)
    return size, first, second, np.random.default_rng(0).normal(size=len(first)) / size**0.5


def ising_weights(size, first, second, couplings):
    from scipy.sparse import coo_array

    half = coo_array((-couplings, (first, second)), (size, size))
    return half + half.T


def prepare_anneal(graph, beta, dense, scale=1.0):
    from fastci.neural import Hopfield

    weights = ising_weights(*graph())
    net = Hopfield(weights.toarray() if dense else weights)
    return lambda: net.anneal(max(1, int(READS * scale)), SWEEPS, beta, seed=0)


WORKLOADS = (
    Workload("hopfield-cyclic", functools.partial(prepare_recall, "cyclic"), batch=True, hot_loop=True),
    Workload("hopfield-sync", functools.partial(prepare_recall, "synchronous"), batch=True),
    Workload("hopfield-random", functools.partial(prepare_recall, "random"), batch=True),
    Workload("hopfield-real", prepare_real, batch=True),
    Workload("hopfield-sparse", prepare_sparse, batch=True),
    Workload("anneal", functools.partial(prepare_anneal, max_cut, BETA, False), batch=True),
    Workload("anneal-dense", functools.partial(prepare_anneal, spin_glass, GLASS_BETA, True), batch=True),
)
