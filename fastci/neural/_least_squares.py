"""Linear least squares for more rows than fit in memory."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fastci._core.blas import one_blas_thread
from fastci._core.progress import Progress
from fastci._core.typing import Floats

_CELLS_AT_ONCE, _FEWEST_ROWS, _PANEL = 1 << 16, 128, 16


def _folded(
    rows: Callable[[int, int], Floats], n_rows: int, n_terms: int, size: int, penalty: float | Floats
) -> Floats:
    factor, step = np.zeros((size, size), order="F"), max(_FEWEST_ROWS, _CELLS_AT_ONCE // size)
    factor[range(n_terms), range(n_terms)] = np.sqrt(penalty)
    with Progress("least squares", n_rows) as progress:
        for start in range(0, n_rows, step):
            block = np.array(rows(start, stop := min(start + step, n_rows)), np.float64, order="F")
            factor, *_ = linalg.lapack.dtpqrt(0, min(_PANEL, size), factor, block, True, True)
            progress.reach(stop)
    return factor


def least_squares(
    rows: Callable[[int, int], Floats],
    n_rows: int,
    n_terms: int,
    n_targets: int,
    penalty: float | Floats = 0.0,
    precision: float = float(np.finfo(np.float64).eps),
) -> Floats:
    """Return the shortest W (terms, targets) that minimises |A W - Y|² plus `penalty` times W's squares.

    `rows(start, stop)` gives those rows of A and Y side by side, and each block is folded into one QR
    factor. Directions that are lost in the `precision` of A's entries are left out.
    """
    with one_blas_thread():
        if n_rows < n_terms and not np.any(penalty):  # The factor would be larger than the problem.
            factor: Floats = np.asarray(rows(0, n_rows), np.float64)
        else:
            factor = _folded(rows, n_rows, n_terms, n_terms + n_targets, penalty)
        if not np.isfinite(factor).all():
            raise ValueError("the least-squares problem overflows; scale X and y down")
        left, right = factor[:n_terms, :n_terms], factor[:n_terms, n_terms:]
        return linalg.lstsq(left, right, precision * max(n_terms, n_rows) ** 0.5, lapack_driver="gelsy")[0]
