"""`ant_colony`: ants for the travelling salesman problem."""

import math
import os
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_int
from fastci._core.memory import aligned_zeros, check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Floats, Ints, Seed
from fastci.evolution._ants import build
from fastci.evolution._ants.cities import as_cities
from fastci.evolution._ants.run import MOST_EXPONENT, ColonyResult, Run, Terrain, as_heuristic, closeness
from fastci.evolution._ants.search import MOVES, NEIGHBORS, TourSearch
from fastci.evolution._ants.state import LIST_LANES, RECENT, ROW_LANES, TOUR, Colony
from fastci.evolution._spaces import Permutation

KNOWN_NEIGHBORS = 32  # An ant whose candidates have all been visited looks through these first.


class _Tours(Terrain):
    def __init__(self, distances: Any, beta: float, candidates: int, local_search: Any, x0: Any) -> None:
        self.cities = cities = as_cities(distances, max(KNOWN_NEIGHBORS, candidates))
        self.longest = n = len(cities.near)
        self.shape = n, n
        self.given = np.empty((0, n)) if x0 is None else Permutation(n)._encode(x0, "x0")
        self.listed = cities.near[:, :candidates] if 0 < candidates < n - 1 else None
        count = n if self.listed is None else candidates
        self.width = width = round_up(count, ROW_LANES if self.listed is None else LIST_LANES)
        check_memory(8 * n * n + 24 * n * width, f"the pheromone of {n:,} cities", "use fewer candidates")
        if self.listed is not None:
            self.starts = np.arange(n + 1) * width
            self.targets = aligned_zeros(n * width + LIST_LANES, np.int32)
            rows = self.targets[: n * width].reshape(n, width)
            rows[:], rows[:, :count] = np.arange(n)[:, None], self.listed  # No ant stays where it is.
        self.heuristic = self._heuristic(beta, count)
        self.rule = {"kind": TOUR, "both_ways": cities.symmetric, "penalty": cities.penalty}
        self.rule |= {"choices": count / 2, "width": width if self.listed is None else 0}
        self.ant_seconds = n * (1e-8 + 1e-10 * width + 3e-7 * (local_search is not None))
        self.search = local_search and TourSearch(cities, local_search, NEIGHBORS)
        self.build = build.builder(self.listed is not None)

    def _heuristic(self, beta: float, count: int) -> Floats:
        cities, n = self.cities, self.longest
        lengths = cities.distances if self.listed is None else cities.gaps[:, :count]
        known = cities.gaps[(cities.gaps > 0) & (cities.gaps < cities.penalty)]
        scales = (known.mean(), known.min()) if len(known) else (cities.penalty / n,) * 2
        heuristic = aligned_zeros((n, self.width), np.float32)

        def fill(start: int, stop: int) -> None:
            rows = lengths[start:stop]
            heuristic[start:stop, :count] = as_heuristic(
                closeness(rows, *scales), beta, rows < cities.penalty
            )

        run_rows("weighing edges", fill, n, row_seconds=5e-9 * count)
        return heuristic.reshape(-1)

    def scratch(self) -> Any:
        return aligned_zeros((2 * build.TOGETHER, round_up(self.longest, ROW_LANES)), np.float32)

    def walk(self, start: int, stop: int, colony: Colony, scratch: Any) -> None:
        tours, cities = colony.solutions, self.cities
        self.build(start, stop, colony, cities, scratch)
        if start < len(self.given) and colony.status["generation"] == 0:
            tours[start : min(stop, len(self.given))] = self.given[start:stop]
        if self.search:
            settled = tours[RECENT, : self.longest if colony.costs[RECENT] < math.inf else 0]
            self.search.improve(tours[start:stop], settled, thorough=False)
        build.measure_tours(start, stop, tours, cities.distances, colony.costs)

    def is_solution(self, steps: Ints) -> bool:
        return len(steps) == self.longest and super().is_solution(steps)

    def spread(self, pheromone: Floats) -> Floats:
        if self.listed is not None:
            pheromone = np.take_along_axis(pheromone, self.listed, 1)
        return np.pad(pheromone, ((0, 0), (0, self.width - pheromone.shape[1]))).reshape(-1)

    def gather(self, pheromone: Floats) -> Floats:
        n, rows = self.longest, pheromone.reshape(-1, self.width)
        matrix = np.zeros(self.shape)
        if self.listed is None:
            matrix[:] = rows[:, :n]
            np.fill_diagonal(matrix, 0)
        else:
            np.put_along_axis(matrix, self.listed, rows[:, : self.listed.shape[1]], 1)
        return matrix


def ant_colony(
    distances: ArrayLike,
    *,
    ants: int = 25,
    method: Literal["max_min", "ant_system", "sequential"] = "max_min",
    alpha: float = 1.0,
    beta: float = 2.0,
    evaporation: float = 0.2,
    n_candidates: int | None = 16,
    local_search: Literal["or_opt", "two_opt"] | None = "or_opt",
    exploit: float = 0.0,
    elite_weight: float = 0.0,
    ranked: int | None = None,
    pheromone_bounds: tuple[float, float] | None = None,
    restricted: bool = False,
    deposit: float | None = None,
    pheromone: ArrayLike | None = None,
    x0: ArrayLike | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    target: float | None = None,
    patience: int | None = None,
    tol: float = 0.0,
    callback: Callable[[ColonyResult], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    seed: Seed = None,
) -> ColonyResult:
    """Search for the shortest round trip through all cities with a colony of ants.

    An ant goes on to a city that it has not visited with a chance in proportion to
    `pheromone ** alpha / distance ** beta`. A tour deposits `deposit / length` on each of its edges.

    Parameters
    ----------
    distances : array of shape (cities, cities), or what `problems.read_tsplib` returns
        From the row's city to the column's: not negative, and `inf` where there is no way. It need not be
        symmetric. The diagonal is ignored.
    ants : int
        The tours of a generation.
    method : {"max_min", "ant_system", "sequential"}
        In Ant System, pheromone evaporates and then all ants deposit, both ways if the distances are
        symmetric. In MAX-MIN only one good tour deposits, the bounds follow the best length, and the trails
        are wiped after a long stall. In "sequential" each ant deposits before the next sets out, one
        way, and evaporation comes last.
    alpha, beta : float
        The weights of pheromone and of closeness.
    evaporation : float
        The share of the pheromone that goes in each generation.
    n_candidates : int or None
        Only the edges to so many nearest cities carry pheromone. An ant that has visited them all goes to the
        nearest other. None means all cities.
    local_search : {"or_opt", "two_opt", None}
        The moves that improve each ant's tour; see `tours.improve`.
    exploit : float
        The chance that an ant takes the likeliest edge, with no draw.
    elite_weight : float
        The best tour so far deposits as much as this many more ants.
    ranked : int, optional
        Only so many of a generation deposit, at its end: the best `ranked` times, the next once less, and so
        on. With 0, only the best so far does.
    pheromone_bounds : (low, high), optional
        The least and the most pheromone on an edge.
    restricted : bool
        Evaporate only from the edges that the generation has used.
    deposit : float, optional
        The default is the best of the first lengths, so that the unit of distance plays no part.
    pheromone : float or array of shape (cities, cities), optional
        The amounts at the start. The default is what all ants would deposit on one edge, or for MAX-MIN the
        upper bound.
    x0 : array of shape (cities,) or (rows, cities), optional
        Tours for the first ants of the first generation.
    generations, evaluations, target, patience, tol, callback, checkpoint, seed
        As in `minimize`. An evaluation is one ant's tour.

    Returns
    -------
    ants.ColonyResult
        `x` is the best tour and `fun` its length; `violation` counts its infinite distances. It also has the
        matrix `pheromone`.

    Examples
    --------
    >>> import numpy as np
    >>> grid = np.argwhere(np.ones((6, 6)))
    >>> ant_colony(np.linalg.norm(grid[:, None] - grid, axis=2), generations=10, seed=0).fun
    36.0
    """
    options = dict(locals())
    problem = {
        name: options.pop(name) for name in ("distances", "beta", "n_candidates", "local_search", "x0")
    }
    run = Run(**options)
    terrain = _Tours(
        distances,
        beta := as_float(beta, "beta", 0, MOST_EXPONENT),
        0 if n_candidates is None else as_int(n_candidates, "n_candidates", 1),
        None if local_search is None else as_choice(local_search, "local_search", MOVES),
        x0,
    )
    if len(terrain.given) > run.ants:
        raise ValueError(
            f"x0 must have at most as many rows as the {run.ants} ants, got {len(terrain.given)}"
        )
    return run.finish(
        terrain, "ant_colony", **problem | {"distances": terrain.cities.distances, "beta": beta}
    )
