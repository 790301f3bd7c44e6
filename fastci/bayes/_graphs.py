"""Reading the graphs that users give: a networkx graph, a network, or a mapping of parents."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import networkx as nx

from fastci.bayes._model import Model

Node: TypeAlias = Any
Nodes: TypeAlias = Any  # One node, or a collection of them.
GraphLike: TypeAlias = Any


def as_graph(graph: GraphLike, what: str = "graph") -> nx.Graph:
    """Return a `Graph` or `DiGraph` that must not be changed, as it may be the caller's own.

    A mapping gives each node's parents; its nodes are its keys, then the parents that are no key.
    """
    if isinstance(graph, nx.Graph):
        return (nx.DiGraph if graph.is_directed() else nx.Graph)(graph) if graph.is_multigraph() else graph
    if isinstance(graph, Model):
        return graph._once(_graph_of)
    if isinstance(own := getattr(graph, "graph", None), nx.Graph):
        return own
    if not isinstance(parents := getattr(graph, "parents", graph), Mapping):
        raise TypeError(
            f"{what} must be a networkx graph, a network or a mapping of parents, got {type(graph).__name__}"
        )
    result = nx.DiGraph()
    result.add_nodes_from(as_new_nodes(parents, f"the keys of {what}"))
    for node, given in parents.items():
        listed = as_new_nodes(given, f"the parents of {node!r} in {what}")
        result.add_edges_from((parent, node) for parent in listed)
    return result


def as_dag(graph: GraphLike, what: str = "graph") -> nx.DiGraph:
    """Return `as_graph` of a directed graph with no cycle. `dag.pred[node]` has the parents in order."""
    if not (dag := as_graph(graph, what)).is_directed():
        raise TypeError(f"{what} must be directed, got an undirected graph")
    if not (isinstance(graph, Model) or nx.is_directed_acyclic_graph(dag)):
        cycle = [tail for tail, _ in nx.find_cycle(dag)]
        raise ValueError(f"{what} has a cycle: {' -> '.join(map(str, [*cycle, cycle[0]]))}")
    return dag


def as_undirected(graph: GraphLike, what: str = "graph") -> nx.Graph:
    """Return `as_graph` of an undirected graph with no loop. A directed one gives its moral graph."""
    if isinstance(graph, Model):
        return graph._once(_undirected_of)
    if (result := as_graph(graph, what)).is_directed():
        dag, result = as_dag(result, what), nx.Graph()
        result.add_nodes_from(dag)
        result.add_edges_from(dag.edges)
        for parents in dag.pred.values():
            result.add_edges_from(itertools.combinations(parents, 2))
    if (node := next(nx.nodes_with_selfloops(result), None)) is not None:
        raise ValueError(f"{what} joins {node!r} to itself")
    return result


def as_simple(graph: GraphLike, what: str = "graph") -> nx.Graph:
    """Return `as_dag` of a directed graph, and `as_undirected` of an undirected one."""
    result = as_graph(graph, what)
    return (
        result
        if isinstance(graph, Model)
        else (as_dag if result.is_directed() else as_undirected)(result, what)
    )


def as_nodes(nodes: Nodes, among: Any, what: str) -> tuple[Node, ...]:
    """Return one node or several, without repeats, each of which is in `among`. None is no node."""
    if nodes is None:
        return ()
    if isinstance(nodes, list):
        listed: Sequence[Node] = nodes
    elif _is_in(nodes, among):
        return (nodes,)
    else:
        listed = (
            [nodes] if isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable) else _listed(nodes)
        )
    for node in listed:
        if not _is_in(node, among):
            raise ValueError(f"{what} names {node!r}, which is not among the variables")
    return tuple(dict.fromkeys(listed))


def as_new_nodes(nodes: Any, what: str) -> tuple[Node, ...]:
    """Return a list of nodes that no graph has yet."""
    if isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable):
        raise TypeError(f"{what} must be a list of nodes, got {nodes!r:.100}")
    try:
        if None not in set(listed := _listed(nodes)):
            return listed
    except TypeError:
        pass
    raise TypeError(f"{what} must be nodes, which are hashable and not None, got {nodes!r:.100}")


def as_triple(
    x: Nodes, y: Nodes, given: Nodes, among: Any, names: tuple[str, str, str] = ("x", "y", "given")
) -> tuple[tuple[Node, ...], ...]:
    """Return the three sets of a statement of independence, which share no node."""
    sets = as_nodes(x, among, names[0]), as_nodes(y, among, names[1]), as_nodes(given, among, names[2])
    if len(set(together := sets[0] + sets[1] + sets[2])) < len(together):
        for (first, one), (second, other) in itertools.combinations(zip(names, sets), 2):
            if shared := set(one).intersection(other):
                raise ValueError(
                    f"{first} and {second} must not overlap, but both have {min(shared, key=str)!r}"
                )
    return sets


def as_order(order: Iterable[Node], among: Any, what: str = "order") -> tuple[Node, ...]:
    """Return an order of all the nodes in `among`."""
    if isinstance(order, str | bytes | set | frozenset) or not isinstance(order, Iterable):
        raise TypeError(f"{what} must be a list of all the variables, got {order!r}")
    listed = list(order)
    if len(nodes := as_nodes(listed, among, what)) < len(listed):
        repeated = next(node for node, once in itertools.zip_longest(listed, nodes) if node != once)
        raise ValueError(f"{what} names {repeated!r} more than once")
    if absent := set(among).difference(nodes):
        raise ValueError(f"{what} must name every variable, but lacks {min(absent, key=str)!r}")
    return nodes


def in_order(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Return the nodes sorted, by their text if they cannot be compared."""
    listed = list(nodes)
    try:
        return tuple(sorted(listed))
    except TypeError:
        return tuple(sorted(listed, key=repr))


def _graph_of(net: Any) -> nx.Graph:
    return nx.freeze(net.graph)


def _undirected_of(net: Model) -> nx.Graph:
    return nx.freeze(as_undirected(as_graph(net)))


def _is_in(node: Any, among: Any) -> bool:
    try:
        return node in among
    except TypeError:  # It has no hash.
        return False


def _listed(nodes: Iterable[Node]) -> tuple[Node, ...]:
    return in_order(nodes) if isinstance(nodes, set | frozenset) else tuple(nodes)
