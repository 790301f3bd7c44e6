"""Operators on a mixed space, whose whole genes are floats too."""

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, put
from fastci._core.typing import Array, Floats, Word
from fastci.evolution._kernels import mutation
from fastci.evolution._kernels.genes import Genome, round_whole, view
from fastci.evolution._kernels.mutation import another_whole, moved_whole, real_bounds
from fastci.evolution._kernels.subsets import by_count


@helper
def is_whole(genome: Genome, gene: int) -> bool:
    place, length = 0, len(genome.whole)
    while length > 1:
        half = length >> 1
        place, length = place + half * (at(genome.whole, place + half) <= gene), length - half
    return length > 0 and at(genome.whole, place) == gene


@helper
def _move(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    """A whole gene moves by at least 1, and turns round if it is at the bound."""
    if is_whole(genome, gene):
        x, cell, (low, high) = view(genes, np.float64), row * genome.size + gene, real_bounds(genome, gene)
        old = at(x, cell)
        noise = 1e-300 + abs(noise) if old == low else -1e-300 - abs(noise) if old == high else noise
        put(x, cell, moved_whole(int(np.rint(old)), int(low), int(high), noise))
    else:
        mutation.move_real(genes, row, gene, genome, noise)


@helper
def _reset(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    if is_whole(genome, gene):
        x, cell, (low, high) = view(genes, np.float64), row * genome.size + gene, real_bounds(genome, gene)
        put(x, cell, another_whole(int(np.rint(at(x, cell))), int(low), int(high), noise))
    else:
        mutation.reset_real(genes, row, gene, genome, noise)


@kernel
def rounding(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
    round_whole(genes, genome, key)


gaussian, polynomial = (
    mutation.by_jumps(draw, _move) for draw in (mutation.normal_noise, mutation.polynomial_noise)
)
reset, reset_some = mutation.by_jumps(mutation.flat_noise, _reset), by_count(_reset)
