"""A travelling salesman problem, and the ways in which TSPLIB measures distances."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_floats, as_matrix, for_kernel
from fastci._core.memory import check_memory
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats

LARGEST_COORDINATE = 1e150  # Its square is finite.


def _rounded(x: Floats) -> Floats:
    return np.floor(x + 0.5)


def _squares(a: Floats, b: Floats) -> Floats:
    return np.square(a - b).sum(axis=0)


def _geographical(a: Floats, b: Floats) -> Floats:
    """Coordinates are degrees.minutes. The short value of pi is the format's own."""
    a, b = (3.141592 * (np.trunc(x) + 5 * (x - np.trunc(x)) / 3) / 180 for x in (a, b))
    along, across, opposite = np.cos(a[1] - b[1]), np.cos(a[0] - b[0]), np.cos(a[0] + b[0])
    cosine = 0.5 * ((1 + along) * across - (1 - along) * opposite)
    return np.floor(6378.388 * np.arccos(np.clip(cosine, -1, 1)) + 1)


def _diffractometer(speeds: tuple[float, float, float], a: Floats, b: Floats) -> Floats:
    """The time of the slowest of three motors, of which the first can turn either way."""
    angles = np.abs(a - b)
    angles[0] = np.minimum(angles[0], np.abs(angles[0] - 360))
    return _rounded(100 * (angles / np.reshape(speeds, (3, 1, 1))).max(axis=0))


# How many coordinates a city has, and the distances of cities whose coordinates lie along the first axis.
METRICS: dict[str, tuple[int, Callable[[Floats, Floats], Floats]]] = {
    **{f"EUC_{k}D": (k, lambda a, b: _rounded(np.sqrt(_squares(a, b)))) for k in (2, 3)},
    **{f"MAN_{k}D": (k, lambda a, b: _rounded(np.abs(a - b).sum(axis=0))) for k in (2, 3)},
    **{f"MAX_{k}D": (k, lambda a, b: _rounded(np.abs(a - b).max(axis=0))) for k in (2, 3)},
    "CEIL_2D": (2, lambda a, b: np.ceil(np.sqrt(_squares(a, b)))),
    "ATT": (2, lambda a, b: np.ceil(np.sqrt(_squares(a, b) / 10))),
    "GEO": (2, _geographical),
    "XRAY1": (3, functools.partial(_diffractometer, (1.0, 1.0, 1.0))),
    "XRAY2": (3, functools.partial(_diffractometer, (1.25, 1.5, 1.15))),
}


@storable("evolution.problems.Instance")
@dataclass(frozen=True, eq=False)
class Instance:
    """What `read_tsplib` returns. It serves wherever a matrix of distances does; `len` counts its cities.

    Attributes
    ----------
    name, comment : str
    metric : str
        The file's EDGE_WEIGHT_TYPE.
    coordinates : array of shape (cities, 2) or (cities, 3), or None
        Where the metric is "EXPLICIT", these are only for drawing.
    weights : array of shape (cities, cities), or None
        The distances, if the file lists them.
    distances : array of shape (cities, cities)
        Read-only float64, with zeros on the diagonal. It is computed when it is first used.
    """

    name: str
    metric: str
    coordinates: Floats | None = None
    weights: Floats | None = None
    comment: str = ""

    def __post_init__(self) -> None:
        explicit = as_choice(self.metric, "metric", ("EXPLICIT", *METRICS)) == "EXPLICIT"
        if explicit == (self.weights is None):
            raise ValueError("weights must be given if, and only if, the metric is 'EXPLICIT'")
        if explicit:
            weights = as_floats(self.weights, "weights", ndim=2)
            object.__setattr__(self, "weights", as_matrix(weights, "weights", n_columns=len(weights)))
        if self.coordinates is not None or not explicit:
            columns = None if explicit else METRICS[self.metric][0]
            coordinates = as_matrix(self.coordinates, "coordinates", n_columns=columns)
            if len(coordinates) != len(self) or np.abs(coordinates).max() > LARGEST_COORDINATE:
                raise ValueError(f"coordinates must have a row a city, and be within {LARGEST_COORDINATE:g}")
            object.__setattr__(self, "coordinates", coordinates)

    def __repr__(self) -> str:
        return summary(self, name=self.name, metric=self.metric, cities=len(self))

    def __len__(self) -> int:
        return len(np.asarray(self.coordinates if self.weights is None else self.weights))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.distances, dtype, copy=copy)

    def __reduce__(self) -> Any:
        """Leave out the distances that can be computed again."""
        return Instance, (self.name, self.metric, self.coordinates, self.weights, self.comment)

    @functools.cached_property
    def distances(self) -> Floats:
        if self.weights is not None:
            return self.weights
        n, measure = len(self), METRICS[self.metric][1]
        check_memory(8 * n * n, f"the matrix of {n:,} cities", "work with the instance's coordinates")
        axes, matrix = np.ascontiguousarray(np.asarray(self.coordinates).T), np.empty((n, n))

        def fill(start: int, stop: int) -> None:
            matrix[start:stop] = measure(axes[:, start:stop, None], axes[:, None])

        run_rows("measuring", fill, n, row_seconds=2e-8 * n)
        np.fill_diagonal(matrix, 0)
        return for_kernel(matrix)
