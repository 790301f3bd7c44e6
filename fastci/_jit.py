"""`fastci.jit`: Numba's `njit`, set up so that loops over elementary functions vectorise."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from numba.core.registry import CPUDispatcher

from fastci._core.checks import as_bool
from fastci._core.compiler import REORDER
from fastci._core.remainders import MaskingPipeline

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULTS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": REORDER,
    "forceinline": True,
}


class Jitted(CPUDispatcher):
    """A user's compiled function. The class names the pipeline, since pickling drops that argument."""

    def __init__(self, py_func: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, locals, targetoptions, pipeline_class=MaskingPipeline)

    def __repr__(self) -> str:
        return f"<fastci.jit of {self.py_func.__qualname__}>"


@overload
def jit(function: F, /, *, cache: bool = ..., **options: Any) -> F: ...
@overload
def jit(*, cache: bool = ..., **options: Any) -> Callable[[F], F]: ...
def jit(function: Any = None, /, *, cache: bool = False, **options: Any) -> Any:
    """Compile a function like `numba.njit`, with elementary functions that vectorise.

    exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, their three inverses, sinh, cosh and tanh are
    replaced, from `math` and from NumPy alike. They are within 4 ulp, with IEEE results for 0, negatives,
    overflow, infinity and NaN, except that sin, cos and tan give NaN past 1e12. Powers are left alone.

    Sums may be reordered, so use `njit` where the order matters. Division by zero gives infinity or NaN, as
    in NumPy. A function that this one calls needs the decorator too. Indexed loops vectorise best.

    Parameters
    ----------
    function : function
    cache : bool
        Keep the machine code in Numba's disk cache.
    **options
        Any other keywords of `numba.njit`, such as `boundscheck`.

    Examples
    --------
    >>> import math, numpy as np, fastci
    >>> @fastci.jit
    ... def ripple(x):
    ...     total = 0.0
    ...     for i in range(len(x)):
    ...         total += math.cos(x[i])
    ...     return total
    >>> round(ripple(np.zeros(30)), 9)
    30.0
    """
    if function is None:
        return functools.partial(jit, cache=cache, **options)
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise TypeError(f"jit takes a Python function, and infers its signature; got {function!r}")
    compiled = Jitted(function, options.pop("locals", None), {**_DEFAULTS, **options})
    if as_bool(cache, "cache"):
        compiled.enable_caching()
    return compiled
