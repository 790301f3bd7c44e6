"""Cliques, perfect orders, triangulation and join trees."""

import heapq
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

import networkx as nx

from fastci._core.errors import LimitError
from fastci.bayes._graphs import (
    GraphLike,
    Node,
    Nodes,
    as_new_nodes,
    as_nodes,
    as_order,
    as_undirected,
    in_order,
)

MAX_CLIQUES = MAX_JOINS = 1_000_000

Clique: TypeAlias = tuple[Node, ...]


def is_complete(graph: GraphLike, nodes: Nodes = None) -> bool:
    """Return whether an edge joins any two of `nodes`, by default of all nodes."""
    edges = as_undirected(graph).adj
    chosen = edges if nodes is None else as_nodes(nodes, edges, "nodes")
    return all(other in edges[one] for one, other in itertools.combinations(chosen, 2))


def cliques(graph: GraphLike) -> list[Clique]:
    """Return the maximal complete sets of any graph, sorted. More than a million are a `LimitError`.

    Examples
    --------
    >>> import networkx as nx
    >>> from fastci.bayes import graphs
    >>> graphs.cliques(nx.Graph(["AB", "AC", "BC", "BE"]))
    [('A', 'B', 'C'), ('B', 'E')]
    """
    found = list(itertools.islice(nx.find_cliques(as_undirected(graph)), MAX_CLIQUES + 1))
    if len(found) > MAX_CLIQUES:
        raise LimitError(
            f"graph has more cliques than the limit of {MAX_CLIQUES:,}; iterate over networkx.find_cliques"
        )
    return list(in_order(map(in_order, found)))


def maximum_cardinality_search(graph: GraphLike, start: Node = None) -> list[Node]:
    """Return an order in which each node has as many earlier neighbors as any later node has by then.

    It begins at `start`, by default the graph's first node, and the graph's order breaks ties. The order is
    perfect exactly if the graph is triangulated.
    """
    edges = as_undirected(graph).adj
    nodes = list(dict.fromkeys([*as_nodes(None if start is None else [start], edges, "start"), *edges]))
    places, counts = {node: place for place, node in enumerate(nodes)}, dict.fromkeys(nodes, 0)
    waiting, order = [(0, place) for place in range(len(nodes))], []
    while counts:
        if counts.pop(node := nodes[heapq.heappop(waiting)[1]], None) is not None:
            order.append(node)
            for other in edges[node]:
                if other in counts:
                    counts[other] += 1
                    heapq.heappush(waiting, (-counts[other], places[other]))
    return order


def is_perfect_order(graph: GraphLike, order: Iterable[Node]) -> bool:
    """Return whether each node's neighbors that come before it in `order` are a complete set."""
    undirected = as_undirected(graph)
    return _earlier_if_perfect(undirected, as_order(order, undirected)) is not None


def is_triangulated(graph: GraphLike) -> bool:
    """Return whether every circle of more than three nodes has a chord."""
    undirected = as_undirected(graph)
    return _earlier_if_perfect(undirected, maximum_cardinality_search(undirected)) is not None


def triangulate(graph: GraphLike, order: Iterable[Node] | None = None) -> nx.Graph:
    """Return a new graph with the edges that eliminating the nodes adds, so that it is triangulated.

    Parameters
    ----------
    graph
        An undirected graph, or a directed one, which is moralised first.
    order : list, optional
        All nodes, in the order of their elimination; its reverse is a perfect order of the result. By
        default, greedy searches look for small cliques, weighed by the numbers of states if `graph` is a
        network, and a triangulated graph gains no edge.

    Examples
    --------
    >>> import networkx as nx
    >>> from fastci.bayes import graphs
    >>> circle = nx.cycle_graph("ABCD")
    >>> graphs.triangulate(circle, ["A", "B", "C", "D"]).edges - circle.edges
    {('B', 'D')}
    """
    undirected, result = as_undirected(graph), nx.Graph()
    result.add_nodes_from(undirected)
    result.add_edges_from(undirected.edges)
    if order is None and is_triangulated(undirected):
        return result
    chosen = (
        _good_order(undirected, getattr(graph, "states", None))
        if order is None
        else as_order(order, undirected)
    )
    for node, earlier in eliminate(undirected.edges, chosen).items():
        result.add_edges_from((node, other) for other in earlier)
    return result


def clique_order(graph: GraphLike, order: Iterable[Node] | None = None) -> list[Clique]:
    """Return the cliques of a triangulated graph in an order with the running intersection property.

    They come as the perfect `order`, by default that of `maximum_cardinality_search`, reaches them.
    """
    undirected = as_undirected(graph)
    nodes = maximum_cardinality_search(undirected) if order is None else as_order(order, undirected)
    if (earlier := _earlier_if_perfect(undirected, nodes)) is None:
        raise ValueError(
            "graph is not triangulated; call triangulate first" if order is None else "order is not perfect"
        )
    return [in_order(clique) for clique in grow_cliques(earlier)]


def has_running_intersection(cliques: Iterable[Iterable[Node]]) -> bool:
    """Return whether all that each clique shares with those before it lies in one of them."""
    return links_by_running_intersection(_as_cliques(cliques)) is not None


def separators(cliques: Iterable[Iterable[Node]]) -> list[Clique]:
    """Return the nodes of each clique that are in a clique before it."""
    return _split(_as_cliques(cliques), known=True)


def residuals(cliques: Iterable[Iterable[Node]]) -> list[Clique]:
    """Return the nodes of each clique that are in no clique before it."""
    return _split(_as_cliques(cliques), known=False)


def join_graph(graph: GraphLike) -> nx.Graph:
    """Return the graph of the cliques in which any two that overlap are joined, with their `"separator"`.

    More than a million edges are a `LimitError`.
    """
    found = cliques(graph)
    holders: dict[Node, list[int]] = {}
    for number, clique in enumerate(found):
        for node in clique:
            holders.setdefault(node, []).append(number)
    links: list[tuple[int, int]] = []
    for number, clique in enumerate(found):
        others = set().union(*(holders[node] for node in clique))
        links += [(number, other) for other in sorted(others) if other > number]
        if len(links) > MAX_JOINS:
            raise LimitError(f"the join graph has more edges than the limit of {MAX_JOINS:,}; use join_tree")
    return _linked(found, links)


def join_tree(graph: GraphLike, order: Iterable[Node] | None = None) -> nx.Graph:
    """Return a join tree of a triangulated graph, or one for each of its components.

    Its nodes are `clique_order(graph, order)`, and each edge has its `"separator"`.

    Examples
    --------
    >>> import networkx as nx
    >>> from fastci.bayes import graphs
    >>> list(graphs.join_tree(nx.Graph(["AB", "AC", "BC", "BE"])).edges(data="separator"))
    [(('A', 'B', 'C'), ('B', 'E'), ('B',))]
    """
    found = clique_order(graph, order)
    return _linked(found, links_by_running_intersection(found) or [])


def eliminate(scopes: Iterable[Collection[Node]], order: Sequence[Node]) -> dict[Node, list[Node]]:
    """Return each node's neighbors at its elimination. Nodes and neighbors come in the reverse order."""
    places = {node: place for place, node in enumerate(order)}
    met: list[set[int]] = [set() for _ in order]
    for scope in scopes:
        if members := [places[node] for node in scope]:
            met[min(members)].update(members)
    for place, members_left in enumerate(met):
        members_left.discard(place)
        if members_left:
            met[min(members_left)].update(members_left)
    return {
        order[place]: [order[other] for other in sorted(met[place], reverse=True)]
        for place in reversed(range(len(order)))
    }


def grow_cliques(earlier: Mapping[Node, list[Node]]) -> list[list[Node]]:
    """Return the cliques with running intersection, from the earlier neighbors in a perfect order."""
    found: list[list[Node]] = []
    homes: dict[Node, list[Node]] = {}
    for node, before in earlier.items():
        if not before or len(home := homes[before[-1]]) > len(before):
            found.append(home := list(before))
        home.append(node)
        homes[node] = home
    return found


def links_by_running_intersection(cliques: Sequence[Sequence[Node]]) -> list[tuple[int, int]] | None:
    """Link each clique to an earlier one that holds its separator, if not empty. None if one has none."""
    firsts: dict[Node, int] = {}
    links, sets = [], [set(clique) for clique in cliques]
    for number, clique in enumerate(cliques):
        if separator := [node for node in clique if firsts.setdefault(node, number) < number]:
            # If any earlier clique holds the separator, so does the one that brought its newest node.
            if not sets[parent := max(firsts[node] for node in separator)].issuperset(separator):
                return None
            links.append((parent, number))
    return links


def _earlier_if_perfect(graph: nx.Graph, order: Sequence[Node]) -> dict[Node, list[Node]] | None:
    places = {node: place for place, node in enumerate(order)}
    earlier = {}
    for place, node in enumerate(order):
        earlier[node] = before = sorted(
            (each for each in graph[node] if places[each] < place), key=places.__getitem__
        )
        if not all(graph.has_edge(before[-1], other) for other in before[:-1]):
            return None
    return earlier


def _good_order(graph: nx.Graph, states: object) -> Sequence[Node]:
    from fastci.bayes._triangulation import elimination_order

    nodes, numbers = list(graph), {node: number for number, node in enumerate(graph)}
    known = states if isinstance(states, Mapping) else {}
    sizes = [max(2, len(known.get(node, ()))) for node in nodes]
    if (order := elimination_order([(numbers[a], numbers[b]) for a, b in graph.edges], sizes)) is not None:
        return [nodes[number] for number in order]
    # That search gives up where no table could hold a clique, but such a graph has triangulations too.
    _, tree = nx.approximation.treewidth_min_degree(nx.relabel_nodes(nx.Graph(graph.edges), numbers))
    perfect = dict.fromkeys(nodes[number] for bag in nx.dfs_preorder_nodes(tree) for number in sorted(bag))
    return [*nx.isolates(graph), *reversed(perfect)]


def _as_cliques(cliques: Iterable[Iterable[Node]]) -> list[Clique]:
    if isinstance(cliques, str | set | frozenset) or not isinstance(cliques, Iterable):
        raise TypeError(f"cliques must be a list, got {cliques!r:.100}")
    return [in_order(set(as_new_nodes(clique, "each of cliques"))) for clique in cliques]


def _split(cliques: list[Clique], known: bool) -> list[Clique]:
    firsts: dict[Node, int] = {}
    return [
        tuple(node for node in clique if (firsts.setdefault(node, number) < number) == known)
        for number, clique in enumerate(cliques)
    ]


def _linked(cliques: list[Clique], links: Iterable[tuple[int, int]]) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from(cliques)
    for one, other in links:
        separator = in_order(set(cliques[one]).intersection(cliques[other]))
        graph.add_edge(cliques[one], cliques[other], separator=separator)
    return graph
