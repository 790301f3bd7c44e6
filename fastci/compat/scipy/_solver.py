"""One run: its state, and taking its turns in Python or in compiled code."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import types
from scipy.optimize import OptimizeResult

from fastci._core.calls import address_of
from fastci._core.checks import as_floats
from fastci._core.memory import aligned_zeros
from fastci._core.progress import paced
from fastci._core.typing import Floats, Ints
from fastci.compat.scipy import _kernels as kernels
from fastci.compat.scipy._constraints import Constraints
from fastci.compat.scipy._objective import Objective
from fastci.compat.scipy._start import Box
from fastci.evolution._scoring import LONGEST_UNSHARED

_PHASES = (
    (kernels.propose, (*kernels.PHASE, types.boolean)),
    (kernels.sift, kernels.PHASE),
    (kernels.accept, kernels.PHASE),
)


class Solver:
    """Scores the start population at once. `settings` are entries of `kernels.STATUS`."""

    def __init__(
        self, objective: Objective, constraints: Constraints, box: Box, start: Floats, recipe: Ints,
        rate: float, **settings: float,
    ) -> None:  # fmt: skip
        self.objective, self.constraints, self.box = objective, constraints, box
        population, size = start.shape
        self.population = population
        self.status = np.zeros(1, kernels.STATUS)[0]
        for name, value in (settings | {"generation": -1, "last": population}).items():
            self.status[name] = value
        # The start population are the trials of members that anything displaces.
        self.state = kernels.State(
            status=self.status,
            x=aligned_zeros((2 * population, size)),
            values=np.full(2 * population, math.nan),
            excess=np.full((2 * population, len(constraints.conditions.lower)), math.inf),
            violations=np.full(2 * population, math.inf),
            points=np.empty((population, size)),
            scores=np.empty(population),
            low=box.low,
            high=box.high,
            whole=box.whole,
            recipe=recipe,
            leaders=np.zeros(1, np.int64),
            weights=np.empty(population),
            rates=np.full(population, rate),
            conditions=constraints.conditions,
        )
        self.state.x[population:] = start
        self._turn(population, given=True)

    def _turn(self, width: int, given: bool) -> None:
        state, status = self.state, self.status
        kernels.propose(state, given)
        if self.constraints.in_python:
            self.constraints.fill_levels(state.points[:width], self.objective.vectorized)
        kernels.sift(state)
        status["nfev"] += self.objective.score(state.points[: status["feasible"]], state.scores)
        kernels.accept(state)

    def _write_trials(self, strategy: Callable[..., Any], rng: Any) -> None:
        x, box = self.state.x, self.box
        members = box.rounded(x[: self.population])
        for member in range(self.status["first"], self.status["last"]):
            trial = as_floats(strategy(member, members, rng=rng), "the result of strategy", finite=False)
            if trial.shape != box.low.shape:
                raise RuntimeError(
                    "strategy must have signature f(candidate: int, population: np.ndarray, rng=None) "
                    f"returning an array of shape (N,), got shape {trial.shape}"
                )
            inside = (box.low <= trial) & (trial <= box.high)
            if not inside.all():
                trial = np.where(inside, trial, box.scaled(rng.random(len(trial))))
            x[self.population + member] = trial

    def generations(self, most: int, strategy: Any, rng: Any, watched: bool) -> Iterator[None]:
        """Run until convergence, or for `most` generations. If `watched`, yield after each."""
        status, scorer, width = self.status, self.objective.scorer, int(self.status["width"])
        turns, own = self.population // width, callable(strategy)  # Of a generation.
        if own or self.constraints.in_python or self.objective.vectorized:
            scorer = None
        for done, stop in paced("evolving", most * turns, LONGEST_UNSHARED):
            while done < stop:
                if scorer is not None and (address := scorer.loop_address(width)):
                    count = min(stop - done, turns - done % turns) if watched else stop - done
                    propose, sift, accept = (address_of(*phase) for phase in _PHASES)
                    addresses = propose, sift, address, accept
                    kernels.run_turns(count, self.state, addresses, scorer.args, self.box.space._scratch())
                    done += count
                else:
                    if own:
                        self._write_trials(strategy, rng)
                    self._turn(width, own)
                    done += 1
                if watched and status["first"] == 0:
                    yield
                if status["converged"]:
                    return

    def result(self, message: str, success: bool) -> OptimizeResult:
        """Return the run so far; nothing in it changes as the run goes on."""
        members = self.box.rounded(self.state.x[: self.population])
        report = self.constraints.report(members[0])
        return OptimizeResult(
            x=members[0].copy(),
            fun=self.state.values[0],
            nfev=int(self.status["nfev"]),
            nit=int(self.status["generation"]),
            message=message,
            success=success and not report.get("maxcv"),
            population=members,
            population_energies=self.state.values[: self.population].copy(),
            **report,
        )
