"""The check of covariance matrices that users give."""

from typing import Any

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.typing import Floats


def check_symmetric(matrices: Floats, name: str, tol: float) -> None:
    """Refuse a matrix, or a stack of them, whose correlations differ from their mirror images by over `tol`.

    Cholesky's method reads only one half, and would not notice.
    """
    if (matrices != (mirrored := matrices.swapaxes(-1, -2))).any():
        widths = np.sqrt(np.abs(matrices.diagonal(0, -2, -1)))
        if (np.abs(matrices / 2 - mirrored / 2) > tol * widths[..., None, :] * widths[..., None]).any():
            raise ValueError(f"{'each matrix in ' * (matrices.ndim > 2)}{name} must be symmetric")


def as_covariances(values: Any, name: str, count: int, features: int) -> Floats:
    """Return `count` matrices that are symmetric but for the rounding of float32."""
    matrices = as_floats(values, name)
    if matrices.shape != (shape := (count, features, features)):
        raise ValueError(f"{name} must have the shape {shape}, got {matrices.shape}")
    check_symmetric(matrices, name, 1e-6)
    return matrices
