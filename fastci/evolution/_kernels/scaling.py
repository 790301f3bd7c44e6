"""Scaling: each kernel replaces costs, in place, by the negatives of their weights.

Costs that stand for NaN or an infinity stay as they are, and count in no statistic.
"""

import math

import numpy as np
from numba.core import types

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import put, where
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels.costs import HIGHEST
from fastci.evolution._kernels.genes import FLOATS, GENOME, ROWS, Genome

Crowd = tuple[Array, Genome, int]  # The candidates' genes, their genome, and the address of their distances.
CROWD = types.Tuple((ROWS, GENOME, types.int64))
SCALING = (FLOATS, FLOATS, types.int64, FLOATS, CROWD)  # costs, settings, generation, memory, crowd


@helper
def _is_finite(cost: float) -> bool:
    return abs(cost) < HIGHEST


@helper
def weighed(cost: float, weight: float) -> float:
    """Return the cost that stands for a weight, which is clipped at 0."""
    return where(_is_finite(cost), where(weight > 0, -weight, 0.0), cost)


@helper
def _extremes(costs: Floats) -> tuple[float, float]:
    least, worst = math.inf, -math.inf
    for cost in costs:
        if _is_finite(cost):
            least, worst = min(least, cost), max(worst, cost)
    return least, worst


@helper
def moments(costs: Floats) -> tuple[float, float]:
    """Return the mean and the deviation, which divides by n - 1."""
    least, worst = _extremes(costs)
    unit, total, squares, count = max(worst / 2 - least / 2, 1e-300), 0.0, 0.0, 0  # So nothing overflows.
    for cost in costs:
        if _is_finite(cost):
            total, count = total + (cost / 2 - least / 2) / unit, count + 1
    mean = total / count
    for cost in costs:
        if _is_finite(cost):
            squares += ((cost / 2 - least / 2) / unit - mean) ** 2
    return least + mean * unit + mean * unit, 2 * math.sqrt(squares / max(count - 1, 1)) * unit


@kernel
def linear(costs: Floats, settings: Floats, generation: int, memory: Floats, crowd: Crowd) -> None:
    """`memory` is a ring of the worst costs of the latest generations."""
    alpha, window = settings[0], int(settings[1])
    worst = memory[generation % window] = _extremes(costs)[1]
    for earlier in memory[:window]:
        worst = max(worst, earlier)
    top = max(worst, 0.0)
    for row in range(len(costs)):
        costs[row] = weighed(costs[row], alpha * (top - costs[row]) - (top - worst))


@kernel
def sigma(costs: Floats, settings: Floats, generation: int, memory: Floats, crowd: Crowd) -> None:
    mean, deviation = moments(costs)
    for row in range(len(costs)):
        costs[row] = weighed(costs[row], mean - costs[row] + settings[0] * deviation)


@helper
def exponent(settings: Floats, generation: int, variation: float) -> float:
    generations, target, beta1, beta2, alpha = settings[0], settings[1], settings[2], settings[3], settings[4]
    tangent = math.tan(min(generation, generations) / (generations + 1) * (math.pi / 2))
    return float((target / variation) ** beta1 * tangent ** (beta2 * (variation / target) ** alpha))


@kernel
def power(costs: Floats, settings: Floats, generation: int, memory: Floats, crowd: Crowd) -> None:
    (least, worst), (mean, deviation) = _extremes(costs), moments(costs)
    top = max(worst, 0.0) / 2
    variation = settings[5] if settings[5] > 0 else deviation / 2 / (top - mean / 2)
    k = exponent(settings, generation, variation)
    for row in range(len(costs)):
        share = (top - costs[row] / 2) / (top - least / 2)
        costs[row] = weighed(costs[row], 1.0 if costs[row] == least else share**k)


@kernel
def boltzmann(costs: Floats, settings: Floats, generation: int, memory: Floats, crowd: Crowd) -> None:
    first, last, generations = settings[0], settings[1], settings[2]
    temperature = last + (first - last) * max(generations - generation, 0.0) / max(generations - 1, 1.0)
    least = _extremes(costs)[0]
    for row in range(len(costs)):
        gap = least - costs[row]
        costs[row] = weighed(costs[row], 1.0 if gap == 0 else math.exp(gap / temperature))


@helper(reorder=True)
def _niche_count(distances: Floats, radius: float, alpha: float) -> float:
    """Return the sum of the shares. This uses up `distances`."""
    total, near = 0.0, 0
    if alpha == 1:
        for row in range(len(distances)):
            total += max(1 - distances[row] / radius, 0.0)
        return total
    for row in range(len(distances)):  # Most are far, and need no power.
        distance = distances[row]
        put(distances, near, distance)
        near += distance < radius
    for row in range(near):
        total += 1 - math.exp(alpha * math.log(distances[row] / radius))
    return total


@kernel(allocates=True)
def share_rows(start: int, stop: int, costs: Floats, settings: Floats, top: float, crowd: Crowd) -> None:
    """Divide some rows' weights, which are measured from the level `top`, by their niche counts."""
    genes, genome, measure = crowd
    distances = np.empty(len(costs))
    for row in range(start, stop):
        call(measure, genes[row], genes, genome, distances)
        count = max(_niche_count(distances, settings[0], settings[1]), 1.0)
        costs[row] = weighed(costs[row], (top - costs[row]) / count)


@helper
def level(costs: Floats) -> float:
    """Return the cost whose weight is 0."""
    return max(_extremes(costs)[1], 0.0)


@kernel(allocates=True)
def share(costs: Floats, settings: Floats, generation: int, memory: Floats, crowd: Crowd) -> None:
    share_rows(0, len(costs), costs, settings, level(costs), crowd)
