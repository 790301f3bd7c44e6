"""Inputs that are fuzzy sets. A statement about one is as true as the two sets overlap at their highest."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers, check_table
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.fuzzy._batch import Batch, as_batch, check_column, is_named
from fastci.fuzzy._cells import OutputSet, Shapes, graded_rule, steps_of
from fastci.fuzzy._kernels.folds import fold
from fastci.fuzzy._kernels.machine import Steps, addresses, link, pack, words
from fastci.fuzzy._kernels.overlaps import Sets, centers, overlaps
from fastci.fuzzy._kernels.panels import DEGREE, HEIGHT, NODES, TOTAL
from fastci.fuzzy._kernels.results import settled
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._program import UNLIMITED
from fastci.fuzzy._rulebase import RuleBase
from fastci.fuzzy._rules import Hedged, Premise, statements
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

_LABEL = "fuzzy inputs"
_FAR = 1e200  # Every set has reached its limit there.
_CELL_SECONDS = 5e-7


def fuzzy_columns(X: Any, names: Sequence[str]) -> dict[str, Any] | None:
    """Return each input's column if there is a fuzzy set in any of them."""
    if is_named(X):
        columns = {name: X[name] for name in names if name in X}
        for name, column in columns.items():
            check_column(X, name, column)
    elif _holds_sets(X):
        check_table(table := _as_objects(X), "X", n_columns=len(names))
        columns = dict(zip(names, table.T))
    else:
        return None
    return columns if any(map(_holds_sets, columns.values())) else None


def _as_objects(values: Any) -> Array:
    """Return an array of objects, with NaN in masked cells."""
    objects = np.asarray(values, object)
    return np.where(np.ma.getmaskarray(values), np.nan, objects) if np.ma.is_masked(values) else objects


def _holds_sets(values: Any) -> bool:
    if getattr(values, "dtype", np.dtype(object)) != np.dtype(object):
        return False
    return any(isinstance(value, FuzzySet) for value in np.asarray(values, object).flat)


def fuzzy_batch(base: RuleBase, columns: Mapping[str, Any]) -> tuple[Batch, tuple[Premise, ...]]:
    """Return rows in which the truths of some premises follow the inputs' values, and those premises."""
    numbers: dict[Any, Any] = dict(columns)
    given: list[Premise] = []
    named = dict.fromkeys(each for rule in base.rules for each in statements(rule.premise))
    for name, column in columns.items():
        if _holds_sets(column):
            variable, own = base.inputs[name], [each for each in named if each[0].variable == name]
            sets = [OutputSet(variable.terms[part.term], hedges) for part, hedges in own]
            if not all(isinstance(each.term, FuzzySet) for each in sets):
                raise ValueError(f"{name} has a Formula among its terms, so it takes only numbers")
            premises = [Hedged(part, hedges) if hedges else part for part, hedges in own]
            found = _matched(_as_objects(column), name, variable, sets, base.norms["conjunction"])
            numbers.update(zip([name, *premises], found))
            given += premises
    names: list[Any] = [*base.inputs, *given]
    return as_batch(numbers, names), tuple(given)


def _matched(
    values: Array, name: str, variable: Variable, sets: Sequence[OutputSet], t_norm: NormName
) -> Floats:
    """Return, along a new first axis, the number that stands for each value, and each set's truth."""
    check_memory(
        16 * values.size * (1 + len(sets)), f"the truths about {name!r}", "pass fewer rows at a time"
    )
    flat, table = values.ravel(), np.empty((values.size, 1 + len(sets)))
    vague = np.array([isinstance(value, FuzzySet) for value in flat])
    limits = variable.range if variable.clip else UNLIMITED
    if not vague.all():
        table[~vague, 0] = x = as_numbers(flat[~vague], name).astype(float)
        if sets:
            table[~vague, 1:] = Shapes(name, variable.range, sets).program.on_points(np.clip(x, *limits))
    distinct: dict[FuzzySet, int] = {}
    order = [distinct.setdefault(fact, len(distinct)) for fact in flat[vague]]
    joining = fold(t_norm, "max"), [(TOTAL, pack(1, HEIGHT, DEGREE))]
    routines = ([*steps_of([(settled, pack(0.0, *limits)), *each.calls()], DEGREE), joining] for each in sets)
    terms = _packed([each.term for each in sets], routines, variable.range)
    facts = _packed(distinct, (steps_of([fact._call()], HEIGHT) for fact in distinct), variable.range)
    table[vague] = _compared(facts, terms, variable.range)[order]
    return table.T.reshape(-1, *values.shape)


def _packed(terms: Iterable[FuzzySet], routines: Iterable[Steps], bounds: tuple[float, float]) -> Sets:
    address, knots = functools.cache(addresses(NODES)), []
    for term in terms:
        own = sorted(knot for knot in {*bounds, *term._knots(*bounds)} if abs(knot) < _FAR)
        tail = 16 * (own[-1] - own[0])  # Most sets have died out by then, which spares a long search.
        knots.append([-_FAR, max(own[0] - tail, -_FAR), *own, min(own[-1] + tail, _FAR), _FAR])
    code = [link(steps, address) for steps in routines]
    return Sets(
        np.frombuffer(b"".join(code), np.int64),
        np.cumsum([0, *map(words, code)])[:-1],
        np.array([knot for each in knots for knot in each], float),
        np.cumsum([0, *map(len, knots)]),
    )


def _compared(facts: Sets, terms: Sets, bounds: tuple[float, float]) -> Floats:
    """Return a row for each fact, of its center and of its overlap with each term."""
    count, sets = len(facts.places), len(terms.places)
    middles, highest, rule = np.empty(count), np.empty((count, sets)), graded_rule(48)

    def work(start: int, stop: int) -> None:
        centers(start, stop, facts, *bounds, *rule, middles)
        overlaps(start, stop, facts, terms, highest)

    cells = len(terms.knots) + (sets + 2) * len(facts.knots) / count
    run_rows(_LABEL, work, count, row_seconds=cells * _CELL_SECONDS)
    return np.column_stack([middles, highest])
