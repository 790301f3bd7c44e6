"""`checkpoint=` for trees, in the files and by the rules of `minimize`."""

import dataclasses
import os
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastci._core import archive
from fastci._core.checks import as_int, as_seed
from fastci._core.errors import FormatError
from fastci._core.fingerprints import fingerprint
from fastci._core.stored import FAULTS
from fastci.evolution._checkpoint import Checkpoint, Keeper
from fastci.evolution._compiled import is_compiled
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.run import Run
from fastci.evolution._gp.tree import Forest
from fastci.evolution._kernels import state
from fastci.evolution._kernels.loop import reason_to_stop
from fastci.evolution._result import Result
from fastci.evolution._settings import with_later_defaults
from fastci.evolution._snapshot import Snapshot, _numbers


def _without_code(language: Language) -> Language:
    """Return a language that can be stored: each compiled function is only its number of arguments."""
    functions = [
        (entry[0], entry[1].py_func.__code__.co_argcount) if is_compiled(entry[-1]) else entry
        for entry in language.functions
    ]
    return dataclasses.replace(language, functions=functions)


class TreeKeeper(Keeper):
    """A `Run` with its file."""

    _evolution: Any
    _task: Any

    def __init__(self, path: Any, run: Run, fitness: Any, args: Any, seed: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a file's name, got {path!r}")
        self._name, self._path = os.fspath(path), os.path.abspath(path)
        self._run, self._scorers, self._written = run, [], -1
        target = None if np.isnan(run.limits.target) else run.limits.target
        self._task = SimpleNamespace(sign=run.sign, target=target, pareto=False)
        self._evolution = SimpleNamespace(
            limits=run.limits, drive=lambda _, callback: run.drive(callback), result=run.result
        )
        found = self._read()
        run.status["seed"] = seed = found.snapshot.seed if found and seed is None else as_seed(seed)
        given = {"fitness": fitness, "language": run.given.language, "args": args, "x0": run.given}
        self._settings = {"the call": "evolve", "maximize": run.sign < 0, "tol": run.limits.tolerance}
        self._settings |= {name: fingerprint(value) for name, value in given.items()} | {"seed": seed}
        for name, value in vars(run.algorithm).items():
            self._settings[name] = fingerprint(value) if is_compiled(value) else value
        if found and found.result:
            self._check_settings(with_later_defaults(found.settings, run.algorithm))
            self._check_limits(found, found.result)
            try:
                self._resume(found.snapshot, found.result)
            except FAULTS as error:
                raise FormatError(f"the checkpoint cannot be resumed: {error}", self._path) from error

    def _resume(self, snapshot: Snapshot, result: Result) -> None:
        run, status, count = self._run, self._run.status, self._run.algorithm.population
        if result.nfev < count:
            return  # A small budget cut the start population short; now more of it counts.
        stored: Any = result.population
        language = run.given.language
        encapsulated = stored.language.functions[len(language.functions) :]
        language = dataclasses.replace(language, functions=(*language.functions, *encapsulated))
        run.population, champions = (
            run.algorithm._admitted(list(map(str, trees)), "the trees", language)
            for trees in (stored, snapshot.memory["champions"])
        )
        as_int(len(run.population), "the number of trees", count, count)
        run.values = run.sign * _numbers(result.fitness, "fitness", count)
        run.crown(champions, _numbers(snapshot.memory["values"], "values", len(champions)))
        run.history = np.empty(len(result.history.nfev), state.HISTORY)
        for field, entries in zip(("nfev", "best", "average"), vars(result.history).values()):
            run.history[field] = _numbers(entries, "the history", result.nit)
        status["generation"], status["evaluations"], status["best_value"] = (
            result.nit,
            result.nfev,
            run.best[1],
        )
        gained, status["gain_value"], _ = _numbers(snapshot.gain, "gain", 3)
        status["gain_generation"] = as_int(int(gained), "the generation of the gain", 0, result.nit)
        status["stop"] = reason_to_stop(status)
        run.mark()
        self._written = result.nit

    def _write(self) -> None:
        stage = self._run.stage
        if (generation := int(stage.status["generation"]) if stage else 0) == self._written:
            return
        snapshot = Snapshot(self._settings["seed"], np.empty(0))
        if stage:
            language = _without_code(stage.population.language)
            trees, values = zip(*stage.champions.values())
            champions, best = Forest(map(str, trees), language), Forest([str(stage.best)], language)[0]
            population = Forest._of(stage.population._nodes, stage.population._starts, language)
            result = stage._replace(population=population, best=best).result()
            gain = int(stage.status["gain_generation"]), float(stage.status["gain_value"]), 0.0
            memory: Any = {"champions": champions, "values": np.array(values)}
            snapshot = dataclasses.replace(snapshot, result=result, gain=gain, memory=memory)
        archive.write(
            Checkpoint(self._settings, self._task.target, self._run.limits.patience, snapshot), self._path
        )
        self._written = generation
