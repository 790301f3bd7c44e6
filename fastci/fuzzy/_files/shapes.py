"""Other ways to give the same fuzzy set."""

import itertools
import math
from collections.abc import Iterable, Sequence

from fastci.fuzzy import _cornered, _curves
from fastci.fuzzy._terms import LARGEST, Constant, Scaled, Term

Points = list[tuple[float, float]]


def ramp(zero: float, one: float) -> Term:
    if zero < one:
        return _cornered.Trapezoid(zero, one, math.inf, math.inf)
    return _cornered.Trapezoid(-math.inf, -math.inf, one, zero)


def rectangle(start: float, end: float) -> Term:
    return _cornered.Trapezoid(*sorted([start, end] * 2))


def piecewise(*numbers: float) -> Term:
    if len(numbers) % 2:
        raise ValueError(f"expected pairs of x and degree, got {len(numbers)} numbers")
    return _cornered.Piecewise(list(zip(numbers[::2], numbers[1::2])))


def as_points(term: Term) -> Points | None:
    """Return the points of the `Piecewise` that equals a term, if there is one."""
    if isinstance(term, Scaled):
        points = as_points(term.term)
        return points and [(x, degree * term.height) for x, degree in points]
    if isinstance(term, _cornered.Piecewise):
        return list(term.points)
    if isinstance(term, _cornered.FourCorners) and term._straight:
        corners = dict.fromkeys(zip(term._corners(), (0.0, 1.0, 1.0, 0.0)))
        points = [point for point in corners if math.isfinite(point[0])] or [(0.0, 1.0)]
        return points + points[:1] if term._is_point() else points
    return None


def as_corners(term: Term) -> tuple[float, ...] | None:
    """Return the corners of the `Trapezoid` that equals a term, if there is one."""
    if (points := as_points(term)) is None:
        return None
    levels = [list(level) for _, level in itertools.groupby(points, lambda point: point[1])]
    degrees = [level[0][1] for level in levels]
    if degrees not in ([0, 1, 0], [0, 1], [1, 0], [1]):
        return None
    top = levels[degrees.index(1)]
    rise = (levels[0][-1][0], top[0][0]) if degrees[0] == 0 else (-math.inf, -math.inf)
    fall = (top[-1][0], levels[-1][0][0]) if degrees[-1] == 0 else (math.inf, math.inf)
    return *rise, *fall


def as_ramp(term: Term, low: float = -math.inf, high: float = math.inf) -> tuple[float, float] | None:
    """Return where a term is 0 and where it is 1, if it is one sloping edge from `low` to `high`."""
    if (corners := as_corners(term)) is None:
        return None
    a, b, c, d = corners
    if a < b and c >= high:
        return a, b
    return (d, c) if c < d and b <= low else None


def one_sided(term: Term) -> Term:
    """Return a `PiShape` with an infinite side as the S or Z that it is, and any other term unchanged."""
    if isinstance(term, _cornered.PiShape):
        a, b, c, d = term._corners()
        if math.isinf(a) != math.isinf(d):
            return _cornered.ZShape(c, d) if math.isinf(a) else _cornered.SShape(a, b)
    return term


def span(terms: Iterable[Term]) -> tuple[float, float]:
    """Return the range that jFuzzyLogic gives a variable with these terms, made wider if it is one point."""
    places = [min(max(x, -LARGEST), LARGEST) for term in terms for x in _extent(term)] or [0.0, 1.0]
    low, high = min(places), max(places)
    margin = max(abs(low), 1.0) / 2 if low == high else 0.0
    return max(low - margin, -LARGEST), min(high + margin, LARGEST)


def _around(center: float, reach: float) -> list[float]:
    return [center - reach, center + reach]


def _extent(term: Term) -> Sequence[float]:
    match term:
        case Scaled(inner, _):
            return _extent(inner)
        case Constant(value):
            return [value]
        case _cornered.Piecewise(points):
            return [x for x, _ in points]
        case _cornered.FourCorners():
            return list(filter(math.isfinite, term._corners()))
        case _curves.Gaussian(mean, sigma):
            return _around(mean, 4 * sigma)
        case _curves.TwoSidedGaussian(left, left_sigma, right, right_sigma):
            return [left - 4 * left_sigma, right + 4 * right_sigma]
        case _curves.Bell(center, width, slope):
            return _around(center, width * 999 ** min(1 / abs(2 * slope), 50))
        case _curves.Sigmoid(center, slope):
            return _around(center, 9 / slope)
        case _curves.SigmoidDifference(c1, a1, c2, a2) | _curves.SigmoidProduct(c1, a1, c2, a2):
            return _around(c1, 9 / a1) + _around(c2, 9 / a2)
        case _curves.Cosine(center, width) | _curves.Spike(center, width):
            return _around(center, width / 2)
        case _curves.Concave(start, end) | _curves.Arc(start, end) | _curves.SemiEllipse(start, end):
            return [start, end]
    return []
