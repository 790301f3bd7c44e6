"""`executor=`: scoring candidates on workers, each in the way that this process would."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastci._core.executors import Workers, check_executor
from fastci._core.functions import is_compiled
from fastci._core.typing import Array, Floats
from fastci.evolution._problem import Problem
from fastci.evolution._scoring import Scorer
from fastci.evolution._task import Task


class _Scoring:
    """What a worker holds. It gets the number of a scorer and a candidate's cells, and returns the score."""

    def __init__(self, task: Task) -> None:
        self._task, self.scorers = task, task.scorers()
        # A worker's threads take turns at compiled code that writes to `args`, or uses `prange`.
        pairs = zip((task.f, task.constraints), self.scorers)
        alone = any(is_compiled(function) and not scorer.threaded for function, scorer in pairs)
        self._turn = threading.Lock() if alone else contextlib.nullcontext()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Scoring, (self._task,)  # Scorers hold addresses, so each process makes its own.

    def __call__(self, item: tuple[int, bytes]) -> Any:
        which, cells = item
        out = np.empty((1, self._task.objectives) if self._task.pareto and which == 0 else 1)
        with self._turn:
            self.scorers[which].score(0, 1, np.frombuffer(cells, np.uint64)[None].copy(), out)
        return out[0].tolist()


class _Spread(Scorer):
    def __init__(self, own: Scorer, workers: Workers, which: int) -> None:
        super().__init__(
            own.function, own.role, own.space, own.args, own.forgiving, writes_args=own.writes_args
        )
        self._workers, self._which = workers, which

    def score(self, start: int, stop: int, genes: Array, out: Floats) -> None:
        out[start:stop] = self._workers.map([(self._which, cells.tobytes()) for cells in genes[start:stop]])


@contextlib.contextmanager
def spread(task: Task, executor: Any) -> Iterator[list[Scorer]]:
    """Give `task.scorers()`, with the user's functions on the executor. Built-in problems stay here."""
    check_executor(executor)
    if task.vectorized:
        raise ValueError("executor shares out single points, so it cannot be used with vectorized=True")
    scoring = _Scoring(task)
    with Workers(executor, scoring, "f, constraints and args") as workers:
        yield [
            own if isinstance(function, Problem) else _Spread(own, workers, which)
            for which, (function, own) in enumerate(zip((task.f, task.constraints), scoring.scorers))
        ]
