"""Rules as text."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field

from fastci.fuzzy._files.premises import leaves
from fastci.fuzzy._rules import (
    Anything,
    Conclusion,
    Hedged,
    Hedges,
    Is,
    Joined,
    Premise,
    Rule,
    keyword,
    quoted,
    words_of,
)
from fastci.fuzzy._variable import Variable

_WORDS = {2.0: "very", 0.5: "somewhat"}


@dataclass
class Speller:
    """`variables` and `terms` give each name's spelling. `formal` is the style of the FCL standard.

    `taken` has the words in each variable's terms, and for None those in the variables. No hedge is spelled
    as one of them: beside a term "very high", the hedge is in "VERY high".
    """

    variables: Mapping[str, str]
    terms: Mapping[str, Mapping[str, str]]
    formal: bool = False
    taken: Mapping[str | None, Container[str]] = field(default_factory=dict)
    _spelt: dict[Premise, str] = field(default_factory=dict, init=False)  # Tables repeat their statements.

    @classmethod
    def renaming(cls, names: Mapping[str, str], labels: Mapping[str, Mapping[str, str]]) -> "Speller":
        """Return the speller for a `System`, in which the variables and terms have these new names."""
        return cls(
            {name: quoted(new) for name, new in names.items()},
            {name: {old: quoted(new) for old, new in each.items()} for name, each in labels.items()},
            taken={name: words_of(new.values()) for name, new in [(None, names), *labels.items()]},
        )

    @classmethod
    def of(cls, variables: Mapping[str, Variable]) -> "Speller":
        """Return the speller for a `System` with these variables."""
        labels = {name: {term: term for term in each.terms} for name, each in variables.items()}
        return cls.renaming({name: name for name in variables}, labels)

    def rule(self, rule: Rule) -> str:
        conclusions = (", " if self.formal else " and ").join(map(self._conclusion, rule.conclusions))
        weight = f" {self._word('with')} {rule.weight}" if rule.weight != 1 else ""
        return f"{self._word('if')} {self.premise(rule.premise)} {self._word('then')} {conclusions}{weight}"

    def size(self, rule: Rule) -> int:
        """Return how many characters a rule's names take, without making its text."""
        named: list[Is | Anything | Conclusion] = [*leaves(rule.premise), *rule.conclusions]
        terms = sum(len(self.terms[n.variable][n.term]) for n in named if not isinstance(n, Anything))
        return terms + sum(len(self.variables[each.variable]) for each in named)

    def _word(self, word: str) -> str:
        return word.upper() if self.formal else word

    def _hedges(self, hedges: Hedges, variable: str | None = None) -> str:
        def spell(word: str) -> str:
            return keyword(word, self.taken.get(variable, ()))

        names = [(h, h if isinstance(h, str) else _WORDS.get(h)) for h in reversed(hedges)]
        words = [spell(name) if name else f"{spell('power')}({hedge})" for hedge, name in names]
        return "".join(f"{self._word(word)} " for word in words)

    def _statement(self, about: Is | Anything | Conclusion, hedges: Hedges) -> str:
        name = about.variable
        taken = self.taken.get(name, ())
        term = keyword("any", taken) if isinstance(about, Anything) else self.terms[name][about.term]
        return f"{self.variables[name]} {self._word('is')} {self._hedges(hedges, name)}{term}"

    def _conclusion(self, conclusion: Conclusion) -> str:
        return self._hedges(conclusion.strength_hedges) + self._statement(conclusion, conclusion.set_hedges)

    def premise(self, premise: Premise) -> str:
        if isinstance(premise, Joined):
            return f" {self._word(premise.word)} ".join([self._part(p, premise.word) for p in premise.parts])
        inner, hedges = premise if isinstance(premise, Hedged) else (premise, ())
        if isinstance(inner, Is | Anything):
            return self._statement(inner, hedges)
        return f"{self._hedges(hedges)}({self.premise(inner)})"

    def _part(self, part: Premise, word: str) -> str:
        """In the formal style nothing is left to precedence, on which programs differ."""
        if isinstance(part, Is):
            return self._spelt.get(part) or self._spelt.setdefault(part, self._statement(part, ()))
        bracketed = isinstance(part, Joined) and (self.formal or (word, part.word) != ("or", "and"))
        return f"({self.premise(part)})" if bracketed else self.premise(part)
