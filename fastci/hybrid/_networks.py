"""A rule base as a neural network. Each neuron's function is a small system of its own."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fastci._core.checks import as_choice
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._cornered import Triangle
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._rules import Hedged, Hedges, Is, Joined, Premise, Rule, quoted, statements
from fastci.fuzzy._sugeno import function_of
from fastci.fuzzy._system import System
from fastci.fuzzy._terms import Constant, Expression, FuzzySet, Linear
from fastci.fuzzy._variable import Variable
from fastci.neural.logic import Network

_DEGREE = Variable((0, 1), {"true": Triangle(0, 1, 1)})  # Passes a degree on as it is.
_NUMBER = Variable((0, 1), {}, clip=False)
_PLAIN = {"net_input": "sum", "activation": "identity", "output": None}


@storable("hybrid.rule_network.Part")
@dataclass(frozen=True)
class Part:
    """A neuron's net input, activation or output function: a system with an input for each link."""

    system: System

    def __post_init__(self) -> None:
        if not isinstance(self.system, System):
            raise TypeError(f"system must be a System, got {type(self.system).__name__}")

    def __call__(self, values: Floats, *unused: Any) -> Floats:
        answers = self.system.evaluate(values.reshape(len(values), -1))[:, 0]
        if np.isnan(answers).any():
            name = next(iter(self.system.outputs))
            raise ValueError(
                f"{name!r} has no value for some row, and a network holds no NaN; give it a default"
            )
        return answers


def _hedged(hedges: Hedges, text: str) -> str:
    return "".join(f"{h} " if isinstance(h, str) else f"power({h!r}) " for h in reversed(hedges)) + text


def _text(premise: Premise, spell: Callable[[Is], str], anything: str) -> str:
    if isinstance(premise, Hedged):
        return _hedged(premise.hedges, f"({_text(premise.premise, spell, anything)})")
    if isinstance(premise, Joined):
        texts = [(_text(part, spell, anything), isinstance(part, Joined)) for part in premise.parts]
        return f" {premise.word} ".join(f"({text})" if nested else text for text, nested in texts)
    return spell(premise) if isinstance(premise, Is) else f"{anything} is any"


def _scaled(
    inputs: Mapping[str, Variable], premise: str, term: Any, weight: float = 1.0, **norms: Any
) -> Part:
    """Return the function that is a premise's truth times a term and a weight."""
    name = "y" * (1 + max(map(len, inputs)))
    rule = f"if {premise} then {name} is it with {weight!r}"
    outputs = {name: Variable((0, 1), {"it": term}, default=0)}
    return Part(System(inputs, outputs, [rule], defuzzifier="weighted_sum", **norms))


class _Builder:
    def __init__(self, system: System) -> None:
        self.system = system
        self.sources: list[Sequence[int]] = []
        self.weights: list[float] = []
        self.thresholds: list[float] = []
        self.functions: dict[str, list[Any]] = {name: [] for name in _PLAIN}
        self.columns = {}
        for name, variable in system.inputs.items():
            clip = (
                _scaled({"x": Variable(variable.range, {})}, "x is any", Linear([1]))
                if variable.clip
                else None
            )
            self.columns[name] = self.add([], output=clip)

    def add(
        self, sources: Iterable[int], weights: Sequence[float] = (), threshold: float = 0, **given: Any
    ) -> int:
        """Add a neuron, and return its number. The sources are in rising order; weights default to 1."""
        self.sources.append(sources := list(sources))
        self.weights += weights or [1.0] * len(sources)
        self.thresholds.append(threshold)
        for name, function in (_PLAIN | given).items():
            self.functions[name].append(function)
        return len(self.sources) - 1

    def add_term(self, part: Is) -> int:
        x = Variable((0, 1), {"it": self.system.inputs[part.variable].terms[part.term]}, clip=False)
        return self.add([self.columns[part.variable]], activation=_scaled({"x": x}, "x is it", Constant(1)))

    def add_rule(self, rule: Rule, block: RuleBlock, terms: Mapping[Is, int]) -> int:
        """Link a rule to its terms' neurons, or if there are none, to its inputs through their sets."""
        parts = list(dict.fromkeys(part for part, _ in statements(rule.premise)))
        if terms and parts:
            sources = {terms[part]: _DEGREE for part in parts}
            words = {part: f"n{terms[part]} is true" for part in parts}
        else:
            sets: dict[int, dict[str, Any]] = {} if parts else {0: {}}
            for i, (name, term) in enumerate(parts):
                sets.setdefault(self.columns[name], {})[f"t{i}"] = self.system.inputs[name].terms[term]
            sources = {column: Variable((0, 1), own, clip=False) for column, own in sets.items()}
            words = {part: f"n{self.columns[part.variable]} is t{i}" for i, part in enumerate(parts)}
        inputs = {f"n{source}": sources[source] for source in sorted(sources)}
        premise = _text(rule.premise, words.__getitem__, next(iter(inputs)))
        norms = {"conjunction": block.conjunction, "disjunction": block.disjunction}
        return self.add(
            sorted(sources), net_input=_scaled(inputs, premise, Constant(1), rule.weight, **norms)
        )

    def add_function(self, function: Any) -> int:
        """Add a Takagi-Sugeno conclusion: an expression, or an intercept and coefficients."""
        if isinstance(function, tuple):
            weights = [*function[1:], *[0.0] * (len(self.columns) + 1 - len(function))]
            return self.add(self.columns.values(), weights, -function[0])
        inputs = dict.fromkeys(self.columns, _NUMBER)
        return self.add(
            self.columns.values(), net_input=_scaled(inputs, f"{quoted(next(iter(inputs)))} is any", function)
        )

    def add_functions(self, name: str) -> dict[str, int]:
        """Return the neuron of each function that an output's rules conclude. Equal ones share one."""
        system, neurons, known = self.system, {}, {}
        for _, conclusion in system._base.conclusions[name] if system._settings[name].is_weighted else ():
            term = system.outputs[name].terms[conclusion.term]
            if function := term if isinstance(term, Expression) else function_of(term):
                if function not in known:
                    known[function] = self.add_function(function)
                neurons[conclusion.term] = known[function]
        return neurons

    def add_output(self, name: str, rules: Sequence[int], functions: Mapping[str, int]) -> int:
        system, variable, stem = self.system, self.system.outputs[name], "m" if name.startswith("n") else "n"
        sources, labels = {}, {term: f"t{i}" for i, term in enumerate(variable.terms)}
        terms: dict[str, Any] = {
            labels[key]: term
            for key, term in variable.terms.items()
            if not system._settings[name].is_weighted or isinstance(term, FuzzySet)
        }
        texts: dict[Any, list[str]] = {}
        for index, each in system._base.conclusions[name]:
            sources[rules[index]], label = _DEGREE, labels[each.term]
            if (neuron := functions.get(each.term)) is not None:
                sources[neuron], terms[label] = _NUMBER, Formula(f"{stem}{neuron}")
            conclusion = _hedged(
                each.strength_hedges, f"({quoted(name)} is {_hedged(each.set_hedges, label)})"
            )
            text = f"if {stem}{rules[index]} is true then {conclusion}"
            texts.setdefault(system._blocks[system._base.owners[index]].implication, []).append(text)
        if not sources:
            raise ValueError(f"no rule concludes anything about {name!r}, so its neuron would have no links")
        inputs = {f"{stem}{source}": sources[source] for source in sorted(sources)}
        blocks = [RuleBlock(own, implication=implication) for implication, own in texts.items()]
        whole = system.replace(
            inputs=inputs, outputs={name: dataclasses.replace(variable, terms=terms)}, rules=blocks
        )
        return self.add(sorted(sources), net_input=Part(whole))

    def network(self, outputs: Sequence[int]) -> Network:
        columns = np.concatenate(self.sources).astype(np.int64)
        starts = np.cumsum([0, *map(len, self.sources)])
        links = sparse.csr_array((self.weights, columns, starts), shape=(len(self.sources),) * 2)
        return Network(
            links, self.thresholds, inputs=range(len(self.columns)), outputs=outputs, **self.functions
        )


def _check(system: System) -> None:
    if not isinstance(system, System):
        raise TypeError(f"system must be a System, got {type(system).__name__}")
    formulas = [t for v in system.outputs.values() for t in v.terms.values() if isinstance(t, Formula)]
    for found, what in (
        (system._base.links, "an output in a premise"),
        (system._holding, "an output that holds its last value"),
        (any(block.activation for block in system._blocks), "a block with an activation"),
        (
            any(isinstance(t, Formula) for v in system.inputs.values() for t in v.terms.values()),
            "a Formula as an input's term",
        ),
        (
            any(name in system.outputs for formula in formulas for name in formula.names),
            "a Formula of outputs",
        ),
    ):
        if found:
            raise ValueError(f"the system has {what}, for which a layered network has no place")


def rule_network(system: System, layout: str = "neurons") -> Network:
    """Return a feed-forward network that gives a system's answers.

    The neurons are numbered layer by layer: the inputs, their terms, the rules, the different functions that
    Takagi-Sugeno rules conclude, and the outputs. A rule's neuron gives its strength. A linear function is an
    ordinary neuron, with the coefficients as weights; all other weights are 1.

    Parameters
    ----------
    system : fuzzy.System
        The network raises `ValueError` for a row in which the system gives NaN.
    layout : {"neurons", "weights"}
        Whether each term of an input is a neuron's activation function, or the sets take the place of weights
        on links from the inputs to the rules, so that there is no layer of terms.

    References
    ----------
    Kruse et al., *Computational Intelligence*, section 21.1.

    Examples
    --------
    >>> x = Variable((0, 4), {"low": Triangle(0, 0, 4), "high": Triangle(0, 4, 4)})
    >>> y = Variable((0, 9), {"flat": Constant(1), "steep": Linear([2], 3)})
    >>> rules = ["if x is low then y is flat", "if x is high then y is steep"]
    >>> net = rule_network(System({"x": x}, {"y": y}, rules, defuzzifier="weighted_average"))
    >>> net([1]), net.run([1], "topological").states[-1].tolist()
    (array([2.]), [1.0, 0.75, 0.25, 0.75, 0.25, 1.0, 5.0, 2.0])
    """
    _check(system)
    builder, terms = _Builder(system), {}
    if as_choice(layout, "layout", ("neurons", "weights")) == "neurons":
        parts = [Is(name, term) for name, variable in system.inputs.items() for term in variable.terms]
        terms = {part: builder.add_term(part) for part in parts}
    blocks = [system._blocks[owner] for owner in system._base.owners]
    rules = [builder.add_rule(rule, block, terms) for rule, block in zip(system._parsed, blocks)]
    functions = {name: builder.add_functions(name) for name in system.outputs}
    return builder.network([builder.add_output(name, rules, own) for name, own in functions.items()])
