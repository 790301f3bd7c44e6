"""`checkpoint=`: keeping a run in a file, and going on from there."""

import abc
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core import archive
from fastci._core.checks import MAX_INT, as_floats, as_int, as_seed
from fastci._core.errors import FormatError
from fastci._core.files import as_path
from fastci._core.stored import FAULTS, storable
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._evolution import Evolution
from fastci.evolution._kernels import state
from fastci.evolution._result import Result
from fastci.evolution._scoring import Scorer
from fastci.evolution._settings import settings_of, with_later_defaults
from fastci.evolution._snapshot import Snapshot
from fastci.evolution._task import Limits, Task

# The wait between two writes is a share of the time so far, up to a limit, unless writing itself is slow.
SHARE_AT_RISK, LONGEST_WAIT, WAIT_PER_WRITE = 0.1, 5.0, 30


@storable("evolution.minimize.Checkpoint")
@dataclass(frozen=True, eq=False, repr=False)
class Checkpoint:
    """What `fastci.load` finds in the file of `minimize(checkpoint=)`."""

    settings: dict[str, Any]  # What may not change, by the names that users know.
    target: float | tuple[float, ...] | None
    patience: int
    snapshot: Snapshot

    def __post_init__(self) -> None:
        if not isinstance(self.settings, dict) or not isinstance(self.snapshot, Snapshot):
            raise TypeError("a checkpoint must hold a dict of settings and a Snapshot")
        as_int(self.patience, "patience", 1)
        if self.target is not None:
            as_floats(self.target, "target", finite=False)

    @property
    def result(self) -> Result | None:
        """The run so far; None before its first generation has ended."""
        return self.snapshot.result

    def __repr__(self) -> str:
        return f"<Checkpoint at generation {0 if self.result is None else self.result.nit}>"


class Keeper(abc.ABC):
    """A run's file. A subclass makes its run with `seed`, which may be the file's, and then calls `_open`."""

    def __init__(self, path: Any, seed: Any) -> None:
        self._name = as_path(path, "checkpoint")
        self._path = os.path.abspath(self._name)  # `f` may change the working directory.
        self._found = self._read()
        self.seed = self._found.snapshot.seed if self._found and seed is None else as_seed(seed)

    @abc.abstractmethod
    def _generation(self) -> int | None:
        """Return how many generations the run has ended, or None if it broke off within one."""

    @abc.abstractmethod
    def _snapshot(self) -> Snapshot: ...

    @abc.abstractmethod
    def _resume(self, snapshot: Snapshot, result: Result) -> None:
        """Bring the new run to where the snapshot was taken, or raise one of `FAULTS`."""

    def _open(
        self, settings: dict[str, Any], limits: Limits, sign: float, target: Any, algorithm: Any = None
    ) -> None:
        """Start from the file, if there is one and it is this run's."""
        self._settings, self._limits = settings | {"seed": self.seed}, limits
        self._sign, self._target = sign, target
        self._written = -1  # The generation in the file.
        found, self._found = self._found, None
        if found and found.result:  # A call that failed at once has left nothing to protect.
            self._check_settings(
                with_later_defaults(found.settings, algorithm) if algorithm else found.settings
            )
            self._check_limits(found, found.result)
            try:
                self._resume(found.snapshot, found.result)
            except FAULTS as error:
                raise FormatError(f"the checkpoint cannot be resumed: {error}", self._path) from error
            self._written = self._generation() or -1

    def _read(self) -> Checkpoint | None:
        try:
            found = archive.read(self._path)
        except FileNotFoundError:
            return None
        if not isinstance(found, Checkpoint):
            raise FormatError(
                f"this is no checkpoint of minimize: it holds a {type(found).__name__}", self._path
            )
        return found

    def _refuse(self, reason: str) -> ValueError:
        return ValueError(
            f"the checkpoint {self._name} is of another run: {reason}. "
            "Repeat that run's call, or name another file"
        )

    def _check_settings(self, stored: dict[str, Any]) -> None:
        for name, value in stored.items():
            if type(value) is not type(given := self._settings.get(name)) or value != given:
                label = f"the algorithm's {name}" if f"the call's {name}" in stored else name
                there, here = f"{value!s:.200}", f"{given!s:.200}"
                if there == here:
                    raise self._refuse(f"{label} differs in a part that {there} does not show")
                raise self._refuse(f"{label} is {there} there, and {here} here")

    def _check_limits(self, found: Checkpoint, result: Result) -> None:
        """Refuse limits under which an unbroken run might have ended sooner."""
        limits, sign, target = self._limits, self._sign, self._target
        pareto = np.ndim(result.fun) > 0
        for name, spent in (("generations", result.nit), ("evaluations", result.nfev)):
            if spent > (allowed := limits.keywords()[name]):
                raise self._refuse(f"it has spent {spent} {name}, more than {name}={allowed}")
        unwatched = pareto and found.patience == MAX_INT  # Then nobody has looked for news.
        if limits.patience < (MAX_INT if unwatched else min(found.patience, result.nit)):
            raise self._refuse(f"it may have stalled for longer than patience={limits.patience}")
        if target is not None and result.violation == 0:
            bar = np.multiply(sign, target)
            easier = found.target is None or (bar > np.multiply(sign, found.target)).any()
            best = result.history.best[-1] if pareto else result.fun
            if easier and np.all(sign * best <= bar):
                raise self._refuse(f"it {'may have' if pareto else 'has'} gone past target={target}")

    def _write(self) -> None:
        if (generation := self._generation()) is not None and generation != self._written:
            checkpoint = Checkpoint(self._settings, self._target, self._limits.patience, self._snapshot())
            archive.write(checkpoint, self._path)
            self._written = generation

    def follow(self, slices: Iterator[None]) -> None:
        """Drive the run to its end. After an exception or Ctrl-C, the file has the last whole generation."""
        began = due = time.monotonic()
        self._write()  # A path that cannot be written should show before any evaluation.
        try:
            for _ in slices:
                if (before := time.monotonic()) >= due:
                    self._write()
                    now = time.monotonic()
                    wait = min(SHARE_AT_RISK * (now - began), LONGEST_WAIT)
                    due = now + max(wait, WAIT_PER_WRITE * (now - before))
        finally:
            self._write()


class EvolutionKeeper(Keeper):
    """The file of a run on the shared loop."""

    def __init__(self, path: Any, task: Task, algorithm: Algorithm, scorers: list[Scorer], seed: Any) -> None:
        super().__init__(path, seed)
        self.evolution = Evolution(task, algorithm, self.seed)
        self._open(
            settings_of(task, algorithm, scorers), self.evolution.limits, task.sign, task.target, algorithm
        )

    def _generation(self) -> int | None:
        return None if self.evolution.run.status["stop"] == state.HALFWAY else self.evolution.generation

    def _snapshot(self) -> Snapshot:
        return Snapshot.of(self.evolution)

    def _resume(self, snapshot: Snapshot, result: Result) -> None:
        # If a small budget cut the start population short and now more of it counts, the run starts anew.
        if result.nfev >= self.evolution.candidates[1]:
            snapshot.put_into(self.evolution)
