"""The operators and functions of formulas, and users' own functions, as operations."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper
from fastci._core.lanes import at, convert, maximum, minimum, put, splat, where
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.machine import (
    FIRST_INPUT,
    MISSING,
    Operation,
    fetch,
    operand,
    place,
    real,
    rows_in,
    word,
)


@helper
def _number(truth: Lanes, like: Lanes) -> Lanes:
    return where(truth, convert(1, like), convert(0, like))


@helper
def _whole(a: float) -> float:
    """Return the floor as a float."""
    return convert(math.floor(a), a) if abs(a) < 2**52 else a


@helper
def _rounded(a: float) -> float:
    """Halves go to the even neighbor."""
    low = _whole(a)
    return low + _number((a - low > 0.5) | ((a - low == 0.5) & (low % convert(2, a) != 0)), a)


# Each takes two values, and those of one argument ignore the second. There is one on each line, as a helper
# is known by its line.
_IN_LANES: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "+": (2, lambda a, b: a + b),
    "-": (2, lambda a, b: a - b),
    "*": (2, lambda a, b: a * b),
    "/": (2, lambda a, b: a / b),
    "~": (1, lambda a, b: -a),
    "!": (1, lambda a, b: _number(a == 0, a)),
    "and": (2, lambda a, b: _number((a != 0) & (b != 0), a)),
    "or": (2, lambda a, b: _number((a != 0) | (b != 0), a)),
    "gt": (2, lambda a, b: _number(a > b, a)),
    "ge": (2, lambda a, b: _number(a >= b, a)),
    "eq": (2, lambda a, b: _number(a == b, a)),
    "neq": (2, lambda a, b: _number(a != b, a)),
    "le": (2, lambda a, b: _number(a <= b, a)),
    "lt": (2, lambda a, b: _number(a < b, a)),
    "min": (2, lambda a, b: where(a != a, a, minimum(a, b))),
    "max": (2, lambda a, b: where(a != a, a, maximum(a, b))),
    "abs": (1, lambda a, b: abs(a)),
    "sqrt": (1, lambda a, b: math.sqrt(a)),
    "exp": (1, lambda a, b: math.exp(a)),
    "log": (1, lambda a, b: math.log(a)),
    "log10": (1, lambda a, b: math.log10(a)),
    "log1p": (1, lambda a, b: math.log1p(a)),
    "sin": (1, lambda a, b: math.sin(a)),
    "cos": (1, lambda a, b: math.cos(a)),
    "tan": (1, lambda a, b: math.tan(a)),
    "asin": (1, lambda a, b: math.asin(a)),
    "acos": (1, lambda a, b: math.acos(a)),
    "atan": (1, lambda a, b: math.atan(a)),
    "sinh": (1, lambda a, b: math.sinh(a)),
    "cosh": (1, lambda a, b: math.cosh(a)),
    "tanh": (1, lambda a, b: math.tanh(a)),
}
_BY_ROW: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "%": (2, lambda a, b: a % b),
    "fmod": (2, lambda a, b: math.copysign(abs(a) % abs(b), a)),
    "pow": (2, lambda a, b: math.pow(a, b)),
    "atan2": (2, lambda a, b: math.atan2(a, b)),
    "floor": (1, lambda a, b: _whole(a)),
    "ceil": (1, lambda a, b: -_whole(-a)),
    "round": (1, lambda a, b: _rounded(a)),
    "asinh": (1, lambda a, b: np.arcsinh(a)),
    "acosh": (1, lambda a, b: np.arccosh(a)),
    "atanh": (1, lambda a, b: np.arctanh(a)),
}
ARITIES = {name: arity for name, (arity, _) in (_IN_LANES | _BY_ROW).items()}


@functools.cache
def arithmetic(name: str) -> Operation:
    """Return the operation for one of `ARITIES`. Arguments: two registers."""
    compute = helper((_IN_LANES | _BY_ROW)[name][1])

    @helper
    def in_lanes(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        return compute(operand(code, here, registers, zero), operand(code, here + 1, registers, zero))

    @helper
    def by_row(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
        target = word(code, here - 1)
        a, b = place(word(code, here), zero), place(word(code, here + 1), zero)
        for row in range(rows_in(zero)):
            put(registers, place(target, zero) + row, compute(at(registers, a + row), at(registers, b + row)))
        return fetch(registers, target, zero)

    return in_lanes if name in _IN_LANES else by_row


@helper
def constant(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    return splat(real(code, here), zero)


@helper
def as_degree(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Clip a register to [0, 1]. NaN becomes 0."""
    return minimum(maximum(operand(code, here, registers, zero), zero), convert(1, zero))


@helper
def called(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Call `function(x, out)` on a copy of each row in which a register is not 0.

    Arguments: that register, the function's address, the number of inputs, and as many spare registers.
    """
    target, inputs, width = word(code, here - 1), word(code, here + 2), rows_in(zero)
    x = registers[place(word(code, here + 3), zero) :][:inputs]
    for row in range(width):
        out = registers[target * width + row :][:1]
        out[0] = 0.0
        if at(registers, word(code, here) * width + row) > 0 and at(registers, MISSING * width + row) == 0:
            for j in range(inputs):
                put(x, j, at(registers, (FIRST_INPUT + j) * width + row))
            call(word(code, here + 1), x, out)
    return fetch(registers, target, zero)
