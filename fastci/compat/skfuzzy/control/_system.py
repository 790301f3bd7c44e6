"""A set of rules."""

from collections.abc import Iterable, Iterator
from typing import Any

from fastci.compat.skfuzzy.control import _edits
from fastci.compat.skfuzzy.control._plan import Layout, Plan, in_order
from fastci.compat.skfuzzy.control.antecedent_consequent import Antecedent
from fastci.compat.skfuzzy.control.rule import Rule, flow_graph, rules_in
from fastci.compat.skfuzzy.control.term import Term


class ControlSystem:
    """A rule or an iterable of rules, and the variables that they mention.

    It is compiled when a simulation first computes, and again after any change to its rules, terms or arrays.
    """

    _layout: Layout | None = None
    _plan: Plan | None = None
    _graph: Any = None  # Made on demand, at the edit `_graph_edit`.
    _graph_edit: object = None

    def __init__(self, rules: Rule | Iterable[Rule] | None = None) -> None:
        self._rules: dict[Rule, None] = {}
        self._labels: dict[Any, Rule] = {}
        self._repeated: list[tuple[Rule, Rule]] = []
        self._drawn: list[Rule] = []
        self._known: dict[Any, Antecedent] = {}  # By label, each input that a rule has ever used.
        for rule in () if rules is None else rules if isinstance(rules, Iterable) else [rules]:
            self.addrule(rule)

    def __repr__(self) -> str:
        return f"<ControlSystem of {len(self._rules)} rule{'s' * (len(self._rules) != 1)}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_layout": None, "_plan": None, "_graph": None}

    def __copy__(self) -> "ControlSystem":
        twin = object.__new__(type(self))
        vars(twin).update(self.__getstate__())
        for name in "_rules", "_labels", "_repeated", "_drawn", "_known":
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def addrule(self, rule: Rule) -> None:
        """Add a rule. As in scikit-fuzzy, two rules with one label are refused when a further one comes."""
        if not isinstance(rule, Rule):
            raise ValueError(f"rules must be instances of Rule, got {rule!r}")
        for one, other in self._repeated:
            if one.label == other.label and one in self._rules and other in self._rules:
                raise ValueError(f"two rules have the label {one.label!r}")
        _ = rule.antecedent, rule.consequent  # These raise if they are not set.
        namesake = self._labels.get(str(rule.label), rule)
        if namesake is not rule and namesake in self._rules:
            self._repeated.append((namesake, rule))
        else:
            self._labels[str(rule.label)] = rule
        self._change(added=[rule])
        self.add_rule_n(rule)

    def _change(self, added: Iterable[Rule], removed: Iterable[Rule] = ()) -> None:
        for rule in removed:
            self._rules.pop(rule, None)
        for rule in added:
            variables = [term.parent for term in rule.antecedent._parts() if isinstance(term, Term)]
            self._known |= {it.label: it for it in variables if isinstance(it, Antecedent)}
            self._rules[rule] = None
        self._layout = self._plan = self._graph = None

    def _follow(self, graph: Any, before: dict[Rule, None]) -> None:
        """Repeat on the rules an edit of a graph that this system has given out."""
        after, kept = rules_in(graph), graph if graph is self._graph else None
        self._change([rule for rule in after if rule not in before], before.keys() - after.keys())
        self._graph = kept

    def add_rule_n(self, rule: Rule) -> None:
        """Add a rule to `graph_n` alone."""
        self._drawn.append(rule)

    @property
    def rules(self) -> "RuleOrderGenerator":
        """The rules, in the order in which they are computed."""
        return RuleOrderGenerator(self)

    @property
    def antecedents(self) -> Iterator[Any]:
        """An iterator over the inputs."""
        return iter(self._current_layout().inputs)

    @property
    def consequents(self) -> Iterator[Any]:
        """An iterator over the outputs, intermediate ones included."""
        return iter(self._current_layout().outputs)

    @property
    def fuzzy_variables(self) -> Iterator[Any]:
        """An iterator over all variables."""
        return iter(self._current_layout().variables)

    @property
    def graph(self) -> Any:
        """The networkx graph of variables, terms and rules. A rule that enters or leaves it does so here."""
        from fastci.compat.skfuzzy.control._graph import RuleGraph

        if self._graph is None or self._graph_edit is not _edits.latest[0]:
            self._graph_edit, self._graph = self._current_layout().edit, RuleGraph(flow_graph(self._rules))
            self._graph.system = self
        return self._graph

    @graph.setter
    def graph(self, graph: Any) -> None:
        self._change(rules_in(graph), removed=list(self._rules))

    @property
    def graph_n(self) -> tuple[Any, list[list[Any]]]:
        """The union of the rules' `graph_n`, undirected, and all their colours."""
        import networkx

        union, colours = networkx.Graph(), []
        for rule in self._drawn:
            graph, found = rule.graph_n
            union.update(graph.edges, graph.nodes)
            colours += found
        return union, colours

    @property
    def colors(self) -> list[list[Any]]:
        """The colours of `graph_n`."""
        return self.graph_n[1]

    def view(self) -> None:
        """Show `graph`."""
        from fastci.compat.skfuzzy.control.visualization import ControlSystemVisualizer, show

        show(*ControlSystemVisualizer(self).view())

    def view_n(self) -> None:
        """Show `graph_n`."""
        from fastci.compat.skfuzzy.control.visualization import ControlSystemVisualizer, show

        show(*ControlSystemVisualizer(self).view_n())

    def _current_layout(self) -> Layout:
        layout = self._layout
        if layout is None or layout.edit is not _edits.latest[0]:
            layout = self._layout = Layout(list(self._rules), self._known)
            self._known = {label: port[-1] for label, port in layout.ports.items()}
        return layout

    def _new_plan(self) -> Plan:
        self._layout = None  # A universe may have changed in place.
        layout = self._current_layout()
        plan = self._plan = Plan(list(self.rules), layout)
        return plan


class RuleOrderGenerator:
    """Iterates over a system's rules. One that uses an output's term waits until a rule has concluded it."""

    def __init__(self, control_system: ControlSystem) -> None:
        self.control_system = control_system

    def __repr__(self) -> str:
        return f"<the rules of {self.control_system!r}>"

    @property
    def all_rules(self) -> list[Rule]:
        """The rules, in the order in which they were added."""
        return list(self.control_system._rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(list(in_order(self.all_rules)))
