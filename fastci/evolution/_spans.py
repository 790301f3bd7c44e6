"""Settings that are a number, or a pair of them."""

from typing import Any, TypeAlias

import numpy as np

from fastci._core.checks import as_float

Span: TypeAlias = float | tuple[float, float]


def as_span(value: Any, name: str, *limits: float, positive: bool = False) -> Span:
    """Return a number or a tuple of two, each checked by `as_float`."""
    given = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(given, tuple | list):
        return as_float(given, name, *limits, positive=positive)
    if len(given) != 2:
        raise ValueError(f"{name} must be a number, or a pair of them, got {value!r:.100}")
    first, last = (as_float(end, name, *limits, positive=positive) for end in given)
    return first, last


def ends_of(span: Span) -> tuple[float, float]:
    return span if isinstance(span, tuple) else (span, span)
