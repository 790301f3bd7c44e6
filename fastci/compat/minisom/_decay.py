"""How MiniSom lowers the learning rate and the radius. Each function takes an array of steps too."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastci._core.checks import as_choice, as_float, as_floats
from fastci._core.typing import Floats, Ints

Decay: TypeAlias = Callable[[float, Any, int], Any]


def asymptotic_decay(learning_rate: float, t: Any, max_iter: int) -> Any:
    """Return the value at step `t` of `max_iter`, by which it has fallen to a third.

    Examples
    --------
    >>> from fastci.compat.minisom import asymptotic_decay
    >>> asymptotic_decay(0.5, 50, 100)
    0.25
    """
    return learning_rate / (1 + 2 * t / max_iter)


def inverse_decay_to_zero(first: float, t: Any, max_iter: int) -> Any:
    return first * (half_life := max_iter / 100) / (half_life + t)


def linear_decay_to_zero(first: float, t: Any, max_iter: int) -> Any:
    return (1 - t / max_iter) * first


def inverse_decay_to_one(first: float, t: Any, max_iter: int) -> Any:
    return first / (1 + (first - 1) / max_iter * t)


def linear_decay_to_one(first: float, t: Any, max_iter: int) -> Any:
    return first - (first - 1) * t / max_iter


FOR_RATES = asymptotic_decay, inverse_decay_to_zero, linear_decay_to_zero
FOR_RADII = asymptotic_decay, inverse_decay_to_one, linear_decay_to_one


def chosen(som: object, value: Any, name: str, known: tuple[Decay, ...]) -> Decay:
    """Return a user's function, or the map's method for the known one of that name."""
    by_name = {function.__name__: getattr(som, f"_{function.__name__}") for function in known}
    return value if callable(value) else by_name[as_choice(value, f"{name}, if not a function,", by_name)]


def values_at(decay: Decay, first: float, t: Ints, max_iter: int, name: str) -> Floats:
    """Return the values at these steps. A user's function is asked for one at a time."""
    if decay in FOR_RATES + FOR_RADII:
        values = decay(as_float(first, f"the first value of {name}"), t, max_iter)
    else:
        values = [decay(first, step, max_iter) for step in t.tolist()]
    return np.array(as_floats(values, f"the values of {name}", ndim=1))
