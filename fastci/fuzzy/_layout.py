"""From a rule base to the programs that answer and explain."""

import collections
import math
from collections.abc import Sequence
from typing import Any

from fastci._core.typing import Floats
from fastci.fuzzy import _sugeno
from fastci.fuzzy._blocks import activate
from fastci.fuzzy._cells import OutputSet
from fastci.fuzzy._firing import Firing, Vote
from fastci.fuzzy._kernels.machine import pack
from fastci.fuzzy._kernels.results import held, settled
from fastci.fuzzy._mamdani import Mamdani
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._rulebase import RuleBase
from fastci.fuzzy._rules import Conclusion, Is, Known, Premise, Rule
from fastci.fuzzy._terms import Expression
from fastci.fuzzy._variable import Output


class Layout:
    """Makes one program, by one call of one of its methods. `given` is `Firing`'s."""

    def __init__(self, base: RuleBase, on_gpu: bool = False, given: Sequence[Premise] = ()) -> None:
        self._base, self._n_samples = base, 0
        norms = base.norms["conjunction"], base.norms["disjunction"]
        self._main = Firing(base.inputs, *norms, on_gpu, given)
        self._program, firings = self._main.program, {norms: self._main}
        pairs: list[Any] = [(block.conjunction, block.disjunction) for block in base.blocks]
        self._firings = [firings.setdefault(pair, self._main.under(*pair)) for pair in pairs]
        self._activated: dict[int, int] = {}
        self._supports: dict[Is, list[tuple[int, Conclusion]]] = {}
        if base.links:
            self._gather_supports()
        for link in base.links:
            joining = base.settings[link.variable].joining
            firing, votes = self._votes(self._supports[link])
            self._main.known[link] = firing.heights([votes], "bounded_sum" if joining == "sum" else joining)[
                0
            ]

    def answers(self, *, holds: bool = False) -> Program:
        """Return the program for the outputs. Only if it `holds` does a row depend on those before it."""
        registers = dict(self._main.columns)
        for name in self._base.order:
            registers[name] = self._output(name, registers, holds)
        self._program.outputs += [registers[name] for name in self._base.outputs]
        return self._program

    def strengths(self) -> Program:
        """Return the program for the strength of each rule, and then of each term of each output."""
        self._gather_supports()
        self._program.outputs += map(self._strength, range(len(self._base.rules)))
        for (name, _), conclusions in self._supports.items():
            firing, votes = self._votes(conclusions)
            self._program.outputs.append(
                firing.either(map(firing.strength, votes), self._base.settings[name].joining)
            )
        return self._program

    def strongest(self) -> Program:
        """Return the program for the strength of the strongest rule about each output."""
        for firing, votes in map(self._votes, self._base.conclusions.values()):
            self._program.outputs += firing.heights([votes], "max")
        return self._program

    def output_set(self, name: str, y: Floats) -> Program:
        """Return the program for the degrees of an output's aggregated set at `y`."""
        if self._base.conclusions[name]:
            self._program.outputs += self._mamdani(name).degrees(y)
        else:
            self._program.outputs += [self._main.either([], "max")] * len(y)
        return self._program

    # Strengths

    def _gather_supports(self) -> None:
        self._supports = {Is(name, term): [] for name, v in self._base.outputs.items() for term in v.terms}
        for name, conclusions in self._base.conclusions.items():
            for rule, conclusion in conclusions:
                if "not" not in conclusion.set_hedges:
                    self._supports[Is(name, conclusion.term)].append((rule, conclusion))

    def _strength(self, rule: int) -> int:
        """Return the register of a rule's strength, after its block's activation."""
        base, owner = self._base, self._base.owners[rule]
        firing, activation = self._firings[owner], base.blocks[owner].activation
        if activation is None:
            return firing.strength(Vote(base.rules[rule]))
        if rule not in self._activated:
            rivals = [rule] if activation[0] == "threshold" else base.spans[owner]
            strengths = [firing.strength(Vote(base.rules[rival])) for rival in rivals]
            self._activated.update(zip(rivals, activate(self._program, activation, strengths)))
        return self._activated[rule]

    def _votes(self, conclusions: Sequence[tuple[int, Conclusion]]) -> tuple[Firing, list[Vote]]:
        """Return the `Firing` of most of these rules, and the votes, with others' strengths known."""
        base, votes = self._base, []
        counts = collections.Counter(self._firings[base.owners[rule]] for rule, _ in conclusions)
        firing = max(counts, key=counts.__getitem__, default=self._main)
        for index, conclusion in conclusions:
            rule, owner = base.rules[index], base.owners[index]
            if self._firings[owner] is not firing or base.blocks[owner].activation:
                rule = Rule(Known(self._strength(index)), rule.conclusions, 1.0)
            votes.append(Vote(rule, conclusion.strength_hedges))
        return firing, votes

    # Outputs

    def _output(self, name: str, registers: dict[str, int], holds: bool) -> int:
        variable, settings = self._base.outputs[name], self._base.settings[name]
        clips, hold = (variable.clip, variable.hold) if isinstance(variable, Output) else (False, False)
        may_fail = settings.is_weighted and any(isinstance(t, Expression) for t in variable.terms.values())
        settles = clips or hold or may_fail
        default, conclusions = math.nan if settles else variable.default, self._base.conclusions[name]
        if settings.is_weighted or not conclusions:  # With nothing to weigh, the default comes out.
            firing, votes = self._votes(conclusions)
            terms = [variable.terms[conclusion.term] for _, conclusion in conclusions]
            value = _sugeno.weigh(firing, zip(terms, votes), settings, variable.range, registers, default)
        else:
            mamdani = self._mamdani(name)
            value = mamdani.defuzzify(default)
            self._n_samples = mamdani.n_samples
        if hold and holds:
            self._program.in_order = True
            value = self._program.apply([(held, pack(self._program.reserve(2, [value])))], value)
        if settles:
            limits = variable.range if clips else UNLIMITED
            value = self._program.apply([(settled, pack(variable.default, *limits))], value)
        return value

    def _mamdani(self, name: str) -> Mamdani:
        base, groups = self._base, collections.defaultdict(list)
        firing, votes = self._votes(base.conclusions[name])
        for (rule, conclusion), vote in zip(base.conclusions[name], votes):
            output_set = OutputSet(base.outputs[name].terms[conclusion.term], conclusion.set_hedges)
            groups[output_set, base.implication(rule)].append(vote)
        return Mamdani(firing, base.settings[name], name, base.outputs[name], groups, self._n_samples)
