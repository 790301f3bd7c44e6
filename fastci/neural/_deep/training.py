"""The one training loop of recurrent and convolutional networks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_float, as_floats, as_int, as_seed
from fastci._core.progress import Progress
from fastci._core.typing import Ints
from fastci.neural._deep.clipping import clipped_step
from fastci.neural._deep.network import Network
from fastci.neural._deep.records import Targets
from fastci.neural._training.optimisers import checked_state, new_optimiser, optimiser_state
from fastci.neural._training.solvers import Solver, as_patience, as_solver, as_verbosity, below_one

START, SPLIT, ORDER = range(3)  # What a random draw is for.


class Settings:
    """An estimator's parameters of training, checked."""

    def __init__(self, model: Any) -> None:
        self.solver, self.seed = as_solver(model.solver), as_seed(model.random_state, "random_state")
        self.alpha, self.tol = as_float(model.alpha, "alpha", 0), as_float(model.tol, "tol", 0)
        self.rate = as_float(model.learning_rate_init, "learning_rate_init", positive=True)
        self.batch, self.max_iter = (
            as_int(model.batch_size, "batch_size", 1),
            as_int(model.max_iter, "max_iter", 1),
        )
        norm = model.max_grad_norm
        self.max_norm = math.inf if norm is None else as_float(norm, "max_grad_norm", positive=True)
        self.patience = as_patience(model.n_iter_no_change, "n_iter_no_change")
        self.held_share = below_one(model.validation_fraction, "validation_fraction")
        self.shuffle, self.warm_start, self.early_stopping = (
            as_bool(getattr(model, name), name) for name in ("shuffle", "warm_start", "early_stopping")
        )
        self.verbose = as_verbosity(model.verbose, "verbose")

    def random(self, purpose: int, epoch: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, epoch])


def checked_training_state(state: Any, weights: list[Any]) -> dict[str, Any]:
    """Return what `Training.state` gave, which may come from a file, if it suits these weights."""
    for name, kind in {"solver": Solver, "rule": str, "moments": list}.items():
        if not (isinstance(state, dict) and isinstance(state.get(name), kind)):
            raise ValueError(f"the optimiser's state has no valid {name!r}")
    shapes = [np.shape(each) for each in weights]
    size, name = sum(map(math.prod, shapes)), "the optimiser's moments"
    flat = np.empty((len(state["moments"]), size))
    for arrays, row in zip(state["moments"], flat):
        if (found := [np.shape(each) for each in arrays]) != shapes:
            raise ValueError(f"{name} have the shapes {found}, not {shapes}")
        row[:] = np.concatenate([as_floats(each, name, finite=False) for each in arrays], axis=None)
    return state | checked_state(state | {"moments": flat}, size) | {"moments": state["moments"]}


@dataclass
class Training:
    """One call's epochs. `validate` scores the current weights on held-out samples, for early stopping."""

    network: Network
    targets: Targets
    settings: Settings
    validate: Callable[[], float] | None
    losses: list[float]
    scores: list[float] = field(default_factory=list)

    def start(self, state: dict[str, Any] | None) -> None:
        """Go on from what `state` returned earlier, unless the solver has changed since."""
        network, settings, resumed = self.network, self.settings, None
        if state is not None and state["solver"] == settings.solver:
            moments = np.zeros((len(state["moments"]), network.parameters.size), network.parameters.dtype)
            for arrays, row in zip(state["moments"], moments):
                network.pack(arrays, row)
            resumed = state | {"moments": moments, "rate": settings.rate}
        self._optimiser = new_optimiser(
            settings.solver,
            settings.rate,
            network.parameters,
            network.layout.n_weights,
            settings.alpha,
            resumed,
        )

    def state(self) -> dict[str, Any]:
        """Return the optimiser's state, free of the kernels' layout."""
        state = optimiser_state(self._optimiser)
        moments = [self.network.unpacked(row) for row in state["moments"]]
        return state | {"moments": moments, "solver": self.settings.solver}

    def run(self, picks: Ints, n_epochs: int) -> bool:
        """Train on the samples `picks`, and return whether that stalled. Losses and scores are appended."""
        settings, parameters, least, stalled = self.settings, self.network.parameters, math.inf, 0
        best = parameters.copy() if self.validate else parameters
        try:
            with Progress("backpropagation", n_epochs * len(picks)) as progress:
                for epoch in range(n_epochs):
                    watched = self._record(self._epoch(picks, progress, epoch * len(picks)))
                    if self.validate and watched < least:
                        best[:] = parameters
                    stalled, least = 0 if watched < least - settings.tol else stalled + 1, min(least, watched)
                    if stalled > settings.patience:
                        return True
            return False
        finally:
            parameters[:] = best

    def _epoch(self, picks: Ints, progress: Progress, done: int) -> float:
        settings, gradient, total, weight = self.settings, self._optimiser.gradient, 0.0, 0.0
        order = settings.random(ORDER, len(self.losses)).permutation(picks) if settings.shuffle else picks
        for first in range(0, len(order), settings.batch):
            loss, importance = self.network.add_gradient(
                order[first : first + settings.batch], self.targets, gradient
            )
            if importance > 0:
                total += loss + clipped_step(self._optimiser, importance, settings.max_norm)
                weight += importance
            progress.reach(done + first)
        if not np.isfinite(self.network.parameters).all():
            raise ValueError(
                "training gave weights that are not finite; scale the data, lower learning_rate_init or set "
                "max_grad_norm"
            )
        return total / weight

    def _record(self, loss: float) -> float:
        """Note an epoch's results, and return the one that is watched for gains, as a loss."""
        self.losses.append(loss)
        if self.validate:
            self.scores.append(self.validate())
        if self.settings.verbose:
            score = f", validation score = {self.scores[-1]:f}" if self.validate else ""
            print(f"Iteration {len(self.losses)}, loss = {loss:.8f}{score}")
        return -self.scores[-1] if self.validate else loss
