"""A product of tables, given evidence, as a Bayesian network.

Eliminating a variable splits the product of its bucket into a message and the variable's probabilities given
the bucket's other variables. Those conditionals are the new tables. All products are sums of logarithms.
"""

import functools
import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from fastci._core.errors import LimitError
from fastci._core.memory import as_max_bytes, check_memory
from fastci._core.typing import Floats
from fastci.bayes._assignment import impossible
from fastci.bayes._axes import condition_first, spread
from fastci.bayes._evidence import is_lenient
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._names import MAX_PARENTS, ancestry
from fastci.bayes._network import BayesNet
from fastci.bayes._triangulation import elimination_order

Factor: TypeAlias = tuple[tuple[str, ...], Floats]
Cliques: TypeAlias = dict[str, set[str]]  # In the order of elimination, the neighbors of each as it goes.

# Arcs keep their directions unless that takes this many times the entries of a free order, and is not small.
TOLERATED_GROWTH, SMALL_ENTRIES = 4, 2**14
SAME_PROBABILITY = 1e-13  # A new arc whose parent changes no probability by this share is left out.
NO_DISTRIBUTION = "the network is no distribution, as the product of its factors is 0 everywhere"
_WHAT = "the tree of cliques"
_REMEDY = "use a network with fewer arcs or states, or fastci.bayes.approximate"


def as_bayes_net(
    net: Model,
    evidence: Evidence = None,
    likelihoods: Likelihoods = None,
    *,
    unknown: Unknown = "raise",
    max_bytes: int | None = None,
) -> BayesNet:
    """Return a network over the same variables whose joint is the posterior of `net`.

    An observed variable has no parents, and all its mass on its state. In a `BayesNet`, a variable that no
    evidence lies at or below keeps its parents and its table.
    """
    codebook, lenient = net._codebook, is_lenient(unknown)
    codes = codebook.encode(evidence, lenient)[0].tolist()
    observed = {name: code for name, code in zip(net.variables, codes) if code >= 0}
    vectors = codebook.encode_likelihoods(likelihoods)
    logs: list[Factor] = [((net.variables[number],), logarithm(values)) for number, values in vectors.items()]
    if (posterior := reweighted(net, logs, observed, max_bytes)) is not None:
        return posterior
    if not observed and not logs:
        raise ValueError(NO_DISTRIBUTION)
    raise impossible(evidence, likelihoods)


def logarithm(values: Floats) -> Floats:
    """Return natural logarithms, with -inf for 0 and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def reweighted(
    net: Model, logs: Iterable[Factor], observed: Mapping[str, int], max_bytes: int | None = None
) -> BayesNet | None:
    """Return `net` times the factors whose logarithms are `logs`, given the codes `observed`.

    Return None if that product is 0 everywhere.
    """
    _, conditionals = decompose(net, [_without_flat_axes(factor) for factor in logs], observed, max_bytes)
    if conditionals is None:
        return None
    for name, states in net.states.items():
        if name in observed or (len(states) == 1 and not isinstance(net, BayesNet)):
            conditionals[name] = (), 1.0 * (np.arange(len(states)) == observed.get(name, 0))
    if isinstance(net, BayesNet):
        if not conditionals:
            return net
        conditionals = {name: (net.parents[name], table) for name, table in net.tables.items()} | conditionals
    parents = {name: given for name, (given, _) in conditionals.items()}
    return BayesNet._of(net.states, parents, {name: table for name, (_, table) in conditionals.items()})


def decompose(
    net: Model, logs: Iterable[Factor], observed: Mapping[str, int], max_bytes: int | None = None
) -> tuple[Cliques, dict[str, Factor] | None]:
    """Return the cliques of `reweighted`'s product, and their variables' parents and tables, or None.

    Left out are the variables that are observed or have one state, and those whose tables stay as they are.
    """
    limit = as_max_bytes(max_bytes)
    sizes = {name: len(states) for name, states in net.states.items()}
    fixed = {name: 0 for name, size in sizes.items() if size == 1} | dict(observed)
    factors = [_sliced(factor, fixed) for factor in logs]
    parents: Mapping[str, tuple[str, ...]] = {}
    if isinstance(net, BayesNet):
        parents, seen = net.parents, [name for name in observed if sizes[name] > 1]
        reached = [name for axes, _ in factors for name in axes] + [p for name in seen for p in parents[name]]
        above = ancestry({name: given for name, given in parents.items() if name not in fixed}, reached)
        changed = [name for name in parents if name in above and name not in fixed]
        own = [((*parents[name], name), net.tables[name]) for name in (*changed, *seen)]
    else:
        changed, own = [name for name in sizes if name not in fixed], list(net._factors())
    factors += [(axes, logarithm(values)) for axes, values in (_sliced(factor, fixed) for factor in own)]
    cliques = _choose_cliques([axes for axes, _ in factors], changed, parents, sizes)
    entries = _entries(cliques, sizes)
    # The caller copies each table, and the largest has several arrays of its size in between.
    check_memory(8 * (3 * sum(entries) + 3 * max(entries)), _WHAT, f"raise max_bytes, or {_REMEDY}", limit)
    return cliques, _eliminate(factors, list(cliques), parents, sizes)


def _sliced(factor: Factor, fixed: Mapping[str, int]) -> Factor:
    axes, values = factor
    index = tuple(fixed.get(name, slice(None)) for name in axes)
    return tuple(name for name in axes if name not in fixed), values[(*index, ...)]


def _without_flat_axes(factor: Factor) -> Factor:
    axes, values = factor
    flat = {name: 0 for axis, name in enumerate(axes) if (values == values.take([0], axis)).all()}
    return _sliced(factor, flat)


def _choose_cliques(
    scopes: list[tuple[str, ...]],
    names: list[str],
    parents: Mapping[str, tuple[str, ...]],
    sizes: Mapping[str, int],
) -> Cliques:
    upward = _upward_cliques(_neighbors(scopes, names), parents, sizes) if parents or not names else None
    entries = math.inf if upward is None else sum(_entries(upward, sizes))
    if upward is not None and entries <= SMALL_ENTRIES + sum(
        math.prod(map(sizes.__getitem__, s)) for s in scopes
    ):
        return upward
    numbers = {name: number for number, name in enumerate(names)}
    order = elimination_order(
        [[numbers[name] for name in scope] for scope in scopes], [sizes[n] for n in names]
    )
    if order is None:
        raise LimitError(f"{_WHAT} needs more than an exabyte, above any max_bytes; {_REMEDY}")
    graph = _neighbors(scopes, names)
    free = {names[number]: _remove(graph, names[number]) for number in order}
    return free if upward is None or entries > TOLERATED_GROWTH * sum(_entries(free, sizes)) else upward


def _neighbors(scopes: list[tuple[str, ...]], names: list[str]) -> dict[str, set[str]]:
    graph: dict[str, set[str]] = {name: set() for name in names}
    for scope in scopes:
        for name in scope:
            graph[name].update(other for other in scope if other != name)
    return graph


def _remove(graph: dict[str, set[str]], name: str) -> set[str]:
    near = graph.pop(name)
    for other in near:
        graph[other] |= near
        graph[other] -= {name, other}
    return near


def _entries(cliques: Cliques, sizes: Mapping[str, int]) -> list[int]:
    return [sizes[name] * math.prod(map(sizes.__getitem__, near)) for name, near in cliques.items()] or [0]


def _upward_cliques(
    graph: dict[str, set[str]], parents: Mapping[str, tuple[str, ...]], sizes: Mapping[str, int]
) -> Cliques | None:
    """Eliminate children before their parents, the smallest clique first. Return None if it is hopeless."""

    def cost(name: str) -> float:
        return math.inf if len(graph[name]) > MAX_PARENTS else math.prod(map(sizes.__getitem__, graph[name]))

    places = {name: -place for place, name in enumerate(graph)}  # Of equals, the later becomes the child.
    children = Counter(parent for name in graph for parent in parents[name])
    ready = sorted((cost(name), places[name], name) for name in graph if not children[name])
    cliques = {}
    while ready:
        known, place, name = heapq.heappop(ready)
        if (now := cost(name)) > known:
            heapq.heappush(ready, (now, place, name))
        elif now == math.inf:
            return None
        else:
            cliques[name] = _remove(graph, name)
            for parent in parents[name]:
                children[parent] -= 1
                if parent in graph and not children[parent]:
                    heapq.heappush(ready, (cost(parent), places[parent], parent))
    return cliques


@np.errstate(under="ignore")
def _eliminate(
    factors: list[Factor], order: list[str], parents: Mapping[str, tuple[str, ...]], sizes: Mapping[str, int]
) -> dict[str, Factor] | None:
    """Return the parents and the table of each variable of `order`, or None if the product is 0."""
    ranks, places = ({name: k for k, name in enumerate(names)} for names in (order, sizes))
    buckets: list[list[Factor]] = [[] for _ in range(len(order) + 1)]

    def put(factor: Factor) -> None:
        buckets[min(map(ranks.__getitem__, factor[0]), default=-1)].append(factor)

    for factor in factors:
        put(factor)
    conditionals = {}
    for name, bucket in zip(order, buckets):
        scope = {other for axes, _ in bucket for other in axes} - {name}
        old = tuple(parent for parent in parents.get(name, ()) if parent in scope)
        given = (*old, *sorted(scope.difference(old), key=places.__getitem__))
        table, message = _split(bucket, (name, *given), sizes)
        bucket.clear()
        if (most := message.max()) == -np.inf:
            return None
        put(_without_flat_axes((given, message - most)))
        conditionals[name] = _without_idle_parents(given, len(old), table)
    return conditionals if all(values > -np.inf for _, values in buckets[-1]) else None


def _split(bucket: list[Factor], axes: tuple[str, ...], sizes: Mapping[str, int]) -> tuple[Floats, Floats]:
    """Return the first axis given the others, with 0 where they are impossible, and the log of its sum."""
    table = np.zeros([sizes[name] for name in axes])
    for own, values in bucket:
        table += spread(values, own, axes)
    return condition_first(table)


def _without_idle_parents(given: tuple[str, ...], old: int, table: Floats) -> Factor:
    """Drop each parent after the first `old` that makes no difference, and put the child's axis last."""
    for place in range(len(given) - 1, old - 1, -1):
        slices = np.moveaxis(table, place + 1, 0)
        most = functools.reduce(np.maximum, slices)
        if all(((part >= most * (1 - SAME_PROBABILITY)) | ~part.any(axis=0)).all() for part in slices):
            given, table = given[:place] + given[place + 1 :], most
    table = np.where(table.any(axis=0), table, 1.0)
    table /= table.sum(axis=0)
    return given, np.moveaxis(table, 0, -1)
