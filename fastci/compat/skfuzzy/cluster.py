"""Fuzzy c-means, with samples in columns. `fastci.fuzzy.FuzzyCMeans` has more variants, and is faster."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_floats, as_int, as_matrix, as_numbers, check_finite, for_kernel
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Array, Floats
from fastci.compat.skfuzzy._cluster_kernels import CHANGE, EPSILON, OBJECTIVE, PULLS, step
from fastci.compat.skfuzzy._shared import also_known_as
from fastci.fuzzy._clustering import stages
from fastci.fuzzy._clustering.data import NOTHING, Data, means
from fastci.fuzzy._clustering.settings import as_fuzzifier
from fastci.fuzzy._clustering.tiles import TINY

__all__ = ["cmeans", "cmeans_predict"]

also_known_as(__name__, "_cmeans", "normalize_columns")

_UNKNOWN = np.empty((0, 0))


def normalize_columns(columns: ArrayLike) -> Array:
    """Divide each column by its sum."""
    return columns / np.sum(columns, axis=0, keepdims=True)


def normalize_power_columns(x: ArrayLike, exponent: float) -> Floats:
    """Return `normalize_columns(x**exponent)` with no overflow. A column's ratios are cut off at 2**-52."""
    if ((values := as_floats(x, "x")) < 0).any():
        raise ValueError(f"x must not be negative, got {values.min()}")
    ratios = np.fmax(values / values.max(0), EPSILON)
    return normalize_columns((ratios / ratios.min(0) if exponent < 0 else ratios) ** exponent)


def _distance(data: ArrayLike, centers: ArrayLike, metric: Any = "euclidean") -> Floats:
    """Return the distance of each center from each row."""
    from scipy.spatial.distance import cdist

    return cdist(data, centers, metric).T


def _samples(data: ArrayLike, name: str) -> Floats:
    """Return the samples as rows."""
    if (table := as_numbers(data, name)).ndim != 2 or table.size == 0:
        raise ValueError(f"{name} must have the shape (features, samples), neither 0; got {table.shape}")
    check_finite(table, name)
    return for_kernel(table.T, np.float64)


def _first_partition(init: Any, seed: Any, clusters: Any, samples: int) -> tuple[Any, Floats]:
    """Return the first partition as it is handed back, and a copy to work in."""
    if init is None:
        clusters = as_int(clusters, "c", 1)
        check_memory(24 * clusters * samples, "the tables of clusters by samples", "use fewer of either")
        if seed is not None and not isinstance(seed, np.random.RandomState):
            np.random.seed(seed)  # noqa: NPY002  Programs count on the draws that follow, too.
        source = seed if isinstance(seed, np.random.RandomState) else np.random
        init = normalize_columns(source.rand(clusters, samples))
    u = as_numbers(init, "init")
    if u.ndim != 2 or not len(u) or u.shape[1] != samples:
        raise ValueError(f"init must have the shape (clusters, {samples}), got {u.shape}")
    u = np.fmax(u, EPSILON, dtype=np.float64, order="C")
    if u.max() > 1e100:
        raise ValueError(f"init must hold memberships, got {u.max()}")
    return init, u


class _Run:
    """Renews the partition `u` in place. The centers move unless they are given."""

    def __init__(self, X: Floats, u: Floats, m: float, metric: Any, centers: Floats | None = None) -> None:
        self._data, self._u, self._m = Data(X, None, centers, EPSILON), u, as_fuzzifier(m, len(u))
        self._metric, self._moving = None if metric == "euclidean" else metric, centers is None
        self._route = self._data.route(NOTHING, stages.add_pulls)
        self._centers = np.zeros((len(u), X.shape[1])) if centers is None else self._data.enter(centers)
        self._given = centers

    @property
    def centers(self) -> Floats:
        return self._data.leave(self._centers) if self._given is None else self._given

    def _pass(self, renew: bool, squares: Floats = _UNKNOWN, unit: float = 1.0) -> Floats:
        data, clusters, floor = self._data, len(self._u), max((EPSILON * unit) ** 2, TINY)
        args = data.X, data.frame, self._centers, self._route, squares, floor, self._m, renew, self._u
        size = PULLS + clusters + self._centers.size
        return data.add_up(step, clusters, size, *args, effort=1 if self._m == 2 else 2.5)

    def _distances(self) -> Floats:
        if self._metric is None:
            d = self._data.distances(self._centers, NOTHING, self._data.scale).T
        else:
            d = _distance(self._data.X, self.centers, self._metric)
        return np.fmax(d, EPSILON, out=d)

    def descend(self, error: float, maxiter: float) -> tuple[Floats, Floats, int, np.float64]:
        """Return the last distances, the steps' objectives, their number and the partition coefficient."""
        error = as_float(error, "error", allow_inf=True)
        maxiter = as_float(maxiter, "maxiter", positive=True, allow_inf=True)
        (clusters, samples), objectives, d = self._u.shape, [], None
        unit = self._data.scale if self._metric is None else 1.0
        sums = self._pass(False) if self._moving else NOTHING
        with Progress("cmeans", math.ceil(maxiter) if maxiter < math.inf else None) as progress:
            for steps in itertools.count(1):
                if self._moving:
                    pulls, moments = sums[PULLS : PULLS + clusters], sums[PULLS + clusters :]
                    self._centers = means(self._centers, pulls, moments.reshape(clusters, -1))
                if self._metric is not None and (d is None or self._moving):
                    d = self._distances()
                sums = self._pass(True, _UNKNOWN if d is None else np.square(d, order="C"), unit)
                objectives.append(float(sums[OBJECTIVE]) / unit / unit)
                if steps >= maxiter or math.sqrt(sums[CHANGE]) < error:
                    break
                progress.reach(steps)
        coefficient = np.einsum("ij,ij->", self._u, self._u) / samples
        return self._distances() if d is None else d, np.array(objectives), steps, coefficient


def cmeans(
    data: ArrayLike,
    c: int,
    m: float,
    error: float,
    maxiter: int,
    metric: Any = "euclidean",
    init: ArrayLike | None = None,
    seed: int | np.random.RandomState | None = None,
) -> tuple[Floats, Floats, Floats, Floats, Floats, int, float]:
    """Find `c` fuzzy clusters among the columns of `data`.

    Parameters
    ----------
    data : array-like of shape (features, samples)
    c : int
        The number of clusters, unless `init` is given.
    m : float
        The fuzzifier, above 1.
    error, maxiter : float, int
        Stop once a step changes the partition by a Frobenius norm below `error`, or after `maxiter` steps.
    metric : str or callable
        Any that `scipy.spatial.distance.cdist` takes.
    init : array-like of shape (c, samples), optional
        The first partition. By default it is drawn from NumPy's global generator.
    seed : int or numpy.random.RandomState, optional
        A number seeds the global generator first; a generator takes its place.

    Returns
    -------
    cntr : ndarray of shape (c, features)
        The centers.
    u, u0, d : ndarray of shape (c, samples)
        The last partition, the first one, and the distances from the centers.
    jm : ndarray of shape (p,)
        The objective in each step, between the move of the centers and that of the memberships.
    p : int
        The number of steps.
    fpc : float
        The partition coefficient.

    Examples
    --------
    >>> cntr, u, *_ = cmeans([[0.0, 0.2, 5.0, 5.2]], 2, 2, error=1e-6, maxiter=100, seed=0)
    >>> cntr.round(2).tolist(), u.argmax(0).tolist()
    ([[0.1], [5.1]], [0, 0, 1, 1])
    """
    X = _samples(data, "data")
    u0, u = _first_partition(init, seed, c, len(X))
    run = _Run(X, u, m, metric)
    rest = run.descend(error, maxiter)
    return run.centers, u, u0, *rest


def cmeans_predict(
    test_data: ArrayLike,
    cntr_trained: ArrayLike,
    m: float,
    error: float,
    maxiter: int,
    metric: Any = "euclidean",
    init: ArrayLike | None = None,
    seed: int | np.random.RandomState | None = None,
) -> tuple[Floats, Floats, Floats, Floats, int, float]:
    """Run `cmeans` with the centers held at `cntr_trained`, and return `u, u0, d, jm, p, fpc`.

    >>> cmeans_predict([[0.25, 2.0]], [[0.0], [1.0]], 2, error=1e-6, maxiter=10)[0].round(2).tolist()
    [[0.9, 0.2], [0.1, 0.8]]
    """
    X = _samples(test_data, "test_data")
    centers = as_matrix(cntr_trained, "cntr_trained", n_columns=X.shape[1])
    u0, u = _first_partition(init, seed, len(centers), len(X))
    if len(u) != len(centers):
        raise ValueError(f"init must have a row for each of {len(centers)} centers, got {len(u)}")
    return u, u0, *_Run(X, u, m, metric, centers).descend(error, maxiter)
