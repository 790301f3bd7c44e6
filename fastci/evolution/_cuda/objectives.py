"""Objectives as `score(cells, point, arguments)`, where `point` is a thread's scratch for a copy."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types

from fastci._core.cuda.foreign import adopt, dtype_on_gpu, is_on_gpu
from fastci._core.cuda.kernels import device_function
from fastci._core.cuda.memory import upload
from fastci._core.cuda.translate import stands_in_for
from fastci._core.functions import NUMBERS, is_compiled, read_only, result_type, type_of_arguments
from fastci._core.lanes import convert, popcount
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels import problems
from fastci.evolution._kernels.genes import ONE
from fastci.evolution._problem import Problem
from fastci.evolution._spaces import Bits
from fastci.evolution._task import Task

Function = Callable[..., Any]


def _summed(term: Function) -> Function:
    def total(x: Floats) -> float:
        result = convert(0, x)
        for value in x:
            result += term(value)
        return result

    return total


for _term, _total in problems.SUMS.items():
    stands_in_for(_total)(_summed(_term))


@stands_in_for(problems.griewank_product)
def _griewank_product(x: Floats) -> float:
    product = convert(1, x)
    for gene in range(len(x)):
        product *= problems.griewank_factor(x[gene], convert(gene + 1, x))
    return product


@stands_in_for(problems.sum_rosenbrock)
def _sum_rosenbrock(x: Floats) -> float:
    total = convert(0, x)
    for gene in range(len(x) - 1):
        total += problems.rosenbrock_term(x[gene], x[gene + 1])
    return total


@stands_in_for(problems.count_ones)
def _count_ones(cells: Array) -> int:
    total = 0
    for cell in cells:
        total += int(popcount(cell))
    return total


@device_function
def _as_it_is(cells: Array, point: Array) -> Array:
    return cells


@device_function
def _copied(cells: Array, point: Array) -> Array:
    for gene in range(len(point)):
        point[gene] = cells[gene]
    return point


@device_function
def _unpacked(cells: Array, point: Array) -> Array:
    for gene in range(len(point)):
        point[gene] = (cells[gene >> 6] >> np.uint64(gene & 63)) & ONE
    return point


@functools.lru_cache(maxsize=256)
def _scorer(function: Function, read: Function) -> Function:
    @device_function
    def score(cells: Array, point: Array, arguments: Any) -> float:
        return function(read(cells, point), *arguments)

    return score


class Objective(NamedTuple):
    """An objective that is ready for the GPU."""

    score: Function
    arguments: tuple[Any, ...]
    point_size: int  # 0 where it needs no scratch.
    point_dtype: np.dtype[Any]


def as_objective(task: Task) -> Objective:
    """Check `f` and `args`, and put the arrays among them on the GPU."""
    f, space = task.f, task.space
    if isinstance(f, Problem):
        if not f._domain.holds(space) or f._kernel not in problems.FORMULAS:
            raise ValueError(f"with device='cuda', f={f!r} does not work on a {type(space).__name__} space")
        return Objective(_scorer(problems.FORMULAS[f._kernel], _as_it_is), (), 0, task.dtype)
    if not is_compiled(f):
        raise TypeError(
            "with device='cuda', f must be one of problems, or compiled with fastci.jit or numba.njit, "
            f"got {f!r}"
        )
    dtype = np.dtype(np.uint8) if isinstance(space, Bits) else task.dtype
    likenesses = tuple(_likeness(value, f"args[{i}]") for i, value in enumerate(task.args))
    writes = _writes_to_point(f, dtype, likenesses)
    read = _unpacked if isinstance(space, Bits) else _copied if writes else _as_it_is
    return Objective(_scorer(f, read), _uploaded(task.args), space.size * (read is not _as_it_is), dtype)


def _likeness(value: Any, name: str) -> Any:
    """Return something on the host that has the type which `value` will have on the GPU."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_likeness(item, name) for item in value)
    if is_on_gpu(value):
        return np.empty((0,) * len(value.shape), dtype_on_gpu(value, name))
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc" and not np.ma.isMaskedArray(value):
        return np.empty((0,) * value.ndim, value.dtype)
    if isinstance(value, int | float | complex | np.number | np.bool_):
        return value
    raise TypeError(
        f"with device='cuda', {name} must be a number, a plain array of numbers or a tuple of those, "
        f"got {type(value).__name__}"
    )


def _uploaded(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_uploaded, value))
    return (
        adopt(value, "args")
        if is_on_gpu(value)
        else upload(value)
        if isinstance(value, np.ndarray)
        else value
    )


@functools.lru_cache(maxsize=256)
def _unrestricted(function: Any) -> Any:
    """The GPU compiles a function's source, whatever signatures it was given."""
    return numba.njit(function.py_func)


def _writes_to_point(f: Function, dtype: np.dtype[Any], args: tuple[Any, ...]) -> bool:
    """Find out by the CPU's compiler, which also explains plain mistakes better. Refuse writes to `args`."""

    def check(writable: bool, args: tuple[Any, ...]) -> None:
        point = types.Array(numba.from_dtype(dtype), 1, "A", readonly=not writable)
        result = result_type(_unrestricted(f), "f(x, *args)", (point, *type_of_arguments(args)))
        if not isinstance(result, NUMBERS):
            raise TypeError(f"f must return one number, got {result}")

    for writable in (False, True):
        try:
            check(writable, read_only(args))
        except TypeError:
            continue
        return writable
    check(True, args)
    raise TypeError("with device='cuda', f must not write to its args, which all threads share")
