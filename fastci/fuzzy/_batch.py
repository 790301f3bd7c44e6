"""Users' inputs as rows: arrays, DataFrames, and mappings of arrays that broadcast."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_numbers, check_table
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats
from fastci.fuzzy._program import Program

_FLOAT = np.dtype(np.float64)


class Batch(NamedTuple):
    """Rows of inputs, which are converted a block at a time so that no whole copy is made.

    Attributes
    ----------
    shape
        That of the rasters, or (rows,) for a table.
    read
        `read(start, stop)` gives those rows in float64.
    """

    shape: tuple[int, ...]
    read: Callable[[int, int], Floats]

    def run(self, program: Program, *, by_output: bool = False) -> Floats:
        """Return a program's outputs, which run along the last axis, or the first if `by_output`."""
        rows, outputs = math.prod(self.shape), len(program.outputs)
        check_result(rows * outputs, _FLOAT)
        out = np.empty((outputs, rows) if by_output else (rows, outputs))
        program.run(self.read, out.T if by_output else out)
        return out.reshape((outputs, *self.shape) if by_output else (*self.shape, outputs))


def check_result(size: int, dtype: np.dtype[Any]) -> None:
    """Refuse a result that the host cannot hold."""
    check_memory(size * dtype.itemsize, "the result", "pass fewer rows at a time")


def is_named(X: Any) -> bool:
    """Return whether `X` is a mapping or a DataFrame."""
    return type(X) is not np.ndarray and (isinstance(X, Mapping) or hasattr(X, "columns"))


def check_column(X: Any, name: str, column: Any, what: str = "X") -> None:
    """Refuse a DataFrame in which several columns answer to a name."""
    if not isinstance(X, Mapping) and column.ndim > 1:
        raise ValueError(f"{what} has several columns named {name!r}")


def _check_labels(X: Mapping[str, Any], names: Sequence[str], what: str) -> None:
    """Refuse Series and DataFrames whose labels differ along an axis on which they meet by position."""
    if (pandas := sys.modules.get("pandas")) is None:
        return
    seen: dict[int, tuple[str, Any]] = {}
    for name in names:
        if type(values := X[name]) is not np.ndarray and isinstance(values, pandas.Series | pandas.DataFrame):
            for axis, labels in enumerate(reversed(values.axes)):
                other, known = seen.setdefault(axis, (name, labels))
                if not labels.equals(known):
                    raise ValueError(
                        f"{what}[{other!r}] and {what}[{name!r}] have different labels; align them, as "
                        f"pandas.DataFrame({what}) does for Series, or pass arrays to match them by position"
                    )


def as_batch(X: Any, names: Sequence[str]) -> Batch:
    """Check `X`, which has the inputs `names` as columns or as keys."""
    if is_named(X):
        return _from_rasters(*named_arrays(X, names, as_numbers))
    table = as_numbers(X, "X")
    check_table(table, "X", n_columns=len(names))
    askew = not table.flags.aligned
    return Batch((len(table),), lambda start, stop: table[start:stop].astype(np.float64, copy=askew))


def named_arrays(
    X: Any, names: Sequence[str], as_array: Callable[[Any, str], Any], what: str = "X"
) -> tuple[list[Any], tuple[int, ...]]:
    """Return the array for each input, and the shape to which they broadcast. Errors call `X` `what`."""
    if missing := [name for name in names if name not in X]:
        raise ValueError(f"{what} lacks the input {missing[0]!r}; it has {list(X)[:20]}")
    if isinstance(X, Mapping):
        _check_labels(X, names, what)
    arrays = [as_array(X[name], f"{what}[{name!r}]") for name in names]
    for name, array in zip(names, arrays):
        check_column(X, name, array, what)
    try:
        distinct = {array.shape for array in arrays}
        shape = distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        shapes = ", ".join(f"{array.shape} for {name!r}" for name, array in zip(names, arrays))
        raise ValueError(f"the arrays in {what} must broadcast to one shape, got {shapes}") from None
    if 0 in shape:
        raise ValueError(f"{what} is empty; its arrays have the shape {shape}")
    return arrays, shape


def _from_rasters(arrays: Sequence[Array], shape: tuple[int, ...]) -> Batch:
    rasters = [a if shape and a.shape == shape else np.broadcast_to(a, shape or (1,)) for a in arrays]

    def read(start: int, stop: int) -> Floats:
        block = np.empty((len(rasters), stop - start))
        for raster, column in zip(rasters, block):
            _copy_flat(raster, start, column)
        return block.T

    return Batch(shape, read)


def _copy_flat(array: Array, start: int, out: Floats) -> None:
    """Fill `out` from `array.flat[start:]` by a few slices, which is much quicker and releases the GIL."""
    if array.ndim == 1 or array.flags.c_contiguous:
        out[:] = array.reshape(-1)[start : start + len(out)]
        return
    inner = array[0].size
    while len(out):
        first, offset = divmod(start, inner)
        if offset == 0 and (whole := len(out) // inner):
            length = whole * inner
            out[:length].reshape(whole, *array.shape[1:])[:] = array[first : first + whole]
        else:
            length = min(inner - offset, len(out))
            _copy_flat(array[first], offset, out[:length])
        start, out = start + length, out[length:]
