"""Exact queries."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import networkx
from pgmpy import inference, models

from fastci._core.checks import as_choice
from fastci.bayes import BayesNet, Table, propagation
from fastci.bayes._elimination import max_joint
from fastci.bayes._names import ancestry
from fastci.compat.pgmpy._arguments import as_flag, as_list
from fastci.compat.pgmpy._twin import Twin, engine_repr, twin_of

_ORDERS = "greedy", "minfill", "minneighbors", "minweight", "weightedminfill"


def _answer(
    twin: Twin, variables: Any, evidence: Any, virtual_evidence: Any, joint: bool, normalize: bool = True
) -> Any:
    """Return a factor, or a dict of one for each variable."""
    net, observed, likelihoods = twin.given, twin.evidence(evidence), twin.likelihoods(virtual_evidence)
    if not (names := twin.targets(variables, observed)):
        raise ValueError("variables must name at least one variable")
    joint = as_flag(joint, "joint")
    if len(names) == 1:
        arrays = [net.query(names[0], observed, likelihoods=likelihoods)]
    elif joint:
        arrays = [net.joint(names, observed, likelihoods=likelihoods).values]
    elif (tree := twin.small_tree) is not None:
        posteriors = tree.query(observed, likelihoods=likelihoods)
        arrays = [posteriors[name] for name in names]
    else:
        arrays = [net.query(name, observed, likelihoods=likelihoods) for name in names]
    if not normalize:
        scale = _total(net.log_evidence(observed, likelihoods=likelihoods))
        arrays = [values * scale for values in arrays]
    if joint:
        return twin.factor(names, arrays[0])
    return {twin.nodes[name]: twin.factor((name,), values) for name, values in zip(names, arrays)}


def _total(log: float) -> float:
    if log > -math.inf and not -700 < log < 700:
        raise ValueError(
            f"the factors sum to e ** {log:.0f}, which no float holds; use BeliefPropagation.query"
        )
    return math.exp(log)


def _most_probable(
    twin: Twin, variables: Any, evidence: Any, virtual_evidence: Any
) -> dict[Hashable, Hashable]:
    observed, likelihoods = twin.evidence(evidence), twin.likelihoods(virtual_evidence)
    names = twin.targets(() if variables is None else variables, observed)
    return twin.assignment(twin.given.most_probable(names or None, observed, likelihoods=likelihoods).states)


def _checked_twin(model: Any, order: Any, variables: Any, evidence: Any) -> Twin:
    """An order changes no answer, so fastci's own search stands in for any that pgmpy would take."""
    twin = twin_of(model, quick=True)
    if isinstance(order, str):
        if order.lower() not in _ORDERS:
            as_choice(order, "elimination_order", _ORDERS)
    elif order is not None:
        kept = {*twin.evidence(evidence), *twin.targets(() if variables is None else variables, {})}
        nodes = {twin.nodes[name] for name in kept}
        for node in as_list(order, "elimination_order"):  # As in pgmpy, it may name what the model lacks.
            if not isinstance(node, Hashable):
                raise TypeError(f"elimination_order must hold variables, got {node!r:.100}")
            if node in nodes:
                raise ValueError(f"elimination_order has {node!r}, which is in variables or evidence")
    return twin


class VariableElimination(inference.VariableElimination):
    """pgmpy's `VariableElimination`, on fastci's kernels."""

    __module__ = "fastci.compat.pgmpy"
    __repr__ = engine_repr

    def __init__(self, model: Any) -> None:
        self.model, self.variables = model, list(twin_of(model).names)

    def query(
        self,
        variables: Iterable[Hashable],
        evidence: dict[Hashable, Hashable] | None = None,
        virtual_evidence: list[Any] | None = None,
        elimination_order: Any = "greedy",
        joint: bool = True,
        show_progress: bool = True,
    ) -> Any:
        """Return a `DiscreteFactor` of `variables`, or without `joint` a dict of one for each.

        On a Markov network or a factor graph it is not normalised.
        """
        twin = _checked_twin(self.model, elimination_order, variables, evidence)
        normalize = type(twin.net) is BayesNet or isinstance(self.model, models.JunctionTree)
        return _answer(twin, variables, evidence, virtual_evidence, joint, normalize)

    def map_query(
        self,
        variables: Iterable[Hashable] | None = None,
        evidence: dict[Hashable, Hashable] | None = None,
        virtual_evidence: list[Any] | None = None,
        elimination_order: Any = "MinFill",
        show_progress: bool = True,
    ) -> dict[Hashable, Hashable]:
        """Return the most probable states of `variables`, by default all, summed over the others."""
        twin = _checked_twin(self.model, elimination_order, variables, evidence)
        return _most_probable(twin, variables, evidence, virtual_evidence)

    def max_marginal(
        self,
        variables: Iterable[Hashable] | None = None,
        evidence: dict[Hashable, Hashable] | None = None,
        elimination_order: Any = "MinFill",
        show_progress: bool = True,
    ) -> float:
        """Return the largest product of the factors.

        With `variables` on a Bayesian network, it is that of their ancestors' and the evidence's tables, as a
        share of the sum of the largest products for each combination of the variables' states.
        """
        twin = _checked_twin(self.model, elimination_order, variables, evidence)
        observed = twin.evidence(evidence)
        names = twin.targets(() if variables is None else variables, observed)
        if not names or not isinstance(twin.given, BayesNet):
            return _total(twin.given.most_probable(None, observed).log_probability)
        # A likelihood brings in the ancestors of a variable with one state, which would be passed over.
        kept = ancestry(twin.given.parents, [*names, *observed])
        constants = {name: [1.0] for name in kept if len(twin.given.states[name]) == 1}
        return float(max_joint(twin.given, names, observed, constants).max())


class BeliefPropagation(inference.BeliefPropagation):
    """pgmpy's `BeliefPropagation`, on fastci's kernels. Answers are normalised; beliefs are not."""

    __module__ = "fastci.compat.pgmpy"
    __repr__ = engine_repr

    def __init__(self, model: Any) -> None:
        self.model, self.variables = model, list(twin_of(model).names)
        self.clique_beliefs: dict[tuple[Hashable, ...], Any] = {}
        self.sepset_beliefs: dict[frozenset[tuple[Hashable, ...]], Any] = {}

    @property
    def junction_tree(self) -> Any:
        """A new `pgmpy.models.JunctionTree` of the cliques and their potentials."""
        twin, tree, cliques = self._propagate("sum")
        result = models.JunctionTree()
        result.add_nodes_from(cliques)
        # pgmpy's own `add_edge` refuses the empty separators that join separate parts.
        networkx.Graph.add_edges_from(result, ((cliques[i], cliques[j]) for i, j in tree.tree))
        result.factors += [_as_factor(twin, tree.potential(i)) for i in range(len(cliques))]
        return result

    def get_cliques(self) -> list[tuple[Hashable, ...]]:
        """Return the cliques of the junction tree."""
        return self._propagate("sum")[2]

    def calibrate(self) -> None:
        """Set the beliefs to the sums of the factors' product over each clique and separator."""
        self._calibrate("sum")

    def max_calibrate(self) -> None:
        """Set the beliefs to the maxima of the factors' product over each clique and separator."""
        self._calibrate("max")

    def query(
        self,
        variables: Iterable[Hashable],
        evidence: dict[Hashable, Hashable] | None = None,
        virtual_evidence: list[Any] | None = None,
        joint: bool = True,
        show_progress: bool = True,
    ) -> Any:
        """Return a `DiscreteFactor` of `variables`, or without `joint` a dict of one for each."""
        return _answer(twin_of(self.model, quick=True), variables, evidence, virtual_evidence, joint)

    def map_query(
        self,
        variables: Iterable[Hashable] | None = None,
        evidence: dict[Hashable, Hashable] | None = None,
        virtual_evidence: list[Any] | None = None,
        show_progress: bool = True,
    ) -> dict[Hashable, Hashable]:
        """Return the most probable states of `variables`, by default all, summed over the others."""
        return _most_probable(twin_of(self.model, quick=True), variables, evidence, virtual_evidence)

    def _propagate(self, operation: Any) -> tuple[Twin, "propagation.JoinTree", list[tuple[Hashable, ...]]]:
        twin, layout = twin_of(self.model), dict[str, Any]()
        if isinstance(self.model, models.JunctionTree):  # It keeps its own cliques.
            numbers = {clique: number for number, clique in enumerate(self.model.nodes())}
            layout["cliques"] = [[twin.names[node] for node in clique] for clique in numbers]
            layout["tree"] = [[numbers[clique] for clique in edge] for edge in self.model.edges()]
        tree = propagation.JoinTree(twin.net, operation=operation, **layout)
        return twin, tree, [tuple(map(twin.nodes.__getitem__, clique)) for clique in tree.cliques]

    def _calibrate(self, operation: str) -> None:
        twin, tree, cliques = self._propagate(operation)
        scale = _total(tree.log_evidence)
        self.clique_beliefs = {
            clique: _as_factor(twin, tree.clique_joint(i) * scale) for i, clique in enumerate(cliques)
        }
        self.sepset_beliefs = {
            frozenset((cliques[i], cliques[j])): _as_factor(twin, tree.separator_joint(i, j) * scale)
            for i, j in tree.tree
        }


def _as_factor(twin: Twin, table: Table) -> Any:
    return twin.factor(table.variables, table.values)
