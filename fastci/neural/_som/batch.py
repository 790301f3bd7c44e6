"""Batch training: each unit becomes the mean of all samples, weighted by its nearness to their winners.

The samples are summed by winner, and the sums are then smoothed over the grid.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import kernel
from fastci._core.lanes import at, put
from fastci._core.progress import Progress
from fastci._core.threads import run_blocks
from fastci._core.typing import Floats, Ints
from fastci.neural._som.frame import Frame, exact_frame
from fastci.neural._som.metrics import PLAIN, Metric
from fastci.neural._som.settings import Settings
from fastci.neural._som.smoothing import Smoother
from fastci.neural._som.table import nearest_in

_LEAST_WEIGHT = 1e-100  # A unit with less keeps its vector. Smoothing leaves out only factors far below it.
_PART_VALUES = 1 << 22


@kernel
def _add_by_winner(
    start: int, stop: int, X: Floats, winners: Ints, frame: Frame, block: int, parts: Floats
) -> None:
    size, sums = X.shape[1], parts[start // block]
    for row in range(start, stop):
        first = at(winners, row) * (size + 1)
        for k in range(size):
            value = (at(X, row * size + k) - at(frame.origin, k)) * frame.scale
            put(sums, first + k, at(sums, first + k) + value)
        put(sums, first + size, at(sums, first + size) + 1)


@kernel
def _add_present(
    start: int, stop: int, X: Floats, winners: Ints, frame: Frame, block: int, parts: Floats
) -> None:
    size, sums = X.shape[1], parts[start // block]
    for row in range(start, stop):
        first = at(winners, row) * 2 * size
        for k in range(size):
            value = (at(X, row * size + k) - at(frame.origin, k)) * frame.scale
            put(sums, first + k, at(sums, first + k) + (value if value == value else 0))
            put(sums, first + size + k, at(sums, first + size + k) + (value == value))


def sums_by_winner(X: Floats, weights: Floats, frame: Frame, metric: Metric = PLAIN) -> Floats:
    """Return the sum of the samples that each unit wins, and in a last column their number.

    Where values may be missing, each feature has such a column.
    """
    shape, add = (len(weights), X.shape[1] + 1), _add_by_winner
    if metric.missing:
        shape, add = (len(weights), 2 * X.shape[1]), _add_present
    # Each block of rows has sums of its own. They must be few beside the rows, and beside the memory.
    count = max(1, min(len(X) // max(8 * len(weights), 4096), _PART_VALUES // math.prod(shape), 64))
    parts, block = np.zeros((count, *shape)), -(-len(X) // count)
    run_blocks("sums", add, len(X), block, X, nearest_in(metric, X, weights).units, frame, block, parts)
    return parts.sum(0) if count > 1 else parts[0]


def train_batch(
    X: Any,
    weights: Floats,
    settings: Settings,
    magnitude: float,
    add_up: Callable[..., Floats] | None = None,
) -> Floats:
    """Return the weights (units x features) after training on data of values up to `magnitude`."""
    grid, frame, weights = settings.grid, exact_frame(weights, magnitude), weights.copy()
    add_up, size = add_up or functools.partial(sums_by_winner, metric=settings.metric), X.shape[1]
    smooth = Smoother(grid, settings.neighborhood, 2 * size if settings.metric.missing else size + 1)
    with Progress("SOM", len(settings.epochs)) as progress:
        for done, epoch in enumerate(settings.epochs, 1):
            sigma = settings.sigma.values(epoch, epoch + 1, settings.n_epochs).item()
            means, counts = np.split(smooth(add_up(X, weights, frame), sigma), [size], axis=2)
            means /= np.maximum(counts, _LEAST_WEIGHT)
            means /= frame.scale
            means += frame.origin
            np.copyto(weights.reshape(means.shape), means, where=counts > _LEAST_WEIGHT)
            progress.reach(done)
    return weights
