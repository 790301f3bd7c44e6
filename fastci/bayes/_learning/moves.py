"""The kernel of a climb: choosing and making moves, each of which adds, deletes or reverses an arc."""

import math
from typing import NamedTuple

import numpy as np

from fastci import random
from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.bayes._learning.cells import CELLS, Cases, Cells
from fastci.bayes._learning.criterion import Criterion
from fastci.bayes._learning.gains import Graph, slot_of, weigh

ADD, DELETE, REVERSE, NOTHING = range(4)
MOVES, IDLE, SHAKES, HAS_ANCESTORS = range(4)  # The entries of `Walk.status`.
GOING, STALE, ENDED = range(3)
ONE = np.uint64(1)
CELLS_IN_STEP = 16


class Plan(NamedTuple):
    patience: int  # How many moves in a row may fail to beat the best graph.
    max_moves: int
    only_adds: bool
    seed: int
    run: int = 0
    weigher: int = 0  # `Gains.address`, if the kernel renews gains itself, as that is too quick for the pool.


class Walk(NamedTuple):
    """The state of one climb."""

    status: Ints
    level: Floats  # One number: the score, less the best so far.
    best_parents: Ints
    best_counts: Ints
    trail: Ints  # Hashes of the latest graphs, in a ring.
    stale: Array  # Whether a child's gains are out of date.
    tops: Floats  # No addition to a child gains more, unless it makes a cycle.
    ancestors: Ints  # A row of bits for each variable.
    visits: Ints  # (2, variables): a stack, and how many of each variable's parents have been visited.


@helper
def _is_ancestor(walk: Walk, older: int, of: int) -> bool:
    return (walk.ancestors[of, older >> 6] >> np.uint64(older & 63)) & ONE != 0


@helper
def _inherit(walk: Walk, parent: int, heir: int) -> None:
    for word in range(walk.ancestors.shape[1]):
        walk.ancestors[heir, word] |= walk.ancestors[parent, word]
    walk.ancestors[heir, parent >> 6] |= ONE << np.uint64(parent & 63)


@helper
def _find_ancestors(graph: Graph, walk: Walk) -> None:
    stack, seen, ancestors = walk.visits[0], walk.visits[1], walk.ancestors
    for variable in range(len(seen)):
        seen[variable] = 0
        for word in range(ancestors.shape[1]):
            ancestors[variable, word] = 0
    for root in range(len(seen)):
        stack[0], depth = root, 0
        while depth >= 0:
            child = stack[depth]
            if seen[child] == graph.counts[child]:
                depth -= 1
                continue
            parent = graph.parents[child, seen[child]]
            if seen[parent] < graph.counts[parent]:
                depth += 1
                stack[depth] = parent
                continue
            _inherit(walk, parent, child)
            seen[child] += 1
    walk.status[HAS_ANCESTORS] = True


@helper
def _has_detour(graph: Graph, walk: Walk, parent: int, child: int) -> bool:
    """Return whether a longer path runs beside an arc, so that reversing it would make a cycle."""
    found = False
    for slot in range(graph.counts[child]):
        found |= _is_ancestor(walk, parent, graph.parents[child, slot])
    return found


@helper
def _hash_after(walk: Walk, move: int, parent: int, child: int) -> Word:
    now = walk.trail[walk.status[MOVES] % len(walk.trail)] ^ random.bits(child << 32, parent)
    return now ^ random.bits(parent << 32, child) if move == REVERSE else now


@helper(inline=False)
def _is_new(walk: Walk, move: int, parent: int, child: int) -> bool:
    after, new = _hash_after(walk, move, parent, child), True
    for step in range(min(len(walk.trail), walk.status[MOVES] + 1)):
        new &= walk.trail[step] != after
    return new


@helper
def _best_move(graph: Graph, walk: Walk, only_adds: bool, tolerance: float) -> tuple[int, int, int, float]:
    """Of tied moves, the one with the last child wins, so that arcs follow the order of the columns."""
    best, bar = (NOTHING + 0, 0, 0), -math.inf
    for child in range(len(graph.counts) - 1, -1, -1):
        for slot in range(0 if only_adds else graph.counts[child]):
            parent, gain = graph.parents[child, slot], graph.deletions[child, slot]
            if gain > bar + tolerance and _is_new(walk, DELETE, parent, child):
                best, bar = (DELETE, parent, child), gain
            gain += graph.additions[parent, child]
            better = gain > bar + tolerance
            if (
                better
                and not _has_detour(graph, walk, parent, child)
                and _is_new(walk, REVERSE, parent, child)
            ):
                best, bar = (REVERSE, parent, child), gain
        if walk.tops[child] > bar + tolerance:
            top = -math.inf
            for parent in range(len(graph.counts)):
                gain = graph.additions[child, parent]
                if gain > min(top, bar + tolerance) and not _is_ancestor(walk, child, parent):
                    top = max(top, gain)
                    if gain > bar + tolerance and _is_new(walk, ADD, parent, child):
                        best, bar = (ADD, parent, child), gain
            walk.tops[child] = top
    return best[0], best[1], best[2], bar


@helper
def _may_add(graph: Graph, parent: int, child: int) -> bool:
    return graph.allowed[child, parent] and graph.counts[child] < graph.parents.shape[1]


@helper
def _random_move(graph: Graph, walk: Walk, key: Word) -> tuple[int, int, int]:
    """Draw moves until one is legal, or it seems that none is."""
    n = len(graph.counts)
    for draw in range(0, 300, 3):
        move, child = random.integer(key, draw, NOTHING), random.integer(key, draw + 1, n)
        if move == ADD:
            parent = random.integer(key, draw + 2, n)
            is_absent = slot_of(graph, child, parent) < 0
            if is_absent and _may_add(graph, parent, child) and not _is_ancestor(walk, child, parent):
                return move, parent, child
        elif graph.counts[child]:
            parent = graph.parents[child, random.integer(key, draw + 2, graph.counts[child])]
            may_turn = _may_add(graph, child, parent) and not _has_detour(graph, walk, parent, child)
            if (move == DELETE or may_turn) and not graph.required[child, parent]:
                return move, parent, child
    return NOTHING, 0, 0


@helper(inline=False)
def _toggle(graph: Graph, walk: Walk, parent: int, child: int) -> None:
    row, slot, count = graph.parents[child], slot_of(graph, child, parent), graph.counts[child]
    if slot >= 0:
        for later in range(slot + 1, count):
            row[later - 1] = row[later]
    else:
        while count and row[count - 1] > parent:
            row[count] = row[count - 1]
            count -= 1
        row[count] = parent
    graph.counts[child] += -1 if slot >= 0 else 1
    walk.stale[child], walk.tops[child] = True, math.inf


@helper(inline=False)
def _make(graph: Graph, walk: Walk, move: int, parent: int, child: int) -> None:
    if move == NOTHING:
        return
    _toggle(graph, walk, parent, child)
    if move == REVERSE:
        _toggle(graph, walk, child, parent)
    for other in range(len(graph.counts)):
        if move == ADD:
            if other == child or _is_ancestor(walk, child, other):
                _inherit(walk, parent, other)
        elif _is_ancestor(walk, other, child):  # It may have lost descendants, which can now be its parents.
            walk.tops[other] = math.inf
    walk.status[HAS_ANCESTORS] = move == ADD


@helper(inline=False)
def _keep(graph: Graph, walk: Walk) -> None:
    walk.level[0] = walk.status[IDLE] = 0
    for child in range(len(graph.counts)):
        walk.best_counts[child] = graph.counts[child]
        for slot in range(graph.counts[child]):
            walk.best_parents[child, slot] = graph.parents[child, slot]


@kernel
def make_moves(
    steps: int, cases: Cases, criterion: Criterion, graph: Graph, plan: Plan, walk: Walk, cells: Cells
) -> int:
    """Make moves, the random ones first, and return why it paused. A large family takes many `steps`."""
    n, status, tolerance = len(graph.counts), walk.status, criterion.tolerance
    while steps > 0:
        steps -= 1
        for child in range(0 if status[SHAKES] else n):
            if walk.stale[child]:
                if not plan.weigher:
                    return STALE
                weigh(plan.weigher, cases, criterion, graph, child, cells)
                walk.stale[child], steps = False, steps - cells.status[CELLS] // CELLS_IN_STEP
                if steps < 0:
                    return GOING
        if not status[HAS_ANCESTORS]:
            _find_ancestors(graph, walk)
        if status[SHAKES]:
            move, parent, child = _random_move(
                graph, walk, random.key(plan.seed, plan.run, status[SHAKES], 0)
            )
            _make(graph, walk, move, parent, child)
            _keep(graph, walk)
            status[SHAKES] -= 1
            continue
        move, parent, child, gain = _best_move(graph, walk, plan.only_adds, tolerance)
        improves = walk.level[0] + gain > tolerance
        if (
            move == NOTHING
            or status[MOVES] == plan.max_moves
            or (status[IDLE] == plan.patience and not improves)
        ):
            return ENDED
        walk.trail[(status[MOVES] + 1) % len(walk.trail)] = _hash_after(walk, move, parent, child)
        _make(graph, walk, move, parent, child)
        status[MOVES] += 1
        status[IDLE] += 1
        walk.level[0] += gain
        if improves:
            _keep(graph, walk)
    return GOING
