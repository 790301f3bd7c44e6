"""One run of a colony on any problem: checking its options, driving it, and reading its result."""

import abc
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_floats, as_int, as_seed, for_kernel
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.progress import Progress, paced
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.evolution._ants import records, trails
from fastci.evolution._ants.state import (
    BEST,
    LEAST_HEURISTIC,
    LEAST_PHEROMONE,
    MOST_HEURISTIC,
    MOST_PHEROMONE,
    RULE,
    Colony,
)
from fastci.evolution._checks import as_size, check_callback
from fastci.evolution._kernels import state
from fastci.evolution._result import History, Result, as_result
from fastci.evolution._spaces import Bits
from fastci.evolution._task import Goal

LONGEST_UNSHARED = 1e-3  # Seconds of a generation's walks, below which threads cost more than they gain.
MOST_EXPONENT = 100


@storable("evolution.ant_colony.ColonyResult")
@dataclass(frozen=True, eq=False)
class ColonyResult(Result):
    """A `Result` that also has the `pheromone` after the last generation."""

    pheromone: Floats = field(repr=False)

    __repr__ = summary_of_fields


class Terrain(abc.ABC):
    """A problem, as a colony sees it."""

    rule: dict[str, Any]  # The problem's fields of RULE.
    heuristic: Array  # For each edge: 0 if no ant may take it, or else within the limits of a heuristic.
    starts: Array = np.empty(0, np.int64)
    targets: Array = np.empty(0, np.int32)
    longest: int  # The most entries of a solution.
    shape: tuple[int, ...]  # Of the pheromone as users see it.
    ant_seconds: float = math.inf  # A guess, until it is measured.
    threaded: bool = True

    @abc.abstractmethod
    def scratch(self) -> Any:
        """Return what one thread needs for `walk`."""

    @abc.abstractmethod
    def walk(self, start: int, stop: int, colony: Colony, scratch: Any) -> None:
        """Fill in some ants' solutions, sizes and costs."""

    def is_solution(self, steps: Array) -> bool:
        """Return whether an ant could have come back with these numbers, which are in range."""
        return len(np.unique(steps)) == len(steps)

    def spread(self, pheromone: Floats) -> Floats:
        """Return an entry for each edge, from an array of `shape`."""
        return pheromone

    def gather(self, pheromone: Floats) -> Floats:
        """Undo `spread`, into a new array."""
        return pheromone.copy()


def as_heuristic(desirability: Floats, beta: float, usable: Array) -> Floats:
    """Return a power of numbers that lie around 1, as `Terrain.heuristic`."""
    with np.errstate(all="ignore"):
        powers = np.clip(desirability**beta, LEAST_HEURISTIC, MOST_HEURISTIC)
    return np.where(usable, powers, 0).astype(np.float32)


def closeness(lengths: Floats, typical: float, shortest: float) -> Floats:
    """Return `typical` over each length. Zero counts as a tenth of the `shortest` that is positive."""
    with np.errstate(all="ignore"):
        return typical / np.maximum(lengths, shortest / 10)


def as_bounds(bounds: Any) -> tuple[float, float]:
    """Return the least and the most pheromone on an edge."""
    pair = as_floats((0, math.inf) if bounds is None else bounds, "pheromone_bounds", finite=False)
    if pair.shape != (2,) or not (0 <= pair[0] <= pair[1] and pair[0] < math.inf and pair[1] > 0):
        raise ValueError(
            f"pheromone_bounds must be (low, high), 0 <= low <= high, high > 0, got {bounds!r:.100}"
        )
    return float(pair[0]), float(pair[1])


def as_amounts(values: Any, name: str) -> Floats:
    """Return finite numbers that are not negative."""
    amounts = as_floats(values, name)
    if amounts.size and amounts.min() < 0:
        raise ValueError(f"{name} must not be negative, got {amounts.min()}")
    return amounts


class Run:
    """The keywords that all colonies share, checked before the problem is."""

    colony: Colony
    history: Array

    def __init__(
        self, *, method: Any = "max_min", ants: Any = 25, alpha: Any = 1.0, evaporation: Any = 0.2,
        exploit: Any = 0.0, elite_weight: Any = 0.0, ranked: Any = None, pheromone_bounds: Any = None,
        restricted: Any = False, deposit: Any = None, pheromone: Any = None, generations: Any = None,
        evaluations: Any = None, target: Any = None, patience: Any = None, tol: Any = 0.0,
        callback: Any = None, seed: Any = None, checkpoint: Any = None,
    ) -> None:  # fmt: skip
        bounded = pheromone_bounds is not None
        low, high = np.clip(as_bounds(pheromone_bounds), LEAST_PHEROMONE, MOST_PHEROMONE)
        self._rule: dict[str, Any] = {
            "book": as_choice(method, "method", ("max_min", "ant_system", "sequential")) == "sequential",
            "max_min": method == "max_min",
            "alpha": as_float(alpha, "alpha", 0, MOST_EXPONENT),
            "evaporation": as_float(evaporation, "evaporation", 0, 1),
            "exploit": as_float(exploit, "exploit", 0, 1),
            "elite": as_float(elite_weight, "elite_weight", 0, MOST_PHEROMONE),
            "ranked": -1 if ranked is None else as_int(ranked, "ranked"),
            "restricted": as_bool(restricted, "restricted"),
            "deposit": math.nan if deposit is None else as_float(deposit, "deposit", positive=True),
            **{"low": low, "high": high, "bounded": bounded, "marked": pheromone is not None},
        }
        if ranked == 0 and elite_weight == 0:
            raise ValueError("with ranked=0 only the best so far deposits, so elite_weight must be positive")
        if method == "max_min" and (high == MOST_PHEROMONE if bounded else evaporation == 0):
            raise ValueError(
                "method='max_min' needs an upper bound: a finite one in pheromone_bounds, or evaporation > 0"
            )
        check_callback(callback)
        limits = {"generations": generations, "evaluations": evaluations, "patience": patience, "tol": tol}
        self.goal = Goal(1.0, space=Bits(1), x0=None, target=target, **limits)  # Only for when to stop.
        self.ants = min(as_size(ants, "ants"), self.goal.limits.max_evaluations)
        self._pheromone = as_amounts(1.0 if pheromone is None else pheromone, "pheromone")
        self._callback, self._checkpoint = callback, checkpoint
        self.seed = None if seed is None else as_seed(seed)
        chosen = "alpha", "evaporation", "exploit", "ranked", "restricted", "deposit"
        self.settings = {name: self._rule[name] for name in chosen} | {  # For a checkpoint to compare.
            "method": method,
            "elite_weight": self._rule["elite"],
            "ants": self.ants,
            "pheromone_bounds": (low, high) if bounded else None,
            "pheromone": None if pheromone is None else self._pheromone,
            "tol": self.goal.limits.tolerance,
        }

    def finish(self, terrain: Terrain, call: str, **problem: Any) -> Any:
        """Return the `ColonyResult` at the end. `problem` has the other arguments that decide it."""
        self.terrain, self.halfway = terrain, False
        if self._checkpoint is not None:
            from fastci.evolution._ants.checkpoint import ColonyKeeper

            ColonyKeeper(self._checkpoint, self, {"the call": call} | problem).follow(self.drive())
            return self.result()
        self.begin(as_seed(self.seed))
        for _ in self.drive():
            pass
        return self.result()

    def drive(self) -> Iterator[None]:
        """Run to the end, and yield after each generation."""
        terrain, colony, scratch, ants = self.terrain, self.colony, self.terrain.scratch(), self.ants
        status, done = colony.status, int(colony.status["generation"])
        in_turn, ranking = self._rule["book"] and self._rule["ranked"] < 0, self._rule["ranked"] > 1
        trails.weigh_edges(colony)
        with Progress("walking", self.goal.limits.most_generations(ants)) as progress:
            while status["stop"] == state.RUNNING:
                self.halfway = True
                if in_turn:
                    for ant in range(ants):
                        terrain.walk(ant, ant + 1, colony, scratch)
                        trails.deposit_at_once(colony, ant)
                else:
                    self._walk_all(scratch)
                if ranking:
                    colony.order[:] = np.argsort(colony.costs[:ants], kind="stable")
                if done == len(self.history):
                    self.history = np.concatenate([self.history, np.empty_like(self.history)])
                records.keep_records(colony, self.history)
                trails.update_trails(colony)
                self.halfway = False
                progress.reach(done := done + 1)
                if self._callback and self._callback(self.result()) and status["stop"] == state.RUNNING:
                    status["stop"] = state.CALLBACK
                yield

    def begin(self, seed: int) -> None:
        """Found the colony."""
        terrain, self.history = self.terrain, np.empty(1000, state.HISTORY)
        edges, rows = len(terrain.heuristic), self.ants + 2
        size = 17 * edges + rows * (12 * terrain.longest + 32)
        check_memory(size, f"a colony of {self.ants:,} ants on {edges:,} edges", "use fewer ants")
        if self._pheromone.shape not in ((), terrain.shape):
            raise ValueError(
                f"pheromone must be a number or have the shape {terrain.shape}, got {self._pheromone.shape}"
            )
        pheromone = aligned_zeros(edges)
        pheromone[:] = terrain.spread(self._pheromone) if self._pheromone.ndim else self._pheromone
        rule = np.zeros(1, RULE)[0]
        for name, value in (self._rule | terrain.rule | {"top": pheromone.max(initial=0)}).items():
            rule[name] = value
        rule["both_ways"] &= not rule["book"]
        self.colony = Colony(
            status=self.goal.first_statuses(self.ants, [seed])[0],
            rule=rule,
            pheromone=pheromone,
            heuristic=terrain.heuristic,
            weights=aligned_zeros(edges, np.float32),
            used=np.zeros(edges * self._rule["restricted"], bool),
            starts=terrain.starts,
            targets=terrain.targets,
            solutions=np.zeros((rows, terrain.longest), np.int32),
            sizes=np.full(rows, terrain.longest),
            costs=np.full(rows, math.inf),
            order=np.zeros(self.ants, np.int64),
        )

    def _walk_all(self, scratch: Any) -> None:
        terrain, seconds = self.terrain, min(self.terrain.ant_seconds, 1.0)
        if self.ants * seconds < LONGEST_UNSHARED:
            self._walk(0, self.ants, scratch)
        elif terrain.threaded:
            run_rows("walking", self._walk, self.ants, row_seconds=seconds, scratch=terrain.scratch)
        else:
            for start, stop in paced("walking", self.ants, seconds):
                self._walk(start, stop, scratch)

    def _walk(self, start: int, stop: int, scratch: Any) -> None:
        began = time.perf_counter()
        self.terrain.walk(start, stop, self.colony, scratch)
        self.terrain.ant_seconds = (time.perf_counter() - began) / (stop - start)

    def result(self) -> ColonyResult:
        return ColonyResult(**vars(self.plain_result()), pheromone=self.terrain.gather(self.colony.pheromone))

    def plain_result(self) -> Result:
        colony, ants = self.colony, self.ants
        entries, sizes, costs = (
            self.history[: colony.status["generation"]],
            colony.sizes,
            colony.costs[:ants],
        )
        population = colony.solutions[:ants, : sizes[:ants].max()].astype(np.int64)
        population[np.arange(population.shape[1]) >= sizes[:ants, None]] = -1
        return as_result(
            colony.status,
            colony.solutions[BEST, : sizes[BEST]].astype(np.int64),
            population,
            np.where(costs < colony.rule["penalty"], costs, math.inf),
            History(*(for_kernel(entries)[name] for name in ("nfev", "best", "average"))),
        )
