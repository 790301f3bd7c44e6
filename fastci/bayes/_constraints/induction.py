"""Pearl and Verma's inductive causation."""

from collections.abc import Iterable
from typing import Any, Literal

from fastci.bayes._constraints.orientation import PartialGraph
from fastci.bayes._constraints.results import CausalGraph
from fastci.bayes._constraints.search import Method, colliders, least_rows
from fastci.bayes._constraints.skeletons import Search
from fastci.bayes._constraints.testers import as_tester
from fastci.bayes._learning.data import States
from fastci.bayes._model import Unknown


def inductive_causation(
    source: Any,
    method: Method = "sgs",
    *,
    test: Literal["g2", "chi2"] = "g2",
    alpha: float = 0.05,
    max_given: int | None = None,
    rows_per_dof: float | None = None,
    variables: Iterable[str] | None = None,
    hidden: Iterable[str] = (),
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> CausalGraph:
    """Return what independences say about causes, when there may be hidden common causes.

    This is Algorithm 30.1 of Kruse et al., with colliders confirmed as in `fastci.bayes.structure.pattern`.
    The arguments are those of `fastci.bayes.structure.skeleton`. The methods other than SGS reach more
    variables, but with hidden causes they may leave an edge too many.

    Examples
    --------
    >>> from fastci.bayes.causal import inductive_causation
    >>> found = inductive_causation({"a": [], "b": [], "c": ["a", "b"], "d": ["c"]})
    >>> found.marked, found.unmarked
    ((('c', 'd'),), (('a', 'c'), ('b', 'c')))
    """
    rows = least_rows(rows_per_dof, method)
    tester = as_tester(source, variables, hidden, states, weights, unknown, test, alpha, rows)
    found = Search(tester, method, max_given, (), ()).skeleton()
    graph = _ArrowGraph(found.variables, found.edges)
    for one, middle, other in colliders(tester, found):
        graph.point(one, middle)
        graph.point(other, middle)
    while graph.close_paths() or graph.continue_arrows():
        pass
    arcs = {(tail, head) for head, tails in graph.parents.items() for tail in tails}
    marked = {arc for arc in arcs if graph.is_continued(*arc)}
    return CausalGraph(
        found.variables,
        tuple(marked),
        tuple(arcs - marked),
        tuple((one, other) for one in graph.adjacent for other in graph.arrows(one) - graph.parents[one]),
        tuple((one, other) for one, others in graph.undirected.items() for other in others),
    )


class _ArrowGraph(PartialGraph):
    """An edge that is neither undirected nor an arc has an arrowhead at both ends."""

    def point(self, tail: str, head: str) -> None:
        """Add an arrowhead at `head`."""
        if tail in self.undirected[head]:
            self.direct(tail, head)
        elif tail in self.children[head]:
            self.children[head].remove(tail)
            self.parents[tail].remove(head)

    def arrows(self, name: str) -> set[str]:
        """Return the other ends of the edges with an arrowhead at `name`."""
        return self.adjacent[name] - self.undirected[name] - self.children[name]

    def is_continued(self, tail: str, head: str) -> bool:
        """Return whether an arrow points at `tail` from a variable that is not adjacent to `head`."""
        return not self.arrows(tail) <= self.adjacent[head]

    def close_paths(self) -> bool:
        """Point each edge at the end that a directed path from its other end reaches. Say if any changed."""
        changed = False
        for tail in sorted(self.adjacent):
            for head in sorted(self.undirected[tail] | self.parents[tail]):
                if self.reaches(tail, head):
                    self.point(tail, head)
                    changed = True
        return changed

    def continue_arrows(self) -> bool:
        """Direct the edges that would otherwise make a new collider. Say if there were any."""
        changed = False
        for tail in sorted(self.adjacent):
            for head in sorted(self.undirected[tail]):
                if self.is_continued(tail, head) and not self.reaches(head, tail):
                    self.direct(tail, head)
                    changed = True
        return changed
