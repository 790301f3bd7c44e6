"""Fuzzy relations on finite universes.

A set is an array of degrees, and a relation is a matrix with a row for each element that it starts from.
Series and DataFrames are aligned by their labels, and results keep them.
"""

from typing import Any

from numpy.typing import ArrayLike

from fastci.fuzzy._norms import NormName, as_t_norm
from fastci.fuzzy._tabular import as_table, labelled, product

__all__ = ["compose"]


def compose(A: ArrayLike, B: ArrayLike, tnorm: NormName = "min") -> Any:
    """Return the relation that leads through `A` and then `B`."""
    left = as_table(A, "A")
    right = as_table(B, "B").along(0, left, -1)
    values = product(left.values, right.values, as_t_norm(tnorm, "tnorm"))
    return labelled(values, left.labels[:-1] + right.labels[1:])
