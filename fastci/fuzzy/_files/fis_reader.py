"""Reading the FIS format of MATLAB, Octave and fuzzylite."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fastci._core.errors import FormatError
from fastci.fuzzy._files import fis_names as names
from fastci.fuzzy._files import fuzzylite, premises
from fastci.fuzzy._files.draft import Block, Draft, Quantity
from fastci.fuzzy._files.text import Choice, as_number, as_numbers, chosen
from fastci.fuzzy._rules import Anything, Conclusion, Hedges, Is, Joined, Premise, Rule
from fastci.fuzzy._terms import Linear, Term

_BEFORE_COMMENT = re.compile(r"""^(?:[^%#'"\[]++|\[[^\[\]]*+\]?|'[^']*+'|"[^"]*+"|['"])*+""")
_SECTION = re.compile(r"\[\s*(system|rules|(?:in|out)put\s*\d{1,6})\s*\]", re.IGNORECASE)
_TERM = re.compile(r"""('.*'|".*")\s*+:\s*+['"](\w++)['"]\s*+,?\s*+([^'"]*+)""")
_RULE = re.compile(r"([^,():]*+),([^,():]*+)\(([^():]*+)\)\s*+:(.*)")
_SYSTEM_KEYS = {
    *("name", "type", "version", "numinputs", "numoutputs", "numrules", "disablestructuralchecks"),
    *("andmethod", "ormethod", "impmethod", "aggmethod", "defuzzmethod"),
}
_FUZZYLITE_KEYS = {"Input": {"enabled"}, "Output": {"enabled", "default", "lockprevious", "lockrange"}}


class _Line(NamedTuple):
    number: int
    text: str


class _Proposition(NamedTuple):
    variable: str
    term: str | None  # None is fuzzylite's "any".
    negated: bool
    decimals: int


@dataclass
class _Section:
    heading: _Line
    settings: dict[str, _Line] = field(default_factory=dict)  # By key, in lower case.
    lines: list[_Line] = field(default_factory=list)


def read_fis(text: str, path: str, dialect: str) -> Draft:
    return _Reader(text, path, dialect).read()


def _numbers(text: str) -> list[float]:
    if re.search(r"\d,\d", text) and re.search(r"[\d.]\s++[-+.\d]", text):
        raise ValueError(f"{text[:40]!r} seems to have decimal commas; write 0.5, not 0,5")
    return as_numbers(text.replace(",", " "))


def _vector(text: str) -> list[float]:
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    elif text.startswith("["):
        raise ValueError("expected ']' at the end of the line")
    return _numbers(text)


def _unquoted(text: str) -> str:
    if text[:1] not in ("'", '"'):
        return text
    if len(text) < 2 or text[-1] != text[0]:
        raise ValueError(f"the quote in {text[:40]} is not closed")
    return text[1:-1]


def _term(text: str, is_fuzzylite: bool) -> tuple[str, Term]:
    if not (match := _TERM.fullmatch(text)):
        raise ValueError("expected a term such as MF1='low':'trimf',[0 1 2]")
    if match[2].lower() == "function" or (match[2] in fuzzylite.SETS and match[3].startswith("[")):
        if match[3][:1] + match[3][-1:] != "[]":
            raise ValueError("expected the term's parameters between '[' and ']'")
        return match[1][1:-1], fuzzylite.parse_term(match[2], match[3][1:-1])
    count, make = chosen(match[2], "a term's type", names.TERMS)
    numbers = _vector(match[3])
    if is_fuzzylite and match[2].lower() == "linear":
        return match[1][1:-1], Linear(numbers)  # As in its other formats, the intercept may be left out.
    if is_fuzzylite and count and count > 1 and len(numbers) == count + 1 and numbers[-1]:
        return match[1][1:-1], fuzzylite.with_height(make(*numbers[:-1]), numbers[-1])
    if count is not None and len(numbers) == 4 and not any(numbers[count:]):
        del numbers[count:]  # Old files pad every term to four numbers.
    if not numbers or count not in (None, len(numbers)):
        raise ValueError(f"{match[2]} takes {count or 'some'} parameters, got {len(numbers)}")
    return match[1][1:-1], make(*numbers)


def _propositions(text: str, variables: list[tuple[str, list[str]]], kind: str) -> list[_Proposition]:
    """Read one side of a rule: for each variable a term's number, negative for "not", or 0 for none."""
    numbers, found = _numbers(text), []
    if len(numbers) != len(variables):
        raise ValueError(f"a rule needs a number for each of {len(variables)} {kind}s, got {len(numbers)}")
    for number, (variable, terms) in zip(numbers, variables):
        if number:
            index, decimals = divmod(round(min(len(terms) + 1, abs(number)) * 100), 100)
            if (index, decimals, kind) == (0, names.ANY, "input"):
                found.append(_Proposition(variable, None, number < 0, 0))
            elif 1 <= index <= len(terms):
                found.append(_Proposition(variable, terms[index - 1], number < 0, decimals))
            else:
                raise ValueError(f"{variable!r} has {len(terms)} terms, but the rule names term {number:g}")
    return found


def _keys(choices: Mapping[str, str]) -> dict[str, str]:
    return {key: key for key in choices}


def _set_extra(quantity: Quantity, key: str, value: float) -> None:
    if key == "enabled":
        quantity.enabled = value == 1
    elif key == "default":
        quantity.options[key] = value
    else:
        quantity.options["clip" if key == "lockrange" else "hold"] = value == 1


class _Reader:
    def __init__(self, text: str, path: str, dialect: str) -> None:
        self._path, self._dialect = path, dialect
        self._draft = Draft(path, names.HABITS[dialect])
        self._sections: dict[str, _Section] = {}
        section = None
        for number, whole in enumerate(text.split("\n"), 1):
            if content := _BEFORE_COMMENT.findall(whole)[0].strip().rstrip("; \t"):
                with self._at(line := _Line(number, content)):
                    section = self._file_line(line, section)
        self._system = self._section("System")
        self._check_keys(self._system, _SYSTEM_KEYS)
        types: dict[str, bool | None] = {"mamdani": False, "sugeno": True}
        if dialect == "fuzzylite":  # In a hybrid, each output goes by its terms.
            types |= {"tsukamoto": True, "hybrid": None}
        self._is_sugeno = self._choice("Type", types)

    def read(self) -> Draft:
        draft, sugeno = self._draft, self._is_sugeno
        block = Block(
            options={  # A method that is left out is as in MATLAB.
                "conjunction": self._choice("AndMethod", names.T_NORMS, "prod" if sugeno else "min"),
                "disjunction": self._choice("OrMethod", names.T_CONORMS, "probor" if sugeno else "max"),
                "implication": self._choice("ImpMethod", names.IMPLICATIONS, "prod" if sugeno else "min"),
            }
        )
        draft.blocks.append(block)
        self._variables("Input")
        self._variables("Output")
        for output in draft.outputs.values():
            output.options |= self._methods(output)
            if sugeno and self._dialect != "fuzzylite":
                draft.refuse_sets(output, "but Type='sugeno' needs 'constant' or 'linear'")
        lines = self._section("Rules").lines
        self._check_count(self._system, "NumRules", len(lines), "rules")
        sides = [
            [(name, list(v.terms)) for name, v in side.items()] for side in (draft.inputs, draft.outputs)
        ]
        for line in lines:
            with self._at(line):
                block.rules.append((line.number, self._rule(line.text, *sides)))
        if self._dialect == "fuzzylite":
            fuzzylite.finish(draft)
        return draft

    # Sections and settings

    def _at(self, line: _Line) -> AbstractContextManager[None]:
        return self._draft.at(line.number)

    def _file_line(self, line: _Line, section: _Section | None) -> _Section:
        """Put a line into its section, and return the section that is then open."""
        if heading := _SECTION.fullmatch(line.text):
            if (name := "".join(heading[1].lower().split())) in self._sections:
                raise ValueError(f"{line.text} occurs twice")
            return self._sections.setdefault(name, _Section(line))
        if section is None or line.text.startswith("["):
            raise ValueError(f"expected [System], [Input1], [Output1] or [Rules], got {line.text[:40]!r}")
        if section is self._sections.get("rules"):
            self._draft.count_rules(1)
            section.lines.append(line)
            return section
        key, equals, value = (part.strip() for part in line.text.partition("="))
        if not equals:
            raise ValueError(f"expected a setting such as Name='x', got {line.text[:40]!r}")
        if key.lower() in section.settings:
            raise ValueError(f"{key} is set twice in {section.heading.text}")
        section.settings[key.lower()] = _Line(line.number, value)
        return section

    def _section(self, name: str) -> _Section:
        if name.lower() not in self._sections:
            raise FormatError(f"the file has no [{name}] section", self._path)
        return self._sections[name.lower()]

    def _setting(self, section: _Section, key: str) -> _Line:
        if key.lower() not in section.settings:
            raise FormatError(f"{section.heading.text} has no {key}", self._path, section.heading.number)
        return section.settings[key.lower()]

    def _check_keys(self, section: _Section, known: set[str]) -> None:
        """Refuse what would otherwise be lost in silence, such as a misspelt method."""
        for key, line in section.settings.items():
            if key not in known:
                raise FormatError(
                    f"{section.heading.text} takes no setting {key[:40]!r}", self._path, line.number
                )

    def _check_count(self, section: _Section, key: str, found: int, things: str) -> None:
        if line := section.settings.get(key.lower()):
            with self._at(line):
                if _numbers(_unquoted(line.text)) != [found]:
                    raise ValueError(f"{key} is {line.text[:40]}, but the file has {found} {things}")

    def _choice(self, key: str, choices: Mapping[str, Choice], default: str | None = None) -> Choice:
        if default is not None and key.lower() not in self._system.settings:
            return choices[default]
        with self._at(line := self._setting(self._system, key)):
            return chosen(_unquoted(line.text), key, choices)

    def _methods(self, output: Quantity) -> dict[str, Any]:
        sugeno, methods = self._is_sugeno, names.DEFUZZIFIERS[self._dialect]
        options = {"aggregation": self._choice("AggMethod", names.AGGREGATIONS, "sum" if sugeno else "max")}
        if sugeno is None:  # The file names the first output's method alone.
            method = self._choice("DefuzzMethod", _keys(methods | names.SUGENO_DEFUZZIFIERS), "centroid")
            if output.has_functions != (method in names.SUGENO_DEFUZZIFIERS):
                method = "wtaver" if output.has_functions else "centroid"
        elif sugeno:
            method = self._choice("DefuzzMethod", _keys(names.SUGENO_DEFUZZIFIERS), "wtaver")
        else:
            method = self._choice("DefuzzMethod", _keys(methods), "centroid")
        options["defuzzifier"] = (methods | names.SUGENO_DEFUZZIFIERS)[method]
        sampling = {"sampling": "trapezoid"} if method == "centroid_integral" else {}
        return {**options, **sampling, "merge_equal": self._dialect == "octave"}

    # Variables

    def _variables(self, kind: str) -> None:
        count = sum(name.startswith(kind.lower()) for name in self._sections)
        self._check_count(self._system, f"Num{kind}s", count, f"{kind.lower()}s")
        for number in range(1, max(count, 1) + 1):
            section = self._section(f"{kind}{number}")
            with self._at(line := self._setting(section, "Name")):
                quantity = self._draft.declare(_unquoted(line.text), line.number, output=kind == "Output")
            keys = self._terms(section, quantity)
            with self._at(line := self._setting(section, "Range")):
                quantity.set_range(_vector(_unquoted(line.text)))
            extras = _FUZZYLITE_KEYS[kind] if self._dialect == "fuzzylite" else set()
            self._check_keys(section, {"name", "range", "nummfs", *map(str.lower, keys), *extras})
            for key in sorted(extras & set(section.settings)):
                with self._at(line := section.settings[key]):
                    _set_extra(quantity, key, as_number(line.text))

    def _terms(self, section: _Section, quantity: Quantity) -> list[str]:
        """Add a section's terms to its variable, and return their keys."""
        keys = [f"MF{n}" for n in range(1, 1 + sum(key.startswith("mf") for key in section.settings))]
        self._check_count(section, "NumMFs", len(keys), f"terms in {section.heading.text}")
        for key in keys:
            with self._at(line := self._setting(section, key)):
                name, term = _term(line.text, self._dialect == "fuzzylite")
                while name in quantity.terms:  # Rules go by number, so the format lets terms share a name.
                    name += f"_{key}"
                self._draft.add_term(quantity, name, term, line.number)
        return keys

    # Rules

    def _rule(
        self, text: str, inputs: list[tuple[str, list[str]]], outputs: list[tuple[str, list[str]]]
    ) -> Rule:
        if not (match := _RULE.fullmatch(text)):
            raise ValueError(f"expected a rule such as '1 2, 1 (1) : 1', got {text[:40]!r}")
        if len(weight := _numbers(match[3])) != 1 or not 0 <= weight[0] <= 1:
            raise ValueError(f"a rule's weight must be from 0 to 1, got {match[3][:40]!r}")
        if (connective := _numbers(match[4])) not in ([1], [2]):
            raise ValueError(f"a rule must end in 1 for 'and' or 2 for 'or', got {match[4].strip()[:40]!r}")
        parts = list(map(self._statement, _propositions(match[1], inputs, "input")))
        if not parts and self._dialect == "fuzzylite":  # Its export of a chained rule, which it never fires.
            parts = [fuzzylite.never(inputs[0][0])]
        conclusions = tuple(map(self._conclusion, _propositions(match[2], outputs, "output")))
        if not parts or not conclusions:
            raise ValueError(f"the rule names no {'output' if parts else 'input'}'s term")
        premise = Joined("and" if connective == [1] else "or", tuple(parts)) if parts[1:] else parts[0]
        return Rule(premise, conclusions, weight[0])

    def _hedges(self, proposition: _Proposition) -> Hedges:
        negation, decimals = ("not",) * proposition.negated, proposition.decimals
        if decimals == 0:
            return negation
        if self._dialect != "fuzzylite":
            return f"power({decimals / 10})", *negation
        if decimals not in names.FUZZYLITE_HEDGES:
            raise ValueError(f"fuzzylite has no hedge .{decimals:02}")
        return names.FUZZYLITE_HEDGES[decimals] + negation

    def _statement(self, stated: _Proposition) -> Premise:
        about = Anything(stated.variable) if stated.term is None else Is(stated.variable, stated.term)
        return premises.hedged(about, self._hedges(stated))

    def _conclusion(self, stated: _Proposition) -> Conclusion:
        assert stated.term is not None
        if self._dialect == "fuzzylite" or not self._is_sugeno:
            return Conclusion(stated.variable, stated.term, self._hedges(stated), ())
        if stated.negated:
            raise ValueError("a Sugeno rule cannot conclude 'not', but an output's number is negative")
        root = (f"power({10 / stated.decimals})",) if stated.decimals else ()
        return Conclusion(stated.variable, stated.term, (), root)
