"""The settings of particle swarm optimisation for several objectives."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float
from fastci._core.memory import check_memory, round_up
from fastci._core.stored import storable
from fastci.evolution._algorithm import Members, Memory, ParetoAlgorithm, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import archives, leaders, mopso
from fastci.evolution._kernels.nearness import SPAN
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import Bound, Mutation, bind_mutation, check_operator
from fastci.evolution._pso import Particles
from fastci.evolution._spaces import Integer, Space
from fastci.evolution._swarm.archives import bind_leaders, pruner
from fastci.evolution.mutation import Gaussian, Polynomial


@storable("evolution.MOPSO")
@dataclass(frozen=True)
class MOPSO(Particles, ParetoAlgorithm):
    """A particle swarm for several objectives, whose leaders come from an archive of undominated points.

    The result's `population` is the archive.

    Parameters
    ----------
    population, inertia, cognitive, social, horizon, v_max, boundary, rebound, turbulence, v_min, draws
        As in `PSO`.
    archive_size : int
        The most points that the archive holds.
    leader : str
        How a particle chooses its leader in each generation.

        - "crowding": of two random members, that with the greater crowding distance.
        - "random": any member.
        - "ranking": by the weight 1 / (1 + the number of particles that a member dominates).
        - "sigma": the member with the nearest `swarm.sigma`, once each objective is scaled to run from 0 to 1
          over the archive.
        - "hypervolume": the member that adds most to the hypervolume below the particle, or else any.
        - "average_rank", "distance_rank": of two random members, the better by that function of `swarm`.
    personal : {"newest", "oldest"}
        Which stays the personal best, if neither it nor the new position dominates the other.
    pruning : {"crowding", "clustering"}
        An archive that is too large drops its most crowded member, one at a time; or is clustered by average
        linkage, and keeps each cluster's most central member. Both scale the objectives by their ranges.
    epsilon : float
        A point stays out of the archive if some member is worse by at most a factor of 1 + `epsilon` in each
        objective, unless it dominates a member.
    mutation : from `fastci.evolution.mutation`, or a compiled `mutation(x, key)`, optional
        Changes the positions after each flight. The default is `Polynomial`, or `Gaussian` for `Integer`, at
        one gene in six particles.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto, problems
    >>> algorithm = MOPSO(archive_size=20)
    >>> minimize_pareto(problems.zdt1, Real(0, 1, 30), algorithm, n_objectives=2, seed=0).fun.shape
    (20, 2)
    """

    population: int = 100
    inertia: float | tuple[float, float] = 0.1
    cognitive: float = 1.75
    social: float = 1.75
    _: KW_ONLY
    v_max: float = 1.0
    archive_size: int = 100
    leader: str = "crowding"
    personal: str = "newest"
    pruning: str = "crowding"
    epsilon: float = 0.0
    mutation: Mutation | Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(
            archive_size=as_size(self.archive_size, "archive_size"),
            epsilon=as_float(self.epsilon, "epsilon", 0),
        )
        as_choice(self.leader, "leader", leaders.RULES)
        as_choice(self.personal, "personal", ("newest", "oldest"))
        as_choice(self.pruning, "pruning", archives.PRUNINGS)
        if self.mutation is not None:
            check_operator(self.mutation, Mutation)

    def _plan(self, space: Space, objectives: int) -> Plan:
        count, offered = self.population, self.population + self.archive_size
        check_memory(64 * offered * objectives, f"an archive of {self.archive_size}", "use a smaller one")
        fly, table = self._flight(space, offered + count, objectives * round_up(offered, SPAN))
        mutation = (Gaussian if isinstance(space, Integer) else Polynomial)(rate=1 / (6 * space.size))
        operators = (
            fly,
            bind_leaders(self.leader, self.archive_size, count, objectives),
            Bound(
                pruner(self.pruning, offered),
                archives.PRUNING,
                (count, self.personal == "newest", self.epsilon),
            ),
            bind_mutation(self.mutation or mutation, space),
        )
        integers, seconds = np.zeros(count + 2 * offered, np.int64), 1e-8 * offered**2 * objectives
        return Plan(mopso.step, offered + count, count, count, operators, table, integers, seconds=seconds)

    def _memory(self, run: Run) -> Memory:
        return super()._memory(run) | {
            "personal bests": Members(run.genes[-self.population :]),
            "personal values": run.objectives[-self.population :],
            "personal violations": run.violations[-self.population :],
        }

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        self._settle(run, min(int(run.status["population_stop"]), self.archive_size))
