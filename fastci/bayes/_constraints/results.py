"""The graphs that tests of independence give."""

import functools
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from fastci._core.reprs import summary_of_fields
from fastci._core.stored import storable
from fastci._core.typing import Array
from fastci.bayes._constraints.orientation import Pair, PartialGraph
from fastci.bayes._learning.data import as_column
from fastci.bayes._names import as_variables, check_acyclic

if TYPE_CHECKING:
    import networkx


def as_pairs(pairs: Any, what: str, known: Container[str]) -> tuple[Pair, ...]:
    """Return distinct pairs of two variables, sorted."""
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise TypeError(f"{what} must be a list of pairs of variables, got {pairs!r}")
    found = set()
    for pair in pairs:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise TypeError(f"{what} must be a list of pairs of variables, but holds {pair!r}")
        for name in (ends := [*map(as_column, pair)]):
            if not isinstance(name, str) or name not in known:
                raise ValueError(f"{what} names {name!r}, which is not a variable")
        if ends[0] == ends[1]:
            raise ValueError(f"{what} joins {ends[0]!r} to itself")
        found.add((str(ends[0]), str(ends[1])))
    return tuple(sorted(found))


@dataclass(frozen=True, eq=False, repr=False)
class _Graph:
    """Graphs of one kind are equal if they have the same links and variables, in any order."""

    variables: tuple[str, ...]

    def _settle(self, directed: tuple[str, ...], undirected: tuple[str, ...]) -> None:
        """Check the fields, and give them their one form."""
        own: dict[str, Any] = {"variables": as_variables(self.variables, "variables")}
        for variable in own["variables"]:
            if not isinstance(variable, str):
                raise TypeError(f"the variables' names must be strings, got {variable!r}")
        for name in directed + undirected:
            pairs = as_pairs(getattr(self, name), name, set(own["variables"]))
            own[name] = pairs if name in directed else tuple(sorted({(min(p), max(p)) for p in pairs}))
        joined = Counter(frozenset(pair) for name in directed + undirected for pair in own[name])
        for pair, times in joined.most_common(1):
            if times > 1:
                raise ValueError(f"{min(pair)!r} and {max(pair)!r} are joined more than once")
        vars(self).update(own)

    def _key(self) -> tuple[frozenset[Any], ...]:
        return tuple(frozenset(getattr(self, each.name)) for each in fields(self) if each.compare)

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._key())

    __repr__ = summary_of_fields


def _networkx(variables: Iterable[str], pairs: Iterable[Pair], directed: bool) -> Any:
    import networkx

    graph = networkx.DiGraph() if directed else networkx.Graph()
    graph.add_nodes_from(variables)
    graph.add_edges_from(pairs)
    return graph


@storable("bayes.structure.Skeleton")
@dataclass(frozen=True, eq=False, repr=False)
class Skeleton(_Graph):
    """The pairs of variables that no test separated, and what separated the others.

    Attributes
    ----------
    variables : tuple of str
    edges : tuple of (str, str)
        Sorted, as are the two names of each.
    """

    edges: tuple[Pair, ...]
    # Arrays, since nearly all pairs have a separator: each pair's row or -1, and rows that end in -1s.
    _rows: Array = field(repr=False, compare=False)
    _separators: Array = field(repr=False, compare=False)

    def __post_init__(self) -> None:
        self._settle((), ("edges",))
        count, rows, separators = len(self.variables), self._rows, self._separators
        fits = all(isinstance(each, np.ndarray) and each.dtype.kind == "i" for each in (rows, separators))
        fits = fits and rows.shape == (count, count) and separators.ndim == 2
        if not fits or rows.max(initial=-1) >= len(separators) or separators.max(initial=-1) >= count:
            raise ValueError("the separators do not fit the variables")

    @functools.cached_property
    def _names(self) -> list[str]:
        return sorted(self.variables)

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self._names)}

    def separator(self, x: str, y: str) -> tuple[str, ...] | None:
        """Return the variables, sorted, given which `x` and `y` were found independent; None if none were."""
        ((x, y),) = as_pairs([(x, y)], "the pair", self._numbers)
        row = self._rows[self._numbers[x], self._numbers[y]]
        return None if row < 0 else tuple(self._names[member] for member in self._members(row))

    def _members(self, row: int) -> list[int]:
        return sorted(member for member in self._separators[row].tolist() if member >= 0)

    def _separated_without(self, middle: int, among: Array) -> Iterator[tuple[int, int, list[int]]]:
        """Yield the pairs `among` some variables that have a separator without `middle`, and that."""
        rows = self._rows[among[:, None], among]
        lacking = (among[:, None] < among) & (rows >= 0) & (self._separators[rows] != middle).all(axis=2)
        for i, j in zip(*lacking.nonzero()):
            yield among[i], among[j], self._members(rows[i, j])

    @property
    def graph(self) -> "networkx.Graph":
        """A new `networkx.Graph`."""
        return _networkx(self.variables, self.edges, directed=False)

    def _stored(self) -> dict[str, Any]:
        return {each.name.lstrip("_"): getattr(self, each.name) for each in fields(self)}

    @classmethod
    def _restored(cls, variables: Any, edges: Any, rows: Any, separators: Any) -> "Skeleton":
        return cls(variables, edges, rows, separators)


@storable("bayes.structure.Pattern")
@dataclass(frozen=True, eq=False, repr=False)
class Pattern(_Graph):
    """A partially directed acyclic graph, such as the CPDAG that stands for all equivalent DAGs.

    Parameters
    ----------
    variables : sequence of str
    arcs : iterable of (str, str)
        The directed edges, as (parent, child). The attribute is sorted.
    edges : iterable of (str, str)
        The undirected edges. The attribute is sorted, as are the two names of each.

    Examples
    --------
    >>> from fastci.bayes.structure import Pattern
    >>> Pattern(["a", "b", "c"], arcs=[("c", "b")], edges=[("a", "b")]).dag()
    {'a': ('b',), 'b': ('c',), 'c': ()}
    """

    arcs: tuple[Pair, ...] = ()
    edges: tuple[Pair, ...] = ()

    def __post_init__(self) -> None:
        self._settle(("arcs",), ("edges",))
        check_acyclic({name: tuple(sorted(given)) for name, given in self._partial().parents.items()})

    def _partial(self) -> PartialGraph:
        graph = PartialGraph(self.variables, self.arcs + self.edges)
        for arc in self.arcs:
            graph.direct(*arc)
        return graph

    def dag(self) -> dict[str, tuple[str, ...]]:
        """Return each variable's parents in a DAG that keeps the arcs and directs the edges.

        It has no new unshielded collider if there is such a DAG. It never has a cycle.
        """
        parents = self._partial().complete()
        return {name: tuple(sorted(parents[name])) for name in self.variables}

    @property
    def graph(self) -> "networkx.DiGraph":
        """A new `networkx.DiGraph`, in which an undirected edge is an arc each way."""
        backwards = tuple((other, one) for one, other in self.edges)
        return _networkx(self.variables, self.arcs + self.edges + backwards, directed=True)


def pattern_of(variables: Iterable[str], graph: PartialGraph) -> Pattern:
    arcs = tuple((parent, name) for name, given in graph.parents.items() for parent in given)
    edges = tuple((name, other) for name, others in graph.undirected.items() for other in others)
    return Pattern(tuple(variables), arcs, edges)


@storable("bayes.causal.CausalGraph")
@dataclass(frozen=True, eq=False, repr=False)
class CausalGraph(_Graph):
    """What inductive causation finds. Each attribute but `variables` is a sorted tuple of pairs.

    Attributes
    ----------
    variables : tuple of str
    marked
        (cause, effect): genuine causal influences.
    unmarked
        (cause, effect): causal influences, or the work of a hidden common cause.
    bidirected
        Pairs that have a hidden common cause.
    undirected
        Pairs that cannot be classified.
    """

    marked: tuple[Pair, ...] = ()
    unmarked: tuple[Pair, ...] = ()
    bidirected: tuple[Pair, ...] = ()
    undirected: tuple[Pair, ...] = ()

    def __post_init__(self) -> None:
        self._settle(("marked", "unmarked"), ("bidirected", "undirected"))
