"""Linear separability: of two sets of points, and of all Boolean functions."""

import itertools
import math
from collections import Counter
from typing import Any

import numpy as np

from fastci._core.checks import as_int
from fastci._core.errors import LimitError
from fastci.neural.logic._truth import as_examples, coding_of
from fastci.neural.logic._unit import ThresholdUnit

# Integer weights up to these realise every threshold function of 0, 1, 2, ... inputs.
_LARGEST_WEIGHT = 0, 1, 1, 2, 3, 5, 9


def separate(X: Any, y: Any) -> ThresholdUnit | None:
    """Return a unit that fires on exactly the true rows, or None if the two sets' convex hulls meet.

    A linear program finds the widest margin, in units of each column's range. A margin below about 1e-7
    may count as none. A unit that is returned has been checked on all rows.

    Parameters
    ----------
    X : array of shape (samples, inputs)
    y : array of shape (samples,)
        Booleans, 0 and 1, or -1 and 1. The unit answers in the same coding.

    Examples
    --------
    >>> from fastci.neural.logic import separate
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> separate(X, [0, 1, 1, 1])(X), separate(X, [0, 1, 1, 0])
    (array([0, 1, 1, 1]), None)
    """
    from scipy.optimize import linprog

    X, truths = as_examples(X, y)
    n, low, high = X.shape[1], X.min(axis=0) / 2, X.max(axis=0) / 2
    middle, reach = low + high, np.where(high > low, high - low, 1)
    signs = np.where(truths, 1.0, -1.0)[:, None]
    # The unknowns are the weights, the threshold and the margin.
    rows = np.hstack([-signs * ((X - middle) / reach), signs, np.ones_like(signs)])
    bounds = [(-1, 1)] * n + [(None, None), (0, 1)]
    solution = linprog([0] * (n + 1) + [-1], rows, np.zeros(len(X)), bounds=bounds)
    if not solution.success:
        raise ValueError(f"the linear program for X and y was not solved: {solution.message}")
    weights = solution.x[:n] / reach
    unit = ThresholdUnit(weights, solution.x[n] + weights @ middle, coding_of(y))
    return unit if solution.x[-1] > 1e-9 and np.array_equal(unit(X) > 0, truths) else None


def count_separable(n_inputs: int) -> int:
    """Return how many of the Boolean functions of `n_inputs`, at most 6, one threshold unit can compute.

    Examples
    --------
    >>> from fastci.neural.logic import count_separable
    >>> [count_separable(n) for n in (1, 2, 3, 4)]
    [4, 14, 104, 1882]
    """
    if (n := as_int(n_inputs, "n_inputs")) >= len(_LARGEST_WEIGHT):
        raise LimitError(f"n_inputs is {n}, above the limit of {len(_LARGEST_WEIGHT) - 1} inputs")
    # Up to the order and the negation of its inputs, a function has weights that ascend from 0.
    corners = np.array(list(itertools.product((0, 1), repeat=n)), np.int64)
    weights = np.array(list(itertools.combinations_with_replacement(range(_LARGEST_WEIGHT[n] + 1), n)))
    sums = weights @ corners.T
    tables = {row.tobytes() for threshold in range(int(sums.max()) + 2) for row in sums >= threshold}
    total = 0
    for table in tables:
        # Inputs of equal influence can be swapped, and those of none negated, without changing the function.
        influence = np.frombuffer(table, np.bool_) @ (2 * corners - 1)
        swaps = math.prod(map(math.factorial, Counter(influence.tolist()).values()))
        total += math.factorial(n) // swaps * 2 ** int(np.count_nonzero(influence))
    return total
