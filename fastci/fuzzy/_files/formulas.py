"""Formulas in other programs' notations."""

import math
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fastci._core.errors import LimitError
from fastci.fuzzy._files.text import Unwritable, is_number, spelt
from fastci.fuzzy._formula import MAX_LENGTH, MAX_NESTING, Formula
from fastci.fuzzy._kernels.arithmetic import ARITIES
from fastci.fuzzy._terms import Constant, Linear, Term

_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "%": 2}
_ATOM = 3
_JFUZZYLOGIC_CALLS = {"exp": "exp", "ln": "log", "log": "log10", "sin": "sin", "cos": "cos", "tan": "tan"}
_JFUZZYLOGIC_CALLS |= {"abs": "abs"}
_JFUZZYLOGIC_FORMS = {
    **{ours: theirs.upper() + "({})" for theirs, ours in _JFUZZYLOGIC_CALLS.items()},
    "~": "((0 - 1) * ({}))",  # 0 - x would lose the sign of a zero.
    "pow": "(({}) ^ ({}))",
    "sqrt": "(({}) ^ 0.5)",
    "fmod": "(({}) % ({}))",
}
_FUZZYLITE_FORMS = {
    **{name: f"{name}({', '.join(['{}'] * arity)})" for name, arity in ARITIES.items()},
    "and": "(({}) and ({}))",
    "or": "(({}) or ({}))",
}
_TOKEN = re.compile(r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?|\w++|\S")


def in_quotes(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def for_fuzzylite(formula: Formula, name: Callable[[str], str]) -> str:
    """Return a formula in the notation that fuzzylite and `Formula` share. `name` spells its variables."""
    return _infix(formula, name, _FUZZYLITE_FORMS)


def for_jfuzzylogic(formula: Formula, name: Callable[[str], str]) -> str:
    if any(isinstance(step, float) and not math.isfinite(step) for step in vars(formula)["_steps"]):
        raise Unwritable("a formula with inf or nan")
    return _infix(formula, name, _JFUZZYLOGIC_FORMS)


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise LimitError(f"a formula is longer than the limit of {MAX_LENGTH:,} characters; split it")


def _infix(formula: Formula, name: Callable[[str], str], forms: Mapping[str, str]) -> str:
    stack: list[tuple[str, int]] = []  # Each with the precedence of its last operator.
    for step in vars(formula)["_steps"]:
        if isinstance(step, str):
            stack.append((name(step), _ATOM))
        elif isinstance(step, float):  # fuzzylite would take the sign of an exponent for an operator.
            stack.append((np.format_float_positional(step, trim="-"), _ATOM))
        elif (function := step.function) not in forms and function not in ("+", "-", "*", "/"):
            raise Unwritable(f"a formula with {function!r}")
        elif level := _PRECEDENCE.get(function):
            (right, right_level), (left, left_level) = stack.pop(), stack.pop()
            left = left if left_level >= level else f"({left})"
            stack.append((f"{left} {function} {right if right_level > level else f'({right})'}", level))
        else:
            operands = [stack.pop()[0] for _ in range(ARITIES[function])]
            stack.append((forms[function].format(*reversed(operands)), _ATOM))
        _check_length(stack[-1][0])
    return stack.pop()[0]


def linear_text(term: Linear, names: Sequence[str]) -> str:
    products = [f"{spelt(c)} * {name}" for c, name in zip(term.coefficients, names) if c]
    return " + ".join([*products, spelt(term.intercept)])


def simplest(formula: Formula, inputs: Sequence[str]) -> Term:
    """Return the `Constant` or `Linear` that equals a formula, or else the formula."""
    if not set(formula.names) <= set(inputs):
        return formula
    stack: list[dict[str | None, float]] = []  # Coefficients by name, and the intercept under None.
    for step in vars(formula)["_steps"]:
        if isinstance(step, str | float):
            stack.append({step: 1.0} if isinstance(step, str) else {None: step})
        elif step.function == "~":
            stack.append({name: -value for name, value in stack.pop().items()})
        elif ARITIES[step.function] == 2 and (result := _combined(step.function, stack.pop(), stack.pop())):
            stack.append(result)
        else:
            return formula
    values = stack.pop()
    if not all(map(math.isfinite, values.values())):
        return formula
    if not formula.names:
        return Constant(values[None])
    return Linear([values.get(name, 0.0) for name in inputs], values.get(None, 0.0))


def _combined(
    operator: str, right: dict[str | None, float], left: dict[str | None, float]
) -> dict[str | None, float] | None:
    if operator in ("+", "-"):
        for name, value in right.items():
            left[name] = left.get(name, 0.0) + (value if operator == "+" else -value)
        return left
    if operator == "*" and left.keys() == {None}:
        left, right = right, left
    if operator == "*" and right.keys() == {None}:
        return {name: value * right[None] for name, value in left.items()}
    if operator == "/" and right.keys() == {None} and right[None]:
        return {name: value / right[None] for name, value in left.items()}
    return None


def from_jfuzzylogic(text: str) -> Formula:
    _check_length(text)
    return Formula(_Translator(text).whole())


class _Translator:
    """jFuzzyLogic's ^ and % bind alike and from the left, a sign binds tighter, and LOG is to base 10."""

    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def whole(self) -> str:
        return self._closed_by("", 0)

    def _closed_by(self, end: str, depth: int) -> str:
        parts = [self._power(depth)]
        while self._tokens[-1] in ("+", "-", "*", "/"):
            parts += [self._tokens.pop(), self._power(depth)]
        if (token := self._tokens.pop()) != end:
            raise ValueError(f"expected an operator{' or )' * bool(end)}, got {token[:40] or 'the end'!r}")
        return " ".join(parts)

    def _power(self, depth: int) -> str:
        text = self._atom(depth)
        while self._tokens[-1] in ("^", "%"):
            depth += 1
            text = f"{'pow' if self._tokens.pop() == '^' else 'fmod'}({text}, {self._atom(depth)})"
        return text

    def _atom(self, depth: int) -> str:
        if depth > MAX_NESTING:
            raise LimitError(f"a formula nests deeper than the limit of {MAX_NESTING}; simplify it")
        token = self._tokens.pop()
        if token in ("+", "-"):
            return token + self._atom(depth + 1)
        if token == "(":
            return f"({self._closed_by(')', depth + 1)})"
        if token.lower() in _JFUZZYLOGIC_CALLS and self._tokens[-1] == "(":
            return _JFUZZYLOGIC_CALLS[token.lower()] + self._atom(depth)
        if token.isidentifier():
            return in_quotes(token)
        if is_number(token):
            return token
        raise ValueError(f"expected a number, a name or a bracket, got {token[:40] or 'the end'!r}")
