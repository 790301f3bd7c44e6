"""A network before training: its centers, its radii or covariances, and the solved output layer."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_choice, as_floats, as_int, as_matrix
from fastci._core.covariances import as_covariances
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural._least_squares import least_squares
from fastci.neural._rbf.layout import MAHALANOBIS, Network, Task
from fastci.neural._rbf.network import check_radii, evaluate, views

_QUANTIZERS: dict[str, dict[str, Any]] = {
    "k-means": {"algorithm": "batch", "learning_rate": 1.0, "n_epochs": 10},
    "quantization": {"algorithm": "online"},
    "sample": {"init": "sample", "n_epochs": 0},
}
_NEIGHBORS = 2
_FAINT = 1e-8  # A unit whose activation is lower does not reach the sample.


def _check_size(units: int, features: int, p: float) -> None:
    size = 24 * units**2 + 400 * units * features * (features if p == MAHALANOBIS else 1)
    check_memory(size, f"a network of {units} units on {features} features", "use fewer centers")


def start_centers(init: Any, count: Any, X: Floats, p: float, seed: int) -> Floats:
    """Return centers in the type of `X`. Those that are drawn or clustered are distinct."""
    count = as_int(count, "n_centers", 1)
    if np.iterable(init) and not isinstance(init, str):
        centers = as_matrix(init, "init", n_columns=X.shape[1])
    elif as_choice(init, "init, if not an array,", [*_QUANTIZERS, "all"]) == "all":
        centers = X
    else:
        from fastci.neural._lvq.quantizer import VectorQuantizer

        _check_size(count := min(count, len(X)), X.shape[1], p)
        found = VectorQuantizer(count, random_state=seed, **_QUANTIZERS[init]).fit(X).cluster_centers_
        centers = np.array(list(dict.fromkeys(map(tuple, found.tolist()))), found.dtype)
    _check_size(len(centers), X.shape[1], p)
    return centers


def _distances(X: Floats, centers: Floats, p: float) -> Floats:
    if p in (1, 2, math.inf):
        return cdist(X, centers, "minkowski", p=p)
    largest = cdist(X, centers, "chebyshev")  # In units of the largest gap, no power overflows.
    unit, total = np.where(largest > 0, largest, 1), np.zeros_like(largest)
    for x, center in zip(X.T, centers.T):
        total += (np.abs(np.subtract.outer(x, center, dtype=np.float64)) / unit) ** p
    return largest * total ** (1 / p)


def _reduce_distances(
    X: Floats, centers: Floats, p: float, reduce: Callable[[Floats], Any], n: int
) -> Floats:
    """Return the `n` numbers that `reduce` makes of each row's distances from the centers."""
    out = np.empty((len(X), n))

    def fill(start: int, stop: int) -> None:
        distances = _distances(X[start:stop], centers, 2 if p == MAHALANOBIS else p)
        out[start:stop] = np.column_stack(reduce(distances))

    run_rows("radii", fill, len(X), row_seconds=centers.size * 1e-9 + len(centers) * 1e-8)
    return out


def _to_neighbors(distances: Floats) -> tuple[Floats]:
    distances[distances == 0] = np.inf
    count = min(_NEIGHBORS, distances.shape[1])
    nearest = np.partition(distances, count - 1, axis=1)[:, :count]
    found = np.isfinite(nearest)
    return (nearest.sum(axis=1, where=found) / np.maximum(found.sum(axis=1), 1),)


def _of_clusters(X: Floats, centers: Floats, p: float) -> tuple[Floats, Any]:
    """Return the mean distance of each center's samples, and each sample's center."""
    winners, distances = _reduce_distances(X, centers, p, lambda d: (d.argmin(axis=1), d.min(axis=1)), 2).T
    owners, units = winners.astype(np.int64), len(centers)
    return np.bincount(owners, distances, units) / np.bincount(owners, minlength=units).clip(1), owners


def _positive(radii: Floats, X: Floats, centers: Floats, p: float) -> Floats:
    """Replace radii of 0 by the others' mean, or the samples' mean distance, or failing both by 1."""
    if (known := radii > 1e-6 * radii.max()).any():
        return np.where(known, radii, radii[known].mean())
    return np.full(len(radii), _of_clusters(X, centers, p)[0].max() or 1.0)


def _given_sizes(sigma: Any, units: int, features: int, p: float) -> Floats:
    sizes, matrices = as_floats(sigma, "sigma"), (units, features, features)
    if p == MAHALANOBIS and sizes.shape in (matrices, matrices[1:]):
        return as_covariances(np.broadcast_to(sizes, matrices), "sigma", units, features)
    if sizes.shape not in ((), (units,)):
        also = f", or covariances of shape {matrices}" if p == MAHALANOBIS else ""
        raise ValueError(f"sigma must be one radius or {units}{also}, got shape {sizes.shape}")
    check_radii(radii := np.broadcast_to(sizes, units), "sigma", np.float64)
    return radii


def start_sizes(sigma: Any, X: Floats, centers: Floats, p: float) -> Floats:
    """Return each unit's radius, or under Mahalanobis's distance its covariance."""
    (units, features), owners = centers.shape, None
    if not (sigma is None or isinstance(sigma, str)):
        sizes = _given_sizes(sigma, units, features, p)
    else:
        if as_choice(sigma, "sigma, if not numbers,", ("neighbors", "diameter", "cluster")) == "cluster":
            sizes, owners = _of_clusters(X, centers, p)
        elif sigma == "neighbors":
            sizes = _reduce_distances(centers, centers, p, _to_neighbors, 1)[:, 0]
        else:
            diameter = _reduce_distances(centers, centers, p, lambda d: (d.max(axis=1),), 1).max()
            sizes = np.full(units, diameter / math.sqrt(2 * units))
        check_radii(sizes := _positive(sizes, X, centers, p), "the radii that X gives", X.dtype)
    if p != MAHALANOBIS or sizes.ndim == 3:
        return sizes
    covariances = sizes[:, None, None] ** 2 * np.eye(features)
    if owners is not None:  # Half the cluster's shape and half the sphere, which keeps it definite.
        with one_blas_thread():
            for unit in np.unique(owners):
                offsets = X[owners == unit].astype(np.float64) - centers[unit]
                covariances[unit] += offsets.T @ offsets * (features / len(offsets))
                covariances[unit] /= 2
    return covariances


def solve_outputs(net: Network, task: Task, alpha: float, with_biases: bool) -> float:
    """Set the output layer of least squared error plus penalty. Return the share of rows that units reach."""
    terms, dtype, reached = net.units + with_biases, net.parameters.dtype, np.zeros(len(task.X), bool)

    def rows(start: int, stop: int) -> Floats:
        block = np.ones((stop - start, terms + net.outputs), order="F")
        block[:, : net.units] = hidden = evaluate(net, task.X[start:stop], hidden=True)
        reached[start:stop] = hidden.max(axis=1) > _FAINT
        block[:, terms:] = task.targets[start:stop]
        block *= np.sqrt(task.importance[start:stop, None], dtype=np.float64)
        return block

    penalties = np.where(np.arange(terms) < net.units, alpha, 0.0)
    solution = least_squares(rows, len(task.X), terms, net.outputs, penalties, float(np.finfo(dtype).eps))
    if np.abs(solution).max() > np.finfo(dtype).max:
        raise ValueError(f"the output weights are too large for {dtype}; scale y down or raise alpha")
    model = views(net, net.parameters)
    model.weights[:], model.biases[:] = solution[: net.units].T, solution[-1] if with_biases else 0
    return float(reached.mean())
