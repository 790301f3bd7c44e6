"""The grid of a `MiniSom`: where its units lie, and how strongly a winner pulls each."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastci._core.typing import Floats, Ints
from fastci.neural._som.grid import GAUSSIAN, MEXICAN_HAT, PYRAMID, SQUARE, Grid

Cell = tuple[Any, Any]

NEIGHBORHOODS = {"gaussian": GAUSSIAN, "mexican_hat": MEXICAN_HAT, "bubble": SQUARE, "triangle": PYRAMID}
LEAST_SIGMA = 1e-100  # Its square has a reciprocal.
_CHUNK_VALUES = 1 << 18
_HEXAGONAL_SPACING = 1.5 / math.sqrt(3)


def function_of(method: Any) -> Any:
    return getattr(method, "__func__", None)


def _coordinates(x: int, y: int, topology: str, spacing: float) -> tuple[Floats, Floats]:
    """Return where the units lie, in shape (y, x). Hexagonal lines are `spacing` apart."""
    yy, xx = np.indices((y, x), float)
    return (xx - (y - yy) % 2 / 2, yy * spacing) if topology == "hexagonal" else (xx, yy)


class Lattice:
    """The part of `MiniSom` that knows no weights. Scripts replace these names on the map itself."""

    Y_HEX_CONV_FACTOR = _HEXAGONAL_SPACING
    topology: str
    neighborhood: Callable[[Cell, float], Floats]

    def _place_units(self, x: int, y: int) -> None:
        self._neigx, self._neigy = np.arange(x), np.arange(y)
        self._xx, self._yy = _coordinates(x, y, self.topology, self.Y_HEX_CONV_FACTOR)

    def get_euclidean_coordinates(self) -> tuple[Floats, Floats]:
        """Return where the units lie in the plane, as two arrays of shape (x, y)."""
        return self._xx.T, self._yy.T

    def convert_map_to_euclidean(self, xy: Cell) -> Cell:
        """Return where a unit lies in the plane."""
        xx, yy = self._xx.T, self._yy.T
        try:
            return xx[xy], yy[xy]
        except IndexError:
            raise IndexError(f"a map of the shape {xx.shape} has no unit at {xy!r}") from None

    # Neighborhoods. `c` may hold two arrays, of shape (winners, 1, 1).

    def _gaussian(self, c: Cell, sigma: float) -> Floats:
        return np.exp(self._squared_gaps(c) / (-2 * sigma * sigma))

    def _mexican_hat(self, c: Cell, sigma: float) -> Floats:
        squared = self._squared_gaps(c) / (sigma * sigma)
        return np.exp(squared / -2) * (1 - squared)

    def _bubble(self, c: Cell, sigma: float) -> Floats:
        return 1.0 * (np.maximum(abs(self._neigx[:, None] - c[0]), abs(self._neigy - c[1])) < sigma)

    def _triangle(self, c: Cell, sigma: float) -> Floats:
        down, along = sigma - abs(self._neigx[:, None] - c[0]), sigma - abs(self._neigy - c[1])
        return np.maximum(down, 0.0) * np.maximum(along, 0.0)

    def _squared_gaps(self, c: Cell) -> Floats:
        x, y = Lattice.convert_map_to_euclidean(self, (c[0], c[1]))
        return (self._xx.T - x) ** 2 + (self._yy.T - y) ** 2

    def _pulls_of(self, winners: Ints, sigma: float) -> Iterator[tuple[slice, Floats]]:
        """Yield slices of the winners, each with their neighborhoods as winners x units."""
        step, replaced = max(1, _CHUNK_VALUES // math.prod(self._shape)), self._neighborhood() is None
        for first in range(0, len(winners), step):
            i, j = np.divmod(winners[first : first + step], self._shape[1])
            if replaced:
                pulls = np.array([self.neighborhood(cell, sigma) for cell in zip(i, j)])
            else:
                pulls = self.neighborhood((i[:, None, None], j[:, None, None]), sigma)
            yield slice(first, first + step), pulls.reshape(len(i), -1)

    # What kernels take

    def _neighborhood(self) -> int | None:
        return None if self._units_moved() else OWN_NEIGHBORHOODS.get(function_of(self.neighborhood))

    def _units_moved(self) -> bool:
        usual = _coordinates(*self._shape, self.topology, _HEXAGONAL_SPACING)
        return not all(map(np.array_equal, (self._xx, self._yy), usual))

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._neigx), len(self._neigy)

    def _grid(self) -> Grid:
        """Return the grid, whose rows run along x. Counted from the last, every other one lies left."""
        grid = Grid.of(self._shape[::-1], self.topology)
        return grid if grid.rows % 2 else grid._replace(shift=-grid.shift)

    def _on_grid(self) -> Ints:
        """Return each unit's number in `_grid`."""
        return np.arange(math.prod(self._shape)).reshape(self._shape[::-1]).T.ravel()


OWN_NEIGHBORHOODS = {getattr(Lattice, f"_{name}"): kind for name, kind in NEIGHBORHOODS.items()}
