"""The curves that the estimators of every family keep while they are fitted."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fastci.plot._canvas import colors, one_axes
from fastci.plot._series import (
    Curve,
    as_band,
    as_series,
    draw_curves,
    failures,
    finish_curves,
    joined,
    listed,
    plain_curve,
)
from fastci.plot._text import name_artists

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The attributes that hold a curve, and what its x and y are.
_KEPT = {
    "loss_curve_": ("epoch", "loss"),
    "loss_curves_": ("epoch", "loss"),
    "objective_curve_": ("iteration", "objective"),
    "history_": ("generation", "loss"),
}


def loss_curve(
    models: Any, *, labels: Iterable[object] | None = None, band: float = 0.5, ax: "Axes | None" = None
) -> "Axes":
    """Draw the loss in each epoch of training.

    Parameters
    ----------
    models : estimator, list or mapping
        A fitted estimator that keeps a curve, or the losses themselves. A list of them, as from `fit_many`,
        gives a median and a band. A mapping of either gives a named series for each entry. Losses on held-out
        rows get a line of their own, as does each stage of an `Autoencoder`.
    labels : list, optional
        A name for each series.
    band : float
        The middle share of the runs that the band holds: 0.5 for the quartiles, 1 for all and 0 for no band.
        A run that stops early keeps its last loss. NaN is left out, and the legend counts runs that end so.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = loss_curve({"adam": [[9, 4, 2], [8, 6, 3], [7, 5, 1]], "sgd": [9, 8, 7]})
    >>> ax.lines[0].get_ydata()
    array([8., 5., 2.])
    """
    band = as_band(band)
    series = as_series(models, "models", labels, lambda value, name: [listed(value, name)])
    parts = [[_curves_of(model) for model in each.runs] for each in series]
    ax, lines, names = one_axes(ax), [], []
    for each, runs, color in zip(series, parts, colors(ax, len(series))):
        stages = dict.fromkeys(stage for run in runs for stage in run)
        for stage, dashes in zip(stages, itertools.cycle(["-", "--", ":", "-."])):
            curves = [run[stage] for run in runs if stage in run]
            lines.append(draw_curves(ax, curves, band, color=color, linestyle=dashes))
            names.append(joined(each.name, stage if len(stages) > 1 else None, failures(curves)))
    name_artists(lines, names)
    finish_curves(ax, *_KEPT[_attribute(series[0].runs[0]) or "loss_curve_"])
    return ax


def _attribute(model: object) -> str | None:
    return next((name for name in _KEPT if hasattr(model, name)), None)


def _curves_of(model: Any) -> dict[str, Curve]:
    """Return a run's curves, by the names of their stages."""

    def curve(losses: Any, first: int = 1) -> Curve:
        x, y = plain_curve(losses, "models", "fitted estimators")
        return Curve(x + first - 1, y)

    if not hasattr(model, "fit"):
        return {"training": curve(model)}
    if (attribute := _attribute(model)) is None or not len(kept := _losses(model, attribute)):
        raise ValueError(
            f"models has a {type(model).__name__} without a loss curve: it is not fitted, or it or its "
            "solver keeps none; of a pipeline or a search, pass the estimator inside"
        )
    if attribute == "loss_curves_":
        stages = [f"layer {place + 1}" for place in range(len(kept))]
        if model.fine_tune and len(kept) > 1:
            stages[-1] = "fine-tuning"
        return dict(zip(stages, map(curve, kept, itertools.accumulate(map(len, kept), initial=1))))
    curves = {"training": curve(kept, 0 if attribute == "objective_curve_" else 1)}
    if (held := getattr(model, "validation_losses_", None)) is not None:
        curves["validation"] = curve(held, 1 + len(kept) - len(held))  # It may have the start's loss too.
    return curves


def _losses(model: Any, attribute: str) -> Any:
    kept = getattr(model, attribute)
    return () if kept is None else kept.best if attribute == "history_" else kept
