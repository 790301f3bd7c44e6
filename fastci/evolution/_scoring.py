"""Scoring candidates with any kind of objective or constraints."""

import abc
import bisect
import functools
import math
import time
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numba.core import types

from fastci._core.calls import address_of
from fastci._core.checks import as_numbers
from fastci._core.functions import (
    NUMBERS,
    is_compiled,
    is_constant,
    is_parallel,
    is_plain,
    point_type,
    read_only,
    result_type,
    type_of_arguments,
)
from fastci._core.progress import paced
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.evolution._kernels import adapters, state
from fastci.evolution._problem import Problem
from fastci.evolution._spaces import Space

LONGEST_UNSHARED = 5e-4  # Seconds of scoring a generation, below which threads cost more than they gain.
_SCALARS = float | int | np.floating | np.integer
_UNSCORED = np.uint64(0x7FF8_0000_5EED_0001)  # A NaN that arithmetic does not produce.


class Role(abc.ABC):
    """What a function's results mean."""

    name: ClassVar[str]
    wanted: str
    worst: ClassVar[float]

    @abc.abstractmethod
    def writer(self, result: types.Type) -> Any:
        """Return the helper of `adapters` for a compiled function's result, or None if it is refused."""

    @abc.abstractmethod
    def of_rows(self, results: Array) -> Floats:
        """Return the score of each row of a matrix of results."""

    def of_one(self, result: Any) -> Any:
        return self.of_rows(self.as_numbers(result).reshape(1, -1))[0]

    def as_numbers(self, result: Any) -> Array:
        if result is None:
            raise TypeError(f"{self.name} must return {self.wanted}, got None")
        return as_numbers(result, f"the result of {self.name}")


class Objective(Role):
    name, wanted, worst = "f", "one number", math.nan

    def writer(self, result: types.Type) -> Any:
        return adapters.as_value if isinstance(result, NUMBERS) else None

    def of_one(self, result: Any) -> float:
        return float(result) if isinstance(result, _SCALARS) else super().of_one(result)

    def of_rows(self, results: Array) -> Floats:
        if results.shape[1] != 1:
            raise ValueError(
                f"f must return one number for a point, got {results.shape[1]}; minimize_pareto takes more"
            )
        return results[:, 0]


class Objectives(Role):
    name, worst = "f", math.nan

    def __init__(self, count: int) -> None:
        self.count, self.wanted = count, f"{count} numbers"

    def writer(self, result: types.Type) -> Any:
        if not _holds_numbers(result) or getattr(result, "ndim", 1) != 1:
            return None
        return (
            adapters.as_unlike_values
            if isinstance(result, types.Tuple | types.NamedTuple)
            else adapters.as_values
        )

    def of_rows(self, results: Array) -> Floats:
        if results.shape[1] != self.count:
            raise ValueError(
                f"f must return as many numbers as n_objectives says, {self.count}, got {results.shape[1]}"
            )
        return results


def _holds_numbers(result: types.Type) -> bool:
    if isinstance(result, types.BaseTuple):
        return len(result) > 0 and all(isinstance(kind, NUMBERS) for kind in result)
    return isinstance(result, types.Array | types.List) and isinstance(result.dtype, NUMBERS)


class Constraints(Role):
    name, wanted, worst = "constraints", "a number or several", math.inf

    def writer(self, result: types.Type) -> Any:
        return adapters.as_violation if isinstance(result, NUMBERS) or _holds_numbers(result) else None

    def of_rows(self, results: Array) -> Floats:
        with np.errstate(over="ignore"):
            totals = np.maximum(results, 0, dtype=np.float64).sum(axis=1)
        return np.where(np.isnan(totals), np.inf, totals)


@dataclass
class Scorer(abc.ABC):
    """Fills in a number for each of some rows of cells, or a row of them for several objectives."""

    function: Any
    role: Role
    space: Space
    args: tuple[Any, ...]
    forgiving: bool
    threaded: bool = field(default=False, kw_only=True)  # Whether several threads may call it at once.
    writes_args: bool = field(default=False, kw_only=True)  # Whether it is known to be able to change them.

    @abc.abstractmethod
    def score(self, start: int, stop: int, genes: Array, out: Floats) -> None: ...

    def loop_address(self, rows: int) -> int:
        """Return where the compiled loop can call this for so many rows, or 0 if Python should."""
        return 0


class _OneByOne(Scorer):
    def score(self, start: int, stop: int, genes: Array, out: Floats) -> None:
        function, args, of_one = self.function, self.args, self.role.of_one
        for row, x in enumerate(self.space._decode(genes[start:stop]), start):
            try:
                result = function(x, *args)
            except Exception:
                if not self.forgiving:
                    raise
                out[row] = self.role.worst
            else:
                out[row] = of_one(result)


class _Vectorized(Scorer):
    def score(self, start: int, stop: int, genes: Array, out: Floats) -> None:
        try:
            result = self.function(self.space._decode(genes[start:stop]), *self.args)
        except Exception:
            if not self.forgiving:
                raise
            out[start:stop] = self.role.worst
            return
        results = self.role.as_numbers(result)
        if results.ndim not in (1, 2) or len(results) != stop - start:
            raise ValueError(
                f"with vectorized=True, {self.role.name} must return {self.role.wanted} for each of the "
                f"{stop - start} rows that it gets, as rows; got shape {results.shape}"
            )
        out[start:stop] = self.role.of_rows(results if results.ndim == 2 else results[:, None])


@dataclass
class _Compiled(Scorer):
    """Times itself, and shares the rows among threads where that pays. Here `function` is a kernel."""

    argument_type: types.Type

    def __post_init__(self) -> None:
        self._address = address_of(self.function, state.scoring(self.argument_type))
        self._row_seconds = math.inf

    def loop_address(self, rows: int) -> int:
        quick = rows * self._row_seconds < LONGEST_UNSHARED
        return self._address if quick and not self.forgiving and is_plain(self.argument_type) else 0

    def score(self, start: int, stop: int, genes: Array, out: Floats) -> None:
        genes, out = genes[start:stop], out[start:stop]
        if self._row_seconds == math.inf:
            done = self._probe(genes, out)
            genes, out = genes[done:], out[done:]
        timings: list[float] = []
        if self.threaded and len(out) * self._row_seconds >= LONGEST_UNSHARED:
            run_rows(
                "evaluating", self._score_block, len(out), genes, out, timings, row_seconds=self._row_seconds
            )
        else:
            for first, last in paced("evaluating", len(out), self._row_seconds):
                self._score_block(first, last, genes, out, timings)
        if timings:  # The median passes over blocks that had to wait for a processor.
            self._row_seconds = sorted(timings)[(len(timings) - 1) // 2]

    def _probe(self, genes: Array, out: Floats) -> int:
        """Score ever more rows while they are quick, to get a first timing. Return how many that was."""
        timings: list[float] = []
        done, length = 0, 1
        while done < len(out):
            start, done = done, min(done + length, len(out))
            self._score_block(start, done, genes, out, timings)
            if (length := 16 * length) * timings[-1] > LONGEST_UNSHARED:
                break
        self._row_seconds = timings[-1]
        return done

    def _score_block(self, start: int, stop: int, genes: Array, out: Floats, timings: list[float]) -> None:
        points, began = self.space._scratch(), time.perf_counter()
        if self.forgiving:
            self._score_forgivingly(start, stop, genes, out, points)
        else:
            self.function(start, stop, genes, out.reshape(-1), self.args, points)
        timings.append((time.perf_counter() - began) / (stop - start))

    def _score_forgivingly(self, start: int, stop: int, genes: Array, out: Floats, points: Array) -> None:
        """After an exception, the first row that is still marked raised it; go on from the next."""
        marks = out.reshape(len(out), -1)[:, -1].view(np.uint64)
        marks[start:stop] = _UNSCORED
        while start < stop:
            try:
                return self.function(start, stop, genes, out.reshape(-1), self.args, points)
            except adapters.WrongCountError:
                raise
            except Exception:
                start += bisect.bisect_left(marks[start:stop], True, key=lambda mark: mark == _UNSCORED)
                out[start], start = self.role.worst, start + 1


def make_scorer(
    function: Any, role: Role, space: Space, args: tuple[Any, ...], *, vectorized: bool, forgiving: bool
) -> Scorer:
    """Return the quickest way to call `function(x, *args)`."""
    if not callable(function):
        raise TypeError(f"{role.name} must be a function of a point, got {function!r}")
    if isinstance(function, Problem):
        count = role.count if isinstance(role, Objectives) else 1
        if not isinstance(role, Constraints) and function._domain.holds(space):
            args = function._arguments(space.size, count, args)
            return _Compiled(
                function._kernel, role, space, args, False, type_of_arguments(args), threaded=True
            )
        return _Vectorized(functools.partial(function, n_objectives=count), role, space, args, False)
    if vectorized or not is_compiled(function):
        return (_Vectorized if vectorized else _OneByOne)(function, role, space, args, forgiving)
    try:  # A function that writes to its arguments, to count or as scratch, must stay on one thread.
        return _compile(function, role, space, read_only(args), forgiving)
    except TypeError:
        if not args:
            raise
    return _compile(function, role, space, args, forgiving)


def _compile(function: Any, role: Role, space: Space, args: tuple[Any, ...], forgiving: bool) -> Scorer:
    argument_type = type_of_arguments(args)
    result = result_type(function, f"{role.name}(x, *args)", (point_type(space._dtype), *argument_type))
    if (write := role.writer(result)) is None:
        raise TypeError(f"{role.name} must return {role.wanted}, got {result}")
    # Numba's own thread pool may not be entered from two threads.
    threaded = (constant := is_constant(argument_type)) and not is_parallel(function)
    kernel = adapters.scorer(function, space._dtype, write)
    return _Compiled(
        kernel, role, space, args, forgiving, argument_type, threaded=threaded, writes_args=not constant
    )
