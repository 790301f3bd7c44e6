"""Revision: the nearest distribution that has given marginals.

It is the old distribution times one factor for each marginal, which iterative proportional fitting finds.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from fastci._core.checks import as_float, as_int
from fastci.bayes._axes import spread
from fastci.bayes._conditionals import NO_DISTRIBUTION, Factor, decompose, logarithm, reweighted
from fastci.bayes._evidence import Codebook
from fastci.bayes._markov import MarkovNet
from fastci.bayes._model import Model
from fastci.bayes._revision.fitting import fit
from fastci.bayes._revision.targets import Target, as_targets
from fastci.bayes._revision.walk import Clique
from fastci.bayes._table import Table

M = TypeVar("M", bound=Model)

LARGEST_LOG = 700.0  # A factor that would pass it is scaled down.


def revise(net: M, marginals: Any, tol: float, max_iter: int) -> M:
    """Return `net.revise(marginals)`."""
    tol, max_iter = as_float(tol, "tol", 0, 0.25, positive=True), as_int(max_iter, "max_iter", 1)
    if not (targets := _targets_of(marginals, net._codebook)):
        return net
    cliques, homes = _join_tree(net, targets)
    walk = fit(cliques, targets, homes, tol, max_iter)
    logs = [(tuple(target.states), factor) for target, factor in zip(targets, walk.logs) if factor.any()]
    return cast(M, _with_factors(net, logs) if isinstance(net, MarkovNet) else reweighted(net, logs, {}))


def revise_table(table: Table, marginals: Any, tol: float, max_iter: int) -> Table:
    """Return `table.revise(marginals)`."""
    tol, max_iter = as_float(tol, "tol", 0, 0.25, positive=True), as_int(max_iter, "max_iter", 1)
    targets = _targets_of(marginals, Codebook(table.states))
    if table.values.min() < 0:
        raise ValueError(f"a table to revise must not be negative, got {table.values.min():g}")
    joint = table.normalize()
    if not targets:
        return joint
    walk = fit([Clique(joint.variables, joint.values, -1)], targets, [0] * len(targets), tol, max_iter)
    return Table._of(dict(table.states), walk.marginals[0])


def _targets_of(marginals: Any, codebook: Codebook) -> list[Target]:
    """A marginal with one cell asks for nothing."""
    return [target for target in as_targets(marginals, codebook) if target.values.size > 1]


def _join_tree(net: Model, targets: Sequence[Target]) -> tuple[list[Clique], list[int]]:
    """Return a join forest in which each target's variables share a clique, and those cliques."""
    scopes: list[Factor] = [(tuple(target.states), np.zeros(target.values.shape)) for target in targets]
    neighbors, conditionals = decompose(net, scopes, {})
    if conditionals is None:
        raise ValueError(NO_DISTRIBUTION)
    ranks = {name: rank for rank, name in enumerate(neighbors)}
    cliques: dict[int, Clique] = {}
    for name in reversed(neighbors):
        shared = sorted(neighbors[name], key=ranks.__getitem__, reverse=True)
        axes, (given, table) = (*shared, name), conditionals.pop(name)
        values, parent = spread(table, (*given, name), axes), ranks[shared[-1]] if shared else -1
        if shared:
            above = cliques[parent]
            others = tuple(axis for axis, other in enumerate(above.axes) if other not in neighbors[name])
            values = values * above.values.sum(others)[..., None]
        cliques[ranks[name]] = Clique(axes, values, parent)
    homes = [min(ranks[name] for name in target.states if name in ranks) for target in targets]
    return [cliques[rank] for rank in range(len(cliques))], homes


def _with_factors(net: MarkovNet, logs: Sequence[Factor]) -> MarkovNet:
    """Multiply each new factor into the first that has all its variables, or else add it."""
    factors, holders = list(net._factors()), defaultdict(set)
    for number, (axes, _) in enumerate(factors):
        for name in axes:
            holders[name].add(number)
    sums = {}
    for names, values in logs:
        common = set.intersection(*sorted((holders[name] for name in names), key=len))
        if (number := min(common, default=len(factors))) == len(factors):
            factors.append((names, np.ones(values.shape)))
        if number not in sums:
            sums[number] = logarithm(factors[number][1])
        sums[number] += spread(values, names, factors[number][0])
    for number, total in sums.items():
        most = total.max()
        factors[number] = factors[number][0], np.exp(total - most if abs(most) > LARGEST_LOG else total)
    return MarkovNet(net.states, factors)
