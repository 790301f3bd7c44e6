"""Explicit SIMD for kernels: one value holds a fixed number of floats, integers or booleans.

Python's arithmetic, bit and comparison operators work lane by lane, as do `abs`, `math.sqrt`, `math.exp` and
the other elementary functions. A scalar beside lanes takes their type, so `x * 0.5` stays float32. `x[i]` is
one lane and `len(x)` their number. Products and sums may be fused. Most functions here take scalars too.

A `count` is a constant, the result of `lane_count`, or lanes of that length. LLVM spreads a value that is too
wide over several registers, so any count works on any processor, and a row of a tile is one value.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types

from fastci._core import elementary
from fastci._core.emit import INDEX, Value, broadcast, call, shuffle, type_suffix
from fastci._core.machine import VECTOR_BYTES
from fastci._core.primitive import LanesType, Site, Typed, define, primitive, require, scalar_of, with_scalar

Type: TypeAlias = types.Type


def _count(count: Type) -> int:
    require(isinstance(count, LanesType | types.IntegerLiteral), "the number of lanes must be a constant")
    return count.count if isinstance(count, LanesType) else count.literal_value


def dtype_of(source: Type) -> Type:
    """Return the scalar type of an array, of lanes, of a scalar, or of a class such as `np.float32`."""
    return types.unliteral(getattr(source, "dtype", source))


def _constant(number: int) -> Typed:
    return types.IntegerLiteral(number), lambda site: site.context.get_constant(types.intp, number)


def _common(*kinds: Type) -> Type:
    """Return the type in which operands meet: that of the lanes among them, or else the first one's."""
    lanes = {kind for kind in kinds if isinstance(kind, LanesType)}
    require(len(lanes) <= 1, f"lanes must agree in type and number, got {kinds}")
    common = lanes.pop() if lanes else types.unliteral(kinds[0])
    has_float = any(isinstance(scalar_of(kind), types.Float) for kind in kinds)
    require(isinstance(scalar_of(common), types.Float) == has_float, f"a float would be truncated in {kinds}")
    return common


# Making lanes


@primitive
def lane_count(source: Type, vectors: Type | None = None) -> Typed:
    """`lane_count(array_or_dtype, vectors=1)`: how many elements fill that many registers, as a constant."""
    return _constant(
        VECTOR_BYTES * 8 // dtype_of(source).bitwidth * (1 if vectors is None else _count(vectors))
    )


@primitive
def splat(value: Type, count: Type) -> Typed:
    """`splat(value, count)`: the scalar in each lane. Where `count` is lanes, it takes their type too."""
    kind = count if isinstance(count, LanesType) else LanesType(scalar_of(value), _count(count))
    return kind, lambda site: site.value(0, kind)


@primitive
def zeros(source: Type, count: Type) -> Typed:
    """`zeros(array_or_dtype, count)`: 0 in each lane."""
    kind = LanesType(dtype_of(source), _count(count))
    return kind, lambda site: site.llvm_type(kind)(None)


@primitive
def iota(source: Type, count: Type) -> Typed:
    """`iota(array_or_dtype, count)`: 0, 1, 2 and so on."""
    kind = LanesType(dtype_of(source), _count(count))
    return kind, lambda site: site.llvm_type(kind)(list(range(kind.count)))


@primitive
def part(x: Type, index: Type, count: Type) -> Typed:
    """`part(x, index, count)`: the piece `index`, a constant, of `x` cut into pieces of `count` lanes."""
    picks = list(range(_count(index) * _count(count), (_count(index) + 1) * _count(count)))
    require(picks[-1] < x.count, "the part lies beyond the last lane")
    return LanesType(x.dtype, len(picks)), lambda site: shuffle(site.builder, site.raw[0], site.raw[0], picks)


@primitive
def join(first: Type, second: Type) -> Typed:
    """`join(first, second)`: the lanes of both, end to end."""
    kind = LanesType(first.dtype, 2 * _common(first, second).count)
    return kind, lambda site: shuffle(site.builder, site.raw[0], site.raw[1], list(range(kind.count)))


@primitive
def interleave(first: Type, second: Type) -> Typed:
    """`interleave(first, second)`: the lanes of both, in turn. Repeated on halves, it transposes."""
    count = _common(first, second).count
    picks = [lane + side * count for lane in range(count) for side in (0, 1)]
    return LanesType(first.dtype, 2 * count), lambda site: shuffle(
        site.builder, site.raw[0], site.raw[1], picks
    )


# Memory. An offset counts elements from the start of a C-ordered array, whatever its shape.


def _array_lanes(array: Type, count: Type, writing: bool = False) -> LanesType:
    usable = isinstance(array, types.Array) and array.layout == "C" and array.dtype != types.boolean
    require(usable, f"expected a C-ordered array of numbers, got {array}")
    require(array.mutable or not writing, "cannot store into a read-only array")
    return LanesType(array.dtype, _count(count))


def _address(site: Site, length: Any, offset: ir.Value | None = None) -> ir.Value:
    """Return the address in argument 0 of `offset`, by default argument 1, checked if Numba checks bounds."""
    builder, model = site.builder, site.context.data_model_manager[site.kinds[0]]
    start = Value(builder, site.value(1, types.intp).raw if offset is None else offset, signed=True)
    if site.context.enable_boundscheck:
        size = start.wrap(model.get(builder, site.raw[0], "nitems"))
        outside = ((start < 0) | (start + length > size)) & (start.like(length) > 0)
        with cgutils.if_unlikely(builder, outside.raw):
            site.context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))
    return builder.gep(model.get(builder, site.raw[0], "data"), [start.raw])


def _pointer(site: Site, kind: LanesType, length: Any) -> ir.Value:
    return site.builder.bitcast(_address(site, length), site.llvm_type(kind).as_pointer())


def _masked_access(site: Site, kind: LanesType) -> tuple[str, ir.Value, ir.Value, ir.Value]:
    """Return the intrinsic's suffix, pointer, alignment and mask for as many lanes as argument 3 says."""
    length = site.value(3, types.intp).maximum(0).minimum(kind.count)
    limit = broadcast(site.builder, site.builder.trunc(length.raw, INDEX), kind.count)
    mask = site.builder.icmp_signed("<", limit.type(list(range(kind.count))), limit)
    suffix = f"{type_suffix(site.llvm_type(kind))}.p0"
    return suffix, _pointer(site, kind, length), INDEX(1), mask


@primitive
def load(array: Type, offset: Type, count: Type) -> Typed:
    """`load(array, offset, count)`: consecutive elements."""
    kind = _array_lanes(array, count)
    return kind, lambda site: site.builder.load(_pointer(site, kind, kind.count), align=1)


@primitive
def store(array: Type, offset: Type, x: Type) -> Typed:
    """`store(array, offset, x)`: write all the lanes."""
    require(_array_lanes(array, x, writing=True) == x, f"cannot store {x} in {array}")
    return types.none, lambda site: site.builder.store(site.raw[2], _pointer(site, x, x.count), align=1)


@primitive
def load_first(array: Type, offset: Type, count: Type, length: Type) -> Typed:
    """`load_first(array, offset, count, length)`: read at most `length` elements; other lanes are 0."""
    kind = _array_lanes(array, count)

    def emit(site: Site) -> ir.Value:
        (suffix, *access), vector = _masked_access(site, kind), site.llvm_type(kind)
        return call(site.builder, f"llvm.masked.load.{suffix}", vector, *access, vector(None))

    return kind, emit


@primitive
def store_first(array: Type, offset: Type, x: Type, length: Type) -> Typed:
    """`store_first(array, offset, x, length)`: write at most `length` lanes."""
    require(_array_lanes(array, x, writing=True) == x, f"cannot store {x} in {array}")

    def emit(site: Site) -> None:
        suffix, *access = _masked_access(site, x)
        call(site.builder, f"llvm.masked.store.{suffix}", ir.VoidType(), site.raw[2], *access)

    return types.none, emit


@primitive
def at(array: Type, offset: Type) -> Typed:
    """`at(array, offset)`: one element, with no test for a negative index; lanes of offsets gather."""
    dtype = _array_lanes(array, types.IntegerLiteral(1)).dtype

    def gather(site: Site) -> ir.Value:
        builder, result = site.builder, site.llvm_type(LanesType(dtype, offset.count))(ir.Undefined)
        for lane in map(INDEX, range(offset.count)):
            index = site.context.cast(
                builder, builder.extract_element(site.raw[1], lane), offset.dtype, types.intp
            )
            result = builder.insert_element(result, builder.load(_address(site, 1, index)), lane)
        return result

    if isinstance(offset, LanesType):
        return LanesType(dtype, offset.count), gather
    return dtype, lambda site: site.builder.load(_address(site, 1))


@primitive
def put(array: Type, offset: Type, value: Type) -> Typed:
    """`put(array, offset, value)`: write one element, with no test for a negative index."""
    dtype = _array_lanes(array, types.IntegerLiteral(1), writing=True).dtype
    return types.none, lambda site: site.builder.store(site.value(2, dtype).raw, _address(site, 1))


@primitive
def stack_array(source: Type, length: Type) -> Typed:
    """`stack_array(array_or_dtype, length)`: aligned, unset scratch that lasts until the function returns."""
    kind, size = types.Array(dtype_of(source), 1, "C"), _count(length)

    def emit(site: Site) -> ir.Value:
        context, builder, item = site.context, site.builder, kind.dtype.bitwidth // 8
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(kind.dtype), size)
        data.align = 64
        array, intp = (
            context.make_array(kind)(context, builder),
            functools.partial(context.get_constant, types.intp),
        )
        context.populate_array(
            array, data=data, shape=[intp(size)], strides=[intp(item)], itemsize=intp(item), meminfo=None
        )
        return array._getvalue()

    return kind, emit


# Lane by lane


def _elementwise(apply: Callable[..., Value], result: Type | None = None) -> Callable[..., Typed]:
    def rule(*operands: Type) -> Typed:
        kind = _common(*operands)
        emit = lambda site: apply(*(site.value(i, kind) for i in range(len(operands))))  # noqa: E731
        return kind if result is None else with_scalar(kind, result), emit

    return rule


@primitive
def where(mask: Type, if_true: Type, if_false: Type) -> Typed:
    """`where(mask, if_true, if_false)`: choose without a branch."""
    kind = _common(if_true, if_false)
    if isinstance(mask, LanesType):
        kind = _common(with_scalar(mask, scalar_of(kind)), kind)
    require(scalar_of(mask) == types.boolean, f"expected a mask, got {mask}")
    return kind, lambda site: site.value(0).select(site.value(1, kind), site.value(2, kind))


@primitive
def minimum(a: Type, b: Type) -> Typed:
    """`minimum(a, b)`: the smaller, or `b` if either is NaN."""
    return _elementwise(Value.minimum)(a, b)


@primitive
def maximum(a: Type, b: Type) -> Typed:
    """`maximum(a, b)`: the larger, or `b` if either is NaN."""
    return _elementwise(Value.maximum)(a, b)


@primitive
def popcount(x: Type) -> Typed:
    """`popcount(x)`: the number of set bits, in the type of `x`."""
    return _elementwise(lambda value: value.intrinsic("ctpop"))(x)


@primitive
def trailing_zeros(x: Type) -> Typed:
    """`trailing_zeros(x)`: the position of a scalar's lowest set bit, or its width if it is 0."""

    def emit(site: Site) -> ir.Value:
        return site.context.cast(
            site.builder, site.builder.cttz(site.raw[0], cgutils.false_bit), x, types.intp
        )

    return types.intp, emit


def _elementary(name: str) -> Callable[[Type], Typed]:
    def apply(x: Value) -> Value:
        return x.wrap(x.builder.call(elementary.definition(x.builder.module, name, x.raw.type), [x.raw]))

    def rule(x: Type) -> Typed:
        require(isinstance(scalar_of(x), types.Float), f"{name} needs floats, got {x}")
        return _elementwise(apply)(x)

    return rule


@primitive
def exp_clamped(x: Type) -> Typed:
    """`exp_clamped(x)`: a quicker `exp` that stays within the normal numbers, so never 0 or infinite."""
    return _elementary("exp_clamped")(x)


@primitive
def log_normal(x: Type) -> Typed:
    """`log_normal(x)`: a quicker `log`, for positive, finite, normal numbers only."""
    return _elementary("log_normal")(x)


@primitive
def convert(x: Type, target: Type) -> Typed:
    """`convert(x, array_or_dtype)`: the same numbers in another type. Floats must fit the integer type."""
    old, new = scalar_of(x), dtype_of(target)
    kind, signed = with_scalar(x, new), getattr(old, "signed", False)
    if isinstance(old, types.Float) and isinstance(new, types.Float):
        how = "fpext" if new.bitwidth > old.bitwidth else "fptrunc"
    elif isinstance(old, types.Float):
        how = "fptosi" if new.signed else "fptoui"
    elif isinstance(new, types.Float):
        how = "sitofp" if signed else "uitofp"
    else:
        how = "trunc" if new.bitwidth < getattr(old, "bitwidth", 1) else "sext" if signed else "zext"
    return kind, lambda site: getattr(site.builder, how)(site.raw[0], site.llvm_type(kind))


@primitive
def bitcast(x: Type, target: Type) -> Typed:
    """`bitcast(x, array_or_dtype)`: the same bits as another type, in as many lanes as that makes."""
    new, bits = dtype_of(target), scalar_of(x).bitwidth * getattr(x, "count", 1)
    require(bits % new.bitwidth == 0, f"cannot view {x} as {new}")
    kind = LanesType(new, bits // new.bitwidth) if isinstance(x, LanesType) or bits > new.bitwidth else new
    return kind, lambda site: site.builder.bitcast(site.raw[0], site.llvm_type(kind))


# Across the lanes


def _fold(x: Type, combine: Callable[[Value, Value], Value]) -> Typed:
    """Combine the two halves until one lane is left: a fixed order on any processor."""
    require(x.count & (x.count - 1) == 0, "the number of lanes must be a power of two")

    def emit(site: Site) -> ir.Value:
        value, half = site.value(0), x.count
        while half := half // 2:
            halves = (
                shuffle(site.builder, value.raw, value.raw, list(range(s, s + half))) for s in (0, half)
            )
            value = combine(*map(value.wrap, halves))
        return site.builder.extract_element(value.raw, INDEX(0))

    return x.dtype, emit


@primitive
def sum_lanes(x: Type) -> Typed:
    """`sum_lanes(x)`: the sum of the lanes."""
    return _fold(x, operator.add)


@primitive
def min_lane(x: Type) -> Typed:
    """`min_lane(x)`: the smallest lane; NaN may be passed over."""
    return _fold(x, Value.minimum)


@primitive
def max_lane(x: Type) -> Typed:
    """`max_lane(x)`: the largest lane; NaN may be passed over."""
    return _fold(x, Value.maximum)


def _packed(site: Site) -> Value:
    return Value(site.builder, site.builder.bitcast(site.raw[0], ir.IntType(site.kinds[0].count)))


@primitive
def any_lane(mask: Type) -> Typed:
    """`any_lane(mask)`: whether some lane is true."""
    return types.boolean, lambda site: _packed(site).differs(0)


@primitive
def mask_bits(mask: Type) -> Typed:
    """`mask_bits(mask)`: a uint64 whose bit i is lane i."""
    require(mask.count <= 64, "at most 64 lanes fit in a word")
    return types.uint64, lambda site: site.builder.zext(_packed(site).raw, ir.IntType(64))


@primitive
def bits_mask(word: Type, count: Type) -> Typed:
    """`bits_mask(word, count)`: the mask whose lane i is bit i."""
    kind = LanesType(types.boolean, _count(count))
    require(kind.count <= 64, "at most 64 lanes fit in a word")

    def emit(site: Site) -> ir.Value:
        low = site.builder.trunc(site.value(0, types.uint64).raw, ir.IntType(kind.count))
        return site.builder.bitcast(low, site.llvm_type(kind))

    return kind, emit


def _define_operators() -> None:
    scalars = (types.Number, types.Boolean)
    pairs = [(LanesType, LanesType), *((LanesType, s) for s in scalars), *((s, LanesType) for s in scalars)]
    for name in ("add", "sub", "mul", "truediv", "and", "or", "xor", "lshift", "rshift"):
        plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
        define(plain, _elementwise(plain), *pairs)
        define(in_place, _elementwise(plain), *pairs)
    for compare in (operator.lt, operator.le, operator.gt, operator.ge):
        define(compare, _elementwise(compare, types.boolean), *pairs)
    define(operator.eq, _elementwise(Value.equals, types.boolean), *pairs)
    define(operator.ne, _elementwise(Value.differs, types.boolean), *pairs)
    for unary in (operator.neg, operator.invert, abs):
        define(unary, _elementwise(unary), (LanesType,))
    define(math.sqrt, _elementwise(lambda x: x.intrinsic("sqrt")), (LanesType,))
    for name in elementary.STANDARD:
        define(getattr(math, name), _elementary(name), (LanesType,))
    define(len, lambda x: _constant(x.count), (LanesType,))
    lane = lambda x, _: (x.dtype, lambda site: site.builder.extract_element(*site.raw))  # noqa: E731
    define(operator.getitem, lane, (LanesType, types.Integer))


_define_operators()
