"""Comparing DAGs by the independences that they stand for."""

from typing import Any

from fastci._core.checks import as_bool
from fastci.bayes._constraints.orientation import Pair, PartialGraph
from fastci.bayes._constraints.results import Pattern, pattern_of
from fastci.bayes._graphs import as_dag


def cpdag(graph: Any) -> Pattern:
    """Return the pattern of a DAG: an edge is directed if it is so in every equivalent DAG.

    Parameters
    ----------
    graph : BayesNet, networkx.DiGraph, mapping of parents or Pattern
        A `Pattern` stands for its `dag()`.

    Examples
    --------
    >>> from fastci.bayes.structure import cpdag
    >>> cpdag({"b": ["a"], "d": ["b", "c"]})
    <Pattern: variables=('b', 'd', 'a', 'c'), arcs=(('b', 'd'), ('c', 'd')), edges=(('a', 'b'),)>
    """
    dag = _as_pattern(graph.dag() if isinstance(graph, Pattern) else graph, "graph", False)
    whole, partial = dag._partial(), PartialGraph(dag.variables, dag.arcs)
    for parent, child in dag.arcs:
        if len(whole.parents[child] - whole.adjacent[parent]) > 1:
            partial.direct(parent, child)
    partial.apply_meek_rules()
    return pattern_of(dag.variables, partial)


def equivalent(a: Any, b: Any) -> bool:
    """Return whether two DAGs have the same d-separations. Either may be a `Pattern`.

    Examples
    --------
    >>> from fastci.bayes.structure import equivalent
    >>> equivalent({"b": ["a"], "c": ["b"]}, {"a": ["b"], "c": ["b"]})
    True
    """
    return hamming_distance(a, b) == 0


def hamming_distance(a: Any, b: Any, *, patterns: bool = True) -> int:
    """Return the number of pairs of variables that two graphs join differently.

    An edge that is missing, extra, reversed, or directed in only one of them counts once.

    Parameters
    ----------
    a, b : Pattern, BayesNet, networkx.DiGraph or mapping of parents
        Graphs of the same variables. A `Pattern` is taken as it is.
    patterns : bool
        Whether a DAG stands for its `cpdag`, so that equivalent DAGs are at distance 0, or for itself.

    Examples
    --------
    >>> from fastci.bayes.structure import hamming_distance
    >>> chain, fork = {"b": ["a"], "c": ["b"]}, {"a": ["b"], "c": ["b"]}
    >>> hamming_distance(chain, fork), hamming_distance(chain, fork, patterns=False)
    (0, 1)
    """
    patterns = as_bool(patterns, "patterns")
    one, other = _as_pattern(a, "a", patterns), _as_pattern(b, "b", patterns)
    if odd := set(one.variables).symmetric_difference(other.variables):
        raise ValueError(f"a and b must have the same variables, but only one has {min(odd)!r}")
    return len({frozenset(link) for link in _links(one) ^ _links(other)})


def _as_pattern(graph: Any, what: str, complete: bool) -> Pattern:
    if isinstance(graph, Pattern):
        return graph
    dag = as_dag(graph, what)
    return cpdag(dag) if complete else Pattern(tuple(dag), tuple(dag.edges))


def _links(graph: Pattern) -> set[Pair]:
    return {*graph.arcs, *graph.edges, *((other, one) for one, other in graph.edges)}
