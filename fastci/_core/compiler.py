"""The two decorators that compile fastci: `kernel` for what Python calls, `helper` for what kernels call."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

import numpy as np
from numba.core import config, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack

from fastci._core.cache import KernelCache
from fastci._core.pipeline import KernelPipeline, LinkOnlyPipeline, ThinPipeline
from fastci._core.sources import digest, module_digest

F = TypeVar("F", bound=Callable[..., Any])

# Never `nnan` or `ninf`: they would remove the checks for NaN and infinity.
FUSE, REORDER = {"contract"}, {"contract", "reassoc"}

if config.DISABLE_JIT:
    raise ImportError("fastci's kernels run only compiled; unset NUMBA_DISABLE_JIT")

if hasattr(os, "register_at_fork"):  # A child forked during a compilation would wait for this lock for ever.
    _lock = global_compiler_lock._lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


class _Compiled(CPUDispatcher):
    pipeline: type[KernelPipeline] = KernelPipeline

    def __init__(self, function: Any, options: dict[str, Any], literals: bool) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=self.pipeline)
        self.literals = literals
        self.identity = _identity(function, options)
        if function.__closure__ and self.identity:  # Machine code is linked by name, so names must differ.
            function.__qualname__ += f"_{self.identity}"

    def get_call_template(self, args: Any, keywords: Any) -> Any:
        if not self.literals:  # Numba would compile a copy for each constant that is passed.
            args = tuple(map(types.unliteral, args))
            keywords = {name: types.unliteral(kind) for name, kind in dict(keywords).items()}
        template, signature, args, keywords = super().get_call_template(args, keywords)
        result, caller = self.overloads[tuple(args)].signature.return_type, ConfigStack.top_or_none()
        counted = self.targetctx.data_model_manager[result].contains_nrt_meminfo()
        if counted and caller is not None and caller.nrt and not self.targetoptions["_nrt"]:
            raise TypingError(f"{self.__name__} returns an array to a caller that would free it too early")
        return template, signature, args, keywords

    def __reduce__(self) -> Any:
        """Pickle by name, as functions do."""
        return self.__qualname__


class Kernel(_Compiled):
    """A function that releases the GIL and is cached on disk."""

    def __init__(self, function: Any, options: dict[str, Any], literals: bool = False) -> None:
        super().__init__(function, options, literals)
        if self.identity and (sources := module_digest(function.__module__)):
            self._cache = KernelCache(function.__module__, sources, self.identity)


class _ThinKernel(Kernel):
    pipeline = ThinPipeline


class Helper(_Compiled):
    """A function that exists only inside its callers. A call from Python goes to a twin kernel."""

    pipeline = LinkOnlyPipeline
    check: Callable[..., None] | None = None  # Gets the arguments of a call from Python.

    def __init__(self, function: Any, options: dict[str, Any], literals: bool) -> None:
        super().__init__(function, {**options, "no_cpython_wrapper": True}, literals)
        self._options = options

    @functools.cached_property
    def _twin(self) -> Kernel:
        return Kernel(self.py_func, self._options)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self.check:
            self.check(*args, **keywords)
        # Numba's dispatch takes every Python int for an int64, so words go in and come out as NumPy's.
        result = self._twin(*map(_as_word, args), **{name: _as_word(v) for name, v in keywords.items()})
        # An OrderedDict's own iteration hashes its keys, and makes a KeyError of Ctrl-C there.
        unsigned = all(
            each.signature.return_type == types.uint64 for each in dict.values(self._twin.overloads)
        )
        return np.uint64(result) if unsigned else result


def _as_word(value: Any) -> Any:
    return np.uint64(value) if isinstance(value, int) and value >= 2**63 else value


def _identity(function: Any, options: dict[str, Any]) -> str | None:
    """Hash all that a function's code depends on; None if that includes something from outside."""
    parts = [module_digest(function.__module__)]
    for cell in function.__closure__ or ():
        parts.append(_constant_identity(cell.cell_contents))
    settings = sorted((name, sorted(v) if isinstance(v, set) else v) for name, v in options.items())
    place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    return None if None in parts else digest(place, settings, parts)


def _constant_identity(value: object) -> str | None:
    if isinstance(value, _Compiled):
        return value.identity
    if isinstance(value, tuple):
        parts = [_constant_identity(item) for item in value]
        return None if None in parts else repr(parts)
    if isinstance(value, type):
        return repr(value) if value.__module__ == "numpy" else None
    return repr(value) if value is None or isinstance(value, int | float | str) else None


def _options(fuse: bool, reorder: bool, allocates: bool) -> dict[str, Any]:
    # All are stated, because a function takes what it leaves open from whichever caller compiles it first.
    return {
        "nopython": True,
        "nogil": True,
        "error_model": "numpy",
        "fastmath": REORDER if reorder else FUSE if fuse else False,
        "_nrt": allocates,
        "forceinline": False,
        "no_cfunc_wrapper": True,
    }


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(
    *, fuse: bool = ..., reorder: bool = ..., allocates: bool = ..., thin: bool = ..., gil: bool = ...
) -> Callable[[F], F]: ...
def kernel(
    function: Any = None,
    /,
    *,
    fuse: bool = False,
    reorder: bool = False,
    allocates: bool = False,
    thin: bool = False,
    gil: bool = False,
) -> Any:
    """Compile a function that Python calls. It checks no bounds, and divides by zero as NumPy does.

    A kernel made in a factory is cached too, if it closes over only numbers, strings, NumPy's scalar types,
    tuples, helpers and kernels.

    Parameters
    ----------
    fuse
        Let a product and a sum become one instruction.
    reorder
        Also let sums be reordered, so that reductions vectorise.
    allocates
        Allow new arrays and lists, at the cost of counting references to all arrays.
    thin
        It only calls other kernels, so they are not inlined and optimised again.
    gil
        Keep the GIL, to read Python's objects. Only for very short calls.
    """
    options = {**_options(fuse, reorder, allocates), "nogil": not gil}
    decorate = functools.partial(_ThinKernel if thin else Kernel, options=options)
    return decorate if function is None else decorate(function)


@overload
def helper(function: F, /) -> F: ...
@overload
def helper(
    *, fuse: bool = ..., reorder: bool = ..., allocates: bool = ..., inline: bool = ..., literals: bool = ...
) -> Callable[[F], F]: ...
def helper(
    function: Any = None,
    /,
    *,
    fuse: bool = False,
    reorder: bool = False,
    allocates: bool = False,
    inline: bool = True,
    literals: bool = False,
) -> Any:
    """Compile a function that kernels call. It keeps its own options, which are those of `kernel` and:

    Parameters
    ----------
    inline
        Copy it into each caller. If False, LLVM decides.
    literals
        Compile a copy for each constant argument, so that an argument can be a number of lanes.
    """
    options = {**_options(fuse, reorder, allocates), "forceinline": inline}
    decorate = functools.partial(Helper, options=options, literals=literals)
    return decorate if function is None else decorate(function)
