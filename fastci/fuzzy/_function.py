"""Users' compiled functions as Takagi-Sugeno conclusions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numba.core import types

from fastci._core.calls import address_of
from fastci._core.compiler import kernel
from fastci._core.functions import NUMBERS, is_compiled, result_type
from fastci._core.typing import Floats
from fastci.fuzzy._frozen import by_constructor, derived
from fastci.fuzzy._kernels.arithmetic import called
from fastci.fuzzy._kernels.machine import pack
from fastci.fuzzy._program import Program
from fastci.fuzzy._terms import Expression

_ROW = types.float64[::1]
_CALL_SECONDS = 1e-7


@dataclass(frozen=True)
class Function(Expression):
    """A Takagi-Sugeno conclusion that is `function(x)`, where `x` holds the system's inputs in their order.

    `function` is under `fastci.jit` or `numba.njit` and returns a number. It is called only for the rows in
    which its rules fire, from several threads at once. It pickles, but no file of fastci's holds code.

    Examples
    --------
    >>> import fastci
    >>> from fastci.fuzzy import System, Triangle, Variable
    >>> @fastci.jit
    ... def square(x):
    ...     return x[0] * x[0]
    >>> x, y = Variable((0, 9), {"high": Triangle(0, 9, 9)}), Variable((0, 81), {"f": Function(square)})
    >>> System({"x": x}, {"y": y}, ["if x is high then y is f"], defuzzifier="weighted_average")(4.5)
    20.25
    """

    function: Callable[[Floats], float]

    def __post_init__(self) -> None:
        if not is_compiled(self.function):
            raise TypeError(
                f"Function needs a function under fastci.jit or numba.njit, got {self.function!r}"
            )
        if not isinstance(result := result_type(self.function, "function(x)", (_ROW,)), NUMBERS):
            raise TypeError(f"function(x) must return one real number, got {result}")

    def __repr__(self) -> str:
        return f"Function({self.function.__name__})"

    def __reduce__(self) -> Any:
        return by_constructor(self)

    @derived
    def _entry(self) -> Callable[[Floats, Floats], None]:
        function = self.function

        @kernel(allocates=True)
        def entry(x: Floats, out: Floats) -> None:
            out[0] = function(x)

        return entry

    def _value(self, program: Program, registers: Mapping[str, int], needed: int) -> int:
        address, spare = address_of(self._entry, (_ROW, _ROW)), program.reserve(program.inputs, [needed])
        return program.add(called, [needed], pack(needed, address, program.inputs, spare), _CALL_SECONDS)
