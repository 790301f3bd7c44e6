"""The relatives of nodes, and the graphs that derive from a directed one."""

from collections.abc import Iterable

import networkx as nx

from fastci.bayes._graphs import GraphLike, Node, Nodes, as_dag, as_nodes, as_order, as_simple, as_undirected
from fastci.bayes._separation import reached


def family(graph: GraphLike, nodes: Nodes) -> set[Node]:
    """Return a node, or several, together with the parents."""
    dag = as_dag(graph)
    return {member for node in as_nodes(nodes, dag, "nodes") for member in (node, *dag.pred[node])}


def ancestors(graph: GraphLike, nodes: Nodes) -> set[Node]:
    """Return the nodes from which a directed path leads to a node, or to any of several."""
    dag = as_dag(graph)
    return reached(dag.pred, {parent for node in as_nodes(nodes, dag, "nodes") for parent in dag.pred[node]})


def descendants(graph: GraphLike, nodes: Nodes) -> set[Node]:
    """Return the nodes to which a directed path leads from a node, or from any of several."""
    dag = as_dag(graph)
    return reached(dag.succ, {child for node in as_nodes(nodes, dag, "nodes") for child in dag.succ[node]})


def non_descendants(graph: GraphLike, nodes: Nodes) -> set[Node]:
    """Return all nodes but the given ones and their descendants."""
    dag = as_dag(graph)
    return set(dag) - reached(dag.succ, as_nodes(nodes, dag, "nodes"))


def markov_blanket(graph: GraphLike, nodes: Nodes) -> set[Node]:
    """Return the least set that separates a node, or several, from all others.

    It has the parents, the children and their other parents, or in an undirected graph the neighbors.

    Examples
    --------
    >>> from fastci.bayes import graphs
    >>> sorted(graphs.markov_blanket({"grass": ["rain", "hose"], "shoes": ["grass"]}, "rain"))
    ['grass', 'hose']
    """
    simple = as_simple(graph)
    own = set(as_nodes(nodes, simple, "nodes"))
    near = own.union(*(simple.adj[node] for node in own))
    return (near.union(*(simple.pred[node] for node in near)) if simple.is_directed() else near) - own


def is_topological_order(graph: GraphLike, order: Iterable[Node]) -> bool:
    """Return whether each node comes after its parents in `order`, which has all nodes."""
    dag = as_dag(graph)
    places = {node: place for place, node in enumerate(as_order(order, dag))}
    return all(places[parent] < places[child] for parent, child in dag.edges)


def is_tree(graph: GraphLike) -> bool:
    """Return whether exactly one path joins any two nodes and, if directed, no node has two parents."""
    simple = as_simple(graph)
    return len(simple) > 0 and (nx.is_arborescence if simple.is_directed() else nx.is_tree)(simple)


def is_polytree(graph: GraphLike) -> bool:
    """Return whether exactly one path, along arcs or against them, joins any two nodes of a DAG."""
    dag = as_dag(graph)
    return len(dag) > 0 and nx.is_tree(dag)


def ancestral_graph(graph: GraphLike, nodes: Nodes) -> nx.DiGraph:
    """Return the minimal ancestral graph: a new graph of a node, or several, and the ancestors."""
    dag, result = as_dag(graph), nx.DiGraph()
    kept = reached(dag.pred, as_nodes(nodes, dag, "nodes"))
    result.add_nodes_from(node for node in dag if node in kept)
    result.add_edges_from(dag.in_edges(list(result)))
    return result


def moral_graph(graph: GraphLike) -> nx.Graph:
    """Return a new undirected graph with the arcs as edges, and an edge between any two parents of a node."""
    return as_undirected(as_dag(graph))
