"""Axes, colours and scales. Every picture gets its axes here, which is when matplotlib is first imported."""

import importlib.util
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.checks import check_finite
from fastci._core.errors import LimitError
from fastci._core.typing import Array, Floats
from fastci.plot._text import PLAIN, as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which the colour-blind can tell apart. Their yellow is too pale for lines.
COLORS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
BLUE, VERMILION = COLORS[:2]
GRAY, PALE = "#555555", "#E6E6E6"
LARGEST = 1e150  # Beyond it, matplotlib's margins and ticks can overflow.
MAX_PANELS = 64


def require_matplotlib() -> None:
    """Raise `ImportError`, with the remedy, unless matplotlib is installed."""
    if importlib.util.find_spec("matplotlib") is None:
        raise ImportError("pictures need matplotlib: pip install 'fastci[plot]'", name="matplotlib")


def one_axes(ax: Any, size: tuple[float, float] = (5.6, 3.8), *, solid: bool = False) -> "Axes":
    """Return the user's axes, or new ones on a figure of so many inches. Only `solid` ones may be 3-D."""
    require_matplotlib()
    if ax is None:
        return _new_figure(size).add_subplot(projection="3d" if solid else None)
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one of matplotlib's Axes, got {type(ax).__name__}")
    if is_solid(ax) and not solid:
        raise ValueError("ax is three-dimensional, but this picture is flat")
    return ax


def many_axes(ax: Any, count: int, size: tuple[float, float], n_columns: int, remedy: str) -> Array:
    """Return a flat array of `count` axes: the first of the user's, or new ones of so many inches each."""
    require_matplotlib()
    if ax is not None:
        given = np.ravel(np.array(ax, object))
        if any(each is None for each in given):
            raise TypeError("ax must hold matplotlib's Axes, got None among them")
        checked = [one_axes(each) for each in given]
        if len(checked) < count:
            raise ValueError(f"ax must hold {count} axes, got {len(checked)}")
        return np.array(checked[:count], object)
    if count > MAX_PANELS:
        raise LimitError(f"the picture has {count:,} panels, above the limit of {MAX_PANELS}; {remedy}")
    n_rows = math.ceil(count / n_columns)
    figure = _new_figure((size[0] * n_columns, size[1] * n_rows))
    grid = figure.add_gridspec(n_rows, n_columns)
    return np.array([figure.add_subplot(grid[place]) for place in range(count)], object)


def _new_figure(size: tuple[float, float]) -> Any:
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="compressed")


def is_solid(ax: object) -> bool:
    """Return whether these are three-dimensional axes."""
    return getattr(ax, "name", None) == "3d"


def colors(ax: "Axes", count: int) -> list[Any]:
    """Return colours for so many series: first those that `ax` has no line of, or for many, a gradient."""
    if count > len(COLORS):
        from matplotlib import colormaps

        return [tuple(color) for color in colormaps["viridis"](np.linspace(0, 0.9, count))]
    used = [str(line.get_color()) for line in ax.lines]
    return sorted(COLORS, key=used.count)[:count]


def drawable(values: Any) -> Floats:
    """Return float64 values with NaN, which leaves a gap, for those that no axis can hold."""
    numbers = np.asarray(values, np.float64)
    return np.where(np.abs(numbers) <= LARGEST, numbers, np.nan)


def check_drawable(values: Floats, name: str) -> None:
    """Raise for values that no axis can hold, where a gap would make no sense."""
    check_finite(values, name)
    if np.abs(values).max(initial=0) > LARGEST:
        raise ValueError(f"{name} must be within ±{LARGEST:g} to be drawn")


def spans_decades(values: Floats) -> bool:
    """Return whether none of the values is negative, and the positive ones differ by a factor of over 100."""
    positive = values[values > 0]
    return bool(len(positive) and not (values < 0).any() and positive.max() > 100 * positive.min())


def whole_ticks(*axes: Any) -> None:
    """Put the ticks of each x or y axis at whole numbers."""
    from matplotlib.ticker import MaxNLocator

    for axis in axes:
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def open_frame(ax: "Axes") -> None:
    """Keep the two sides of the frame that have scales. In space, make room for the labels."""
    ax.spines[["top", "right"]].set_visible(False)
    if is_solid(ax):
        ax.set_box_aspect(None, zoom=0.88)  # Layout engines cut off the label of z.
        ax.locator_params(nbins=4)
        ax.tick_params(pad=1)
        ax.zaxis.set_rotate_label(False)  # It can end upside down.
        ax.zaxis.label.set_rotation(90)


def color_bar(ax: "Axes", colored: Any, label: object = "") -> Any:
    """Put the scale of an image or a collection beside its axes."""
    # An inset is as tall as axes of a fixed shape, but only a layout engine makes room for it.
    is_inset = ax.get_aspect() != "auto" and ax.figure.get_layout_engine() is not None
    bar = ax.figure.colorbar(colored, ax.inset_axes((1.04, 0, 0.045, 1)) if is_inset else None, ax)
    bar.set_label(as_text(label), **PLAIN)
    if hasattr(bar.formatter, "set_useOffset"):  # An offset would run into the title.
        bar.formatter.set_useOffset(False)
    bar.outline.set_linewidth(0.5)
    return bar


def inks(colored: Any, values: Array) -> Array:
    """Return black or white for each value, whichever can be read on its colour."""
    red, green, blue, alpha = np.moveaxis(colored.to_rgba(np.ma.masked_invalid(values)), -1, 0)
    return np.where((0.3 * red + 0.59 * green + 0.11 * blue > 0.5) | (alpha == 0), "black", "white")
