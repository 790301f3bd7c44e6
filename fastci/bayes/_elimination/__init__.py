"""Bucket elimination: queries that are answered once, with nothing built ahead."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Floats, Ints
from fastci.bayes._assignment import Assignment, impossible
from fastci.bayes._axes import MAX_AXES
from fastci.bayes._elimination.engine import NO_VARIABLES, Case
from fastci.bayes._elimination.layout import CHOOSE, MAXIMISE, SUM
from fastci.bayes._elimination.pruning import POSTERIOR, TOTAL
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown, Variables
from fastci.bayes._names import as_variables
from fastci.bayes._table import Table


def marginal(
    net: Model, target: str, evidence: Evidence, likelihoods: Likelihoods, unknown: Unknown, max_bytes: Any
) -> Floats:
    """See `Model.query`."""
    if not isinstance(target, str) and isinstance(target, Iterable):
        raise TypeError(f"target must be one variable's name, got {target!r:.100}; joint() takes several")
    case = Case(net, evidence, likelihoods, unknown, max_bytes)
    values, log_sum = _table(case, (target,), "target", POSTERIOR)
    if log_sum == -math.inf:
        raise impossible(evidence, likelihoods)
    return values


def joint(
    net: Model,
    targets: Variables,
    evidence: Evidence,
    likelihoods: Likelihoods,
    order: Iterable[str] | None,
    unknown: Unknown,
    max_bytes: Any,
) -> Table:
    """See `Model.joint`."""
    case, names = Case(net, evidence, likelihoods, unknown, max_bytes), _names(net, targets)
    values, log_sum = _table(case, names, "targets", POSTERIOR, _order(case, order))
    if log_sum == -math.inf:
        raise impossible(evidence, likelihoods)
    return Table._of({name: net._states[name] for name in names}, values)


def max_joint(net: Model, targets: Variables, evidence: Evidence, likelihoods: Likelihoods = None) -> Floats:
    """Return the product of the tables, maximised over all but `targets` and divided by its sum.

    In a `BayesNet` it has only those of the targets, the evidence, and their ancestors through variables of
    several states.
    """
    case = Case(net, evidence, likelihoods, "raise", None)
    values, log_sum = _table(case, _names(net, targets), "targets", TOTAL, kind=MAXIMISE)
    if log_sum == -math.inf:
        raise impossible(evidence, likelihoods)
    return values


def log_evidence(
    net: Model, evidence: Evidence, likelihoods: Likelihoods, unknown: Unknown, max_bytes: Any
) -> float:
    """See `Model.log_evidence`."""
    case = Case(net, evidence, likelihoods, unknown, max_bytes)
    return _capped(case, case.eliminate(TOTAL, NO_VARIABLES, 1)[1])


def most_probable(
    net: Model,
    targets: Variables,
    evidence: Evidence,
    likelihoods: Likelihoods,
    unknown: Unknown,
    max_bytes: Any,
    order: Iterable[str] | None = None,
    most_entries: float = math.inf,
) -> Assignment:
    """See `Model.most_probable`, and `Case.eliminate`. `order` is for the variables that are summed."""
    case, names = Case(net, evidence, likelihoods, unknown, max_bytes), _names(net, targets)
    numbers = case.codebook.in_order if targets is None else _numbers(case, names, "targets")
    codes = np.where(case.flat.sizes[numbers] == 1, 0, case.codes[0, numbers])
    free = codes < 0
    best, log_most = case.eliminate(TOTAL, numbers[free], 1, _order(case, order), CHOOSE, most_entries)
    if log_most == -math.inf:
        raise impossible(evidence, likelihoods)
    codes[free] = best
    return Assignment({name: net._states[name] for name in names}, codes, _capped(case, log_most))


def _names(net: Model, targets: Variables) -> tuple[str, ...]:
    if targets is None:
        return net.variables
    if isinstance(targets, Mapping):
        raise TypeError(f"targets must be names, got {targets!r:.100}; pass observed states as evidence=")
    return as_variables(targets, "targets")


def _numbers(case: Case, names: Iterable[str], argument: str) -> Ints:
    return np.array([case.codebook.number(name, argument) for name in names], np.int64)


def _order(case: Case, order: Iterable[str] | None) -> Ints:
    if order is None:
        return NO_VARIABLES
    if isinstance(order, set | frozenset):
        raise TypeError(f"order must be a list of names, got {order!r:.100}, which has no order")
    return _numbers(case, as_variables(order, "order"), "order")


def _capped(case: Case, log_sum: float) -> float:
    """Keep rounding from taking a probability above 1."""
    return min(log_sum, 0.0) if case.directed and not case.likelihoods else log_sum


def _table(
    case: Case, names: tuple[str, ...], argument: str, need: int, order: Ints = NO_VARIABLES, kind: int = SUM
) -> tuple[Floats, float]:
    """Return what `Case.eliminate` does, with an axis for each of `names`, free or not."""
    shape, free, part, cells = [], [], [], 1
    for name in names:
        variable = case.codebook.number(name, argument)
        shape.append(size := case.flat.sizes.item(variable))
        if (code := case.codes.item(variable) if size > 1 else 0) < 0:
            free.append(variable)
            cells *= size
        part.append(code)
    if (size := 8 * math.prod(shape)) > case.max_bytes:
        remedy = "raise max_bytes, ask for fewer variables, or use fastci.bayes.approximate"
        check_memory(size, "the joint table", remedy, case.max_bytes)
    if len(shape) > MAX_AXES:
        raise LimitError(
            f"the joint table has {len(shape)} axes, above the limit of {MAX_AXES}; ask for fewer variables"
        )
    values, log_sum = case.eliminate(need, np.array(free, np.int64), cells, order, kind)
    if len(free) == len(shape):
        return values if len(shape) == 1 else values.reshape(shape), log_sum
    table = np.zeros(shape)
    view = table[tuple(slice(None) if code < 0 else slice(code, code + 1) for code in part)]
    view[:] = values.reshape(view.shape)
    return table, log_sum
