"""Refining the best point by one of SciPy's local methods."""

import contextlib
import math
import warnings
from typing import Any

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

from fastci._core.blas import one_blas_thread
from fastci._core.typing import Floats
from fastci.compat.scipy._solver import Solver

STEP, RELATIVE_STEP, EVALUATIONS = 1e-8, 2.0**-26, 15_000  # Those of SciPy's L-BFGS-B.
MOST_TOGETHER = 1000  # Variables for which the points of a gradient are still a small array.


def polish(result: OptimizeResult, solver: Solver, method: Any, disp: bool) -> None:
    """Put a better point into `result`, if one is found. `method` is a function, or True."""
    box, constraints, x = solver.box, solver.constraints, result.x.copy()
    if len(box.whole) == len(x):
        return
    low, high = box.low.copy(), box.high.copy()
    low[box.whole] = high[box.whole] = x[box.whole]
    if result.get("maxcv"):
        warnings.warn(
            "differential evolution didn't find a solution satisfying the constraints, attempting to polish "
            "from the least infeasible solution",
            stacklevel=3,
        )
    if callable(method):
        found = method(solver.objective.func, x, bounds=Bounds(low, high), constraints=constraints.given)
        if not isinstance(found, OptimizeResult):
            raise ValueError(
                "The result from a user defined polishing function should return an OptimizeResult."
            )
        result.nfev += found.get("nfev", 0)
    elif constraints.spans or math.isfinite(result.fun):
        # Threads slow down the small factorisations of a descent, but a Python function may gain from them.
        with contextlib.nullcontext() if solver.objective.scorer is None else one_blas_thread():
            found = _descend(x, solver, low, high, disp)
        result.nfev = solver.objective.nfev
    else:
        return
    if found.fun < result.fun and found.success and ((low <= found.x) & (found.x <= high)).all():
        result.update(fun=found.fun, x=found.x, jac=found.get("jac"), **constraints.report(found.x))
        result.population[0], result.population_energies[0] = found.x, np.squeeze(found.fun)


def _descend(start: Floats, solver: Solver, low: Floats, high: Floats, disp: bool) -> OptimizeResult:
    constraints, free = solver.constraints, np.flatnonzero(low < high)
    name = "trust-constr" if constraints.spans else "L-BFGS-B"
    if disp:
        print(f"Polishing solution with '{name}'")

    def values(points: Floats) -> Floats:
        out = np.empty(len(points))
        solver.objective.score(len(points), points, out)
        return out

    def value(x: Floats) -> float:
        return values(np.array(x, np.float64, ndmin=2))[0]

    def with_gradient(x: Floats) -> tuple[float, Floats]:
        """Take SciPy's forward differences, but score their points together."""
        points, gradient = np.repeat(x[None], 1 + len(free), axis=0), np.zeros(len(x))
        near = _neighbors(x, low, high)[free]
        points[np.arange(1, len(points)), free] = near
        scores = values(points)
        with np.errstate(all="ignore"):
            gradient[free] = (scores[1:] - scores[0]) / (near - x[free])
        return scores[0], gradient

    setting = {"x0": start, "method": name, "bounds": Bounds(low, high)}
    if constraints.spans or len(low) > MOST_TOGETHER or len(free) == 0:
        return minimize(value, constraints=constraints.given, **setting)
    found = minimize(with_gradient, jac=True, options={"maxfun": EVALUATIONS // (1 + len(free))}, **setting)
    found.jac[low == high] = math.nan
    return found


def _neighbors(x: Floats, low: Floats, high: Floats) -> Floats:
    """Return each variable after a small step: up, else down, else to the further bound."""
    step = np.where(x + STEP == x, RELATIVE_STEP * abs(x), STEP)
    near = x + step
    if (near > high).any():
        down = np.where(x - step >= low, x - step, np.where(high - x >= x - low, high, low))
        near = np.where(near > high, down, near)
    return near
