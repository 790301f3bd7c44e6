"""Given strategies, and the joint expected utility."""

import functools
import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.errors import LimitError
from fastci.bayes._axes import check_size
from fastci.bayes._decisions.network import DecisionNet, Strategy
from fastci.bayes._decisions.solution import Solution
from fastci.bayes._model import Variables
from fastci.bayes._names import as_variables
from fastci.bayes._network import BayesNet
from fastci.bayes._table import Table

MAX_CALLS = 10_000_000  # Of a policy that is a function.


def under(net: DecisionNet, strategy: Strategy) -> BayesNet:
    policies = strategy.policies if isinstance(strategy, Solution) else strategy
    if not isinstance(policies, Mapping):
        raise TypeError(f"strategy must map each decision to its policy, got {type(strategy).__name__}")
    if others := policies.keys() - set(net.decisions):
        raise ValueError(f"strategy names {min(others, key=str)!r}, which is no decision")
    parents, tables = {name: net.parents[name] for name in net.tables}, dict(net.tables)
    known = set[str]()
    for seen, decision in zip(net.observations, net.decisions):
        known.update(seen)
        if decision not in policies:
            raise ValueError(f"strategy has no policy for {decision!r}")
        policy = _as_table(net, decision, policies[decision])
        parents[decision] = tuple(name for name in policy.variables if name != decision)
        if decision not in policy.variables:
            raise ValueError(f"the policy of {decision!r} must have an axis for that decision")
        if unknown := [name for name in parents[decision] if name not in known]:
            raise ValueError(f"the policy of {decision!r} uses {unknown[0]!r}, which is not known by then")
        axes = net._axes(*parents[decision], decision)
        tables[decision] = (Table._of(axes, np.zeros([*map(len, axes.values())])) + policy).values
        known.add(decision)
    return BayesNet(net.states, parents, tables)


def _as_table(net: DecisionNet, decision: str, policy: Any) -> Table:
    if isinstance(policy, Table):
        return policy
    given = net.parents[decision] if callable(policy) else ()
    shape = [len(states) for states in net._axes(*given, decision).values()]
    if (calls := math.prod(shape[:-1])) > MAX_CALLS:
        raise LimitError(
            f"the policy of {decision!r} would be called {calls:,} times, above the limit of {MAX_CALLS:,}; "
            "give it as a Table of the variables that it uses"
        )
    rows = np.zeros((calls, shape[-1]))
    for row, states in zip(rows, itertools.product(*net._axes(*given).values())):
        option = policy(dict(zip(given, states))) if callable(policy) else policy
        if (code := net._codebook.match(decision, option)) < 0:
            raise ValueError(
                f"the policy of {decision!r} gives {option!r:.100}, "
                f"which is none of its options {net.states[decision]!r:.200}"
            )
        row[code] = 1
    return Table._of(net._axes(*given, decision), rows.reshape(shape))


def joint_utility(net: DecisionNet, targets: Variables) -> Table:
    kept = net.variables if targets is None else as_variables(targets, "targets")
    if absent := [name for name in net.decisions if name not in kept]:
        raise ValueError(f"targets must include the decision {absent[0]!r}, which cannot be summed over")
    shape = [len(states) for states in net.states.values()]
    check_size(shape, "the joint expected utility", "use solve or option_utilities")
    terms = (Table._of(net._axes(*net.parents[name]), values) for name, values in net.utilities.items())
    tables = (Table._of(net._axes(*net.parents[name], name), values) for name, values in net.tables.items())
    total = sum(terms, Table._of(dict(net.states), np.zeros(shape)))
    return functools.reduce(operator.mul, tables, total).marginal(kept)
