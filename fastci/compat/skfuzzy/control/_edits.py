"""Noticing that a user has changed a part of a system since it was compiled."""

import collections
import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

latest = [object()]  # Replaced at each edit of anything that a plan has been made from.


class Watched:
    """Reports changes of its public attributes, once `_watched` is set."""

    _watched = False

    def __setattr__(self, name: str, value: Any) -> None:
        edited = self._watched and name[0] != "_" and getattr(self, name, None) is not value
        super().__setattr__(name, value)
        if edited:
            latest[0] = object()


def _reporting(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def report(self: Watched, /, *args: Any, **keywords: Any) -> Any:
        try:
            return method(self, *args, **keywords)
        finally:
            if self._watched:
                latest[0] = object()

    return report


class WatchedList(Watched, list[Any]):
    """A list that reports its changes."""


class WatchedDict(Watched, collections.OrderedDict[Any, Any]):
    """An ordered dictionary that reports its changes."""

    def __repr__(self) -> str:
        return repr(collections.OrderedDict(self))


for _kind, _names in (
    (WatchedList, "__iadd__ __imul__ append extend insert remove reverse sort"),
    (WatchedDict, "move_to_end popitem"),
):
    for _name in ("__setitem__", "__delitem__", "clear", "pop", *_names.split()):
        setattr(_kind, _name, _reporting(getattr(_kind, _name)))


def snapshot(arrays: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """Return copies and views of arrays: two lists that are equal until one is changed in place.

    A bytearray compares by `memcmp`, so testing the lists is one quick step of Python.
    """
    copies: list[Any] = []
    views: list[Any] = []
    for array in {id(array): array for array in arrays}.values():
        if isinstance(array, list):
            copies.append(array.copy())
            views.append(array)
        else:
            view = np.asarray(array).data
            copies.append(bytearray(view) if view.c_contiguous else np.array(array).data)
            views.append(view)
    return copies, views
