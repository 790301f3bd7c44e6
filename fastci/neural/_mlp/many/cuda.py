"""Many networks on the GPU: a block of threads trains one, from its first step of a launch to its last.

Its parameters and workspace lie in shared memory where they fit. Their rows have odd lengths, so that threads
which read down a column meet different banks. Moments stay in global memory, and are read once a step.
"""

import functools
from typing import Any

import numpy as np

from fastci._core.cuda.driver import SHARED_BYTES
from fastci._core.cuda.kernels import DeviceKernel, cuda, device_function, device_kernel
from fastci._core.cuda.memory import empty, upload_all, zeros
from fastci._core.lanes import at, convert, put
from fastci._core.memory import check_memory
from fastci._core.shuffles import shuffled
from fastci._core.typing import Array, Floats
from fastci.neural._mlp.many.nets import (
    RUNNING,
    STEP_FIELDS,
    Course,
    add_loss,
    end_epoch,
    judge_outputs,
    order_key,
    read_step,
    write_step,
)
from fastci.neural._mlp.network import Layer, extent
from fastci.neural._training.rules import MOMENTS, Step, mover
from fastci.neural._training.units import IDENTITY, activate_common, times_common_slope

TILE = 4  # A thread sums TILE x TILE elements of a product in registers.
CHUNK = 32  # The samples that the workspace holds.
MAX_THREADS = 256
_MOVES = STEP_FIELDS  # The place, after a step's fields, that says whether it is taken.
_NOTES = STEP_FIELDS + 1
_STATIC_BYTES = 8 * (_NOTES + 3 * CHUNK + MAX_THREADS) + 64


@device_function
def _tiles(size: int) -> int:
    return (size + (TILE - 1)) // TILE


@device_function
def _quotient(a: int, b: int) -> Any:
    """A division in 64 bits takes several times as long."""
    return np.int64(np.uint32(a) // np.uint32(b))


@device_function
def _sum_tile(tile: int, sizes: tuple[int, int, int], a: Any, b: Any, sums: Floats) -> tuple[int, int]:
    """Sum a tile of the product of `a` and `b`, each (array, offset, stride, stride between terms).

    A tile's rows and columns are spread out, so that neighboring threads read neighboring elements. Return
    the first of each. Those past the end repeat the last.
    """
    rows, columns, terms = sizes
    down, across = _tiles(rows), _tiles(columns)
    top = _quotient(tile, across)
    left = tile - top * across
    lefts, rights = cuda.local.array(TILE, np.int32), cuda.local.array(TILE, np.int32)
    for r in range(TILE):
        lefts[r] = a[1] + min(top + r * down, rows - 1) * a[2]
        rights[r] = b[1] + min(left + r * across, columns - 1) * b[2]
        for c in range(TILE):
            sums[r, c] = 0
    while terms > 0:
        for r in range(TILE):
            for c in range(TILE):
                sums[r, c] += at(a[0], lefts[r]) * at(b[0], rights[c])
        for r in range(TILE):
            lefts[r] += a[3]
            rights[r] += b[3]
        terms -= 1
    return top, left


@device_function
def _forward(layer: Layer, kind: int, parameters: Floats, work: Floats, stride: int, count: int) -> None:
    sums, width = cuda.local.array((TILE, TILE), work.dtype), layer.fan_out
    inputs, weights = (work, layer.inputs, stride, 1), (parameters, layer.weights, 1, layer.width)
    for tile in range(cuda.threadIdx.x, _tiles(count) * _tiles(width), cuda.blockDim.x):
        top, left = _sum_tile(tile, (count, width, layer.fan_in), inputs, weights, sums)
        for r in range(TILE):
            for c in range(TILE):
                i, j = top + r * _tiles(count), left + c * _tiles(width)
                if i < count and j < width:
                    put(work, i * stride + layer.outputs + j, sums[r, c] + at(parameters, layer.biases + j))
    cuda.syncthreads()
    if (
        kind != IDENTITY
    ):  # Apart, since a copy for each element of a tile would overflow the instruction cache.
        for place in range(cuda.threadIdx.x, count * width, cuda.blockDim.x):
            i = _quotient(place, width)
            place += i * (stride - width) + layer.outputs
            put(work, place, activate_common(kind, at(work, place)))
        cuda.syncthreads()


@device_function
def _backward(
    above: Layer, layer: Layer, kind: int, parameters: Floats, work: Floats, stride: int, count: int
) -> None:
    sums, width = cuda.local.array((TILE, TILE), work.dtype), layer.fan_out
    errors, weights = (work, above.errors, stride, 1), (parameters, above.weights, above.width, 1)
    for tile in range(cuda.threadIdx.x, _tiles(count) * _tiles(width), cuda.blockDim.x):
        top, left = _sum_tile(tile, (count, width, above.fan_out), errors, weights, sums)
        for r in range(TILE):
            for c in range(TILE):
                i, j = top + r * _tiles(count), left + c * _tiles(width)
                if i < count and j < width:
                    y = at(work, i * stride + layer.outputs + j)
                    put(work, i * stride + layer.errors + j, times_common_slope(kind, sums[r, c], y))
    cuda.syncthreads()


@device_function
def _add_gradient(layer: Layer, gradient: Floats, work: Floats, stride: int, count: int) -> None:
    sums, height, width = cuda.local.array((TILE, TILE), work.dtype), layer.fan_in, layer.fan_out
    inputs, errors = (work, layer.inputs, 1, stride), (work, layer.errors, 1, stride)
    for tile in range(cuda.threadIdx.x, _tiles(height) * _tiles(width), cuda.blockDim.x):
        top, left = _sum_tile(tile, (height, width, count), inputs, errors, sums)
        for r in range(TILE):
            for c in range(TILE):
                k, j = top + r * _tiles(height), left + c * _tiles(width)
                if k < height and j < width:
                    place = layer.weights + k * layer.width + j
                    put(gradient, place, at(gradient, place) + sums[r, c])
    for j in range(cuda.threadIdx.x, width, cuda.blockDim.x):
        total = at(gradient, layer.biases + j)
        for i in range(count):
            total += at(work, i * stride + layer.errors + j)
        put(gradient, layer.biases + j, total)


@device_function
def _copy_rows(source: Floats, picks: Array, work: Floats, first: int, stride: int, count: int) -> None:
    width = source.shape[1]
    for place in range(cuda.threadIdx.x, count * width, cuda.blockDim.x):
        i = _quotient(place, width)
        k = place - i * width
        put(work, i * stride + first + k, at(source, at(picks, i) * width + k))


@device_function
def _propagate(
    course: Course, key: Any, first: int, count: int, parameters: Floats, gradient: Floats, work: Floats,
    stride: int, picks: Array, sums: Floats,
) -> None:  # fmt: skip
    """Add up the gradient of `count` samples from `first` of the order, and their losses and importance."""
    layers, last = course.layers, course.layers[len(course.layers) - 1]
    for i in range(cuda.threadIdx.x, count, cuda.blockDim.x):
        picks[i] = shuffled(key, first + i, len(course.inputs)) if course.shuffles else first + i
    cuda.syncthreads()
    _copy_rows(course.inputs, picks, work, 0, stride, count)
    _copy_rows(course.targets, picks, work, last.errors, stride, count)
    cuda.syncthreads()
    for depth in range(len(layers)):
        _forward(
            layers[depth],
            course.activation if depth < len(layers) - 1 else IDENTITY,
            parameters,
            work,
            stride,
            count,
        )
    for i in range(cuda.threadIdx.x, count, cuda.blockDim.x):
        importance = at(course.importance, picks[i])
        sums[0, i] += judge_outputs(course.output, work, i * stride, 1, last, importance)
        sums[1, i] += importance
    cuda.syncthreads()
    for depth in range(len(layers) - 1, 0, -1):
        _backward(layers[depth], layers[depth - 1], course.activation, parameters, work, stride, count)
    for depth in range(len(layers)):
        _add_gradient(layers[depth], gradient, work, stride, count)
    cuda.syncthreads()


@device_function
def _total(values: Floats, count: int) -> float:
    total = convert(0, values)
    for i in range(count):
        total += at(values, i)
    return total


@device_function
def _fill(values: Floats, value: float) -> None:
    for place in range(cuda.threadIdx.x, values.size, cuda.blockDim.x):
        put(values, place, value)


@device_function
def _copy(source: Floats, target: Floats) -> None:
    for place in range(cuda.threadIdx.x, len(source), cuda.blockDim.x):
        put(target, place, at(source, place))


@functools.cache
def _training_kernel(in_shared: bool, rule: int) -> DeviceKernel:
    moved = mover(rule)

    @device_function
    def descend(step: Step, n_weights: int, parameters: Floats, gradient: Floats, moments: Floats) -> float:
        """Move this thread's share of the parameters, and return its part of the squared weights."""
        squares = convert(0, parameters)
        for place in range(cuda.threadIdx.x, len(parameters), cuda.blockDim.x):
            value, pull = at(parameters, place), at(gradient, place) * step.scale
            if place < n_weights:
                squares += value * value
                pull += value * step.penalty
            put(parameters, place, moved(step, value * step.keep, pull, moments, place, True))
        return squares

    @device_kernel(max_threads=MAX_THREADS)
    def train_blocks(
        first_step: int, stop_step: int, stride: int, course: Course, nets: Array, stored: Floats,
        moments: Floats, spill: Floats, losses: Floats,
    ) -> None:  # fmt: skip
        block, leads, size, n = cuda.blockIdx.x, cuda.threadIdx.x == 0, stored.shape[1], len(course.inputs)
        memory = cuda.shared.array(0, stored.dtype) if in_shared else spill[block]
        notes = cuda.shared.array(_NOTES, stored.dtype)
        sums = cuda.shared.array((2, CHUNK), stored.dtype)
        squares = cuda.shared.array(MAX_THREADS, stored.dtype)
        picks = cuda.shared.array(CHUNK, np.int64)
        parameters, gradient, work = memory[:size], memory[size : 2 * size], memory[2 * size :]
        net, batches, zero = nets[block], (n + course.batch - 1) // course.batch, convert(0, stored)
        _copy(stored[block], parameters)
        for step in range(first_step, stop_step):
            if (
                net.state != RUNNING
            ):  # Only the leader writes the record, and never between here and a barrier.
                break
            start, key = step % batches * course.batch, order_key(net)
            stop = min(start + course.batch, n)
            _fill(gradient, zero)
            _fill(sums, zero)
            for first in range(start, stop, CHUNK):
                _propagate(
                    course,
                    key,
                    first,
                    min(CHUNK, stop - first),
                    parameters,
                    gradient,
                    work,
                    stride,
                    picks,
                    sums,
                )
            if leads:
                notes[_MOVES] = write_step(net, _total(sums[1], CHUNK), notes, 0, 1)
            cuda.syncthreads()
            if notes[_MOVES] != zero:
                numbers, n_weights = read_step(notes, 1, zero), course.layers[0].biases
                squares[cuda.threadIdx.x] = descend(numbers, n_weights, parameters, gradient, moments[block])
            cuda.syncthreads()
            if leads and notes[_MOVES] != zero:
                add_loss(
                    net,
                    _total(sums[0], CHUNK),
                    _total(squares, cuda.blockDim.x),
                    _total(sums[1], CHUNK),
                    stop - start,
                )
            if leads and stop == n:
                losses[block, step // batches - first_step // batches] = end_epoch(net, n)
            cuda.syncthreads()
        _copy(parameters, stored[block])

    return train_blocks


class BlockTrainer:
    """Trains networks that share a rule. `course` has its data on the GPU already."""

    @staticmethod
    def padded(size: int) -> int:
        return size | 1

    @staticmethod
    def bytes_each(layers: Array, dtype: Any) -> int:
        """Return the most memory that one network takes."""
        return (5 * extent(layers, "biases") + CHUNK * (extent(layers, "errors") | 1)) * np.dtype(
            dtype
        ).itemsize

    def __init__(self, course: Course, nets: Array, parameters: Floats) -> None:
        (count, size), dtype, layers = parameters.shape, parameters.dtype, course.layers
        rows, self._stride = min(CHUNK, course.batch), extent(layers, "errors") | 1
        length = 2 * size + rows * self._stride
        check_memory(
            length * dtype.itemsize, "one network", "train it with device='cpu'", 2**31 * dtype.itemsize
        )
        in_shared = length * dtype.itemsize + _STATIC_BYTES <= SHARED_BYTES
        rule = int(nets[0]["rule"])
        self._kernel, self._shared_bytes = (
            _training_kernel(in_shared, rule),
            length * dtype.itemsize * in_shared,
        )
        tiles = int((layers["fan_out"] * np.maximum(layers["fan_in"], rows)).max()) // TILE**2
        self._threads = min(MAX_THREADS, 32 * max(1, tiles // 32))
        self._course, self._nets, self._stored = upload_all((course, nets, parameters))
        self._moments = zeros((count, MOMENTS[rule], size), dtype)
        self._spill = empty((count, 0 if in_shared else length), dtype)
        self.step_seconds = (1e-5 + course.batch * size * 2e-10) * max(1, count / 256)

    def run(self, start: int, stop: int, n_epochs: int) -> tuple[Array, Floats]:
        """Take the steps `start` to `stop`. Return the records, and the losses of the epochs that ended."""
        losses = empty((len(self._nets), n_epochs), np.float64)
        self._kernel.launch(
            len(self._nets), self._threads, start, stop, self._stride, self._course, self._nets, self._stored,
            self._moments, self._spill, losses, shared_bytes=self._shared_bytes,
        )  # fmt: skip
        return self._nets.copy_to_host(), losses.copy_to_host()

    def parameters(self) -> Floats:
        return self._stored.copy_to_host()
