"""Differential evolution's trials: a mutant from differences of members, crossed with its parent.

The rows of `x` are the population, then a trial for each member, then the archive if there is one.
"""

import math
from typing import Any

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.draws import HALF, below, unit
from fastci._core.lanes import any_lane, bitcast, iota, load_first, minimum, store_first, where
from fastci._core.typing import Floats, Ints, Lanes, Word
from fastci.evolution._kernels.genes import LANES, between, clipped, count_from, lane_bits
from fastci.random import bits

RAND1, BEST1, RAND2, BEST2, CURRENT_TO_BEST1, RAND_TO_BEST1 = range(6)
RANDOM, CLAMP, REFLECT, MIDPOINT = range(4)
MUTANT, EXPONENTIAL, BOUNDARY, ARCHIVED = range(4)  # The entries of a recipe.
BLOCK = 2 * LANES  # A word decides the crossover of two genes.


@helper
def _past(row: Any, taken: Any) -> int:
    return row + (row >= taken)


@helper
def _choose_rows(
    member: int, leader: int, population: int, recipe: Ints, first: Word, second: Word, third: Word
) -> tuple[int, int, int, int, int]:
    """Return the rows a to e of the mutant a + weight (b - c + d - e). Without a second pair, d is -1.

    Each random row is drawn as a place among those that are left, so that none has to be drawn again.
    """
    p0 = np.int64(below(first, population - 1))
    p1 = np.int64(below(first >> HALF, population - 2 + recipe[ARCHIVED]))
    p2 = np.int64(below(second, population - 3))
    r0, r1, r2 = _past(p0, member), _past(_past(p1, p0), member), _past(_past(_past(p2, p1), p0), member)
    kind = recipe[MUTANT]
    if kind == RAND1:
        return r0, r1, r2, -1, -1
    if kind == BEST1:
        return leader, r0, r1, -1, -1
    if kind == CURRENT_TO_BEST1:
        return member, leader, member, r0, r1 + population * (r1 >= population)
    if kind == RAND_TO_BEST1:
        return r0, leader, r0, r1, r2
    p3, p4 = np.int64(below(second >> HALF, population - 4)), np.int64(below(third, population - 5))
    r3 = _past(_past(_past(_past(p3, p2), p1), p0), member)
    if kind == BEST2:
        return leader, r0, r2, r1, r3
    return r0, r1, r3, r2, _past(_past(_past(_past(_past(p4, p3), p2), p1), p0), member)


@helper
def _run_length(word: Word, rate: float, size: int) -> int:
    """Return how many genes in a row exponential crossover takes: one, and each next with this chance."""
    return size if rate >= 1 else int(minimum(1 + math.log(unit(word)) / math.log(rate), float(size)))


@helper
def _brought_back(v: Lanes, parent: Lanes, low: Lanes, high: Lanes, how: int, stream: Word, gene: int) -> Any:
    """Return values within the bounds, to stand in for the lanes of `v` that are outside them or NaN."""
    if how == RANDOM:
        return between(low, high, unit(lane_bits(stream, count_from(gene, v))))
    edge = clipped(v, low, high)
    if how == REFLECT:
        edge += edge - v
    elif how == MIDPOINT:
        edge += (parent - edge) * 0.5
    return clipped(edge, low, high)


@kernel(fuse=True)
def breed(
    first: int, last: int, x: Floats, low: Floats, high: Floats, recipe: Ints, leaders: Ints,
    weights: Floats, rates: Floats, key: Word,
) -> None:  # fmt: skip
    """Write the trials of some members. `weights` and `rates` have an entry for each of the population.

    Where a strategy names the best member, a trial takes one of `leaders`.
    """
    population, size, exponential, how = len(weights), x.shape[1], recipe[EXPONENTIAL], recipe[BOUNDARY]
    for member in range(first, last):
        stream = bits(key, member)  # Its first five words are for the trial, and the rest for the genes.
        third, fourth = bits(stream, 2), bits(stream, 3)
        leader = int(leaders[below(third >> HALF, len(leaders))])
        a, b, c, d, e = _choose_rows(
            member, leader, population, recipe, bits(stream, 0), bits(stream, 1), third
        )
        # Both crossovers take a run of genes round the ring; the binomial takes one, and more by chance.
        weight, start, length = weights[member], np.uint32(below(fourth, size)), np.uint32(1)
        chance = np.uint32(rates[member] * 2.0**31)
        if exponential:
            length, chance = np.uint32(_run_length(bits(stream, 4), rates[member], size)), np.uint32(0)
        for gene in range(0, size, BLOCK):
            left = size - gene
            step = load_first(x, b * size + gene, BLOCK, left) - load_first(x, c * size + gene, BLOCK, left)
            if d >= 0:
                step += load_first(x, d * size + gene, BLOCK, left)
                step -= load_first(x, e * size + gene, BLOCK, left)
            draws = bitcast(lane_bits(stream, iota(np.uint64, LANES) + (5 + gene)), np.uint32)
            place = iota(np.uint32, BLOCK) + gene - start
            taken = ((draws >> 1) < chance) | (place < length) | (place + size < length)
            parent = load_first(x, member * size + gene, BLOCK, left)
            v = where(taken, load_first(x, a * size + gene, BLOCK, left) + weight * step, parent)
            lows, highs = load_first(low, gene, BLOCK, left), load_first(high, gene, BLOCK, left)
            outside = ~((v >= lows) & (v <= highs))
            if any_lane(outside):
                v = where(outside, _brought_back(v, parent, lows, highs, how, fourth, gene), v)
            store_first(x, (population + member) * size + gene, v, left)


@helper
def dither(weights: Floats, least: float, most: float, key: Word) -> None:
    """Draw one weight for all the members."""
    weight = between(least, most, unit(key))
    for member in range(len(weights)):
        weights[member] = weight
