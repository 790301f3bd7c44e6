"""One step of a memetic algorithm: of its inner algorithm, or of the hill climbing between two such steps.

The pool holds the inner run's rows, then three blocks of that size: its latest candidates while some of them
learn, the points that the learners have reached, and their neighbors. After `FIELDS` settings the own
integers say which candidates learn. The own reals are the share that learns, and scratch.
"""

import math

from fastci._core.compiler import helper, kernel
from fastci.evolution._kernels import nest
from fastci.evolution._kernels.costs import fill_costs, find_best
from fastci.evolution._kernels.moves import propose
from fastci.evolution._kernels.nest import advance_inner, status_of
from fastci.evolution._kernels.rows import copy_row, copy_rows, row_beats
from fastci.evolution._kernels.state import RUNNING, Run
from fastci.random import key

BLOCK, STEPS, LAMARCKIAN, CHECKED, FIELDS = range(5)


@helper
def count_learners(share: float, born: int) -> int:
    return math.ceil(share * born * (1 - 2.0**-50))


@kernel
def step(run: Run) -> None:
    status, inner, own = run.status, status_of(run.integers, 0), run.integers[run.integers[nest.OWN] :]
    offspring, learners, neighbors = own[BLOCK], 2 * own[BLOCK], 3 * own[BLOCK]
    rounds, phase = divmod(status.generation - 1, own[STEPS] + 1)
    start, born = inner.candidates_start, inner.candidates_stop - inner.candidates_start
    count = count_learners(run.reals[0], born)
    chosen, costs = own[FIELDS : FIELDS + count], run.reals[1 : 1 + born]
    if phase == 1:
        copy_rows(run, start, offspring, born)
        fill_costs(run.values[offspring:], run.violations[offspring:], costs)
        find_best(costs, chosen)
    for i in range(count * (status.generation > 1)):
        if phase == 1 or not row_beats(run, learners + i, neighbors + i):
            copy_row(run, offspring + chosen[i] if phase == 1 else neighbors + i, learners + i)
    if phase:
        stream, points = key(status.seed, 0, status.generation, 0), run.genes[learners : learners + count]
        propose(run, points, 1, run.genes[neighbors : neighbors + count], own[CHECKED], stream)
        status.candidates_start, status.candidates_stop = neighbors, neighbors + count
        return
    if rounds:
        for i in range(count):
            source, target = learners + i, offspring + chosen[i]
            run.values[target], run.violations[target] = run.values[source], run.violations[source]
            if own[LAMARCKIAN]:
                copy_row(run, source, target)
        copy_rows(run, offspring, start, born)
    # A small budget may have cut the start short, and an inner run does not know of it.
    whole = status.evaluations >= born
    advance_inner(run, 0, rounds + 1)
    status.population_start, status.population_stop = inner.population_start, inner.population_stop
    status.candidates_start, status.candidates_stop = inner.candidates_start, inner.candidates_stop
    status.verdict, inner.verdict = inner.verdict if whole else RUNNING, RUNNING  # A `Search` may go on.
