"""Algorithms that hold others: laying the inner runs out in the outer one's arrays, and storing them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastci._core.checks import MAX_INT
from fastci._core.memory import CACHE_LINE, aligned_zeros, check_memory, round_up
from fastci._core.typing import Array, Ints
from fastci.evolution._algorithm import Algorithm, Counts, Members, Memory, Plan
from fastci.evolution._kernels import nest, state
from fastci.evolution._kernels.state import Run
from fastci.evolution._operators import Bound
from fastci.evolution._spaces import Space, check_pool

_LINE = CACHE_LINE // 8


def check_inner(algorithm: object, name: str) -> None:
    if not isinstance(algorithm, Algorithm):
        raise TypeError(f"{name} must be an instance such as GA(), got {algorithm!r}")
    if algorithm._pareto:
        raise ValueError(f"{name} must be for one objective, which {type(algorithm).__name__} is not")


class NestedPlan(Plan):
    inner: list[Plan]  # For each slot. Slots of one algorithm share a plan, whose arrays no run uses.


def nested_plan(own: Plan, inner: list[Plan], space: Space, before: int) -> NestedPlan:
    """Give each of `inner` a slot. Of the outer algorithm's own rows, so many lie `before` the slots' rows.

    Its own reals and operators come first, and `nest.OWN` says where its integers are.
    """
    rows = own.rows + sum(plan.rows for plan in inner) + len(inner)
    check_pool(space, rows, own.first)
    words = sum(plan.reals.size + plan.integers.size for plan in inner)
    check_memory(8 * (words + rows * space._width), f"{len(inner)} runs in one", "use fewer or smaller ones")
    table = np.zeros((len(inner), nest.COLUMNS), np.int64)
    own_start = nest.TABLE + table.size + len(inner) * nest.STATUS_WORDS
    starts = {nest.ROWS: before, nest.REALS: len(own.reals), nest.INTEGERS: own_start + len(own.integers)}
    operators, places = [*own.operators], {}
    for row, plan in zip(table, inner):
        for column, length in zip(starts, (plan.rows, len(plan.reals), len(plan.integers))):
            start = starts[column] if column == nest.ROWS else round_up(starts[column], _LINE)
            row[column], row[column + 1] = start, start + length
            starts[column] = start + length
        if id(plan) not in places:
            places[id(plan)] = len(operators) + 1, len(operators) + 1 + len(plan.operators)
            operators += [Bound(plan.step, state.STEP), *plan.operators]
        row[nest.OPERATORS :] = *places[id(plan)], plan.first, plan.first, plan.first
    reals, integers = aligned_zeros(starts[nest.REALS]), aligned_zeros(starts[nest.INTEGERS], np.int64)
    reals[: len(own.reals)], integers[own_start:][: len(own.integers)] = own.reals, own.integers
    integers[: nest.TABLE + table.size] = np.append([len(inner), own_start], table)
    for row, plan in zip(table, inner):
        reals[_part(row, nest.REALS)], integers[_part(row, nest.INTEGERS)] = plan.reals, plan.integers
    own = own._replace(rows=rows, operators=(*operators,), reals=reals, integers=integers)
    whole = NestedPlan(*own)
    whole.inner = inner
    return whole


def _part(row: Ints, column: int) -> slice:
    return slice(row[column], row[column + 1])


class Nest:
    """Views of the inner runs, as `_kernels.nest` has them. `algorithms` has one for each slot."""

    def __init__(self, run: Run, algorithms: Sequence[Algorithm]) -> None:
        self._run, self._algorithms, slots = run, algorithms, len(algorithms)
        self.own: Ints = run.integers[run.integers[nest.OWN] :]
        self.table: Ints = run.integers[nest.TABLE :][: slots * nest.COLUMNS].reshape(slots, -1)
        words = run.integers[nest.TABLE + self.table.size :][: slots * nest.STATUS_WORDS]
        self.statuses: Array = words.view(state.STATUS)

    def inner(self, slot: int) -> Run:
        run, row = self._run, self.table[slot]
        rows, operators = _part(row, nest.ROWS), _part(row, nest.OPERATORS)
        return run._replace(
            status=self.statuses[slot],
            best=run.genes[slot - len(self.table)],
            history=run.history[:0],
            reals=run.reals[_part(row, nest.REALS)],
            integers=run.integers[_part(row, nest.INTEGERS)],
            **{name: getattr(run, name)[rows] for name in ("genes", "values", "violations", "objectives")},
            **{name: getattr(run, name)[operators] for name in ("addresses", "settings")},
        )

    def begin(self, slot: int, space: Space, start: Array, given: int) -> None:
        """Start a run from the first rows of `start`, so many of them `given`, and write its changes back."""
        inner, first, outer = self.inner(slot), self.table[slot, nest.FIRST], self._run.status
        inner.status["seed"] = (int(outer["seed"]) * nest.SEED_FACTOR + slot + 1) & nest.SEED_MASK
        inner.status["sign"], inner.status["candidates_stop"] = outer["sign"], first
        inner.genes[:first], inner.genes[first:], inner.best[:] = start[:first], start[0], start[0]
        self._algorithms[slot]._begin(inner, space, min(max(given, 0), first))
        start[:first] = inner.genes[:first]

    def memory(self, generation: int, names: Sequence[str]) -> Memory:
        """Return what the runs know after so many of their generations, each under its name."""
        self.statuses["generation"] = generation
        memory: Memory = {}
        for slot, (name, algorithm) in enumerate(zip(names, self._algorithms)):
            memory |= {f"{name}: {key}": kept for key, kept in algorithm._memory(self.inner(slot)).items()}
        if generation == 0:
            return memory
        most = int((self.table[:, nest.ROWS + 1] - self.table[:, nest.ROWS]).max())
        return memory | {
            "sizes of populations and candidates": Counts(self.table[:, nest.MEMBERS :], 1, most),
            # Within an island that a contest has copied, the latest draws may still be the original's.
            "seeds": Counts(self.statuses["seed"], 0, nest.SEED_MASK),
            "evaluations": Counts(self.statuses["evaluations"], 0, MAX_INT),
            "verdicts": Counts(self.statuses["verdict"], state.RUNNING, state.ILL_CONDITIONED),
            "best points": Members(self._run.genes[-len(self.table) :]),
            "best values": self.statuses["best_value"],
            "best violations": self.statuses["best_violation"],
        }

    def revive(self, slot: int, plan: Any, source: int) -> Run:
        """Make a run ready for its stored candidates. Its population starts at the outer row `source`."""
        run, inner, (members, born) = self._run, self.inner(slot), self.table[slot, nest.MEMBERS :].tolist()
        status = inner.status
        if state.RUNNING < status["verdict"] < state.CONVERGED:
            raise ValueError(f"{status['verdict']} is no verdict")
        if max(members, born) > len(inner.genes):
            raise ValueError(f"an inner run has at most {len(inner.genes)} rows, got {max(members, born)}")
        for name in ("genes", "values", "violations"):
            getattr(inner, name)[:members] = getattr(run, name)[source : source + members]
        status["population_stop"] = members
        if status["verdict"] != state.RUNNING:  # It takes no more steps.
            status["candidates_stop"] = born
            return inner
        own = plan.inner[slot]._replace(reals=inner.reals, integers=inner.integers)
        if isinstance(plan.inner[slot], NestedPlan):
            (own := NestedPlan(*own)).inner = plan.inner[slot].inner
        self._algorithms[slot]._revive(inner, own, born)
        status["verdict"] = state.RUNNING
        for name, count in ("population", members), ("candidates", born):
            start, stop = status[f"{name}_start"], status[f"{name}_stop"]
            if stop - start != count or not 0 <= start < stop <= len(inner.genes):
                raise ValueError(f"the {name} of an inner run must have {stop - start} rows, got {count}")
        return inner
