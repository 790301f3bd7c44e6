"""Sets and relations on finite universes: arrays of degrees, their labels, and their products."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, for_kernel
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.products import (
    ROWS,
    STRETCH,
    TERMS,
    WIDTH,
    direct_kernel,
    narrow_kernel,
    product_kernel,
    rank_terms,
    zadeh_bound,
)
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._sets import degrees
from fastci.fuzzy._terms import FuzzySet

TOLERANCE = 1e-9
_FEW_ROWS, _FEW_TERMS, _FEW_COLUMNS = 2, 16, 12


@dataclass(frozen=True)
class Table:
    """A user's array, with a pandas index or None for each axis."""

    name: str
    values: Floats
    labels: tuple[Any, ...]

    def along(self, axis: int, other: "Table", other_axis: int) -> "Table":
        """Return this table with an axis in the order of one of `other`, which must be the same universe."""
        ours, theirs = self.labels[axis], other.labels[other_axis]
        if ours is not None and theirs is not None and not ours.equals(theirs):
            if not (ours.is_unique and theirs.is_unique):
                raise ValueError(f"{self.name} and {other.name} cannot be aligned, as labels are repeated")
            if len(odd := ours.symmetric_difference(theirs, sort=False)):
                raise ValueError(
                    f"{other.name} and {self.name} must have the same labels, but {odd[0]!r} has no match"
                )
            labels = list(self.labels)
            labels[axis] = theirs
            return Table(self.name, self.values.take(ours.get_indexer(theirs), axis), tuple(labels))
        if self.values.shape[axis] != other.values.shape[other_axis]:
            raise ValueError(
                f"the shapes of {other.name}, {other.values.shape}, and {self.name}, {self.values.shape}, "
                f"do not fit: {other.values.shape[other_axis]} elements meet {self.values.shape[axis]}"
            )
        return self


def as_table(values: Any, name: str, *ndims: int, high: float = 1.0) -> Table:
    """Return numbers from 0 to `high`, with one of `ndims` dimensions, or by default with any but none."""
    if isinstance(values, Mapping):
        values = degrees.labelled(values)
    first = values[0] if isinstance(values, list | tuple) and values else values
    if isinstance(first, FuzzySet):
        raise TypeError(
            f"{name} must be degrees on a finite universe, not terms; call each on a grid: term(x)"
        )
    array = as_floats(values, name, finite=False)
    if array.ndim not in (ndims or range(1, array.ndim + 1)):
        wanted = " or ".join(map(str, ndims)) or "1 or more"
        raise ValueError(f"{name} must have {wanted} dimensions, got shape {array.shape}")
    # As integers, floats from 0 up keep their order, and NaN and those with a sign come after them.
    suspect = array.view(np.uint64).max(initial=0) > np.float64(high).view(np.uint64)
    if suspect and not (array.min() >= 0 and array.max() <= high):
        place = np.unravel_index(np.argmin((array >= 0) & (array <= high)), array.shape)
        raise ValueError(f"{name} must lie from 0 to {high:g}, got {array[place]} at {list(map(int, place))}")
    pandas = sys.modules.get("pandas")
    has_labels = pandas and isinstance(values, pandas.Series | pandas.DataFrame)
    if pandas and not has_labels and isinstance(first, pandas.Series | pandas.DataFrame):
        return _stacked([as_table(part, f"{name}[{i}]", high=high) for i, part in enumerate(values)], name)
    return Table(name, array, tuple(values.axes) if has_labels else (None,) * array.ndim)


def _stacked(parts: list[Table], name: str) -> Table:
    """Return one table from a list of them, each aligned with the first."""
    for axis in range(parts[0].values.ndim):
        parts = [part.along(axis, parts[0], axis) for part in parts]
    return Table(name, np.stack([part.values for part in parts]), (None, *parts[0].labels))


def as_square(values: Any, name: str, high: float = 1.0) -> Table:
    """Return a relation of a universe with itself, its columns in the order of its rows."""
    table = as_table(values, name, 2, high=high)
    if len(table.values) != table.values.shape[1]:
        raise ValueError(f"{name} must be square, got shape {table.values.shape}")
    return table.along(1, Table(f"the rows of {name}", table.values, table.labels), 0)


def labelled(values: Floats, labels: tuple[Any, ...]) -> Any:
    """Return a float, a Series or a DataFrame if that suits, and else the array."""
    if values.ndim == 0:
        return float(values)
    if values.ndim > 2 or all(axis is None for axis in labels):
        return values
    pandas = sys.modules["pandas"]
    return (pandas.Series if values.ndim == 1 else pandas.DataFrame)(values, *labels, copy=False)


def product(A: Floats, B: Floats, norm: NormName, start: Floats | None = None) -> Floats:
    """Return the maximum over k of the t-norm of `A[..., k]` and `B[k, ...]`, and of `start`."""
    join = norms.t_norm(norm)
    return _fold(A, B, join, join, False, start)


def implied(A: Floats, B: Floats, implication: norms.Norm) -> Floats:
    """Return the minimum over k of the implication from `A[..., k]` to `B[k, ...]`."""
    # Zadeh's alone can grow with its premise.
    bound = zadeh_bound if implication is norms.IMPLICATIONS["zadeh"] else implication
    return _fold(A, B, implication, bound, True, None)


def _fold(
    A: Floats, B: Floats, join: norms.Norm, bound: norms.Norm, lowest: bool, start: Floats | None
) -> Floats:
    shape, terms = A.shape[:-1] + B.shape[1:], len(B)
    rows, columns = math.prod(A.shape[:-1]), math.prod(B.shape[1:])
    check_memory(8 * rows * columns, f"a relation of shape {shape}", "use smaller universes")
    out = np.empty(shape) if start is None else np.array(start, order="C")
    if not out.size:
        return out
    A, B, flat = for_kernel(A.reshape(rows, terms)), B.reshape(terms, columns), out.reshape(rows, columns)
    if terms <= min(_FEW_TERMS, 3 * columns) or (columns > _FEW_COLUMNS and rows <= _FEW_ROWS):
        jobs, seconds = rows * -(-columns // STRETCH), 1e-10 * (min(columns, STRETCH) + 16) * (terms + 4)
        arguments = A, for_kernel(B), start is None, flat
        run_rows("composing", direct_kernel(join, lowest), jobs, *arguments, row_seconds=seconds)
        return out
    if start is None:
        out.fill(lowest)
    if columns <= _FEW_COLUMNS:
        multiply, seconds = narrow_kernel(join, lowest), 3e-10 * columns * (terms + 16)
        run_rows("composing", multiply, rows, A, for_kernel(B.T), flat, row_seconds=seconds)
        return out
    B, multiply, jobs = (
        for_kernel(B),
        product_kernel(join, bound, lowest),
        -(-rows // ROWS) * -(-columns // WIDTH),
    )
    for first in range(0, terms, TERMS):
        count = min(TERMS, terms - first)
        ranks = first, np.empty((rows, count), np.uint16), np.empty((rows, 3))
        run_rows("ranking", rank_terms, rows, A, *ranks, row_seconds=1e-9 * (count + 16))
        seconds, panel = 5e-10 * (min(rows, ROWS) + 8) * (count + 16), partial(aligned_zeros, count * WIDTH)
        run_rows("composing", multiply, jobs, A, B, *ranks, flat, row_seconds=seconds, scratch=panel)
    return out


def as_weights(weights: Any, count: int, rows: Any = None) -> Floats:
    """Return a share for each of `count` observations. A Series is aligned with their labels, `rows`."""
    if not count:
        raise ValueError("the data are empty; there must be at least one observation")
    if weights is None:
        return np.full(count, 1 / count)
    table = as_table(weights, "weights", 1, high=1e300)
    values = table.along(0, Table("the data", np.empty(count), (rows,)), 0).values
    if not values.any():
        raise ValueError("weights must not all be 0")
    total = values.sum()
    return values / (1.0 if abs(total - 1) < 1e-14 else total)  # Shares keep their bits.
