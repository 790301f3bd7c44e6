"""Competitive learning: a self-organising map whose units have no neighbors."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_bool, as_choice, as_int, as_matrix, as_seed, for_kernel
from fastci._core.estimators import Estimator, checked_table, undone_on
from fastci._core.progress import Progress
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints, Seed
from fastci.neural._som.batch import sums_by_winner
from fastci.neural._som.frame import exact_frame, largest_magnitude
from fastci.neural._som.grid import RECTANGLE, Grid
from fastci.neural._som.online import train_online
from fastci.neural._som.settings import CURVES, Schedule, Settings, checked_schedule
from fastci.neural._som.start import given, sampled
from fastci.neural._som.winners import Nearest, nearest


def _spread_out(X: Floats, count: int, seed: int, magnitude: float) -> Floats:
    from sklearn.cluster import kmeans_plusplus

    with one_blas_thread():
        return X[kmeans_plusplus(exact_frame(X, magnitude).enter(X), count, random_state=seed % 2**32)[1]]


def _train_batch(X: Floats, centers: Floats, settings: Settings, magnitude: float) -> Floats:
    frame, epochs = exact_frame(centers, magnitude), settings.n_epochs
    with Progress("VectorQuantizer", epochs) as progress:
        for epoch in range(epochs):
            sums, rate = (
                sums_by_winner(X, centers, frame),
                settings.learning_rate.values(epoch, epoch + 1, epochs),
            )
            won = sums[:, -1] > 0
            counts, old = sums[won, -1:], frame.enter(centers[won])
            centers[won] = frame.leave(old + np.minimum(rate * counts, 1) * (sums[won, :-1] / counts - old))
            progress.reach(epoch + 1)
    return centers


@storable("neural.VectorQuantizer")
class VectorQuantizer(ClusterMixin, Estimator):
    """Clusters by competitive learning: each sample attracts only the center that is nearest to it.

    Parameters
    ----------
    n_clusters : int
    algorithm : {"online", "batch"}
        Online, the center moves at once by `learning_rate * (sample - center)`. In batch, an epoch's moves
        are summed, but take a center no farther than the mean of its samples; there the rule is k-means.
    n_epochs : int
        The passes over the data. With 0, the centers stay as `init` makes them.
    learning_rate : float or (float, float)
        A constant, or its first and last value; at most 1.
    schedule : {"geometric", "power", "inverse", "linear"}
        How the rate gets from first to last, as in `SOM`.
    init : {"k-means++", "sample"} or array-like of shape (n_clusters, features)
        Start from random rows that lie far apart, from any random rows, or from these centers.
    shuffle : bool
        Whether each online epoch takes the rows in a new random order, or in their own.
    random_state : int or numpy.random.Generator, optional

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, features)
        float32 if the data were.
    labels_ : ndarray of shape (samples,)
        The nearest center to each row of the training data.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the data had names for its columns.

    Examples
    --------
    >>> from fastci.neural import VectorQuantizer
    >>> X = [[0.0], [0.2], [5.0], [5.2]]
    >>> model = VectorQuantizer(2, algorithm="batch", learning_rate=0.25, init=[[1], [4]]).fit(X)
    >>> model.cluster_centers_.round(2).tolist(), model.predict([[4.0]]).tolist()
    ([[0.1], [5.1]], [1])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        algorithm: Literal["online", "batch"] = "online",
        n_epochs: int = 10,
        learning_rate: float | tuple[float, float] = (0.3, 0.005),
        schedule: Literal["geometric", "power", "inverse", "linear"] = "geometric",
        init: Literal["k-means++", "sample"] | ArrayLike = "k-means++",
        shuffle: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Place the centers among the rows of `X`, of shape (samples, features). `y` is ignored."""
        with undone_on(BaseException, self):
            settings, data = self._settings(), self._data(X, True)
            magnitude = largest_magnitude(data, "X")
            start = self._start(data, settings.grid.columns, settings.seed, magnitude)
            train = train_online if settings.algorithm == "online" else _train_batch
            self.cluster_centers_ = train(data, start, settings, magnitude)
            self.labels_ = nearest(data, self.cluster_centers_).units[:, 0]
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Return the nearest center to each row of `X`; of equally near ones, the first."""
        return self._nearest(X).units[:, 0]

    def quantization_error(self, X: ArrayLike) -> float:
        """Return the mean distance from a row of `X` to its nearest center."""
        return float(self._nearest(X, measures=True).distances.mean())

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the negative quantisation error, for searches that take larger to be better."""
        return -self.quantization_error(X)

    def _settings(self) -> Settings:
        curve = as_choice(self.schedule, "schedule", CURVES)
        n_epochs = as_int(self.n_epochs, "n_epochs", high=2**31)
        return Settings(
            grid=Grid.of((1, as_int(self.n_clusters, "n_clusters", 1)), "rectangular"),
            algorithm=as_choice(self.algorithm, "algorithm", ("online", "batch")),
            n_epochs=n_epochs,
            epochs=range(n_epochs),
            sigma=Schedule(0.5, 0.5, "linear"),  # It ends before the next unit.
            learning_rate=checked_schedule(self.learning_rate, "learning_rate", curve, 1, curve == "linear"),
            neighborhood=RECTANGLE,
            shuffle=as_bool(self.shuffle, "shuffle"),
            seed=as_seed(self.random_state, "random_state"),
        )

    def _start(self, X: Floats, count: int, seed: int, magnitude: float) -> Floats:
        if self.init is not None and not isinstance(self.init, str):
            return given(self.init, X, (count,), "n_clusters")
        init = as_choice(self.init, "init, if not an array,", ("k-means++", "sample"))
        if count > len(X):
            raise ValueError(f"n_clusters={count} needs as many rows of X, got n_samples={len(X)}")
        return sampled(X, count, seed) if init == "sample" else _spread_out(X, count, seed, magnitude)

    def _data(self, X: Any, reset: bool) -> Floats:
        return for_kernel(checked_table(self, X, reset, order="C"))

    def _nearest(self, X: ArrayLike, measures: bool = False) -> Nearest:
        check_is_fitted(self)
        data = self._data(X, False)
        centers = as_matrix(self.cluster_centers_, "cluster_centers_", n_columns=data.shape[1])
        largest_magnitude(centers, "cluster_centers_")
        return nearest(data, centers, measures=measures)
