"""The epochs."""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.hybrid._anfis import kernels, normal
from fastci.hybrid._anfis.kernels import BELL, LANES, TRIANGLE, Net
from fastci.hybrid._anfis.model import Summer, row_seconds
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver
from fastci.neural._training.steps import take_step

_FARTHEST, _LOG_WIDTH, _LOG_SLOPES = 1e6, 12.0, (-1.0, 4.0)  # What a step cannot take a term beyond.


class Settings(NamedTuple):
    hybrid: bool
    alpha: float | None
    stiffness: float
    solver: Solver
    rate: float
    max_iter: int
    tol: float
    patience: int


class History(NamedTuple):
    """Each epoch's mean squared errors of the scaled targets, and the ridge of the epoch that is kept."""

    losses: list[float]
    held_out_losses: list[float]
    alpha: float


class Loss:
    """The weighted mean squared error of a net on some data, and its gradient."""

    def __init__(self, net: Net, data: Floats, by_functions: bool = False) -> None:
        self._net, self._by_functions, self._triangles = net, by_functions, net.kinds == TRIANGLE
        self.weight = float(np.square(data[:, -1]).sum()) * len(net.functions)
        size = 1 + net.shapes.size + net.functions.size * by_functions
        self._sum = Summer(kernels.gradient, data, 2 * row_seconds(net), size, net.lines.end * LANES)

    def __call__(self) -> tuple[float, Floats]:
        sums = self._sum(self._net, self._by_functions)
        shapes = sums[1 : 1 + self._net.shapes.size].reshape(-1, 4)
        shapes[self._triangles, 1:3] = shapes[self._triangles, 1:3].sum(axis=1, keepdims=True)  # One peak.
        return float(sums[0]) / self.weight, sums[1:] * (2 / self.weight)


def _bounds(net: Net) -> tuple[Floats, Floats]:
    """Return the limits of the shapes, which take in their start. A shoulder stays at infinity."""
    low, high = np.full((2, *net.shapes.shape), _FARTHEST) * [[[-1]], [[1]]]
    low[net.kinds <= BELL, 1], high[net.kinds <= BELL, 1] = -_LOG_WIDTH, _LOG_WIDTH
    low[net.kinds == BELL, 2], high[net.kinds == BELL, 2] = _LOG_SLOPES
    return np.minimum(low, net.shapes), np.maximum(high, net.shapes)


def _repair(net: Net, bounds: tuple[Floats, Floats]) -> None:
    shapes = np.clip(net.shapes, *bounds, out=net.shapes)
    if (cornered := net.kinds >= TRIANGLE).any():
        a, b, c, d = shapes[cornered].T
        b, c = np.minimum(b, c), np.maximum(b, c)
        shapes[cornered] = np.column_stack([np.minimum(a, b), b, c, np.maximum(c, d)])


def train(net: Net, data: Floats, held_out: Floats | None, settings: Settings) -> tuple[Net, History]:
    """Return the net of the epoch with the least penalised error, or the least on any rows held out."""
    parameters, n_shapes = np.concatenate([net.shapes.ravel(), net.functions.ravel()]), net.shapes.size
    shapes, functions = np.split(parameters, [n_shapes])
    net = net._replace(shapes=shapes.reshape(-1, 4), functions=functions.reshape(net.functions.shape))
    optimiser = new_optimiser(settings.solver, settings.rate, shapes if settings.hybrid else parameters, 0)
    solver = normal.LeastSquares(net, data, settings.alpha) if settings.hybrid else None
    loss, bounds = Loss(net, data, not settings.hybrid), _bounds(net)
    held_out_loss = None if held_out is None else Loss(net, held_out)
    history, best, least, stalled = History([], [], 0.0), parameters.copy(), math.inf, 0
    start, count = parameters.copy(), max(loss.weight, len(data) * len(net.functions))
    start[n_shapes:] = 0
    firmness = np.zeros(len(start))  # What is lowered is error * exp(firmness @ moved**2).
    firmness[:n_shapes] = settings.stiffness / count
    if not solver and settings.alpha is None:
        firmness[n_shapes:] = net.functions.shape[2] / count
    with Progress("ANFIS", settings.max_iter) as progress, np.errstate(all="ignore"):
        for epoch in range(settings.max_iter):
            if solver:
                solver.solve()
            error, optimiser.gradient[:] = loss()
            history.losses.append(error)
            moved = np.where(np.isfinite(start), parameters - start, 0)
            optimiser.gradient[:] += (2 * error * firmness * moved)[: len(optimiser.gradient)]
            score = error * math.exp(min(float(firmness @ np.square(moved)), 700))
            if solver:
                alpha = solver.used
            elif settings.alpha is None:
                alpha = error * firmness[-1] * loss.weight
            else:
                alpha = settings.alpha
                optimiser.gradient[n_shapes:] += functions * (2 * alpha / loss.weight)
                score += alpha * float(functions @ functions) / loss.weight
            if held_out_loss:
                history.held_out_losses.append(score := held_out_loss()[0])
            stalled = 0 if score < least * (1 - settings.tol) else stalled + 1
            if score < least:
                least, best[:], history = score, parameters, history._replace(alpha=float(alpha))
            if stalled >= settings.patience or not np.isfinite(optimiser.gradient).all():
                break
            take_step(optimiser, 1.0)
            _repair(net, bounds)
            if np.isnan(parameters).any():
                break
            progress.reach(epoch)
    parameters[:] = best
    return net, history
