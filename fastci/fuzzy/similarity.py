"""Similarity relations, and fuzzy sets as points that they blur.

On a finite universe a similarity is a square matrix, as in `relations`. On the real line it is a `Scaling`.
The t-norm is Łukasiewicz's unless another is named: under it, similarities and distances correspond.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float
from fastci._core.typing import Floats
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._norms import NormName, as_t_norm
from fastci.fuzzy._points import from_points, to_points
from fastci.fuzzy._scaling import Scaling
from fastci.fuzzy._tabular import TOLERANCE, Table, as_square, as_table, implied, labelled, product

__all__ = [
    "Scaling",
    "are_hulls",
    "coarsest",
    "from_distances",
    "from_points",
    "hull",
    "is_extensional",
    "is_similarity",
    "to_distances",
    "to_points",
]


def is_similarity(relation: ArrayLike, tnorm: NormName = "lukasiewicz", *, tol: float = TOLERANCE) -> bool:
    """Return whether a relation is reflexive, symmetric and transitive, each within `tol`.

    >>> E = [[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]]
    >>> is_similarity(E), is_similarity(E, "min")
    (True, False)
    """
    E, tnorm, tol = as_square(relation, "relation").values, as_t_norm(tnorm, "tnorm"), as_float(tol, "tol", 0)
    if (E.diagonal() < 1 - tol).any() or (E - E.T).max(initial=0) > tol:
        return False
    return bool((product(E, E, tnorm, E) - E <= tol).all())


def from_distances(distances: ArrayLike) -> Any:
    """Return 1 - min(distances, 1), which for a pseudometric is a similarity.

    >>> from_distances([[0, 0.25, 3], [0.25, 0, 3], [3, 3, 0]])[0]
    array([1.  , 0.75, 0.  ])
    """
    table = as_table(distances, "distances", high=math.inf)
    return labelled(1 - np.minimum(table.values, 1), table.labels)


def to_distances(relation: ArrayLike) -> Any:
    """Return 1 - relation, which for a similarity is a pseudometric.

    >>> to_distances([[1, 0.75], [0.75, 1]])[0]
    array([0.  , 0.25])
    """
    table = as_table(relation, "relation")
    return labelled(1 - table.values, table.labels)


def _hull(sets: ArrayLike, relation: ArrayLike, tnorm: NormName) -> tuple[Table, Floats]:
    table, E = as_table(sets, "sets", 1, 2), as_square(relation, "relation")
    E = E.along(0, table, -1).along(1, table, -1)
    labels = table.labels[:-1] + (E.labels[1:] if table.labels[-1] is None else table.labels[-1:])
    return Table("sets", table.values, labels), product(table.values, E.values, as_t_norm(tnorm, "tnorm"))


def hull(sets: ArrayLike, relation: ArrayLike, tnorm: NormName = "lukasiewicz") -> Any:
    """Return the extensional hull of a set, or of each row: all that is similar to one of its elements.

    >>> hull([1, 0, 0], [[1, 0.75, 0.25], [0.75, 1, 0.5], [0.25, 0.5, 1]])
    array([1.  , 0.75, 0.25])
    """
    table, hulls = _hull(sets, relation, tnorm)
    return labelled(hulls, table.labels)


def is_extensional(
    sets: ArrayLike, relation: ArrayLike, tnorm: NormName = "lukasiewicz", *, tol: float = TOLERANCE
) -> bool:
    """Return whether a set, or every row, contains its hull within `tol`.

    >>> is_extensional([1, 0.5], [[1, 0.75], [0.75, 1]])
    False
    """
    tol, (table, hulls) = as_float(tol, "tol", 0), _hull(sets, relation, tnorm)
    return bool((hulls - table.values <= tol).all())


def _equality(rows: Floats, tnorm: NormName) -> Floats:
    """Return the least biimplication along each pair of rows."""
    inclusion = implied(rows, rows.T, norms.residuum(tnorm))
    return np.minimum(inclusion, inclusion.T)


def coarsest(sets: ArrayLike, tnorm: NormName = "lukasiewicz") -> Any:
    """Return the greatest similarity under which a set, or every row of `sets`, is extensional.

    >>> coarsest([[1, 0.75, 0], [0, 0.25, 1]])
    array([[1.  , 0.75, 0.  ],
           [0.75, 1.  , 0.25],
           [0.  , 0.25, 1.  ]])
    """
    table = as_table(sets, "sets", 1, 2)
    return labelled(_equality(np.atleast_2d(table.values).T, _with_residuum(tnorm)), table.labels[-1:] * 2)


def are_hulls(sets: ArrayLike, tnorm: NormName = "lukasiewicz", *, tol: float = TOLERANCE) -> bool:
    """Return whether some similarity makes each row the hull of a point; `coarsest` is then one.

    Each set must reach 1, and no two may overlap to a higher degree than they are equal.

    >>> are_hulls([[1, 0.75, 0], [0, 0.25, 1]]), are_hulls([[1, 1, 0], [0, 1, 1]])
    (True, False)
    """
    rows = np.atleast_2d(as_table(sets, "sets", 1, 2).values)
    tnorm, tol = _with_residuum(tnorm), as_float(tol, "tol", 0)
    if (rows.max(axis=1, initial=0) < 1 - tol).any():
        return False
    return bool((product(rows, rows.T, tnorm) - _equality(rows, tnorm) <= tol).all())


def _with_residuum(tnorm: NormName) -> NormName:
    if as_t_norm(tnorm, "tnorm") == "drastic":
        raise ValueError("tnorm cannot be 'drastic', under which there need be no greatest similarity")
    return tnorm
