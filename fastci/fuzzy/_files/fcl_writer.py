"""Writing the Fuzzy Control Language, for jFuzzyLogic or for fuzzylite."""

import dataclasses
import functools
import math
import re
from collections.abc import Iterator, Mapping

from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._files import fcl_names as names
from fastci.fuzzy._files import formulas, fuzzylite, premises, shapes
from fastci.fuzzy._files.plan import RULE_WORDS, Entry, Plan, within
from fastci.fuzzy._files.text import Unwritable, keyword_for, spaced, spelt
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._rules import Anything, Conclusion, Hedges, Rule
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Linear, Term

_JFUZZYLOGIC = names.CHOICES["jfuzzylogic"]
_RESERVED = {
    *names.STRUCTURE,
    *_JFUZZYLOGIC,
    *(word for choices in _JFUZZYLOGIC.values() for word in choices),
    *map(str.upper, RULE_WORDS),
    *("ABS", "COS", "EXP", "LN", "LOG", "SIN", "TAN", "INF", "INFINITY", "NAN"),
    *("DEFAULT", "NC", "RANGE", "REAL", "RULE", "TERM"),
    *("COSINE", "DSIGM", "FUNCTION", "GAUSS", "GAUSS2", "GBELL", "SIGM", "SINGLETONS", "TRAPE", "TRIAN"),
}
_STATEMENTS = {*names.STRUCTURE, "RULE", "TERM"}


def write_fcl(system: System, title: str, dialect: str) -> Iterator[str]:
    """Yield the lines of a file."""
    lines = _for_fuzzylite if dialect == "fuzzylite" else _for_jfuzzylogic
    return lines(system, title)


def _range(plan: Plan, name: str) -> str:
    low, high = plan.variables[name].range
    return f"RANGE := ({spelt(low)} .. {spelt(high)});"


def _points(points: shapes.Points) -> str:
    return " ".join(f"({spelt(x)}, {spelt(degree)})" for x, degree in points)


def _section(kind: str, name: str, lines: list[str]) -> list[str]:
    return ["", f"{kind} {name}".rstrip(), *(f"  {line}" for line in lines), names.SECTIONS[kind]]


def _declarations(plan: Plan, *, ranges: bool) -> list[str]:
    inputs = [f"{plan.names[name]} : REAL;" + f" {_range(plan, name)}" * ranges for name in plan.inputs]
    outputs = [f"{plan.names[name]} : REAL;" for name in plan.outputs]
    return [
        f"FUNCTION_BLOCK {plan.title}",
        *_section("VAR_INPUT", "", inputs),
        *_section("VAR_OUTPUT", "", outputs),
    ]


def _rule_block(number: int, methods: Mapping[str, str], rules: list[str]) -> list[str]:
    lines = [f"{key} : {word};" for key, word in methods.items()]
    lines += [f"RULE {count} : {rule};" for count, rule in enumerate(rules, 1)]
    return _section("RULEBLOCK", f"rules{number}", lines)


# fuzzylite


def _for_fuzzylite(system: System, title: str) -> Iterator[str]:
    choices = names.CHOICES["fuzzylite"]
    plan = Plan(system, title, lambda name: fuzzylite.is_name(name) and name.upper() not in _STATEMENTS)
    plan.refuse_activations()
    fuzzylite.free_x(plan)
    yield from plan.notes("//", "fuzzylite", names.HABITS["fuzzylite"], lambda _: ["default"])
    yield from _declarations(plan, ranges=False)
    for name in plan.variables:
        terms = plan.spelt_terms(name, functools.partial(_fuzzylite_term, plan))
        lines = [_range(plan, name), *(f"TERM {label} := {text};" for label, text in terms)]
        if name in plan.outputs:
            with within(f"the output {name!r}"):
                lines += _fuzzylite_output(plan, name, choices)
        yield from _section("FUZZIFY" if name in plan.inputs else "DEFUZZIFY", plan.names[name], lines)
    for number, (norms, _, rules) in enumerate(fuzzylite.blocks(plan, choices["AND"], choices["OR"]), 1):
        yield from _rule_block(number, {key: norms[name] for key, name in names.NORMS.items()}, rules)
    yield from ["", "END_FUNCTION_BLOCK"]


def _fuzzylite_term(plan: Plan, name: str, term: Term) -> str:
    if isinstance(term, _cornered.Piecewise) and not plan.is_weighted(name):
        return _points(list(term.points))
    return fuzzylite.term_text(plan, name, term).removeprefix("Constant ")


def _fuzzylite_output(plan: Plan, name: str, choices: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    settings = plan.settings[name]
    yield f"METHOD : {plan.defuzzifier_keyword(name, choices['METHOD'])};"
    if settings.merge_equal or not settings.is_weighted:
        yield f"ACCU : {keyword_for(settings.aggregation, 'aggregation', choices['ACCU'])};"
    yield f"DEFAULT := {spelt(plan.outputs[name].default)}{' | NC' * plan.holds(name)};"
    if plan.clips(name):
        yield f"LOCK : {'PREVIOUS | ' * plan.holds(name)}RANGE;"


# jFuzzyLogic


def _is_name(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name)) and name.upper() not in _RESERVED


def _for_jfuzzylogic(system: System, title: str) -> Iterator[str]:
    plan = Plan(system, title, _is_name)
    plan.refuse_activations()
    plan.refuse_chains()

    def stated(name: str) -> list[str]:
        return ["default"] * (math.isfinite(plan.variables[name].default) and not plan.holds(name))

    yield from plan.notes("//", "jfuzzylogic", names.HABITS["jfuzzylogic"], stated)
    yield from _declarations(plan, ranges=True)
    for name, variable in plan.variables.items():
        terms = plan.spelt_terms(name, functools.partial(_term, plan))
        lines = [f"TERM {label} := {text};" for label, text in terms]
        if name in plan.outputs:
            lines.append(f"METHOD : {_method(plan, name)};")
            if plan.holds(name) or stated(name):
                lines.append(f"DEFAULT := {'NC' if plan.holds(name) else spelt(variable.default)};")
            lines.append(_range(plan, name))
        yield from _section("FUZZIFY" if name in plan.inputs else "DEFUZZIFY", plan.names[name], lines)
    for number, (methods, rules) in enumerate(_blocks(plan), 1):
        yield from _rule_block(number, methods, rules)
    yield from ["", "END_FUNCTION_BLOCK"]


def _has_functions(plan: Plan, name: str) -> bool:
    return any(isinstance(term, Linear | Formula) for term in plan.terms[name].values())


def _method(plan: Plan, name: str) -> str:
    with within(f"the output {name!r}"):
        if plan.clips(name):
            raise Unwritable("a clipped result")
        method = plan.defuzzifier_keyword(name, _JFUZZYLOGIC["METHOD"])
    return "COGF" if _has_functions(plan, name) else method


def _term(plan: Plan, name: str, term: Term) -> str:
    if not plan.is_weighted(name):
        return _set(term)
    if isinstance(term, Constant):
        return f"FUNCTION ({spelt(term.value)})" if _has_functions(plan, name) else spelt(term.value)
    if isinstance(term, Linear):
        return f"FUNCTION ({formulas.linear_text(term, [plan.names[each] for each in plan.inputs])})"
    if not isinstance(term, Formula):
        raise Unwritable(f"a {type(term).__name__} in a weighted mean")
    if any(each in plan.outputs for each in term.names):
        raise Unwritable("a formula that names an output")
    return f"FUNCTION ({formulas.for_jfuzzylogic(term, plan.names.__getitem__)})"


def _set(term: Term) -> str:
    match term:
        case _cornered.Singleton(value):
            return spelt(value)
        case _cornered.Triangle() | _cornered.Trapezoid() if all(map(math.isfinite, term._corners())):
            kind = "TRIAN" if isinstance(term, _cornered.Triangle) else "TRAPE"
            return f"{kind} {spaced(dataclasses.astuple(term))}"
        case _curves.Gaussian(mean, sigma):
            return f"GAUSS {spaced([mean, sigma])}"
        case _curves.TwoSidedGaussian() if term.left_mean <= term.right_mean:
            return f"GAUSS2 {spaced(dataclasses.astuple(term))}"
        case _curves.Bell(center, width, slope) if slope > 0:
            return f"GBELL {spaced([width, slope, center])}"
        case _curves.Sigmoid(center, slope):
            return f"SIGM {spaced([slope, center])}"
        case _curves.SigmoidDifference(c1, slope, c2, other) if slope == other:
            return f"DSIGM {spaced([abs(slope), min(c1, c2), abs(slope), max(c1, c2)])}"
        case _curves.Cosine(center, width):
            return f"COSINE {spaced([width / 2, center])}"
    if (points := shapes.as_points(term)) is None:
        raise Unwritable(f"{term!r:.200}")
    return _points(points)


def _only_not(hedges: Hedges) -> Hedges:
    if (hedges := premises.condensed(hedges)) not in ((), ("not",)):
        raise Unwritable("a hedge other than 'not'")
    return hedges


def _parts(plan: Plan, entry: Entry) -> Iterator[tuple[dict[str, str], Rule]]:
    """Yield a rule once for each aggregation among its outputs, after what its block must say."""
    premise, conclusions, weight = entry.rule
    premise, by_method = premises.with_hedges(premise, _only_not), dict[str, list[Conclusion]]()
    if any(isinstance(statement, Anything) for statement in premises.leaves(premise)):
        raise Unwritable("'any' in a premise")
    for each in conclusions:
        if premises.condensed(each.set_hedges) or premises.condensed(each.strength_hedges):
            raise Unwritable("a hedge in a conclusion")
        method = keyword_for(plan.settings[each.variable].aggregation, "aggregation", _JFUZZYLOGIC["ACCU"])
        by_method.setdefault(method, []).append(Conclusion(each.variable, each.term, (), ()))
    for method, group in by_method.items():
        rule = Rule(premise, tuple(group), weight)
        yield _norms(entry, plan.used_norms(rule)) | {"ACCU": method}, rule


def _norms(entry: Entry, used: set[str]) -> dict[str, str]:
    block = entry.block
    words = {
        key: keyword_for(getattr(block, name), name, _JFUZZYLOGIC[key])
        for key, name in names.NORMS.items()
        if name in used
    }
    if "OR" in words:
        (partner,) = (one for one, other in names.PARTNERS.items() if other == block.disjunction)
        if "AND" in words and partner != block.conjunction:
            raise Unwritable(
                f"the conjunction {block.conjunction!r} with the disjunction {block.disjunction!r}"
            )
        words["AND"] = keyword_for(partner, "conjunction", _JFUZZYLOGIC["AND"])
    return words


def _blocks(plan: Plan) -> list[tuple[dict[str, str], list[str]]]:
    """Return the methods and rules of each block. A block goes on for as long as its rules agree."""
    speller, blocks = plan.speller(formal=True), list[tuple[dict[str, str], list[str]]]()
    for entry in plan.entries:
        with entry.blamed():
            for needs, rule in _parts(plan, entry):
                if not blocks or any(blocks[-1][0].get(key, word) != word for key, word in needs.items()):
                    blocks.append(({}, []))
                blocks[-1][0].update(needs)
                blocks[-1][1].append(speller.rule(rule))
    order = [*names.NORMS, "ACCU"]
    return [({key: said[key] for key in order if key in said}, rules) for said, rules in blocks]
