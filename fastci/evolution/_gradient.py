"""Gradient search's settings."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from fastci._core.checks import MAX_INT, as_float, as_int
from fastci._core.stored import storable
from fastci.evolution._algorithm import DEFAULT_GENERATIONS, Algorithm, Counts, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import gradient
from fastci.evolution._kernels.state import Run
from fastci.evolution._local import bind_sampler
from fastci.evolution._spaces import Real, Space, check_pool


@storable("evolution.GradientSearch")
@dataclass(frozen=True)
class GradientSearch(Algorithm):
    """Gradient descent, or in `maximize` ascent, within the bounds of a `Real` space.

    A generation is one step. It scores a point and, for the central differences, two more for each gene. The
    run ends when all descents have; without a budget, it allows 1000 steps for each start.

    Parameters
    ----------
    learning_rate : float, optional
        Each step is this times the gradient, whatever comes of it. By default the rate adapts (Barzilai and
        Borwein, 1988), and a step that fails is taken back and shortened.
    momentum : float
        With a fixed `learning_rate`, the share of the last step that is added to the next. Below 1.
    population : int
        The descents that run side by side.
    restarts : int
        How many more start, from random points, as others end.
    tol : float
        A descent ends when no slope is steeper than this, leaving out those that a bound blocks, or when its
        steps no longer move it.
    difference : float
        The distance to the points for the differences, as a share of the gene's magnitude, which counts as
        at least 1 and at most the gene's range. Raise it for a noisy objective.

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> minimize(problems.rosenbrock, Real(-5, 10, 2), GradientSearch(), seed=0).x.round(4)
    array([1., 1.])
    """

    learning_rate: float | None = None
    _: KW_ONLY
    momentum: float = 0.0
    population: int = 1
    restarts: int = 0
    tol: float = 1e-8
    difference: float = 1e-6

    def __post_init__(self) -> None:
        rate = self.learning_rate
        checked = {
            "learning_rate": None if rate is None else as_float(rate, "learning_rate", positive=True),
            "momentum": as_float(self.momentum, "momentum", 0, 1),
            "population": as_size(self.population, "population"),
            "restarts": as_int(self.restarts, "restarts"),
            "tol": as_float(self.tol, "tol", 0),
            "difference": as_float(self.difference, "difference", high=1, positive=True),
        }
        vars(self).update(checked)
        if self.momentum == 1:
            raise ValueError("momentum must be below 1")
        if self.momentum and self.learning_rate is None:
            raise ValueError("momentum needs a fixed learning_rate")

    def _plan(self, space: Space, objectives: int) -> Plan:
        if not isinstance(space, Real) or any(getattr(space, "whole", ())):
            raise ValueError(f"GradientSearch needs real genes only, not a {type(space).__name__} space")
        count, block = self.population, 1 + 2 * space.size
        check_pool(space, count * (block + 3), count * block)
        settings = self.learning_rate or 0, self.momentum, self.tol, self.difference
        reals = np.append(settings, np.zeros((count + 1) * (gradient.HEAD + 2 * space.size)))
        integers = np.append([count, self.restarts], np.full(count, gradient.FRESH))
        generations = min(DEFAULT_GENERATIONS * (1 + -(-self.restarts // count)), MAX_INT)
        operators = (bind_sampler(space),)
        return Plan(gradient.step, count * (block + 1), count, block, operators, reals, integers, generations)

    def _memory(self, run: Run) -> Memory:
        return {
            "rates, gradients and steps": run.reals[gradient.SETTINGS :].reshape(self.population + 1, -1)[
                :-1
            ],
            "restarts left": Counts(run.integers[gradient.RESTARTS : gradient.PHASES], 0, self.restarts),
            "phases": Counts(run.integers[gradient.PHASES :], gradient.FRESH, gradient.ENDED),
        }

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        running = int((run.integers[gradient.PHASES :] != gradient.ENDED).sum())
        run.status["population_stop"] = run.status["candidates_start"] = plan.first
        run.status["candidates_stop"] = plan.first + max(running * plan.batch, 1)
