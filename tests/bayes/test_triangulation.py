import itertools
import math

import networkx as nx
import numpy as np
import pytest

from fastci.bayes._triangulation import elimination_order
from fastci.bayes._triangulation.greedy import WEIGHTED_FILL, greedy_order


def cliques_of(graph, sizes=None, **options):
    order = elimination_order(graph.edges, sizes or [2] * len(graph), **options)
    assert sorted(order) == sorted(graph)
    graph, cliques = graph.copy(), []
    for node in order:
        cliques.append({node, *graph[node]})
        graph.add_edges_from(itertools.combinations(list(graph[node]), 2))
        graph.remove_node(node)
    return cliques


def test_the_books_moral_graph_needs_one_chord():
    edges = ["AB", "AC", "BC", "BD", "BE", "BG", "CE", "CF", "EG", "FG", "FH", "GH"]
    graph = nx.Graph([tuple(map("ABCDEFGH".index, edge)) for edge in edges])
    filled = {frozenset(pair) for clique in cliques_of(graph) for pair in itertools.combinations(clique, 2)}
    assert len(filled) == len(edges) + 1


@pytest.mark.parametrize("seed", range(5))
def test_a_triangulated_graph_gains_no_edge(seed):
    graph, _ = nx.complete_to_chordal_graph(nx.gnm_random_graph(40, 60, seed=seed))
    for clique in cliques_of(graph):
        assert all(graph.has_edge(*pair) for pair in itertools.combinations(clique, 2))


def test_the_chord_joins_the_variables_with_few_states():
    sizes = [50, 2, 50, 2]
    assert max(math.prod(sizes[v] for v in clique) for clique in cliques_of(nx.cycle_graph(4), sizes)) == 200


def test_a_grid_comes_near_its_treewidth():
    graph = nx.convert_node_labels_to_integers(nx.grid_2d_graph(10, 10))
    assert max(map(len, cliques_of(graph))) <= 13  # The least is 11.


def test_hubs_go_last():
    assert max(map(len, cliques_of(nx.complete_bipartite_graph(3, 5000)))) == 4


def test_a_graph_that_fills_in_heavily():
    """Its edges outgrow their first table."""
    assert max(map(len, cliques_of(nx.random_regular_graph(3, 250, seed=0)))) < 50


def test_hopeless_graphs_have_no_order():
    assert elimination_order([range(70)], [2] * 70) is None
    assert elimination_order([range(20)], [10] * 20) is None


def test_a_dense_graph_has_no_order():
    assert elimination_order(itertools.combinations(range(300), 2), [2] * 300) is None


def test_stages_go_in_order():
    graph, stages = nx.gnm_random_graph(40, 70, seed=0), np.random.default_rng(0).integers(-3, 9, 40)
    order = elimination_order(graph.edges, [2] * 40, stages)
    assert sorted(order) == sorted(graph)
    assert stages[order].tolist() == sorted(stages)


@pytest.mark.parametrize("seed", range(5))
def test_each_node_has_the_least_weighted_fill_of_its_stage(seed):
    """The costs are kept up to date edge by edge; here they are counted afresh."""
    graph, sizes = nx.gnm_random_graph(30, 60, seed=seed), np.random.default_rng(seed).integers(2, 6, 30)
    scopes = np.arange(0, 121, 2), np.ravel(graph.edges), sizes, np.array([7, 7, 27])
    order, entries, _, _ = greedy_order(*scopes, WEIGHTED_FILL, np.empty(0), 1e18)

    def fill(node):
        return sum(
            sizes[a] * sizes[b] for a, b in itertools.combinations(graph[node], 2) if b not in graph[a]
        )

    for step, node in enumerate(order[:27]):
        assert fill(node) == min(fill(other) for other in graph if other < (7 if step < 7 else 27))
        entries -= sizes[[node, *graph[node]]].prod()
        graph.add_edges_from(itertools.combinations(list(graph[node]), 2))
        graph.remove_node(node)
    assert (entries, order[27:].tolist()) == (0, [27, 28, 29])


@pytest.mark.parametrize("diagonals", [0, 1, 2])
@pytest.mark.parametrize("columns", [24, 40])
@pytest.mark.parametrize("seed", [None, 0, 1])
def test_a_large_grid_is_swept_however_it_is_numbered(diagonals, columns, seed):
    graph = nx.grid_2d_graph(24, columns)
    for i, j, side in itertools.product(range(23), range(columns - 1), range(diagonals)):
        graph.add_edge((i, j + side), (i + 1, j + 1 - side))
    numbers = (
        range(len(graph)) if seed is None else np.random.default_rng(seed).permutation(len(graph)).tolist()
    )
    graph = nx.relabel_nodes(graph, dict(zip(graph, numbers)))
    assert max(map(len, cliques_of(graph, most_tests=0))) == (26 if diagonals == 2 else 25)
