"""Networks whose weights are read off a function of one variable."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from fastci._core.checks import as_choice, as_floats
from fastci._core.typing import Floats
from fastci.neural.logic import Network

_KINDS = "steps", "intervals", "linear", "rectangles", "triangles"


def approximate(f: Callable[[Floats], Any] | Any, knots: Any, kind: str = "linear") -> Network:
    """Return a network with one input and one output that follows a function between knots.

    Parameters
    ----------
    f : callable or array
        Takes a vector of places and returns the values there. Or those values: one for each knot under
        "linear" and "triangles", and else one for each interval.
    knots : array of shape (intervals + 1,)
        In ascending order.
    kind : {"linear", "triangles", "steps", "intervals", "rectangles"}
        The first two draw a line between two knots. "linear" has a semi-linear unit an interval, and keeps
        the nearer end's value outside all knots. "triangles" has a radial unit a knot, needs even spacing,
        and falls to 0 outside. The others give an interval the value at its middle, and are 0 outside.
        "steps" has a threshold unit a knot, and "intervals" after those a layer with a unit an interval.
        "rectangles" has a radial unit an interval; two of them add up at a knot.

    Examples
    --------
    >>> from fastci.neural.regression import approximate
    >>> approximate(lambda x: x**2, [0, 1, 2, 4])([[0.5], [2], [3]]).ravel()
    array([ 0.5,  4. , 10. ])
    """
    kind, knots = as_choice(kind, "kind", _KINDS), as_floats(knots, "knots", ndim=1)
    widths, middles = np.diff(knots), knots[:-1] / 2 + knots[1:] / 2
    if len(knots) < 2 or widths.min() <= 0:
        raise ValueError(f"knots must be at least 2 numbers in strictly ascending order, got {knots}")
    places = knots if kind in ("linear", "triangles") else middles
    try:
        values = f(places.copy()) if callable(f) else f
    except (TypeError, ValueError) as error:
        error.add_note("f is called on a vector of places; wrap one of single numbers in np.vectorize")
        raise
    if (values := as_floats(values, "the function's values")).shape != places.shape:
        raise ValueError(f"{kind!r} needs the function's values at {len(places)} places, got {values.shape}")
    if kind == "linear":
        layers = [(1 / widths[:, None], middles / widths), ([np.diff(values)], -values[:1])]
        return Network.from_layers(layers, activation=["semilinear", "identity"])
    borders, weighted = (np.ones((len(knots), 1)), knots), ([values], [0])
    if kind == "steps":
        rises = np.diff(values, prepend=0, append=0)
        return Network.from_layers([borders, ([rises], [0])], activation=["step", "identity"])
    if kind == "intervals":
        between = sparse.diags_array([2.0, -2.0], offsets=[0, 1], shape=(len(widths), len(knots)))
        layers = [borders, (between, np.ones(len(widths))), weighted]
        return Network.from_layers(layers, activation=["step", "step", "identity"])
    if kind == "rectangles":  # From the rounded middles, so that no knot falls between two units.
        radii = np.maximum(middles - knots[:-1], knots[1:] - middles)
    elif np.allclose(widths, widths.mean(), 1e-6, 0):
        radii = np.full(len(knots), widths.mean())
    else:
        raise ValueError("'triangles' needs evenly spaced knots; 'linear' takes any")
    return Network.from_layers(
        [(places[:, None], radii), weighted],
        net_input=["chebyshev", "sum"],
        activation=[kind[:-1], "identity"],
    )
