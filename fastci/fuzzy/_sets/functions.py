"""Calling users' functions: on whole arrays if that gives the right values, and else number by number."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.typing import Array, Floats


def at_once(function: Callable[..., Any], arguments: Sequence[Array]) -> Array | None:
    """Return the function's values on arrays of one shape, or None if it does not take arrays."""
    try:
        with np.errstate(all="ignore"):
            results = function(*arguments)
    except Exception:  # Any error of the function's own comes again with single numbers.
        return None
    return results if isinstance(results, np.ndarray) and results.shape == arguments[0].shape else None


def agrees(function: Callable[..., Any], arguments: Sequence[Array], results: Array) -> bool:
    """Return whether calls with some single numbers confirm the results for arrays.

    They do not where the function mixes elements, as `x / np.sum([x, y])` does, or where integers overflow.
    So the calls include the least and the greatest arguments.
    """
    if results.dtype.kind not in "biuf" or not results.size:
        return True
    places = {0, results.size // 3, results.size // 2, results.size - 1}
    places.update(int(find(each)) for each in arguments for find in (np.argmin, np.argmax))
    for place in places:
        found = results.flat[place].item()
        with contextlib.suppress(Exception), np.errstate(all="ignore"):  # It may take only arrays.
            wanted = function(*(each.flat[place].item() for each in arguments))
            if abs(found - wanted) > (1e-9 * abs(found) + 1e-15 if isinstance(found, float) else 0):
                return False
    return True


def on_arrays(function: Callable[..., Any], name: str) -> Callable[..., Floats]:
    """Return a user's function of numbers as one of arrays that broadcast, whether it takes those or not."""
    if not callable(function):
        raise TypeError(f"{name} must be a function, got {function!r:.80}")
    confirmed = 0  # The size of the largest arrays on which it has agreed.

    def apply(*arguments: Floats) -> Floats:
        nonlocal confirmed
        shape = np.broadcast_shapes(*{np.shape(each) for each in arguments})
        spread = [np.broadcast_to(each, shape) for each in arguments]  # Read-only, too.
        results = at_once(function, spread)
        if results is not None and (results.size <= confirmed or agrees(function, spread, results)):
            confirmed = max(confirmed, results.size)
            return as_floats(results, f"what {name} returns", finite=False)
        with np.errstate(all="ignore"):
            values = [function(*row) for row in zip(*(each.ravel().tolist() for each in spread))]
        return as_floats(values, f"what {name} returns", ndim=1, finite=False).reshape(shape)

    return apply
