"""The histories of searches: convergence, and run times."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastci import evolution
from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int
from fastci._core.typing import Array, Floats
from fastci.plot._canvas import colors, one_axes, open_frame
from fastci.plot._series import (
    Curve,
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
from fastci.plot._text import label_axes, legend, name_artists

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
