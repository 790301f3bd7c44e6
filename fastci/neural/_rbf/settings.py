"""An estimator's parameters, checked."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import MAX_INT, as_bool, as_choice, as_float, as_int, as_seed
from fastci.neural._rbf.layout import BASES, MAHALANOBIS
from fastci.neural._training.solvers import Solver, below_one, solver_or_lbfgs

_METRICS = {"euclidean": 2.0, "manhattan": 1.0, "chebyshev": math.inf, "mahalanobis": MAHALANOBIS}


class Settings(NamedTuple):
    """What training needs. No `solver` stands for L-BFGS."""

    solver: Solver | None
    rates: tuple[float, ...]
    squared_radii: bool
    alpha: float
    batch: int
    max_iter: int
    tol: float
    patience: int
    held_out_share: float
    shuffle: bool
    seed: int


def form_of(model: Any) -> tuple[int, float]:
    """Return the codes of the radial function and of the distance."""
    basis = BASES.index(as_choice(model.basis, "basis", BASES))
    if isinstance(model.metric, str):
        return basis, _METRICS[as_choice(model.metric, "metric, if not a number,", _METRICS)]
    return basis, as_float(model.metric, "metric, as Minkowski's exponent,", 1, allow_inf=True)


def _rates(value: Any) -> tuple[float, ...]:
    rates = list(value) if isinstance(value, tuple | list | np.ndarray) and np.ndim(value) else [value] * 3
    if len(rates) != 3:
        raise ValueError(
            f"learning_rate_init must be one rate, or three: centers, radii, outputs; got {value}"
        )
    return tuple(as_float(rate, "learning_rate_init", 0) for rate in rates)


def settings_of(model: Any) -> Settings:
    """Return the settings for training."""
    share = below_one(as_float(model.validation_fraction, name := "validation_fraction", positive=True), name)
    batch = MAX_INT if model.batch_size is None else as_int(model.batch_size, "batch_size", 1)
    variance = as_choice(model.radius_parameter, "radius_parameter", ("sigma", "variance")) == "variance"
    return Settings(
        solver=solver_or_lbfgs(model.solver),
        rates=_rates(model.learning_rate_init),
        squared_radii=variance,
        alpha=as_float(model.alpha, "alpha", 0),
        batch=batch,
        max_iter=as_int(model.max_iter, "max_iter", high=2**31 - 1),
        tol=as_float(model.tol, "tol", 0),
        patience=as_int(model.n_iter_no_change, "n_iter_no_change", 1),
        held_out_share=share if as_bool(model.early_stopping, "early_stopping") else 0.0,
        shuffle=as_bool(model.shuffle, "shuffle"),
        seed=as_seed(model.random_state, "random_state"),
    )
