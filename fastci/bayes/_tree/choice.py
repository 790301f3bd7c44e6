"""The choice between the whole tree, a smaller one built for a call, and an elimination for each case.

Variables that every case observes can leave the graph before it is triangulated, and in a Bayesian network so
can all that are no ancestor of a target or of evidence. Such a tree is used if it repays its building within
the call, or within a few such calls if all cases observe the same variables, as later batches then tend to.
An elimination repays only if the case would take far longer in a tree than its planning does.
What is cached plays no part in the choice, nor do the threads, so a call's bits never change.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import round_up
from fastci._core.typing import Array, Floats
from fastci.bayes._assignment import Assignment
from fastci.bayes._evidence import Cases
from fastci.bayes._model import Evidence, Model, Unknown
from fastci.bayes._model import Likelihoods as Uncertain
from fastci.bayes._names import ancestry
from fastci.bayes._tree.arithmetic import WIDE
from fastci.bayes._tree.build import MAX_CELLS, MAX_SLICED, Builder, checked_builder
from fastci.bayes._tree.engine import FEWEST_IN_LANES, Engine, Job, Selection, check_answers, floats_of_a_case
from fastci.bayes._tree.factors import Factors, factors_of
from fastci.bayes._tree.likelihoods import Likelihoods
from fastci.bayes._tree.survey import observed_counts
from fastci.bayes._triangulation import elimination_order

# Only the ratios of these times matter. A visit is to an entry or a cell, for one case.
VISIT_SECONDS, VISIT_SECONDS_IN_LANES, LANES = 1.2e-9, 2.5e-10, 16
CACHED_CELLS = 2**14  # With fewer, visits in lanes take half as long.
COPY_VISITS = 3  # To gather a cell of a slice, or to write an answer.
LOOK_SECONDS, LOOK_SECONDS_PER_VARIABLE = 1e-3, 4e-6  # A quicker call is not worth examining.
TABLE_SECONDS = 1e-4  # To triangulate, plan and build.
STEP_SECONDS, ENTRY_SECONDS = 3e-5, 2e-8  # To build what is planned.
CASE_SECONDS, CASE_SECONDS_PER_VARIABLE, CASE_ENTRY_SECONDS = 1e-4, 1e-6, 4e-9  # To eliminate for one case.
LEAST_GAIN = 2  # What an elimination must be able to gain, as finding its size may be in vain.
LATER_CALLS, MOST_CREDIT_SECONDS = 3, 0.1  # What later calls are trusted to repay.

TESTS_PER_VARIABLE = 2000  # The search for a triangulation then takes a tenth of the building.
FIRST_ROWS = 64  # They show at once that most batches have nothing to leave out.
KEPT_TREES, KEPT_SELECTIONS = 16, 8
_REMEDY = (
    "use net.query, which needs no tree of the whole network, or the methods of fastci.bayes.approximate"
)


class _Smaller(NamedTuple):
    """What is known of a smaller tree. It is built only once some call can repay that."""

    build_seconds: float
    entries: int = 0  # These two counts include the zeros.
    sliced: int = 0
    engine: Engine | None = None
    select: Callable[[tuple[int, ...]], Selection] | None = None
    nbytes: int = 0


class Targets:
    """Some variables, by their numbers, and the rows of their answers."""

    def __init__(self, chooser: "Chooser", numbers: list[int], height: int) -> None:
        self._chooser, self.numbers, self.height = chooser, numbers, height

    @functools.cached_property
    def selection(self) -> Selection:
        """Their selection in the whole tree."""
        return self._chooser.whole.select(self.numbers)


class Chooser:
    """Holds the whole tree, and the smaller ones last used, within `max_bytes`.

    Where no table has a zero, the plan tells the whole tree's size. If eliminations may then answer all
    calls, it is built only when first needed.

    Attributes
    ----------
    has_slow_cases
        Whether a single case can take so long that `answer` may find a quicker way.
    """

    def __init__(self, net: Model, max_bytes: int) -> None:
        self._net, self._factors, self._max_bytes = net, (factors := factors_of(net)), max_bytes
        self._whole: Builder | Engine = (builder := checked_builder(factors, max_bytes, _REMEDY))
        self._sizes, self._entries = np.array(factors.sizes, np.int64), builder.counts()[1]
        self._sliceable, self._log_least = np.array(factors.sliceable()), factors.log_least()
        self._look_seconds = LOOK_SECONDS + LOOK_SECONDS_PER_VARIABLE * len(self._sizes)
        self._case_seconds = CASE_SECONDS + CASE_SECONDS_PER_VARIABLE * len(self._sizes)
        self._case_bytes = max(8, (max_bytes - builder.most_bytes()) * 3 // 4)  # For eliminations.
        self._kept: dict[bytes, _Smaller] = {}  # Replaced and never changed, so that threads need no lock.
        self._building = threading.Lock()
        self._pass_seconds = builder.visits() * VISIT_SECONDS  # Of one case through the whole tree.
        if not self._most_entries(2 * self._pass_seconds) or not all(t.values.all() for t in factors.tables):
            program = self.whole.program
            self._pass_seconds = (len(program.weights) + program.cells) * VISIT_SECONDS
        self.has_slow_cases = self._most_entries(2 * self._pass_seconds) > 0

    @property
    def whole(self) -> Engine:
        """The engine of the whole network."""
        if isinstance(self._whole, Builder):
            with self._building:
                if isinstance(self._whole, Builder):
                    program = self._whole.run()
                    spare = self._max_bytes - program.nbytes - 8 * WIDE.floats * floats_of_a_case(program)
                    # For the smaller trees. One being built takes as much again, from the room for buffers.
                    self._budget = max(0, spare // 4)
                    self._whole = Engine(program, self._log_least, self._max_bytes - self._budget)
        return self._whole

    def answer(self, cases: Cases, targets: Targets, likelihoods: Likelihoods) -> Floats:
        """Return the answers, with a column for each case, by the quickest way on the host."""

        def job() -> Job:
            return Job(self.whole, cases, targets.selection, likelihoods)

        rows, seconds = len(cases.cells), 2 * self._pass_seconds
        best = self.choose(*job()[1:]) if rows >= FEWEST_IN_LANES else None
        if best is not None and self.has_slow_cases:
            seconds = self._visit_seconds(rows) * _visits(best) / rows
        if not self.has_slow_cases or not (entries := self._most_entries(seconds)):
            return (best or job()).answer()
        from fastci.bayes._tree.casewise import Eliminations

        check_answers(targets.height, rows)
        call = Eliminations(self._net, cases, targets.numbers, likelihoods, entries, self._case_bytes)
        out, left = call.run(seconds)
        if len(left) == rows:
            return (best or self.choose(*job()[1:])).answer()
        if len(left):
            out[:, left] = (best.take(left) if best else self.choose(*job().take(left)[1:])).answer()
        return out

    def explain(self, evidence: Evidence, likelihoods: Uncertain, unknown: Unknown) -> Assignment | None:
        """Return all variables' most probable states by an elimination, if that is quicker than the tree."""
        if entries := self._most_entries(self._pass_seconds):
            from fastci.bayes._elimination import most_probable

            with contextlib.suppress(LimitError):
                return most_probable(
                    self._net, None, evidence, likelihoods, unknown, self._case_bytes, most_entries=entries
                )
        return None

    def _most_entries(self, seconds: float) -> float:
        """Return the size of an elimination that takes so long, or 0 if none is worth trying."""
        is_slow = seconds > LEAST_GAIN * self._case_seconds
        return (seconds - self._case_seconds) / CASE_ENTRY_SECONDS if is_slow else 0

    def choose(self, cases: Cases, selection: Selection, likelihoods: Likelihoods, speed: float = 1) -> Job:
        """Return the cheapest way to answer the host's cases on a device `speed` times as fast as a core."""
        job, rows = Job(self.whole, cases, selection, likelihoods), len(cases.cells)
        visit_seconds = self._visit_seconds(rows) / speed
        if (seconds := visit_seconds * _visits(job)) < self._look_seconds:
            return job
        for surveyed in sorted({min(rows, FIRST_ROWS), rows}):
            counts = observed_counts(cases, self._sizes, surveyed)
            recurs = rows >= FEWEST_IN_LANES and not (counts % surveyed).any()
            kept, observed = self._needs(job, counts > 0, counts == surveyed)
            tables = kept.sum() if self._factors.is_bayesian else max(len(self._factors.tables), len(kept))
            if (kept.all() and not observed.any()) or TABLE_SECONDS * tables > _worth(seconds, recurs):
                return job

        def repays(smaller: _Smaller) -> bool:
            """Guess that it has the same share of zeros as the whole tree, and of steps to the targets."""
            visits = smaller.entries / self._entries * int(selection.work[-1])
            visits += COPY_VISITS * (smaller.sliced + selection.height)
            return smaller.build_seconds < _worth(seconds - visit_seconds * visits, recurs)

        key, variables = kept.tobytes() + observed.tobytes(), kept.nonzero()[0]
        smaller = self._kept.get(key)
        if smaller is None or (smaller.engine is None and repays(smaller)):
            smaller = self._plan(self._factors.restricted(variables.tolist(), observed.tolist()), repays)
        self._keep(key, smaller)
        if smaller.engine is None or smaller.select is None or not repays(smaller):
            return job
        other = Job(
            smaller.engine,
            cases._replace(columns=cases.columns[variables]),
            smaller.select(tuple(variables.searchsorted(selection.targets).tolist())),
            likelihoods._replace(variables=variables.searchsorted(likelihoods.variables)),
        )
        return min(job, other, key=_visits)

    def _visit_seconds(self, rows: int) -> float:
        if rows < FEWEST_IN_LANES:
            return rows * VISIT_SECONDS
        is_cached = self.whole.case_floats < CACHED_CELLS
        return round_up(rows, LANES) * VISIT_SECONDS_IN_LANES / (2 if is_cached else 1)

    def _needs(self, job: Job, ever: Array, always: Array) -> tuple[Array, Array]:
        """Return which variables are needed, and which can pick slices, by when they are observed."""
        observed, kept = always & self._sliceable, ever | (not self._factors.is_bayesian)
        observed[job.likelihoods.variables] = False
        kept[job.likelihoods.variables] = kept[job.selection.targets] = True
        if not kept.all():
            needed: Any = kept.nonzero()[0].tolist()
            kept[np.fromiter(ancestry(self._families, needed), np.int64)] = True
        return kept, observed

    @functools.cached_property
    def _families(self) -> dict[Any, Any]:
        return {variable: table.axes for variable, table in enumerate(self._factors.tables)}

    def _plan(self, factors: Factors, repays: Callable[[_Smaller], bool]) -> _Smaller:
        order = elimination_order(
            factors.scopes(), factors.sizes, most_tests=TESTS_PER_VARIABLE * len(factors.sizes)
        )
        if order is None or sum(each.values.size for each in factors.slices) > MAX_SLICED:
            return _Smaller(math.inf)
        builder = Builder(factors, order)
        if builder.most_bytes() > self._budget or builder.largest_link() > MAX_CELLS:
            return _Smaller(math.inf)
        steps, entries = builder.counts()
        sliced = sum(math.prod(each.values.shape[len(each.observed) :]) for each in factors.slices)
        smaller = _Smaller(STEP_SECONDS * steps + ENTRY_SECONDS * entries, entries, sliced)
        if not repays(smaller):
            return smaller
        program = builder.run()
        engine = Engine(program, self._log_least, program.nbytes + 8 * self.whole.room)
        return smaller._replace(
            engine=engine,
            select=functools.lru_cache(KEPT_SELECTIONS)(engine.select),
            nbytes=program.nbytes,
        )

    def _keep(self, key: bytes, smaller: _Smaller) -> None:
        """Put the tree first, and drop the last ones past the limits. A racing thread's tree may be lost."""
        kept, total = {key: smaller}, smaller.nbytes
        for other, each in self._kept.items():
            if other != key and len(kept) < KEPT_TREES and (total := total + each.nbytes) <= self._budget:
                kept[other] = each
        self._kept = kept


def _worth(saved_seconds: float, recurs: bool) -> float:
    """Return how long building may take, if each call saves so much."""
    return saved_seconds + min(LATER_CALLS * saved_seconds, MOST_CREDIT_SECONDS) if recurs else saved_seconds


def _visits(job: Job) -> int:
    return int(job.selection.work[-1]) + COPY_VISITS * (job.engine.sliced_cells + job.selection.height)
