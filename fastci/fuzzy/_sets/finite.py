"""The extension principle on finite universes."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Array, Floats
from fastci.fuzzy._kernels.norms import Norm
from fastci.fuzzy._sets.degrees import as_degrees, connect, labelled
from fastci.fuzzy._sets.functions import agrees, at_once

MAX_TUPLES = 10**10
_BLOCK = 2**16


def _elements(fuzzy_set: Any) -> tuple[Array, Floats]:
    degrees, table = as_degrees(fuzzy_set, "each set", allow_nan=False), labelled(fuzzy_set)
    if degrees.ndim != 1:
        raise ValueError(f"each set must be 1-dimensional, or all must be terms, got shape {degrees.shape}")
    if table is None:
        return np.arange(len(degrees)), degrees
    elements = table.index.to_numpy()
    if elements.dtype.kind in "iuf":  # Narrow types would overflow or round.
        wide = float if elements.dtype.kind == "f" else np.int64
        if wide is float or elements.max(initial=0) < 2**63:
            return elements.astype(wide), degrees
    return table.index.to_numpy(object), degrees


def _results(function: Callable[..., Any], arguments: list[Array]) -> Array:
    """Call the function on whole arrays if they hold numbers and it takes them, and else on each tuple."""
    if all(each.dtype.kind != "O" for each in arguments):
        results = at_once(function, [each.copy() for each in arguments])
        if results is not None and agrees(function, arguments, results):
            return results
    return np.fromiter(map(function, *(each.tolist() for each in arguments)), object, len(arguments[0]))


def _rounded(values: Array, decimals: int | None) -> Array:
    if values.dtype.kind != "f" or decimals is None:
        return values
    numbers = values.astype(float, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):  # Large numbers have no such digits.
        return np.where(abs(numbers) < 2**52 / 10**decimals, numbers.round(decimals) + 0.0, numbers)


def _greatest(values: Array, degrees: Floats) -> tuple[Array, Floats]:
    """Return the different values, and the greatest degree of each."""
    try:
        codes, different = pd.factorize(values, use_na_sentinel=False)
    except TypeError as error:
        raise TypeError(f"function must return values that can be labels: {error}") from None
    tops = np.zeros(len(different))
    np.maximum.at(tops, codes, degrees.ravel())
    return different, tops


def _gathered(found: list[tuple[Array, Floats]]) -> tuple[Array, Floats]:
    values, degrees = zip(*found)
    alike = len({each.dtype.kind for each in values}) == 1
    return _greatest(np.concatenate(values, dtype=None if alike else object), np.concatenate(degrees))


def image(function: Callable[..., Any], sets: Sequence[Any], norm: Norm, decimals: int | None) -> Any:
    """Return a Series with the greatest degree of the tuples that lead to each value."""
    universes, degrees = zip(*map(_elements, sets))
    if (count := math.prod(map(len, degrees))) > MAX_TUPLES:
        raise LimitError(
            f"the sets have {count:,} tuples, above the limit of {MAX_TUPLES:,}; take them two at a time"
        )
    if not count:
        return pd.Series(dtype=float)
    # A block is some tuples of the first sets, each with all elements of the last one, or a stretch of them.
    width, found, held, kept = len(degrees[-1]), list[tuple[Array, Floats]](), 0, 0
    rows, shape = max(1, _BLOCK // width), [len(each) for each in degrees[:-1]] or [1]
    with Progress("extending", count) as progress:
        for start in range(0, count // width, rows):
            places = np.unravel_index(np.arange(start, min(start + rows, count // width)), shape)
            firsts = [each[place] for each, place in zip(degrees[:-1], places)]
            joint = functools.reduce(functools.partial(connect, norm), firsts or [np.ones(1)])
            for column in range(0, width, _BLOCK):
                last, weights = (each[-1][column : column + _BLOCK] for each in (universes, degrees))
                arguments = [each[place].repeat(len(last)) for each, place in zip(universes[:-1], places)]
                values = _results(function, [*arguments, np.tile(last, len(joint))])
                found.append(_greatest(_rounded(values, decimals), connect(norm, joint[:, None], weights)))
                if (held := held + len(found[-1][0])) > 2 * kept + 16 * _BLOCK:
                    found = [_gathered(found)]
                    held = kept = len(found[0][0])
                    check_memory(200 * kept, "the image", "round what the function returns")
                progress.reach(start * width + column)
    return _series(*_gathered(found), decimals)


def _series(values: Array, degrees: Floats, decimals: int | None) -> Any:
    index = pd.Index(values, tupleize_cols=False).infer_objects()
    undefined = ~np.isfinite(index) if index.dtype.kind == "f" else index.isna()
    if degrees[undefined].any():
        stray = index[undefined & (degrees > 0)][0]
        raise ValueError(f"function must have a finite value wherever the sets hold, got {stray}")
    index, degrees = index[~undefined], degrees[~undefined]
    if index.dtype != values.dtype and index.dtype.kind == "f":  # They were Python's numbers until now.
        index, degrees = _greatest(_rounded(index.to_numpy(), decimals), degrees)
    result = pd.Series(degrees, pd.Index(index, tupleize_cols=False))
    return result.sort_index() if result.index.dtype.kind in "biuf" else result
