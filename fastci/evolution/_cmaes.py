"""The settings of CMA-ES."""

import math
from dataclasses import KW_ONLY, dataclass
from statistics import NormalDist

import numpy as np

from fastci._core.checks import MAX_INT, as_bool, as_float, as_int
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.evolution._algorithm import Algorithm, Counts, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import cmaes
from fastci.evolution._kernels import cmaes_state as s
from fastci.evolution._kernels.state import Run
from fastci.evolution._spaces import Integer, Space
from fastci.evolution._strategy import FreeGenes, Sigma, as_sigma

# The least share of points in which a whole gene changes. Far more would drown the ranks of the real genes.
_CHANGED = 0.1
_NEAR = 1.25  # A whole gene is held once its deviation is within this factor of the floor.
_MARGIN = 1 / 128  # Of a range. A wider one bends valleys, and a narrower slows the approach to a bound.
_lay_out = s.lay_out.py_func  # type: ignore[attr-defined]


@storable("evolution.CMAES")
@dataclass(frozen=True)
class CMAES(Algorithm):
    """The covariance matrix adaptation evolution strategy, with Hansen's default constants.

    It draws points from a normal distribution, and learns its mean, step size and shape from their ranks. It
    serves `Real`, `Integer` and `Mixed` spaces. The first mean is `x0`, or the mean of its rows, or random.

    Parameters
    ----------
    sigma : float or array of shape (size,), optional
        The first deviation, in the units of `x`. The default is a quarter of each gene's range. No deviation
        ever exceeds a third of the range.
    population : int, optional
        At least 2. The default is 4 + 3 ln(n), rounded down, for n genes that are not fixed.
    active : bool
        Whether directions that gave poor points are made less likely.
    diagonal : bool
        Learn only each gene's scale. Time and memory then grow with n, and not with its square.
    restarts : int
        How often to start again with twice the population (IPOP), up to 512 times the first. Each run starts
        at `x0` if that is given, and else at random.
    bipop : bool
        Spend as many evaluations again, between the doublings, on small populations with short steps.
    tol : float
        A run has converged when its deviations have shrunk by this factor and are below it, or when its best
        values agree within this share for some generations. At 0 it goes on as long as floats tell a change.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize, problems
    >>> result = minimize(problems.rosenbrock, Real(-5, 10, 4), CMAES(sigma=0.5), x0=[0, 0, 0, 0], seed=0)
    >>> result.x.round(6), result.message
    (array([1., 1., 1., 1.]), 'converged')
    """

    sigma: Sigma = None
    population: int | None = None
    _: KW_ONLY
    active: bool = True
    diagonal: bool = False
    restarts: int = 0
    bipop: bool = False
    tol: float = 1e-12

    def __post_init__(self) -> None:
        checked = {
            "sigma": as_sigma(self.sigma),
            "population": None if self.population is None else as_size(self.population, "population", 2),
            "restarts": as_int(self.restarts, "restarts"),
            "tol": as_float(self.tol, "tol", 0, 1),
            **{name: as_bool(getattr(self, name), name) for name in ("active", "diagonal", "bipop")},
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.bipop and not self.restarts:
            raise ValueError("bipop needs restarts of at least 1; 9 is usual")

    def _plan(self, space: Space, objectives: int) -> Plan:
        check_memory(250 * space.size, f"CMAES on {space.size} genes", "use a smaller space")
        genes = FreeGenes.of(space, "CMAES", self.sigma, 1 / 4)
        n = len(genes.places)
        side, first = 0 if self.diagonal else n, self.population or 4 + int(3 * math.log(n))
        most = first << min(self.restarts, s.MOST_DOUBLINGS)
        layout = _lay_out(n, side, most)
        check_memory(
            8 * (layout.end + most * (3 * space.size + 8)),
            f"CMAES on {space.size} genes with a population of up to {most}",
            "use diagonal=True, a smaller population or fewer restarts",
        )
        reals, integers = aligned_zeros(s.HEAD + layout.end), np.zeros(s.COUNTS + n + 4 * most, np.int64)
        reals[s.TOLERANCE] = self.tol
        self._describe(genes, _table(reals, n, s.VECTORS))
        # Level values say less where genes change seldom, and waiting is not worth it if a restart follows.
        window = 15 if genes.whole.any() else 1 if self.restarts else 3
        settings = n, side, self.active, isinstance(space, Integer), first, self.restarts, self.bipop, window
        integers[: s.MODE], integers[s.POPULATION], integers[s.COUNTS :][:n] = settings, first, genes.places
        seconds = 1e-9 * side**2 * (most + side / 10)
        return Plan(cmaes.step, 2 * most, first, first, (), reals, integers, seconds=seconds)

    def _describe(self, genes: FreeGenes, vectors: Floats) -> None:
        span, whole = genes.high - genes.low, genes.whole
        least = 0.5 / NormalDist().inv_cdf(1 - _CHANGED / 2 / max(whole.sum(), 1))
        floor = np.where(whole, least, np.minimum(1e-300, span / 3))
        cap = np.maximum(span / 3, floor)
        start = np.clip(genes.sigma, floor, cap)
        margin = np.where(whole | (span < 1e-290), 0, np.minimum(span * _MARGIN, np.maximum(start, 1e-290)))
        vectors[s.LOW], vectors[s.HIGH] = genes.low, genes.high
        vectors[s.WHOLE], vectors[s.ORIGIN] = whole * least * _NEAR, np.nan
        vectors[s.FLOOR], vectors[s.CAP], vectors[s.START], vectors[s.MARGIN] = floor, cap, start, margin
        np.divide(0.25, margin, out=vectors[s.BEND], where=margin > 0)
        enough = np.maximum(self.tol * np.minimum(start, 1), floor)
        vectors[s.ENOUGH] = np.where(whole, -np.inf if whole.all() and span.any() else np.inf, enough)

    def _begin(self, run: Run, space: Space, given: int) -> None:
        n, start = run.integers[s.SIZE], run.genes[:given].copy()
        if given:
            vectors = _table(run.reals, n, s.VECTORS)
            offsets = space._decode(start)[:, run.integers[s.COUNTS :][:n]].astype(float)
            mean = offsets[0] + ((offsets - offsets[0]) / given).sum(axis=0)
            vectors[s.ORIGIN] = np.clip(mean, vectors[s.LOW], vectors[s.HIGH])
        stop, run.integers[s.MODE] = int(run.status["candidates_stop"]), s.BEGIN
        cmaes.step(run)
        run.genes[:given], run.status["candidates_stop"] = start, stop

    def _memory(self, run: Run) -> Memory:
        n, side, counts = run.integers[s.SIZE], run.integers[s.SIDE], run.integers
        table = _table(run.reals, n, s.VECTORS + 2 * side)
        rows = {"origin": s.ORIGIN, "mean": s.MEAN, "steps": s.STEP, "step path": s.STEP_PATH, "path": s.PATH}
        return {
            **{name: table[row] for name, row in rows.items()},
            "covariance": table[s.VECTORS :][:side],
            "root": table[s.VECTORS + side :],
            "factors and records": run.reals[s.DECAY : s.MEDIAN + 2],
            "population": Counts(counts[s.POPULATION : s.AGE], 2, len(run.genes) // 2),
            "counters": Counts(counts[s.AGE : s.COUNTS], 0, MAX_INT),
        }

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        as_int(int(run.status["population_stop"]), "the rows of population", 1, plan.rows // 2)
        run.status["candidates_start"], run.integers[s.MODE] = plan.rows // 2, s.RESUME
        cmaes.step(run)


def _table(reals: Floats, size: int, rows: int) -> Floats:
    """Return the first rows of the step's table, without their padding."""
    width = _lay_out(size, 0, 0).width
    return reals[s.HEAD :][: rows * width].reshape(rows, width)[:, :size]
