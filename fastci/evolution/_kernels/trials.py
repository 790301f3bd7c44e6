"""Differential evolution's trials: a mutant from differences of members, crossed with its parent.

The rows of `x` are the population, then a trial for each member, then the archive if there is one.
"""

import math
from typing import Any

import numpy as np

from fastci._core.compiler import helper
from fastci._core.draws import GAMMA, HALF, below, mix, unit
from fastci._core.lanes import (
    any_lane,
    at,
    bitcast,
    convert,
    iota,
    load_first,
    minimum,
    put,
    splat,
    stack_array,
    store,
    store_first,
    where,
)
from fastci._core.typing import Array, Floats, Ints, Lanes, Word
from fastci.evolution._kernels.genes import LANES, between, clipped, count_from, lane_bits
from fastci.random import bits

RAND1, BEST1, RAND2, BEST2, CURRENT_TO_BEST1, RAND_TO_BEST1 = range(6)
RANDOM, CLAMP, REFLECT, MIDPOINT = range(4)
MUTANT, EXPONENTIAL, BOUNDARY, ARCHIVED = range(4)  # The entries of a recipe.
BLOCK = 2 * LANES  # A word decides the crossover of two genes.
BATCH = 2 * LANES  # The members whose choices are drawn together.
PLANS = 8 * BATCH  # For each of them, five rows, the first gene to cross, and two keys.


@helper
def _past(row: Lanes, taken: Lanes) -> Lanes:
    return where(row >= taken, row + 1, row)


@helper
def _word(streams: Lanes, counter: int) -> Lanes:
    """Return `fastci.random.bits` of each stream."""
    return mix(streams + GAMMA * np.uint64(counter + 1))


@helper
def _plan(top: int, population: int, size: int, recipe: Ints, leaders: Ints, key: Word, plans: Array) -> bool:
    """Choose for a batch of members the rows a to e of the mutant a + weight (b - c + d - e).

    Each random row is drawn as a place among those that are left, so that none has to be drawn again. Return
    whether there are d and e.
    """
    member, kind = iota(np.uint64, BATCH) + top, recipe[MUTANT]
    streams = lane_bits(key, member)  # The first five words are for the trial, and the rest for the genes.
    first, second, third, fourth = _word(streams, 0), _word(streams, 1), _word(streams, 2), _word(streams, 3)
    p0, p1 = below(first, population - 1), below(first >> HALF, population - 2 + recipe[ARCHIVED])
    p2, p3 = below(second, population - 3), below(second >> HALF, population - 4)
    a, b, c = _past(p0, member), _past(_past(p1, p0), member), _past(_past(_past(p2, p1), p0), member)
    d = e = a
    if kind != RAND1:
        leader = splat(at(leaders, 0), a)
        if len(leaders) > 1:
            leader = convert(at(leaders, below(third >> HALF, len(leaders))), a)
        r3 = _past(_past(_past(_past(p3, p2), p1), p0), member)
        if kind == BEST1:
            a, b, c = leader, a, b
        elif kind == CURRENT_TO_BEST1:
            a, b, c, d, e = member, leader, member, a, where(b >= population, b + population, b)
        elif kind == RAND_TO_BEST1:
            b, c, d, e = leader, a, b, c
        elif kind == BEST2:
            a, b, d, e = leader, a, b, r3
        else:
            c, d = r3, c
            e = _past(_past(_past(_past(_past(below(third, population - 5), p3), p2), p1), p0), member)
    for part, lanes in enumerate((a, b, c, d, e)):
        store(plans, part * BATCH, lanes * size)
    store(plans, 5 * BATCH, below(fourth, size))
    store(plans, 6 * BATCH, streams)
    store(plans, 7 * BATCH, fourth)
    return kind != RAND1 and kind != BEST1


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


@helper
def _outside(v: Lanes, low: Floats, high: Floats, gene: int, left: int) -> Lanes:
    return ~((v >= load_first(low, gene, BLOCK, left)) & (v <= load_first(high, gene, BLOCK, left)))


@helper(fuse=True)
def _mend(x: Floats, member: int, trial: int, low: Floats, high: Floats, how: int, stream: Word) -> None:
    size = x.shape[1]
    for gene in range(0, size, BLOCK):
        left = size - gene
        v = load_first(x, trial * size + gene, BLOCK, left)
        parent = load_first(x, member * size + gene, BLOCK, left)
        lows, highs = load_first(low, gene, BLOCK, left), load_first(high, gene, BLOCK, left)
        v = where(
            _outside(v, low, high, gene, left), _brought_back(v, parent, lows, highs, how, stream, gene), v
        )
        store_first(x, trial * size + gene, v, left)


@helper(fuse=True, inline=False)
def breed(
    first: int, last: int, x: Floats, low: Floats, high: Floats, recipe: Ints, leaders: Ints,
    weights: Floats, rates: Floats, key: Word,
) -> None:  # fmt: skip
    """Write the trials of some members. `weights` and `rates` have an entry for each of the population.

    Where a strategy names the best member, a trial takes one of `leaders`.
    """
    population, size, exponential = len(weights), x.shape[1], recipe[EXPONENTIAL]
    plans, strays = stack_array(np.uint64, PLANS), stack_array(np.int64, BATCH)
    for top in range(first, last, BATCH):
        two_pairs, count = _plan(top, population, size, recipe, leaders, key, plans), 0
        for i in range(min(BATCH, last - top)):
            member, stream = top + i, at(plans, 6 * BATCH + i)
            a, b, c = (
                np.int64(at(plans, i)),
                np.int64(at(plans, BATCH + i)),
                np.int64(at(plans, 2 * BATCH + i)),
            )
            # Both crossovers take a run of genes round the ring; the binomial takes one, and more by chance.
            weight, start, length = at(weights, member), np.uint32(at(plans, 5 * BATCH + i)), np.uint32(1)
            chance, outside = np.uint32(at(rates, member) * 2.0**31), splat(0.0, BLOCK) > 0
            if exponential:
                length, chance = np.uint32(_run_length(bits(stream, 4), rates[member], size)), np.uint32(0)
            for gene in range(0, size, BLOCK):
                left = size - gene
                step = load_first(x, b + gene, BLOCK, left) - load_first(x, c + gene, BLOCK, left)
                if two_pairs:
                    step += load_first(x, np.int64(at(plans, 3 * BATCH + i)) + gene, BLOCK, left)
                    step -= load_first(x, np.int64(at(plans, 4 * BATCH + i)) + gene, BLOCK, left)
                draws = bitcast(lane_bits(stream, iota(np.uint64, LANES) + (5 + gene)), np.uint32)
                place = iota(np.uint32, BLOCK) + gene - start
                taken = ((draws >> 1) < chance) | (place < length) | (place + size < length)
                parent = load_first(x, member * size + gene, BLOCK, left)
                v = where(taken, load_first(x, a + gene, BLOCK, left) + weight * step, parent)
                outside |= _outside(v, low, high, gene, left)
                store_first(x, (population + member) * size + gene, v, left)
            put(strays, count, i)  # They are mended later, since a branch here would often mispredict.
            count += any_lane(outside)
        for i in strays[:count]:
            _mend(x, top + i, population + top + i, low, high, recipe[BOUNDARY], at(plans, 7 * BATCH + i))


@helper
def dither(weights: Floats, least: float, most: float, key: Word) -> None:
    """Draw one weight for all the members."""
    weight = between(least, most, unit(key))
    for member in range(len(weights)):
        weights[member] = weight
