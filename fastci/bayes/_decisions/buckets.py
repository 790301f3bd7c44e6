"""Summing and maximising variables out of a product of probabilities times a sum of utilities.

Probabilities and utilities are kept apart, and each term of the sum by itself, so that a table has only the
variables that it needs. Variables are numbered in the order in which they go, and axes are in that order.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.bayes._axes import condition_first, spread

Axes = tuple[int, ...]

REMEDY = "raise max_bytes, or let the decisions know less"
TIE = 1e-12  # Options that differ by less than this share of their utility are equally good.
_COPIES = 4  # How many tables of the largest size a step holds at once.


class _Chance(NamedTuple):
    axes: Axes
    values: Floats
    in_logs: bool
    heads: int  # How many of the variables whose tables it is made of are not summed out. With none, it is 1.


class Buckets:
    """Each table waits for the first of its variables to go."""

    def __init__(self, sizes: Sequence[int], max_bytes: int) -> None:
        self._sizes, self._max_bytes = sizes, max_bytes
        self._chances: list[list[_Chance]] = [[] for _ in range(len(sizes) + 1)]
        self._utilities: list[dict[Axes, Floats]] = [{} for _ in range(len(sizes) + 1)]

    @property
    def impossible(self) -> bool:
        """Whether the probabilities multiply to 0. It is known once all variables have gone."""
        return any(each.values == (-math.inf if each.in_logs else 0) for each in self._chances[-1])

    def add_chance(self, axes: Axes, values: Floats, in_logs: bool = False, heads: int = 1) -> None:
        if heads:
            self._chances[axes[0] if axes else -1].append(_Chance(axes, values, in_logs, heads))

    def add_utility(self, axes: Axes, values: Floats) -> None:
        terms = self._utilities[axes[0] if axes else -1]
        terms[axes] = terms[axes] + values if axes in terms else values

    def sum_out(self, variable: int) -> None:
        """Replace each utility by its expectation over a chance variable."""
        chances, terms = self._take(variable)
        axes, shares = self._condition(chances)
        for own, values in terms.items():
            union = self._union([axes, own])
            mean = np.einsum("i...,i...->...", spread(shares, axes, union), spread(values, own, union))
            self.add_utility(union[1:], mean)

    def max_out(self, decision: int) -> tuple[Axes, Floats]:
        """Return the best policy: 1 at the best option, with the decision's axis first."""
        chances, terms = self._take(decision)
        for each in chances:  # All that the decision influences has gone, so the options are all alike here.
            self.add_chance(each.axes[1:], each.values[0], each.in_logs, each.heads)
        axes, values = self._sum([(decision,), *terms], terms.items())
        best = values.max(axis=0)
        self.add_utility(axes[1:], best)
        first = (values >= best - TIE * abs(best)).argmax(axis=0)
        return axes, np.equal.outer(np.arange(len(values)), first).astype(float)

    def utility(self, axes: Axes = (), remedy: str = REMEDY) -> tuple[Axes, Floats]:
        """Return the sum of all utilities that are left, over their variables and `axes`."""
        terms = [term for bucket in self._utilities for term in bucket.items()]
        return self._sum([self._union([axes, *(own for own, _ in terms)], remedy)], terms)

    def _take(self, variable: int) -> tuple[list[_Chance], dict[Axes, Floats]]:
        taken = self._chances[variable], self._utilities[variable]
        self._chances[variable], self._utilities[variable] = [], {}
        return taken

    def _condition(self, chances: list[_Chance]) -> tuple[Axes, Floats]:
        """Pass on the product's sum over its first variable, and return that variable's shares of it."""
        if len(chances) == 1 and chances[0].heads == 1 and not chances[0].in_logs:
            return chances[0].axes, chances[0].values
        terms = ((each.axes, each.values if each.in_logs else np.log(each.values)) for each in chances)
        axes, logs = self._sum([each.axes for each in chances], terms)
        shares, log_sums = condition_first(logs)
        self.add_chance(axes[1:], log_sums, True, sum(each.heads for each in chances) - 1)
        return axes, shares

    def _sum(self, scopes: Iterable[Axes], terms: Iterable[tuple[Axes, Floats]]) -> tuple[Axes, Floats]:
        axes = self._union(scopes)
        total = np.zeros([self._sizes[variable] for variable in axes])
        for own, values in terms:
            total += spread(values, own, axes)
        return axes, total

    def _union(self, scopes: Iterable[Axes], remedy: str = REMEDY) -> Axes:
        axes = tuple(sorted(functools.reduce(set.union, scopes, set[int]())))
        cells = math.prod(self._sizes[variable] for variable in axes)
        check_memory(8 * _COPIES * cells, "solving the decision graph", remedy, self._max_bytes)
        return axes
