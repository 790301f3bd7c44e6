"""Writing down a use, to run it later."""

from collections.abc import Callable
from typing import Any, NamedTuple


class fixed(NamedTuple):
    value: Any


class made(NamedTuple):
    make: Callable


class Step(NamedTuple):
    target: Any  # A callable for the first step, then a method's name, or None for `then`.
    args: tuple
    keywords: dict


class Leave(NamedTuple):
    """What a use is documented to do, and the verdicts would call a fault."""

    errors: tuple = ()  # Other kinds of error, raised anywhere: a drop-in has its peer's.
    ignored: tuple = ()  # Parameters that take anything.
    nan: bool = False  # Finite input may give NaN, with no warning.
    varying: bool = False  # Equal calls give other answers, such as times.
    changes: bool = False  # It writes into an argument.


class Use:
    def __init__(self, steps, leave):
        self._steps, self._leave = steps, leave

    def __getattr__(self, name):
        if name.startswith("_") and name != "__call__":
            raise AttributeError(name)
        return lambda *args, **keywords: Use((*self._steps, Step(name, args, keywords)), self._leave)

    def __call__(self, *args, **keywords):
        return self.__getattr__("__call__")(*args, **keywords)

    def __getitem__(self, key):
        return Use((*self._steps, Step("__getitem__", (key,), {})), self._leave)

    def __repr__(self):
        first, *rest = self._steps
        inner = ", ".join(repr(each) for each in (*first.args, *first.keywords.values()) if type(each) is Use)
        methods = "".join(f".{step.target}" for step in rest if step.target)
        return f"{name_of(first.target)}{f'({inner})' if inner else ''}{methods}"

    def then(self):
        return Use((*self._steps, Step(None, (), {})), self._leave)

    def allowing(self, **leave):
        return Use(self._steps, self._leave._replace(**leave))


def use(function, /, *args, **keywords):
    return Use((Step(function, args, keywords),), Leave())


def name_of(target):
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)
