"""Counting cases: packing them for the kernels of `cells` and `crossing`, and dense tables of counts."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import kernel
from fastci._core.lanes import (
    load,
    load_first,
    mask_bits,
    put,
)
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.bayes._learning.cells import BIT_CELLS, BIT_STATES, WORDS, Cases, Cells, select
from fastci.bayes._learning.data import Data

MOST_REPEATS = 4  # Of the mean row.


@kernel
def _pack(start: int, stop: int, codes: Ints, sizes: Ints, firsts: Ints, bits: Ints) -> None:
    n, words = codes.shape[1], bits.shape[1]
    for variable in range(start, stop):
        if firsts[variable] < 0:
            continue
        first, size = firsts[variable] * words, sizes[variable]
        for word in range((n + 63) // 64):
            place, left = variable * n + 64 * word, min(n - 64 * word, 64)
            cells = load(codes, place, 64) if left == 64 else load_first(codes, place, 64, left)
            inside = ~np.uint64(0) >> np.uint64(64 - left)
            for state in range(size):
                put(bits, first + state * words + word, mask_bits(cells == state) & inside)


def _cases_of(data: Data) -> Cases:
    n = data.codes.shape[1]
    packed = np.where((data.sizes <= BIT_STATES) & (data.weights is None), data.sizes, 0)
    firsts = for_kernel(np.where(packed > 0, np.cumsum(packed) - packed, -1))
    bits = aligned_zeros((int(packed.sum()), round_up(-(-n // 64), WORDS)), np.uint64)
    run_rows("counting", _pack, len(firsts), data.codes, data.sizes, firsts, bits, row_seconds=1e-10 * n)
    weights = for_kernel(np.ones(n)) if data.weights is None else data.weights
    return Cases(data.codes, data.sizes, data.gaps, weights, firsts, for_kernel(bits))


def cases_of(data: Data) -> Cases:
    """Return `data` for kernels. It is packed once."""
    return data.once(_cases_of)


def unweighted(data: Data) -> Data:
    """Return the same counts with rows repeated in place of weights, if bits would count those sooner."""
    weights = data.weights
    if weights is None or data.total > MOST_REPEATS * len(weights) or (weights % 1).any():
        return data
    rows = np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    return Data(data.states, for_kernel(data.codes.take(rows, axis=1)))


def new_cells(cases: Cases) -> Cells:
    """Return scratch for one thread. Most of it is touched only by large families."""
    n, room = cases.codes.shape[1], max(2 * cases.codes.shape[1], 1 << 16)
    shape = (2 * (BIT_CELLS + 1) if len(cases.bits) else 0, cases.bits.shape[1])
    raw = np.empty(math.prod(shape) + WORDS, np.uint64)
    return Cells(
        starts=np.empty(room + 1, np.int64),
        totals=np.empty(room),
        places=np.empty(room, np.int64),
        table=np.empty(room),
        status=np.zeros(3, np.int64),
        bits=raw[-raw.ctypes.data // 8 % WORDS :][: math.prod(shape)].reshape(shape),
        keys=np.empty(n, np.int64),
        order=np.empty((2, n), np.int64),
        tally=np.empty(3 * room),
    )


@kernel
def _count_dense(
    start: int, stop: int, cases: Cases, firsts: Ints, axes: Ints, starts: Ints, out: Floats, cells: Cells
) -> None:
    for table in range(start, stop):
        groups = select(cases, axes[firsts[table] : firsts[table + 1]], cells)
        for cell in range(cells.starts[groups]):
            out[starts[table] + cells.places[cell]] = cells.totals[cell]


def count(data: Data, scopes: Iterable[Sequence[str]], max_bytes: int | None = None) -> list[Floats]:
    """Return a dense table of counts for each list of variables, from the cases that have all of them."""
    numbers = [[data.numbers[name] for name in scope] for scope in scopes]
    sizes = data.sizes.tolist()
    shapes = [[sizes[variable] for variable in scope] for scope in numbers]
    lengths = [math.prod(shape) for shape in shapes]
    check_memory(8 * sum(lengths), "a table of counts", "use fewer parents or states", max_bytes)
    firsts, axes = flat_scopes(numbers)
    starts, cases = np.cumsum([0, *lengths]), cases_of(data)
    out = np.zeros(starts[-1])
    over_cells(_count_dense, len(numbers), cases, firsts, axes, starts, out, passes=3)
    return [
        out[start : start + n].reshape(shape) for start, n, shape in zip(starts.tolist(), lengths, shapes)
    ]


def flat_scopes(scopes: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    """Return `firsts` and `axes`: scope `i` is `axes[firsts[i]:firsts[i + 1]]`."""
    axes = np.array([variable for scope in scopes for variable in scope], np.int64)
    return np.cumsum([0, *map(len, scopes)]), axes


def pass_seconds(cases: Cases) -> float:
    """Return a guess at the time of one `cross`."""
    return 1e-7 + cases.codes.shape[1] * (3e-11 if cases.firsts.min() >= 0 else 1e-9)


def over_cells(work: Any, jobs: int, cases: Cases, *args: Any, passes: float) -> None:
    """Run `work(start, stop, cases, *args, cells)` on the pool. A job takes about `passes` of `cross`."""
    seconds = passes * pass_seconds(cases)
    run_rows("counting", work, jobs, cases, *args, row_seconds=seconds, scratch=lambda: new_cells(cases))
