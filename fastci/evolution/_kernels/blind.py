"""Searches that learn nothing from the values. The pool's two halves take turns to hold the candidates."""

from collections.abc import Callable

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.lanes import minimum, put
from fastci._core.typing import Array, Ints
from fastci.evolution._kernels.genes import Genome, view
from fastci.evolution._kernels.state import EXHAUSTED, Run
from fastci.random import key

NEXT, TOTAL, LEVELS = range(3)  # In `run.integers`. From LEVELS on, the number of values of each gene.


@helper
def _turn(run: Run, count: int) -> slice:
    """Make the candidates the population, and return the rows for so many new ones."""
    status = run.status
    status.population_start, status.population_stop = status.candidates_start, status.candidates_stop
    status.candidates_start = len(run.genes) // 2 - status.candidates_start
    status.candidates_stop = status.candidates_start + count
    return slice(status.candidates_start, status.candidates_stop)


@kernel
def random_step(run: Run) -> None:
    seed = np.int64(key(run.status.seed, 0, run.status.generation, 0))
    call(run.addresses[0], run.genes[_turn(run, len(run.genes) // 2)], run.genome, seed)


@kernel
def exhaustive_step(run: Run) -> None:
    first, total = run.integers[NEXT], run.integers[TOTAL]
    rows = run.genes[_turn(run, max(min(total - first, len(run.genes) // 2), 1))]
    call(run.addresses[0], rows, run.genome, min(first, total - 1), run.integers[LEVELS:])
    run.integers[NEXT] = min(first + len(rows), total)
    if min(first, run.status.evaluations) >= total:  # A small budget may have cut the start short.
        run.status.verdict = EXHAUSTED


# Each of these fills `genes` with the points from number `first` on.


def _by_digits(write: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel that counts, the last gene fastest. `write` sets one cell from its digit."""

    @kernel(allocates=True)
    def count(genes: Array, genome: Genome, first: int, levels: Ints) -> None:
        digits, width = np.empty_like(levels), genes.shape[1]
        for gene in range(genome.size - 1, -1, -1):
            first, digits[gene] = first // levels[gene], first % levels[gene]
            write(genes, gene, gene, genome, digits[gene], levels[gene])
        for row in range(1, len(genes)):
            copy(genes, (row - 1) * width, genes, row * width, width)
            for gene in range(genome.size - 1, -1, -1):
                digits[gene] = digits[gene] + 1 if digits[gene] + 1 < levels[gene] else 0
                write(genes, row * width + gene, gene, genome, digits[gene], levels[gene])
                if digits[gene]:
                    break

    return count


@helper
def _write_integer(genes: Array, cell: int, gene: int, genome: Genome, digit: int, levels: int) -> None:
    put(view(genes, np.int64), cell, view(genome.low, np.int64)[gene] + digit)


@helper
def _write_real(genes: Array, cell: int, gene: int, genome: Genome, digit: int, levels: int) -> None:
    """A whole gene has a spacing of exactly 1."""
    low, high = view(genome.low, np.float64)[gene], view(genome.high, np.float64)[gene]
    x = high if digit == levels - 1 else minimum(low + digit * ((high - low) / (levels - 1)), high)
    put(view(genes, np.float64), cell, x)


count_integers, count_reals = map(_by_digits, (_write_integer, _write_real))


@kernel
def count_bits(genes: Array, genome: Genome, first: int, levels: Ints) -> None:
    for row in range(len(genes)):
        genes[row, 0] = first + row


@kernel
def count_orders(genes: Array, genome: Genome, first: int, levels: Ints) -> None:
    """In the order of a dictionary."""
    x, size = view(genes, np.int64), genome.size
    # A digit in the factorial base counts the smaller genes to its right.
    for gene in range(size - 1, -1, -1):
        first, x[0, gene] = first // (size - gene), first % (size - gene)
        for later in range(gene + 1, size):
            x[0, later] += x[0, later] >= x[0, gene]
    for row in range(1, len(x)):
        before, pivot = x[row - 1], size - 2
        copy(genes, (row - 1) * size, genes, row * size, size)
        while pivot > 0 and before[pivot] > before[pivot + 1]:
            pivot -= 1
        swapped = False
        # The falling tail, reversed, gives its first greater gene to the pivot.
        for i in range(1, size - pivot):
            value = before[size - i]
            if not swapped and value > before[pivot]:
                x[row, pivot], value, swapped = value, before[pivot], True
            x[row, pivot + i] = value
