"""Covariance matrices: their square roots, the normal density, and correlated steps."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_bool, as_choice, as_floats, as_int, as_seed
from fastci._core.covariances import check_symmetric
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Seed
from fastci.evolution._kernels.steps import draw_normal

__all__ = ["axes", "density", "root", "steps"]

_ROUNDING = 1e-10  # Asymmetry and negative eigenvalues up to this share are taken for rounding errors.


def _as_covariance(covariance: ArrayLike) -> Floats:
    matrix = as_floats(covariance, "covariance", ndim=2)
    if matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(f"covariance must be a square matrix, got shape {matrix.shape}")
    check_symmetric(matrix, "covariance", _ROUNDING)
    return matrix


def axes(covariance: ArrayLike) -> tuple[Floats, Floats]:
    """Return the deviations along the principal axes, largest first, and the rotation that holds the axes.

    Parameters
    ----------
    covariance : array of shape (n, n)
        Symmetric, with no negative eigenvalue.

    Returns
    -------
    deviations : array of shape (n,)
        The roots of the eigenvalues.
    rotation : array of shape (n, n)
        Its columns are the eigenvectors, and its determinant is 1. In two dimensions it turns by the angle
        `atan2(rotation[1, 0], rotation[0, 0])`.

    Examples
    --------
    >>> deviations, rotation = axes([[1.5, 0.8], [0.8, 0.9]])
    >>> deviations.round(4), round(math.degrees(math.atan2(rotation[1, 0], rotation[0, 0])), 1)
    (array([1.4333, 0.5879]), 34.7)
    """
    with one_blas_thread():
        values, vectors = np.linalg.eigh(-_as_covariance(covariance))
        if values[-1] > _ROUNDING * abs(values[0]):
            raise ValueError(f"covariance must have no negative eigenvalue, got {-values[-1]:g}")
        vectors *= np.where(vectors.diagonal() < 0, -1, 1)
        vectors[:, -1] *= np.linalg.slogdet(vectors)[0]
    return np.sqrt(np.abs(np.minimum(values, 0))), vectors


def root(covariance: ArrayLike, method: str = "cholesky") -> Floats:
    """Return a matrix A with `A @ A.T == covariance`. It maps standard normal steps to correlated ones.

    Parameters
    ----------
    covariance : array of shape (n, n)
        Symmetric and positive definite; for "eigen" it may be singular.
    method : {"cholesky", "eigen"}
        A lower triangle, or the rotation of `axes` times its deviations.

    Examples
    --------
    >>> root([[4, 2], [2, 2]])
    array([[2., 0.],
           [1., 1.]])
    """
    if as_choice(method, "method", ("cholesky", "eigen")) == "eigen":
        deviations, rotation = axes(covariance)
        return rotation * deviations
    matrix = _as_covariance(covariance)
    try:
        with one_blas_thread():
            return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise ValueError("covariance must be positive definite") from None


def density(x: ArrayLike, mean: ArrayLike, covariance: ArrayLike, *, log: bool = False) -> Any:
    """Return the density of the normal distribution, or with `log` its logarithm.

    Parameters
    ----------
    x : array of shape (..., n)
        A point, or many. The result has the shape that is left without the last axis.
    mean : float or array of shape (n,)
    covariance : array of shape (n, n)
        Symmetric and positive definite.

    Examples
    --------
    >>> density([[0, 0], [1, 1], [1, -1]], 0, [[1, 0.9], [0.9, 1]]).round(3)
    array([0.365, 0.216, 0.   ])
    """
    from scipy.linalg import solve_triangular

    lower, points, center = root(covariance), as_floats(x, "x"), as_floats(mean, "mean")
    size, log = len(lower), as_bool(log, "log")
    if points.shape[-1:] != (size,):
        raise ValueError(f"x must have {size} numbers for each point, got shape {points.shape}")
    if center.shape not in ((), (size,)):
        raise ValueError(f"mean must be a number or {size} numbers, got shape {center.shape}")
    with one_blas_thread():
        z = solve_triangular(lower, (points - center).reshape(-1, size).T, lower=True, check_finite=False)
    squares = np.einsum("ij,ij->j", z, z).reshape(points.shape[:-1])
    logarithm = -(squares + size * math.log(2 * math.pi)) / 2 - np.log(lower.diagonal()).sum()
    return logarithm if log else np.exp(logarithm)


def steps(covariance: ArrayLike, n_samples: int, *, method: str = "cholesky", seed: Seed = None) -> Floats:
    """Return `n_samples` normal steps with mean 0 and this covariance, for correlated mutations.

    `covariance` and `method` are as in `root`.

    Examples
    --------
    >>> np.cov(steps([[1, 0.9], [0.9, 1]], 10_000, seed=0).T).round(1)
    array([[1. , 0.9],
           [0.9, 1. ]])
    """
    factor, count = root(covariance, method), as_int(n_samples, "n_samples")
    check_memory(16 * count * len(factor), f"drawing {count} steps", "lower n_samples")
    normals = np.empty((count, len(factor)))
    run_rows("drawing", draw_normal, count, as_seed(seed), normals, row_seconds=3e-9 * len(factor))
    with one_blas_thread():
        return normals @ factor.T
