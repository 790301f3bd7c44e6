"""Checks of the collections that users pass."""

from collections.abc import Iterable
from typing import Any, TypeGuard, TypeVar

Label = TypeVar("Label")


def is_iterable(value: object) -> TypeGuard[Iterable[Any]]:
    """An array with no axes says that it is, and then raises."""
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def different(labels: Iterable[Label], name: str) -> list[Label]:
    """Return the labels, each once, in their order."""
    try:
        return list(dict.fromkeys(labels))
    except TypeError as error:
        raise TypeError(f"{name} holds what cannot be a label: {error}") from None
