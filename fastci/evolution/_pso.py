"""Particle swarm optimisation's settings."""

import sys
from dataclasses import KW_ONLY, dataclass

import numpy as np

from fastci._core.checks import as_choice, as_float, as_int
from fastci._core.memory import aligned_zeros, round_up
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.evolution._algorithm import Algorithm, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import flight, pso
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Integer, Real, Space, check_pool
from fastci.evolution._spans import as_span, ends_of
from fastci.evolution._swarm.motion import border_codes, draws_by_gene


@dataclass(frozen=True)
class Particles(Algorithm):
    """The settings of flight, which `PSO` and `MOPSO` share."""

    population: int = 50
    inertia: float | tuple[float, float] = 0.7298
    cognitive: float = 1.49618
    social: float = 1.49618
    _: KW_ONLY
    horizon: int = 1000
    v_max: float = 0.5
    boundary: str = "clamp"
    rebound: str = "zero"
    turbulence: float = 0.0
    v_min: float = 0.0
    draws: str = "gene"

    def __post_init__(self) -> None:
        border_codes(self.boundary, self.rebound)
        draws_by_gene(self.draws)
        vars(self).update(
            population=as_size(self.population, "population"),
            inertia=as_span(self.inertia, "inertia"),
            cognitive=as_float(self.cognitive, "cognitive", 0),
            social=as_float(self.social, "social", 0),
            horizon=as_int(self.horizon, "horizon", 1),
            v_max=as_float(self.v_max, "v_max", positive=True, allow_inf=True),
            turbulence=as_float(self.turbulence, "turbulence", 0, 1),
            v_min=as_float(self.v_min, "v_min", 0, 1),
        )

    def _flight(self, space: Space, rows: int, spare: int = 0) -> tuple[Bound, Floats]:
        """Check the space and a pool of so many rows; return the kernel of flight and `run.reals`."""
        if not isinstance(space, Real | Integer):
            raise ValueError(
                f"{type(self).__name__} works on Real, Integer or Mixed spaces, not on {type(space).__name__}"
            )
        check_pool(space, rows + 2 * (self.population + flight.VELOCITIES), self.population)
        size, padded = space.size, round_up(space.size + flight.BLOCK, flight.BLOCK)
        velocities = round_up(self.population * size, flight.BLOCK)
        reals = aligned_zeros(flight.VELOCITIES * padded + 2 * velocities + flight.BLOCK + spare)
        table = reals[: flight.VELOCITIES * padded].reshape(-1, padded)
        table[flight.LOW, :size], table[flight.HIGH, :size] = space.low, space.high
        table[flight.LAPS], genes = np.divmod(np.arange(padded), size)
        table[: flight.FASTEST, size:] = table[: flight.FASTEST, genes[size:]]
        ranges = table[flight.HIGH] - table[flight.LOW]
        with np.errstate(over="ignore"):
            table[flight.FASTEST] = np.minimum(
                min(self.v_max, sys.float_info.max) * ranges, sys.float_info.max
            )
        table[flight.SLOWEST] = self.v_min * ranges
        settings = (
            *ends_of(self.inertia),
            *(self.horizon, self.cognitive, self.social, *border_codes(self.boundary, self.rebound)),
            *(self.turbulence, self.v_min, draws_by_gene(self.draws)),
        )
        return Bound(flight.flier(space._dtype), flight.FLIGHT, settings), reals

    def _memory(self, run: Run) -> Memory:
        size = run.genome.size
        start = flight.VELOCITIES * round_up(size + flight.BLOCK, flight.BLOCK)
        return {"velocities": run.reals[start : start + self.population * size].reshape(-1, size)}

    def _settle(self, run: Run, count: int) -> None:
        """Move a stored population to its rows, which follow those of the positions."""
        start = self.population
        for array in run.genes, run.objectives, run.violations:
            array[start : start + count] = array[:count]
        run.status["population_start"], run.status["population_stop"] = start, start + count
        run.status["candidates_start"], run.status["candidates_stop"] = 0, self.population


@storable("evolution.PSO")
@dataclass(frozen=True)
class PSO(Particles):
    """Particle swarm optimisation (Kennedy and Eberhart, 1995), for `Real`, `Integer` and `Mixed` spaces.

    A particle keeps a share of its velocity, and is pulled to its own best point and to its leader's. The
    result's `population` holds those personal bests.

    Parameters
    ----------
    population : int
        The number of particles.
    inertia : float or (float, float)
        The share of the velocity that is kept. A pair goes evenly from the first to the last in `horizon`
        generations, and stays there.
    cognitive, social : float
        The pulls to the personal best and to the leader. Each is multiplied by a uniform draw.
    horizon : int
    v_max : float
        The most that a gene moves in a generation, as a share of its range. It may be infinite.
    boundary : {"clamp", "reflect", "random"}
        Where a gene goes that has left its bounds, as in `swarm.confine`.
    rebound : {"zero", "reverse", "keep"}
        What then becomes of its velocity.
    turbulence : float
        The chance in each generation that a particle starts anew in a random place. It keeps its best.
    v_min : float
        If above 0, so does a particle that moves by no more than this share of the range in every gene.
    draws : {"gene", "particle"}
        Whether the pulls are drawn for each gene, or once for all of a particle's genes.
    topology : {"full", "ring"}
        The leader is the best of all particles, or of those nearby on a ring.
    n_neighbors : int
        How many on each side are nearby.

    Examples
    --------
    >>> from fastci.evolution import minimize, problems
    >>> minimize(problems.sphere, Real(-5, 5, 10), PSO(), generations=300, seed=0).fun < 1e-9
    True
    """

    _: KW_ONLY
    topology: str = "full"
    n_neighbors: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        as_choice(self.topology, "topology", ("full", "ring"))
        object.__setattr__(self, "n_neighbors", as_int(self.n_neighbors, "n_neighbors", 1))

    def _plan(self, space: Space, objectives: int) -> Plan:
        count = self.population
        fly, table = self._flight(space, 2 * count)
        integers = np.zeros(count + 1, np.int64)
        if self.topology == "ring" and 2 * self.n_neighbors + 1 < count:
            integers[count] = self.n_neighbors
        return Plan(
            pso.step, 2 * count, count, count, (fly,), table, integers, seconds=5e-9 * count * integers[count]
        )

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        self._settle(run, self.population)
