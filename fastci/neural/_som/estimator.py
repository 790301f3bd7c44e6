"""The self-organising map as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int, for_kernel
from fastci._core.cuda.driver import on_gpu
from fastci._core.cuda.foreign import hand_back
from fastci._core.cuda.memory import download_all, reshaped
from fastci._core.cuda.rows import resident
from fastci._core.estimators import Estimator, checked_table, for_sklearn, undone_on
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.neural._som.batch import train_batch
from fastci.neural._som.cuda import magnitude_on_gpu, nearest_on_gpu, sums_on_gpu, table_on_gpu
from fastci.neural._som.frame import largest_magnitude, largest_present
from fastci.neural._som.grid import NEIGHBORHOODS, Grid, apply_neighborhood, reach_of
from fastci.neural._som.metrics import ANGULAR, Metric, directions
from fastci.neural._som.online import train_online
from fastci.neural._som.settings import Settings, checked_grid, checked_metric, checked_settings
from fastci.neural._som.start import start_weights
from fastci.neural._som.table import distance_table, nearest_in
from fastci.neural._som.winners import nearest

if TYPE_CHECKING:
    from fastci._core.export import RowKernel


def _magnitude(data: Any, metric: Metric) -> float:
    """Return the largest absolute value, or raise at one that the metric cannot take."""
    if not isinstance(data, np.ndarray):
        return magnitude_on_gpu(data)
    return largest_present(data) if metric.missing else largest_magnitude(data, "X")


@storable("neural.SOM")
class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A self-organising map (Kohonen, 1982): a grid of units that spreads over the data and keeps its order.

    Float32 data gives a float32 map, and any other a float64 one. Of equally near units the first wins.

    Parameters
    ----------
    shape : (int, int)
        The rows and columns of the grid.
    algorithm : {"online", "batch"}
        Online, each sample in turn moves every unit by `learning_rate * neighborhood * (sample - unit)`. In
        a batch epoch, each unit becomes the mean of the samples, weighted by the neighborhoods of their
        winners. Only the batch rule runs on several threads.
    n_epochs : int
        The passes over the data. With 0, the map stays as `init` makes it.
    sigma : float or (float, float), optional
        The neighborhood's radius in units of the grid: a constant, or its first and last value. By default
        it falls from half the longer side to an eighth of it, or to 1 if that is less.
    learning_rate : float or (float, float)
        Likewise; at most 1. The batch rule has none.
    schedule : {"geometric", "power", "inverse", "linear"}
        How both get from first to last, with each sample online and each epoch in batch: as `a * b**t`,
        `a * (t + 1)**b`, `a / (1 + b * t)` or `a + b * t`. Only a linear rate may end at 0.
    neighborhood : {"gaussian", "rectangle", "triangle", "cosine"}
        The function of d, the distance from the winner in radii: `exp(-d**2 / 2)`; 1 up to d = 1; `1 - d` up
        to 1; or `(1 + cos(pi * d / 2)) / 2` up to 2.
    topology : {"rectangular", "hexagonal"}
        A hexagonal grid has its odd rows half a unit to the right, and its rows `sqrt(3) / 2` apart.
    toroidal : bool
        Whether the grid's opposite edges meet. A hexagonal torus needs an even number of rows.
    metric : {"euclidean", "cosine", "manhattan", "chebyshev"}
        The distance that picks the winner, and that all read-outs use. With "cosine", which is one minus the
        cosine of the angle, the rows and `init` are scaled to length 1 for training.
    missing : {"raise", "ignore"}
        Whether NaN in the data is an error, or leaves that feature out of the row's distances and moves.
    init : {"sample", "pca"} or array-like of shape (rows, columns, features)
        Start from random rows of the data, from a plane along its two largest principal components, or from
        these weights.
    shuffle : bool
        Whether each online epoch takes the rows in a new random order, or in their own.
    random_state : int or numpy.random.Generator, optional
        For the sampled start and the shuffling.
    device : {"cpu", "cuda"}
        Where the batch rule and the read-outs on data run. With "cuda", `X` may be an array on the GPU;
        `metric` and `missing` must have their defaults.

    Attributes
    ----------
    weights_ : ndarray of shape (rows, columns, features)
        The units' reference vectors.
    n_iter_ : int
        The epochs so far.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the data had names for its columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastci.neural import SOM
    >>> X = load_iris().data
    >>> som = SOM(shape=(8, 6), random_state=0).fit(X)
    >>> som.weights_.shape, som.predict(X).shape
    ((8, 6, 4), (150,))
    >>> som.quantization_error(X) < 0.5 and som.topographic_error(X) < 0.1
    True
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        algorithm: Literal["online", "batch"] = "online",
        n_epochs: int = 10,
        sigma: float | tuple[float, float] | None = None,
        learning_rate: float | tuple[float, float] = (0.5, 0.01),
        schedule: Literal["geometric", "power", "inverse", "linear"] = "geometric",
        neighborhood: Literal["gaussian", "rectangle", "triangle", "cosine"] = "gaussian",
        topology: Literal["rectangular", "hexagonal"] = "rectangular",
        toroidal: bool = False,
        metric: Literal["euclidean", "cosine", "manhattan", "chebyshev"] = "euclidean",
        missing: Literal["raise", "ignore"] = "raise",
        init: Literal["sample", "pca"] | ArrayLike = "sample",
        shuffle: bool = True,
        random_state: Seed = None,
        device: Literal["cpu", "cuda"] = "cpu",
    ) -> None:
        self.shape = shape
        self.algorithm = algorithm
        self.n_epochs = n_epochs
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.neighborhood = neighborhood
        self.topology = topology
        self.toroidal = toroidal
        self.metric = metric
        self.missing = missing
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state
        self.device = device

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "ignore"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self._map()[0])

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map on the rows of `X`, of shape (samples, features). `y` is ignored."""
        return self._train(X, checked_settings(self), None)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Take the next of the `n_epochs` epochs on the rows of `X`. Later ones keep the last values.

        So for a stream, set `n_epochs` to the number of chunks. The first chunk gives the start and the type.
        """
        settings, weights, done = checked_settings(self), None, 0
        if self.__sklearn_is_fitted__():
            (weights, grid), done = self._map(), getattr(self, "n_iter_", settings.n_epochs)
            if grid != settings.grid:
                raise ValueError(f"shape is {self.shape}, but weights_ has {grid[:2]}; fit starts a new map")
        done = as_int(done, "n_iter_", high=2**31)
        return self._train(X, settings._replace(epochs=range(done, done + 1)), weights)

    def _train(self, X: ArrayLike, settings: Settings, weights: Floats | None) -> Self:
        grid, gpu = settings.grid, on_gpu(self.device)
        if gpu and settings.algorithm == "online":
            raise ValueError("the online rule is serial, so device='cuda' needs algorithm='batch'")
        with undone_on(BaseException, self):
            data = self._data(X, weights, gpu)
            magnitude = _magnitude(data, settings.metric)
            check_memory(
                64.0 * grid.rows * grid.columns * (data.shape[1] + 2),
                f"training a map of {grid.rows} x {grid.columns} units on {data.shape[1]} features",
                "choose a smaller shape",
            )
            if settings.metric.kind == ANGULAR:
                data, magnitude = for_kernel(directions(data)), 1.0
            if weights is None:
                weights = start_weights(self.init, data, settings, magnitude)
            elif magnitude > float(np.finfo(weights.dtype).max):
                raise ValueError(f"X has values too large for the map's type, {weights.dtype}")
            if gpu:
                weights = train_batch(resident(data), weights, settings, magnitude, sums_on_gpu)
            else:
                train = train_online if settings.algorithm == "online" else train_batch
                weights = train(data, weights, settings, magnitude)
            self.weights_, self.n_iter_ = weights.reshape(grid.rows, grid.columns, -1), settings.epochs.stop
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Return the nearest unit to each row of `X`, as `row * columns + column`; on the GPU if `X` is."""
        units = self._nearest(X)[0]
        return units[:, 0] if isinstance(units, np.ndarray) else hand_back(reshaped(units, len(units)), X)

    def fit_predict(self, X: ArrayLike, y: object = None) -> Ints:
        """Train the map, and return the nearest unit to each row."""
        return self.fit(X).predict(X)

    def transform(self, X: ArrayLike) -> Floats:
        """Return the distance from each row of `X` to each unit, in shape (samples, rows * columns)."""
        table = self._table(X)
        return table if isinstance(table, np.ndarray) else hand_back(table, X)

    def activation_map(
        self,
        X: ArrayLike,
        radius: float | None = None,
        *,
        basis: Literal["gaussian", "rectangle", "triangle", "cosine"] = "gaussian",
    ) -> Floats:
        """Return how strongly each row of `X` activates each unit, in shape (samples, rows, columns).

        `basis` is one of the functions of `neighborhood`, here of the distance between the row and the unit.
        The `radius` is in the data's units, and by default the mean of `u_matrix`, or 1 if that is 0.
        """
        kind = NEIGHBORHOODS.index(as_choice(basis, "basis", NEIGHBORHOODS))
        radius = (float(self.u_matrix().mean(dtype=np.float64)) or 1.0) if radius is None else radius
        radius, table = as_float(radius, "radius", positive=True), download_all(self._table(X))
        with np.errstate(over="ignore"):
            np.divide(table, radius, out=table, dtype=np.float64)
        apply_neighborhood(kind, reach_of(kind, 2 * float(np.finfo(table.dtype).tiny)), table)
        return table.reshape(len(table), *self._map()[1][:2])

    def hit_counts(self, X: ArrayLike) -> Ints:
        """Return how many rows of `X` each unit wins, in shape (rows, columns)."""
        winners, grid = download_all(self._nearest(X)[0])[:, 0], self._map()[1]
        return np.bincount(winners, minlength=grid.rows * grid.columns).reshape(grid[:2])

    def majority_labels(self, X: ArrayLike, y: ArrayLike, *, fill: bool = False) -> Array:
        """Return the commonest label in `y` among the rows that each unit wins, in shape (rows, columns).

        Of equally common labels the smallest counts. The result is a masked array, in which units that win
        nothing are masked. With `fill` it is a plain one, and they take the label of the most similar unit
        that has one.
        """
        fill, winners = as_bool(fill, "fill"), download_all(self._nearest(X)[0])[:, 0]
        assert_all_finite(y := column_or_1d(for_sklearn(y, "y")), input_name="y")
        check_classification_targets(y)
        if len(labels := np.asarray(y)) != len(winners):
            raise ValueError(f"y has {len(labels)} labels, but X has {len(winners)} rows")
        (classes, codes), (weights, grid) = np.unique(labels, return_inverse=True), self._map()
        pairs, votes = np.unique(winners * len(classes) + codes, return_counts=True)
        units, codes = np.divmod(pairs[np.argsort(-votes, kind="stable")], len(classes))
        hit, firsts = np.unique(units, return_index=True)
        sources = nearest_in(checked_metric(self), weights, weights[hit]).units[:, 0]
        sources[hit] = np.arange(len(hit))
        majority = classes[codes[firsts][sources]].reshape(grid[:2])
        empty = np.isin(np.arange(len(weights)), hit, invert=True).reshape(grid[:2])
        return majority if fill else np.ma.masked_array(majority, empty)

    def quantization_error(self, X: ArrayLike) -> float:
        """Return the mean distance from a row of `X` to its nearest unit."""
        return float(download_all(self._nearest(X, measures=True)[1]).mean())

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the negative quantisation error, for searches that take larger to be better."""
        return -self.quantization_error(X)

    def topographic_error(self, X: ArrayLike) -> float:
        """Return the share of the rows of `X` whose two nearest units are not neighbors in the grid.

        A unit has 8 neighbors in a rectangular grid, and 6 in a hexagonal one.
        """
        units = download_all(self._nearest(X, ranks=2)[0])
        return float(np.mean(~self._map()[1].are_adjacent(units[:, 0], units[:, -1])))

    def u_matrix(self) -> Floats:
        """Return each unit's mean distance to its neighbors' vectors, in shape (rows, columns).

        Ridges in it are the borders between clusters. Neighbors are those of `topographic_error`.
        """
        (weights, grid), metric = self._map(), checked_metric(self)
        totals, counts = grid.sums_over_neighbors(lambda a, b: metric.between(weights[a], weights[b]))
        return (totals / np.maximum(counts, 1)).reshape(grid.rows, grid.columns).astype(weights.dtype)

    def as_kernel(self) -> "RowKernel":
        """Return a compiled `f(x, out)` that sets `out[0]` to what `predict` gives for the row `x`.

        It has its own copy of the weights. A row that `predict` would refuse for NaN or infinity gives NaN.
        """
        from fastci.neural._som.export import winner_kernel

        return winner_kernel(self._map()[0], checked_metric(self))

    def _data(self, X: Any, weights: Floats | None, gpu: bool) -> Any:
        """Return the rows for a map with these weights, or for a new one."""
        table = checked_table(self, X, weights is None, gpu, order="C")
        if weights is not None and table.shape[1] != weights.shape[1]:
            raise ValueError(f"X has {table.shape[1]} features, but weights_ has {weights.shape[1]}")
        return for_kernel(table) if isinstance(table, np.ndarray) else table

    def _map(self, scans: bool = True) -> tuple[Floats, Grid]:
        """Return the weights (units x features) and the grid, checked anew since users may assign them.

        Unless it `scans` them, the weights' values are left for `nearest` to check.
        """
        check_is_fitted(self)
        weights = as_floats(self.weights_, "weights_", ndim=3, keep_float32=True, finite=False)
        if weights.size == 0:
            raise ValueError(f"weights_ is empty, with shape {weights.shape}")
        if scans:
            largest_magnitude(weights, "weights_")
        return weights.reshape(-1, weights.shape[2]), checked_grid(weights.shape[:2], self)

    def _nearest(self, X: ArrayLike, ranks: int = 1, measures: bool = False) -> Sequence[Any]:
        """Return each row's nearest units and, if it `measures`, its distance."""
        metric, gpu = checked_metric(self), on_gpu(self.device)
        weights = self._map(scans=gpu or not metric.is_plain())[0]
        data, ranks = self._data(X, weights, gpu), min(ranks, len(weights))
        if gpu:
            return nearest_on_gpu(data, weights, ranks, measures)
        if metric.is_plain():
            return nearest(data, weights, ranks, measures, check=self._map)
        _magnitude(data, metric)
        return nearest_in(metric, data, weights, ranks)

    def _table(self, X: ArrayLike) -> Any:
        weights, metric, gpu = self._map()[0], checked_metric(self), on_gpu(self.device)
        data = self._data(X, weights, gpu)
        dtype = np.result_type(data.dtype, weights.dtype)
        check_memory(
            float(dtype.itemsize) * len(data) * len(weights),
            f"the table of {len(data)} rows by {len(weights)} units",
            "pass the rows in parts",
        )
        if gpu:
            return table_on_gpu(data, weights)
        _magnitude(data, metric)
        return distance_table(data, weights, metric, dtype)
