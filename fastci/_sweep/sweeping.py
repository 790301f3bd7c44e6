"""`fastci.sweep`."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.checks import as_int, as_seed
from fastci._core.executors import Workers
from fastci._core.progress import Progress
from fastci._core.typing import Ints, Seed
from fastci._sweep.database import as_store_path
from fastci._sweep.grid import Grid, Setting
from fastci._sweep.resume import Resumed, resume
from fastci._sweep.runs import Run, seeds_of
from fastci._sweep.store import named_faults
from fastci._sweep.table import make_table

if TYPE_CHECKING:
    from pandas import DataFrame


def sweep(
    function: Callable[..., Any],
    grid: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]],
    *,
    repeats: int = 1,
    seed: Seed = None,
    fixed: Mapping[str, Any] | None = None,
    executor: Any = None,
    store: str | os.PathLike[str] | None = None,
    part: tuple[int, int] | None = None,
) -> "DataFrame":
    """Run a function for each setting of a grid and each repeat, and return a table of the results.

    Apart from `seconds`, the table is the same on every executor. A run that raises fills its `error` cell,
    and the sweep goes on.

    Parameters
    ----------
    function : callable
        Called as `function(**setting, **fixed, seed=seed)`. Returns a number, or a mapping from names to
        numbers, strings and arrays.
    grid : mapping of lists, or iterable of mappings
        All combinations of the lists, the last varying fastest; or the settings one by one. Values are
        numbers, strings, None, tuples, or fastci's algorithms and operators.
    repeats : int
        Runs of each setting.
    seed : int, Generator or None
        A run's seed depends on this and on its repeat alone. It is below 2**31 and differs for each repeat.
        None takes the store's seed, or else fresh entropy.
    fixed : mapping, optional
        Data for every run. It goes to each worker once and stays out of the table. Runs must not change it.
    executor : None, int, dask.distributed.Client or concurrent.futures.Executor
        None runs here, and a number on that many local processes. Threads suit functions with no global
        state.
    store : str or path-like, optional
        An SQLite file that takes results as they arrive. Calling again runs only what is missing or failed.
    part : (int, int), optional
        `(i, n)` makes every n-th run from run i, counted from 0: one task's share of a job array.

    Returns
    -------
    pandas.DataFrame
        A row for each run, in grid order: the parameters, `repeat`, `seed`, `value` or the mapping's keys,
        `seconds` and `error`. `attrs["seed"]` is the sweep's seed.

    Raises
    ------
    ValueError
        If the store belongs to another function or seed, or another sweep is using it.
    fastci.FormatError
        If the file is damaged, is not a store, or has a newer format.

    Examples
    --------
    >>> import fastci
    >>> def area(width, height, seed):
    ...     return width * height
    >>> table = fastci.sweep(area, {"width": [1, 2], "height": [10, 20]}, seed=0)
    >>> table[["width", "height", "value"]]
       width  height  value
    0      1      10     10
    1      1      20     20
    2      2      10     20
    3      2      20     40
    """
    repeats, fixed = as_int(repeats, "repeats", 1), {} if fixed is None else fixed
    given_seed = None if seed is None else as_seed(seed)
    path = None if store is None else as_store_path(store, "store")
    first, step = _as_part(part, given_seed)
    checked = Grid(grid, repeats)
    workers = Workers(executor, Run(function, checked, fixed), "function and fixed")
    entries, repeat_of = np.divmod(np.arange(first, len(checked.order) * repeats, step), repeats)
    setting_of = checked.order[entries]
    # A setting that the grid lists twice is run once.
    distinct, run_of = np.unique(setting_of * repeats + repeat_of, return_inverse=True)
    runs = np.stack(np.divmod(distinct, repeats), axis=1)

    with contextlib.ExitStack() as stack:
        stored = None
        if path is not None:
            stored = stack.enter_context(resume(path, function, given_seed, fixed, checked, setting_of))
        sweep_seed = as_seed(given_seed) if stored is None else stored.seed
        outcomes = _finish(workers, checked, runs, sweep_seed, stored)
    settings = map(checked.setting, setting_of)
    with contextlib.nullcontext() if path is None else named_faults(path):
        return make_table(checked.names, settings, repeat_of, sweep_seed, [outcomes[run] for run in run_of])


def _as_part(part: Any, seed: int | None) -> tuple[int, int]:
    if part is None:
        return 0, 1
    if not (isinstance(part, tuple | list) and len(part) == 2):
        raise TypeError(f"part must be a pair (i, n), got {part!r:.100}")
    count = as_int(part[1], "the n of part=(i, n)", 1)
    index = as_int(part[0], "the i of part=(i, n), which counts from 0,", 0, count - 1)
    if seed is None:
        raise ValueError("part needs a seed, or each part would draw its own")
    return index, count


class _Calls:
    """What `Run` takes for each of some runs, made a slice at a time."""

    def __init__(self, grid: Grid, runs: Ints, seed: int) -> None:
        self._grid = grid
        self.runs = np.column_stack([runs, seeds_of(seed, runs[:, 1])])  # Setting, repeat and seed.

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, span: slice) -> list[tuple[Setting, int]]:
        return [(self._grid.setting(number), seed) for number, _, seed in self.runs[span].tolist()]


def _finish(workers: Workers, grid: Grid, runs: Ints, seed: int, stored: Resumed | None) -> list[Any]:
    """Return the outcome of each run, which is a setting's number and a repeat. Make those not stored."""
    outcomes: list[Any] = [None] * len(runs) if stored is None else stored.successes(runs)
    missing = np.flatnonzero([outcome is None for outcome in outcomes])
    calls, done = _Calls(grid, runs[missing], seed), len(runs) - len(missing)
    with workers, contextlib.closing(workers.stream(calls)) as stream, Progress("sweep", len(runs)) as bar:
        for arrived in stream:
            rows = []
            for start, results in arrived:
                span = slice(start, start + len(results))
                for index, (number, repeat, its_seed), outcome in zip(
                    missing[span].tolist(), calls.runs[span].tolist(), results
                ):
                    outcomes[index] = outcome
                    rows.append((number, repeat, its_seed, outcome))
            if stored is not None:
                stored.add(rows)
            bar.reach(done := done + len(rows))
    return outcomes
