"""Rules, and the text in which they are written."""

import itertools
import math
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, TypeAlias

from fastci._core.errors import LimitError
from fastci.fuzzy._variable import Variable

MAX_NESTING = 50
MAX_WORDS = 20  # Of a name without quotes. Each length is tried wherever its first word stands.

# A hedge is an exponent, or one of the words "not", "extremely" and "seldom". The innermost comes first.
Hedge: TypeAlias = float | str
Hedges: TypeAlias = tuple[Hedge, ...]
Premise: TypeAlias = "Is | Anything | Known | Hedged | Joined"


class Is(NamedTuple):
    variable: str
    term: str


class Anything(NamedTuple):
    variable: str


class Known(NamedTuple):
    """A truth that a program holds already. No text spells it."""

    register: int


class Hedged(NamedTuple):
    premise: Premise
    hedges: Hedges


class Joined(NamedTuple):
    word: str  # "and" or "or"
    parts: tuple[Premise, ...]


class Conclusion(NamedTuple):
    variable: str
    term: str
    set_hedges: Hedges
    strength_hedges: Hedges


class Rule(NamedTuple):
    premise: Premise
    conclusions: tuple[Conclusion, ...]
    weight: float


_TOKEN = re.compile(r"""'(?:[^']++|'')*'|"(?:[^"]++|"")*"|[(),]|[^\s(),]+""")
_HEDGES: dict[str, Hedge] = {
    "not": "not", "very": 2.0, "somewhat": 0.5, "extremely": "extremely", "seldom": "seldom"
}  # fmt: skip
_KEYWORDS = {"if", "then", "is", "and", "or", "with", "power", "more", *_HEDGES}


def statements(premise: Premise) -> Iterator[tuple[Is, Hedges]]:
    """Yield each term that a premise names, with the hedges that stand directly on it."""
    if isinstance(premise, Is):
        yield premise, ()
    elif isinstance(premise, Joined):
        for part in premise.parts:
            yield from statements(part)
    elif isinstance(premise, Hedged):
        inner = premise.premise
        yield from [(inner, premise.hedges)] if isinstance(inner, Is) else statements(inner)


def quoted(name: str) -> str:
    """Return a name as rule text spells it."""
    if re.fullmatch(r"[\w.+-]+", name) and name.lower() not in _KEYWORDS:
        return name
    return "'" + name.replace("'", "''") + "'"


def words_of(names: Iterable[str]) -> set[str]:
    """Return the words that could be taken for a part of these names. A lone hedge is told by its place."""
    return set(re.findall(r"[^\s(),]+", " ".join(name for name in names if name not in _HEDGES)))


def keyword(word: str, taken: Container[str]) -> str:
    """Return a keyword in a case that is not `taken` by names, which go before keywords."""
    if word not in taken:
        return word
    cases = map("".join, itertools.product(*((letter, letter.upper()) for letter in word)))
    return next((each for each in itertools.chain([word.upper()], cases) if each not in taken), word)


class _Names:
    """Finds names among tokens. A name of several words needs no quotes, and the longest one wins."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        self._by_words = {tuple(_TOKEN.findall(name)): name for name in self.names}
        self._lengths: dict[str, dict[int, None]] = {}  # By the first word, and the longest first.
        for words in sorted(self._by_words, key=len, reverse=True):
            if 0 < len(words) <= MAX_WORDS:
                self._lengths.setdefault(words[0], {})[len(words)] = None

    def find(self, tokens: list[str], start: int) -> tuple[str, int] | None:
        """Return the name that starts there, and where it ends."""
        token = tokens[start]
        if len(token) > 1 and token[0] == token[-1] in "'\"":
            name = token[1:-1].replace(2 * token[0], token[0])
            return (name, start + 1) if name in self.names else None
        for length in self._lengths.get(token, ()):
            if (found := self._by_words.get(tuple(tokens[start : start + length]))) is not None:
                return found, start + length
        return None

    def stands_alone(self, token: str) -> bool:
        """Return whether a token is one name, whatever follows it."""
        is_bare = token.lower() not in _KEYWORDS and not token.startswith(("'", '"'))
        return is_bare and self._lengths.get(token, {}).keys() == {1}

    def __str__(self) -> str:
        shown = itertools.islice(self.names, 12)
        return (", ".join(map(repr, shown)) or "it has none") + (", ..." if len(self.names) > 12 else "")


class Parser:
    """Reads rules about a system's variables, by recursive descent.

    ::

        rule       = "if" either "then" conclusion {("and" | ",") conclusion} ["with" number]
        either     = both {"or" both}
        both       = factor {"and" factor}
        factor     = {hedge} ("(" either ")" | input "is" {hedge} (term | "any"))
        conclusion = {hedge} ("(" conclusion ")" | output "is" {hedge} term)

    If `chained`, an output may stand for an input, and `links` collects the terms that are so named.
    """

    def __init__(
        self, inputs: Mapping[str, Variable], outputs: Mapping[str, Variable], chained: bool = False
    ) -> None:
        self.links: dict[Is, None] = {}
        self._inputs, self._outputs = _Names([*inputs, *(outputs if chained else ())]), _Names(outputs)
        self._expected = f"an input ({_Names(inputs)})"
        self._terms = {name: _Names(variable.terms) for name, variable in {**inputs, **outputs}.items()}
        # A table of rules repeats a few statements and endings, which are kept by their text.
        self._plain: dict[str, Is] = {}
        self._endings: dict[str, tuple[tuple[Conclusion, ...], float]] = {}
        self._tokens: list[str] = []
        self._place = self._depth = 0

    def parse(self, text: str) -> Rule:
        """Return a rule, or raise `ValueError` with what was expected."""
        head, then, ending = text.partition(" then ")
        parts: Any = tuple(map(self._plain.get, head[3:].split(" and ")))
        if then and head.startswith("if ") and all(parts):
            if ending not in self._endings:
                self._start(ending)
                self._endings[ending] = self._ending()
            return Rule(parts[0] if len(parts) == 1 else Joined("and", parts), *self._endings[ending])
        self._start(text)
        self._expect("if")
        premise = self._either()
        self._expect("then")
        return Rule(premise, *self._ending())

    def _start(self, text: str) -> None:
        self._tokens, self._place, self._depth = [*_TOKEN.findall(text), ""], 0, 0

    def _ending(self) -> tuple[tuple[Conclusion, ...], float]:
        conclusions = [self._conclusion()]
        while self._take("and") or self._take(","):
            conclusions.append(self._conclusion())
        weight = self._number("a weight from 0 to 1", lambda w: 0 <= w <= 1) if self._take("with") else 1.0
        if self._tokens[self._place]:
            self._fail("the end of the rule")
        return tuple(conclusions), weight

    def _either(self) -> Premise:
        return self._joined("or", self._both)

    def _both(self) -> Premise:
        return self._joined("and", self._factor)

    def _joined(self, word: str, read: Callable[[], Premise]) -> Premise:
        parts = [read()]
        while self._take(word):
            parts.append(read())
        return parts[0] if len(parts) == 1 else Joined(word, tuple(parts))

    def _factor(self) -> Premise:
        words = self._tokens[self._place : self._place + 3]
        if plain := self._plain.get(text := " ".join(words)):
            self._place += 3
            return plain
        hedges, name = self._hedged_name(self._inputs)
        if name is not None:
            inner, premise = self._statement(name)
            hedges = inner + hedges
            alone = self._inputs.stands_alone(words[0]) and self._terms[name].stands_alone(words[2])
            if alone and isinstance(premise, Is):
                self._plain[text] = premise
        else:
            self._open(self._expected)
            premise = self._either()
            self._close()
        return Hedged(premise, hedges) if hedges else premise

    def _statement(self, variable: str) -> tuple[Hedges, Premise]:
        hedges, term = self._term_of(variable, "any")
        if term is None:
            return hedges, Anything(variable)
        if variable in self._outputs.names:
            self.links[Is(variable, term)] = None
        return hedges, Is(variable, term)

    def _conclusion(self) -> Conclusion:
        hedges, name = self._hedged_name(self._outputs)
        if name is not None:
            set_hedges, term = self._term_of(name)
            assert term is not None
            return Conclusion(name, term, set_hedges, hedges)
        self._open(f"an output ({self._outputs})")
        inner = self._conclusion()
        self._close()
        return inner._replace(strength_hedges=inner.strength_hedges + hedges)

    def _term_of(self, variable: str, otherwise: str | None = None) -> tuple[Hedges, str | None]:
        self._expect("is")
        hedges, term = self._hedged_name(self._terms[variable])
        if term is None and not (otherwise and self._take(otherwise)):
            self._fail(f"a term of {variable!r} ({self._terms[variable]})")
        return hedges, term

    def _hedged_name(self, names: _Names) -> tuple[Hedges, str | None]:
        """Read hedges up to one of `names`, and that name. A name goes before a hedge of the same words."""
        hedges: list[Hedge] = []
        while True:
            found = names.find(self._tokens, self._place)
            if found and not self._is_hedge_of_name(names, found[1]):
                self._place = found[1]
                return tuple(reversed(hedges)), found[0]
            if (hedge := self._hedge()) is None:
                return tuple(reversed(hedges)), None
            hedges.append(hedge)

    def _is_hedge_of_name(self, names: _Names, end: int) -> bool:
        """Tell the hedge in "very high" from a term that is itself called "very"."""
        follows = self._tokens[end].lower()
        is_hedge = self._tokens[self._place].lower() in _HEDGES and end == self._place + 1
        return is_hedge and follows not in ("", ")", ",", "is", "and", "or", "then", "with")

    def _hedge(self) -> Hedge | None:
        if (word := self._tokens[self._place].lower()) in _HEDGES:
            self._place += 1
            return _HEDGES[word]
        if self._take_all("more", "or", "less"):
            return 0.5
        if self._take_all("power", "("):
            exponent = self._number("a positive exponent", lambda p: 0 < p < math.inf)
            self._expect(")")
            return exponent
        return None

    def _number(self, described: str, allowed: Callable[[float], bool]) -> float:
        try:
            number = float(self._tokens[self._place])
        except ValueError:
            number = math.nan
        if not allowed(number):
            self._fail(described)
        self._place += 1
        return number

    def _open(self, expected: str) -> None:
        if not self._take("("):
            self._fail(expected)
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise LimitError(f"its brackets nest deeper than the limit of {MAX_NESTING}; split the rule")

    def _close(self) -> None:
        self._expect(")")
        self._depth -= 1

    def _take(self, word: str) -> bool:
        found = self._tokens[self._place].lower() == word
        self._place += found
        return found

    def _take_all(self, *words: str) -> bool:
        for place, word in enumerate(words, self._place):
            if self._tokens[place].lower() != word:  # The empty last token matches no word.
                return False
        self._place += len(words)
        return True

    def _expect(self, word: str) -> None:
        if not self._take(word):
            self._fail(repr(word))

    def _fail(self, expected: str) -> NoReturn:
        token = self._tokens[self._place]
        raise ValueError(f"expected {expected}, got {repr(token[:80]) if token else 'the end of the rule'}")
