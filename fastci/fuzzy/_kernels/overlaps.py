"""Comparing fuzzy inputs, the *facts*, with the sets that premises name.

As in `panels`, sets are evaluated by routines of the machine, on registers whose lanes run over x. A fact's
routine fills HEIGHT. A set's fills DEGREE, and then TOTAL with the t-norm of the two.
"""

from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, load, max_lane, maximum, minimum, stack_array, store, sum_lanes, where
from fastci._core.typing import Floats, Ints
from fastci.fuzzy._kernels.machine import run_routine
from fastci.fuzzy._kernels.panels import DEGREE, HEIGHT, NODES, TOTAL, Y

_EVENLY = np.linspace(0, 1, NODES)
_LAST, _WORK = NODES - 1, 4 * NODES
_ZOOMS = 400  # Each narrows a cell to a 15th or less, so these lead from the widest to one bit.


class Sets(NamedTuple):
    """A set's routine lies at its place in the code, and its sorted knots from its start to the next."""

    code: Ints
    places: Ints
    knots: Floats
    starts: Ints


@helper(inline=False)
def _scan(facts: Sets, fact: int, sets: Sets, term: int, low: float, high: float, work: Floats) -> float:
    """Fill the registers for even steps from `low` to `high`, and return the greatest t-norm."""
    steps = load(_EVENLY, 0, NODES)
    store(work, Y * NODES, where(steps == 1, high, minimum(low + (high - low) * steps, high)))
    run_routine(facts.code, facts.places[fact], work)
    run_routine(sets.code, sets.places[term], work)
    return max_lane(load(work, TOTAL * NODES, NODES))


@helper
def _ceiling(work: Floats, first: int, last: int) -> float:
    """Return what no t-norm exceeds between two nodes."""
    return minimum(
        maximum(at(work, HEIGHT * NODES + first), at(work, HEIGHT * NODES + last)),
        maximum(at(work, DEGREE * NODES + first), at(work, DEGREE * NODES + last)),
    )


@helper
def _opposed(work: Floats) -> bool:
    """Return whether one set rises and the other falls. Otherwise the t-norm is greatest at an end."""
    fact = at(work, HEIGHT * NODES + _LAST) - at(work, HEIGHT * NODES)
    term = at(work, DEGREE * NODES + _LAST) - at(work, DEGREE * NODES)
    return minimum(fact, term) < 0 < maximum(fact, term)


@helper
def _closer(work: Floats, top: float) -> tuple[float, float]:
    """Return the nodes round the greatest t-norm, or if all are 0, round the place where the sets cross."""
    best = 0
    for node in range(1, NODES):
        if top > 0:
            best = node if at(work, TOTAL * NODES + node) > at(work, TOTAL * NODES + best) else best
        elif node < _LAST and _ceiling(work, node, node + 1) > _ceiling(work, best, best + 1):
            best = node
    return at(work, Y * NODES + maximum(best - 1, 0)), at(work, Y * NODES + minimum(best + 1, _LAST))


@helper
def _overlap(facts: Sets, fact: int, sets: Sets, term: int, work: Floats) -> float:
    """Walk through the knots of both sets, between which both are monotone."""
    own, others = facts.starts[fact], sets.starts[term]
    highest, left = 0.0, np.inf
    while own < facts.starts[fact + 1] or others < sets.starts[term + 1]:
        mine = facts.knots[own] if own < facts.starts[fact + 1] else np.inf
        theirs = sets.knots[others] if others < sets.starts[term + 1] else np.inf
        right = minimum(mine, theirs)
        own, others = own + (mine == right), others + (theirs == right)
        highest = maximum(highest, _scan(facts, fact, sets, term, right, right, work))
        low, high = np.nextafter(left, np.inf), np.nextafter(right, -np.inf)  # A set may jump at a knot.
        for _ in range(_ZOOMS if low <= high else 0):
            top = _scan(facts, fact, sets, term, low, high, work)
            highest, width = maximum(highest, top), high - low
            low, high = _closer(work, top)
            if not (_ceiling(work, 0, _LAST) > highest and _opposed(work) and high - low < width):
                break
        left = right
    return highest


@kernel
def overlaps(start: int, stop: int, facts: Sets, sets: Sets, out: Floats) -> None:
    """Fill `out`, of shape (facts, sets), with the supremum of each pair's t-norm."""
    work = stack_array(np.float64, _WORK)
    for fact in range(start, stop):
        for term in range(len(sets.places)):
            out[fact, term] = _overlap(facts, fact, sets, term, work)


@kernel
def centers(
    start: int, stop: int, facts: Sets, low: float, high: float, nodes: Floats, weights: Floats, out: Floats
) -> None:
    """Fill `out` with each fact's centroid in a range, or if it has no area there, with its highest knot.

    `nodes` and `weights`, a multiple of `NODES`, integrate from 0 to 1.
    """
    work = stack_array(np.float64, _WORK)
    for fact in range(start, stop):
        area, moment, top, left, out[fact] = 0.0, 0.0, 0.0, low, low
        for knot in facts.knots[facts.starts[fact] : facts.starts[fact + 1]]:
            work[Y * NODES : (Y + 1) * NODES] = knot
            run_routine(facts.code, facts.places[fact], work)
            if work[HEIGHT * NODES] > top:
                top, out[fact] = work[HEIGHT * NODES], knot
            right = minimum(maximum(knot, low), high)
            for first in range(0, len(nodes) if right > left else 0, NODES):
                offsets = (right - left) * load(nodes, first, NODES)
                store(work, Y * NODES, left + offsets)
                run_routine(facts.code, facts.places[fact], work)
                parts = (right - left) * load(weights, first, NODES) * load(work, HEIGHT * NODES, NODES)
                area, moment = area + sum_lanes(parts), moment + sum_lanes(parts * (offsets + (left - low)))
            left = right
        if area > 0:
            out[fact] = low + moment / area
