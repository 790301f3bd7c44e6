"""What a colony's kernels share."""

from typing import Any, NamedTuple

import numpy as np

from fastci._core.typing import Array

LEAST_PHEROMONE, MOST_PHEROMONE = 1e-150, 1e150
# An edge's weight is a float32: its pheromone's level times its heuristic. It is never subnormal or infinite.
LEAST_LEVEL, MOST_LEVEL, LEAST_HEURISTIC, MOST_HEURISTIC = 1e-17, 1e10, 1e-20, 1e20
LIST_LANES, ROW_LANES = 16, 32  # The edges of a city are padded to a multiple of these.

TOUR, PATH, EDGES = range(3)  # What a solution lists.
BEST, RECENT = -1, -2  # The rows of the best solution ever, and of the best since the last restart.

RULE = np.dtype(
    [
        # What was asked for.
        ("alpha", np.float64),
        ("evaporation", np.float64),
        ("exploit", np.float64),
        ("elite", np.float64),
        ("ranked", np.int64),  # Negative if the rule decides who deposits.
        ("restricted", np.bool_),
        ("book", np.bool_),
        ("max_min", np.bool_),
        ("bounded", np.bool_),  # Whether `low` and `high` were given.
        ("marked", np.bool_),  # Whether the pheromone was given.
        # The problem.
        ("kind", np.int64),
        ("both_ways", np.bool_),
        ("width", np.int64),  # If positive, the edge from i to j has the number i * width + j.
        ("choices", np.float64),  # How many edges an ant has before it, on average; 0 if that is not known.
        ("penalty", np.float64),  # What a missing edge adds to a cost.
        # The state.
        ("begun", np.bool_),  # Whether there has been a finite cost, which sets the scale.
        ("deposit", np.float64),
        ("low", np.float64),
        ("high", np.float64),
        ("top", np.float64),  # The most pheromone on an edge, when all were last weighed.
        ("restarted", np.int64),  # The generations of the last restart, and of the last gain since.
        ("gained", np.int64),
    ],
    align=True,
)


class Colony(NamedTuple):
    """All that a run knows, but for its history."""

    status: Any  # One record of the shared loop's STATUS.
    rule: Any  # One record of RULE.
    pheromone: Array  # An entry for each edge, as in the next three.
    heuristic: Array
    weights: Array
    used: Array  # Scratch for restricted evaporation.
    starts: Array  # The edges as compressed rows, where their numbers follow from nothing else.
    targets: Array  # It has LIST_LANES entries to spare.
    solutions: Array  # A row for each ant, then RECENT and BEST; likewise the next two.
    sizes: Array
    costs: Array
    order: Array  # The best ants, as far as they are needed.


class Cities(NamedTuple):
    """A checked matrix of distances, and each city's nearest others in order."""

    distances: Array  # With `penalty` in place of infinity. The diagonal holds anything.
    near: Array
    gaps: Array  # The distances to `near`.
    symmetric: bool
    penalty: float  # Longer than any tour that takes no missing edge.
