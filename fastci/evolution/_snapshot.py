"""A run between two generations, in a form that lasts: its result, and the little else that it knows."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_numbers
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats
from fastci.evolution._algorithm import Counts, Members
from fastci.evolution._evolution import Evolution
from fastci.evolution._kernels import state
from fastci.evolution._result import History, Result
from fastci.evolution._spaces import Space

_VERDICTS = {
    "none": state.RUNNING,
    "converged": state.CONVERGED,
    "exhausted": state.EXHAUSTED,
    "ill-conditioned": state.ILL_CONDITIONED,
}


@storable("evolution.Search.Snapshot")
@dataclass(frozen=True, eq=False)
class Snapshot:
    """It holds no place in the pool, so that a file cannot make a kernel read outside it."""

    seed: int
    candidates: Array  # The points that await their scores.
    result: Result | None = None  # None before the first generation, as are the next two.
    violations: Floats | None = None  # Of `result.population`.
    gain: tuple[int, float, float] | None = None  # The generation, value and violation in `state.STATUS`.
    memory: dict[str, Array] = field(default_factory=dict)  # By the names of `Algorithm._memory`.
    verdict: str = "none"

    def __repr__(self) -> str:
        return summary(self, seed=self.seed, candidates=self.candidates)

    def __post_init__(self) -> None:
        as_int(self.seed, "seed", high=2**63 - 1)
        as_choice(self.verdict, "verdict", _VERDICTS)
        if self.result is not None:
            if not isinstance(self.result, Result) or not isinstance(self.result.history, History):
                raise TypeError("result must be a Result with a History")
            as_int(self.result.nit, "nit", 1)
            as_int(self.result.nfev, "nfev", 1)
            as_floats(self.result.fun, "fun", finite=False)
            as_float(self.result.violation, "violation", 0, allow_inf=True)
            if any(
                np.shape(entries)[:1] != (self.result.nit,) for entries in vars(self.result.history).values()
            ):
                raise ValueError(f"the history must have {self.result.nit} entries")

    @classmethod
    def of(cls, evolution: Evolution) -> Self:
        run, status, decode = evolution.run, evolution.run.status, evolution.space._decode
        seed, candidates = int(status["seed"]), decode(run.genes[slice(*evolution.candidates)])
        memory = {
            name: decode(kept.cells) if isinstance(kept, Members) else np.array(getattr(kept, "array", kept))
            for name, kept in evolution.algorithm._memory(run).items()
            if evolution.generation or not isinstance(kept, Members)
        }
        if evolution.generation == 0:
            return cls(seed, candidates, memory=memory)
        violations = run.violations[evolution.population].copy()
        gain = int(status["gain_generation"]), float(status["gain_value"]), float(status["gain_violation"])
        verdict = next(name for name, code in _VERDICTS.items() if code == status["verdict"])
        return cls(seed, candidates, evolution.result(), violations, gain, memory, verdict)

    def put_into(self, evolution: Evolution) -> None:
        """Bring a new run with this seed to where the snapshot was taken. All is checked on the way."""
        # They are not left to be made again: another kind of processor, or a user's operator, might differ.
        candidates = evolution.space._encode(self.candidates, "candidates")
        if self.result is None:
            self._put_memory(evolution)
        else:
            self._put_records(self.result, evolution)
            rows = self._put_population(self.result, evolution)
            self._put_memory(evolution)
            evolution.algorithm._revive(evolution.run, evolution.plan, len(candidates))
            _check_rows("population", rows, evolution.population.start, evolution.population.stop, evolution)
            evolution.run.status["verdict"] = _VERDICTS[self.verdict]
            evolution.loop.review(evolution.run)
        _check_rows("candidates", len(candidates), *evolution.candidates, evolution)
        evolution.run.genes[slice(*evolution.candidates)] = candidates

    def _put_records(self, result: Result, evolution: Evolution) -> None:
        shape = result.nit, *evolution.scores.shape[1:]
        best, mean = (
            stored_numbers(result.history[name], "the history", *shape) for name in ("best", "mean")
        )
        history = np.zeros((result.nit + 1, len(evolution.run.targets)), state.HISTORY)
        history["nfev"][:-1] = stored_numbers(result.history.nfev, "the history", result.nit)[:, None]
        history["best"][:-1], history["average"][:-1] = (
            best.reshape(len(best), -1),
            mean.reshape(len(mean), -1),
        )
        evolution.run = evolution.run._replace(history=history.reshape(-1))
        status = evolution.run.status
        status["generation"], status["evaluations"] = result.nit, result.nfev
        generation, status["gain_value"], status["gain_violation"] = stored_numbers(self.gain, "gain", 3)
        status["gain_generation"] = as_int(int(generation), "the generation of the gain", 0, result.nit)
        if not evolution.pareto:
            value, violation = stored_numbers([result.fun, result.violation], "the best value", 2)
            status["best_value"], status["best_violation"] = status["sign"] * value, violation
            evolution.run.best[:] = _cells(evolution.space, result.x, "x", 1)[0]

    def _put_population(self, result: Result, evolution: Evolution) -> int:
        run, cells = evolution.run, evolution.space._encode(result.population, "population")
        rows = as_int(len(cells), "the rows of population", 1, len(run.genes))
        fitness = stored_numbers(result.fitness, "fitness", rows, *evolution.scores.shape[1:])
        run.genes[:rows], evolution.scores[:rows] = cells, run.status["sign"] * fitness
        run.violations[:rows] = stored_numbers(self.violations, "violations", rows)
        if not (run.violations >= 0).all():
            raise ValueError("violations must be at least 0")
        run.status["population_stop"] = rows
        return rows

    def _put_memory(self, evolution: Evolution) -> None:
        for name, kept in evolution.algorithm._memory(evolution.run).items():
            if isinstance(kept, Members) and self.result is None:
                continue
            if name not in self.memory:
                raise ValueError(f"the algorithm's {name} is missing")
            if isinstance(kept, Members):
                kept.cells[:] = _cells(evolution.space, self.memory[name], name, len(kept.cells))
            elif isinstance(kept, Counts):
                counts = as_numbers(self.memory[name], name)
                fits = counts.dtype.kind == "i" and counts.shape == kept.array.shape
                if not (fits and ((kept.low <= counts) & (counts <= kept.high)).all()):
                    raise ValueError(
                        f"{name} must be integers from {kept.low} to {kept.high}, of shape {kept.array.shape}"
                    )
                kept.array[...] = counts
            else:
                kept[...] = stored_numbers(self.memory[name], name, *kept.shape)


def _check_rows(name: str, count: int, start: int, stop: int, evolution: Evolution) -> None:
    if count != stop - start or not 0 <= start < stop <= len(evolution.run.genes):
        raise ValueError(f"{name} must have {stop - start} rows, got {count}")


def stored_numbers(values: Any, name: str, *shape: int) -> Floats:
    numbers = as_floats(values, name, finite=False)
    if numbers.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {numbers.shape}")
    return numbers


def _cells(space: Space, points: Any, name: str, count: int) -> Array:
    cells = space._encode(points, name)
    if len(cells) != count:
        raise ValueError(f"{name} must have {count} rows, got {len(cells)}")
    return cells
