"""One run: its state, and taking its turns in Python or in compiled code."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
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


class Solver:
    """Scores the start population at once. `settings` are entries of `kernels.STATUS`.

    Each turn ends by making the next one ready, as far as that needs no Python.
    """

    def __init__(
        self, objective: Objective, constraints: Constraints, box: Box, start: Floats, recipe: Ints,
        rate: float, strategy: Callable[..., Any] | None, rng: Any, **settings: float,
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
            pivots=box.pivots(),
            whole=box.whole,
            recipe=recipe,
            leaders=np.zeros(1, np.int64),
            weights=np.empty(population),
            rates=np.full(population, rate),
            conditions=constraints.conditions,
        )
        self.state.x[population:] = start
        self._strategy, self._rng = strategy, rng
        self._ending = kernels.ALL_PHASES - kernels.SIFT * bool(constraints.in_python)
        if strategy is not None:
            self._ending = kernels.ACCEPT
        began = time.perf_counter()
        kernels.proceed(self.state, kernels.PRESENT)
        self._sift(population)
        self._end_turn()
        self._generation_seconds = time.perf_counter() - began

    def _sift(self, width: int) -> None:
        self.constraints.fill_levels(self.state.points[:width], self.objective.vectorized)
        kernels.proceed(self.state, kernels.SIFT)

    def _end_turn(self) -> None:
        state = self.state
        self.objective.score(int(self.status["feasible"]), state.points, state.scores)
        kernels.proceed(state, self._ending)

    def _run_compiled(self, count: int, objective: int, args: tuple[Any, ...]) -> None:
        proceed, scratch = address_of(kernels.proceed, kernels.PROCEED), self.box.space._scratch()
        self.objective.nfev += kernels.run_turns(count, self.state, objective, proceed, args, scratch)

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
        kernels.proceed(self.state, kernels.PRESENT)

    def generations(self, most: int, watched: bool) -> Iterator[None]:
        """Run until convergence, or for `most` generations. If `watched`, yield after each."""
        status, scorer, width = self.status, self.objective.scorer, int(self.status["width"])
        turns, helped = self.population // width, self._ending != kernels.ALL_PHASES
        if helped or self.objective.vectorized:
            scorer = None
        for done, stop in paced("evolving", most * turns, self._generation_seconds / turns):
            while done < stop:
                address = 0 if scorer is None else scorer.loop_address(width)
                if address or not (helped or status["feasible"]):
                    count = min(stop - done, turns - done % turns) if watched else stop - done
                    self._run_compiled(count, address, scorer.args if scorer and address else ())
                    done = int(status["generation"] * turns + status["first"] // width)
                else:
                    if self._strategy is not None:
                        self._write_trials(self._strategy, self._rng)
                    if helped:
                        self._sift(width)
                    self._end_turn()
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
            nfev=self.objective.nfev,
            nit=int(self.status["generation"]),
            message=message,
            success=success and not report.get("maxcv"),
            population=members,
            population_energies=self.state.values[: self.population].copy(),
            **report,
        )
