"""The rules that a search chooses from, and their text."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fastci._core.errors import LimitError
from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._files.spelling import Speller
from fastci.fuzzy._rules import Is, Joined, Premise, Rule, quoted
from fastci.fuzzy._system import System
from fastci.hybrid._evolve.sets import Partition
from fastci.hybrid._premises import ANY, table_of

MOST_CELLS = 100_000


class Line(NamedTuple):
    """A rule that a candidate may have."""

    premise: Premise
    weight: float
    block: int
    terms: Mapping[str, str | None]  # Its outputs, each with the term that the given system concludes.


def given_lines(system: System) -> list[Line]:
    lines = []
    for index, (rule, block) in enumerate(zip(system._parsed, system._base.owners)):
        terms = {each.variable: each.term for each in rule.conclusions}
        if len(terms) < len(rule.conclusions):
            raise ValueError(f"rule {index} concludes two terms of one output; split it into two rules")
        lines.append(Line(rule.premise, rule.weight, block, terms))
    return lines


def table_lines(system: System, inputs: Sequence[Partition]) -> list[Line]:
    """Return a rule for each combination of terms. It starts as the narrowest given rule that covers it."""
    axes = [[Is(each.name, label) for label in each.labels] for each in inputs if each.labels]
    if (count := math.prod(map(len, axes))) > MOST_CELLS:
        raise LimitError(
            f"the table has {count:,} rules, above the limit of {MOST_CELLS:,}; use fewer terms, or "
            'rules="given"'
        )
    if not axes:
        raise ValueError("a table needs an input that has terms")
    if len({(block.conjunction, block.implication) for block in system._blocks}) > 1:
        raise ValueError("a table is one block, but the system's blocks differ in their norms")
    cells: dict[tuple[Is, ...], dict[str, str | None]] = {
        cell: dict.fromkeys(system.outputs) for cell in itertools.product(*axes)
    }
    for choices, rule in sorted(_plain(system), key=lambda pair: -math.prod(map(len, pair[0]))):
        for cell in itertools.product(*choices):
            cells[cell].update((each.variable, each.term) for each in rule.conclusions)
    return [
        Line(Joined("and", cell) if cell[1:] else cell[0], 1.0, 0, terms) for cell, terms in cells.items()
    ]


def _plain(system: System) -> Iterator[tuple[list[list[Is]], Rule]]:
    """Yield the rules that only join terms by "and", each after the terms of each input that it covers."""
    axes = [[Is(name, label) for label in variable.terms] for name, variable in system.inputs.items()]
    for rule in system._parsed:
        try:
            (row,) = table_of([rule], system.inputs).tolist()
        except ValueError:
            continue
        yield [axis if term == ANY else [axis[term]] for axis, term in zip(axes, row) if axis], rule


def written(system: System, lines: Sequence[Line]) -> list[str | RuleBlock]:
    """Return the rules as a system takes them. Each block keeps its norms."""
    items: list[str | RuleBlock] = []
    speller = Speller.of({**system.inputs, **system.outputs})
    for index, group in itertools.groupby(lines, lambda line: line.block):
        texts, block = [_text(line, speller) for line in group], system._blocks[index]
        own = any(getattr(block, name) != norm for name, norm in system._base.norms.items())
        items += [dataclasses.replace(block, rules=texts)] if own else texts
    return items


def _text(line: Line, speller: Speller) -> str:
    conclusions = " and ".join(f"{quoted(name)} is {quoted(str(term))}" for name, term in line.terms.items())
    return f"if {speller.premise(line.premise)} then {conclusions}" + f" with {line.weight!r}" * (
        line.weight != 1
    )
