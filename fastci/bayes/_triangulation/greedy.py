"""One order of elimination, by a greedy rule."""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import GAMMA
from fastci._core.lanes import at, maximum, minimum, put
from fastci._core.typing import Floats, Ints

MAX_DEGREE = 60  # A clique of more variables has over 1e18 entries.

FILL, WEIGHTED_FILL, WEIGHT = RULES = range(3)
# Those rules give a grid 1.5 times its least width. These take nodes by their numbers, breadth first, or
# keeping one region's border short.
IN_ORDER, OUTWARDS, IN_ROWS = range(3, 6)

# The columns of `nodes`. _FIRST is a link or -1, and _DEGREE is -1 once the node is removed. A missing edge
# costs the product of its ends' _SHARE; _SHARES is the sum of the neighbors', _FILL the cost of the edges
# missing among them. _LOG is the logarithm of the node's size, _LOGS that of its clique's, in _LOG_UNIT.
# _REACHED is the node's distance from where a sweep began, or 0 until the sweep comes to it.
_FIRST, _DEGREE, _SHARE, _SHARES, _FILL, _LOG, _LOGS, _REACHED, _IS_STALE, _COLUMNS = range(10)
_LOG_UNIT = 2.0**-30
_EDGES, _TESTS, _STALE, _COUNTS = range(4)


class Scopes(NamedTuple):
    """A graph in which the nodes `members[firsts[s]:firsts[s + 1]]` are neighbors, for each `s`."""

    firsts: Ints
    members: Ints
    sizes: Ints  # Each node's number of states, which is at least 2 if it is a member.
    ends: Ints  # Of the stages: all nodes before an end go before the others. Those after the last stay.


class _Graph(NamedTuple):
    """A graph whose size follows its edges, and in which a node with many neighbors costs no more time.

    Each change brings the nodes' sums up to date, so that no cost is ever counted afresh.
    """

    nodes: Ints
    links: Ints  # Pairs of a neighbor and the next link. Links to removed nodes go when they are next met.
    keys: Ints  # The edges, hashed; the length is a power of two.
    stale: Ints  # The nodes whose costs have changed.
    near: Ints  # Room for a node's neighbors.
    counts: Ints  # Edges made, tests for an edge, and stale nodes.


@helper
def _get(nodes: Ints, node: int, column: int) -> int:
    return at(nodes, node * _COLUMNS + column)


@helper
def _set(nodes: Ints, node: int, column: int, value: int) -> None:
    put(nodes, node * _COLUMNS + column, value)


@helper
def _add(nodes: Ints, node: int, column: int, value: int) -> None:
    put(nodes, node * _COLUMNS + column, at(nodes, node * _COLUMNS + column) + value)


@helper
def _start(nodes: Ints, sizes: Ints, rule: int) -> None:
    for node in range(len(sizes)):
        log = int(math.log(sizes[node]) / _LOG_UNIT)
        _set(nodes, node, _FIRST, -1)
        _set(nodes, node, _SHARE, sizes[node] if rule == WEIGHTED_FILL else 1)
        _set(nodes, node, _LOG, log)
        _set(nodes, node, _LOGS, log)


@helper
def _key(a: int, b: int) -> int:
    return (maximum(a, b) << 32) + minimum(a, b)


@helper
def _find(keys: Ints, key: int) -> int:
    """Return the place of `key`, or the empty one where it belongs."""
    place = np.int64((np.uint64(key) * GAMMA) >> np.uint64(32)) & (len(keys) - 1)
    while at(keys, place) != key and at(keys, place) != 0:
        place = (place + 1) & (len(keys) - 1)
    return place  # type: ignore[return-value]


@helper
def _make_stale(graph: _Graph, node: int) -> None:
    nodes = graph.nodes
    put(graph.stale, graph.counts[_STALE], node)
    graph.counts[_STALE] += 1 - _get(nodes, node, _IS_STALE)
    _set(nodes, node, _IS_STALE, 1)


@helper
def _list_neighbors(graph: _Graph, node: int, out: Ints) -> int:
    """Write the node's neighbors, and return their number."""
    nodes = graph.nodes
    link, kept, count = _get(nodes, node, _FIRST), -1, 0
    while link >= 0:
        other, following = at(graph.links, link), at(graph.links, link + 1)
        if _get(nodes, other, _DEGREE) >= 0:
            put(out, count, other)
            kept, count = link, count + 1
        elif kept < 0:
            _set(nodes, node, _FIRST, following)
        else:
            put(graph.links, kept + 1, following)
        link = following
    return count


@helper
def _join(graph: _Graph, a: int, b: int) -> None:
    """Add an edge, unless it is there."""
    nodes = graph.nodes
    place = _find(graph.keys, _key(a, b))
    if at(graph.keys, place) == 0:
        if _get(nodes, a, _DEGREE) > _get(nodes, b, _DEGREE):
            a, b = b, a
        common, cost = 0, _get(nodes, a, _SHARE) * _get(nodes, b, _SHARE)
        for i in range(_list_neighbors(graph, a, graph.near)):
            other = at(graph.near, i)
            if at(graph.keys, _find(graph.keys, _key(other, b))):
                common += _get(nodes, other, _SHARE)
                _add(nodes, other, _FILL, -cost)
                _make_stale(graph, other)
        put(graph.keys, place, _key(a, b))
        link = 4 * graph.counts[_EDGES]
        graph.counts[_EDGES] += 1
        graph.counts[_TESTS] += _get(nodes, a, _DEGREE)
        for _ in range(2):
            put(graph.links, link, b)
            put(graph.links, link + 1, _get(nodes, a, _FIRST))
            _set(nodes, a, _FIRST, link)
            _add(nodes, a, _DEGREE, 1)
            _add(nodes, a, _FILL, _get(nodes, b, _SHARE) * (_get(nodes, a, _SHARES) - common))
            _add(nodes, a, _SHARES, _get(nodes, b, _SHARE))
            _add(nodes, a, _LOGS, _get(nodes, b, _LOG))
            a, b, link = b, a, link + 2


@helper(inline=False)
def _join_all(graph: _Graph, clique: Ints) -> bool:
    """Make a clique, and return True; or False if the graph has no room for it."""
    pairs = len(clique) * (len(clique) - 1) // 2
    if 4 * (graph.counts[_EDGES] + pairs) > len(graph.links):
        return False
    graph.counts[_TESTS] += pairs
    for i in range(len(clique)):
        for j in range(i):
            _join(graph, at(clique, i), at(clique, j))
    return True


@helper
def _remove(graph: _Graph, node: int, clique: Ints) -> None:
    """Remove a node whose neighbors are a clique."""
    nodes = graph.nodes
    share = _get(nodes, node, _SHARE)
    inside = _get(nodes, node, _SHARES) + share
    _set(nodes, node, _DEGREE, -1)
    for other in clique:
        outside = _get(nodes, other, _SHARES) + _get(nodes, other, _SHARE) - inside
        _add(nodes, other, _FILL, -share * outside)
        _add(nodes, other, _DEGREE, -1)
        _add(nodes, other, _SHARES, -share)
        _add(nodes, other, _LOGS, -_get(nodes, node, _LOG))
        _make_stale(graph, other)


@helper
def _cost(nodes: Ints, node: int, rule: int, bias: Floats) -> float:
    """Return what `rule` charges for removing the node now."""
    degree = _get(nodes, node, _DEGREE)
    if degree < 0:
        return np.inf
    if degree > MAX_DEGREE:
        return 1e300
    if _get(nodes, node, _FILL) == 0:  # Its clique is there already, and is in every triangulation.
        return 0.0
    if rule == IN_ORDER:
        return node + 1.0
    chance, reached = at(bias, node) if len(bias) else 1.0, _get(nodes, node, _REACHED)
    if rule == OUTWARDS:
        return (reached if reached else 1e12) + degree / (MAX_DEGREE + 1)
    if rule == IN_ROWS:  # Among equals the latest reached, so that a row is finished before the next begins.
        return degree + 1 / (reached + chance) + (0 if reached else MAX_DEGREE + 1)
    log_weight = _get(nodes, node, _LOGS) * _LOG_UNIT
    if rule == WEIGHT:
        return math.exp(minimum(log_weight, 600.0)) * chance
    return (_get(nodes, node, _FILL) + 1e-3 * log_weight) * chance


@helper
def _enter(winners: Ints, costs: Floats, node: int, cost: float) -> None:
    """Set a cost in a tournament whose leaves are the second half of `winners`, and whose winner is at 1."""
    put(costs, node, cost)
    place = len(costs) + node
    while place > 1:
        rival = at(winners, place ^ 1)
        other = at(costs, rival)
        loses = (other < cost) | ((other == cost) & (place & 1 == 1))
        node, cost, place = rival if loses else node, other if loses else cost, place >> 1
        put(winners, place, node)


@helper
def _eliminate(
    graph: _Graph, scopes: Scopes, rule: int, bias: Floats, bound: float, winners: Ints, costs: Floats,
    clique: Ints, order: Ints,
) -> tuple[float, int]:  # fmt: skip
    """Remove the cheapest node again and again. Return the entries of the cliques, and the most nodes in one.

    Return early with more than `bound` entries, or with -1 if `graph` has no room for more edges.
    """
    nodes = graph.nodes
    firsts, members, sizes, ends = scopes
    for scope in range(len(firsts) - 1):
        _join_all(graph, members[firsts[scope] : firsts[scope + 1]])
        if graph.counts[_EDGES] > MAX_DEGREE * len(sizes):
            return np.inf, 0
    for node in range(len(sizes)):
        order[node], winners[len(sizes) + node], costs[node] = node, node, np.inf
    for place in range(len(sizes) - 1, 0, -1):
        winners[place] = winners[2 * place]
    total, width, stage, offered = 0.0, 0, 0, 0  # Only the nodes before `offered` are in the tournament.
    for step in range(ends[-1]):
        while step == offered:
            offered, stage = ends[stage], stage + 1
            for node in range(step, offered):
                _make_stale(graph, node)
        for node in graph.stale[: graph.counts[_STALE]]:
            _set(nodes, node, _IS_STALE, 0)
            if node < offered:
                _enter(winners, costs, node, _cost(nodes, node, rule, bias))
        graph.counts[_TESTS] += 2 * graph.counts[_STALE]
        order[step] = best = winners[1]
        neighbors, entries = clique[: _list_neighbors(graph, best, clique)], float(sizes[best])
        for node in neighbors:
            entries *= sizes[node]
        total, width, graph.counts[_STALE] = total + entries, maximum(width, len(neighbors) + 1), 0
        if total > bound:
            break
        if rule >= OUTWARDS and _get(nodes, best, _FILL) | _get(nodes, best, _REACHED):
            for node in neighbors:
                if not _get(nodes, node, _REACHED):
                    _set(nodes, node, _REACHED, _get(nodes, best, _REACHED) + 1)
        if _get(nodes, best, _FILL) > 0 and not _join_all(graph, neighbors):
            return -1.0, 0
        _remove(graph, best, neighbors)
        _make_stale(graph, best)
    return total, width


@kernel(allocates=True)
def greedy_order(
    firsts: Ints, members: Ints, sizes: Ints, ends: Ints, rule: int, bias: Floats, bound: float
) -> tuple[Ints, float, int, int]:
    """Return an order for `Scopes`, the entries of its cliques, the most nodes in one, and the tests made.

    Each node's cost is multiplied by its `bias`, if there are any. With more entries than `bound`, the order
    is unfinished.
    """
    n, pairs, room = len(sizes), 0, 64
    for scope in range(len(firsts) - 1):
        count = firsts[scope + 1] - firsts[scope]
        pairs += count * (count - 1) // 2
    while room < 2 * pairs:
        room *= 2
    order, costs, total, width, tests = np.empty(n, np.int64), np.empty(n), -1.0, 0, 0
    while total < 0:
        ints = np.empty(8 * room + _COUNTS + (_COLUMNS + 5) * n + 1, np.int64)
        ints[4 * room :] = 0
        links, keys, rest = ints[: 4 * room], ints[4 * room : 8 * room], ints[8 * room + _COUNTS :]
        winners, clique, near, stale = rest[: 2 * n], rest[2 * n :], rest[3 * n :], rest[4 * n :]
        graph = _Graph(rest[5 * n + 1 :], links, keys, stale, near, ints[8 * room : 8 * room + _COUNTS])
        _start(graph.nodes, sizes, rule)
        scopes = Scopes(firsts, members, sizes, ends)
        total, width = _eliminate(graph, scopes, rule, bias, bound, winners, costs, clique, order)
        tests, room = tests + graph.counts[_TESTS], 2 * room
    return order, total, width, tests
