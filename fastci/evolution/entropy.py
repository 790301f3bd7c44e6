"""Entropy, and the laws that have the most of it: mutations that favour nothing beyond what is known.

Laws are SciPy's frozen distributions, with `pmf` or `pdf`, `rvs`, `mean`, `var` and `entropy`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, as_int, as_seed
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints, Seed
from fastci.evolution._checks import as_size
from fastci.evolution._kernels.steps import draw_whole
from fastci.evolution._spaces import LARGEST_INTEGER
from fastci.evolution.covariance import root

__all__ = ["continuous_law", "discrete_law", "entropy", "integer_steps", "step_parameter"]

_MOST_POINTS = 10**6  # Of a law that has no closed form.
_TAIL = 40  # In deviations. Further out, a normal law's probabilities are 0 as floats.
_ROUNDING = 1e-9  # A moment that is off by this share may be so through rounding.


def entropy(
    law: ArrayLike | Callable[[float], float],
    support: tuple[float, float] = (-math.inf, math.inf),
    *,
    base: float = math.e,
) -> float:
    """Return the entropy of probabilities, or of a density.

    Parameters
    ----------
    law : array, or function of a float
        Probabilities that sum to 1, or a density whose integral is 1.
    support : (float, float)
        Where a density is integrated.
    base : float
        Of the logarithm: 2 gives bits.

    Examples
    --------
    >>> entropy([0.25, 0.5, 0.25], base=2)
    1.5
    >>> round(entropy(lambda x: math.exp(-x), (0, math.inf)), 6)
    1.0
    """
    from scipy.special import entr

    if as_float(base, "base", positive=True) == 1:
        raise ValueError("base must not be 1")
    if callable(law):
        from scipy.integrate import quad

        if not np.iterable(support) or len(support) != 2:
            raise ValueError(f"support must be (low, high), got {support!r}")
        ends = _as_ends(*support)

        def density(x: float) -> float:
            return float(as_floats(law(x), "the result of law", ndim=0, finite=False))

        total, value = quad(density, *ends)[0], quad(lambda x: entr(density(x)), *ends)[0]
    else:
        probabilities = as_floats(law, "law")
        total, value = probabilities.sum(), entr(probabilities).sum()
    if not math.isfinite(value):
        raise ValueError("law must not be negative, and must have a finite entropy")
    if not abs(total - 1) <= 1e-6:
        raise ValueError(f"law must add up to 1{' over support' * callable(law)}, got {total:g}")
    return float(value / math.log(base))


def _as_ends(low: Any, high: Any) -> tuple[float, float]:
    ends = as_float(low, "low", allow_inf=True), as_float(high, "high", allow_inf=True)
    if not ends[0] < ends[1]:
        raise ValueError(f"low must be below high, got {low} and {high}")
    return ends


def _as_inside(mean: Any, low: float, high: float) -> float:
    if not low < (number := as_float(mean, "mean")) < high:
        raise ValueError(f"mean must lie strictly between low and high, got {mean}")
    return number


def discrete_law(
    low: float = -math.inf,
    high: float = math.inf,
    *,
    mean: float | None = None,
    variance: float | None = None,
    mean_absolute: float | None = None,
) -> Any:
    """Return the law of greatest entropy on the whole numbers from `low` to `high`, given these moments.

    ================== ===================== ===================================================
    Ends               Given                 Law
    ================== ===================== ===================================================
    both               nothing               uniform
    both               `mean`                Boltzmann's: each probability is q times the last
    only `low`         `mean`                geometric
    neither            `mean_absolute`       two-sided geometric, about 0
    both, or neither   `mean` and `variance` discrete normal, of at most a million points
    ================== ===================== ===================================================

    Examples
    --------
    >>> discrete_law(0, mean=3).pmf([0, 1, 2])
    array([0.25    , 0.1875  , 0.140625])
    >>> discrete_law(1, 3, mean=2, variance=0.5).pmf([1, 2, 3]).round(9)
    array([0.25, 0.5 , 0.25])
    """
    from scipy import stats

    low, high = _as_ends(low, high)
    ends = math.isfinite(low), math.isfinite(high)
    if any(math.isfinite(end) and (end % 1 or abs(end) > LARGEST_INTEGER) for end in (low, high)):
        raise ValueError(f"low and high must be infinite, or whole numbers up to 2**53, got {low} and {high}")
    match ends, mean is not None, variance is not None, mean_absolute is not None:
        case (True, True), False, False, False:
            return stats.randint(int(low), int(high) + 1)
        case (True, False), True, False, False:
            return stats.geom(1 / (_as_inside(mean, low, high) - low + 1), loc=int(low) - 1)
        case (False, False), False, False, True:
            return stats.dlaplace(math.asinh(1 / as_float(mean_absolute, "mean_absolute", positive=True)))
        case ((True, True), True, _, False) | ((False, False), True, True, False):
            center = as_float(_as_inside(mean, low, high), "mean", -LARGEST_INTEGER, LARGEST_INTEGER)
            spread = None if variance is None else as_float(variance, "variance", positive=True)
            shift = round(center)  # SciPy sums powers of the points, which cancel if these are far from 0.
            points, probabilities = _tabulate(low - shift, high - shift, center - shift, spread)
            return stats.rv_discrete(values=(points, probabilities))(loc=shift)
    raise ValueError(
        "these ends and moments give no law; the table in discrete_law's help lists those that do"
    )


def _tabulate(low: float, high: float, mean: float, variance: float | None) -> tuple[Ints, Floats]:
    if variance is not None:
        least, most = mean % 1 * (1 - mean % 1), (mean - low) * (high - mean)
        if not least * (1 - _ROUNDING) <= variance <= most * (1 + _ROUNDING):
            raise ValueError(f"variance must be from {least:g} to {most:g} for this mean, got {variance}")
        variance, reach = min(max(variance, least), most), _TAIL * (math.sqrt(variance) + 1)
        if low < mean - reach and mean + reach < high:
            low, high = math.floor(mean - reach), math.ceil(mean + reach)
    if high - low >= _MOST_POINTS:
        raise LimitError(
            f"the law has {high - low + 1:.9g} points, above the limit of {_MOST_POINTS}; use continuous_law"
        )
    points = np.arange(int(low), int(high) + 1)
    offsets = points - mean
    if variance is None:
        return points, _match(offsets[:, None] / (high - low), np.zeros(1))
    scale = math.sqrt(variance + 1)
    features = np.column_stack([offsets / scale, (offsets**2 - variance) / scale**2])
    return points, _match(features, np.array([0, -0.5]))


def _match(features: Floats, multipliers: Floats) -> Floats:
    """Return the probabilities `exp(features @ multipliers)`, scaled, under which all features have mean 0.

    Lagrange's multipliers minimise the logarithm of the sum, which is convex: Newton's method finds them.
    """
    from scipy.special import logsumexp, softmax

    least = math.inf
    for _ in range(200):
        exponents = features @ multipliers
        probabilities: Floats = softmax(exponents)
        gradient = probabilities @ features
        error = (np.abs(gradient) / (probabilities @ np.abs(features) + 1e-17)).max()
        if error <= 1e-13 or least <= error <= _ROUNDING:
            break
        least = min(least, error)
        centered = features - gradient
        step = np.linalg.lstsq((centered.T * probabilities) @ centered, gradient)[0]
        bar = logsumexp(exponents) + 1e-12
        while logsumexp(exponents - features @ step) > bar:
            step /= 2
        multipliers = multipliers - step
    return probabilities


def continuous_law(
    low: float = -math.inf,
    high: float = math.inf,
    *,
    mean: ArrayLike | None = None,
    variance: ArrayLike | None = None,
) -> Any:
    """Return the law of greatest entropy on the numbers from `low` to `high`, given these moments.

    ========== ===================== ========================================================
    Ends       Given                 Law
    ========== ===================== ========================================================
    both       nothing               uniform
    only `low` `mean`                exponential
    neither    `mean` and `variance` normal; for a vector, `variance` is its covariance matrix
    ========== ===================== ========================================================

    Examples
    --------
    >>> law = continuous_law(0, mean=2)
    >>> law.dist.name, float(law.var())
    ('expon', 4.0)
    """
    from scipy import stats

    low, high = _as_ends(low, high)
    match math.isfinite(low), math.isfinite(high), mean is not None, variance is not None:
        case True, True, False, False:
            return stats.uniform(low, high - low)
        case True, False, True, False:
            return stats.expon(low, _as_inside(mean, low, high) - low)
        case False, False, True, True:
            center, spread = as_floats(mean, "mean"), as_floats(variance, "variance")
            if center.ndim > 1 or spread.shape != 2 * center.shape:
                raise ValueError(
                    "mean and variance must be numbers, or a vector and its covariance matrix, "
                    f"got shapes {center.shape} and {spread.shape}"
                )
            if center.ndim:
                return stats.multivariate_normal(center, stats.Covariance.from_cholesky(root(spread)))
            return stats.norm(float(center), math.sqrt(as_float(float(spread), "variance", positive=True)))
    raise ValueError(
        "these ends and moments give no law; the table in continuous_law's help lists those that do"
    )


def _per_gene(length: float, size: int) -> float:
    return as_float(length, "length", 1e-100, LARGEST_INTEGER) / as_size(size, "size")


def step_parameter(length: float, size: int = 1) -> float:
    """Return the q for which `size` steps of the law `q / (2 - q) * (1 - q)**abs(k)` have this mean `length`.

    The length of a vector of steps is the sum of their magnitudes.

    Examples
    --------
    >>> round(step_parameter(30, size=10), 6)
    0.279241
    """
    return -math.expm1(-math.asinh(1 / _per_gene(length, size)))


def integer_steps(length: float, size: int, n_samples: int, *, seed: Seed = None) -> Ints:
    """Return `n_samples` rows of `size` whole steps with the law of `step_parameter`, which `ES` uses.

    Examples
    --------
    >>> float(np.abs(integer_steps(30, 10, 50_000, seed=0)).sum(axis=1).mean().round())
    30.0
    """
    mean, count = _per_gene(length, size), as_int(n_samples, "n_samples")
    check_memory(8 * count * int(size), f"drawing {count} steps", "lower n_samples or size")
    out = np.empty((count, size), np.int64)
    run_rows("drawing", draw_whole, count, as_seed(seed), mean, out, row_seconds=5e-9 * size)
    return out
