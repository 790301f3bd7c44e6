"""Running epochs, and what a later call goes on from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float, as_floats, as_int, for_kernel
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.progress import paced
from fastci._core.typing import Floats
from fastci.neural._rbm.divergence import Rule, Work, shuffle_rows, train_batches
from fastci.neural._rbm.layers import LANES, Machine
from fastci.neural._rbm.packing import SPARSE_CELLS, dense, flattened, parts, product_seconds, scores
from fastci.neural._training.optimisers import new_optimiser, optimiser_state
from fastci.neural._training.rules import PLAIN, RULES
from fastci.neural._training.solvers import Solver
from fastci.neural._training.steps import Optimiser

_POWERS = "power", "power_2"


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked. `rule` still lacks its `plain_rate`."""

    rule: Rule
    solver: Solver
    rate: float
    alpha: float
    shuffle: bool


def resumed_optimiser(flat: Floats, shape: tuple[int, ...], settings: Settings, past: Any) -> Optimiser:
    """Return an optimiser with these settings, and the moments of a `past` one that had the same rule."""
    n_weights = flat.size - sum(round_up(size, LANES) for size in shape)
    arguments = settings.solver, settings.rate, flat, n_weights, settings.alpha
    state = optimiser_state(optimiser := new_optimiser(*arguments))
    if past is None or past["rule"] != state["rule"] or not past["moments"]:
        return optimiser
    expected = [shape, shape[:1], shape[1:]]
    if any([np.shape(part) for part in moment] != expected for moment in past["moments"]):
        raise ValueError(f"the optimiser's moments do not suit components_ of the shape {shape}")
    moments = np.array([flattened(moment, flat.dtype) for moment in past["moments"]])
    return new_optimiser(*arguments, state | {name: past[name] for name in _POWERS} | {"moments": moments})


def past_of(optimiser: Optimiser, shape: tuple[int, ...]) -> dict[str, Any]:
    """Return what `resumed_optimiser` needs, free of the kernels' layout."""
    state = optimiser_state(optimiser)
    moments = [[part.copy() for part in parts(moment, *shape)] for moment in state["moments"]]
    return {name: state[name] for name in ("rule", *_POWERS)} | {"moments": moments}


def checked_past(past: Any) -> dict[str, Any]:
    """Return what `past_of` gave, from a file."""
    name = "the optimiser's moments"
    moments = [
        [as_floats(part, name, keep_float32=True, finite=False) for part in each] for each in past["moments"]
    ]
    powers = {power: as_float(past[power], power, 0, 1) for power in _POWERS}
    return {"rule": as_choice(past["rule"], "the optimiser's rule", RULES), **powers, "moments": moments}


def new_work(machine: Machine, rule: Rule, rows: int, states: Any) -> Work:
    """Return scratch for batches of `rows`. Persistent chains go on from `states`, repeated or cut to fit."""
    (n_visible, n_hidden), dtype = machine.up.weights.shape, machine.up.weights.dtype
    chains = aligned_zeros((rule.batch if rule.persistent else rows, n_hidden), dtype)
    if states is not None:
        given = as_floats(states, "h_samples_", ndim=2)
        if given.shape[1] != machine.up.n_to:
            raise ValueError(f"h_samples_ must have {machine.up.n_to} columns, got the shape {given.shape}")
        chains[:, : machine.up.n_to] = np.resize(given, (len(chains), machine.up.n_to))
    total = rows + len(chains)
    visible, hidden = (aligned_zeros((total, width), dtype) for width in (n_visible, n_hidden))
    return Work(visible, hidden, aligned_zeros(total, dtype), chains)


def run_epochs(
    machine: Machine, optimiser: Optimiser, settings: Settings, work: Work, X: Any, done: int, epochs: int
) -> list[float]:
    """Train for the epochs after the first `done`, and return the loss after each."""
    (record,), (count, n_features), dtype = optimiser.settings, X.shape, optimiser.parameters.dtype
    plain = record["rule"] == PLAIN and not record["penalty"] and not record["weight_decay"]
    rule, done = settings.rule._replace(plain_rate=settings.rate * bool(plain)), as_int(done, "n_iter_")
    is_dense, batches, order = isinstance(X, np.ndarray), -(-count // rule.batch), np.arange(count)
    X, longest = (
        (dense(X, dtype), batches) if is_dense else (X, 1 + SPARSE_CELLS // (rule.batch * n_features))
    )
    # Scoring a row costs as much as training on several, so a long table is watched through a few.
    watched = dense(X[np.linspace(0, count - 1, min(count, max(16, count // 128), 1024), dtype=int)], dtype)
    losses = []
    seconds = len(work.factors) * (2 + rule.gibbs_steps) * product_seconds(machine)
    for start, stop in paced("RBM", epochs * batches, seconds):
        while start < stop:
            epoch, first = divmod(start, batches)
            last = min(first + stop - start, first + longest, batches)
            if first == 0 and settings.shuffle:
                shuffle_rows(rule.seed, done + epoch, order)
            rows = order[first * rule.batch : last * rule.batch]
            table, rows = (X, rows) if is_dense else (dense(X[rows], dtype), np.arange(len(rows)))
            train_batches(machine, optimiser, rule, work, table, for_kernel(rows), done + epoch, first)
            if last == batches:
                losses.append(-float(scores(machine, watched, pseudo=True).mean()))
            start += last - first
    return losses
