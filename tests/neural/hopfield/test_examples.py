"""The worked examples of Kruse et al., chapter 8, and public max-cut graphs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array

from fastci.neural import Hopfield
from tests.neural.hopfield.reference import all_states, spins


def test_two_neurons_swap_for_ever_when_updated_at_once():
    net = Hopfield([[0, 1], [1, 0]])
    first, last = (net.recall([-1, 1], "synchronous", max_sweeps=sweeps) for sweeps in (1, 100))
    assert (first.states.tolist(), first.period, first.converged) == ([1, -1], 0, False)
    assert (last.states.tolist(), last.period, last.converged, last.n_iter) == ([-1, 1], 2, False, 2)


def test_two_neurons_settle_as_the_first_update_decides():
    net = Hopfield([[0, 1], [1, 0]])
    assert net.recall([-1, 1]).states.tolist() == [1, 1]
    assert [net.recall([-1, 1], order).states.tolist() for order in ([0, 1], [1, 0])] == [[1, 1], [-1, -1]]
    ends = net.recall([[-1, 1]] * 2000, "random", seed=0).states
    assert_array_equal(ends[:, 0], ends[:, 1])
    assert abs(ends.mean()) < 0.08


@pytest.mark.parametrize(
    ("weights", "threshold", "energies", "stable"),
    [
        ([[0, 1, 2], [1, 0, 1], [2, 1, 0]], 0, [-4, 2, 0, 2, 2, 0, 2, -4], [[-1, -1, -1], [1, 1, 1]]),
        ([[0, -2, 2], [-2, 0, -2], [2, -2, 0]], -1, [5, 3, -5, 1, 3, -7, 1, -1], [[-1, 1, -1], [1, -1, 1]]),
    ],
)
def test_state_graphs(weights, threshold, energies, stable):
    net = Hopfield(weights, threshold)
    assert net.energy(all_states(3)).tolist() == energies
    assert net.stable_states().tolist() == stable


@pytest.mark.parametrize(
    ("weights", "threshold", "successors", "binary_thresholds"),
    [
        ([[0, 1, 2], [1, 0, 1], [2, 1, 0]], 0, "000 530 202 732 065 575 267 777", [3, 2, 3]),
        ([[0, -2, 2], [-2, 0, -2], [2, -2, 0]], -1, "421 531 222 732 465 555 267 757", [-1, -5, -1]),
    ],
)
def test_successors_and_the_change_of_coding(weights, threshold, successors, binary_thresholds):
    net = Hopfield(weights, threshold)
    graph, states = net.state_graph(), list(map(tuple, all_states(3).tolist()))
    assert list(graph) == states
    found = {(start, i): end for start, end, neurons in graph.edges(data="neurons") for i in neurons}
    assert " ".join("".join(str(states.index(found[s, i])) for i in range(3)) for s in states) == successors
    assert [each.tolist() for each in net.to_binary()] == [
        (2 * np.array(weights)).tolist(),
        binary_thresholds,
    ]
    back = Hopfield.from_binary(*net.to_binary())
    assert (back.weights.tolist(), back.thresholds.tolist()) == (weights, [threshold] * 3)


def test_hebb_rule_stores_two_patterns_and_their_negatives():
    net = Hopfield.from_patterns([[1, 1, -1, -1], [-1, 1, -1, 1]])
    assert net.weights.tolist() == [[0, 0, 0, -2], [0, 0, -2, 0], [0, -2, 0, 0], [-2, 0, 0, 0]]
    assert (net.weights @ [1, 1, -1, -1]).tolist() == [2, 2, -2, -2]
    assert (net.weights @ [-1, 1, -1, 1]).tolist() == [-2, 2, -2, 2]
    assert net.stable_states().tolist() == [[-1, -1, 1, 1], [-1, 1, -1, 1], [1, -1, 1, -1], [1, 1, -1, -1]]


@pytest.mark.parametrize(("name", "lowest"), [("G1", -4072), ("G11", -1094), ("G14", -1434), ("G48", -6000)])
def test_max_cut_graphs(corpus, name, lowest):
    path = corpus / "neural" / "gset" / f"{name}.txt"
    size, (i, j, w) = int(path.read_text().split()[0]), np.loadtxt(path, int, skiprows=1).T
    half = coo_array((-w, (i - 1, j - 1)), (size, size))
    net = Hopfield(half + half.T)
    assert lowest <= net.anneal(seed=0).energy.min() <= 0.98 * lowest
    result = net.recall(spins((20, size)), max_sweeps=1000)
    assert result.converged.all()
    assert_array_equal(result.energy, (w * result.states[:, i - 1] * result.states[:, j - 1]).sum(1))
    assert lowest <= result.energy.min() <= result.energy.max() < 0.6 * lowest
