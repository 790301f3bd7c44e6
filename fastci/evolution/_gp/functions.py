"""The built-in functions, and the loop that applies a function, or a user's, to a block of rows."""

import functools
import math
from collections.abc import Callable
from typing import Any

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.machine import VECTOR_BYTES, VECTOR_REGISTERS
from fastci._core.typing import Floats

WIDTH = VECTOR_BYTES // 8 * VECTOR_REGISTERS // 2  # The rows of a block, which fill half of the registers.
MAX_ARITY = 4  # Of a compiled function.

# Any number but 0 is true, and the result of a test is 1 or 0. The order is that of the numbers in `nodes`.
BUILT_IN: dict[str, Callable[..., Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "not": lambda a: a == 0,
    "and": lambda a, b: (a != 0) & (b != 0),
    "or": lambda a, b: (a != 0) | (b != 0),
    "xor": lambda a, b: (a != 0) != (b != 0),
    "nand": lambda a, b: (a == 0) | (b == 0),
    "nor": lambda a, b: (a == 0) & (b == 0),
    "if": lambda a, b, c: b if a != 0 else c,
    "<": lambda a, b: a < b,
    ">": lambda a, b: a > b,
    "pdiv": lambda a, b: 0.0 if b == 0 else a / b,
    "plog": lambda a: 0.0 if a <= 0 else math.log(a),
    "psqrt": lambda a: math.sqrt(abs(a)),
    "aq": lambda a, b: a / math.sqrt(1 + b * b),
    "neg": lambda a: -a,
    "abs": lambda a: abs(a),
    "square": lambda a: a * a,
    "sqrt": lambda a: math.sqrt(a),
    "pow": lambda a, b: math.pow(a, b),
    "exp": lambda a: math.exp(a),
    "log": lambda a: math.log(a),
    "sin": lambda a: math.sin(a),
    "cos": lambda a: math.cos(a),
    "tan": lambda a: math.tan(a),
    "tanh": lambda a: math.tanh(a),
    "min": lambda a, b: a if (a < b) | (a != a) else b,
    "max": lambda a, b: a if (a > b) | (a != a) else b,
}


def looped(function: Any, arity: int, allocates: bool = True) -> Any:
    """Return a kernel whose arguments lie in slots of `WIDTH` cells from `place` up, the last one lowest."""

    @kernel(allocates=allocates)
    def apply(work: Floats, place: int, count: int) -> None:
        for i in range(place, place + count):
            last = i + (arity - 1) * WIDTH
            arguments = (
                at(work, last),
                at(work, last - WIDTH if arity > 1 else i),
                at(work, last - 2 * WIDTH if arity > 2 else i),
                at(work, i),
            )
            put(work, i, function(*arguments[:arity]))

    return apply


@functools.cache
def built_in(name: str) -> Any:
    """Return the kernel of a built-in function."""
    function = BUILT_IN[name]
    function.__qualname__ = f"function_{list(BUILT_IN).index(name)}"  # Machine code is linked by name.
    return looped(helper(function), function.__code__.co_argcount, allocates=False)
