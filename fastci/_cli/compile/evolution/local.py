"""Evolution: local, blind and gradient searches, and the island, cellular and memetic models."""

from typing import Any

import numpy as np

from fastci.evolution import (
    Bits,
    Cellular,
    Exhaustive,
    GradientSearch,
    Integer,
    Islands,
    LocalSearch,
    Memetic,
    Permutation,
    RandomSearch,
    Real,
    minimize,
)


def exercise() -> None:
    line = Real(0, 1, 1)
    tasks: list[tuple[Any, Any]] = [
        (space, algorithm)
        for space in (Integer(0, 1, 2), Bits(2), Permutation(2))
        for algorithm in (LocalSearch(), Exhaustive())
    ]
    contest = Islands([LocalSearch(), RandomSearch()], contest=True)
    tasks += [
        (line, algorithm) for algorithm in (Exhaustive(2), GradientSearch(), Cellular(), Memetic(), contest)
    ]
    for space, algorithm in tasks:
        minimize(np.sum, space, algorithm, generations=2)
