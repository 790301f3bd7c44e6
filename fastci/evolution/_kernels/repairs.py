"""Bringing an operator's results back into the space."""

import functools
from collections.abc import Callable

import numpy as np

from fastci._core.compiler import kernel
from fastci._core.lanes import at, put
from fastci._core.typing import Array, Floats, Ints, Word
from fastci.evolution._kernels.genes import Genome, view
from fastci.random import bits


@kernel(allocates=True)
def to_permutations(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
    """Drop each row's repeats, and append the missing numbers in order. All genes are below the size."""
    seen = np.zeros(genome.size, np.int64)
    for row in range(len(genes)):
        x, count = view(genes[row], np.int64), 0
        for place in range(len(x)):
            value = x[place]
            put(x, count, value)
            count += at(seen, value) <= row
            put(seen, value, row + 1)
        for value in range(len(x)):
            if seen[value] <= row:
                put(x, count, value)
                count += 1


@functools.cache
def followed_by(cross: Callable[..., None], repair: Callable[..., None]) -> Callable[..., None]:
    """Make a crossover whose children go through a kernel that is called like a mutation."""

    @kernel(allocates=True)
    def both(
        parents: Array, chosen: Ints, children: Array, genome: Genome, settings: Floats, key: Word
    ) -> None:
        cross(parents, chosen, children, genome, settings, key)
        repair(children[: len(chosen)], genome, settings, bits(key, -1))

    return both
