"""Pearl's propagation in a polytree."""

import networkx as nx
import numpy as np

from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.bayes._codes import UNOBSERVED
from fastci.bayes._model import Evidence, Likelihoods, Unknown
from fastci.bayes._network import BayesNet
from fastci.bayes._propagation.case import Propagation, relative
from fastci.bayes._propagation.schedule import Schedule


@storable("bayes.propagation.Polytree")
class Polytree(Propagation):
    """Pearl's lambda and pi messages for one case, in a network with at most one path between two variables.

    A variable's marginal is proportional to `pi(variable) * lambda_(variable)`. Its own evidence counts as
    a message from one more child.

    Parameters
    ----------
    net : BayesNet
        A polytree, or several.
    evidence, likelihoods, unknown
        As in `BayesNet.query`.

    Raises
    ------
    ValueError
        If the network has a circle, or the evidence is impossible.

    Examples
    --------
    >>> from fastci.bayes import BayesNet, propagation
    >>> net = BayesNet(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.875, 0.125], [0.25, 0.75]]},
    ... )
    >>> case = propagation.Polytree(net, {"grass": "wet"})
    >>> print(case.pi("rain"), case.lambda_("rain", "grass").round(3), case.marginals["rain"])
    [0.8 0.2] [0.167 1.   ] [0.4 0.6]
    """

    __module__ = "fastci.bayes.propagation"
    _net: BayesNet

    def __init__(
        self,
        net: BayesNet,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
    ) -> None:
        if not isinstance(net, BayesNet):
            raise TypeError(f"net must be a BayesNet, got {type(net).__name__}")
        super().__init__(net, evidence, likelihoods, unknown)
        self._propagate(net._once(_schedule_of), np.full(len(self._codes), UNOBSERVED))

    def pi(self, variable: str, child: str | None = None) -> Floats:
        """Return the probabilities of `variable` given the evidence on its parents' side.

        With `child`, return the pi message to that child: those given all evidence but on that child's side.
        """
        own, family = self._link(variable, child)
        link = (family, own) if child is None else (own, family)
        return self._shares(self._logs_of(self._schedule.messages[link]))

    def lambda_(self, variable: str, child: str | None = None) -> Floats:
        """Return the likelihood of each state of `variable`, for its own evidence and on its children's side.

        With `child`, return the lambda message from that child: the likelihood for the evidence on that
        child's side alone. Either is scaled so that its largest value is 1.
        """
        own, family = self._link(variable, child)
        link = (own, family) if child is None else (family, own)
        return relative(self._logs_of(self._schedule.messages[link]))

    def _link(self, variable: str, child: str | None) -> tuple[int, int]:
        """Return the cliques of the variable, and of the family of the child or else of the variable."""
        own = self._net._codebook.number(variable, "variable")
        if child is None:
            return own, len(self._codes) + own
        family = len(self._codes) + self._net._codebook.number(child, "child")
        if variable not in self._net.parents[child]:
            raise ValueError(f"{child!r} is not a child of {variable!r}")
        return own, family

    def __repr__(self) -> str:
        return f"<Polytree: variables={len(self._codes)}, observed={np.count_nonzero(self._codes >= 0)}>"


def _schedule_of(net: BayesNet) -> Schedule:
    """Pearl's messages are those of a join tree with a clique for each variable, then one for each family."""
    _check_polytree(net)
    count, numbers = len(net.variables), net._codebook.numbers
    singles = [[each] for each in range(count)]
    families = [[numbers[name] for name in names] for names, _ in net._factors()]
    edges = [(member, clique) for clique, family in enumerate(families, count) for member in family]
    sizes, places = net._codebook.sizes.tolist(), range(count, 2 * count)
    return Schedule(sizes, singles + families, edges, families, places, range(count))


def _check_polytree(net: BayesNet) -> None:
    parts = nx.utils.UnionFind()
    for child, parents in net.parents.items():
        for parent in parents:
            if parts[parent] == parts[child]:
                raise ValueError(
                    f"net is no polytree, as more than one path joins {parent!r} and {child!r}; "
                    "use JoinTree or JunctionTree"
                )
            parts.union(parent, child)
