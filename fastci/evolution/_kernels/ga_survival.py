"""Survival: each kernel counts how often each parent and child is a member of the next generation.

`costs`, `counts` and the scratch `work` have the population first, then the children. `counts` starts as 0,
and ends with the population's size as its sum. Child i descends from the parents in its group of `chosen`.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.core import types

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import below
from fastci._core.lanes import at, put, stack_array, where
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._kernels.genes import FLOATS, INDICES
from fastci.evolution._kernels.scaling import CROWD, Crowd
from fastci.random import bits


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


@kernel
def crowding(
    costs: Floats, counts: Ints, work: Floats, chosen: Ints, sizes: Sizes, crowd: Crowd, key: Word
) -> None:
    """Each child in turn takes the place of the nearest member, and is copied there for those to come."""
    n, (genes, genome, measure) = sizes.population, crowd
    _count_best(costs[:n], counts, work, sizes.elite)
    distances, tenants = work[:n], costs[:n]  # The costs are of no more use. The elite's tenant is -1.
    for place in range(n):
        tenants[place], counts[place] = where(counts[place] > 0, -1, place), 1
    for child in range(n, len(costs)):
        call(measure, genes[child], genes, genome, distances)
        least = math.inf
        for place in range(n):
            least = min(least, where(tenants[place] < 0, math.inf, distances[place]))
        place = np.int64(below(bits(key, child), n))  # Of equally near ones, the first from here.
        while tenants[place] < 0 or distances[place] > least:
            place = where(place + 1 < n, place + 1, 0)
        counts[int(tenants[place])], counts[child], tenants[place] = 0, 1, child
        copy(genes[child], 0, genes[place], 0, genes.shape[1])
