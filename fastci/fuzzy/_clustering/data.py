"""A table of samples in its frame, and the passes over it."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastci._core.calls import address_of
from fastci._core.checks import check_finite, for_kernel
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import block_size, run_blocks, run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._clustering import passes, stages
from fastci.fuzzy._clustering.tiles import BITS, TILE, scratch_size

LABEL = "FuzzyCMeans"
NOTHING: Floats = np.empty(0)
LEAST_PULL = 1e-250  # A cluster with less is empty.
_NO_DEGREES, _NO_LABELS = np.empty((0, 0)), np.empty(0, np.int64)
_PARTIAL_SUMS = 2**21  # How many numbers the blocks' sums may take up before they are added together.


def bounds_of(X: Floats) -> Floats:
    """Return the columns' least and greatest values, as two rows, or raise unless all are finite."""
    shares: list[Floats] = []

    def share() -> Floats:
        shares.append(bounds := np.repeat([[np.inf], [-np.inf], [0]], X.shape[1], axis=1))
        return bounds

    run_rows(LABEL, passes.extend, len(X), X, row_seconds=1e-9 + 2e-10 * X.shape[1], scratch=share)
    found = np.array(shares)
    if np.isnan(found[:, 2]).any():
        check_finite(X, "X")
    return np.array([found[:, 0].min(0), found[:, 1].max(0)])


def frame_around(points: Floats, length: float) -> Floats:
    """Return an origin and, after it, a power of two that scales the points and `length` to below 2**BITS.

    A feature is moved only if its values are within a factor of two, so the frame rounds nothing.
    """
    low, high = points.min(0), points.max(0)
    origin = np.where((high / 2 <= low) | (low / 2 >= high), low / 2 + high / 2, 0)
    extent = max(float((high - origin).max()), float((origin - low).max()), length)
    return np.append(origin, math.ldexp(1, min(BITS - math.frexp(extent)[1], 1000)))


def means(centers: Floats, pulls: Floats, moments: Floats) -> Floats:
    """Return the clusters' weighted means. An empty cluster keeps its center."""
    return np.divide(moments, pulls[:, None], out=centers.copy(), where=pulls[:, None] > LEAST_PULL)


class Sums(NamedTuple):
    """What a pass has added up, with the samples' weights. What it was not asked for is 0, or empty."""

    cost: float
    entropy: float
    pulls: Floats
    moments: Floats  # Pulls times samples.
    sizes: Floats  # Memberships.
    squares: Floats  # Their squares.
    spreads: Floats  # Pulls times squared distances.
    scatter: Floats


@functools.cache
def _route(measure: Any, *rest: Any) -> Ints:
    addresses = [
        each if isinstance(each, int) else address_of(each, stages.STAGE) for each in (measure, *rest)
    ]
    return np.array([address_of(stages.read, stages.READER), *addresses], np.int64)


class Data:
    """Samples, which are never copied, and their weights, which are scaled to at most 1.

    The frame also has room for the `centers` and for a `length`.
    """

    def __init__(
        self, X: Floats, weights: Floats | None = None, centers: Floats | None = None, length: float = 0.0
    ) -> None:
        points = bounds_of(X) if centers is None else np.concatenate([bounds_of(X), centers])
        self.X, self.frame = X, frame_around(points, length)
        self.scale = float(self.frame[-1])
        self.spans = np.ptp(self.enter(points), axis=0)
        self.heaviest = 1.0 if weights is None else float(weights.max())
        self.weights = for_kernel(NOTHING if weights is None else weights / self.heaviest)
        self.total = float(len(X) if weights is None else self.weights.sum())
        self._own = threading.local()

    def enter(self, points: Floats) -> Floats:
        return np.ascontiguousarray((points - self.frame[:-1]) * self.scale)

    def leave(self, points: Floats) -> Floats:
        return points / self.scale + self.frame[:-1]

    def route(self, shapes: Floats = NOTHING, *rest: Any) -> Ints:
        """Return the addresses that a pass needs to measure distances, and then those of more stages."""
        return _route(stages.mahalanobis if len(shapes) else stages.euclidean, *rest)

    def _scratch(self, size: int) -> Floats:
        if len(getattr(self._own, "work", ())) < size:
            check_memory(8 * size, "the working space", "use fewer clusters or features")
            self._own.work = aligned_zeros(size)
        return self._own.work

    def add_up(
        self,
        kernel: Callable[..., None],
        clusters: int,
        size: int,
        *args: Any,
        effort: float = 0,
        wide: bool = False,
    ) -> Floats:
        """Return `size` sums from `kernel(start, stop, *args, sums, work)`, added in an order that is fixed.

        `effort` is the nanoseconds for each sample and cluster, beyond distances and moments. A `wide` pass
        works with matrices.
        """
        rows, features = self.X.shape
        room = scratch_size(clusters, features, 3 if wide else 1)
        each = effort + 0.1 + 0.03 * features * (1 + wide * features)
        block = block_size(rows, 1e-9 * (clusters * each + 0.1 * features), TILE)
        if rows <= block:
            kernel(0, rows, *args, total := np.zeros(size), self._scratch(room))
            return total
        block = round_up(-(-rows // round_up(-(-rows // block), 2)), TILE)  # Equal, and even in number.
        total, wave = np.zeros(size), block * max(8, _PARTIAL_SUMS // size)
        for first in range(0, rows, wave):
            count = min(wave, rows - first)
            parts = aligned_zeros((-(-count // block), round_up(size, 8)))

            def work(start: int, stop: int, first: int = first, parts: Floats = parts) -> None:
                kernel(first + start, first + stop, *args, parts[start // block], self._scratch(room))

            run_blocks(LABEL, work, count, block)
            total += parts.sum(0)[:size]
        return total

    def sweep(
        self,
        centers: Floats,
        shapes: Floats,
        rule: Any,
        numbers: Floats,
        wanted: Sequence[str],
        effort: float = 0,
        degrees: Floats = _NO_DEGREES,
        labels: Ints = _NO_LABELS,
    ) -> Sums:
        """Apply a rule to all samples. `wanted` names the sums: "pulls", "sizes", "scatter" or "entropy"."""
        clusters, features = centers.shape
        sizes = 2 + clusters * (features + 1)
        scatter, side = sizes + 3 * clusters, features * ("scatter" in wanted)
        adders = {
            "entropy": (stages.add_entropy, 1),
            "pulls": (stages.add_pulls, 2),
            "sizes": (stages.add_sizes, sizes),
            "scatter": (stages.add_scatter, scatter),
        }
        route = self.route(shapes, rule, *(each for name in wanted for each in adders[name]))
        args = self.X, self.weights, self.frame, centers, shapes, numbers, route, degrees, labels
        effort, wide = effort + (len(degrees) > 0), side + len(shapes) > 0
        sums = self.add_up(
            passes.sweep, clusters, scatter + clusters * side**2, *args, effort=effort, wide=wide
        )
        return Sums(
            float(sums[0]),
            float(sums[1]),
            sums[2 : 2 + clusters],
            sums[2 + clusters : sizes].reshape(centers.shape),
            sums[sizes:scatter:3],
            sums[sizes + 1 : scatter : 3],
            sums[sizes + 2 : scatter : 3],
            sums[scatter:].reshape(clusters, side, side),
        )

    def table(self, clusters: int) -> Floats:
        """Return room for a number for each sample and cluster."""
        check_memory(8 * len(self.X) * clusters, "a table of samples by clusters", "use fewer of either")
        return np.empty((len(self.X), clusters))

    def distances(self, centers: Floats, shapes: Floats, scale: float) -> Floats:
        """Return each sample's distance from each center, divided by `scale`."""
        out = self.table(len(centers))
        args = self.X, self.frame, centers, shapes, self.route(shapes), scale, out
        self.add_up(passes.write_distances, len(centers), 1, *args, effort=1, wide=len(shapes) > 0)
        return out
