"""Running a program: the choice of numbers and lanes, and the buffers."""

import contextlib
import itertools
import math
import mmap
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from fastci._core.machine import VECTOR_BYTES
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.progress import SLICE_SECONDS, stop_if_abandoned
from fastci._core.threads import block_size, run_blocks, usable_threads
from fastci._core.typing import Floats, Ints
from fastci.bayes._codes import as_codes, rows_in_memory
from fastci.bayes._evidence import Cases
from fastci.bayes._tree import layout
from fastci.bayes._tree.arithmetic import PLAIN, WIDE, Arithmetic
from fastci.bayes._tree.layout import Program
from fastci.bayes._tree.likelihoods import NO_NUMBERS, NONE, Likelihoods
from fastci.bayes._tree.propagation import propagator

# Evidence less likely than this is done again in wide numbers. Above it, underflow changes no posterior by
# more than 1e-40.
LOG_FLOOR = math.log(1e-250)

VECTOR_LANES = VECTOR_BYTES // 8
CACHED_FLOATS = 2**16  # While the buffer is this small, four vectors of cases are 15% faster than two.
FEWEST_IN_LANES = 4  # Fewer cases are faster one by one.
KEPT_FLOATS = 6_000_000  # A thread keeps a buffer up to this size between calls.
ENTRY_SECONDS, ENTRY_SECONDS_IN_LANES = 3e-9, 5e-10
FRESH_FLOAT_SECONDS = 1e-8  # A visit to a new buffer can be this slow, and pauses must allow for it.
SHORT_SECONDS = 1e-3  # A shorter batch gains less from threads than their preparation costs.
TOUCHED_FLOATS = 2**20  # Several huge pages.


class _Kept(threading.local):
    buffer = np.empty(0)


_kept = _Kept()
_compiled: dict[int, Callable[..., bool]] = {}  # By the number of lanes.


class Selection(NamedTuple):
    """What a query asks for."""

    route: Ints  # The steps between the root and the targets.
    targets: Ints
    height: int  # The rows of the answers.
    work: Ints  # The entries and cells that have been visited at the end of each stage.

    def slices(self, visit_seconds: float) -> list[tuple[int, int]]:
        """Cut the stages into ranges that each take about `SLICE_SECONDS` at most."""
        if self.work[-1] * visit_seconds < SLICE_SECONDS:
            return [(0, len(self.work))]
        ticks = self.work * visit_seconds // SLICE_SECONDS
        return list(itertools.pairwise([0, *(np.flatnonzero(np.diff(ticks)) + 1).tolist(), len(ticks)]))


def check_answers(height: int, cases: int) -> None:
    """Raise if the answers cannot fit the host's memory."""
    check_memory(8 * height * cases, "the answer", "pass fewer cases or targets")


def floats_of_a_case(program: Program) -> int:
    """Return the size of one case's buffer, in plain numbers."""
    return program.cells + program.lag + len(program.variables) + 1


class Engine:
    """Answers queries by a program, with buffers of at most `max_bytes`, the program included.

    Attributes
    ----------
    program
    log_floor
        A case whose log evidence is below it needs wide numbers.
    case_floats
        The size of one case's buffer, in plain numbers.
    sliced_cells
        How many cells each case fills with slices.
    room
        How many floats all the buffers of a call may hold.
    """

    def __init__(self, program: Program, log_least: float, max_bytes: int) -> None:
        """`log_least` bounds the logarithm of any possible case's probability from below."""
        self.program = program
        self.log_floor = LOG_FLOOR if log_least < LOG_FLOOR else -math.inf
        self.case_floats = floats_of_a_case(program)
        self.sliced_cells = int(program.slices[:, layout.CELLS].sum())
        self.room = (max_bytes - program.nbytes) // 8
        self._is_large = (
            WIDE.floats * self.case_floats > KEPT_FLOATS
            or len(program.weights) * ENTRY_SECONDS > SLICE_SECONDS
        )

    def select(self, targets: Sequence[int]) -> Selection:
        """Return the selection of the variables `targets`."""
        steps, variables = self.program.steps, self.program.variables[list(targets)]
        on_route: set[int] = set()
        for step in variables[:, layout.READER].tolist():
            while step not in on_route:  # The root is its own parent.
                on_route.add(step)
                step = int(steps[step, layout.PARENT])
        route, height = np.array(sorted(on_route), np.int64), int(variables[:, layout.STATES].sum()) + 1
        return self.along(route)._replace(targets=np.array(targets, np.int64), height=height)

    def along(self, route: Ints) -> Selection:
        """Return the selection that distributes through the steps `route`, and has no targets."""
        steps, entries = self.program.steps, len(self.program.weights)
        visits = np.diff(steps[:, layout.FIRST_WEIGHT], append=entries) + steps[:, layout.INPUTS]
        return Selection(route, route[:0], 1, np.r_[visits[::-1], visits[route]].cumsum())

    def floor_with(self, likelihoods: Likelihoods) -> float:
        """Return `log_floor` for cases that have `likelihoods`, which can be as small as they like."""
        return LOG_FLOOR if likelihoods.arrays else self.log_floor

    def answer_one(
        self, codes: Ints, columns: Ints, selection: Selection, likelihoods: Likelihoods = NONE
    ) -> Floats:
        """Return the answers for a row of codes."""
        route, targets, height, work = selection
        if self._is_large:  # It needs a buffer that is not kept, or pauses.
            return self.answer(Cases(codes, columns), selection, likelihoods)[:, 0]
        out, buffer = np.empty(height), own_buffer(WIDE.floats * self.case_floats)
        (steps, variables, links, weights, slices, sliced, _, lag, _, log_scale) = self.program
        floor, weighted, given, scaled = self.log_floor, likelihoods.variables, NO_NUMBERS, NO_NUMBERS
        if likelihoods.arrays:
            given, scaled, logs = likelihoods.rows(0, 1)
            floor, log_scale = LOG_FLOOR, log_scale + logs[0]
        arguments = (
            0, len(work), steps, variables, links, weights, slices, sliced, lag, floor,
            route, targets, columns, codes, weighted, scaled, buffer, out, 1, 0,
        )  # fmt: skip
        if (_compiled.get(1) or _compile(1, arguments))(*arguments):
            query = route, targets, columns, codes, weighted, given, buffer, out, 1, 0
            propagator(WIDE, 1)(0, len(work), *self.program.wide, lag, -math.inf, *query)
        elif log_scale:
            out[-1] += log_scale
        return out

    def answer(self, cases: Cases, selection: Selection, likelihoods: Likelihoods = NONE) -> Floats:
        """Return the answers, with a column for each case."""
        rows, lanes = len(cases.cells), self._lanes(len(cases.cells))
        entries = len(self.program.weights) + self.sliced_cells + selection.height
        seconds = entries * (ENTRY_SECONDS_IN_LANES if lanes > 1 else ENTRY_SECONDS)
        is_short = max(rows, lanes) * seconds < SHORT_SECONDS and rows <= rows_in_memory(cases.cells)
        if (
            is_short
            and not likelihoods.arrays
            and (out := self._answer_short(cases, selection, lanes)) is not None
        ):
            return out
        check_answers(selection.height, rows)
        batch = _Batch(self, cases, selection, likelihoods, lanes)
        # A quarter as many blocks, as each holds the GIL a while.
        block = block_size(4 * rows, seconds, lanes)
        if usable_threads() == 1 and rows * seconds < SLICE_SECONDS / 10:
            block = rows
        run_blocks("cases", batch.answer, rows, block)
        return batch.out

    def _answer_short(self, cases: Cases, selection: Selection, lanes: int) -> Floats | None:
        """Return the answers by one call of the kernel, or None if some case needs wide numbers."""
        program, (route, targets, height, work), rows = self.program, selection, len(cases.cells)
        out, buffer = np.empty(height * rows), own_buffer(lanes * self.case_floats)
        arguments = (
            0, len(work), *program.plain, program.lag, self.log_floor, route, targets, cases.columns,
            as_codes(cases.cells), NONE.variables, NO_NUMBERS, buffer, out, rows, 0,
        )  # fmt: skip
        if (_compiled.get(lanes) or _compile(lanes, arguments))(*arguments):
            return None
        if program.log_scale:
            out[-rows:] += program.log_scale
        return out.reshape(height, rows)

    def _lanes(self, rows: int) -> int:
        """Return how many cases to answer at a time. The answers' bits do not depend on it."""
        lanes = VECTOR_LANES * (4 if 4 * VECTOR_LANES * self.case_floats <= CACHED_FLOATS else 2)
        return lanes if rows >= FEWEST_IN_LANES and lanes * self.case_floats <= self.room else 1


class Job(NamedTuple):
    """A call, in the terms of the engine that answers it."""

    engine: Engine
    cases: Cases
    selection: Selection
    likelihoods: Likelihoods

    def answer(self) -> Floats:
        return self.engine.answer(self.cases, self.selection, self.likelihoods)

    def take(self, rows: Ints) -> "Job":
        """Return the job of some of the cases."""
        arrays = [array if array.ndim == 1 else array[rows] for array in self.likelihoods.arrays]
        cases = Cases(self.cases.cells[rows], self.cases.columns)
        return self._replace(cases=cases, likelihoods=self.likelihoods._replace(arrays=arrays))


class _Batch:
    """What the threads of one call share."""

    def __init__(
        self, engine: Engine, cases: Cases, selection: Selection, likelihoods: Likelihoods, lanes: int
    ) -> None:
        self._engine, self._cases, self._selection, self._lanes = engine, cases, selection, lanes
        self._likelihoods = likelihoods
        self._floats = max(lanes, WIDE.floats) * engine.case_floats
        self._gate = threading.Semaphore(max(1, engine.room // self._floats))  # Threads wait for room.
        self._spare: list[Floats] = []
        self.out = _touched((selection.height, len(cases.cells)))

    def answer(self, start: int, stop: int) -> None:
        cells = self._cases.cells
        rows = round_up(min(rows_in_memory(cells), self._likelihoods.rows_in_memory()), self._lanes)
        with self._gate, self._buffer() as buffer:
            for first in range(start, stop, rows):
                self._answer_rows(as_codes(cells[first : min(first + rows, stop)]), buffer, first)

    @contextlib.contextmanager
    def _buffer(self) -> Iterator[Floats]:
        """Lend this thread's own buffer; or, if that would be too large to keep, a spare or a new one."""
        if self._floats <= KEPT_FLOATS:
            yield own_buffer(self._floats)
            return
        try:
            buffer = self._spare.pop()
        except IndexError:
            buffer = aligned_zeros(self._floats)
        yield buffer
        self._spare.append(buffer)

    def _answer_rows(self, codes: Ints, buffer: Floats, first: int) -> None:
        out, floor = self.out, self._engine.floor_with(self._likelihoods)
        given, scaled, logs = self._likelihoods.rows(first, first + len(codes))
        doubtful = self._propagate(PLAIN, self._lanes, floor, codes, scaled, buffer, out, first)
        log_evidence = out[-1, first : first + len(codes)]
        rows = np.flatnonzero(log_evidence < floor) if doubtful else None
        if self._likelihoods.arrays or self._engine.program.log_scale:
            log_evidence += self._engine.program.log_scale + logs
        if rows is not None:
            again, lanes = np.empty((len(out), len(rows))), min(self._lanes, VECTOR_LANES)
            self._propagate(WIDE, lanes, -math.inf, as_codes(codes[rows]), given[rows], buffer, again, 0)
            out[:, first + rows] = again

    def _propagate(
        self,
        arithmetic: Arithmetic,
        lanes: int,
        floor: float,
        codes: Ints,
        likelihoods: Floats,
        buffer: Floats,
        out: Floats,
        first: int,
    ) -> bool:
        program, selection, propagate = self._engine.program, self._selection, propagator(arithmetic, lanes)
        tree, weighted = program.wide if arithmetic is WIDE else program.plain, self._likelihoods.variables
        query = *tree, program.lag, floor, selection.route, selection.targets, self._cases.columns
        slices = selection.slices(FRESH_FLOAT_SECONDS * lanes * arithmetic.floats)
        doubtful = False
        for row in range(0, len(codes), rows := len(codes) if len(slices) == 1 else lanes):
            evidence = codes[row : row + rows], weighted, likelihoods[row : row + rows]
            for stages in slices:
                stop_if_abandoned()
                doubtful |= propagate(
                    *stages, *query, *evidence, buffer, out.ravel(), out.shape[1], first + row
                )
        return doubtful


def _compile(lanes: int, arguments: tuple[Any, ...]) -> Callable[..., bool]:
    """Keep the plain kernel for these types. They never change, which spares Numba looking at them."""
    kernel: Any = propagator(PLAIN, lanes)
    _compiled[lanes] = kernel.compile(tuple(map(numba.typeof, arguments)))
    return _compiled[lanes]


def _touched(shape: tuple[int, int]) -> Floats:
    """Return new memory whose pages the threads have had cleared, each its own share.

    Every block of cases writes to every row. Left to them, all threads would wait for the same huge pages.
    """
    flat = np.empty(math.prod(shape))
    if len(flat) > TOUCHED_FLOATS and usable_threads() > 1:
        run_blocks(
            "memory",
            lambda start, stop: flat[start : stop : mmap.PAGESIZE // 8].fill(0),
            len(flat),
            TOUCHED_FLOATS,
        )
    return flat.reshape(shape)


def own_buffer(floats: int) -> Floats:
    """Return the buffer that this thread keeps between calls, with at least so many floats."""
    if len(buffer := _kept.buffer) < floats:
        buffer = _kept.buffer = aligned_zeros(floats)
    return buffer
