"""Training a Boltzmann machine by a clamped and a free phase."""

from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.sparse import Csr
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.neural._energy.abreast import LANES, links_of
from fastci.neural._energy.chains import advance, new_chains, with_free_rest
from fastci.neural._energy.gibbs import Chains, Plan, add_activity
from fastci.neural._training.optimisers import new_optimiser
from fastci.neural._training.solvers import Solver
from fastci.neural._training.steps import take_step


class Course(NamedTuple):
    """How to train. A phase counts in as many sweeps as `plan` cools in."""

    epochs: int
    batch: int
    solver: Solver
    rate: float
    persistent: bool
    plan: Plan


def _trainable(matrix: Any) -> Any:
    """Return a `csr_array` of each weight to train, on both sides of the diagonal, even if it is 0."""
    from scipy.sparse import csr_array

    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(~np.eye(len(matrix), dtype=bool))
        return csr_array((matrix[rows, columns], (rows, columns)), matrix.shape)
    held = matrix.tocoo()
    rows, columns, values = (each[held.row != held.col] for each in (*held.coords, held.data))
    ends = np.concatenate([rows, columns]), np.concatenate([columns, rows])
    return csr_array((np.concatenate([values, 0 * values]), ends), matrix.shape)


def _count(links: Csr, chains: Chains, factor: float, gradient: Floats) -> None:
    size = chains.on.shape[1]
    history = np.ascontiguousarray(chains.kept.reshape(-1, size).T)
    seconds = (1 + len(links.values) / size) * (1e-8 + 3e-10 * history.shape[1])
    run_rows("pairs", add_activity, size, links, history, factor, gradient, row_seconds=seconds)


def trained(matrix: Any, thresholds: Floats, X: Floats, course: Course) -> tuple[Any, Floats]:
    """Return the new weights, dense if `matrix` is, and thresholds.

    Both copies of a weight are parameters. Their gradients come from the same counts, so they stay equal.
    """
    size, plan, sweeps = len(thresholds), course.plan, len(course.plan.cooling)
    need = (course.batch + LANES) * size * (32.0 + sweeps) + 100.0 * matrix.size
    check_memory(need, f"training {size} neurons", "lower batch_size or sweeps, or use a sparse matrix")
    weights = _trainable(matrix)
    starts, columns, values = links_of(weights)
    parameters = np.concatenate([values, thresholds])
    links, thresholds = (
        Csr(starts, columns, for_kernel(parameters[: len(values)])),
        for_kernel(parameters[len(values) :]),
    )
    optimiser = new_optimiser(course.solver, course.rate, parameters, len(values))
    free = new_chains(np.full((course.batch, size), np.nan), sweeps)
    running_on = plan._replace(cooling=np.full(sweeps, plan.temperature))
    orders, step, scale = np.random.default_rng(plan.seed), 0, 1 / (sweeps * plan.temperature)
    with Progress("train", course.epochs) as progress:
        for epoch in range(course.epochs):
            order = orders.permutation(len(X))
            for first in range(0, len(X), course.batch):
                rows, fresh = X[order[first : first + course.batch]], not (step and course.persistent)
                clamped = new_chains(with_free_rest(rows, size), sweeps)
                advance(links, thresholds, clamped, plan._replace(purpose=2 * step), fresh=True)
                advance(
                    links,
                    thresholds,
                    free,
                    (plan if fresh else running_on)._replace(purpose=2 * step + 1),
                    fresh,
                )
                _count(links, clamped, -scale / len(rows), optimiser.gradient)
                _count(links, free, scale / course.batch, optimiser.gradient)
                take_step(optimiser, 1.0)
                step += 1
            progress.reach(epoch + 1)
    if not np.isfinite(parameters).all():
        raise ValueError("training gave weights that are not finite; lower learning_rate")
    weights = type(weights)((links.values, columns, starts), weights.shape)
    return weights.toarray() if isinstance(matrix, np.ndarray) else weights, thresholds
