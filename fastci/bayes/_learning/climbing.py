"""Greedy searches that change one arc at a time: hill climbing, with a tabu list and restarts, and K2."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastci._core.checks import MAX_INT, as_int
from fastci._core.progress import SLICE_SECONDS, Progress, paced
from fastci._core.threads import SHORTEST_BLOCK
from fastci._core.typing import Array, Floats
from fastci.bayes._learning.counting import flat_scopes
from fastci.bayes._learning.criterion import Criterion, StructurePrior, log_odds, score_families
from fastci.bayes._learning.data import Data, as_column
from fastci.bayes._learning.gains import Gains
from fastci.bayes._learning.moves import ENDED, MOVES, STALE, Plan, Walk, make_moves
from fastci.bayes._learning.reading import parents_of
from fastci.bayes._learning.space import Arcs, Parents, Space, as_space, by_name, check_graph
from fastci.bayes._names import as_names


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
            while (outcome := make_moves(steps, *args)) != ENDED:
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
