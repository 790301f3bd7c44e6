"""Laying out an output that is a weighted mean or sum: Takagi and Sugeno's, and Tsukamoto's."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastci.fuzzy._cornered import point_of
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels.closed import weighted
from fastci.fuzzy._kernels.machine import pack
from fastci.fuzzy._kernels.results import weigh_values
from fastci.fuzzy._settings import Settings
from fastci.fuzzy._terms import Constant, Expression, Linear, Term


def function_of(term: Term) -> tuple[float, ...] | None:
    """Return the intercept and the coefficients, less any zeros at the end, or None if there are none."""
    if isinstance(term, Linear):
        used = max((j for j, coefficient in enumerate(term.coefficients, 1) if coefficient), default=0)
        return term.intercept, *term.coefficients[:used]
    value = term.value if isinstance(term, Constant) else point_of(term)
    return None if value is None else (value,)


def weigh(
    firing: Firing,
    votes: Iterable[tuple[Term, Vote]],
    settings: Settings,
    bounds: tuple[float, float],
    registers: Mapping[str, int],
    default: float,
) -> int:
    """Add an output to the program, and return its register. Formulas find variables in `registers`."""
    linear: dict[tuple[float, ...], list[Vote]] = collections.defaultdict(list)
    others: dict[Any, list[Vote]] = collections.defaultdict(list)
    for term, vote in votes:
        (others[term] if (function := function_of(term)) is None else linear[function]).append(vote)
    groups, length = list(linear.values()), max(map(len, linear), default=1)
    functions, sums = [(*f, *[0.0] * (length - len(f))) for f in linear], 0
    if settings.joining == "sum" and (table := firing.table_of(groups, planes=1 + length)):
        sums, rest = table.weigh(functions), table.others(groups)
        functions, groups = list(itertools.compress(functions, rest)), list(filter(None, rest))
    if others:
        pairs = _weights_and_values(firing, others, settings, bounds, registers)
        first = firing.program.reserve(2, [sums, *pairs])
        firing.program.add(weigh_values, [sums, *pairs], pack(first, sums, len(pairs) // 2, *pairs))
        sums = first
    factors = firing.factors(groups, settings.joining)
    rows = [pack(*pair, *function) for pair, function in zip(factors, functions)]
    head = pack(default, int(settings.defuzzifier != "weighted_sum"), length - 1, len(rows), sums)
    return firing.program.add(weighted, itertools.chain([sums], *factors), pack(head, *rows))


def _weights_and_values(
    firing: Firing,
    votes: Mapping[Any, Sequence[Vote]],
    settings: Settings,
    bounds: tuple[float, float],
    registers: Mapping[str, int],
) -> list[int]:
    """Return the registers of each weight and its value, in turn."""
    groups: list[tuple[Any, Sequence[Vote]]] = []
    for term, group in votes.items():  # A monotone set gives each rule a value of its own.
        merges = settings.merge_equal or isinstance(term, Expression)
        groups += [(term, group)] if merges else [(term, [vote]) for vote in group]
    inverses = {term: term._inverse(*bounds) for term in votes if not isinstance(term, Expression)}
    program = firing.program
    pairs: list[int] = []
    for (term, _), weight in zip(groups, firing.heights([group for _, group in groups], settings.joining)):
        if term in inverses:
            pairs += weight, program.apply(inverses[term], weight)
        else:
            pairs += weight, term._value(program, registers, weight)
    return pairs
