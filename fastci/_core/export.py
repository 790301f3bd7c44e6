"""What `as_kernel()` returns: a model that users' compiled code calls on one row.

A family writes one cached kernel, and its `as_kernel` returns a `RowKernel` of it:

    @kernel
    def _row(model, x, out, scratch):
        weights, bias = model[0]
        ...

    RowKernel(_row, (weights, bias), n_inputs, n_outputs, scratch_floats, rebuild=self.as_kernel)

`model` points to the tuple, which holds arrays, numbers and tuples of them. `x`, `out` and `scratch` are this
call's own C-ordered float64 arrays of the stated lengths, and start on cache lines. `x` may hold any values,
and the other two hold rubbish. The kernel returns nothing, raises nothing, and puts NaN in `out` where it has
no answer.

All models share one Numba type, whose value is the address of a few fields. So a user's function that takes
one as an argument is compiled once for them all, and making one compiles nothing.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.typing.templates import signature
from numba.extending import NativeValue, models, overload_attribute, register_model, unbox

from fastci._core.calls import address_of, call
from fastci._core.checks import as_floats, for_kernel
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import stack_array
from fastci._core.memory import CACHE_LINE, aligned_zeros, round_up
from fastci._core.primitive import Site, Typed, primitive
from fastci._core.typing import Array, Floats

_ENTRY, _MODEL, _INPUTS, _OUTPUTS, _OUT_START, _SCRATCH_START, _FLOATS = range(7)
_LINE = CACHE_LINE // 8
_STACK_FLOATS = 8192  # A model that needs more room takes it from the heap, on each call.
_ROW, _FIELDS = types.Array(types.float64, 1, "C"), types.CPointer(types.int64)

_compiled_in: list["RowKernel"] = []  # Numba never frees machine code, so what that refers to stays too.


@primitive
def _write_to(block: types.Array, value: types.Type) -> Typed:
    """Copy a value's machine form to an array, if it fits. Return its size in bytes."""

    def emit(site: Site) -> ir.Value:
        context, builder, form = site.context, site.builder, site.llvm_type(value)
        array = context.make_array(block)(context, builder, site.raw[0])
        size = context.get_constant(types.intp, context.get_abi_sizeof(form))
        with builder.if_then(builder.icmp_signed("<=", size, array.nitems)):
            builder.store(site.raw[1], builder.bitcast(array.data, form.as_pointer()))
        return size

    return types.intp, emit


@kernel
def _keep(block: Any, data: Any) -> int:
    return _write_to(block, data)


def pinned(data: tuple[Any, ...]) -> tuple[Array, types.Type]:
    """Return a block with a tuple's machine form, and the type of a pointer to it. The caller keeps both."""
    block = aligned_zeros(_keep(np.empty(0, np.uint8), data), np.uint8)
    _keep(block, data)
    return block, types.CPointer(numba.typeof(data))


@primitive
def as_pointer(address: types.Integer) -> Typed:
    """`as_pointer(address)`: what `call` passes for a pointer of any type."""
    return types.voidptr, lambda site: site.builder.inttoptr(site.raw[0], cgutils.voidptr_t)


@primitive
def _floats_at(address: types.Integer, length: types.Integer) -> Typed:
    def emit(site: Site) -> ir.Value:
        array, item = site.context.make_array(_ROW)(site.context, site.builder), cgutils.intp_t(8)
        data = site.builder.inttoptr(site.raw[0], ir.DoubleType().as_pointer())
        site.context.populate_array(
            array, data=data, shape=[site.raw[1]], strides=[item], itemsize=item, meminfo=None
        )
        return array._getvalue()

    return _ROW, emit


_malloc = types.ExternalFunction("malloc", types.intp(types.intp))
_free = types.ExternalFunction("free", types.void(types.intp))


@helper
def _answer(fields: Any, x: Any, out: Any, room: Floats) -> None:
    inputs, outputs = room[: len(x)], room[fields[_OUT_START] :][: len(out)]
    for i in range(len(x)):
        inputs[i] = x[i]
    scratch = room[fields[_SCRATCH_START] : fields[_FLOATS]]
    call(fields[_ENTRY], as_pointer(fields[_MODEL]), inputs, outputs, scratch)
    for i in range(len(out)):
        out[i] = outputs[i]


@kernel
def _run(fields: Any, x: Any, out: Any) -> None:
    """An exception would be lost inside `prange`, so NaN stands for a wrong length or too little memory."""
    room, block = stack_array(np.float64, _STACK_FLOATS), 0
    fits = len(x) == fields[_INPUTS] and len(out) == fields[_OUTPUTS]
    if fits and fields[_FLOATS] > _STACK_FLOATS:
        block = _malloc(8 * fields[_FLOATS] + CACHE_LINE)
        room, fits = _floats_at(block + -block % CACHE_LINE, fields[_FLOATS]), block != 0
    if fits:
        _answer(fields, x, out, room)
    else:
        for i in range(len(out)):
            out[i] = np.nan
    if block:
        _free(block)


class _RowKernelType(types.Callable):
    def __init__(self) -> None:
        super().__init__("fastci_kernel")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        if keywords or len(args) != 2:
            raise TypingError("a model's kernel takes two arguments by position, x and out")
        x, out = map(types.unliteral, args)
        is_row = isinstance(x, types.UniTuple) or (isinstance(x, types.Array) and x.ndim == 1)
        if not (is_row and isinstance(x.dtype, types.Float | types.Integer | types.Boolean)):
            raise TypingError(
                f"x must be a 1-D array of real numbers, or a tuple of one type of them, got {x}"
            )
        if not (
            isinstance(out, types.Array) and out.ndim == 1 and out.mutable and out.dtype in types.real_domain
        ):
            raise TypingError(f"out must be a writable 1-D array of floats, got {out}")
        return signature(types.none, x, out, recvr=self)

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, called: Any) -> type:
        return _RowKernelType


_TYPE = _RowKernelType()


@register_model(_RowKernelType)
class _RowKernelModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _RowKernelType) -> None:
        super().__init__(manager, kind, ir.IntType(64).as_pointer())


@lower_builtin(_RowKernelType, _RowKernelType, types.Any, types.Any)
def _lower_call(context: Any, builder: ir.IRBuilder, called: Any, args: Any) -> Any:
    runner = types.Dispatcher(_run)
    inner = runner.get_call_type(context.typing_context, (_FIELDS, *called.args[1:]), {})
    return context.get_function(runner, inner)(builder, args)


@lower_constant(_RowKernelType)
def _lower_global(context: Any, builder: ir.IRBuilder, kind: _RowKernelType, value: "RowKernel") -> Any:
    _compiled_in.append(value)
    address = context.add_dynamic_addr(builder, value._address, "fastci")  # Numba then caches nothing.
    return builder.bitcast(address, context.get_value_type(kind))


@unbox(_RowKernelType)
def _unbox(kind: _RowKernelType, value: Any, unboxer: Any) -> NativeValue:
    address = unboxer.pyapi.object_getattr_string(value, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(unboxer.builder.bitcast(pointer, unboxer.context.get_value_type(kind)))


@primitive
def _fields_of(model: _RowKernelType) -> Typed:
    return _FIELDS, lambda site: site.raw[0]


overload_attribute(_RowKernelType, "n_inputs")(lambda model: lambda model: _fields_of(model)[_INPUTS])
overload_attribute(_RowKernelType, "n_outputs")(lambda model: lambda model: _fields_of(model)[_OUTPUTS])


class RowKernel:
    """A model as a compiled `f(x, out)`, which writes the answer for the row `x` into the float array `out`.

    Call it from Python, or from `@njit` code, where any number of threads may share it. There, a wrong length
    fills `out` with NaN. Pass it as an argument, and the caller is compiled once for all models.
    """

    __slots__ = ("_address", "_fields", "_held", "_rebuild")
    _numba_type_ = _TYPE

    def __init__(
        self,
        row: Any,
        data: tuple[Any, ...],
        n_inputs: int,
        n_outputs: int,
        scratch_floats: int,
        rebuild: Callable[[], "RowKernel"],
    ) -> None:
        """Nothing may change the arrays in `data`. `rebuild` gets pickled, and makes an equal kernel."""
        block, pointer = pinned(data)
        entry = address_of(row, (pointer, _ROW, _ROW, _ROW))
        out_start = round_up(n_inputs, _LINE)
        scratch_start = out_start + round_up(n_outputs, _LINE)
        sizes = n_inputs, n_outputs, out_start, scratch_start, scratch_start + scratch_floats
        self._fields = np.array([entry, block.ctypes.data, *sizes], np.int64)
        self._address, self._held, self._rebuild = self._fields.ctypes.data, (row, data, block), rebuild

    @property
    def n_inputs(self) -> int:
        """The length of `x`."""
        return int(self._fields[_INPUTS])

    @property
    def n_outputs(self) -> int:
        """The length of `out`."""
        return int(self._fields[_OUTPUTS])

    def __call__(self, x: Any, out: Floats, /) -> None:
        row = as_floats(x, "x", finite=False)
        if not (isinstance(out, np.ndarray) and out.dtype.kind == "f" and out.flags.writeable):
            raise TypeError("out must be a writable NumPy array of floats")
        for name, array, length in ("x", row, self.n_inputs), ("out", out, self.n_outputs):
            if array.shape != (length,):
                raise ValueError(f"{name} must have the shape ({length},), got {array.shape}")
        _run(self._fields, for_kernel(row), answer := np.empty(len(out)))
        out[:] = answer

    def __reduce__(self) -> Any:
        return self._rebuild, ()

    def __repr__(self) -> str:
        return f"<compiled f(x, out) of {self.n_inputs} inputs and {self.n_outputs} outputs>"
