"""What a built-in objective is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_int
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.evolution._checks import MAX_SIZE, as_points, as_size
from fastci.evolution._spaces import Bits, Permutation, Real, Space

GENE_SECONDS = 1e-9
MOST_OBJECTIVES = 1000


class Domain(NamedTuple):
    """The points that a kernel can read."""

    holds: Callable[[Space], bool]  # Whether it can read any member of a space as that is stored.
    encode: Callable[[Array, str], Array]  # Checks a point or rows of points, and returns rows of cells.


REALS = Domain(
    lambda space: isinstance(space, Real),
    lambda x, name: np.array(x, np.float64, order="C", ndmin=2).view(np.uint64),
)


def members_of(kind: type[Bits | Permutation]) -> Domain:
    return Domain(lambda space: isinstance(space, kind), lambda x, name: kind(x.shape[-1])._encode(x, name))


class Call(NamedTuple):
    """How a problem is about to be used."""

    name: str
    size: int
    objectives: int
    args: tuple[Any, ...]

    def need_genes(self, least: int = 1, most: int = MAX_SIZE) -> tuple[()]:
        """Check the size, and that there are no `args`."""
        if self.args:
            raise TypeError(f"{self.name} takes no args, got {len(self.args)}")
        if not least <= self.size <= most:
            raise ValueError(
                f"{self.name} needs {'at least ' * (least < most)}{least} genes, got {self.size}"
            )
        return ()


@storable("evolution.problems.Problem")
@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """The class of the built-in objectives. Call one on a point, or on rows of points."""

    name: str
    _kernel: Any
    _space: Callable[[int], Space]
    _domain: Domain = REALS
    _check: Callable[[Call], tuple[Any, ...]] = Call.need_genes  # Returns the kernel's `args`.
    _size: Callable[[int], int] | None = None  # The usual one, for so many objectives.
    _optimum: Callable[[int], ArrayLike] | None = None
    _objectives: int = 1  # The usual number.
    _scalable: bool = False  # Whether any number from 2 will do.
    _surface: Callable[[Floats], Floats] | None = None  # Maps the unit cube onto the front, and maybe more.

    def __call__(self, x: ArrayLike, *args: Any, n_objectives: int | None = None) -> Any:
        """Return the value of the point `x`, or of each of its rows."""
        x = as_points(x, "x")
        cells, count = self._domain.encode(x, f"the x of {self.name}"), self._count(n_objectives)
        arguments = self._arguments(x.shape[-1], count, args)
        values, unused = np.empty(len(cells) * count), np.empty((0, 0), np.uint64)
        seconds = cells.shape[1] * GENE_SECONDS
        run_rows(self.name, self._kernel, len(cells), cells, values, arguments, unused, row_seconds=seconds)
        if count > 1:
            return values.reshape(*x.shape[:-1], count)
        return values if x.ndim == 2 else float(values[0])

    def space(self, size: int | None = None, *, n_objectives: int | None = None) -> Space:
        """Return the usual space. `size` may be left out where there is a usual one."""
        if size is None and self._size is None:
            raise TypeError(f"{self.name} has no usual size; give the number of genes")
        count = self._count(n_objectives)
        size = as_size(self._size(count) if size is None and self._size else size, "size")
        check_memory(100 * size, f"a space of {size} genes", "use fewer")
        return self._space(size)

    def optimum(self, size: int | None = None) -> tuple[Array, float]:
        """Return a best point of the usual space, and its value."""
        if self._optimum is None:
            raise ValueError(f"{self.name} has no known best point" + "; use front" * (self._objectives > 1))
        space = self.space(size)
        self._arguments(space.size, 1, ())
        x: Array = np.full(space.size, self._optimum(space.size), space._dtype)
        return x, self(x)

    def front(self, n_points: int = 100, *, n_objectives: int | None = None) -> Floats:
        """Return the values of up to `n_points` points, at most 10,000, spread evenly over the true front."""
        from fastci.evolution._tradeoffs import sample_front

        if self._surface is None:
            raise ValueError(f"{self.name} has no known front" + "; use optimum" * (self._objectives == 1))
        return sample_front(self._surface, as_int(n_points, "n_points", 1, 10_000), self._count(n_objectives))

    def _count(self, objectives: int | None) -> int:
        if objectives is None:
            return self._objectives
        count = as_int(objectives, "n_objectives", 1, MOST_OBJECTIVES)
        if count == self._objectives or (self._scalable and count > 1):
            return count
        has = "several" if self._scalable else self._objectives
        advice = "; use minimize_pareto" if count == 1 else "; use minimize" * (has == 1)
        raise ValueError(f"{self.name} has {has} objective{'s' * (has != 1)}, not {count}{advice}")

    def _arguments(self, size: int, objectives: int, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Check all that the kernel relies on, and return its `args`."""
        return self._check(Call(self.name, size, self._count(objectives), args))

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

        known = [name for name in problems.__all__ if isinstance(getattr(problems, name), cls)]
        return getattr(problems, as_choice(name, "the name of a problem", known))


Problem.__module__ = "fastci.evolution.problems"  # Where pickle looks for that name.
