"""Survival: each kernel counts how often each parent and child is a member of the next generation.

`costs`, `counts` and the scratch `work` have the population first, then the children. `counts` starts as 0,
and ends with the population's size as its sum. Child i descends from the parents in its group of `chosen`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.core import types

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import below
from fastci._core.lanes import at, bitcast, convert, load, max_lane, maximum, put, splat, stack_array, where
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._kernels.genes import FLOATS, INDICES, WIDE
from fastci.evolution._kernels.scaling import CROWD, Crowd
from fastci.random import bits

INFINITE_BITS = 0x7FF << 52


class Sizes(NamedTuple):
    population: int
    elite: int
    group: int


# costs, counts, work, chosen, sizes, crowd, key
SURVIVAL = (FLOATS, INDICES, FLOATS, INDICES, types.NamedUniTuple(types.int64, 3, Sizes), CROWD, types.uint64)


@helper
def _smallest(values: Floats, work: Floats, rank: int) -> float:
    """Return the value at a place of the sorted order, by quickselect with no branch on the values."""
    while True:
        pivot, lower, not_higher = at(values, below(bits(len(values), rank), len(values))), 0, 0
        for i in range(len(values)):
            lower += values[i] < pivot
            not_higher += values[i] <= pivot
        if lower <= rank < not_higher:
            return float(pivot)
        sign, kept = where(rank < lower, 1.0, -1.0), 0
        for i in range(len(values)):
            value = values[i]
            put(work, kept, value)
            kept += sign * value < sign * pivot
        values, rank = work[:kept], where(rank < lower, rank, rank - not_higher)


@helper(inline=False)
def _count_best(costs: Floats, counts: Ints, work: Floats, wanted: int) -> None:
    """Add 1 to the counts of the best rows. Of equal ones the later win, so that children can drift."""
    if wanted == 0:
        return
    bar = math.inf if wanted == len(costs) else _smallest(costs, work, wanted - 1)
    for row in range(len(costs)):
        counts[row] += costs[row] < bar
        wanted -= costs[row] < bar
    row = len(costs)
    while wanted > 0:
        row -= 1
        put(counts, row, at(counts, row) + (at(costs, row) == bar))
        wanted -= at(costs, row) == bar


@kernel
def apart(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    """The best children take the places of the worst parents, but for the elite."""
    n = sizes.population
    entering = min(len(costs) - n, n - sizes.elite)
    _count_best(costs[:n], counts, work, n - entering)
    _count_best(costs[n:], counts[n:], work, entering)


@kernel
def single(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    """`apart` for one child."""
    worst, members = splat(-math.inf, WIDE), costs[: sizes.population]
    whole, highest = len(members) & -WIDE, -math.inf
    for row in range(0, whole, WIDE):
        worst = maximum(worst, load(members, row, WIDE))
    for cost in members[whole:]:
        highest = max(highest, cost)
    highest, leaving = max(highest, max_lane(worst)), len(members)
    for row in range(len(members)):
        counts[row], leaving = 1, min(leaving, where(members[row] == highest, row, len(members)))
    counts[leaving], counts[-1] = 0, 1


@kernel
def plus(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    n = sizes.population
    _count_best(costs[:n], counts, work, sizes.elite)
    for row in range(len(costs) * (sizes.elite > 0)):  # Only the elite may cost minus infinity.
        costs[row], counts[row] = where(counts[row] > 0, -math.inf, max(costs[row], -HIGHEST)), 0
    _count_best(costs, counts, work, n)


@kernel
def local(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    """The better half of each family survives. Parents win ties."""
    n, born = sizes.population, len(costs) - sizes.population
    _count_best(costs[:n], counts, work, sizes.elite)
    for first in range(0, born, sizes.group):
        k = min(sizes.group, born - first)
        for i in range(2 * k):
            row, ahead = chosen[first + i] if i < k else n + first + i - k, 0
            for j in range(k):
                parent, child = at(costs, chosen[first + j]), at(costs, n + first + j)
                ahead += (parent < costs[row]) | ((parent == costs[row]) & (j < i))
                ahead += (child < costs[row]) | ((child == costs[row]) & (k + j < i))
            counts[row] += ahead < k


@kernel
def paired(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    """The nearest parent and child of a family compete, and so do the other two. Parents win ties."""
    n, born, (genes, genome, measure) = sizes.population, len(costs) - sizes.population, crowd
    _count_best(costs[:n], counts, work, sizes.elite)
    apart = stack_array(np.float64, 4)
    for first in range(0, born, 2):
        crossed = False
        if first + 1 < born:
            for i in range(2):
                call(measure, genes[chosen[first + i]], genes[n + first :], genome, apart[2 * i : 2 * i + 2])
            crossed = min(apart[1], apart[2]) < min(apart[0], apart[3])
        for i in range(first, min(first + 2, born)):
            parent = chosen[i ^ crossed]
            counts[where(costs[n + i] < costs[parent], n + i, parent)] += 1


@helper
def _bits_of(distance: float) -> int:
    return int(bitcast(abs(distance), np.int64))


def _crowding(elitist: bool) -> Callable[..., None]:
    """Each child in turn takes the place of the nearest member, and is copied there for those to come."""

    @kernel
    def crowd_out(
        costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
    ) -> None:
        n, (genes, genome, measure) = sizes.population, crowd
        _count_best(costs[:n], counts, work, sizes.elite)
        distances, tenants = work[:n], counts[:n]
        for place in range(n):
            tenants[place] = where(counts[place] > 0, -1, place)  # The elite cannot be displaced.
        for child in range(n, len(costs)):
            call(measure, genes[child], genes, genome, distances)
            least = INFINITE_BITS
            for place in range(n):  # Distances have the order of their bits, whose minimum vectorises.
                least = min(least, where(tenants[place] < 0, INFINITE_BITS, _bits_of(distances[place])))
            place = convert(
                below(bits(key, child), n), np.int64
            )  # Of equally near ones, the first from here.
            while (at(tenants, place) < 0) | (_bits_of(at(distances, place)) > least):
                place = where(place + 1 < n, place + 1, 0)
            if not elitist or costs[child] < costs[tenants[place]]:
                tenants[place] = child
                copy(genes[child], 0, genes[place], 0, genes.shape[1])
        for place in range(n):
            tenant = tenants[place]
            counts[place] = 0
            counts[where(tenant < n, place, tenant)] = 1

    return crowd_out


crowding, elitist_crowding = _crowding(False), _crowding(True)
