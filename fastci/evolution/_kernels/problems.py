"""The built-in objectives. Each kernel has the parameters that `state.scoring` lists."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    convert,
    iota,
    load,
    load_first,
    part,
    popcount,
    splat,
    sum_lanes,
    where,
    zeros,
)
from fastci._core.typing import Array, Floats, Lanes
from fastci.evolution._kernels.genes import LANES, WIDE, by_precision, view

SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in reversed(range(10)))
SCHWEFEL_PEAK = 418.9828872724337  # The largest x sin(sqrt(x)) up to 500.


def by_rows(objective: Callable[..., float], dtype: type) -> Callable[..., None]:
    """Make a kernel from `objective(x, *arguments)`, which sees a row's cells as `dtype`."""

    @kernel
    def score(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
        rows, scores = view(genes, dtype)[start:stop], out[start:stop]
        for row in range(len(rows)):
            scores[row] = objective(rows[row], *arguments)

    return score


def _summed(term: Callable[[Lanes], Lanes]) -> Callable[[Array], Any]:
    """Make a helper that adds up a term of each gene. The term of 0 must be 0."""

    @helper(fuse=True)
    def total(x: Array) -> Any:
        sums, gene = zeros(x, LANES), 0
        while len(x) - gene > WIDE // 2:
            terms = term(load_first(x, gene, WIDE, len(x) - gene))
            sums += (part(terms, 0, LANES) + part(terms, 1, LANES)) + (
                part(terms, 2, LANES) + part(terms, 3, LANES)
            )
            gene += WIDE
        while gene < len(x):
            sums += term(load_first(x, gene, LANES, len(x) - gene))
            gene += LANES
        return sum_lanes(sums)

    return total


@helper
def _square(x: Lanes) -> Lanes:
    return x * x


@helper
def _ripple(x: Lanes) -> Lanes:
    """Return (1 - cos(2 pi x)) / 2 as sin(pi x) squared, which keeps its digits near the minima.

    The period is 1, so the argument reduces exactly, and for much less than in `math.sin`.
    """
    rounder = by_precision(x, 1.5 * 2.0**23, 1.5 * 2.0**52)
    rest = x - ((x + rounder) - rounder)
    series = splat(SINE[0], x)
    for coefficient in SINE[1:]:
        series = series * (rest * rest) + convert(coefficient, x)
    return _square(series * rest)


@helper
def _rastrigin_term(x: Lanes) -> Lanes:
    return x * x + convert(20, x) * _ripple(x)


@helper
def _schwefel_term(x: Lanes) -> Lanes:
    return x * math.sin(math.sqrt(abs(x)))


@helper
def griewank_factor(x: Lanes, number: Lanes) -> Lanes:
    return math.cos(x / math.sqrt(number))


@helper
def rosenbrock_term(x: Lanes, following: Lanes) -> Lanes:
    return convert(100, x) * _square(following - x * x) + _square(convert(1, x) - x)


# The GPU has loops of its own for the sums of these terms, and for the other helpers that walk in lanes.
SUMS = {term: _summed(term) for term in (_square, _ripple, _rastrigin_term, _schwefel_term)}
_sum_squares, _sum_ripples, _sum_rastrigin, _sum_schwefel = SUMS.values()


@helper
def _schwefel(x: Floats) -> float:
    return convert(SCHWEFEL_PEAK, x) * convert(len(x), x) - _sum_schwefel(x)


@helper
def _ackley(x: Floats) -> float:
    size = convert(len(x), x)
    funnel = math.expm1(convert(-0.2, x) * math.sqrt(_sum_squares(x) / size))
    ripples = math.expm1(convert(-2, x) * _sum_ripples(x) / size)
    return convert(0, x) - convert(20, x) * funnel - convert(math.e, x) * ripples


@helper
def griewank_product(x: Floats) -> float:
    products, product = splat(1.0, LANES), 1.0
    for gene in range(0, len(x), LANES):
        numbers = iota(np.float64, LANES) + convert(gene + 1, np.float64)
        products *= griewank_factor(load_first(x, gene, LANES, len(x) - gene), numbers)
    for lane in range(LANES):
        product *= products[lane]
    return product


@helper
def _griewank(x: Floats) -> float:
    return _sum_squares(x) / convert(4000, x) + (convert(1, x) - griewank_product(x))


@helper
def sum_rosenbrock(x: Floats) -> float:
    sums = zeros(x, LANES)
    for gene in range(0, len(x) - 1, LANES):
        left = len(x) - 1 - gene
        this, following = load_first(x, gene, LANES, left), load_first(x, gene + 1, LANES, left)
        sums += where(iota(np.int64, LANES) < left, rosenbrock_term(this, following), 0.0)
    return sum_lanes(sums)


@helper
def count_ones(cells: Array) -> int:
    whole = (len(cells) - 1) // LANES * LANES
    counts = popcount(load_first(cells, whole, LANES, len(cells) - whole))
    for column in range(0, whole, LANES):
        counts += popcount(load(cells, column, LANES))
    return sum_lanes(counts)


@helper
def _tour_length(tour: Array, distances: Floats) -> float:
    length, previous = 0.0, tour[-1]
    for city in tour:
        length += at(distances, previous * len(tour) + city)
        previous = city
    return length


@kernel(allocates=True)
def queens(start: int, stop: int, genes: Array, out: Floats, arguments: Any, points: Array) -> None:
    """Count the queens so far on each column and diagonal: a new queen attacks them all."""
    boards, size = view(genes, np.int64), genes.shape[1]
    lines = np.empty(5 * size, np.int64)
    for board in range(start, stop):
        lines[:], attacks = 0, 0
        for row in range(size):
            column = boards[board, row]
            for line in (column, size + row + column, 4 * size + row - column):
                attacks += lines[line]
                lines[line] += 1
        out[board] = attacks


_OF_REALS = _sum_squares, _sum_rastrigin, _schwefel, _ackley, _griewank, sum_rosenbrock
# The helper behind each kernel that has one for the GPU.
FORMULAS = {by_rows(formula, np.float64): formula for formula in _OF_REALS}
FORMULAS[by_rows(count_ones, np.uint64)] = count_ones
sphere, rastrigin, schwefel, ackley, griewank, rosenbrock, onemax = FORMULAS
tour_length = by_rows(_tour_length, np.int64)
