"""What the kinds of network share."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from fastci._core.typing import Floats, Seed
from fastci.bayes._names import State, as_states

if TYPE_CHECKING:
    import networkx
    import pandas

    from fastci.bayes._assignment import Assignment
    from fastci.bayes._evidence import Codebook
    from fastci.bayes._table import Table

T = TypeVar("T")
Evidence: TypeAlias = Mapping[str, State] | None
Likelihoods: TypeAlias = Mapping[str, ArrayLike] | None
Variables: TypeAlias = str | Iterable[str] | None
Unknown: TypeAlias = Literal["raise", "missing"]


class Network:
    """Discrete variables with their states. Nothing of it changes once it is built."""

    __slots__ = ("__weakref__", "_derived", "_states", "_variables")

    def __init__(self, states: Mapping[str, Iterable[State]]) -> None:
        if not states:
            raise ValueError("states is empty; a network must have at least 1 variable")
        self._variables = tuple(map(str, states))
        self._states = {name: as_states(states[name], name) for name in self._variables}
        self._derived: dict[Any, Any] = {}

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in the order of the columns of an array of cases."""
        return self._variables

    @property
    def states(self) -> Mapping[str, tuple[State, ...]]:
        """Each variable's state names."""
        return MappingProxyType(self._states)

    def _once(self, derive: Callable[[Self], T]) -> T:
        """Return `derive(self)`, which is kept. Threads that race may each work it out."""
        try:
            return self._derived[derive]
        except KeyError:
            return self._derived.setdefault(derive, derive(self))

    @property
    def _codebook(self) -> "Codebook":
        return self._once(_codebook_of)


class Directed(Network):
    """A network whose nodes have parents, and tables given those."""

    __slots__ = ("_parents", "_tables")
    _parents: dict[str, tuple[str, ...]]
    _tables: dict[str, Floats]

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each node's parents, in the order of its table's axes."""
        return MappingProxyType(self._parents)

    @property
    def tables(self) -> Mapping[str, Floats]:
        """Each chance variable's read-only table, with its own axis last."""
        return MappingProxyType(self._tables)

    @property
    def graph(self) -> "networkx.DiGraph":
        """A new `networkx.DiGraph` with an arc from each parent to its child."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self._parents)
        graph.add_edges_from((parent, name) for name, given in self._parents.items() for parent in given)
        return graph


class Model(Network):
    """A distribution that is a product of tables."""

    __slots__ = ()

    def query(
        self,
        target: str,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
        max_bytes: int | None = None,
    ) -> Floats:
        """Return one variable's probabilities, in the order of its states, with no junction tree built.

        Parameters
        ----------
        target : str
        evidence : mapping of str to state, optional
            The observed variables' state names. None and NaN mean unobserved.
        likelihoods : mapping of str to array_like, optional
            Uncertain evidence: a number for each state, by which the distribution is multiplied.
        unknown : {"raise", "missing"}
            Whether a name that is none of its variable's states is an error, or means unobserved.
        max_bytes : int, optional
            The most memory for the tables in between. The default is half of the machine's.

        Raises
        ------
        ValueError
            If the evidence is impossible, or a name is unknown.
        fastci.LimitError
            If the query needs more than `max_bytes`. This is known before it starts.
        """
        return _elimination().marginal(self, target, evidence, likelihoods, unknown, max_bytes)

    def joint(
        self,
        targets: Variables = None,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        order: Iterable[str] | None = None,
        unknown: Unknown = "raise",
        max_bytes: int | None = None,
    ) -> "Table":
        """Return the joint probabilities of `targets`, by default all, with the axes in that order.

        `order` names variables in the order of their elimination, which is otherwise chosen. The other
        arguments and the errors are those of `query`.
        """
        return _elimination().joint(self, targets, evidence, likelihoods, order, unknown, max_bytes)

    def log_evidence(
        self,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
        max_bytes: int | None = None,
    ) -> float:
        """Return the natural logarithm of the evidence's probability, which is -inf if it is impossible.

        The arguments are those of `query`.
        """
        return _elimination().log_evidence(self, evidence, likelihoods, unknown, max_bytes)

    def most_probable(
        self,
        targets: Variables = None,
        evidence: Evidence = None,
        *,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
        max_bytes: int | None = None,
    ) -> "Assignment":
        """Return the most probable states of `targets`, by default all, summed over the other variables.

        This is the marginal MAP. The result has `states`, by name, and `log_probability`, of those states
        together with the evidence. The other arguments and the errors are those of `query`.
        """
        return _elimination().most_probable(self, targets, evidence, likelihoods, unknown, max_bytes)

    def sample(
        self,
        n_samples: int,
        *,
        evidence: Evidence = None,
        likelihoods: Likelihoods = None,
        unknown: Unknown = "raise",
        seed: Seed = None,
    ) -> "pandas.DataFrame":
        """Return `n_samples` independent cases, as a DataFrame with a categorical column for each variable.

        With `evidence` or `likelihoods` they are exact draws from the posterior. Those and `unknown` are as
        in `query`.
        """
        from fastci.bayes._sampling.forward import sample

        return sample(self, n_samples, seed, evidence, likelihoods, unknown)

    def revise(
        self,
        marginals: Mapping[Any, ArrayLike] | Iterable["Table"],
        *,
        tol: float = 1e-10,
        max_iter: int = 1000,
    ) -> Self:
        """Return the nearest network, by relative entropy, that has the given marginals.

        Parameters
        ----------
        marginals : mapping, or list of Table
            A variable, or a tuple of them, and its new probabilities. These may be a mapping that names only
            some states; the others then keep their proportions.
        tol : float
            How far a marginal may stay from its target.
        max_iter : int
            The most rounds of iterative proportional fitting.

        Raises
        ------
        ValueError
            If the marginals contradict each other, ask for mass on an impossible state, or are not reached
            in `max_iter` rounds.
        """
        from fastci.bayes._revision import revise

        return revise(self, marginals, tol, max_iter)

    def _factors(self) -> Iterator[tuple[tuple[str, ...], Floats]]:
        """Yield each table's variables and numbers. A `BayesNet` has one for each variable, in order."""
        raise NotImplementedError


def _codebook_of(net: Network) -> "Codebook":
    from fastci.bayes._evidence import Codebook

    return Codebook(net.states)


@functools.cache
def _elimination() -> Any:
    """Models and files need no Numba, so the engine is imported late."""
    from fastci.bayes import _elimination

    return _elimination
