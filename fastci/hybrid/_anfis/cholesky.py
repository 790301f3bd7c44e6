"""Cholesky's method a tile at a time, so that Ctrl-C is seen between the calls of LAPACK.

Matrices are C-ordered. Only their lower triangles count, and the work is done in place.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas, lapack

from fastci._core.progress import stop_if_abandoned
from fastci._core.typing import Floats

TILE = 512


def _tiles(size: int) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and the columns of the lower triangle's tiles, in reading order."""
    for top in range(0, size, TILE):
        for left in range(0, top + 1, TILE):
            stop_if_abandoned()
            yield slice(top, top + TILE), slice(left, left + TILE)


def factor(matrix: Floats) -> bool:
    """Replace a symmetric matrix by its factor L, and return whether it was positive definite."""
    for rows, columns in _tiles(len(matrix)):
        tile, done = matrix[rows, columns], slice(columns.start)
        if columns.start:
            tile -= matrix[rows, done] @ matrix[columns, done].T
        if rows == columns:
            tile.T[:], failed = lapack.dpotrf(tile.T, overwrite_a=True)
            if failed:
                return False
        else:
            tile.T[:] = blas.dtrsm(1.0, matrix[columns, columns].T, tile.T, trans_a=True)
    return True


def solve(lower: Floats, targets: Floats) -> Floats:
    """Return the x of L Lᵀ x = targets."""
    return lapack.dpotrs(lower.T, targets)[0]


def trace_of_inverse(lower: Floats) -> float:
    """Replace L by its inverse, and return the trace of the inverse of L Lᵀ."""
    trace = 0.0
    for rows, columns in _tiles(len(lower)):
        tile, corner, between = lower[rows, columns], lower[rows, rows], slice(columns.start, rows.start)
        if rows == columns:
            tile.T[:] = lapack.dtrtri(tile.T, overwrite_c=True)[0]
        else:
            tile.T[:] = blas.dtrsm(-1.0, corner.T, (lower[rows, between] @ lower[between, columns]).T, side=1)
        trace += float(np.vdot(tile, tile))
    return trace
