"""Checks of arguments, which take what pgmpy's callers pass."""

import numbers
from collections.abc import Hashable, Iterable
from typing import Any

from fastci._core.checks import as_bool


def as_flag(value: object, name: str) -> bool:
    """Return a truth value, which may be given as a whole number or None."""
    return bool(value) if value is None or isinstance(value, numbers.Integral) else as_bool(value, name)


def as_list(values: Any, name: str) -> list[Any]:
    """Return the items of anything but a string."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, got {values!r:.100}")
    return list(values)


def from_pairs(evidence: Any) -> dict[Hashable, Hashable]:
    """Return the samplers' evidence as a dict."""
    try:
        return {} if evidence is None else dict(evidence)
    except (TypeError, ValueError):
        raise TypeError(
            f"evidence must be a list of (variable, state) pairs, got {evidence!r:.100}"
        ) from None
