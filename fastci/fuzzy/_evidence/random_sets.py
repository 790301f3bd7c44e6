"""Sets that are drawn at random."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.memory import round_up
from fastci._core.stored import storable
from fastci._core.threads import run_rows
from fastci._core.typing import Array, Floats
from fastci.fuzzy._evidence.events import as_events, as_labels, is_crisp, marks_of, universe_of
from fastci.fuzzy._frozen import derived
from fastci.fuzzy._kernels.samples import SETS, weigh_matches
from fastci.fuzzy._reprs import as_call
from fastci.fuzzy._tabular import Table, as_table, as_weights, labelled


@storable("fuzzy.possibility.RandomSet")
@dataclass(frozen=True, eq=False)
class RandomSet:
    """Subsets of a finite universe, each with a probability. Queries take one event or rows of events.

    Parameters
    ----------
    sets : array of shape (sets, elements) of 0 and 1, DataFrame, or list of Python sets of labels
        The attribute is an array of booleans.
    weights : array of shape (sets,) or None
        In proportion to the probabilities, which by default are equal.
    universe : sequence or None
        The elements' labels. By default, a DataFrame's columns, or the labels that occur, sorted.

    Examples
    --------
    >>> languages = RandomSet([{"en"}, {"en", "de"}, {"fr", "de"}, {"es"}])
    >>> languages.equals({"en", "de"}), languages.within({"en", "de"}), languages.hits({"en", "de"})
    (0.25, 0.5, 0.75)
    """

    sets: Any
    weights: Any = None
    universe: Sequence[Any] | None = None

    __repr__ = as_call

    def __post_init__(self) -> None:
        given, universe = self.sets, as_labels(self.universe)
        rows = given.axes[0] if hasattr(given, "axes") else None
        if isinstance(given, Iterable) and getattr(given, "ndim", 1) == 1:
            given = list(given)
        if isinstance(given, Sequence) and all(isinstance(each, Set) for each in given):
            if universe is None:
                universe = tuple(sorted(set().union(*given), key=_sorting_key))
            marks = marks_of(given, universe, "sets")
        else:
            table = as_table(given, "sets", 2)
            if not is_crisp(given, table):
                raise ValueError("sets must be Python sets of labels, or hold only 0 and 1")
            if universe is not None:
                table = table.along(1, universe_of(universe), 0)
            elif table.labels[1] is not None:
                universe = as_labels(table.labels[1])
            marks = table.values > 0
        weights = as_weights(self.weights, len(marks), rows)
        vars(self).update(sets=for_kernel(marks), weights=for_kernel(weights), universe=universe)

    def equals(self, event: Any) -> Any:
        """Return the probability that the set is `event`."""
        return self._weigh(event, inside=True, outside=True, wanted=True)

    def within(self, event: Any) -> Any:
        """Return the probability that the set is a subset of `event`: the belief in it."""
        return self._weigh(event, outside=True)

    def contains(self, event: Any) -> Any:
        """Return the probability that `event` is a subset of the set."""
        return self._weigh(event, inside=True, wanted=True)

    def hits(self, event: Any) -> Any:
        """Return the probability that the set shares an element with `event`: its plausibility."""
        return self._weigh(event, inside=True, differ=True)

    def sizes(self) -> Floats:
        """Return the probability of each size, from 0 to that of the universe."""
        return np.bincount(self.sets.sum(axis=1), self.weights, self.sets.shape[1] + 1).astype(float)

    def distribution(self) -> Any:
        """Return the context model: each element's possibility is the probability that the set holds it."""
        degrees = np.einsum("i,ij->j", self.weights, self.sets).clip(0, 1)
        return labelled(np.where(self.sets[self.weights > 0].all(axis=0), 1, degrees), self._elements.labels)

    @derived
    def _elements(self) -> Table:
        if self.universe is None:
            return Table("the universe", np.empty(self.sets.shape[1]), (None,))
        return universe_of(self.universe)

    @derived
    def _packed(self) -> tuple[Array, Floats]:
        """A column of words for each distinct set, and its weight."""
        words = _words(self.sets)
        keys = words[:, 0] if words.shape[1] == 1 else words.view(f"V{8 * words.shape[1]}")[:, 0]
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        size = round_up(len(first), SETS)
        columns = np.pad(words[first].T, ((0, 0), (0, size - len(first))))
        return np.ascontiguousarray(columns), np.bincount(which, self.weights, size).astype(float)

    def _weigh(
        self,
        event: Any,
        inside: bool = False,
        outside: bool = False,
        wanted: bool = False,
        differ: bool = False,
    ) -> Any:
        """Compare the bits `inside` and `outside` the event with its own if `wanted`, else with 0."""
        events = as_events(event, self._elements, crisp=True)
        bits, (words, weights) = _words(np.atleast_2d(events.values) > 0), self._packed
        masks, out = bits * inside | ~bits * outside, np.empty(len(bits))
        arguments = words, weights, masks, bits * wanted, differ, out
        run_rows("weighing", weigh_matches, len(bits), *arguments, row_seconds=2e-10 * words.size)
        return labelled(out.reshape(events.values.shape[:-1]), events.labels[:-1])


def _sorting_key(label: Any) -> tuple[bool, Any, str]:
    return (False, label, "") if isinstance(label, int | float | np.number) else (True, 0, str(label))


def _words(marks: Array) -> Array:
    packed = np.zeros((len(marks), max(round_up(marks.shape[1], 64) // 8, 8)), np.uint8)
    packed[:, : -(-marks.shape[1] // 8)] = np.packbits(marks, axis=1)
    return packed.view(np.int64)
