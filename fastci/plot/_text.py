"""Users' names as text: never mathematics or TeX, and never left out of a legend for an underscore."""

import textwrap
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
MAX_LEGEND = 14

_named: "weakref.WeakSet[Any]" = weakref.WeakSet()  # So that a second picture keeps the first one's legend.


def as_text(name: object, width: int = 50, max_lines: int = 3) -> str:
    """Return a name as it is, but wrapped if it is long, and cut short if it is very long."""
    text = "".join(c if c.isprintable() else " " for c in str(name)[: 2 * width * max_lines])
    return text if len(text) <= width else textwrap.fill(text, width, max_lines=max_lines, placeholder="…")


def digits(values: Any, least: int) -> int:
    """Return how many significant digits, from `least` to 15, tell these numbers' range to a tenth."""
    known = np.asarray(values, np.float64)
    known = known[np.isfinite(known)]
    largest, tenth = np.abs(known).max(initial=0), np.ptp(known / 10) if len(known) else 0
    if tenth <= 1e-14 * largest:  # They differ by rounding at most.
        return least
    return max(least, int(np.floor(np.log10(largest)) - np.floor(np.log10(tenth))) + 1)


def as_list(values: Any, name: str, count: int | None = None) -> list[Any]:
    """Return a list that is not empty, with `count` entries if that is given. A string is a list of one."""
    if isinstance(values, Mapping | set | frozenset):
        raise TypeError(f"{name} must be a list, got a {type(values).__name__}")
    single = isinstance(values, str) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0
    entries = [values] if single else list(values)
    if count is not None and len(entries) != count:
        raise ValueError(f"{name} must have {count} entries, got {len(entries)}")
    if not entries:
        raise ValueError(f"{name} is empty")
    return entries


def evenly(count: int, most: int) -> list[int]:
    """Return the numbers below `count`, or `most` evenly spaced ones, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def ticks(count: int, most: int) -> list[int]:
    """Return at most `most` of the numbers below `count`, at equal steps from 0."""
    return list(range(0, count, -(-count // most)))


def label_axes(ax: "Axes", *names: object) -> None:
    """Name the x, the y and perhaps the z axis."""
    for axis, name in zip("xyz", names):
        getattr(ax, f"set_{axis}label")(as_text(name), **PLAIN)


def name_artists(artists: Sequence[Any], names: Sequence[object]) -> None:
    """Give artists their entries in the legend; of many, only evenly spaced ones. None has no entry."""
    for place in evenly(len(artists), MAX_LEGEND):
        if names[place] is not None:
            artists[place].set_label(as_text(names[place]))
            _named.add(artists[place])


def legend(ax: "Axes", *, beside: bool = False) -> None:
    """Draw the legend of all that has a name, the user's own artists too. A long one goes beside the axes."""
    labelled = ax.get_legend_handles_labels()[0]
    handles = [each for each in labelled if each not in _named]
    handles += [each for each in ax.get_children() if each in _named]
    if not handles:
        return
    where = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside or len(handles) > 7 else {"loc": "best"}
    box = ax.legend(handles, ["-"] * len(handles), fontsize="small", edgecolor="none", **where)
    for text, handle in zip(box.get_texts(), handles):
        text.set(text=handle.get_label(), **(PLAIN if handle in _named else {}))


def width_of(text: str, weight: str = "normal") -> float:
    """Return the width of the longest line, in units of the font's size."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=100, weight=weight)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in text.split("\n")) / 100


def write(ax: "Axes", x: float, y: float, text: str, em: tuple[float, float], **style: Any) -> Any:
    """Add text whose font is at most `em` large in the units of x and of y, however the axes are sized."""
    from fastci.plot._fitted import FittedText

    return ax.add_artist(
        FittedText(x, y, text, em, **{"ha": "center", "va": "center_baseline"} | style | PLAIN)
    )


def write_in_cells(ax: "Axes", x: Any, y: Any, texts: Sequence[str], inks: Any) -> None:
    """Write in cells of size 1, all in a font in which the widest text fits."""
    em = 0.85 / max([1, *map(width_of, set(texts))]), 0.75
    for *place, text, ink in zip(x, y, texts, inks):
        write(ax, place[0], place[1], text, em, color=str(ink), size="small")
