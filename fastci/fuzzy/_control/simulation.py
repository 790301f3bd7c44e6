"""Running a controller on a plant."""

import functools
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_choice, as_float, as_floats, for_kernel
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.progress import paced
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._control.plant import Plant, as_row_kernel
from fastci.fuzzy._kernels.episodes import ERRORS, Record, Wiring, run_episodes
from fastci.fuzzy._kernels.plants import Handle

_INPUTS = {"p": 1, "pd": 2, "pi": 2, "pid": 3}


@storable("fuzzy.control.Simulation")
@dataclass(frozen=True, eq=False)
class Simulation:
    """What happened in each episode.

    Attributes
    ----------
    cost : ndarray of shape (episodes,)
        The sum of the costs of the steps before any failure.
    lengths : ndarray of shape (episodes,)
        The number of those steps.
    failed : ndarray of shape (episodes,)
    final : ndarray of shape (episodes, size)
        The last state.
    states : ndarray of shape (episodes, steps + 1, size), or None
    actions : ndarray of shape (episodes, steps, actions), or None
        What the plant got, the disturbance included. Both hold the step that failed, and NaN after it.
    """

    cost: Floats
    lengths: Ints
    failed: Any
    final: Floats
    states: Floats | None
    actions: Floats | None

    __repr__ = summary_of_fields


def simulate(
    controller: Any,
    plant: Plant,
    kind: str = "state",
    *,
    setpoint: ArrayLike | None = None,
    dt: float = 1.0,
    bounds: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
    disturbance: ArrayLike = 0.0,
    record: bool = True,
) -> Simulation:
    """Run each of a plant's episodes in compiled code. An action that is NaN fails its episode.

    Parameters
    ----------
    controller : System, anything else with `as_kernel`, or None
        With None the loop is open, and the action is the disturbance.
    plant : Plant
    kind : {"state", "p", "pd", "pi", "pid"}
        With "state", the controller's inputs are the first entries of the state. For the others, the error e
        is the set point less the state's first entry. "p" maps e to the action, and "pd" e and its rate of
        change. "pi" maps those two to the action's rate of change, and "pid" takes e's second derivative too.
        Before the first step, the error and the action are 0.
    setpoint : number, array of shape (steps,), or None
        None is 0.
    dt : float
        The time of a step, by which rates are reckoned.
    bounds : (low, high)
        Each a number, one for each action, or None.
        They bound the controller's action, and so its windup.
    disturbance : number, or array of shape (steps,) or (steps, actions)
        Added to the action after the bounds.
    record : bool
        Whether to keep all states and actions.

    Examples
    --------
    >>> from fastci.fuzzy import Trapezoid, Variable
    >>> from fastci.fuzzy.control import local_models
    >>> x = Variable((0, 1), {"any": Trapezoid(-math.inf, 0, 1, math.inf)})
    >>> tank = local_models({"level": x, "inflow": x}, ["next"], {"level is any": [[0.9, 1]]})
    >>> pi = local_models({"e": x, "de": x}, ["du"], {"e is any": [[0.2, 0.5]]})
    >>> simulate(pi, Plant.from_model(tank, [0], n_steps=60), "pi", setpoint=2).final.round(6)
    array([[2.]])
    """
    if not isinstance(plant, Plant):
        raise TypeError(f"plant must be a Plant, got {type(plant).__name__}")
    as_choice(kind, "kind", ("state", *_INPUTS))
    if kind == "state" and setpoint is not None:
        raise ValueError('a setpoint needs the kind "p", "pd", "pi" or "pid"')
    disturbance = as_floats(disturbance, "disturbance")
    if controller is None:
        if kind != "state":
            raise ValueError(f"the kind {kind!r} needs a controller")
        columns = disturbance.shape[1] if disturbance.ndim == 2 else 1
        row, n_inputs, n_actions = None, 0, columns if plant.n_actions is None else plant.n_actions
    else:
        row = as_row_kernel(controller, "controller")
        n_inputs, n_actions = row.n_inputs, row.n_outputs
        if n_inputs != _INPUTS.get(kind, n_inputs):
            raise ValueError(f"a {kind!r} controller has {_INPUTS[kind]} inputs, but this has {n_inputs}")
    check_memory(32 * n_actions * len(plant.starts), "the actions", "lower n_actions, or take fewer episodes")
    wiring = Wiring(
        kind != "state",
        kind in ("pi", "pid"),
        as_float(dt, "dt", positive=True),
        _by_step(0.0 if setpoint is None else setpoint, "setpoint", plant.n_steps, 1).ravel(),
        _by_step(disturbance, "disturbance", plant.n_steps, n_actions),
        *_as_bounds(bounds, n_actions),
    )
    handle = plant._handle(n_inputs if kind == "state" else 1, n_actions)
    kept = _new_record(plant, n_actions, as_bool(record, "record"))
    _run(row, handle, wiring, kept, plant.n_steps)
    paths = (kept.states, kept.actions) if record else (None, None)
    return Simulation(kept.cost, kept.lengths, kept.lengths < plant.n_steps, kept.final, *paths)


def _run(controller: Any, handle: Handle, wiring: Wiring, record: Record, steps: int) -> None:
    """A step may take any time, so the first stage is one step, and each stage is timed for the next."""
    (episodes, size), n_actions = record.final.shape, len(wiring.low)
    shared = controller, handle, wiring, record, np.zeros((episodes, ERRORS + n_actions))
    scratch, step_seconds = functools.partial(aligned_zeros, size + ERRORS + 2 * n_actions), 1e-5
    run_episodes(0, 0, 0, 0, *shared, scratch())  # Compiling must not be timed.
    for start, stop in paced("simulation", steps, math.inf):
        began, row_seconds = time.perf_counter(), step_seconds * (stop - start)
        run_rows(
            "simulation",
            run_episodes,
            episodes,
            start,
            stop,
            *shared,
            row_seconds=row_seconds,
            scratch=scratch,
        )
        step_seconds = (time.perf_counter() - began) / (episodes * (stop - start))
        if record.lengths.max() < stop:
            break


def _by_step(values: ArrayLike, name: str, steps: int, columns: int) -> Floats:
    """Return a row for each step, or one for all."""
    array = as_floats(values, name)
    if array.shape not in ((), (steps,), (steps, columns)):
        shapes = f"({steps},)" + f" or ({steps}, {columns})" * (columns > 1)
        raise ValueError(f"{name} must be a number or have the shape {shapes}, got {array.shape}")
    table = array if array.ndim == 2 else array.reshape(-1, 1)
    return for_kernel(np.broadcast_to(table, (len(table), columns)))


def _as_bounds(bounds: Any, n_actions: int) -> tuple[Floats, Floats]:
    try:
        ends = [far if end is None else end for end, far in zip(bounds, (-math.inf, math.inf), strict=True)]
        low, high = (np.broadcast_to(as_floats(end, "bounds", finite=False), n_actions) for end in ends)
    except (TypeError, ValueError):
        raise ValueError(f"bounds must be (low, high), each one number or {n_actions}") from None
    if not (low <= high).all():
        raise ValueError(f"bounds must have low at most high, got {bounds!r}")
    return for_kernel(low), for_kernel(high)


def _new_record(plant: Plant, n_actions: int, whole: bool) -> Record:
    episodes, size = plant.starts.shape
    paths, steps = (episodes, plant.n_steps) if whole else (0, 0)
    check_memory(8 * paths * (steps + 1) * (size + n_actions), "the record", "pass record=False")
    states, actions = np.full((paths, steps + 1, size), np.nan), np.full((paths, steps, n_actions), np.nan)
    states[:, 0] = plant.starts[:paths]
    return Record(plant.starts.copy(), np.zeros(episodes), np.zeros(episodes, np.int64), states, actions)
