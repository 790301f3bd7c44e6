"""Convergence, run times, fronts and tours."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastci import evolution
from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int, as_matrix
from fastci._core.typing import Array, Floats
from fastci.plot._canvas import (
    GRAY,
    check_drawable,
    colors,
    drawable,
    is_solid,
    one_axes,
    open_frame,
)
from fastci.plot._series import (
    Curve,
    Series,
    as_band,
    as_series,
    draw_curves,
    failures,
    finish_curves,
    is_missing,
    joined,
    listed,
    plain_curve,
    tally,
)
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


class _Run(NamedTuple):
    """A search's history, and whether it ended at a feasible point."""

    nfev: Array
    best: Floats
    feasible: bool


def convergence(
    results: Any,
    *,
    by: Literal["generations", "evaluations"] = "generations",
    optimum: float | None = None,
    objective: int = 0,
    labels: Iterable[object] | None = None,
    band: float = 0.5,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the best value so far, as a search goes on.

    Parameters
    ----------
    results : Result, Results, list or mapping
        A `Result`, or its best values. A list of them gives a median and a band, and `minimize_many`'s
        `Results` give those for each algorithm. A mapping gives a named series for each entry.
    by : {"generations", "evaluations"}
        What the x axis counts. Evaluations are the fair measure where populations differ.
    optimum : float, optional
        Draw the distance from this value instead.
    objective : int
        Which one to draw, of several.
    labels : list, optional
        A name for each series.
    band : float
        The middle share of the runs that the band holds: 0.5 for the quartiles, 1 for all and 0 for no band.
        A run that stops early keeps its last value. NaN is left out. The legend counts the runs that end
        in NaN, and those that end infeasible.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.evolution import DE, GA, Real, minimize_many, problems
    >>> runs = minimize_many(problems.sphere, Real(-5, 5, 4), [GA(), DE()], seeds=range(5), generations=30)
    >>> [line.get_label() for line in convergence(runs, labels=["GA", "DE"]).lines]
    ['GA', 'DE']
    """
    as_choice(by, "by", ("generations", "evaluations"))
    band, objective, name = as_band(band), as_int(objective, "objective"), "best value"
    optimum = None if optimum is None else as_float(optimum, "optimum")

    def curve(run: Any) -> Curve:
        nonlocal name
        if not isinstance(run, _Run):
            x, y = plain_curve(run, "results", "results of a search")
            if by == "evaluations" and len(y):
                raise ValueError("results has plain numbers, which have no evaluations; use by='generations'")
            run = _Run(x, y, True)
        nfev, best, _ = run
        if len(best):
            as_int(objective, "objective", high=best.shape[1] - 1 if best.ndim > 1 else 0)
        if best.ndim > 1:
            best, name = best[:, objective], f"best value of objective {objective}"
        with np.errstate(over="ignore"):
            y = best if optimum is None else np.abs(best - optimum)
        return Curve(nfev if by == "evaluations" else np.arange(1, len(best) + 1), y)

    series = as_series(results, "results", labels, _histories)
    curves = [[curve(run) for run in each.runs] for each in series]
    ax = one_axes(ax)
    lines = [draw_curves(ax, runs, band, color=color) for runs, color in zip(curves, colors(ax, len(series)))]
    name_artists(
        lines,
        [joined(each.name, failures(runs), _infeasible(each.runs)) for each, runs in zip(series, curves)],
    )
    name = name if optimum is None else "distance from the optimum"
    finish_curves(ax, "generation" if by == "generations" else by, name)
    return ax


def _infeasible(runs: list[Any]) -> str | None:
    return tally([isinstance(run, _Run) and not run.feasible for run in runs], "infeasible")


def _histories(value: Any, name: str) -> list[list[Any]]:
    """Return the runs of each series. What is no result is left as it is."""

    def run(nfev: Any, best: Any, violation: float) -> _Run:
        return _Run(np.asarray(nfev), np.asarray(best, np.float64), not violation > 0)

    if isinstance(value, evolution.Results):
        tables = value.history.nfev, value.history.best, value.violation
        return [list(map(run, *rows)) for rows in zip(*tables)]
    runs = []
    for each in listed(value, name):
        if isinstance(each, evolution.Result):
            runs.append(run(each.history.nfev, each.history.best, each.violation))
        else:
            runs.append(_Run(np.empty(0, int), np.empty(0), True) if is_missing(each) else each)
    return [runs]


def run_times(
    results: Any,
    targets: ArrayLike,
    *,
    maximize: bool = False,
    labels: Iterable[object] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the distribution of run times: the share of the pairs of a run and a target solved by then.

    A run reaches a target at the end of the generation from which its best value stays at least as good. One
    that fails or ends infeasible reaches none, and still counts.

    Parameters
    ----------
    results : Result, Results, list or mapping
        As in `convergence`, with one objective.
    targets : float or list of float
        The values to reach, such as ``optimum + np.logspace(2, -8, 51)``.
    maximize : bool
        Whether greater values are better, which results do not record. It warns if all runs get worse.
    labels : list, optional
        A name for each series.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.evolution import DE, Real, minimize_many, problems
    >>> runs = minimize_many(problems.sphere, Real(-5, 5, 4), DE(), seeds=range(5), generations=60)
    >>> float(run_times(runs, [1, 0.1, -1, -2]).lines[0].get_ydata()[-1])
    0.5
    """
    sign = -1 if as_bool(maximize, "maximize") else 1
    if (goals := np.atleast_1d(as_floats(targets, "targets"))).ndim > 1 or not goals.size:
        raise ValueError(f"targets must be a number or a list of at least one, got shape {goals.shape}")
    series = as_series(results, "results", labels, _histories)
    times = [np.concatenate([_times(run, sign, goals) for run in each.runs]) for each in series]
    runs = [run for each in series for run in each.runs]
    ends = np.array([sign * run.best[[0, -1]] for run in runs if len(run.best)]).reshape(-1, 2)
    if (ends[:, 1] > ends[:, 0]).any() and not (ends[:, 1] < ends[:, 0]).any():
        warnings.warn(f"the best values only get worse; did you mean maximize={sign > 0}?", stacklevel=2)
    counts = np.concatenate([run.nfev for run in runs])
    first, last = (max(counts.min(), 1), counts.max()) if len(counts) else (1, 1)
    ax, lines = one_axes(ax), []
    for needed, color in zip(times, colors(ax, len(series))):
        x, solved = np.unique(needed[np.isfinite(needed)], return_counts=True)
        shares = np.cumsum([0, *solved, 0]) / len(needed)
        lines += ax.step([first, *x, last], shares, where="post", color=color)
    name_artists(lines, [each.name for each in series])
    ax.set(xscale="log", ylim=(-0.02, 1.02))
    label_axes(
        ax, "evaluations", "share of runs at the target" if len(goals) == 1 else "share of targets reached"
    )
    open_frame(ax)
    legend(ax)
    return ax


def _times(run: Any, sign: int, goals: Floats) -> Floats:
    """Return the evaluations that a run needs for each goal, or infinity."""
    if not isinstance(run, _Run):
        raise TypeError(f"results must hold results of a search, got {type(run).__name__}")
    if run.best.ndim > 1:
        raise ValueError("results has several objectives, and run times are for one")
    values = np.where(np.isnan(run.best) | (not run.feasible), np.inf, sign * run.best)
    worst_to_come = np.maximum.accumulate(values[::-1])[::-1]
    return np.append(run.nfev, np.inf)[np.searchsorted(-worst_to_come, -sign * goals)]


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
        series for each entry. Points that are not finite are left out, and the legend counts them.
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
    if len(counts := {front.shape[1] for each in series for front in each.runs}) > 1:
        raise ValueError(f"fronts and true_front must have one number of objectives, got {sorted(counts)}")
    (count,) = counts
    titles = [f"objective {k}" for k in range(count)] if names is None else as_list(names, "names", count)
    given = [np.concatenate(each.runs) for each in series]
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
    name_artists(lines, [joined(each.name, note) for each, note in zip(series, lost)])
    legend(ax, beside=parallel)
    return ax


def _fronts(value: Any, name: str) -> list[list[Floats]]:
    rows = value.fun if isinstance(value, evolution.Results) else [listed(value, name, depth=2)]
    kept = ([run for run in row if not is_missing(run)] or row for row in rows)
    return [[_as_front(run, name) for run in row] for row in kept]


def _as_front(run: Any, name: str) -> Floats:
    front = as_floats(run.fun if isinstance(run, evolution.Result) else run, name, finite=False)
    if front.ndim != 2 or front.shape[1] < 2:
        raise ValueError(f"{name} must have the shape (points, objectives >= 2), got {front.shape}")
    return drawable(front)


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


def tour(order: Any, cities: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a closed tour.

    Parameters
    ----------
    order : Result or array of int
        Each city once, numbered from 0.
    cities : array of shape (cities, 2), or what `read_tsplib` returns
        The coordinates. Of three, the first two are drawn. Geographical ones are drawn with north at the top.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> tour([0, 2, 1], [[0, 0], [1, 0], [5, 5]]).lines[0].get_xdata()
    array([0., 5., 1., 0.])
    """
    if (coordinates := getattr(cities, "coordinates", cities)) is None:
        raise ValueError("cities has no coordinates, and a tour cannot be drawn from distances alone")
    places = as_matrix(coordinates, "cities")
    if places.shape[1] not in (2, 3):
        raise ValueError(f"cities must have 2 or 3 coordinates in each row, got shape {places.shape}")
    check_drawable(places, "cities")
    visits = as_floats(order.x if isinstance(order, evolution.Result) else order, "order", ndim=1)
    if not np.array_equal(np.sort(visits), np.arange(len(places))):
        raise ValueError(f"order must hold each of the {len(places)} cities once, numbered from 0")
    on_earth = getattr(cities, "metric", None) == "GEO"
    x, y = places[np.append(visits, visits[0]).astype(int)].T[[1, 0] if on_earth else [0, 1]]
    width, height = (0.8 + 4.8 * max(np.ptp(each) / (max(np.ptp(x), np.ptp(y)) or 1), 0.4) for each in (x, y))
    ax, size = one_axes(ax, (width, height)), float(np.clip(35 / np.sqrt(len(places)), 0.5, 5))
    style = {"marker": "o", "markersize": size, "markerfacecolor": "black", "markeredgewidth": 0}
    ax.plot(x, y, color=colors(ax, 1)[0], linewidth=max(size / 3, 0.6), **style)
    ax.set_aspect("equal", adjustable="box" if ax.get_shared_x_axes().get_siblings(ax)[1:] else "datalim")
    if coordinates is not cities:
        ax.set_title(as_text(cities.name), **PLAIN)
    label_axes(ax, *(("longitude", "latitude") if on_earth else "xy"))
    open_frame(ax)
    return ax
