"""What a run returns, and what many runs do."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fastci._core.checks import as_numbers, for_kernel
from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels import state

_REASONS = {
    state.RUNNING: "still running",
    state.GENERATIONS: "reached the limit of generations",
    state.EVALUATIONS: "reached the limit of evaluations",
    state.TARGET: "reached the target",
    state.STALL: "stalled for `patience` generations",
    state.CALLBACK: "stopped by the callback",
    state.FULL: "the history has filled its share of the memory",
    state.CONVERGED: "converged",
    state.EXHAUSTED: "evaluated every point",
    state.ILL_CONDITIONED: "the search distribution became ill-conditioned",
}


@storable("evolution.Result.History")
@dataclass(frozen=True, eq=False)
class History:
    """Read-only arrays with an entry for each generation. `history["best"]` is `history.best`.

    Attributes
    ----------
    nfev : array of int
        The evaluations so far.
    best : array of float
        The value of the best point so far.
    mean : array of float
        The mean value of the generation, leaving out NaN.

    Notes
    -----
    With several objectives, `best` and `mean` have a column for each. `best` is then each one's best feasible
    value so far, or NaN while there is none.
    """

    nfev: Ints
    best: Floats
    mean: Floats

    __repr__ = summary_of_fields

    def __getitem__(self, name: str) -> Array:
        return vars(self)[name]

    @classmethod
    def _restored(cls, **arrays: Any) -> Self:
        return cls(**{name: for_kernel(as_numbers(entries, name)) for name, entries in arrays.items()})


@storable("evolution.Result")
@dataclass(frozen=True, eq=False)
class Result:
    """The outcome of `minimize`, `maximize` or `minimize_pareto`.

    Attributes
    ----------
    x : array of shape (size,)
        The best point ever seen: the least violation wins, then the best value, and NaN comes last.
    fun : float
        Its value.
    violation : float
        The sum of its constraints' positive values; 0 if it is feasible.
    success : bool
        Whether it is feasible, its value is not NaN, and it reaches `target` if one was given.
    message : str
        Why the run stopped.
    nfev, nit : int
        The evaluations and the generations, of which the first is the start population.
    seed : int
        A seed that repeats the run.
    population : array of shape (population, size)
        The last generation.
    fitness : array of shape (population,)
        Its values.
    history : History

    Notes
    -----
    With several objectives, `x` and `fun` have a row for each point of the front: the members of `population`
    that no other dominates, each once, in the order of their values. They share the least `violation`.
    `fitness` has a column for each objective.
    """

    x: Any
    fun: Any
    violation: float
    success: bool
    message: str
    nfev: int
    nit: int
    seed: int
    population: Any = field(repr=False)
    fitness: Floats = field(repr=False)
    history: History = field(repr=False)

    __repr__ = summary_of_fields


@storable("evolution.Results")
@dataclass(frozen=True, eq=False)
class Results:
    """The outcome of `minimize_many`. Each attribute is that of `Result`, indexed by [algorithm, seed].

    Attributes
    ----------
    x : array of shape (algorithms, seeds, size)
    fun, violation, success, nfev, nit, seed : arrays of shape (algorithms, seeds)
    history : History
        Of shape (algorithms, seeds, generations), as long as the longest run. A shorter run repeats its last
        entry, so that curves can be averaged.

    Notes
    -----
    With several objectives, `x` and `fun` have the shape (algorithms, seeds) and hold each run's front as an
    array. The history's `best` and `mean` have a last axis for the objectives.
    """

    x: Array = field(repr=False)
    fun: Floats
    violation: Floats = field(repr=False)
    success: Array = field(repr=False)
    nfev: Ints
    nit: Ints
    seed: Ints = field(repr=False)
    history: History = field(repr=False)

    __repr__ = summary_of_fields


class Outcome(NamedTuple):
    """Some finished runs, with a row for each."""

    statuses: Array
    x: Array
    history: History
    fronts: Array | None = None  # For several objectives: like `x`, an array of arrays.


def as_result(
    record: Any, x: Array, population: Array, values: Floats, history: History, front: Floats | None = None
) -> Result:
    """Read a record of `state.STATUS`. `values` are the population's, times the sign, as `front` is."""
    status = dict(zip(record.dtype.names, record.item()))
    scored = status["evaluations"]  # A small budget leaves part of the start population out.
    shortfall = _shortfall(status["best_value"], status["best_violation"], status["target"])
    return Result(
        x=x,
        fun=status["sign"] * (status["best_value"] if front is None else front),
        violation=status["best_violation"],
        success=not shortfall,
        message=_REASONS[status["stop"]] + (shortfall and f"; {shortfall}"),
        nfev=status["evaluations"],
        nit=status["generation"],
        seed=status["seed"],
        population=population[:scored],
        fitness=status["sign"] * values[:scored],
        history=history,
    )


def _shortfall(value: float, violation: float, target: float) -> str:
    if math.isnan(value):
        return "every evaluation gave NaN or failed"
    if violation > 0:
        return "no feasible point was found"
    return "the target was not reached" if value > target else ""
