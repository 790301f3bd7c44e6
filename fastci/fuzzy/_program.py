"""Assembling programs for the machine, and running them."""

import array
import collections
import functools
import math
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.export import RowKernel
from fastci._core.memory import aligned_zeros
from fastci._core.progress import Progress
from fastci._core.threads import block_size, run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels import machine
from fastci.fuzzy._kernels.machine import FIRST_INPUT, STACK_REGISTERS, WIDE, Operation, pack

UNLIMITED = (-math.inf, math.inf)
_LABEL = "fuzzy inference"
_WORD_SECONDS = 1e-10  # About what a word of code costs a row.
_SCRATCH_BYTES = 32 << 20
_LONGEST_PASS = 0.1  # Seconds. Ctrl-C waits for the rows that share registers.
_LONGEST_TUPLE = 64  # Longer ones are slow to compile.
_LONGEST_HOLD = 1e-4  # Seconds. A single call that is quicker keeps the GIL.


class Program:
    """A list of operations on registers, of which the first hold the inputs, clipped to `limits`.

    `extra` has the limits of further columns, which users' functions do not see.

    Attributes
    ----------
    outputs
        The registers whose values a run returns. They must be set before the first run.
    row_seconds
        A guess at one row's time.
    in_order
        Whether a batch's rows must pass through one set of registers, which start as 0, in their order.
    """

    def __init__(
        self, limits: Sequence[tuple[float, float]], extra: Sequence[tuple[float, float]] = ()
    ) -> None:
        self.inputs = len(limits)
        self.outputs: list[int] = []
        self.row_seconds = 2e-9
        self.in_order = False
        self._limits = [*limits, *extra]
        self._depths = [0] * (FIRST_INPUT + len(self._limits))
        self._known: dict[tuple[Operation, bytes], int] = {}
        self._steps: dict[tuple[int, Operation], list[tuple[int, bytes]]] = collections.defaultdict(list)

    def add(
        self, operation: Operation, sources: Iterable[int], arguments: bytes, seconds: float | None = None
    ) -> int:
        """Return the register for the result of an operation that reads `sources`, computing it only once."""
        if (operation, arguments) not in self._known:
            target = self._known[operation, arguments] = self.reserve(1, sources)
            self._steps[self._depths[target], operation].append((target, arguments))
            self.row_seconds += machine.words(arguments) * _WORD_SECONDS if seconds is None else seconds
        return self._known[operation, arguments]

    def apply(self, calls: Iterable[tuple[Operation, bytes]], source: int) -> int:
        """Return the register for a chain of operations that each take a register and some parameters."""
        for operation, parameters in calls:
            source = self.add(operation, [source], pack(source, parameters))
        return source

    def reserve(self, count: int, sources: Iterable[int]) -> int:
        """Return the first of `count` new registers, for an operation that reads `sources` to fill."""
        self._depths += [1 + max((self._depths[source] for source in sources), default=0)] * count
        return len(self._depths) - count

    @property
    def registers(self) -> int:
        return len(self._depths)

    @property
    def operations(self) -> list[Operation]:
        """The different operations, in an order that does not depend on the rules."""
        return sorted({operation for _, operation in self._steps}, key=id)

    def link(self, address: Callable[[Operation], int]) -> Ints:
        """Return the code, in which `address` stands for each operation."""
        steps = [(key[1], self._steps[key]) for key in sorted(self._steps, key=lambda key: key[0])]
        limits = [limit for pair in self._limits for limit in pair]
        header = pack(len(self._limits), len(self.outputs), *limits, *self.outputs)
        return np.frombuffer(header + machine.link(steps, address), np.int64)

    def _link(self, width: int) -> Ints:
        return self.link(machine.addresses(width))

    @derived
    def _row_code(self) -> Ints:
        return self._link(1)

    @derived
    def _width(self) -> int:
        fits = self.registers * WIDE * 8 <= _SCRATCH_BYTES
        return WIDE if fits and self.row_seconds * WIDE <= _LONGEST_PASS else 1

    @derived
    def _run_rows(self) -> Callable[[Floats, Floats, Floats], None]:
        return functools.partial(machine.rows_runner(self._width), self._link(self._width))

    def run(self, read: Callable[[int, int], Floats], out: Floats) -> None:
        """Fill `out`, of shape (rows, outputs). `read(start, stop)` gives those rows, aligned and float64."""
        run, width = self._run_rows, self._width
        if len(out) <= width:  # One pass does not repay aligned registers or the cutting into blocks.
            run(read(0, len(out)), out, np.zeros(self.registers * width))
            return
        scratch = functools.partial(aligned_zeros, self.registers * width)

        def work(start: int, stop: int, registers: Floats) -> None:
            run(read(start, stop), out[start:stop], registers)

        if not self.in_order:
            run_rows(_LABEL, work, len(out), row_seconds=self.row_seconds, multiple=width, scratch=scratch)
            return
        block, registers = block_size(len(out), self.row_seconds, width), scratch()
        with Progress(_LABEL, len(out)) as progress:
            for start in range(0, len(out), block):
                work(start, stop := min(start + block, len(out)), registers)
                progress.reach(stop)

    def on_points(self, x: Floats) -> Floats:
        """Return the outputs, of shape (points, outputs), of a program with one input."""
        out = np.empty((len(x), len(self.outputs)))
        self.run(lambda start, stop: for_kernel(x[start:stop, None], np.float64), out)
        return out

    def row_function(self) -> Callable[[tuple[float, ...]], Any]:
        """Return a function from a tuple of inputs to the outputs. For a bad tuple it raises `TypeError`."""
        large = self.registers > STACK_REGISTERS or len(self.outputs) > _LONGEST_TUPLE
        if large or self.row_seconds > _LONGEST_HOLD:
            return functools.partial(self._row_on_heap, self._row_code)
        # A bound method is quicker to call than a partial.
        return types.MethodType(machine.row_runner(len(self.outputs)), self._row_code)

    def row_kernel(self, rebuild: Callable[[], RowKernel]) -> RowKernel:
        """Return the program as a function for users' compiled code."""
        sizes = len(self._limits), len(self.outputs), self.registers
        return RowKernel(machine.exported_row, (self._row_code,), *sizes, rebuild)

    def _row_on_heap(self, code: Ints, values: tuple[float, ...]) -> Any:
        row, out = np.frombuffer(array.array("d", values)), np.empty((1, len(self.outputs)))
        if len(row) != len(self._limits):
            raise TypeError("wrong number of values")
        machine.rows_runner(1)(code, row[None], out, np.empty(self.registers))
        return tuple(out[0].tolist()) if out.size > 1 else out.item()
