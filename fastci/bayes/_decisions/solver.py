"""From a decision graph to the order in which its variables go, and back to tables with names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import as_max_bytes
from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.bayes._assignment import impossible
from fastci.bayes._decisions.buckets import REMEDY, Axes, Buckets
from fastci.bayes._decisions.network import DecisionNet, Strategy
from fastci.bayes._decisions.solution import Solution
from fastci.bayes._decisions.strategies import under
from fastci.bayes._model import Evidence
from fastci.bayes._names import ancestry
from fastci.bayes._table import Table
from fastci.bayes._triangulation import elimination_order

Factor = tuple[tuple[str, ...], Floats]


def solve(net: DecisionNet, evidence: Evidence, max_bytes: int | None) -> Solution:
    problem = _open_problem(net, evidence, max_bytes)
    value, policies = problem.run(), problem.policies
    for name in problem.settled.keys() & net.decisions:
        options = np.arange(len(net.states[name]))
        policies[name] = Table._of(net._axes(name), (options == problem.settled[name]).astype(float))
    return Solution(value, {name: policies[name] for name in net.decisions})


def option_utilities(net: DecisionNet, decision: str, evidence: Evidence, max_bytes: int | None) -> Table:
    if not isinstance(decision, str) or decision not in net.decisions:
        raise ValueError(f"{decision!r} is none of the decisions {list(net.decisions)!r:.200}")
    if decision in _observed(net, evidence):
        raise ValueError(f"evidence fixes {decision!r}, so it has no options to compare")
    problem = _open_problem(net, evidence, max_bytes, decision)
    problem.run(decision)
    return problem.options[decision]


def expected_utility(
    net: DecisionNet, strategy: Strategy, evidence: Evidence, max_bytes: int | None
) -> float:
    chances = dict(zip(net.variables, under(net, strategy)._factors()))
    return _Problem(net, chances, _observed(net, evidence), [], max_bytes).run()


def _observed(net: DecisionNet, evidence: Evidence) -> dict[str, int]:
    codes = net._codebook.encode(evidence, None)[0].tolist()
    return {name: code for name, code in zip(net.variables, codes) if code >= 0}


def _open_problem(
    net: DecisionNet, evidence: Evidence, max_bytes: int | None, asked: str | None = None
) -> "_Problem":
    """Return the problem whose decisions are free, but for those that are fixed or have a single option."""
    chances = {name: ((*net.parents[name], name), table) for name, table in net.tables.items()}
    observed = _observed(net, evidence)
    free = {name for name in net.decisions if name not in observed and len(net.states[name]) > 1}
    free.update([asked] if asked is not None else [])
    causes = [
        name
        for name in ancestry({name: net.parents[name] for name in chances}, observed) & free
        if len(net.states[name]) > 1
    ]
    if causes:
        raise ValueError(
            f"evidence has a chance node that the decision {min(causes)!r} influences; fix that decision too"
        )
    stages = []
    for seen, decision in zip(net.observations, net.decisions):
        stages += [list(seen), [decision] if decision in free else []]
    return _Problem(net, chances, observed, stages, max_bytes)


class _Problem:
    """Tables in their buckets. `stages` are the groups of variables in the order in which they get known."""

    def __init__(
        self,
        net: DecisionNet,
        chances: Mapping[str, Factor],
        observed: dict[str, int],
        stages: list[list[str]],
        max_bytes: int | None,
    ) -> None:
        limit = as_max_bytes(max_bytes)
        times = {name: time for time, stage in enumerate(stages) for name in stage}
        self._net, self._free = net, times.keys() - chances.keys()
        single = [name for name, states in net.states.items() if len(states) == 1 and name not in self._free]
        self._evidence = {name: net.states[name][code] for name, code in observed.items()}
        self.settled = dict.fromkeys(single, 0) | observed
        paid = [parent for name in net.utilities for parent in net.parents[name]]
        needed = ancestry({name: axes for name, (axes, _) in chances.items()}, [*paid, *observed, *times])
        tables = {name: self._reduce(*factor) for name, factor in chances.items() if name in needed}
        terms = [self._reduce(net.parents[name], values) for name, values in net.utilities.items()]

        names = [name for name in net.variables if name in needed and name not in self.settled]
        numbers, sizes = {name: n for n, name in enumerate(names)}, [len(net.states[name]) for name in names]
        scopes = [[numbers[name] for name in axes] for axes, _ in (*tables.values(), *terms)]
        turns = [len(stages) - times.get(name, len(stages)) for name in names]
        if (order := elimination_order(scopes, sizes, turns)) is None:
            raise LimitError(f"solving the decision graph needs more than an exabyte; {REMEDY}")
        self._order = [names[number] for number in order]
        self._ranks = {name: rank for rank, name in enumerate(self._order)}
        self._buckets = Buckets([sizes[number] for number in order], limit)
        for factor in tables.values():
            self._buckets.add_chance(*self._by_rank(*factor))
        for factor in terms:
            self._buckets.add_utility(*self._by_rank(*factor))
        self.policies: dict[str, Table] = {}
        self.options: dict[str, Table] = {}

    def run(self, asked: str | None = None) -> float:
        """Return the expected utility. Fill `policies`, and `options` for the decision `asked`."""
        with Progress("decisions", len(self._order)) as progress, np.errstate(all="ignore"):
            for rank, name in enumerate(self._order):
                if name == asked:
                    self.options[name] = self._named(
                        *self._buckets.utility((rank,), "give the past as evidence")
                    )
                if name in self._free:
                    self.policies[name] = self._named(*self._buckets.max_out(rank))
                else:
                    self._buckets.sum_out(rank)
                progress.reach(rank + 1)
            value = float(self._buckets.utility()[1])
        if self._buckets.impossible:
            raise impossible(self._evidence)
        return value

    def _named(self, axes: Axes, values: Floats) -> Table:
        """Return the table with its variables in their order in time."""
        names = [self._order[rank] for rank in reversed(axes)]
        return Table._of(self._net._axes(*names), np.ascontiguousarray(values.T))

    def _reduce(self, axes: tuple[str, ...], values: Floats) -> Factor:
        part: Any = tuple(self.settled.get(name, slice(None)) for name in axes)
        return tuple(name for name in axes if name not in self.settled), values[(*part, ...)]

    def _by_rank(self, axes: tuple[str, ...], values: Floats) -> tuple[Axes, Floats]:
        ranks = [self._ranks[name] for name in axes]
        return tuple(sorted(ranks)), values.transpose(sorted(range(len(ranks)), key=ranks.__getitem__))
