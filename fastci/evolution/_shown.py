"""The repr of settings: the call that makes them, cut short where that would be long."""

import dataclasses
from typing import Any

from fastci._core.reprs import brief

_MOST_PARTS = 4


def shown(value: Any) -> str:
    """Return a setting's value: a function by its name, floats and settings whole, the rest in brief."""
    if isinstance(value, tuple) and any(isinstance(part, Shown | tuple) for part in value):
        parts = [*map(shown, value[:_MOST_PARTS]), *["..."] * (len(value) > _MOST_PARTS)]
        return f"({', '.join(parts)}{',' * (len(value) == 1)})"
    if isinstance(value, Shown) or type(value) is float:
        return repr(value)
    return getattr(value, "__name__", None) or brief(value)


def _as_call(settings: Any) -> str:
    """Leave out defaults that are None or keyword-only."""
    parts = [
        f"{field.name}={shown(value)}"
        for field in dataclasses.fields(settings)
        if (value := getattr(settings, field.name)) != field.default or not (value is None or field.kw_only)
    ]
    return f"{type(settings).__name__}({', '.join(parts)})"


class Shown:
    """A base of dataclasses. Each gets the repr as its own, which their decorator then leaves alone."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__repr__" not in vars(cls):
            cls.__repr__ = _as_call  # type: ignore[method-assign]
