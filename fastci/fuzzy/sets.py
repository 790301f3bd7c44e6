"""Fuzzy sets: their cuts and properties, operations on them, and partitions.

A set on the real line is a term. A set on a finite universe is an array of degrees, or a Series, a DataFrame
or a mapping of them, whose labels are kept.
"""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_floats
from fastci._core.typing import Floats
from fastci.fuzzy._checks import different, is_iterable
from fastci.fuzzy._cornered import Piecewise, Trapezoid, Triangle
from fastci.fuzzy._norms import NormName, as_t_conorm, as_t_norm
from fastci.fuzzy._sets import lines
from fastci.fuzzy._sets.combined import Combined, connective_of, excess, hedged, hedged_degrees, joined
from fastci.fuzzy._sets.degrees import aligned, as_degrees, connect, labelled
from fastci.fuzzy._sets.outline import ROUNDING, Range, as_range, as_term, outline_of, profile
from fastci.fuzzy._sets.phrases import Phrases
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

__all__ = [
    "Combined",
    "complement",
    "cut",
    "from_cuts",
    "hedge",
    "height",
    "intersection",
    "is_convex",
    "is_covering",
    "is_normal",
    "is_partition",
    "is_subset",
    "partition",
    "support",
    "union",
]


def cut(fuzzy_set: Any, alpha: ArrayLike) -> Any:
    """Return the elements whose degree is at least `alpha`.

    Parameters
    ----------
    fuzzy_set : term or degrees
    alpha : float or list of float
        From 0 to 1. The cut at 0 is taken to be the `support`. A list gives a list of cuts.

    Returns
    -------
    array
        For a term, sorted closed intervals of shape (k, 2), whose ends may be infinite. For degrees, a mask.

    Examples
    --------
    >>> cut(Piecewise([(0, 0), (1, 1), (2, 0), (4, 1)]), 0.5)
    array([[0.5, 1.5],
           [3. , inf]])
    >>> cut([0.2, 0.5, 1], 0.5)
    array([False,  True,  True])
    """
    levels = _as_levels(alpha, "alpha")
    if isinstance(fuzzy_set, FuzzySet):
        cuts = outline_of(fuzzy_set).cuts(levels.ravel())
        cuts = [each if level else lines.merged(each) for level, each in zip(levels.flat, cuts)]
    else:
        (degrees,), label = aligned([fuzzy_set], "fuzzy_set")
        degrees = as_degrees(degrees, "fuzzy_set")
        cuts = [label(degrees >= level if level else degrees > 0) for level in levels.flat]
    return cuts if levels.ndim else cuts[0]


def from_cuts(levels: ArrayLike, cuts: Iterable[ArrayLike], *, stepwise: bool = False) -> Piecewise:
    """Return a term that has the given cuts.

    Parameters
    ----------
    levels : list of float
        Different numbers from 0 to 1, in any order.
    cuts : list
        For each level an interval (low, high), or a list of intervals. Higher cuts lie within lower ones.
    stepwise : bool
        If true, a degree is the highest level whose cut holds the point. Otherwise lines join the cuts' ends.

    Examples
    --------
    >>> from_cuts([0, 1], [(0, 6), (2, 3)])
    Piecewise(points=((0.0, 0.0), (2.0, 1.0), (3.0, 1.0), (6.0, 0.0)))
    >>> from_cuts([0.5, 1], [(0, 6), (2, 3)], stepwise=True)([-1, 1, 2])
    array([0. , 0.5, 1. ])
    """
    if not is_iterable(cuts):
        raise TypeError(f"cuts must be a list with a cut for each level, got {cuts!r:.80}")
    heights, given = _as_levels(levels, "levels").ravel(), [_as_intervals(each) for each in cuts]
    rising, order = np.unique(heights, return_index=True)
    if not len(given) == len(heights) == len(rising):
        raise ValueError(f"each cut needs a level of its own, got {len(given)} cuts at {levels!r:.80}")
    return lines.stacked(
        rising, lines.nested(rising, [given[i] for i in order]), as_bool(stepwise, "stepwise")
    )


def support(fuzzy_set: Any) -> Any:
    """Return the elements whose degree is above 0, as `cut` would; a term's intervals include their ends.

    >>> support(Triangle(0, 4, 6))
    array([[0., 6.]])
    """
    return cut(fuzzy_set, 0)


def height(fuzzy_set: Any) -> float:
    """Return the supremum of the degrees.

    >>> height(intersection(Triangle(0, 1, 2), Triangle(1, 2, 3)))
    0.5
    """
    return float(profile(fuzzy_set, "fuzzy_set").max(initial=0))


def is_normal(fuzzy_set: Any) -> bool:
    """Return whether the height is 1.

    >>> is_normal([0.2, 0.9])
    False
    """
    return height(fuzzy_set) >= 1 - ROUNDING


def is_convex(fuzzy_set: Any) -> bool:
    """Return whether no cut has a gap. Elements count in their order, or in that of their labels if numbers.

    >>> is_convex(Triangle(0, 1, 2)), is_convex([0.5, 0.2, 1])
    (True, False)
    """
    degrees = profile(fuzzy_set, "fuzzy_set")
    if degrees.ndim != 1:
        raise ValueError(f"fuzzy_set must be 1-dimensional, got shape {degrees.shape}")
    return _has_one_hump(degrees)


def intersection(*sets: Any, tnorm: NormName = "min") -> Any:
    """Return the set whose degrees are the t-norm of those of `sets`, which are all terms or all degrees.

    Terms give a `Piecewise`, `Triangle` or `Trapezoid` if that is exact, and else a `Combined`. Arrays
    broadcast, labels are matched, and NaN stays NaN.

    >>> intersection(Trapezoid(0, 2, 9, 9), Triangle(0, 2, 6))
    Triangle(a=0.0, b=2.0, c=6.0)
    >>> intersection([0.5, 1], [0.5, 0.2], tnorm="product")
    array([0.25, 0.2 ])
    """
    return _joined("intersection", sets, as_t_norm(tnorm, "tnorm"))


def union(*sets: Any, tconorm: NormName = "max") -> Any:
    """Return the set whose degrees are the t-conorm of those of `sets`, in the manner of `intersection`.

    >>> union(Triangle(0, 1, 2), Triangle(1, 2, 3), tconorm="bounded_sum")
    Trapezoid(a=0.0, b=1.0, c=2.0, d=3.0)
    """
    return _joined("union", sets, as_t_conorm(tconorm, "tconorm"))


def complement(fuzzy_set: Any) -> Any:
    """Return the set whose degrees are 1 less those of `fuzzy_set`.

    >>> complement(Triangle(0, 4, 6))([1, 4, 7])
    array([0.75, 0.  , 1.  ])
    """
    if isinstance(fuzzy_set, FuzzySet):
        return hedged(fuzzy_set, "not")
    (degrees,), label = aligned([fuzzy_set], "fuzzy_set")
    return label(1 - as_degrees(degrees, "fuzzy_set"))


def hedge(fuzzy_set: Any, words: str | float) -> Any:
    """Return a set under hedges, which are spelled as in rules, or with its degrees raised to a power.

    >>> hedge(Triangle(0, 2, 4), "very")(1), hedge([0.25, 1], "not more or less")
    (0.25, array([0.5, 0. ]))
    """
    if isinstance(words, str):
        hedges = Phrases(Variable((0, 1), {})).hedges(words)
    else:
        hedges = (as_float(words, "a hedge's exponent", positive=True),)
    if isinstance(fuzzy_set, FuzzySet):
        return functools.reduce(hedged, hedges, fuzzy_set)
    (degrees,), label = aligned([fuzzy_set], "fuzzy_set")
    return label(hedged_degrees(as_degrees(degrees, "fuzzy_set"), hedges))


def is_subset(a: Any, b: Any) -> bool:
    """Return whether no degree of `a` exceeds that of `b` by more than rounding.

    >>> is_subset(Triangle(1, 2, 3), Triangle(0, 2, 3))
    True
    """
    if isinstance(a, FuzzySet) or isinstance(b, FuzzySet):
        return excess(*(as_term(each, "a set that is compared with a term") for each in (a, b))) <= ROUNDING
    arrays, _ = aligned((a, b), "a and b")
    inner, outer = (as_degrees(each, name, allow_nan=False) for each, name in zip(arrays, "ab"))
    return bool((inner <= outer + ROUNDING).all())


def partition(peaks: ArrayLike, names: Sequence[str] | None = None) -> Any:
    """Return sets that each reach 1 at one of `peaks` and 0 at its neighbors; the outer two are shoulders.

    Parameters
    ----------
    peaks : array of shape (n,) or (n, 2)
        Rising numbers, for triangles, or the two ends of each trapezoid's top.
    names : list of str, optional
        With them the result is a dict, ready for a `Variable`, and without them a list.

    Examples
    --------
    >>> partition([0, 4, 6], ["low", "middle", "high"])["middle"]
    Triangle(a=0.0, b=4.0, c=6.0)
    """
    given = as_floats(peaks, "peaks")
    tops = np.column_stack([given, given]) if given.ndim == 1 else given
    if tops.shape[1:] != (2,) or len(tops) < 2:
        raise ValueError(f"peaks must be at least two numbers or two intervals, got shape {given.shape}")
    if (tops[:, 1] < tops[:, 0]).any() or (tops[1:, 0] <= tops[:-1, 1]).any():
        raise ValueError(f"peaks must rise, got {peaks!r:.80}")
    ends = [-math.inf, -math.inf, *tops.ravel()[1:-1].tolist(), math.inf, math.inf]
    corners = [ends[start : start + 4] for start in range(0, 2 * len(tops), 2)]
    terms = [Triangle(a, b, d) if b == c else Trapezoid(a, b, c, d) for a, b, c, d in corners]
    if names is None:
        return terms
    if isinstance(names, str | set | frozenset) or not is_iterable(names):
        raise TypeError(f"names must be a list, in the order of the peaks, got {names!r:.80}")
    if not len(names := list(names)) == len(different(names, "names")) == len(terms):
        raise ValueError(f"names must be {len(terms)} different names, got {names!r:.80}")
    return dict(zip(names, terms))


def is_covering(sets: Any, within: Range | None = None) -> bool:
    """Return whether each element has a degree above 0 in one of the sets.

    Parameters
    ----------
    sets : Variable, or a list or mapping of sets
        A DataFrame has a column for each set.
    within : (float, float), optional
        The universe of terms. By default it is a variable's range, or else the whole line.

    Examples
    --------
    >>> is_covering([Triangle(0, 1, 2), Triangle(2, 3, 4)], within=(1, 3))
    False
    """
    members, bounds = _family(sets, within)
    return bool((profile(union(*members), "sets", bounds) > 0).all())


def is_partition(sets: Any, within: Range | None = None) -> bool:
    """Return whether normal, convex sets cover the universe with degrees that sum to at most 1.

    The arguments are those of `is_covering`.

    >>> is_partition(partition([0, 4, 6]))
    True
    """
    members, bounds = _family(sets, within)
    for degrees in (profile(member, "sets", bounds).ravel() for member in members):
        if degrees.max(initial=0) < 1 - ROUNDING or not _has_one_hump(degrees):
            return False

    def fits(members: Sequence[Any]) -> bool:
        halves = members[: len(members) // 2], members[len(members) // 2 :]
        if not halves[0]:
            return True
        excess = intersection(*(union(*half, tconorm="bounded_sum") for half in halves), tnorm="lukasiewicz")
        return profile(excess, "sets", bounds).max() <= ROUNDING and all(map(fits, halves))

    return is_covering(members, bounds) and fits(members)


def _as_levels(values: ArrayLike, name: str) -> Floats:
    levels = as_floats(values, name)
    if levels.ndim > 1 or ((levels < 0) | (levels > 1)).any():
        raise ValueError(f"{name} must be a number from 0 to 1, or a list of them, got {values!r:.80}")
    return levels


def _as_intervals(values: ArrayLike) -> Floats:
    ends = as_floats(values, "a cut", finite=False)
    if ends.size and (ends.ndim not in (1, 2) or ends.shape[-1] != 2):
        raise ValueError(f"a cut must be (low, high), or a list of such intervals, got shape {ends.shape}")
    ends = ends.reshape(-1, 2)
    if not ((ends[:, 0] <= ends[:, 1]) & (ends[:, 0] < np.inf) & (ends[:, 1] > -np.inf)).all():
        raise ValueError(f"a cut's intervals must be (low, high) with low at most high, got {values!r:.80}")
    return lines.merged(ends)


def _has_one_hump(degrees: Floats) -> bool:
    hull = np.minimum(np.maximum.accumulate(degrees), np.maximum.accumulate(degrees[::-1])[::-1])
    return bool((hull - degrees <= ROUNDING).all())


def _joined(operation: str, sets: Sequence[Any], norm: NormName) -> Any:
    if not sets:
        raise ValueError(f"the {operation} needs at least one set")
    if any(isinstance(each, FuzzySet) for each in sets):
        return joined(operation, [as_term(each, "a set that is joined with a term") for each in sets], norm)
    connective = connective_of(operation, norm)
    arrays, label = aligned(sets, "sets")
    if len(arrays) == 1:
        return label(as_degrees(arrays[0], "sets").copy())
    return label(functools.reduce(functools.partial(connect, connective), arrays))


def _family(sets: Any, within: Range | None) -> tuple[list[Any], Range | None]:
    if isinstance(sets, Variable):
        sets, within = sets.terms, sets.range if within is None else within
    if isinstance(sets, Mapping) or labelled(sets) is not None:
        sets = [member for _, member in sets.items()]
    if not is_iterable(sets):
        raise TypeError(f"sets must be a Variable, or a list or mapping of sets, got {sets!r:.80}")
    if not (members := list(sets)):
        raise ValueError("sets is empty; there must be at least one set")
    return members, as_range(within, "within")
