"""One run of any algorithm: its state, stepping it, and reading its result."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastci._core.calls import address_of
from fastci._core.checks import for_kernel
from fastci._core.memory import aligned_zeros, physical_memory
from fastci._core.progress import paced
from fastci._core.typing import Array, Ints
from fastci.evolution._algorithm import DEFAULT_GENERATIONS, Algorithm, Plan
from fastci.evolution._kernels import front_loop, genes, loop, state
from fastci.evolution._result import History, Outcome, Result, as_result
from fastci.evolution._scoring import LONGEST_UNSHARED, Scorer
from fastci.evolution._spaces import Space
from fastci.evolution._task import Goal

CELL_SECONDS = 1e-8  # A high guess at what the operators spend on a cell.
HISTORY_SHARE = 0.25  # Of the machine's memory.


def new_run(plan: Plan, space: Space, status: Any, targets: Array, generations: int) -> state.Run:
    """Return a run with a random start population, and a history with room for so many generations."""
    values = np.full((plan.rows, len(targets)), math.nan)
    settings = np.zeros((len(plan.operators), max([2, *(len(each.settings) for each in plan.operators)])))
    for row, operator in zip(settings, plan.operators):
        row[: len(operator.settings)] = operator.settings
    run = state.Run(
        status=status,
        genome=space._genome(),
        genes=aligned_zeros((plan.rows, space._width), np.uint64),
        values=values.reshape(-1),
        violations=np.zeros(plan.rows),
        best=np.zeros(space._width, np.uint64),
        history=np.empty(generations * len(targets), state.HISTORY),
        reals=plan.reals,
        integers=plan.integers,
        addresses=np.array([address_of(each.kernel, each.parameters) for each in plan.operators], np.int64),
        settings=settings,
        objectives=values,
        targets=targets,
    )
    space._sample(run.genes[: plan.first], run.genome, int(status["seed"]))
    return run


@functools.cache
def _entry_of(advance: Any) -> Any:
    """Return the compiled code itself. Finding it by the type of a run takes as long as a small step."""
    return advance.compile(state.ADVANCE)


class Evolution:
    """Holds candidates that await their scores in `run.values` and `run.violations`; then `advance`."""

    def __init__(self, goal: Goal, algorithm: Algorithm, seed: int) -> None:
        self.space, self.algorithm, self.pareto = goal.space, algorithm, goal.pareto
        self.plan = plan = goal.plan(algorithm)  # Keeps alive the code whose addresses are taken.
        self.limits = goal.limits_of(plan)
        self.max_generations = self.limits.most_generations(plan.batch)
        status = goal.first_statuses(plan.first, [seed], self.limits)[0]
        room = min(self.max_generations, DEFAULT_GENERATIONS)
        self.run = run = new_run(plan, self.space, status, goal.sign * goal.targets, room)
        self.loop = front_loop if self.pareto else loop
        run.genes[: len(goal.start)] = goal.start
        algorithm._begin(run, self.space, len(goal.start))
        if len(run.genome.whole):
            genes.round_whole(run.genes[: plan.first], run.genome, np.uint64(seed))
        self._step = address_of(plan.step, state.STEP)

    @property
    def candidates(self) -> tuple[int, int]:
        """The rows of `run.genes` that await their scores."""
        return int(self.run.status["candidates_start"]), int(self.run.status["candidates_stop"])

    @property
    def generation(self) -> int:
        return int(self.run.status["generation"])

    @property
    def stopped(self) -> bool:
        return bool(self.run.status["stop"] != state.RUNNING)

    @property
    def population(self) -> slice:
        """The rows of the population that have been scored."""
        start, stop = int(self.run.status["population_start"]), int(self.run.status["population_stop"])
        return slice(start, min(stop, start + int(self.run.status["evaluations"])))

    @property
    def scores(self) -> Array:
        """The values, with a row for each row of the pool if there are several objectives."""
        return self.run.objectives if self.pareto else self.run.values

    def advance(self) -> None:
        """End a generation whose candidates have been scored."""
        _entry_of(self.loop.advance)(self.run, self._step)
        self._make_room()

    def run_compiled(self, count: int, args: tuple[Any, ...], objective: int, constraints: int = 0) -> None:
        """Run up to `count` generations in one kernel, which calls the scorers at these addresses."""
        count = min(count, len(self.run.history) // len(self.run.targets) - self.generation)
        addresses = objective, constraints, address_of(self.loop.advance, state.ADVANCE), self._step
        loop.run_generations(count, self.run, addresses, args, self.space._scratch())
        self._make_room()

    def _make_room(self) -> None:
        """Keep room in the history for another generation, or else end the run."""
        run, status = self.run, self.run.status
        if self.generation * len(run.targets) < len(run.history) or status["stop"] not in state.OPEN:
            return
        history = run.history.view(np.int64)  # Records would be copied field by field.
        if 2 * history.nbytes <= HISTORY_SHARE * physical_memory():
            doubled = np.empty(2 * len(history), np.int64)
            doubled[: len(history)] = history
            self.run = run._replace(history=doubled.view(state.HISTORY))
        else:
            status["stop"] = state.FULL

    def _history(self) -> History:
        each = len(self.run.targets)
        history = for_kernel(self.run.history[: self.generation * each])
        table = history.reshape(-1, each) if self.pareto else history
        return History(history["nfev"][::each], table["best"], table["average"])

    def _front(self) -> Ints:
        """Return the population's rows that nothing dominates, each point once, sorted by their values."""
        from fastci.evolution.pareto import non_dominated

        run, population = self.run, self.population
        rows = population.start + np.flatnonzero(
            non_dominated(run.objectives[population], violation=run.violations[population])
        )
        cells, values = run.genes[rows], run.status["sign"] * run.objectives[rows]
        order = np.lexsort((*cells.T, *values.T[::-1]))
        repeated = (cells[order[1:]] == cells[order[:-1]]).all(axis=1)
        return rows[order[np.append(True, ~repeated)]]

    def result(self) -> Result:
        """Return the run so far; nothing in it changes as the run goes on."""
        run, decode, rows = self.run, self.space._decode, self.population
        rest = decode(run.genes[rows]), self.scores[rows], self._history()
        if not self.pareto:
            return as_result(run.status, decode(run.best), *rest)
        front = self._front()
        return as_result(run.status, decode(run.genes[front]), *rest, run.objectives[front])

    def outcome(self) -> Outcome:
        """Return what `minimize_many` keeps of the run."""
        history = History(*(entries[None] for entries in vars(self._history()).values()))
        if not self.pareto:
            return Outcome(np.array([self.run.status]), self.space._decode(self.run.best)[None], history)
        result = self.result()
        x, fronts = (np.fromiter([front], object) for front in (result.x, result.fun))
        return Outcome(np.array([self.run.status]), x, history, fronts)

    def drive(self, scorers: list[Scorer], callback: Any = None) -> Iterator[None]:
        """Run to the end, and yield between slices of time.

        Each slice starts with a generation in Python, which times the scorers.
        """
        if self.stopped:
            return
        first = self.generation
        guess = len(scorers) * LONGEST_UNSHARED / 4 + self.run.genes.size * CELL_SECONDS + self.plan.seconds
        for _, done in paced("evolving", self.max_generations - first, guess):
            stop, addresses = first + done, [0]
            while self.generation < stop:
                if all(addresses):
                    self.run_compiled(stop - self.generation, scorers[0].args, *addresses)
                else:
                    rows = self._one_generation(scorers, callback)
                    # The compiled loop passes one tuple to both, and a built-in problem may add to its own.
                    if callback is None and len(scorers[0].args) == len(scorers[-1].args):
                        addresses = [scorer.loop_address(rows) for scorer in scorers]
                if self.stopped:
                    return
                yield

    def _one_generation(self, scorers: list[Scorer], callback: Any) -> int:
        (start, stop), run = self.candidates, self.run
        for scorer, out in zip(scorers, (self.scores, run.violations)):
            scorer.score(start, stop, run.genes, out)
        self.advance()
        if callback is not None and callback(self.result()) and not self.stopped:
            self.run.status["stop"] = state.CALLBACK
        return stop - start
