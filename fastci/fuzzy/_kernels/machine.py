"""The machine that runs a fuzzy system. A rule base is data for it, so a new one compiles nothing.

A *register* holds one number for each of `width` rows. An *operation* is a helper
`operation(code, here, registers, zero)` that reads its arguments from `code[here:]` and returns a register's
new value; `zero` is lanes of that width. A *step* applies one operation to a list of records, and a *routine*
is a list of steps. Steps are kernels that are called by address, so each is compiled once for all systems.

All of this lies in one int64 array, with floats as their bits:

    program = inputs, outputs, (low, high) for each input, a register for each output, routine
    routine = (address, length, record, ...), ..., 0
    record  = length, target register, arguments

The GPU runs the same operations, with a thread for each lane and in float32 too. So they reach the code only
through `word` and `real`, and registers only through `place`, and they `convert` their constants.
"""

import functools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numba.core import types
from numba.np.unsafe.ndarray import to_fixed_tuple

from fastci._core.calls import address_of, call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    bitcast,
    load,
    maximum,
    minimum,
    put,
    splat,
    stack_array,
    store,
    where,
    zeros,
)
from fastci._core.machine import VECTOR_BYTES
from fastci._core.typing import Floats, Ints, Lanes
from fastci.fuzzy._kernels.arguments import ARGUMENTS, unpack

Operation: TypeAlias = Callable[[Ints, int, Floats, Lanes], Lanes]
Steps: TypeAlias = Iterable[tuple[Operation, Sequence[tuple[int, bytes]]]]  # Records: (target, arguments).

WIDE = VECTOR_BYTES // 2  # Four vectors hide the latency of a sum, and a hundred registers fit in L1.
ONE, MISSING, FIRST_INPUT = range(3)  # MISSING is NaN in a row with a NaN input, and 0 in the others.
STACK_REGISTERS = 4096

_REAL, _WORD = struct.Struct("d").pack, struct.Struct("q").pack
_CODE = types.Array(types.int64, 1, "C", readonly=True)
_STEP = (_CODE, types.int64, types.float64[::1])
# An entry is never replaced, even in a race, since programs hold its address.
_steps: dict[tuple[Operation, int], Any] = {}


def pack(*values: int | float | bytes) -> bytes:
    """Return the words of code for integers, floats and words that are packed already."""
    return b"".join(
        [v if isinstance(v, bytes) else _REAL(v) if isinstance(v, float) else _WORD(v) for v in values]
    )


def words(packed: bytes) -> int:
    """Return the length of packed code."""
    return len(packed) // 8


def addresses(width: int) -> Callable[[Operation], int]:
    """Return the function that gives the address of an operation's step, which it compiles if need be."""
    return functools.partial(_step_address, width=width)


def link(steps: Steps, address: Callable[[Operation], int]) -> bytes:
    """Return the routine for steps."""
    parts = []
    for operation, records in steps:
        body = b"".join([pack(words(arguments) + 2, target, arguments) for target, arguments in records])
        parts.append(pack(address(operation), words(body) + 2, body))
    return pack(*parts, 0)


@helper
def word(code: Ints, here: int) -> int:
    """Return an integer from the code."""
    return at(code, here)


@helper
def real(code: Ints, here: int) -> float:
    """Return a float from the code."""
    return bitcast(at(code, here), np.float64)


@helper
def rows_in(zero: Lanes) -> int:
    """Return the width."""
    return len(zero)


@helper
def place(number: int, zero: Lanes) -> int:
    """Return where a register's first row lies. The others follow it."""
    return number * len(zero)


@helper
def keep(registers: Floats, number: int, value: Lanes) -> None:
    """Set a register."""
    store(registers, place(number, value), value)


@helper
def fetch(registers: Floats, number: int, zero: Lanes) -> Lanes:
    """Return a register's value."""
    return load(registers, place(number, zero), zero)


@helper
def operand(code: Ints, here: int, registers: Floats, zero: Lanes) -> Lanes:
    """Return the value of the register that a word of code names."""
    return load(registers, place(word(code, here), zero), zero)


def _step_address(operation: Operation, width: int) -> int:
    if (operation, width) not in _steps:
        _steps.setdefault((operation, width), _new_step(operation, width))
    return address_of(_steps[operation, width], _STEP)


def _new_step(operation: Operation, width: int) -> Callable[[Ints, int, Floats], None]:
    @kernel
    def step(code: Ints, start: int, registers: Floats) -> None:
        here, end = start + 2, start + at(code, start + 1)
        while here < end:
            value = operation(code, here + 2, registers, zeros(registers, width))
            store(registers, at(code, here + 1) * width, value)
            here += at(code, here)

    return step


@helper
def run_routine(code: Ints, here: int, registers: Floats) -> None:
    """Run the routine that starts at `here`."""
    while at(code, here) != 0:
        call(at(code, here), code, here, registers)
        here += at(code, here + 1)


@helper
def start_program(code: Ints, registers: Floats, zero: Lanes) -> int:
    """Clip the inputs, and set the fixed registers. Return where the outputs' registers are listed."""
    inputs, missing = word(code, 0), zero
    for j in range(inputs):
        x = fetch(registers, FIRST_INPUT + j, zero)
        missing = where(x != x, x, missing)
        # Clipping also turns NaN into the lower limit, so no operation meets one.
        x = minimum(maximum(x, real(code, 2 + 2 * j)), real(code, 3 + 2 * j))
        keep(registers, FIRST_INPUT + j, x)
    keep(registers, ONE, splat(1.0, zero))
    keep(registers, MISSING, missing)
    return 2 + 2 * inputs


@helper
def _run_program(code: Ints, registers: Floats, zero: Lanes) -> int:
    listed = start_program(code, registers, zero)
    run_routine(code, listed + at(code, 1), registers)
    return listed


@functools.cache
def rows_runner(width: int) -> Callable[[Ints, Floats, Floats, Floats], None]:
    """Return `run(code, X, out, registers)`, for float64 matrices with any strides."""

    @kernel
    def run(code: Ints, X: Floats, out: Floats, registers: Floats) -> None:
        for start in range(0, len(X), width):
            rows, results = X[start : start + width], out[start : start + width]
            for j in range(X.shape[1]):
                column = (FIRST_INPUT + j) * width
                store(registers, column, splat(np.nan, width))  # Rows past the end count as missing.
                for row in range(len(rows)):
                    put(registers, column + row, rows[row, j])
            outputs = _run_program(code, registers, zeros(registers, width))
            for j in range(out.shape[1]):
                column = at(code, outputs + j) * width
                for row in range(len(results)):
                    results[row, j] = at(registers, column + row) + at(registers, MISSING * width + row)

    compiled: Any = run
    matrix = types.Array(types.float64, 2, "A")
    return compiled.compile((_CODE, matrix.copy(readonly=True), matrix, types.float64[::1]))


@helper
def _run_row(code: Ints, out: Floats, registers: Floats) -> None:
    listed = _run_program(code, registers, zeros(registers, 1))
    for j in range(len(out)):
        out[j] = at(registers, at(code, listed + j)) + registers[MISSING]


@kernel
def exported_row(model: Any, x: Floats, out: Floats, registers: Floats) -> None:
    """Run a program of width 1, which is the one item of `model`, for a `RowKernel`."""
    for j in range(len(x)):
        put(registers, FIRST_INPUT + j, at(x, j))
    _run_row(model[0][0], out, registers)


@functools.cache
def row_runner(outputs: int) -> Callable[[Ints, tuple[float, ...]], Any]:
    """Return `run(code, values)` for a program of width 1 with at most `STACK_REGISTERS` registers."""
    several = outputs > 1

    @kernel(gil=True)
    def run(code: Ints, values: tuple[float, ...]) -> Any:
        registers, results = stack_array(np.float64, STACK_REGISTERS), stack_array(np.float64, outputs)
        unpack(values, registers[FIRST_INPUT : FIRST_INPUT + at(code, 0)])
        _run_row(code, results, registers)
        if several:
            return to_fixed_tuple(results, outputs)
        return results[0]

    compiled: Any = run
    return compiled.compile((_CODE, ARGUMENTS))
