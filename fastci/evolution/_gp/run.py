"""A run of genetic programming, generation by generation."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import MAX_INT, as_floats, for_kernel
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._gp.algorithm import GP, Keys, keys_of
from fastci.evolution._gp.cases import Cases
from fastci.evolution._gp.editing import edit, encapsulate
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.tree import Forest, Tree, shape_of
from fastci.evolution._kernels import state
from fastci.evolution._kernels.loop import decide_stop
from fastci.evolution._operators import as_costs, bind_selection
from fastci.evolution._result import History, Result, as_result
from fastci.evolution._task import Limits

FIT_STEPS, MOST_DEFINITIONS = 4, 100


class Stage(NamedTuple):
    """A run at the end of a generation. What follows changes none of it."""

    status: Any
    population: Forest
    values: Floats
    champions: dict[int, tuple[Tree, float]]
    best: Tree
    history: Array

    def result(self) -> Result:
        history = History(*(for_kernel(self.history[name].copy()) for name in ("nfev", "best", "average")))
        trees: Any = self.best, self.population
        return as_result(self.status, trees[0], trees[1], self.values, history)


class Run:
    """Values are kept times `sign`, so that smaller is better."""

    population: Forest
    values: Floats
    keys: Keys
    stage: Stage | None = None

    def __init__(
        self, fitness: Callable[[Forest], Any], language: Language, algorithm: GP, sign: float,
        limits: Limits, x0: Any = None,
    ) -> None:  # fmt: skip
        self.fitness, self.algorithm, self.sign, self.limits = fitness, algorithm, sign, limits
        algorithm._symbols(language)
        self.given = algorithm._admitted(() if x0 is None else x0, "x0", language)
        if len(self.given) > algorithm.population:
            raise ValueError(
                f"x0 must have at most {algorithm.population} trees, the population; got {len(self.given)}"
            )
        self.cases = fitness if isinstance(fitness, Cases) else None
        if self.cases is None and (algorithm.guided or algorithm.fit_rate):
            raise ValueError("guided and fit_rate need the fitness to be Cases")
        self.born = algorithm.population - algorithm.elite
        size = 8.0 * algorithm.population * algorithm.brood * (algorithm.max_size + 8)
        check_memory(size, "a generation of trees", "lower population, brood or max_size")
        self.selection = bind_selection(algorithm.selection, algorithm.population)
        self.settings = np.array(self.selection.settings)
        self.status: Any = np.zeros(1, state.STATUS)[0]
        start = {"sign": sign, "target": sign * limits.target, "gain_value": math.nan}
        for name, value in (limits._asdict() | start).items():
            self.status[name] = value
        self.status["candidates_stop"] = self.born * algorithm.brood
        self.history: Array = np.empty(64, state.HISTORY)
        # The best tree ever of each size, with its value; and those values as costs.
        self.champions: dict[int, tuple[Tree, float]] = {}
        self.records = np.full(algorithm.max_size + 1, math.nan)

    def _chosen(self, count: int, rate: float) -> Array:
        return np.random.PCG64(next(self.keys)).random_raw(count) >> 11 < rate * 2**53

    def _score(self, forest: Forest) -> Floats:
        """Evaluate new trees."""
        if self.cases is not None and self.algorithm.fit_rate:
            rows = np.flatnonzero(self._chosen(len(forest), self.algorithm.fit_rate))
            self.cases._sample._fit(forest, rows, FIT_STEPS)
        scores = self.fitness(forest)
        if isinstance(scores, list) and any(score is None for score in scores):
            raise TypeError("the fitness must return a number, got None")
        values = self.sign * as_floats(scores, "the fitness", finite=False)
        if values.shape != (len(forest),):
            raise ValueError(
                f"the fitness must be a number a tree, got shape {values.shape} for {len(forest)}"
            )
        self.status["evaluations"] += len(forest)
        self.crown(forest, values)
        return values

    def crown(self, forest: Forest, values: Floats) -> None:
        """Note the trees that are the best of their size so far."""
        costs, sizes = as_costs(values, False), forest.sizes
        better = np.flatnonzero(~(costs >= self.records[sizes]))
        better = better[np.argsort(costs[better], kind="stable")]
        for row in better[np.unique(sizes[better], return_index=True)[1]].tolist():
            self.champions[int(sizes[row])], self.records[sizes[row]] = (forest[row], values[row]), costs[row]

    def _costs(self, forest: Forest, values: Floats) -> Floats:
        """Return what selection compares."""
        with np.errstate(all="ignore"):
            return as_costs(values + self.algorithm.size_penalty * forest.sizes, False)

    def _breed(self) -> None:
        algorithm, cases, born = self.algorithm, self.cases, self.born
        parents, costs = np.empty(born + born % 2, np.int64), self._costs(self.population, self.values)
        if algorithm.distinct:
            digits = self.values.view(np.int64) >> 25
            order = np.lexsort((self.population.sizes, digits))
            costs[order[1:][digits[order[1:]] == digits[order[:-1]]]] = math.inf
        self.selection.kernel(costs, parents, self.settings, next(self.keys))
        rows, guide = np.tile(parents, algorithm.brood), cases._sample if cases and algorithm.guided else None
        children = algorithm._cross(self.population, rows, len(rows) - born % 2, self.keys, guide)
        if born % 2 and algorithm.brood > 1:
            children = children[np.arange(len(children)) % len(parents) < born]
        children = algorithm._mutate(children, self.keys)
        if algorithm.edit_rate:
            chosen = self._chosen(len(children), algorithm.edit_rate)
            children = edit(children, chosen, cases is None or cases._binary, children.language._built_in)
        values = self._score(children)
        if algorithm.brood > 1:
            best = self._costs(children, values).reshape(-1, born).argmin(axis=0) * born + np.arange(born)
            children, values = children[best], values[best]
        elite = self._best_rows(costs, algorithm.elite)
        self.population = children._joined(self.population[elite])
        self.values = np.append(values, self.values[elite])

    def _best_rows(self, costs: Floats, count: int) -> Ints:
        """Of trees that cost the same, the smaller is better."""
        rows = np.flatnonzero(costs <= np.partition(costs, count - 1)[count - 1])
        return rows[np.lexsort((self.population.sizes[rows], costs[rows]))[:count]]

    def _encapsulate(self) -> None:
        """Make a function of a random subtree of the best, two or three levels deep."""
        row = self._best_rows(self._costs(self.population, self.values), 1)[0]
        best, language = self.population[int(row)], self.population.language
        places = np.flatnonzero(np.isin(shape_of(best._nodes, language).heights, (2, 3)))
        name = next(name for i in itertools.count() if (name := f"f{i}") not in language._words.functions)
        if len(places) and len(language._own) < MOST_DEFINITIONS:
            subtree = best.subtree(places[int(next(self.keys)) % len(places)])
            with contextlib.suppress(LimitError):  # It is too large when written out.
                self.population = encapsulate(self.population, subtree, name)

    def _begin(self) -> None:
        drawn = self.algorithm._start(
            self.given.language, self.algorithm.population - len(self.given), self.keys
        )
        self.population = self.given._joined(drawn)[: self.limits.max_evaluations]
        self.values = self._score(self.population)

    def drive(self, callback: Any) -> Iterator[None]:
        """Yield after each generation. Its draws depend only on the seed and its number."""
        status, every, total = self.status, self.algorithm.encapsulate_every, self.limits.max_generations
        with Progress("evolving", total if total < MAX_INT else None) as bar:
            while status["stop"] == state.RUNNING:
                bar.reach(done := int(status["generation"]))
                self.keys = keys_of(int(status["seed"]), done)
                if every and done and done % every == 0:
                    self._encapsulate()
                (self._breed if done else self._begin)()
                self._end_generation()
                if callback is not None and callback(self.result()) and status["stop"] == state.RUNNING:
                    status["stop"] = state.CALLBACK
                yield

    def finish(self, seed: int, callback: Any = None) -> Result:
        self.status["seed"] = seed
        for _ in self.drive(callback):
            pass
        return self.result()

    def _end_generation(self) -> None:
        status, known = self.status, self.values[self.values == self.values]
        done, value = int(status["generation"]), self.best[1]
        if done == len(self.history):
            self.history = np.resize(self.history, 2 * done)
        with np.errstate(all="ignore"):
            self.history[done] = (
                status["evaluations"],
                self.sign * value,
                self.sign * known.sum() / len(known),
            )
        status["generation"], status["best_value"] = done + 1, value
        decide_stop(status)
        self.mark()

    def mark(self) -> None:
        history, status = self.history[: self.status["generation"]], self.status.copy()
        self.stage = Stage(status, self.population, self.values, self.champions.copy(), self.best[0], history)

    @property
    def best(self) -> tuple[Tree, float]:
        """The smallest of the best trees ever, and its value."""
        return self.champions[int(np.argmax(self.records == np.fmin.reduce(self.records)))]

    def result(self) -> Result:
        assert self.stage is not None
        return self.stage._replace(status=self.status).result()
