"""The distance by which sharing and crowding compare candidates."""

from collections.abc import Callable
from typing import Any

from fastci._core.functions import NUMBERS, is_compiled, point_type, result_type
from fastci.evolution._kernels import distances
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Bits, Integer, Permutation, Real, Space, for_space

_USUAL = {
    Real: distances.between_reals,
    Integer: distances.between_integers,
    Bits: distances.between_bits,
    Permutation: distances.between_permutations,
}


def check_distance(distance: object) -> None:
    if distance is not None and not is_compiled(distance):
        raise TypeError(
            f"distance must be a function compiled with fastci.jit or numba.njit, got {distance!r}"
        )


def bind_distance(distance: Callable[..., Any] | None, space: Space) -> Bound:
    if distance is None:
        return Bound(for_space(_USUAL, space), distances.DISTANCES)
    point = point_type(space._dtype)
    if not isinstance(result := result_type(distance, "distance(a, b)", (point, point)), NUMBERS):
        raise TypeError(f"distance must return a number, got {result}")
    return Bound(distances.measurer(distance, space._dtype), distances.DISTANCES)
