"""Arrays with an axis for each of some variables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import as_max_bytes, check_memory
from fastci._core.typing import Array, Floats
from fastci.bayes._names import MAX_PARENTS

MAX_AXES = MAX_PARENTS + 1


def spread(values: Array, axes: Sequence[Any], onto: Sequence[Any]) -> Array:
    """Return a view of `values`, whose axes are `axes`, that broadcasts over the variables `onto`."""
    moved = values.transpose([axes.index(name) for name in onto if name in axes])
    return moved[(*(slice(None) if name in axes else None for name in onto), ...)]


def condition_first(logs: Floats) -> tuple[Floats, Floats]:
    """Turn logarithms, in place, into the first axis's probabilities given the others, or 0 where those are
    impossible. Return them, and the logarithm of the sum over that axis.
    """
    most = logs.max(axis=0)
    logs -= np.where(most > -np.inf, most, 0)
    sums = np.maximum(np.exp(logs, out=logs).sum(axis=0), 1)  # Only an impossible row sums to less.
    logs /= sums
    return logs, most + np.log(sums)


def check_size(shape: Sequence[int], what: str, remedy: str) -> None:
    """Raise `LimitError` unless a table of this shape can be made."""
    check_memory(8 * math.prod(shape), what, remedy, as_max_bytes(None))
    check_axes(len(shape))


def check_axes(count: int) -> None:
    """Raise `LimitError` if a table cannot have so many variables."""
    if count > MAX_AXES:
        raise LimitError(f"a table of {count} variables is above the limit of {MAX_AXES}; leave some out")
