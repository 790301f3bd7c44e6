"""Stable states, state graphs, a given order of updates, and the delta rule."""

import itertools

import networkx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import fastci
from fastci.neural import Hopfield
from tests.neural.hopfield.reference import all_states, spins, symmetric, updated


@pytest.mark.parametrize("ties", ["fire", "keep"])
@pytest.mark.parametrize("size", [1, 2, 7])
def test_the_graph_follows_the_definition(size, ties):
    weights, thresholds, states = symmetric(size, 1, seed=size), np.arange(size) % 2, all_states(size)
    net, after = Hopfield(weights, thresholds, ties=ties), updated(states @ weights, thresholds, states, ties)
    graph, at_once, stable = net.state_graph(), net.state_graph(synchronous=True), (after == states).all(1)
    assert_array_equal(net.stable_states(), states[stable])
    assert [data for _, data in graph.nodes(data=True)] == [
        {"energy": energy, "stable": flag} for energy, flag in zip(net.energy(states), stable)
    ]
    for state, new in zip(states, after):
        assert dict(at_once[tuple(state)]) == {tuple(new): {"neurons": tuple(range(size))}}
        ends = {i: end for end, data in graph[tuple(state)].items() for i in data["neurons"]}
        assert ends == {i: (*state[:i], new[i], *state[i + 1 :]) for i in range(size)}
    graph.remove_edges_from(list(networkx.selfloop_edges(graph)))
    assert networkx.is_directed_acyclic_graph(graph)  # The convergence theorem.


def test_stable_states_of_a_larger_network():
    pattern = spins(20) * spins(20)[0]
    assert_array_equal(Hopfield.from_patterns(pattern).stable_states(), [-pattern, pattern])


def test_too_many_states_are_refused():
    with pytest.raises(fastci.LimitError, match="33 neurons, above the limit of 32"):
        Hopfield(np.zeros((33, 33))).stable_states()
    with pytest.raises(fastci.LimitError, match="17 neurons, above the limit of 16"):
        Hopfield(np.zeros((17, 17))).state_graph()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_given_order(form):
    weights, thresholds, probes = symmetric(70, 3), spins(70, 1), spins((9, 70))
    order, expected = np.random.default_rng(0).permutation(70), probes.copy()
    for i in [*order, *order]:
        expected[:, i] = np.where(expected @ weights[i] >= thresholds[i], 1, -1)
    result = (net := Hopfield(form(weights), thresholds, offset=2)).recall(probes, order, max_sweeps=2)
    assert_array_equal(result.states, expected, strict=True)
    assert_array_equal(result.energy, net.energy(expected))


@pytest.mark.parametrize("order", [[0], [0, 0], [1, 2], [0.0, 1.0], [[0, 1]]])
def test_an_order_must_list_each_neuron_once(order):
    with pytest.raises(ValueError, match="order must list each of the neurons 0 to 1 once"):
        Hopfield([[0, 1], [1, 0]]).recall([1, 1], order)


def delta_rule(patterns, margin, given):
    """One threshold unit, whose weights are the upper triangle and the negated thresholds."""
    size = patterns.shape[1]
    first, second = np.triu_indices(size, 1)
    unit, changed = np.zeros(len(first) + size), True
    while changed:
        changed = False
        for pattern, i in itertools.product(patterns, range(size)):
            own = (np.arange(size) == i) * (given is None)
            inputs = np.concatenate([(first == i) * pattern[second] + (second == i) * pattern[first], own])
            excess = unit @ inputs - (given or 0)
            if (excess >= 0) != (pattern[i] > 0) or abs(excess) < margin:
                unit, changed = unit + pattern[i] * inputs, True
    return unit[:-size], (given or 0) - unit[-size:]


@pytest.mark.parametrize(("margin", "given"), [(0, None), (10, None), (3, 0.5)])
def test_the_delta_rule_trains_one_threshold_unit(margin, given):
    patterns = spins((8, 19))
    net = Hopfield.from_patterns(patterns, given, rule="delta", margin=margin)
    weights, thresholds = delta_rule(patterns, margin, given)
    assert_array_equal(net.weights[np.triu_indices(19, 1)], weights)
    assert_array_equal(net.thresholds, thresholds)
    assert net.recall(patterns, max_sweeps=0).converged.all()


def test_the_delta_rule_stores_digits_that_hebbs_cannot():
    patterns = np.where(load_digits().data[:10] > 7, 1, -1)
    assert not Hopfield.from_patterns(patterns).recall(patterns, max_sweeps=0).converged.any()
    net, targets = Hopfield.from_patterns(patterns, rule="delta", margin=500), patterns.repeat(20, 0)
    noisy = np.where(np.random.default_rng(0).random(targets.shape) < 0.05, -targets, targets)
    assert (net.recall(noisy).states == targets).all(1).mean() > 0.85


def test_the_delta_rule_reports_what_it_cannot_store():
    with pytest.warns(ConvergenceWarning, match="last of 50 epochs"):
        Hopfield.from_patterns([[1, 1, 1], [1, 1, -1]], rule="delta", max_iter=50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "oja"}, "rule must be one of"),
        ({"margin": 1}, "margin needs rule='delta'"),
        ({"rule": "delta", "margin": -1}, "margin must be at least 0"),
        ({"rule": "delta", "max_iter": 0}, "max_iter must be at least 1"),
        ({"rule": "delta", "patterns": [0, 1]}, "only -1 and"),
        ({"rule": "delta", "thresholds": [0, 1, 2]}, "each of the 2 neurons"),
    ],
)
def test_bad_memories(options, message):
    with pytest.raises(ValueError, match=message):
        Hopfield.from_patterns(**{"patterns": [1, -1]} | options)
