"""Numbers from text, and text from numbers."""

import math
import re
from collections.abc import Iterator

import numpy as np

from fastci._core.typing import Floats

_LONGEST = 1_000_000
_PIECE = re.compile(rf".{{1,{_LONGEST}}}+\S*+", re.DOTALL)


class NotANumber(ValueError):
    """A word of a text is no finite number. `offset` is where it starts."""

    def __init__(self, word: str, offset: int) -> None:
        super().__init__(word, offset)
        self.word, self.offset = word[:40], offset


def parse_numbers(text: str) -> Floats:
    """Return the finite numbers of a text that holds nothing else, or raise `NotANumber`."""
    if len(text) <= _LONGEST and (numbers := _as_numbers(text)) is not None:
        return numbers
    parts = []
    for piece in _PIECE.finditer(text):  # As strings, all at once would take many times the text's memory.
        if (numbers := _as_numbers(piece[0])) is None:
            wrong = next(word for word in re.finditer(r"\S+", piece[0]) if not _is_number(word[0]))
            raise NotANumber(wrong[0], piece.start() + wrong.start())
        parts.append(numbers)
    return np.concatenate(parts)


def _as_numbers(text: str) -> Floats | None:
    try:
        numbers = list(map(float, text.split()))
    except ValueError:
        return None
    is_finite = math.isfinite(sum(numbers)) or all(map(math.isfinite, numbers))
    return np.fromiter(numbers, float, len(numbers)) if is_finite and "_" not in text else None


def _is_number(word: str) -> bool:
    try:
        return math.isfinite(float(word)) and "_" not in word  # Python alone takes 1_0 for 10.
    except ValueError:
        return False


def rows_as_text(values: Floats, separator: str = " ", *, exponents: bool = True) -> Iterator[str]:
    """Yield each row along the last axis, in the shortest decimals that give the same bits."""
    rows = values.reshape(-1, values.shape[-1] if values.ndim else 1)
    step = max(1, 100_000 // rows.shape[1])
    for start in range(0, len(rows), step):
        for row in (rows[start : start + step] + 0.0).tolist():  # The sum drops the sign of -0.0.
            text = separator.join(map(repr, row))
            if not exponents and "e" in text:
                text = separator.join(np.format_float_positional(value, trim="0") for value in row)
            yield text
