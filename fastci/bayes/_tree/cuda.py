"""Batches on the GPU: a thread answers one case, by the program and the helpers of the CPU.

All threads of a warp follow the same links, so they never part. Their buffers lie interleaved in a tile of
shape (cells, cases), which makes each access one stretch of memory. Threads share nothing and meet at no
barrier.
"""

import functools
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from fastci._core.checks import check_table
from fastci._core.cuda import foreign
from fastci._core.cuda.kernels import DeviceKernel, cuda, device_kernel
from fastci._core.cuda.memory import DeviceArray, empty, reshaped, rows_of, upload, upload_all
from fastci._core.cuda.rows import run_rows, spare_bytes
from fastci._core.cuda.translate import stands_in_for
from fastci._core.lanes import convert, put, store_first
from fastci._core.memory import round_up
from fastci._core.progress import SLICE_SECONDS
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._codes import as_codes, code_of, is_outside
from fastci.bayes._evidence import Cases, Codebook
from fastci.bayes._posteriors import Posteriors, Span
from fastci.bayes._tree.arithmetic import PLAIN, WIDE, Arithmetic, fetch_floats, keep_floats
from fastci.bayes._tree.engine import Engine, Job, Selection, check_answers
from fastci.bayes._tree.layout import Tree
from fastci.bayes._tree.likelihoods import NO_NUMBERS, Likelihoods
from fastci.bayes._tree.propagation import answer_writer, stage_runner

WARP, BLOCK = 32, 64  # Small blocks spread the few cases of a large tree over the whole card.
CHUNK = 2**18  # Cases under way at a time: about as many threads as the largest cards hold.

# Guesses that bound a launch: a thread waits for memory at each visit, and all share its bandwidth.
WAIT_SECONDS, TRAFFIC_SECONDS = 5e-7, 1.5e-11
SPEED = 16  # By that traffic, a card beside one core.


@stands_in_for(fetch_floats)
def _fetch(buffer: Floats, cell: int, like: float) -> float:
    return buffer[cell]


@stands_in_for(keep_floats)
def _keep(buffer: Floats, cell: int, x: float) -> None:
    buffer[cell] = x


@stands_in_for(store_first)
def _store_first(array: Array, offset: int, x: float, length: int) -> None:
    if length > 0:
        put(array, offset, x)


@device_kernel
def _find_outside(cells: Array, sizes: Ints, first: Ints) -> None:
    place = cuda.grid(1)
    if place < len(cells) and is_outside(
        code_of(convert(cells[place], np.float64)), sizes[place % len(sizes)]
    ):
        cuda.atomic.min(first, 0, place)


@device_kernel
def _read_cells(cells: Array, codes: Ints) -> None:
    """It spares the large kernel a compilation for each type of cell."""
    place = cuda.grid(1)
    if place < len(cells):
        codes[place] = code_of(convert(cells[place], np.float64))


@device_kernel
def _list_doubtful(answers: Floats, log_floor: float, rows: Ints, count: Ints) -> None:
    """The order of `rows` varies, which changes no case's answer."""
    row = cuda.grid(1)
    if row < len(answers) and answers[row, answers.shape[1] - 1] < log_floor:
        rows[cuda.atomic.add(count, 0, 1)] = row


@device_kernel
def _add_logs(answers: Floats, log_scale: float, logs: Floats) -> None:
    row = cuda.grid(1)
    if row < len(answers):
        answers[row, answers.shape[1] - 1] += log_scale + (logs[row] if len(logs) else 0.0)


@device_kernel
def _copy_columns(table: Floats, first: int, out: Floats) -> None:
    row, column = divmod(cuda.grid(1), out.shape[1])
    if row < len(out):
        out[row, column] = table[row, first + column]


@functools.cache
def _propagator(arithmetic: Arithmetic) -> DeviceKernel:
    floats, run_stages, write_answers = arithmetic.floats, stage_runner(arithmetic), answer_writer(arithmetic)
    is_retry = arithmetic is WIDE

    @device_kernel(max_threads=BLOCK)
    def propagate_cases(
        first: int, stop: int, tree: Tree, lag: int, query: tuple[Ints, ...], log_floor: float,
        first_case: int, count: int, tiles: Floats, codes: Ints, likelihoods: Floats, doubtful: Ints,
        out: Floats,
    ) -> None:  # fmt: skip
        """Run a range of stages for `count` rows of `codes`; in a retry, of those listed in `doubtful`."""
        steps, variables, (route, targets, columns, weighted), slot = tree[0], tree[1], query, cuda.grid(1)
        if slot < count:
            row = doubtful[first_case + slot] if is_retry else first_case + slot
            notes, zero = tiles[slot // tiles.shape[2], :, slot % tiles.shape[2]], np.float64(0)
            slopes = notes[len(variables) + 1 :]
            buffers = notes, slopes[lag * floats :], slopes
            evidence = codes, row, columns, weighted, likelihoods
            run_stages(first, stop, tree, route, log_floor, evidence, buffers, zero)
            if stop == len(steps) + len(route):
                write_answers(variables, targets, buffers, out, row * out.shape[1], 1, 1, zero)

    return propagate_cases


class _Batch:
    """Answers chunks of cases, as many at a time as there is room for."""

    def __init__(self, engine: Engine, selection: Selection, columns: Ints, likelihoods: Likelihoods) -> None:
        self._engine, self._selection, self._floor = engine, selection, engine.floor_with(likelihoods)
        program, query = engine.program, (selection.route, selection.targets, columns, likelihoods.variables)
        tree, self._query = upload_all((program.plain, query))
        wide_weights = tree[3] if program.wide_weights is program.weights else upload(program.wide_weights)
        self._trees = {PLAIN: tree, WIDE: (*tree[:3], wide_weights, *tree[4:])}
        self._no_likelihoods = upload_all((NO_NUMBERS, NO_NUMBERS, np.empty(0)))
        self._buffers = empty(0, np.float64)

    def answer(self, _: int, cells: DeviceArray, *arrays: DeviceArray) -> None:
        *likelihoods, out, codes, doubtful = arrays
        given, scaled, logs = likelihoods or self._no_likelihoods
        log_scale, count = self._engine.program.log_scale, 0
        _read_cells.each(cells.size, reshaped(cells, cells.size), reshaped(codes, codes.size))
        self._propagate(PLAIN, self._floor, len(out), codes, scaled, doubtful, out)
        if self._floor > -math.inf:
            _list_doubtful.each(len(out), out, self._floor, doubtful, found := upload(np.zeros(1, np.int64)))
            count = int(found.copy_to_host()[0])
        if likelihoods or log_scale:
            _add_logs.each(len(out), out, log_scale, logs)
        if count:
            self._propagate(WIDE, -math.inf, count, codes, given, doubtful, out)

    def _propagate(self, arithmetic: Arithmetic, floor: float, count: int, *arrays: DeviceArray) -> None:
        arguments = self._trees[arithmetic], self._engine.program.lag, self._query
        tiles = self._tiles(count, arithmetic.floats * self._engine.case_floats)
        for first in range(0, count, slots := len(tiles) * tiles.shape[2]):
            cases = min(slots, count - first)
            seconds = arithmetic.floats * max(WAIT_SECONDS, cases * TRAFFIC_SECONDS)
            for stages in self._selection.slices(seconds):
                _propagator(arithmetic).each(cases, *stages, *arguments, floor, first, cases, tiles, *arrays)

    def _tiles(self, cases: int, floats: int) -> DeviceArray:
        """Return buffers for as many of `cases` as fit, of shape (tiles, floats, cases of a tile)."""
        if not self._buffers.size:  # Only now, so that they take no room from the answers.
            wanted = min(round_up(cases, WARP) * floats, self._engine.room, spare_bytes() // 8)
            self._buffers = empty(max(wanted, WIDE.floats * self._engine.case_floats), np.float64)
        slots = len(self._buffers) // floats
        shape = max(1, slots // WARP), floats, min(slots, WARP)
        return reshaped(rows_of(self._buffers, 0, math.prod(shape)), *shape)


class DevicePosteriors(Posteriors):
    """Answers that stay on the GPU, in a table with a row for each case. Pickling brings them to the host."""

    __slots__ = ("_shown", "_table")

    def __init__(self, table: DeviceArray, spans: dict[str, Span], like: object) -> None:
        self._table, self._shown = table, foreign.hand_back(table, like)
        self._spans, self._labels = spans, None

    @property
    def log_evidence(self) -> Any:
        return self._take(self._table.shape[1] - 1, 1, len(self._table))

    def __getitem__(self, name: str) -> Any:
        rows, states = self._spans[name]
        return self._take(rows.start, len(states), len(self._table), len(states))

    def _take(self, first: int, count: int, *shape: int) -> Any:
        if self._shown is not self._table:  # CuPy and PyTorch have views.
            return self._shown[:, first : first + count].reshape(shape)
        out = empty((len(self._table), count), np.float64)
        _copy_columns.each(out.size, self._table, first, out)
        return reshaped(out, *shape)

    def _on_host(self) -> Floats:
        return self._table.copy_to_host().T


def encode(codebook: Codebook, cases: Any, hidden: Collection[str], lenient: bool) -> Cases:
    """Return checked cases, in a type that the GPU knows."""
    if not foreign.is_on_gpu(cases):
        batch = codebook.encode_batch(cases, hidden, lenient)
        known = batch.cells.dtype.isnative and batch.cells.dtype.char not in "eg"  # Half and long floats.
        return batch if known else batch._replace(cells=as_codes(batch.cells))
    cells: Any = foreign.adopt(cases, "cases")
    check_table(cells, "cases", n_columns=len(codebook.sizes))
    if not lenient:
        flat, first = reshaped(cells, cells.size), upload(np.array([cells.size], np.int64))
        _find_outside.each(cells.size, flat, upload(codebook.sizes), first)
        if (place := int(first.copy_to_host()[0])) < cells.size:
            codebook.refuse(rows_of(flat, place, place + 1).copy_to_host()[0], *divmod(place, cells.shape[1]))
    return Cases(cells, codebook.in_order)


def answer(job: Job, spans: dict[str, Span], like: object) -> Posteriors:
    """Return the answers, which stay on the GPU if the cases are there, in arrays of the kind of `like`."""
    engine, cases, selection, likelihoods = job
    if isinstance(cases.cells, np.ndarray):
        check_answers(selection.height, len(cases.cells))
    (table,) = run_rows(
        "cases",
        _Batch(engine, selection, cases.columns, likelihoods).answer,
        [cases.cells, *(likelihoods.rows(0, len(cases.cells)) if likelihoods.arrays else ())],
        [((selection.height,), np.float64)],
        row_seconds=SLICE_SECONDS / CHUNK,  # Launches are cut short by stages instead.
        scratch=[(cases.cells.shape[1:], np.int32), ((), np.int64)],
    )
    if isinstance(table, DeviceArray):
        return DevicePosteriors(table, spans, like)
    return Posteriors(table.T, spans, cases.labels)
