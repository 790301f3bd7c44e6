"""The process that a controller acts on."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fastci._core import functions
from fastci._core.calls import address_of
from fastci._core.checks import as_float, as_floats, as_int, as_matrix, for_kernel
from fastci._core.export import RowKernel, pinned
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels.plants import Handle, adapter, follow_model

_ROW = functions.point_type(np.float64)


def as_row_kernel(model: Any, name: str) -> RowKernel:
    """Return a model's compiled form."""
    if not (isinstance(model, RowKernel) or hasattr(model, "as_kernel")):
        raise TypeError(f"{name} must have as_kernel(), as a System or a fitted network has; got {model!r}")
    return model if isinstance(model, RowKernel) else model.as_kernel()


def _constant(value: Any, name: str) -> Any:
    """Return a copy that no thread can change."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_constant(item, name) for item in value)
    if isinstance(value, list | np.ma.MaskedArray) or hasattr(value, "to_numpy"):
        value = as_floats(value, name, finite=False)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufc":
        return for_kernel(value.copy())
    if isinstance(value, bool | np.bool_):  # Numba cannot read one through a pointer.
        return int(value)
    if isinstance(value, int | float | np.number | RowKernel):
        return value
    raise TypeError(f"{name} must be a number, an array, a model's kernel or a tuple of them, got {value!r}")


@dataclass(frozen=True, eq=False)
class Plant:
    """A process to be controlled, and the episodes on which a controller is tried.

    Parameters
    ----------
    step : function under `fastci.jit` or `numba.njit`
        `step(state, action, *args)` advances the array `state` in place, and returns the cost of that step.
        A cost that is not finite ends the episode as a failure. Several threads may call it at once.
    starts : array of shape (episodes, size) or (size,)
        Each episode's first state. A controller with n inputs sees the first n entries of the state; the
        others are the plant's own, such as a clock.
    n_steps : int
        The length of an episode that does not fail.
    args : tuple
        Numbers, arrays, models' kernels, and tuples of them. Arrays are copied, and read-only; lists and
        pandas' tables become arrays of floats, and True and False 1 and 0.
    n_actions : int or None
        The length of `action`. If given, a controller with another number of outputs is refused.

    Examples
    --------
    >>> import fastci
    >>> @fastci.jit
    ... def tank(state, action, leak):
    ...     state[0] += action[0] - leak * state[0]
    ...     return (state[0] - 1) ** 2
    >>> Plant(tank, [[0.0], [2.0]], n_steps=50, args=(0.1,))
    <Plant tank: 2 episodes of 50 steps>
    """

    step: Callable[..., float]
    starts: Any
    n_steps: int
    args: tuple[Any, ...] = ()
    _: KW_ONLY
    n_actions: int | None = None

    def __post_init__(self) -> None:
        if not functions.is_compiled(self.step):
            raise TypeError(f"step must be a function under fastci.jit or numba.njit, got {self.step!r}")
        if not isinstance(self.args, tuple):
            raise TypeError(f"args must be a tuple, got {type(self.args).__name__}")
        vars(self).update(
            starts=as_matrix(np.array(as_floats(self.starts, "starts"), ndmin=2), "starts"),
            n_steps=as_int(self.n_steps, "n_steps", 1),
            args=tuple(_constant(value, f"args[{i}]") for i, value in enumerate(self.args)),
            n_actions=None if self.n_actions is None else as_int(self.n_actions, "n_actions"),
        )

    @classmethod
    def from_model(cls, model: Any, starts: ArrayLike, n_steps: int, *, dt: float | None = None) -> Self:
        """Return the plant that a model describes. A step costs the new state's sum of squares.

        Parameters
        ----------
        model : System, or anything else with `as_kernel`
            Its inputs are the state and then the action. Its outputs are the next state, or with `dt`, the
            state's rate of change.
        starts, n_steps
            As for the constructor.
        dt : float or None
            The time of a step, which is one of the classical Runge-Kutta method with the action held.
        """
        row = as_row_kernel(model, "model")
        if row.n_inputs < row.n_outputs:
            raise ValueError(f"model has {row.n_outputs} outputs, so it needs at least as many inputs")
        dt = 0.0 if dt is None else as_float(dt, "dt", positive=True)
        plant = cls(follow_model, starts, n_steps, (row, dt), n_actions=row.n_inputs - row.n_outputs)
        if plant.starts.shape[1] != row.n_outputs:
            raise ValueError(f"starts must have {row.n_outputs} columns, got {plant.starts.shape[1]}")
        return plant

    def __repr__(self) -> str:
        return f"<Plant {self.step.__name__}: {len(self.starts)} episodes of {self.n_steps} steps>"

    def __reduce__(self) -> Any:
        """Leave out the addresses."""
        return _rebuilt, (self.step, self.starts, self.n_steps, self.args, self.n_actions)

    def _handle(self, n_inputs: int, n_outputs: int) -> Handle:
        """Check a controller's sizes, and return what `advance` takes. It is good while this plant lives."""
        if n_inputs > (size := self.starts.shape[1]):
            raise ValueError(f"the controller has {n_inputs} inputs, but the plant's state has only {size}")
        if self.n_actions not in (None, n_outputs):
            raise ValueError(f"the plant takes {self.n_actions} actions, but would get {n_outputs}")
        _, address, block = self._compiled
        return address, block.ctypes.data

    @derived
    def _compiled(self) -> tuple[Any, int, Any]:
        parameters = (_ROW, _ROW, *functions.type_of_arguments(self.args))
        result = functions.result_type(self.step, "step(state, action, *args)", parameters)
        if not isinstance(result, functions.NUMBERS):
            raise TypeError(f"step must return its cost, one number, but returns {result}")
        if functions.is_parallel(self.step):
            raise ValueError("step must not use parallel=True: episodes already run on several threads")
        run, (block, pointer) = adapter(self.step), pinned(self.args)
        return run, address_of(run, (pointer, _ROW, _ROW, _ROW)), block


def _rebuilt(step: Any, starts: Any, n_steps: int, args: tuple[Any, ...], n_actions: int | None) -> Plant:
    return Plant(step, starts, n_steps, args, n_actions=n_actions)
