"""Checks of the arguments that many of this family's calls share."""

from typing import Any

from numpy.typing import ArrayLike

from fastci._core.checks import as_int, as_numbers
from fastci._core.errors import LimitError
from fastci._core.typing import Array

MAX_SIZE = 2**31  # Positions are drawn from 32 bits.


def as_size(value: object, name: str, low: int = 1) -> int:
    """Return a number of genes or of candidates."""
    size = as_int(value, name, low)
    if size > MAX_SIZE:
        raise LimitError(f"{name} is {size}, above the limit of {MAX_SIZE}; choose a smaller one")
    return size


def as_points(values: ArrayLike, name: str) -> Array:
    """Return an array of numbers that is one point, or rows of points."""
    points = as_numbers(values, name)
    if points.ndim not in (1, 2) or points.shape[-1] == 0:
        raise ValueError(f"{name} must be a point, or rows of points, got shape {points.shape}")
    return points


def as_args(args: object) -> tuple[Any, ...]:
    """Return what a user's function gets after its point."""
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, as in args=(value,), got {type(args).__name__}")
    return (*args,)


def check_callback(callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of the result so far, got {callback!r:.100}")
