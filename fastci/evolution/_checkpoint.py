"""`checkpoint=`: keeping a run in a file, and going on from there."""

import os
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core import archive
from fastci._core.checks import MAX_INT, as_floats, as_int, as_seed
from fastci._core.errors import FormatError
from fastci._core.stored import FAULTS, storable
from fastci.evolution._algorithm import Algorithm
from fastci.evolution._evolution import Evolution
from fastci.evolution._kernels import state
from fastci.evolution._result import Result
from fastci.evolution._scoring import Scorer
from fastci.evolution._settings import settings_of, with_later_defaults
from fastci.evolution._snapshot import Snapshot
from fastci.evolution._task import Task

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


class Keeper:
    """A run with its file. It starts from the file if there is one."""

    def __init__(self, path: Any, task: Task, algorithm: Algorithm, scorers: list[Scorer], seed: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a file's name, got {path!r}")
        self._name, self._task, self._scorers = os.fspath(path), task, scorers
        self._path = os.path.abspath(path)  # `f` may change the working directory.
        found = self._read()
        seed = found.snapshot.seed if found and seed is None else as_seed(seed)
        self._settings = settings_of(task, algorithm, scorers) | {"seed": seed}
        self._evolution = Evolution(task, algorithm, seed)
        self._written = -1  # The generation in the file.
        if found and found.result:  # A call that failed at once has left nothing to protect.
            self._check_settings(with_later_defaults(found.settings, algorithm))
            self._check_limits(found, found.result)
            self._resume(found.snapshot, found.result)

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
                raise self._refuse(f"{name} is {value!s:.200} there, and {given!s:.200} here")

    def _check_limits(self, found: Checkpoint, result: Result) -> None:
        """Refuse limits under which an unbroken run might have ended sooner."""
        limits, sign, target = self._evolution.limits, self._task.sign, self._task.target
        for name, spent in (("generations", result.nit), ("evaluations", result.nfev)):
            if spent > (allowed := limits.keywords()[name]):
                raise self._refuse(f"it has spent {spent} {name}, more than {name}={allowed}")
        unwatched = self._task.pareto and found.patience == MAX_INT  # Then nobody has looked for news.
        if limits.patience < (MAX_INT if unwatched else min(found.patience, result.nit)):
            raise self._refuse(f"it may have stalled for longer than patience={limits.patience}")
        if target is not None and result.violation == 0:
            bar = np.multiply(sign, target)
            easier = found.target is None or (bar > np.multiply(sign, found.target)).any()
            best = result.history.best[-1] if self._task.pareto else result.fun
            if easier and np.all(sign * best <= bar):
                raise self._refuse(
                    f"it {'may have' if self._task.pareto else 'has'} gone past target={target}"
                )

    def _resume(self, snapshot: Snapshot, result: Result) -> None:
        if result.nfev < self._evolution.candidates[1]:
            return  # A small budget cut the start population short; now more of it counts.
        try:
            snapshot.put_into(self._evolution)
        except FAULTS as error:
            raise FormatError(f"the checkpoint cannot be resumed: {error}", self._path) from error
        self._written = result.nit

    def _write(self) -> None:
        evolution, task = self._evolution, self._task
        if evolution.generation != self._written and evolution.run.status["stop"] != state.HALFWAY:
            snapshot = Snapshot.of(evolution)
            archive.write(Checkpoint(self._settings, task.target, task.limits.patience, snapshot), self._path)
            self._written = evolution.generation

    def finish(self, callback: Any) -> Result:
        """Run to the end. After an exception, Ctrl-C included, the file has the last whole generation."""
        began = due = time.monotonic()
        self._write()  # A path that cannot be written should show before any evaluation.
        try:
            for _ in self._evolution.drive(self._scorers, callback):
                if (before := time.monotonic()) >= due:
                    self._write()
                    now = time.monotonic()
                    wait = min(SHARE_AT_RISK * (now - began), LONGEST_WAIT)
                    due = now + max(wait, WAIT_PER_WRITE * (now - before))
        finally:
            self._write()
        return self._evolution.result()
