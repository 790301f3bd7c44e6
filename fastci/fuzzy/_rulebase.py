"""A system's rules once they are read and checked, and the order in which chained ones fire."""

import collections
import dataclasses
import graphlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._cells import check_samples
from fastci.fuzzy._cornered import point_of, points_of
from fastci.fuzzy._formula import Formula
from fastci.fuzzy._kernels.norms import IMPLICATIONS
from fastci.fuzzy._mamdani import merging
from fastci.fuzzy._norms import implication_key
from fastci.fuzzy._rules import Conclusion, Is, Parser, Rule, statements
from fastci.fuzzy._settings import Settings
from fastci.fuzzy._terms import Expression, FuzzySet, IntervalTerm, Linear, Term
from fastci.fuzzy._variable import Variable

_SHOWN = 8  # The most steps of a cycle that an error names.


class RuleBase:
    """All that programs are made from. `norms` are the system's, by the names of `RuleBlock`'s arguments.

    Attributes
    ----------
    blocks, spans
        The blocks with all their norms, a run of loose rules being one, and the numbers of their rules.
    rules, owners
        Each rule, and the number of its block.
    conclusions
        For each output, the conclusions about it, each after its rule's number.
    links
        The outputs' terms that premises name, each after those that it depends on.
    order
        The outputs, each after those that its formulas name.
    """

    def __init__(
        self,
        inputs: Mapping[str, Variable],
        outputs: Mapping[str, Variable],
        settings: Mapping[str, Settings],
        items: Sequence[str | RuleBlock],
        norms: Mapping[str, Any],
    ) -> None:
        self.inputs, self.outputs, self.settings, self.norms = inputs, outputs, settings, norms
        self.blocks: list[RuleBlock] = []
        self.spans: list[range] = []
        self.rules: list[Rule] = []
        self.owners: list[int] = []
        self.conclusions: dict[str, list[tuple[int, Conclusion]]] = {name: [] for name in outputs}
        self._parser = Parser(inputs, outputs, chained=True)
        self._check_terms()
        self._read(items)
        self._samples = 0
        for name in outputs:
            self._check_output(name)
        self.links = self._chain() if self._parser.links else []
        named = {
            name: [n for t in v.terms.values() if isinstance(t, Formula) for n in t.names]
            for name, v in outputs.items()
            if settings[name].is_weighted
        }
        self.order = _in_order({name: named.get(name, []) for name in outputs}, outputs, "formulas")

    def implication(self, rule: int) -> Any:
        """Return the kernels' name for a rule's implication."""
        return implication_key(self.blocks[self.owners[rule]].implication)  # type: ignore[arg-type]

    # Reading

    def _read(self, items: Sequence[str | RuleBlock]) -> None:
        loose: list[str] = []
        for index, item in enumerate(items):
            if isinstance(item, str):
                self._add_rule(item, index)
                loose.append(item)
            elif isinstance(item, RuleBlock):
                self._end_block(RuleBlock(loose))
                for inner, text in enumerate(item.rules):
                    self._add_rule(text, index, inner)
                self._end_block(item)
                loose = []
            else:
                raise TypeError(f"rules[{index}] must be a string or a RuleBlock, got {item!r}")
        self._end_block(RuleBlock(loose))
        if not self.rules:
            raise ValueError("rules is empty; a system needs at least one")

    def _add_rule(self, text: str, *place: int) -> None:
        try:
            rule = self._parser.parse(text)
            for conclusion in rule.conclusions:
                if conclusion.set_hedges and self.settings[conclusion.variable].is_weighted:
                    raise ValueError("a function takes no hedge; one before the output acts on the strength")
                self.conclusions[conclusion.variable].append((len(self.rules), conclusion))
        except ValueError as error:
            label = ".".join(f"rules[{index}]" for index in place)
            raise type(error)(f"{label}, {text[:200]!r}: {error}") from None
        self.rules.append(rule)

    def _end_block(self, block: RuleBlock) -> None:
        if block.rules:
            self.spans.append(range(len(self.owners), len(self.rules)))
            self.owners += [len(self.blocks)] * len(block.rules)
            norms = {name: getattr(block, name) or norm for name, norm in self.norms.items()}
            self.blocks.append(dataclasses.replace(block, **norms))

    def _chain(self) -> list[Is]:
        """Order a graph of terms, rules, and the blocks in which each rule's firing depends on the others."""
        needs: dict[Hashable, list[Hashable]] = collections.defaultdict(list)
        for index, (rule, owner) in enumerate(zip(self.rules, self.owners)):
            competes = (self.blocks[owner].activation or ["threshold"])[0] != "threshold"
            node = self.spans[owner] if competes else index
            needs[node] += [part for part, _ in statements(rule.premise) if part.variable in self.outputs]
            for conclusion in rule.conclusions:
                if "not" not in conclusion.set_hedges:
                    needs[Is(conclusion.variable, conclusion.term)].append(node)
        return _in_order(needs, self._parser.links, "rules")

    # Checks

    def _check_terms(self) -> None:
        for name, variable in {**self.inputs, **self.outputs}.items():
            discrete = bool(points_of(variable.terms.values()))
            for label, term in variable.terms.items():
                if fault := self._fault_of(term, name, discrete):
                    raise ValueError(f"the term {label!r} of {name!r} {fault}")

    def _fault_of(self, term: Term, name: str, discrete: bool) -> str | None:
        kind = type(term).__name__
        if isinstance(term, IntervalTerm):
            return "has intervals for degrees, and needs a Type2System"
        if name in self.inputs:
            if isinstance(term, Formula):
                return _unknown_name(term, "x or an input", ["x"], self.inputs)
            return (
                None
                if isinstance(term, FuzzySet)
                else f"is a {kind}, but an input's terms must be fuzzy sets"
            )
        if (settings := self.settings[name]).is_weighted:
            return self._fault_of_weighted(term, name)
        if isinstance(term, Formula):
            if fault := _unknown_name(
                term, 'x; as a conclusion it needs defuzzifier="weighted_average"', ["x"]
            ):
                return fault
            return None if settings.resolution else "is a Formula, whose shape is unknown; give a resolution"
        if not isinstance(term, FuzzySet):
            return f'is a {kind}, which needs defuzzifier="weighted_average" or "weighted_sum"'
        if term._is_point() and not discrete and (settings.resolution is None or point_of(term) is not None):
            return 'has no width; use only Singletons, or Constants with defuzzifier="weighted_average"'
        return None

    def _fault_of_weighted(self, term: Term, name: str) -> str | None:
        if isinstance(term, Linear) and len(term.coefficients) != len(self.inputs):
            return f"has {len(term.coefficients)} coefficients for {len(self.inputs)} inputs"
        if isinstance(term, Expression):
            return _unknown_name(term, "an input or an output", self.inputs, self.outputs)
        if (
            isinstance(term, FuzzySet)
            and point_of(term) is None
            and not term._inverse(*self.outputs[name].range)
        ):
            return (
                f"is a {type(term).__name__}, but {self.settings[name].defuzzifier} needs Constant or "
                "Linear terms, formulas, functions, singletons, or sets that only rise or only fall"
            )
        return None

    def _check_output(self, name: str) -> None:
        if (settings := self.settings[name]).is_weighted:
            return
        votes = [
            (each.term, each.set_hedges, self.implication(rule)) for rule, each in self.conclusions[name]
        ]
        implications = {implication for *_, implication in votes}
        if len({implication in IMPLICATIONS for implication in implications}) > 1:
            raise ValueError(
                f"the rules about {name!r} mix logical implications and t-norms; keep to one kind"
            )
        if settings.resolution is not None and not points_of(self.outputs[name].terms.values()):
            merges = all(merging(implication, settings.aggregation) for implication in implications)
            heights = len(set(votes)) if merges else len(votes)
            remedy = "lower the resolution, or set it to None"
            self._samples = check_samples(settings.resolution * heights, name, remedy, self._samples)


def _unknown_name(term: Expression, allowed: str, *known: Any) -> str | None:
    if not isinstance(term, Formula):
        return None
    if name := term._shadowed(*known):
        return (
            f"names {name}, a variable and a constant; write {name!r} for the one, or {name}() for the other"
        )
    unknown = [name for name in term.names if not any(name in names for names in known)]
    return f"names {unknown[0]!r}, which is not {allowed}" if unknown else None


def _in_order(needs: Mapping[Any, Iterable[Any]], wanted: Mapping[Any, object], what: str) -> list[Any]:
    """Return the wanted nodes of a graph, each after those that it needs."""
    try:
        return [node for node in graphlib.TopologicalSorter(needs).static_order() if node in wanted]
    except graphlib.CycleError as error:
        steps = [repr(" is ".join(n) if isinstance(n, Is) else n) for n in error.args[1] if n in wanted]
        steps += steps[:1] * (error.args[1][0] not in wanted)
        shown = " -> ".join(steps[:_SHOWN] + ["..."] * (len(steps) > _SHOWN))
        raise ValueError(f"the {what} depend on each other in a cycle: {shown}") from None
