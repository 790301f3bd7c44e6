"""Linguistic approximation: a beam search for the expression that is most like a fuzzy set."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy._rules import quoted
from fastci.fuzzy._sets.outline import Range, outline_of
from fastci.fuzzy._terms import FuzzySet

_WORD_COST = 0.01  # What a hedge or a connective must add to the likeness.
_BEAM = 48
_POINTS = 257
_CONNECTIVES = {"or": np.maximum, "and": np.minimum}
_HEDGES: dict[str, tuple[int, Callable[[Floats], Floats]]] = {
    "": (0, lambda y: y),
    "very ": (1, np.square),
    "more or less ": (1, np.sqrt),
    "not ": (1, lambda y: 1 - y),
    "not very ": (2, lambda y: 1 - y * y),
}


class Wording(NamedTuple):
    """An expression as one would write it, and with quotes and brackets that leave no doubt."""

    plain: str
    safe: str
    words: int
    degrees: Floats
    last: str = ""  # Its outermost connective.

    def joined(self, word: str, other: "Wording") -> "Wording":
        form = "({}) and {}" if (self.last, word) == ("or", "and") else f"{{}} {word} {{}}"
        degrees = _CONNECTIVES[word](self.degrees, other.degrees)
        texts = form.format(self.plain, other.plain), form.format(self.safe, other.safe)
        return Wording(*texts, self.words + other.words + 1, degrees, word)


def nearest(target: FuzzySet, terms: Mapping[str, FuzzySet], bounds: Range, max_terms: int) -> Wording:
    """Return the expression that shares most area with `target`, less the cost of its words."""
    _, knots, heights = outline_of(target).within(bounds)
    if not heights.any():
        raise ValueError(f"fuzzy_set must hold somewhere in the range {bounds}, got {target!r:.80}")
    held = np.flatnonzero(heights)
    feet = knots[max(held[0] - 1, 0)], knots[min(held[-1] + 1, len(knots) - 1)]
    edges = [np.linspace(*bounds, max(_POINTS, 4 * len(terms))), np.linspace(*feet, _POINTS)]
    for x in [knots, *(outline_of(term).within(bounds).x for term in terms.values())]:
        edges.append(x[:: 1 + len(x) // 32])
    cells = np.unique(np.concatenate(edges))
    x, widths = (cells[1:] + cells[:-1]) / 2, np.diff(cells) / (bounds[1] - bounds[0])
    check_memory(200 * len(terms) * len(x), "comparing so many terms", "use a variable with fewer")
    wanted = target(x)
    if (wanted * widths).sum() < 1e-12:  # Single points have no area.
        name = max(terms, key=lambda name: np.minimum(terms[name](knots), heights).max())
        return Wording(name, quoted(name), 0, wanted)

    def scores(table: Floats, words: Floats) -> Floats:
        common, either = (np.einsum("ij,j", f(table, wanted), widths) for f in (np.minimum, np.maximum))
        return common / either * (1 - _WORD_COST) ** words

    sampled = {name: term(x) for name, term in terms.items()}
    atoms = [
        Wording(hedge + name, f"{hedge}({quoted(name)})" if hedge else quoted(name), words, apply(y))
        for hedge, (words, apply) in _HEDGES.items()
        for name, y in sampled.items()
    ]
    table, lengths = np.array([atom.degrees for atom in atoms]), np.array([atom.words for atom in atoms])
    merits = scores(table, lengths)
    beam = [atoms[index] for index in np.argsort(-merits, kind="stable")[:_BEAM]]
    best, record = beam[0], merits.max()
    for _ in range(max_terms - 1):
        ways = [(each, word) for each in beam for word in _CONNECTIVES]
        merits = np.array(
            [scores(_CONNECTIVES[word](table, each.degrees), lengths + each.words + 1) for each, word in ways]
        )
        distinct: dict[bytes, Wording] = {}
        for index in np.argsort(-merits.ravel(), kind="stable")[: 8 * _BEAM]:
            (each, word), atom = ways[index // len(atoms)], atoms[index % len(atoms)]
            longer = each.joined(word, atom)
            distinct.setdefault(longer.degrees.tobytes(), longer)
        beam = list(distinct.values())[:_BEAM]
        if merits.max() > record:
            best, record = beam[0], merits.max()
    return best
