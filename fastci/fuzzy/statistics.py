"""Statistics of fuzzy data.

Data on the real line hold a term or a row of corners for each observation: four for a trapezoid, three for a
triangle, two for an interval, one for a number. Each must reach 1 and fall off on both sides. An array is
quickest. `weights` are in proportion to the observations' probabilities, which by default are equal.
"""

import itertools
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats
from fastci._core.threads import run_blocks
from fastci._core.typing import Floats
from fastci.fuzzy._cornered import Piecewise
from fastci.fuzzy._distances import all_distances
from fastci.fuzzy._mean import weighted_sum
from fastci.fuzzy._observations import Observations
from fastci.fuzzy._sets import lines
from fastci.fuzzy._tabular import TOLERANCE, Table, as_table, as_weights, labelled
from fastci.fuzzy._terms import FuzzySet, as_place
from fastci.fuzzy._variance import greatest_variance, least_variance

__all__ = ["distance", "distribution", "distribution_bounds", "mean", "probability", "variance"]


def probability(
    data: ArrayLike, at_least: Any = 0.0, at_most: Any = 1.0, *, weights: ArrayLike | None = None
) -> float:
    """Return the probability that a fuzzy set on a finite universe lies between two others.

    Parameters
    ----------
    data : array of shape (observations, elements)
        The degrees of each observed set.
    at_least, at_most : float, array of shape (elements,), or mapping
        A mapping bounds only the elements that it names, by label or else by position.
    weights : array of shape (observations,) or None

    Examples
    --------
    >>> probability([[0.9, 0.8, 0], [1, 0.5, 0.3]], at_least={0: 0.8, 1: 0.8})
    0.5
    """
    table = as_table(data, "data", 2)
    low, high = _as_bound(at_least, "at_least", 0, table), _as_bound(at_most, "at_most", 1, table)
    shares = as_weights(weights, len(table.values), table.labels[0])
    between = ((table.values >= low) & (table.values <= high)).all(axis=1)
    return float(shares[between].sum() / shares.sum())


def _as_bound(bound: Any, name: str, default: float, data: Table) -> Any:
    if isinstance(bound, numbers.Real):
        return as_float(bound, name, 0, 1)
    if isinstance(bound, Mapping):
        labels = range(data.values.shape[1]) if data.labels[1] is None else data.labels[1]
        if unknown := [label for label in bound if label not in labels]:
            raise ValueError(f"{name} has {unknown[0]!r}, which is not in the universe")
        bound = [bound.get(label, default) for label in labels]
    return as_table(bound, name, 1).along(0, data, 1).values


def mean(data: Any, weights: ArrayLike | None = None) -> FuzzySet:
    """Return the expected value, whose cuts are the weighted sums of the observations' cuts.

    It is a `Trapezoid` for trapezoids, a `Gaussian` for Gaussians, and exact for all convex, piecewise-linear
    terms. Others are cut at some 280 levels. Where cuts have gaps, a sum may have up to 10,000 intervals.

    >>> mean([(60, 60, 60, 60), (50, 50, 60, 60), (40, 70, 70, 90)], weights=[2, 1, 1])
    Trapezoid(a=52.5, b=60.0, c=62.5, d=67.5)
    """
    sample = Observations(data)
    return weighted_sum(sample, sample.weights(weights))


def variance(
    data: Any, weights: ArrayLike | None = None, *, levels: ArrayLike | None = None, tol: float = TOLERANCE
) -> Piecewise:
    """Return the set of variances that precise values behind the data could have. It divides by n.

    Parameters
    ----------
    data, weights
    levels : array or None
        The levels whose cuts are found; by default 33, evenly from 0 to 1. Straight lines join them.
    tol : float
        The share by which a cut's upper end may fall short. To find it is NP-hard, but it takes little more
        than a sort unless many cuts have nearly the same middle. `LimitError` ends a search that passes ten
        million partial sums, and names a `tol` that spares it.

    Examples
    --------
    >>> from fastci.fuzzy import sets
    >>> sets.cut(variance([(0, 2), (4, 6)]), 1).round(9)
    array([[1., 9.]])
    """
    sample, tol = Observations(data), as_float(tol, "tol", 0, 1)
    shares = sample.weights(weights)
    heights = np.linspace(0, 1, 33) if levels is None else np.unique(as_table(levels, "levels", 1).values)
    if not len(heights):
        raise ValueError("levels is empty; there must be at least one")
    ends = np.empty((len(heights), 2))

    def find(start: int, stop: int) -> None:
        for row, (low, high, split) in enumerate(sample.cuts(heights[start:stop]), start):
            ends[row] = least_variance(low, high, shares, split), greatest_variance(low, high, shares, tol)

    # Small samples and terms spend their time in Python, so they stay on this thread, in one block.
    block = len(heights) if len(sample) <= 10_000 or sample.others else 4 if len(sample) <= 100_000 else 1
    run_blocks("variance", find, len(heights), block)
    as_place(ends.max(), "the variance")
    # Rounding and `tol` must not undo the nesting.
    lows = np.minimum.accumulate(ends[::-1, 0])[::-1]
    highs = np.maximum.accumulate(ends.max(axis=1)[::-1])[::-1]
    return lines.stacked(heights, np.column_stack([lows, highs])[:, None])


def distribution(data: Any, x: float, weights: ArrayLike | None = None) -> Piecewise:
    """Return the distribution function at `x`: the set of probabilities that a value is at most `x`.

    Each cut runs from the least to the greatest probability that is possible at its level.

    >>> distribution([(0, 0, 0), (1, 3, 5), (7, 8, 9), (8, 9, 9)], 2)([0.1, 0.25, 0.5, 0.6])
    array([0. , 1. , 0.5, 0. ])
    """
    sample = Observations(data)
    shares, (below, above) = sample.weights(weights), sample.sides(as_place(x, "x"))
    levels = np.unique(np.r_[below[below > 0], above[above > 0]])
    lows, highs = _share_up_to(above, shares, levels, "left"), _share_up_to(-below, shares, -levels, "right")
    return lines.stacked(levels, np.column_stack([np.minimum(lows, highs), highs])[:, None], steps=True)


def distribution_bounds(
    data: Any, x: ArrayLike, alpha: float = 0.0, *, weights: ArrayLike | None = None
) -> Floats:
    """Return the lower and the upper distribution function of the cuts at `alpha`, on a last axis.

    >>> distribution_bounds([(0, 2), (1, 5)], [0.5, 3]).tolist()
    [[0.0, 0.5], [0.5, 1.0]]
    """
    sample, points = Observations(data), as_floats(x, "x")
    shares = sample.weights(weights)
    low, high, _ = next(sample.cuts(np.array([as_float(alpha, "alpha", 0, 1)])))
    return np.stack([_share_up_to(ends, shares, points, "right") for ends in (high, low)], axis=-1)


def _share_up_to(values: Floats, shares: Floats, limits: Floats, side: Any) -> Floats:
    order = np.argsort(values)
    totals = np.r_[0, np.cumsum(shares[order])] if np.ptp(shares) else np.arange(len(values) + 1.0)
    return totals[np.searchsorted(values[order], limits, side)] / totals[-1]


def distance(a: Any, b: Any) -> Any:
    """Return the Hausdorff distance of two sets' cuts, averaged over all levels.

    Each argument is a term or data. All pairs are compared, and the result has an axis for each that is data.
    It is exact for convex, piecewise-linear terms, and else within about 1e-5 of their width.

    >>> from fastci.fuzzy import Trapezoid
    >>> distance(Trapezoid(50, 50, 60, 60), Trapezoid(40, 70, 70, 80))
    16.25
    """
    pair = Observations(a, "a"), Observations(b, "b")
    out = all_distances(*pair)
    kept = [not sample.single for sample in pair]
    labels = itertools.compress((sample.rows for sample in pair), kept)
    return labelled(out.reshape(tuple(itertools.compress(out.shape, kept))), tuple(labels))
