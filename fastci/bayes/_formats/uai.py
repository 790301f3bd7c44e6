"""The format of the UAI inference competitions, and its evidence files."""

import itertools
import json
import math
import re
import warnings
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from fastci._core.errors import FormatError, LimitError
from fastci._core.typing import Floats
from fastci.bayes._formats.draft import as_network, check_model
from fastci.bayes._formats.numerals import NotANumber, parse_numbers, rows_as_text
from fastci.bayes._markov import MarkovNet
from fastci.bayes._model import Model
from fastci.bayes._names import MAX_PARENTS, State, as_states
from fastci.bayes._network import BayesNet

_COMMENT = re.compile(r"#[^\n]*+")
_COMMENT_LINE = re.compile(r"^[^\S\n]*+[cC](?!\S)[^\n]*+", re.MULTILINE)
_KIND = re.compile(r"\s*+(\S*+)")
_NAMES = re.compile(r"#\s*fastci\s+names\s*:([^\n]*+)", re.IGNORECASE)
_SCOPES = re.compile(r"#\s*fastci\s+(scopes|families)\s*:([^\n]*+)", re.IGNORECASE)
_FOR_PYAGRUM = re.compile(r"#\s*fastci\s+for\s+pyagrum", re.IGNORECASE)
# pyAgrum follows each scope of a BAYES file with a name, and each size in a MARKOV file with the variables.
_NAMED_SCOPE = re.compile(r"\d[^\S\n]++#[^\n()|#]++$", re.MULTILINE)
_PYAGRUM_MARKOV = re.compile(r"#\s*+nbr\s++Nodes[^#]*+#\s*+nbr\s++Factors", re.IGNORECASE)
_FASTEST_FIRST = re.compile(r"\d[^\S\n]++#\s*+\{([\d,\s]*+)\}")
_SIX_DIGITS = 1e-4  # How far from 1 a row may sum that pyAgrum has rounded.
_LARGEST_TIE = 10_000  # Numbers in a factor that is only there for pgmpy.

Scope = tuple[int, ...]
Factor = tuple[Scope, Floats]


class _Numbers:
    """The numbers of a file, taken in turn."""

    def __init__(self, text: str, path: str, *, with_kind: bool) -> None:
        self.path, self.place, self.kind = path, 0, ""
        self._text = _COMMENT.sub("", text)
        if "c" in self._text or "C" in self._text:
            self._text = _COMMENT_LINE.sub("", self._text)
        if with_kind and (first := _KIND.match(self._text)):
            if first[1].upper() not in ("BAYES", "MARKOV"):
                self._fail_at(f"expected 'BAYES' or 'MARKOV', got {first[1][:40]!r}", first.start(1))
            self.kind, self._text = first[1].upper(), self._text.replace(first[1], "", 1)
        try:
            self.values = parse_numbers(self._text)
        except NotANumber as error:
            self._fail_at(f"expected a number, got {error.word!r}", error.offset)

    def _fail_at(self, reason: str, offset: int) -> NoReturn:
        raise FormatError(reason, self.path, self._text.count("\n", 0, offset) + 1) from None

    def fail(self, reason: str, place: int | None = None) -> NoReturn:
        """Blame the number at `place`, by default the last that was taken."""
        place = max(0, self.place - 1) if place is None else place
        word = next(itertools.islice(re.finditer(r"\S+", self._text), place, None), None)
        self._fail_at(reason, word.start() if word else 0)

    def take(self, count: int, what: str) -> Floats:
        start, self.place = self.place, min(self.place + count, len(self.values))
        if self.place < start + count:
            self.fail(f"the file ends before {what} is complete")
        return self.values[start : self.place]

    def integers(self, count: int, what: str, least: int = 0, most: float = math.inf) -> list[int]:
        values = self.take(count, what).tolist()
        for place, value in enumerate(values, self.place - count):
            if not (least <= value <= most and value.is_integer()):
                bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
                self.fail(f"expected a whole number {bounds} for {what}, got {value:.12g}", place)
        return list(map(int, values))

    def integer(self, what: str, least: int = 0, most: float = math.inf) -> int:
        return self.integers(1, what, least, most)[0]

    def finish(self) -> None:
        if self.place < len(self.values):
            self.fail(f"expected the end of the file, got {self.values[self.place]:.12g}", self.place)


def _axes(count: int, kind: str, dialect: str | None) -> list[int]:
    """Return a scope's places from the slowest in the file to the fastest. Peers order BAYES otherwise."""
    places = list(range(count))
    if kind == "BAYES" and dialect == "pgmpy":
        return places[::-1]
    if kind == "BAYES" and dialect == "pyagrum":
        return places[-2::-1] + places[-1:]
    return places


def parse_uai(text: str, path: str, dialect: str | None) -> BayesNet | MarkovNet:
    """Return the network in `text`."""
    numbers = _Numbers(text, path, with_kind=True)
    if dialect is None and _FOR_PYAGRUM.search(text):
        dialect = "pyagrum"
    sizes = numbers.integers(numbers.integer("the number of variables", 1), "the numbers of states", 1)
    check_model(path, variables=len(sizes), states=sum(sizes))
    scopes = [_read_scope(numbers, len(sizes), k) for k in range(numbers.integer("the number of factors"))]
    directed = numbers.kind == "BAYES"
    # pyAgrum's scopes are in no order, so only its comments tell how its tables lie.
    by_pyagrum = not directed and dialect != "standard" and _PYAGRUM_MARKOV.search(text)
    if by_pyagrum and (orders := _orders(_FASTEST_FIRST.findall(text), scopes)):
        scopes[: len(orders)] = [order[::-1] for order in orders]
    shapes = [[sizes[variable] for variable in scope] for scope in scopes]
    check_model(path, numbers=sum(map(math.prod, shapes)))
    factors = [(scope, _read_table(numbers, shapes[k], k, dialect)) for k, scope in enumerate(scopes)]
    numbers.finish()
    if not directed and (note := _SCOPES.search(text)) and (given := _as_given(factors, note[2])) is not None:
        factors, directed = given, note[1].lower() == "families"
    states = _states(text, path, sizes)
    names = list(states)
    named = [([names[variable] for variable in scope], table) for scope, table in factors]
    if not directed or sorted(scope[-1] if scope else -1 for scope, _ in factors) != list(range(len(sizes))):
        return MarkovNet(states, named)
    if numbers.kind == "BAYES" and dialect is None and (writer := _likely_writer(text, factors)):
        warnings.warn(
            f"{path} is read by the standard, but looks like a file of {writer}, whose tables have another "
            f'order; pass dialect="{writer.lower()}" if it is, and dialect="standard" if not',
            stacklevel=3,
        )
    if not _sum_to_one([table for _, table in factors], _SIX_DIGITS if dialect == "pyagrum" else 1e-12):
        return MarkovNet(states, named)
    try:
        parents = {family[-1]: tuple(family[:-1]) for family, _ in named}
        return as_network(states, parents, {family[-1]: table for family, table in named})
    except ValueError as error:
        raise FormatError(str(error), path) from None


def _read_scope(numbers: _Numbers, variables: int, factor: int) -> Scope:
    what = f"the scope of factor {factor}"
    scope = numbers.integers(numbers.integer(f"the size of {what}"), what, 0, variables - 1)
    if len(set(scope)) < len(scope):
        numbers.fail(f"{what} has a variable twice")
    if len(scope) > MAX_PARENTS + 1:
        raise LimitError(
            f"{what} in {numbers.path} has {len(scope)} variables, above the limit of {MAX_PARENTS + 1}; "
            "split it"
        )
    return tuple(scope)


def _orders(notes: list[str], scopes: list[Scope]) -> list[Scope] | None:
    """Return the first scopes in the orders that comments give, if these list the same variables."""
    orders = [note.replace(",", " ").split() for note in notes]
    if list(map(sorted, orders)) != [sorted(map(str, scope)) for scope in scopes[: len(orders)]]:
        return None
    return [tuple(map(int, order)) for order in orders]


def _as_given(factors: list[Factor], note: str) -> list[Factor] | None:
    """Undo `_for_all_readers` by the comment with the scopes, unless the file no longer fits it."""
    orders = _orders(note.split(";")[:-1], [scope for scope, _ in factors])
    if orders is None or any((table != 1).any() for _, table in factors[len(orders) :]):
        return None
    return [(new, table.transpose(list(map(old.index, new)))) for new, (old, table) in zip(orders, factors)]


def _read_table(numbers: _Numbers, shape: list[int], factor: int, dialect: str | None) -> Floats:
    what, size = f"the table of factor {factor}", math.prod(shape)
    if (count := numbers.integer(f"the size of {what}")) != size:
        numbers.fail(f"{what} is said to have {count:.12g} numbers, but its variables make {size}")
    if (values := numbers.take(size, what)).min() < 0:
        place = numbers.place - size + int(values.argmin())
        numbers.fail(f"{what} has the negative value {values.min():g}", place)
    axes = _axes(len(shape), numbers.kind, dialect)  # Each of these orders is its own inverse.
    return values.reshape([shape[axis] for axis in axes]).transpose(axes)


def _sum_to_one(tables: list[Floats], tolerance: float) -> bool:
    with np.errstate(over="ignore"):
        sums = np.concatenate([table.sum(axis=-1).ravel() for table in tables])
    return bool(np.abs(sums - 1).max() <= tolerance)


def _likely_writer(text: str, factors: list[Factor]) -> str | None:
    """Return the peer whose marks a BAYES file has, if its order would give another network."""
    tables = [table for _, table in factors]
    if not _sum_to_one(tables, _SIX_DIGITS):
        columns = [table.reshape(table.shape[-1], -1).T for table in tables]
        return "pgmpy" if _sum_to_one(columns, _SIX_DIGITS) else None
    in_order = all(scope[-1] == variable for variable, (scope, _) in enumerate(factors))
    if in_order and any(table.ndim > 2 for table in tables) and text.count("#") == len(tables):
        return "pyAgrum" if len(_NAMED_SCOPE.findall(text)) == len(tables) else None
    return None


def _states(text: str, path: str, sizes: list[int]) -> dict[str, tuple[State, ...]]:
    """Return the names in the comments that `format_uai` adds, or else the numbers."""
    if not (notes := list(_NAMES.finditer(text))):
        return {str(variable): tuple(range(size)) for variable, size in enumerate(sizes)}
    states: dict[str, tuple[State, ...]] = {}
    for note, size in itertools.zip_longest(notes, sizes):
        try:
            name, *listed = entry = json.loads(note[1])
            if (
                isinstance(entry, list)
                and isinstance(name, str)
                and name not in states
                and len(listed) == size
            ):
                states[name] = as_states(listed, name)
                continue
        except (ValueError, TypeError, RecursionError):
            pass
        reason = "the comments with names do not fit the variables; mend them, or remove them all"
        raise FormatError(reason, path, text.count("\n", 0, (note or notes[-1]).start()) + 1)
    return states


def parse_evidence(text: str, path: str, net: Model) -> dict[str, State]:
    """Return the observed states by name."""
    numbers = _Numbers(text, path, with_kind=False)
    evidence: dict[str, State] = {}
    if len(numbers.values) and len(numbers.values) % 2 == 0:  # In 2010 the number of cases came first.
        values = numbers.values
        if values[0] != 1 or len(values) != 2 + 2 * float(values[1]):
            numbers.fail("expected one case: a count, then that many pairs of a variable and its state")
        numbers.take(1, "the number of cases")
    for _ in range(numbers.integer("the number of observed variables")):
        name = net.variables[numbers.integer("a variable", 0, len(net.variables) - 1)]
        states = net.states[name]
        state = states[numbers.integer(f"the state of {name!r}", 0, len(states) - 1)]
        if evidence.setdefault(name, state) != state:
            numbers.fail(f"{name!r} is observed in two states")
    numbers.finish()
    return evidence


def _for_all_readers(factors: list[Factor], sizes: list[int]) -> list[Factor]:
    """Return factors with the same product, which pgmpy and pyAgrum read from MARKOV as the standard does.

    pyAgrum takes the lowest variable for the fastest, whatever the scope says. pgmpy knows only the
    variables that have a neighbor, so a factor of ones ties each other one to a small variable.
    """
    turned = [(tuple(sorted(s, reverse=True)), table.transpose(np.argsort(s)[::-1])) for s, table in factors]
    linked = {variable for scope, _ in factors if len(scope) > 1 for variable in scope}
    hub = min(range(len(sizes)), key=lambda variable: (variable not in linked, sizes[variable]))
    ties = [(max(hub, v), min(hub, v)) for v in range(len(sizes)) if v != hub and v not in linked]
    shapes = {tie: (sizes[tie[0]], sizes[tie[1]]) for tie in ties}
    return turned + [(tie, np.ones(s)) for tie, s in shapes.items() if math.prod(s) <= _LARGEST_TIE]


def format_uai(net: BayesNet | MarkovNet, dialect: str | None) -> Iterator[str]:
    """Yield the lines of a file. What the format cannot hold follows the last table, in comments."""
    numbers = {name: number for number, name in enumerate(net.variables)}
    sizes = [len(states) for states in net.states.values()]
    factors = [(tuple(numbers[name] for name in scope), table) for scope, table in net._factors()]
    given, directed = [scope for scope, _ in factors], isinstance(net, BayesNet)
    # Both peers misread the arcs' tables in a standard BAYES file, and neither those in a MARKOV file.
    as_bayes = directed and (dialect in ("standard", "pyagrum") or max(map(len, given)) == 1)
    if not as_bayes and dialect != "standard":
        factors = _for_all_readers(factors, sizes)
    kind = "BAYES" if as_bayes else "MARKOV"
    yield f"{kind}\n{len(sizes)}\n{' '.join(map(str, sizes))}\n{len(factors)}"
    for scope, _ in factors:
        yield " ".join(map(str, [len(scope), *scope]))
    for _, table in factors:
        yield f"\n{table.size}"
        # pgmpy takes no exponents.
        yield from rows_as_text(table.transpose(_axes(table.ndim, kind, dialect)), exponents=False)
    if as_bayes and dialect == "pyagrum":
        yield "# fastci for pyAgrum"
    elif not as_bayes and (directed or given != [scope for scope, _ in factors]):
        listed = "".join(f" {' '.join(map(str, scope))};" for scope in given)
        yield f"# fastci {'families' if directed else 'scopes'}:{listed}"
    named = [json.dumps([name, *states]) for name, states in net.states.items()]
    if named != [json.dumps([str(k), *range(len(states))]) for k, states in enumerate(net.states.values())]:
        yield from (f"# fastci names: {names}" for names in named)
