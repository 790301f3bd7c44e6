"""Fuzzy inference in plain NumPy, straight from the definitions."""

import functools
import itertools

import numpy as np
from scipy.special import expit

from fastci import fuzzy
from fastci.fuzzy import System, Triangle, Variable


def _ramp(x, low, high):
    if np.isinf(low):
        return np.full(np.shape(x), float(low < 0))
    return (x >= low) * 1.0 if low == high else np.clip((x - low) / (high - low), 0, 1)


def _s(t):
    return np.where(t <= 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2)


def _gauss(x, mean, sigma):
    return np.exp(-((x - mean) ** 2) / (2 * sigma**2))


SHAPES = {
    "Triangle": lambda x, a, b, c: np.minimum(_ramp(x, a, b), _ramp(-x, -c, -b)),
    "Trapezoid": lambda x, a, b, c, d: np.minimum(_ramp(x, a, b), _ramp(-x, -d, -c)),
    "SShape": lambda x, a, b: _s(_ramp(x, a, b)),
    "ZShape": lambda x, a, b: _s(_ramp(-x, -b, -a)),
    "PiShape": lambda x, a, b, c, d: _s(_ramp(x, a, b)) * _s(_ramp(-x, -d, -c)),
    "Piecewise": lambda x, points: np.interp(x, *zip(*points)),
    "Gaussian": _gauss,
    "TwoSidedGaussian": lambda x, m, s, n, t: _gauss(np.minimum(x, m), m, s) * _gauss(np.maximum(x, n), n, t),
    "Bell": lambda x, c, w, s: 1 / (1 + abs((x - c) / w) ** (2 * s)),
    "Sigmoid": lambda x, c, s: expit(s * (x - c)),
    "SigmoidProduct": lambda x, c, s, d, t: expit(s * (x - c)) * expit(t * (x - d)),
    "SigmoidDifference": lambda x, c, s, d, t: abs(expit(s * (x - c)) - expit(t * (x - d))),
    "Cosine": lambda x, c, w: np.where(abs(x - c) < w / 2, (1 + np.cos(2 * np.pi * (x - c) / w)) / 2, 0),
    "Spike": lambda x, c, w: np.exp(-10 * abs(x - c) / w),
    "Concave": lambda x, i, e: (e - i) / (2 * e - i - (np.minimum if i < e else np.maximum)(x, e)),
    "Arc": lambda x, s, e: np.sqrt(1 - np.clip((e - x) / (e - s), 0, 1) ** 2),
    "SemiEllipse": lambda x, s, e: np.sqrt(np.maximum(1 - ((2 * x - s - e) / (e - s)) ** 2, 0)),
    "Singleton": lambda x, value: (x == value) * 1.0,
    "Scaled": lambda x, term, height: height * degree(term, x),
}
TERMS = [
    fuzzy.Triangle(1, 4, 9),
    fuzzy.Trapezoid(2, 2, 5, np.inf),
    fuzzy.SShape(1, 8),
    fuzzy.ZShape(2, 9),
    fuzzy.PiShape(0, 5, 4, 10),
    fuzzy.Piecewise([(1, 0.5), (3, 1), (3, 0.2), (8, 0.6)]),
    fuzzy.Gaussian(4, 2),
    fuzzy.TwoSidedGaussian(3, 1, 6, 2),
    fuzzy.Bell(5, 2, 1.5),
    fuzzy.Sigmoid(5, -2),
    fuzzy.SigmoidProduct(2, 3, 7, -2),
    fuzzy.SigmoidDifference(2, 3, 7, 2),
    fuzzy.Cosine(5, 8),
    fuzzy.Spike(4, 20),
    fuzzy.Concave(3, 7),
    fuzzy.Arc(8, 2),
    fuzzy.SemiEllipse(1, 9),
    fuzzy.Singleton(4),
    fuzzy.Piecewise([(i / 4, i % 3 / 2) for i in range(40)]),
    fuzzy.Scaled(fuzzy.Gaussian(6, 1), 0.7),
]
T_NORMS = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a + b - 1, 0),
    "drastic": lambda a, b: np.where(np.maximum(a, b) == 1, np.minimum(a, b), 0),
    "einstein": lambda a, b: a * b / (2 - (a + b - a * b)),
    "hamacher": lambda a, b: np.minimum(a * b / np.maximum(a + b - a * b, 1e-300), 1),
    "nilpotent": lambda a, b: np.where(a + b > 1, np.minimum(a, b), 0),
}
T_CONORMS = {
    "max": np.maximum,
    "algebraic_sum": lambda a, b: a + b - a * b,
    "bounded_sum": lambda a, b: np.minimum(a + b, 1),
    "drastic": lambda a, b: np.where(np.minimum(a, b) == 0, np.maximum(a, b), 1),
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "hamacher": lambda a, b: np.maximum(1 - T_NORMS["hamacher"](1 - a, 1 - b), np.maximum(a, b)),
    "nilpotent": lambda a, b: np.where(a + b < 1, np.maximum(a, b), 1),
}
PATCHES = {"bounded_difference" if name == "lukasiewicz" else name: norm for name, norm in T_NORMS.items()}
AGGREGATIONS = {**T_CONORMS, "sum": np.add}
IMPLICATIONS = {
    "lukasiewicz": lambda a, b: np.minimum(1 - a + b, 1),
    "goedel": lambda a, b: np.where(a <= b, 1, b),
    "goguen": lambda a, b: np.where(a <= b, 1, b / np.maximum(a, 1e-300)),
    "zadeh": lambda a, b: np.maximum(1 - a, np.minimum(a, b)),
    "kleene_dienes": lambda a, b: np.maximum(1 - a, b),
    "reichenbach": lambda a, b: 1 - a + a * b,
}
HEDGES = {
    "": lambda x: x,
    "not": lambda x: 1 - x,
    "very": np.square,
    "somewhat": np.sqrt,
    "power(1.7)": lambda x: x**1.7,
    "extremely": _s,
    "seldom": lambda x: np.where(x <= 0.5, np.sqrt(x / 2), 1 - np.sqrt((1 - x) / 2)),
}


def t_norm(name):
    if isinstance(name, str):
        return T_NORMS[name]
    return lambda a, b: np.maximum((a + b - 1 + name.lam * a * b) / (1 + name.lam), 0)


def t_conorm(name):
    return AGGREGATIONS[name] if isinstance(name, str) else lambda a, b: 1 - t_norm(name)(1 - a, 1 - b)


def degree(term, x):
    return SHAPES[type(term).__name__](np.asarray(x, float), *vars(term).values())


def output_set(terms, heights, y, implication="min", aggregation="max"):
    return joined([degree(term, y) for term in terms], heights, [implication] * len(terms), aggregation)


def joined(sets, heights, implications, aggregation):
    implied = [
        ((IMPLICATIONS | PATCHES).get(i) or t_norm(i))(h, v) for v, h, i in zip(sets, heights, implications)
    ]
    return functools.reduce(np.minimum if implications[0] in IMPLICATIONS else t_conorm(aggregation), implied)


def midpoints(low, high, count):
    return low + (np.arange(count) + 0.5) * (high - low) / count


def defuzzified(y, degrees, defuzzifier, level=1.0):
    if not degrees.any():
        return np.nan
    tops = y[degrees >= degrees.max() * level]
    return {
        "centroid": y @ degrees / degrees.sum(),
        "bisector": y[np.argmax(degrees.cumsum() >= degrees.cumsum()[-1] / 2)],
        "mean_of_maxima": tops.mean(),
        "smallest_of_maxima": tops[0],
        "largest_of_maxima": tops[-1],
        "smallest_magnitude_of_maxima": tops[abs(tops).argmin()],
        "largest_magnitude_of_maxima": tops[abs(tops).argmax()],
    }[defuzzifier]


def dials(terms, bounds, **options):
    """Return a system whose inputs are the strengths of its rules, one rule for each of `terms`."""
    dial = Variable((0, 1), {"on": Triangle(0, 1, 1)})
    y = Variable(bounds, {f"t{i}": term for i, term in enumerate(terms)})
    rules = [f"if h{i} is on then y is t{i}" for i in range(len(terms))]
    return System({f"h{i}": dial for i in range(len(terms))}, {"y": y}, rules, **options)


def partition(peaks):
    """Return triangles that reach their neighbors' peaks, with shoulders at the ends."""
    corners = itertools.pairwise(itertools.pairwise([-np.inf, *peaks, np.inf]))
    return {f"t{i}": Triangle(a, b, c) for i, ((a, b), (_, c)) in enumerate(corners)}
