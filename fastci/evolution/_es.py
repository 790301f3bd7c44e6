"""The settings of the classic evolution strategies."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastci._core.checks import MAX_INT, as_choice, as_float, as_floats, as_int
from fastci._core.memory import aligned_zeros, check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.evolution._algorithm import Algorithm, Counts, Memory, Plan
from fastci.evolution._checks import as_size
from fastci.evolution._kernels import es
from fastci.evolution._kernels.state import Run
from fastci.evolution._kernels.steps import draw_normal
from fastci.evolution._spaces import Integer, Space
from fastci.evolution._strategy import FreeGenes, Sigma, as_sigma
from fastci.evolution.covariance import root

_ADAPTATIONS = "fixed", "success", "single", "per_gene", "rotation"  # In the order of the kernel's codes.
_SURVIVALS = {"plus": (1, 0), "comma": (0, 1)}
_SHARE = 0.1  # Of each range: the first step size.
_TINY = 1e-150  # Steps stay above this multiple of the first, so that they can grow again.
_lay_out = es.lay_out.py_func  # type: ignore[attr-defined]


def _as_tuple(value: Any, name: str, length: int, form: str) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list) or len(value) != length:
        raise TypeError(f"{name} must be {form}, got {value!r:.100}")
    return tuple(value)


@storable("evolution.ES")
@dataclass(frozen=True)
class ES(Algorithm):
    """An evolution strategy: random parents have mutated children, and strictly the best survive.

    It serves `Real`, `Integer` and `Mixed` spaces. Real genes take normal steps, and whole genes two-sided
    geometric ones; both are clipped to the bounds. The start population lies around `x0` if that is given.

    Parameters
    ----------
    population, offspring : int
        The numbers of parents and of children, μ and λ.
    survival : "comma", "plus" or (int, int)
        Whether the next parents come from the children alone, or from all. A pair alternates: so many
        generations of plus, then so many of comma.
    recombination : "mean", "uniform" or None
        Each gene is the mean of the mates', or that of a random one. Their step sizes are always averaged.
        With None, or one parent, a child is a mutated copy.
    n_mates : int
        How many distinct parents a child has, if the population has as many.
    sigma : float or array of shape (size,), optional
        The first step size in the units of `x`: a deviation, or for a whole gene the mean magnitude. The
        default is a tenth of each gene's range. No step size exceeds the range.
    min_sigma : float
        The least step size. That of a whole gene is also at least 1 / n, for n genes that are not fixed.
    adaptation : {"single", "per_gene", "rotation", "success", "fixed"}
        Each individual inherits and mutates a single multiple of `sigma`; one for each gene; or these and
        n (n - 1) / 2 angles that turn its steps. Or all share one multiple: by the 1/5 rule, or fixed.
    rates : (float, float), optional
        The deviations of the logarithm of a step size's mutation: the part that all genes share, and each
        one's own. The defaults are 1 / sqrt(n) for "single", and else 1 / sqrt(2 n) and 1 / sqrt(2 sqrt(n)).
    interval, threshold, factor
        The success rule. After each `interval` generations, the steps are multiplied by `factor` if a greater
        share than `threshold` of the children beat their first parent, and divided by it if a smaller. The
        default interval has max(n, 10) children. A threshold `(first, last, horizon)` moves linearly.
    covariance : array of shape (size, size), optional
        Correlates the steps in a `Real` space: at first their covariance is this times `sigma` squared, and
        `sigma` defaults to 1. It must be positive definite.

    Examples
    --------
    >>> from fastci.evolution import Real, minimize, problems
    >>> one_plus_one = ES(1, 1, "plus", adaptation="success")
    >>> minimize(problems.sphere, Real(-5, 5, 10), one_plus_one, generations=2000, seed=0).fun < 1e-12
    True
    >>> minimize(problems.sphere, Integer(-1000, 1000, 5), ES(), generations=60, seed=0).x
    array([0, 0, 0, 0, 0])
    """

    population: int = 15
    offspring: int = 100
    survival: str | tuple[int, int] = "comma"
    _: KW_ONLY
    recombination: str | None = "mean"
    n_mates: int = 2
    sigma: Sigma = None
    min_sigma: float = 0.0
    adaptation: str = "single"
    rates: tuple[float, float] | None = None
    interval: int | None = None
    threshold: float | tuple[float, float, int] = 0.2
    factor: float = 1.2
    covariance: Any = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            **{name: as_size(getattr(self, name), name) for name in ("population", "offspring", "n_mates")},
            "sigma": as_sigma(self.sigma),
            "min_sigma": as_float(self.min_sigma, "min_sigma", 0),
            "interval": None if self.interval is None else as_size(self.interval, "interval"),
            "factor": as_float(self.factor, "factor", 1),
        }
        as_choice(self.adaptation, "adaptation", _ADAPTATIONS)
        if self.recombination is not None:
            as_choice(self.recombination, "recombination", ("mean", "uniform"))
        if isinstance(self.survival, str):
            as_choice(self.survival, "survival", _SURVIVALS)
        else:
            turns = _as_tuple(self.survival, "survival", 2, "'comma', 'plus' or two numbers of generations")
            checked["survival"] = tuple(as_size(turn, "survival") for turn in turns)
        if self.survival != "plus" and self.offspring <= self.population:
            raise ValueError(
                f"offspring must exceed population, {self.population}, unless survival is 'plus'"
            )
        if self.rates is not None:
            rates = _as_tuple(self.rates, "rates", 2, "two numbers")
            checked["rates"] = tuple(as_float(rate, "rates", 0, 10) for rate in rates)
        if isinstance(self.threshold, tuple | list):
            *ends, rise = _as_tuple(self.threshold, "threshold", 3, "a number or (first, last, horizon)")
            shares = (as_float(end, "threshold", 0, 1) for end in ends)
            checked["threshold"] = *shares, as_int(rise, "the threshold's horizon", 1)
        else:
            checked["threshold"] = as_float(self.threshold, "threshold", 0, 1)
        if self.covariance is not None:
            root(self.covariance)
            checked["covariance"] = tuple(map(tuple, as_floats(self.covariance, "covariance").tolist()))
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _plan(self, space: Space, objectives: int) -> Plan:
        check_memory(200 * space.size, f"ES on {space.size} genes", "use a smaller space")
        correlated, adaptation = self.covariance is not None, _ADAPTATIONS.index(self.adaptation)
        genes = FreeGenes.of(space, "ES", self.sigma or (1.0 if correlated else None), _SHARE)
        if genes.whole.any() and (correlated or adaptation == es.ROTATION):
            raise ValueError(
                "covariance and adaptation='rotation' need real genes only; CMAES takes whole ones"
            )
        n, parents, children = len(genes.places), self.population, self.offspring
        layout = _lay_out(n, parents, children, adaptation, correlated)
        check_memory(
            8 * (layout.end + (2 * parents + children) * (space.size + 4)),
            f"ES with {parents} parents and {children} children of {space.size} genes",
            "use fewer" + ", or another adaptation" * (adaptation == es.ROTATION),
        )
        reals = aligned_zeros(es.HEAD + layout.end)
        table = reals[es.HEAD :][: layout.traits].reshape(-1, layout.width)[:, :n]
        if correlated:
            genes = self._correlate(genes, space, table[es.VECTORS :])
        self._describe(genes, table)
        traits = reals[es.HEAD + layout.traits :][: parents * layout.traits_width].reshape(parents, -1)
        traits[:, :n] = 1
        rates = self.rates or (
            (n**-0.5, 0) if adaptation == es.SINGLE else ((2 * n) ** -0.5, (4 * n) ** -0.25)
        )
        threshold = (
            self.threshold if isinstance(self.threshold, tuple) else (self.threshold, self.threshold, 1)
        )
        reals[: es.MULTIPLE + 1] = *rates, self.factor, *threshold, 1
        mates = min(self.n_mates, parents) if self.recombination else 1
        integers = np.zeros(es.COUNTS + n + children + 2 * parents, np.int64)
        integers[: es.SUCCESSES] = (
            *(n, parents, children, adaptation, correlated, isinstance(space, Integer)),
            *(mates, self.recombination == "mean"),
            *(_SURVIVALS[self.survival] if isinstance(self.survival, str) else self.survival),
            self.interval or math.ceil(max(n, 10) / children),
        )
        integers[es.COUNTS :][:n] = genes.places
        seconds = 1e-8 * children * (mates * layout.traits_width + correlated * n * n / 10)
        return Plan(es.step, parents + children, parents, children, (), reals, integers, seconds=seconds)

    def _correlate(self, genes: FreeGenes, space: Space, upper: Floats) -> FreeGenes:
        """Write the root of the correlations, and move the deviations into the step sizes."""
        if len(self.covariance) != space.size:
            raise ValueError(
                f"covariance must have the space's {space.size} rows, got {len(self.covariance)}"
            )
        matrix = np.array(self.covariance)[np.ix_(genes.places, genes.places)]
        deviations = np.sqrt(matrix.diagonal())
        upper[:] = root(matrix).T / deviations
        with np.errstate(over="ignore"):
            return genes._replace(sigma=genes.sigma * deviations)

    def _describe(self, genes: FreeGenes, table: Floats) -> None:
        cap = np.maximum(genes.high - genes.low, _TINY**2)
        floor = np.minimum(np.maximum(self.min_sigma, np.where(genes.whole, 1 / len(cap), _TINY**2)), cap)
        sigma = np.clip(genes.sigma, floor, cap)
        least, most = np.maximum(floor / sigma, _TINY), cap / np.maximum(sigma, cap * _TINY)
        if self.adaptation not in ("per_gene", "rotation"):
            least, most = least.min(), most.max()
        for row, vector in enumerate((genes.low, genes.high, genes.whole, sigma, floor, cap, least, most)):
            table[row] = vector

    def _begin(self, run: Run, space: Space, given: int) -> None:
        if 0 < given < self.population:
            n, layout = run.integers[es.SIZE], _layout_of(run)
            free = run.integers[es.COUNTS :][:n]
            low, high, _, sigma = run.reals[es.HEAD :][: 4 * layout.width].reshape(4, -1)[:, :n]
            points = space._decode(run.genes[np.arange(given, self.population) % given])
            normals = np.empty((len(points), n))
            draw_normal(0, len(points), int(run.status["seed"]), normals)
            with np.errstate(over="ignore"):
                moved = np.clip(points[:, free] + sigma * normals, low, high)
            points[:, free] = moved.round() if isinstance(space, Integer) else moved
            run.genes[given : self.population] = space._pack(points)

    def _memory(self, run: Run) -> Memory:
        n, layout = int(run.integers[es.SIZE]), _layout_of(run)
        traits = run.reals[es.HEAD + layout.traits : es.HEAD + layout.parents].reshape(
            -1, layout.traits_width
        )
        return {
            "multiples": traits[: self.population, :n],
            "angles": traits[: self.population, layout.width :][:, : n * (n - 1) // 2],
            "shared multiple": run.reals[es.MULTIPLE :][:1],
            "successes": Counts(run.integers[es.SUCCESSES :][:1], 0, MAX_INT),
        }

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        run.integers[es.RESUMING] = 1
        es.step(run)


def _layout_of(run: Run) -> Any:
    return _lay_out(*run.integers[: es.INTEGER].tolist())
