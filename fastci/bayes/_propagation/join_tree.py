"""Propagation in a join tree whose potentials and messages can be read."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from fastci._core.checks import as_bool, as_choice
from fastci._core.memory import as_max_bytes, check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.bayes._axes import check_axes, spread
from fastci.bayes._model import Evidence, Likelihoods, Model, Unknown
from fastci.bayes._propagation.case import Propagation
from fastci.bayes._propagation.layout import REMEDY, Layout
from fastci.bayes._table import Table

_MOST_LOG = 708  # Beyond its exponential, a float overflows or loses digits.
_MOST_BYTES = 10**15


@storable("bayes.propagation.JoinTree")
class JoinTree(Propagation):
    """The potentials, messages and clique joints of one case, as in chapter 26 of Kruse et al.

    `JunctionTree` gives the same marginals faster, but keeps no tables. Cliques are numbered from 0.

    Parameters
    ----------
    net : BayesNet or MarkovNet
    evidence, likelihoods, unknown
        As in `BayesNet.query`. An observation enters every clique that holds its variable, and a likelihood
        the smallest.
    cliques : list of list of str, optional
        By default, those of a triangulation that keeps the tables small.
    tree : list of pairs of int, optional
        The edges between the given cliques. Separate parts are joined by empty separators.
    assignment : mapping, optional
        The clique into which a table is multiplied, by its variable, or by its place among a `MarkovNet`'s
        factors. Any other goes into the smallest clique that holds it.
    operation : {"sum", "max"}
        With "max", maxima replace all sums. Joints and marginals are then relative to the most probable
        combination of states, and `log_evidence` is the logarithm of its probability.
    max_bytes : int, optional
        The most memory for the tables. The default is half of the machine's.

    Raises
    ------
    ValueError
        If the evidence is impossible, or the cliques make no join tree for the network.
    fastci.LimitError
        If the tables need more than `max_bytes`. This is known before they are made.

    Examples
    --------
    >>> from fastci.bayes import MarkovNet, propagation
    >>> alike = [[3, 1], [1, 3]]
    >>> net = MarkovNet(dict.fromkeys("abc", [0, 1]), {("a", "b"): alike, ("b", "c"): alike})
    >>> case = propagation.JoinTree(net, {"a": 0}, cliques=[["a", "b"], ["b", "c"]])
    >>> print(case.message(0, 1).values, case.marginals["c"])
    [3. 1.] [0.625 0.375]
    """

    __module__ = "fastci.bayes.propagation"

    def __init__(
        self,
        net: Model,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        cliques: Iterable[Iterable[str]] | None = None,
        tree: Iterable[tuple[int, int]] | None = None,
        assignment: Mapping[Any, int] | None = None,
        operation: Literal["sum", "max"] = "sum",
        unknown: Unknown = "raise",
        max_bytes: int | None = None,
    ) -> None:
        if not isinstance(net, Model):
            raise TypeError(f"net must be a BayesNet or a MarkovNet, got {type(net).__name__}")
        super().__init__(net, evidence, likelihoods, unknown)
        self._operation = as_choice(operation, "operation", ("sum", "max"))
        limit, remedy = as_max_bytes(max_bytes), f"raise max_bytes, or {REMEDY}"
        is_given = not (cliques is None and tree is None and assignment is None)
        self._layout = layout = Layout(net, cliques, tree, assignment) if is_given else net._once(Layout)
        if (least := 8 * sum(layout.entries)) > _MOST_BYTES:  # The schedule's integers would overflow.
            check_memory(least, "the join tree", REMEDY, min(limit, _MOST_BYTES))
        check_memory(layout.schedule.n_bytes, "the join tree", remedy, limit)
        check_axes(max(map(len, layout.cliques)))
        self._propagate(layout.schedule, self._codes.copy(), operation == "max")

    @property
    def cliques(self) -> tuple[tuple[str, ...], ...]:
        """Each clique's variables, in the order of its tables' axes."""
        return tuple(tuple(self._net.variables[each] for each in clique) for clique in self._layout.cliques)

    @property
    def tree(self) -> tuple[tuple[int, int], ...]:
        """The edges, as pairs of clique numbers."""
        return tuple(self._layout.edges)

    @property
    def assignment(self) -> dict[Any, int]:
        """The clique of each table."""
        return dict(zip(self._layout.keys, self._layout.places))

    def potential(self, clique: int, *, scaled: bool = False) -> Table:
        """Return the product of a clique's tables and evidence; with `scaled`, normalised as a joint is."""
        number = self._layout.number(clique, "clique")
        return self._table(number, self._numbers(number, scaled), number)

    def message(self, sender: int, receiver: int, *, scaled: bool = False) -> Table:
        """Return the message between two neighbors; with `scaled`, normalised as a joint is.

        Unscaled, it is a `ValueError` if it is out of the range of floats, as after many observations.
        """
        table = self._link(sender=sender, receiver=receiver)
        return self._table(table, self._numbers(table, scaled), sender)

    def clique_joint(self, clique: int) -> Table:
        """Return the joint probabilities of a clique's variables given the evidence."""
        number = self._layout.number(clique, "clique")
        logs, schedule = self._logs_of(number), self._schedule
        for table in (schedule.messages[other, number] for other in schedule.neighbors[number]):
            logs += spread(self._logs_of(table), schedule.scopes[table], schedule.scopes[number])
        return self._table(number, self._shares(logs), number)

    def separator_joint(self, a: int, b: int) -> Table:
        """Return the joint probabilities of the variables that two neighbors share, given the evidence."""
        forth, back = self._link(a=a, b=b), self._link(b=b, a=a)
        return self._table(forth, self._shares(self._logs_of(forth) + self._logs_of(back)), a)

    def _link(self, **ends: int) -> int:
        """Return the table of the message from one argument's clique to the next one's."""
        a, b = (self._layout.number(clique, argument) for argument, clique in ends.items())
        if (a, b) not in self._schedule.messages:
            raise ValueError(f"the cliques {a} and {b} are not neighbors in the tree")
        return self._schedule.messages[a, b]

    def _numbers(self, table: int, scaled: bool) -> Floats:
        logs, scale = self._logs_of(table), self._scales[table]
        if as_bool(scaled, "scaled"):
            return self._shares(logs)
        if abs(top := logs.max() + scale) > _MOST_LOG:
            raise ValueError(
                f"its largest value, about 1e{top / math.log(10):.0f}, fits no float; pass scaled=True"
            )
        with np.errstate(under="ignore"):
            return np.exp(logs + scale)

    def _table(self, table: int, values: Floats, clique: int) -> Table:
        """Wrap a table's numbers, with the axes in the order of a clique."""
        scope = self._schedule.scopes[table]
        variables = [each for each in self._layout.cliques[clique] if each in scope]
        names = [self._net.variables[each] for each in variables]
        in_order = np.asarray(spread(np.asarray(values), scope, variables), order="C")
        return Table._of({name: self._net.states[name] for name in names}, in_order)

    def _stored(self) -> dict[str, Any]:
        layout = {"cliques": self.cliques, "tree": self.tree, "assignment": self.assignment}
        return super()._stored() | layout | {"operation": self._operation}

    def __repr__(self) -> str:
        return f"<JoinTree: cliques={len(self._layout.cliques)}, entries={sum(self._layout.entries):,}>"
