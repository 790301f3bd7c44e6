"""MiniSom's class. Scripts reach into its private names, so those that its own tests use are kept."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_choice,
    as_float,
    as_floats,
    as_int,
    as_matrix,
    as_numbers,
    check_finite,
    for_kernel,
)
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.compat.minisom import _decay
from fastci.compat.minisom._lattice import NEIGHBORHOODS, OWN_NEIGHBORHOODS, Cell, Lattice, function_of
from fastci.neural._som.frame import LARGEST_VALUE, Frame, largest_magnitude
from fastci.neural._som.grid import GAUSSIAN, MEXICAN_HAT, Grid
from fastci.neural._som.layout import lay_out
from fastci.neural._som.metrics import ANGULAR, METRICS, PLAIN, Metric
from fastci.neural._som.steps import Steps
from fastci.neural._som.stepwise import take_steps
from fastci.neural._som.table import distance_table, measure_row, nearest_in
from fastci.neural._som.winners import nearest

_METRICS = {name: Metric(kind, guard=1e-8 * (kind == ANGULAR)) for kind, name in enumerate(METRICS)}
_NEGLIGIBLE = 1e-300  # Even the faintest pull tells two equal units apart.


def fast_norm(x: ArrayLike) -> float:
    """Return the length of a vector.

    Examples
    --------
    >>> from fastci.compat.minisom import fast_norm
    >>> float(fast_norm([3, 4]))
    5.0
    """
    return np.sqrt(np.dot(x, x))


def _show(done: int, total: int) -> None:
    print(f"\r [ {done} / {total} ] {done / total:4.0%}", end="", flush=True)


@storable("compat.minisom.MiniSom")
class MiniSom(Lattice):
    """A self-organising map with the interface, the random draws and the rules of MiniSom's.

    Parameters
    ----------
    x, y : int
        The sides of the grid.
    input_len : int
        The number of features.
    sigma, learning_rate : float
        Their values at the first step.
    decay_function : {"asymptotic_decay", "inverse_decay_to_zero", "linear_decay_to_zero"} or callable
        For the rate. A function gets the first value, the step and the number of steps.
    neighborhood_function : {"gaussian", "mexican_hat", "bubble", "triangle"}
    topology : {"rectangular", "hexagonal"}
    activation_distance : {"euclidean", "cosine", "manhattan", "chebyshev"} or callable
        A function gets a sample and the weights, and returns the distances. It runs at Python's speed.
    random_seed : int or numpy.random.RandomState, optional
    sigma_decay_function : {"asymptotic_decay", "inverse_decay_to_one", "linear_decay_to_one"} or callable

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastci.compat.minisom import MiniSom
    >>> X = load_iris().data
    >>> som = MiniSom(7, 7, 4, sigma=2, random_seed=0)
    >>> som.pca_weights_init(X)
    >>> som.train_random(X, 5000)
    >>> som.get_weights().shape, bool(som.quantization_error(X) < 0.3)
    ((7, 7, 4), True)
    """

    _asymptotic_decay = staticmethod(_decay.asymptotic_decay)
    _inverse_decay_to_zero = staticmethod(_decay.inverse_decay_to_zero)
    _linear_decay_to_zero = staticmethod(_decay.linear_decay_to_zero)
    _inverse_decay_to_one = staticmethod(_decay.inverse_decay_to_one)
    _linear_decay_to_one = staticmethod(_decay.linear_decay_to_one)

    def __init__(
        self,
        x: int,
        y: int,
        input_len: int,
        sigma: float = 1,
        learning_rate: float = 0.5,
        decay_function: str | _decay.Decay = "asymptotic_decay",
        neighborhood_function: str = "gaussian",
        topology: str = "rectangular",
        activation_distance: str | Callable[[Any, Floats], Floats] = "euclidean",
        random_seed: Any = None,
        sigma_decay_function: str | _decay.Decay = "asymptotic_decay",
    ) -> None:
        x, y, self._input_len = as_int(x, "x", 1), as_int(y, "y", 1), as_int(input_len, "input_len", 1)
        check_memory(64.0 * x * y * (self._input_len + 2), f"a map of {x} x {y} units", "lower x or y")
        self._sigma = as_float(sigma, "sigma", positive=True)
        self._learning_rate = as_float(learning_rate, "learning_rate")
        self._learning_rate_decay_function = _decay.chosen(
            self, decay_function, "decay_function", _decay.FOR_RATES
        )
        self._sigma_decay_function = _decay.chosen(
            self, sigma_decay_function, "sigma_decay_function", _decay.FOR_RADII
        )
        self.topology = as_choice(topology, "topology", ("rectangular", "hexagonal"))
        as_choice(neighborhood_function, "neighborhood_function", NEIGHBORHOODS)
        self.neighborhood = getattr(self, f"_{neighborhood_function}")
        if not callable(activation_distance):
            as_choice(activation_distance, "activation_distance, if not a function,", _METRICS)
        self._activation_distance: Callable[[Any, Floats], Floats] = (
            activation_distance
            if callable(activation_distance)
            else getattr(self, f"_{activation_distance}_distance")
        )
        if sigma > math.hypot(x, y):
            warnings.warn("sigma might be too high: it is longer than the map's diagonal", stacklevel=2)
        if neighborhood_function == "triangle" and topology == "hexagonal":
            warnings.warn("triangle neighborhood function ignores the hexagonal topology", stacklevel=2)
        if neighborhood_function in ("triangle", "bubble") and sigma % 1:
            warnings.warn(
                f"sigma should be an integer for the {neighborhood_function} neighborhood", stacklevel=2
            )

        given = isinstance(random_seed, np.random.RandomState)
        self._random_generator = random_seed if given else np.random.RandomState(random_seed)
        start = 2 * self._random_generator.rand(x, y, input_len) - 1
        self._weights = start / np.linalg.norm(start, axis=2, keepdims=True)
        self._activation_map: Floats = np.zeros((x, y))
        self._place_units(x, y)

    # The start

    def random_weights_init(self, data: ArrayLike) -> None:
        """Give each unit a random row of `data`."""
        X = self._check_input_len(data)
        self._set_weights(X[self._random_generator.randint(len(X), size=self._shape)])

    def pca_weights_init(self, data: ArrayLike) -> None:
        """Spread the units from -1 to 1 along the two largest principal components, about the mean."""
        X = self._check_input_len(data)
        if min(X.shape) < 2:
            raise ValueError(
                f"pca_weights_init needs at least 2 features and 2 rows, got the shape {X.shape}"
            )
        if min(self._shape) == 1:
            warnings.warn("PCA initialization inappropriate: a side of the map is 1", stacklevel=2)
        *_, second, first = np.linalg.eigh(np.cov(X, rowvar=False))[1].T
        down, along = (np.linspace(-1, 1, side)[:, None] for side in self._shape)
        self._set_weights(X.mean(0) + (down * first)[:, None] + along * second)

    # Training

    def train(
        self,
        data: ArrayLike,
        num_iteration: int,
        random_order: bool = False,
        verbose: bool = False,
        use_epochs: bool = False,
        fixed_points: Mapping[int, Cell] | None = None,
    ) -> None:
        """Train online for `num_iteration` samples, cycling through the rows, or with `use_epochs` passes.

        `fixed_points` maps the numbers of rows to the units that must win them.
        """
        steps, table = as_int(num_iteration, "num_iteration", 1, 2**40), as_numbers(data, "data")
        X = self._check_input_len(table if use_epochs or table.ndim != 2 else table[:steps])
        forced, total, order = self._forced(fixed_points or {}, len(table)), steps, np.arange(len(X))
        if use_epochs:
            total *= len(X)
        elif random_order:
            check_memory(16.0 * steps, f"a random order of {steps} steps", "pass use_epochs=True")
            order = np.arange(steps) % len(X)
        if random_order:
            self._random_generator.shuffle(order)

        def turns(start: int, stop: int) -> tuple[Ints, Ints]:
            """Return the rows of some steps, and the times that the decay is given."""
            if verbose:
                _show(stop, total)
            t = np.arange(start, stop)
            return order.take(t % len(order)), t // len(X) if use_epochs else t

        metric, neighborhood = self._metric(), self._neighborhood()
        if metric is not None and neighborhood is not None and self._is_own("update"):
            self._train_compiled(X, turns, total, steps, forced, metric, neighborhood)
        else:
            for start in range(0, total, 1000):
                for row, t in np.column_stack(turns(start, min(start + 1000, total))).tolist():
                    fixed = forced is not None and forced[row] >= 0
                    self.update(X[row], fixed_points[row] if fixed else self.winner(X[row]), t, steps)  # type: ignore[index]
        if verbose:
            print("\n quantization error:", self.quantization_error(data))

    def train_random(self, data: ArrayLike, num_iteration: int, verbose: bool = False) -> None:
        """`train` in a random order."""
        self.train(data, num_iteration, True, verbose)

    def train_batch(self, data: ArrayLike, num_iteration: int, verbose: bool = False) -> None:
        """`train` in the order of the rows. The batch rule is `train_batch_offline`."""
        self.train(data, num_iteration, False, verbose)

    def train_batch_offline(self, data: ArrayLike, num_iteration: int, verbose: bool = False) -> None:
        """In each pass, move the units by the learning rate towards the weighted means of the rows."""
        from scipy.sparse import csc_array

        passes, X = as_int(num_iteration, "num_iteration", 1, 2**40), self._check_input_len(data)
        counted, places = np.column_stack([X, np.ones(len(X))]), np.arange(len(X) + 1)
        for t in range(passes):
            (rate,), (sigma,) = self._rates_and_radii(np.array([t]), passes)
            hit, winners = np.unique(self._winners(X), return_inverse=True)
            sums, weights = csc_array((np.ones(len(X)), winners, places)) @ counted, self._vectors().copy()
            totals = sum(pulls.T @ sums[part] for part, pulls in self._pulls_of(hit, sigma))
            reached = totals[:, -1] > 0  # type: ignore[index]
            means = totals[reached, :-1] / totals[reached, -1:]  # type: ignore[index]
            weights[reached] = (1 - rate) * weights[reached] + rate * means
            self._set_weights(weights)
            if verbose:
                _show(t + 1, passes)
        if verbose:
            print(f"\nQuantization Error: {self.quantization_error(X):.4f}")

    def update(self, x: ArrayLike, win: Cell, t: int, max_iteration: int) -> None:
        """Take step `t` of `max_iteration` for the sample `x`, whose winner is `win`."""
        rate = self._learning_rate_decay_function(self._learning_rate, t, max_iteration)
        pulls = self.neighborhood(win, self._sigma_decay_function(self._sigma, t, max_iteration)) * rate
        moves = as_floats(x, "x") - self._weights
        self._weights += np.multiply(moves, pulls[:, :, None], out=moves)

    def _train_compiled(
        self,
        X: Floats,
        turns: Callable[[int, int], tuple[Ints, Ints]],
        total: int,
        max_iter: int,
        forced: Ints | None,
        metric: Metric,
        neighborhood: int,
    ) -> None:
        def source(start: int, stop: int) -> Steps:
            rows, t = turns(start, stop)
            return Steps(rows, *self._rates_and_radii(t, max_iter), None if forced is None else forced[rows])

        grid = self._grid() if neighborhood in (GAUSSIAN, MEXICAN_HAT) else self._grid()._replace(shift=0.0)
        ranks = self._on_grid().argsort()
        som = lay_out(self._vectors()[ranks], np.float64, grid, neighborhood, _NEGLIGIBLE, 1)
        try:
            take_steps(som, X, Frame(np.zeros(X.shape[1]), 1.0), metric, source, total, ranks)
        finally:  # What was learned before Ctrl-C is kept.
            self._set_weights(som.vectors()[self._on_grid()])

    def _rates_and_radii(self, t: Ints, max_iter: int) -> tuple[Floats, Floats]:
        rates = _decay.values_at(
            self._learning_rate_decay_function, self._learning_rate, t, max_iter, "decay_function"
        )
        radii = _decay.values_at(self._sigma_decay_function, self._sigma, t, max_iter, "sigma_decay_function")
        as_float(radii.min(), "each value of sigma_decay_function", positive=True)
        return rates, radii

    def _forced(self, fixed_points: Mapping[int, Cell], rows: int) -> Ints | None:
        """Return for each row the unit of `_grid` that must win it, or -1."""
        if not fixed_points:
            return None
        forced, (x, y) = np.full(rows, -1), self._shape
        for row, (i, j) in fixed_points.items():
            unit = as_int(j, "a fixed point's y", 0, y - 1) * x + as_int(i, "a fixed point's x", 0, x - 1)
            forced[as_int(row, "a fixed point's row", 0, rows - 1)] = unit
        return forced

    # One sample

    def activate(self, x: ArrayLike) -> Floats:
        """Return the distance from `x` to each unit, in shape (x, y)."""
        self._activate(x)
        return self._activation_map

    def winner(self, x: ArrayLike) -> Cell:
        """Return the place in the grid of the unit that is nearest to `x`."""
        self._activate(x)
        return divmod(self._activation_map.argmin(), self._activation_map.shape[1])

    def _activate(self, x: ArrayLike) -> None:
        metric, row = _OWN_METRICS.get(function_of(self._activation_distance)), as_numbers(x, "x")
        if metric is None or row.shape != (self._input_len,):
            if metric is not None:
                check_finite(row, "x")
            self._activation_map = self._activation_distance(x, self._weights)
            return
        weights, distances = self._vectors(check=False), np.empty(self._shape)
        if not measure_row(metric, for_kernel(row, np.float64), weights, distances):
            largest_magnitude(row, "x")
            largest_magnitude(weights, "_weights")
        self._activation_map = distances

    # Data sets

    def quantization(self, data: ArrayLike) -> Floats:
        """Return for each row the vector of its nearest unit, by Euclidean distance."""
        return self._vectors()[self._nearest(self._check_input_len(data), 1)[:, 0]]

    def quantization_error(self, data: ArrayLike) -> float:
        """Return the mean Euclidean distance from a row to its nearest unit."""
        X = self._check_input_len(data)
        if self._is_own("quantization") and self._is_own("_distance_from_weights"):
            return nearest(X, self._vectors(), measures=True).distances.mean()
        return PLAIN.between(X, self.quantization(X)).mean()

    def topographic_error(self, data: ArrayLike) -> float:
        """Return the share of rows whose two nearest units, by Euclidean distance, are not neighbors."""
        X = self._check_input_len(data)
        if self._shape == (1, 1):
            warnings.warn("The topographic error is not defined for a map of one unit", stacklevel=2)
            return math.nan
        return np.mean(~self._grid().are_adjacent(*self._on_grid()[self._nearest(X, 2).T]))

    def distortion_measure(self, data: ArrayLike) -> float:
        """Return the sum of the distances from rows to units, weighted by the neighborhoods at `sigma`."""
        X, weights, total = self._check_input_len(data), self._vectors(), np.float64(0)
        for part, pulls in self._pulls_of(self._winners(X), self._sigma):
            total += (pulls * distance_table(X[part], weights, PLAIN)).sum()
        return total

    def activation_response(self, data: ArrayLike) -> Floats:
        """Return how many rows each unit wins, in shape (x, y)."""
        hits = np.bincount(self._winners(self._check_input_len(data)), minlength=math.prod(self._shape))
        return hits.reshape(self._shape).astype(np.float64)

    def win_map(self, data: Any, return_indices: bool = False) -> defaultdict[Cell, list[Any]]:
        """Return the rows that each place in the grid wins, or their numbers."""
        cells = self._cells(data)
        rows = data if isinstance(data, list | tuple) else as_numbers(data, "data")
        return _grouped(cells, range(len(cells)) if return_indices else rows)

    def labels_map(self, data: ArrayLike, labels: Any) -> defaultdict[Cell, Any]:
        """Return for each place in the grid a `Counter` of the labels of the rows that it wins."""
        if len(cells := self._cells(data)) != len(labels):
            raise ValueError(f"data has {len(cells)} rows, but there are {len(labels)} labels")
        return defaultdict(list, {cell: Counter(each) for cell, each in _grouped(cells, labels).items()})

    def _distance_from_weights(self, data: ArrayLike) -> Floats:
        X, weights = self._check_input_len(data), self._vectors()
        check_memory(8.0 * len(X) * len(weights), "the table of distances", "pass the rows in parts")
        return distance_table(X, weights, PLAIN)

    def _nearest(self, X: Floats, ranks: int) -> Ints:
        if self._is_own("_distance_from_weights"):
            return nearest_in(PLAIN, X, self._vectors(), ranks).units
        return np.argsort(self._distance_from_weights(X), axis=1, kind="stable")[:, :ranks]

    def _winners(self, X: Floats) -> Ints:
        if (metric := self._metric()) is None:
            return np.ravel_multi_index(np.array([self.winner(x) for x in X]).T, self._shape)
        return nearest_in(metric, X, self._vectors()).units[:, 0]

    def _cells(self, data: ArrayLike) -> list[Cell]:
        return list(zip(*np.divmod(self._winners(self._check_input_len(data)), self._shape[1])))

    # The map

    def get_weights(self) -> Floats:
        """Return the weights themselves, in shape (x, y, input_len)."""
        return self._weights

    def distance_map(self, scaling: str = "sum") -> Floats:
        """Return the "sum" or "mean" of each unit's distances to its neighbors, scaled to a maximum of 1."""
        as_choice(scaling, "scaling", ("sum", "mean"))
        weights = np.atleast_3d(as_floats(self._weights, "_weights")).transpose(1, 0, 2)
        # Here MiniSom shifts the odd lines to the right, whatever its coordinates say.
        grid, vectors = Grid.of(weights.shape, self.topology), weights.reshape(-1, weights.shape[2])
        totals, counts = grid.sums_over_neighbors(lambda a, b: PLAIN.between(vectors[a], vectors[b]))
        values = totals / np.maximum(counts, 1) if scaling == "mean" else totals
        return np.ascontiguousarray(values.reshape(grid[:2]).T / (values.max() or 1))

    # Distances

    def _euclidean_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["euclidean"].between(x, w)

    def _cosine_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["cosine"].between(x, w)

    def _manhattan_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["manhattan"].between(x, w)

    def _chebyshev_distance(self, x: ArrayLike, w: Floats) -> Floats:
        return _METRICS["chebyshev"].between(x, w)

    # What kernels take. They stand in only for what no subclass or assignment has replaced.

    def _is_own(self, name: str) -> bool:
        return function_of(getattr(self, name)) is getattr(MiniSom, name)

    def _metric(self) -> Metric | None:
        own = self._is_own("winner") and self._is_own("_activate")
        return _OWN_METRICS.get(function_of(self._activation_distance)) if own else None

    def _check_input_len(self, data: ArrayLike) -> Floats:
        X = as_matrix(data, "data", n_columns=self._input_len, finite=False)
        largest_magnitude(X, "data")
        return X

    def _vectors(self, check: bool = True) -> Floats:
        """Return the weights as units x features."""
        weights = as_floats(self._weights, "_weights", finite=False)
        if weights.shape != (shape := (*self._shape, self._input_len)):
            raise ValueError(f"_weights must have the shape {shape}, got {weights.shape}")
        if check:
            largest_magnitude(weights, "_weights")
        return weights.reshape(-1, self._input_len)

    def _set_weights(self, vectors: Floats) -> None:
        """Write into the array that `get_weights` has handed out, if it can hold them."""
        if not np.abs(vectors).max() <= LARGEST_VALUE:
            raise ValueError("training diverged, and the weights were kept; lower learning_rate or sigma")
        old, new = self._weights, vectors.reshape(*self._shape, self._input_len)
        if (
            isinstance(old, np.ndarray)
            and old.shape == new.shape
            and old.dtype.kind == "f"
            and old.flags.writeable
        ):
            old[:] = new
        else:
            self._weights = new

    # Storage

    def _stored(self) -> dict[str, Any]:
        def named(function: Any) -> Any:
            """A user's function is returned as it is, and then refused."""
            own = function_of(function) or function
            known = *_OWN_METRICS, *OWN_NEIGHBORHOODS, *_decay.FOR_RATES, *_decay.FOR_RADII
            return own.__name__.removeprefix("_").removesuffix("_distance") if own in known else function

        return {
            "weights": np.asarray(self._weights),
            "generator": self._random_generator,
            "sigma": self._sigma,
            "learning_rate": self._learning_rate,
            "decay_function": named(self._learning_rate_decay_function),
            "neighborhood_function": named(self.neighborhood),
            "topology": self.topology,
            "activation_distance": named(self._activation_distance),
            "sigma_decay_function": named(self._sigma_decay_function),
        }

    @classmethod
    def _restored(cls, weights: Floats, generator: np.random.RandomState, **options: Any) -> Self:
        weights = np.array(as_floats(weights, "weights", ndim=3, keep_float32=True))
        with warnings.catch_warnings(action="ignore"):  # The user has seen them.
            som = cls(*weights.shape, **options)
        som._weights = weights
        som._random_generator.set_state(generator.get_state())
        return som


def _grouped(cells: list[Cell], values: Any) -> defaultdict[Cell, list[Any]]:
    groups = defaultdict(list)
    for cell, value in zip(cells, values):
        groups[cell].append(value)
    return groups


_OWN_METRICS = {getattr(MiniSom, f"_{name}_distance"): metric for name, metric in _METRICS.items()}
