"""What an algorithm gives to the shared loop.

Its step is called once the candidates, `run.genes[candidates_start:candidates_stop]`, have their values and
violations; `status.generation` already counts them. It then names the rows of the population, which stay as
they are until the next step, and writes at least one new candidate. Each must be a member of the space, but
the loop rounds the whole genes of a `Mixed` one. It may end the run by setting `status.verdict`.

A step reads the candidates from `run.genes`, since `Search.tell` may have replaced them. It must be safe
for values that are NaN, as are those that a small budget leaves out of the start population. It draws from
`key(status.seed, 0, status.generation, purpose)`, and never looks at the budget, which may grow.
It calls no BLAS, whose bits depend on its threads.
"""

import abc
from typing import Any, ClassVar, NamedTuple, TypeAlias

from fastci._core.functions import is_compiled
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import Bound
from fastci.evolution._shown import Shown
from fastci.evolution._spaces import Space

DEFAULT_GENERATIONS = 1000


class Plan(NamedTuple):
    """An algorithm that is ready for one space. `_kernels.state.Run` says what the arrays are for."""

    step: Any
    rows: int  # Of the pool.
    first: int  # The candidates of the start population, which fill the pool's first rows.
    batch: int  # The fewest candidates in a later generation.
    operators: tuple[Bound, ...]
    reals: Floats
    integers: Ints
    generations: int = DEFAULT_GENERATIONS  # The limit where the user sets no budget.
    seconds: float = 0.0  # A high guess at a step's time, if that grows faster than the pool.


class Counts(NamedTuple):
    """Whole numbers that a run remembers. The step must be safe for any from `low` to `high`."""

    array: Ints
    low: int
    high: int


class Members(NamedTuple):
    """Rows of cells that a run remembers. They hold members of the space from the first step on."""

    cells: Array


Memory: TypeAlias = dict[str, Floats | Counts | Members]


class Algorithm(Shown, abc.ABC):
    """A frozen set of settings."""

    _pareto: ClassVar[bool] = False

    @abc.abstractmethod
    def _plan(self, space: Space, objectives: int) -> Plan:
        """Check that this suits the space and fits in memory, and return new arrays for one run."""

    def _begin(self, run: Run, space: Space, given: int) -> None:
        """Change a new run, whose start population is `given` rows of `x0` and then random ones."""

    def _memory(self, run: Run) -> Memory:
        """Return views of all that the run knows besides its population and its candidates.

        Names and shapes are part of the stored format, so they say what is kept and not where. A file may put
        any floats there, NaN included, so nothing may be indexed by them.
        """
        return {}

    def _revive(self, run: Run, plan: Plan, candidates: int) -> None:
        """Make a new run ready for so many stored candidates, and name their rows.

        Its memory has been filled in. Its population lies in the first rows, which `run.status` names; it may
        be moved. Either count may come from a damaged file, so raise `ValueError` if it is unsafe. The caller
        then checks that the named rows are as many as the stored ones.
        """
        run.status["population_stop"] = run.status["candidates_start"] = plan.first
        run.status["candidates_stop"] = plan.first + plan.batch

    def _stored(self) -> dict[str, Any]:
        for name, value in vars(self).items():
            if is_compiled(value):
                raise TypeError(
                    f"this {type(self).__name__} cannot be stored: its {name} is the function "
                    f"{value.__name__}, and code is never stored; use a built-in operator, or pickle"
                )
        return dict(vars(self))


class ParetoAlgorithm(Algorithm):
    """One for several objectives. The front is the part of its population that nothing there dominates."""

    _pareto = True
