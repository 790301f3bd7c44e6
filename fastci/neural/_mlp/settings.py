"""The estimators' parameters, checked."""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from fastci._core.checks import as_bool, as_choice, as_float, as_int
from fastci.neural._deep.geometry import as_sizes
from fastci.neural._mlp.schedule import SCHEDULES
from fastci.neural._training.solvers import (
    SGD,
    SOLVERS,
    Adam,
    AdaMax,
    NAdam,
    Solver,
    as_patience,
    as_verbosity,
    below_one,
    solver_or_lbfgs,
)

_AUTO_BATCH = 200
_WITH_BETAS: dict[str, Any] = {
    "adam": functools.partial(Adam, bias_correction="rate"),
    "nadam": NAdam,
    "adamax": AdaMax,
}


class Settings(NamedTuple):
    """The parameters of the same names. `batch_size` is None for "auto"."""

    hidden_layer_sizes: tuple[int, ...]
    solver: str | Solver
    learning_rate: str
    batch_size: int | None
    max_iter: int
    max_fun: int
    n_iter_no_change: float
    verbose: int
    alpha: float
    power_t: float
    tol: float
    learning_rate_init: float
    epsilon: float
    momentum: float
    beta_1: float
    beta_2: float
    validation_fraction: float
    shuffle: bool
    warm_start: bool
    nesterovs_momentum: bool
    early_stopping: bool

    def optimiser(self) -> Solver:
        """Return the stochastic solver. One that is given by name takes its numbers from the estimator."""
        if isinstance(self.solver, Solver):
            return self.solver
        return _named(
            self.solver, self.momentum, self.nesterovs_momentum, self.beta_1, self.beta_2, self.epsilon
        )

    def batch(self, n_samples: int, stack_level: int) -> int:
        """Return the size of a batch, with a warning if that is less than was asked for."""
        if (self.batch_size or 0) > n_samples:
            warnings.warn(
                f"batch_size is clipped to the {n_samples} training samples", stacklevel=stack_level
            )
        return min(self.batch_size or _AUTO_BATCH, n_samples)


def _batch_size(value: object, name: str) -> int | None:
    if not isinstance(value, str):
        return as_int(value, name, 1)
    as_choice(value, f"{name}, if not an integer,", ["auto"])
    return None


@functools.lru_cache(256)
def _named(name: str, momentum: float, nesterov: bool, *moments: float) -> Solver:
    if name in ("sgd", "momentum", "nesterov"):
        return SGD(momentum, nesterov=nesterov if name == "sgd" else name == "nesterov")
    if name in _WITH_BETAS:
        return _WITH_BETAS[name](*moments)
    return SOLVERS[name]


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "hidden_layer_sizes": as_sizes,
    "solver": lambda value, name: "lbfgs" if solver_or_lbfgs(value) is None else value,
    "learning_rate": functools.partial(as_choice, choices=SCHEDULES),
    "batch_size": _batch_size,
    "n_iter_no_change": as_patience,
    "verbose": as_verbosity,
    "momentum": functools.partial(as_float, low=0, high=1),
    **dict.fromkeys(["max_iter", "max_fun"], functools.partial(as_int, low=1)),
    **dict.fromkeys(["alpha", "power_t", "tol"], functools.partial(as_float, low=0)),
    **dict.fromkeys(["learning_rate_init", "epsilon"], functools.partial(as_float, positive=True)),
    **dict.fromkeys(["beta_1", "beta_2", "validation_fraction"], below_one),
    **dict.fromkeys(["shuffle", "warm_start", "nesterovs_momentum", "early_stopping"], as_bool),
}


def checked_settings(*models: Any) -> list[Settings]:
    """Return each estimator's parameters, or raise at one that is wrong."""
    columns = []
    for name in Settings._fields:
        values = [getattr(model, name) for model in models]
        distinct = {id(value): value for value in values}  # A sweep's estimators share most of their values.
        checked = {key: _CHECKS[name](value, name) for key, value in distinct.items()}
        columns.append([checked[id(value)] for value in values])
    return list(map(Settings._make, zip(*columns)))
