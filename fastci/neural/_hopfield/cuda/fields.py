"""A block's copy of one state, and its fields.

All the block's threads call each function here, and those with barriers say so. Since every sum of weights is
exact, threads may add to a field in any order, even in floats.
"""

from typing import Any, NamedTuple

import numpy as np

from fastci._core.cuda.kernels import cuda, device_function
from fastci._core.lanes import at, convert, popcount, put
from fastci._core.sparse import Csr
from fastci._core.typing import Array
from fastci.neural._hopfield.fields import ONE, Dense, Hebbian
from fastci.neural._hopfield.states import BLOCK

_SHIFT, _LANE = BLOCK.bit_length() - 1, BLOCK - 1
_WARP, _WARP_SHIFT = BLOCK // 2, _SHIFT - 1
_TILE = 4  # The neurons that a thread serves at once, a warp's width apart, in two neighboring strips.
ROWS = 3  # The arrays of `Work` that have an element for each neuron.


class Work(NamedTuple):
    """`fields`, the states `signs` and the list `notes` are all int32 or all float64.

    `notes` holds neurons that flip, an order of turns, or overlaps. `slots` are two int32 for atomics.
    """

    fields: Array
    signs: Array
    notes: Array
    slots: Array


def with_paired_strips(links: Any) -> Any:
    """Return dense weights with an even number of strips, so that all tiles are whole."""
    if isinstance(links, Csr) or len(links.strips) % 2 == 0:
        return links
    return links._replace(strips=np.pad(links.strips, ((0, 1), (0, 0), (0, 0))))


@device_function
def _tile_start(tile: int) -> int:
    return (tile >> _WARP_SHIFT) * (_TILE * _WARP) + (tile & (_WARP - 1))


@device_function
def _add_weights(strips: Array, first: int, source: int, sign: Any, sums: Array) -> None:
    """Add the weights from `source` to the tile that starts at neuron `first`."""
    stride = strips.shape[1] * BLOCK
    place = (first >> _SHIFT) * stride + (first & _LANE) + source * BLOCK
    for k in range(_TILE):
        sums[k] += sign * convert(at(strips, place + k // 2 * stride + k % 2 * _WARP), sums)


def _over_tiles(add: Any) -> Any:
    """Return a function that adds to the fields what `add` sums, with a tile's loads in flight together."""

    @device_function
    def follow(links: Any, work: Work, flips: Any) -> None:
        tile, sums = cuda.threadIdx.x, cuda.local.array(_TILE, work.fields.dtype)
        while _tile_start(tile) < len(work.fields):  # A `range` with a step would cost a division.
            first = _tile_start(tile)
            for k in range(_TILE):
                sums[k] = 0
            add(links.strips, work, first, sums, flips)
            for k in range(_TILE):
                if first + k * _WARP < len(work.fields):
                    put(work.fields, first + k * _WARP, at(work.fields, first + k * _WARP) + sums[k])
            tile += cuda.blockDim.x

    return follow


@device_function
def _add_one(strips: Array, work: Work, first: int, sums: Array, flip: tuple[int, Any]) -> None:
    _add_weights(strips, first, flip[0], flip[1], sums)


@device_function
def _add_noted(strips: Array, work: Work, first: int, sums: Array, count: int) -> None:
    for note in range(count):
        source: Any = np.int64(at(work.notes, note))
        _add_weights(strips, first, source, at(work.signs, source), sums)


_flip_dense, _follow_dense = _over_tiles(_add_one), _over_tiles(_add_noted)


@device_function
def _flip_sparse(links: Csr, work: Work, flip: tuple[int, Any]) -> None:
    (source, sign), fields = flip, work.fields
    k, end = at(links.starts, source) + cuda.threadIdx.x, at(links.starts, source + 1)
    while k < end:
        neuron = at(links.columns, k)
        put(fields, neuron, at(fields, neuron) + sign * convert(at(links.values, k), fields))
        k += cuda.blockDim.x


@device_function
def _follow_sparse(links: Csr, work: Work, count: int) -> None:
    for note in range(cuda.threadIdx.x, count, cuda.blockDim.x):
        source: Any = np.int64(at(work.notes, note))
        for k in range(at(links.starts, source), at(links.starts, source + 1)):
            change = at(work.signs, source) * convert(at(links.values, k), work.fields)
            cuda.atomic.add(work.fields, at(links.columns, k), convert(change, work.fields))


@device_function
def clear_notes(work: Work) -> None:
    """Ends in a barrier."""
    if cuda.threadIdx.x == 0:
        put(work.slots, 0, 0)
    cuda.syncthreads()


@device_function
def note_flip(work: Work, neuron: int) -> None:
    put(work.notes, cuda.atomic.add(work.slots, 0, 1), neuron)


@device_function
def _is_on(words: Array, first: int, step: int, neuron: int) -> bool:
    return (at(words, first + (neuron >> _SHIFT) * step) >> np.uint64(neuron & _LANE)) & ONE == ONE


def _start_by_flips(follow: Any) -> Any:
    @device_function
    def start(links: Any, bits: Array, work: Work) -> None:
        clear_notes(work)
        for neuron in range(cuda.threadIdx.x, len(work.fields), cuda.blockDim.x):
            on = _is_on(bits, 0, 1, neuron)
            put(work.fields, neuron, 0)
            put(work.signs, neuron, 1 if on else -1)
            if on:
                note_flip(work, neuron)
        cuda.syncthreads()
        follow(links, work, at(work.slots, 0))
        cuda.syncthreads()

    return start


@device_function
def _start_hebbian(links: Hebbian, bits: Array, work: Work) -> None:
    """Compute `P.T @ (P @ x) - m * x` for the state x of 0s and 1s."""
    width = links.patterns.shape[1]
    for pattern in range(cuda.threadIdx.x, links.n_patterns, cuda.blockDim.x):
        overlap: Any = 0
        for block in range(len(bits)):
            both = at(links.patterns, block * width + pattern) & at(bits, block)
            overlap += 2 * np.int64(popcount(both)) - np.int64(popcount(at(bits, block)))
        put(work.notes, pattern, overlap)
    cuda.syncthreads()
    for neuron in range(cuda.threadIdx.x, len(work.fields), cuda.blockDim.x):
        on = _is_on(bits, 0, 1, neuron)
        total = np.int32(-links.n_patterns if on else 0)
        for pattern in range(links.n_patterns):
            sign = 1 if _is_on(links.patterns, pattern, width, neuron) else -1
            total = np.int32(total + sign * at(work.notes, pattern))
        put(work.fields, neuron, total)
        put(work.signs, neuron, 1 if on else -1)
    cuda.syncthreads()


@device_function
def write_bits(signs: Array, bits: Array) -> None:
    for block in range(cuda.threadIdx.x, len(bits), cuda.blockDim.x):
        word = np.uint64(0)
        for step in range(BLOCK):
            lane = (step + block) & _LANE  # Each thread starts in another bank.
            if block * BLOCK + lane < len(signs) and at(signs, block * BLOCK + lane) > 0:
                word |= ONE << np.uint64(lane)
        put(bits, block, word)


# How `Work` is set up from bits, which ends in a barrier; how fields follow the noted flips, and one flip.
STORAGES: dict[type, tuple[Any, ...]] = {
    Dense: (_start_by_flips(_follow_dense), _follow_dense, _flip_dense),
    Hebbian: (_start_hebbian, _follow_dense, _flip_dense),
    Csr: (_start_by_flips(_follow_sparse), _follow_sparse, _flip_sparse),
}
