"""An equation's parameters from measurements, by backpropagation through time."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_float, as_floats, as_int
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.neural._ode.unfolded import Unfolded, as_parameters, as_start, check_length
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver, solver_or_lbfgs
from fastci.neural._training.steps import take_step

Objective = Callable[[Floats], tuple[float, Floats]]


@storable("neural.ode.Fit")
@dataclass(frozen=True, eq=False)
class Fit:
    """What `fit` found.

    Attributes
    ----------
    parameters, start : ndarray
    loss : float
        The mean squared error of the measurements.
    values : ndarray
        What the network gives for x at the times of the measurements.
    n_iter : int

    Examples
    --------
    >>> from fastci.neural import ode
    >>> result = ode.fit(lambda t, state, p: p[0], 0, [0, 1, 2], [0, 3, 6], [1])
    >>> result.values.round(3).tolist()
    [0.0, 3.0, 6.0]
    """

    parameters: Floats
    start: Floats
    loss: float
    values: Floats
    n_iter: int

    __repr__ = summary_of_fields


class _Problem:
    def __init__(
        self,
        f: Any,
        start: Any,
        times: Any,
        observed: Any,
        parameters: Any,
        substeps: Any,
        update: str,
        restart: Any,
    ) -> None:
        self.start, self.parameters = as_start(start), as_parameters(parameters)
        times, observed = as_floats(times, "times", ndim=1), as_floats(observed, "observed", finite=False)
        if len(times) < 2 or (np.diff(times) <= 0).any():
            raise ValueError("times must be at least two numbers, each above the one before")
        if observed.shape != (shape := (len(times), *self.start.shape[1:])):
            raise ValueError(
                f"observed must have the shape {shape}, for times and start; got {observed.shape}"
            )
        if np.isinf(observed).any() or np.isnan(observed[1:]).all():
            raise ValueError("observed must be finite or NaN, with a number after the first time")
        self._every, self._observed = as_int(substeps, "substeps", 1), observed.reshape(len(times), -1)
        check_length(len(times) * self._every, self.start, "use fewer substeps")
        widths = np.repeat(np.diff(times) / self._every, self._every)
        fine = np.append(
            times[:-1, None] + np.diff(times)[:, None] * np.arange(self._every) / self._every, times[-1]
        )
        self._network = Unfolded(f, self.start, self.parameters, fine, widths, update)
        self._errors, self._count = (
            np.zeros((len(fine), self._observed.shape[1])),
            np.isfinite(observed).sum(),
        )
        if as_bool(restart, "restart"):
            resets = np.full_like(self._errors, np.nan)
            resets[:: self._every] = self._observed
            self._network.reset_to(resets)

    def forward(self, start: Floats, parameters: Floats) -> tuple[float, Floats]:
        """Return the loss, and the values at the times of the measurements."""
        values = self._network.forward(start, parameters)[:: self._every, 0]
        with np.errstate(over="ignore", invalid="ignore"):
            misses = np.where(np.isnan(self._observed), 0, values.reshape(len(values), -1) - self._observed)
            self._errors[:: self._every] = 2 / self._count * misses
            return float((misses**2).sum() / self._count), values.copy()

    def backward(self) -> tuple[Floats, Floats]:
        return self._network.backward(self._errors, np.abs(self.parameters))


def gradient(
    f: Any, start: Any, times: Any, observed: Any, parameters: Any, *, substeps: int = 10,
    update: str = "simultaneous", restart: bool = False,
) -> tuple[float, Floats, Floats]:  # fmt: skip
    """Return the mean squared error, its gradient in the parameters and its gradient in `start`.

    The arguments are those of `fit`. Errors pass back through the unfolded network, whose steps all share the
    parameters. Only the derivatives of `f` itself are found by central differences.

    Examples
    --------
    >>> from fastci.neural import ode
    >>> loss, slopes, _ = ode.gradient(lambda t, state, p: p[0], 0, [0, 1], [0, 3], [1])
    >>> round(loss, 6), slopes.round(6).tolist()
    (2.0, [-2.0])
    """
    problem = _Problem(f, start, times, observed, parameters, substeps, update, restart)
    loss, _ = problem.forward(problem.start, problem.parameters)
    of_start, of_parameters = problem.backward()
    return loss, of_parameters, of_start


def fit(
    f: Any, start: Any, times: Any, observed: Any, parameters: Any, *, substeps: int = 10,
    update: str = "simultaneous", restart: bool = False, fit_start: bool = False, solver: Any = "lbfgs",
    learning_rate: float = 0.01, max_iter: int = 500,
) -> Fit:  # fmt: skip
    """Return the parameters with which Euler's polygon comes closest to the measurements, near a first guess.

    Parameters
    ----------
    f, update
        As in `simulate`.
    start : float or array_like (order,) or (order, size)
        x and its lower derivatives at `times[0]`.
    times : array_like (n,)
        Rising, at any distances.
    observed : array_like (n,) or (n, size)
        x at these times, with NaN for what was not measured.
    parameters : array_like
        The first guess. Each is trained in units of its guess, or of 1 if that is 0.
    substeps : int
        The Euler steps from one time to the next.
    restart : bool
        Whether x goes on from each measurement, and not from its own result. That gives up accuracy on noisy
        data, and finds its way from a worse guess.
    fit_start : bool
        Whether `start` is a guess too.
    solver : "lbfgs", or a name or an object of `optimizers`
        "lbfgs" stops at a minimum, and warns if it finds none. The others take `max_iter` steps and keep
        the best.
    learning_rate : float
        For the solvers of `optimizers`, which see the loss as a share of the first one.
    max_iter : int

    Returns
    -------
    Fit
        With `parameters`, `start`, the mean squared error `loss`, the fitted `values` of x, and `n_iter`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastci.neural import ode
    >>> times = np.arange(10.0)
    >>> cooling = lambda t, state, p: -p[0] * (state[0] - 20)
    >>> ode.fit(cooling, 100, times, 20 + 80 * np.exp(-0.2 * times), [1]).parameters.round(2).tolist()
    [0.2]
    """
    rule = solver_or_lbfgs(solver)
    rate, max_iter = as_float(learning_rate, "learning_rate", positive=True), as_int(max_iter, "max_iter", 1)
    problem = _Problem(f, start, times, observed, parameters, substeps, update, restart)
    guess, count = np.append(problem.parameters, problem.start), len(problem.parameters)
    if (free := len(guess) if as_bool(fit_start, "fit_start") else count) == 0:
        raise ValueError("there is nothing to fit: give parameters, or fit_start=True")
    first, units = (
        problem.forward(problem.start, problem.parameters)[0],
        np.abs(guess[:free]) + (guess[:free] == 0),
    )
    if not math.isfinite(first):
        raise ValueError(
            "the solution is not finite at the first guess; change parameters, or raise substeps"
        )

    def unpacked(point: Floats) -> tuple[Floats, Floats]:
        values = np.append(point * units, guess[free:])
        return values[count:].reshape(problem.start.shape), values[:count]

    def objective(point: Floats) -> tuple[float, Floats]:
        loss = problem.forward(*unpacked(point))[0] / (first or 1)
        slopes = np.concatenate(problem.backward()[::-1], axis=None)[:free]
        with np.errstate(over="ignore", invalid="ignore"):
            slopes *= units / (first or 1)
        return (
            (loss, slopes)
            if math.isfinite(loss) and np.isfinite(slopes).all()
            else (math.inf, np.zeros(free))
        )

    point = guess[:free] / units
    point, n_iter = (
        _descend(objective, point, rule, rate, max_iter) if rule else _minimise(objective, point, max_iter)
    )
    start, parameters = unpacked(point)
    return Fit(parameters, start, *problem.forward(start, parameters), n_iter)


def _minimise(objective: Objective, point: Floats, max_iter: int) -> tuple[Floats, int]:
    """A logarithm tames the losses of solutions that explode, which would derail the line search."""
    from scipy.optimize import minimize
    from sklearn.exceptions import ConvergenceWarning

    def tamed(point: Floats) -> tuple[float, Floats]:
        loss, slopes = objective(point)
        return math.log1p(min(loss, 1e300)), slopes / (1 + loss)

    options = {"maxiter": max_iter, "maxfun": 21 * max_iter, "ftol": 1e-15, "gtol": 1e-10}
    result = minimize(tamed, point, jac=True, method="L-BFGS-B", options=options)
    if np.abs(result.jac).max() > 1e-4:
        text = f"lbfgs stopped short of a minimum ({result.message}); raise max_iter, or try another guess"
        warnings.warn(text, ConvergenceWarning, stacklevel=3)
    return result.x, int(result.nit)


def _descend(
    objective: Objective, point: Floats, solver: Solver, rate: float, max_iter: int
) -> tuple[Floats, int]:
    optimiser, least, best = new_optimiser(solver, rate, point), math.inf, point.copy()
    for step in range(max_iter + 1):
        loss, optimiser.gradient[:] = objective(point)
        if loss == math.inf:
            raise ValueError(f"the solution is not finite after {step} steps; lower learning_rate")
        if loss < least:
            least, best = loss, point.copy()
        take_step(optimiser, 1.0)
    return best, max_iter
