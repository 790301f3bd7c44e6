"""Relations and similarities under the usual norms, random sets, and statistics of fuzzy data."""

import numpy as np

from fastci.fuzzy import Gaussian, possibility, relations, statistics

_T_NORMS = "min", "product", "lukasiewicz"


def exercise() -> None:
    for shape in (2, 2), (100, 2), (100, 100):  # Few terms, few columns and the rest have a kernel each.
        R = np.tri(*shape)
        for tnorm in _T_NORMS:
            relations.greatest_solution(R, R, tnorm)
            relations.compose(R.T, R, tnorm)
        relations.from_rules(R, R, "zadeh")
    for tnorm in _T_NORMS:
        relations.transitive_closure(np.tri(100), tnorm)
    relations.transitive_closure(np.eye(2))
    for tnorm in _T_NORMS:
        relations.minimal_solutions([[1, 1]], [0.5], tnorm)
    possibility.RandomSet([[1, 0]]).hits([1, 1])
    data = [(0, 1, 2), (3, 4, 5)]
    statistics.variance(data)
    statistics.variance(
        np.geomspace(1, 1.01, 17)[:, None] * [-1, 1], levels=[1]
    )  # This needs the full search.
    statistics.distance(data, data)
    statistics.distance(data, Gaussian(0, 1))
