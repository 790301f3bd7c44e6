"""The settings of the evolutionary algorithm that is based on decomposition."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from fastci._core.checks import as_bool, as_choice, as_float, as_int
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci.evolution._kernels import moead
from fastci.evolution._pareto.breeder import Directed, Parts


@storable("evolution.MOEAD")
@dataclass(frozen=True)
class MOEAD(Directed):
    """MOEA/D: each member solves one weighted problem, and mates with and replaces those of like weights.

    Parameters
    ----------
    population : int, optional
        From 2 to 25,000: the number of `directions`, or by default 100.
    crossover, mutation : optional
        As in `GA`, and with its defaults.
    directions : array of shape (population, objectives), optional
        The weights w. The default is `pareto.reference_directions(n_objectives, population)`.
    offspring : int, optional
        The children that are scored together; by default as many as the population. The problems take turns
        to breed two. With 1, each child can be a parent of the next, as in the original.
    decomposition : {"tchebycheff", "pbi", "weighted_sum"}
        With d the difference from the ideal point: the largest `d / w`; the length of d along w, plus
        `penalty` times its distance from that line; or `d @ w`, which finds only a front's convex parts.
    penalty : float
    n_neighbors : int
        The problems in a neighborhood, its center among them. At least 2.
    locality : float
        The chance that parents come from the neighborhood, and not from the whole population.
    max_replacements : int
        The most members that one child replaces, the nearest first.
    normalize : bool
        Whether d is a share of the front's range as seen so far, so that the objectives' units do not matter.
        Where they have like ranges, `False` is less likely to lose an end of the front.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize_pareto, pareto, problems
    >>> result = minimize_pareto(problems.zdt1, Real(0, 1, 30), MOEAD(), generations=400, seed=0)
    >>> round(pareto.hypervolume(result.fun, [1.1, 1.1]), 2)
    0.87
    """

    _ranks = False

    _: KW_ONLY
    offspring: int | None = None
    decomposition: str = "tchebycheff"
    penalty: float = 5.0
    n_neighbors: int = 20
    locality: float = 0.9
    max_replacements: int = 2
    normalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.directions is not None and len(self.directions) != self.population:
            raise ValueError(
                f"directions must have a row for each of {self.population} members, "
                f"got {len(self.directions)}"
            )
        self._set("decomposition", as_choice, moead.DECOMPOSITIONS)
        self._set("penalty", as_float, 0)
        self._set("n_neighbors", as_int, 2)
        self._set("locality", as_float, 0, 1)
        self._set("max_replacements", as_int, 1)
        self._set("normalize", as_bool)

    def _parts(self, rows: int, m: int) -> Parts:
        from scipy.spatial import KDTree

        weights, near = self._weights(m), min(self.n_neighbors, self.population)
        check_memory(32 * near * self.population, f"a neighborhood of {near}", "use fewer neighbors")
        _, table = KDTree(weights).query(weights, near)
        kind = moead.DECOMPOSITIONS.index(self.decomposition)
        if kind == moead.TCHEBYCHEFF:
            weights = 1 / np.maximum(weights, 1e-6)
        elif kind == moead.PBI:
            weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        settings = kind, self.penalty, self.locality, self.max_replacements, self.normalize
        own = np.concatenate([np.full(m + m * m, np.inf), settings, weights.ravel()])
        return Parts(moead.step, own, table.ravel())
