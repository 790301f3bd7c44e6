"""Selection: each kernel fills `chosen` with rows, in a random order, favouring those of small cost."""

import math

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import HALF, below
from fastci._core.lanes import at, convert, put, stack_array, where
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.costs import highest_cost
from fastci.random import bits, shuffle, uniform

BATCH = 64


@helper
def two_entrants(key: Word, counter: int, rows: int) -> tuple[Word, Word]:
    """Draw for two tournaments that lie half a batch apart."""
    word = bits(key, counter)
    return below(word, rows), below(word >> HALF, rows)


@helper
def _draw_entrants(entrants: Ints, rows: int, key: Word, counter: int) -> None:
    for i in range(BATCH // 2):
        entrants[i], entrants[BATCH // 2 + i] = two_entrants(key, counter + i, rows)


@kernel
def tournament(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    """Play a batch of tournaments at a time, round by round, so that the draws vectorise."""
    entrants, winners = stack_array(np.int64, BATCH), stack_array(np.int64, BATCH)
    lowest, size = stack_array(np.float64, BATCH), int(settings[0])
    for start in range(0, len(chosen), BATCH):
        batch = chosen[start : start + BATCH]
        _draw_entrants(winners, len(costs), key, start * size)
        for i in range(len(batch)):
            lowest[i] = at(costs, winners[i])
        for round_ in range(1, size):
            _draw_entrants(entrants, len(costs), key, start * size + round_ * BATCH)
            for i in range(len(batch)):
                cost = at(costs, entrants[i])
                wins = cost < lowest[i]
                winners[i], lowest[i] = where(wins, entrants[i], winners[i]), where(wins, cost, lowest[i])
        for i in range(len(batch)):
            batch[i] = winners[i]


@kernel(allocates=True)
def distinct_tournament(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    """Draw each tournament's entrants by the first steps of a shuffle."""
    order, size = np.arange(len(costs)), int(settings[0])
    for i in range(len(chosen)):
        winner, lowest = 0, math.inf
        for place in range(size):
            other = place + np.int64(below(bits(key, i * size + place), len(costs) - place))
            entrant = at(order, other)
            put(order, other, order[place])
            order[place] = entrant
            wins = (place == 0) | (at(costs, entrant) < lowest)
            winner, lowest = where(wins, entrant, winner), where(wins, at(costs, entrant), lowest)
        chosen[i] = winner


@helper
def raised_top(cost: float) -> float:
    """Return how high a cost lifts the level from which weights are measured, which is at least 0."""
    zero = convert(0, cost)
    return cost if zero < cost < highest_cost(cost) else zero


@helper
def proportional_weight(cost: float, least: float, top: float) -> float:
    """Return how far a cost lies below `top`, as a share of how far the least does."""
    span = top / 2 - least / 2  # In halves, which cannot overflow.
    if not 0 < span < math.inf:  # All weights are 0, or some are infinite.
        return 1.0 if cost == least else 0.0
    return (top / 2 - cost / 2) / span if cost < highest_cost(cost) else 0.0


@helper
def rank_weight(start: int, stop: int, rows: int, pressure: float) -> float:
    """Return the weight of those who tie for the ranks `start` to `stop`."""
    return max(pressure - (pressure - 1) / max(rows - 1, 1) * (start + stop - 1), 0.0)


@helper
def proportional_wheel(costs: Floats, wheel: Floats) -> None:
    """Write running sums of how far each cost lies below 0, or below the worst if that is positive."""
    least, top = math.inf, 0.0
    for cost in costs:
        least, top = min(least, cost), max(top, raised_top(cost))
    total = 0.0
    for row in range(len(costs)):
        total += proportional_weight(costs[row], least, top)
        wheel[row] = total


@helper(allocates=True)
def _rank_wheel(costs: Floats, pressure: float, wheel: Floats) -> None:
    """Write running sums of weights that fall evenly from `pressure` to 2 - `pressure`; ties share."""
    order, start = np.argsort(costs, kind="mergesort"), 0
    for stop in range(1, len(costs) + 1):
        if stop == len(costs) or costs[order[stop]] != costs[order[start]]:
            for place in range(start, stop):
                wheel[order[place]] = rank_weight(start, stop, len(costs), pressure)
            start = stop
    for row in range(1, len(wheel)):
        wheel[row] += wheel[row - 1]


@helper
def spin(wheel: Floats, marker: float) -> int:
    """Return the first row whose running sum exceeds `marker`, by bisection without branches."""
    row, length = 0, len(wheel)
    while length > 1:
        half = length >> 1
        row, length = row + half * (at(wheel, row + half - 1) <= marker), length - half
    return row


@helper
def read_markers(wheel: Floats, offset: float, chosen: Ints) -> None:
    """Choose the rows at evenly spaced markers, the first of them `offset` of a space from the start."""
    row, total = 0, wheel[-1]
    for i in range(len(chosen)):
        marker = (offset + i) / len(chosen) * total
        while wheel[row] <= marker and wheel[row] < total:
            row += 1
        chosen[i] = row


@kernel(allocates=True)
def roulette(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    wheel = np.empty(len(costs))
    proportional_wheel(costs, wheel)
    for i in range(len(chosen)):
        chosen[i] = spin(wheel, uniform(key, i) * wheel[-1])


@helper
def _sample_universally(wheel: Floats, chosen: Ints, key: Word) -> None:
    read_markers(wheel, uniform(key, 0), chosen)
    shuffle(bits(key, 1), chosen)  # Neighbors mate, and the markers leave copies side by side.


@kernel(allocates=True)
def universal(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    wheel = np.empty(len(costs))
    proportional_wheel(costs, wheel)
    _sample_universally(wheel, chosen, key)


@kernel(allocates=True)
def rank(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    wheel = np.empty(len(costs))
    _rank_wheel(costs, settings[0], wheel)
    _sample_universally(wheel, chosen, key)
