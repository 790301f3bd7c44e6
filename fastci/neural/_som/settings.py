"""The estimator's parameters, checked, and the schedules of the radius and the learning rate."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_int, as_seed
from fastci._core.typing import Floats
from fastci.neural._som.grid import NEIGHBORHOODS, Grid
from fastci.neural._som.metrics import METRICS, PLAIN, Metric

# Each runs from `first` at step 0 to `last` at step `end`.
CURVES: dict[str, Callable[[float, float, Floats, int], Any]] = {
    "geometric": lambda first, last, t, end: first * np.exp(t * (math.log(last / first) / end)),
    "power": lambda first, last, t, end: first * (t + 1) ** (math.log(last / first) / math.log(end + 1)),
    "inverse": lambda first, last, t, end: first / (1 + t * ((first / last - 1) / end)),
    "linear": lambda first, last, t, end: first + t * ((last - first) / end),
}
_SMALLEST, _LARGEST = 1e-15, 1e15  # Squares of radii must fit float32.


class Schedule(NamedTuple):
    first: float
    last: float
    curve: str

    def values(self, start: int, stop: int, steps: int) -> Floats:
        """Return the values at steps from `start` to `stop`, of `steps` in all. Later ones are `last`."""
        # Rounding must not take the last radius off a ring of units.
        end, values = max(steps - 1, 1), np.full(stop - start, self.last)
        t = np.arange(start, min(stop, end), dtype=np.float64)
        values[: len(t)] = CURVES[self.curve](self.first, self.last, t, end)
        return values


class Settings(NamedTuple):
    """The schedules span `n_epochs`, and `epochs` are those to take now."""

    grid: Grid
    algorithm: str
    n_epochs: int
    epochs: range
    sigma: Schedule
    learning_rate: Schedule
    neighborhood: int
    shuffle: bool
    seed: int
    metric: Metric = PLAIN


def _pair(value: Any, name: str, expected: str) -> tuple[Any, Any]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {expected}, got {value!r}") from None
    return first, second


def checked_schedule(
    value: Any, name: str, curve: str, high: float, may_end_at_zero: bool = False
) -> Schedule:
    ends = (
        (value, value) if isinstance(value, numbers.Real) else _pair(value, name, "a number or (first, last)")
    )
    first, last = (as_float(end, name, 0, high) for end in ends)
    for end in (first,) if may_end_at_zero else (first, last):
        as_float(end, name, _SMALLEST, positive=True)
    return Schedule(first, last, curve)


def checked_grid(shape: Any, model: Any) -> Grid:
    """Return the grid of a shape and an estimator's topology, or raise."""
    sides = (as_int(side, "each side of shape", 1) for side in _pair(shape, "shape", "(rows, columns)"))
    topology = as_choice(model.topology, "topology", ("rectangular", "hexagonal"))
    grid = Grid.of(tuple(sides), topology, toroidal := as_bool(model.toroidal, "toroidal"))
    if toroidal and grid.shift and grid.rows % 2:
        raise ValueError(f"a hexagonal grid with toroidal=True needs an even number of rows, got {grid.rows}")
    return grid


def checked_metric(model: Any) -> Metric:
    """Return an estimator's metric, or raise."""
    kind = METRICS.index(as_choice(model.metric, "metric", METRICS))
    metric = Metric(kind, as_choice(model.missing, "missing", ("raise", "ignore")) == "ignore")
    if not metric.is_plain() and as_choice(model.device, "device", ("cpu", "cuda")) == "cuda":
        option = "missing" if metric.missing else "metric"
        raise ValueError(f"{option}={getattr(model, option)!r} needs device='cpu'")
    return metric


def checked_settings(model: Any) -> Settings:
    """Return an estimator's parameters, or raise at the first that is wrong."""
    grid, curve = checked_grid(model.shape, model), as_choice(model.schedule, "schedule", CURVES)
    longest = min(max(grid.rows, grid.columns), _LARGEST)
    sigma = (longest / 2, min(1.0, longest / 8)) if model.sigma is None else model.sigma
    n_epochs = as_int(model.n_epochs, "n_epochs", high=2**31)
    return Settings(
        grid=grid,
        algorithm=as_choice(model.algorithm, "algorithm", ("online", "batch")),
        n_epochs=n_epochs,
        epochs=range(n_epochs),
        sigma=checked_schedule(sigma, "sigma", curve, _LARGEST),
        learning_rate=checked_schedule(model.learning_rate, "learning_rate", curve, 1, curve == "linear"),
        neighborhood=NEIGHBORHOODS.index(as_choice(model.neighborhood, "neighborhood", NEIGHBORHOODS)),
        shuffle=as_bool(model.shuffle, "shuffle"),
        seed=as_seed(model.random_state, "random_state"),
        metric=checked_metric(model),
    )
