"""The most probable states, for one case or for many."""

import functools
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_numbers
from fastci._core.stored import storable
from fastci._core.typing import Ints
from fastci.bayes._labels import restored_labels, stored_labels
from fastci.bayes._names import State, as_states, check_keys
from fastci.bayes._sampling.frames import as_frame, category_types


def impossible(evidence: Any, likelihoods: Any = None) -> ValueError:
    """Return the error for one case that cannot occur."""
    given = "{}" if evidence is None else str(dict(evidence.items()))
    shown = textwrap.shorten(given, 300) + (", with likelihoods" if likelihoods else "")
    return ValueError(f"the evidence is impossible, as its probability is 0 in this network: {shown}")


@functools.lru_cache(maxsize=1024, typed=True)  # Without `typed`, the states 0 and 1 would be False and True.
def _category_type(*states: State) -> Any:
    return category_types({"": states})[""]


@storable("bayes.Assignment")
class Assignment:
    """A state for each of some variables, and how probable they are.

    Attributes
    ----------
    states : dict, or DataFrame
    log_probability : float, or ndarray of shape (rows,)
    """

    __module__ = "fastci.bayes"
    __slots__ = ("_codes", "_labels", "_log_probability", "_names", "_states")

    def __init__(
        self, names: Mapping[str, tuple[State, ...]], codes: Ints, log_probability: Any, labels: Any = None
    ) -> None:
        """`codes` has a position among each variable's `names`, or for a batch a row, with -1 for none."""
        self._names, self._codes, self._log_probability, self._labels = names, codes, log_probability, labels
        self._states: Any = None

    @property
    def states(self) -> Any:
        """Each variable's state name: a dict, or for a batch a categorical DataFrame under the cases' index.

        A row whose evidence is impossible has missing cells.
        """
        if self._states is None:
            self._states = self._by_name()
        return self._states

    @property
    def log_probability(self) -> Any:
        """The natural logarithm of the probability of the states together with the evidence.

        It is a float, or for a batch an array of shape (rows,), with -inf where the evidence is impossible.
        """
        return self._log_probability

    def _by_name(self) -> Any:
        if self._codes.ndim == 1:
            return {
                name: states[code] for (name, states), code in zip(self._names.items(), self._codes.tolist())
            }
        types = {name: _category_type(*states) for name, states in self._names.items()}
        frame = as_frame(types, zip(self._names, self._codes), self._codes.shape[1])
        if self._labels is not None:
            frame.index = self._labels
        return frame

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Assignment):
            return NotImplemented
        return (
            list(self._names.items()) == list(other._names.items())
            and np.array_equal(self._codes, other._codes)
            and np.array_equal(self._log_probability, other._log_probability)
        )

    __hash__ = None  # type: ignore[assignment]

    def _stored(self) -> dict[str, Any]:
        return {
            "states": self._names,
            "codes": self._codes,
            "log_probability": self._log_probability,
            "index": stored_labels(self._labels),
        }

    @classmethod
    def _restored(cls, states: Any, codes: Any, log_probability: Any, index: Any) -> "Assignment":
        check_keys(states)
        names = {name: as_states(each, name) for name, each in states.items()}
        codes, logs = as_numbers(codes, "codes"), as_floats(log_probability, "log_probability", finite=False)
        if logs.ndim > 1 or codes.dtype.kind != "i" or codes.shape != (len(names), *logs.shape):
            raise ValueError(f"codes of the shape {codes.shape} do not fit the states")
        sizes = np.array([len(each) for each in names.values()])
        if (codes < (-1 if logs.ndim else 0)).any() or (sizes <= codes.T).any():
            raise ValueError("some codes are not those of states")
        return cls(names, codes, logs if logs.ndim else float(logs), restored_labels(index, logs.shape))

    def __reduce__(self) -> Any:
        return Assignment, (dict(self._names), self._codes, self._log_probability, self._labels)

    def __repr__(self) -> str:
        if self._codes.ndim == 1:
            shown = textwrap.shorten(str(self.states), 200, placeholder=" ...}")
            return f"<Assignment {shown}, log_probability={self._log_probability:.6g}>"
        count = len(self._names)
        return f"<Assignment of {count} variable{'s' * (count != 1)} for {self._codes.shape[1]:,} cases>"
