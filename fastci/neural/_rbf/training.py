"""Training all parameters: by one of the shared optimisers, or by SciPy's L-BFGS."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import typeof

from fastci import random
from fastci._core.blas import one_blas_thread
from fastci._core.calls import address_of
from fastci._core.memory import aligned_zeros
from fastci._core.progress import SLICE_SECONDS, Progress
from fastci._core.threads import block_size, run_blocks
from fastci._core.typing import Floats, Ints
from fastci.neural._rbf.backward import add_gradient
from fastci.neural._rbf.layout import MAHALANOBIS, Network, Task
from fastci.neural._rbf.network import chunk_rows, row_seconds, views, workspace
from fastci.neural._rbf.settings import Settings
from fastci.neural._rbf.steps import Descent, step, train_batches
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver

_SMALLEST_SHARE = 1e-3  # Of a radius at the start, or of an entry on a factor's diagonal.
_OUTPUT_SPREADS, _LOGIT_SPREADS = 3.0, 30.0  # A usual output weight, in standard deviations of the targets.
_BLOCKS_AT_ONCE = 32
_SHARED_SECONDS = 1e-3  # A batch that takes longer is shared among threads.


def _floors(net: Network) -> Floats:
    """Return each parameter's lowest value."""
    floors = np.full_like(net.parameters, -np.inf)
    lowest, sizes = views(net, floors).sizes, views(net, net.parameters).sizes
    if net.p == MAHALANOBIS:
        np.einsum("uii->ui", lowest)[:] = np.einsum("uii->ui", sizes) * _SMALLEST_SHARE
    else:
        lowest[:] = sizes * _SMALLEST_SHARE ** (1 + net.squared_radii)
    return floors


def shared_gradient(net: Network, task: Task, order: Ints) -> tuple[float, Floats]:
    """Return the samples' summed loss and its gradient. Each block has its own sums, which add in order."""
    block = block_size(len(order), 3 * row_seconds(net), chunk_rows(net))
    loss, gradient = 0.0, np.zeros(net.parameters.size)
    for first in range(0, len(order), block * _BLOCKS_AT_ONCE):
        picks = order[first : first + block * _BLOCKS_AT_ONCE]
        count = -(-len(picks) // block)
        sums = np.zeros(count), aligned_zeros((count, gradient.size), net.parameters.dtype)
        arguments = net, task, picks, block, sums
        run_blocks(
            "RBF", add_gradient, len(picks), block, *arguments, scratch=functools.partial(workspace, net)
        )
        loss += float(sums[0].sum())
        gradient += sums[1].sum(axis=0)
    return loss, gradient


class Curve:
    """Each iteration's loss and, with `held_out` samples, their loss and the parameters that did best."""

    def __init__(self, net: Network, held_out: Task | None, settings: Settings, progress: Progress) -> None:
        self.losses: list[float] = []
        self.held_out_losses: list[float] = []
        self.best = net.parameters
        self._net, self._held_out, self._settings, self._progress = net, held_out, settings, progress
        self._to_beat, self._lowest, self._stalled = math.inf, math.inf, 0
        if held_out is not None:
            self._to_beat = self._validate(held_out)

    def _validate(self, task: Task) -> float:
        total = shared_gradient(self._net, task, np.arange(len(task.X)))[0]
        self.held_out_losses.append(loss := total / float(task.importance.sum(dtype=np.float64)))
        if loss < self._lowest:
            self._lowest, self.best = loss, self._net.parameters.copy()
        return loss

    def ends_with(self, loss: float) -> bool:
        """Record an iteration, and return whether training has stalled."""
        self.losses.append(loss)
        self._progress.reach(len(self.losses))
        watched = loss if self._held_out is None else self._validate(self._held_out)
        if watched < self._to_beat * (1 - self._settings.tol):
            self._to_beat, self._stalled = watched, 0
        else:
            self._stalled += 1
        return self._stalled >= self._settings.patience


def _descent(
    net: Network, gradient: Floats, solver: Solver, settings: Settings, importance: float
) -> Descent:
    """Only the output layer decays: centers have no reason to shrink towards the origin."""
    cuts, plain = [net.radii, net.weights], dataclasses.replace(solver, weight_decay=0.0)
    parts = zip(
        (plain, plain, solver), settings.rates, np.split(net.parameters, cuts), np.split(gradient, cuts)
    )
    centers, radii, outputs = (
        new_optimiser(own, rate, values, n_weights)._replace(gradient=slopes)
        for (own, rate, values, slopes), n_weights in zip(parts, (0, 0, net.biases - net.weights))
    )
    return Descent(
        (centers, radii, outputs), _floors(net)[net.radii : net.weights], settings.alpha / importance
    )


def _epochs(net: Network, task: Task, solver: Solver, settings: Settings) -> Iterator[float]:
    """Train for an epoch, and yield the mean loss that its steps saw."""
    order, batch = np.arange(len(task.X)), min(settings.batch, len(task.X))
    total = float(task.importance.sum(dtype=np.float64))
    sums, work = (np.zeros(1), aligned_zeros((1, net.parameters.size), net.parameters.dtype)), workspace(net)
    descent, weights = _descent(net, sums[1][0], solver, settings, total), views(net, net.parameters).weights
    address = address_of(add_gradient, tuple(map(typeof, (0, 0, net, task, order, batch, sums, work))))
    seconds = 3 * row_seconds(net) * max(batch, 32)
    for epoch in range(settings.max_iter):
        if settings.shuffle and batch < len(order):
            random.shuffle(random.key(settings.seed, 0, epoch, 1), order)
        # An output layer that rests takes no step, which would report its penalty.
        sums[0][0] = 0 if settings.rates[2] else settings.alpha / 2 * np.square(weights, dtype=float).sum()
        length = batch if seconds > _SHARED_SECONDS else batch * int(SLICE_SECONDS / (seconds + 1e-6))
        for first in range(0, len(order), length):
            picks = order[first : first + length]
            if seconds > _SHARED_SECONDS:
                loss, sums[1][0] = shared_gradient(net, task, picks)
                sums[0][0] += loss + step(descent, task.importance[picks].sum(dtype=np.float64))
            else:
                train_batches(address, net, task, picks, batch, sums, work, descent)
        if not (math.isfinite(sums[0][0]) and np.isfinite(net.parameters).all()):
            raise ValueError(
                f"training diverged in epoch {epoch + 1}; lower learning_rate_init, or scale X and y"
            )
        yield float(sums[0][0]) / total


def _natural_units(net: Network, task: Task, rates: tuple[float, ...]) -> Floats:
    """Return a usual change of each parameter, so that the scales of X and y do not matter; 0 if it rests."""
    units = np.zeros(net.parameters.size)
    own, sizes = views(net, units), views(net, net.parameters).sizes.astype(np.float64)
    if net.p == MAHALANOBIS:
        radii = 1 / np.einsum("uii->ui", sizes)
        own.centers[:], own.sizes[:] = radii, np.tri(net.features) / radii[:, :, None] / net.features**0.5
    else:
        own.centers[:], own.sizes[:] = (np.sqrt(sizes) if net.squared_radii else sizes)[:, None], sizes
    mean = functools.partial(np.average, axis=0, weights=task.importance.astype(np.float64))
    spread = math.sqrt(mean(np.square(task.targets - mean(task.targets))).max()) or 1
    own.weights[:] = own.biases[:] = spread * (_LOGIT_SPREADS if task.softmax else _OUTPUT_SPREADS)
    for part, rate in zip(np.split(units, [net.radii, net.weights]), rates):
        part *= rate > 0
    return units


def _minimise(net: Network, task: Task, settings: Settings, curve: Curve) -> None:
    from scipy.optimize import minimize

    order, total = np.arange(len(task.X)), float(task.importance.sum(dtype=np.float64))
    units, weights = _natural_units(net, task, settings.rates), slice(net.weights, net.biases)
    places = np.flatnonzero(units)
    units, start = units[places], net.parameters[places].astype(np.float64)
    lowest = (_floors(net)[places] - start) / units

    def move_to(point: Floats) -> None:
        net.parameters[places] = start + np.maximum(point, lowest) * units

    def loss_and_gradient(point: Floats, scale: float) -> tuple[float, Floats]:
        move_to(point)
        (loss, gradient), values = shared_gradient(net, task, order), net.parameters[weights].astype(float)
        gradient[weights] += settings.alpha * values
        loss += settings.alpha / 2 * float(values @ values)
        return loss / scale, gradient[places] * units * (point >= lowest) / scale

    def report(intermediate_result: Any) -> None:
        last[:] = intermediate_result.x
        move_to(last)
        if curve.ends_with(intermediate_result.fun * first / total):
            raise StopIteration

    with one_blas_thread():
        first, _ = loss_and_gradient(last := np.zeros(len(places)), 1.0)
        if not math.isfinite(first):
            raise ValueError(f"the loss is too large for {net.parameters.dtype}; scale y down")
        if first > 0:
            options = {"maxiter": settings.max_iter, "maxfun": 2**31 - 1, "gtol": 0, "ftol": 0}
            minimize(
                loss_and_gradient, last.copy(), first, "L-BFGS-B", True, callback=report, options=options
            )
    move_to(last)
    if not curve.losses:  # No step led downhill.
        curve.ends_with(first / total)


def train(net: Network, task: Task, held_out: Task | None, settings: Settings) -> Curve:
    """Move the network's parameters."""
    with Progress("RBF", settings.max_iter) as progress:
        curve, moves = Curve(net, held_out, settings, progress), settings.max_iter and any(settings.rates)
        if moves and settings.solver is None:
            _minimise(net, task, settings, curve)
        elif moves and settings.solver is not None:
            any(map(curve.ends_with, _epochs(net, task, settings.solver, settings)))
    net.parameters[:] = curve.best
    return curve
