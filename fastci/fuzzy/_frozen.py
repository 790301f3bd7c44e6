"""Parts for objects that cannot be changed."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from fastci.fuzzy._reprs import shown

Value = TypeVar("Value")


class Named(Mapping[str, Value]):
    """A read-only mapping that pickles and hashes. Between two of them, the order counts."""

    def __init__(self, items: Mapping[str, Value]) -> None:
        self._items = dict(items)

    def __getitem__(self, name: str) -> Value:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Named):
            return list(self._items.items()) == list(other._items.items())
        return self._items == other

    def __hash__(self) -> int:
        return hash(tuple(self._items.items()))

    def __repr__(self) -> str:
        return shown(self._items)


def as_named(items: Mapping[str, Value], name: str, kind: Any, described: str) -> Named[Value]:
    """Return a read-only copy of a mapping from names to instances of `kind`."""
    if not isinstance(items, Mapping):
        raise TypeError(f"{name} must be a mapping from names to {described}, got {type(items).__name__}")
    named = Named(items)
    for key, value in named.items():
        if not isinstance(key, str):
            raise TypeError(f"the names in {name} must be strings, got {key!r}")
        if not isinstance(value, kind):
            raise TypeError(f"{name} must hold {described}, got {value!r} for {key!r}")
    return named


def by_constructor(instance: Any) -> Any:
    """Return what `__reduce__` needs to pickle a dataclass's arguments alone."""
    arguments = {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    constructor: Callable[..., Any] = type(instance)
    return functools.partial(constructor, **arguments), ()


class derived(Generic[Value]):
    """`functools.cached_property` without the lock that it has in Python 3.11.

    That lock serves all instances, so a process forked during a compilation would wait for it for ever.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))
