"""Bayesian networks over discrete variables."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from fastci._core.stored import storable
from fastci._core.typing import Floats, Seed
from fastci.bayes._model import Directed, Model, Unknown
from fastci.bayes._names import State, as_parents, check_acyclic, check_keys
from fastci.bayes._values import as_conditional, frozen

if TYPE_CHECKING:
    from fastci.bayes._learning.fitting import Prior


@storable("bayes.BayesNet")
class BayesNet(Directed, Model):
    """A directed acyclic graph of discrete variables, each with its probabilities given its parents.

    A network copies its arguments and cannot be changed afterwards.

    Parameters
    ----------
    states : mapping of str to sequence
        Each variable's state names: strings, numbers or booleans. Its order is that of `variables`.
    parents : mapping of str to sequence of str
        Each variable's parents. A variable that is left out has none.
    tables : mapping of str to array_like
        Each variable's probabilities, with an axis for each parent, in order, and its own axis last. A row
        must sum to 1 within 0.02, and is divided by its sum. A Series or DataFrame whose labels are the
        states is read by them.

    Examples
    --------
    >>> from fastci.bayes import BayesNet
    >>> net = BayesNet(
    ...     states={"rain": ["no", "yes"], "grass": ["dry", "wet"]},
    ...     parents={"grass": ["rain"]},
    ...     tables={"rain": [0.8, 0.2], "grass": [[0.9, 0.1], [0.25, 0.75]]},
    ... )
    >>> net.variables, net.parents["grass"], net.tables["grass"].shape
    (('rain', 'grass'), ('rain',), (2, 2))
    """

    __module__ = "fastci.bayes"
    __slots__ = ()

    def __init__(
        self,
        states: Mapping[str, Iterable[State]],
        parents: Mapping[str, Iterable[str]],
        tables: Mapping[str, ArrayLike],
    ) -> None:
        check_keys(states, parents=parents, tables=tables)
        super().__init__(states)
        if absent := [name for name in states if name not in tables]:
            raise ValueError(f"tables has no table for {absent[0]!r}")
        self._parents = {name: as_parents(parents.get(name, ()), name, states) for name in self._variables}
        check_acyclic(self._parents)
        self._tables = {
            name: as_conditional(tables[name], name, {other: self._states[other] for other in (*given, name)})
            for name, given in self._parents.items()
        }

    @classmethod
    def _of(
        cls,
        states: Mapping[str, tuple[State, ...]],
        parents: Mapping[str, tuple[str, ...]],
        tables: Mapping[str, Floats],
    ) -> "BayesNet":
        """Build a network from parts that are known to be right. Each has an entry for every variable."""
        net = object.__new__(cls)
        net._variables, net._states, net._derived = tuple(states), dict(states), {}
        net._parents = {name: parents[name] for name in states}
        net._tables = {name: frozen(tables[name]) for name in states}
        return net

    @property
    def n_parameters(self) -> int:
        """The number of free parameters: in each row of each table, all but one."""
        return sum(math.prod(table.shape[:-1]) * (table.shape[-1] - 1) for table in self._tables.values())

    def fit(
        self,
        data: Any,
        *,
        weights: Any = None,
        prior: "Prior" = None,
        equivalent_sample_size: float | None = None,
        unknown: Unknown = "raise",
        tol: float = 1e-6,
        max_iter: int = 1000,
        restarts: int = 0,
        seed: Seed = None,
        max_bytes: int | None = None,
    ) -> "BayesNet":
        """Return a network with this one's graph and states, and tables fitted to `data`.

        Where cells or columns are missing, EM starts from this network's tables.

        Parameters
        ----------
        data, weights, prior, equivalent_sample_size, unknown, max_bytes
            As in `fastci.bayes.learn`.
        tol : float
            EM ends when an iteration raises the log-likelihood by less than this for each case.
        max_iter : int
            The most iterations of EM.
        restarts : int
            Further runs of EM, from random tables. The best run is kept.
        seed : int or numpy.random.Generator, optional
            For the restarts.
        """
        from fastci.bayes._learning.criterion import check_sample_size
        from fastci.bayes._learning.data import as_data
        from fastci.bayes._learning.fitting import fit_tables

        check_sample_size(equivalent_sample_size, prior)
        return fit_tables(
            as_data(data, self._states, weights, variables=self._variables, unknown=unknown),
            self._parents,
            self._tables,
            prior=prior,
            equivalent_sample_size=1.0 if equivalent_sample_size is None else equivalent_sample_size,
            tol=tol,
            max_iter=max_iter,
            restarts=restarts,
            seed=seed,
            max_bytes=max_bytes,
        )

    def do(self, interventions: Mapping[str, Any]) -> "BayesNet":
        """Return the network in which some variables are set from outside, and so have no parents.

        Parameters
        ----------
        interventions : mapping of str to state or array_like
            The state that each variable is set to, or the probabilities with which it is set to each.
        """
        from fastci.bayes._intervention import intervene

        return intervene(self, interventions)

    def to_pgmpy(self) -> Any:
        """Return this network as pgmpy's `DiscreteBayesianNetwork`."""
        from fastci.bayes._peers.pgmpy import to_pgmpy

        return to_pgmpy(self)

    def to_pyagrum(self) -> Any:
        """Return this network as pyAgrum's `BayesNet`, whose state names are strings."""
        from fastci.bayes._peers.pyagrum import to_pyagrum

        return to_pyagrum(self)

    def _factors(self) -> Iterator[tuple[tuple[str, ...], Floats]]:
        return (((*self._parents[name], name), table) for name, table in self._tables.items())

    def _stored(self) -> dict[str, Any]:
        return {"states": self._states, "parents": self._parents, "tables": self._tables}

    def __reduce__(self) -> Any:
        return type(self), (self._states, self._parents, self._tables)

    def __repr__(self) -> str:
        return f"<BayesNet: variables={len(self._variables)}, arcs={sum(map(len, self._parents.values()))}>"
