"""The steps that fill the cliques of a forest and send both messages of each edge, by equation 26.2."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from fastci.bayes._propagation.steps import ADD, FOLD

Scope = Sequence[int]


class Schedule:
    """The work for any case. Variables, cliques and tables are numbers here.

    The tables are, in order: the cliques' potentials; the network's tables; the variables' likelihoods,
    with their observations, and their marginals; the messages; each tree's total; and scratch.

    Parameters
    ----------
    sizes, cliques, edges
        The variables' numbers of states, and the forest.
    scopes, places
        The axes of each of the network's tables, and its clique.
    homes
        Each variable's clique for its likelihood and marginal.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        cliques: Sequence[Scope],
        edges: Sequence[tuple[int, int]],
        scopes: Sequence[Scope],
        places: Sequence[int],
        homes: Sequence[int],
    ) -> None:
        self.sizes, self.scopes = sizes, [*cliques, *scopes]
        self.likelihoods, self.marginals = (self._new((v,) for v in range(len(sizes))) for _ in range(2))
        self.full = len(cliques), len(self.scopes)  # These tables always hold every state.
        self.messages: dict[tuple[int, int], int] = {}
        self.neighbors: list[list[int]] = [[] for _ in cliques]
        for one, other in edges:
            separator = sorted(set(cliques[one]).intersection(cliques[other]))
            self.messages[one, other], self.messages[other, one] = self._new([separator, separator])
            self.neighbors[one].append(other)
            self.neighbors[other].append(one)
        parents = self._root()
        self.totals = self._new(() for parent in parents.values() if parent < 0)
        self.entries = [math.prod([sizes[each] for each in scope]) for scope in self.scopes]
        self.scratch = len(self.entries)
        self._steps: list[int] = []
        for table, clique in enumerate(places, len(cliques)):
            self._step(ADD, clique, table, clique, clique)
        residents: list[list[int]] = [[] for _ in cliques]
        for variable, home in enumerate(homes):
            residents[home].append(self.marginals[variable])
            self._step(ADD, home, self.likelihoods[variable], home, home)
        self._collect(parents)
        self._distribute(parents, residents)
        self.n_bytes = 8 * (sum(self.entries) + 2 * max(self.entries))  # With the kernel's two lists.
        self.steps = np.array(self._steps, np.int64).reshape(-1, 5)
        self.firsts = np.cumsum([0, *map(len, self.scopes)])
        self.members = np.array([variable for scope in self.scopes for variable in scope], np.int64)
        self.first_states = np.cumsum([0, *sizes[:-1]])
        del self._steps

    def _new(self, scopes: Iterable[Scope]) -> range:
        first = len(self.scopes)
        self.scopes += scopes
        return range(first, len(self.scopes))

    def _root(self) -> dict[int, int]:
        """Return each clique's parent, or -1, with parents before their children."""
        parents: dict[int, int] = {}
        for root in range(len(self.neighbors)):
            waiting = [] if root in parents else [(root, -1)]
            while waiting:
                clique, parents[clique] = waiting.pop()
                waiting += [(other, clique) for other in self.neighbors[clique] if other != parents[clique]]
        return parents

    def _collect(self, parents: dict[int, int]) -> None:
        totals = iter(self.totals)
        for clique, parent in reversed(parents.items()):
            product = self._absorb(clique, clique, [n for n in self.neighbors[clique] if n != parent])
            self._step(FOLD, clique, next(totals) if parent < 0 else self.messages[clique, parent], product)

    def _distribute(self, parents: dict[int, int], residents: list[list[int]]) -> None:
        for clique, parent in parents.items():
            children = [other for other in self.neighbors[clique] if other != parent]
            product = self._absorb(clique, clique, [parent] if parent >= 0 else [])
            if children:
                product = self._send_each(clique, product, children)
            if residents[clique]:
                product = self._absorb(clique, product, children[-1:], overwrite=True)
                for marginal in residents[clique]:
                    self._step(FOLD, clique, marginal, product)

    def _send_each(self, clique: int, product: int, receivers: list[int]) -> int:
        """Send each the product with the others' messages, and return that table for the last.

        Halving takes few products, and no division by zeros.
        """
        while len(receivers) > 1:
            first, receivers = receivers[: len(receivers) // 2], receivers[len(receivers) // 2 :]
            self._send_each(clique, self._absorb(clique, product, receivers), first)
            product = self._absorb(clique, product, first, overwrite=True)
        self._step(FOLD, clique, self.messages[clique, receivers[0]], product)
        return product

    def _absorb(self, clique: int, product: int, senders: list[int], overwrite: bool = False) -> int:
        """Return the table of `product` with the senders' messages. No potential is overwritten."""
        result = product + (not overwrite) if product >= self.scratch else self.scratch
        for sender in senders:
            self.entries += [0] * (result + 1 - len(self.entries))
            self.entries[result] = max(self.entries[result], self.entries[clique])
            self._step(ADD, clique, self.messages[sender, clique], product, result)
            product = result
        return product

    def _step(self, kind: int, clique: int, small: int, large: int, result: int = 0) -> None:
        self._steps += kind, small, large, result, clique
