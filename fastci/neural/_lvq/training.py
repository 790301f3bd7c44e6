"""Training prototypes: the start, the packing for the kernels, and the epochs."""

import math
from typing import NamedTuple

import numpy as np

from fastci._core.blas import one_blas_thread
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.progress import Progress
from fastci._core.typing import Floats, Ints
from fastci.neural._lvq.kernels import LANES, Model, Parts, take_batches, take_steps
from fastci.neural._lvq.quantizer import VectorQuantizer
from fastci.neural._lvq.rules import Rule
from fastci.neural._som.frame import Frame, exact_frame
from fastci.neural._som.settings import Schedule
from fastci.neural._som.start import sampled
from fastci.neural._som.steps import pick_rows
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver

FLEW_APART = "the prototypes flew apart; lower learning_rate or window, or change the rule"
_CHUNK_VALUES = 1 << 16


class Plan(NamedTuple):
    """Without a `solver`, each sample moves the parameters at once."""

    n_epochs: int
    learning_rate: Schedule
    matrix_share: float
    solver: Solver | None
    batch_size: int
    shuffle: bool
    seed: int


def start_of_class(rows: Floats, count: int, init: str, seed: int) -> Floats:
    """Return the first prototypes of the class that has these rows."""
    if init == "sample" or count > len(rows):
        return sampled(rows, count, seed)
    if count == 1:
        return rows.mean(0, np.float64, keepdims=True)
    means = VectorQuantizer(count, algorithm="batch", learning_rate=1, n_epochs=5, random_state=seed)
    return means.fit(rows).cluster_centers_


def _chunks(X: Floats) -> list[Floats]:
    return np.array_split(X, min(len(X), X.size // _CHUNK_VALUES + 1))


def standard_frame(X: Floats, magnitude: float) -> Frame:
    """Return the frame in which the rows have a mean of 0, and a mean square length of 1 if they differ."""
    rough = Frame(X.mean(0, np.float64), exact_frame(X[:1], magnitude).scale)
    if (X.min(0) == X.max(0)).all():
        return Frame(rough.origin, 1.0)
    variance = sum(np.square(rough.enter(chunk)).sum() for chunk in _chunks(X)) / len(X)
    return Frame(rough.origin, min(rough.scale / math.sqrt(variance), 1e300) if variance else 1.0)


def start_matrix(X: Floats, frame: Frame, components: int) -> Floats:
    """Return the identity, or the largest principal components if fewer are wanted, at a norm of 1."""
    if components == X.shape[1]:
        return np.eye(components) / np.sqrt(components)
    with one_blas_thread():
        products = sum(part.T @ part for part in map(frame.enter, _chunks(X)))
        return np.linalg.eigh(products)[1].T[::-1][:components] / np.sqrt(components)


def train(
    X: Floats, y: Ints, frame: Frame, prototypes: Floats, labels: Ints, matrix: Floats, rule: Rule, plan: Plan
) -> tuple[Floats, Floats, Floats]:
    """Return the prototypes, the matrix (components x features) and each epoch's mean loss in `frame`."""
    (count, size), total = prototypes.shape, plan.n_epochs * len(X)
    width, depth = round_up(size, LANES), round_up(len(matrix), LANES)

    def parts_of(flat: Floats) -> Parts:
        first, second = np.split(flat, [count * width])
        return Parts(first.reshape(count, width), second.reshape(width if depth else 0, depth))

    parts = parts_of(parameters := aligned_zeros((count + depth) * width))
    parts.prototypes[:, :size] = frame.enter(prototypes)
    if depth:
        parts.matrix[:size, : len(matrix)] = matrix.T
    room = (aligned_zeros(shape) for shape in (count, count, (count, width), (count, depth), (count, width)))
    model, order, curve = (
        Model(parts, labels, rule, *room),
        np.empty(len(X), np.int64),
        np.zeros(plan.n_epochs),
    )
    length = max(1, min(total, _CHUNK_VALUES // width, 10**8 // (count * width * (depth + 4))))
    samples = aligned_zeros((length, width))
    optimiser = plan.solver and new_optimiser(plan.solver, plan.learning_rate.first, parameters)
    with Progress("LVQ", total) as progress:
        for start in range(0, total, length):
            stop = min(start + length, total)
            rows, losses = np.empty(stop - start, np.int64), np.empty(stop - start)
            pick_rows(start, order, plan.shuffle, plan.seed, rows)
            samples[: len(rows), :size] = frame.enter(X.take(rows, 0))
            arguments = model, samples, y[rows], plan.learning_rate.values(start, stop, total)
            if optimiser:
                turns = np.arange(start, stop) % len(X)
                filled = turns % plan.batch_size + 1
                sizes = filled * ((filled == plan.batch_size) | (turns == len(X) - 1))
                take_batches(*arguments, optimiser, parts_of(optimiser.gradient), sizes, losses)
            else:
                take_steps(*arguments, plan.matrix_share, losses)
            firsts = np.maximum(np.arange(-(start % len(X)), len(rows), len(X)), 0)
            curve[start // len(X) :][: len(firsts)] += np.add.reduceat(losses, firsts) / len(X)
            if not np.abs(parameters).max() < 1e100:
                raise ValueError(FLEW_APART)
            progress.reach(stop)
    if depth:
        matrix = parts.matrix[:size, : len(matrix)].T / np.sqrt(np.square(parts.matrix).sum())
    return frame.leave(parts.prototypes[:, :size]), matrix, curve
