"""Terms as the kernel's arrays, and back."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Trapezoid, Triangle
from fastci.fuzzy._variable import Variable
from fastci.hybrid._nefcon.kernels import Sets

_YIELDED, _STRETCH = 0.4, 2.0  # The share of an overlap that a term may give up, and an edge's most growth.


def corners_of(name: str, variable: Variable) -> Floats:
    """Return each term's four corners. Both corners of a shoulder are infinite."""
    if not variable.terms:
        raise ValueError(f"{name!r} has no terms")
    rows = []
    for label, term in variable.terms.items():
        if not isinstance(term, Triangle | Trapezoid):
            raise ValueError(f"the term {label!r} of {name!r} must be a Triangle or a Trapezoid, got {term}")
        rows.append(term._corners())
    return np.array(rows)


def peaks_of(variable: Variable, corners: Floats) -> Floats:
    """Return the middle of each term's top, within the range."""
    return corners[:, 1:3].clip(*variable.range).mean(axis=1)


def _feet(variable: Variable, corners: Floats) -> Floats:
    """Return the limits of each foot. Neighbors that overlap go on doing so, and the range stays covered."""
    limits, order = np.empty((len(corners), 2, 2)), np.argsort(peaks_of(variable, corners)).tolist()
    rows, (low, high) = corners[order].tolist(), variable.range
    for place, (a, b, c, d) in enumerate(rows):
        below = rows[place - 1][3] if place else low
        above = rows[place + 1][0] if place + 1 < len(rows) else high
        inner_a, inner_d = a + _YIELDED * max(min(below, b) - a, 0), d - _YIELDED * max(d - max(above, c), 0)
        limits[order[place], 0] = (b - _STRETCH * (b - a), inner_a) if math.isfinite(a) else a
        limits[order[place], 1] = (inner_d, c + _STRETCH * (d - c)) if math.isfinite(d) else d
    return limits


def sets_of(inputs: Mapping[str, Variable], name: str, output: Variable) -> tuple[Sets, list[str]]:
    """Return the sets, and the names of the output's terms in their order there."""
    corners, outputs = [corners_of(*item) for item in inputs.items()], corners_of(name, output)
    order, (low, high) = np.argsort(peaks := peaks_of(output, outputs), kind="stable"), output.range
    for label, (start, end) in zip(output.terms, outputs[:, ::3].clip(low, high)):
        if start == end:
            raise ValueError(f"the term {label!r} of {name!r} has no area within the range, so it cannot act")
    sets = Sets(
        np.vstack(corners),
        np.cumsum([0, *map(len, corners)]),
        np.array([v.range if v.clip else (-math.inf, math.inf) for v in inputs.values()]),
        np.vstack([_feet(*pair) for pair in zip(inputs.values(), corners)]),
        outputs[order],
        peaks[order],
        low,
        high,
        0.0 if math.isnan(output.default) else output.default,
    )
    return sets, [list(output.terms)[place] for place in order]


def _moved(term: Any, corners: list[float]) -> Any:
    a, b, c, d = corners
    _, given_b, given_c, _ = term._given_corners()
    if isinstance(term, Triangle):
        return Triangle(a, b if math.isfinite(b) else c if math.isfinite(c) else given_b, d)
    return Trapezoid(
        a, b if math.isfinite(b) else min(given_b, c), c if math.isfinite(c) else max(given_c, b), d
    )


def with_corners(variable: Variable, labels: Iterable[str], corners: Floats, **changes: Any) -> Variable:
    """Return a variable whose terms have moved."""
    moved = {label: _moved(variable.terms[label], row) for label, row in zip(labels, corners.tolist())}
    return dataclasses.replace(variable, terms={label: moved[label] for label in variable.terms}, **changes)
