import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph, csr_array

import fastci
from fastci.evolution import ants
from tests.evolution.test_ants import assert_drawn_by

SIZES, VALUES = np.random.default_rng(0).integers(5, 30, (2, 14))
KNAPSACK = SIZES, VALUES, 80


def graph_of(n, edges):
    graph = np.full((n, n), np.inf)
    for here, there, length in edges:
        graph[here, there] = graph[there, here] = length
    return graph


BRIDGE = graph_of(5, [(0, 1, 1), (1, 4, 1), (0, 2, 1), (2, 3, 2), (3, 4, 1)])


def fitting(chosen, sizes, values, room):
    return sizes <= room - sizes[chosen].sum()


def left_behind(chosen, sizes, values, room):
    return values.sum() - values[chosen].sum()


@given(st.lists(st.integers(-2, 6)))
def test_cycles_are_cut_out_as_they_close(walk):
    path = []
    for vertex in walk:
        path = [*path[: [*path, vertex].index(vertex)], vertex]
    assert ants.remove_cycles(walk).tolist() == path


@pytest.mark.parametrize("rule", ["sequential", "ant_system", "max_min"])
def test_the_shorter_bridge_wins(rule):
    result = ants.shortest_path(BRIDGE, 0, 4, method=rule, generations=60, seed=0)
    assert (result.x.tolist(), result.fun) == ([0, 1, 4], 2)
    assert result.pheromone[0, 1] > 5 * result.pheromone[0, 2]


def test_ants_choose_by_pheromone_and_length_and_deposit_one_way():
    graph = graph_of(5, [(0, i, i) for i in (1, 2, 3)] + [(i, 4, 1) for i in (1, 2, 3)])
    pheromone = np.tile([1.0, 1, 4, 3, 1], (5, 1))
    options = {
        "method": "ant_system",
        "ants": 5000,
        "deposit": 1,
        "evaporation": 0,
        "generations": 1,
        "seed": 0,
    }
    result = ants.shortest_path(graph, 0, 4, beta=1, pheromone=pheromone, exploit=0.2, **options)
    counts = np.bincount(result.population[:, 1])[1:]
    assert_drawn_by(counts, np.array([0.2, 0.6, 0.2]))
    assert_allclose(result.pheromone[0, 1:4], [1, 4, 3] + counts / [2, 3, 4])
    assert_allclose(result.pheromone[1:4, 0], 1)


@pytest.mark.parametrize("seed", range(4))
def test_paths_are_simple_and_the_best_is_dijkstras(seed):
    generator = np.random.default_rng(seed)
    graph = np.where(generator.random((30, 30)) < 0.12, generator.integers(0, 9, (30, 30)), np.inf)
    sparse = csgraph.csgraph_from_dense(graph, null_value=np.inf)
    shortest = csgraph.dijkstra(sparse, indices=0)
    goal = np.where(shortest < np.inf, shortest, -1).argmax()
    result = ants.shortest_path(graph, 0, goal, evaporation=0.05, generations=150, seed=0)
    assert result.fun == shortest[goal] > 0
    for row, cost in zip(result.population, result.fitness):
        path = row[row >= 0]
        assert (path[0], path[-1], len(set(path))) == (0, goal, len(path))
        assert graph[path[:-1], path[1:]].sum() == cost
    with fastci.set_options(threads=3):
        other = ants.shortest_path(sparse, 0, goal, evaporation=0.05, generations=150, seed=0)
    assert_array_equal(other.pheromone, result.pheromone[graph < np.inf])


def test_an_ant_turns_round_in_a_dead_end_and_gives_up_in_time():
    graph = graph_of(4, [(0, 1, 1), (1, 2, 1), (1, 3, 1)])
    assert_array_equal(ants.shortest_path(graph, 0, 3, generations=1, seed=0).fitness, 2)
    result = ants.shortest_path(graph, 0, 3, max_steps=1, generations=3)
    assert (result.success, result.fun) == (False, np.inf)
    result = ants.shortest_path([[np.inf]], 0, 0, generations=2)
    assert (result.x.tolist(), result.fun) == ([0], 0)


def test_a_knapsack_is_packed_alike_in_python_and_compiled():
    options = {"args": KNAPSACK, "heuristic": VALUES / SIZES, "generations": 15, "seed": 0}
    result = ants.construct(fitting, left_behind, 14, **options)
    subsets = np.arange(2**14)[:, None] >> np.arange(14) & 1
    assert (
        VALUES.sum() - result.fun == VALUES[result.x].sum() == max((subsets @ VALUES)[subsets @ SIZES <= 80])
    )
    with fastci.set_options(threads=3):
        compiled = ants.construct(fastci.jit(fitting), fastci.jit(left_behind), 14, **options)
    assert_array_equal(compiled.population, result.population)
    assert_array_equal(compiled.pheromone, result.pheromone)


@pytest.mark.slow
def test_compiled_choices_may_be_a_list():
    choices = fastci.jit(lambda chosen: [2 * len(chosen) + i for i in range(2) if len(chosen) < 9])
    cost = fastci.jit(lambda chosen: (chosen % 2).sum())
    assert_array_equal(ants.construct(choices, cost, 18, target=0, seed=0).x, range(0, 18, 2))


def test_edges_are_chosen_by_weight_and_rewarded_by_cost():
    options = {
        "method": "ant_system",
        "ants": 2000,
        "deposit": 1,
        "evaporation": 0.5,
        "generations": 1,
        "seed": 0,
    }
    costs, heuristic = [1, 2, np.nan, 1], [1, 2, 1, 0]
    result = ants.construct(
        lambda chosen: [] if len(chosen) else range(4),
        lambda chosen: costs[chosen[0]],
        4, heuristic=heuristic, beta=2, pheromone=[2, 1, 4, 2], **options,
    )  # fmt: skip
    counts = np.bincount(result.population[:, 0], minlength=4)
    assert_drawn_by(counts, np.array([2, 4, 4, 0]))
    assert_allclose(result.pheromone, [1 + counts[0], 0.5 + counts[1] / 2, 2, 1])


def test_a_solution_may_be_empty_or_hold_every_edge():
    assert ants.construct(lambda chosen: [], len, 3, generations=2).x.shape == (0,)
    assert sorted(ants.construct(lambda chosen: {0, 1, 2}, len, 3, generations=2).x) == [0, 1, 2]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ants.shortest_path(graph_of(3, [(0, 1, 1)]), 0, 2), ValueError, "no path from 0 to 2"),
        (lambda: ants.shortest_path(BRIDGE, 0, 5), ValueError, "goal must be at most 4"),
        (lambda: ants.shortest_path(csr_array([[0, -1], [1, 0]]), 0, 1), ValueError, "got -1"),
        (lambda: ants.shortest_path(csr_array((2, 3)), 0, 1), ValueError, "square"),
        (lambda: ants.shortest_path(BRIDGE, 0, 4, n_candidates=2), TypeError, "shortest_path.*candidates"),
        (lambda: ants.construct(lambda chosen: [3], len, 3), ValueError, "from 0 to edges - 1"),
        (lambda: ants.construct(lambda chosen: [-1], len, 3), ValueError, "from 0 to edges - 1"),
        (lambda: ants.construct(lambda chosen: [True], len, 3), ValueError, "an entry for each edge"),
        (lambda: ants.construct(lambda chosen: [0.5], len, 3), TypeError, "numbers of edges or a mask"),
        (lambda: ants.construct(lambda chosen: None, len, 3), TypeError, "got None"),
        (lambda: ants.construct(lambda chosen: [], lambda chosen: -1, 3), ValueError, "not be negative"),
        (lambda: ants.construct(lambda chosen: [], lambda chosen: None, 3), TypeError, "cost must return"),
        (lambda: ants.construct(lambda chosen: 1 // 0, len, 3), ZeroDivisionError, "by zero"),
        (lambda: ants.construct(len, len, 3, heuristic=[1, 2]), ValueError, "heuristic must have shape"),
        (lambda: ants.probabilities([1, 1], [np.inf, np.inf]), ValueError, "leave an edge open"),
        (lambda: ants.deposit(np.ones((2, 2)), [0, 1], [1, 2]), ValueError, "one for each tour"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
