"""`minimize`, `maximize` and `minimize_pareto`."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastci._core.checks import as_int, as_seed
from fastci._core.typing import Seed
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._checkpoint import EvolutionKeeper
from fastci.evolution._checks import check_callback
from fastci.evolution._evolution import Evolution
from fastci.evolution._problem import Problem
from fastci.evolution._result import Result
from fastci.evolution._scoring import Scorer
from fastci.evolution._task import Task, refuse_on_gpu


def minimize(
    f: Callable[..., Any],
    space: Any,
    algorithm: Algorithm | None = None,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    target: float | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    constraints: Callable[..., Any] | None = None,
    vectorized: bool = False,
    callback: Callable[[Result], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    on_error: Literal["raise", "worst"] = "raise",
    executor: Any = None,
    seed: Seed = None,
    device: Literal["cpu", "cuda"] = "cpu",
    dtype: DTypeLike = np.float64,
) -> Result:
    """Search `space` for the point where `f` is least.

    Parameters
    ----------
    f : callable
        `f(x, *args)` returns a number; NaN ranks last. `x` is a copy: float64 for `Real` and `Mixed`, int64
        for `Integer` and `Permutation`, and uint8 for `Bits`. One of `problems`, or a function under
        `fastci.jit` or `numba.njit`, runs in the compiled loop, and on several threads if it is costly. Any
        other is called in order, on this thread, unless there is an `executor`.
    space : Real, Integer, Mixed, Bits, Permutation, or a list of (low, high)
    algorithm : optional
        Such as `CMAES()`, `DE()` or `LocalSearch()`. The default is `GA()`.
    generations : int, optional
        The most generations, of which the start population is the first. The default is 1000 unless the
        algorithm names another, or no limit if `evaluations` is given.
    evaluations : int, optional
        The most evaluations of `f`. The run stops before a generation that would exceed it; only the start
        population is cut short.
    target : float, optional
        Stop once a feasible point is at least this good.
    patience : int, optional
        Stop once the best has gained no more than `tol` in this many generations.
    tol : float
        If it is positive, the default `patience` is a twentieth of the default `generations`, at least 50.
    args : tuple
        Passed on to `f` and `constraints`.
    x0 : array of shape (size,) or (rows, size), optional
        Points for the start population. The rest of it is random.
    constraints : callable, optional
        `constraints(x, *args)` returns a number or several; `x` is feasible if all are <= 0. A feasible point
        beats an infeasible one, and those go by the sum of their positive values.
    vectorized : bool
        Call `f` and `constraints` once a generation, on rows of points, for a row of results each.
    callback : callable, optional
        Gets the result so far after each generation. A true return stops the run.
    checkpoint : str or path-like, optional
        A file that keeps the run as it goes. If it exists, the run goes on from there, to the bits of an
        unbroken one. The budget may have grown meanwhile; other settings raise `ValueError`.
    on_error : {"raise", "worst"}
        Whether an exception in `f` or `constraints` ends the run, or ranks its points last.
    executor : int, Dask Client or concurrent.futures.Executor, optional
        Shares out each generation's calls of a costly `f` and `constraints`, with the same result. A number
        means so many local processes.
    seed : int, numpy.random.Generator or None
        A seed gives the same result on any number of threads.
    device : {"cpu", "cuda"}
        The GPU takes a `GA` on `Real` or `Bits`, built-in operators, and a built-in or compiled `f` that
        makes no new arrays. It pays for thousands of candidates, or in `minimize_many`.
    dtype : numpy.float64 or numpy.float32
        Of real genes and of values. float32 needs `device="cuda"`.

    Returns
    -------
    Result

    Examples
    --------
    >>> from fastci.evolution import Real, problems
    >>> result = minimize(problems.rastrigin, Real(-5.12, 5.12, 5), generations=300, seed=0)
    >>> result.fun < 0.01, result.nit
    (True, 300)
    """
    return _optimize(1.0, **locals())


def maximize(
    f: Callable[..., Any],
    space: Any,
    algorithm: Algorithm | None = None,
    *,
    generations: int | None = None,
    evaluations: int | None = None,
    target: float | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    constraints: Callable[..., Any] | None = None,
    vectorized: bool = False,
    callback: Callable[[Result], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    on_error: Literal["raise", "worst"] = "raise",
    executor: Any = None,
    seed: Seed = None,
    device: Literal["cpu", "cuda"] = "cpu",
    dtype: DTypeLike = np.float64,
) -> Result:
    """Search `space` for the point where `f` is greatest. All else is as in `minimize`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastci.evolution import Bits
    >>> maximize(np.count_nonzero, Bits(20), target=20, seed=0).message
    'reached the target'
    """
    return _optimize(-1.0, **locals())


def minimize_pareto(
    f: Callable[..., Any],
    space: Any,
    algorithm: Algorithm | None = None,
    *,
    n_objectives: int | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    target: ArrayLike | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    args: tuple[Any, ...] = (),
    x0: ArrayLike | None = None,
    constraints: Callable[..., Any] | None = None,
    vectorized: bool = False,
    callback: Callable[[Result], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    on_error: Literal["raise", "worst"] = "raise",
    executor: Any = None,
    seed: Seed = None,
    device: Literal["cpu"] = "cpu",
) -> Result:
    """Search `space` for the points where no objective can be made less without making another greater.

    Parameters
    ----------
    f : callable
        `f(x, *args)` returns a number for each objective; negate those that are to be great. A point with a
        NaN ranks last. In compiled code, a tuple is quicker than an array.
    space
        As in `minimize`, like the keywords that are not listed here.
    algorithm : NSGA2, NSGA3, SPEA2, MOEAD, MOPSO, MOGA or VEGA, optional
        The default is `NSGA2()`.
    n_objectives : int, optional
        From 2 to 1000. The default is 2, or the usual number for one of `problems`.
    target : array of shape (n_objectives,), optional
        Stop once a feasible member of the population is at least this good in every objective.
    patience : int, optional
        Stop after this many generations without news: a candidate that beats each member of the population
        by more than `tol` in some objective.

    Returns
    -------
    Result
        `x` and `fun` have a row for each point of the front.

    Examples
    --------
    >>> from fastci.evolution import Real
    >>> result = minimize_pareto(lambda x: (x[0] - [0, 2]) ** 2, Real(-9, 9, 1), generations=50, seed=0)
    >>> abs(result.x[[0, -1], 0].round(1)), result.fun.shape[1]
    (array([0., 2.]), 2)
    """
    if n_objectives is None:
        n_objectives = max(f._objectives if isinstance(f, Problem) else 2, 2)
    n_objectives = as_int(n_objectives, "n_objectives", 2)
    return _optimize(1.0, dtype=np.float64, **locals())


def _optimize(
    sign: float, *, algorithm: Any, callback: Any, checkpoint: Any, executor: Any, seed: Any, **keywords: Any
) -> Result:
    task = Task(sign, **keywords)
    algorithm = task.admit(algorithm, "algorithm")
    check_callback(callback)
    if task.on_gpu:
        refuse_on_gpu({"checkpoint": checkpoint is not None, "executor": executor is not None})
        from fastci.evolution._cuda.batch import run_one

        return run_one(task, algorithm, as_seed(seed), callback)
    with _scorers(task, executor) as scorers:
        if checkpoint is not None:
            keeper = EvolutionKeeper(checkpoint, task, algorithm, scorers, seed)
            keeper.follow(keeper.evolution.drive(scorers, callback))
            return keeper.evolution.result()
        evolution = Evolution(task, algorithm, as_seed(seed))
        for _ in evolution.drive(scorers, callback):
            pass
    return evolution.result()


def _scorers(task: Task, executor: Any) -> contextlib.AbstractContextManager[list[Scorer]]:
    if executor is None:
        return contextlib.nullcontext(task.scorers())
    from fastci.evolution._spread import spread

    return spread(task, executor)
