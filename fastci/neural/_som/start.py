"""The weights that training starts from."""

from typing import Any

import numpy as np

from fastci import random
from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_choice, as_floats
from fastci._core.compiler import kernel
from fastci._core.typing import Floats, Ints
from fastci.neural._som.cuda import take_rows
from fastci.neural._som.frame import largest_magnitude, scale_for
from fastci.neural._som.grid import Grid
from fastci.neural._som.metrics import ANGULAR, directions
from fastci.neural._som.settings import Settings

_CHUNK_VALUES = 1 << 20


@kernel
def _draw_rows(seed: int, rows: Ints, picks: Ints) -> None:
    """Draw without replacement, and begin again when all the rows are used."""
    key = random.key(seed, 0, 0, 0)
    for i in range(len(picks)):
        turn = i % len(rows)
        chosen = turn + random.integer(key, i, len(rows) - turn)
        rows[turn], rows[chosen] = rows[chosen], rows[turn]
        picks[i] = rows[turn]


def sampled(X: Any, count: int, seed: int) -> Floats:
    """Return random rows, which repeat only if there are too few."""
    picks = np.empty(count, np.int64)
    _draw_rows(seed, np.arange(len(X)), picks)
    return X[picks] if isinstance(X, np.ndarray) else take_rows(X, picks)


def _principal_axes(X: Floats, mean: Floats, scale: float) -> Floats:
    """Return the two largest components, each as long as its standard deviation; 0 for a missing one."""
    from scipy.linalg import eigh

    def top_two(products: Floats) -> tuple[Floats, Floats]:
        values, vectors = eigh(products, subset_by_index=(max(len(products) - 2, 0), len(products) - 1))
        return np.sqrt(values.clip(0))[::-1], vectors.T[::-1]

    if len(X) < X.shape[1]:  # The rows' products make the smaller matrix.
        centered = (X - mean) * scale
        axes = top_two(centered @ centered.T)[1] @ centered
    else:
        step = max(_CHUNK_VALUES // X.shape[1], 1)
        chunks = ((X[first : first + step] - mean) * scale for first in range(0, len(X), step))
        lengths, directions = top_two(sum(chunk.T @ chunk for chunk in chunks))  # type: ignore[arg-type]
        axes = lengths[:, None] * directions
    axes *= np.sign([[axis[np.abs(axis).argmax()]] for axis in axes])  # LAPACK's signs are arbitrary.
    return np.pad(axes, ((0, 2 - len(axes)), (0, 0))) / (scale * np.sqrt(max(len(X) - 1, 1)))


def _on_principal_plane(X: Floats, grid: Grid, magnitude: float) -> Floats:
    """Spread the grid one standard deviation to each side of the mean, its longer side on the first axis."""
    mean, positions = (
        X.mean(0, np.float64),
        np.array(grid.position(np.arange(grid.rows * grid.columns)), float),
    )
    half = positions.max(1, keepdims=True) / 2
    positions = (positions - half) / np.maximum(half, 0.25)
    with one_blas_thread():
        axes = _principal_axes(X, mean, scale_for(magnitude))
        return (mean + positions.T @ (axes if grid.rows >= grid.columns else axes[::-1])).astype(X.dtype)


def given(init: Any, X: Floats, shape: tuple[int, ...], meaning: str) -> Floats:
    """Return a copy of a user's start, as vectors x features. `meaning` names the axes of `shape`."""
    weights, shape = as_floats(init, "init"), (*shape, X.shape[1])
    if weights.shape != shape:
        raise ValueError(
            f"init must have the shape ({meaning}, features), which is {shape}, got {weights.shape}"
        )
    if largest_magnitude(weights, "init") > float(np.finfo(X.dtype).max):
        raise ValueError(f"init has values too large for X's type, {X.dtype}")
    return weights.reshape(-1, X.shape[1]).astype(X.dtype)


def _filled(X: Floats) -> Floats:
    """Return the table with each missing value replaced by its column's mean."""
    gaps = np.isnan(X)
    if len(empty := np.flatnonzero(gaps.all(0))):
        raise ValueError(f"column {empty[0]} of X has only missing values; drop it, or give init an array")
    return np.where(gaps, np.nanmean(X, 0, np.float64).astype(X.dtype), X)


def start_weights(init: Any, X: Any, settings: Settings, magnitude: float) -> Floats:
    """Return weights (units x features) of the type of `X`, whose values reach `magnitude`."""
    grid = settings.grid
    if init is not None and not isinstance(init, str):
        weights = given(init, X, (grid.rows, grid.columns), "rows, columns")
        return directions(weights) if settings.metric.kind == ANGULAR else weights
    if settings.metric.missing:
        X = _filled(X)
    if as_choice(init, "init, if not an array,", ("sample", "pca")) == "sample":
        return sampled(X, grid.rows * grid.columns, settings.seed)
    return _on_principal_plane(X if isinstance(X, np.ndarray) else X.copy_to_host(), grid, magnitude)
