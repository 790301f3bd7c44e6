"""Stepping a user's plant from cached kernels, which reach it by address."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.export import as_pointer
from fastci._core.lanes import stack_array
from fastci._core.typing import Floats

Handle: TypeAlias = tuple[int, int]  # The addresses of a plant's `adapter`, and of its arguments.


@functools.lru_cache(maxsize=256)
def adapter(step: Callable[..., float]) -> Callable[..., None]:
    """Return a kernel that calls `step`, and leaves the cost in an array."""

    @kernel(allocates=True)
    def run(args: Any, state: Floats, action: Floats, cost: Floats) -> None:
        cost[0] = step(state, action, *args[0])

    return run


@helper
def advance(plant: Handle, state: Floats, action: Floats) -> float:
    """Take one step, and return its cost; or infinity for a failure, which an action that is NaN is too.

    Both arrays are writable, C-ordered float64. The plant may write anything to either.
    """
    for value in action:
        if value != value:
            return math.inf
    cost = stack_array(np.float64, 1)
    call(plant[0], as_pointer(plant[1]), state, action, cost)
    return cost[0] if math.isfinite(cost[0]) else math.inf


@kernel(allocates=True)
def follow_model(state: Floats, action: Floats, model: Any, dt: float) -> float:
    """Step by a model of the next state, or for `dt` above 0, of the state's rate of change."""
    n = len(state)
    room = np.zeros(3 * n + len(action))
    rate, total, point = room[:n], room[n : 2 * n], room[2 * n :]
    for i in range(len(point)):
        point[i] = state[i] if i < n else action[i - n]
    if dt == 0:
        model(point, state)
    else:
        for weight, ahead in (1.0, 0.5), (2.0, 0.5), (2.0, 1.0), (1.0, 0.0):  # Runge and Kutta's four stages.
            model(point, rate)
            for i in range(n):
                total[i] += weight * rate[i]
                point[i] = state[i] + ahead * dt * rate[i]
        for i in range(n):
            state[i] += dt / 6 * total[i]
    cost = 0.0
    for value in state:
        cost += value * value
    return cost
