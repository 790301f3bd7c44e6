"""Matrix products and transposes inside kernels, without the cost of a BLAS call.

Operands come from `matrix`, and their width is a whole number of cache lines on every processor. Each element
of a product is summed in the order of its terms, so its bits do not depend on how the work is cut.
"""

from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types

from fastci._core.compiler import helper
from fastci._core.emit import Value, broadcast, shuffle
from fastci._core.lanes import at, load, stack_array, store
from fastci._core.machine import VECTOR_BYTES
from fastci._core.memory import CACHE_LINE
from fastci._core.primitive import LanesType, Site, Typed, primitive, require
from fastci._core.typing import Array

Matrix: TypeAlias = tuple[Array, int, int]
Type: TypeAlias = types.Type

# A tile of sums stays in registers: WIDE_ROWS x WIDE_LINES, or TALL_ROWS by one line or two.
WIDE_ROWS, WIDE_LINES, TALL_ROWS = (4, 4, 8) if VECTOR_BYTES == CACHE_LINE else (6, 1, 6)
TERMS = 128  # The terms that are summed in one pass, so that a strip of `b` stays in the first cache.
# Rows that lie a multiple of so many bytes apart evict each other. Copying a strip pays from so many uses on.
CLASHING_BYTES, PANEL_USES = 2048, 24
_PANEL_LINES, _TILE_LINES = TERMS * WIDE_LINES, WIDE_ROWS * WIDE_LINES


def _line(array: Type, lines: int = 1) -> LanesType:
    return LanesType(array.dtype, lines * CACHE_LINE * 8 // array.dtype.bitwidth)


@primitive
def line_count(array: Type, lines: Type | None = None) -> Typed:
    """`line_count(array, lines=1)`: how many elements fill that many cache lines, as a constant."""
    count = _line(array, 1 if lines is None else lines.literal_value).count
    return types.IntegerLiteral(count), lambda site: site.context.get_constant(types.intp, count)


@primitive
def matrix(array: Type, offset: Type, stride: Type) -> Typed:
    """`matrix(array, offset, stride)`: rows that lie `stride` elements apart in a C-ordered array."""
    require(array.layout == "C", f"expected a C-ordered array, got {array}")
    kind = types.Tuple([array.copy(ndim=1), types.intp, types.intp])  # One type for all shapes.

    def emit(site: Site) -> ir.Value:
        context, builder = site.context, site.builder
        given, flat = (
            context.make_array(array)(context, builder, site.raw[0]),
            context.make_array(kind[0])(context, builder),
        )
        context.populate_array(
            flat,
            data=given.data,
            shape=[given.nitems],
            strides=[given.itemsize],
            itemsize=given.itemsize,
            meminfo=None,
        )
        numbers = (site.value(position, types.intp).raw for position in (1, 2))
        return context.make_tuple(builder, kind, [flat._getvalue(), *numbers])

    return kind, emit


class _Operand:
    """A matrix among the arguments of a primitive."""

    def __init__(self, site: Site, position: int, lines: int = 1) -> None:
        self.builder, kinds = site.builder, site.kinds[position]
        array, *numbers = cgutils.unpack_tuple(site.builder, site.raw[position])
        self.offset, self.stride = (Value(site.builder, raw, signed=True) for raw in numbers)
        self.data = site.context.make_array(kinds[0])(site.context, site.builder, array).data
        self.vector = site.llvm_type(_line(kinds[0], lines))

    def address(self, row: Any, column: Any) -> ir.Value:
        return self.builder.gep(self.data, [(self.offset + self.stride * row + column).raw])

    def _vector_address(self, row: Any, column: Any) -> ir.Value:
        return self.builder.bitcast(self.address(row, column), self.vector.as_pointer())

    def load(self, row: Any, column: Any = 0) -> Value:
        return Value(self.builder, self.builder.load(self._vector_address(row, column), align=1))

    def store(self, row: Any, value: ir.Value) -> None:
        self.builder.store(value, self._vector_address(row, 0), align=1)


@primitive
def _strip(height: Type, lines: Type, *sizes_and_matrices: Type) -> Typed:
    """`_strip(height, lines, rows, terms, a, step, b, addend, out)`: `multiply` for `lines` cache lines."""

    def emit(site: Site) -> None:
        builder, count = site.builder, height.literal_value
        n_rows, terms, step = (site.value(position, types.intp) for position in (2, 3, 5))
        a, b, addend, out = (_Operand(site, position, lines.literal_value) for position in (4, 6, 7, 8))
        sums = [cgutils.alloca_once(builder, out.vector) for _ in range(count)]
        bounds = n_rows.like(0).raw, n_rows.raw, n_rows.like(count).raw
        with cgutils.for_range_slice(builder, *bounds) as (top, _):
            # A short last tile repeats the last row, and so stores the same values again.
            rows = [(n_rows.wrap(top) + i).minimum(n_rows - 1) for i in range(count)]
            for row, total in zip(rows, sums):
                builder.store(addend.load(row).raw, total)
            with cgutils.for_range(builder, terms.raw) as loop:
                term = terms.wrap(loop.index)
                right = b.load(term)
                for row, total in zip(rows, sums):
                    left = broadcast(builder, builder.load(a.address(row, term * step)), out.vector.count)
                    builder.store((right.wrap(builder.load(total)) + right * right.wrap(left)).raw, total)
            for row, total in zip(rows, sums):
                out.store(row, builder.load(total))

    return types.none, emit


@helper
def _check_extent(m: Matrix, rows: int, last_column: int) -> None:
    """Read the corners, which compiles to nothing unless Numba checks bounds."""
    at(m[0], m[1])
    at(m[0], m[1] + (rows - 1) * m[2] + last_column)


@helper(inline=False)
def multiply(
    rows: int, width: int, terms: int, a: Matrix, step: int, b: Matrix, addend: Matrix, out: Matrix
) -> None:
    """Set `out` (rows x width) to `addend + a @ b`. All three sizes are positive.

    The elements of a row of `a` lie `step` apart, so swapping `step` with its stride transposes it. `addend`
    may be `out`, or have a stride of 0.
    """
    _check_extent(a, rows, (terms - 1) * step)
    _check_extent(b, terms, width - 1)
    _check_extent(addend, rows, width - 1)
    _check_extent(out, rows, width - 1)
    line, wide = line_count(out[0]), line_count(out[0], WIDE_LINES)
    panel = stack_array(out[0], line_count(out[0], _PANEL_LINES))
    copies = rows >= PANEL_USES and b[2] * panel.itemsize % CLASHING_BYTES == 0
    for first in range(0, terms, TERMS):
        count, column = min(TERMS, terms - first), 0
        left, start = (a[0], a[1] + first * step, a[2]), out if first else addend
        while column < width:
            right = b[0], b[1] + first * b[2] + column, b[2]
            before, after = (start[0], start[1] + column, start[2]), (out[0], out[1] + column, out[2])
            if width - column >= wide:
                if copies:
                    for term in range(count):
                        store(panel, term * wide, load(b[0], right[1] + term * b[2], wide))
                    right = panel, 0, wide
                _strip(WIDE_ROWS, WIDE_LINES, rows, count, left, step, right, before, after)
                column += wide
            elif WIDE_LINES > 1 and width - column >= 2 * line:
                _strip(TALL_ROWS, 2, rows, count, left, step, right, before, after)
                column += 2 * line
            elif WIDE_LINES > 1:
                _strip(TALL_ROWS, 1, rows, count, left, step, right, before, after)
                column += line


@helper
def multiply_few(
    rows: int, width: int, terms: int, a: Matrix, step: int, b: Matrix, addend: Matrix, out: Matrix
) -> None:
    """`multiply`, with one more shape of tile to compile, which is faster for a single long row."""
    long = line_count(out[0], _TILE_LINES)
    for column in range(0, width, long if rows == 1 else width):
        right, before = (b[0], b[1] + column, b[2]), (addend[0], addend[1] + column, addend[2])
        after = out[0], out[1] + column, out[2]
        if rows == 1 and width - column >= long:
            _check_extent(right, terms, long - 1)
            _strip(1, _TILE_LINES, 1, terms, a, step, right, before, after)
        else:
            multiply(rows, width - column, terms, a, step, right, before, after)


def _interleaved(first: Value, second: Value) -> list[Value]:
    """Return the lanes of both in turn, as two vectors."""
    count = first.raw.type.count
    picks = [lane + side * count for lane in range(count) for side in (0, 1)]
    halves = picks[:count], picks[count:]
    return [first.wrap(shuffle(first.builder, first.raw, second.raw, half)) for half in halves]


def _halves_paired(rows: list[Value]) -> list[list[Value]]:
    return [_interleaved(*pair) for pair in zip(rows, rows[len(rows) // 2 :])]


@primitive
def _transpose_square(source: Type, out: Type) -> Typed:
    def emit(site: Site) -> None:
        before, after = _Operand(site, 0), _Operand(site, 1)
        rows = [before.load(row) for row in range(before.vector.count)]
        for _ in range(len(rows).bit_length() - 1):
            rows = [half for pair in _halves_paired(rows) for half in pair]
        for row, value in enumerate(rows):
            after.store(row, value.raw)

    return types.none, emit


@helper
def transpose(rows: int, width: int, source: Matrix, out: Matrix) -> None:
    """Write the transpose of `source` (rows x width) to `out`. `rows` too is a whole number of lines."""
    _check_extent(source, rows, width - 1)
    _check_extent(out, width, rows - 1)
    for i in range(0, rows, line_count(out[0])):
        for j in range(0, width, line_count(out[0])):
            _transpose_square(
                (source[0], source[1] + i * source[2] + j, source[2]),
                (out[0], out[1] + j * out[2] + i, out[2]),
            )


@primitive
def _row_products(rows_of: Type, vector: Type, width: Type) -> Typed:
    def emit(site: Site) -> Value:
        builder, left, right, size = (
            site.builder,
            _Operand(site, 0),
            _Operand(site, 1),
            site.value(2, types.intp),
        )
        line, factor = left.vector.count, right.load(0)
        sums = [cgutils.alloca_once_value(builder, (left.load(row) * factor).raw) for row in range(line)]
        with cgutils.for_range_slice(builder, size.like(line).raw, size.raw, size.like(line).raw) as (
            column,
            _,
        ):
            factor = right.load(0, size.wrap(column))
            for row, total in enumerate(sums):
                product = left.load(row, size.wrap(column)) * factor
                builder.store((factor.wrap(builder.load(total)) + product).raw, total)
        rows = [factor.wrap(builder.load(total)) for total in sums]
        while len(rows) > 1:  # A transpose that adds as it goes.
            rows = [low + high for low, high in _halves_paired(rows)]
        return rows[0]

    return _line(rows_of[0]), emit


@helper
def row_products(a: Matrix, vector: Matrix, width: int) -> Any:
    """Return a cache line of lanes: the products of that many rows of `a` with the first of `vector`."""
    _check_extent(a, line_count(a[0]), width - 1)
    _check_extent(vector, 1, width - 1)
    return _row_products(a, vector, width)
