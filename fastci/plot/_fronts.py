"""Pareto fronts."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastci import evolution
from fastci._core.checks import as_floats
from fastci._core.typing import Floats
from fastci.plot._canvas import GRAY, colors, drawable, is_solid, one_axes, open_frame
from fastci.plot._series import Series, as_series, is_missing, joined, listed, tally
from fastci.plot._text import (
    PLAIN,
    SLANTED,
    as_list,
    as_text,
    digits,
    evenly,
    label_axes,
    legend,
    name_artists,
    ticks,
    write,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LINES = 2000  # Of one front in parallel coordinates.


class _Front(NamedTuple):
    points: Floats
    infeasible: bool


def pareto_front(
    fronts: Any,
    *,
    true_front: ArrayLike | None = None,
    names: Iterable[object] | None = None,
    labels: Iterable[object] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw points by their objectives: in a plane for two, in space for three, and as parallel axes for more.

    Parameters
    ----------
    fronts : Result, Results, array of shape (points, objectives), list or mapping
        The points of a list's entries, or of an algorithm's seeds, are one series. A mapping gives a named
        series for each entry. Points that are not finite are left out. The legend counts them, and the runs
        that found no feasible point.
    true_front : array of shape (points, objectives), optional
        Drawn in gray, behind the others.
    names : list, optional
        A name for each objective.
    labels : list, optional
        A name for each series.
    ax : matplotlib.axes.Axes, optional
        On flat axes, three objectives get parallel axes too. Those show up to 2000 points of a series.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> pareto_front([[1, 9], [3, 4], [8, 1]], names=["cost", "time"]).get_ylabel()
    'time'
    """
    series = as_series(fronts, "fronts", labels, _fronts)
    if true_front is not None:
        series.insert(0, Series("true front", [_as_front(true_front, "true_front")]))
    if len(counts := {front.points.shape[1] for each in series for front in each.runs}) > 1:
        raise ValueError(f"fronts and true_front must have one number of objectives, got {sorted(counts)}")
    (count,) = counts
    titles = [f"objective {k}" for k in range(count)] if names is None else as_list(names, "names", count)
    given = [np.concatenate([front.points for front in each.runs]) for each in series]
    points = [front[~np.isnan(front).any(axis=1)] for front in given]
    size = (5.2, 4.2) if count < 4 else (min(1.5 + 1.1 * count, 16), 3.8)
    ax, backdrop = one_axes(ax, size, solid=count == 3), int(true_front is not None)
    shades = ["#BBBBBB"] * backdrop + colors(ax, len(series) - backdrop)
    if parallel := count > 2 and not is_solid(ax):
        lines = _parallel_axes(ax, points, shades, titles)
    else:
        markers = ["."] * backdrop + list("os^Dv<>" * len(series))
        lines = [
            ax.plot(*front.T, linestyle="", marker=marker, color=color, markeredgewidth=0)[0]
            for front, marker, color in zip(points, markers, shades)
        ]
        for line, front in zip(lines, points):
            line.set(markersize=4.5 if len(front) < 1000 else 2.5, rasterized=len(front) > 10_000)
        label_axes(ax, *titles)
        open_frame(ax)
        if is_solid(ax):
            ax.view_init(elev=25, azim=40)
    lost = [f"{len(a) - len(b):,} not finite" if len(a) > len(b) else None for a, b in zip(given, points)]
    infeasible = [tally([front.infeasible for front in each.runs], "infeasible") for each in series]
    name_artists(lines, [joined(each.name, *notes) for each, *notes in zip(series, lost, infeasible)])
    legend(ax, beside=parallel)
    return ax


def _fronts(value: Any, name: str) -> list[list[_Front]]:
    if isinstance(value, evolution.Results):
        tables = value.fun, value.violation
        return [[_as_front(run, name, violation) for run, violation in zip(*rows)] for rows in zip(*tables)]
    runs = listed(value, name, depth=2)
    return [[_as_front(run, name) for run in [run for run in runs if not is_missing(run)] or runs]]


def _as_front(run: Any, name: str, violation: float = 0.0) -> _Front:
    if isinstance(run, evolution.Result):
        run, violation = run.fun, run.violation
    points = as_floats(run, name, finite=False)
    if points.ndim != 2 or points.shape[1] < 2:
        raise ValueError(f"{name} must have the shape (points, objectives >= 2), got {points.shape}")
    return _Front(drawable(points), violation > 0)


def _parallel_axes(ax: "Axes", fronts: list[Floats], shades: list[Any], titles: list[Any]) -> list[Any]:
    """Draw each point as a line across the objectives, each scaled to its range. Return a line a front."""
    count, whole, lines = len(titles), np.concatenate(fronts), []
    low, high = (whole.min(axis=0), whole.max(axis=0)) if len(whole) else np.full((2, count), np.nan)
    for front, color in zip(fronts, shades):
        shown = front[evenly(len(front), _MAX_LINES)]
        y = np.full((len(shown), count + 1), 0.5)
        np.divide(shown - low, high - low, out=y[:, :-1], where=high > low)
        y[:, -1] = np.nan
        x, alpha = np.tile(np.arange(count + 1.0), len(y)), 1 if len(y) < 20 else 0.6
        lines += ax.plot(x, y.ravel(), color=color, linewidth=1.2 if len(y) < 20 else 0.5, alpha=alpha)
    marked = ticks(count, 30)
    ax.vlines(marked, 0, 1, color=GRAY, linewidth=0.8, zorder=3)
    for k in marked if len(whole) else ():
        for level, value in ((-0.04, low[k]), (1.04, high[k])):
            text = (
                f"{value:.{digits([low[k], high[k]], 4)}g}" if abs(value) > 1e-6 * (high[k] - low[k]) else "0"
            )
            write(ax, k, level, text, (0.18 * count / len(marked), 0.06), size="small")
    slant = SLANTED if count > 8 else {}
    ax.set_xticks(marked, [as_text(titles[k], 14) for k in marked], **slant, **PLAIN)
    ax.set(xlim=(-0.4, count - 0.6), ylim=(-0.08, 1.08), yticks=[])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    label_axes(ax, "", "value, from the least to the greatest")
    return lines
