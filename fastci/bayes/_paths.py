"""The paths between two nodes."""

from collections.abc import Collection, Iterator

import networkx as nx

from fastci.bayes._graphs import GraphLike, Node, Nodes, as_simple, as_triple
from fastci.bayes._separation import reached


def paths(graph: GraphLike, start: Node, goal: Node, given: Nodes = None) -> Iterator[list[Node]]:
    """Return an iterator over the paths between two nodes, which may run against arcs.

    If `given` is not None, it yields only the paths that those nodes leave active. There can be
    exponentially many.

    Examples
    --------
    >>> from fastci.bayes import graphs
    >>> list(graphs.paths({"b": ["a"], "c": ["a"], "d": ["b", "c"]}, "b", "c", given=[]))
    [['b', 'a', 'c']]
    """
    simple = as_simple(graph)
    *_, known = as_triple([start], [goal], given, simple, ("start", "goal", "given"))
    return iter(_Search(simple, start, goal, None if given is None else known))


class _Search:
    """A depth-first search that enters no dead end, of which there can be far more than paths."""

    def __init__(self, graph: nx.Graph, start: Node, goal: Node, given: Collection[Node] | None) -> None:
        self._goal, self._path, self._blocking = goal, {start: None}, set(given or ())
        has_heads = given is not None and graph.is_directed()
        self._arcs = set(graph.edges) if has_heads else set()
        self._opening = reached(graph.pred, self._blocking) if has_heads else set()
        edges = nx.Graph(graph.edges)
        edges.add_edge(start, goal)  # It closes each of the paths to a circle.
        kept = next(part for part in nx.biconnected_components(edges) if start in part and goal in part)
        if not (graph.has_edge(start, goal) or graph.has_edge(goal, start)):
            edges.remove_edge(start, goal)
        self._near = {node: [other for other in edges[node] if other in kept] for node in kept}

    def __iter__(self) -> Iterator[list[Node]]:
        choices = [self._choices(next(iter(self._path)), False)]
        while choices:
            if (node := next(choices[-1], None)) is None:
                choices.pop()
                self._path.popitem()
            elif node == self._goal:
                yield [*self._path, node]
            else:
                has_head = (next(reversed(self._path)), node) in self._arcs
                self._path[node] = None
                choices.append(self._choices(node, has_head))

    def _steps(self, node: Node, has_head: bool) -> Iterator[tuple[Node, bool]]:
        """Yield where a path goes on that came to `node` by an arc's head or not, and how it arrives."""
        for other in self._near[node]:
            converges = has_head and (other, node) in self._arcs
            if other not in self._path and (
                node in self._opening if converges else node not in self._blocking
            ):
                yield other, (node, other) in self._arcs

    def _choices(self, node: Node, has_head: bool) -> Iterator[Node]:
        steps = list(self._steps(node, has_head))
        return (step[0] for step in steps if len(steps) == 1 or self._leads_on(step))

    def _leads_on(self, step: tuple[Node, bool]) -> bool:
        seen, waiting = {step}, [step]
        while waiting:
            if (step := waiting.pop())[0] == self._goal:
                return True
            waiting += (new := [each for each in self._steps(*step) if each not in seen])
            seen.update(new)
        return False
