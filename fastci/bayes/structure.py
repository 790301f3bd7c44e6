"""Tools for learning: counts, local scores, information, skeletons, equivalence classes and the bootstrap."""

from fastci.bayes._constraints.equivalence import cpdag, equivalent, hamming_distance
from fastci.bayes._constraints.results import Pattern, Skeleton
from fastci.bayes._constraints.search import pattern, skeleton
from fastci.bayes._learning.exhaustive import count_dags
from fastci.bayes._learning.fitting import counts, expected_counts
from fastci.bayes._learning.information import mutual_information
from fastci.bayes._learning.resampling import averaged_graph, bootstrap
from fastci.bayes._learning.scoring import local_scores

__all__ = [
    "Pattern",
    "Skeleton",
    "averaged_graph",
    "bootstrap",
    "count_dags",
    "counts",
    "cpdag",
    "equivalent",
    "expected_counts",
    "hamming_distance",
    "local_scores",
    "mutual_information",
    "pattern",
    "skeleton",
]
