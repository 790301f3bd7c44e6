"""Russo's rules for impulse noise: a value is drawn towards neighbors that all lie to one side."""

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, maximum, minimum
from fastci._core.typing import Floats


@helper
def _all(a: float, b: float, c: float, d: float) -> float:
    return minimum(minimum(a, b), minimum(c, d))


@helper
def _three_of(a: float, b: float, c: float, d: float) -> float:
    """Return the truth that at least three hold."""
    return maximum(minimum(minimum(a, b), maximum(c, d)), minimum(minimum(c, d), maximum(a, b)))


@helper
def _degree(table: Floats, place: float) -> float:
    """Look up the entry at or below a place. The ends go on for ever, and NaN takes the first."""
    return at(table, int(minimum(maximum(place, 0.0), len(table) - 1.0)))


@helper
def _pull(table: Floats, framed: Floats, row: int, column: int, offset: float) -> float:
    above, level, below = framed[row, column:], framed[row + 1, column:], framed[row + 2, column:]
    center = level[1]
    nw, n = _degree(table, above[0] - center + offset), _degree(table, above[1] - center + offset)
    ne, w = _degree(table, above[2] - center + offset), _degree(table, level[0] - center + offset)
    e, sw = _degree(table, level[2] - center + offset), _degree(table, below[0] - center + offset)
    s, se = _degree(table, below[1] - center + offset), _degree(table, below[2] - center + offset)
    bends = maximum(
        maximum(_all(nw, w, s, se), _all(ne, e, s, sw)), maximum(_all(nw, n, e, se), _all(ne, n, w, sw))
    )
    return maximum(maximum(_three_of(n, w, e, s), _all(nw, ne, sw, se)), bends)


@kernel
def filter_rows(
    start: int, stop: int, framed: Floats, brighter: Floats, darker: Floats, l2: float, out: Floats
) -> None:
    """Filter an image that has a frame of one pixel. The tables are indexed by a difference plus `l2`."""
    for row in range(start, stop):
        for column in range(out.shape[1]):
            pull = _pull(brighter, framed, row, column, l2) - _pull(darker, framed, row, column, l2)
            out[row, column] = framed[row + 1, column + 1] + (l2 - 1) * pull
