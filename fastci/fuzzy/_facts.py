"""Inputs that are fuzzy sets. A statement about one is as true as the two sets overlap at their highest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers
from fastci._core.typing import Array, Floats
from fastci.fuzzy._batch import Batch, as_batch, is_named
from fastci.fuzzy._cells import OutputSet, Shapes
from fastci.fuzzy._kernels.folds import fold
from fastci.fuzzy._kernels.machine import FIRST_INPUT, pack
from fastci.fuzzy._kernels.results import settled
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._rulebase import RuleBase
from fastci.fuzzy._rules import Hedged, Premise, statements
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

_STEPS = np.linspace(0, 1, 65)
_ZOOMS = 11  # Each narrows a cell to a 32nd.
_TAILS = 4.0 ** np.arange(-2, 12)  # Cells beyond the outermost knots, in ranges.


def fuzzy_columns(X: Any, names: Sequence[str]) -> dict[str, Any] | None:
    """Return each input's column if there is a fuzzy set in any of them."""
    if is_named(X):
        columns = {name: X[name] for name in names if name in X}
    elif _holds_sets(X) and (table := np.asarray(X, object)).shape[1:] == (len(names),):
        columns = dict(zip(names, table.T))
    else:
        return None
    return columns if any(map(_holds_sets, columns.values())) else None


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
            matcher = _Matcher(name, variable, sets, base.norms["conjunction"])
            numbers.update(zip([name, *premises], matcher.columns(np.asarray(column, object))))
            given += premises
    names: list[Any] = [*base.inputs, *given]
    return as_batch(numbers, names), tuple(given)


class _Matcher:
    """Compares the values of one input with the sets that premises name."""

    def __init__(self, name: str, variable: Variable, sets: Sequence[OutputSet], t_norm: NormName) -> None:
        self._name, self._variable, self._sets, self._t_norm = name, variable, sets, t_norm
        self._knots = [knot for term, _ in sets for knot in term._knots(*variable.range)]

    def columns(self, values: Array) -> Floats:
        """Return, along a new first axis, the number that stands for each value, and each set's truth."""
        flat = values.ravel()
        vague = np.array([isinstance(value, FuzzySet) for value in flat])
        x = as_numbers(np.where(vague, 0.0, flat), self._name).astype(float)
        table = np.column_stack([x, self._program(None).on_points(x)])
        found = {fact: [self._centre(fact), *self._overlaps(fact)] for fact in set(flat[vague])}
        table[vague] = [found[fact] for fact in flat[vague]]
        return table.T.reshape(-1, *values.shape)

    def _program(self, fact: FuzzySet | None) -> Program:
        """Return the program for the sets' degrees, or for their t-norms with a fact's."""
        program = Program([UNLIMITED])
        limits = self._variable.range if self._variable.clip else UNLIMITED
        x = program.apply([(settled, pack(0.0, *limits))], FIRST_INPUT)
        for each in self._sets:
            degree = each.degree(program, x)
            if fact is not None:
                pair = [program.apply([fact._call()], FIRST_INPUT), degree]
                degree = program.add(fold(self._t_norm, "max"), pair, pack(1, *pair))
            program.outputs.append(degree)
        return program

    def _edges(self, fact: FuzzySet) -> Floats:
        low, high = self._variable.range
        knots = np.array([low, high, *self._knots, *fact._knots(low, high)])
        knots, tails = knots[np.isfinite(knots)], (high - low) * _TAILS
        return np.unique(np.r_[knots, knots.min() - tails, knots.max() + tails])

    def _overlaps(self, fact: FuzzySet) -> Floats:
        """Close in on each set's highest point in each cell in which both it and the fact are monotone."""
        program, edges = self._program(fact), self._edges(fact)
        y = _between(edges[:-1], edges[1:])
        degrees = program.on_points(y.ravel()).reshape(*y.shape, len(self._sets))
        highest = degrees.max(axis=(0, 1))
        cells, sets = np.nonzero(np.ptp(degrees, axis=1) * (degrees.max(axis=1) > 1e-9 * highest))
        y, degrees, each = y[cells], degrees[cells, :, sets], np.arange(len(cells))
        for _ in range(_ZOOMS if len(cells) else 0):
            best = degrees.argmax(axis=1)
            y = _between(y[each, np.maximum(best - 1, 0)], y[each, np.minimum(best + 1, len(_STEPS) - 1)])
            degrees = program.on_points(y.ravel()).reshape(*y.shape, -1)[each, :, sets]
            np.maximum.at(highest, sets, degrees.max(axis=1))
        return highest

    def _centre(self, fact: FuzzySet) -> float:
        """Return a fact's centroid within the range, or if it has no area there, where it is highest."""
        low, high = self._variable.range
        (area,), (moment,) = Shapes(self._name, (low, high), [OutputSet(fact, ())]).integrals(low, high - low)
        if area > 0 and not fact._is_point():
            return low + (high - low) * moment / area
        edges = self._edges(fact)
        return edges[fact(edges).argmax()]


def _between(lows: Floats, highs: Floats) -> Floats:
    """Return even steps across each interval, with its very ends."""
    y = lows[:, None] + (highs - lows)[:, None] * _STEPS
    y[:, -1] = highs
    return y
