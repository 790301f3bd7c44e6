"""The nearest units to each row, exactly.

Rough scores rule out nearly all units. Those within the bound of rounding error from the best score, which is
mostly just one, are then measured directly in float64. So cancellation can cost time, but never the answer.
For few rows or few units the scores would cost more than they save, and all units are measured.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    bitcast,
    convert,
    load,
    load_first,
    mask_bits,
    maximum,
    min_lane,
    minimum,
    put,
    store,
    sum_lanes,
    trailing_zeros,
    where,
    zeros,
)
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints, Lanes
from fastci.neural._som.abreast import ROWS, find_abreast
from fastci.neural._som.frame import LARGEST_VALUE, Frame, largest_magnitude, scale_for
from fastci.neural._som.screen import SCAN, STEPS, TILE_ROWS, Screen, add_unit, blank_screen, margin, score

_LANES = 8  # Vectors of features are padded to a multiple of this, with zeros.
_CHUNK_ROWS, _CHUNK_BYTES = 8, 1 << 24
_ROUNDER = 1.5 * 2.0**52  # A sum with this has the other term, rounded, in its low bits.
_FEW_ROWS, _FEW_UNITS = 4, 4
_SMALL_MAP = 400  # Up to this cost of a row, `find_abreast` is quicker.
_ABREAST = 4  # The units that are measured together.


class Codebook(NamedTuple):
    """The weights as they are, and their screen within `frame`, which may be of no units."""

    weights: Floats
    frame: Frame
    screen: Screen


class Chunk(NamedTuple):
    """One thread's rows: in float64 as they are, and within the frame for the screen.

    `close` lists the units that are to be measured. At first those are all.
    """

    rows: Floats
    pairs: Ints
    steps: Floats
    lengths: Floats
    scores: Floats
    close: Ints


class Nearest(NamedTuple):
    """For each row, its nearest units in order, and its distance from the first."""

    units: Ints
    distances: Floats


@helper
def _gaps(row: Floats, first: int, others: Floats, start: int, scale: float) -> Lanes:
    return (load(row, first, _LANES) - load(others, start + first, _LANES)) * scale


@helper
def squared_distance(row: Floats, others: Floats, index: int, scale: float) -> float:
    total = zeros(row, _LANES)
    for first in range(0, len(row), _LANES):
        gaps = _gaps(row, first, others, index * len(row), scale)
        total += gaps * gaps
    return sum_lanes(total)


@helper
def _features(table: Floats, row: int, first: int, count: int) -> Lanes:
    return convert(load_first(table, row * table.shape[1] + first, _LANES, count), np.float64)


@helper
def _take_row(X: Floats, source: int, row: Floats) -> None:
    last = (X.shape[1] - 1) // _LANES * _LANES
    for first in range(0, last, _LANES):
        store(row, first, _features(X, source, first, _LANES))
    store(row, last, _features(X, source, last, X.shape[1] - last))


@helper
def _round_row(frame: Frame, chunk: Chunk, slot: int) -> float:
    """Turn a row into whole numbers, and return its length in the frame."""
    row = chunk.rows[slot]
    length = math.sqrt(squared_distance(row, frame.origin, 0, frame.scale))
    factor = STEPS / maximum(length, 1e-30)
    for first in range(0, len(row), _LANES):
        whole = bitcast(_gaps(row, first, frame.origin, 0, frame.scale) * factor + _ROUNDER, np.int64)
        store(chunk.pairs, (slot * len(row) + first) // 2, bitcast(convert(whole, np.int16), np.int32))
    return length


@helper
def _list_close(screen: Screen, chunk: Chunk, slot: int, units: int, for_winner: bool) -> int:
    """List the units that a row's scores do not rule out, and return their number."""
    scores, length, count = chunk.scores[slot], at(chunk.lengths, slot), 0
    least = load(scores, 0, SCAN)
    for first in range(SCAN, units, SCAN):
        least = minimum(load(scores, first, SCAN), least)
    # The scores of a row that is absurdly far away overflow, and then rule out nothing.
    limit = min_lane(least) + margin(screen, length, for_winner) if length < 1e30 else np.inf
    for first in range(0, units, SCAN):
        close = ~mask_bits(load(scores, first, SCAN) > limit)
        while close:
            unit = first + trailing_zeros(close)
            put(chunk.close, count, unit)
            close &= close - np.uint64(1)
            count += unit < units
    return count


@helper
def _add_squares(sums: Any, book: Codebook, row: Floats, units: Any, first: int, count: int) -> Any:
    """Add `count` features to the sums of four units, as `squared_distance` does."""
    x, scale = load(row, first, _LANES), book.frame.scale
    a = (x - _features(book.weights, units[0], first, count)) * scale
    b = (x - _features(book.weights, units[1], first, count)) * scale
    c = (x - _features(book.weights, units[2], first, count)) * scale
    d = (x - _features(book.weights, units[3], first, count)) * scale
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@helper
def _nearer(best: tuple[int, float], unit: int, squares: Lanes, taken: int) -> tuple[int, float]:
    distance = sum_lanes(squares) + (np.inf if unit == taken else 0.0)
    return where(distance < best[1], unit, best[0]), minimum(distance, best[1])


@helper
def _nearest(book: Codebook, row: Floats, close: Ints, count: int, taken: int) -> tuple[int, float]:
    """Return the first nearest listed unit other than `taken`, and its squared distance in the frame."""
    # From infinitely far away, all units are equally near.
    best, last, none = (int(taken == 0), np.inf), len(row) - _LANES, zeros(row, _LANES)
    for i in range(0, count, _ABREAST):
        j, k, end = minimum(i + 1, count - 1), minimum(i + 2, count - 1), minimum(i + 3, count - 1)
        units, sums = (at(close, i), at(close, j), at(close, k), at(close, end)), (none, none, none, none)
        for first in range(0, last, _LANES):
            sums = _add_squares(sums, book, row, units, first, _LANES)
        sums = _add_squares(sums, book, row, units, last, book.weights.shape[1] - last)
        best = _nearer(_nearer(best, units[0], sums[0], taken), units[1], sums[1], taken)
        best = _nearer(_nearer(best, units[2], sums[2], taken), units[3], sums[3], taken)
    return best


@kernel
def _find(
    start: int, stop: int, X: Floats, book: Codebook, out: Nearest, measures: bool, chunk: Chunk
) -> None:
    units, screened, ranks = len(book.weights), len(book.screen.pairs) > 0, out.units.shape[1]
    for first in range(start, stop, len(chunk.rows)):
        count = minimum(len(chunk.rows), stop - first)
        for slot in range(count):
            _take_row(X, first + slot, chunk.rows[slot])
        for slot in range(count if screened else 0):
            put(chunk.lengths, slot, _round_row(book.frame, chunk, slot))
            put(chunk.steps, slot, at(chunk.lengths, slot) / STEPS)
        score(book.screen, chunk.pairs, chunk.steps, count, chunk.scores)
        for slot in range(count):
            unit = -1
            for rank in range(ranks):
                listed = _list_close(book.screen, chunk, slot, units, rank == 0) if screened else units
                if listed == 1 and screened and not measures:
                    unit, squared = at(chunk.close, 0), 0.0
                else:
                    unit, squared = _nearest(book, chunk.rows[slot], chunk.close, listed, unit)
                put(out.units, (first + slot) * ranks + rank, unit)
                if screened:
                    put(chunk.scores[slot], unit, np.inf)
                if rank == 0:
                    put(out.distances, first + slot, math.sqrt(squared) / book.frame.scale)


@kernel
def _fill_screen(book: Codebook, chunk: Chunk) -> None:
    for unit in range(len(book.weights)):
        _take_row(book.weights, unit, chunk.rows[0])
        add_unit(book.screen, unit, chunk.pairs, _round_row(book.frame, chunk, 0))


@kernel
def _center(weights: Floats, origin: Floats, low: Floats, high: Floats) -> float:
    """Set `origin`, which starts as 0, to the mean of the units, and return the largest gap from it."""
    reach = 0.0
    for unit in range(len(weights)):
        for first in range(0, len(origin), _LANES):
            w = _features(weights, unit, first, weights.shape[1] - first)
            store(origin, first, load(origin, first, w) + w)
            store(low, first, minimum(load(low, first, w), w) if unit else w)
            store(high, first, maximum(load(high, first, w), w) if unit else w)
    for k in range(len(origin)):
        mean = at(origin, k) / len(weights)
        put(origin, k, mean)
        reach = maximum(reach, maximum(at(high, k) - mean, mean - at(low, k)))
    return reach


def _frame_of(weights: Floats, check: Callable[[], object] | None = None) -> Frame:
    origin, low, high = aligned_zeros((3, round_up(weights.shape[1], _LANES)))
    reach = _center(weights, origin, low, high)
    if check and not float(np.abs(origin).max()) + reach <= LARGEST_VALUE / 2:
        check()
    return Frame(origin, scale_for(reach))


def padded_frame(weights: Floats) -> tuple[Floats, Frame]:
    """Return the weights as `squared_distance` takes them, and a frame that holds them."""
    frame = _frame_of(for_kernel(weights))
    padded = aligned_zeros((len(weights), len(frame.origin)))
    padded[:, : weights.shape[1]] = weights
    return padded, frame


def _search(X: Floats, weights: Floats, frame: Frame, out: Nearest, measures: bool) -> None:
    units, features = weights.shape
    screened = len(X) > _FEW_ROWS and units > _FEW_UNITS
    book = Codebook(weights, frame, blank_screen(units if screened else 0, features))
    size, width = len(book.frame.origin), len(book.screen.steps)
    count = round_up(max(1, min(_CHUNK_ROWS, len(X), _CHUNK_BYTES // (4 * width + 10 * size))), TILE_ROWS)

    def scratch() -> Chunk:
        rows, pairs = aligned_zeros((count, size)), aligned_zeros((count, size // 2), np.int32)
        scores = aligned_zeros((count, width), np.float32)
        scores.fill(np.inf)
        return Chunk(rows, pairs, np.zeros(count, np.float32), np.empty(count), scores, np.arange(units + 1))

    if screened:
        _fill_screen(book, scratch())
    seconds = (size + 8) * (1e-11 * (width + 200) if screened else 1e-10 * (units + 4))
    run_rows(
        "winners", _find, len(X), X, book, out, measures, row_seconds=seconds, multiple=count, scratch=scratch
    )


def nearest(
    X: Floats,
    weights: Floats,
    ranks: int = 1,
    measures: bool = False,
    check: Callable[[], object] | None = None,
) -> Nearest:
    """Find each row's one or two nearest rows of `weights`. Of equally near ones, the first comes first.

    The distances count only if it `measures`. Weights that are not yet checked need a `check`, which is
    called only if one of them may be too large or not finite: that saves a pass over them.
    """
    weights, (units, features) = for_kernel(weights), weights.shape
    frame, out = _frame_of(weights, check), Nearest(np.empty((len(X), ranks), np.int64), np.empty(len(X)))
    if ranks == 1 and (cost := (units + 4) * (features + 2)) <= _SMALL_MAP:
        run_rows(
            "winners", find_abreast, len(X), X, for_kernel(weights, np.float64), frame.scale, *out,
            row_seconds=6e-11 * cost, multiple=ROWS, scratch=lambda: aligned_zeros((features, ROWS)),
        )  # fmt: skip
    else:
        _search(X, weights, frame, out, measures)
    # Looking for bad values only now saves a pass over the data that no thread could share.
    if len(overflowed := np.flatnonzero(np.isinf(out.distances))):
        largest_magnitude(X, "X")
        out.distances[overflowed] = np.hypot.reduce(X[overflowed] - weights[0], axis=1, initial=0)
    return out
