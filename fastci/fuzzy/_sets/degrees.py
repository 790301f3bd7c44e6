"""Sets on finite universes: arrays of degrees, with pandas' labels if they came with some."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from fastci._core.checks import as_floats, for_kernel
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.fuzzy._kernels.degrees import pairwise
from fastci.fuzzy._kernels.norms import Norm
from fastci.fuzzy._terms import FuzzySet, Term

Labeller = Callable[[Array], Any]


def labelled(value: Any) -> Any:
    """Return a Series or a DataFrame as it is, a mapping as a Series, and None for all else."""
    if isinstance(value, Mapping):
        import pandas as pd

        return pd.Series(dict(value), dtype=None if value else float)
    pandas = sys.modules.get("pandas")
    return value if pandas and isinstance(value, pandas.Series | pandas.DataFrame) else None


def _as_numbers(values: Any, name: str, *, finite: bool = False) -> Floats:
    first = values[0] if isinstance(values, list | tuple) and values else None
    if isinstance(first, FuzzySet):
        raise TypeError(f"{name} got a list of terms, where each term must be an argument of its own")
    if isinstance(values, FuzzySet):
        raise TypeError(f"{name} must be degrees, got {values!r:.80}; call it on some points")
    if isinstance(values, Term):
        raise TypeError(f"{name} must be degrees, or a term such as Triangle(0, 1, 2), got {values!r:.80}")
    return as_floats(values, name, finite=finite)


def refuse_strays(values: Floats, name: str) -> NoReturn:
    """Raise for the first value that lies outside [0, 1]."""
    raise ValueError(f"{name} must hold degrees from 0 to 1, got {values[(values < 0) | (values > 1)][0]}")


def as_degrees(values: Any, name: str, *, allow_nan: bool = True) -> Floats:
    """Return an array of numbers from 0 to 1."""
    table = labelled(values)
    degrees = _as_numbers(values if table is None else table, name, finite=not allow_nan)
    if np.fmin.reduce(degrees, None, initial=0) < 0 or np.fmax.reduce(degrees, None, initial=0) > 1:
        refuse_strays(degrees, name)
    return degrees


def aligned(operands: Sequence[Any], name: str) -> tuple[list[Floats], Labeller]:
    """Return arrays that broadcast, in the order of the first labels, and what gives a result its form."""
    tables = [labelled(operand) for operand in operands]
    first = next((table for table in tables if table is not None), None)
    arrays = [
        _as_numbers(operand if table is None else _ordered_as(first, table, name), name)
        for operand, table in zip(operands, tables)
    ]
    shapes = [array.shape for array in arrays]
    try:
        shape = np.broadcast_shapes(*set(shapes))
    except ValueError:
        shape = None
    if shape is None or (first is not None and shape != first.shape):
        raise ValueError(f"{name} must be on one universe, got the shapes {', '.join(map(str, shapes))}")
    check_memory(24 * math.prod(shape), f"a result of shape {shape}", "work on parts of it")

    def label(result: Array) -> Any:
        if first is None:
            return result if result.ndim else result.item()
        return type(first)(result, *first.axes, copy=False)

    return arrays, label


def _ordered_as(first: Any, table: Any, name: str) -> Any:
    if table.ndim != first.ndim:
        raise ValueError(f"{name} must be on one universe, got a Series and a DataFrame")
    for axis, (wanted, given) in enumerate(zip(first.axes, table.axes)):
        if not wanted.equals(given):
            unique = wanted.is_unique and given.is_unique
            if not (unique and len(wanted) == len(given) and wanted.isin(given).all()):
                raise ValueError(f"{name} must be on one universe, but their labels differ")
            table = table.reindex(wanted, axis=axis)
    return table


def connect(connective: Norm, a: Floats, b: Floats, name: str = "the sets") -> Floats:
    """Apply a connective element by element."""
    out, strayed = (
        np.empty(a.shape if a.shape == b.shape else np.broadcast(a, b).shape),
        np.zeros(1, np.int64),
    )
    x, y = (
        for_kernel(each if each.size in (1, out.size) else np.broadcast_to(each, out.shape)).ravel()
        for each in (a, b)
    )
    run_rows(
        "connecting degrees", pairwise(connective), out.size, x, y, out.ravel(), strayed, row_seconds=5e-10
    )
    if strayed[0]:
        refuse_strays(np.r_[x, y], name)
    return out
