"""Smoothing over the grid: each unit gets the values of all units, weighted by the neighborhood."""

import math
from typing import Any

import numpy as np

from fastci._core.compiler import kernel
from fastci._core.lanes import at, load, maximum, minimum, store_first
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._som.grid import GAUSSIAN, Grid, apply_neighborhood, reach_of

_NEGLIGIBLE = 1e-130  # The product of two factors that are larger is still a normal number.
_STRIP = 32  # The values that are summed together. As many zeros lie before and after each row of the grid.


@kernel
def _add_stencil(
    start: int, stop: int, source: Floats, stencil: Floats, used: Array, length: int, depth: int, out: Floats
) -> None:
    """Add to each unit the weighted units around it. `stencil[0]` serves even rows, and `stencil[1]` odd.

    A row holds `length` values, `depth` to a unit. The strips are counted the way that the stencil lies.
    `used` marks the stencil's rows that are not all 0, which on a torus may be few.
    """
    (_, height, width), stride, strips = stencil.shape, source.shape[1], -(-length // _STRIP)
    rows = len(source) - 1
    for turn in range(start, stop):
        row, strip = (turn % rows, turn // rows) if height > 1 else (turn // strips, turn % strips)
        first = strip * _STRIP
        left = minimum(width // 2, (first + _STRIP - 1) // depth)
        count = left + 1 + minimum(width // 2, (length - 1 - first) // depth)
        total = load(out, row * stride + _STRIP + first, _STRIP)
        for other in range(maximum(row - height // 2, 0), minimum(rows, row + height // 2 + 1)):
            line = row % 2 * height + other - row + height // 2
            origin = other * stride + _STRIP + first - left * depth
            for step in range(count if at(used, line) else 0):
                factor = at(stencil, line * width + width // 2 - left + step)
                if factor:
                    total += load(source, origin + step * depth, _STRIP) * factor
        store_first(out, row * stride + _STRIP + first, total, length - first)


def _stencils(grid: Grid, neighborhood: int, sigma: float) -> list[list[Floats]]:
    """Return chains of stencils, whose results add up to the smoothing."""
    reach = reach_of(neighborhood, _NEGLIGIBLE)

    def offsets(count: int) -> Ints:
        if grid.height < math.inf:  # The far side of a torus is near.
            return np.arange(1 - count, count)
        farthest = min(count - 1, math.ceil(1.2 * reach * sigma))  # Hexagonal rows lie 1 / 1.155 apart.
        return np.arange(-farthest, farthest + 1)

    def stencil(down: Any, along: Any) -> Floats:
        down, along = grid.shortest(down, along)
        values = np.sqrt(grid.squared_spacing * down**2 + along**2 + np.zeros((2, 1, 1))) / sigma
        apply_neighborhood(neighborhood, reach, values)
        return values

    down, along = offsets(grid.rows)[:, None], offsets(grid.columns)
    shift = np.reshape([grid.shift, -grid.shift], (2, 1, 1))  # Of the other kind of row, from even and odd.
    if neighborhood != GAUSSIAN:
        return [[stencil(down, along + shift * (down % 2))]]
    # A Gaussian splits into a pass across the rows and one along them: twice, if odd rows are shifted.
    across = stencil(down, 0)
    if not grid.shift:
        return [[across, stencil(0, along)]]
    return [[across * (1 - down % 2), stencil(0, along)], [across * (down % 2), stencil(0, along + shift)]]


class Smoother:
    """Smooths tables of `depth` values a unit, again and again in the same memory."""

    def __init__(self, grid: Grid, neighborhood: int, depth: int) -> None:
        self._grid, self._neighborhood, self._depth = grid, neighborhood, depth
        self._planes = aligned_zeros((3, grid.rows + 1, _STRIP + round_up(grid.columns * depth, 8)))

    def __call__(self, table: Floats, sigma: float) -> Floats:
        """Return the result in the shape (rows, columns, depth). The next call overwrites it."""
        source, between, out = self._planes
        self._values(source)[:] = table.reshape(*self._grid[:2], self._depth)
        out.fill(0)
        for *firsts, last in _stencils(self._grid, self._neighborhood, sigma):
            for stencil in firsts:
                between.fill(0)
                self._add(source, stencil, between)
            self._add(between if firsts else source, last, out)
        return self._values(out)

    def _values(self, plane: Floats) -> Floats:
        rows, columns = self._grid[:2]
        return plane[:rows, _STRIP : _STRIP + columns * self._depth].reshape(rows, columns, self._depth)

    def _add(self, source: Floats, stencil: Floats, out: Floats) -> None:
        rows, length = self._grid.rows, self._grid.columns * self._depth
        strips, used = rows * -(-length // _STRIP), np.asarray(stencil.any(2), np.uint8)
        run_rows(
            "smooth", _add_stencil, strips, source, stencil, used, length, self._depth, out,
            row_seconds=1e-9 * (int(used[0].sum()) * stencil.shape[2] + 10),
        )  # fmt: skip
