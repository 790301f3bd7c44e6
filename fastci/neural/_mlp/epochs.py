"""The loop over epochs: shuffling, recording and early stopping, by scikit-learn's rules."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fastci._core.progress import Progress
from fastci._core.typing import Ints
from fastci.neural._mlp.descent import Descent
from fastci.neural._mlp.schedule import ADAPTIVE, Plan, after_epoch, plan_of
from fastci.neural._mlp.settings import Settings


@dataclass
class History:
    """The epochs of one call, and what carries over from earlier calls."""

    samples_seen: int = 0
    stalled: int = 0
    best: float = math.inf  # The least loss, or with early stopping, minus the highest score.
    losses: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def carried(self) -> "History":
        """Return what the next call starts from."""
        return History(self.samples_seen, self.stalled, self.best)


@dataclass
class Epochs:
    """One call's training. `validate` scores the current weights on held-out rows, for early stopping."""

    descent: Descent
    settings: Settings
    history: History
    random: np.random.RandomState
    validate: Callable[[], float] | None

    def run(self, order: Ints, n_epochs: int) -> bool:
        """Train on the samples `order`, and return whether that stopped of its own accord."""
        parameters, history = self.descent.network.parameters, self.history
        best = parameters.copy() if self.validate else parameters
        try:
            with Progress("backpropagation", n_epochs * len(order)) as progress:
                for epoch in range(n_epochs):
                    if self.settings.shuffle:
                        order = order[self.random.permutation(len(order))]
                    for done, total in self.descent.epoch(order, history.samples_seen):
                        progress.reach(epoch * len(order) + done)
                        loss = total / done
                    history.samples_seen += len(order)
                    watched = self._record(loss)
                    if self.validate and watched < history.best:
                        best[:] = parameters
                    if self._is_over(watched):
                        return True
            return False
        finally:
            parameters[:] = best

    def _record(self, loss: float) -> float:
        """Note an epoch's results, and return the one that is watched for gains, as a loss."""
        history = self.history
        history.losses.append(loss)
        self._say(f"Iteration {len(history.losses)}, loss = {loss:.8f}")
        if self.validate is None:
            return loss
        history.scores.append(score := self.validate())
        self._say(f"Validation score: {score:f}")
        return -score

    def _is_over(self, watched: float) -> bool:
        """Set the next epoch's rate, and return whether there should be none."""
        history, record, plan = self.history, self.descent.optimiser.settings[0], self._plan
        rate, stalled, over = after_epoch(
            plan, record["rate"], history.samples_seen, history.stalled, history.best, watched
        )
        if over or (plan.schedule == ADAPTIVE and rate != record["rate"]):
            stall = f"{'Validation score' if self.validate else 'Training loss'} has stalled."
            self._say(f"{stall} Stopping." if over else f"{stall} The learning rate is now {rate:g}.")
        record["rate"], history.stalled, history.best = rate, stalled, min(history.best, watched)
        diverged = math.isnan(history.losses[-1]) and not np.isfinite(self.descent.network.parameters).all()
        return over or (diverged and self.validate is None)  # Early stopping still has its best weights.

    @functools.cached_property
    def _plan(self) -> Plan:
        return plan_of(self.settings, self.descent.optimiser.settings[0]["rule"])

    def _say(self, text: str) -> None:
        if self.settings.verbose:
            print(text)
