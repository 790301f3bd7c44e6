"""Recall beside NumPy, which gives BLAS many probes at once, and annealing beside D-Wave's sampler."""

import functools

import numpy as np

from benchmarks.neural import hopfield
from benchmarks.neural.hopfield import BETA, GLASS_BETA, memories, prepare_anneal, prepare_recall, spin_glass
from benchmarks.peers.row import Peer, Row, corpus_file

SWEEPS = 100


def signs(positive):
    return positive.astype(np.float32) * 2 - 1


def cyclic_sweep(weights, states, block=32):
    """Update one column of states a probe, in place. Net inputs catch up after each block of neurons."""
    net_inputs = weights @ states
    for first in range(0, len(weights), block):
        last, old = min(first + block, len(weights)), states[first : first + block].copy()
        for i in range(first, last):
            states[i] = signs(net_inputs[i] + weights[i, first:i] @ (states[first:i] - old[: i - first]) >= 0)
        net_inputs[last:] += weights[last:, first:last] @ (states[first:last] - old)
    return states


def cyclic_numpy(**sizes):
    patterns, probes = memories(**sizes)
    weights = patterns.T.astype(np.float32) @ patterns
    np.fill_diagonal(weights, 0)

    def run():
        states, moving = probes.copy(), np.arange(len(probes))
        while len(moving):
            old = states[moving]
            new = cyclic_sweep(weights, old.T.astype(np.float32, order="C")).astype(np.int8).T
            states[moving] = new
            moving = moving[(new != old).any(axis=1)]
        return states

    return run


def synchronous_numpy(chunk=250):
    """Net inputs come through the patterns. A probe stops when it is stable or back where it was."""
    patterns, probes = memories()
    patterns = patterns.astype(np.float32)

    def run():
        states = probes.copy()
        for first in range(0, len(probes), chunk):
            moving = np.arange(first, min(first + chunk, len(probes)))
            before = now = probes[moving]
            for _ in range(SWEEPS):
                floats = now.astype(np.float32)
                fires = (floats @ patterns.T) @ patterns >= len(patterns) * floats
                states[moving] = after = fires.view(np.int8) * 2 - 1
                going = (after != now).any(axis=1) & (after != before).any(axis=1)
                moving, before, now = moving[going], now[going], after[going]
                if not len(moving):
                    break
        return states

    return run


def check_states(ours, states):
    np.testing.assert_array_equal(ours.states, states)


def row(name, order, peer, floor):
    return Row(name, functools.partial(prepare_recall, order), (Peer("numpy", peer, check_states, floor),))


def gset(name):
    path = corpus_file(f"neural/gset/{name}.txt", "https://web.stanford.edu/~yyye/yyye/Gset/")
    first, second, couplings = np.loadtxt(path, int, skiprows=1).T
    return int(path.read_text().split()[0]), first - 1, second - 1, couplings.astype(float)


def anneal_dwave(graph, beta, scale=1.0):
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    size, *edges = graph()
    model = dimod.BQM.from_numpy_vectors(np.zeros(size), edges, 0.0, "SPIN")
    reads = int(hopfield.READS * scale)
    options = {"num_reads": reads, "num_sweeps": hopfield.SWEEPS, "beta_range": beta, "seed": 1}
    return lambda: SimulatedAnnealingSampler().sample(model, **options).record.energy


def check_energies(ours, theirs):
    """The mean energy may be higher by no more than three standard errors."""
    error = np.sqrt((ours.var() + theirs.var()) / len(theirs))
    assert ours.mean() <= theirs.mean() + 3 * error, (ours.mean(), theirs.mean())


def anneal_row(name, graph, beta, dense=False, floor=None, scale=1.0):
    peer = Peer(
        "dwave-samplers",
        functools.partial(anneal_dwave, graph, beta, scale),
        lambda ours, theirs: check_energies(ours.energy, theirs),
        floor,
        note="fastci also keeps each read's best state",
    )
    return Row(name, functools.partial(prepare_anneal, graph, beta, dense, scale), (peer,))


ROWS = (
    row("hopfield-cyclic", "cyclic", cyclic_numpy, 13),
    row("hopfield-sync", "synchronous", synchronous_numpy, 1.7),
    anneal_row("anneal", functools.partial(gset, "G1"), BETA, floor=7),
    anneal_row("anneal-grid", functools.partial(gset, "G11"), BETA),
    anneal_row("anneal-dense", spin_glass, GLASS_BETA, dense=True),
)
