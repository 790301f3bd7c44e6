"""How candidates lie in memory, and drawing them at random.

A candidate is a row of 64-bit cells: a float64 or an int64 for each gene, or 64 bits to a cell with the last
cell's spare bits 0. All are typed as uint64, so that one compiled loop serves every space.

Helpers of this package that take lanes or scalars alike serve the GPU too, where a gene may be a float32. So
their constants go through `convert`.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import types

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import GAMMA, mix, unit
from fastci._core.lanes import bits_mask, convert, iota, maximum, minimum, store_first
from fastci._core.primitive import Site, Typed, primitive
from fastci._core.typing import Array, Lanes, Word
from fastci.random import bits, integer, key, shuffle, uniform

# The same on every processor, so that neither the draws nor the order of sums depend on it.
LANES = 8
WIDE = 4 * LANES  # Long formulas wait on their own results, unless several vectors go through together.
ONE, ALL_ONES = np.uint64(1), np.uint64(2**64 - 1)


class Genome(NamedTuple):
    """A space as kernels see it. Only real and integer spaces have entries in `low` and `high`."""

    size: int
    gene_bits: int
    low: Array
    high: Array
    whole: Array  # The genes of a mixed space that hold whole numbers, in order.


CELLS, ROWS = types.uint64[::1], types.uint64[:, ::1]
FLOATS, INDICES = types.float64[::1], types.int64[::1]
GENOME = types.NamedTuple((types.int64, types.int64, CELLS, CELLS, INDICES), Genome)


@primitive
def view(cells: types.Type, target: types.Type) -> Typed:
    """`view(cells, dtype)`: the same memory and shape as another type, which is narrower only in 1-D.

    The view holds no reference, so it must not outlive `cells`.
    """
    kind = cells.copy(dtype=target.dtype)

    def emit(site: Site) -> ir.Value:
        context, builder = site.context, site.builder
        source = context.make_array(cells)(context, builder, site.raw[0])
        result = context.make_array(kind)(context, builder)
        item = context.get_constant(types.intp, kind.dtype.bitwidth // 8)
        context.populate_array(
            result,
            data=builder.bitcast(source.data, result.data.type),
            shape=source.shape,
            strides=builder.insert_value(source.strides, item, kind.ndim - 1),
            itemsize=item,
            meminfo=None,
        )
        return result._getvalue()

    return kind, emit


@helper
def count_from(start: int, lanes: Lanes) -> Lanes:
    """Return as many consecutive numbers as there are `lanes`, as uint64."""
    return iota(np.uint64, lanes) + start


@helper
def lane_bits(key: Word, counters: Lanes) -> Lanes:
    """Return `fastci.random.bits` of each counter."""
    return mix(counters * GAMMA + (key + GAMMA))


@helper
def unit_as(word: Word, like: Any) -> Lanes:
    """Return `unit` in the type of `like`. A float32 may be rounded up to 1."""
    return convert(unit(word), like)


@helper
def by_precision(like: Any, single: float, double: float) -> float:
    """Return the one of two constants that is meant for the type of `like`, in that type."""
    return convert(single if convert(1e-60, like) == 0 else double, like)


@helper
def clipped(x: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return minimum(maximum(x, low), high)


@helper(fuse=True)
def between(low: float, high: float, share: float) -> float:
    return minimum(low + (high - low) * share, high)


@helper
def random_cell(stream: Word, column: int, size: int) -> Word:
    """Draw one cell of a string of `size` bits."""
    return bits(stream, column) & (ALL_ONES >> np.uint64(max(64 * (column + 1) - size, 0)))


@helper
def copy_point(genes: Array, row: int, point: Array) -> None:
    """Write a candidate with one gene to a cell as users see it."""
    copy(genes[row], 0, view(point, np.uint64), 0, genes.shape[1])


@helper
def unpack_point(genes: Array, row: int, point: Array) -> None:
    """Write a candidate of packed bits as users see it."""
    for column in range(genes.shape[1]):
        unpacked = convert(bits_mask(genes[row, column], 64), np.uint8)
        store_first(point, 64 * column, unpacked, len(point) - 64 * column)


@kernel
def sample_reals(genes: Array, genome: Genome, seed: int) -> None:
    x, low, high = view(genes, np.float64), view(genome.low, np.float64), view(genome.high, np.float64)
    for row in range(len(x)):
        stream = key(seed, 0, 0, row)
        for gene in range(genome.size):
            x[row, gene] = between(low[gene], high[gene], uniform(stream, gene))
        for gene in genome.whole:
            x[row, gene] = min(
                low[gene] + int(uniform(stream, gene) * (high[gene] - low[gene] + 1)), high[gene]
            )


@kernel
def round_whole(genes: Array, genome: Genome, stream: Word) -> None:
    """Round each whole gene up with the chance of its fraction, so that a small step may still move it."""
    x = view(genes, np.float64)
    for row in range(len(x)):
        for gene in genome.whole:
            floor = np.floor(x[row, gene])
            x[row, gene] = floor + (uniform(stream, row * genome.size + gene) < x[row, gene] - floor)


@kernel
def sample_integers(genes: Array, genome: Genome, seed: int) -> None:
    x, low, high = view(genes, np.int64), view(genome.low, np.int64), view(genome.high, np.int64)
    for row in range(len(x)):
        stream = key(seed, 0, 0, row)
        for gene in range(genome.size):
            x[row, gene] = low[gene] + integer(stream, gene, high[gene] - low[gene] + 1)


@kernel
def sample_bits(genes: Array, genome: Genome, seed: int) -> None:
    for row in range(len(genes)):
        stream = key(seed, 0, 0, row)
        for column in range(genes.shape[1]):
            genes[row, column] = random_cell(stream, column, genome.size)


@kernel
def sample_permutations(genes: Array, genome: Genome, seed: int) -> None:
    for row in range(len(genes)):
        for gene in range(genome.size):
            genes[row, gene] = gene
        shuffle(key(seed, 0, 0, row), genes[row])
