"""The cellular algorithm's settings."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_int
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.evolution._algorithm import Algorithm, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._defaults import default_operators
from fastci.evolution._kernels import cellular
from fastci.evolution._operators import (
    Crossover,
    Mutation,
    Selection,
    bind_crossover,
    bind_mutation,
    bind_selection,
    check_operator,
)
from fastci.evolution._spaces import Space, check_pool

_MOST_AXES = 30


@storable("evolution.Cellular")
@dataclass(frozen=True)
class Cellular(Algorithm):
    """A genetic algorithm on a grid that wraps round, where each cell mates with one of its neighbors.

    Both children are mutated and scored, and the better takes the cell. All cells change at once. Good genes
    spread slowly, so distant regions stay different. `result.fitness.reshape(shape)` shows the grid.

    Parameters
    ----------
    shape : tuple of int
        Of the grid, with at least 2 cells. One number gives a ring.
    neighborhood : {"von_neumann", "moore", "linear"}
        The cells within `radius`: by the sum of the distances along the axes, by the largest of them, or
        along one axis only. In a plane, with radius 1, they are 4, 8 and 4; with radius 2, 12, 24 and 8.
    radius : int
    selection : as in `GA`, optional
        Chooses the mate among the neighbors. The default is the best of them.
    crossover, mutation
        As in `GA`.
    survival : {"plus", "comma"}
        Whether a cell stays as it is when it is better than both children, or always takes a child.

    Examples
    --------
    >>> from fastci.evolution import Bits, maximize, problems
    >>> maximize(problems.onemax, Bits(40), Cellular((6, 6)), generations=40, seed=0).fun
    40.0
    """

    shape: tuple[int, ...] = (10, 10)
    neighborhood: str = "von_neumann"
    _: KW_ONLY
    radius: int = 1
    selection: Selection | Callable[..., Any] | None = None
    crossover: Crossover | Callable[..., Any] | None = None
    mutation: Mutation | Callable[..., Any] | None = None
    survival: str = "plus"

    def __post_init__(self) -> None:
        sides = self.shape if isinstance(self.shape, tuple | list) or np.ndim(self.shape) else [self.shape]
        as_int(len(sides), "the length of shape", 1, _MOST_AXES)
        object.__setattr__(self, "shape", tuple(as_size(side, "shape") for side in sides))
        as_size(math.prod(self.shape), "the number of cells", 2)
        as_choice(self.neighborhood, "neighborhood", ("von_neumann", "moore", "linear"))
        object.__setattr__(self, "radius", as_int(self.radius, "radius", 1))
        as_choice(self.survival, "survival", ("plus", "comma"))
        for operator, kind in (
            (self.selection, Selection),
            (self.crossover, Crossover),
            (self.mutation, Mutation),
        ):
            if operator is not None:
                check_operator(operator, kind)

    def _neighbors(self) -> Ints:
        """Return a row of other cells for each cell. One that can be reached both ways round counts once."""
        places = np.indices(self.shape).reshape(len(self.shape), -1)
        distances = np.minimum(places, np.array(self.shape)[:, None] - places)
        total, largest = distances.sum(axis=0), distances.max(axis=0)
        near = ((largest if self.neighborhood == "moore" else total) <= self.radius) & (total > 0)
        if self.neighborhood == "linear":
            near &= total == largest
        offsets = places[:, near]
        check_memory(
            8 * (2 + len(self.shape)) * len(near) * offsets.shape[1],
            f"a table of {offsets.shape[1]} neighbors for each of {len(near)} cells",
            "use a smaller radius or grid",
        )
        return np.ravel_multi_index(tuple(places[:, :, None] + offsets[:, None]), self.shape, mode="wrap")

    def _plan(self, space: Space, objectives: int) -> Plan:
        cells = math.prod(self.shape)
        check_pool(space, (3 + len(self.shape)) * cells, cells)
        neighbors, (crossover, mutation) = self._neighbors(), default_operators(space)
        operators = [
            bind_crossover(self.crossover or crossover, space),
            bind_mutation(self.mutation or mutation, space),
        ]
        if self.selection is not None:
            operators.append(bind_selection(self.selection, neighbors.shape[1]))
        settings = [self.survival == "plus", self.selection is not None]
        integers = np.concatenate([settings, np.zeros(2 * cells, np.int64), neighbors.ravel()])
        reals, seconds = np.zeros(cells + neighbors.shape[1]), 1e-8 * neighbors.size
        return Plan(
            cellular.step, 3 * cells, cells, 2 * cells, (*operators,), reals, integers, seconds=seconds
        )
