"""Trees as SymPy's expressions, built from its objects, so that no name is ever read as code."""

import math
from collections.abc import Sequence
from typing import Any

import sympy as sp

from fastci.evolution._gp.language import Language
from fastci.evolution._gp.nodes import FUNCTION, VARIABLE
from fastci.evolution._gp.text import decode, fold


def _test(condition: Any) -> Any:
    return sp.Piecewise((1, condition), (0, True))


def _true(a: Any) -> Any:
    return sp.Ne(a, 0)


_MEANINGS: dict[str, Any] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "not": lambda a: _test(sp.Eq(a, 0)),
    "and": lambda a, b: _test(_true(a) & _true(b)),
    "or": lambda a, b: _test(_true(a) | _true(b)),
    "xor": lambda a, b: sp.Abs(_test(_true(a)) - _test(_true(b))),
    "nand": lambda a, b: _test(sp.Eq(a, 0) | sp.Eq(b, 0)),
    "nor": lambda a, b: _test(sp.Eq(a, 0) & sp.Eq(b, 0)),
    "if": lambda a, b, c: sp.Piecewise((b, _true(a)), (c, True)),
    "<": lambda a, b: _test(a < b),
    ">": lambda a, b: _test(a > b),
    "pdiv": lambda a, b: sp.Piecewise((a / b, _true(b)), (0, True)),
    "plog": lambda a: sp.Piecewise((sp.log(a), a > 0), (0, True)),
    "psqrt": lambda a: sp.sqrt(sp.Abs(a)),
    "aq": lambda a, b: a / sp.sqrt(1 + b**2),
    "neg": lambda a: -a,
    "square": lambda a: a**2,
    **{"abs": sp.Abs, "pow": sp.Pow, "min": sp.Min, "max": sp.Max},
    **{name: getattr(sp, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh")},
}


def _number(value: float) -> Any:
    return sp.Integer(int(value)) if value.is_integer() and abs(value) <= 1024 else sp.Float(value, 17)


def _bounded(expression: Any) -> Any:
    """Round numbers to floats, as evaluation does. A tower of exact powers would never end."""
    if expression.is_number:
        return _number(float(expression))
    factor, rest = expression.as_coeff_Mul()
    return (
        sp.Float(factor, 17) * rest
        if factor.is_Rational and max(abs(factor.p), factor.q) > 2**53
        else expression
    )


def to_sympy(nodes: Sequence[int], language: Language) -> Any:
    """`nodes` call no defined function."""
    words = language._words

    def leaf(node: int) -> Any:
        return _number(decode(node)) if node < FUNCTION else sp.Symbol(words.variables[node - VARIABLE])

    def branch(function: int, arguments: list[Any]) -> Any:
        name = words.functions[function]
        if name not in _MEANINGS:
            return sp.Function(name)(*arguments)
        try:
            return _bounded(_MEANINGS[name](*arguments))
        except (TypeError, ValueError):  # A number that is not real, or a comparison with one.
            return _number(math.nan)

    return fold(nodes, words, leaf, branch)
