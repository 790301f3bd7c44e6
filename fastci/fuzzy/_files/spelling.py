"""Rules as text."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fastci.fuzzy._files.premises import leaves
from fastci.fuzzy._rules import Anything, Conclusion, Hedged, Hedges, Is, Joined, Premise, Rule

_WORDS = {2.0: "very", 0.5: "somewhat"}


@dataclass
class Speller:
    """`variables` and `terms` give each name's spelling. `formal` is the style of the FCL standard."""

    variables: Mapping[str, str]
    terms: Mapping[str, Mapping[str, str]]
    formal: bool = False
    _spelt: dict[Premise, str] = field(default_factory=dict, init=False)  # Tables repeat their statements.

    def rule(self, rule: Rule) -> str:
        conclusions = (", " if self.formal else " and ").join(map(self._conclusion, rule.conclusions))
        weight = f" {self._word('with')} {rule.weight}" if rule.weight != 1 else ""
        return f"{self._word('if')} {self._premise(rule.premise)} {self._word('then')} {conclusions}{weight}"

    def size(self, rule: Rule) -> int:
        """Return how many characters a rule's names take, without making its text."""
        named: list[Is | Anything | Conclusion] = [*leaves(rule.premise), *rule.conclusions]
        terms = sum(len(self.terms[n.variable][n.term]) for n in named if not isinstance(n, Anything))
        return terms + sum(len(self.variables[each.variable]) for each in named)

    def _word(self, word: str) -> str:
        return word.upper() if self.formal else word

    def _hedges(self, hedges: Hedges) -> str:
        words = [h if isinstance(h, str) else _WORDS.get(h, f"power({h})") for h in reversed(hedges)]
        return "".join(f"{self._word(word)} " for word in words)

    def _statement(self, about: Is | Anything | Conclusion, hedges: Hedges) -> str:
        term = "any" if isinstance(about, Anything) else self.terms[about.variable][about.term]
        return f"{self.variables[about.variable]} {self._word('is')} {self._hedges(hedges)}{term}"

    def _conclusion(self, conclusion: Conclusion) -> str:
        return self._hedges(conclusion.strength_hedges) + self._statement(conclusion, conclusion.set_hedges)

    def _premise(self, premise: Premise) -> str:
        if isinstance(premise, Joined):
            return f" {self._word(premise.word)} ".join([self._part(p, premise.word) for p in premise.parts])
        inner, hedges = premise if isinstance(premise, Hedged) else (premise, ())
        if isinstance(inner, Is | Anything):
            return self._statement(inner, hedges)
        return f"{self._hedges(hedges)}({self._premise(inner)})"

    def _part(self, part: Premise, word: str) -> str:
        """In the formal style nothing is left to precedence, on which programs differ."""
        if isinstance(part, Is):
            return self._spelt.get(part) or self._spelt.setdefault(part, self._statement(part, ()))
        bracketed = isinstance(part, Joined) and (self.formal or (word, part.word) != ("or", "and"))
        return f"({self._premise(part)})" if bracketed else self._premise(part)
