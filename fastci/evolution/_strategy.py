"""What the evolution strategies ask of a space, and their first step sizes."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastci._core.checks import as_float, as_floats, as_numbers
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._spaces import Integer, Real, Space

Sigma = float | tuple[float, ...] | None


def as_sigma(sigma: Any) -> Sigma:
    """Return None, a positive number, or a tuple of one for each gene."""
    if sigma is None:
        return None
    if as_numbers(sigma, "sigma").ndim == 0:
        return as_float(sigma[()] if isinstance(sigma, np.ndarray) else sigma, "sigma", positive=True)
    sizes = as_floats(sigma, "sigma", ndim=1)
    if not (len(sizes) and sizes.min() > 0):
        raise ValueError("sigma must be positive: a number, or one for each gene")
    return tuple(sizes.tolist())


class FreeGenes(NamedTuple):
    """The genes that are not fixed, or else the first, with an entry for each in every array."""

    places: Ints
    low: Floats
    high: Floats
    whole: Array
    sigma: Floats

    @classmethod
    def of(cls, space: Space, owner: str, sigma: Sigma, share: float) -> Self:
        """`share` of each range is the step size where `sigma` is None."""
        if not isinstance(space, Real | Integer):
            raise TypeError(
                f"{owner} needs a Real, Integer or Mixed space, got {type(space).__name__}; use GA"
            )
        if isinstance(sigma, tuple) and len(sigma) != space.size:
            raise ValueError(f"sigma must be a number or {space.size} numbers, got {len(sigma)}")
        table = np.empty((4, space.size))
        table[0], table[1], table[2] = (
            space.low,
            space.high,
            getattr(space, "whole", isinstance(space, Integer)),
        )
        table[3] = share * (table[1] - table[0]) if sigma is None else sigma
        places = np.flatnonzero(table[0] < table[1])
        places = places if len(places) else np.zeros(1, np.int64)
        low, high, whole, sizes = table[:, places]
        return cls(places, low, high, whole > 0, sizes)
