"""What a `MiniSom` tells about data, and about itself."""

import math
import warnings
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_choice,
    as_float,
    as_floats,
    as_numbers,
)
from fastci._core.memory import check_memory
from fastci._core.typing import Floats, Ints
from fastci.compat.minisom._codebook import Codebook
from fastci.compat.minisom._lattice import (
    LEAST_SIGMA,
    Cell,
)
from fastci.neural._som.frame import largest_magnitude
from fastci.neural._som.grid import Grid
from fastci.neural._som.metrics import PLAIN
from fastci.neural._som.table import distance_table, nearest_in
from fastci.neural._som.winners import nearest


class Readings(Codebook):
    """The part of `MiniSom` that measures, and changes nothing."""

    _sigma: float

    def quantization(self, data: ArrayLike) -> Floats:
        """Return for each row the vector of its nearest unit, by Euclidean distance."""
        return self._vectors()[self._nearest(self._check_input_len(data), 1)[:, 0]]

    def quantization_error(self, data: ArrayLike) -> float:
        """Return the mean Euclidean distance from a row to its nearest unit."""
        X = self._check_input_len(data)
        if self._is_own(Readings.quantization) and self._is_own(Readings._distance_from_weights):
            return nearest(X, self._vectors(), measures=True).distances.mean()
        return PLAIN.between(X, self.quantization(X)).mean()

    def topographic_error(self, data: ArrayLike) -> float:
        """Return the share of rows whose two nearest units, by Euclidean distance, are not neighbors."""
        X = self._check_input_len(data)
        if self._shape == (1, 1):
            warnings.warn("The topographic error is not defined for a map of one unit", stacklevel=2)
            return math.nan
        return np.mean(~self._grid().are_adjacent(*self._on_grid()[self._nearest(X, 2).T]))

    def distortion_measure(self, data: ArrayLike) -> float:
        """Return the sum of the distances from rows to units, weighted by the neighborhoods at `sigma`."""
        X, weights, total = self._check_input_len(data), self._vectors(), np.float64(0)
        sigma = as_float(self._sigma, "_sigma", LEAST_SIGMA)
        for part, pulls in self._pulls_of(self._winners(X), sigma):
            total += (pulls * distance_table(X[part], weights, PLAIN)).sum()
        return total

    def activation_response(self, data: ArrayLike) -> Floats:
        """Return how many rows each unit wins, in shape (x, y)."""
        hits = np.bincount(self._winners(self._check_input_len(data)), minlength=math.prod(self._shape))
        return hits.reshape(self._shape).astype(np.float64)

    def win_map(self, data: Any, return_indices: bool = False) -> defaultdict[Cell, list[Any]]:
        """Return the rows that each place in the grid wins, or their numbers."""
        cells = self._cells(data)
        rows = data if isinstance(data, list | tuple) else as_numbers(data, "data")
        return _grouped(cells, range(len(cells)) if return_indices else rows)

    def labels_map(self, data: ArrayLike, labels: Any) -> defaultdict[Cell, Any]:
        """Return for each place in the grid a `Counter` of the labels of the rows that it wins."""
        if len(cells := self._cells(data)) != len(labels):
            raise ValueError(f"data has {len(cells)} rows, but there are {len(labels)} labels")
        return defaultdict(list, {cell: Counter(each) for cell, each in _grouped(cells, labels).items()})

    def distance_map(self, scaling: str = "sum") -> Floats:
        """Return the "sum" or "mean" of each unit's distances to its neighbors, scaled to a maximum of 1."""
        as_choice(scaling, "scaling", ("sum", "mean"))
        weights = np.atleast_3d(as_floats(self._weights, "_weights"))
        if weights.ndim > 3 or not weights.size:
            raise ValueError(f"_weights must have the shape (x, y, input_len), got {weights.shape}")
        largest_magnitude(weights := weights.transpose(1, 0, 2), "_weights")
        # Here MiniSom shifts the odd lines to the right, whatever its coordinates say.
        grid, vectors = Grid.of(weights.shape, self.topology), weights.reshape(-1, weights.shape[2])
        totals, counts = grid.sums_over_neighbors(lambda a, b: PLAIN.between(vectors[a], vectors[b]))
        values = totals / np.maximum(counts, 1) if scaling == "mean" else totals
        return np.ascontiguousarray(values.reshape(grid[:2]).T / (values.max() or 1))

    def _distance_from_weights(self, data: ArrayLike) -> Floats:
        X, weights = self._check_input_len(data), self._vectors()
        check_memory(8.0 * len(X) * len(weights), "the table of distances", "pass the rows in parts")
        return distance_table(X, weights, PLAIN)

    def _nearest(self, X: Floats, ranks: int) -> Ints:
        if self._is_own(Readings._distance_from_weights):
            return nearest_in(PLAIN, X, self._vectors(), ranks).units
        return np.argsort(self._distance_from_weights(X), axis=1, kind="stable")[:, :ranks]

    def _cells(self, data: ArrayLike) -> list[Cell]:
        return list(zip(*np.divmod(self._winners(self._check_input_len(data)), self._shape[1])))


def _grouped(cells: list[Cell], values: Any) -> defaultdict[Cell, list[Any]]:
    groups = defaultdict(list)
    for cell, value in zip(cells, values):
        groups[cell].append(value)
    return groups
