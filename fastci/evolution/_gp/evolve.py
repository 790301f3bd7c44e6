"""`evolve`: checking its arguments, and choosing where the fitness is called."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from fastci._core.checks import as_bool, as_seed
from fastci._core.typing import Seed
from fastci.evolution._checks import as_args, check_callback
from fastci.evolution._gp.algorithm import GP
from fastci.evolution._gp.cases import Cases
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.run import Run
from fastci.evolution._gp.tree import Forest
from fastci.evolution._result import Result
from fastci.evolution._task import as_limits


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
    checkpoint: Any = None,
    executor: Any = None,
    seed: Seed = None,
) -> Result:
    """Search for the tree with the best fitness, by genetic programming.

    Parameters
    ----------
    fitness : Cases, or callable
        `fitness(tree, *args)` returns a number, and is called in order on this thread, unless there is an
        `executor`. NaN ranks last.
    language : Language
    algorithm : GP, optional
    maximize : bool, optional
        By default the fitness is minimised, unless it is `Cases` that count hits.
    generations, evaluations, target, patience, tol, callback, checkpoint, executor, seed
        As in `minimize`. `Cases` use threads, and take no `executor`.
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
    if not callable(fitness):
        raise TypeError(f"fitness must be callable, got {fitness!r:.100}")
    check_callback(callback)
    args = as_args(args)
    if args and isinstance(fitness, Cases):
        raise ValueError("Cases take no args")
    if maximize is None:
        maximize = isinstance(fitness, Cases) and fitness._metric == "hits"
    sign, vectorized = -1.0 if as_bool(maximize, "maximize") else 1.0, as_bool(vectorized, "vectorized")
    limits = as_limits(generations, evaluations, target, patience, tol)
    with _scorer(fitness, args, vectorized, executor) as score:
        run = Run(score, language, algorithm, sign, limits, x0)
        if checkpoint is None:
            return run.finish(as_seed(seed), callback)
        from fastci.evolution._gp.checkpoint import TreeKeeper

        TreeKeeper(checkpoint, run, fitness, args, seed).follow(run.drive(callback))
        return run.result()


@contextlib.contextmanager
def _scorer(fitness: Any, args: Any, vectorized: bool, executor: Any) -> Iterator[Callable[[Forest], Any]]:
    """Give the function that scores a forest."""
    if executor is not None:
        if vectorized or isinstance(fitness, Cases):
            raise ValueError("executor shares out single trees, so it takes no Cases and no vectorized=True")
        from fastci._core.executors import Workers

        with Workers(executor, lambda tree: fitness(tree, *args), "the fitness and args") as workers:
            yield lambda forest: workers.map(list(forest))
    elif isinstance(fitness, Cases):
        yield fitness
    else:
        yield (
            lambda forest: fitness(forest, *args) if vectorized else [fitness(tree, *args) for tree in forest]
        )
