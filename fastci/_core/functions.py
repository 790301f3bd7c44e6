"""Finding out what a user's compiled function takes and returns."""

import functools
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.core.errors import NumbaError
from numba.core.registry import CPUDispatcher

NUMBERS = types.Integer | types.Float | types.Boolean
_EMPTY = numba.typeof(())


def is_compiled(function: object) -> bool:
    """Return whether compiled code can call this: it is under `fastci.jit` or `numba.njit`."""
    return isinstance(function, CPUDispatcher) and bool(function.targetoptions.get("nopython"))


def is_parallel(function: Any) -> bool:
    """Return whether a function that has been compiled, or one that it calls, has `parallel=True`."""
    # Numba notes in each caller that its thread pool must be started.
    calls_one = any(compiled.reload_init for compiled in dict.values(function.overloads))
    return calls_one or bool(function.targetoptions.get("parallel"))


@functools.cache
def point_type(dtype: type) -> types.Type:
    return numba.from_dtype(dtype)[::1]


def type_of_arguments(args: tuple[Any, ...]) -> types.Type:
    """Return Numba's type of the tuple `args`."""
    for position, value in enumerate(args):
        try:
            numba.typeof(value)
        except (ValueError, NumbaError) as error:
            raise TypeError(
                f"args[{position}], of type {type(value).__name__}, cannot be passed to a compiled function"
            ) from error
    return numba.typeof(args) if args else _EMPTY


def is_plain(kind: types.Type) -> bool:
    """Return whether a type is made of numbers and arrays, and so is the same in every process."""
    if isinstance(kind, types.BaseAnonymousTuple):
        return all(map(is_plain, kind))
    return isinstance(kind, types.Number | types.Boolean | types.Array | types.NoneType)


def is_constant(kind: types.Type) -> bool:
    """Return whether compiled code cannot change a value of this type, so that threads may share it."""
    if isinstance(kind, types.BaseTuple):
        return all(map(is_constant, kind))
    if isinstance(kind, types.Array):
        return not kind.mutable
    return is_plain(kind) or isinstance(kind, types.UnicodeType | types.Dispatcher)


def read_only(value: Any) -> Any:
    """Return `value` with each array in it, or in its tuples, replaced by a read-only view."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value


@functools.lru_cache(maxsize=256)
def result_type(function: Any, call: str, parameters: tuple[types.Type, ...]) -> types.Type:
    """Compile `function` for these types, and return the type of its result. `call` shows how it is used."""
    try:
        function.typingctx.refresh()
        signature = function.typingctx.resolve_function_type(types.Dispatcher(function), parameters, {})
        if signature is None:
            raise TypeError("none of its signatures fits")
    except Exception as error:  # Numba's type checks fail with errors of many kinds.
        raise TypeError(
            f"{call} cannot be compiled for ({', '.join(map(str, parameters))}): {error}"
        ) from error
    return types.unliteral(signature.return_type)
