"""What one part of the demo is."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Case(NamedTuple):
    """`solve` is timed, and does `amount` of `unit`. `judge` says whether its result is right, and why.

    `draw` puts the result on matplotlib's axes.
    """

    task: str
    amount: int
    unit: str
    solve: Callable[[], Any]
    judge: Callable[[Any], tuple[bool, str]]
    draw: Callable[[Any, Any], None]
