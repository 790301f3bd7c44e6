"""The answer to a query."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastci._core.checks import as_floats
from fastci._core.stored import storable
from fastci._core.typing import Floats
from fastci.bayes._labels import restored_labels, stored_labels
from fastci.bayes._names import State

if TYPE_CHECKING:
    import pandas


class Span(NamedTuple):
    """A variable's rows among the answers, and their names."""

    rows: slice
    states: tuple[State, ...]


def spans_of(states: Mapping[str, tuple[State, ...]]) -> dict[str, Span]:
    """Lay the variables' answers end to end."""
    spans, row = {}, 0
    for name, names in states.items():
        spans[name] = Span(slice(row, row := row + len(names)), names)
    return spans


@storable("bayes.Posteriors")
class Posteriors(Mapping[str, Floats]):
    """Each target's probabilities given the evidence, in the order of its states.

    A value has shape (states,) for one case, and (rows, states) for a batch.

    Attributes
    ----------
    log_evidence : float, or ndarray of shape (rows,)
    """

    __module__ = "fastci.bayes"
    __slots__ = ("_answers", "_labels", "_spans")

    def __init__(self, answers: Floats, spans: dict[str, Span], labels: Any = None) -> None:
        """`answers` has a row for each state of `spans`, and a last one for the log evidence."""
        self._answers, self._spans, self._labels = answers, spans, labels

    @property
    def log_evidence(self) -> Any:
        """The natural logarithm of the evidence's probability: a float, or an array of shape (rows,)."""
        return float(self._answers[-1]) if self._answers.ndim == 1 else self._answers[-1]

    def to_frame(self) -> "pandas.DataFrame":
        """Return a row for each case, under the cases' index, and a column for each (variable, state)."""
        import pandas

        variables = [name for name, span in self._spans.items() for _ in span.states]
        states = [state for span in self._spans.values() for state in span.states]
        levels = [pandas.Index(names, dtype=object) for names in (variables, states)]
        columns = pandas.MultiIndex.from_arrays(levels, names=["variable", "state"])
        return pandas.DataFrame(np.atleast_2d(self._on_host()[:-1].T), self._labels, columns, copy=True)

    def _on_host(self) -> Floats:
        return self._answers

    def __contains__(self, name: object) -> bool:
        return name in self._spans

    def __getitem__(self, name: str) -> Floats:
        return self._answers[self._spans[name].rows].T

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Posteriors):
            return NotImplemented
        return self._spans == other._spans and np.array_equal(
            self._on_host(), other._on_host(), equal_nan=True
        )

    def _stored(self) -> dict[str, Any]:
        states = {name: span.states for name, span in self._spans.items()}
        return {"answers": self._on_host(), "states": states, "index": stored_labels(self._labels)}

    @classmethod
    def _restored(cls, answers: Any, states: Any, index: Any) -> "Posteriors":
        answers = as_floats(answers, "answers", finite=False)
        if answers.ndim not in (1, 2) or len(answers) != sum(map(len, states.values())) + 1:
            raise ValueError(f"answers of the shape {answers.shape} do not fit the states")
        return cls(answers, spans_of(states), restored_labels(index, answers.shape[1:]))

    def __reduce__(self) -> Any:
        return Posteriors, (self._on_host(), self._spans, self._labels)

    def __repr__(self) -> str:
        cases = "one case" if isinstance(each := self.log_evidence, float) else f"{len(each):,} cases"
        return f"<Posteriors of {len(self)} variable{'s' * (len(self) != 1)} for {cases}>"
