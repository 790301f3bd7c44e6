"""One generation of an evolution strategy. The pool holds the parents, and then their children.

`run.reals` has `HEAD` numbers and then a table. In it each member of the pool has a row of traits: for each
gene a multiple of its first step size, and then its angles, if any. `run.integers` has `COUNTS` numbers, the
free genes, each child's first parent, and two rows of scratch for the parents.
"""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import below, unit
from fastci._core.lanes import any_lane, at, exp_clamped, iota, load, put, splat, store, where, zeros
from fastci._core.typing import Floats, Ints, Word
from fastci.evolution._kernels.costs import fill_costs, find_best
from fastci.evolution._kernels.genes import LANES, WIDE, clipped, lane_bits
from fastci.evolution._kernels.state import Run
from fastci.evolution._kernels.steps import fill_normal, gene_at, nearest, whole_step, write_genes
from fastci.random import bits, key

HEAD = 8
SHARED_RATE, GENE_RATE, FACTOR, FIRST_THRESHOLD, LAST_THRESHOLD, RISE, MULTIPLE = range(7)  # In `run.reals`.
SIZE, PARENTS, CHILDREN, ADAPTATION, CORRELATED, INTEGER, MATES, BLEND, PLUS, COMMA, PERIOD = range(11)
SUCCESSES, RESUMING, COUNTS = range(11, 14)  # All in `run.integers`.
FIXED, SUCCESS, SINGLE, PER_GENE, ROTATION = range(5)

# Rows of the table. Multiples lie from LEAST to MOST, and step sizes from FLOOR to CAP.
LOW, HIGH, WHOLE, SIGMA, FLOOR, CAP, LEAST, MOST, CHILD, VECTORS = range(10)
NORMALS, MATING, MIXING, ROUNDING = range(4)
TURN = math.radians(5)  # The deviation of an angle's mutation (Schwefel, 1981).


class Layout(NamedTuple):
    """Lengths, and offsets in the table."""

    width: int
    traits_width: int
    draws: int  # Normal numbers for each child: those of its steps, and then those of its traits.
    root: int
    traits: int
    parents: int
    normals: int
    shared: int  # One more normal number for each child.
    costs: int
    end: int


@helper
def lay_out(size: int, parents: int, children: int, adaptation: int, correlated: int) -> Layout:
    width = (size + LANES - 1) & -LANES
    traits_width = width + ((size * (size - 1) // 2 + LANES - 1) & -LANES if adaptation == ROTATION else 0)
    draws = width + (traits_width if adaptation >= PER_GENE else 0)
    root = VECTORS * width
    traits = root + correlated * size * width
    points = traits + (parents + children) * traits_width
    normals = points + parents * width
    shared = normals + children * draws
    costs = shared + children + WIDE
    end = costs + 2 * parents + children
    return Layout(width, traits_width, draws, root, traits, points, normals, shared, costs, end)


@helper
def _apply_rule(reals: Floats, integers: Ints, width: int, done: int) -> None:
    """Lengthen the steps if the share of successes was above the threshold, and shorten them if below."""
    first, last = reals[FIRST_THRESHOLD], reals[LAST_THRESHOLD]
    threshold = first + (last - first) * min(done / reals[RISE], 1.0)
    share = integers[SUCCESSES] / (float(integers[PERIOD]) * integers[CHILDREN])
    factor = reals[FACTOR] if share > threshold else 1 / reals[FACTOR] if share < threshold else 1.0
    least, most = reals[HEAD + LEAST * width], reals[HEAD + MOST * width]
    reals[MULTIPLE], integers[SUCCESSES] = clipped(reals[MULTIPLE] * factor, least, most), 0


@helper
def _select(run: Run, lay: Layout, origins: Ints, chosen: Ints, stays: Ints) -> None:
    """Put the children that are among the best in place of the parents that are not. Children win ties."""
    integers, table, parents, children = run.integers, run.reals[HEAD:], len(chosen), len(origins)
    costs, done = table[lay.costs : lay.end], run.status.generation - 1
    fill_costs(run.values, run.violations, costs[: parents + children])
    if integers[ADAPTATION] == SUCCESS:
        for child in range(children):
            integers[SUCCESSES] += costs[parents + child] < costs[origins[child]]
        if done % integers[PERIOD] == 0:
            _apply_rule(run.reals, integers, lay.width, done)
    for row in range(parents):
        costs[parents + children + row], stays[row] = costs[row], 0
    plus = (done - 1) % (integers[PLUS] + integers[COMMA]) < integers[PLUS]
    find_best(costs[parents : parents + children + plus * parents], chosen)
    for row in chosen:
        if row >= children:
            stays[row - children] = 1
    place, length = 0, lay.traits_width
    for child in chosen:
        if child < children:
            while stays[place]:
                place += 1
            row = parents + child
            copy(run.genes[row], 0, run.genes[place], 0, run.genes.shape[1])
            copy(table, lay.traits + row * length, table, lay.traits + place * length, length)
            run.values[place], run.violations[place] = run.values[row], run.violations[row]
            place += 1


@helper(fuse=True)
def _recombine(table: Floats, lay: Layout, mates: Ints, blend: bool, traits: int, stream: Word) -> None:
    """Write a child, and its traits, which are always the mean of its parents'."""
    width, length, child = lay.width, lay.traits_width, CHILD * lay.width
    copy(table, lay.parents + mates[0] * width, table, child, width)
    copy(table, lay.traits + mates[0] * length, table, traits, length)
    for k in range(1, len(mates)):
        share, mate = 1 / (k + 1), at(mates, k)
        for j in range(0, width, LANES):
            x, other = load(table, child + j, LANES), load(table, lay.parents + mate * width + j, LANES)
            if blend:
                x += (other - x) * share
            else:
                x = where(unit(lane_bits(stream, iota(np.uint64, LANES) + (k * width + j))) < share, other, x)
            store(table, child + j, x)
        for j in range(0, length, LANES):
            x, other = load(table, traits + j, LANES), load(table, lay.traits + mate * length + j, LANES)
            store(table, traits + j, x + (other - x) * share)


@helper(fuse=True)
def _correlate(table: Floats, lay: Layout, size: int, normals: int) -> None:
    """Multiply the normal numbers by the root of the given correlations, an upper triangle."""
    for j in range(lay.width - LANES, -1, -LANES):
        total = zeros(table, LANES)
        for i in range(min(j + LANES, size)):
            total += load(table, lay.root + i * lay.width + j, LANES) * at(table, normals + i)
        store(table, normals + j, total)


@helper(fuse=True)
def _rotate(table: Floats, lay: Layout, size: int, traits: int, normals: int) -> None:
    """Mutate the angles, and turn the step by each in its plane of two genes."""
    angle, draw = traits + lay.width, normals + 2 * lay.width
    for p in range(normals, normals + size):
        for q in range(p + 1, normals + size):
            turn = at(table, angle) + TURN * at(table, draw)
            put(table, angle, turn)
            cosine, sine, x, y = math.cos(turn), math.sin(turn), at(table, p), at(table, q)
            put(table, p, cosine * x - sine * y)
            put(table, q, sine * x + cosine * y)
            angle, draw = angle + 1, draw + 1


@helper(fuse=True)
def _mutate(reals: Floats, integers: Ints, lay: Layout, child: int, traits: int, stream: Word) -> None:
    """Change the step sizes, and then take a step with them."""
    table, width, adaptation = reals[HEAD:], lay.width, integers[ADAPTATION]
    normals, shared = lay.normals + child * lay.draws, at(table, lay.shared + child)
    if integers[CORRELATED]:
        _correlate(table, lay, integers[SIZE], normals)
    for j in range(0, width, LANES):
        multiple = load(table, traits + j, LANES)
        if adaptation >= PER_GENE:
            multiple *= exp_clamped(load(table, normals + width + j, LANES) * reals[GENE_RATE])
        multiple = multiple * shared if adaptation >= SINGLE else splat(reals[MULTIPLE], LANES)
        multiple = clipped(
            multiple, load(table, LEAST * width + j, LANES), load(table, MOST * width + j, LANES)
        )
        store(table, traits + j, multiple)
        size = multiple * load(table, SIGMA * width + j, LANES)
        size = clipped(size, load(table, FLOOR * width + j, LANES), load(table, CAP * width + j, LANES))
        step, whole = load(table, normals + j, LANES) * size, load(table, WHOLE * width + j, LANES) > 0
        if any_lane(whole):
            x, counters = load(table, CHILD * width + j, LANES), (iota(np.uint64, LANES) + j) * 3
            near = nearest(where(whole, x, 0.0))  # A blend is rounded up with the chance of its fraction.
            near += where(unit(lane_bits(stream, counters)) < abs(x - near), where(x > near, 1.0, -1.0), 0.0)
            store(table, CHILD * width + j, where(whole, near, x))
            jump = whole_step(size, lane_bits(stream, counters + 1), lane_bits(stream, counters + 2))
            step = where(whole, jump, step)
        store(table, normals + j, step)
    if adaptation == ROTATION:
        _rotate(table, lay, integers[SIZE], traits, normals)
    for j in range(0, width, LANES):
        x = load(table, CHILD * width + j, LANES) + load(table, normals + j, LANES)
        low, high = load(table, LOW * width + j, LANES), load(table, HIGH * width + j, LANES)
        store(table, CHILD * width + j, clipped(x, low, high))


@kernel
def step(run: Run) -> None:
    status, reals, integers, table = run.status, run.reals, run.integers, run.reals[HEAD:]
    size, parents, children, integer = (
        integers[SIZE],
        integers[PARENTS],
        integers[CHILDREN],
        integers[INTEGER] > 0,
    )
    lay = lay_out(size, parents, children, integers[ADAPTATION], integers[CORRELATED])
    free, origins = integers[COUNTS:][:size], integers[COUNTS + size :][:children]
    mates, seed, generation = integers[-parents:], status.seed, status.generation
    if generation > 1 and not integers[RESUMING]:
        _select(run, lay, origins, mates, integers[-2 * parents : -parents])
    for row in range(parents):
        mates[row], cells = row, run.genes[row]
        for j in range(size):
            put(table, lay.parents + row * lay.width + j, gene_at(cells, at(free, j), integer))

    fill_normal(table, lay.normals, children * (lay.draws + 1), key(seed, 0, generation, NORMALS))
    for i in range(lay.shared, lay.shared + children, LANES):
        store(table, i, exp_clamped(load(table, i, LANES) * reals[SHARED_RATE]))
    mating, mixing = key(seed, 0, generation, MATING), key(seed, 0, generation, MIXING)
    rounding, count = key(seed, 0, generation, ROUNDING), integers[MATES]
    for child in range(children):
        for k in range(count):  # The start of a shuffle, so that they are distinct.
            other = k + np.int64(below(bits(mating, child * count + k), parents - k))
            mates[k], mates[other] = mates[other], mates[k]
        origins[child], traits = mates[0], lay.traits + (parents + child) * lay.traits_width
        _recombine(table, lay, mates[:count], integers[BLEND] > 0, traits, bits(mixing, child))
        _mutate(reals, integers, lay, child, traits, bits(rounding, child))
        write_genes(table, CHILD * lay.width, free, integer, run.genes[parents + child], run.genome.low)
    status.population_start, status.population_stop = 0, parents
    status.candidates_start, status.candidates_stop, integers[RESUMING] = parents, parents + children, 0
