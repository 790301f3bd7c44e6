"""Computing with words: from expressions about a `Variable` to fuzzy sets, and back.

An expression is made of the variable's terms, "exactly 3", "about 3" (or "approximately 3") and "between 2
and 4", with hedges as in rules, "not", "and", "or" and brackets.
"""

import collections
import contextlib
import functools
from collections.abc import Iterable, Mapping

from fastci._core.checks import as_float, as_int
from fastci.fuzzy._cornered import Trapezoid
from fastci.fuzzy._norms import NormName, as_t_conorm, as_t_norm
from fastci.fuzzy._rules import Hedged, Is, Joined, Premise
from fastci.fuzzy._sets.combined import hedged, joined
from fastci.fuzzy._sets.cutwise import as_operand, sum_of
from fastci.fuzzy._sets.outline import as_term, outline_of
from fastci.fuzzy._sets.phrases import Phrases
from fastci.fuzzy._sets.wording import nearest
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

__all__ = ["describe", "mean", "meaning"]


def meaning(
    variable: Variable,
    expression: str,
    *,
    conjunction: NormName = "min",
    disjunction: NormName = "max",
    vagueness: float | None = None,
) -> FuzzySet:
    """Return the fuzzy set that an expression stands for.

    Parameters
    ----------
    variable : Variable
    expression : str
    conjunction, disjunction : str or Weber
        The norms for "and" and "or".
    vagueness : float, optional
        How far the triangle of "about" reaches to each side. By default it is a tenth of the range.

    Examples
    --------
    >>> from fastci.fuzzy import sets
    >>> sky = Variable((0, 100), sets.partition([0, 50, 100], ["clear", "fair", "cloudy"]))
    >>> meaning(sky, "very clear or about 80")([25, 75])
    array([0.25, 0.5 ])
    """
    low, high = _as_variable(variable).range
    reach = (high - low) / 10 if vagueness is None else as_float(vagueness, "vagueness", 0)
    norms = as_t_norm(conjunction, "conjunction"), as_t_conorm(disjunction, "disjunction")
    phrases = Phrases(variable, reach)

    def build(node: Premise) -> FuzzySet:
        if isinstance(node, Hedged):
            return functools.reduce(hedged, node.hedges, build(node.premise))
        if isinstance(node, Joined):
            operation, norm = ("intersection", norms[0]) if node.word == "and" else ("union", norms[1])
            return joined(operation, [build(part) for part in node.parts], norm)
        assert isinstance(node, Is)
        return as_term(phrases.sets[node], repr(node.term))

    return build(phrases.expression(expression))


def mean(
    variable: Variable,
    data: Iterable[str | float | FuzzySet],
    *,
    conjunction: NormName = "min",
    disjunction: NormName = "max",
    vagueness: float | None = None,
    tol: float = 1e-5,
) -> FuzzySet:
    """Return the mean of expressions, numbers and terms by the extension principle.

    Each counts only within the variable's range. The options are those of `meaning` and `extension.add`.

    >>> from fastci.fuzzy import sets
    >>> sky = Variable((0, 100), sets.partition([0, 50, 100], ["clear", "fair", "cloudy"]))
    >>> mean(sky, ["clear", "fair", "cloudy", "exactly 30"])
    Triangle(a=20.0, b=45.0, c=70.0)
    """
    (low, high), tol = _as_variable(variable).range, as_float(tol, "tol", 1e-9, 0.1)
    if isinstance(data, str | Mapping) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) != 1:
        raise TypeError(f"data must be a list of expressions, got {data!r:.80}")
    try:
        tally = collections.Counter(iter(data))
    except TypeError as error:
        raise TypeError(f"data must hold expressions, numbers and terms: {error}") from None
    if not tally:
        raise ValueError("data is empty; a mean needs at least one value")
    read = functools.partial(meaning, conjunction=conjunction, disjunction=disjunction, vagueness=vagueness)
    counts, universe = collections.Counter[FuzzySet](), Trapezoid(low, low, high, high)
    for value, count in tally.items():
        term = read(variable, value) if isinstance(value, str) else as_operand(value, "a value in data")
        outline = outline_of(term)
        if not outline.within(variable.range).y.any():
            raise ValueError(f"data has {value!r:.80}, which holds nowhere in the range {variable.range}")
        inside = low <= outline.x[0] and outline.x[-1] <= high and outline.y[0] == outline.y[-1] == 0
        counts[term if inside else joined("intersection", [term, universe], "min")] += count
    return sum_of(counts, counts.total(), tol)


def describe(variable: Variable, fuzzy_set: FuzzySet | float, *, max_terms: int = 3) -> str:
    """Return a short expression whose `meaning` is near a fuzzy set, within the variable's range.

    It joins up to `max_terms` terms by "and" and "or", each of them plain or under "very", "more or less",
    "not" or "not very". Likeness is the area of the intersection over that of the union, less 1% for each
    hedge and connective. The search is heuristic. A number gets the term that fits it best.

    >>> from fastci.fuzzy import sets
    >>> sky = Variable((0, 100), sets.partition([0, 50, 100], ["clear", "fair", "cloudy"]))
    >>> describe(sky, mean(sky, ["fair", "fair", "about 50"])), describe(sky, 90)
    ('very fair', 'cloudy')
    """
    terms = {name: as_term(term, repr(name)) for name, term in _as_variable(variable).terms.items()}
    if not terms:
        raise ValueError("variable has no terms to describe a set with")
    target, most = as_operand(fuzzy_set, "fuzzy_set"), as_int(max_terms, "max_terms", 1, 20)
    best, phrases = nearest(target, terms, variable.range, most), Phrases(variable)
    with contextlib.suppress(ValueError):  # Names may look like hedges or connectives.
        if phrases.expression(best.plain) == phrases.expression(best.safe):
            return best.plain
    return best.safe


def _as_variable(variable: Variable) -> Variable:
    if not isinstance(variable, Variable):
        raise TypeError(f"variable must be a Variable, got {variable!r:.80}")
    return variable
