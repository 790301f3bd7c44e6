"""Mutation that works gene by gene, in place.

A kernel's settings are the chance that a gene changes, and one parameter of the operator's own.
"""

import math
from collections.abc import Callable

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    bitcast,
    convert,
    exp_clamped,
    iota,
    log_normal,
    minimum,
    put,
    stack_array,
    store,
    where,
    zeros,
)
from fastci._core.typing import Array, Floats, Lanes, Word
from fastci.evolution._kernels.genes import ONE, WIDE, Genome, between, clipped, lane_bits, unit_as, view

FARTHEST = 2.0**60


@helper
def jump_scale(rate: float) -> float:
    return convert(-1, rate) / abs(math.log1p(-rate))


@helper
def jump(key: Word, counters: Lanes, scale: float) -> Lanes:
    """Draw the distance to the next mutated gene, which is geometric. `scale` is from `jump_scale`."""
    skipped = log_normal(unit_as(lane_bits(key, counters), scale)) * scale
    return 1 + convert(minimum(skipped, convert(FARTHEST, scale)), np.int64)


def by_jumps(draw: Callable[..., float], change: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel that jumps from one mutated gene to the next, and so draws nothing for the others.

    `draw(key, counters, parameter)` gives lanes of noise, and may use each counter and the next.
    `change(genes, row, gene, genome, noise)` applies it.
    """

    @kernel(fuse=True)
    def mutate(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
        jumps, noise = stack_array(np.int64, WIDE), stack_array(np.float64, WIDE)
        total, per_gene, parameter = len(genes) * genome.size, 1 / genome.size, settings[1]
        site, counters, scale = -1, 3 * iota(np.uint64, WIDE), jump_scale(settings[0])
        while True:
            store(jumps, 0, jump(key, counters, scale))
            store(noise, 0, draw(key, counters + 1, parameter))
            counters += 3 * WIDE
            for i in range(WIDE):
                site += jumps[i]
                if site >= total:
                    return
                row = int((site + 0.5) * per_gene)  # Quicker than a division, and exact below 2**50 genes.
                change(genes, row, site - row * genome.size, genome, noise[i])

    return mutate


@helper
def no_noise(key: Word, counters: Lanes, parameter: float) -> Lanes:
    return zeros(np.float64, counters)


@helper
def flat_noise(key: Word, counters: Lanes, parameter: float) -> Lanes:
    return unit_as(lane_bits(key, counters), parameter)


@helper(fuse=True)
def normal_noise(key: Word, counters: Lanes, scale: float) -> Lanes:
    """Box and Muller's method, in the type of `scale`."""
    radius = math.sqrt(convert(-2, scale) * log_normal(flat_noise(key, counters, scale)))
    return scale * (radius * math.cos(convert(math.pi, scale) * flat_noise(key, counters + 1, scale)))


@helper(fuse=True)
def polynomial_noise(key: Word, counters: Lanes, eta: float) -> Lanes:
    word, one = lane_bits(key, counters), convert(1, eta)
    length = one - exp_clamped(log_normal(unit_as(word, eta)) * (one / (eta + one)))
    return where((word & ONE) == ONE, length, -length)


@helper
def flipped(cell: Word, gene: int) -> Word:
    return cell ^ (ONE << np.uint64(gene & 63))


@helper(fuse=True)
def moved(x: float, low: float, high: float, noise: float) -> float:
    return clipped(x + noise * (high - low), low, high)


@helper
def flip(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    cell = row * genes.shape[1] + (gene >> 6)
    put(genes, cell, flipped(at(genes, cell), gene))


@helper
def real_bounds(genome: Genome, gene: int) -> tuple[float, float]:
    return bitcast(at(genome.low, gene), np.float64), bitcast(at(genome.high, gene), np.float64)


@helper
def _integer_bounds(genome: Genome, gene: int) -> tuple[int, int]:
    return bitcast(at(genome.low, gene), np.int64), bitcast(at(genome.high, gene), np.int64)


@helper(fuse=True)
def move_real(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    x, cell, (low, high) = view(genes, np.float64), row * genome.size + gene, real_bounds(genome, gene)
    put(x, cell, moved(at(x, cell), low, high, noise))


@helper(fuse=True)
def reset_real(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    low, high = real_bounds(genome, gene)
    put(view(genes, np.float64), row * genome.size + gene, between(low, high, noise))


@helper
def moved_whole(x: int, low: int, high: int, noise: float) -> int:
    length = max(int(minimum(abs(noise), 1.0) * (high - low) + 0.5), 1)
    return min(max(x + where(noise < 0, -length, length), low), high)


@helper
def another_whole(x: int, low: int, high: int, noise: float) -> int:
    other = low + int(noise * (high - low))
    return min(other + (other >= x), high)


@helper
def _move_integer(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    x, cell, (low, high) = view(genes, np.int64), row * genome.size + gene, _integer_bounds(genome, gene)
    put(x, cell, moved_whole(at(x, cell), low, high, noise))


@helper
def reset_integer(genes: Array, row: int, gene: int, genome: Genome, noise: float) -> None:
    x, cell, (low, high) = view(genes, np.int64), row * genome.size + gene, _integer_bounds(genome, gene)
    put(x, cell, another_whole(at(x, cell), low, high, noise))


flip_bits = by_jumps(no_noise, flip)
gaussian_reals, gaussian_integers = (by_jumps(normal_noise, move) for move in (move_real, _move_integer))
polynomial_reals = by_jumps(polynomial_noise, move_real)
reset_reals, reset_integers = (by_jumps(flat_noise, reset) for reset in (reset_real, reset_integer))
