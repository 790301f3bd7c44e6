"""The inverse temperatures of an annealing run: a user's own, or a range that suits the weights."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_int
from fastci._core.memory import check_memory
from fastci._core.sparse import Csr
from fastci._core.typing import Array, Floats
from fastci.neural._hopfield.packing import Links

DEFAULT_SWEEPS = 1000
_EXTREME = 1e305  # Neither a beta nor its inverse overflows when it is multiplied by a logarithm.
_SAMPLE = 1 << 20  # About how many weights decide what a weak one is.


def _sizes(links: Links) -> Iterator[Array]:
    """Yield all absolute weights, a part at a time."""
    for part in [links.values] if isinstance(links, Csr) else links.strips:
        yield np.abs(part, dtype=np.float64)


def suitable_range(links: Links, thresholds: Floats) -> tuple[float, float]:
    """Return the first and the last beta.

    At first the most strongly bound neuron takes half of its typical uphill flips. At last a flip against one
    weak weight is taken once in a hundred times. The very weakest would not do: among real weights it is so
    small that most sweeps would find the network frozen.
    """
    biases = np.abs(thresholds)
    step = 1 + (links.values if isinstance(links, Csr) else links.strips).size // _SAMPLE
    sizes = np.concatenate([biases[biases > 0], *(part[part > 0][::step].copy() for part in _sizes(links))])
    if not len(sizes):
        return 1.0, 1.0
    unit = float(max(biases.max(), *(part.max(initial=0) for part in _sizes(links))))  # Squares may overflow.
    with np.errstate(under="ignore"):
        parts = ((part / unit) ** 2 for part in _sizes(links))
        if isinstance(links, Csr):
            squares = np.bincount(links.columns, next(parts), len(biases))
        else:
            squares = np.concatenate([part.sum(0) for part in parts])[: len(biases)]
        strong = unit * math.sqrt((squares + (biases / unit) ** 2).max())
    weak = float(np.quantile(sizes, 0.1, method="lower"))
    return min(math.log(2) / 2 / strong, _EXTREME), min(math.log(100) / 2 / weak, _EXTREME)


def as_schedule(beta: Any, sweeps: int | None, name: str = "sweeps") -> Floats:
    """Return a beta for each sweep, from one number, from the first and the last, or from all of them."""
    given = as_floats(beta, "beta", finite=False)
    if given.ndim > 1:
        raise ValueError(f"beta must be a number, a pair or one number a sweep, got shape {given.shape}")
    if not (given >= 0).all():
        raise ValueError(f"beta must be at least 0, got {given[~(given >= 0)][0]}")
    is_own = given.shape not in ((), (2,))
    count = (len(given) if is_own else DEFAULT_SWEEPS) if sweeps is None else as_int(sweeps, name)
    check_memory(32.0 * count, f"a schedule of {count} sweeps", "use fewer sweeps")
    if given.shape in ((), (count,)):
        return np.full(count, given)
    if is_own:
        raise ValueError(
            f"beta must be a pair or have one number for each of {count} sweeps, got {len(given)}"
        )
    if not (given.min() > 0 and given.max() < np.inf):
        raise ValueError(
            f"beta must be positive and finite to grow by a constant factor, got {tuple(given.tolist())}; "
            "for another schedule, give one number a sweep"
        )
    return np.geomspace(given[1], given[0], count)[::-1].copy()  # Backwards, so that a lone sweep is cold.


def spreads_of(schedule: Floats) -> Floats:
    """Return how far each sweep's noise moves a bar."""
    return 0.25 / np.clip(schedule, 1 / _EXTREME, _EXTREME)
