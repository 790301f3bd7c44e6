"""Built-in problems with several objectives. A formula reads the point `x`, and writes its values to `f`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import convert, popcount
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels.genes import ONE, view

Formula = Callable[..., None]


def by_rows(formula: Formula, dtype: type = np.float64) -> Formula:
    """Make a kernel from `formula(x, f)`, which sees a row's cells as `dtype`."""

    @kernel
    def score(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
        rows, count = view(genes, dtype), len(out) // len(genes)
        for row in range(start, stop):
            formula(rows[row], out[row * count : (row + 1) * count])

    return score


@helper(reorder=True)
def _mean(x: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total / len(x)


@helper(reorder=True)
def _squares(x: Floats, center: float) -> float:
    total = 0.0
    for i in range(len(x)):
        total += (x[i] - center) ** 2
    return total


@helper(reorder=True)
def _waves(x: Floats, center: float, frequency: float) -> float:
    total = 0.0
    for i in range(len(x)):
        total += 1 - math.cos(frequency * (x[i] - center))
    return total


@helper
def _schaffer(x: Floats, f: Floats) -> None:
    f[0], f[1] = x[0] ** 2, (x[0] - 2) ** 2


@helper
def _fonseca(x: Floats, f: Floats) -> None:
    center = 1 / math.sqrt(len(x))
    f[0], f[1] = -math.expm1(-_squares(x, center)), -math.expm1(-_squares(x, -center))


@helper(reorder=True)
def _kursawe(x: Floats, f: Floats) -> None:
    first, second = 0.0, 0.0
    for i in range(len(x) - 1):
        first -= 10 * math.exp(-0.2 * math.sqrt(x[i] ** 2 + x[i + 1] ** 2))
    for i in range(len(x)):
        second += abs(x[i]) ** 0.8 + 5 * math.sin(x[i] ** 3)
    f[0], f[1] = first, second


# Zitzler, Deb and Thiele (2000). The first gene places a point along the front, and g measures its distance.


@helper
def _zdt1(x: Floats, f: Floats) -> None:
    g = 1 + 9 * _mean(x[1:])
    f[0], f[1] = x[0], g - math.sqrt(x[0] * g)


@helper
def _zdt2(x: Floats, f: Floats) -> None:
    g = 1 + 9 * _mean(x[1:])
    f[0], f[1] = x[0], g - x[0] ** 2 / g


@helper
def _zdt3(x: Floats, f: Floats) -> None:
    _zdt1(x, f)
    f[1] -= x[0] * math.sin(10 * math.pi * x[0])


@helper
def _zdt4(x: Floats, f: Floats) -> None:
    g = 1 + _squares(x[1:], 0.0) + 10 * _waves(x[1:], 0.0, 4 * math.pi)
    f[0], f[1] = x[0], g - math.sqrt(x[0] * g)


@helper
def _zdt5(cells: Array, f: Floats) -> None:
    """It has 80 bits: 30 for the place, and ten deceptive groups of 5."""
    rest, g = (cells[0] >> np.uint64(30)) | (cells[1] << np.uint64(34)), 0
    for group in range(10):
        ones = convert(popcount((rest >> np.uint64(5 * group)) & np.uint64(31)), np.int64)
        g += 1 if ones == 5 else 2 + ones
    f[0] = 1 + convert(popcount(cells[0] & ((ONE << np.uint64(30)) - ONE)), np.int64)
    f[1] = g / f[0]


@helper
def _zdt6(x: Floats, f: Floats) -> None:
    g = 1 + 9 * math.sqrt(math.sqrt(_mean(x[1:])))
    f[0] = 1 - math.exp(-4 * x[0]) * math.sin(6 * math.pi * x[0]) ** 6
    f[1] = g - f[0] ** 2 / g


# Deb, Thiele, Laumanns and Zitzler (2005). With m objectives, the first m - 1 genes place a point.


@helper
def _rugged(x: Floats) -> float:
    return 100 * (_squares(x, 0.5) + _waves(x, 0.5, 20 * math.pi))


@helper
def _smooth(x: Floats) -> float:
    return _squares(x, 0.5)


@helper
def _flat(x: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] ** 0.1
    return total


@helper
def _even(x: float, gene: int, g: float) -> float:
    return x


@helper
def _biased(x: float, gene: int, g: float) -> float:
    return x**100


@helper
def _narrowing(x: float, gene: int, g: float) -> float:
    return (1 + 2 * g * x) / (2 + 2 * g) if gene else x


def _spherical(distance: Callable[..., float], place: Callable[..., float]) -> Formula:
    @helper
    def formula(x: Floats, f: Floats) -> None:
        last = len(f) - 1
        g = distance(x[last:])
        radius = 1 + g
        for gene in range(last):
            angle = math.pi / 2 * place(x[gene], gene, g)
            f[last - gene], radius = radius * math.sin(angle), radius * math.cos(angle)
        f[0] = radius

    return by_rows(formula)


@helper
def _dtlz1(x: Floats, f: Floats) -> None:
    last = len(f) - 1
    rest = (1 + _rugged(x[last:])) / 2
    for gene in range(last):
        f[last - gene], rest = rest * (1 - x[gene]), rest * x[gene]
    f[0] = rest


@helper
def _dtlz7(x: Floats, f: Floats) -> None:
    last = len(f) - 1
    height = len(f) * (2 + 9 * _mean(x[last:]))
    for gene in range(last):
        f[gene], height = x[gene], height - x[gene] * (1 + math.sin(3 * math.pi * x[gene]))
    f[last] = height


schaffer, fonseca, kursawe, dtlz1, dtlz7 = map(by_rows, (_schaffer, _fonseca, _kursawe, _dtlz1, _dtlz7))
zdt1, zdt2, zdt3, zdt4, zdt6 = map(by_rows, (_zdt1, _zdt2, _zdt3, _zdt4, _zdt6))
zdt5 = by_rows(_zdt5, np.uint64)
dtlz2, dtlz3, dtlz4 = _spherical(_smooth, _even), _spherical(_rugged, _even), _spherical(_smooth, _biased)
dtlz5, dtlz6 = _spherical(_smooth, _narrowing), _spherical(_flat, _narrowing)
