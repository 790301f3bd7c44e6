"""Selection by the expected value model, by given weights of ranks, and by tournaments with a wheel.

The kernels are used like those of `selection`.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import below
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.costs import sink
from fastci.evolution._kernels.scaling import moments, weighed
from fastci.evolution._kernels.selection import proportional_weight, raised_top, spin, universal
from fastci.random import bits, shuffle, uniform

SLACK = 1e-9  # Of one child: rounding must not turn an expected 2 into 1.999...


@helper
def _fill_weights(costs: Floats, weights: Floats) -> float:
    """Write the weights of the roulette wheel, of which the largest is 1, and return their sum."""
    least, top, total = math.inf, 0.0, 0.0
    for cost in costs:
        least, top = min(least, cost), max(top, raised_top(cost))
    for row in range(len(costs)):
        weights[row] = proportional_weight(costs[row], least, top)
        total += weights[row]
    return total


@helper
def _give_floors(costs: Floats, expected: Floats, seats: Floats, chosen: Ints) -> int:
    """Choose each row as often as the whole part of its expected count, and return how many that makes."""
    scale, filled = len(chosen) / _fill_weights(costs, expected), 0
    for row in range(len(costs)):
        expected[row] *= scale
        whole = min(int(expected[row] + SLACK), len(chosen) - filled)
        for place in range(filled, filled + whole):
            chosen[place] = row
        seats[row], filled = whole, filled + whole
    return filled


@kernel(allocates=True)
def remainder_roulette(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    wheel, seats, total = np.empty(len(costs)), np.empty(len(costs)), 0.0
    filled = _give_floors(costs, wheel, seats, chosen)
    for row in range(len(costs)):
        total += max(wheel[row] - seats[row], 0.0)
        wheel[row] = total
    for place in range(filled, len(chosen)):
        chosen[place] = spin(wheel, uniform(key, place + 1) * total)
    shuffle(bits(key, 0), chosen)


@helper
def _claim(expected: float, seats: float, by_quotient: bool) -> float:
    return expected / (seats + 1) if by_quotient else expected - seats


@kernel(allocates=True)
def apportion(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    """Give each further seat to the largest remainder, or with the setting 1 to the largest quotient."""
    expected, seats, claims = np.empty(len(costs)), np.empty(len(costs)), np.empty(len(costs))
    filled, by_quotient = _give_floors(costs, expected, seats, chosen), settings[0] > 0
    heap = np.empty(len(costs), np.int64)
    for row in range(len(costs)):
        heap[row], claims[row] = row, _claim(expected[row], seats[row], by_quotient)
    shuffle(bits(key, 1), heap)  # So that ties are broken at random.
    for place in range(len(heap) // 2, -1, -1):
        sink(heap, place, heap[place], claims)
    for place in range(filled, len(chosen)):
        row = chosen[place] = heap[0]
        seats[row] += 1
        claims[row] = _claim(expected[row], seats[row], by_quotient)
        sink(heap, 0, row, claims)
    shuffle(bits(key, 0), chosen)


@kernel(allocates=True)
def mean_sigma(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    (mean, deviation), counts = moments(costs), np.empty(len(costs))
    for row in range(len(costs)):
        gain = mean - costs[row]
        counts[row] = weighed(costs[row], 1.0 + (gain > deviation) - (gain < -deviation))
    universal(counts, chosen, settings, key)


@helper
def _set_leaf(tree: Floats, node: int, weight: float) -> None:
    tree[node] = weight
    while node > 1:
        node >>= 1
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel(allocates=True)
def decrement(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    """Spin a wheel that is a tree of sums. Once it is empty, those who were chosen get their weights back."""
    n, weights, tree = len(costs), np.empty(len(costs)), np.empty(2 * len(costs))
    total = _fill_weights(costs, weights)
    cut = 1 / settings[0] if settings[0] > 0 else total / len(chosen)
    for node in range(2 * n - 1, 0, -1):
        tree[node] = weights[node - n] if node >= n else tree[2 * node] + tree[2 * node + 1]
    since = 0
    for place in range(len(chosen)):
        if tree[1] == 0:
            for row in chosen[since:place]:
                _set_leaf(tree, n + row, weights[row])
            since = place
        node, marker = 1, uniform(key, place + 1) * tree[1]
        while node < n:
            right = (marker >= tree[2 * node]) & (tree[2 * node + 1] > 0)
            node, marker = 2 * node + right, marker - right * tree[2 * node]
        chosen[place], left = node - n, tree[node] - cut
        _set_leaf(tree, node, left if left > SLACK * cut else 0.0)
    shuffle(bits(key, 0), chosen)


@kernel(allocates=True)
def roulette_tournament(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
    """Each entrant takes the lead with the chance of its share of the weights so far."""
    n, size, replace = len(costs), int(settings[0]), settings[1] > 0
    weights, order = np.empty(n), np.empty(n, np.int64)
    _fill_weights(costs, weights)
    for row in range(n):
        order[row] = row
    for i in range(len(chosen)):
        stream, total = bits(key, i), 0.0
        for place in range(size):
            if replace:
                entrant = np.int64(below(bits(stream, 2 * place), n))
            else:
                other = place + np.int64(below(bits(stream, 2 * place), n - place))
                entrant = order[other]
                order[other], order[place] = order[place], entrant
            total += weights[entrant]
            leads = uniform(stream, 2 * place + 1) * total < weights[entrant]
            if place == 0 or leads or (total == 0 and costs[entrant] < costs[chosen[i]]):
                chosen[i] = entrant


@kernel(allocates=True)
def _weigh_ranks(costs: Floats, table: Floats, out: Floats) -> None:
    """Write the negative of each row's weight. Ranks beyond the table have none, and ties share theirs."""
    order, start, total = np.argsort(costs, kind="mergesort"), 0, 0.0
    for stop in range(1, len(costs) + 1):
        total += table[stop - 1] if stop <= len(table) else 0.0
        if stop == len(costs) or costs[order[stop]] != costs[order[start]]:
            for place in range(start, stop):
                out[order[place]] = -total / (stop - start)
            start, total = stop, 0.0


@functools.cache
def over_ranks(sample: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel whose settings are two for `sample`, the length of the table, and the table."""

    @kernel(allocates=True)
    def select(costs: Floats, chosen: Ints, settings: Floats, key: Word) -> None:
        weights = np.empty(len(costs))
        _weigh_ranks(costs, settings[3 : 3 + int(settings[2])], weights)
        sample(weights, chosen, settings, key)

    return select
