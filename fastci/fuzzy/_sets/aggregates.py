"""Aggregating the degrees along an axis."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_int, for_kernel
from fastci._core.memory import aligned_zeros
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.degrees import ROWS, compensated, ordered_sums
from fastci.fuzzy._sets.degrees import labelled, refuse_strays

_LONGEST_NETWORK = 128  # NumPy sorts longer rows as quickly.


def along(values: Any, axis: int, aggregate: Callable[[Floats], Floats]) -> Any:
    """Apply a function of a matrix's rows along an axis, and keep the other axis's labels."""
    table = labelled(values)
    array = as_floats(values if table is None else table, "values", finite=False)
    if array.ndim == 0:
        raise ValueError("values must be a list or an array, got one number")
    axis = as_int(axis, "axis", -array.ndim, array.ndim - 1) % array.ndim
    array = np.moveaxis(array, axis, -1)
    if array.shape[-1] == 0:
        raise ValueError("values is empty along the axis; an aggregate needs at least one")
    result = aggregate(for_kernel(array).reshape(-1, array.shape[-1])).reshape(array.shape[:-1])
    if table is not None and table.ndim == 2:
        import pandas as pd

        return pd.Series(result, table.axes[1 - axis])
    return result if result.ndim else float(result)


def _by_rows(run: Callable[..., None], X: Floats, *arguments: Any) -> None:
    run_rows(
        "aggregating",
        run,
        len(X),
        X,
        *arguments,
        row_seconds=2e-9 * X.shape[1],
        multiple=ROWS,
        scratch=lambda: aligned_zeros(ROWS * X.shape[1]),
    )


def gamma_of_rows(X: Floats, gamma: float) -> Floats:
    """Return the gamma operator of each row."""
    out, strayed = np.empty(len(X)), np.zeros(1, np.int64)
    _by_rows(compensated, X, gamma, out, strayed)
    if strayed[0]:
        refuse_strays(X, "values")
    return out


def owa_of_rows(X: Floats, weights: Floats) -> Floats:
    """Return the ordered weighted average of each row."""
    if len(weights) != X.shape[1]:
        raise ValueError(f"weights must have one number for each of {X.shape[1]} values, got {len(weights)}")
    out = np.empty(len(X))
    if len(weights) <= _LONGEST_NETWORK:
        _by_rows(ordered_sums, X, weights, _network(len(weights)), out)
        return out

    def sort(start: int, stop: int) -> None:
        with np.errstate(invalid="ignore"):
            out[start:stop] = np.einsum("ij,j", np.sort(X[start:stop]), weights[::-1].copy())

    run_rows("aggregating", sort, len(X), row_seconds=1e-8 * len(weights))
    return np.where(np.isinf(out), np.nan, out)


@functools.cache
def _network(n: int) -> Ints:
    """Return the pairs of places that Batcher's merge exchange compares."""
    pairs, top = [], 1 << max((n - 1).bit_length() - 1, 0)
    p = top
    while p:
        q, r, distance = top, 0, p
        while distance:
            pairs += [(i, i + distance) for i in range(n - distance) if i & p == r]
            distance, q, r = q - p, q >> 1, p
        p >>= 1
    return for_kernel(np.array(pairs, np.int64).ravel())
