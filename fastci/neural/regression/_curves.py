"""Power laws and logistic functions: a line through transformed data, which descent may improve."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int
from fastci._core.progress import Progress
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver, solver_or_lbfgs
from fastci.neural._training.steps import take_step
from fastci.neural.regression._data import as_data, as_points
from fastci.neural.regression._polynomials import polynomial

# The shares of the ceiling by which a start keeps away from both ends: if y reaches one, and if not.
_MARGIN, _NARROW_MARGIN = 0.01, 1e-4

Loss = Callable[[Floats], tuple[float, Floats]]


def _logarithm(values: Floats, name: str) -> Floats:
    if (values <= 0).any():
        raise ValueError(f"{name} must be positive for a power law, got {values.min()}")
    return np.log(values)


@storable("neural.regression.PowerLaw")
@dataclass(frozen=True, eq=False)
class PowerLaw:
    """`factor` times each variable to the power of its entry in `exponents`. Call it on points."""

    factor: float
    exponents: Floats

    __repr__ = summary_of_fields

    def __post_init__(self) -> None:
        object.__setattr__(self, "factor", as_float(self.factor, "the factor", positive=True))
        object.__setattr__(self, "exponents", as_floats(self.exponents, "exponents", ndim=1))

    def __call__(self, X: Any) -> Floats:
        logs = _logarithm(as_points(X, len(self.exponents)), "X")
        return np.exp(math.log(self.factor) + np.einsum("ij,j", logs, self.exponents))


def power_law(X: Any, y: Any) -> PowerLaw:
    """Fit `y = factor * x**exponent` to positive data, by least squares on their logarithms.

    Parameters
    ----------
    X : array of shape (samples,) or (samples, variables)
        Each variable gets an exponent, and their powers are multiplied.
    y : array of shape (samples,)

    Returns
    -------
    PowerLaw
        A function of points, with `factor` and `exponents`.

    Examples
    --------
    >>> from fastci.neural.regression import power_law
    >>> law = power_law([1, 2, 4], [3, 12, 48])
    >>> round(law.factor, 6), law.exponents.round(6)
    (3.0, array([2.]))
    """
    X, y = as_data(X, y)
    line = polynomial(_logarithm(X, "X"), _logarithm(y, "y")).coefficients
    with np.errstate(over="ignore"):
        return PowerLaw(np.exp(line[0]), line[1:])


@storable("neural.regression.Logistic")
@dataclass(frozen=True, eq=False)
class Logistic:
    """The neuron `ceiling / (1 + exp(threshold - weights @ x))`. Call it on points.

    Attributes
    ----------
    weights : ndarray of shape (variables,)
    threshold, ceiling : float
    n_iter : int
        The steps of descent.
    converged : bool
        Whether they ended within `tol`.
    """

    weights: Floats
    threshold: float
    ceiling: float = 1.0
    n_iter: int = 0
    converged: bool = True

    __repr__ = summary_of_fields

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", as_floats(self.weights, "weights", ndim=1))
        object.__setattr__(self, "threshold", as_float(self.threshold, "threshold"))
        object.__setattr__(self, "ceiling", as_float(self.ceiling, "ceiling", positive=True))
        object.__setattr__(self, "n_iter", as_int(self.n_iter, "n_iter"))
        object.__setattr__(self, "converged", as_bool(self.converged, "converged"))

    def __call__(self, X: Any) -> Floats:
        return self.ceiling * expit(self._net(X))

    def classify(self, X: Any, cutoff: float = 0.5) -> Ints:
        """Return 1 where the function reaches the share `cutoff` of its ceiling, and else 0."""
        return (self._net(X) >= logit(as_float(cutoff, "cutoff", 0, 1))).astype(np.int64)

    def _net(self, X: Any) -> Floats:
        return np.einsum("ij,j", as_points(X, len(self.weights)), self.weights) - self.threshold


def _loss(X: Floats, shares: Floats, squared: bool) -> Loss:
    """Return the summed loss and its gradient, as a function of the bias and the weights."""

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        net = point[0] + X @ point[1:]
        tail = np.exp(-np.abs(net))  # NumPy's is vectorised, unlike SciPy's expit, and serves the loss too.
        errors = (out := np.maximum(tail, net > 0) / (1 + tail)) - shares
        if squared:
            loss, errors = errors @ errors / 2, errors * out * (1 - out)
        else:
            loss = ((net > 0) - shares) @ net + np.log1p(tail).sum()
        return float(loss), np.append(errors.sum(), errors @ X)

    return loss_and_gradient


def _descend(
    loss: Loss, point: Floats, solver: Solver, rate: float, max_iter: int, tol: float
) -> tuple[int, bool]:
    """Move `point` until two steps in a row are short, since some rules rest for one."""
    optimiser, short = new_optimiser(solver, rate, point), 0
    with Progress("logistic", max_iter) as progress:
        for count in range(1, max_iter + 1):
            before, optimiser.gradient[:] = point.copy(), loss(point)[1]
            take_step(optimiser, 1.0)
            if not np.isfinite(point).all():
                raise ValueError("the descent diverged; lower learning_rate")
            short = short + 1 if math.dist(point, before) < tol else 0
            if short == 2:
                return count, True
            progress.reach(count)
    return max_iter, False


def logistic(
    X: Any,
    y: Any,
    ceiling: float = 1.0,
    *,
    loss: str = "squared_error",
    solver: Any = "lbfgs",
    learning_rate: float = 0.01,
    max_iter: int = 10_000,
    tol: float = 1e-6,
) -> Logistic:
    """Fit `y = ceiling / (1 + exp(threshold - weights @ x))`, to measurements or to classes 0 and 1.

    Parameters
    ----------
    X : array of shape (samples,) or (samples, variables)
    y : array of shape (samples,)
    ceiling : float
    loss : {"squared_error", "log_loss", "logit"}
        "logit" is least squares on the logits of `y / ceiling`, which must lie strictly between 0 and 1. The
        others descend from there, on half the summed squared error of `y / ceiling` or on its negative log
        likelihood. If a line separates two classes, these have no minimum, and `tol` sets the weights' size.
    solver : "lbfgs", or an optimiser of `fastci.neural.optimizers` or its name
    learning_rate : float
        For all but "lbfgs".
    max_iter : int
    tol : float
        The length of a step at which to stop; for "lbfgs", the size of the mean loss's gradient.

    Returns
    -------
    Logistic
        A function of points, with `weights`, `threshold`, `converged` and `classify(X, cutoff)`.

    Examples
    --------
    >>> from fastci.neural.regression import logistic
    >>> curve = logistic([1, 2, 3, 4, 5], [0.4, 1.0, 3.0, 5.0, 5.6], ceiling=6, loss="logit")
    >>> curve.weights.round(3), round(curve.threshold, 3), curve([3]).round(3)
    (array([1.378]), 4.133, array([3.]))
    """
    (X, y), ceiling = as_data(X, y), as_float(ceiling, "ceiling", positive=True)
    loss, shares = as_choice(loss, "loss", ("squared_error", "log_loss", "logit")), y / ceiling
    chosen = solver_or_lbfgs(solver)
    rate = as_float(learning_rate, "learning_rate", positive=True)
    max_iter, tol = as_int(max_iter, "max_iter", 1, 2**31 - 1), as_float(tol, "tol", 0)
    inside = (shares > 0) & (shares < 1)
    allowed = inside if loss == "logit" else (shares >= 0) & (shares <= 1) | (loss == "squared_error")
    if not allowed.all():
        raise ValueError(
            f"y must lie {'strictly ' * (loss == 'logit')}between 0 and the ceiling {ceiling:g} for "
            f"loss={loss!r}, got {y[allowed.argmin()]:g}; 'squared_error' takes any values"
        )
    if (distances := np.abs(shares - 0.5)).max() > 1:
        text = f"y reaches {y[distances.argmax()]:g}, far outside the curve's range from 0 to {ceiling:g}"
        warnings.warn(f"{text}; set ceiling, or code two classes as 0 and 1", stacklevel=2)
    margin = 0 if loss == "logit" else _NARROW_MARGIN if inside.all() else _MARGIN
    line = polynomial(X, logit(shares.clip(margin, 1 - margin)))
    point, squared, steps, converged = line.coefficients, loss == "squared_error", 0, True
    with one_blas_thread():
        if loss != "logit" and chosen is not None:
            steps, converged = _descend(_loss(X, shares, squared), point, chosen, rate, max_iter, tol)
        elif loss != "logit":
            from scipy.optimize import minimize

            options = {"maxiter": max_iter, "maxfun": 2**31 - 1, "gtol": tol * len(X), "ftol": 1e-15}
            function = _loss((X - line.center) / line.scale, shares, squared)
            result = minimize(function, line.standardized, method="L-BFGS-B", jac=True, options=options)
            point = replace(line, standardized=result.x).coefficients
            steps, converged = int(result.nit), bool(result.success)
    return Logistic(point[1:], -point[0], ceiling, steps, converged)
