"""Mamdani controllers as points that scalings blur."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_matrix
from fastci._core.typing import Floats
from fastci.fuzzy._frozen import as_named
from fastci.fuzzy._rules import Anything, Is, Joined, quoted
from fastci.fuzzy._scaling import Scaling
from fastci.fuzzy._sets.outline import as_term, outline_of
from fastci.fuzzy._terms import as_place
from fastci.fuzzy._variable import Variable

if TYPE_CHECKING:
    from fastci.fuzzy._system import System


def to_points(system: "System") -> tuple[Floats, dict[str, Scaling], dict[str, Scaling]]:
    """Return a Mamdani controller as points on its graph, and the scalings of its inputs and its outputs.

    A rule gives a row, with a column for each input and output, and NaN for those that it leaves out. Rules
    must join plain terms by "and", and `Scaling.from_terms` must accept each variable.

    >>> system = from_points([[0, 3], [4, 0]], {"x": Scaling([], [0.25])}, {"y": Scaling([], [0.5])})
    >>> points, inputs, outputs = to_points(system)
    >>> points.tolist(), inputs["x"](1)
    ([[0.0, 3.0], [4.0, 0.0]], 0.25)
    """
    from fastci.fuzzy._system import System

    if not isinstance(system, System):
        raise TypeError(f"system must be a System, got {type(system).__name__}")
    variables, scalings, peaks = {**system.inputs, **system.outputs}, {}, {}
    for column, (name, variable) in enumerate(variables.items()):
        try:
            scalings[name] = Scaling.from_terms(variable)
        except (TypeError, ValueError) as error:
            raise ValueError(f"in {name!r}, {error}") from None
        for label, term in variable.terms.items():
            _, x, y = outline_of(as_term(term, label)).within(variable.range)
            peaks[name, label] = column, x[y == y.max()][[0, -1]].mean()
    points = np.full((len(system._parsed), len(variables)), math.nan)
    for row, rule in enumerate(system._parsed):
        parts = _conjuncts(rule.premise)
        plain = rule.weight == 1 and not any(c.set_hedges or c.strength_hedges for c in rule.conclusions)
        plain &= all(isinstance(part, Is) and part.variable in system.inputs for part in parts)
        named = {part[:2] for part in (*parts, *rule.conclusions)} if plain else set()
        if not plain or len(dict(named)) != len(named):
            raise ValueError(
                f"rule {row} is no point: it may name one term of each variable, joined by 'and', "
                "with no hedge or weight"
            )
        for column, peak in map(peaks.__getitem__, named):
            points[row, column] = peak
    return points, {n: scalings[n] for n in system.inputs}, {n: scalings[n] for n in system.outputs}


def _conjuncts(premise: Any) -> list[Any]:
    if isinstance(premise, Joined) and premise.word == "and":
        return [leaf for part in premise.parts for leaf in _conjuncts(part)]
    return [] if isinstance(premise, Anything) else [premise]


def from_points(
    points: ArrayLike, inputs: Mapping[str, Scaling], outputs: Mapping[str, Scaling], **options: Any
) -> "System":
    """Return the Mamdani controller with a rule for each point, whose terms are hulls of its coordinates.

    Parameters
    ----------
    points : array of shape (rules, inputs + outputs), or DataFrame
        NaN leaves a variable out of a rule. A DataFrame's columns go by name.
    inputs, outputs : mapping of str to Scaling
    **options
        For `System`.

    Examples
    --------
    >>> system = from_points([[0, 3], [4, 0]], {"x": Scaling([], [0.25])}, {"y": Scaling([], [0.5])})
    >>> system.rules[0], round(system(2), 9)
    ('if x is about_0.0 then y is about_3.0', 1.5)
    """
    from fastci.fuzzy._system import System

    sides = as_named(inputs, "inputs", Scaling, "scalings"), as_named(outputs, "outputs", Scaling, "scalings")
    names = [*sides[0], *sides[1]]
    given: Any = points
    if hasattr(given, "columns"):
        if missing := [name for name in names if name not in given.columns]:
            raise ValueError(f"points has no column {missing[0]!r}")
        given = given[names]
    table = as_matrix(given, "points", n_columns=len(names), finite=False) + 0.0
    variables = [_variable(*each) for each in zip(names, [*inputs.values(), *outputs.values()], table.T)]
    rules, split = [], len(inputs)
    for row, point in enumerate(table.tolist()):
        parts = [f"{quoted(name)} is about_{x!r}" if x == x else "" for name, x in zip(names, point)]
        premise, conclusion = (" and ".join(filter(None, side)) for side in (parts[:split], parts[split:]))
        if not (premise and conclusion):
            raise ValueError(f"each point needs an input and an output, but row {row} is {point}")
        rules.append(f"if {premise} then {conclusion}")
    return System(dict(zip(inputs, variables)), dict(zip(outputs, variables[split:])), rules, **options)


def _variable(name: str, scaling: Scaling, values: Floats) -> Variable:
    places = [as_place(x, f"a point's {name}") for x in np.unique(values[~np.isnan(values)])]
    terms = {f"about_{x!r}": scaling.hull(x) for x in places}
    if scaling.range is not None:
        return Variable(scaling.range, terms)
    corners = np.concatenate([places, *(outline_of(term).x for term in terms.values())])
    if not len(corners) or corners.min() == corners.max():
        raise ValueError(f"the points and the scaling of {name!r} span nothing; give the scaling a range")
    return Variable((corners.min(), corners.max()), terms)
