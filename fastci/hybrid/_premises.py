"""Rules whose premises are a table: a term's number for each rule and input."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastci._core.typing import Ints
from fastci.fuzzy._files.spelling import Speller
from fastci.fuzzy._rules import Anything, Is, Joined, Premise, Rule, quoted
from fastci.fuzzy._variable import Variable

ANY = -1  # The rule does not speak of this input.


def _parts(premise: Premise) -> list[Premise]:
    if isinstance(premise, Joined) and premise.word == "and":
        return [each for part in premise.parts for each in _parts(part)]
    return [] if isinstance(premise, Anything) else [premise]


def table_of(rules: Sequence[Rule], inputs: Mapping[str, Variable]) -> Ints:
    """Return the premises of rules that only join plain terms of different inputs by "and"."""
    places = {
        Is(name, term): (column, number)
        for column, (name, variable) in enumerate(inputs.items())
        for number, term in enumerate(variable.terms)
    }
    table = np.full((len(rules), len(inputs)), ANY)
    for index, rule in enumerate(rules):
        for part in _parts(rule.premise):
            if part not in places or table[index, places[part][0]] != ANY:
                raise ValueError(
                    f'rules[{index}] must join terms of different inputs by "and", with no "or" and no hedge'
                )
            table[index, places[part][0]] = places[part][1]
    return table


def texts_of(table: Ints, inputs: Mapping[str, Variable]) -> list[str]:
    """Undo `table_of`: return what stands between "if" and "then"."""
    words = [[f"{quoted(name)} is {quoted(term)}" for term in v.terms] for name, v in inputs.items()]
    always = Speller.of(inputs).premise(Anything(next(iter(inputs))))
    return [
        " and ".join(own[t] for own, t in zip(words, row) if t != ANY) or always for row in table.tolist()
    ]


def grid(counts: Sequence[int]) -> Ints:
    """Return every combination of terms. The last input's changes fastest."""
    strides = np.cumprod([1, *counts[:0:-1]])[::-1]
    return np.arange(strides[0] * counts[0])[:, None] // strides % counts


def numbered(table: Ints, inputs: Mapping[str, Variable]) -> Ints:
    """Return the table with the terms of all inputs counted through. `ANY` becomes one past the last."""
    firsts = np.cumsum([0, *(len(variable.terms) for variable in inputs.values())])
    return np.where(table == ANY, firsts[-1], table + firsts[:-1])
