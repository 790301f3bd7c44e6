"""Shachter's Bayes ball, which follows the active paths of a graph."""

import itertools
from collections.abc import Collection

import networkx as nx
import numpy as np

from fastci._core.compiler import kernel
from fastci._core.typing import Array, Ints
from fastci.bayes._graphs import Node

_RISEN, _FALLEN, _GIVEN, _GOAL = 1, 2, 4, 8


class Ball:
    """The links of a graph that has been checked. In an undirected one, all neighbors count as parents."""

    def __init__(self, graph: nx.Graph) -> None:
        self.numbers = {node: number for number, node in enumerate(graph)}
        up, down = dict(graph.adjacency()), {}
        if graph.is_directed():
            up, down = dict(nx.reverse_view(graph).adjacency()), up
        near = [way.get(node, ()) for node in graph for way in (up, down)]
        self._firsts = np.fromiter(itertools.accumulate(map(len, near), initial=0), np.int64)
        self._links = np.fromiter(map(self.numbers.__getitem__, itertools.chain(*near)), np.int64)

    def separates(self, x: Collection[Node], y: Collection[Node], given: Collection[Node]) -> bool:
        """Return whether no active path joins `x` and `y`. No two of the three overlap."""
        return self.separates_numbers([*map(self.numbers.__getitem__, (*x, *y, *given))], len(x), len(y))

    def separates_numbers(self, numbers: list[int], n_x: int, n_y: int) -> bool:
        """Do as `separates`, for the numbers of its three sets, end to end."""
        marks = np.zeros(len(self.numbers), np.uint8)
        return not _roll(self._firsts, self._links, np.array(numbers, np.int64), n_x, n_y, marks)

    def reach(self, x: Collection[Node], given: Collection[Node]) -> Array:
        """Return for each node whether it is outside `given`, and an active path joins it to `x`."""
        nodes = np.array([*map(self.numbers.__getitem__, (*x, *given))], np.int64)
        _roll(self._firsts, self._links, nodes, len(x), 0, marks := np.zeros(len(self.numbers), np.uint8))
        return (marks > 0) & (marks < _GIVEN)


@kernel(allocates=True)
def _roll(firsts: Ints, links: Ints, nodes: Ints, n_starts: int, n_goals: int, marks: Array) -> bool:
    """Return whether the ball gets to a goal. `nodes` has the starts, the goals, then the given nodes.

    It bounces back up where it falls on a given node. At any other it falls on, and if it came from below,
    also rises on. The links from `firsts[2 * node]` are the node's parents, and the next ones its children.
    """
    waiting, count = np.empty(2 * len(marks), np.int64), 0  # Twice a node, plus 1 if the ball falls on it.
    for place in range(len(nodes) - 1, -1, -1):
        if place >= n_starts:
            marks[nodes[place]] = _GOAL if place < n_starts + n_goals else _GIVEN
        elif marks[nodes[place]] == 0:
            marks[nodes[place]], waiting[count], count = _RISEN, 2 * nodes[place], count + 1
    while count:
        node, falls, count = waiting[count - 1] >> 1, waiting[count - 1] & 1, count - 1
        if marks[node] & _GOAL:
            return True
        is_given = marks[node] & _GIVEN != 0
        goes_on = is_given == falls, not is_given  # Up, and down.
        for down in range(2):
            if goes_on[down]:
                for other in links[firsts[2 * node + down] : firsts[2 * node + down + 1]]:
                    if not marks[other] & (_FALLEN if down else _RISEN):
                        marks[other] |= _FALLEN if down else _RISEN
                        waiting[count], count = 2 * other + down, count + 1
    return False
