"""Greedy searches that change one arc at a time: hill climbing, with a tabu list and restarts, and K2."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastci import random
from fastci._core.checks import MAX_INT, as_int
from fastci._core.compiler import helper, kernel
from fastci._core.progress import SLICE_SECONDS, Progress, paced
from fastci._core.threads import SHORTEST_BLOCK
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.bayes._learning.counting import CELLS, Cases, Cells, flat_scopes
from fastci.bayes._learning.criterion import Criterion, StructurePrior, log_odds, score_families
from fastci.bayes._learning.data import Data, as_column
from fastci.bayes._learning.gains import Gains, Graph, slot_of, weigh
from fastci.bayes._learning.reading import parents_of
from fastci.bayes._learning.space import Arcs, Parents, Space, as_space, by_name, check_graph
from fastci.bayes._names import as_names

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
def _climb(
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


class _Climber:
    """Climbs, each from the best graph so far."""

    def __init__(
        self, data: Data, criterion: Criterion, space: Space, odds: Floats, start: Array, tabu: int
    ) -> None:
        self._data, self._odds, self._gains = data, odds, Gains(data, criterion, space, odds, start)
        graph, n = self._gains.graph, len(start)
        self._walk = Walk(
            status=np.zeros(4, np.int64),
            level=np.zeros(1),
            best_parents=graph.parents.copy(),
            best_counts=graph.counts.copy(),
            trail=np.zeros(tabu + 1, np.uint64),
            stale=np.zeros(n, bool),
            tops=np.empty(n),
            ancestors=np.empty((n, -(-n // 64)), np.uint64),
            visits=np.empty((2, n), np.int64),
        )

    def climb(self, plan: Plan, shakes: int = 0) -> list[list[int]]:
        """Make `shakes` random moves, climb, and return the parents in the best graph on the way."""
        gains, walk, graph = self._gains, self._walk, self._gains.graph
        walk.status[:], walk.level[0], walk.trail[0], walk.tops[:] = (0, 0, shakes, False), 0, 0, math.inf
        seconds = gains.arc_seconds * len(graph.counts)
        plan = plan._replace(weigher=gains.address if seconds < 2 * SHORTEST_BLOCK else 0)
        args = gains.cases, gains.criterion, graph, plan, walk, gains.cells()
        steps = max(1, int(SLICE_SECONDS / (10 * seconds + 1e-7 * len(graph.counts))))
        with Progress("climbing", None) as progress:
            while (outcome := _climb(steps, *args)) != ENDED:
                if outcome == STALE:
                    gains.renew(children := np.flatnonzero(walk.stale), gains.arc_seconds)
                    walk.stale[children] = False
                progress.reach(int(walk.status[MOVES]))
        return [row[:count] for row, count in zip(walk.best_parents.tolist(), walk.best_counts.tolist())]

    def go_to(self, parents: list[list[int]]) -> None:
        graph = self._gains.graph
        for child, (given, row, count) in enumerate(
            zip(parents, graph.parents.tolist(), graph.counts.tolist())
        ):
            if given != row[:count]:
                graph.parents[child, : len(given)], graph.counts[child] = given, len(given)
                self._walk.stale[child] = True

    def score(self, parents: list[list[int]]) -> float:
        families = flat_scopes([[*given, child] for child, given in enumerate(parents)])
        odds = (self._odds[child, parent] for child, given in enumerate(parents) for parent in given)
        return math.fsum([*score_families(self._data, self._gains.criterion, *families)[0], *odds])


def hill_climb(
    data: Data,
    criterion: Criterion,
    seed: int,
    skeleton: Array | None = None,
    *,
    x0: Any = None,
    max_parents: int | None = None,
    required: Arcs = (),
    forbidden: Arcs = (),
    structure_prior: StructurePrior = None,
    tabu: int = 0,
    patience: int | None = None,
    max_moves: int | None = None,
    restarts: int = 0,
    n_perturbations: int | None = None,
) -> Parents:
    """Add, delete and reverse arcs. New ones lie in `skeleton`, if there is one."""
    space, tabu = as_space(data, max_parents, required, forbidden), as_int(tabu, "tabu", 0, 1 << 20)
    restarts, arcs = as_int(restarts, "restarts"), space.required.copy()
    if patience is not None and not tabu:
        raise ValueError("patience needs a tabu list; give its length as tabu")
    if n_perturbations is not None and not restarts:
        raise ValueError("n_perturbations needs restarts; give their number")
    shakes = (
        max(4, len(arcs) // 2) if n_perturbations is None else as_int(n_perturbations, "n_perturbations", 1)
    )
    patience = tabu if patience is None else as_int(patience, "patience")
    max_moves = MAX_INT if max_moves is None else as_int(max_moves, "max_moves")
    if x0 is not None:
        for child, given in parents_of(x0, "x0").items():
            arcs[data.number(child, "x0"), [data.number(parent, "x0") for parent in given]] = True
        check_graph(data, space, arcs, "x0, with the required arcs," if space.required.any() else "x0")
    if skeleton is not None:
        space = space._replace(allowed=space.allowed & (skeleton | arcs | arcs.T))
    climber = _Climber(data, criterion, space, log_odds(data, structure_prior), arcs, tabu)
    best = climber.climb(plan := Plan(patience, max_moves, False, seed))
    record = climber.score(best) if restarts else 0.0
    for first, last in paced("restarts", restarts, 1.0):
        for run in range(first, last):
            climber.go_to(best)
            found = climber.climb(plan._replace(run=run), shakes)
            if (score := climber.score(found)) > record + criterion.tolerance:
                best, record = found, score
    return by_name(data, best)


def k2(
    data: Data,
    criterion: Criterion,
    seed: int,
    *,
    order: Iterable[str] | None = None,
    max_parents: int | None = None,
    required: Arcs = (),
    forbidden: Arcs = (),
    structure_prior: StructurePrior = None,
) -> Parents:
    """Give each variable the best of those before it as a parent, for as long as its score rises."""
    space, ranks = as_space(data, max_parents, required, forbidden), np.arange(len(data.states))
    if order is not None:
        from fastci.bayes._graphs import as_order

        listed = [*map(as_column, as_names(order, "order"))]
        ranks = np.argsort([data.numbers[name] for name in as_order(listed, data.states)])
    earlier = ranks < ranks[:, None]
    for child, parent in np.argwhere(space.required & ~earlier)[:1]:
        raise ValueError(
            f"required has the arc {data.variables[parent]!r} -> {data.variables[child]!r}, against the order"
        )
    space = space._replace(allowed=space.allowed & earlier)
    climber = _Climber(data, criterion, space, log_odds(data, structure_prior), space.required, 0)
    return by_name(data, climber.climb(Plan(0, MAX_INT, True, seed)))
