"""How particles fly, for one objective or several. The genes of all particles go through one flat loop.

The pool starts with the particles' positions and ends with their personal bests, and `run.integers` starts
with the row of each one's leader. `run.reals` starts with the rows named below. Each has an entry for each
gene, and then starts over for a block, so that lanes may begin at any gene. The velocities follow, and then
as much scratch.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import from_dtype

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import GAMMA, HALF, LOW_HALF, mix
from fastci._core.lanes import (
    any_lane,
    at,
    bitcast,
    convert,
    iota,
    load,
    load_first,
    put,
    splat,
    store,
    store_first,
    where,
)
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.borders import CLAMP, ZERO, confine
from fastci.evolution._kernels.genes import FLOATS, INDICES, LANES, ROWS, between, clipped, view
from fastci.evolution._kernels.state import STATUS, Run
from fastci.random import bits, key, uniform

FLIGHT = (from_dtype(STATUS), ROWS, INDICES, FLOATS, FLOATS)  # status, genes, leaders, table, settings
LOW, HIGH, FASTEST, SLOWEST, LAPS, VELOCITIES = range(6)  # LAPS counts how often the rows have started over.
PULLS, BORDERS, TURBULENCE, PLACES, ROUNDING, LEADERS, MUTATION = range(7)  # Purposes of draws.
BLOCK = 2 * LANES  # The genes that move together.
_SMALLEST = sys.float_info.min


@helper
def take_off(run: Run, particles: int) -> None:
    """Move all particles by the kernel of the first operator."""
    call(run.addresses[0], run.status, run.genes, run.integers[:particles], run.reals, run.settings[0])


@helper(inline=False)
def _stir(x: Floats, v: Floats, table: Floats, padded: int, chosen: bool, stream: Word) -> None:
    """Start a particle anew, at rest in a random place, if it is chosen or too slow in every gene."""
    for gene in range(0 if chosen else len(x)):
        if abs(v[gene]) > table[SLOWEST * padded + gene]:
            return
    for gene in range(len(x)):
        low, high = table[LOW * padded + gene], table[HIGH * padded + gene]
        x[gene], v[gene] = between(low, high, uniform(stream, gene)), 0.0


@helper
def _gather(cells: Array, leaders: Ints, out: Array) -> bool:
    """Write each particle's leader. If all share one, write it once as a row of the table, and say so."""
    size, shared = cells.shape[1], True
    for i in range(len(leaders)):
        shared &= at(leaders, i) == at(leaders, 0)
    for i in range(1 if shared else len(leaders)):
        copy(cells, at(leaders, i) * size, out, i * size, size)
    gene = 0
    for place in range(size, size + BLOCK * shared):
        put(out, place, at(cells, at(leaders, 0) * size + gene))
        gene = where(gene + 1 < size, gene + 1, 0)
    return shared


@functools.cache
def flier(dtype: type[Any]) -> Callable[..., None]:
    """Make the kernel that moves all particles, for genes of float64 or int64."""
    whole = dtype is np.int64

    @kernel(fuse=True)
    def fly(status: Any, genes: Array, leaders: Ints, table: Floats, settings: Floats) -> None:
        first, last, horizon = settings[0], settings[1], settings[2]
        cognitive, social = settings[3] * 2.0**-32, settings[4] * 2.0**-32
        boundary, rebound, turbulence, v_min = int(settings[5]), int(settings[6]), settings[7], settings[8]
        seed, generation, by_gene = status.seed, status.generation, settings[9] > 0
        inertia = first + (last - first) * min((generation - 1) / horizon, 1.0)
        cells, x, size = view(genes, dtype), view(genes, np.float64), genes.shape[1]
        total, padded = len(leaders) * size, (size + 2 * BLOCK - 1) & -BLOCK
        speeds, own = table[VELOCITIES * padded :], cells.size - total
        leads = view(speeds[(total + BLOCK - 1) & -BLOCK :], dtype)
        shared, stops = _gather(cells, leaders, leads), boundary == CLAMP and rebound == ZERO
        pulls, strayed = key(seed, 0, generation, PULLS), splat(0.0, BLOCK) > 0
        counters, gene, particle = iota(np.uint64, BLOCK) * GAMMA + pulls, 0, 0
        laps, further = BLOCK // size, BLOCK % size
        for cell in range(0, total, BLOCK):
            counters += GAMMA * np.uint64(BLOCK)
            if not by_gene:
                counters = convert(load(table, LAPS * padded + gene, BLOCK), np.uint64) + particle
                counters = counters * GAMMA + pulls
            draws, rest = mix(counters), total - cell
            here = convert(load_first(cells, cell, BLOCK, rest), np.float64)
            to_own = convert(load_first(cells, own + cell, BLOCK, rest), np.float64) - here
            to_lead = convert(load(leads, where(shared, gene, cell), BLOCK), np.float64) - here
            speed = inertia * load(speeds, cell, BLOCK)
            speed += cognitive * convert(draws >> HALF, np.float64) * to_own
            speed += social * convert(draws & LOW_HALF, np.float64) * to_lead
            limit = load(table, FASTEST * padded + gene, BLOCK)
            # What is NaN after an overflow becomes 0, as do subnormal numbers, which are slow.
            speed = where(abs(speed) >= _SMALLEST, clipped(speed, -limit, limit), 0.0)
            there = here + speed
            low, high = load(table, LOW * padded + gene, BLOCK), load(table, HIGH * padded + gene, BLOCK)
            inside = clipped(there, low, high)
            if stops:
                speed, there = where(inside == there, speed, 0.0), inside
            else:
                strayed |= inside != there
            store(speeds, cell, speed)
            store_first(x, cell, there, rest)
            over = gene + further >= size
            gene, particle = gene + further - size * over, particle + laps + over
        if any_lane(strayed):
            lows, highs, stream = (
                table[LOW * padded :],
                table[HIGH * padded :],
                key(seed, 0, generation, BORDERS),
            )
            for i in range(len(leaders)):
                confine(x[i], speeds[i * size :], lows, highs, boundary, rebound, bits(stream, i))
        for i in range(len(leaders) if turbulence or v_min else 0):
            chosen = uniform(key(seed, 0, generation, TURBULENCE), i) < turbulence
            if chosen or v_min:
                stream = bits(key(seed, 0, generation, PLACES), i)
                _stir(x[i], speeds[i * size :], table, padded, chosen, stream)
        if whole:
            stream = key(seed, 0, generation, ROUNDING)
            for cell in range(total):
                place = bitcast(at(cells, cell), np.float64)
                floor = np.floor(place)
                put(cells, cell, floor + (uniform(stream, cell) < place - floor))

    return fly
