"""Reading the Fuzzy Control Language of IEC 61131-7, as jFuzzyLogic or fuzzylite does."""

import re
from collections.abc import Callable
from typing import Any

from fastci._core.errors import FormatError, LimitError
from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._files import fcl_names as names
from fastci.fuzzy._files import formulas, fuzzylite, premises, shapes
from fastci.fuzzy._files.draft import Block, Draft, Quantity
from fastci.fuzzy._files.fcl_syntax import FunctionBlock, Scanner, Section, Statement
from fastci.fuzzy._files.text import as_number, chosen, is_number
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._rules import MAX_NESTING, Joined, Parser, Premise, Rule
from fastci.fuzzy._terms import Constant, Term

_MOST_COEFFICIENTS = 100  # With more inputs, a short formula would become a long `Linear`.

_POINT = re.compile(r"\s*+,?\s*+\(([^(),]*+),([^(),]*+)\)")
_RANGE = re.compile(r"\(?\s*+([^\s()]{1,400}?)\s*+\.\.\s*+([^\s()]++)\s*+\)?")
_KIND = re.compile(r"([A-Za-z]\w*+)(.*)", re.S)
_THEN = re.compile(r"(?<![^\s)])THEN\s", re.I)
_WEIGHT_THEN_MORE = re.compile(r"\sWITH\s++[^\s,]++\s*+,\s*+[^\d\s]", re.I)
_KEYS = {
    "VAR_INPUT": ("VAR", "RANGE"),
    "VAR_OUTPUT": ("VAR", "RANGE"),
    "FUZZIFY": ("TERM", "RANGE", "ENABLED"),
    "DEFUZZIFY": ("TERM", "RANGE", "METHOD", "ACCU", "DEFAULT", "LOCK", "ENABLED"),
    "RULEBLOCK": ("RULE", "AND", "OR", "ACT", "ACCU", "ENABLED"),
}
_JFUZZYLOGIC_SETS: dict[str, tuple[int, Callable[..., Term]]] = {
    "TRIAN": (3, _cornered.Triangle),
    "TRAPE": (4, _cornered.Trapezoid),
    "GAUSS": (2, _curves.Gaussian),
    "GAUSS2": (4, _curves.TwoSidedGaussian),
    "GBELL": (3, lambda width, slope, center: _curves.Bell(center, abs(width), slope)),
    "SIGM": (2, lambda slope, center: _curves.Sigmoid(center, slope)),
    "DSIGM": (4, lambda a1, c1, a2, c2: _curves.SigmoidDifference(c1, a1, c2, a2)),
    "COSINE": (2, lambda reach, center: _curves.Cosine(center, 2 * reach)),
}
_JFUZZYLOGIC_KINDS = {kind: kind for kind in (*_JFUZZYLOGIC_SETS, "SINGLETONS", "FUNCTION")}


def read_fcl(text: str, path: str, dialect: str, block: str | None = None) -> Draft:
    blocks = Scanner(text, path, dialect).function_blocks()
    return _Reader(path, dialect).read(_chosen_block(blocks, path, block))


def _chosen_block(blocks: list[FunctionBlock], path: str, name: str | None) -> FunctionBlock:
    found = [block for block in blocks if name in (None, block.name)]
    listed = ", ".join(repr(block.name[:40]) for block in blocks[:12])
    if not found:
        raise FormatError(f"the file has no function block {name!r}; it has {listed}", path)
    kinds = {section.kind for block in found for section in block.sections}
    if lacking := [
        word for kind, word in (("VAR_OUTPUT", "outputs"), ("RULEBLOCK", "rules")) if kind not in kinds
    ]:
        subject = "function block has" if len(found) == 1 else f"{len(found)} function blocks ({listed}) have"
        raise FormatError(f"the {subject} no {' and no '.join(lacking)}", path, found[0].line)
    if len(found) > 1:
        raise FormatError(
            f"the file has several function blocks ({listed}); choose by block=", path, found[1].line
        )
    return found[0]


class _LeftToRight(Parser):
    """In jFuzzyLogic, AND binds no tighter than OR."""

    def parse(self, text: str) -> Rule:
        self._turns = 0
        return super().parse(text)

    def _either(self) -> Premise:
        word, parts = "", [self._factor()]
        while following := next(filter(self._take, ("and", "or")), ""):
            if word not in ("", following):
                parts, self._turns = [Joined(word, tuple(parts))], self._turns + 1
            if self._turns > MAX_NESTING:
                raise LimitError(
                    f"AND and OR take turns more often than the limit of {MAX_NESTING}; add brackets"
                )
            word = following
            parts.append(self._factor())
        return Joined(word, tuple(parts)) if word else parts[0]


def _split_rule(text: str) -> tuple[str, list[str]]:
    """Return a rule's start and its endings: several if its conclusions have weights of their own."""
    if not ((then := _THEN.search(text)) and _WEIGHT_THEN_MORE.search(text, then.end())):
        return text, [""]
    conclusions = text[then.end() :].split(",", MAX_NESTING)
    if len(conclusions) > MAX_NESTING:
        raise LimitError(f"a rule has more than the limit of {MAX_NESTING} weighted conclusions; split it")
    return text[: then.end()], conclusions


def _only_positive(term: _curves.SigmoidDifference) -> Term:
    """jFuzzyLogic cuts the difference off at 0, where other programs take its size."""
    if term.left_slope == term.right_slope and term.left_slope * (term.right_center - term.left_center) >= 0:
        return term
    sides = (term.left_slope, term.left_center), (term.right_slope, term.right_center)
    return Formula(" - ".join(f"1 / (1 + exp({-slope} * (x - {center})))" for slope, center in sides))


class _Reader:
    def __init__(self, path: str, dialect: str) -> None:
        self._draft, self._is_fuzzylite = Draft(path, names.HABITS[dialect]), dialect == "fuzzylite"
        self._accumulations: list[tuple[int, str | None]] = []  # Of each rule block, after its line.

    def read(self, block: FunctionBlock) -> Draft:
        draft, described = self._draft, set[str]()
        draft.extent = block.extent
        for section in sorted(block.sections, key=lambda section: not section.kind.startswith("VAR")):
            self._check_keys(section)
            if section.kind.startswith("VAR"):
                self._declare(section)
            elif section.kind == "RULEBLOCK":
                self._rule_block(section)
            else:
                self._describe(section, described)
        for name, output in draft.outputs.items():
            if name not in described:
                raise FormatError(f"the output {name!r} has no DEFUZZIFY", draft.path, output.line)
        draft.parse_rules(Parser if self._is_fuzzylite else _LeftToRight)
        self._spread_accumulations()
        if self._is_fuzzylite:
            fuzzylite.finish(draft)
        else:
            self._finish_for_jfuzzylogic()
        return draft

    def _check_keys(self, section: Section) -> None:
        seen = set()
        for line, key, *_ in section.statements:
            with self._draft.at(line):
                if key not in _KEYS[section.kind]:
                    raise ValueError(f"{key} cannot stand in {section.kind}")
                if key == "ENABLED" and not self._is_fuzzylite:
                    raise ValueError("ENABLED is fuzzylite's; pass dialect='fuzzylite'")
                if key in seen and key not in ("TERM", "RULE") and not section.kind.startswith("VAR"):
                    raise ValueError(f"{key} is set twice")
            seen.add(key)

    def _choice(self, statement: Statement) -> Any:
        """No keyword means one thing in one dialect and another in the other, so all are taken."""
        first, second = (choices[statement.key] for choices in names.CHOICES.values())
        return chosen(statement.value, statement.key, {**first, **second, "NONE": None})

    # Variables

    def _declare(self, section: Section) -> None:
        declared: list[Quantity] = []
        for statement in section.statements:
            with self._draft.at(statement.line):
                if statement.key == "VAR":
                    chosen(statement.value, "a variable's type", dict.fromkeys(["REAL", "LREAL"]))
                    declared = [
                        self._draft.declare(name.strip(), statement.line, output=section.kind == "VAR_OUTPUT")
                        for name in statement.name.split(",")
                    ]
                elif not declared:
                    raise ValueError("RANGE must follow a variable, and only once")
                else:
                    while declared:
                        self._set(declared.pop(), statement)

    def _describe(self, section: Section, described: set[str]) -> None:
        is_output = section.kind == "DEFUZZIFY"
        variables = self._draft.outputs if is_output else self._draft.inputs
        with self._draft.at(section.line):
            if section.name not in variables:
                raise ValueError(
                    f"{section.name[:40]!r} is not declared in VAR_{'OUT' if is_output else 'IN'}PUT"
                )
            if section.name in described:
                raise ValueError(f"{section.name!r} has a second {section.kind}")
        described.add(section.name)
        for statement in sorted(section.statements, key=lambda each: each.key != "METHOD"):
            with self._draft.at(statement.line):
                self._set(variables[section.name], statement)

    def _set(self, quantity: Quantity, statement: Statement) -> None:
        line, key, label, value = statement
        if key == "TERM":
            self._draft.add_term(quantity, label, self._term(value, quantity), line)
        elif key == "RANGE":
            if not (match := _RANGE.fullmatch(value)):
                raise ValueError(f"expected a range such as (0 .. 1), got {value[:40]!r}")
            quantity.set_range([as_number(match[1]), as_number(match[2])])
        elif key in ("METHOD", "ACCU"):
            quantity.options["defuzzifier" if key == "METHOD" else "aggregation"] = self._choice(statement)
        elif key == "ENABLED":
            quantity.enabled = chosen(value, key, {"TRUE": True, "FALSE": False})
        else:
            for part in value.split("|"):
                if key == "LOCK":
                    quantity.options[chosen(part, key, {"RANGE": "clip", "PREVIOUS": "hold"})] = True
                elif part.strip().upper() == "NC":
                    quantity.options["hold"] = True
                else:
                    quantity.options["default"] = as_number(part)

    # Terms

    def _term(self, text: str, quantity: Quantity) -> Term:
        if text.startswith("("):
            return shapes.piecewise(*self._points(text))
        if is_number(text) or text in self._draft.inputs or not (match := _KIND.fullmatch(text)):
            is_constant = self._is_fuzzylite or quantity.is_weighted
            return (Constant if is_constant else _cornered.Singleton)(self._number(text))
        if self._is_fuzzylite:
            return fuzzylite.parse_term(match[1], match[2])
        if match[1].upper() not in _JFUZZYLOGIC_KINDS and match[1].lower() in map(str.lower, fuzzylite.KINDS):
            raise ValueError(f"{match[1]} is a term of fuzzylite's; pass dialect='fuzzylite'")
        return self._jfuzzylogic_term(
            chosen(match[1], "a term's type", _JFUZZYLOGIC_KINDS), match[2], quantity
        )

    def _jfuzzylogic_term(self, kind: str, text: str, quantity: Quantity) -> Term:
        is_output = quantity.name in self._draft.outputs
        if kind == ("SINGLETONS" if is_output else "FUNCTION"):
            raise ValueError(f"{kind} is read only for an {'input' if is_output else 'output'}")
        if kind == "FUNCTION":
            if not quantity.is_weighted:
                raise ValueError("a FUNCTION needs METHOD : COGF")
            formula, inputs = formulas.from_jfuzzylogic(text), self._draft.inputs
            return formulas.simplest(formula, list(inputs)) if len(inputs) <= _MOST_COEFFICIENTS else formula
        if kind == "SINGLETONS":
            numbers = self._points(text)
            spikes = sorted(zip(numbers[::2], numbers[1::2]))
            return _cornered.Piecewise([(x, degree) for x, top in spikes for degree in (0, top, 0)])
        (count, make), numbers = _JFUZZYLOGIC_SETS[kind], list(map(self._number, text.split()))
        if len(numbers) != count:
            raise ValueError(f"{kind} takes {count} parameters, got {len(numbers)}")
        quantity.outlines.append(term := make(*numbers))
        if isinstance(term, _curves.SigmoidDifference) and not quantity.is_weighted:
            return _only_positive(term)
        return term

    def _number(self, text: str) -> float:
        if (name := text.strip()) in self._draft.inputs or name in self._draft.outputs:
            raise ValueError(f"a term's parameters must be numbers, but {name!r} is a variable")
        return as_number(text)

    def _points(self, text: str) -> list[float]:
        numbers, place = list[float](), 0
        while place < len(text) or not numbers:
            if not (match := _POINT.match(text, place)):
                raise ValueError(f"expected a point such as (2, 0.5), got {text[place:].strip()[:40]!r}")
            numbers += [self._number(match[1]), self._number(match[2])]
            place = match.end()
        return numbers

    # Rules

    def _rule_block(self, section: Section) -> None:
        self._draft.blocks.append(block := Block())
        accumulation = section.line, None if self._is_fuzzylite else "sum"
        for statement in section.statements:
            with self._draft.at(statement.line):
                if statement.key == "RULE":
                    start, endings = _split_rule(statement.value)
                    self._draft.count_rules(len(endings))
                    self._draft.count_text(len(start) * len(endings[1:]), "give conclusions one weight")
                    block.texts += [(statement.line, start + ending) for ending in endings]
                elif statement.key == "ACCU":
                    accumulation = statement.line, self._choice(statement)
                elif statement.key == "ENABLED":
                    block.enabled = chosen(statement.value, "ENABLED", {"TRUE": True, "FALSE": False})
                else:
                    block.options[names.NORMS[statement.key]] = self._choice(statement)
        self._accumulations.append(accumulation)
        partners, options = premises.DUALS | names.PARTNERS, block.options
        if conjunction := options.get("conjunction"):
            options["disjunction"] = options.get("disjunction") or partners[conjunction]
        elif disjunction := options.get("disjunction"):
            options["conjunction"] = {both: one for one, both in partners.items()}.get(
                disjunction, "hamacher"
            )

    def _spread_accumulations(self) -> None:
        """Give each output that has no ACCU of its own that of the blocks which conclude it."""
        found: dict[str, str] = {}
        for block, (line, method) in zip(self._draft.blocks, self._accumulations):
            for name in dict.fromkeys(each.variable for _, rule in block.rules for each in rule.conclusions):
                is_open = method and self._draft.outputs[name].options.get("aggregation") is None
                if method and is_open and found.setdefault(name, method) != method:
                    raise FormatError(
                        f"the rule blocks about {name!r} differ in ACCU, which is SUM where it is left out",
                        self._draft.path,
                        line,
                    )
        for name, method in found.items():
            self._draft.outputs[name].options["aggregation"] = method

    def _finish_for_jfuzzylogic(self) -> None:
        draft = self._draft
        for output in draft.outputs.values():
            options = output.options
            options["defuzzifier"] = options.get("defuzzifier") or "centroid"
            options["aggregation"] = options.get("aggregation") or "sum"
            options["merge_equal"] = options["aggregation"] != "sum"
            if output.is_weighted:
                draft.refuse_sets(output, "but COGS and COGF need a number or a FUNCTION")
        for line, rule in (each for block in draft.blocks for each in block.rules):
            with draft.at(line):
                self._check_for_jfuzzylogic(rule)

    def _check_for_jfuzzylogic(self, rule: Rule) -> None:
        outputs = self._draft.outputs
        for statement in premises.leaves(rule.premise):
            if statement.variable in outputs:
                raise ValueError(
                    f"the premise names the output {statement.variable!r}, but jFuzzyLogic does not "
                    "chain rules; pass dialect='fuzzylite'"
                )
        for conclusion in rule.conclusions:
            if conclusion.set_hedges and outputs[conclusion.variable].is_weighted:
                raise ValueError(f"{conclusion.term!r} is no fuzzy set, so it takes no NOT or other hedge")
