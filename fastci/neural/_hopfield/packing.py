"""From weights and thresholds to the arrays that kernels take, in types that make every field exact.

Whole weights go into the narrowest integers that hold them and their sums. Any others are rounded to the last
bit of their neuron's total of absolute weights, so that float64 adds them without error. A net input that
lies within that rounding of the threshold then counts as a tie, which keeps 0.1 + 0.2 equal to 0.3.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastci._core.memory import aligned_zeros, round_up
from fastci._core.sparse import Csr
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._hopfield.fields import PATTERN_LANES, Dense, Hebbian
from fastci.neural._hopfield.states import BLOCK
from fastci.neural._hopfield.sweeps import Neurons
from fastci.neural._hopfield.weights import narrowest

Links = Dense | Hebbian | Csr
_FLOAT = np.finfo(np.float64)


class _Survey(NamedTuple):
    """The sum and number of each neuron's absolute weights; the largest of all; whether all are whole."""

    totals: Floats
    counts: Ints
    largest: float
    whole: bool

    def grid(self) -> Floats:
        """Return the power of two, for each neuron, whose multiples are exact up to twice its total."""
        return np.maximum(np.ldexp(_FLOAT.eps, np.frexp(self.totals)[1]), _FLOAT.smallest_subnormal)

    def dtypes(self, given: Any) -> tuple[Any, Any]:
        """Return the types of the weights and of the fields."""
        weights = narrowest(self.largest, np.int8, np.int16, np.int32)
        fields = narrowest(self.totals.max(), np.int16, np.int32)
        return (
            (weights, fields)
            if self.whole and weights and fields
            else (np.result_type(given, np.float32), np.float64)
        )


def _strips(matrix: Array) -> Iterator[tuple[int, slice, Array]]:
    """Yield each block's number, its neurons and their columns: temporaries stay small."""
    for block, first in enumerate(range(0, matrix.shape[1], BLOCK)):
        yield block, slice(first, first + BLOCK), matrix[:, first : first + BLOCK]


def _is_whole(values: Array) -> bool:
    return values.dtype.kind == "i" or bool((values == np.rint(values)).all())


def _checked(totals: Floats, counts: Ints, largest: float, whole: bool) -> _Survey:
    if not totals.sum() < _FLOAT.max / 4:
        raise ValueError("weights are too large: their sum overflows")
    return _Survey(totals, counts, largest, whole and totals.max() < 2**51)


def _pack_dense(matrix: Array) -> tuple[Dense, _Survey, Floats]:
    size = len(matrix)
    totals = np.concatenate([np.abs(strip).sum(0, np.float64) for *_, strip in _strips(matrix)])
    whole = all(_is_whole(strip) for *_, strip in _strips(matrix))
    survey = _checked(totals, np.full(size, size), max(float(matrix.max()), -float(matrix.min())), whole)
    strips = aligned_zeros((-(-size // BLOCK), size, BLOCK), survey.dtypes(matrix.dtype)[0])
    grid = survey.grid()
    for block, own, strip in _strips(matrix):
        strips[block, :, : strip.shape[1]] = strip if survey.whole else np.rint(strip / grid[own]) * grid[own]
    return Dense(strips), survey, strips.sum(1, np.float64).ravel()[:size]


def _pack_sparse(matrix: Any) -> tuple[Csr, _Survey, Array]:
    size, values, columns = matrix.shape[0], matrix.data, matrix.indices.astype(np.int64)
    totals, counts = np.bincount(columns, np.abs(values), size), np.bincount(columns, minlength=size)
    survey = _checked(totals.astype(np.float64), counts, np.abs(values).max(initial=0), _is_whole(values))
    grid = survey.grid()[columns]
    values = (np.rint(values / grid) * grid).astype(survey.dtypes(values.dtype)[0])
    return Csr(matrix.indptr.astype(np.int64), columns, values), survey, np.bincount(columns, values, size)


def _levels(survey: _Survey, sums: Floats, thresholds: Floats, precision: float) -> tuple[Floats, Floats]:
    """Return the least field that ties with the threshold, and the least that beats it.

    The net input is twice the field, less the sum of the neuron's weights.
    """
    if survey.whole:
        thresholds = np.clip(thresholds, -survey.totals - 1, survey.totals + 1)  # To fit the fields' type.
        return np.ceil((np.ceil(thresholds) + sums) / 2), np.ceil((np.floor(thresholds) + 1 + sums) / 2)
    slack = (precision + (survey.counts + 2) * _FLOAT.eps) * survey.totals
    return (thresholds - slack + sums) / 2, np.nextafter((thresholds + slack + sums) / 2, np.inf)


def _padded(values: Floats, dtype: Any, filler: float) -> Array:
    out = aligned_zeros(round_up(len(values), BLOCK), dtype)
    out[: len(values)], out[len(values) :] = values, filler
    return out


def pack_network(matrix: Any, thresholds: Floats, keep_ties: bool, constant: float) -> tuple[Links, Neurons]:
    """Return the kernels' form of a checked matrix, dense or sparse."""
    with np.errstate(over="ignore", under="ignore"):
        links, survey, sums = _pack_dense(matrix) if isinstance(matrix, np.ndarray) else _pack_sparse(matrix)
        precision = np.finfo(np.result_type(matrix.dtype, np.float32)).eps
        tie, above = _levels(survey, sums, thresholds, float(precision))
    dtype = survey.dtypes(matrix.dtype)[1]
    rise, fall = _padded(above if keep_ties else tie, dtype, 1), _padded(tie, dtype, 1)
    offsets = _padded(thresholds + sums / 2, np.float64, 0)
    levels = _padded((thresholds + sums) / 2, np.float64, np.inf)
    reach = np.inf if dtype is np.float64 else float(np.iinfo(dtype).max)
    return links, Neurons(rise, fall, offsets, levels, reach, len(thresholds), constant)


def with_patterns(links: Links, neurons: Neurons, bits: Array) -> Links:
    """Add the patterns' bits to dense integer weights, if fields are quicker to compute through them."""
    count, size = len(bits), neurons.size
    if not isinstance(links, Dense) or neurons.rise.dtype.kind != "i" or 2 * count > size:
        return links
    words = aligned_zeros((len(links.strips), round_up(count, PATTERN_LANES)), np.uint64)
    words[:, :count] = bits.T
    return Hebbian(links.strips, words, count, size)


def _are_long(count: int, size: int) -> bool:
    """Tell whether, with so many weights, adding dense rows is quicker than walking along sparse ones."""
    return count > size * (32 + size / 16)


def long_rows(links: Links, neurons: Neurons) -> Links:
    """Return sparse weights as dense ones, if annealing is then quicker and they take few times the room."""
    size = neurons.size
    if not isinstance(links, Csr) or not _are_long(len(links.values), size):
        return links
    starts, columns, values = links
    if size * size * values.itemsize > 4 * (columns.nbytes + values.nbytes):
        return links
    strips = aligned_zeros((-(-size // BLOCK), size, BLOCK), values.dtype)
    strips[columns // BLOCK, np.arange(size).repeat(np.diff(starts)), columns % BLOCK] = values
    return Dense(strips)


def short_rows(links: Links, neurons: Neurons) -> Csr | None:
    """Return the weights as replicas read them fastest, or None if adding whole dense rows is quicker."""
    size = neurons.size
    if isinstance(links, Csr):
        starts, columns, values = links
    elif _are_long(int(np.count_nonzero(links.strips)), size):
        return None
    else:
        rows, blocks, lanes = np.nonzero(links.strips.transpose(1, 0, 2))
        starts, columns = np.searchsorted(rows, np.arange(size + 1)), blocks * BLOCK + lanes
        values = links.strips[blocks, rows, lanes]
    return Csr(
        starts, columns.astype(narrowest(size, np.uint32, np.int64)), values.astype(neurons.rise.dtype)
    )
