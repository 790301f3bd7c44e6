"""Runs in named series, and their curves as a median and a band."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastci._core.checks import as_float, as_floats
from fastci._core.typing import Array, Floats
from fastci.plot._canvas import drawable, open_frame, spans_decades, whole_ticks
from fastci.plot._text import as_list, label_axes, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINTS = 2000  # Of a median.


class Curve(NamedTuple):
    """A run's values at rising x. It keeps each value until the next, and the last for ever."""

    x: Array
    y: Floats


class Series(NamedTuple):
    """Runs that are drawn in one colour. Without a name, they are not in the legend."""

    name: object
    runs: list[Any]


def as_series(
    given: Any, name: str, labels: Any, split: Callable[[Any, str], list[list[Any]]]
) -> list[Series]:
    """Return the series in a run, a list of runs, or a mapping of either.

    `split` takes such a value and its argument's name, and returns the runs of each series in it.
    """
    if isinstance(given, Mapping) and not given:
        raise ValueError(f"{name} is empty")
    series = []
    for key, value in given.items() if isinstance(given, Mapping) else [(None, given)]:
        own = str(key) if isinstance(given, Mapping) else None
        parts = split(value, name if own is None else f"{name}[{key!r}]")
        for place, runs in enumerate(parts):
            series.append(Series(joined(own, f"algorithm {place}" if len(parts) > 1 else None), runs))
    if labels is None:
        return series
    return [Series(str(new), old.runs) for new, old in zip(as_list(labels, "labels", len(series)), series)]


def joined(*parts: object) -> str | None:
    """Return the parts of a name that are not None, or else None."""
    return ", ".join(str(part) for part in parts if part is not None) or None


def listed(value: Any, name: str, depth: int = 1) -> list[Any]:
    """Return the runs in a list, or a list of the one run. Numbers that nest `depth` deep are one run."""
    if not _is_list(value):
        return [value]
    runs = list(value.to_numpy() if hasattr(value, "to_numpy") else value)
    if not runs:
        raise ValueError(f"{name} is empty")
    first: Any = next(([run] for run in runs if not is_missing(run)), runs)
    for _ in range(depth):
        first = next(iter(first), None) if _is_list(first) else first
    return [runs] if isinstance(first, numbers.Number) or first is np.ma.masked else runs


def is_missing(run: object) -> bool:
    """Return whether this is what a sweep's table has for a failed run."""
    return run is None or (isinstance(run, float) and run != run)


def _is_list(value: object) -> bool:
    is_array = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    return is_array and not isinstance(value, str | bytes | Mapping) and not hasattr(value, "fit")


def plain_curve(run: Any, name: str, expected: str) -> Curve:
    """Return the curve of a list of numbers, from x = 1. That of a failed run has no points."""
    if is_missing(run):
        run = []
    if not _is_list(run):
        raise TypeError(f"{name} must hold {expected}, or lists of numbers, got {type(run).__name__}")
    y = as_floats(run, f"each curve of {name}", ndim=1, finite=False)
    return Curve(np.arange(1, len(y) + 1), y)


def as_band(band: object) -> float:
    """Return the share of the runs that a band holds."""
    return as_float(band, "band", 0, 1)


def draw_curves(ax: "Axes", curves: Sequence[Curve], band: float, **style: Any) -> Any:
    """Draw one curve, or the median and the band of several, and return the line."""
    alive = [curve for curve in curves if not np.isnan(curve.y).all()]
    if len(alive) > 1:
        x, (low, y, high) = _quantiles(alive, [(1 - band) / 2, 0.5, (1 + band) / 2])
        if band:
            ax.fill_between(x, low, high, color=style["color"], alpha=0.2, linewidth=0, gid="band")
    else:
        x, y = (alive[0].x, drawable(alive[0].y)) if alive else (np.empty(0), np.empty(0))
    known = np.pad(np.isfinite(y), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # No line would show these.
        style |= {"marker": "o", "markevery": alone}
    return ax.plot(x, y, markersize=4, **style)[0]


def _quantiles(curves: Sequence[Curve], shares: Sequence[float]) -> tuple[Array, Floats]:
    """Return x from where all runs have begun, and the quantiles there of the values that are not NaN."""
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    x = x[x >= max(curve.x[0] for curve in curves)]
    if len(x) > MAX_POINTS:  # Close enough for a linear axis, and for a logarithmic one.
        places = [spaced(1, len(x), MAX_POINTS // 2) for spaced in (np.linspace, np.geomspace)]
        x = x[np.unique(np.round(places).astype(int)) - 1]
    values = np.array([curve.y[np.searchsorted(curve.x, x, "right") - 1] for curve in curves])
    known, quantiles = ~np.isnan(values).all(axis=0), np.full((len(shares), len(x)), np.nan)
    if known.any():  # An infinite value keeps its rank, but must not spoil the interpolation.
        quantiles[:, known] = np.nanquantile(np.clip(values[:, known], -1e300, 1e300), shares, axis=0)
    return x, drawable(quantiles)


def failures(curves: Sequence[Curve]) -> str | None:
    """Return words for the legend if some runs end without a value."""
    return tally([not len(curve.y) or np.isnan(curve.y[-1]) for curve in curves], "failed")


def tally(flags: Sequence[bool], word: str) -> str | None:
    """Return words for the legend on how many of the runs are flagged, if any is."""
    return None if not any(flags) else word if len(flags) == 1 else f"{sum(flags)} of {len(flags)} {word}"


def finish_curves(ax: "Axes", x: str, y: str, *, may_be_log: bool = True) -> None:
    """Label the axes, and make y logarithmic if the lines and bands span decades."""
    bands = [
        path.vertices[:, 1]
        for each in ax.collections
        if each.get_gid() == "band"
        for path in each.get_paths()
    ]
    values = np.concatenate([*bands, *(np.asarray(line.get_ydata(orig=False), float) for line in ax.lines)])
    if may_be_log and spans_decades(values):
        least = max(values[values > 0].min(), 1e-200, 1e-200 * np.nanmax(values))
        if np.nanmin(values) >= least:
            ax.set_yscale("log")
        else:  # Runs reach 0, which gets a tenth of the height.
            decades = np.log10(np.nanmax(values)) - np.log10(least)
            ax.set_yscale(
                "symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=max(0.5, decades / 10)
            )
            ax.yaxis.get_major_locator().set_params(numticks=8)
        ax.autoscale_view()
    elif ax.get_yscale() == "log" and (values <= 0).any():  # As an earlier picture left it.
        ax.set_yscale("linear")
        ax.autoscale_view()
    label_axes(ax, x, y)
    whole_ticks(ax.xaxis)
    open_frame(ax)
    legend(ax)
