"""Self-organising maps and Hopfield networks."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastci import neural
from fastci._core.checks import as_choice, as_floats, as_int, as_seed
from fastci._core.errors import LimitError
from fastci._core.typing import Array, Floats, Seed
from fastci.plot._canvas import (
    PALE,
    color_bar,
    colors,
    drawable,
    inks,
    many_axes,
    one_axes,
    whole_ticks,
)
from fastci.plot._series import Curve, as_band, draw_curves, finish_curves
from fastci.plot._text import PLAIN, as_list, as_text, evenly, label_axes, write_in_cells

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Rows lie 1 apart here, and the axes' aspect makes the hexagon regular.
_HEXAGON = np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]) / (2, 3)
_MAX_PIXELS = 50_000_000


def u_matrix(som: "neural.SOM", *, labels: ArrayLike | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw each unit's mean distance to its neighbors. Dark ridges are the borders between clusters.

    Parameters
    ----------
    som : SOM
        A fitted map. Its row 0 is at the top.
    labels : array of shape (rows, columns), optional
        What to write on each unit, such as `som.majority_labels(X, y)`. Masked cells and None stay blank.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.neural import SOM
    >>> u_matrix(SOM((3, 4), random_state=0).fit(np.eye(5))).images[0].get_array().shape
    (3, 4)
    """
    shape = _weights(som).shape[:2]
    texts = np.full(shape, None) if labels is None else np.ma.asarray(labels, object)
    if texts.shape != shape:
        raise ValueError(f"labels must have the map's shape {shape}, got {texts.shape}")
    distances = drawable(som.u_matrix())
    ax = one_axes(ax, _inches(shape, 4.4))
    color_bar(ax, cells := _units(ax, som, distances, cmap="Blues"), "mean distance to the neighbors")
    rows, columns = np.nonzero([[each is not None for each in row] for row in texts.tolist()])
    shown = [as_text(each, 20, 1) for each in texts[rows, columns]]
    write_in_cells(ax, columns + _shift(som, rows), rows, shown, inks(cells, distances)[rows, columns])
    return ax


def hits(som: "neural.SOM", X: ArrayLike, *, ax: "Axes | None" = None) -> "Axes":
    """Draw how many rows of `X` each unit of a fitted map wins. Units that win none are gray.

    Parameters
    ----------
    som : SOM
    X : array of shape (samples, features)
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.neural import SOM
    >>> int(hits(SOM((3, 4), random_state=0).fit(np.eye(5)), np.eye(5)).images[0].get_array().sum())
    5
    """
    shape, counts = _weights(som).shape[:2], som.hit_counts(X)
    ax = one_axes(ax, _inches(shape, 4.4))
    cells = _units(ax, som, counts, cmap="viridis_r", clim=(0.5, counts.max() + 0.5))
    cells.set_cmap(cells.get_cmap().with_extremes(under=PALE))
    whole_ticks(color_bar(ax, cells, "hits").ax.yaxis)
    return ax


def component_planes(
    som: "neural.SOM",
    features: Iterable[int | str] | None = None,
    *,
    names: Iterable[object] | None = None,
    ax: Any = None,
) -> Array:
    """Draw the map once for each feature, coloured by the units' weights for it.

    Parameters
    ----------
    som : SOM
    features : list of int or str, optional
        The features' numbers or names; by default all. A new figure holds up to 64.
    names : list, optional
        A name for each of the map's features. By default, the columns of the DataFrame that it was fitted on.
    ax : array of matplotlib.axes.Axes, optional
        At least one for each plane.

    Returns
    -------
    array of matplotlib.axes.Axes
        One for each plane.

    Examples
    --------
    >>> from fastci.neural import SOM
    >>> [ax.get_title() for ax in component_planes(SOM((3, 4), random_state=0).fit(np.eye(5)), [0, 4])]
    ['feature 0', 'feature 4']
    """
    weights = _weights(som)
    count = weights.shape[2]
    if names is None:
        names = getattr(som, "feature_names_in_", [f"feature {place}" for place in range(count)])
    titles = [str(name) for name in as_list(names, "names", count)]
    chosen = [
        titles.index(as_choice(each, "each of features", titles))
        if isinstance(each, str)
        else as_int(each, "each of features", 0, count - 1)
        for each in as_list(range(count) if features is None else features, "features")
    ]
    n_columns = len(chosen) if len(chosen) < 4 else math.ceil(math.sqrt(len(chosen)))
    axes = many_axes(
        ax, len(chosen), _inches(weights.shape, 2), n_columns, "choose some features, or pass ax"
    )
    for panel, feature in zip(axes, chosen):
        color_bar(panel, _units(panel, som, drawable(weights[..., feature]), cmap="viridis"))
        panel.set_title(as_text(titles[feature], 24), size="medium", **PLAIN)
        if ax is None:
            panel.label_outer(remove_inner_ticks=True)
    return axes


def _weights(som: Any) -> Floats:
    from sklearn.utils.validation import check_is_fitted

    if not isinstance(som, neural.SOM):
        raise TypeError(f"som must be a fastci.neural.SOM, got {type(som).__name__}")
    check_is_fitted(som)
    if not (weights := as_floats(som.weights_, "weights_", ndim=3, keep_float32=True)).size:
        raise ValueError("weights_ is empty")
    return weights


def _shift(som: "neural.SOM", rows: Array) -> Array:
    return rows % 2 / 2 * (som.topology == "hexagonal")


def _inches(shape: tuple[int, ...], side: float) -> tuple[float, float]:
    """Return a size for a grid whose longer side has so many inches, with its labels and colour bar."""
    height, width = (side * max(length / max(shape[:2]), 0.3) for length in shape[:2])
    return width + 1.6, height + 0.6


def _units(ax: "Axes", som: "neural.SOM", values: Array, **style: Any) -> Any:
    """Colour the cells of a map, and return the image or the collection."""
    from matplotlib.collections import PolyCollection

    if hexagonal := som.topology == "hexagonal":
        rows, columns = np.indices(values.shape).reshape(2, -1)
        corners = np.column_stack([columns + _shift(som, rows), rows])[:, None] + _HEXAGON
        cells = PolyCollection(corners, array=values.ravel(), edgecolors="face", linewidths=0.3, **style)
        cells.set_rasterized(values.size > 10_000)
        ax.add_collection(cells)
        ax.set(xlim=(-0.5, corners[..., 0].max()), ylim=(len(values) - 1 / 3, -2 / 3))
    else:
        cells = ax.imshow(values, origin="upper", interpolation="nearest", **style)
    is_strip = max(values.shape) > 12 * min(values.shape)
    ax.set_aspect("auto" if is_strip else math.sqrt(3) / 2 if hexagonal else 1)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    whole_ticks(ax.xaxis, ax.yaxis)
    label_axes(ax, "column", "row")
    return cells


def patterns(
    states: Any, shape: tuple[int, int] | None = None, *, max_patterns: int = 100, ax: "Axes | None" = None
) -> "Axes":
    """Draw states of a Hopfield network as tiles, with +1 dark and -1 pale.

    Parameters
    ----------
    states : array of shape (patterns, neurons) or (neurons,), result or mapping
        Values from -1 to 1, or what `recall` or `anneal` returns. A mapping of those gives a named row of
        tiles for each entry.
    shape : (int, int), optional
        The rows and columns of a tile. By default it is as square as can be, and its last row may be short.
    max_patterns : int
        Only so many are drawn, of each entry of a mapping. The picture says if there are more.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> patterns([1, -1, -1, 1]).images[0].get_array().tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    most, named = as_int(max_patterns, "max_patterns", 1), isinstance(states, Mapping)
    tables = [_as_states(each) for each in (states.values() if named else [states])]
    if len(sizes := {table.shape[1] for table in tables}) != 1:
        raise ValueError(f"states must have one number of neurons, got {sorted(sizes) or 'an empty mapping'}")
    (size,), count = sizes, max(map(len, tables))
    if shape is None:
        height = math.ceil(size / (width := math.ceil(math.sqrt(size))))
    else:
        height, width = (as_int(each, "each of shape", 1) for each in as_list(shape, "shape", 2))
        if height * width != size:
            raise ValueError(f"shape must hold the {size} neurons, got {height} x {width}")
    shown, gap = min(count, most), math.ceil(max(height, width) / 10)
    across = shown if named or shown <= 5 else min(shown, math.ceil(math.sqrt(2 * shown * height / width)))
    lines = [table[first:shown][:across] for table in tables for first in range(0, shown, across)]
    if (pixels := len(lines) * (height + gap) * across * (width + gap)) > _MAX_PIXELS:
        raise LimitError(
            f"states needs {pixels:,} pixels, above the limit of {_MAX_PIXELS:,}; lower max_patterns"
        )
    mosaic = np.full((len(lines), height + gap, across, width + gap), np.nan, np.float32)
    for row, line in enumerate(lines):
        whole = np.pad(line, [(0, 0), (0, height * width - size)], constant_values=np.nan)
        mosaic[row, :height, : len(line), :width] = whole.reshape(-1, height, width).swapaxes(0, 1)
    image = mosaic.reshape(len(lines) * (height + gap), -1)[:-gap, :-gap]
    ax = one_axes(ax, _inches(image.shape, 5))
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("states", ["#C6DBEF", "#08306B"])
    ax.imshow(image, cmap=shades, vmin=-1, vmax=1, origin="upper", aspect="equal", interpolation="nearest")
    names = [as_text(name, 24) for name in states] if named else []
    ax.set_yticks(np.arange(len(names)) * (height + gap) + (height - 1) / 2, names, **PLAIN)
    ax.set_xticks([])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    label_axes(ax, f"the first {shown:,} of {count:,} patterns" if shown < count else "")
    return ax


def _as_states(states: Any) -> Floats:
    table = np.atleast_2d(as_floats(getattr(states, "states", states), "states", finite=False))
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"states must have the shape (patterns, neurons), and not be empty, got {table.shape}"
        )
    if (outside := table[np.abs(table) > 1]).size:
        raise ValueError(f"states must lie from -1 to 1, got {outside[0]:g}")
    return table


def energy(
    net: "neural.Hopfield",
    states: ArrayLike,
    *,
    order: Any = "cyclic",
    max_sweeps: int = 100,
    seed: Seed = None,
    band: float = 0.5,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the energy after each sweep of `net.recall(states)`.

    Parameters
    ----------
    net : Hopfield
    states : array of shape (probes, neurons) or (neurons,)
        Up to 7 probes get a line each. More give a median and a band.
    order, max_sweeps, seed
        As in `Hopfield.recall`. Of a long recall, 50 evenly spaced sweeps are drawn.
    band : float
        The middle share of the probes that the band holds.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from fastci.neural import Hopfield
    >>> energy(Hopfield.from_patterns([[1, 1, -1, -1]]), [1, 1, -1, 1]).lines[0].get_ydata().tolist()
    [0.0, -6.0]
    """
    if not isinstance(net, neural.Hopfield):
        raise TypeError(f"net must be a fastci.neural.Hopfield, got {type(net).__name__}")
    band, options = as_band(band), {"order": order, "seed": as_seed(seed)}
    last = int(np.max(net.recall(states, max_sweeps=max_sweeps, **options).n_iter))
    sweeps = evenly(last + 1, 50)
    energies = np.column_stack([net.recall(states, max_sweeps=each, **options).energy for each in sweeps])
    ax, curves = one_axes(ax), [Curve(np.array(sweeps), row) for row in energies]
    groups = [[curve] for curve in curves] if len(curves) <= 7 else [curves]
    for group, color in zip(groups, colors(ax, len(groups))):
        draw_curves(ax, group, band, color=color, marker="o")
    finish_curves(ax, "sweep", "energy", may_be_log=False)
    return ax
