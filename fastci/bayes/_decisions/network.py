"""Decision graphs: their nodes, their checks and their order in time."""

import graphlib
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeAlias

from numpy.typing import ArrayLike

from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.bayes._decisions.solution import Solution
from fastci.bayes._model import Directed, Evidence, Variables
from fastci.bayes._names import State, as_parents, as_variables, check_acyclic, check_keys
from fastci.bayes._table import Table
from fastci.bayes._values import as_conditional, as_values, frozen

if TYPE_CHECKING:
    import networkx

    from fastci.bayes._network import BayesNet

Policy: TypeAlias = State | Table | Callable[[dict[str, State]], State]
Strategy: TypeAlias = Mapping[str, Policy] | Solution

MAX_UTILITY = 1e300  # No sum on the way overflows.


@storable("bayes.DecisionNet")
class DecisionNet(Directed):
    """A decision graph, or influence diagram, with chance, decision and utility nodes.

    The sum of the utilities is maximised. A decision's parents are known when it is made, and nothing is
    forgotten: so are all earlier decisions and their parents. A network copies its arguments and cannot be
    changed afterwards. The method is that of chapter 29 of Kruse et al., *Computational Intelligence*.

    `variables` has the chance and decision nodes, and `parents` lacks the arcs for what is remembered.

    Parameters
    ----------
    states : mapping of str to sequence
        The state names of each chance node, and the options of each decision.
    parents : mapping of str to sequence of str
        The parents of nodes of all three kinds. A directed path must lead through all decisions.
    tables : mapping of str to array_like
        Each chance node's probabilities, as for a `BayesNet`.
    decisions : sequence of str
        Which variables of `states` are decisions, in any order.
    utilities : mapping of str to array_like
        Each utility node's values, with an axis for each of its parents.

    Examples
    --------
    >>> from fastci.bayes import DecisionNet
    >>> net = DecisionNet(
    ...     states={"rain": ["no", "yes"], "sky": ["blue", "grey"], "coat": ["leave", "take"]},
    ...     parents={"sky": ["rain"], "coat": ["sky"], "comfort": ["rain", "coat"]},
    ...     tables={"rain": [0.75, 0.25], "sky": [[0.8, 0.2], [0.2, 0.8]]},
    ...     decisions=["coat"],
    ...     utilities={"comfort": [[100, 80], [0, 60]]},
    ... )
    >>> best = net.solve()
    >>> round(best.expected_utility, 6), best.decide("coat", {"sky": "grey"})
    (84.0, 'take')
    """

    __module__ = "fastci.bayes"
    __slots__ = ("_decisions", "_utilities")

    def __init__(
        self,
        states: Mapping[str, Iterable[State]],
        parents: Mapping[str, Iterable[str]],
        tables: Mapping[str, ArrayLike],
        decisions: Iterable[str],
        utilities: Mapping[str, ArrayLike],
    ) -> None:
        check_keys(states, tables=tables)
        chosen = as_variables(decisions, "decisions")
        _check_kinds(states, tables, chosen, utilities)
        check_keys(nodes := {**states, **utilities}, parents=parents)
        super().__init__(states)
        self._parents = {str(name): as_parents(parents.get(name, ()), name, nodes) for name in nodes}
        for name, given in self._parents.items():
            if sinks := [parent for parent in given if parent in utilities]:
                raise ValueError(
                    f"the utility node {sinks[0]!r} is a parent of {name!r}; it may have no child"
                )
        check_acyclic(self._parents)
        self._decisions = _in_time(set(chosen), self._parents)
        self._tables = {
            name: as_conditional(tables[name], name, self._axes(*self._parents[name], name))
            for name in self._states
            if name in tables
        }
        self._utilities = {
            str(name): frozen(
                as_values(values, f"the utilities of {name!r}", self._axes(*self._parents[name]))
            )
            for name, values in utilities.items()
        }
        if sum(float(abs(values).max()) for values in self._utilities.values()) > MAX_UTILITY:
            raise ValueError(f"the utilities can add up to more than {MAX_UTILITY:g}; scale them down")

    @property
    def decisions(self) -> tuple[str, ...]:
        """The decisions, in the order in which they are made."""
        return self._decisions

    @property
    def utilities(self) -> Mapping[str, Floats]:
        """Each utility node's read-only values."""
        return MappingProxyType(self._utilities)

    @property
    def observations(self) -> tuple[tuple[str, ...], ...]:
        """The chance nodes first seen before each decision, and last those that are seen before none."""
        unseen = dict.fromkeys(self._tables, True)
        seen = [tuple(p for p in self._parents[name] if unseen.pop(p, False)) for name in self._decisions]
        return (*seen, tuple(unseen))

    @property
    def graph(self) -> "networkx.DiGraph":
        """A new `networkx.DiGraph` of `parents`. A node's "kind" is "chance", "decision" or "utility"."""
        graph = super().graph
        for name in self._parents:
            kind = "chance" if name in self._tables else "utility" if name in self._utilities else "decision"
            graph.add_node(name, kind=kind)
        return graph

    def solve(self, evidence: Evidence = None, *, max_bytes: int | None = None) -> Solution:
        """Return the best strategy and its expected utility, by summing and maximising variables out.

        Parameters
        ----------
        evidence : mapping of str to state, optional
            What is settled from the start: decisions that are fixed, and chance nodes that are known. A
            chance node that a decision influences can be known only if that decision is fixed.
        max_bytes : int, optional
            The most memory for the tables in between. The default is half of the machine's.

        Returns
        -------
        Solution
            It has `expected_utility`, `policies` and `decide`. Of equally good options, the first is taken.

        Raises
        ------
        ValueError
            If the evidence is impossible.
        fastci.LimitError
            If a table would need more than `max_bytes`.
        """
        from fastci.bayes._decisions.solver import solve

        return solve(self, evidence, max_bytes)

    def option_utilities(
        self, decision: str, evidence: Evidence = None, *, max_bytes: int | None = None
    ) -> Table:
        """Return the expected utility of each option of `decision`, if all later decisions are the best.

        The table has an axis for each variable that is known by then and matters, and the decision's own axis
        last. The utilities of the past count too, so late in a long plan, give that past as `evidence`.
        Values for a past that cannot happen mean nothing. The other arguments are those of `solve`.
        """
        from fastci.bayes._decisions.solver import option_utilities

        return option_utilities(self, decision, evidence, max_bytes)

    def expected_utility(
        self, strategy: Strategy, evidence: Evidence = None, *, max_bytes: int | None = None
    ) -> float:
        """Return the expected utility of a strategy.

        Parameters
        ----------
        strategy : mapping of str to policy, or the result of `solve`
            Each decision's policy. It is an option that is always taken; or a function that takes a dict of
            the parents' states and returns an option; or a `Table` of the options' probabilities, over the
            decision and any variables that are known by then.
        evidence : mapping of str to state, optional
            The expectation is over the cases that agree with it.
        max_bytes : int, optional
            As for `solve`.
        """
        from fastci.bayes._decisions.solver import expected_utility

        return expected_utility(self, strategy, evidence, max_bytes)

    def under(self, strategy: Strategy) -> "BayesNet":
        """Return the chance and decision nodes as a `BayesNet` in which the decisions follow `strategy`."""
        from fastci.bayes._decisions.strategies import under

        return under(self, strategy)

    def joint_utility(self, targets: Variables = None) -> Table:
        """Return the joint expected utility: the product of the chance tables and the summed utilities.

        It is summed over all but `targets`, which must include the decisions. It is worked out from the
        whole joint table, so it is for small networks.
        """
        from fastci.bayes._decisions.strategies import joint_utility

        return joint_utility(self, targets)

    def to_pyagrum(self) -> Any:
        """Return this network as pyAgrum's `InfluenceDiagram`, whose state names are strings."""
        from fastci.bayes._peers.pyagrum import to_pyagrum

        return to_pyagrum(self)

    def _axes(self, *names: str) -> dict[str, tuple[State, ...]]:
        return {name: self._states[name] for name in names}

    def _stored(self) -> dict[str, Any]:
        names = "states", "parents", "tables", "decisions", "utilities"
        return {name: getattr(self, f"_{name}") for name in names}

    def __reduce__(self) -> Any:
        return type(self), tuple(self._stored().values())

    def __repr__(self) -> str:
        counts = f"chance={len(self._tables)}, decisions={len(self._decisions)}"
        return f"<DecisionNet: {counts}, utilities={len(self._utilities)}>"


def _check_kinds(states: Any, tables: Any, decisions: tuple[str, ...], utilities: Any) -> None:
    """Check that each node is of exactly one kind."""
    if not isinstance(utilities, Mapping):
        raise TypeError(f"utilities must be a mapping by node name, got {type(utilities).__name__}")
    for name in utilities:
        if not isinstance(name, str):
            raise TypeError(f"the keys of utilities must be strings, got {name!r}")
        if name in states:
            raise ValueError(f"{name!r} is in both states and utilities; a utility node has no states")
    for name in decisions:
        if name not in states:
            raise ValueError(f"decisions include {name!r}, which is not a variable in states")
        if name in tables:
            raise ValueError(f"tables has a table for {name!r}, which is a decision")
    if absent := sorted(states.keys() - tables.keys() - set(decisions)):
        raise ValueError(f"{absent[0]!r} has no table in tables, and is not among the decisions")


def _in_time(decisions: set[str], parents: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Return the decisions in the order of the path that leads through all of them."""
    ordered: list[str] = []
    before: dict[str, int] = {}  # How many decisions there are among a node and its ancestors.
    for name in graphlib.TopologicalSorter(parents).static_order():
        before[name] = max((before[parent] for parent in parents[name]), default=0)
        if name in decisions:
            if before[name] < len(ordered):
                raise ValueError(
                    f"the decisions {ordered[-1]!r} and {name!r} are in no order; "
                    "make the earlier one a parent of the later one"
                )
            ordered.append(name)
            before[name] += 1
    return tuple(ordered)
