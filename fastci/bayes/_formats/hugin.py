"""Hugin's NET language, for discrete Bayesian networks and decision graphs."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastci._core.typing import Floats
from fastci.bayes._formats.draft import Directed, Draft, Kind
from fastci.bayes._formats.listing import Rule, list_nodes
from fastci.bayes._formats.numerals import NotANumber, parse_numbers, rows_as_text
from fastci.bayes._formats.scanner import Scanner
from fastci.bayes._rows import map_rows

# Hugin has no escapes, but other programs put \" in their descriptions.
_STRING = r'"(?:[^"\\\n]++|\\"(?![^\S\n]*+[;)])|\\)*+"'
_VALUE = re.compile(rf'(?:[^;"%{{}}=]++|%[^\n]*+|{_STRING})*+')
_COMMENT = re.compile(r"%[^\n]*+")
_KINDS: dict[str, Kind] = {"node": "chance", "decision": "decision", "utility": "utility"}
_REFUSED = {
    "continuous": "continuous nodes",
    "function": "function nodes",
    "instance": "instances of other networks",
    "temporal": "temporal clones",
}
_VARIABLES = Rule(
    r"[A-Za-z_][A-Za-z0-9_]*", "must be of ASCII letters, digits and underscores, and start with no digit"
)
_STATES = Rule(
    r'[^"\x00-\x1f\ud800-\udfff]+(?<!\\)',
    "must not be empty, have a double quote or a control character, or end in a backslash",
)


class _Potential(NamedTuple):
    """It is resolved last, since its nodes may be declared after it."""

    position: int
    name: str
    parents: list[str]
    data: tuple[Floats, int] | None


def parse_net(text: str, path: str) -> Directed:
    """Return the network in `text`."""
    return _Reader(text, path).read()


def format_net(net: Directed) -> Iterator[str]:
    """Yield the lines of a file."""
    nodes = list_nodes(net, "NET", _VARIABLES, _STATES)
    yield "net\n{\n}"
    for name, kind, states, _, _ in nodes:
        yield f"{'node' if kind == 'chance' else kind} {name}\n{{"
        if states:
            yield '  states = ( "' + '" "'.join(states) + '" );'
        yield "}"
    for name, _, _, parents, values in nodes:
        given = " ".join(parents).replace("node ", "node\n")  # pgmpy takes "lymph_node x" for a declaration.
        yield f"potential ( {name} | {given} )\n{{" if parents else f"potential ( {name} )\n{{"
        if values is not None:
            yield from _nested(values)
        yield "}"


def _nested(values: Floats) -> Iterator[str]:
    """Yield the `data` attribute, with a row on each line and a pair of parentheses for each axis."""
    spans = [math.prod(values.shape[axis:-1]) for axis in range(values.ndim)] or [1]  # In rows.
    yield "  data ="
    opening = len(spans)
    for count, row in enumerate(rows_as_text(values), 1):
        closing = sum(count % span == 0 for span in spans)
        yield f"    {'(' * opening} {row} {')' * closing}{';' if count == spans[0] else ''}"
        opening = closing


def _as_probabilities(weights: Floats) -> Floats:
    """Scale the rows that are far from summing to 1. The network refuses negative ones and those of zeros."""
    with np.errstate(all="ignore"):
        if not (far := np.abs(weights.sum(axis=-1, keepdims=True) - 1) > 0.01).any():
            return weights
        scaled = weights / weights.max(axis=-1, keepdims=True)  # So that no sum overflows.
        usable = (weights >= 0).all(axis=-1, keepdims=True) & weights.any(axis=-1, keepdims=True)
        return np.where(far & usable, scaled / scaled.sum(axis=-1, keepdims=True), weights)


class _Reader(Scanner):
    TOKEN = re.compile(rf'(?:\s++|%[^\n]*+)*+({_STRING}|[^\s"{{}}(),;|=%]++|.|\Z)')
    SIGNS = frozenset(["", *"{}(),;|="])

    def __init__(self, text: str, path: str) -> None:
        super().__init__(text, path)
        self._draft = Draft(path, self.line_of)
        self._potentials: list[_Potential] = []

    def read(self) -> Directed:
        if in_class := self.accept("class"):
            self.word("the name of the class")
            self.expect("{")
        while self.token != ("}" if in_class else ""):
            self._read_element(in_class)
        if in_class and self.accept("}") and self.token:
            self.reject("the end of the file, as only one class can be read")
        for position, name, parents, _ in self._potentials:
            self._draft.connect(name, parents, position)
        weights = {}
        for _, name, _, data in self._potentials:
            node = self._draft.nodes[name]
            if data and node.kind != "decision":  # Whose table is only the policy that a solver starts from.
                self._draft.fill(name, *data)
                if node.kind == "chance" and node.values is not None:
                    weights[name] = node.values
        for name, table in map_rows(_as_probabilities, weights).items():
            self._draft.nodes[name].values = table
        return self._draft.build()

    def _read_element(self, in_class: bool) -> None:
        position = self.position
        self.accept("discrete")
        if (keyword := self.token.lower()) in _REFUSED:
            self.fail(
                f"{_REFUSED[keyword]} cannot be read; a network here has only discrete nodes with tables"
            )
        elif keyword in _KINDS:
            self.expect(keyword)
            self._read_node(_KINDS[keyword], position)
        elif self.accept("potential"):
            self._read_potential(position)
        elif self.accept("net"):
            for _ in self._attributes():
                self._value()
        elif in_class:
            self.word("an attribute, a node, a potential or '}'")
            self.expect("=")
            self._value()
            self.expect(";")
        elif not self.accept(";"):
            self.reject("'net', 'node', 'decision', 'utility' or 'potential'")

    def _attributes(self) -> Iterator[str]:
        """Yield the name of each attribute between braces, in lower case. The caller passes its value."""
        self.expect("{")
        seen = set()
        while not self.accept("}"):
            if self.accept(";"):
                continue
            position, name = self.position, self.word("an attribute or '}'").lower()
            if name in seen and name in ("data", "states"):
                self.fail(f"the attribute {name!r} is given twice", position)
            seen.add(name)
            self.expect("=")
            yield name
            if self.token != "}":
                self.expect(";")

    def _value(self) -> str:
        """Pass and return an attribute's value, without its comments."""
        value = _VALUE.match(self.text, self.position)
        assert value  # It may be empty.
        self.move(value.end())
        return _COMMENT.sub("", value[0]) if "%" in value[0] else value[0]

    def _list(self) -> list[str]:
        words = self.words()
        while self.accept(","):
            words += self.words()
        return words

    def _read_node(self, kind: Kind, position: int) -> None:
        name, subtype = self.word("the node's name"), ""
        lists: dict[str, list[str]] = {"states": [], "state_values": []}
        for attribute in self._attributes():
            if attribute in lists:
                self.expect("(")
                lists[attribute] = self._list()
                self.expect(")")
            elif attribute == "subtype":
                subtype = self._value().strip().lower()
            else:
                self._value()
        states, values = lists.values()
        if not any(states):  # Hugin leaves numbered states and intervals without labels.
            if subtype == "interval":
                values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
            elif subtype == "boolean":
                values = ["false", "true"]
            states = values if len(states) in (0, len(values)) else list(map(str, range(len(states))))
        self._draft.declare(name, kind, states, position)

    def _read_potential(self, position: int) -> None:
        self.expect("(")
        name = self.word("the node's name")
        if self.token not in self.SIGNS:
            self.fail("a potential of several nodes, as in a chain graph, cannot be read")
        parents, data = self._list() if self.accept("|") else [], None
        self.expect(")")
        for attribute in self._attributes():
            start = self.position
            if attribute == "data":
                data = self._read_data(name), start
            elif attribute != "model_data":
                self._value()
            elif not (self.accept("(") and self.accept(")")):
                self.fail(
                    f"{name!r} is given by expressions, which cannot be read; save it as a table", start
                )
        self._potentials.append(_Potential(position, name, parents, data))

    def _read_data(self, name: str) -> Floats:
        start, text = self.position, self._value()
        try:
            numbers = parse_numbers(text.replace("(", " ").replace(")", " "))
        except NotANumber as error:
            for _ in range(text.count("\n", 0, error.offset)):
                start = self.text.index("\n", start) + 1
            self.fail(f"expected a number in the table of {name!r}, got {error.word!r}", start)
        if text.count("(") != text.count(")"):
            self.fail(f"the parentheses in the table of {name!r} do not match", start)
        return numbers
