"""Whatever can say if two variables are independent given others: data, or an oracle.

A tester numbers its variables in the order of their names, so that the order of columns plays no part.
"""

import functools
import itertools
import math
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastci._core.checks import as_choice, as_float, for_kernel
from fastci._core.progress import stop_if_abandoned
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats, Ints
from fastci.bayes._constraints.kernels import Jobs, Rule, Scratch, separate
from fastci.bayes._learning.cells import Cells
from fastci.bayes._learning.counting import cases_of, flat_scopes, new_cells, pass_seconds
from fastci.bayes._learning.data import Data, as_columns, as_data, check_no_data_options
from fastci.bayes._table import Table

TESTS = ("g2", "chi2")
NOTHING_COVERED = np.zeros((0, 0), bool)
PAUSE_SECONDS = 0.02


def jobs_of(listed: Sequence[tuple[int, Sequence[int], Sequence[int], Sequence[int]]], size: int) -> Jobs:
    """Return the jobs `(subject, fixed variables, other variables of the pool, targets)`."""
    return Jobs(
        np.array([job[0] for job in listed], np.int64),
        np.array([len(job[1]) for job in listed], np.int64),
        *flat_scopes([[*job[1], *job[2]] for job in listed]),
        *flat_scopes([job[3] for job in listed]),
        size,
        NOTHING_COVERED,
    )


class Tester:
    """The variables, and the level above which a p-value means independence."""

    def __init__(self, variables: Iterable[str], alpha: float) -> None:
        self.variables = tuple(variables)
        self.names = sorted(self.variables)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        if as_float(alpha, "alpha", 0, 1, positive=True) == 1:
            raise ValueError("alpha must be below 1, got 1")
        self.log_alpha = math.log(alpha)
        self.max_given = max(len(self.names) - 2, 0)

    def has_cases(self, size: int) -> Array:
        """Return for each pair whether there may be cases enough for a test given `size` variables."""
        return np.broadcast_to(True, (len(self.names), len(self.names)))

    def run(self, jobs: Jobs) -> tuple[Floats, Ints]:
        """Return each target's largest log p-value and, if that is above alpha, the variables picked."""
        log_p = np.full(len(jobs.targets), -np.inf)
        found = np.zeros((len(jobs.targets), jobs.size), np.int64)
        if len(log_p):
            self._fill(jobs, log_p, found)
        return log_p, found

    def _fill(self, jobs: Jobs, log_p: Floats, found: Ints) -> None:
        raise NotImplementedError


class DataTester(Tester):
    """G-squared or chi-squared tests. `sizes` stand in for the data's numbers of states."""

    def __init__(
        self,
        data: Data,
        test: str,
        alpha: float,
        rows_per_dof: float = 0.0,
        sizes: Sequence[float] | None = None,
    ) -> None:
        super().__init__(data.variables, alpha)
        self._rows = np.array([data.numbers[name] for name in self.names], np.int64)
        self._ranks = np.argsort(self._rows)
        self._cases, self._local = cases_of(data), threading.local()
        pearson, nominal = as_choice(test, "test", TESTS) == "chi2", data.sizes if sizes is None else sizes
        self._rule = Rule(pearson, self.log_alpha, rows_per_dof, float(data.total), np.array(nominal, float))
        self._fewest = min((size for size in data.sizes.tolist() if size > 1), default=2)
        if rows_per_dof > 0:  # With larger sets than this, every test would be passed over.
            most = (math.log(data.total) - math.log(rows_per_dof)) / math.log(self._fewest)
            self.max_given = min(self.max_given, max(int(most + 1e-9), 0))

    def has_cases(self, size: int) -> Array:
        if (rule := self._rule).rows_per_dof == 0:
            return super().has_cases(size)
        free = rule.sizes[self._rows] - 1
        return np.outer(free, free) * self._fewest**size * rule.rows_per_dof <= rule.rows

    def room(self) -> tuple[Cells, Scratch]:
        """Return this thread's scratch."""
        if not hasattr(self._local, "room"):
            variables, cases = self._cases.codes.shape
            cells = new_cells(self._cases)
            scratch = Scratch(
                cursor=np.zeros(2, np.int64),
                picks=np.zeros(variables, np.int64),
                scope=np.zeros(variables + 2, np.int64),
                columns=np.zeros(self._cases.sizes.max()),
                counts=np.empty_like(cells.table),
                ratios=np.empty_like(cells.table),
                examples=np.empty(cases + 1, np.int64),
                last=np.zeros(1),
            )
            self._local.room = cells, scratch
        return self._local.room

    def _fill(self, jobs: Jobs, log_p: Floats, found: Ints) -> None:
        rows, covered = self._rows, jobs.covered[self._ranks][:, self._ranks] if len(jobs.covered) else None
        jobs = jobs._replace(subjects=rows[jobs.subjects], pools=rows[jobs.pools], targets=rows[jobs.targets])
        jobs = jobs._replace(covered=for_kernel(NOTHING_COVERED if covered is None else covered))
        # Past a few variables, cases are counted one by one and no longer as bits.
        slow = jobs.size + jobs.fixed.max() > 2
        seconds = max(pass_seconds(self._cases), 1e-9 * self._cases.codes.shape[1] * slow)
        subsets = min(math.comb(len(jobs.pools) // len(jobs.subjects) + 1, jobs.size), 10**9)
        row_seconds = seconds * max(subsets, 1) * len(jobs.targets) / len(jobs.subjects)
        budget = 1 + int(PAUSE_SECONDS / seconds)
        run_rows(
            "testing", self._work, len(jobs.subjects), budget, jobs, log_p, found, row_seconds=row_seconds
        )
        found[:] = self._ranks[found]

    def _work(self, start: int, stop: int, budget: int, jobs: Jobs, log_p: Floats, found: Ints) -> None:
        cells, scratch = self.room()
        scratch.cursor[:] = start, -1
        while not separate(stop, budget, jobs, self._rule, self._cases, log_p, found, cells, scratch):
            stop_if_abandoned()


class Oracle(Tester):
    """A function `(x, y, given)` of names that returns whether they are independent, or a p-value."""

    def __init__(self, variables: Iterable[str], alpha: float, function: Callable[..., Any]) -> None:
        super().__init__(variables, alpha)
        self._function = function

    def _fill(self, jobs: Jobs, log_p: Floats, found: Ints) -> None:
        for job, x in enumerate(jobs.subjects.tolist()):
            pool = jobs.pools[jobs.pool_starts[job] : jobs.pool_starts[job + 1]].tolist()
            fixed, free = pool[: jobs.fixed[job]], pool[jobs.fixed[job] :]
            for target in range(jobs.target_starts[job], jobs.target_starts[job + 1]):
                y = int(jobs.targets[target])
                for picked in _subsets(self._useful(x, y, fixed, free) if jobs.size else [], jobs.size):
                    if len(jobs.covered) and jobs.covered[y, picked].all():
                        continue
                    log_p[target] = max(log_p[target], self._ask(x, y, [*fixed, *picked]))
                    if log_p[target] > self.log_alpha:
                        found[target] = picked
                        break

    def _useful(self, x: int, y: int, fixed: list[int], free: list[int]) -> list[int]:
        return [member for member in free if member != y]

    def _ask(self, x: int, y: int, given: list[int]) -> float:
        names = self.names
        answer = self._function(names[x], names[y], tuple(names[member] for member in sorted(given)))
        if not isinstance(answer, bool | np.bool_):
            answer = as_float(answer, "the oracle's answer, if it is not True or False,", 0, 1)
        return math.log(answer) if answer else -sys.float_info.max  # -inf is for no test.


def _subsets(pool: list[int], size: int) -> Iterator[list[int]]:
    """Yield the subsets of one size, in the kernel's order."""
    if size == 0:
        yield []
        return
    for last in range(size - 1, len(pool)):
        yield from ([*before, pool[last]] for before in _subsets(pool[:last], size - 1))


class GraphOracle(Oracle):
    """d-separation in a DAG that has been checked."""

    def __init__(self, variables: Iterable[str], alpha: float, dag: Any) -> None:
        from fastci.bayes._constraints.separators import Separators

        self._graph = graph = Separators(dag)
        reach = functools.lru_cache(4096)(graph.ball.reach)  # A subject's targets share conditioning sets.
        super().__init__(variables, alpha, lambda x, y, given: not reach((x,), given)[graph.ball.numbers[y]])
        self._ancestors = {name: graph.ancestors({name}) for name in self.names}

    def separator(self, x: int, y: int, minimal: bool) -> list[int] | None:
        """Return a set that separates two variables, or None if there is none."""
        one, other = self.names[x], self.names[y]
        ancestors = self._ancestors[one] | self._ancestors[other]
        given = (self.numbers.keys() & ancestors) - {one, other}
        if not self._graph.ball.separates([one], [other], given):
            return None
        given = self._graph.shrink({one}, {other}, given, ancestors) if minimal else given
        return [self.numbers[name] for name in given]

    def _useful(self, x: int, y: int, fixed: list[int], free: list[int]) -> list[int]:
        """Return the ancestors among `free`, or nothing if no part of the pool separates."""
        names = self.names
        one, other = self._ancestors[names[x]], self._ancestors[names[y]]
        kept = [each for each in fixed + free if each != y and (names[each] in one or names[each] in other)]
        apart = self._graph.ball.separates([names[x]], [names[y]], [names[each] for each in kept])
        return [each for each in kept if each not in fixed] if apart else []


def as_tester(
    source: Any,
    variables: Any,
    hidden: Any,
    states: Any,
    weights: Any,
    unknown: str,
    test: str,
    alpha: float,
    rows_per_dof: float,
) -> Tester:
    """Return the tester for data, a joint table, a graph or a function."""
    as_choice(test, "test", TESTS)
    variables = None if variables is None else as_columns(variables, "variables")
    hidden = as_columns(() if hidden is None else hidden, "hidden")
    if not (isinstance(source, Table) or _is_graph(source) or callable(source)):
        read = functools.partial(as_data, source, states, weights, unknown=unknown)
        if hidden:
            variables = _observed(read(variables=variables).variables, None, hidden)
        return DataTester(read(variables=variables), test, alpha, rows_per_dof)
    check_no_data_options(source, states, weights, unknown)
    if isinstance(source, Table):
        from fastci.bayes._independence.joints import independent

        joint = source.marginal(observed := _observed(source.variables, variables, hidden))
        return Oracle(observed, alpha, functools.partial(independent, joint.normalize()))
    if callable(source):
        if variables is None:
            raise ValueError("variables must be given, as source is a function")
        return Oracle(_observed(variables, None, hidden), alpha, source)
    from fastci.bayes._graphs import as_dag

    dag = as_dag(source, "source")
    return GraphOracle(_observed(tuple(dag), variables, hidden), alpha, dag)


def _is_graph(source: Any) -> bool:
    if isinstance(source, Mapping):  # Columns in which no value recurs could not be tested.
        return bool(source) and all(map(_is_list_of_names, source.values()))
    return hasattr(type(source), "is_directed") or hasattr(type(source), "graph")


def _is_list_of_names(values: Any) -> bool:
    listed = isinstance(values, list | tuple | set | frozenset)
    return listed and all(isinstance(value, str) for value in values) and len(set(values)) == len(values)


def _observed(
    known: tuple[str, ...], variables: tuple[str, ...] | None, hidden: tuple[str, ...]
) -> tuple[str, ...]:
    present = set(known)
    for argument, names in {"variables": variables or (), "hidden": hidden}.items():
        for name in itertools.filterfalse(present.__contains__, names):
            raise ValueError(f"{argument} names {name!r}, which is not a variable of source")
    observed = tuple(name for name in (known if variables is None else variables) if name not in hidden)
    for name in observed:
        if not isinstance(name, str):
            raise TypeError(f"the variables' names must be strings, got {name!r}")
    if not observed:
        raise ValueError("there must be at least 1 variable that is not hidden")
    return observed
