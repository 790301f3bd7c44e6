"""`checkpoint=` for colonies, in the files and by the rules of `minimize`."""

import math
from typing import Any

import numpy as np

from fastci._core.checks import as_float, as_floats, as_int
from fastci._core.fingerprints import fingerprint
from fastci._core.typing import Array
from fastci.evolution._ants.state import BEST, LEAST_PHEROMONE, MOST_PHEROMONE, TOUR
from fastci.evolution._checkpoint import Keeper
from fastci.evolution._kernels import loop, state
from fastci.evolution._result import Result
from fastci.evolution._snapshot import Snapshot

_SCALARS = "begun", "deposit", "low", "high", "top", "restarted", "gained"  # The state in RULE.


def _fill(out: Array, values: Any, name: str, low: float = 0, high: float = math.inf) -> None:
    numbers = as_floats(values, name, finite=False)
    if numbers.shape != out.shape or not ((low <= numbers) & (numbers <= high)).all():
        raise ValueError(f"{name} must have the shape {out.shape}, and be from {low} to {high}")
    out[...] = numbers


class ColonyKeeper(Keeper):
    """A colony's `Run` with its file. `problem` has the arguments that the run does not know, by name."""

    def __init__(self, path: Any, run: Any, problem: dict[str, Any]) -> None:
        super().__init__(path, run.seed)
        self._run = run
        settings = {name: fingerprint(value) for name, value in (problem | run.settings).items()}
        run.begin(self.seed)
        self._open(settings | {"the call": problem["the call"]}, run.goal.limits, 1.0, run.goal.target)

    def _generation(self) -> int | None:
        return None if self._run.halfway else int(self._run.colony.status["generation"])

    def _resume(self, snapshot: Any, result: Result) -> None:
        colony, memory, generation = self._run.colony, snapshot.memory, result.nit
        status, rule, longest = colony.status, colony.rule, colony.solutions.shape[1]
        _fill(colony.pheromone, memory["pheromone"], "pheromone", 0, MOST_PHEROMONE)
        _fill(colony.sizes, memory["sizes"], "sizes", 0, longest)
        _fill(colony.solutions[:, : colony.sizes.max()], memory["solutions"], "solutions", 0, longest - 1)
        _fill(colony.costs, memory["costs"], "costs")
        for row in np.flatnonzero(colony.costs < math.inf):
            if not self._run.terrain.is_solution(colony.solutions[row, : colony.sizes[row]]):
                raise ValueError(f"solutions must be this problem's, but row {row} is not")
        if rule["kind"] == TOUR and colony.costs[BEST] == math.inf:
            raise ValueError("costs must be finite for a tour")
        if memory["begun"]:
            rule["begun"], rule["deposit"] = True, as_float(memory["deposit"], "deposit", positive=True)
        for name in "low", "high", "top":
            rule[name] = as_float(memory[name], name, LEAST_PHEROMONE, MOST_PHEROMONE)
        for name in "restarted", "gained":
            rule[name] = as_int(memory[name], name, 0, generation)
        status["generation"], status["evaluations"] = generation, result.nfev
        status["best_value"], status["best_violation"] = result.fun, result.violation
        gained, status["gain_value"], status["gain_violation"] = snapshot.gain
        status["gain_generation"] = as_int(gained, "the generation of the gain", 0, generation)
        self._run.history = history = np.empty(generation, state.HISTORY)
        for name, entries in vars(result.history).items():
            _fill(history["average" if name == "mean" else name], entries, "the history")
        loop.review(colony)

    def _snapshot(self) -> Snapshot:
        run, colony = self._run, self._run.colony
        status, generation = colony.status, int(colony.status["generation"])
        memory = {name: colony.rule[name].item() for name in _SCALARS}
        memory |= {"pheromone": colony.pheromone, "solutions": colony.solutions[:, : colony.sizes.max()]}
        memory |= {"sizes": colony.sizes, "costs": colony.costs}
        gain = int(status["gain_generation"]), float(status["gain_value"]), float(status["gain_violation"])
        result = run.plain_result() if generation else None
        return Snapshot(self.seed, np.empty(0), result, None, gain, memory)
