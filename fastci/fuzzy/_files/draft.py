"""A system while it is being read, with the lines on which its parts stand."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fastci._core.errors import FormatError, LimitError
from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._files import formulas, shapes
from fastci.fuzzy._files.notes import Habits, Note
from fastci.fuzzy._files.spelling import Speller
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._rules import Parser, Rule
from fastci.fuzzy._settings import WEIGHTED
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import LARGEST, FuzzySet, Term
from fastci.fuzzy._variable import Output, Variable

MAX_VARIABLES, MAX_TERMS, MAX_RULES = 10_000, 500_000, 500_000  # Each in the whole file.
MAX_MADE_TEXT = 100_000_000

_NORMS: dict[str, Any] = {"conjunction": "min", "disjunction": "max", "implication": "min"}
_SETTINGS = ("defuzzifier", "aggregation", "resolution", "sampling", "merge_equal")


def _shortened(error: ValueError) -> str:
    """A message may quote a word of any length."""
    return text if len(text := str(error)) < 700 else f"{text[:400]} ... {text[-200:]}"


def _check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise LimitError(
            f"the file has more {things} than the limit of {limit:,}; build such a system in Python"
        )


@dataclass
class Quantity:
    """A variable. `options` are the arguments of `Output` that the file states."""

    name: str
    line: int
    terms: dict[str, Term] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)  # Of the terms.
    range: tuple[float, float] = (-math.inf, math.inf)
    options: dict[str, Any] = field(default_factory=dict)
    enabled: bool = True
    outlines: list[Term] = field(default_factory=list)  # They count, with the terms, for a missing range.

    @property
    def is_weighted(self) -> bool:
        return self.options.get("defuzzifier") in WEIGHTED

    @property
    def has_functions(self) -> bool:
        return not any(isinstance(term, FuzzySet) for term in self.terms.values())

    def set_range(self, ends: Sequence[float]) -> None:
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise ValueError(f"a range must be two numbers, low below high, got {tuple(ends[:5])}")
        self.range = ends[0], ends[1]


@dataclass
class Block:
    """Rules, each after its line: as the file spells them, and once they are parsed."""

    texts: list[tuple[int, str]] = field(default_factory=list)
    rules: list[tuple[int, Rule]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)  # The arguments of `RuleBlock`.
    enabled: bool = True


@dataclass
class Draft:
    path: str
    habits: Habits
    inputs: dict[str, Quantity] = field(default_factory=dict)
    outputs: dict[str, Quantity] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    extent: tuple[int, float] = (0, math.inf)  # Its notes stand after the first line and up to the second.
    chained: bool = True  # Whether a premise may name an output.
    _made: int = 0
    _n_terms: int = 0
    _n_rules: int = 0

    @contextlib.contextmanager
    def at(self, line: int | None) -> Iterator[None]:
        """Lay the blame for a `ValueError` on a line."""
        try:
            yield
        except FormatError:
            raise
        except LimitError as error:
            raise LimitError(str(FormatError(_shortened(error), self.path, line))) from None
        except ValueError as error:
            raise FormatError(_shortened(error), self.path, line) from None

    def declare(self, name: str, line: int, *, output: bool) -> Quantity:
        if name in self.inputs or name in self.outputs:
            raise ValueError(f"two variables are named {name!r}")
        _check_count(len(self.inputs) + len(self.outputs) + 1, MAX_VARIABLES, "variables")
        return (self.outputs if output else self.inputs).setdefault(name, Quantity(name, line))

    def add_term(self, quantity: Quantity, name: str, term: Term, line: int) -> None:
        if name in quantity.terms:
            raise ValueError(f"{quantity.name!r} has two terms named {name!r}")
        self._n_terms += 1
        _check_count(self._n_terms, MAX_TERMS, "terms")
        quantity.terms[name], quantity.lines[name] = term, line

    def count_rules(self, count: int) -> None:
        """Allow for more rules, before they are parsed."""
        self._n_rules += count
        _check_count(self._n_rules, MAX_RULES, "rules")

    def refuse_sets(self, output: Quantity, reason: str) -> None:
        """In a Takagi-Sugeno output, a monotone set would otherwise bring in Tsukamoto's method."""
        for label, term in output.terms.items():
            if isinstance(term, FuzzySet):
                with self.at(output.lines[label]):
                    raise ValueError(f"the term {label!r} of {output.name!r} is a fuzzy set, {reason}")

    def count_text(self, length: int, remedy: str) -> None:
        """Allow for text that is made from the file's, and may be far longer."""
        self._made += length
        if self._made > MAX_MADE_TEXT:
            raise LimitError(
                f"as text, the rules and formulas pass the limit of {MAX_MADE_TEXT:,} characters; {remedy}"
            )

    def parse_rules(self, kind: type[Parser] = Parser) -> None:
        for word, variables in ("inputs", self.inputs), ("outputs", self.outputs):
            if not variables:
                raise FormatError(f"the file declares no {word}", self.path)
        inputs: Any = self.inputs
        outputs: Any = self.outputs
        parser = kind(inputs, outputs, chained=True)
        for block in self.blocks:
            for line, text in block.texts:
                with self.at(line):
                    block.rules.append((line, parser.parse(text)))
        self.chained = bool(parser.links)

    def system(self, notes: Sequence[Note]) -> System:
        first, last = self.extent
        return _Assembly(self, [note for note in notes if first < note.line <= last]).system()


class _Assembly:
    """Joins a draft and its notes. Names are the file's until they go into the system."""

    def __init__(self, draft: Draft, notes: Sequence[Note]) -> None:
        self._draft, self._all = draft, draft.inputs | draft.outputs
        self._names = {name: name for name in self._all}
        self._labels = {name: {label: label for label in each.terms} for name, each in self._all.items()}
        self._noted: dict[str, dict[str, Any]] = {name: {} for name in self._all}
        for note in notes:
            with draft.at(note.line):
                self._take(dict(note.entries))
        if len(set(self._names.values())) < len(self._names):
            raise FormatError("fastci's comments give two variables one name", draft.path, notes[-1].line)

    def system(self) -> System:
        draft = self._draft
        options = {name: self._options(each) for name, each in draft.outputs.items()}
        shared: dict[str, Any] = {}
        for key in _SETTINGS:  # An output's None means "as the system", so only the system can be exact.
            if values := [each[key] for each in options.values() if key in each]:
                shared[key] = None if None in values else values[0]
        inputs = {self._names[name]: self._input(each) for name, each in draft.inputs.items()}
        outputs = {
            self._names[n]: self._output(each, options[n], shared) for n, each in draft.outputs.items()
        }
        rules, norms = self._rules()
        try:
            return System(inputs, outputs, rules, **norms, **shared)
        except ValueError as error:
            with draft.at(self._line_of(str(error))):
                raise

    def _take(self, entries: dict[str, Any]) -> None:
        entries.pop("dialect", None)
        if (name := entries.pop("variable", None)) is None:
            return
        if name not in self._all:
            raise ValueError(f"fastci's comment is about {name[:40]!r}, which is no variable of the file")
        self._names[name], labels = entries.pop("name", self._names[name]), self._labels[name]
        for label, new in entries.pop("terms", {}).items():
            if label not in labels:
                raise ValueError(f"fastci's comment is about {label[:40]!r}, which is no term of {name!r}")
            labels[label] = new
        Output((0, 1), {}, **entries)  # Checks the values while their line is known.
        self._noted[name] |= entries

    def _line_of(self, fault: str) -> int | None:
        """Return the line of the term, or else of the output, that the system finds fault with."""
        for name, quantity in self._all.items():
            for label, line in quantity.lines.items():
                if fault.startswith(f"the term {self._labels[name][label]!r} of {self._names[name]!r} "):
                    return line
        outputs = self._draft.outputs.items()
        return next((each.line for name, each in outputs if repr(self._names[name]) in fault[:1000]), None)

    # Variables

    def _range(self, quantity: Quantity, clip: bool) -> tuple[float, float]:
        low, high = quantity.range
        if math.isfinite(low) and math.isfinite(high):
            return low, high
        first, last = shapes.span([*quantity.terms.values(), *quantity.outlines])
        if clip or not max(first, low) < min(last, high):
            first, last = -LARGEST, LARGEST
        return first if math.isinf(low) else low, last if math.isinf(high) else high

    def _terms(self, quantity: Quantity) -> dict[str, Term]:
        def spell(name: str) -> str:
            is_own = name == "x" and not quantity.is_weighted
            return formulas.in_quotes(name if is_own else self._names.get(name, name))

        terms = {}
        for label, term in quantity.terms.items():
            if isinstance(term, Formula) and any(self._names.get(name, name) != name for name in term.names):
                term = Formula(text := formulas.for_fuzzylite(term, spell))
                self._draft.count_text(len(text), "shorten the names")
            terms[self._labels[quantity.name][label]] = term
        if len(terms) < len(quantity.terms):
            raise ValueError(f"fastci's comments give two terms of {quantity.name!r} one name")
        return terms

    def _input(self, quantity: Quantity) -> Variable:
        clip = (self._noted[quantity.name] | quantity.options).get("clip", False)
        with self._draft.at(quantity.line):
            return Variable(self._range(quantity, clip), self._terms(quantity), clip=clip)

    def _options(self, output: Quantity) -> dict[str, Any]:
        assumed = self._draft.habits.assumed(self._range(output, False))
        options = {"aggregation": "max"} | assumed | self._noted[output.name] | output.options
        unused = ("resolution", "sampling") if output.is_weighted else ("merge_equal",)
        return {key: value for key, value in options.items() if key not in unused}

    def _output(self, output: Quantity, options: Mapping[str, Any], shared: Mapping[str, Any]) -> Variable:
        own = {key: options[key] for key in shared if options.get(key, shared[key]) != shared[key]}
        own |= {key: True for key in ("clip", "hold") if options.get(key)}
        with self._draft.at(output.line):
            ends, terms = self._range(output, "clip" in own), self._terms(output)
            if own:
                return Output(ends, terms, default=options["default"], **own)
            return Variable(ends, terms, clip=False, default=options["default"])

    # Rules

    def _rules(self) -> tuple[list[str | RuleBlock], dict[str, Any]]:
        """Return the system's rules, and its norms: those of the first block."""
        blocks = [block for block in self._draft.blocks if block.rules]
        if not blocks:
            raise FormatError("the file has no rules", self._draft.path)
        speller = Speller.renaming(self._names, self._labels)
        norms = {key: blocks[0].options.get(key) or norm for key, norm in _NORMS.items()}
        items: list[str | RuleBlock] = []
        length = sum(speller.size(rule) for block in blocks for _, rule in block.rules)
        with self._draft.at(None):
            self._draft.count_text(length, "shorten the names")
        for block in blocks:
            texts = [speller.rule(rule) for _, rule in block.rules]
            options = _NORMS | {key: value for key, value in block.options.items() if value is not None}
            items += texts if options == norms else [RuleBlock(texts, **options)]
        return items, norms
