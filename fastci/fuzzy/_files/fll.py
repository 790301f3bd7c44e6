"""The FuzzyLite Language."""

import functools
from collections.abc import Iterator
from typing import Any

from fastci._core.checks import as_int
from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._files import fuzzylite
from fastci.fuzzy._files.draft import Block, Draft, Quantity
from fastci.fuzzy._files.notes import Habits
from fastci.fuzzy._files.plan import Plan, within
from fastci.fuzzy._files.text import as_number, as_numbers, chosen, keyword_for, spaced, spelt
from fastci.fuzzy._system import System

_HABITS = Habits(1000, "midpoints")
_T_NORMS = {
    "Minimum": "min",
    "AlgebraicProduct": "product",
    "BoundedDifference": "lukasiewicz",
    "DrasticProduct": "drastic",
    "EinsteinProduct": "einstein",
    "HamacherProduct": "hamacher",
    "NilpotentMinimum": "nilpotent",
}
_T_CONORMS = {
    "Maximum": "max",
    "AlgebraicSum": "algebraic_sum",
    "BoundedSum": "bounded_sum",
    "NormalizedSum": "bounded_sum",
    "DrasticSum": "drastic",
    "EinsteinSum": "einstein",
    "HamacherSum": "hamacher",
    "NilpotentMaximum": "nilpotent",
}
_AGGREGATIONS = _T_CONORMS | {"UnboundedSum": "sum"}
_DEFUZZIFIERS = {
    "Centroid": "centroid",
    "Bisector": "bisector",
    "MeanOfMaximum": "mean_of_maxima",
    "SmallestOfMaximum": "smallest_of_maxima",
    "LargestOfMaximum": "largest_of_maxima",
    "WeightedAverage": "weighted_average",
    "WeightedSum": "weighted_sum",
}
# With the parameters that count where a file gives none.
_ACTIVATIONS: dict[str, tuple[Any, ...]] = {
    "General": (),
    "First": ("first", 1, 0.0),
    "Last": ("last", 1, 0.0),
    "Highest": ("highest", 1),
    "Lowest": ("lowest", 1),
    "Threshold": ("threshold", ">", 0.0),
    "Proportional": ("proportional",),
}
_NONE: dict[str, Any] = {"none": None}
_BOOLEANS = {"true": True, "false": False}
_VARIABLE_KEYS = ("description", "enabled", "range", "lock-range", "term")
_KEYS = {
    "engine": ("description",),
    "inputvariable": _VARIABLE_KEYS,
    "outputvariable": (*_VARIABLE_KEYS, "aggregation", "defuzzifier", "default", "lock-previous"),
    "ruleblock": (
        "description",
        "enabled",
        "conjunction",
        "disjunction",
        "implication",
        "activation",
        "rule",
    ),
}
_OLDER_KEYS = {"accumulation": "aggregation", "lock-valid": "lock-previous"}


def read_fll(text: str, path: str) -> Draft:
    reader = _Reader(path)
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.partition("#")[0].strip():
            with reader.draft.at(number):
                reader.take(number, content)
    return reader.finished()


def _split(text: str) -> tuple[str, str]:
    """Return the first word and the rest."""
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest


def _whole(text: str, described: str, least: int) -> int:
    if not (number := as_number(text)).is_integer():
        raise ValueError(f"{described} must be a whole number, got {text[:40]}")
    return as_int(int(number), described, least)


def _activation(text: str) -> tuple[Any, ...] | None:
    name, rest = _split(text)
    defaults, words = chosen(name, "activation", _ACTIVATIONS | {"none": ()}), rest.split()
    if len(words) not in (0, len(defaults[1:])):
        raise ValueError(f"{name} takes {len(defaults[1:])} parameters, got {len(words)}")
    parse: Any = {int: lambda word: _whole(word, "the count", 1), float: as_number, str: str}
    given = tuple(parse[type(default)](word) for default, word in zip(defaults[1:], words))
    return RuleBlock((), activation=(defaults[0], *given) if given else defaults or None).activation


class _Reader:
    def __init__(self, path: str) -> None:
        self.draft, self._section, self._seen = Draft(path, _HABITS), "", set[str]()
        self._open: Quantity | Block | None = None
        self._sugeno: list[Quantity] = []

    def take(self, line: int, content: str) -> None:
        name, colon, value = (part.strip() for part in content.partition(":"))
        key = _OLDER_KEYS.get(name.lower(), name.lower())
        if not colon:
            raise ValueError(f"expected a line such as 'range: 0 1', got {content[:40]!r}")
        if key in _KEYS:
            self._begin(key, value, line)
        elif key not in _KEYS.get(self._section, ()):
            known = ", ".join([*_KEYS.get(self._section, ()), "Engine, InputVariable, OutputVariable"])
            raise ValueError(f"expected {known} or RuleBlock, got {name[:40]!r}")
        elif key in self._seen and key not in ("term", "rule", "description"):
            raise ValueError(f"{name} is set twice")
        elif key == "enabled" and self._open:
            self._open.enabled = chosen(value, key, _BOOLEANS)
        elif isinstance(self._open, Quantity):
            self._variable(self._open, key, value, line)
        elif self._open:
            self._block(self._open, key, value, line)
        self._seen.add(key)

    def finished(self) -> Draft:
        for output in self._sugeno:
            self.draft.refuse_sets(output, "so the defuzzifier's type cannot be TakagiSugeno")
        self.draft.parse_rules()
        fuzzylite.finish(self.draft)
        return self.draft

    def _begin(self, section: str, name: str, line: int) -> None:
        self._section, self._seen, self._open = section, set(), None
        if section == "ruleblock":
            self._open = Block()
            self.draft.blocks.append(self._open)
        elif section != "engine":
            if not name:
                raise ValueError("the variable has no name")
            self._open = self.draft.declare(name, line, output=section == "outputvariable")

    def _variable(self, quantity: Quantity, key: str, value: str, line: int) -> None:
        if key == "term":
            label, definition = _split(value)
            self.draft.add_term(quantity, label, fuzzylite.parse_term(*_split(definition)), line)
        elif key == "range":
            quantity.set_range(as_numbers(value))
        elif key in ("lock-range", "lock-previous"):
            quantity.options["clip" if key == "lock-range" else "hold"] = chosen(value, key, _BOOLEANS)
        elif key == "default":
            quantity.options[key] = as_number(value)
        elif key == "aggregation":
            quantity.options[key] = chosen(value or "none", key, _AGGREGATIONS | _NONE)
        elif key == "defuzzifier":
            method, parameter = _split(value or "none")
            quantity.options[key] = chosen(method, key, _DEFUZZIFIERS | _NONE)
            if parameter and not quantity.is_weighted:
                quantity.options["resolution"] = _whole(parameter, "the resolution", 2)
            elif parameter and chosen(
                parameter, "its type", {"Automatic": 0, "Tsukamoto": 0, "TakagiSugeno": 1}
            ):
                self._sugeno.append(quantity)

    def _block(self, block: Block, key: str, value: str, line: int) -> None:
        if key == "activation" and value.lower() in map(str.lower, _T_NORMS):
            key = "implication"  # Its name before version 6.
        if key == "rule":
            self.draft.count_rules(1)
            block.texts.append((line, value))
        elif key == "activation":
            block.options[key] = _activation(value or "none")
        elif key != "description":
            choices = fuzzylite.norm_choices(_T_NORMS, _T_CONORMS)[key]
            block.options[key] = chosen(value or "none", key, choices | _NONE)


def write_fll(system: System, title: str) -> Iterator[str]:
    """Yield the lines of a file."""
    plan = Plan(system, title, fuzzylite.is_name)
    fuzzylite.free_x(plan)

    def stated(name: str) -> set[str]:
        is_sampled = name in plan.outputs and plan.settings[name].resolution
        return {"clip", "default", *["resolution"] * bool(is_sampled)}

    yield from plan.notes("#", None, _HABITS, stated)
    yield f"Engine: {plan.title}"
    for name, variable in plan.variables.items():
        yield f"{'Input' if name in plan.inputs else 'Output'}Variable: {plan.names[name]}"
        yield "  enabled: true"
        yield f"  range: {spaced(variable.range)}"
        yield f"  lock-range: {str(plan.clips(name)).lower()}"
        if name in plan.outputs:
            with within(f"the output {name!r}"):
                yield from _output_lines(plan, name)
        for label, text in plan.spelt_terms(name, functools.partial(fuzzylite.term_text, plan)):
            yield f"  term: {label} {text}"
    for number, (norms, activation, rules) in enumerate(fuzzylite.blocks(plan, _T_NORMS, _T_CONORMS), 1):
        method, *parameters = activation or ["general"]
        yield f"RuleBlock: rules{number}"
        yield "  enabled: true"
        yield from (f"  {key}: {norm}" for key, norm in norms.items())
        yield f"  activation: {' '.join([method.title(), *map(str, parameters)])}"
        yield from (f"  rule: {rule}" for rule in rules)


def _output_lines(plan: Plan, name: str) -> Iterator[str]:
    settings = plan.settings[name]
    is_summed = settings.is_weighted and not settings.merge_equal
    aggregation = "none" if is_summed else keyword_for(settings.aggregation, "aggregation", _AGGREGATIONS)
    parameter = "Automatic" if settings.is_weighted else settings.resolution or ""
    yield f"  aggregation: {aggregation}"
    yield f"  defuzzifier: {plan.defuzzifier_keyword(name, _DEFUZZIFIERS)} {parameter}".rstrip()
    yield f"  default: {spelt(plan.outputs[name].default)}"
    yield f"  lock-previous: {str(plan.holds(name)).lower()}"
