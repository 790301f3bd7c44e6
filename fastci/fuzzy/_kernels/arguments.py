"""Checking a single call's arguments as they are unpacked: in Python that would cost as much as the call."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import NativeValue, models, register_model, unbox

from fastci._core.primitive import Site, Typed, primitive


class _Arguments(types.Opaque):
    """A Python tuple of any length, which a kernel that holds the GIL borrows from its caller."""


ARGUMENTS = _Arguments("arguments")
register_model(_Arguments)(models.OpaqueModel)


@unbox(_Arguments)
def _unbox(kind: _Arguments, values: Any, unboxer: Any) -> Any:
    return NativeValue(values)


@primitive
def unpack(values: types.Type, out: types.Array) -> Typed:
    """`unpack(values, out)`: fill `out`, or raise `TypeError` for another length or for what is no number."""

    def emit(site: Site) -> None:
        builder, python, given = site.builder, site.context.get_python_api(site.builder), site.raw[0]
        floats = site.context.make_array(out)(site.context, builder, site.raw[1])
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", python.tuple_size(given), floats.nitems)):
            python.err_set_string("PyExc_TypeError", "wrong number of values")
            site.context.call_conv.return_exc(builder)
        kind = ir.FunctionType(python.pyobj, [python.pyobj, python.py_ssize_t])
        item_of = cgutils.get_or_insert_function(builder.module, kind, "PyTuple_GetItem")
        with cgutils.for_range(builder, floats.nitems) as loop:
            number = python.float_as_double(builder.call(item_of, [given, loop.index]))
            builder.store(number, builder.gep(floats.data, [loop.index]))
            suspect = builder.fcmp_ordered("==", number, number.type(-1))
            with cgutils.if_unlikely(builder, suspect), cgutils.if_unlikely(builder, python.c_api_error()):
                site.context.call_conv.return_exc(builder)

    return types.none, emit
