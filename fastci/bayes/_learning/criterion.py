"""The scores of families. Each is a sum over the cells, less a sum over their groups, less a penalty."""

import functools
import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastci._core.checks import as_choice, as_float, for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at
from fastci._core.typing import Floats, Ints
from fastci.bayes._learning.cells import Cases, Cells, select
from fastci.bayes._learning.counting import cases_of, over_cells
from fastci.bayes._learning.data import Data

Score: TypeAlias = str | float
StructurePrior: TypeAlias = float | Mapping[tuple[str, str], float] | None

SCORES = ("log_likelihood", "aic", "bic", "k2", "bdeu")
PENALISED, K2, BDEU = range(3)


class Criterion(NamedTuple):
    """A score, as kernels take it."""

    kind: int
    penalty: float  # For each free parameter.
    sample_size: float  # BDeu's.
    tolerance: float  # Scores that differ by less are tied.
    logs: Floats  # For small whole numbers: n ln n, or for K2 log-gamma. Empty where counts are not whole.


@functools.cache
def _logs(kind: int) -> Floats:
    counts = np.maximum(np.arange(0 if kind == BDEU else 2.0**16), 1.0)
    return for_kernel(
        counts * np.log(counts) if kind == PENALISED else np.fromiter(map(math.lgamma, counts), float)
    )


def as_criterion(data: Data, score: Score, equivalent_sample_size: float = 1.0) -> Criterion:
    """Return the score of that name, or the log-likelihood with that penalty."""
    size, total = as_float(equivalent_sample_size, "equivalent_sample_size", 1e-12, 1e9), data.total
    if isinstance(score, numbers.Real):
        kind, penalty = PENALISED, as_float(score, "score, as a penalty,", 0, 1e20)
    else:
        kind = {"k2": K2, "bdeu": BDEU}.get(as_choice(score, "score", SCORES), PENALISED)
        penalty = {"aic": 1.0, "bic": math.log(max(total, 1)) / 2}.get(str(score), 0.0)
    logs = _logs(kind)[: None if data.weights is None else 0]
    scale = total if kind == PENALISED else total + size
    return Criterion(kind, penalty, size, 1e-12 * scale * (1 + abs(math.log(scale))), logs)


def check_sample_size(size: float | None, *users: object) -> None:
    """Refuse an `equivalent_sample_size` that no score or prior among `users` would read."""
    if size is not None and not any(isinstance(user, str) and user == "bdeu" for user in users):
        raise ValueError("equivalent_sample_size belongs to 'bdeu', which is not in use")


def log_odds(data: Data, prior: StructurePrior) -> Floats:
    """Return what each arc adds to a score, by child and parent. The array may be a read-only view."""

    def of(probability: Any, what: str) -> float:
        if not 0 < (probability := as_float(probability, what)) < 1:
            raise ValueError(
                f"{what} must be above 0 and below 1, got {probability:g}; "
                "a search takes certain arcs as required or forbidden"
            )
        return math.log(probability / (1 - probability))

    shape = (len(data.states),) * 2
    if not isinstance(prior, Mapping):
        return np.broadcast_to(0.0 if prior is None else of(prior, "structure_prior"), shape)
    odds = np.zeros(shape)
    for arc, probability in prior.items():
        odds[data.arc(arc, "structure_prior")] = of(probability, f"the structure_prior of {arc!r}")
    return odds


@helper
def pseudo_count(criterion: Criterion, entries: float) -> float:
    """Return what the prior adds to each count of a table, which is 0 for a likelihood."""
    if criterion.kind == PENALISED:
        return 0.0
    return 1.0 if criterion.kind == K2 else criterion.sample_size / entries


@helper
def term(logs: Floats, count: float, prior: float, origin: float) -> float:
    """Return a count's part of a score. `origin` is `origin_of(prior)`."""
    if count + prior < len(logs):
        return at(logs, int(count + prior)) - origin
    if count == 0:
        return 0.0
    return math.lgamma(count + prior) - origin if prior else count * math.log(count)


@helper
def origin_of(prior: float) -> float:
    return math.lgamma(prior) if prior else 0.0


@helper(inline=False)
def table_score(
    criterion: Criterion, starts: Ints, counts: Floats, width: int, combinations: float, size: int
) -> float:
    """Return the score of a child of `size` states, whose parents' states make that many `combinations`.

    `counts` has a row of `width` for each cell, one for each state of a last parent, and `starts` the groups.
    """
    prior, logs, score = pseudo_count(criterion, combinations * size), criterion.logs, 0.0
    of_cell, of_group = origin_of(prior), origin_of(prior * size)
    for group in range(len(starts) - 1):
        for state in range(width):
            total = part = 0.0
            for cell in range(at(starts, group), at(starts, group + 1)):
                count = at(counts, cell * width + state)
                total += count
                part += term(logs, count, prior, of_cell)
            score += part - term(logs, total, prior * size, of_group)
    return score - criterion.penalty * combinations * (size - 1)


@helper
def combinations_of(sizes: Ints, scope: Ints) -> float:
    product = 1.0
    for variable in scope:
        product *= sizes[variable]
    return min(product, 1e300)  # A penalty of 0 for infinitely many parameters would be NaN.


@helper
def family_score(cases: Cases, criterion: Criterion, family: Ints, cells: Cells) -> tuple[float, int]:
    """Select `family`, whose child comes last. Return its score and its number of groups."""
    groups, last = select(cases, family, cells), len(family) - 1
    combinations, size = combinations_of(cases.sizes, family[:last]), cases.sizes[family[last]]
    return table_score(criterion, cells.starts[: groups + 1], cells.totals, 1, combinations, size), groups


@kernel
def _score_families(
    start: int,
    stop: int,
    cases: Cases,
    criterion: Criterion,
    firsts: Ints,
    axes: Ints,
    out: Floats,
    cells: Cells,
) -> None:
    for i in range(start, stop):
        out[0, i], groups = family_score(cases, criterion, axes[firsts[i] : firsts[i + 1]], cells)
        for cell in range(cells.starts[groups]):
            out[1, i] += cells.totals[cell]


def score_families(data: Data, criterion: Criterion, firsts: Ints, axes: Ints) -> Floats:
    """Return two rows for the families of `flat_scopes`: their scores, and the cases that have no gap."""
    out = np.zeros((2, len(firsts) - 1))
    over_cells(_score_families, out.shape[1], cases_of(data), criterion, firsts, axes, out, passes=3)
    return out
