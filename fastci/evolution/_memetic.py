"""The memetic algorithm's settings."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import MAX_INT, as_choice, as_float, as_int
from fastci._core.stored import storable
from fastci.evolution._algorithm import Algorithm, Counts, Members, Memory, Plan
from fastci.evolution._ga import GA
from fastci.evolution._kernels import memetic, nest
from fastci.evolution._kernels.state import RUNNING, Run
from fastci.evolution._local import bind_move, check_move
from fastci.evolution._nest import Nest, check_inner, nested_plan
from fastci.evolution._operators import Mutation
from fastci.evolution._spaces import Space

_SMALL_GA = GA(population=20)


@storable("evolution.Memetic")
@dataclass(frozen=True)
class Memetic(Algorithm):
    """An algorithm whose offspring climb hills before they compete.

    Each step of the climbing counts as a generation, and its evaluations count against the budget. The start
    population does not climb.

    Parameters
    ----------
    algorithm : one for a single objective
    steps : int
        Of hill climbing, after each generation of `algorithm`. A step to an equal value is taken.
    share : float
        The best offspring climb: this share of them, rounded up.
    move : optional
        As in `LocalSearch`.
    inheritance : {"lamarckian", "baldwinian"}
        Whether a climber hands on the point that it has reached, or keeps its genes and only takes on that
        point's value. `result.fitness` then has such values; `result.x` is the best point scored either way.

    Examples
    --------
    >>> from fastci.evolution import Permutation, minimize, problems
    >>> minimize(problems.queens, Permutation(20), Memetic(), target=0, seed=0).fun
    0.0
    """

    algorithm: Algorithm = _SMALL_GA
    steps: int = 50
    _: KW_ONLY
    share: float = 0.1
    move: Mutation | Callable[..., Any] | None = None
    inheritance: str = "lamarckian"

    def __post_init__(self) -> None:
        check_inner(self.algorithm, "algorithm")
        object.__setattr__(self, "steps", as_int(self.steps, "steps", 1))
        object.__setattr__(self, "share", as_float(self.share, "share", high=1, positive=True))
        check_move(self.move)
        as_choice(self.inheritance, "inheritance", ("lamarckian", "baldwinian"))

    def _plan(self, space: Space, objectives: int) -> Plan:
        inner = self.algorithm._plan(space, 1)
        settings = inner.rows, self.steps, self.inheritance == "lamarckian", self.move is not None
        own = inner._replace(
            step=memetic.step,
            rows=3 * inner.rows,
            batch=memetic.count_learners.py_func(self.share, inner.batch),  # type: ignore[attr-defined]
            operators=(bind_move(self.move, space),),
            reals=np.append(self.share, np.zeros(inner.rows)),
            integers=np.append(settings, np.zeros(inner.rows, np.int64)),
            generations=min(1 + (inner.generations - 1) * (self.steps + 1), MAX_INT),
        )
        return nested_plan(own, [inner], space, 0)

    def _begin(self, run: Run, space: Space, given: int) -> None:
        runs = Nest(run, [self.algorithm])
        runs.begin(0, space, run.genes, given)
        space._sample(run.genes[-1:], run.genome, 0)
        run.genes[runs.own[memetic.BLOCK] :] = run.genes[-1]  # Unused rows are stored too.

    def _memory(self, run: Run) -> Memory:
        runs, generation = Nest(run, [self.algorithm]), int(run.status["generation"])
        block = int(runs.own[memetic.BLOCK])
        memory = runs.memory(1 + (generation - 1) // (self.steps + 1), ["algorithm"])
        memory["climbers"] = Counts(runs.own[memetic.FIELDS :][:block], 0, block - 1)
        for name, rows in (
            ("offspring", slice(block, 2 * block)),
            ("points reached", slice(2 * block, 3 * block)),
        ):
            memory[name] = Members(run.genes[rows])
            memory |= {f"values of {name}": run.values[rows], f"violations of {name}": run.violations[rows]}
        return memory

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        runs, status = Nest(run, [self.algorithm]), run.status
        block = int(runs.own[memetic.BLOCK])
        as_int(int(status["population_stop"]), "the rows of population", 1, block)
        runs.statuses["verdict"] = RUNNING  # It is stepped for as long as the outer run is.
        inner = runs.revive(0, plan, 0).status
        for name in ("population_start", "population_stop", "candidates_start", "candidates_stop"):
            status[name] = inner[name]
        if (int(status["generation"]) - 1) % (self.steps + 1):
            climbers = memetic.count_learners.py_func(self.share, runs.table[0, nest.BORN])  # type: ignore[attr-defined]
            status["candidates_start"], status["candidates_stop"] = 3 * block, 3 * block + climbers
