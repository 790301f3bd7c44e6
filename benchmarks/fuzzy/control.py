"""A closed loop: the table of 49 rules steers 100 carts for 1,000 steps."""

from benchmarks.fuzzy.inference import Controller
from benchmarks.workload import Workload


def cart(state, action):
    state[1] += 0.02 * action[0]
    state[0] += 0.02 * state[1]
    return state[0] ** 2


def prepare(scale=1.0):
    import fastci
    from fastci.fuzzy.control import Plant, simulate

    controller = Controller(2, 7)
    system, plant = controller.system(), Plant(fastci.jit(cart), controller.rows(max(100 * scale, 1)), 1000)
    return lambda: simulate(system, plant, record=False).cost


WORKLOADS = (Workload("closed-loop", prepare),)
