"""The best of all graphs, by dynamic programming over the sets of variables, each a word of bits.

A family's score is a sum for the set of its members, less a sum for the set of its parents. So each set is
counted once, whichever families it belongs to.
"""

import math

import numpy as np

from fastci._core.checks import as_int
from fastci._core.compiler import kernel
from fastci._core.errors import LimitError
from fastci._core.lanes import stack_array
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._learning.cells import Cases, Cells, select
from fastci.bayes._learning.counting import cases_of, over_cells
from fastci.bayes._learning.criterion import (
    K2,
    Criterion,
    StructurePrior,
    combinations_of,
    log_odds,
    origin_of,
    pseudo_count,
    term,
)
from fastci.bayes._learning.data import Data
from fastci.bayes._learning.space import Arcs, Parents, Space, as_space, by_name

MAX_VARIABLES = 20


def count_dags(n_nodes: int) -> int:
    """Return the number of directed acyclic graphs on `n_nodes` named nodes, by Robinson's recurrence.

    `n_nodes` is at most 500, where the number has 38,602 digits.

    Examples
    --------
    >>> from fastci.bayes.structure import count_dags
    >>> count_dags(3), count_dags(10)
    (25, 4175098976430598143)
    """
    counts = [1]
    for nodes in range(1, as_int(n_nodes, "n_nodes", 0, 500) + 1):
        terms = (math.comb(nodes, k) * counts[-k] << k * (nodes - k) for k in range(1, nodes + 1))
        counts.append(sum(value if place % 2 == 0 else -value for place, value in enumerate(terms)))
    return counts[-1]


@kernel
def _sum_sets(
    start: int,
    stop: int,
    cases: Cases,
    criterion: Criterion,
    sets: Ints,
    scales: Floats,
    out: Floats,
    cells: Cells,
) -> None:
    """Sum the terms of each set's counts, with its pseudo-count times each of `scales`."""
    scope = stack_array(np.int64, MAX_VARIABLES)
    for members in sets[start:stop]:
        length = 0
        for variable in range(len(cases.sizes)):
            scope[length] = variable
            length += (members >> variable) & 1
        groups, count = select(cases, scope[: max(length, 1)], cells), 1
        if length:
            count = cells.starts[groups]
        else:  # The empty set has one cell, with all the cases.
            for cell in range(1, cells.starts[groups]):
                cells.totals[0] += cells.totals[cell]
        for row in range(len(scales)):
            prior = scales[row] * pseudo_count(criterion, combinations_of(cases.sizes, scope[:length]))
            origin, total = origin_of(prior), 0.0
            for cell in range(count):
                total += term(criterion.logs, cells.totals[cell], prior, origin)
            out[row, members] = total


def exhaustive(
    data: Data,
    criterion: Criterion,
    seed: int,
    *,
    max_parents: int | None = None,
    required: Arcs = (),
    forbidden: Arcs = (),
    structure_prior: StructurePrior = None,
) -> Parents:
    if (n := len(data.states)) > MAX_VARIABLES:
        raise LimitError(
            f"data has {n} variables, above the exhaustive search's limit of {MAX_VARIABLES}; "
            'use method="hill_climb", with tabu or restarts'
        )
    space, members = as_space(data, max_parents, required, forbidden), _over_sets(np.add, np.ones(n, np.int8))
    best = _best_families(data, criterion, space, log_odds(data, structure_prior), members)
    totals, lasts = np.full(1 << n, -np.inf), np.zeros(1 << n, np.int8)
    totals[0] = 0
    for size in range(1, n + 1):  # The best graph on a set is that on one less, and a last variable.
        layer = np.flatnonzero(members == size)
        for last in reversed(range(n)):
            sets = layer[layer & (1 << last) > 0]
            scores = totals[sets ^ (1 << last)] + best[last][sets]
            better = scores > totals[sets] + criterion.tolerance
            totals[sets[better]], lasts[sets[better]] = scores[better], last
    parents: list[list[int]] = [[] for _ in range(n)]
    rest = (1 << n) - 1
    while rest:
        last = int(lasts[rest])
        given = rest = rest ^ (1 << last)
        for other in reversed(range(n)):
            if best[last][given & ~(1 << other)] >= best[last][rest] - criterion.tolerance:
                given &= ~(1 << other)
        parents[last] = [other for other in range(n) if given >> other & 1]
    return by_name(data, parents)


def _over_sets(combine: np.ufunc, values: Array) -> Array:
    """Return the sum or product of `values` over each set."""
    out = np.array([combine.identity], values.dtype)
    for value in values:
        out = np.concatenate([out, combine(out, value)])
    return out


def _best_families(
    data: Data, criterion: Criterion, space: Space, odds: Floats, members: Ints
) -> list[Floats]:
    """Return each variable's best score with parents from each set. Its own bit makes no difference."""
    n, sizes = len(data.states), data.sizes.astype(float)
    entries, wanted = _over_sets(np.multiply, sizes), members <= space.max_parents + 1
    if not space.required.any() and odds.max() <= 0:  # No gain pays the penalty of a larger table.
        wanted &= criterion.penalty * (entries / 2 - sizes.max()) <= data.total * math.log(sizes.max())
    scales = np.unique([1.0, *(sizes if criterion.kind == K2 else ())])
    sets, sums = np.flatnonzero(wanted), np.zeros((len(scales), 1 << n))
    passes = min(n, space.max_parents + 1) ** 2
    over_cells(_sum_sets, len(sets), cases_of(data), criterion, sets, scales, sums, passes=passes)
    everything, bits, best = np.arange(1 << n), 1 << np.arange(n), []
    for child, size in enumerate(sizes):
        given, family = everything & ~bits[child], everything | bits[child]
        scores = sums[0, family] - sums[np.searchsorted(scales, size) if criterion.kind == K2 else 0, given]
        scores += (_over_sets(np.add, odds[child]) - criterion.penalty * (size - 1) * entries)[given]
        banned, needed = bits[~space.allowed[child]].sum(), bits[space.required[child]].sum()
        scores[~wanted[family] | (given & (banned | needed) != needed)] = -np.inf
        for bit in bits:
            halves = scores.reshape(-1, 2, bit)
            np.maximum(halves[:, 1], halves[:, 0], out=halves[:, 1])
        best.append(scores)
    return best
