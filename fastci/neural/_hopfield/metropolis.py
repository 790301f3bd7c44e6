"""Annealing one read at a time, by the cyclic sweep of a recall. The lanes are neighboring neurons."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, bitcast, bits_mask, iota, load, put, stack_array, store
from fastci._core.typing import Array, Floats, Word
from fastci.neural._hopfield.fields import Scratch
from fastci.neural._hopfield.noise import AHEAD, as_field, bar, pair_draw, sweep_key, take_logarithms
from fastci.neural._hopfield.states import BLOCK
from fastci.neural._hopfield.sweeps import STORAGES, Neurons, Probe, state_energy

_LANES = 16
_PAIRS = _LANES // 2


class Reads(NamedTuple):
    """One row for each read: its state, the best that it has had, and that one's energy."""

    bits: Array
    best: Array
    lowest: Floats


class Round(NamedTuple):
    """The sweeps `first` to `last` of a schedule, which has 1 / (4 * beta) for each."""

    first: int
    last: int
    spreads: Any  # On the host or the GPU.
    seed: int


@helper
def _draw_bars(neurons: Neurons, state: Array, key: Word, spread: float, bars: Array) -> None:
    draws, logarithms = stack_array(np.uint32, AHEAD), stack_array(np.float32, AHEAD)
    for first in range(0, neurons.size, AHEAD):
        count = min(AHEAD, neurons.size - first)
        for k in range(0, count, _LANES):
            store(draws, k, bitcast(pair_draw(key, iota(np.int64, _PAIRS) + (first + k) // 2), np.uint32))
        take_logarithms(draws, count, logarithms)
        for neuron in range(first, first + count, _LANES):
            on = bits_mask(at(state, neuron // BLOCK) >> np.uint64(neuron % BLOCK), _LANES)
            levels = load(neurons.levels, neuron, _LANES)
            exact = bar(load(logarithms, neuron - first, _LANES), on, levels, spread)
            store(bars, neuron, as_field(exact, neurons.reach, bars))


@functools.cache
def read_kernel(kind: type) -> Callable[..., None]:
    """Return the kernel for one storage. Its `bars` start as a copy of `neurons.rise`, for the padding."""
    start_fields, *_, sweep = STORAGES[kind]

    @kernel(fuse=True)
    def anneal_reads(
        start: int, stop: int, links: Any, neurons: Neurons, reads: Reads, now: Round, own: Any
    ) -> None:
        scratch: Scratch = own[0]
        bars, fields = own[1], scratch.fields[0]
        noisy = Neurons(bars, bars, neurons.offsets, neurons.levels, neurons.reach, neurons.size, 0.0)
        for read in range(start, stop):
            state = reads.bits[read]
            start_fields(links, reads.bits[read : read + 1], scratch.fields, scratch)
            for done in range(now.first, now.last + 1):
                energy = state_energy(neurons, state, fields)
                if energy < reads.lowest[read]:
                    reads.lowest[read] = energy
                    for block in range(len(state)):
                        put(reads.best, read * len(state) + block, at(state, block))
                if done < now.last:
                    key = sweep_key(now.seed, read, done)
                    _draw_bars(neurons, state, key, at(now.spreads, done), bars)
                    sweep(links, noisy, Probe(state, fields, state, key), scratch)

    return anneal_reads
