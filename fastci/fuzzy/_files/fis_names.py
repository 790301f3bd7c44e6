"""What the names in a FIS file stand for."""

import math
from collections.abc import Callable

from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._files import shapes
from fastci.fuzzy._files.notes import Habits
from fastci.fuzzy._norms import as_implications
from fastci.fuzzy._terms import Constant, Linear, Term

T_NORMS = {
    "min": "min",
    "prod": "product",
    "algebraic_product": "product",
    "bounded_difference": "lukasiewicz",
    "drastic_product": "drastic",
    "einstein_product": "einstein",
    "hamacher_product": "hamacher",
    "nilpotent_minimum": "nilpotent",
}
IMPLICATIONS = as_implications(T_NORMS)
T_CONORMS = {
    "max": "max",
    "probor": "algebraic_sum",
    "algebraic_sum": "algebraic_sum",
    "bounded_sum": "bounded_sum",
    "normalized_sum": "bounded_sum",
    "drastic_sum": "drastic",
    "einstein_sum": "einstein",
    "hamacher_sum": "hamacher",
    "nilpotent_maximum": "nilpotent",
}
AGGREGATIONS = {**T_CONORMS, "sum": "sum"}
SUGENO_DEFUZZIFIERS = {"wtaver": "weighted_average", "wtsum": "weighted_sum"}
_DEFUZZIFIERS = {
    "centroid": "centroid",
    "centroid_integral": "centroid",
    "bisector": "bisector",
    "mom": "mean_of_maxima",
    "som": "smallest_of_maxima",
    "lom": "largest_of_maxima",
}
_BY_MAGNITUDE = {"som": "smallest_magnitude_of_maxima", "lom": "largest_magnitude_of_maxima"}

HABITS = {
    "matlab": Habits(101, "endpoints", defaults_to_middle=True),
    "octave": Habits(101, "endpoints"),
    "fuzzylite": Habits(100, "midpoints"),
}
DEFUZZIFIERS = {"matlab": _DEFUZZIFIERS | _BY_MAGNITUDE, "octave": _DEFUZZIFIERS, "fuzzylite": _DEFUZZIFIERS}

# By the decimals of a term's number in a rule. Octave takes them for ten times an exponent.
FUZZYLITE_HEDGES = {1: ("seldom",), 5: ("somewhat",), 20: ("very",), 30: ("extremely",), 40: ("very", "very")}
ANY = 99  # fuzzylite's 0.99


_FAR_LEFT, _FAR_RIGHT = (-1e100, -1e99), (1e99, 1e100)


def finite_corners(a: float, b: float, c: float, d: float) -> tuple[float, ...]:
    """Return a trapezoid's corners, with an edge that no input reaches for a shoulder."""
    return *(_FAR_LEFT if math.isinf(a) else (a, b)), *(_FAR_RIGHT if math.isinf(d) else (c, d))


def _trapezoid(a: float, b: float, c: float, d: float) -> Term:
    a, b = (-math.inf, -math.inf) if (a, b) == _FAR_LEFT else (a, b)
    c, d = (math.inf, math.inf) if (c, d) == _FAR_RIGHT else (c, d)
    return _cornered.Trapezoid(a, b, c, d)


def _rising(start: float, end: float) -> Term:
    return _cornered.Trapezoid(start, end, math.inf, math.inf)


def _falling(start: float, end: float) -> Term:
    return _cornered.Trapezoid(-math.inf, -math.inf, start, end)


# The number of parameters, if it is fixed, and the term for them. Training can leave a width negative.
TERMS: dict[str, tuple[int | None, Callable[..., Term]]] = {
    "trimf": (3, _cornered.Triangle),
    "trapmf": (4, _trapezoid),
    "linsmf": (2, _rising),
    "linzmf": (2, _falling),
    "smf": (2, _cornered.SShape),
    "zmf": (2, _cornered.ZShape),
    "pimf": (4, _cornered.PiShape),
    "gaussmf": (2, lambda sigma, mean: _curves.Gaussian(mean, abs(sigma))),
    "gauss2mf": (4, lambda s1, m1, s2, m2: _curves.TwoSidedGaussian(m1, abs(s1), m2, abs(s2))),
    "gbellmf": (3, lambda width, slope, center: _curves.Bell(center, abs(width), slope)),
    "sigmf": (2, lambda slope, center: _curves.Sigmoid(center, slope)),
    "dsigmf": (4, lambda a1, c1, a2, c2: _curves.SigmoidDifference(c1, a1, c2, a2)),
    "psigmf": (4, lambda a1, c1, a2, c2: _curves.SigmoidProduct(c1, a1, c2, a2)),
    "rampmf": (2, shapes.ramp),
    "rectmf": (2, shapes.rectangle),
    "discretemf": (None, shapes.piecewise),
    "cosinemf": (2, _curves.Cosine),
    "spikemf": (2, _curves.Spike),
    "concavemf": (2, _curves.Concave),
    "constant": (1, Constant),
    "linear": (None, lambda *numbers: Linear(numbers[:-1], numbers[-1])),
}
