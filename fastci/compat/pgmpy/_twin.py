"""fastci's copy of a pgmpy model, and the translation of arguments and answers."""

import copy
import operator
import weakref
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas
from pgmpy import config
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.utils.compat_fns import to_numpy

from fastci._core.errors import LimitError
from fastci._core.reprs import summary
from fastci._core.typing import Floats, Ints
from fastci.bayes import BayesNet, JunctionTree
from fastci.bayes._model import Model
from fastci.bayes._peers.pgmpy import from_pgmpy, nodes_of, table_of
from fastci.bayes._values import as_conditional
from fastci.compat.pgmpy._arguments import as_list

# A tree within these limits is built in milliseconds.
SMALL_VARIABLES, SMALL_BYTES = 100, 2**22

_TWINS: dict[int, "Twin"] = {}


class _UnknownStateError(ValueError, KeyError):
    """pgmpy raises the one in some calls, and the other in the rest."""

    __str__ = ValueError.__str__


def twin_of(model: Any, quick: bool = False) -> "Twin":
    """Return the copy of the model as it is now: pgmpy's engines follow changes to their model.

    A `quick` look sees other factors and other numbers, but not arcs and names that were edited in place.
    """
    if (old := _TWINS.get(id(model))) is not None:
        factors = _factors_of(model)
        numbers = _numbers(factors)
        same = numbers == old.numbers
        if same and quick and all(map(operator.is_, factors, old.factors)):
            return old
        if _layout(model) == old.layout:
            if same:
                old.factors = list(factors)
                return old
            if isinstance(old.net, BayesNet):
                return _keep(model, old.edited(old.net, factors, numbers))
    return _keep(model, Twin(model))


def _keep(model: Any, twin: "Twin") -> "Twin":
    if id(model) not in _TWINS:
        weakref.finalize(model, _TWINS.pop, id(model), None)
    _TWINS[id(model)] = twin
    return twin


def directed_twin_of(model: Any) -> tuple["Twin", BayesNet]:
    if not isinstance(model, DiscreteBayesianNetwork):
        raise TypeError(f"model must be a DiscreteBayesianNetwork, got {type(model).__name__}")
    return (twin := twin_of(model)), cast(BayesNet, twin.net)


def engine_repr(engine: Any) -> str:
    """Serves as the `__repr__` of a class that has a `model`."""
    return summary(engine, model=type(engine.model).__name__, variables=len(nodes_of(engine.model)))


def _factors_of(model: Any) -> list[Any]:
    return model.cpds if hasattr(model, "cpds") else model.factors


def _numbers(factors: list[Any]) -> list[bytes]:
    try:
        return [each.values.tobytes() for each in factors]
    except AttributeError:  # PyTorch's tensors.
        return [to_numpy(each.values).tobytes() for each in factors]


def _layout(model: Any) -> tuple[list[Any], list[Any]]:
    """Return all of the model but its numbers. The factors' names are not copied."""
    graph = [(node, *near) for node, near in model.adjacency()]
    return graph, [(each.values.shape, each.variables, each.state_names) for each in _factors_of(model)]


class Twin:
    """A network, and pgmpy's names for its variables and states, which may be any hashable values."""

    def __init__(self, model: Any) -> None:
        self.net = from_pgmpy(model)
        self.factors = list(_factors_of(model))
        self.numbers, (graph, scopes) = _numbers(self.factors), _layout(model)
        self.layout = (
            graph,
            [
                (shape, nodes[:], {node: each[:] for node, each in states.items()})
                for shape, nodes, states in scopes
            ],
        )
        self.names = dict(zip(nodes_of(model), self.net.variables))
        self.nodes = {name: node for node, name in self.names.items()}
        self.states: dict[Hashable, list[Any]] = {
            node: list(self.net.states[name]) for node, name in self.names.items()
        }
        for factor in self.factors:
            self.states.update(
                (node, list(factor.state_names[node]))
                for node in factor.variables
                if node in factor.state_names
            )
        self._codes = {node: {s: code for code, s in enumerate(each)} for node, each in self.states.items()}
        self._spelled = {
            node: (name, dict(zip(self.states[node], self.net.states[name])))
            for node, name in self.names.items()
        }
        # A `BayesNet` divides each row by its sum. Like pgmpy, a query by elimination takes it as it is.
        self.given: Model = self.net
        if isinstance(self.net, BayesNet):
            self.given = _with_tables(self.net, {self.names[f.variable]: table_of(f) for f in self.factors})

    def edited(self, net: BayesNet, cpds: list[Any], numbers: list[bytes]) -> "Twin":
        """Return the twin of a Bayesian network in which only numbers have changed."""
        given = {
            self.names[cpd.variable]: table_of(cpd)
            for cpd, now, before in zip(cpds, numbers, self.numbers)
            if now != before
        }
        divided = {
            name: as_conditional(table, name, {each: net.states[each] for each in (*net.parents[name], name)})
            for name, table in given.items()
        }
        twin = copy.copy(self)
        twin.factors, twin.numbers = list(cpds), numbers
        twin.net, twin.given = _with_tables(net, divided), _with_tables(cast(BayesNet, self.given), given)
        return twin

    @property
    def tree(self) -> JunctionTree:
        return self.net._once(JunctionTree)

    @property
    def small_tree(self) -> JunctionTree | None:
        return self.net._once(_small_tree)

    def name(self, node: Hashable, what: str) -> str:
        try:
            return self.names[node]
        except (KeyError, TypeError):
            raise ValueError(f"{what} names {node!r}, which is not a variable of the model") from None

    def evidence(self, evidence: Any, what: str = "evidence") -> dict[str, Any]:
        """Return observed states under fastci's names. Here None and NaN do not mean unobserved."""
        if evidence is None:
            return {}
        if not hasattr(evidence, "items"):
            raise TypeError(f"{what} must be a dict of variables and states, got {type(evidence).__name__}")
        named = {}
        for node, state in evidence.items():
            try:
                name, states = self._spelled[node]
                named[name] = states[state]
            except (KeyError, TypeError):
                self.name(node, what)
                raise _UnknownStateError(
                    f"{what} has {state!r}, which is not a state of {node!r}: {self.states[node]!r:.200}"
                ) from None
        return named

    def targets(self, variables: Any, observed: Mapping[str, Any]) -> list[str]:
        names = [self.name(node, "variables") for node in as_list(variables, "variables")]
        for name in names:
            if name in observed:
                raise ValueError(f"{self.nodes[name]!r} is in both variables and evidence")
        return names

    def likelihoods(self, factors: Any, what: str = "virtual_evidence") -> dict[str, Floats] | None:
        """Return one-variable factors' numbers: by name if they have the model's states, else in order."""
        if factors is None:
            return None
        vectors = {}
        for factor in as_list(factors, what):
            if not isinstance(factor, DiscreteFactor) or len(factor.variables) != 1:
                raise ValueError(f"{what} must be a list of TabularCPDs of one variable each, got {factor!r}")
            name, values = self.name(node := factor.variables[0], what), to_numpy(factor.values)
            if name in vectors:
                raise ValueError(f"{what} has {node!r} twice")
            if set(own := list(factor.state_names[node])) == set(self.states[node]):
                values = values[[own.index(state) for state in self.states[node]]]
            elif own != list(range(len(self.states[node]))):
                raise ValueError(f"{what} gives {node!r} the states {own}, not {self.states[node]}")
            vectors[name] = values
        return vectors

    def factor(self, names: Sequence[str], values: Floats) -> DiscreteFactor:
        """Return a factor that shares nothing with the twin, or with `values`."""
        factor = DiscreteFactor.__new__(DiscreteFactor)  # Its checks would take as long as the query.
        factor.variables, factor.state_names, factor.name_to_no, factor.no_to_name = [], {}, {}, {}
        for name in names:
            factor.variables.append(node := self.nodes[name])
            factor.state_names[node] = states = self.states[node][:]
            factor.name_to_no[node] = self._codes[node].copy()
            factor.no_to_name[node] = dict(enumerate(states))
        if config.BACKEND != "numpy":
            return DiscreteFactor(factor.variables, values.shape, values.copy(), factor.state_names)
        factor.cardinality, factor.values = np.array(values.shape, int), np.array(values, config.DTYPE)
        return factor

    def assignment(self, states: Mapping[str, Any]) -> dict[Hashable, Hashable]:
        """Return fastci's states of some variables under pgmpy's names."""
        codes = {name: self.net.states[name].index(state) for name, state in states.items()}
        return {self.nodes[name]: self.states[self.nodes[name]][code] for name, code in codes.items()}

    def cases(self, frame: Any, what: str) -> "pandas.DataFrame":
        """Return a DataFrame under fastci's names."""
        if not isinstance(frame, pandas.DataFrame):
            raise TypeError(f"{what} must be a DataFrame, got {type(frame).__name__}")
        return frame.set_axis([self.name(node, f"a column of {what}") for node in frame.columns], axis=1)

    def column(self, name: str, codes: Ints, categorical: bool = False) -> Any:
        """Return the states at these positions. At -1 they are missing."""
        states = pandas.Index(self.states[self.nodes[name]], tupleize_cols=False)
        if categorical:
            return pandas.Categorical.from_codes(codes, states, validate=False)
        if codes.min(initial=0) < 0:
            return pandas.Series(states).reindex(codes).array
        return states.array.take(codes)

    def frame(self, cases: "pandas.DataFrame", categorical: bool = False) -> "pandas.DataFrame":
        """Return fastci's categorical cases under pgmpy's names."""
        columns = {
            self.nodes[name]: self.column(name, each.array.codes, categorical) for name, each in cases.items()
        }
        return pandas.DataFrame(columns, cases.index, copy=False)


def _with_tables(net: BayesNet, tables: dict[str, Floats]) -> BayesNet:
    return BayesNet._of(net.states, net.parents, {**net.tables, **tables})


def _small_tree(net: Model) -> JunctionTree | None:
    try:
        return JunctionTree(net, SMALL_BYTES) if len(net.variables) <= SMALL_VARIABLES else None
    except LimitError:
        return None
