"""Comments that keep what a format has no place for. Other programs pass over them.

Each is a line such as `% fastci: {"variable": "tip", "resolution": null}`. What the file itself says wins.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fastci._core.errors import FormatError

_NOTE = re.compile(r"\s*+(?:[#%]|//)\s*+fastci\s*+:\s*+(\{.*)", re.IGNORECASE)
_TYPES: dict[str, tuple[type, ...]] = {
    "dialect": (str,),
    "variable": (str,),
    "name": (str,),
    "terms": (dict,),
    "clip": (bool,),
    "default": (int, float),
    "resolution": (int, type(None)),
    "sampling": (str,),
}


class Note(NamedTuple):
    line: int
    entries: dict[str, Any]


class Habits(NamedTuple):
    """What a program does with an output where its file is silent."""

    resolution: int
    sampling: str
    defaults_to_middle: bool = False  # Of the range, where no rule fires.

    def assumed(self, ends: tuple[float, float]) -> dict[str, Any]:
        default = sum(ends) / 2 if self.defaults_to_middle else math.nan
        return {"default": default, "resolution": self.resolution, "sampling": self.sampling}


def note_line(marker: str, entries: Mapping[str, Any]) -> str:
    """Return a comment in plain ASCII, so that no name can end it."""
    return f"{marker} fastci: {json.dumps(entries)}"


def find_notes(text: str, path: str) -> Iterator[Note]:
    for number, line in enumerate(text.split("\n"), 1):
        if match := _NOTE.match(line):
            try:
                yield Note(number, _entries(match[1]))
            except (ValueError, RecursionError) as error:
                raise FormatError(f"fastci's comment is damaged: {error}", path, number) from None


def _entries(text: str) -> dict[str, Any]:
    entries: dict[str, Any] = json.JSONDecoder().raw_decode(text)[0]
    for key, value in entries.items():
        if type(value) not in _TYPES.get(key, ()):
            raise ValueError(f"it cannot set {key[:40]!r} to {str(value)[:40]}")
    if not all(isinstance(name, str) for name in entries.get("terms", {}).values()):
        raise ValueError("the names of terms must be strings")
    if "variable" not in entries and set(entries) != {"dialect"}:
        raise ValueError("it names no variable")
    return entries
