"""Keeping a colony's best solutions and its history, and deciding when it stops."""

import math

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array
from fastci.evolution._ants.state import BEST, RECENT, Colony
from fastci.evolution._kernels.loop import decide_stop


@helper
def _keep(colony: Colony, ant: int, row: int) -> None:
    source, out = colony.solutions[ant], colony.solutions[row]
    for step in range(colony.sizes[ant]):
        out[step] = source[step]
    colony.sizes[row], colony.costs[row] = colony.sizes[ant], colony.costs[ant]


@kernel
def keep_records(colony: Colony, history: Array) -> None:
    """Count a generation whose ants have all come back. `history` must have room for it."""
    status, rule, costs, ants = colony.status, colony.rule, colony.costs, len(colony.order)
    winner, total = 0, 0.0
    for ant in range(ants):
        winner = ant if costs[ant] < costs[winner] else winner
        total += costs[ant] if costs[ant] < rule.penalty else math.inf
    colony.order[0] = winner
    status.generation += 1
    status.evaluations += ants
    if costs[winner] < costs[RECENT]:
        _keep(colony, winner, RECENT)
        rule.gained = status.generation
    if costs[winner] < costs[BEST] or status.generation == 1:
        _keep(colony, winner, BEST)
    best = costs[BEST]
    status.best_value = best if best < rule.penalty else math.inf
    status.best_violation = best // rule.penalty if best < math.inf else 1.0
    entry = history[status.generation - 1]
    entry.nfev, entry.best, entry.average = status.evaluations, status.best_value, total / ants
    decide_stop(status)
