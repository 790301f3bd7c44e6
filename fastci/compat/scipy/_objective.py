"""Calling the objective in each of SciPy's manners."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastci._core.checks import as_numbers
from fastci._core.functions import is_compiled
from fastci._core.options import thread_limit
from fastci._core.typing import Floats
from fastci.evolution import _scoring
from fastci.evolution._problem import Problem
from fastci.evolution._spaces import Real


def _apply(func: Any, args: tuple[Any, ...], x: Floats) -> Any:
    return func(x, *args)


def _as_value(result: Any) -> float:
    if isinstance(result, float):
        return result
    if result is None or np.size(result) != 1:
        raise RuntimeError("func(x, *args) must return a scalar value")
    return as_numbers(result, "the result of func").item()


class Objective:
    """`func` on rows of points. `scorer` is there if compiled code can call it."""

    def __init__(self, func: Any, args: tuple[Any, ...], space: Real, vectorized: bool) -> None:
        self.func, self.vectorized, self.nfev = func, vectorized, 0
        self.scorer: _scoring.Scorer | None = None
        self._one = functools.partial(_apply, func, args) if args else func
        self._map: Callable[[Floats], Any] | None = None
        make_scorer = functools.partial(
            _scoring.make_scorer, func, _scoring.Objective(), space, args, vectorized=False, forgiving=False
        )
        if isinstance(func, Problem):
            self.scorer = make_scorer()
        elif is_compiled(func) and not vectorized:
            with contextlib.suppress(TypeError):  # It may return an array of one number, which Python takes.
                self.scorer = make_scorer()

    @contextlib.contextmanager
    def shared_among(self, workers: Any) -> Iterator[None]:
        """Use these workers inside the block. A compiled function has threads instead of processes."""
        if callable(workers):
            self.scorer, self._map = None, functools.partial(workers, self._one)
            yield
        elif workers == 1 or (self.scorer is not None and self.scorer.threaded):
            yield
        else:
            from fastci._core.executors import Workers

            with Workers(thread_limit() if workers == -1 else workers, self._one, "func and args") as pool:
                self.scorer, self._map = None, pool.map
                yield

    def score(self, count: int, points: Floats, out: Floats) -> None:
        """Fill in the values of the first `count` points. As in SciPy, a vectorised call counts as one."""
        if count == 0:
            return
        self.nfev += 1 if self.vectorized else count
        if self.scorer is not None:
            self.scorer.score(0, count, points.view(np.uint64), out)
        elif self.vectorized:
            values = as_numbers(self._one(points[:count].copy().T), "the result of func")
            if values.size != count:
                raise RuntimeError(
                    "The vectorized function must return an array of shape (S,) when given an array of shape "
                    f"(len(x), S); got shape {values.shape} for S = {count}"
                )
            out[:count] = values.ravel()
        elif self._map is None:
            for row in range(count):
                out[row] = _as_value(self._one(points[row].copy()))
        else:
            results = [_as_value(result) for result in self._map(points[:count].copy())]
            if len(results) != count:
                raise RuntimeError(f"workers(func, points) gave {len(results)} results for {count} points")
            out[:count] = results
