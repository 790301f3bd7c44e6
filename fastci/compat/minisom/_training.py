"""Starting and training the weights of a `MiniSom`."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import (
    as_float,
    as_int,
    as_numbers,
)
from fastci._core.memory import check_memory
from fastci._core.typing import Floats, Ints
from fastci.compat.minisom import _decay
from fastci.compat.minisom._codebook import DIVERGED
from fastci.compat.minisom._lattice import (
    LEAST_SIGMA,
    Cell,
)
from fastci.compat.minisom._readings import Readings
from fastci.neural._som.frame import LARGEST_VALUE, Frame, largest_magnitude
from fastci.neural._som.grid import GAUSSIAN, MEXICAN_HAT
from fastci.neural._som.layout import lay_out
from fastci.neural._som.metrics import Metric
from fastci.neural._som.steps import Steps
from fastci.neural._som.stepwise import take_steps

_NEGLIGIBLE = 1e-300  # Even the faintest pull tells two equal units apart.


def _show(done: int, total: int) -> None:
    print(f"\r [ {done} / {total} ] {done / total:4.0%}", end="", flush=True)


class Training(Readings):
    """The part of `MiniSom` that changes the weights."""

    _learning_rate: float
    _learning_rate_decay_function: _decay.Decay
    _sigma_decay_function: _decay.Decay
    _random_generator: np.random.RandomState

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
        if metric is not None and neighborhood is not None and self._is_own(Training.update):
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
        row = self._check_sample(as_numbers(x, "x"))
        moves = np.einsum("ij,ijk->ijk", pulls, np.subtract(row, self._weights, dtype=np.float64))
        # A dot product would take one pass, but wakes BLAS's threads.
        if not -2 * LARGEST_VALUE <= moves.min() <= moves.max() <= 2 * LARGEST_VALUE:
            largest_magnitude(row, "x")
            self._vectors()
            raise ValueError(DIVERGED)
        self._weights += moves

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
        as_float(radii.min(), "each value of sigma_decay_function", LEAST_SIGMA, positive=True)
        return rates, radii

    def _forced(self, fixed_points: Mapping[int, Cell], rows: int) -> Ints | None:
        """Return for each row the unit of `_grid` that must win it, or -1."""
        if not fixed_points:
            return None
        if not (hasattr(fixed_points, "items") and all(np.shape(c) == (2,) for c in fixed_points.values())):
            raise TypeError(f"fixed_points must map the numbers of rows to pairs, got {fixed_points!r:.100}")
        forced, (x, y) = np.full(rows, -1), self._shape
        for row, (i, j) in fixed_points.items():
            unit = as_int(j, "a fixed point's y", 0, y - 1) * x + as_int(i, "a fixed point's x", 0, x - 1)
            forced[as_int(row, "a fixed point's row", 0, rows - 1)] = unit
        return forced
