"""`minimize_many`: a run for each algorithm and seed."""

import itertools
from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastci._core.calls import address_of
from fastci._core.checks import as_bool, as_seed
from fastci._core.functions import is_parallel
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.threads import run_blocks
from fastci._core.typing import Array, Seed
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._evolution import Evolution
from fastci.evolution._result import History, Outcome, Results
from fastci.evolution._task import Task

Finished = list[tuple[Sequence[int], Outcome]]  # Each with its runs' places in the flattened table.

_RUN_BYTES = 1000  # What is kept of a run, but for its point and its history.


def minimize_many(
    f: Callable[..., Any],
    space: Any,
    algorithms: Iterable[Algorithm] | Algorithm | None = None,
    *,
    seeds: Iterable[Seed] = (None,),
    maximize: bool = False,
    n_objectives: int = 1,
    generations: int | None = None,
    evaluations: int | None = None,
    target: ArrayLike | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    constraints: Callable[..., Any] | None = None,
    vectorized: bool = False,
    on_error: Literal["raise", "worst"] = "raise",
    device: Literal["cpu", "cuda"] = "cpu",
    dtype: DTypeLike = np.float64,
) -> Results:
    """Run each algorithm with each seed, to compare settings or to restart a search.

    Each run gives the bits of its own call of `minimize` on that device, and stops by itself. Runs are shared
    among threads if `f` and `constraints` could be; otherwise they go in order, on this thread.

    Parameters
    ----------
    f, space
        As in `minimize`, like the keywords that are not listed here.
    algorithms : list of algorithms, optional
        One algorithm stands for a list of one. The default is `GA()`, or `NSGA2()` for several objectives.
    seeds : iterable of int, numpy.random.Generator or None
        Every algorithm gets the same ones. The default is one fresh seed.
    maximize : bool
        Whether greater values are better.
    n_objectives : int
        If it is above 1, the runs are those of `minimize_pareto`.

    Returns
    -------
    Results

    Examples
    --------
    >>> from fastci.evolution import GA, Bits, problems
    >>> algorithms = [GA(population=4), GA(population=50)]
    >>> runs = minimize_many(problems.onemax, Bits(60), algorithms, seeds=range(10), generations=60)
    >>> runs.fun.shape, runs.history.best.shape, int(runs.fun.mean(axis=1).argmin())
    ((2, 10), (2, 10, 60), 1)
    """
    return _minimize_many(**locals())


def _minimize_many(*, algorithms: Any, seeds: Any, maximize: Any, **keywords: Any) -> Results:
    task = Task(-1.0 if as_bool(maximize, "maximize") else 1.0, **keywords)
    if isinstance(algorithms, str) or not isinstance(algorithms, Iterable):
        algorithms = [algorithms]
    algorithms = [task.admit(algorithm, f"algorithms[{i}]") for i, algorithm in enumerate(algorithms)]
    if not algorithms:
        raise ValueError("algorithms is empty; it must hold at least one, such as GA()")
    seeds = _as_seeds(seeds, len(algorithms) * (_RUN_BYTES + 16 * task.space.size))
    if task.on_gpu:
        from fastci.evolution._cuda.batch import run_many

        finished = run_many(task, algorithms, seeds)
    else:
        finished = _run_on_threads(task, algorithms, seeds)
    return _tabulate(finished, (len(algorithms), len(seeds)))


def _as_seeds(seeds: Any, bytes_each: int) -> list[int]:
    if isinstance(seeds, str | bytes) or not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list of seeds, such as range(30), got {seeds!r}")
    if isinstance(seeds, Sized):
        check_memory(len(seeds) * bytes_each, f"the result for {len(seeds)} seeds", "use fewer seeds")
    if not (checked := [as_seed(seed, "each of seeds") for seed in seeds]):
        raise ValueError("seeds is empty; it must hold at least one")
    return checked


def _run_on_threads(task: Task, algorithms: list[Algorithm], seeds: list[int]) -> Finished:
    # An algorithm that does not suit the space is refused before any run.
    operators = {each[:2] for algorithm in algorithms for each in task.plan(algorithm).operators}
    for kernel, parameters in operators:
        address_of(kernel, parameters)  # Only compiled code shows whether it uses Numba's own threads.
    scorers, runs = task.scorers(), list(itertools.product(algorithms, seeds))
    finished: Finished = []

    def run(place: int, _: int) -> None:
        evolution = Evolution(task, *runs[place])
        for _slice in evolution.drive(scorers):
            pass
        finished.append(([place], evolution.outcome()))

    if all(scorer.threaded for scorer in scorers) and not any(is_parallel(kernel) for kernel, _ in operators):
        run_blocks("runs", run, len(runs), 1)
    else:
        with Progress("runs", len(runs)) as progress:
            for place in range(len(runs)):
                run(place, place + 1)
                progress.reach(place + 1)
    return finished


def _tabulate(finished: Finished, shape: tuple[int, int]) -> Results:
    places, outcomes = zip(*finished)

    def table(parts: list[Array]) -> Array:
        whole = parts[0] if len(parts) == 1 else _merged(places, parts, shape[0] * shape[1])
        return whole.reshape(*shape, *whole.shape[1:])

    status = table([outcome.statuses for outcome in outcomes])
    history = [table([outcome.history[name] for outcome in outcomes]) for name in ("nfev", "best", "mean")]
    for entries in history:
        entries.flags.writeable = False
    value, violation = status["best_value"], status["best_violation"]
    fronts = [outcome.fronts for outcome in outcomes if outcome.fronts is not None]
    return Results(
        x=table([outcome.x for outcome in outcomes]),
        fun=table(fronts) if fronts else (status["sign"] * value).astype(history[1].dtype),
        violation=violation.copy(),
        success=~(np.isnan(value) | (violation > 0) | (value > status["target"])),
        nfev=status["evaluations"].copy(),
        nit=status["generation"].copy(),
        seed=status["seed"].copy(),
        history=History(*history),
    )


def _merged(places: Sequence[Sequence[int]], parts: list[Array], total: int) -> Array:
    """Put each part's rows in their places. A short row repeats its last entry."""
    shape = total, *max(part.shape[1:] for part in parts)
    check_memory(
        np.prod(shape, dtype=float) * parts[0].itemsize, "the history", "ask for fewer runs at a time"
    )
    whole = np.empty(shape, parts[0].dtype)
    for rows, part in zip(places, parts):
        if part.shape[1:] == shape[1:]:
            whole[rows] = part
        else:
            whole[rows, : part.shape[1]], whole[rows, part.shape[1] :] = part, part[:, -1:]
    return whole
