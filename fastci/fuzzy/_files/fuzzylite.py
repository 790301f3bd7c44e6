"""How fuzzylite spells terms and reads rules, in whichever format."""

import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping

from fastci._core.errors import FormatError, LimitError
from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._blocks import Activation
from fastci.fuzzy._files import formulas, premises, shapes
from fastci.fuzzy._files.draft import Draft, Quantity
from fastci.fuzzy._files.plan import RULE_WORDS, Entry, Plan
from fastci.fuzzy._files.text import Unwritable, as_numbers, chosen, norm_keyword, spaced
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._kernels.arithmetic import ARITIES
from fastci.fuzzy._norms import as_implications
from fastci.fuzzy._rules import Anything, Conclusion, Hedge, Hedged, Hedges, Is, Joined, Premise, Rule
from fastci.fuzzy._terms import Constant, FuzzySet, Linear, Scaled, Term

MAX_HEDGES = 50  # On one conclusion, with those that stay on from earlier ones.

_RESERVED = {*ARITIES, "fabs", "pi", "inf", "nan"}  # Rules go through its parser of formulas.


def _binary(start: float, direction: float) -> Term:
    if direction > start:
        return _cornered.Trapezoid(start, start, math.inf, math.inf)
    return _cornered.Trapezoid(-math.inf, -math.inf, start, start)


# The number of parameters before the optional height, and the set for them.
SETS: dict[str, tuple[int, Callable[..., Term]]] = {
    "Triangle": (3, _cornered.Triangle),
    "Trapezoid": (4, _cornered.Trapezoid),
    "Ramp": (2, shapes.ramp),
    "Rectangle": (2, shapes.rectangle),
    "Binary": (2, _binary),
    "Discrete": (0, shapes.piecewise),
    "SShape": (2, _cornered.SShape),
    "ZShape": (2, _cornered.ZShape),
    "PiShape": (4, _cornered.PiShape),
    "Gaussian": (2, lambda mean, sigma: _curves.Gaussian(mean, abs(sigma))),
    "GaussianProduct": (4, lambda m1, s1, m2, s2: _curves.TwoSidedGaussian(m1, abs(s1), m2, abs(s2))),
    "Bell": (3, lambda center, width, slope: _curves.Bell(center, abs(width), slope)),
    "Sigmoid": (2, _curves.Sigmoid),
    "SigmoidDifference": (4, lambda c1, a1, a2, c2: _curves.SigmoidDifference(c1, a1, c2, a2)),
    "SigmoidProduct": (4, lambda c1, a1, a2, c2: _curves.SigmoidProduct(c1, a1, c2, a2)),
    "Cosine": (2, _curves.Cosine),
    "Spike": (2, _curves.Spike),
    "Concave": (2, _curves.Concave),
    "Arc": (2, _curves.Arc),
    "SemiEllipse": (2, _curves.SemiEllipse),
}
KINDS = {kind: kind for kind in (*SETS, "Constant", "Linear", "Function")}
_SAME_ORDER: dict[type, str] = {
    _cornered.Triangle: "Triangle",
    _cornered.Trapezoid: "Trapezoid",
    _cornered.SShape: "SShape",
    _cornered.ZShape: "ZShape",
    _cornered.PiShape: "PiShape",
    _curves.Gaussian: "Gaussian",
    _curves.TwoSidedGaussian: "GaussianProduct",
    _curves.Bell: "Bell",
    _curves.Sigmoid: "Sigmoid",
    _curves.Cosine: "Cosine",
    _curves.Spike: "Spike",
    _curves.Concave: "Concave",
    _curves.Arc: "Arc",
    _curves.SemiEllipse: "SemiEllipse",
}


# Reading


def parse_term(kind: str, parameters: str) -> Term:
    """Return a term. A `Linear` has all its numbers for coefficients until `finish`."""
    kind = chosen(kind, "a term's type", KINDS)
    if kind == "Function":
        return Formula(" ".join(parameters.split()))
    numbers = as_numbers(parameters)
    if kind == "Linear":
        return Linear(numbers)
    if kind == "Constant":
        if len(numbers) != 1:
            raise ValueError(f"Constant takes 1 parameter, got {len(numbers)}")
        return Constant(numbers[0])
    count, make = SETS[kind]
    count = count or max(len(numbers) // 2 * 2, 2)
    if len(numbers) not in (count, count + 1):
        raise ValueError(f"{kind} takes {count} parameters and perhaps a height, got {len(numbers)}")
    return with_height(make(*numbers[:count]), *numbers[count:])


def with_height(term: Term, height: float = 1.0) -> Term:
    assert isinstance(term, FuzzySet)
    return term if height == 1 else Scaled(term, height)


def finish(draft: Draft) -> None:
    """Give a draft's terms, settings and parsed rules the meaning that they have in fuzzylite."""
    for quantity in draft.inputs.values():
        for label, term in quantity.terms.items():
            if isinstance(term, Constant):
                with draft.at(quantity.lines[label]):
                    quantity.terms[label] = _cornered.Piecewise([(0, term.value)])
    for output in draft.outputs.values():
        _finish_output(output, len(draft.inputs))
    off = {name for name, each in (draft.inputs | draft.outputs).items() if not each.enabled}
    for block in draft.blocks:
        rules, block.rules = block.rules if block.enabled else [], []
        for line, rule in rules:
            with draft.at(line):
                conclusions = tuple(_with_lasting_hedges(rule, off))
            if conclusions:
                premise = _muted(rule.premise, off) if off else rule.premise
                block.rules.append((line, Rule(premise, conclusions, rule.weight)))
    rules = [each for block in draft.blocks for each in block.rules]
    if draft.chained and (early := premises.first_early_use(rule for _, rule in rules)):
        raise FormatError(
            f"the rule names {early[1].term!r} of {early[1].variable!r}, which a later rule concludes; "
            "fuzzylite fires rules in turn, so move it below that one",
            draft.path,
            rules[early[0]][0],
        )


def _finish_output(output: Quantity, inputs: int) -> None:
    options = output.options
    for label, term in output.terms.items():
        if isinstance(term, Linear) and len(term.coefficients) == inputs + 1:
            output.terms[label] = Linear(term.coefficients[:-1], term.coefficients[-1])
    if options.get("defuzzifier") is None:
        options["defuzzifier"] = "weighted_average" if output.has_functions else "centroid"
    if options.get("aggregation") is None:
        options["aggregation"] = "sum" if output.is_weighted else "max"
    options.setdefault("merge_equal", options["aggregation"] != "sum")
    if not output.enabled:
        options["default"] = math.nan


def _with_lasting_hedges(rule: Rule, off: set[str]) -> Iterator[Conclusion]:
    """A hedge in a conclusion acts on the strength, and stays on for the rule's later conclusions."""
    lasting: Hedges = ()
    for each in rule.conclusions:
        if each.variable not in off:
            lasting += each.set_hedges + each.strength_hedges
            if len(lasting) > MAX_HEDGES:
                raise LimitError(f"a rule's conclusions have more than the limit of {MAX_HEDGES} hedges")
            yield Conclusion(each.variable, each.term, (), lasting)


def never(variable: str) -> Premise:
    return Hedged(Anything(variable), ("not",))


def _muted(premise: Premise, off: set[str]) -> Premise:
    """Return a premise in which all that is said of disabled variables is false, whatever its hedges."""
    if isinstance(premise, Joined):
        return Joined(premise.word, tuple(_muted(part, off) for part in premise.parts))
    inner, hedges = premise if isinstance(premise, Hedged) else (premise, ())
    if isinstance(inner, Is | Anything):
        return never(inner.variable) if inner.variable in off else premise
    return Hedged(_muted(inner, off), hedges)


# Writing


def is_name(name: str) -> bool:
    is_word = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
    return bool(is_word) and name.lower() not in RULE_WORDS and name not in _RESERVED


def free_x(plan: Plan) -> None:
    """Rename a variable that is called x if there are formulas, in which fuzzylite keeps x for itself."""
    if any(isinstance(term, Formula) for terms in plan.terms.values() for term in terms.values()):
        for name in [name for name, spelling in plan.names.items() if spelling == "x"]:
            plan.names[name] = "x" + "_" * max(map(len, plan.names.values()))


def monotone(plan: Plan, name: str, term: Term) -> Term:
    """Return a set of a Tsukamoto output as one of those that fuzzylite can invert."""
    if not all(isinstance(other, FuzzySet) for other in plan.terms[name].values()):
        raise Unwritable("sets and functions in one output")
    if isinstance(term, Scaled):
        return with_height(monotone(plan, name, term.term), term.height)
    if edge := shapes.as_ramp(term, *plan.outputs[name].range):
        return shapes.ramp(*edge)
    if type(term).__name__ not in ("SShape", "ZShape", "Sigmoid", "Concave", "Arc"):
        raise Unwritable(f"a {type(term).__name__} in Tsukamoto's method")
    return term


def formula_text(plan: Plan, name: str, formula: Formula) -> str:
    """Spell a formula of a variable. fuzzylite takes variables in turn, so it may name only earlier ones."""
    own = {} if plan.is_weighted(name) else {"x": "x"}
    for other in formula.names:
        if other not in own and plan.places[other] > plan.places[name]:
            raise Unwritable(f"a formula that names a later variable, {other!r}")
    return formulas.for_fuzzylite(formula, lambda other: own.get(other) or plan.names[other])


def term_text(plan: Plan, name: str, term: Term) -> str:
    if isinstance(term, Constant):
        return f"Constant {spaced([term.value])}"
    if isinstance(term, Linear):
        return f"Linear {spaced([*term.coefficients, term.intercept])}"
    if isinstance(term, Formula):
        return f"Function {formula_text(plan, name, term)}"
    return _set_text(
        monotone(plan, name, term) if isinstance(term, FuzzySet) and plan.is_weighted(name) else term
    )


def _set_text(term: Term) -> str:
    match term:
        case Scaled(inner, height):
            return f"{_set_text(shapes.one_sided(inner))} {spaced([height])}"
        case _cornered.Piecewise(points):
            return f"Discrete {spaced(number for point in points for number in point)}"
        case _cornered.Singleton(value):
            return f"Rectangle {spaced([value, value])}"
        case _curves.SigmoidDifference(c1, a1, c2, a2) | _curves.SigmoidProduct(c1, a1, c2, a2):
            return f"{type(term).__name__} {spaced([c1, a1, a2, c2])}"
    if type(term) not in _SAME_ORDER:
        raise Unwritable(f"a {type(term).__name__}")
    if edge := shapes.as_ramp(term):
        return f"Ramp {spaced(edge)}"
    assert dataclasses.is_dataclass(term)
    return f"{_SAME_ORDER[type(term)]} {spaced(dataclasses.astuple(term))}"


def hedge_words(hedges: Hedges) -> Hedges:
    words: list[Hedge] = []
    for hedge in premises.condensed(hedges):
        if isinstance(hedge, str):
            words.append(hedge)
        elif math.frexp(hedge)[0] == 0.5:
            doublings = round(math.log2(hedge))
            words += ["very" if doublings > 0 else "somewhat"] * abs(doublings)
        else:
            raise Unwritable(f"the hedge power({hedge})")
    return tuple(words)


def strength_words(conclusion: Conclusion) -> Hedges:
    if premises.condensed(conclusion.set_hedges):
        raise Unwritable("a hedge on the set that a rule concludes")
    return hedge_words(conclusion.strength_hedges)


def written_rules(entry: Entry) -> list[Rule]:
    """Return a rule as fuzzylite must be told it: in several if a hedge is not to stay on."""
    premise = premises.with_hedges(
        premises.without_hedged_brackets(entry.rule.premise, entry.block), hedge_words
    )
    groups: list[list[Conclusion]] = [[]]
    lasting: Hedges = ()
    for conclusion in entry.rule.conclusions:
        hedges = strength_words(conclusion)
        if hedges[: len(lasting)] != lasting:
            if entry.competes:
                raise Unwritable("a hedge for only some conclusions of a rule that competes with others")
            groups.append([])
            lasting = ()
        groups[-1].append(Conclusion(conclusion.variable, conclusion.term, hedges[len(lasting) :], ()))
        lasting = hedges
    return [Rule(premise, tuple(group), entry.rule.weight) for group in groups]


def norm_choices(t_norms: Mapping[str, str], t_conorms: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Return the keywords for each of a block's norms."""
    return {"conjunction": {**t_norms}, "disjunction": {**t_conorms}, "implication": as_implications(t_norms)}


def blocks(
    plan: Plan, t_norms: Mapping[str, str], t_conorms: Mapping[str, str]
) -> Iterator[tuple[dict[str, str], Activation | None, list[str]]]:
    """Yield each block's keywords for its norms, its activation, and its rules."""
    speller = plan.speller()
    for _, group in itertools.groupby(plan.entries, lambda entry: entry.owner):
        entries, texts, used = list(group), [], set()
        for entry in entries:
            with entry.blamed():
                for rule in written_rules(entry):
                    texts.append(speller.rule(rule))
                    used |= plan.used_norms(rule)
        block, keywords = entries[0].block, {}
        for name, choices in norm_choices(t_norms, t_conorms).items():
            keywords[name] = norm_keyword(getattr(block, name), name, choices, name in used)
        yield keywords, block.activation, texts
