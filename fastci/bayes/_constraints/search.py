"""Learning a graph from tests of independence."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from fastci._core.checks import as_choice, as_float
from fastci._core.typing import Array
from fastci.bayes._constraints.orientation import Pair, PartialGraph
from fastci.bayes._constraints.results import Pattern, Skeleton, pattern_of
from fastci.bayes._constraints.skeletons import METHODS, Search
from fastci.bayes._constraints.testers import DataTester, Tester, as_tester, jobs_of
from fastci.bayes._learning.data import Data, States
from fastci.bayes._model import Unknown

Method = Literal["pc", "sgs", "mmpc"]
Parents = dict[str, tuple[str, ...]]
SGS_ROWS_PER_DOF = 5.0


def skeleton(
    source: Any,
    method: Method = "pc",
    *,
    test: Literal["g2", "chi2"] = "g2",
    alpha: float = 0.05,
    max_given: int | None = None,
    rows_per_dof: float | None = None,
    required: Iterable[Pair] = (),
    forbidden: Iterable[Pair] = (),
    variables: Iterable[str] | None = None,
    hidden: Iterable[str] = (),
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Skeleton:
    """Return the pairs of variables that no conditioning set makes independent.

    The result does not depend on the order of the columns.

    Parameters
    ----------
    source : data, Table, graph or callable
        Cases, as `fastci.bayes.learn` takes them; a test uses those that have all of its variables. Or an
        oracle: an exact joint `Table`; d-separation in a `BayesNet`, a `networkx.DiGraph` or a mapping of
        parents (lists of names without repeats); or `f(x, y, given)`, which takes two names and a
        tuple of names, and returns True for independence, False for dependence, or a p-value.
    method : {"pc", "sgs", "mmpc"}
        Where conditioning sets come from: either variable's remaining neighbors (PC-stable), all other
        variables (SGS), or a set of parents and children that is grown and then shrunk (MMPC).
    test : {"g2", "chi2"}
        The test on data: `g2_test` or `chi2_test` of `fastci.bayes.independence`.
    alpha : float
        A p-value above it means independence, so a smaller one leaves fewer edges.
    max_given : int, optional
        The most variables in a conditioning set.
    rows_per_dof : float, optional
        A test is not made if it has fewer cases for each degree of freedom, as it would nearly always
        find independence. The default is 5 for SGS, whose sets get large, and otherwise 0.
    required, forbidden : iterable of (str, str)
        Arcs, as (parent, child). A required one is always an edge, and a pair forbidden both ways never.
    variables : sequence of str, optional
        The variables to use, by default all. A callable needs them.
    hidden : sequence of str
        Variables to leave out.
    states, weights, unknown
        As in `fastci.bayes.learn`.

    Returns
    -------
    Skeleton

    Raises
    ------
    fastci.LimitError
        If an edge could take more than 262,144 sets: in SGS, as from 21 variables on; in the other methods,
        sets of one size, as around a hub, unless `max_given` is set. A graph has no limit, and on a
        large one SGS is by far the quickest.

    Examples
    --------
    >>> from fastci.bayes.structure import skeleton
    >>> found = skeleton({"a": [], "b": ["a"], "c": ["b"]})
    >>> found.edges, found.separator("a", "c")
    ((('a', 'b'), ('b', 'c')), ('b',))
    """
    tester = as_tester(
        source, variables, hidden, states, weights, unknown, test, alpha, least_rows(rows_per_dof, method)
    )
    return Search(tester, method, max_given, required, forbidden).skeleton()


def pattern(
    source: Any,
    method: Method = "pc",
    *,
    test: Literal["g2", "chi2"] = "g2",
    alpha: float = 0.05,
    max_given: int | None = None,
    rows_per_dof: float | None = None,
    required: Iterable[Pair] = (),
    forbidden: Iterable[Pair] = (),
    variables: Iterable[str] | None = None,
    hidden: Iterable[str] = (),
    states: States | None = None,
    weights: Any = None,
    unknown: Unknown = "raise",
) -> Pattern:
    """Return the `skeleton`, which takes the same arguments, with the directions that the tests imply.

    Edges are directed by `required` and `forbidden`, then as colliders, then by Meek's rules. A common
    neighbor of two separated variables is a collider if it is not in their separator, and they are
    dependent once it is added. That test, which may pass `max_given` by one, is not in Algorithm 27.3 of
    Kruse et al.; it changes nothing unless the tests err or the distribution has no perfect map. Where
    colliders conflict, the one with the stronger dependence wins. The arcs never make a cycle: an edge is
    dropped if `forbidden` leaves it no other way.

    Examples
    --------
    >>> from fastci.bayes.structure import pattern
    >>> found = pattern({"a": [], "b": ["a"], "c": [], "d": ["b", "c"]})
    >>> found.arcs, found.edges
    ((('b', 'd'), ('c', 'd')), (('a', 'b'),))
    """
    tester = as_tester(
        source, variables, hidden, states, weights, unknown, test, alpha, least_rows(rows_per_dof, method)
    )
    return _orient(Search(tester, method, max_given, required, forbidden))


def pc(data: Data, **options: Any) -> Parents:
    return _orient(_on_data(data, "pc", **options)).dag()


def sgs(data: Data, **options: Any) -> Parents:
    return _orient(_on_data(data, "sgs", **options)).dag()


def mmpc(data: Data, **options: Any) -> Array:
    """Return whether each two variables are adjacent, in the order of `data.variables`."""
    search = _on_data(data, "mmpc", **options)
    order = [search.tester.numbers[name] for name in data.variables]
    return search.adjacent[np.ix_(order, order)]


def _on_data(
    data: Data,
    method: Method,
    *,
    test: str = "g2",
    alpha: float = 0.05,
    max_given: int | None = None,
    rows_per_dof: float | None = None,
    required: Iterable[Pair] = (),
    forbidden: Iterable[Pair] = (),
) -> Search:
    tester = DataTester(data, test, alpha, least_rows(rows_per_dof, method))
    return Search(tester, method, max_given, required, forbidden)


def least_rows(rows_per_dof: float | None, method: str) -> float:
    if rows_per_dof is None:
        return SGS_ROWS_PER_DOF if as_choice(method, "method", METHODS) == "sgs" else 0.0
    return as_float(rows_per_dof, "rows_per_dof", 0)


def colliders(tester: Tester, found: Skeleton) -> list[tuple[str, str, str]]:
    """Return each unshielded collider as (one end, middle, other end), the most certain first."""
    names, numbers, listed, triples = tester.names, tester.numbers, [], []
    for middle, neighbors in PartialGraph(names, found.edges).adjacent.items():
        around = np.array(sorted(numbers[name] for name in neighbors), np.int64)
        for one, other, given in found._separated_without(numbers[middle], around):
            triples.append((names[one], middle, names[other]))
            listed.append((one, [*given, numbers[middle]], (), [other]))
    log_p, _ = tester.run(jobs_of(listed, 0))
    untested_last = np.where(log_p == -np.inf, tester.log_alpha, log_p)
    return [triples[i] for i in np.argsort(untested_last, kind="stable") if log_p[i] <= tester.log_alpha]


def _orient(search: Search) -> Pattern:
    found = search.skeleton()
    graph = PartialGraph(found.variables, found.edges)
    for arc in search.required:
        graph.direct(*arc)
    for head, tail in search.forbidden:
        if head in graph.undirected[tail]:
            if graph.reaches(head, tail):
                graph.remove(tail, head)
            else:
                graph.direct(tail, head)
    for triple in colliders(search.tester, found):
        graph.add_collider(*triple)
    graph.apply_meek_rules()
    return pattern_of(found.variables, graph)
