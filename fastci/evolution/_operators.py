"""What all selections, crossovers and mutations share, and how a user's function stands in for one."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba.core import types
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_floats, as_seed
from fastci._core.functions import NUMBERS, is_compiled, point_type, result_type
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution._checks import as_points, as_size
from fastci.evolution._kernels import adapters, state
from fastci.evolution._kernels.costs import fill_costs
from fastci.evolution._shown import Shown
from fastci.evolution._spaces import Bits, Integer, Mixed, Permutation, Real, Space, as_space


class Bound(NamedTuple):
    """An operator that is ready for one space."""

    kernel: Any
    parameters: tuple[types.Type, ...]
    settings: tuple[float, ...] = (0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class Operator(Shown):
    """A frozen set of numbers that name a kernel and its settings."""

    def _check(self, name: str, *limits: float) -> None:
        object.__setattr__(self, name, as_float(getattr(self, name), name, *limits))


def as_costs(fitness: ArrayLike, maximize: bool) -> Floats:
    """Return a new array of what selection compares."""
    values = as_floats(fitness, "fitness", ndim=1, finite=False)
    costs = np.empty(as_size(len(values), "the length of fitness"))
    fill_costs(values * (-1.0 if as_bool(maximize, "maximize") else 1.0), np.zeros(len(values)), costs)
    return costs


class Selection(Operator, abc.ABC):
    """Chooses parents by their fitness."""

    @abc.abstractmethod
    def _bind(self, population: int) -> Bound: ...

    def __call__(
        self, fitness: ArrayLike, n_samples: int | None = None, *, maximize: bool = False, seed: Seed = None
    ) -> Ints:
        """Return the rows of `n_samples` parents, by default as many as there are values, in a random order.

        Smaller values are better unless `maximize` is set. NaN ranks last.
        """
        costs = as_costs(fitness, maximize)
        bound = self._bind(len(costs))
        count = len(costs) if n_samples is None else as_size(n_samples, "n_samples", 0)
        check_memory(8 * count, f"a choice of {count} rows", "choose fewer")
        chosen = np.empty(count, np.int64)
        bound.kernel(costs, chosen, np.array(bound.settings), np.uint64(as_seed(seed)))
        return chosen


def kernels_for(kernel: Any, *spaces: type[Space]) -> dict[type, Any]:
    """Return a table that gives `kernel` for each of these kinds of space."""
    return dict.fromkeys(spaces, kernel)


class _Variation(Operator):
    """An operator on genes. Its settings are its fields, a rate first, unless it says otherwise."""

    _kernels: ClassVar[Mapping[type, Any]]
    _parameters: ClassVar[tuple[types.Type, ...]]

    def __post_init__(self) -> None:
        self._check("rate", 0, 1)

    def _settings(self, space: Space) -> tuple[Any, ...]:
        # Not `vars`: what was pickled before a field existed has its default in the class alone.
        return tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def _bind(self, space: Space) -> Bound:
        kernel, (rate, *rest) = self._kernel(space), map(float, self._settings(space))
        return Bound(kernel, self._parameters, (rate, *(rest or [0.0])))

    def _kernel(self, space: Space) -> Any:
        for kind in type(space).__mro__:
            if kind in self._kernels:
                return self._kernels[kind]
        spaces = " or ".join(kind.__name__ for kind in self._kernels if kind is not Mixed)
        raise ValueError(f"{type(self).__name__} works on {spaces} spaces, not on {type(space).__name__}")


class Crossover(_Variation):
    """Makes two children from two parents."""

    _parameters = state.CROSSOVER

    @property
    def _group(self) -> int:
        """How many parents make as many children together."""
        return 2

    def __call__(
        self, a: ArrayLike, b: ArrayLike, space: Any = None, *, seed: Seed = None
    ) -> tuple[Array, Array]:
        """Return the children of the points `a` and `b`, or of each pair of their rows.

        Without a `space`, real children are not clipped to any bounds.
        """
        first, second = self._cross({"a": a, "b": b}, space, seed)
        return first, second

    def _cross(self, given: Mapping[str, ArrayLike], space: Any, seed: Seed) -> tuple[Array, ...]:
        arrays = [as_points(values, name) for name, values in given.items()]
        shape, k = arrays[0].shape, len(arrays)
        for name, array in zip(given, arrays):
            if array.shape != shape:
                raise ValueError(
                    f"{next(iter(given))} and {name} must have the same shape, got {shape} and {array.shape}"
                )
        if space is None:
            space, dtype = self._implied_space(shape[-1], np.result_type(*arrays))
        else:
            space = as_space(space)
            dtype = space._dtype
        bound = self._bind(space)
        parents = np.stack(list(map(space._encode, arrays, given)), axis=1).reshape(-1, space._width)
        children, key = np.empty_like(parents), np.uint64(as_seed(seed))
        bound.kernel(
            parents, np.arange(len(parents)), children, space._genome(), np.array(bound.settings), key
        )
        return tuple(space._decode(children[i::k]).astype(dtype, copy=False).reshape(shape) for i in range(k))

    def _implied_space(self, size: int, dtype: np.dtype[Any]) -> tuple[Space, Any]:
        """Return the widest space that this works on, and the children's type."""
        if Permutation in self._kernels:
            return Permutation(size), dtype
        if Integer in self._kernels and dtype.kind != "f":
            return Integer(-(2**53), 2**53, size), dtype
        widest = np.finfo(np.float64).max / 2
        return Real(-widest, widest, size), dtype if dtype.kind == "f" else np.float64


class Mutation(_Variation):
    """Changes a candidate a little."""

    _parameters = state.MUTATION

    def __call__(self, x: ArrayLike, space: Any = None, *, seed: Seed = None) -> Array:
        """Return a mutated copy of the point `x`, or of each of its rows.

        Bits and permutations need no `space`.
        """
        x = as_points(x, "x")
        space = self._implied_space(x.shape[-1]) if space is None else as_space(space)
        bound, cells = self._bind(space), space._encode(x, "x")
        bound.kernel(cells, space._genome(), np.array(bound.settings), np.uint64(as_seed(seed)))
        return space._decode(cells).reshape(x.shape)

    def _implied_space(self, size: int) -> Space:
        if Real in self._kernels:
            raise TypeError(f"{type(self).__name__} needs the space, for its bounds")
        return Bits(size) if Bits in self._kernels else Permutation(size)


def check_operator(operator: object, kind: type[Operator]) -> None:
    """Raise unless `operator` is of this kind, or is a compiled function."""
    if isinstance(operator, kind) or is_compiled(operator):
        return
    name = kind.__name__.lower()
    raise TypeError(
        f"{name} must be an instance of a class in fastci.evolution.{name}, "
        f"or a function compiled with fastci.jit or numba.njit, got {operator!r}"
    )


def _is_vector(kind: types.Type, elements: Any = NUMBERS) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1 and isinstance(kind.dtype, elements)


def bind_selection(selection: Selection | Callable[..., Any], population: int) -> Bound:
    if isinstance(selection, Selection):
        return selection._bind(population)
    result = result_type(
        selection, "selection(costs, count, key)", (types.float64[::1], types.int64, types.uint64)
    )
    if not _is_vector(result, types.Integer):
        raise TypeError(f"selection must return a 1-dimensional array of integers, got {result}")
    return Bound(adapters.selector(selection), state.SELECTION)


def bind_crossover(crossover: Crossover | Callable[..., Any], space: Space, groups: bool = False) -> Bound:
    """Without `groups`, the caller mates parents in pairs."""
    if isinstance(crossover, Crossover):
        if crossover._group > 2 and not groups:
            raise ValueError(f"{crossover!r} needs more than two parents, which only GA can give it")
        return crossover._bind(space)
    point = point_type(space._dtype)
    result = result_type(crossover, "crossover(a, b, key)", (point, point, types.uint64))
    if not (isinstance(result, types.BaseTuple) and len(result) == 2 and all(map(_is_vector, result))):
        raise TypeError(f"crossover must return two 1-dimensional arrays of numbers, got {result}")
    return Bound(adapters.crosser(crossover, space._dtype, space._admit, space._members), state.CROSSOVER)


def bind_mutation(mutation: Mutation | Callable[..., Any], space: Space, role: str = "mutation") -> Bound:
    if isinstance(mutation, Mutation):
        return mutation._bind(space)
    result = result_type(mutation, f"{role}(x, key)", (point_type(space._dtype), types.uint64))
    if not _is_vector(result):
        raise TypeError(f"{role} must return a 1-dimensional array of numbers, got {result}")
    return Bound(adapters.mutator(mutation, space._dtype, space._admit, space._members, role), state.MUTATION)
