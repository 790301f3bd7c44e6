"""Reprs that read as a call of the constructor, for as long as that is short."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from fastci._core.reprs import brief

_LONGEST_FIELD, _LONGEST_LIST = 160, 80


def as_call(instance: Any) -> str:
    """Serves as a dataclass's `__repr__`. A field that is too long is described."""
    fields = (f"{each.name}={shown(getattr(instance, each.name))}" for each in dataclasses.fields(instance))
    return f"{type(instance).__name__}({', '.join(fields)})"


def shown(value: Any) -> str:
    """Return a value's repr, or if that is long, its shape, its keys, its length or its type."""
    if getattr(value, "ndim", 0):
        return brief(value)
    is_long = isinstance(value, Collection) and len(value) > _LONGEST_FIELD
    if not is_long and len(text := repr(value)) <= _LONGEST_FIELD:
        return text
    if isinstance(value, str):
        return brief(value)
    if isinstance(value, Mapping):
        return f"<{len(value)} items: {listed(value)}>"
    return f"<{len(value)} items>" if isinstance(value, Collection) else f"<{type(value).__name__}>"


def listed(names: Iterable[Any]) -> str:
    """Return names with commas, as many as fit in a line."""
    text = ", ".join(map(str, names))
    return text if len(text) <= _LONGEST_LIST else f"{text[:_LONGEST_LIST].rsplit(', ', 1)[0]}, ..."
