"""The moves that a local search makes when none is named. Each changes every row, if the space allows it.

They have the parameters of a mutation, and no settings.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.calls import call
from fastci._core.compiler import helper, kernel
from fastci._core.copying import copy
from fastci._core.draws import HALF, below, unit
from fastci._core.lanes import at, bitcast, put, where
from fastci._core.typing import Array, Floats, Word
from fastci.evolution._kernels.genes import Genome, clipped, view
from fastci.evolution._kernels.mixed import is_whole
from fastci.evolution._kernels.mutation import flipped
from fastci.evolution._kernels.state import Run
from fastci.random import bits

TRIES = 16  # Of a move that leaves a point as it is.
_OCTAVES = 33.0  # From a gene's range down to the finest step.
_LAST_TWO = np.uint64(3)


@helper
def _place(word: Word, count: int) -> Any:
    return np.int64(below(word, count))


@helper
def _is_fixed(genome: Genome, gene: int) -> bool:
    return len(genome.low) > 0 and at(genome.low, gene) == at(genome.high, gene)


@helper
def _about_exp2(power: float) -> float:
    """Return 2**power, joined by straight lines between whole powers."""
    return bitcast(np.int64((1023 + power) * 2.0**52), np.float64)


def _by_genes(change: Callable[..., None]) -> Callable[..., None]:
    """Make a kernel that changes one gene, and each time with a chance of 1/4 one more.

    `change(cells, gene, genome, share)` gets a step as a share of the gene's range. A row's steps have one
    scale, which is large half of the time and else of any order of magnitude: so a search can both leave a
    basin and polish its bottom, and needs no step size.
    """

    @kernel
    def move(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
        size = genome.size
        for row in range(len(genes)):
            word = bits(key, 2 * row)
            first, offset, depth = _place(word, size), 0, unit(word)
            for _ in range(size):
                if not _is_fixed(genome, first):
                    break
                first = where(first + 1 < size, first + 1, 0)
            scale, word = _about_exp2(-_OCTAVES * depth * depth * depth), bits(key, 2 * row + 1)
            while True:
                gene = first + offset
                change(
                    genes[row], where(gene < size, gene, gene - size), genome, scale * (2 * unit(word) - 1)
                )
                if word & _LAST_TWO or offset == size - 1:
                    break
                offset += 1 + _place(bits(word, 0), size - 1 - offset)
                word = bits(word, 1)

    return move


@helper
def _stepped(x: float, step: float, low: float, high: float) -> float:
    """Go as far as the bounds allow, or from a bound the other way."""
    there = clipped(x + step, low, high)
    there = where(there == x, clipped(x - step, low, high), there)
    return where(there == x, where(x < high, high, low), there)


@helper
def _whole_step(share: float, span: float) -> int:
    length = max(int(abs(share) * span + 0.5), 1)
    return where(share < 0, -length, length)


@helper
def _step_real(cells: Array, gene: int, genome: Genome, share: float) -> None:
    x = view(cells, np.float64)
    low, high = at(view(genome.low, np.float64), gene), at(view(genome.high, np.float64), gene)
    step = float(_whole_step(share, high - low)) if is_whole(genome, gene) else share * (high - low)
    put(x, gene, _stepped(at(x, gene), step, low, high))


@helper
def _step_integer(cells: Array, gene: int, genome: Genome, share: float) -> None:
    x = view(cells, np.int64)
    low, high = at(view(genome.low, np.int64), gene), at(view(genome.high, np.int64), gene)
    put(x, gene, _stepped(at(x, gene), _whole_step(share, float(high - low)), low, high))


@helper
def _flip(cells: Array, gene: int, genome: Genome, share: float) -> None:
    put(cells, gene >> 6, flipped(at(cells, gene >> 6), gene))


step_reals, step_integers, flip_bits = map(_by_genes, (_step_real, _step_integer, _flip))


@helper
def _turn(genes: Array, start: int, stop: int) -> None:
    for i in range((stop - start) >> 1):
        left, right = at(genes, start + i), at(genes, stop - 1 - i)
        put(genes, start + i, right)
        put(genes, stop - 1 - i, left)


@kernel
def reorder(genes: Array, genome: Genome, settings: Floats, key: Word) -> None:
    """Reverse a section (1/2), exchange its ends (1/8), or move up to three genes to its other end (3/8)."""
    size = genome.size
    for row in range(len(genes) * (size > 1)):
        word, kind = bits(key, 2 * row), _place(bits(key, 2 * row + 1), 16)
        first, second = _place(word, size), _place(word >> HALF, size - 1)
        second += second >= first
        start, stop = row * size + min(first, second), row * size + max(first, second) + 1
        if kind >= 14:
            left, right = at(genes, start), at(genes, stop - 1)
            put(genes, start, right)
            put(genes, stop - 1, left)
            continue
        if kind >= 8:
            length = min((kind - 6) >> 1, stop - start - 1)
            cut = where(kind & 1 == 1, start + length, stop - length)
            _turn(genes, start, cut)
            _turn(genes, cut, stop)
        _turn(genes, start, stop)


@helper
def propose(run: Run, points: Array, each: int, out: Array, checked: bool, key: Word) -> None:
    """Fill `out` with `each` neighbors of each point, by the run's first operator.

    If it is `checked`, a move that has changed nothing is made again, so as to waste no evaluation.
    """
    width, address, settings = out.shape[1], run.addresses[0], run.settings[0]
    for point in range(len(points)):
        for row in range(point * each, point * each + each):
            copy(points, point * width, out, row * width, width)
    call(address, out, run.genome, settings, key)
    for point in range(len(points) * checked):
        for row in range(point * each, point * each + each):
            for attempt in range(1, TRIES):
                if _differ(points[point], out[row]):
                    break
                call(address, out[row : row + 1], run.genome, settings, bits(bits(~key, row), attempt))


@helper
def _differ(a: Array, b: Array) -> bool:
    difference = np.uint64(0)
    for cell in range(len(a)):
        difference |= a[cell] ^ b[cell]
    return difference != 0
