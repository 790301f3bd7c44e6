"""What is asked of a run, checked once: the part that runs with other algorithms or seeds share."""

import contextlib
import math
from typing import Any, NamedTuple

import numpy as np

from fastci._core.checks import MAX_INT, as_bool, as_choice, as_float, as_int, as_numbers
from fastci._core.typing import Array
from fastci.evolution._algorithm import DEFAULT_GENERATIONS, Algorithm, Plan
from fastci.evolution._checks import as_args
from fastci.evolution._ga import GA
from fastci.evolution._kernels import state
from fastci.evolution._problem import MOST_OBJECTIVES, Problem
from fastci.evolution._scoring import Constraints, Objective, Objectives, Scorer, make_scorer
from fastci.evolution._spaces import Space, as_space

PATIENCE_SHARE = 20  # Where only `tol` is given, the patience is the default generations divided by this.


class Limits(NamedTuple):
    """When a run stops. The names are those of `state.STATUS`."""

    max_generations: int
    max_evaluations: int
    target: float  # NaN if there is none. For several objectives it is 0, and `Goal.targets` has theirs.
    patience: int
    tolerance: float

    def keywords(self) -> dict[str, Any]:
        """Return the keywords that give these limits, but for the target."""
        return dict(zip(("generations", "evaluations", "patience", "tol"), self[:2] + self[3:]))

    def most_generations(self, batch: int) -> int:
        """Return a bound on the generations of a run that scores `batch` or more after its first."""
        return min(self.max_generations, 1 + (self.max_evaluations - 1) // batch)


def as_limits(generations: Any, evaluations: Any, target: Any, patience: Any, tol: Any) -> Limits:
    if generations is None:
        generations = DEFAULT_GENERATIONS if evaluations is None else MAX_INT
    tolerance = as_float(tol, "tol", 0)
    if tolerance and patience is None:
        patience = DEFAULT_GENERATIONS // PATIENCE_SHARE
    return Limits(
        as_int(generations, "generations", 1),
        MAX_INT if evaluations is None else as_int(evaluations, "evaluations", 1),
        math.nan if target is None else as_float(target, "target", allow_inf=True),
        MAX_INT if patience is None else as_int(patience, "patience", 1),
        tolerance,
    )


def _as_targets(target: Any, objectives: int) -> Array:
    targets = as_numbers(target, "target").astype(np.float64)
    if targets.shape != (objectives,) or np.isnan(targets).any():
        raise ValueError(f"target must have a number for each of the {objectives} objectives, got {target!r}")
    return targets


def _as_precision(dtype: Any, on_gpu: bool) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if np.dtype(dtype) == np.float64 or (on_gpu and np.dtype(dtype) == np.float32):
            return np.dtype(dtype)
    raise ValueError(f"dtype must be np.float64, or np.float32 with device='cuda', got {dtype!r}")


def refuse_on_gpu(keywords: dict[str, bool]) -> None:
    """Raise for the first of these that was given."""
    for keyword, given in keywords.items():
        if given:
            raise ValueError(
                f"{keyword} cannot be used with device='cuda'; leave it out, or pass device='cpu'"
            )


class Goal:
    """Where to look, and for how long. Values are multiplied by `sign`, so that smaller is better."""

    def __init__(
        self, sign: float, *, space: Any, x0: Any, target: Any, n_objectives: Any = 1, **stopping: Any
    ) -> None:
        self.sign = sign
        self.space: Space = as_space(space)
        self.objectives = as_int(n_objectives, "n_objectives", 1, MOST_OBJECTIVES)
        self.pareto = self.objectives > 1
        self.targets = np.zeros(self.objectives)
        if self.pareto and target is not None:
            self.targets, target = _as_targets(target, self.objectives), 0.0
        self.limits = as_limits(target=target, **stopping)
        self._has_budget = stopping["generations"] is not None or stopping["evaluations"] is not None
        self._usual_patience = stopping["patience"] is None and self.limits.tolerance > 0
        self.start = (
            np.empty((0, self.space._width), np.uint64) if x0 is None else self.space._encode(x0, "x0")
        )

    @property
    def target(self) -> float | tuple[float, ...] | None:
        """The target as it was given."""
        if math.isnan(self.limits.target):
            return None
        return tuple(self.targets.tolist()) if self.pareto else self.limits.target

    def admit(self, algorithm: Any, name: str) -> Algorithm:
        """Return a checked algorithm; None stands for the default."""
        if algorithm is None and self.pareto:
            from fastci.evolution._nsga import NSGA2

            return NSGA2()
        algorithm = GA() if algorithm is None else algorithm
        if not isinstance(algorithm, Algorithm):
            raise TypeError(f"{name} must be an instance such as GA(), got {algorithm!r}")
        if self.pareto and not algorithm._pareto:
            raise ValueError(f"{name} must be one for several objectives, such as NSGA2(), got {algorithm!r}")
        if algorithm._pareto and not self.pareto:
            raise ValueError(
                f"{type(algorithm).__name__} is for several objectives; use minimize_pareto or n_objectives"
            )
        return algorithm

    def plan(self, algorithm: Algorithm) -> Plan:
        """Return a new plan for an algorithm that has been admitted."""
        plan = algorithm._plan(self.space, self.objectives)
        if len(self.start) > plan.first:
            raise ValueError(
                f"x0 must have at most as many rows as the population, {plan.first}, got {len(self.start)}"
            )
        return plan

    def limits_of(self, plan: Plan) -> Limits:
        """Return the limits with the defaults that suit an algorithm, whose generations may be small."""
        limits = self.limits if self._has_budget else self.limits._replace(max_generations=plan.generations)
        if self._usual_patience:
            return limits._replace(patience=max(limits.patience, plan.generations // PATIENCE_SHARE))
        return limits

    def first_statuses(self, population: int, seeds: list[int], limits: Limits | None = None) -> Array:
        """Return a record of `state.STATUS` for each run."""
        statuses, limits = np.zeros(len(seeds), state.STATUS), limits or self.limits
        start = {"candidates_stop": min(population, limits.max_evaluations), "gain_value": math.nan}
        settings = {**limits._asdict(), "target": self.sign * limits.target, "sign": self.sign, "seed": seeds}
        for name, value in (start | settings).items():
            statuses[name] = value
        return statuses


class Task(Goal):
    """A goal and its functions: the checked keywords of `minimize`."""

    def __init__(
        self, sign: float, *, f: Any, args: Any, constraints: Any, vectorized: Any, on_error: Any,
        device: Any, dtype: Any, **goal: Any,
    ) -> None:  # fmt: skip
        super().__init__(sign, **goal)
        self.f, self.constraints = f, constraints
        self.args = as_args(args)
        if isinstance(f, Problem):
            # Checked and converted, but without those that the problem adds for its kernel.
            self.args = f._arguments(self.space.size, self.objectives, self.args)[: len(args)]
        self.vectorized = as_bool(vectorized, "vectorized")
        self.forgiving = as_choice(on_error, "on_error", ("raise", "worst")) == "worst"
        self.on_gpu = as_choice(device, "device", ("cpu", "cuda")) == "cuda"
        self.dtype = _as_precision(dtype, self.on_gpu)

    def scorers(self) -> list[Scorer]:
        """Return the CPU's way to call the objective, and then the constraints if there are any."""
        objective = Objectives(self.objectives) if self.pareto else Objective()
        roles = [(self.f, objective)] + [(self.constraints, Constraints())] * (self.constraints is not None)
        manner = {"vectorized": self.vectorized, "forgiving": self.forgiving}
        return [make_scorer(function, role, self.space, self.args, **manner) for function, role in roles]
