"""Evolve a fuzzy controller that balances an inverted pendulum on a cart, and keeps the cart near the middle.

    python pendulum.py

The search starts from one rule that does nothing. It finds a rule table's conclusions, and then tunes them
with the sets. Evolving both from the start ends at a poor controller for some seeds.
"""

import argparse
import itertools
import math

import numpy as np

import fastci
from fastci.evolution import CMAES
from fastci.fuzzy import Constant, System, Triangle, Variable
from fastci.fuzzy.control import Plant, simulate
from fastci.hybrid import evolve_system

GRAVITY, CART, POLE, HALF_LENGTH = 9.81, 1.0, 0.1, 0.5  # In metres, kilograms and seconds.
DT, MAX_FORCE, MAX_ANGLE, TRACK = 0.02, 20.0, 0.6, 2.4
FARTHEST_START = 0.2, 0.3, 1.0, 0.3  # The angle, its rate, the place and the speed.


@fastci.jit
def cart_pole(state, action):
    """Advance by one step, and return its cost. The episode fails if the pole falls or the track ends."""
    angle, spin, place, speed = state[0], state[1], state[2], state[3]
    sin, cos = math.sin(angle), math.cos(angle)
    push = (action[0] + POLE * HALF_LENGTH * spin**2 * sin) / (CART + POLE)
    turning = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - POLE * cos**2 / (CART + POLE)))
    state[1] += DT * turning
    state[3] += DT * (push - POLE * HALF_LENGTH * turning * cos / (CART + POLE))
    state[0] += DT * state[1]
    state[2] += DT * state[3]
    if abs(state[0]) > MAX_ANGLE or abs(state[2]) > TRACK:
        return math.inf
    return DT * (10 * angle**2 + 0.1 * spin**2 + place**2 + 0.1 * speed**2)


def signs(limit):
    terms = {"negative": Triangle(-limit, -limit, limit), "positive": Triangle(-limit, limit, limit)}
    return Variable((-limit, limit), terms)


def idle_controller():
    inputs = {"angle": signs(MAX_ANGLE), "spin": signs(3), "place": signs(TRACK), "speed": signs(3)}
    force = Variable((-MAX_FORCE, MAX_FORCE), {"none": Constant(0)})
    rules = ["if angle is any then force is none"]
    return System(inputs, {"force": force}, rules, conjunction="product", defuzzifier="weighted_average")


def plant(shares, seconds):
    """Return the episodes whose starts are these shares of `FARTHEST_START`."""
    return Plant(cart_pole, np.multiply(shares, FARTHEST_START), n_steps=round(seconds / DT))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--evaluations", type=int, default=2500, help="in each of the two searches")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", metavar="FILE", help="where to keep the controller, for fastci.load")
    options = parser.parse_args()
    corners = plant(list(itertools.product((-1, 1), repeat=4)), seconds=6)
    run = {"evaluations": options.evaluations, "seed": options.seed}
    coarse = evolve_system(idle_controller(), corners, CMAES(sigma=0.15), sets=None, rules="table", **run)
    result = evolve_system(coarse.system, corners, CMAES(sigma=0.03), sets="peaks", **run)
    forces = result.system.outputs["force"].terms.values()
    for rule, force in zip(result.system.rules, forces):
        print(f"{rule} = {force.value:.1f} N")
    print(f"cost {coarse.fun:.3f} with the given sets, and {result.fun:.3f} after tuning")
    others = plant(np.random.default_rng(0).uniform(-1, 1, (100, 4)), seconds=60)
    trial = simulate(result.system, others, record=False)
    print(f"balanced for a minute from {np.count_nonzero(~trial.failed)} of 100 new starts")
    if options.save:
        fastci.save(result.system, options.save)
