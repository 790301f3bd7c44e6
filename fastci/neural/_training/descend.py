"""Gradient descent on a user's function."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_float, as_floats, as_int, as_seed
from fastci._core.progress import Progress
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import SGD, Solver, as_solver
from fastci.neural._training.steps import take_step

_DIFFERENCE = np.finfo(np.float64).eps ** (1 / 3)  # Balances rounding against truncation.


@storable("neural.optimizers.Descent")
@dataclass(frozen=True, eq=False)
class Descent:
    """The best run of `descend`.

    Attributes
    ----------
    x, fun
        Its last point, and the function's value there.
    nit : int
        Its number of steps.
    success, message
        Whether the gradient came within `tol`, and why the run stopped.
    trace : ndarray or None
        If asked for, the start and the point after each step.

    Examples
    --------
    >>> from fastci.neural.optimizers import descend
    >>> result = descend(lambda u: u * u, 1, lambda u: 2 * u, learning_rate=0.25, max_iter=2, trace=True)
    >>> result.trace.tolist()
    [1.0, 0.5, 0.25]
    """

    x: Any
    fun: float
    nit: int
    success: bool
    message: str
    trace: Floats | None

    def __repr__(self) -> str:
        return summary(self, x=self.x, fun=self.fun, nit=self.nit, success=self.success)


@dataclass(frozen=True)
class _Objective:
    """A user's functions, on flat points. Each call gets a copy in the shape of `x0`."""

    f: Callable[..., Any]
    gradient: Callable[..., Any] | None
    args: tuple[Any, ...]
    shape: tuple[int, ...]

    def shaped(self, point: Floats) -> Any:
        return point.reshape(self.shape).copy()[()]

    def value(self, point: Floats) -> float:
        value = self._call(self.f, point, "the value of f")
        if value.size != 1:
            raise ValueError(f"f must return one number, got the shape {value.shape}")
        return value.item()

    def slopes(self, point: Floats) -> Floats:
        if self.gradient is None:
            return np.array([self._difference(point, i) for i in range(len(point))])
        slopes = self._call(self.gradient, point, "the gradient")
        if slopes.shape != self.shape:
            raise ValueError(f"gradient must return the shape of x0, {self.shape}, got {slopes.shape}")
        return slopes.reshape(-1)

    def _call(self, function: Callable[..., Any], point: Floats, name: str) -> Floats:
        if (result := function(self.shaped(point), *self.args)) is None:
            raise TypeError(f"{name} must hold real numbers, got None")
        return as_floats(result, name, finite=False)

    def _difference(self, point: Floats, i: int) -> float:
        above, below, length = point.copy(), point.copy(), _DIFFERENCE * max(1, abs(point[i]))
        above[i] += length
        below[i] -= length
        return (self.value(above) - self.value(below)) / float(above[i] - below[i])


def descend(
    f: Callable[..., Any],
    x0: Any,
    gradient: Callable[..., Any] | None = None,
    *,
    solver: str | Solver = "sgd",
    learning_rate: float = 0.01,
    max_iter: int = 1000,
    tol: float = 1e-6,
    maximize: bool = False,
    restarts: int = 0,
    spread: float = 1.0,
    seed: Seed = None,
    args: tuple[Any, ...] = (),
    trace: bool = False,
) -> Descent:
    """Follow the gradient of `f(x, *args)` from `x0`, a number or an array, to a local minimum.

    Parameters
    ----------
    gradient : callable, optional
        Is called like `f`, and returns the shape of `x0`. Without it, central differences are taken.
    solver : str or optimiser
        One of this module's, or its name in lower case; also "momentum" and "nesterov", at 0.9.
    max_iter, tol
        A run stops after this many steps, once no derivative exceeds `tol`, or at one that is not finite.
    maximize : bool
        Whether to climb.
    restarts, spread, seed
        This many more runs start at uniform distances of up to `spread` from each coordinate of `x0`.
    trace : bool
        Whether to keep all points of the best run.

    Returns
    -------
    Descent
        The best run, with `x`, `fun`, `nit`, `success`, `message` and `trace`.

    Examples
    --------
    >>> from fastci.neural.optimizers import descend
    >>> result = descend(lambda x: (x[0] - 1) ** 2 + abs(x[1] + 2) ** 3, [0, 0], solver="rprop")
    >>> result.x.round(2).tolist(), result.success
    ([1.0, -2.0], True)
    """
    if not callable(f) or not (gradient is None or callable(gradient)):
        raise TypeError("f, and gradient if it is given, must be callable")
    if not isinstance(args, tuple):
        raise TypeError(f"args must be a tuple, got {type(args).__name__}")
    if (start := as_floats(x0, "x0")).size == 0:
        raise ValueError("x0 is empty")
    walk = _Walk(
        _Objective(f, gradient, args, start.shape),
        as_solver(solver, lookahead=True),
        as_float(learning_rate, "learning_rate", positive=True),
        as_int(max_iter, "max_iter"),
        as_float(tol, "tol", 0),
        -1.0 if as_bool(maximize, "maximize") else 1.0,
        as_bool(trace, "trace"),
    )
    runs, spread = as_int(restarts, "restarts") + 1, as_float(spread, "spread", positive=True)
    random = np.random.default_rng(as_seed(seed))
    with Progress("descent", runs * walk.max_iter) as progress:
        results = (
            walk.run(start.ravel() + (run > 0) * spread * random.uniform(-1, 1, start.size), progress, run)
            for run in range(runs)
        )
        return min(results, key=lambda r: walk.sign * r.fun if math.isfinite(r.fun) else math.inf)


@dataclass(frozen=True)
class _Walk:
    objective: _Objective
    solver: Solver
    rate: float
    max_iter: int
    tol: float
    sign: float
    traced: bool

    def run(self, point: Floats, progress: Progress, number: int) -> Descent:
        """Move `point`, which is where the gradient is taken."""
        optimiser, points = new_optimiser(self.solver, self.rate, point), []
        ahead = self.solver.momentum if isinstance(self.solver, SGD) and self.solver.lookahead else 0
        for steps in range(self.max_iter + 1):
            x = point - ahead * optimiser.moments[0, : len(point)] if ahead else point.copy()
            points += [x] * self.traced
            slopes = self.objective.slopes(point) if np.isfinite(point).all() else point
            steepest = np.abs(slopes).max()
            if not self.tol < steepest < math.inf or steps == self.max_iter:
                break
            optimiser.gradient[:] = slopes
            take_step(optimiser, self.sign)
            progress.reach(number * self.max_iter + steps)
        if not math.isfinite(steepest):
            message = "the point or its gradient is not finite; lower learning_rate"
        else:
            message = "the gradient is within tol" if steepest <= self.tol else "max_iter was reached"
        value = self.objective.value(x) if np.isfinite(x).all() else math.nan
        path = np.reshape(points, (-1, *self.objective.shape)) if self.traced else None
        return Descent(self.objective.shaped(x), value, steps, bool(steepest <= self.tol), message, path)
