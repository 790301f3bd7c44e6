"""The problems of the Walking Fish Group (Huband, Hingston, Barone and While, 2006).

The genes, scaled to [0, 1], are changed in place. The first `k` are then reduced in groups to a position on
the front, and the others to a distance from it. A shape turns the position into values.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels.genes import clipped, view

OPTIMUM = 0.35


@helper
def _unit(y: float) -> float:
    return clipped(y, 0.0, 1.0)


@helper
def _shift(y: Floats) -> None:
    for i in range(len(y)):
        y[i] = _unit(abs(y[i] - OPTIMUM) / (OPTIMUM if y[i] <= OPTIMUM else 1 - OPTIMUM))


@helper
def _deceive(y: Floats) -> None:
    """A basin of half-width 0.001 holds the optimum, and slopes lead away from it to 0.05."""
    for i in range(len(y)):
        gap, side = abs(y[i] - OPTIMUM), OPTIMUM if y[i] <= OPTIMUM else 1 - OPTIMUM
        y[i] = _unit(gap / 0.001 if gap < 0.001 else 1 - 0.95 * (gap - 0.001) / (side - 0.001))


@helper
def _ripple(y: Floats, hills: float) -> None:
    _shift(y)
    for i in range(len(y)):
        y[i] = _unit((1 + math.cos(61 * math.pi * (1 - y[i])) + hills * y[i] ** 2) / (hills + 2))


@helper
def _biased(y: float, mean: float) -> float:
    """Raise to a power of 0.02, 1 or 50 where the mean of other genes is 0, 0.5 or 1."""
    return y ** (0.02 + 1.96 * mean if mean <= 0.5 else 98 * mean - 48)


@helper
def _bias_by_later(y: Floats, count: int) -> None:
    later = 0.0
    for i in range(len(y) - 1, -1, -1):
        gene = y[i]
        if i < count:
            y[i] = _biased(gene, later / (len(y) - 1 - i))
        later += gene


# Each changes the genes, and returns how many are left.


@helper
def _flatten(y: Floats, k: int) -> int:
    _shift(y[k:])
    for i in range(k, len(y)):
        y[i] = _unit(min(0.8 * y[i] / 0.75, 0.8) + 0.2 * max(y[i] - 0.85, 0.0) / 0.15)
    for i in range(len(y)):
        y[i] = y[i] ** 0.02
    return len(y)


@helper
def _pair(y: Floats, k: int) -> int:
    _shift(y[k:])
    pairs = (len(y) - k) // 2
    for i in range(pairs):
        y[k + i] = _entangled(y, k + 2 * i, k + 2 * i + 2)
    return k + pairs


@helper
def _ripple_all(y: Floats, k: int) -> int:
    _ripple(y, 10.0)
    return len(y)


@helper
def _deceive_all(y: Floats, k: int) -> int:
    _deceive(y)
    return len(y)


@helper
def _shift_distance(y: Floats, k: int) -> int:
    _shift(y[k:])
    return len(y)


@helper
def _bias_position(y: Floats, k: int) -> int:
    _bias_by_later(y, k)
    return _shift_distance(y, k)


@helper
def _bias_distance(y: Floats, k: int) -> int:
    earlier = 0.0
    for i in range(len(y)):
        gene = y[i]
        if i >= k:
            y[i] = _biased(gene, earlier / i)
        earlier += gene
    return _shift_distance(y, k)


@helper
def _bias_all(y: Floats, k: int) -> int:
    _bias_by_later(y, len(y) - 1)
    _deceive(y[:k])
    _ripple(y[k:], 95.0)
    return len(y)


# Each reduces the genes from `start` to `stop` to one number.


@helper
def _plain(y: Floats, start: int, stop: int) -> float:
    total = 0.0
    for i in range(start, stop):
        total += y[i]
    return total / (stop - start)


@helper
def _weighted(y: Floats, start: int, stop: int) -> float:
    total = 0.0
    for i in range(start, stop):
        total += (i + 1) * y[i]
    return 2 * total / ((stop - start) * (start + stop + 1))


@helper
def _entangled(y: Floats, start: int, stop: int) -> float:
    total, half = 0.0, (stop - start + 1) // 2
    for i in range(start, stop):
        total += y[i]
        for j in range(start, i):
            total += 2 * abs(y[i] - y[j])
    return total / (half * (1 + 2 * (stop - start - half)))


# Each takes one number of the position. It returns the factor of its own objective, and of the earlier ones.


@helper
def _concave(x: float, group: int, distance: float) -> tuple[float, float]:
    return math.cos(math.pi / 2 * x), math.sin(math.pi / 2 * x)


@helper
def _convex(x: float) -> tuple[float, float]:
    return 1 - math.sin(math.pi / 2 * x), 1 - math.cos(math.pi / 2 * x)


@helper
def _wavy(x: float, group: int, distance: float) -> tuple[float, float]:
    own, earlier = _convex(x)
    return own if group else 1 - x + math.sin(10 * math.pi * x) / (10 * math.pi), earlier


@helper
def _broken(x: float, group: int, distance: float) -> tuple[float, float]:
    own, earlier = _convex(x)
    return own if group else 1 - x * math.cos(5 * math.pi * x) ** 2, earlier


@helper
def _line(x: float, group: int, distance: float) -> tuple[float, float]:
    x = distance * (x - 0.5) + 0.5 if group else x
    return 1 - x, x


def _problem(change: Callable[..., int], reduce: Callable[..., float], shape: Callable[..., Any]) -> Any:
    @kernel(allocates=True)
    def score(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
        x, y, k = view(genes, np.float64), np.empty(genes.shape[1]), arguments[0]
        count = len(out) // len(genes)
        each = k // (count - 1)
        for row in range(start, stop):
            for i in range(len(y)):
                y[i] = x[row, i] / (2 * i + 2)
            distance, rest = _unit(reduce(y, k, change(y, k))), 1.0
            for group in range(count - 1):
                own, earlier = shape(_unit(reduce(y, group * each, (group + 1) * each)), group, distance)
                out[(row + 1) * count - 1 - group] = distance + 2 * (count - group) * rest * own
                rest *= earlier
            out[row * count] = distance + 2 * rest

    return score


PROBLEMS = (
    _problem(_flatten, _weighted, _wavy),
    _problem(_pair, _plain, _broken),
    _problem(_pair, _plain, _line),
    _problem(_ripple_all, _plain, _concave),
    _problem(_deceive_all, _plain, _concave),
    _problem(_shift_distance, _entangled, _concave),
    _problem(_bias_position, _plain, _concave),
    _problem(_bias_distance, _plain, _concave),
    _problem(_bias_all, _entangled, _concave),
)
