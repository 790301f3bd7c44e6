"""Finding the gaps and the contradictions in a rule base."""

import collections
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from fastci._core.checks import as_float, as_int
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._batch import as_batch
from fastci.fuzzy._layout import Layout
from fastci.fuzzy._rules import Conclusion, Hedged, Is, Joined, Premise, statements
from fastci.fuzzy._sets.outline import outline_of
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

MAX_POINTS = 10**8


def _as_system(system: object) -> System:
    if not isinstance(system, System):
        raise TypeError(f"system must be a System, got {type(system).__name__}")
    return system


def gaps(system: System, threshold: float = 0.0, *, n_points: int = 0) -> dict[str, Floats]:
    """Return inputs, within their ranges, at which no rule about an output is stronger than `threshold`.

    Each input is tried at its range's ends, wherever a term has a corner or meets the threshold, and halfway
    between those. An input on which no premise depends is tried only in its middle.

    At the threshold 0 that finds every gap, unless a term is a `Formula`, a block's activation drops rules,
    or a norm can turn two degrees between 0 and 1 into either, as Łukasiewicz's can. Above 0 it does so for
    min and max without weights or hedges other than "not".

    Parameters
    ----------
    system : System
    threshold : float
    n_points : int
        The number of evenly spaced values that each input is also tried at.

    Returns
    -------
    dict of str to ndarray of shape (points, inputs)
        For each output that has a gap, the points found in it. A complete rule base gives an empty dict.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> v = Variable((0, 9), {"low": Triangle(0, 0, 4), "high": Triangle(6, 9, 9)})
    >>> gaps(System({"x": v}, {"y": v}, ["if x is low then y is high", "if x is high then y is low"]))
    {'y': array([[4.],
           [5.],
           [6.]])}
    """
    threshold, n_points = as_float(threshold, "threshold", 0, 1), as_int(n_points, "n_points", 0, MAX_POINTS)
    used = _used_inputs(_as_system(system))
    axes = [
        _places(variable, threshold, n_points) if name in used else np.mean(variable.range, keepdims=True)
        for name, variable in system.inputs.items()
    ]
    if (count := math.prod(map(len, axes))) > MAX_POINTS:
        raise LimitError(
            f"the search for gaps needs {count:,} points, above the limit of {MAX_POINTS:,}; "
            "look at explain(X).rules for a sample of rows instead"
        )
    rasters = dict(zip(system.inputs, np.ix_(*axes)))
    strongest = as_batch(rasters, list(rasters)).run(Layout(system._base).strongest(), by_output=True)
    found = {}
    for name, is_gap in zip(system.outputs, strongest <= threshold + 1e-12 * (threshold > 0)):
        if size := int(np.count_nonzero(is_gap)):
            check_memory(24 * size * len(axes), f"the gaps of {name!r}", "narrow the inputs' ranges")
            found[name] = np.column_stack([axis[index] for axis, index in zip(axes, np.nonzero(is_gap))])
    return found


def _used_inputs(system: System) -> set[str]:
    named = {part for rule in system._base.rules for part, _ in statements(rule.premise)}
    terms = [system.inputs[name].terms[label] for name, label in named if name in system.inputs]
    if not all(isinstance(term, FuzzySet) for term in terms):
        return set(system.inputs)  # A formula may read any.
    return {part.variable for part in named}


def _places(variable: Variable, threshold: float, n_points: int) -> Floats:
    marks: list[Any] = [variable.range]
    for term in variable.terms.values():
        if isinstance(term, FuzzySet):
            outline = outline_of(term)
            marks += [outline.x, *(cut.ravel() for cut in outline.cuts(np.array([threshold, 1 - threshold])))]
    places = np.unique(np.clip(np.concatenate(marks), *variable.range))
    return np.unique(np.r_[places, (places[1:] + places[:-1]) / 2, np.linspace(*variable.range, n_points)])


def conflicts(system: System) -> dict[str, list[list[int]]]:
    """Return the rules that have the same premise, in any order of its parts, but differ in their conclusion.

    A rule with the weight 0 conflicts with none.

    Returns
    -------
    dict of str to list of list of int
        For each output that has a conflict, the groups of rules, numbered as in `explain`.

    Examples
    --------
    >>> from fastci.fuzzy import Triangle
    >>> v = Variable((0, 9), {"low": Triangle(0, 0, 9), "high": Triangle(0, 9, 9)})
    >>> rules = ["if a is low and b is high then y is low", "if b is high and a is low then y is high"]
    >>> conflicts(System({"a": v, "b": v}, {"y": v}, rules))
    {'y': [[0, 1]]}
    """
    base, found = _as_system(system)._base, collections.defaultdict(list)
    premises = [_in_any_order(rule.premise) for rule in base.rules]
    for name, conclusions in base.conclusions.items():
        groups: dict[Hashable, dict[int, set[Hashable]]] = collections.defaultdict(dict)
        for rule, conclusion in conclusions:
            if base.rules[rule].weight:
                groups[premises[rule]].setdefault(rule, set()).add(_meaning(system, conclusion))
        for group in groups.values():
            if len(set(map(frozenset, group.values()))) > 1:
                found[name].append(list(group))
    return dict(found)


def _meaning(system: System, conclusion: Conclusion) -> Hashable:
    """Two names for one term do not conflict, nor do two strengths of a conclusion, unless one denies it."""
    term = system.outputs[conclusion.variable].terms[conclusion.term]
    return term, conclusion.set_hedges, conclusion.strength_hedges.count("not") % 2


def _in_any_order(premise: Premise) -> Any:
    if isinstance(premise, Hedged):
        return "hedged", _in_any_order(premise.premise), premise.hedges
    if not isinstance(premise, Joined):
        return ("is", premise) if isinstance(premise, Is) else ("and", frozenset())  # "any" is always true.
    parts: set[Any] = set()
    for part in map(_in_any_order, premise.parts):
        parts.update(part[1] if part[0] == premise.word else [part])
    return parts.pop() if len(parts) == 1 else (premise.word, frozenset(parts))
