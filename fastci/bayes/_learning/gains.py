"""A graph, and by how much its score would change with each arc added or deleted."""

import math
import threading
from typing import NamedTuple

import numpy as np

from fastci._core.calls import address_of, call
from fastci._core.checks import for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put, stack_array
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._learning.cells import Cases, Cells
from fastci.bayes._learning.counting import cases_of, new_cells, pass_seconds
from fastci.bayes._learning.criterion import Criterion, combinations_of, family_score, table_score
from fastci.bayes._learning.crossing import cross_many
from fastci.bayes._learning.data import Data
from fastci.bayes._learning.space import Space
from fastci.bayes._names import MAX_PARENTS

FAMILY = MAX_PARENTS + 2
BATCH = 64  # Candidates that are offered to `cross_many` at a time.
PART = 24  # The most candidates in a job for the pool. Each job selects the child's family afresh.


class Graph(NamedTuple):
    """The first axis of each array is the child. A change that is not allowed gains -inf."""

    parents: Ints  # Sorted. A row has room for the most that are allowed.
    counts: Ints
    additions: Floats  # By the new parent.
    deletions: Floats  # In the order of `parents`.
    allowed: Array
    required: Array
    odds: Floats  # From `log_odds`, with a single entry if all are alike.


@helper
def slot_of(graph: Graph, child: int, parent: int) -> int:
    """Return where `parent` is among the parents of `child`, or -1."""
    for slot in range(graph.counts[child]):
        if graph.parents[child, slot] == parent:
            return slot
    return -1


@helper
def _odds(graph: Graph, child: int, parent: int) -> float:
    return graph.odds[child, parent] if len(graph.odds) > 1 else graph.odds[0, 0]


@helper
def _family(graph: Graph, child: int, changed: int, out: Ints) -> int:
    """Write the parents, with `changed` (if any) deleted or added, and then the child. Return how many."""
    length = 0
    for slot in range(graph.counts[child]):
        out[length] = graph.parents[child, slot]
        length += out[length] != changed
    if changed >= 0 and length == graph.counts[child]:
        out[length] = changed
        length += 1
    out[length] = child
    return length + 1


@helper
def _score_without(
    cases: Cases, criterion: Criterion, family: Ints, slot: int, cells: Cells, count: int
) -> float:
    """Return the score of the selected `family`, of `count` cells, with a parent summed out of its table."""
    size, ends = cases.sizes[family[len(family) - 1]], stack_array(np.int64, 2)
    inner = int(combinations_of(cases.sizes, family[slot + 1 : len(family) - 1]))
    width, outer = inner * int(combinations_of(cases.sizes, family[:slot])), inner * cases.sizes[family[slot]]
    for entry in range(size * width):
        put(cells.table, entry, 0.0)
    for cell in range(count):
        group, state = divmod(at(cells.places, cell), size)
        place = state * width + group // outer * inner + group % inner
        put(cells.table, place, at(cells.table, place) + at(cells.totals, cell))
    ends[0], ends[1] = 0, size
    return table_score(criterion, ends, cells.table, width, float(width), size)


@helper
def _weigh(
    cases: Cases, criterion: Criterion, graph: Graph, child: int, low: int, high: int, cells: Cells
) -> None:
    """Work out the gains of the arcs into `child` from the variables `low` up to `high`, with no gaps."""
    room, batch, size = stack_array(np.int64, FAMILY), stack_array(np.int64, BATCH), cases.sizes[child]
    family = room[: _family(graph, child, -1, room)]
    own, groups = family_score(cases, criterion, family, cells)
    combinations = combinations_of(cases.sizes, room[: graph.counts[child]])
    starts, count, gains = cells.starts[: groups + 1], cells.starts[groups], graph.additions[child]
    has_room, is_small = graph.counts[child] < graph.parents.shape[1], combinations * size <= len(cells.keys)
    for first in range(low, high, BATCH):
        done = waiting = 0
        for other in range(first, min(first + BATCH, high)):
            slot, gains[other] = slot_of(graph, child, other), -math.inf
            if slot < 0:
                batch[waiting] = other
                waiting += has_room and graph.allowed[child, other]
            elif is_small and not graph.required[child, other]:
                score = _score_without(cases, criterion, family, slot, cells, count)
                graph.deletions[child, slot] = score - own - _odds(graph, child, other)
            else:
                gains[other] = math.nan
        while done < waiting:
            taken, table = cross_many(cases, batch[done:waiting], cells), cells.table
            gains[batch[done]] = math.nan
            for other in batch[done : done + taken]:
                width = cases.sizes[other]
                score = table_score(criterion, starts, table, width, combinations * width, size)
                gains[other], table = score - own + _odds(graph, child, other), table[count * width :]
            done += max(taken, 1)
    for other in range(low, high):  # What is left needs cells of its own.
        if math.isnan(gains[other]):
            slot, gain = slot_of(graph, child, other), -math.inf
            if not graph.required[child, other]:
                family = room[: _family(graph, child, other, room)]
                gain = family_score(cases, criterion, family, cells)[0] - own
            if slot < 0:
                gains[other] = gain + _odds(graph, child, other)
            else:
                gains[other], graph.deletions[child, slot] = -math.inf, gain - _odds(graph, child, other)


@kernel
def _weigh_arcs(
    start: int, stop: int, cases: Cases, criterion: Criterion, graph: Graph, children: Ints, cells: Cells
) -> None:
    n = len(graph.counts)
    parts = -(-n // PART)
    for row in range(start // parts, (stop + parts - 1) // parts):
        low, high = max(start - row * parts, 0), min(stop - row * parts, parts)
        _weigh(cases, criterion, graph, children[row], low * n // parts, high * n // parts, cells)


@helper
def weigh(address: int, cases: Cases, criterion: Criterion, graph: Graph, child: int, cells: Cells) -> None:
    """Renew a child's gains. Going by `Gains.address` spares the caller a second compilation of all this."""
    children = stack_array(np.int64, 1)
    children[0] = child
    call(address, 0, -(-len(graph.counts) // PART), cases, criterion, graph, children, cells)


class Gains:
    """A `Graph` that starts as the matrix `arcs`, with all its gains, and what is needed to renew them."""

    def __init__(self, data: Data, criterion: Criterion, space: Space, odds: Floats, arcs: Array) -> None:
        n, most = len(arcs), space.max_parents
        self.cases, self.criterion, self._own = cases_of(data), criterion, threading.local()
        self.graph = Graph(
            parents=np.zeros((n, most), np.int64),
            counts=arcs.sum(axis=1, dtype=np.int64),
            additions=np.empty((n, n)),
            deletions=np.empty((n, most)),
            allowed=for_kernel(space.allowed),
            required=for_kernel(space.required),
            odds=for_kernel(odds if any(odds.strides) else odds[:1, :1]),
        )
        self.graph.parents[np.arange(most) < self.graph.counts[:, None]] = np.nonzero(arcs)[1]
        passes = np.count_nonzero(space.allowed) / n**2 / (1 if data.weights is None else 4)
        self.arc_seconds = 1e-9 + passes * pass_seconds(self.cases)
        self.renew(np.arange(n), self.arc_seconds / 4)
        self.address = address_of(_weigh_arcs, _weigh_arcs.signatures[0])  # type: ignore[attr-defined]

    def cells(self) -> Cells:
        """Return this thread's scratch."""
        if not hasattr(self._own, "cells"):
            self._own.cells = new_cells(self.cases)
        return self._own.cells

    def renew(self, children: Ints, arc_seconds: float) -> None:
        """Work out the gains of the arcs into `children`, on the pool."""
        n, args = len(self.graph.counts), (self.cases, self.criterion, self.graph, children)
        jobs, seconds = len(children) * -(-n // PART), arc_seconds * min(n, PART)
        run_rows("scoring", _weigh_arcs, jobs, *args, row_seconds=seconds, scratch=self.cells)
