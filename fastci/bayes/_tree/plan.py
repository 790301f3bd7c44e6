"""Laying a junction tree out as steps, each of which multiplies a few messages and sums variables out.

Each eliminated variable has a clique. Multiplying all that arrives there at once would cost its entries
times its neighbors, so small factors are first joined among themselves, and a variable is summed out as soon
as one factor alone has it. Evidence on a variable is one more message, which enters at its smallest clique.
"""

import bisect
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fastci._core.typing import Floats
from fastci.bayes._tree.layout import MAX_INPUTS, PIECE

MOST_REACH = 650.0  # Tables are multiplied ahead of time only while that cannot underflow or overflow.
PARTNERS = 64  # How many factors are tried for each, so that a hub takes linear time.

Scope = frozenset[int]


class Table(NamedTuple):
    """Numbers, none of them negative, with an axis for each variable of `axes`."""

    axes: tuple[int, ...]
    values: Floats
    reach: float  # How far from 0 the logarithm of a positive value can be.


class Slices(NamedTuple):
    """Numbers from 0 to 1, with the axes `observed`, which each case fixes, and then `axes`."""

    observed: tuple[int, ...]
    axes: tuple[int, ...]
    values: Floats


class Step(NamedTuple):
    """The product of tables and of the messages `inputs`, summed over the variables `summed`."""

    tables: tuple[Table, ...]
    inputs: tuple[int, ...]
    summed: tuple[int, ...]


@dataclass
class Plan:
    """Steps, each after those whose messages it takes. The last gives the probability of the evidence.

    The messages are the evidence on each variable, then `slices`, and then the result of each step. Each is
    the input of exactly one step, but for the last, and for the evidence on variables that pick slices.
    """

    sizes: Sequence[int]
    slices: Sequence[Slices]
    axes: list[tuple[int, ...]]  # Of each message.
    steps: list[Step]

    def size(self, variables: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, variables))


class _Product(NamedTuple):
    """Factors that have yet to be multiplied."""

    scope: Scope
    size: int
    tables: tuple[Table, ...] = ()
    inputs: tuple[int, ...] = ()
    reach: float = 0.0


def make_plan(
    tables: Sequence[Table], slices: Sequence[Slices], sizes: Sequence[int], order: Sequence[int]
) -> Plan:
    """Return the steps that eliminate the variables in `order`.

    No table has an axis of length 1, and every variable with more states is in one.
    """
    return _Planner(slices, sizes, order).run(tables)


class _Planner:
    def __init__(self, slices: Sequence[Slices], sizes: Sequence[int], order: Sequence[int]) -> None:
        self._order = order
        self._rank = {variable: rank for rank, variable in enumerate(order)}
        evidence: list[tuple[int, ...]] = [(v,) if size > 1 else () for v, size in enumerate(sizes)]
        self._plan = Plan(sizes, slices, evidence + [each.axes for each in slices], [])
        self._holders: Counter[int] = Counter()  # How many products have each variable.

    def run(self, tables: Sequence[Table]) -> Plan:
        slices, leaves = self._plan.slices, len(self._plan.axes)
        parents, homes = self._cliques([*(table.axes for table in tables), *(each.axes for each in slices)])
        pools: list[list[_Product]] = [[] for _ in range(len(self._order) + 1)]
        for table in tables:
            scope = frozenset(table.axes)
            product = _Product(scope, self._plan.size(scope), (table,), (), table.reach)
            pools[self._first(scope)].append(product)
        for message, each in enumerate(slices, len(homes)):
            pools[self._first(each.axes)].append(self._message(message))
        observed = {variable for each in slices for variable in each.observed}
        for variable, home in enumerate(homes):
            if variable not in observed:
                pools[home].append(self._message(variable))
        self._holders.update(variable for pool in pools for product in pool for variable in product.scope)
        for clique, parent in enumerate(parents):
            if pools[clique]:
                pools[parent].append(self._multiply_all(pools[clique]))
        last = self._multiply_all(pools[-1])
        if not _is_message(last) or last.inputs[0] < leaves:
            self._emit(last)
        return self._plan

    def _first(self, scope: Iterable[int]) -> int:
        """Return the clique of the first variable to go; for none, the root that joins the graph's parts."""
        return min(map(self._rank.__getitem__, scope), default=len(self._order))

    def _cliques(self, scopes: Iterable[tuple[int, ...]]) -> tuple[list[int], list[int]]:
        """Return each clique's parent, and each variable's smallest clique."""
        cliques: list[set[int]] = [set() for _ in range(len(self._order) + 1)]
        for scope in scopes:
            cliques[self._first(scope)].update(scope)
        parents, smallest = [], [(math.inf, len(self._order))] * len(self._order)
        for rank, (eliminated, clique) in enumerate(zip(self._order, cliques)):
            candidate = self._plan.size(clique), rank
            for variable in clique:
                smallest[variable] = min(smallest[variable], candidate)
            clique.discard(eliminated)
            parents.append(self._first(clique))
            cliques[parents[-1]] |= clique
        return parents, [rank for _, rank in smallest]

    def _multiply_all(self, pool: list[_Product]) -> _Product:
        """Join the smallest product with the partner that keeps it smallest, until one is left."""
        pool.sort(key=_largest_first)
        while len(pool) > 1:
            small, place = pool.pop(), 0
            if len(pool) > 1:
                places = range(len(pool) - 1, max(len(pool) - PARTNERS, 0) - 1, -1)
                place = min(places, key=lambda i: pool[i].size * self._plan.size(small.scope - pool[i].scope))
            bisect.insort_left(pool, self._multiply(small, pool.pop(place)), key=_largest_first)
        return pool.pop()

    def _multiply(self, first: _Product, second: _Product) -> _Product:
        scope = first.scope | second.scope
        size = self._plan.size(scope)
        for variable in first.scope & second.scope:
            self._holders[variable] -= 1
        first, second = self._simplest(first, size), self._simplest(second, size)
        if first.size < second.size:
            first, second = second, first
        while (
            len(first.inputs) + len(second.inputs) > MAX_INPUTS or first.reach + second.reach > MOST_REACH
        ) and not (_is_message(first) and _is_message(second)):
            first, second = (
                (self._emit(first), second) if _is_message(second) else (self._emit(second), first)
            )
        tables, inputs = first.tables + second.tables, first.inputs + second.inputs
        product = _Product(scope, size, tables, inputs, first.reach + second.reach)
        finished = frozenset(variable for variable in scope if self._holders[variable] == 1)
        return self._emit(product, finished) if finished else product

    def _simplest(self, product: _Product, size: int) -> _Product:
        """Work a product out now, if that is cheaper than doing so again in each of `size` entries."""
        return self._emit(product) if len(product.inputs) > 1 and 3 * product.size <= size else product

    def _emit(self, product: _Product, summed: Scope = frozenset()) -> _Product:
        """A cell's sum cannot be cut into pieces, so a long one is left to several steps."""
        now = self._as_axes(summed)
        while len(now) > 1 and self._plan.size(now) > PIECE:
            now = now[1:]
        self._plan.steps.append(Step(product.tables, product.inputs, now))
        self._plan.axes.append(self._as_axes(product.scope.difference(now)))
        message = self._message(len(self._plan.axes) - 1)
        return self._emit(message, later) if (later := summed.difference(now)) else message

    def _as_axes(self, scope: Scope) -> tuple[int, ...]:
        """The variable that goes next is the fastest, so that every step reads its inputs mostly in order."""
        return tuple(sorted(scope, key=self._rank.__getitem__, reverse=True))

    def _message(self, message: int) -> _Product:
        axes = self._plan.axes[message]
        return _Product(frozenset(axes), self._plan.size(axes), (), (message,))


def _largest_first(product: _Product) -> int:
    return -product.size


def _is_message(product: _Product) -> bool:
    return not product.tables and len(product.inputs) == 1
