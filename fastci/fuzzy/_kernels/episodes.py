"""The closed loop of a controller and a plant."""

import math
from typing import Any, NamedTuple

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.plants import Handle, advance

ERRORS = 3  # The error, and its first two derivatives.


class Wiring(NamedTuple):
    """What lies between the plant and the controller."""

    on_error: bool  # Whether the controller sees the error, rather than the state.
    incremental: bool  # Whether it gives the action's rate of change.
    dt: float
    setpoint: Floats  # (steps,) or (1,)
    disturbance: Floats  # (steps, actions) or (1, actions)
    low: Floats
    high: Floats


class Record(NamedTuple):
    """Each episode's results. `states` and `actions` have no episodes if they are not wanted."""

    final: Floats
    cost: Floats
    lengths: Ints
    states: Floats
    actions: Floats


@helper
def _copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@helper
def _decide(controller: Any, wiring: Wiring, t: int, state: Floats, memory: Floats, action: Floats) -> None:
    errors, held = memory[:ERRORS], memory[ERRORS:]
    if wiring.on_error:
        change = wiring.setpoint[min(t, len(wiring.setpoint) - 1)] - state[0]
        for order in range(ERRORS):
            errors[order], change = change, (change - errors[order]) / wiring.dt
    if controller is not None:
        controller((errors if wiring.on_error else state)[: controller.n_inputs], action)
    disturbance = wiring.disturbance[min(t, len(wiring.disturbance) - 1)]
    for j in range(len(action)):
        u = 0.0 if controller is None else action[j]
        if wiring.incremental:
            u = held[j] + wiring.dt * u
        held[j] = wiring.low[j] if u < wiring.low[j] else wiring.high[j] if u > wiring.high[j] else u
        action[j] = held[j] + disturbance[j]


@kernel
def run_episodes(
    first: int,
    last: int,
    start: int,
    stop: int,
    controller: Any,
    plant: Handle,
    wiring: Wiring,
    record: Record,
    memories: Floats,
    room: Floats,
) -> None:
    """Take the episodes `first:last` that have reached the step `start` on to `stop`."""
    size = record.final.shape[1]
    state, memory = room[:size], room[size : size + memories.shape[1]]
    action = room[size + len(memory) :]
    for episode in range(first, last):
        if record.lengths[episode] != start:
            continue
        _copy(record.final[episode], state)
        _copy(memories[episode], memory)
        total, t = record.cost[episode], start
        while t < stop:
            _decide(controller, wiring, t, state, memory, action)
            if len(record.states):
                _copy(action, record.actions[episode, t])
            cost = advance(plant, state, action)
            if len(record.states):
                _copy(state, record.states[episode, t + 1])
            if cost == math.inf:
                break
            total, t = total + cost, t + 1
        record.cost[episode], record.lengths[episode] = total, t
        _copy(state, record.final[episode])
        _copy(memory, memories[episode])
