"""The update orders, and the kernel that repeats one until the state settles."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci import random
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import (
    at,
    bits_mask,
    convert,
    load,
    mask_bits,
    popcount,
    put,
    store,
    sum_lanes,
    trailing_zeros,
    where,
    zeros,
)
from fastci._core.sparse import Csr
from fastci._core.typing import Array, Floats, Ints, Lanes, Word
from fastci.neural._hopfield import fields as storage
from fastci.neural._hopfield.fields import ONE, Dense, Hebbian, Scratch, strip_row, with_flips
from fastci.neural._hopfield.states import BLOCK

ORDERS = ("cyclic", "synchronous", "random")
_ENERGY_LANES = 16


class Neurons(NamedTuple):
    """A neuron turns on where its field reaches `rise`, and off where it is below `fall`.

    It adds its state times (`offsets` - field) to the energy, which starts at `constant`, and a flip costs
    nothing where its field is at its level. Every field is nearer to 0 than `reach`. The arrays fill whole
    blocks, with neurons that never turn on.
    """

    rise: Array
    fall: Array
    offsets: Floats
    levels: Floats
    reach: float
    size: int
    constant: float


class Runs(NamedTuple):
    """One row for each probe. `last_flips` marks the neurons that the latest synchronous sweep changed."""

    bits: Array
    last_flips: Array
    sweeps: Ints
    period: Ints
    energy: Floats


class Probe(NamedTuple):
    """One row of `Runs`, with its fields and the random key of its next sweep."""

    state: Array
    fields: Array
    last_flips: Array
    key: Word


@helper
def _unstable(neurons: Neurons, block: int, word: Word, fields: Lanes) -> Word:
    """Return the bits of the neurons in a block that an update would flip."""
    rising = mask_bits(fields >= load(neurons.rise, block * BLOCK, BLOCK))
    falling = mask_bits(fields < load(neurons.fall, block * BLOCK, BLOCK))
    return (rising & ~word) | (falling & word)


@helper
def _unstable_now(neurons: Neurons, block: int, state: Array, fields: Array) -> Word:
    return _unstable(neurons, block, at(state, block), load(fields, block * BLOCK, BLOCK))


@helper
def _is_stable(neurons: Neurons, state: Array, fields: Array) -> bool:
    for block in range(len(state)):
        if _unstable_now(neurons, block, state, fields):
            return False
    return True


@helper
def _all_ended(periods: Ints) -> bool:
    ended = True
    for period in periods:
        ended &= period != 0
    return ended


@helper
def state_energy(neurons: Neurons, state: Array, fields: Array) -> float:
    total = zeros(np.float64, _ENERGY_LANES)
    for first in range(0, len(fields), _ENERGY_LANES):
        terms = load(neurons.offsets, first, total) - convert(load(fields, first, total), total)
        on = bits_mask(at(state, first // BLOCK) >> np.uint64(first % BLOCK), total)
        total += where(on, terms, -terms)
    return sum_lanes(total) + neurons.constant


@helper
def _flip(word: Word, block: int, lane: int, scratch: Scratch, count: int) -> Word:
    """Note a flip as number `count`, and return the block's new word."""
    put(scratch.flipped, count, block * BLOCK + lane)
    put(scratch.factors, count, 1 - 2 * np.int64((word >> np.uint64(lane)) & ONE))
    return word ^ (ONE << np.uint64(lane))


@helper
def _after(lane: int) -> Word:
    return ~ONE << np.uint64(lane)


@helper
def _walk_block(
    strips: Array, neurons: Neurons, block: int, word: Word, own: Lanes, scratch: Scratch, count: int
) -> tuple[Word, Lanes, int]:
    """Update a block's neurons in turn, and return its word, its `own` fields and the count of flips."""
    pending = _unstable(neurons, block, word, own)
    while pending:
        # A flip seldom changes who is next. Going by a guess lets the processor run ahead of the sums.
        guess = pending
        while guess and (pending ^ guess) & (guess ^ (guess - ONE)) == 0:
            lane = trailing_zeros(guess)
            word = _flip(word, block, lane, scratch, count)
            own += strip_row(strips, block, block * BLOCK + lane, own) * at(scratch.factors, count)
            pending, guess = _unstable(neurons, block, word, own) & _after(lane), guess & (guess - ONE)
            count += 1
    return word, own, count


@helper
def _catch_up(strips: Array, fields: Array, scratch: Scratch, count: int) -> None:
    """Give each block the flips that came after its turn. `scratch.order` has how many it has seen."""
    for block in range(len(strips)):
        own = load(fields, block * BLOCK, BLOCK)
        store(fields, block * BLOCK, with_flips(own, strips, block, scratch, at(scratch.order, block), count))


@helper(inline=False)
def _walk_by_overlaps(links: Hebbian, neurons: Neurons, state: Array, fields: Array, scratch: Scratch) -> int:
    """Make a cyclic sweep that needs no fields to start from, and return the number of flips.

    A flip reaches the later blocks through the overlaps, so only the weights within its own block are read.
    """
    overlaps, count = scratch.overlaps, 0
    storage.find_overlaps(links, state, overlaps)
    for block in range(len(state)):
        old = at(state, block)
        own = storage.block_from_overlaps(links, block, old, overlaps, storage.overlap_sum(links, overlaps))
        word, own, count = _walk_block(links.strips, neurons, block, old, own, scratch, count)
        if word != old:
            storage.shift_overlaps(links, block, old, word, overlaps)
        store(fields, block * BLOCK, own)
        put(state, block, word)
        put(scratch.order, block, count)
    if 2 * count > links.n_patterns:
        storage.fields_from_overlaps(links, state, overlaps, fields)
    else:
        _catch_up(links.strips, fields, scratch, count)
    return count


# All sweeps take the same arguments, leave the fields up to date, and tell whether they closed a 2-cycle.


@helper
def _cyclic_dense(links: Any, neurons: Neurons, probe: Probe, scratch: Scratch) -> bool:
    """A flip reaches its own block at once, in registers. The other blocks take in many flips at a time."""
    state, fields, count = probe.state, probe.fields, 0
    for block in range(len(state)):
        own = with_flips(load(fields, block * BLOCK, BLOCK), links.strips, block, scratch, 0, count)
        word, own, count = _walk_block(links.strips, neurons, block, at(state, block), own, scratch, count)
        store(fields, block * BLOCK, own)
        put(state, block, word)
        put(scratch.order, block, count)
    _catch_up(links.strips, fields, scratch, count)
    return False


@helper
def _cyclic_hebbian(links: Hebbian, neurons: Neurons, probe: Probe, scratch: Scratch) -> bool:
    unstable = 0
    for block in range(len(probe.state)):
        unstable += convert(popcount(_unstable_now(neurons, block, probe.state, probe.fields)), np.int64)
    if 2 * unstable <= links.n_patterns:
        return _cyclic_dense(links, neurons, probe, scratch)
    _walk_by_overlaps(links, neurons, probe.state, probe.fields, scratch)
    return False


@helper
def _cyclic_sparse(links: Csr, neurons: Neurons, probe: Probe, scratch: Scratch) -> bool:
    state, fields = probe.state, probe.fields
    for block in range(len(state)):
        pending = _unstable_now(neurons, block, state, fields)
        while pending:
            lane = trailing_zeros(pending)
            put(state, block, _flip(at(state, block), block, lane, scratch, 0))
            storage.follow_sparse(links, state, fields, scratch, 1)
            pending = _unstable_now(neurons, block, state, fields) & _after(lane)
    return False


def _synchronous(follow: Callable[..., None]) -> Callable[..., bool]:
    @helper
    def sweep(links: Any, neurons: Neurons, probe: Probe, scratch: Scratch) -> bool:
        state, fields, count, undone = probe.state, probe.fields, 0, True
        for block in range(len(state)):
            word, pending = at(state, block), _unstable_now(neurons, block, state, fields)
            undone &= pending == at(probe.last_flips, block)
            put(probe.last_flips, block, pending)
            while pending:
                word = _flip(word, block, trailing_zeros(pending), scratch, count)
                pending &= pending - ONE
                count += 1
            put(state, block, word)
        follow(links, state, fields, scratch, count)
        return undone

    return sweep


def _shuffled(follow: Callable[..., None]) -> Callable[..., bool]:
    @helper
    def sweep(links: Any, neurons: Neurons, probe: Probe, scratch: Scratch) -> bool:
        state, fields = probe.state, probe.fields
        for turn in range(neurons.size):
            put(scratch.order, turn, turn)
        random.shuffle(probe.key, scratch.order)
        for turn in range(neurons.size):
            neuron = at(scratch.order, turn)
            block, lane, field = neuron // BLOCK, neuron % BLOCK, at(fields, neuron)
            on = (at(state, block) >> np.uint64(lane)) & ONE == ONE
            if where(on, field < at(neurons.fall, neuron), field >= at(neurons.rise, neuron)):
                put(state, block, _flip(at(state, block), block, lane, scratch, 0))
                follow(links, state, fields, scratch, 1)
        return False

    return sweep


def _opening(start_fields: Callable[..., None]) -> Callable[..., None]:
    @helper
    def open_runs(
        links: Any, neurons: Neurons, runs: Runs, first: int, last: int, limit: int, scratch: Scratch
    ) -> None:
        start_fields(links, runs.bits[first:last], scratch.fields, scratch)

    return open_runs


@helper
def _open_by_sweep(
    links: Hebbian, neurons: Neurons, runs: Runs, first: int, last: int, limit: int, scratch: Scratch
) -> None:
    """Go straight into the next cyclic sweep, which leaves the fields behind."""
    for row in range(first, last):
        if runs.sweeps[row] < limit:
            runs.sweeps[row] += (
                _walk_by_overlaps(links, neurons, runs.bits[row], scratch.fields[row - first], scratch) > 0
            )
        else:
            storage.start_hebbian(links, runs.bits[row : row + 1], scratch.fields[row - first :], scratch)


# How the fields start, how they follow many flips and one flip, and the cyclic sweep.
STORAGES: dict[type, tuple[Callable[..., Any], ...]] = {
    Dense: (storage.start_dense, storage.follow_dense, storage.follow_dense, _cyclic_dense),
    Hebbian: (storage.start_hebbian, storage.follow_hebbian, storage.follow_dense, _cyclic_hebbian),
    Csr: (storage.start_sparse, storage.follow_sparse, storage.follow_sparse, _cyclic_sparse),
}


@functools.cache
def recall_kernel(kind: type, order: str) -> Callable[..., None]:
    """Return the kernel for one storage and one order. It can take up runs where it left them."""
    start_fields, follow_many, follow_one, sweep = STORAGES[kind]
    open_runs = _open_by_sweep if (kind, order) == (Hebbian, "cyclic") else _opening(start_fields)
    if order != "cyclic":
        sweep = _shuffled(follow_one) if order == "random" else _synchronous(follow_many)

    @kernel(fuse=True)
    def recall(
        start: int,
        stop: int,
        links: Any,
        neurons: Neurons,
        runs: Runs,
        limit: int,
        seed: int,
        scratch: Scratch,
    ) -> None:
        for first in range(start, stop, len(scratch.fields)):
            last = min(first + len(scratch.fields), stop)
            if _all_ended(runs.period[first:last]):
                continue
            open_runs(links, neurons, runs, first, last, limit, scratch)
            for row in range(first, last):
                state, fields, done = runs.bits[row], scratch.fields[row - first], runs.sweeps[row]
                while runs.period[row] == 0:
                    if _is_stable(neurons, state, fields):
                        runs.period[row] = 1
                    elif done == limit:
                        break
                    else:
                        probe = Probe(state, fields, runs.last_flips[row], random.key(seed, row, done, 0))
                        if sweep(links, neurons, probe, scratch):
                            runs.period[row] = 2
                        done += 1
                runs.sweeps[row], runs.energy[row] = done, state_energy(neurons, state, fields)

    return recall
