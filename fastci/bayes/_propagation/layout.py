"""The cliques of a join tree, its edges and the places of the tables: chosen, or given and checked."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import networkx as nx

from fastci._core.checks import as_int
from fastci._core.errors import LimitError
from fastci.bayes._axes import MAX_AXES
from fastci.bayes._cliques import eliminate, grow_cliques, links_by_running_intersection
from fastci.bayes._model import Model
from fastci.bayes._names import as_variables
from fastci.bayes._network import BayesNet
from fastci.bayes._propagation.schedule import Schedule
from fastci.bayes._triangulation import HOPELESS, elimination_order

REMEDY = "use JunctionTree, which needs less, or fastci.bayes.approximate"
Edge = tuple[int, int]


class Layout:
    """Variables are numbers here. `homes` has each variable's smallest clique, and `places` each table's."""

    def __init__(self, net: Model, cliques: Any = None, tree: Any = None, assignment: Any = None) -> None:
        self._net, self._sizes = net, [len(states) for states in net.states.values()]
        self.scopes = [[net._codebook.numbers[name] for name in names] for names, _ in net._factors()]
        if cliques is None and (tree is not None or assignment is not None):
            raise ValueError("tree and assignment refer to cliques by number, so they need cliques")
        self.cliques = self._choose_cliques() if cliques is None else self._read_cliques(cliques)
        self.entries = [math.prod(self._sizes[each] for each in clique) for clique in self.cliques]
        self._holders: list[list[int]] = [[] for _ in self._sizes]  # Each variable's cliques, smallest first.
        for number in sorted(range(len(self.cliques)), key=self.entries.__getitem__):
            for variable in self.cliques[number]:
                self._holders[variable].append(number)
        if [] in self._holders:
            raise ValueError(f"no clique holds {net.variables[self._holders.index([])]!r}")
        self.homes = [holders[0] for holders in self._holders]
        self.edges = self._one_tree(self._choose_edges() if tree is None else self._read_edges(tree))
        self.keys: Sequence[Any] = net.variables if isinstance(net, BayesNet) else range(len(self.scopes))
        self.places = self._place_tables({} if assignment is None else assignment)

    @functools.cached_property
    def schedule(self) -> Schedule:
        """The work of propagating a case."""
        parts = self.cliques, self.edges, self.scopes, self.places, self.homes
        return Schedule(self._sizes, *parts)

    def _choose_cliques(self) -> list[list[int]]:
        # A variable with one state takes an axis, so the search counts two states, and its bound allows that.
        sizes = [max(size, 2) for size in self._sizes]
        hopeless = HOPELESS * 2 ** min(self._sizes.count(1), MAX_AXES)
        if (order := elimination_order(self.scopes, sizes, hopeless=hopeless)) is None:
            raise LimitError(f"the join tree needs more than an exabyte; {REMEDY}")
        return [sorted(clique) for clique in grow_cliques(eliminate(self.scopes, order))]

    def _read_cliques(self, cliques: Any) -> list[list[int]]:
        if isinstance(cliques, str | set | frozenset) or not isinstance(cliques, Iterable):
            raise TypeError(f"cliques must be a list of lists of variables, got {cliques!r:.100}")
        number = self._net._codebook.number
        return [[number(name, "cliques") for name in as_variables(each, "a clique")] for each in cliques]

    def _choose_edges(self) -> list[Edge]:
        if (links := links_by_running_intersection(self.cliques)) is not None:
            return links
        shared = Counter(pair for each in self._holders for pair in itertools.combinations(sorted(each), 2))
        graph = nx.Graph([(*pair, {"weight": count}) for pair, count in shared.items()])
        return list(nx.maximum_spanning_edges(graph, data=False))

    def _read_edges(self, tree: Any) -> list[Edge]:
        try:
            pairs = [(one, other) for one, other in tree]
        except (TypeError, ValueError):
            raise TypeError(f"tree must be a list of pairs of clique numbers, got {tree!r:.100}") from None
        return [
            (self.number(one, "a clique in tree"), self.number(other, "a clique in tree"))
            for one, other in pairs
        ]

    def number(self, clique: Any, what: str) -> int:
        """Return the checked number of a clique."""
        return as_int(clique, what, 0, len(self.cliques) - 1)

    def _one_tree(self, edges: list[Edge]) -> list[Edge]:
        """Check a forest for the running intersection property, and chain its trees by empty separators."""
        parts, joins = nx.utils.UnionFind(), Counter[int]()
        for one, other in edges:
            if parts[one] == parts[other]:
                raise ValueError(f"tree has a circle, which the edge {one, other} closes")
            parts.union(one, other)
            joins.update(set(self.cliques[one]).intersection(self.cliques[other]))
        for variable, holders in enumerate(self._holders):
            if joins[variable] < len(holders) - 1:
                raise ValueError(
                    f"the cliques make no join tree: those with {self._net.variables[variable]!r} are not "
                    "connected among themselves"
                )
        smallest: dict[int, int] = {}
        for number in sorted(range(len(self.cliques)), key=self.entries.__getitem__):
            smallest.setdefault(parts[number], number)
        return [*edges, *itertools.pairwise(sorted(smallest.values()))]

    def _place_tables(self, assignment: Any) -> list[int]:
        if not isinstance(assignment, Mapping):
            raise TypeError(f"assignment must map tables to clique numbers, got {type(assignment).__name__}")
        if strangers := assignment.keys() - set(self.keys):
            kind = "variable" if isinstance(self._net, BayesNet) else "factor's number"
            raise ValueError(f"assignment has the key {min(strangers, key=str)!r}, which is not a {kind}")
        places = []
        chosen: dict[frozenset[int], int] = {}
        for key, scope in zip(self.keys, map(frozenset, self.scopes)):
            if key in assignment:
                place = self._holder(key, scope, [self.number(assignment[key], f"the clique of {key!r}")])
            elif (place := chosen.get(scope, -1)) < 0:
                candidates = min((self._holders[each] for each in scope), key=len, default=[0])
                place = chosen[scope] = self._holder(key, scope, candidates)
            places.append(place)
        return places

    def _holder(self, key: Any, scope: frozenset[int], candidates: list[int]) -> int:
        for number in candidates:
            if scope.issubset(self.cliques[number]):
                return number
        names = ", ".join(self._net.variables[each] for each in sorted(scope))
        raise ValueError(f"the table of {key!r} needs a clique that holds all of {names}")
