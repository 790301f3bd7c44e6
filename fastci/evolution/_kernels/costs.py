"""Turning values and violations into one number a candidate, by which selection compares them."""

import math
import sys

from fastci._core.compiler import helper
from fastci._core.lanes import convert, minimum, where
from fastci._core.typing import Floats, Ints
from fastci.evolution._kernels.genes import by_precision

# The cost of an infinite value. That of NaN is infinity, so that it ranks last and costs are never NaN.
HIGHEST = sys.float_info.max
HIGHEST_SINGLE = (2 - 2.0**-23) * 2.0**127


@helper
def highest_cost(like: float) -> float:
    return by_precision(like, HIGHEST_SINGLE, HIGHEST)


@helper
def cost_of(value: float) -> float:
    return where(value == value, minimum(value, highest_cost(value)), convert(math.inf, value))


@helper
def fill_costs(values: Floats, violations: Floats, costs: Floats) -> None:
    """Write costs, of which the smaller is better. Those of feasible, finite values are the values."""
    infeasible = False
    for row in range(len(costs)):
        costs[row] = cost_of(values[row])
        infeasible |= violations[row] > 0
    if infeasible:
        _penalise(violations, costs)


@helper
def _penalise(violations: Floats, costs: Floats) -> None:
    """Put the infeasible behind the worst feasible candidate, in the order of violation (Deb, 2000)."""
    worst = -math.inf
    for row in range(len(costs)):
        if violations[row] == 0 and worst < costs[row] < HIGHEST:
            worst = costs[row]
    # Scaled and moved by an ulp or two, so that a large value does not swallow a small violation.
    scale = abs(worst) + 1
    floor, scale = (0.0, 1.0) if worst == -math.inf else (worst + scale * 2.0**-51, scale)
    for row in range(len(costs)):
        if violations[row] > 0 and costs[row] < math.inf:
            costs[row] = min(floor + scale * violations[row], HIGHEST)


@helper
def sink(heap: Ints, place: int, row: int, costs: Floats) -> None:
    """Put `row` at or below `place` in a heap that has its highest cost on top."""
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and costs[heap[child + 1]] > costs[heap[child]]:
            child += 1
        if costs[heap[child]] <= costs[row]:
            break
        heap[place], place = heap[child], child
    heap[place] = row


@helper
def find_best(costs: Floats, best: Ints) -> None:
    """Fill `best` with the rows of least cost, in no particular order."""
    if len(best) == 0:
        return
    for row in range(len(best) - 1, -1, -1):
        sink(best, row, row, costs)
    bar, rest = costs[best[0]], costs[len(best) :]
    for row in range(len(rest)):
        if rest[row] < bar:
            sink(best, 0, len(best) + row, costs)
            bar = costs[best[0]]
