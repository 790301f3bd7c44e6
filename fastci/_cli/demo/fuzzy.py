"""A Mamdani controller for the cart and pole of Barto, Sutton and Anderson (1983)."""

import itertools
from typing import Any

import numpy as np

from fastci import plot
from fastci._cli.demo.case import Case
from fastci._core.typing import Floats
from fastci.fuzzy import System, Triangle, Variable

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, TIME_STEP = 9.8, 1.0, 0.1, 0.5, 0.02
LIMITS = {"angle": 0.3, "speed": 1.5, "force": 10.0}  # In radians, radians a second and newtons.
TERMS = ("nb", "nm", "ns", "zero", "ps", "pm", "pb")  # Negative big to positive big.
RULES = [(i, j, min(max(i + j - 3, 0), 6)) for i, j in itertools.product(range(7), repeat=2)]


def _variable(limit: float) -> Variable:
    peaks, width = np.linspace(-limit, limit, 7), limit / 3
    return Variable(
        (-limit, limit), {term: Triangle(p - width, p, p + width) for term, p in zip(TERMS, peaks)}
    )


def _force_by_definition(angle: float, speed: float) -> float:
    def degrees(x: float | Floats, name: str) -> Floats:
        return np.maximum(0, 1 - np.abs(np.subtract.outer(np.arange(-3, 4), 3 * x / LIMITS[name])))

    forces = np.linspace(-LIMITS["force"], LIMITS["force"], 6001)
    first, second, shapes = degrees(angle, "angle"), degrees(speed, "speed"), degrees(forces, "force")
    union = np.max([np.minimum(min(first[i], second[j]), shapes[k]) for i, j, k in RULES], axis=0)
    return float(np.trapezoid(union * forces) / np.trapezoid(union))


def _angles_after(seconds: float, system: System, states: Floats) -> Floats:
    (angle, speed), mass = states.T, CART_MASS + POLE_MASS
    for _ in range(round(seconds / TIME_STEP)):
        force, sin, cos = system.evaluate(np.column_stack([angle, speed]))[:, 0], np.sin(angle), np.cos(angle)
        push = (force + POLE_MASS * HALF_LENGTH * speed**2 * sin) / mass
        acceleration = (GRAVITY * sin - push * cos) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
        angle, speed = angle + TIME_STEP * speed, speed + TIME_STEP * acceleration
    return angle


def pole_balancing() -> Case:
    system = System(
        inputs={name: _variable(LIMITS[name]) for name in ("angle", "speed")},
        outputs={"force": _variable(LIMITS["force"])},
        rules=[
            f"if angle is {TERMS[i]} and speed is {TERMS[j]} then force is {TERMS[k]}" for i, j, k in RULES
        ],
    )
    states = np.random.default_rng(0).uniform(-1, 1, (200_000, 2)) * (0.2, 0.5)

    def judge(forces: Floats) -> tuple[bool, str]:
        error = np.abs(forces[:20, 0] - [_force_by_definition(*state) for state in states[:20]]).max()
        tilt = np.degrees(np.abs(_angles_after(3, system, states[:1000])).max())
        return bool(
            error < 1e-4 and tilt < 0.1
        ), f"after 3 s, 1000 falling poles all stand within {tilt:.1g} degrees"

    def draw(_: Floats, ax: Any) -> None:
        plot.control_surface(system, ax=ax).set_title(f"{len(RULES)} rules that balance a pole")

    task = f"push a cart to balance a pole, by {len(RULES)} rules, in {len(states):,} situations"
    return Case(task, len(states), "exact centroids", lambda: system.evaluate(states), judge, draw)
