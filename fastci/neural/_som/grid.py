"""Where the units lie, and how strongly a winner pulls on the others."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, exp_clamped, minimum, put, where
from fastci._core.typing import Floats, Ints, Lanes

NEIGHBORHOODS = ("gaussian", "rectangle", "triangle", "cosine")
GAUSSIAN, RECTANGLE, TRIANGLE, COSINE = range(len(NEIGHBORHOODS))
# MiniSom's. The last two are a function of the row times one of the column.
MEXICAN_HAT, SQUARE, PYRAMID = range(len(NEIGHBORHOODS), len(NEIGHBORHOODS) + 3)


class Grid(NamedTuple):
    """Units lie 1 apart. A hexagonal grid shifts each odd row by half a unit, and its rows are closer."""

    rows: int
    columns: int
    shift: float
    squared_spacing: float  # Unlike the spacing it is exact, so neighbors are exactly 1 apart.
    height: float = math.inf  # After how many rows, and how many columns, a torus closes.
    width: float = math.inf

    @classmethod
    def of(cls, shape: tuple[int, ...], topology: str, toroidal: bool = False) -> "Grid":
        grid = cls(shape[0], shape[1], *((0.5, 0.75) if topology == "hexagonal" else (0.0, 1.0)))
        return grid._replace(height=float(grid.rows), width=float(grid.columns)) if toroidal else grid

    def position(self, units: Ints) -> tuple[Any, Any]:
        """Return the units' rows, and their places along the rows."""
        rows, columns = np.divmod(units, self.columns)
        return rows, columns + self.shift * (rows % 2)

    def shortest(self, down: Any, along: Any) -> tuple[Any, Any]:
        """Return the sizes of two gaps between positions, each the shorter way round a torus."""
        down, along = np.abs(down), np.abs(along)
        return np.minimum(down, self.height - down), np.minimum(along, self.width - along)

    def are_adjacent(self, first: Ints, second: Ints) -> Any:
        """Tell which pairs are equal or neighbors: there are 8 in a rectangular grid, 6 in a hexagonal."""
        (row, place), (other_row, other_place) = self.position(first), self.position(second)
        return np.maximum(*self.shortest(row - other_row, place - other_place)) <= 1

    def sums_over_neighbors(self, measure: Callable[[Ints, Ints], Floats]) -> Floats:
        """Return for each unit the sum of `measure(units, neighbors)`, and the number of its neighbors."""
        units = np.arange(self.rows * self.columns)
        (rows, columns), sums = np.divmod(units, self.columns), np.zeros((2, len(units)))
        for down, along in sorted(
            {(r % self.rows, c % self.columns) for r in (-1, 0, 1) for c in (-1, 0, 1)}
        ):
            others = (rows + down) % self.rows * self.columns + (columns + along) % self.columns
            first = np.flatnonzero((units < others) & self.are_adjacent(units, others))
            values = measure(first, others[first])
            for end in first, others[first]:
                sums[0, end] += values
                sums[1, end] += 1
        return sums


@helper
def shorter_way(gap: Lanes, period: float) -> Lanes:
    """Return the size of a gap on a circle, whose length may be infinite."""
    return minimum(abs(gap), period - abs(gap))


@helper
def gaussian(squared: Lanes, reach: float) -> Lanes:
    """Return the bell at a squared distance in radii, or 0 beyond `reach` radii."""
    return where(squared <= reach * reach, exp_clamped(squared * -0.5), 0)


@helper
def strength(neighborhood: int, distance: Lanes, reach: float) -> Lanes:
    """Return a neighborhood function at a distance in radii. `reach` is that of `reach_of`."""
    if neighborhood == GAUSSIAN:
        return gaussian(distance * distance, reach)
    if neighborhood == MEXICAN_HAT:
        return gaussian(distance * distance, reach) * (1 - distance * distance)
    if neighborhood == RECTANGLE:
        return where(distance <= reach, distance * 0 + 1, 0)
    inside = 1 - distance if neighborhood == TRIANGLE else math.cos(distance * (math.pi / 2)) * 0.5 + 0.5
    return where(distance < reach, inside, 0)


def reach_of(neighborhood: int, negligible: float) -> float:
    """Return the distance in radii beyond which a function is 0, or for the Gaussian `negligible`."""
    if neighborhood in (GAUSSIAN, MEXICAN_HAT):
        return math.sqrt(-2 * math.log(negligible))
    return 2.0 if neighborhood == COSINE else 1.0


@kernel
def apply_neighborhood(neighborhood: int, reach: float, distances: Floats) -> None:
    """Replace distances in radii by their `strength`."""
    for i in range(distances.size):
        put(distances, i, strength(neighborhood, at(distances, i), reach))
