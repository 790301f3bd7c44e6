"""A run of genetic programming, generation by generation."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastci._core.checks import MAX_INT, as_bool, as_floats, as_seed, for_kernel
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution._gp.algorithm import GP, keys_of
from fastci.evolution._gp.cases import Cases
from fastci.evolution._gp.editing import edit, encapsulate
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.tree import Forest, Tree, shape_of
from fastci.evolution._kernels import state
from fastci.evolution._kernels.loop import decide_stop
from fastci.evolution._operators import as_costs, bind_selection
from fastci.evolution._result import History, Result, as_result
from fastci.evolution._task import Limits, _as_limits

FIT_STEPS, MOST_DEFINITIONS = 4, 100


class Run:
    """Values are kept times `sign`, so that smaller is better."""

    population: Forest
    values: Floats

    def __init__(
        self, fitness: Callable[[Forest], Any], algorithm: GP, sign: float, limits: Limits, seed: int
    ) -> None:
        self.fitness, self.algorithm, self.sign, self.keys = fitness, algorithm, sign, keys_of(seed)
        self.cases = fitness if isinstance(fitness, Cases) else None
        if self.cases is None and (algorithm.guided or algorithm.fit_rate):
            raise ValueError("guided and fit_rate need the fitness to be Cases")
        self.born = algorithm.population - algorithm.elite
        size = 8.0 * algorithm.population * algorithm.brood * (algorithm.max_size + 8)
        check_memory(size, "a generation of trees", "lower population, brood or max_size")
        self.selection = bind_selection(algorithm.selection, algorithm.population)
        self.settings = np.array(self.selection.settings)
        self.status: Any = np.zeros(1, state.STATUS)[0]
        start = {"seed": seed, "sign": sign, "target": sign * limits.target, "gain_value": math.nan}
        for name, value in (limits._asdict() | start).items():
            self.status[name] = value
        self.status["candidates_stop"] = self.born * algorithm.brood
        self.history: list[tuple[int, float, float]] = []
        # The best tree ever of each size, with its value; and those values as costs.
        self.champions: dict[int, tuple[Tree, float]] = {}
        self.records = np.full(algorithm.max_size + 1, math.nan)

    def _chosen(self, count: int, rate: float) -> Array:
        return np.random.PCG64(next(self.keys)).random_raw(count) >> 11 < rate * 2**53

    def _score(self, forest: Forest) -> Floats:
        """Evaluate new trees, and note the champions among them."""
        if self.cases is not None and self.algorithm.fit_rate:
            rows = np.flatnonzero(self._chosen(len(forest), self.algorithm.fit_rate))
            self.cases._sample._fit(forest, rows, FIT_STEPS)
        values = self.sign * as_floats(self.fitness(forest), "the fitness", finite=False)
        if values.shape != (len(forest),):
            raise ValueError(
                f"the fitness must be a number a tree, got shape {values.shape} for {len(forest)}"
            )
        self.status["evaluations"] += len(forest)
        costs, sizes = as_costs(values, False), forest.sizes
        better = np.flatnonzero(~(costs >= self.records[sizes]))
        better = better[np.argsort(costs[better], kind="stable")]
        for row in better[np.unique(sizes[better], return_index=True)[1]].tolist():
            self.champions[int(sizes[row])], self.records[sizes[row]] = (forest[row], values[row]), costs[row]
        return values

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

    def drive(self, language: Language, x0: Any = None, callback: Any = None) -> None:
        algorithm, status = self.algorithm, self.status
        algorithm._symbols(language)
        given = algorithm._admitted(() if x0 is None else x0, "x0", language)
        if len(given) > algorithm.population:
            raise ValueError(
                f"x0 must have at most {algorithm.population} trees, the population; got {len(given)}"
            )
        forest = given._joined(algorithm._start(language, algorithm.population - len(given), self.keys))
        self.population = forest[: status["max_evaluations"]]
        self.values = self._score(self.population)
        total = int(status["max_generations"])
        with Progress("evolving", total if total < MAX_INT else None) as bar:
            while not self._end_generation(callback):
                bar.reach(len(self.history))
                if algorithm.encapsulate_every and len(self.history) % algorithm.encapsulate_every == 0:
                    self._encapsulate()
                self._breed()

    def _end_generation(self, callback: Any) -> bool:
        """Keep the records, and return whether the run stops."""
        status, known = self.status, self.values[self.values == self.values]
        status["generation"] += 1
        status["best_value"] = value = self.best[1]
        with np.errstate(all="ignore"):
            self.history.append(
                (status["evaluations"], self.sign * value, self.sign * known.sum() / len(known))
            )
        decide_stop(status)
        if callback is not None and callback(self.result()) and status["stop"] == state.RUNNING:
            status["stop"] = state.CALLBACK
        return status["stop"] != state.RUNNING

    @property
    def best(self) -> tuple[Tree, float]:
        """The smallest of the best trees ever, and its value."""
        return self.champions[int(np.argmax(self.records == np.fmin.reduce(self.records)))]

    def result(self) -> Result:
        history = History(*(for_kernel(np.array(column)) for column in zip(*self.history)))
        trees: Any = self.best[0], self.population
        return as_result(self.status, trees[0], trees[1], self.values, history)


def evolve(
    fitness: Callable[..., Any],
    language: Language,
    algorithm: GP | None = None,
    *,
    maximize: bool | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    target: float | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    args: tuple[Any, ...] = (),
    vectorized: bool = False,
    x0: Any = None,
    callback: Callable[[Result], Any] | None = None,
    seed: Seed = None,
) -> Result:
    """Search for the tree with the best fitness, by genetic programming.

    Parameters
    ----------
    fitness : Cases, or callable
        `fitness(tree, *args)` returns a number, and is called in order on this thread. NaN ranks last.
    language : Language
    algorithm : GP, optional
    maximize : bool, optional
        By default the fitness is minimised, unless it is `Cases` that count hits.
    generations, evaluations, target, patience, tol, callback, seed
        As in `minimize`.
    args : tuple
    vectorized : bool
        Hand `fitness` a `Forest`, for which it returns an array.
    x0 : Tree, str or a sequence of them, optional
        The first members of the start population.

    Returns
    -------
    Result
        Its `x` is the smallest of the best trees ever seen, and its `population` is a `Forest`.

    Examples
    --------
    >>> from fastci.evolution.gp import multiplexer
    >>> evolve(*multiplexer(2), target=64, seed=0).fun
    64.0
    """
    algorithm = GP() if algorithm is None else algorithm
    if not isinstance(algorithm, GP):
        raise TypeError(f"algorithm must be a GP, got {algorithm!r}")
    if not callable(fitness) or not (callback is None or callable(callback)):
        raise TypeError(f"fitness and callback must be callable, got {fitness!r} and {callback!r}")
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple, as in args=(value,), got {type(args).__name__}")
    if args and isinstance(fitness, Cases):
        raise ValueError("Cases take no args")
    if maximize is None:
        maximize = isinstance(fitness, Cases) and fitness._metric == "hits"
    sign, vectorized = -1.0 if as_bool(maximize, "maximize") else 1.0, as_bool(vectorized, "vectorized")

    def score(forest: Forest) -> Any:
        return fitness(forest, *args) if vectorized else [fitness(tree, *args) for tree in forest]

    limits = _as_limits(generations, evaluations, target, patience, tol)
    run = Run(fitness if isinstance(fitness, Cases) else score, algorithm, sign, limits, as_seed(seed))
    run.drive(language, x0, callback)
    return run.result()
