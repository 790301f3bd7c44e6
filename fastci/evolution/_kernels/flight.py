"""How particles fly, for one objective or several.

The pool starts with the particles' positions and ends with their personal bests, and `run.integers` starts
with the row of each one's leader. `run.reals` is a table whose rows are padded with zeros to whole blocks:
those named below, and then each particle's velocity.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types

from fastci._core.compiler import helper, kernel
from fastci._core.draws import GAMMA, HALF, LOW_HALF, mix
from fastci._core.lanes import (
    any_lane,
    convert,
    iota,
    load,
    load_first,
    splat,
    store,
    store_first,
    where,
)
from fastci._core.typing import Floats, Word
from fastci.evolution._kernels.borders import CLAMP, ZERO, confine
from fastci.evolution._kernels.genes import LANES, between, clipped, view
from fastci.evolution._kernels.state import RUN, Run
from fastci.random import bits, key, uniform

FLIGHT = (RUN, types.int64)  # run, particles
LOW, HIGH, FASTEST, SLOWEST, SCRATCH, VELOCITIES = range(6)  # Rows of the table.
PULLS, BORDERS, TURBULENCE, PLACES, ROUNDING, LEADERS, MUTATION = range(7)  # Purposes of draws.
BLOCK = 2 * LANES  # The genes that move together.
_SMALLEST = sys.float_info.min


@helper(inline=False)
def _stir(x: Floats, v: Floats, table: Floats, padded: int, chosen: bool, stream: Word) -> None:
    """Start a particle anew, at rest in a random place, if it is chosen or too slow in every gene."""
    for gene in range(0 if chosen else len(x)):
        if abs(v[gene]) > table[SLOWEST * padded + gene]:
            return
    for gene in range(len(x)):
        low, high = table[LOW * padded + gene], table[HIGH * padded + gene]
        x[gene], v[gene] = between(low, high, uniform(stream, gene)), 0.0


@functools.cache
def flier(dtype: type[Any]) -> Callable[..., None]:
    """Make the kernel that moves all particles, for genes of float64 or int64."""
    whole = dtype is np.int64

    @kernel(fuse=True)
    def fly(run: Run, particles: int) -> None:
        table, size, settings = run.reals, run.genome.size, run.settings[0]
        first, last, horizon, cognitive, social = (
            settings[0],
            settings[1],
            settings[2],
            settings[3],
            settings[4],
        )
        boundary, rebound, turbulence, v_min = int(settings[5]), int(settings[6]), settings[7], settings[8]
        stride = np.uint64(settings[9]) * GAMMA  # 0 gives all genes of a particle the same draws.
        seed, generation = run.status.seed, run.status.generation
        inertia = first + (last - first) * min((generation - 1) / horizon, 1.0)
        cognitive, social = cognitive * 2.0**-32, social * 2.0**-32
        cells, padded = view(run.genes, dtype), (size + BLOCK - 1) & -BLOCK
        stops = boundary == CLAMP and rebound == ZERO
        counters = iota(np.uint64, BLOCK) * stride + key(seed, 0, generation, PULLS)
        for turn in range(particles):
            # Even rows first: a load stalls where it overlaps the unused lanes of a store just before it.
            i = 2 * turn if 2 * turn < particles else 2 * turn - (particles - 1 | 1)
            row, own, lead = i * size, (len(cells) - particles + i) * size, run.integers[i] * size
            speeds = (VELOCITIES + i) * padded
            x = table[SCRATCH * padded :][:size] if whole else view(run.genes[i], np.float64)
            strayed = splat(0.0, BLOCK) > 0
            for gene in range(0, size, BLOCK):
                counters += stride * np.uint64(BLOCK) + (GAMMA if gene == 0 else np.uint64(0))
                draws, rest = mix(counters), size - gene
                here = convert(load_first(cells, row + gene, BLOCK, rest), np.float64)
                to_own = convert(load_first(cells, own + gene, BLOCK, rest), np.float64) - here
                to_lead = convert(load_first(cells, lead + gene, BLOCK, rest), np.float64) - here
                speed = inertia * load(table, speeds + gene, BLOCK)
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
                store(table, speeds + gene, speed)
                store_first(x, gene, there, rest)
            v = table[speeds:][:size]
            if any_lane(strayed):
                stream = bits(key(seed, 0, generation, BORDERS), i)
                confine(x, v, table[LOW * padded :], table[HIGH * padded :], boundary, rebound, stream)
            if turbulence or v_min:
                chosen = uniform(key(seed, 0, generation, TURBULENCE), i) < turbulence
                if chosen or v_min:
                    _stir(x, v, table, padded, chosen, bits(key(seed, 0, generation, PLACES), i))
            if whole:
                stream = bits(key(seed, 0, generation, ROUNDING), i)
                for gene in range(size):
                    floor = np.floor(x[gene])
                    cells[i, gene] = floor + (uniform(stream, gene) < x[gene] - floor)

    return fly
