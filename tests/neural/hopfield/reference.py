"""Hopfield networks by the definition, one neuron at a time."""

import itertools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from fastci import random


def energy(weights, thresholds, state):
    return -state @ weights @ state / 2 + (thresholds * state).sum()


def updated(net_input, threshold, old, ties):
    return np.where(net_input == threshold, 1 if ties == "fire" else old, np.sign(net_input - threshold))


def recall(weights, thresholds, state, order, max_sweeps, ties, seed, row):
    """Return the last state, its period and the number of sweeps."""
    history = [state.astype(float)]
    while True:
        state, sweeps = history[-1].copy(), len(history) - 1
        if sweeps >= 2 and (state == history[-3]).all():
            return state, 2, sweeps
        at_once = updated(weights @ state, thresholds, state, ties)
        if (at_once == state).all() or sweeps == max_sweeps:
            return state, int((at_once == state).all()), sweeps
        turns = np.arange(len(state))
        if order == "random":
            random.shuffle(random.key(seed, row, sweeps, 0), turns)
        if order != "synchronous":
            for i in turns:
                state[i] = updated(weights[i] @ state, thresholds[i], state[i], ties)
        history.append(at_once if order == "synchronous" else state)


def assert_follows_definition(net, weights, probes, order, max_sweeps=100, thresholds=None):
    """`weights` and `thresholds` may be any positive multiple of the network's own."""
    result, weights = net.recall(probes, order, max_sweeps=max_sweeps, seed=5), weights.astype(float)
    thresholds = net.thresholds if thresholds is None else thresholds
    for row, probe in enumerate(probes):
        state, period, sweeps = recall(weights, thresholds, probe, order, max_sweeps, net.ties, 5, row)
        assert_array_equal(result.states[row], state)
        assert (result.period[row], result.n_iter[row], result.converged[row]) == (
            period,
            sweeps,
            period == 1,
        )
        expected = energy(net.weights.astype(float), net.thresholds, state)
        assert_allclose(result.energy[row], expected, rtol=1e-12, atol=1e-13 * abs(net.weights).sum())
    return result


def anneal(weights, thresholds, state, schedule, seed, read):
    """Return the best state, by Metropolis' rule on the same draws."""
    state = state.astype(float)
    best = state.copy()
    for sweep, beta in enumerate(schedule):
        key = random.key(seed, read, sweep, 1)
        for i in range(len(state)):
            draw = int(random.bits(key, i // 2)) >> 32 * (i % 2) & 0xFFFFFFFF | 1
            cost = 2 * state[i] * (weights[i] @ state - thresholds[i])
            if cost <= 0 or draw / 2**32 < np.exp(-beta * cost):
                state[i] *= -1
        if energy(weights, thresholds, state) < energy(weights, thresholds, best):
            best = state.copy()
    return best


def all_states(size):
    return np.array(list(itertools.product([-1, 1], repeat=size)))


def spins(shape, seed=0):
    return np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), shape)


def symmetric(size, largest=None, density=1.0, seed=0):
    """Return weights that are whole numbers up to `largest`, or else Gaussian."""
    rng, shape = np.random.default_rng(seed), (size, size)
    values = rng.normal(size=shape) if largest is None else rng.integers(-largest, largest + 1, shape)
    half = np.triu(values * (rng.random(shape) < density), 1)
    return half + half.T


def hebb(patterns):
    return patterns.T.astype(int) @ patterns - len(patterns) * np.eye(patterns.shape[1], dtype=int)
