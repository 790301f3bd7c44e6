"""Turning kernels that count no references into few LLVM instructions.

Numba passes each variable, and an array at each subscript, through the stack. LLVM undoes that, but only
once the instructions have been built, printed and parsed. What is emitted here means the same.
"""

import collections
import operator
from typing import Any

from numba.core import analysis, cgutils, ir, ir_utils, lowering, types
from numba.cpython import builtins

from fastci._core.primitive import LanesType
from fastci._core.signatures import Typing

_SCALARS = (types.Number, types.Boolean, LanesType)


def _is_plain(function: Any, args: Any) -> bool:
    """Return whether a call is `int` of one real number, or `min` or `max` of two."""
    reals = all(isinstance(kind, types.Integer | types.Float) for kind in args)
    return reals and (getattr(function, "typing_key", None), len(args)) in ((int, 1), (min, 2), (max, 2))


class LowerTyping(Typing):
    """Goes with `Lower`, which emits plain calls in place. Numba would compile a function for each."""

    def resolve_function_type(self, function: Any, args: Any, keywords: Any) -> Any:
        if keywords or not _is_plain(function, args):
            return super().resolve_function_type(function, args, keywords)
        args = [types.unliteral(kind) for kind in args]
        truncates = len(args) == 1 and isinstance(args[0], types.Float)
        return (types.intp if truncates else self.unify_types(*args))(*args)


class Lower(lowering.Lower):
    def _find_singly_assigned_variable(self) -> None:
        """Keep a variable off the stack if its one assignment comes before each use, in whichever block."""
        blocks = self.func_ir.blocks
        places = collections.defaultdict(list)
        for label, block in blocks.items():
            for statement in block.find_insts(ir.Assign):
                places[statement.target.name].append(label)
        once = {name: labels[0] for name, labels in places.items() if len(labels) == 1}
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, used in analysis.compute_use_defs(blocks).usemap.items():
            for name in used & once.keys():
                if once[name] >= label or once[name] not in dominators[label]:  # Labels are lowered in order.
                    del once[name]
        self._singly_assigned_vars = set(once)
        self._blk_local_varmap: dict[str, Any] = {}

    def alloca_lltype(self, name: str, kind: Any, datamodel: Any = None) -> Any:
        return cgutils.alloca_once(self.builder, kind, name=name)  # Numba also measures it, for a debugger.

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """As Numba's, with a remembered signature. Powers have code of their own for constants."""
        kinds = self.fndesc.calltypes[expression].args
        if operation in (operator.pow, operator.ipow) or not all(isinstance(k, _SCALARS) for k in kinds):
            return super().lower_binop(result, expression, operation)
        typing = Typing(self.context.typing_context)
        function = typing.resolve_value_type(operation)
        signature = typing.resolve_function_type(function, kinds, {})
        operands = [self._cast_var(*pair) for pair in zip((expression.lhs, expression.rhs), kinds)]
        value = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._element(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        dtype = self.typeof(array.name).dtype
        return self.context.cast(self.builder, self.builder.load(address), dtype, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._element(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        return self.builder.store(self._cast_var(value, self.typeof(array.name).dtype), address)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "call" and len(expression.args) == 1 and self._callee(expression) is len:
            if type(self.typeof(expression.args[0].name)) is types.Array:
                return self.builder.extract_value(self._field(expression.args[0], "shape"), 0)
        elif expression.op == "getiter" and result == types.range_iter64_type:
            call = ir_utils.guard(ir_utils.get_definition, self.func_ir, expression.value)
            if self._callee(call) is range and len(call.args) < 3:
                return self._count_up(expression.value)
        return super().lower_expr(result, expression)

    def _lower_call_normal(self, function: Any, call: Any, signature: Any) -> Any:
        if not _is_plain(function, signature.args):
            return super()._lower_call_normal(function, call, signature)
        values = self.fold_call_args(function, signature, call.args, call.vararg, call.kws)
        if function.typing_key is int:
            return self.context.cast(self.builder, values[0], signature.args[0], signature.return_type)
        beats = operator.lt if function.typing_key is min else operator.gt
        return builtins.do_minmax(self.context, self.builder, signature.args, values, beats)

    def _callee(self, call: Any) -> Any:
        """Return what an expression calls, if that is a global and takes plain arguments."""
        if not isinstance(call, ir.Expr) or call.op != "call" or call.vararg or call.kws:
            return None
        function = ir_utils.guard(ir_utils.get_definition, self.func_ir, call.func)
        return function.value if isinstance(function, ir.Global) else None

    def _field(self, variable: Any, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(variable.name)]
        return model.get(self.builder, self.loadvar(variable.name), name)

    def _element(self, array: Any, index: Any) -> Any:
        """Return the address of one number in a C-ordered array, or None for any other subscript."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        several = isinstance(index_kind, types.BaseTuple)
        kinds = tuple(index_kind) if several else (index_kind,)
        if self.context.enable_boundscheck or not (
            type(kind) is types.Array
            and (kind.layout, kind.aligned, kind.ndim) == ("C", True, len(kinds))
            and isinstance(kind.dtype, types.Integer | types.Float)
            and all(isinstance(each, types.Integer) for each in kinds)
        ):
            return None
        given = self.loadvar(index.name)
        shape, positions = cgutils.unpack_tuple(builder, self._field(array, "shape")), []
        for value, each, size in zip(
            cgutils.unpack_tuple(builder, given) if several else [given], kinds, shape
        ):
            at = self.context.cast(builder, value, each, types.intp)
            if each.signed:
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, size), at)
            positions.append(at)
        data = self._field(array, "data")
        return cgutils.get_item_pointer2(self.context, builder, data, shape, None, "C", positions)

    def _count_up(self, bounds: Any) -> Any:
        """Return the iterator of a range whose step is 1."""
        builder, start, stop = self.builder, self._field(bounds, "start"), self._field(bounds, "stop")
        gap, zero = builder.sub(stop, start), start.type(0)
        count = builder.select(builder.icmp_signed(">", gap, zero), gap, zero)
        position, left = (cgutils.alloca_once_value(builder, value) for value in (start, count))
        return cgutils.make_anonymous_struct(builder, [position, stop, start.type(1), left])
