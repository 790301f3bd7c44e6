"""A layered layout of an acyclic graph, after Sugiyama, Tagawa and Toda (1981).

Nodes get the layers that make the arcs shortest. An arc gets a bend, which is a thin node, in each layer that
it crosses. The layers are then sorted for few crossings, and spaced so that arcs are steep.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression, linprog
from scipy.sparse import coo_array

from fastci._core.errors import LimitError
from fastci._core.typing import Floats, Ints

MAX_BENDS = 20_000
Neighbors = list[list[int]]


class Layout(NamedTuple):
    """The layer and the x of each node and then of each bend; and for each arc, all that it goes through."""

    layers: Ints
    x: Floats
    routes: list[list[int]]


def lay_out(widths: Sequence[float], arcs: Sequence[tuple[int, int]], gap: float) -> Layout:
    """Place nodes of these widths at least `gap` apart, with all arcs leading to later layers."""
    layers = _layers(len(widths), arcs)
    if (count := sum(layers[head] - layers[tail] for tail, head in arcs)) > MAX_BENDS:
        raise LimitError(
            f"the edges have {count:,} pieces, above the limit of {MAX_BENDS:,}; choose some variables"
        )
    routes = []
    for tail, head in arcs:
        crossed = range(layers[tail] + 1, layers[head])
        routes.append([tail, *range(len(layers), len(layers) + len(crossed)), head])
        layers += crossed
    above: Neighbors = [[] for _ in layers]
    below: Neighbors = [[] for _ in layers]
    for route in routes:
        for upper, lower in itertools.pairwise(route):
            below[upper].append(lower)
            above[lower].append(upper)
    rows: Neighbors = [[] for _ in range(max(layers) + 1)]
    for node, layer in enumerate(layers):
        rows[layer].append(node)
    room = np.concatenate([np.add(widths, gap), np.full(len(layers) - len(widths), 0.6 * gap)])
    rows = _sorted([row for row in rows if row], above, below)
    _straighten(x := _spaced(rows, room, routes, len(widths)), rows, room, routes)
    return Layout(np.array(layers), x, routes)


def _layers(count: int, arcs: Sequence[tuple[int, int]]) -> list[int]:
    """Solve a linear program, whose corners are whole numbers. Nodes without arcs fill a block at the end."""
    layers, ends = np.zeros(count, int), np.array(arcs, int).reshape(-1, 2)
    if len(ends):
        cells = np.repeat(np.arange(len(ends)), 2), ends.ravel()
        rises = coo_array((np.tile([1, -1], len(ends)), cells), (len(ends), count))
        costs = 1 / (2 * count) - rises.sum(axis=0)  # Of equally short layouts, the one that is highest up.
        layers = linprog(costs, rises, np.full(len(ends), -1), method="highs-ds").x.round().astype(int)
    alone = np.setdiff1d(np.arange(count), ends)
    across = max(np.bincount(np.delete(layers, alone), minlength=1).max(), int(np.sqrt(len(alone))) + 1)
    layers[alone] = layers.max() + bool(len(ends)) + np.arange(len(alone)) // across
    return layers.tolist()


def _sorted(rows: Neighbors, above: Neighbors, below: Neighbors) -> Neighbors:
    """Sweep down and up, moving each node to the mean place of its neighbors, and return the best order."""
    random, place = np.random.default_rng(0), [0] * len(above)
    best, fewest = rows, np.inf

    def put(row: list[int]) -> None:
        for index, node in enumerate(row):
            place[node] = index

    def lead(left: int, right: int) -> int:
        """Return how many crossings go if two nodes that stand side by side are swapped."""
        pairs = (pair for side in (above, below) for pair in itertools.product(side[left], side[right]))
        return sum((place[a] > place[b]) - (place[a] < place[b]) for a, b in pairs)

    size = len(above) + sum(map(len, above))
    for attempt in range(int(np.clip(4000 // size, 1, 20))):
        rows = [random.permutation(row).tolist() if attempt else row.copy() for row in rows]
        for row in rows:
            put(row)
        for sweep in range(8):
            side = below if sweep % 2 else above
            for row in rows[::-1] if sweep % 2 else rows:
                linked = [node for node in row if side[node]]
                moved = iter(sorted(linked, key=lambda n: sum(place[m] for m in side[n]) / len(side[n])))
                row[:] = [next(moved) if side[node] else node for node in row]
                put(row)
            for row in rows * 2:
                for index in range(len(row) - 1):
                    if lead(left := row[index], right := row[index + 1]) > 0:
                        row[index : index + 2], place[left], place[right] = (right, left), index + 1, index
            if (count := sum(_crossings(row, below, place) for row in rows)) < fewest:
                best, fewest = [row.copy() for row in rows], count
            if not fewest:
                return best
    return best


def _crossings(row: list[int], below: Neighbors, place: list[int]) -> int:
    """Count the pairs of arcs that cross on their way down from a row."""
    heads = np.array([head for node in row for head in sorted(place[each] for each in below[node])])
    return sum(int((heads[:index] > head).sum()) for index, head in enumerate(heads))


def _spaced(rows: Neighbors, room: Floats, routes: Neighbors, n_nodes: int) -> Floats:
    """Move each row in turn as near to its neighbors as the order and the nodes' room allow."""
    pieces = np.array([piece for route in routes for piece in itertools.pairwise(route)], int).reshape(-1, 2)
    ends, others = np.concatenate([pieces, pieces[:, ::-1]]).T
    # Long arcs are the stiffest, and a weak pull to the middle keeps the picture narrow.
    stiffness = 2.0 ** np.add(ends >= n_nodes, others >= n_nodes, dtype=int)
    pulls = coo_array((stiffness, (ends, others)), (len(room), len(room))).tocsr()
    weights, x = pulls.sum(axis=1) + 0.15, np.zeros(len(room))
    steps = [(row, pulls[row], np.cumsum(room[row]) - room[row] / 2) for row in map(np.array, rows)]
    for row, pull, packed in (steps + steps[::-1]) * 15:
        x[row] = packed + isotonic_regression(pull @ x / weights[row] - packed, weights=weights[row]).x
    return x


def _straighten(x: Floats, rows: Neighbors, room: Floats, routes: Neighbors) -> None:
    """Move the bends, so that an arc runs straight from one end and steps aside only where it must."""
    pairs = [pair for row in rows for pair in itertools.pairwise(row)]
    lefts, rights = {right: left for left, right in pairs}, dict(pairs)

    def nearest(wanted: float, bend: int) -> float:
        if (left := lefts.get(bend)) is not None:
            wanted = max(wanted, x[left] + (room[left] + room[bend]) / 2)
        if (right := rights.get(bend)) is not None:
            wanted = min(wanted, x[right] - (room[right] + room[bend]) / 2)
        return wanted

    for route in [route for route in routes if len(route) > 2] * 4:
        down = [*itertools.accumulate(route[1:-1], nearest, initial=x[route[0]]), x[route[-1]]]
        up = [*itertools.accumulate(route[-2:0:-1], nearest, initial=x[route[-1]]), x[route[0]]]
        x[route] = min(down, up[::-1], key=lambda way: np.sqrt(np.abs(np.diff(way))).sum())
