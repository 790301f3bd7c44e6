"""Several objectives: dominance, fronts, and measures of a set of points.

`F` has a row for each point and a column for each objective. Smaller values are better, unless `maximize` is
True for all objectives or, as a sequence, for some. A point with a NaN is worse than any without.
"""

from fastci.evolution._pareto.indicators import contributions, coverage, gd, hypervolume, igd
from fastci.evolution._pareto.ranking import crowding, dominates, non_dominated, rank, spea2_fitness
from fastci.evolution._pareto.weights import reference_directions, weighted_sum

__all__ = [
    "contributions",
    "coverage",
    "crowding",
    "dominates",
    "gd",
    "hypervolume",
    "igd",
    "non_dominated",
    "rank",
    "reference_directions",
    "spea2_fitness",
    "weighted_sum",
]
