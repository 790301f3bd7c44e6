"""Rewriting a premise in a form that a format has, without changing its truth."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from fastci.fuzzy._blocks import RuleBlock
from fastci.fuzzy._files.text import Unwritable
from fastci.fuzzy._rules import Anything, Hedge, Hedged, Hedges, Is, Joined, Premise, Rule, statements

MAX_ALTERNATIVES = 1000

DUALS = {
    "min": "max",
    "product": "algebraic_sum",
    "lukasiewicz": "bounded_sum",
    "drastic": "drastic",
    "einstein": "einstein",
    "hamacher": "hamacher",
    "nilpotent": "nilpotent",
}


def leaves(premise: Premise) -> Iterator[Is | Anything]:
    if isinstance(premise, Is | Anything):
        yield premise
    elif isinstance(premise, Hedged):
        yield from leaves(premise.premise)
    elif isinstance(premise, Joined):
        for part in premise.parts:
            yield from (part,) if isinstance(part, Is) else leaves(part)


def connectives(premise: Premise) -> set[str]:
    """Return which of "and" and "or" a premise uses."""
    if isinstance(premise, Joined):
        return {premise.word}.union(*map(connectives, premise.parts))
    return connectives(premise.premise) if isinstance(premise, Hedged) else set()


def hedged(premise: Premise, hedges: Hedges) -> Premise:
    return Hedged(premise, hedges) if hedges else premise


def with_hedges(premise: Premise, change: Callable[[Hedges], Hedges]) -> Premise:
    """Return a premise with each run of hedges changed."""
    if isinstance(premise, Joined):
        return Joined(premise.word, tuple(with_hedges(part, change) for part in premise.parts))
    if isinstance(premise, Hedged):
        return hedged(with_hedges(premise.premise, change), change(premise.hedges))
    return premise


def condensed(hedges: Hedges) -> Hedges:
    """Return hedges with neighboring powers multiplied, and without those that undo each other."""
    kept: list[Hedge] = []
    for hedge in hedges:
        if kept and not isinstance(hedge, str) and not isinstance(kept[-1], str):
            hedge *= float(kept.pop())
        if hedge == "not" and kept[-1:] == ["not"]:
            kept.pop()
        elif hedge != 1:
            kept.append(hedge)
    return tuple(kept)


def without_hedged_brackets(premise: Premise, block: RuleBlock, hedges: Hedges = ()) -> Premise:
    """Move hedges from brackets to the statements in them, and drop the brackets that are then idle."""
    if isinstance(premise, Hedged):
        return without_hedged_brackets(premise.premise, block, condensed(premise.hedges + hedges))
    if not isinstance(premise, Joined):
        return hedged(premise, hedges)
    word, parts = premise.word, list[Premise]()
    for hedge in hedges:
        norm = block.conjunction if word == "and" else block.disjunction
        if hedge == "not" and DUALS.get(str(block.conjunction)) == block.disjunction:
            word = "or" if word == "and" else "and"
        elif hedge == "not" or not (
            norm in ("min", "max") or (norm == "product" and isinstance(hedge, float))
        ):
            raise Unwritable("a hedge before a bracket under these norms")
    for each in premise.parts:
        part = without_hedged_brackets(each, block, hedges)
        parts += part.parts if isinstance(part, Joined) and part.word == word else [part]
    return Joined(word, tuple(parts))


def alternatives(premise: Premise) -> list[tuple[Premise, ...]]:
    """Return conjunctions of statements whose maximum is the premise, if its "or" is the maximum."""
    if not isinstance(premise, Joined):
        return [(premise,)]
    parts = list(map(alternatives, premise.parts))
    if (sum if premise.word == "or" else math.prod)(map(len, parts)) > MAX_ALTERNATIVES:
        raise Unwritable(f"a premise with more than {MAX_ALTERNATIVES} alternatives")
    if premise.word == "or":
        return list(itertools.chain(*parts))
    return [tuple(itertools.chain(*choice)) for choice in itertools.product(*parts)]


def first_early_use(rules: Iterable[Rule]) -> tuple[int, Is] | None:
    """Return the number of a rule that names a term which a later rule concludes, and that term."""
    users: dict[Is, int] = {}
    for number, rule in enumerate(rules):
        for conclusion in rule.conclusions:
            if (term := Is(conclusion.variable, conclusion.term)) in users:
                return users[term], term
        for statement, _ in statements(rule.premise):
            users.setdefault(statement, number)
    return None
