"""What training may do to a partition: open gaps, and change the order of its terms."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.typing import Floats
from fastci.fuzzy import sets
from fastci.fuzzy._cornered import FourCorners
from fastci.fuzzy._curves import Gaussian
from fastci.fuzzy._variable import Variable


def gaps_of(variable: Variable, level: float) -> Floats:
    """Return the intervals of the range, (gaps, 2), in which every term is below `level`."""
    cuts = sorted(cut for term in variable.terms.values() for cut in sets.cut(term, level).tolist())
    (reached, high), gaps = variable.range, []
    for start, end in [*cuts, [math.inf, math.inf]]:
        if reached < min(start, high):
            gaps.append((reached, min(start, high)))
        reached = max(reached, end)
    return np.reshape(gaps, (-1, 2))


def _peak(term: Any) -> float:
    if isinstance(term, FourCorners):
        tops = [corner for corner in term._given_corners()[1:3] if math.isfinite(corner)]
        return sum(tops) / max(len(tops), 1)
    return term.mean if isinstance(term, Gaussian) else term.center


def swaps_of(before: Mapping[str, Variable], after: Mapping[str, Variable]) -> list[tuple[str, str, str]]:
    """Return an input and two terms, wherever the first was just below the second and is now above it."""
    swaps = []
    for name, variable in before.items():
        peaks = sorted((_peak(term), label) for label, term in variable.terms.items())
        for (low, first), (high, second) in itertools.pairwise(peaks):
            if low < high and _peak(after[name].terms[first]) > _peak(after[name].terms[second]):
                swaps.append((name, first, second))
    return swaps
