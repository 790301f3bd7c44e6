"""Conditional independence: in a distribution, in data, by axioms, and as a graph maps it."""

from fastci.bayes._constraints.significance import Significance, chi2_test, g2_test
from fastci.bayes._independence.joints import fully_independent, independent, statements
from fastci.bayes._independence.maps import (
    decompose,
    is_dependence_map,
    is_independence_map,
    is_perfect_map,
    minimal_directed_map,
    minimal_undirected_map,
)
from fastci.bayes._independence.statements import closure, follows

__all__ = [
    "Significance",
    "chi2_test",
    "closure",
    "decompose",
    "follows",
    "fully_independent",
    "g2_test",
    "independent",
    "is_dependence_map",
    "is_independence_map",
    "is_perfect_map",
    "minimal_directed_map",
    "minimal_undirected_map",
    "statements",
]
