"""Separation in undirected and directed graphs."""

import itertools
from collections.abc import Sequence

import networkx as nx
import numpy as np

from fastci._core.typing import Array
from fastci.bayes._ball import Ball
from fastci.bayes._graphs import GraphLike, Node, Nodes, as_dag, as_simple, as_triple, as_undirected
from fastci.bayes._independence.statements import Statement, listable, listed, no_statements, subsets
from fastci.bayes._model import Model
from fastci.bayes._names import ancestry

reached = ancestry  # Some nodes, and all that any links lead to from there.


def d_separated(graph: GraphLike, x: Nodes, y: Nodes, given: Nodes = ()) -> bool:
    """Return whether `given` blocks every path between `x` and `y` in a directed acyclic graph.

    Each of the three is a node or a list of nodes, and no two overlap.

    Examples
    --------
    >>> from fastci.bayes import graphs
    >>> parents = {"grass": ["rain", "hose"]}
    >>> graphs.d_separated(parents, "rain", "hose"), graphs.d_separated(parents, "rain", "hose", "grass")
    (True, False)
    """
    ball = graph._once(_directed) if isinstance(graph, Model) else _directed(graph)
    return _separated(ball, x, y, given)


def u_separated(graph: GraphLike, x: Nodes, y: Nodes, given: Nodes = ()) -> bool:
    """Return whether every path between `x` and `y` in an undirected graph has a node of `given`.

    Each of the three is a node or a list of nodes, and no two overlap.
    """
    ball = graph._once(_undirected) if isinstance(graph, Model) else _undirected(graph)
    return _separated(ball, x, y, given)


def separations(graph: GraphLike, *, sets: bool = False) -> list[Statement]:
    """Return the d-separations of a directed graph, or the u-separations of an undirected one.

    The graph may have at most 12 nodes, or 10 with `sets`. That and the result are as in
    `fastci.bayes.independence.closure`.

    Examples
    --------
    >>> from fastci.bayes import graphs
    >>> graphs.separations({"b": ["a"], "c": ["b"]})
    [(('a',), ('c',), ('b',))]
    """
    nodes = listable(simple := as_simple(graph), sets)
    return listed(all_separations(simple, nodes), nodes, sets)


def all_separations(graph: nx.Graph, nodes: Sequence[Node]) -> Array:
    """Return `holds`, as in `_independence.statements`, for a graph that has been checked."""
    holds, ball = no_statements(len(nodes)), Ball(graph)
    for (bits, given), (a, node) in itertools.product(enumerate(subsets(nodes)), enumerate(nodes)):
        if node not in given:
            holds[a, :, bits] = ~ball.reach([node], given)
    is_given = np.arange(1 << len(nodes)) >> np.arange(len(nodes))[:, None] & 1 == 1
    return holds[:, [ball.numbers[node] for node in nodes]] & ~is_given


def _separated(ball: Ball, x: Nodes, y: Nodes, given: Nodes) -> bool:
    if isinstance(given, list):  # Two nodes and a list need no check but looking them up.
        try:
            numbers = [*map(ball.numbers.__getitem__, (x, y, *given))]
        except (KeyError, TypeError):
            pass
        else:
            if len(set(numbers)) == len(numbers):
                return ball.separates_numbers(numbers, 1, 1)
    return ball.separates(*as_triple(x, y, given, ball.numbers))


def _directed(graph: GraphLike) -> Ball:
    return Ball(as_dag(graph))


def _undirected(graph: GraphLike) -> Ball:
    return Ball(as_undirected(graph))
