"""One generation of each island.

The pool starts with two blocks of equal size: all islands' populations, end to end, and all their candidates.
Island i has a slot for each of `KINDS` algorithms, of which one is in use. After `FIELDS` settings the own
integers hold which one, then each island's source of migrants, then where each island's list of neighbors
starts and ends, those lists, and scratch. The own reals are scratch.
"""

import math

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.typing import Ints, Word
from fastci.evolution._kernels import nest
from fastci.evolution._kernels.costs import fill_costs, find_best, sink
from fastci.evolution._kernels.loop import beats
from fastci.evolution._kernels.nest import advance_inner, status_of
from fastci.evolution._kernels.rows import copy_row, copy_rows, row_beats
from fastci.evolution._kernels.state import RUNNING, Run
from fastci.random import integer, key, shuffle

ISLANDS, KINDS, BLOCK, INTERVAL, MIGRANTS, PAIRED, FIELDS = range(7)


@helper
def _slot(own: Ints, island: int) -> int:
    return island * own[KINDS] + own[FIELDS + island]


@helper
def _rows(run: Run, slot: int) -> tuple[int, int, int, int]:
    """Return the outer row where a slot's population starts, and its size; then the same of its candidates.

    A run that has ended has no candidates.
    """
    status, base = status_of(run.integers, slot), run.integers[nest.TABLE + slot * nest.COLUMNS + nest.ROWS]
    members = status.population_stop - status.population_start
    born = (status.candidates_stop - status.candidates_start) * (status.verdict == RUNNING)
    return base + status.population_start, members, base + status.candidates_start, born


@helper(inline=False)
def _move_rows(run: Run, source: int, target: int, count: int) -> None:
    copy_rows(run, source, target, count)


@helper
def _choose_sources(own: Ints, stream: Word) -> None:
    count = own[ISLANDS]
    sources, starts = own[FIELDS + count : FIELDS + 2 * count], own[FIELDS + 2 * count :]
    if own[PAIRED]:
        order = starts[starts[count] :][:count]
        for island in range(count):
            order[island], sources[island] = island, -1
        shuffle(stream, order)
        for i in range(count - count % 2):
            sources[order[i]] = order[i ^ 1]
        return
    for island in range(count):
        degree = starts[island + 1] - starts[island]
        sources[island] = starts[starts[island] + integer(stream, island, degree)] if degree else -1


@helper
def _extremes(run: Run, start: int, count: int, sign: float, rows: Ints) -> None:
    """Fill `rows` with the best of `count` in order, or for a negative sign with the worst."""
    costs = run.reals[:count]
    fill_costs(run.values[start:], run.violations[start:], costs)
    for row in range(count):
        costs[row] *= sign
    find_best(costs, rows)
    for end in range(len(rows) - 1, 0, -1):  # They are a heap.
        row, rows[end] = rows[end], rows[0]
        sink(rows[:end], 0, row, costs)


@kernel
def migrate(run: Run) -> None:
    """Copy the best of each source's population over the worst of the candidates, where they are better."""
    own = run.integers[run.integers[nest.OWN] :]
    _choose_sources(own, key(run.status.seed, 0, run.status.generation, 0))
    count = own[ISLANDS]
    scratch = own[FIELDS + 2 * count + own[FIELDS + 3 * count] :]
    for island in range(count):
        source = own[FIELDS + count + island]
        if source < 0:
            continue
        home, members, _, _ = _rows(run, _slot(own, source))
        _, _, abroad, born = _rows(run, _slot(own, island))
        migrants = min(own[MIGRANTS], members, born)
        for side, (start, size) in enumerate(((home, members), (abroad, born))):
            _extremes(run, start, size, 1.0 - 2 * side, scratch[side * migrants :][:migrants])
        for i in range(migrants):
            if row_beats(run, home + scratch[i], abroad + scratch[migrants + i]):
                copy_row(run, home + scratch[i], abroad + scratch[migrants + i])


@helper
def _standing(run: Run, own: Ints, kind: int) -> tuple[float, float, int, int, int]:
    """Return an algorithm's mean value and violation, its islands, its worst and its best running one."""
    value = violation = 0.0
    islands, scored, worst, best = 0, 0, -1, -1
    low = high = math.nan, 0.0
    for island in range(own[ISLANDS]):
        if own[FIELDS + island] != kind:
            continue
        start, members, _, born = _rows(run, _slot(own, island))
        for row in range(start, start + members):
            if run.values[row] == run.values[row]:
                value += run.values[row]
                violation += run.violations[row]
                scored += 1
        status = status_of(run.integers, _slot(own, island))
        if worst < 0 or beats(high[0], high[1], status.best_value, status.best_violation):
            worst, high = island, (status.best_value, status.best_violation)
        if born and (best < 0 or beats(status.best_value, status.best_violation, low[0], low[1])):
            best, low = island, (status.best_value, status.best_violation)
        islands += 1
    return value / scored, violation / scored, islands, worst, best


@kernel
def compete(run: Run) -> None:
    """The algorithm with the worst mean gives its worst island up to a copy of the winner's best one."""
    own, lost, copied = run.integers[run.integers[nest.OWN] :], -1, -1
    low = high = math.nan, 0.0
    for kind in range(own[KINDS]):
        value, violation, islands, worst, best = _standing(run, own, kind)
        if islands > 1 and (lost < 0 or beats(high[0], high[1], value, violation)):
            lost, high = worst, (value, violation)
        if best >= 0 and (copied < 0 or beats(value, violation, low[0], low[1])):
            copied, low = best, (value, violation)
    if min(lost, copied) < 0 or not beats(low[0], low[1], high[0], high[1]):
        return
    own[FIELDS + lost] = own[FIELDS + copied]
    source, target, integers = _slot(own, copied), _slot(own, lost), run.integers
    old, new = integers[nest.TABLE + source * nest.COLUMNS :], integers[nest.TABLE + target * nest.COLUMNS :]
    statuses, bests = nest.TABLE + integers[nest.SLOTS] * nest.COLUMNS, len(run.genes) - integers[nest.SLOTS]
    _move_rows(run, old[nest.ROWS], new[nest.ROWS], old[nest.ROWS + 1] - old[nest.ROWS])
    _move_rows(run, bests + source, bests + target, 1)
    copy(run.reals, old[nest.REALS], run.reals, new[nest.REALS], old[nest.REALS + 1] - old[nest.REALS])
    copy(
        integers,
        old[nest.INTEGERS],
        integers,
        new[nest.INTEGERS],
        old[nest.INTEGERS + 1] - old[nest.INTEGERS],
    )
    words = nest.STATUS_WORDS
    copy(integers, statuses + source * words, integers, statuses + target * words, words)


@kernel
def step(run: Run) -> None:
    status, own = run.status, run.integers[run.integers[nest.OWN] :]
    row, scored = status.candidates_start, status.candidates_stop
    for island in range(own[ISLANDS]):
        _, _, start, born = _rows(run, _slot(own, island))
        _move_rows(run, row, start, born)
        row += born
    if status.generation > 1 and status.generation % own[INTERVAL] == 0:
        for operator in range(1 + (own[KINDS] > 1)):
            call(run.addresses[operator], run)

    status.population_start, status.population_stop = 0, 0
    status.candidates_start = status.candidates_stop = own[BLOCK]
    for island in range(own[ISLANDS]):
        slot = _slot(own, island)
        if status_of(run.integers, slot).verdict == RUNNING:
            advance_inner(run, slot, status.generation)
        home, members, start, born = _rows(run, slot)
        _move_rows(run, home, status.population_stop, members)
        _move_rows(run, start, status.candidates_stop, born)
        status.population_stop += members
        status.candidates_stop += born
    if status.candidates_stop == status.candidates_start:
        _move_rows(run, 0, status.candidates_start, 1)
        status.candidates_stop += 1
        if row <= scored:  # A small budget may have cut the start short, and the islands do not know of it.
            status.verdict = status_of(run.integers, _slot(own, 0)).verdict
