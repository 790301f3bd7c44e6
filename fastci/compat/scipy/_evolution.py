"""`differential_evolution`: its arguments, and the course of a call."""

import inspect
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_seed
from fastci.compat.scipy import _polish
from fastci.compat.scipy._constraints import Constraints
from fastci.compat.scipy._objective import Objective
from fastci.compat.scipy._solver import Solver
from fastci.compat.scipy._start import Box
from fastci.evolution._de import STRATEGIES, recipe_for

_EPSILON = sys.float_info.epsilon


def differential_evolution(
    func: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    strategy: str | Callable[..., Any] = "best1bin",
    maxiter: int | None = 1000,
    popsize: int = 15,
    tol: float = 0.01,
    mutation: float | tuple[float, float] = (0.5, 1),
    recombination: float = 0.7,
    rng: Any = None,
    callback: Callable[..., object] | None = None,
    disp: bool = False,
    polish: bool | Callable[..., Any] = True,
    init: str | ArrayLike = "latinhypercube",
    atol: float = 0,
    updating: str = "immediate",
    workers: int | Callable[..., Any] = 1,
    constraints: Any = (),
    x0: ArrayLike | None = None,
    *,
    integrality: ArrayLike | None = None,
    vectorized: bool = False,
    seed: Any = None,
) -> OptimizeResult:
    """Find the global minimum of a function in a box, as `scipy.optimize.differential_evolution` does.

    The random draws are not SciPy's, so results agree in distribution, and not seed by seed.

    Parameters
    ----------
    func : callable
        `func(x, *args)` returns a number; NaN ranks last. One of `fastci.evolution.problems`, or a function
        under `fastci.jit` or `numba.njit`, runs in compiled code.
    bounds : sequence of (min, max), or scipy.optimize.Bounds
    args : tuple
    strategy : str or callable
        One of "best1", "best2", "rand1", "rand2", "randtobest1" and "currenttobest1", followed by "bin" or
        "exp". Or `strategy(candidate, population, rng=rng)`, which returns that member's trial.
    maxiter : int
        The most generations after the start population.
    popsize : int
        Members for each variable that is not fixed. There are at least 5.
    tol, atol : float
        Stop once the deviation of the members' values is at most `atol + tol * abs(mean)`.
    mutation : float or (float, float)
        The weight of a difference, from 0 to below 2. A pair is a range, drawn from in each generation.
    recombination : float
        The crossover rate.
    rng, seed : int, numpy.random.Generator or numpy.random.RandomState, optional
        Two names for one argument. With neither, the seed is drawn from NumPy's global generator.
    callback : callable, optional
        `callback(intermediate_result)` or `callback(x, convergence)`, after each generation. A true return
        or `StopIteration` ends the evolution.
    disp : bool
        Print the best value after each generation.
    polish : bool or callable
        Refine the best point by L-BFGS-B, by trust-constr if there are constraints, or by
        `polish(func, x, bounds=..., constraints=...)`.
    init : {"latinhypercube", "sobol", "halton", "random"} or array of shape (members, variables)
    updating : {"immediate", "deferred"}
        Whether a successful trial replaces its parent at once, or at the end of the generation.
    workers : int or callable
        So many processes, -1 for all, or `workers(func, points)` in place of `map`. It defers updating.
    constraints : NonlinearConstraint, LinearConstraint, Bounds, or a sequence of them
        The evolution calls `func` only on feasible points.
    x0 : array of shape (variables,), optional
        Replaces the first member of the start population.
    integrality : array of bool, optional
        Which variables are whole numbers.
    vectorized : bool
        Call `func` and the constraints on many points at once, as columns. It defers updating.

    Returns
    -------
    scipy.optimize.OptimizeResult

    Examples
    --------
    >>> from fastci.evolution import problems
    >>> result = differential_evolution(problems.rosenbrock, [(0, 2)] * 5, rng=0)
    >>> result.x.round(6), result.message
    (array([1., 1., 1., 1., 1.]), 'Optimization terminated successfully.')
    """
    if not callable(func):
        raise TypeError(f"func must be a function of a point, got {func!r}")
    if args is not None and not np.iterable(args):
        raise TypeError(f"args must be a tuple, as in args=(value,), got {type(args).__name__}")
    for switch, value in {"disp": disp, "polish": polish, "vectorized": vectorized}.items():
        if isinstance(value, np.ndarray) and value.size != 1:  # Otherwise its truth counts, as in SciPy.
            raise TypeError(f"{switch} must be True or False, got an array of shape {value.shape}")
    as_float(popsize, "popsize")  # Even where `init` overrides it.
    own = strategy if callable(strategy) else None
    name = as_choice(strategy, "strategy", STRATEGIES) if own is None else "best1bin"
    most = 1000 if maxiter is None else as_int(maxiter, "maxiter", high=2**64)
    rate = min(max(as_float(recombination, "recombination"), 0.0), 1.0)
    settings = _weights(mutation) | {
        "tol": as_float(tol, "tol", allow_inf=True),
        "atol": as_float(atol, "atol", allow_inf=True),
    }
    callback, rng = _as_callback(callback), _as_generator(rng, seed)
    deferred, vectorized = _manner(updating, workers, bool(vectorized))
    box, seed = Box(bounds, integrality), as_seed(rng)
    start = box.population(init, popsize, x0, np.random.default_rng(seed))
    recipe = recipe_for(name, "random", len(start))
    conditions = Constraints(constraints, box.rounded(start[0]), len(start), vectorized)
    objective = Objective(func, () if args is None else tuple(args), box.space, vectorized)
    with objective.shared_among(workers):
        settings |= {"seed": seed, "width": len(start) if deferred else 1}
        solver = Solver(objective, conditions, box, start, recipe, rate, own, rng, **settings)
        result = _evolve(solver, most, callback, disp)
        if polish:
            _polish.polish(result, solver, polish, disp)
    if result.get("maxcv"):
        message = f"The solution does not satisfy the constraints, MAXCV = {result.maxcv}"
        result.update(success=False, message=message)
    return result


def _evolve(solver: Solver, most: int, callback: Any, disp: bool) -> OptimizeResult:
    status = solver.status
    for _ in solver.generations(most, watched=disp or callback is not None):
        if disp:
            print(f"differential_evolution step {status['generation']}: f(x)= {solver.state.values[0]}")
        if callback is not None:
            so_far = solver.result("in progress", True)
            spread = float(status["deviation"]) / (abs(float(status["mean"])) + _EPSILON)
            so_far.convergence = float(status["tol"]) / (spread + _EPSILON) if math.isfinite(spread) else 0.0
            try:
                stop = callback(so_far)
            except StopIteration:
                stop = True
            if stop:
                return solver.result("callback function requested stop early", False)
    if status["converged"]:
        return solver.result("Optimization terminated successfully.", True)
    return solver.result("Maximum number of iterations has been exceeded.", False)


def _weights(mutation: Any) -> dict[str, float]:
    weights = as_floats(mutation, "mutation").ravel()
    if len(weights) not in (1, 2) or weights.min() < 0 or weights.max() >= 2:
        raise ValueError(f"mutation must be a number from 0 to below 2, or a pair of them, got {mutation!r}")
    return {"least_weight": weights.min(), "most_weight": weights.max()}


def _as_callback(callback: Any) -> Any:
    """Return a function of the result so far, or None."""
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"callback must be a function, got {callback!r}")
    if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
        return lambda result: callback(intermediate_result=result)
    return lambda result: callback(result.x, result.convergence)


def _as_generator(rng: Any, seed: Any) -> np.random.Generator | np.random.RandomState:
    """Return the kind of generator that SciPy would hand to a user's strategy."""
    if rng is not None and seed is not None:
        raise TypeError("differential_evolution() got multiple values for one argument: rng and seed")
    given = seed if rng is None else rng
    if given is None or given is np.random:
        return np.random.mtrand._rand
    if isinstance(given, np.random.Generator | np.random.RandomState):
        return given
    try:
        return np.random.RandomState(seed) if rng is None else np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{'seed' if rng is None else 'rng'} cannot seed a generator: {error}") from None


def _manner(updating: Any, workers: Any, vectorized: bool) -> tuple[bool, bool]:
    """Return whether updating is deferred, and whether calls are vectorised, after SciPy's overrides."""
    immediate = as_choice(updating, "updating", ("immediate", "deferred")) == "immediate"
    if not callable(workers) and as_int(workers, "workers", -1) == 0:
        raise ValueError("workers must be -1, at least 1, or a function like map, got 0")
    shared, overridden = workers != 1, "has overridden updating='immediate' to updating='deferred'"
    for applies, notice in (
        (shared and immediate, f"'workers' keyword {overridden}"),
        (shared and vectorized, "'workers' keyword overrides the 'vectorized' keyword"),
        (vectorized and immediate and not shared, f"'vectorized' keyword {overridden}"),
    ):
        if applies:
            warnings.warn(f"differential_evolution: the {notice}", stacklevel=3)
    return shared or vectorized or not immediate, vectorized and not shared
