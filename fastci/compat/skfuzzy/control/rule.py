"""Rules, and their graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastci.compat.skfuzzy.control._edits import Watched, WatchedList
from fastci.compat.skfuzzy.control.state import StatefulProperty
from fastci.compat.skfuzzy.control.term import (
    Connective,
    FuzzyAggregationMethods,
    Term,
    TermPrimitive,
    WeightedTerm,
    name_of,
)

__all__ = ["Rule"]


class Rule(Watched):
    """If `antecedent`, then `consequent`. Each argument is an attribute too, and may be set later.

    Parameters
    ----------
    antecedent
        A term, or terms joined by `&`, `|` and `~`.
    consequent
        A term, `term % weight`, or a sequence of these.
    label
        A name that no other rule of the system has.
    and_func, or_func
        Functions of two degrees. NumPy's and Python's minimum, maximum, product and sum run compiled.

    Attributes
    ----------
    aggregate_firing
        The premise's truth, indexed by simulation.
    """

    aggregate_firing = StatefulProperty()

    def __init__(
        self,
        antecedent: TermPrimitive | None = None,
        consequent: Any = None,
        label: Any = None,
        and_func: Connective = np.fmin,
        or_func: Connective = np.fmax,
    ) -> None:
        self._aggregation_methods = FuzzyAggregationMethods()
        self._antecedent: TermPrimitive | None = None
        self._consequent: WatchedList | None = None
        self.and_func, self.or_func, self.label = and_func, or_func, id(self) if label is None else label
        if antecedent is not None:
            self.antecedent = antecedent
        if consequent is not None:
            self.consequent = consequent

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("and_func", "or_func") and value is not np.fmin and value is not np.fmax:
            try:
                value(0.25, 0.75)
            except Exception as error:
                raise ValueError(f"{name} must be a function of two floats, got {value!r}") from error
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        given = self._consequent
        conclusions = given[0] if given and len(given) == 1 else given
        return (
            f"IF {self._antecedent} THEN {conclusions}\n"
            f"\tAND aggregation function : {name_of(self.and_func)}\n"
            f"\tOR aggregation function  : {name_of(self.or_func)}"
        )

    @property
    def and_func(self) -> Connective:
        """The function for `&`."""
        return self._aggregation_methods.and_func

    @and_func.setter
    def and_func(self, function: Connective) -> None:
        self._aggregation_methods.and_func = function

    @property
    def or_func(self) -> Connective:
        """The function for `|`."""
        return self._aggregation_methods.or_func

    @or_func.setter
    def or_func(self, function: Connective) -> None:
        self._aggregation_methods.or_func = function

    @property
    def antecedent(self) -> Any:
        """The premise."""
        if self._antecedent is None:
            raise ValueError("the rule has no antecedent yet")
        return self._antecedent

    @antecedent.setter
    def antecedent(self, value: Any) -> None:
        if not isinstance(value, TermPrimitive):
            raise ValueError(f"antecedent must be a term, or terms joined by &, | and ~, got {value!r}")
        self._antecedent = value

    @property
    def antecedent_terms(self) -> list[Term]:
        """The premise's terms, from left to right."""
        return [part._current() for part in self.antecedent._parts() if isinstance(part, Term)]

    @property
    def consequent(self) -> Any:
        """The conclusions, as a list of weighted terms."""
        if self._consequent is None:
            raise ValueError("the rule has no consequent yet")
        return self._consequent

    @consequent.setter
    def consequent(self, value: Any) -> None:
        items = list(value) if isinstance(value, Iterable) else [value]
        if not all(isinstance(item, Term | WeightedTerm) for item in items):
            raise ValueError(f"consequent must be a term, term % weight or several of these, got {value!r}")
        self._consequent = WatchedList(WeightedTerm(it) if isinstance(it, Term) else it for it in items)

    @property
    def graph(self) -> Any:
        """A networkx graph from the inputs, by way of their terms and the rule, to the outputs."""
        return flow_graph([self])

    @property
    def graph_n(self) -> tuple[Any, list[list[Any]]]:
        """A graph of labels, and a list of [label, colour]: green for what the premise uses, else red."""
        import networkx

        graph, colours = networkx.DiGraph(), []
        outputs = [conclusion.term.parent.label for conclusion in self.consequent]
        for term in self.antecedent_terms:
            variable = term.parent
            shades = [[str(label), "green" if it is term else "red"] for label, it in variable.terms.items()]
            found = [[variable.label, "green"], *shades, *([label, "green"] for label in outputs)]
            graph.add_nodes_from(label for label, _ in found)
            graph.add_edges_from((label, variable.label) for label, _ in shades)
            graph.add_edges_from((variable.label, label) for label in outputs)
            colours += found
        return graph, colours

    def view(self) -> tuple[Any, Any]:
        """Draw `graph`, and return the figure and its axes."""
        from fastci.compat.skfuzzy.control.visualization import ControlSystemVisualizer

        return ControlSystemVisualizer(self).view()

    def view_n(self) -> tuple[Any, Any]:
        """Draw `graph_n`, and return the figure and its axes."""
        from fastci.compat.skfuzzy.control.visualization import ControlSystemVisualizer

        return ControlSystemVisualizer(self).view_n()


def rules_in(graph: Iterable[Any]) -> dict[Rule, None]:
    """Return the nodes that are rules, as an ordered set."""
    return {node: None for node in graph if isinstance(node, Rule)}


def flow_graph(rules: Iterable[Rule]) -> Any:
    """Return the networkx graph of rules, their terms and their variables."""
    import networkx

    graph = networkx.DiGraph()
    for rule in rules:
        links: list[tuple[Term, Any]] = [(term, (term, rule)) for term in rule.antecedent_terms]
        links += [(term, (rule, term)) for term in (each.term._current() for each in rule.consequent)]
        for term, edge in links:
            graph.add_edge(*edge)
            if term.parent not in graph:
                graph.add_edges_from(term.parent._edges())
    return graph
