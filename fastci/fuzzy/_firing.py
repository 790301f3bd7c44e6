"""From rules to the registers that hold their strengths, and the heights of the terms that they conclude."""

import collections
import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from fastci.fuzzy._formula import Formula
from fastci.fuzzy._kernels import shapes
from fastci.fuzzy._kernels.folds import fold
from fastci.fuzzy._kernels.machine import FIRST_INPUT, ONE, Operation, pack
from fastci.fuzzy._norms import NormName
from fastci.fuzzy._program import UNLIMITED, Program
from fastci.fuzzy._rules import Anything, Hedged, Hedges, Is, Joined, Known, Premise, Rule, statements
from fastci.fuzzy._tables import MAX_TABLE, Entry, Table, neighbor_order
from fastci.fuzzy._terms import FuzzySet
from fastci.fuzzy._variable import Variable

_NAMED_HEDGES = {"not": shapes.complement, "extremely": shapes.sharpened, "seldom": shapes.softened}
_RULES_A_CORNER = (16, 2)  # Looking a rule up costs about as much as firing this many: in lanes, on the GPU.


def hedge_calls(hedges: Hedges) -> list[tuple[Operation, bytes]]:
    """Return the operations, with their parameters, that apply hedges."""
    return [(_NAMED_HEDGES[h], b"") if isinstance(h, str) else (shapes.power, pack(h)) for h in hedges]


class Vote(NamedTuple):
    """A rule's support for one conclusion, with the hedges that act on its strength."""

    rule: Rule
    hedges: Hedges = ()


class Firing:
    """Adds premises to a program. What several rules share is computed once.

    The truths of the premises in `given` are more inputs of the program, after its own.

    Attributes
    ----------
    columns
        Each input's register.
    known
        The registers of premises that do not follow from the inputs.
    """

    def __init__(
        self,
        inputs: Mapping[str, Variable],
        conjunction: NormName,
        disjunction: NormName,
        on_gpu: bool = False,
        given: Sequence[Premise] = (),
    ) -> None:
        limits = [v.range if v.clip else UNLIMITED for v in inputs.values()]
        self.program = Program(limits, [(0.0, 1.0)] * len(given))
        self.columns = {name: register for register, name in enumerate(inputs, FIRST_INPUT)}
        self.known = {premise: register for register, premise in enumerate(given, FIRST_INPUT + len(inputs))}
        self._conjunction, self._disjunction, self.on_gpu = conjunction, disjunction, on_gpu
        self._inputs = inputs
        self._truths: dict[Premise, int] = {}
        vague = {part.variable for premise in given for part, _ in statements(premise)}
        orders = {name: neighbor_order(variable.terms) for name, variable in inputs.items()}
        self._orders = {name: order for name, order in orders.items() if order and name not in vague}

    def under(self, conjunction: NormName, disjunction: NormName) -> Self:
        """Return one that adds to the same program, under other norms."""
        other = copy.copy(self)
        other._conjunction, other._disjunction, other._truths = conjunction, disjunction, {}
        return other

    def strength(self, vote: Vote) -> int:
        """Return the register of a rule's truth, times its weight, under the vote's hedges."""
        weighing = [(shapes.scaled, pack(vote.rule.weight))] * (vote.rule.weight != 1)
        return self.program.apply(weighing + hedge_calls(vote.hedges), self._truth(vote.rule.premise))

    def heights(self, groups: Sequence[Sequence[Vote]], aggregation: NormName) -> list[int]:
        """Return a register for each group, with the aggregate of its votes' strengths."""
        table = self.table_of(groups, planes=2, rules_more=len(groups))
        looked_up = table.fire(len(groups), aggregation) if table else None
        heights = []
        for index, votes in enumerate(table.others(groups) if table else groups):
            pairs = [self._halves(vote) for vote in votes]
            if looked_up is None:
                heights.append(self._fold(self._conjunction, aggregation, pairs))
            elif pairs:
                rest = self._fold(self._conjunction, aggregation, pairs)
                heights.append(self.either([looked_up + index, rest], aggregation))
            else:
                heights.append(looked_up + index)
        return heights

    def factors(self, groups: Sequence[Sequence[Vote]], aggregation: NormName) -> list[tuple[int, int]]:
        """Return two registers for each group, whose product is its height."""
        if self._conjunction == "product" and all(len(votes) == 1 for votes in groups):
            return [self._halves(vote) for (vote,) in groups]
        return [(height, ONE) for height in self.heights(groups, aggregation)]

    def either(self, registers: Iterable[int], aggregation: NormName) -> int:
        """Return the register of an aggregate."""
        # Only the product keeps a sum that is above 1; otherwise the conjunction's step is at hand.
        t_norm = "product" if aggregation == "sum" else self._conjunction
        return self._fold(t_norm, aggregation, [(register, ONE) for register in registers])

    def lesser(self, one: int, other: int) -> int:
        """Return the register of a minimum."""
        return self._fold("min", "max", [(one, other)])

    def _fold(self, t_norm: NormName, aggregation: NormName, pairs: Sequence[tuple[int, int]]) -> int:
        if len(pairs) == 1 and pairs[0][1] == ONE:
            return pairs[0][0]
        sources = [register for pair in pairs for register in pair]
        operation = fold(t_norm, "max" if len(pairs) == 1 else aggregation)
        return self.program.add(operation, sources, pack(len(pairs), *sources))

    def _halves(self, vote: Vote) -> tuple[int, int]:
        """Return two registers whose conjunction is a vote's strength, which then needs none of its own."""
        premise = vote.rule.premise
        if (
            isinstance(premise, Joined)
            and premise.word == "and"
            and vote.rule.weight == 1
            and not vote.hedges
        ):
            return self._split(premise.parts)
        return self.strength(vote), ONE

    def _split(self, parts: tuple[Premise, ...]) -> tuple[int, int]:
        """Halve a conjunction: a table of n rules has only about the root of n different halves."""
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        left, right = (self._truth(half[0] if len(half) == 1 else Joined("and", half)) for half in halves)
        return left, right

    def _truth(self, premise: Premise) -> int:
        if premise not in self._truths:
            self._truths[premise] = self._new_truth(premise)
        return self._truths[premise]

    def _new_truth(self, premise: Premise) -> int:
        if self.known and premise in self.known:
            return self.known[premise]
        if isinstance(premise, Is):
            term, x = self._inputs[premise.variable].terms[premise.term], self.columns[premise.variable]
            if isinstance(term, Formula):
                return term._degree(self.program, x, self.columns)
            assert isinstance(term, FuzzySet)
            return self.program.apply([term._call()], x)
        if isinstance(premise, Known):
            return premise.register
        if isinstance(premise, Anything):
            return ONE
        if isinstance(premise, Hedged):
            return self.program.apply(hedge_calls(premise.hedges), self._truth(premise.premise))
        # The parts come before any halving, which keeps the recursion shallow.
        parts = [self._truth(part) for part in premise.parts]
        if premise.word == "and":
            return self._fold(self._conjunction, "max", [self._split(premise.parts)])
        return self.either(parts, self._disjunction)

    # Rule tables

    def table_of(self, groups: Sequence[Sequence[Vote]], planes: int, rules_more: int = 0) -> Table | None:
        """Return the largest table among votes, if it is worth looking rules up.

        A cell will hold `planes` numbers, and the table will cost as much again as `rules_more` rules.
        """
        tables: dict[tuple[str, ...], dict[tuple[Is, ...], Entry]] = collections.defaultdict(dict)
        for group, votes in enumerate(groups):
            for index, vote in enumerate(votes):
                if cell := self._cell_of(vote):
                    entry = Entry(group, index, vote.rule.weight)
                    tables[tuple(part.variable for part in cell)].setdefault(cell, entry)
        axes, entries = max(tables.items(), key=lambda item: len(item[1]), default=((), {}))
        cells = math.prod(len(self._orders[axis]) for axis in axes)
        pays = len(entries) >= rules_more + _RULES_A_CORNER[self.on_gpu] * 2 ** len(axes)
        if not (pays and cells <= 16 * len(entries) and cells * planes <= MAX_TABLE):
            return None
        degrees = [[self._truth(Is(axis, term)) for term in self._orders[axis]] for axis in axes]
        places = [[self._orders[axis][term] for axis, term in cell] for cell in entries]
        return Table(self.program, self._conjunction, degrees, places, list(entries.values()))

    def _cell_of(self, vote: Vote) -> tuple[Is, ...]:
        """Return the parts of a premise that only joins plain terms by "and", sorted; for others, nothing."""
        premise = vote.rule.premise
        if vote.hedges or not isinstance(premise, Joined) or premise.word != "and":
            return ()
        parts = [part for part in premise.parts if isinstance(part, Is) and part.variable in self._orders]
        return tuple(sorted(parts)) if len({part.variable for part in parts}) == len(premise.parts) else ()
