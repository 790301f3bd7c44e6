"""The weights of a `MiniSom`, and finding the units that are nearest to samples."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_floats,
    as_matrix,
    as_numbers,
    for_kernel,
)
from fastci._core.typing import Array, Floats, Ints
from fastci.compat.minisom._lattice import Cell, Lattice, function_of
from fastci.neural._som.frame import LARGEST_VALUE, largest_magnitude
from fastci.neural._som.metrics import ANGULAR, METRICS, Metric
from fastci.neural._som.table import measure_row, nearest_in

DIVERGED = "training diverged, and the weights were kept; lower learning_rate or sigma"
_METRICS = {name: Metric(kind, guard=1e-8 * (kind == ANGULAR)) for kind, name in enumerate(METRICS)}


class Codebook(Lattice):
    """The part of `MiniSom` that holds the weights and the distance."""

    _weights: Floats
    _input_len: int
    _activation_distance: Callable[[Any, Floats], Floats]
    _activation_map: Floats

    def get_weights(self) -> Floats:
        """Return the weights themselves, in shape (x, y, input_len)."""
        return self._weights

    def activate(self, x: ArrayLike) -> Floats:
        """Return the distance from `x` to each unit, in shape (x, y)."""
        self._activate(x)
        return self._activation_map

    def winner(self, x: ArrayLike) -> Cell:
        """Return the place in the grid of the unit that is nearest to `x`."""
        self._activate(x)
        return divmod(self._activation_map.argmin(), self._activation_map.shape[1])

    def _activate(self, x: ArrayLike) -> None:
        metric, row = OWN_METRICS.get(function_of(self._activation_distance)), as_numbers(x, "x")
        if metric is None or row.shape != (self._input_len,):
            if metric is not None:
                largest_magnitude(self._check_sample(row), "x")
            distances = self._activation_distance(x, self._weights)
            self._activation_map = self._checked_distances(distances, row)
            return
        weights, distances = self._vectors(check=False), np.empty(self._shape)
        if not measure_row(metric, for_kernel(row, np.float64), weights, distances):
            largest_magnitude(row, "x")
            largest_magnitude(weights, "_weights")
        self._activation_map = distances

    def _check_sample(self, x: Array) -> Array:
        """Refuse what would broadcast against the weights as neither one sample nor one for each unit."""
        shape = np.shape(self._weights)
        size = shape[-1:]
        if x.shape not in (size, shape) and ((x.size,) != size or x.shape[-1:] not in (size, ())):
            raise ValueError(f"x must be one sample, of the shape {size} that _weights have, got {x.shape}")
        return x

    def _checked_distances(self, values: Any, x: Array) -> Floats:
        """As in MiniSom, a masked unit never wins, and the first NaN of finite arguments does."""
        name, shape = "the values of activation_distance", np.shape(self._weights)[:2]
        if (distances := as_numbers(values, name)).shape != shape:
            raise ValueError(f"{name} must have the shape {shape}, got {distances.shape}")
        if isinstance(values, np.ma.MaskedArray):
            return values
        if math.isnan(distances.min()):
            largest_magnitude(x, "x")
            self._vectors()
        return distances

    def _winners(self, X: Floats) -> Ints:
        if (metric := self._metric()) is None:
            return np.ravel_multi_index(np.array([self.winner(x) for x in X]).T, self._shape)
        return nearest_in(metric, X, self._vectors()).units[:, 0]

    # Distances

    def _euclidean_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["euclidean"].between(x, w)

    def _cosine_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["cosine"].between(x, w)

    def _manhattan_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["manhattan"].between(x, w)

    def _chebyshev_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["chebyshev"].between(x, w)

    # What kernels take. They stand in only for what no subclass or assignment has replaced.

    def _is_own(self, method: Callable[..., Any]) -> bool:
        return function_of(getattr(self, method.__name__)) is method

    def _metric(self) -> Metric | None:
        own = self._is_own(Codebook.winner) and self._is_own(Codebook._activate)
        return OWN_METRICS.get(function_of(self._activation_distance)) if own else None

    def _check_input_len(self, data: ArrayLike) -> Floats:
        X = as_matrix(data, "data", n_columns=self._input_len, finite=False)
        largest_magnitude(X, "data")
        return X

    def _vectors(self, check: bool = True) -> Floats:
        """Return the weights as units x features."""
        weights = as_floats(self._weights, "_weights", finite=False)
        if weights.shape != (shape := (*self._shape, self._input_len)):
            raise ValueError(f"_weights must have the shape {shape}, got {weights.shape}")
        if check:
            largest_magnitude(weights, "_weights")
        return weights.reshape(-1, self._input_len)

    def _set_weights(self, vectors: Floats) -> None:
        """Write into the array that `get_weights` has handed out, if it can hold them."""
        if not (largest := np.abs(vectors).max()) <= LARGEST_VALUE:
            raise ValueError(DIVERGED)
        old, new = self._weights, vectors.reshape(*self._shape, self._input_len)
        if (
            isinstance(old, np.ndarray)
            and old.shape == new.shape
            and old.dtype.kind == "f"
            and largest <= np.finfo(old.dtype).max
            and old.flags.writeable
        ):
            old[:] = new
        else:
            self._weights = new


OWN_METRICS = {getattr(Codebook, f"_{name}_distance"): metric for name, metric in _METRICS.items()}
