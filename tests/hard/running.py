"""Running a use, with some of its values replaced."""

import contextlib
import inspect
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import fastci
from fastci._core import archive, stored
from tests.hard.chains import Use, fixed, made, name_of
from tests.public import attributes_of, is_ours

ATTRIBUTE, IN_PLACE, SAVED = "<attribute>", "<in place>", "<saved>"
# Stand in `Run.values` for what can be done to an attribute's arrays and containers without assigning to it.
SCRIBBLES = math.nan, -1, 0, 10**6, "clear"


class Unreachable(BaseException):
    """The spoiler cannot be applied, so there is nothing to judge."""


class Parameter(NamedTuple):
    name: str
    default: Any


class Run:
    """`changes` maps places to spoilers. A place is a tuple of the steps, parameters and keys to a value."""

    def __init__(self, use, changes=None):
        self._use, self._changes = use, changes
        self.values, self.parameters, self.reached = {}, {}, set()
        self.results, self.errors, self.inputs = [], [], []

    def run(self):
        with self._noting_errors():
            self._chain(self._use, ())
        return self

    @contextlib.contextmanager
    def _noting_errors(self):
        try:
            yield
        except Exception as error:
            if self._changes is None:
                raise
            self.errors.append(error)

    def _chain(self, use, place):
        """At the top, a method that raises leaves an object that the later ones must cope with."""
        steps = use._steps
        ready = next((i for i, step in enumerate(steps) if step.target in ("fit", "learn")), 0)
        subject = last = None
        for i, step in enumerate(steps):
            if step.target is None:
                if last is None:
                    break
                subject = last
                continue
            last = None
            with self._noting_errors() if i and not place else contextlib.nullcontext():
                function = getattr(subject, step.target) if i else step.target
                last = self._call(function, step, (*place, f"{i}:{name_of(step.target)}"))
                self.reached |= {type(last), inspect.unwrap(getattr(function, "__func__", function))}
                if not place:
                    self.results.append(last)
            subject = subject if i else last
            if i == ready and is_ours(type(subject)):
                self._change_attributes(subject, place)
                subject = self._through_a_file(subject, place)
        return subject

    def _call(self, function, step, place):
        bound = inspect.signature(function).bind(*step.args, **step.keywords)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            parameter = bound.signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                value = tuple(self._value(each, (*place, name, i)) for i, each in enumerate(value))
            elif parameter.kind is parameter.VAR_KEYWORD:
                value = {key: self._value(each, (*place, key)) for key, each in value.items()}
            else:
                value = self._value(value, (*place, name))
                self.parameters[*place, name] = Parameter(name, parameter.default)
            bound.arguments[name] = value
            if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
                self.inputs.append((name, value, value.tobytes()))
        return function(*bound.args, **bound.kwargs)

    def _value(self, value, place, offered=True):
        """Return a fresh copy of a value, or its replacement. Of a container's items, two are offered."""
        if type(value) is fixed:
            return value.value
        if type(value) is made:
            value = value.make()
        if type(value) is Use:
            value = self._chain(value, place) if offered else Run(value)._chain(value, place)
        elif type(value) in (list, tuple, dict):
            pairs = list(value.items() if type(value) is dict else enumerate(value))
            items = [
                self._value(item, (*place, key), offered and i in (0, len(pairs) - 1))
                for i, (key, item) in enumerate(pairs)
            ]
            value = dict(zip(value, items)) if type(value) is dict else type(value)(items)
        elif type(value) is np.ndarray:
            value = value.copy("K")
        if self._changes is None and offered:
            self.values[place] = value.copy() if type(value) is np.ndarray else value
        elif offered and place in self._changes:
            try:
                return self._changes[place].make()
            except (ValueError, TypeError, OverflowError) as error:  # NumPy cannot make such an array.
                raise Unreachable from error
        return value

    def _is_touched(self, *place):
        return self._changes is None or any(each[: len(place)] == place for each in self._changes)

    def _change_attributes(self, subject, place):
        if not (self._is_touched(*place, ATTRIBUTE) or self._is_touched(*place, IN_PLACE)):
            return
        for name, value in attributes_of(subject).items():
            where = (*place, IN_PLACE, name)
            if self._changes is None:
                if any(True for _ in _writable_parts(value)):
                    self.values[where] = SCRIBBLES
                with contextlib.suppress(AttributeError, TypeError):
                    setattr(subject, name, value)
                    self._value(value, (*place, ATTRIBUTE, name))
            elif where in self._changes:
                _scribble(value, self._changes[where].make())
            elif self._is_touched(*place, ATTRIBUTE, name):
                setattr(subject, name, self._value(value, (*place, ATTRIBUTE, name)))

    def _through_a_file(self, subject, place):
        """A class with no `_stored` is stored as its arguments, which are spoiled anyway."""
        name = stored._NAMES.get(type(subject))
        if not (name and hasattr(subject, "_stored") and self._is_touched(*place, SAVED)):
            return subject
        arrays = {}

        def keep(array):
            arrays[key := str(len(arrays))] = array
            return key

        try:
            fields = {key: self._value(each, (*place, SAVED, key)) for key, each in subject._stored().items()}
            value = {"object": [name, {key: stored.encode(each, keep) for key, each in fields.items()}]}
        except (TypeError, ValueError) as error:
            if self._changes is None:
                return subject
            raise Unreachable from error
        if self._changes is None:
            return subject
        index = json.dumps({"version": archive.VERSION, "writer": fastci.__version__, "value": value})
        np.savez("damaged.npz", fastci=np.frombuffer(index.encode(), np.uint8), **arrays)
        self.results.append(loaded := fastci.load("damaged.npz"))
        return loaded


def _writable_parts(value):
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _writable_parts(item)
    if isinstance(value, list | dict | set) or (
        isinstance(value, np.ndarray) and value.flags.writeable and value.dtype.kind in "iuf"
    ):
        yield value


def _scribble(value, mark):
    for part in list(_writable_parts(value)):
        if isinstance(part, np.ndarray) and mark != "clear":
            part[...] = np.array(mark).astype(part.dtype)
        elif not isinstance(part, np.ndarray) and mark == "clear":
            part.clear()
