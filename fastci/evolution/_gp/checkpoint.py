"""`checkpoint=` for trees, in the files and by the rules of `minimize`."""

import dataclasses
from typing import Any

import numpy as np

from fastci._core.checks import as_int
from fastci._core.fingerprints import fingerprint
from fastci._core.functions import is_compiled
from fastci.evolution._checkpoint import Keeper
from fastci.evolution._gp.language import Language
from fastci.evolution._gp.run import Run
from fastci.evolution._gp.tree import Forest
from fastci.evolution._kernels import state
from fastci.evolution._kernels.loop import reason_to_stop
from fastci.evolution._result import Result
from fastci.evolution._settings import fields_of
from fastci.evolution._snapshot import Snapshot, stored_numbers


def _without_code(language: Language) -> Language:
    """Return a language that can be stored: each compiled function is only its number of arguments."""
    functions = [
        (entry[0], entry[1].py_func.__code__.co_argcount) if is_compiled(entry[-1]) else entry
        for entry in language.functions
    ]
    return dataclasses.replace(language, functions=functions)


class TreeKeeper(Keeper):
    """A `Run` with its file."""

    def __init__(self, path: Any, run: Run, fitness: Any, args: Any, seed: Any) -> None:
        super().__init__(path, seed)
        self._run, run.status["seed"] = run, self.seed
        given = {"fitness": fitness, "language": run.given.language, "args": args, "x0": run.given}
        settings = {"the call": "evolve", "maximize": run.sign < 0, "tol": run.limits.tolerance}
        settings |= {name: fingerprint(value) for name, value in given.items()} | fields_of(run.algorithm)
        target = None if np.isnan(run.limits.target) else run.limits.target
        self._open(settings, run.limits, run.sign, target, run.algorithm)

    def _generation(self) -> int:
        return int(self._run.stage.status["generation"]) if self._run.stage else 0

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
        run.values = run.sign * stored_numbers(result.fitness, "fitness", count)
        run.crown(champions, stored_numbers(snapshot.memory["values"], "values", len(champions)))
        run.history = np.empty(len(result.history.nfev), state.HISTORY)
        for field, entries in zip(("nfev", "best", "average"), vars(result.history).values()):
            run.history[field] = stored_numbers(entries, "the history", result.nit)
        status["generation"], status["evaluations"], status["best_value"] = (
            result.nit,
            result.nfev,
            run.best[1],
        )
        gained, status["gain_value"], _ = stored_numbers(snapshot.gain, "gain", 3)
        status["gain_generation"] = as_int(int(gained), "the generation of the gain", 0, result.nit)
        status["stop"] = reason_to_stop(status)
        run.mark()

    def _snapshot(self) -> Snapshot:
        if not (stage := self._run.stage):
            return Snapshot(self.seed, np.empty(0))
        language = _without_code(stage.population.language)
        trees, values = zip(*stage.champions.values())
        champions, best = Forest(map(str, trees), language), Forest([str(stage.best)], language)[0]
        population = Forest._of(stage.population._nodes, stage.population._starts, language)
        result = stage._replace(population=population, best=best).result()
        gain = int(stage.status["gain_generation"]), float(stage.status["gain_value"]), 0.0
        memory: Any = {"champions": champions, "values": np.array(values)}
        return Snapshot(self.seed, np.empty(0), result, None, gain, memory)
