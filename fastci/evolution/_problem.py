"""What a built-in objective is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array
from fastci.evolution._spaces import Space, as_points

GENE_SECONDS = 1e-9


def no_arguments(name: str, size: int, args: tuple[Any, ...]) -> tuple[Any, ...]:
    if args:
        raise TypeError(f"{name} takes no args, got {len(args)}")
    return args


@storable("evolution.problems.Problem")
@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """An objective with a kernel of its own. Call it on a point, or on rows of points."""

    name: str
    _kernel: Any
    _native: Callable[[Space], bool]  # Whether the kernel can read any member of a space as it is stored.
    _encode: Callable[[Array], Array]  # Checks a point or rows of points, and returns rows of cells.
    _arguments: Callable[[str, int, tuple[Any, ...]], tuple[Any, ...]] = no_arguments
    _objectives: int = 1  # The usual number.

    def __call__(self, x: ArrayLike, *args: Any, n_objectives: int | None = None) -> Any:
        x = as_points(x, "x")
        cells, arguments = self._encode(x), self._arguments(self.name, x.shape[-1], args)
        count = self._count(n_objectives, x.shape[-1])
        values, unused = np.empty(len(cells) * count), np.empty((0, 0), np.uint64)
        seconds = cells.shape[1] * GENE_SECONDS
        run_rows(self.name, self._kernel, len(cells), cells, values, arguments, unused, row_seconds=seconds)
        if count > 1:
            return values.reshape(*x.shape[:-1], count)
        return values if x.ndim == 2 else float(values[0])

    def _count(self, objectives: int | None, size: int) -> int:
        """Return the number of objectives, by default the usual one, if it suits so many genes."""
        if objectives not in (None, 1):
            raise ValueError(f"{self.name} has one objective, not {objectives}; use minimize or maximize")
        return 1

    def __repr__(self) -> str:
        return f"problems.{self.name}"

    def __reduce__(self) -> str:
        """Pickle by name, as functions do."""
        return self.name

    def _stored(self) -> dict[str, Any]:
        return {"name": self.name}

    @classmethod
    def _restored(cls, name: Any) -> "Problem":
        from fastci.evolution import problems

        return getattr(problems, as_choice(name, "the name of a problem", problems.__all__))


Problem.__module__ = "fastci.evolution.problems"  # Where pickle looks for that name.
