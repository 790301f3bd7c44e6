"""An equation's network, unfolded over given times."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import is_jitted

from fastci._core.calls import address_of
from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_numbers
from fastci._core.compiler import kernel
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.typing import Array, Floats
from fastci.neural._ode.kernels import Adjoint, Course, advance, retreat

_VECTOR = types.float64[::1]
_NUDGE = 6e-6  # The cube root of the rounding error, which is best for central differences.


def as_start(start: Any) -> Floats:
    """Return a state (order,) or (order, size)."""
    state = np.atleast_1d(as_floats(start, "start"))
    if state.ndim > 2 or state.size == 0:
        raise ValueError(
            f"start must be a number, or have the shape (order,) or (order, size); got {state.shape}"
        )
    return state


def as_parameters(parameters: Any) -> Floats:
    return as_floats(np.atleast_1d(as_numbers(parameters, "parameters")), "parameters", ndim=1)


def check_length(steps: int, start: Floats, remedy: str) -> None:
    check_memory(8 * (steps + 1) * (3 * start.size + 4), "the unfolded network", remedy)


def _checked_result(result: Any, shape: tuple[int, ...]) -> Array:
    if result is None:
        raise TypeError("f must return the highest derivative, got None")
    if (values := as_numbers(result, "the result of f")).shape != shape:
        raise ValueError(f"f must return the highest derivative, of shape {shape}; got {values.shape}")
    return values


def _python_adapter(f: Any, has_vectors: bool) -> Callable[..., None]:
    """Any call may return another type. NumPy would take None for NaN, and spread a number over a vector."""

    def of_numbers(t: float, state: Floats, parameters: Floats, out: Floats) -> None:
        result = f(t, state, parameters)
        out[0] = result if isinstance(result, float) else _checked_result(result, ())

    def of_vectors(t: float, state: Floats, parameters: Floats, out: Floats) -> None:
        out[:] = _checked_result(f(t, state.reshape((-1, len(out))), parameters), out.shape)

    return of_vectors if has_vectors else of_numbers


@functools.lru_cache(64)
def _compiled_adapter(f: Any, has_vectors: bool) -> Any:
    def of_numbers(t: float, state: Floats, parameters: Floats, out: Floats) -> None:
        out[0] = f(t, state, parameters)

    def of_vectors(t: float, state: Floats, parameters: Floats, out: Floats) -> None:
        result = f(t, state.reshape((-1, len(out))), parameters)
        if len(result) != len(out):  # One number would be spread over the vector.
            raise ValueError("f must return the highest derivative, with the same length at each call")
        out[:] = result

    return kernel(allocates=True)(of_vectors if has_vectors else of_numbers)


def _check_function(f: Any, t: float, start: Floats, parameters: Floats) -> None:
    """Call `f` once. Compiled code checks no index, so its Python form goes first, where that can run."""
    if is_jitted(f):
        try:
            with np.errstate(all="ignore"):
                f.py_func(t, start.copy(), parameters.copy())
        except IndexError as error:
            raise ValueError(
                f"f reads beyond an array ({error}); start has the shape {start.shape}, "
                f"and there are {len(parameters)} parameters"
            ) from None
        except (ArithmeticError, ValueError, TypeError, NotImplementedError):
            pass  # Python refuses some of what compiled code does, such as intrinsics and a root of -1.
    _checked_result(f(t, start.copy(), parameters.copy()), start.shape[1:])


class Unfolded:
    """Runs forward from a start, and then back from the errors of the values."""

    def __init__(
        self, f: Any, start: Floats, parameters: Floats, times: Floats, widths: Floats, update: str
    ) -> None:
        if not callable(f):
            raise TypeError(f"f must be a function f(t, state, parameters), got {f!r}")
        if (
            as_choice(update, "update", ["simultaneous", "sequential", "half_step"]) == "half_step"
            and len(start) != 2
        ):
            raise ValueError(
                f"update='half_step' needs an equation of order 2, but start has order {len(start)}"
            )
        _check_function(f, float(times[0]), start, parameters)
        self._shape, self._compiled, size = start.shape, is_jitted(f), start[0].size
        self._function = (_compiled_adapter if self._compiled else _python_adapter)(f, start.ndim == 2)
        kicks = (widths + np.append(0, widths)[:-1]) / 2 if update == "half_step" else widths
        states, sequential = np.empty((len(times), start.size)), update != "simultaneous"
        self._course = Course(
            times, widths, kicks, np.empty((0, size)), states, parameters.copy(), sequential
        )
        self._scratch = np.empty(start.size), np.empty((3, size))

    def reset_to(self, values: Floats) -> None:
        """Begin each step from these values (times, size), where they are not NaN."""
        self._course = self._course._replace(resets=values)

    def forward(self, start: Floats, parameters: Floats) -> Floats:
        """Return the states (times, order[, size]), which the next call overwrites."""
        self._course.states[0], self._course.parameters[:] = start.ravel(), parameters
        self._run(advance)
        return self._course.states.reshape(-1, *self._shape)

    def backward(self, errors: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """Return the gradients of the start and of the parameters, whose typical sizes are `scales`."""
        states, parameters = self._course.states, self._course.parameters
        sizes = np.append(np.abs(states).max(axis=0), np.maximum(np.abs(parameters), scales))
        nudges = _NUDGE * np.where(sizes > 0, sizes, 1)
        adjoint = Adjoint(errors, np.zeros(states.shape[1]), np.zeros(len(parameters)), nudges)
        self._run(retreat, adjoint)
        adjoint.state[: errors.shape[1]] += errors[0]
        return adjoint.state.reshape(self._shape), adjoint.parameters

    def _run(self, loop: Any, *more: Any) -> None:
        slope: Any = self._function
        if self._compiled:
            slope = address_of(slope, (types.float64, _VECTOR, _VECTOR, _VECTOR))
        else:
            loop = loop.py_func
        with np.errstate(over="ignore", invalid="ignore"):
            for first, stop in paced("Euler steps", len(self._course.kicks), 1e-4):
                loop(first, stop, slope, self._course, *self._scratch, *more)


def simulate(
    f: Any,
    start: Any,
    dt: float,
    steps: int,
    parameters: Any = (),
    *,
    t0: float = 0.0,
    update: str = "simultaneous",
) -> Floats:
    """Return the states (steps + 1, order[, size]) of Euler's polygon, from `start` on.

    The network has a neuron for x and each lower derivative, which adds `dt` times the next one to itself.

    Parameters
    ----------
    f : function
        `f(t, state, parameters)` returns the highest derivative.
    start : float or array_like (order,) or (order, size)
        x and its lower derivatives at `t0`.
    dt : float
    steps : int
    parameters : array_like
    t0 : float
    update : {"simultaneous", "sequential", "half_step"}
        All neurons use the old state; or each, from the highest derivative down, uses the new one above it.
        "half_step", for order 2, is sequential with a first change of the velocity over `dt / 2`. That is far
        more accurate, and from row 1 on the velocities are those of half a step earlier.

    Examples
    --------
    >>> from fastci.neural import ode
    >>> spring = lambda t, state, p: -p[0] * state[0]
    >>> ode.simulate(spring, [1, 0], 0.1, 2, [5], update="sequential").round(4).tolist()
    [[1.0, 0.0], [0.95, -0.5], [0.8525, -0.975]]
    """
    start, parameters, steps = as_start(start), as_parameters(parameters), as_int(steps, "steps")
    check_length(steps, start, "take fewer steps")
    times = as_float(t0, "t0") + as_float(dt, "dt") * np.arange(steps + 1)
    return Unfolded(f, start, parameters, times, np.full(steps, float(dt)), update).forward(start, parameters)
