"""Tours."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastci import evolution
from fastci._core.checks import as_floats, as_matrix
from fastci.plot._canvas import check_drawable, colors, one_axes, open_frame
from fastci.plot._text import PLAIN, as_text, label_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
