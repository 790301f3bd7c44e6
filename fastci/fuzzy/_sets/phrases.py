"""Linguistic expressions: the premises of rules, with one variable that is left unsaid."""

import math
from collections.abc import Callable
from typing import TypeVar

from fastci.fuzzy._cornered import Trapezoid, Triangle
from fastci.fuzzy._rules import Hedged, Hedges, Is, Parser, Premise
from fastci.fuzzy._terms import FuzzySet, Term
from fastci.fuzzy._variable import Variable

Result = TypeVar("Result")


class Phrases(Parser):
    """Reads expressions about a variable.

    ::

        factor = {hedge} ("(" either ")" | term | "exactly" number | ("about" | "approximately") number
                          | "between" number "and" number)

    Attributes
    ----------
    sets
        The term for each name in the trees that `expression` has returned.
    """

    def __init__(self, variable: Variable, vagueness: float = 0.0) -> None:
        super().__init__({"": variable}, {})
        self.sets: dict[Is, Term] = {Is("", name): term for name, term in variable.terms.items()}
        self._vagueness = vagueness

    def expression(self, text: str) -> Premise:
        """Return the tree of an expression."""
        return self._read(text, self._either)

    def hedges(self, text: str) -> Hedges:
        """Return the hedges that a text consists of."""
        return self._read(text, self._only_hedges)

    def _read(self, text: str, read: Callable[[], Result]) -> Result:
        if not isinstance(text, str):
            raise TypeError(f"an expression must be a string, got {text!r:.80}")
        self._start(text)
        try:
            result = read()
            if self._tokens[self._place]:
                self._fail("no more")
        except ValueError as error:
            message = str(error).replace("of the rule", "of the text").replace("the rule", "it")
            raise type(error)(f"in {text!r:.80}: {message}") from None
        return result

    def _only_hedges(self) -> Hedges:
        hedges, _ = self._hedged_name(self._terms[""])
        if not hedges:
            self._fail("a hedge (very, more or less, somewhat, extremely, seldom, not, or power(p))")
        return hedges

    def _factor(self) -> Premise:
        hedges, name = self._hedged_name(self._terms[""])
        premise: Premise
        if name is not None:
            premise = Is("", name)
        elif (term := self._quantity()) is not None:
            premise = Is("number", repr(term))
            self.sets[premise] = term
        else:
            self._open(f"a term ({self._terms['']})")
            premise = self._either()
            self._close()
        return Hedged(premise, hedges) if hedges else premise

    def _quantity(self) -> FuzzySet | None:
        if self._take("between"):
            low = self._number("a number", math.isfinite)
            self._expect("and")
            high = self._number(f"a number from {low:g} up", lambda number: low <= number < math.inf)
            return Trapezoid(low, low, high, high)
        for word, spread in ("exactly", 0), ("about", self._vagueness), ("approximately", self._vagueness):
            if self._take(word):
                value = self._number("a number", math.isfinite)
                return Triangle(value - spread, value, value + spread)
        return None
