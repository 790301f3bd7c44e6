"""Small networks on the CPU, one in each SIMD lane.

An element of the parameters is a cache line of networks. An element of a workspace row is a tile: that line
for each of a few samples, so that short loops over units still do much at each turn.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof

from fastci._core.calls import address_of, call
from fastci._core.compiler import helper, kernel
from fastci._core.lanes import at, join, load, part, put, splat, store, where, zeros
from fastci._core.machine import VECTOR_BYTES
from fastci._core.matmul import line_count
from fastci._core.memory import CACHE_LINE, aligned_zeros, round_up
from fastci._core.shuffles import shuffled
from fastci._core.subnormals import flush_subnormals, restore_subnormals
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints, Lanes
from fastci.neural._mlp.many.nets import (
    OUT_OF_EPOCHS,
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
from fastci.neural._training.rules import MOMENTS, mover
from fastci.neural._training.units import IDENTITY, activate_common, times_common_slope

_TILE = 8 if VECTOR_BYTES == CACHE_LINE else 4  # Samples whose exponentials overlap, and stay in registers.
_CHUNK_BYTES = (44 if _TILE == 8 else 24) << 10  # Of workspace rows, to stay in the first cache.
_SCALARS = (
    STEP_FIELDS + 4
)  # Lines for a step, and for the loss, importance, squares and whether each net moves.
_LOSS, _IMPORTANCE, _SQUARES, _MOVES = range(STEP_FIELDS, _SCALARS)


@helper
def _same(x: Lanes) -> Lanes:
    return x


def _tiling(samples: int) -> tuple[Callable[[Lanes], Lanes], Callable[[Lanes], Lanes]]:
    """Return helpers that repeat a line to fill a tile, and that add up the lines of a tile."""
    if samples == 1:
        return _same, _same
    spread_half, folded_half = _tiling(half := samples // 2)

    @helper
    def spread(x: Lanes) -> Lanes:
        return join(spread_half(x), spread_half(x))

    @helper
    def folded(x: Lanes) -> Lanes:
        return folded_half(part(x, 0, line_count(x, half)) + part(x, 1, line_count(x, half)))

    return spread, folded


@helper
def _draw_picks(keys: Array, n: int, start: int, count: int, picks: Ints) -> None:
    """Write each lane's `count` samples from `start` of its order to the first row of `picks`.

    `shuffled` would repeat its rounds until a number is below `n`, which no processor can predict. For a
    power of 4 it needs one turn, so the numbers that are still too large are listed in the second row.
    """
    line, domain, waiting = len(keys), 4, count * len(keys)
    while domain < n:
        domain *= 4
    for i in range(count):
        for entry in range(i * line, (i + 1) * line):
            put(picks, entry, start + i)
            put(picks, picks.shape[1] + entry, entry)
    while waiting:
        listed, waiting = waiting, 0
        for place in range(listed):
            entry = at(picks, picks.shape[1] + place)
            sample = shuffled(at(keys, entry & (line - 1)), at(picks, entry), domain)
            put(picks, entry, sample)
            put(picks, picks.shape[1] + waiting, entry)
            waiting += sample >= n


@helper
def _fill(course: Course, picks: Ints, work: Floats, start: int, count: int, samples: int) -> None:
    """Copy in `count` samples from `start` of the order. A row ends in their importance, padded with 0."""
    line, errors = line_count(work), course.layers[len(course.layers) - 1].errors
    n_features, n_targets, tile = course.inputs.shape[1], course.targets.shape[1], samples * line_count(work)
    for i in range(-(-count // samples) * samples):
        real, row = i if i < count else count - 1, i // samples * work.shape[1] + i % samples * line
        targets = row + errors * tile
        if course.shuffles:
            own = load(picks, real * line, line)
            for k in range(n_features):
                store(work, row + k * tile, at(course.inputs, own * n_features + k))
            for k in range(n_targets):
                store(work, targets + k * tile, at(course.targets, own * n_targets + k))
            weight = at(course.importance, own)
        else:
            sample = start + real
            for k in range(n_features):
                store(work, row + k * tile, splat(at(course.inputs, sample * n_features + k), line))
            for k in range(n_targets):
                store(work, targets + k * tile, splat(at(course.targets, sample * n_targets + k), line))
            weight = splat(at(course.importance, sample), line)
        store(work, row + work.shape[1] - tile, where(i < count, weight, 0))


@functools.cache
def _step_kernel(rule: int) -> Callable[..., None]:
    """Return the kernel that moves a pack. It is called by address, so a new rule compiles only this."""
    moved = mover(rule)

    @kernel
    def move_pack(
        nets: Array, n_weights: int, parameters: Floats, gradient: Floats, moments: Floats, scalars: Floats
    ) -> None:
        line = line_count(parameters)
        for lane in range(line):
            scalars[_MOVES, lane] = write_step(nets[lane], scalars[_IMPORTANCE, lane], scalars, lane, line)
        squares = zeros(parameters, line)
        step, moves = read_step(scalars, line, squares), load(scalars, _MOVES * line, line) != 0
        for place in range(0, len(parameters), line):
            value, pull = load(parameters, place, line), load(gradient, place, line) * step.scale
            if place < n_weights * line:
                squares += value * value
                pull += value * step.penalty
            new = moved(step, value * step.keep, pull, moments, place, moves)
            store(parameters, place, where(moves, new, value))
            store(gradient, place, zeros(parameters, line))
        store(scalars, _SQUARES * line, squares)

    return move_pack


@functools.cache
def _training_kernel(samples: int) -> Callable[..., None]:
    """Return the kernel for tiles of so many samples, a power of 2."""
    spread, folded = _tiling(samples)

    @helper
    def forward(layer: Layer, kind: int, parameters: Floats, work: Floats, end: int) -> None:
        line, tile = line_count(work), line_count(work, samples)
        for j in range(layer.fan_out):
            bias = spread(load(parameters, (layer.biases + j) * line, line))
            for row in range(0, end, work.shape[1]):
                total, weight, source = bias, (layer.weights + j) * line, row + layer.inputs * tile
                for k in range(layer.fan_in):
                    total += spread(load(parameters, weight + k * layer.width * line, line)) * load(
                        work, source + k * tile, tile
                    )
                store(work, row + (layer.outputs + j) * tile, activate_common(kind, total))

    @helper
    def backward(above: Layer, layer: Layer, kind: int, parameters: Floats, work: Floats, end: int) -> None:
        line, tile = line_count(work), line_count(work, samples)
        for k in range(layer.fan_out):
            for row in range(0, end, work.shape[1]):
                total, weight, source = (
                    zeros(work, tile),
                    (above.weights + k * above.width) * line,
                    row + above.errors * tile,
                )
                for j in range(above.fan_out):
                    total += spread(load(parameters, weight + j * line, line)) * load(
                        work, source + j * tile, tile
                    )
                y = load(work, row + (layer.outputs + k) * tile, tile)
                store(work, row + (layer.errors + k) * tile, times_common_slope(kind, total, y))

    @helper
    def add_gradient(layer: Layer, gradient: Floats, work: Floats, end: int) -> None:
        line, tile = line_count(work), line_count(work, samples)
        for j in range(layer.fan_out):
            errors, total = (layer.errors + j) * tile, zeros(work, tile)
            for row in range(0, end, work.shape[1]):
                total += load(work, row + errors, tile)
            place = (layer.biases + j) * line
            store(gradient, place, load(gradient, place, line) + folded(total))
            for k in range(layer.fan_in):
                inputs, total = (layer.inputs + k) * tile, zeros(work, tile)
                for row in range(0, end, work.shape[1]):
                    total += load(work, row + inputs, tile) * load(work, row + errors, tile)
                place = (layer.weights + k * layer.width + j) * line
                store(gradient, place, load(gradient, place, line) + folded(total))

    @helper
    def propagate(
        course: Course, parameters: Floats, gradient: Floats, work: Floats, end: int
    ) -> tuple[Lanes, Lanes]:
        """Add the gradient of the rows before `end`, and return their loss and their importance."""
        layers, tile = course.layers, line_count(work, samples)
        for depth in range(len(layers)):
            forward(
                layers[depth],
                course.activation if depth < len(layers) - 1 else IDENTITY,
                parameters,
                work,
                end,
            )
        loss = importance = zeros(work, tile)
        for row in range(0, end, work.shape[1]):
            weight = load(work, row + work.shape[1] - tile, tile)
            loss += judge_outputs(course.output, work, row, tile, layers[len(layers) - 1], weight)
            importance += weight
        for depth in range(len(layers) - 1, -1, -1):
            add_gradient(layers[depth], gradient, work, end)
            if depth:
                backward(layers[depth], layers[depth - 1], course.activation, parameters, work, end)
        return folded(loss), folded(importance)

    @kernel
    def train(
        first_pack: int, stop_pack: int, first_step: int, stop_step: int, move_pack: int, course: Course,
        nets: Array, parameters: Floats, moments: Floats, losses: Floats,
        scratch: tuple[Floats, Floats, Floats, Array, Ints],
    ) -> None:  # fmt: skip
        (work, gradient, scalars, keys, picks), mode = scratch, flush_subnormals()
        line, n, chunk = line_count(work), len(course.inputs), len(work) * samples
        batches = -(-n // course.batch)
        for pack in range(first_pack, stop_pack):
            own = nets[pack * line : (pack + 1) * line]
            for step in range(first_step, stop_step):
                start = step % batches * course.batch
                stop, running = min(start + course.batch, n), 0
                if start == 0 or step == first_step:
                    for lane in range(line):
                        running += own[lane].state == RUNNING
                        keys[lane] = order_key(own[lane]) if course.shuffles else np.uint64(0)
                    if not running:
                        break
                loss = importance = zeros(work, line)
                for first in range(start, stop, chunk):
                    count = min(chunk, stop - first)
                    if course.shuffles:
                        _draw_picks(keys, n, first, count, picks)
                    _fill(course, picks, work, first, count, samples)
                    sums = propagate(
                        course, parameters[pack], gradient, work, -(-count // samples) * work.shape[1]
                    )
                    loss, importance = loss + sums[0], importance + sums[1]
                store(scalars, _LOSS * line, loss)
                store(scalars, _IMPORTANCE * line, importance)
                call(
                    move_pack,
                    own,
                    course.layers[0].biases,
                    parameters[pack],
                    gradient,
                    moments[pack],
                    scalars,
                )
                for lane in range(line):
                    if scalars[_MOVES, lane]:
                        add_loss(
                            own[lane],
                            scalars[_LOSS, lane],
                            scalars[_SQUARES, lane],
                            scalars[_IMPORTANCE, lane],
                            stop - start,
                        )
                    if stop == n and own[lane].state == RUNNING:
                        losses[pack * line + lane, step // batches - first_step // batches] = end_epoch(
                            own[lane], n
                        )
        restore_subnormals(mode)

    return train


class LaneTrainer:
    """Trains networks that share a rule, in packs of as many as fill a cache line."""

    @staticmethod
    def padded(size: int) -> int:
        return size

    def __init__(self, course: Course, nets: Array, parameters: Floats) -> None:
        (self._count, size), dtype = parameters.shape, parameters.dtype
        self._course, self._line, rule = course, CACHE_LINE // dtype.itemsize, int(nets[0]["rule"])
        self._nets = np.resize(nets, round_up(self._count, self._line))
        self._nets["state"][self._count :] = OUT_OF_EPOCHS
        packs = len(self._nets) // self._line
        self._parameters = aligned_zeros((packs, size * self._line), dtype)
        self._by_net()[...] = np.resize(parameters, (packs, self._line, size))
        self._moments = aligned_zeros((packs, MOMENTS[rule], size * self._line), dtype)
        flat, rows = self._parameters[0], self._parameters
        self._move_pack = address_of(
            _step_kernel(rule), tuple(map(typeof, (self._nets, 0, flat, flat, rows, rows)))
        )
        self._samples = _TILE if course.batch > _TILE // 2 else 1
        self._pack_seconds = 3e-7 + course.batch * (4e-8 + size * 2e-9)
        self.step_seconds = packs * self._pack_seconds

    def _by_net(self) -> Floats:
        return self._parameters.reshape(len(self._parameters), -1, self._line).transpose(0, 2, 1)

    def _scratch(self) -> tuple[Any, ...]:
        dtype, length = self._parameters.dtype, (extent(self._course.layers, "errors") + 1) * self._samples
        rows = max(1, _CHUNK_BYTES // (length * CACHE_LINE))
        shapes = (rows, length * self._line), self._parameters.shape[1], (_SCALARS, self._line)
        keys, picks = (
            aligned_zeros(self._line, np.uint64),
            aligned_zeros((2, rows * self._samples * self._line), np.int64),
        )
        return *(aligned_zeros(shape, dtype) for shape in shapes), keys, picks

    def run(self, start: int, stop: int, n_epochs: int) -> tuple[Array, Floats]:
        """Take the steps `start` to `stop`. Return the records, and the losses of the epochs that ended."""
        losses = np.empty((len(self._nets), n_epochs))
        run_rows(
            "fit_many", _training_kernel(self._samples), len(self._parameters), start, stop, self._move_pack,
            self._course, self._nets, self._parameters, self._moments, losses,
            row_seconds=(stop - start) * self._pack_seconds, scratch=self._scratch,
        )  # fmt: skip
        return self._nets[: self._count], losses[: self._count]

    def parameters(self) -> Floats:
        return self._by_net().reshape(len(self._nets), -1)[: self._count]
