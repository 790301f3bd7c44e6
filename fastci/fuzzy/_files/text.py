"""Numbers and words as files spell them."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from fastci._core.errors import LimitError

MAX_CHARACTERS = 20_000_000

Choice = TypeVar("Choice")

_NUMBER = re.compile(
    r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf(?:inity)?|nan)", re.IGNORECASE | re.ASCII
)


class Unwritable(ValueError):
    """A format cannot hold something. The message is a noun phrase for it."""


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def as_number(text: str) -> float:
    if not is_number(text := text.strip()):
        advice = "; write 0.5, not 0,5" if re.search(r"\d,\d", text) else ""
        raise ValueError(f"expected a number, got {text[:40]!r}{advice}")
    return float(text)


def as_numbers(text: str) -> list[float]:
    return [as_number(token) for token in text.split()]


def chosen(name: str, described: str, choices: Mapping[str, Choice]) -> Choice:
    """Return what a keyword stands for, whatever its case."""
    lower = name.strip().lower()
    for key, choice in choices.items():
        if key.lower() == lower:
            return choice
    raise ValueError(f"{described} must be one of {', '.join(choices)}, got {name.strip()[:40]!r}")


def keyword_for(value: object, described: str, choices: Mapping[str, object]) -> str:
    """Return the first keyword that stands for a value."""
    for key, choice in choices.items():
        if choice == value:
            return key
    raise Unwritable(f"the {described} {value!r}")


def norm_keyword(norm: object, described: str, choices: Mapping[str, str], is_used: bool) -> str:
    """Return a norm's keyword. Any will do for one that the format lacks and that no rule uses."""
    return (
        keyword_for(norm, described, choices) if is_used or norm in choices.values() else next(iter(choices))
    )


def within_limit(lines: Iterable[str]) -> list[str]:
    """Return a file's lines, but stop as soon as they are too many to be read again."""
    taken, length = [], 0
    for line in lines:
        if (length := length + len(line) + 1) > MAX_CHARACTERS:
            raise LimitError(
                f"the file would pass the limit of {MAX_CHARACTERS:,} characters; use fastci.save"
            )
        taken.append(line)
    return taken


def spelt(number: float) -> str:
    """Return the shortest text that reads back as the same number."""
    return repr(float(number)).removesuffix(".0")


def spaced(numbers: Iterable[float]) -> str:
    return " ".join(map(spelt, numbers))
