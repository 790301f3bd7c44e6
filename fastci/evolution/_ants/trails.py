"""The pheromone update, for every kind of solution."""

import math
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, exp_clamped, load, log_normal, mask_bits, maximum, minimum, trailing_zeros
from fastci.evolution._ants.state import (
    BEST,
    EDGES,
    LEAST_LEVEL,
    LEAST_PHEROMONE,
    LIST_LANES,
    MOST_LEVEL,
    MOST_PHEROMONE,
    PATH,
    RECENT,
    Colony,
)

# These follow Stützle and Hoos, "MAX-MIN Ant System" (2000).
REPEAT_CHANCE = 0.05  # That an ant builds the best solution once the trails have converged.
RESTART_AFTER = 250  # Generations with no gain.


@helper
def _edge(colony: Colony, here: int, there: int) -> int:
    """Return the number of an edge, or -1 if it carries no pheromone."""
    if colony.rule.width:
        return here * colony.rule.width + there
    stop = at(colony.starts, here + 1)
    for first in range(at(colony.starts, here), stop, LIST_LANES):
        found = mask_bits(load(colony.targets, first, LIST_LANES) == there)
        if found:
            edge = first + trailing_zeros(found)
            return edge if edge < stop else -1
    return -1


@helper
def _clip(value: float, low: float, high: float) -> float:
    return minimum(maximum(value, low), high)


@helper
def _level(share: float, alpha: float) -> Any:
    level = share if alpha == 1 else exp_clamped(alpha * log_normal(share))
    return np.float32(_clip(level, LEAST_LEVEL, MOST_LEVEL))


@helper(inline=False)
def _lay(colony: Colony, row: int, amount: float, weigh: bool) -> float:
    """Deposit on a solution's edges, and return the most pheromone that one has then."""
    rule, solution, size, pheromone = colony.rule, colony.solutions[row], colony.sizes[row], colony.pheromone
    amount, top = min(amount, MOST_PHEROMONE), 0.0
    for step in range(rule.kind == PATH, size):
        here, there = at(solution, step - 1 if step else size - 1), at(solution, step)
        for _ in range(1 + rule.both_ways):
            edge = there if rule.kind == EDGES else _edge(colony, here, there)
            if edge >= 0:
                pheromone[edge] += amount
                top = maximum(pheromone[edge], top)
                if rule.restricted and row >= 0:  # An ant of this generation has used it.
                    colony.used[edge] = True
                if weigh:
                    level = _level(min(pheromone[edge], rule.high) / rule.top, rule.alpha)
                    colony.weights[edge] = level * colony.heuristic[edge]
            here, there = there, here
    return top


@helper(inline=False)
def _settle(colony: Colony, kept: float) -> None:
    """Keep a share of all pheromone, bring it within the bounds, and weigh the edges."""
    rule, pheromone, heuristic, weights = colony.rule, colony.pheromone, colony.heuristic, colony.weights
    low, high, alpha = rule.low, rule.high, rule.alpha
    rule.top = _clip(rule.top * kept, low, high)
    scale = 1 / rule.top
    if alpha == 1:
        for edge in range(len(pheromone)):
            pheromone[edge] = amount = _clip(pheromone[edge] * kept, low, high)
            weights[edge] = _level(amount * scale, 1.0) * heuristic[edge]
    else:
        for edge in range(len(pheromone)):
            pheromone[edge] = amount = _clip(pheromone[edge] * kept, low, high)
            weights[edge] = _level(amount * scale, alpha) * heuristic[edge]


@helper(inline=False)
def _fill(colony: Colony, amount: float) -> None:
    colony.rule.top = amount = _clip(amount, colony.rule.low, colony.rule.high)
    for edge in range(len(colony.pheromone)):
        colony.pheromone[edge] = amount


@helper(inline=False)
def _evaporate(colony: Colony) -> None:
    rule, pheromone, top = colony.rule, colony.pheromone, 0.0
    for edge in range(len(pheromone)):
        if not rule.restricted or colony.used[edge]:
            pheromone[edge] *= 1 - rule.evaporation
        top = maximum(pheromone[edge], top)
    rule.top = top


@helper
def _quality(rule: Any, cost: float) -> float:
    return min(rule.deposit / cost, MOST_PHEROMONE)


@helper
def _begin(colony: Colony, cost: float) -> None:
    """Take the scale of the pheromone from the first finite cost."""
    rule = colony.rule
    rule.begun = True
    if math.isnan(rule.deposit):
        rule.deposit = cost if cost > 0 else 1.0
    if not rule.marked:
        _fill(colony, len(colony.order) * _quality(rule, cost))


@helper
def _move_bounds(colony: Colony) -> None:
    rule, size = colony.rule, max(colony.sizes[BEST], 1)
    right = math.exp(math.log(REPEAT_CHANCE) / size)  # The chance that one step follows the best.
    choices = rule.choices or len(colony.pheromone) / size
    ratio = min((1 - right) / (right * max(choices, 1.0)), 0.5 / size)
    rule.high = _clip(_quality(rule, colony.costs[BEST]) / rule.evaporation, LEAST_PHEROMONE, MOST_PHEROMONE)
    rule.low = max(rule.high * ratio, LEAST_PHEROMONE)


@helper
def _leader(colony: Colony) -> int:
    """Return who deposits under MAX-MIN: the generation's best at first, and ever more often an older one."""
    rule, generation = colony.rule, colony.status.generation
    age = generation - rule.restarted
    period = 25 if age < 25 else 5 if age < 75 else 3 if age < 125 else 2 if age < 250 else 1
    if generation % period:
        return colony.order[0]
    return BEST if period == 1 and generation - rule.gained > 50 else RECENT


@kernel
def weigh_edges(colony: Colony) -> None:
    _settle(colony, 1.0)


@kernel
def deposit_at_once(colony: Colony, ant: int) -> None:
    """Let one ant deposit, so that the next sees it."""
    rule, cost = colony.rule, colony.costs[ant]
    if cost < math.inf:
        if not rule.begun:
            _begin(colony, cost)
        _lay(colony, ant, _quality(rule, cost), True)


@kernel
def update_trails(colony: Colony) -> None:
    """End a generation whose records have been kept."""
    rule, costs, ants = colony.rule, colony.costs, len(colony.order)
    if costs[BEST] == math.inf:
        return
    first = not rule.begun
    if first:
        _begin(colony, costs[BEST])
    if rule.max_min and not rule.bounded:
        _move_bounds(colony)
    if first and rule.max_min and not rule.marked:
        _fill(colony, rule.high)
    for ant in range(ants * rule.restricted):
        _lay(colony, ant, 0.0, False)
    # Evaporation usually waits for the pass that weighs; deposits that should follow it are made larger.
    waits = not rule.restricted and rule.evaporation < 1
    kept = 1 - rule.evaporation if waits else 1.0
    if not waits and not rule.book:
        _evaporate(colony)
    boost, top = 1.0 if rule.book else 1 / kept, rule.top
    turns = min(rule.ranked, ants) if rule.ranked >= 0 else 1 if rule.max_min else ants
    for turn in range(turns + (rule.elite > 0)):
        if turn == turns:
            row, times = BEST, rule.elite
        elif rule.ranked >= 0:
            row, times = colony.order[turn], rule.ranked - turn
        elif rule.max_min:
            row, times = _leader(colony), 1
        else:
            row, times = turn, not rule.book  # The book's ants have deposited, and only `top` is wanted.
        top = max(top, _lay(colony, row, times * boost * _quality(rule, costs[row]), False))
    rule.top = top
    if not waits and rule.book:
        _evaporate(colony)
    for edge in range(len(colony.used)):
        colony.used[edge] = False
    if rule.max_min and colony.status.generation - rule.gained > max(RESTART_AFTER, 5 / rule.evaporation):
        rule.restarted = rule.gained = colony.status.generation
        costs[RECENT], kept = math.inf, 1.0
        _fill(colony, rule.high)
    _settle(colony, kept)
