"""Differential evolution's settings."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from fastci._core.checks import as_choice, as_float
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.evolution._algorithm import Algorithm, Counts, Members, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import de, trials
from fastci.evolution._kernels.state import STEP, Run
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Integer, Real, Space, check_pool
from fastci.evolution._spans import as_span

# Each kind of mutant, and how many other members it draws.
_MUTANTS = {
    "rand1": (trials.RAND1, 3),
    "rand2": (trials.RAND2, 5),
    "best1": (trials.BEST1, 2),
    "best2": (trials.BEST2, 4),
    "currenttobest1": (trials.CURRENT_TO_BEST1, 2),
    "randtobest1": (trials.RAND_TO_BEST1, 3),
}
_BOUNDARIES = {
    "random": trials.RANDOM,
    "clamp": trials.CLAMP,
    "reflect": trials.REFLECT,
    "midpoint": trials.MIDPOINT,
}
STRATEGIES = tuple(mutant + crossover for mutant in _MUTANTS for crossover in ("bin", "exp"))


def recipe_for(strategy: str, boundary: str, population: int) -> Ints:
    """Return what `trials.breed` takes, if the population is large enough for the strategy."""
    mutant, others = _MUTANTS["currenttobest1" if strategy == "shade" else strategy[:-3]]
    if population <= others:
        raise ValueError(
            f"strategy {strategy!r} needs a population of at least {others + 1}, got {population}"
        )
    return np.array([mutant, strategy.endswith("exp"), _BOUNDARIES[boundary], 0], np.int64)


@storable("evolution.DE")
@dataclass(frozen=True)
class DE(Algorithm):
    """Differential evolution (Storn and Price, 1997), for `Real`, `Integer` and `Mixed` spaces.

    Each member is crossed with a mutant, which is a point plus weighted differences of other members. That
    trial takes the member's place in the next generation, unless it is worse.

    Parameters
    ----------
    population : int
        At least 3 to 6, by the strategy.
    weight : float or (float, float)
        Of a difference, from 0 to 2. A pair is a range, from which each generation draws its weight.
    crossover_rate : float
        The chance that a gene comes from the mutant. One always does.
    strategy : str
        A mutant and then a crossover, as SciPy names them. The mutants are "rand1", "rand2", "best1",
        "best2", "currenttobest1" and "randtobest1". The crossover "bin" takes each gene by chance, and "exp"
        a run of neighbors. Or "shade" (Tanabe and Fukunaga, 2013), which adapts the weight and the rate,
        starting from those given.
    boundary : {"random", "clamp", "reflect", "midpoint"}, optional
        Where a gene goes that has left its bounds: anywhere, to the bound, as far inside it, or halfway from
        the parent to it. The default is "midpoint" for "shade", and otherwise "random".

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> minimize(problems.rosenbrock, Real(-5, 5, 5), DE(50, weight=(0.5, 1)), seed=0).fun < 1e-9
    True
    """

    population: int = 100
    weight: float | tuple[float, float] = 0.5
    crossover_rate: float = 0.9
    _: KW_ONLY
    strategy: str = "rand1bin"
    boundary: str | None = None

    def __post_init__(self) -> None:
        as_choice(self.strategy, "strategy", (*STRATEGIES, "shade"))
        if self.boundary is not None:
            as_choice(self.boundary, "boundary", _BOUNDARIES)
        weight = as_span(self.weight, "weight", 0, 2)
        if isinstance(weight, tuple) and self.strategy == "shade":
            raise ValueError(f"weight must be a number, or a pair unless it adapts, got {weight}")
        vars(self).update(
            population=as_size(self.population, "population"),
            weight=tuple(sorted(weight)) if isinstance(weight, tuple) else weight,
            crossover_rate=as_float(self.crossover_rate, "crossover_rate", 0, 1),
        )
        self._recipe()

    def _recipe(self) -> Ints:
        boundary = self.boundary or ("midpoint" if self.strategy == "shade" else "random")
        return recipe_for(self.strategy, boundary, self.population)

    def _plan(self, space: Space, objectives: int) -> Plan:
        if not isinstance(space, Real | Integer):
            raise ValueError(f"DE works on Real, Integer or Mixed spaces, not on {type(space).__name__}")
        count, size, adapts = self.population, space.size, self.strategy == "shade"
        rows, leaders = (2 + adapts) * count, max(count // 10, 2) if adapts else 1
        check_pool(space, rows + count, count)
        if adapts:
            step, own = (
                de.shade_step,
                np.repeat([0, self.weight, self.crossover_rate], [count, *[de.MEMORY] * 2]),
            )
        else:
            step, own = de.step, np.full(2, self.weight)
        bounds = np.full(size, space.low), np.full(size, space.high)
        reals = np.concatenate([*bounds, np.zeros(count), np.full(count, self.crossover_rate), own])
        integers = np.concatenate([self._recipe(), [count, leaders, 0], np.arange(leaders), np.arange(size)])
        if isinstance(space, Integer):
            return Plan(de.integer_step, rows, count, count, (Bound(step, STEP, ()),), reals, integers)
        return Plan(step, rows, count, count, (), reals, integers)

    def _begin(self, run: Run, space: Space, given: int) -> None:
        run.genes[2 * self.population :] = run.genes[0]  # Unused rows of an archive are stored too.

    def _memory(self, run: Run) -> Memory:
        if self.strategy != "shade":
            return {}
        count = self.population
        return {
            "settings of the trials": run.reals[2 * run.genome.size :][: 2 * count].reshape(2, count),
            "successful settings": run.reals[-2 * de.MEMORY :].reshape(2, de.MEMORY),
            "oldest settings": Counts(run.integers[de.SLOT : de.SLOT + 1], 0, de.MEMORY - 1),
            "archive": Members(run.genes[2 * count :]),
            "size of the archive": Counts(run.integers[trials.ARCHIVED : trials.ARCHIVED + 1], 0, count),
        }
