"""Terms that are written as arithmetic."""

import math
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.errors import LimitError
from fastci._core.stored import storable
from fastci.fuzzy._frozen import by_constructor
from fastci.fuzzy._kernels.arithmetic import ARITIES, arithmetic, as_degree, constant
from fastci.fuzzy._kernels.machine import FIRST_INPUT, ONE, pack
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._terms import Expression

MAX_NESTING, MAX_LENGTH = 50, 100_000

_NUMBER, _NAME = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?", r"[^\W\d]\w*(?:\.\w+)*"
_TOKEN = re.compile(rf"""{_NUMBER}|{_NAME}|'(?:[^']|'')*'|"(?:[^"]|"")*"|\*\*|\.[-+]|\S""")
_CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
_SYNONYMS = {"fabs": "abs"}
_PRECEDENCE = {"or": 1, "and": 2, "+": 3, "-": 3, "*": 4, "/": 4, "%": 4}


class _Apply(NamedTuple):
    function: str


class _Reader:
    """Turns a formula into `steps` for a stack: numbers, variables' names, and functions."""

    def __init__(self, text: str) -> None:
        self.steps: list[float | str | _Apply] = []
        self.constants: list[str] = []  # Those that are spelled as a variable would be.
        self._tokens, self._depth = ["", *reversed(_TOKEN.findall(text))], 0
        self._chain()
        if self._tokens[-1]:
            self._fail("an operator")

    def _chain(self, above: int = 0) -> None:
        self._signed()
        while (precedence := _PRECEDENCE.get(self._tokens[-1], 0)) > above:
            operator = self._tokens.pop()
            self._chain(precedence)
            self.steps.append(_Apply(operator))

    def _signed(self) -> None:
        if self._take("-", ".-"):
            self._nested(self._signed, "~")
        elif self._take("+", ".+"):
            self._nested(self._signed)
        else:
            self._atom()
            if self._take("^", "**"):
                self._nested(self._signed, "pow")

    def _atom(self) -> None:
        token = self._tokens[-1]
        if self._take("!", "~"):
            self._nested(self._signed if self._tokens[-1] in ("-", ".-", "+", ".+") else self._atom, token)
        elif self._take("("):
            self._nested(self._chain)
            self._expect(")")
        elif re.fullmatch(_NUMBER, token):
            self.steps.append(float(self._tokens.pop()))
        elif len(token) > 1 and token[0] in "'\"":
            self.steps.append(self._tokens.pop()[1:-1].replace(2 * token[0], token[0]))
        elif re.fullmatch(_NAME, token) and token not in _PRECEDENCE:
            self._named(self._tokens.pop())
        else:
            self._fail("a number, a name or a bracket")

    def _named(self, name: str) -> None:
        if not self._take("("):
            self.steps.append(_CONSTANTS.get(name, name))
            self.constants += [name] * (name in _CONSTANTS)
            return
        if name in _CONSTANTS:
            self.steps.append(_CONSTANTS[name])
        elif (function := _SYNONYMS.get(name, name)) in ARITIES:
            self._nested(self._chain)
            if ARITIES[function] == 2:
                self._expect(",")
                self._nested(self._chain)
            self.steps.append(_Apply(function))
        else:
            known = ", ".join(sorted(set(filter(str.isidentifier, ARITIES)) - set(_PRECEDENCE)))
            raise ValueError(f"there is no function {name!r}; there are {known}")
        self._expect(")")

    def _nested(self, read: Callable[[], None], function: str = "") -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise LimitError(f"it nests deeper than the limit of {MAX_NESTING}; make a part of it an output")
        read()
        self._depth -= 1
        if function:
            self.steps.append(_Apply(function))

    def _take(self, *tokens: str) -> bool:
        return self._tokens[-1] in tokens and bool(self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self._fail(repr(token))

    def _fail(self, expected: str) -> NoReturn:
        raise ValueError(
            f"expected {expected}, got {repr(self._tokens[-1]) if self._tokens[-1] else 'the end'}"
        )


@storable("fuzzy.Formula")
@dataclass(frozen=True)
class Formula(Expression):
    """Arithmetic as a term. The text is parsed, and never run as Python.

    As a Takagi-Sugeno conclusion it may name the inputs and the other outputs. As a membership function it
    names its own variable `x`, and for an input, other inputs too; its degrees are clipped to [0, 1], and NaN
    counts as 0. A name with other signs than letters, digits, dots and `_` goes in quotes.

    Examples
    --------
    >>> Formula("sin(angle) / angle + 'wind speed'^2").names
    ('angle', 'wind speed')
    >>> Formula("1 - abs(x) / 4")([1, 9])
    array([0.75, 0.  ])
    """

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise TypeError(f"Formula's text must be a string, got {self.text!r}")
        try:
            if len(self.text) > MAX_LENGTH:
                raise LimitError(f"it is longer than the limit of {MAX_LENGTH:,} characters; split it")
            reader = _Reader(self.text)
            vars(self).update(_steps=reader.steps, _constants=reader.constants)
        except ValueError as error:
            raise type(error)(f"the formula {self.text[:200]!r}: {error}") from None

    def __call__(self, x: ArrayLike) -> Any:
        """Return the degrees of `x`, as a fuzzy set does."""
        if others := [name for name in self.names if name != "x"]:
            raise ValueError(f"only a formula of x alone can be called, but this one names {others[0]!r}")
        points, program = as_floats(x, "x", finite=False), Program([UNLIMITED])
        program.outputs.append(self._degree(program, FIRST_INPUT))
        degrees = program.on_points(points.ravel()).reshape(points.shape)
        return degrees if degrees.ndim else float(degrees)

    __repr__ = as_call

    def __reduce__(self) -> Any:
        return by_constructor(self)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables that it names."""
        return tuple(dict.fromkeys(step for step in vars(self)["_steps"] if isinstance(step, str)))

    def _shadowed(self, *variables: Container[str]) -> str | None:
        """Return a constant of this formula that is also the name of a variable."""
        return next((name for name in vars(self)["_constants"] for each in variables if name in each), None)

    def _degree(self, program: Program, source: int, others: Mapping[str, int] | None = None) -> int:
        """Return the register of its degree, where x is `source`."""
        return program.apply([(as_degree, b"")], self._value(program, {**(others or {}), "x": source}, ONE))

    def _value(self, program: Program, registers: Mapping[str, int], needed: int) -> int:
        stack: list[int] = []
        before = None
        for step in vars(self)["_steps"]:
            if isinstance(step, _Apply):
                function, last = step.function, stack.pop()
                first = stack.pop() if ARITIES[function] == 2 else last
                if function == "pow" and before == 2:
                    function, last = "*", first
                stack.append(program.add(arithmetic(function), [first, last], pack(first, last), 2e-9))
            else:
                stack.append(
                    registers[step] if isinstance(step, str) else program.add(constant, [], pack(step))
                )
            before = step
        return stack.pop()
