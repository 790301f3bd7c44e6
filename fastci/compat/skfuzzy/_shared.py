"""What several of the drop-in's modules need."""

import math
import sys
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers
from fastci._core.typing import Array, Floats

METHODS = "centroid", "bisector", "mom", "som", "lom"  # In the order of the kernels' numbers.


class ParameterError(ValueError, AssertionError):
    """A bad parameter, for which scikit-fuzzy fails an assertion."""


def also_known_as(module: str, *names: str) -> None:
    """Let a module be imported by the names of the submodules that scikit-fuzzy has in its place."""
    home = sys.modules[module]
    for name in names:
        sys.modules[f"{module}.{name}"] = home
        vars(home).setdefault(name, home)


def method_number(mode: Any, name: str) -> int:
    """Return the number of the first defuzzifier that `mode` mentions."""
    for number, method in enumerate(METHODS):
        if isinstance(mode, str) and method in mode.lower():
            return number
    raise ValueError(f"{name} must be one of {', '.join(map(repr, METHODS))}, got {mode!r}")


def check_sampled(points: Array, degrees: Array, names: str) -> None:
    """Raise unless these are a sequence of points, and a degree for each."""
    if points.ndim != 1 or len(points) != degrees.size:
        raise ValueError(
            f"{names} must be points and a degree for each, got the shapes {points.shape} and {degrees.shape}"
        )


def check_level(level: Any, name: str) -> None:
    """Refuse NaN, which every degree would fall short of."""
    if math.isnan(level) if isinstance(level, float) else np.isnan(as_numbers(level, name)).any():
        raise ValueError(f"{name} must be a number, got NaN")


def mirrored(array: Floats, width: int, name: str) -> Floats:
    """Return a signal or an image in a frame that mirrors it."""
    if not array.size:
        raise ValueError(f"{name} is empty")
    return np.pad(array, width, "reflect")


def crossings(points: Array, degrees: Array, level: float) -> Floats:
    """Return where a sampled set passes a level, with repeats. At level 0 these are its support's ends."""
    inside = degrees >= level if level else degrees > 0
    cells = np.flatnonzero(inside[1:] != inside[:-1])
    left, low = points[cells], degrees[cells]
    return left + (level - low) * (points[cells + 1] - left) / (degrees[cells + 1] - low)
