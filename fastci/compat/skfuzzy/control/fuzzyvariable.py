"""The base of inputs and outputs."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci.compat.skfuzzy.control._edits import Watched, WatchedDict
from fastci.compat.skfuzzy.control.term import Term
from fastci.compat.skfuzzy.membership import trimf

__all__ = ["FuzzyVariable", "Term"]

_SLACK = 1e-6  # By which a degree may leave [0, 1].
_QUALITIES = {
    3: "poor average good",
    5: "poor mediocre average decent good",
    7: "dismal poor mediocre average decent good excellent",
}
_QUANTITIES = {
    3: "low average high",
    5: "lower low average high higher",
    7: "lowest lower low average high higher highest",
}


class FuzzyVariable(Watched):
    """A universe of points with named terms. `variable[label] = degrees` adds or replaces a term.

    Parameters
    ----------
    universe
        The points, in ascending order. Degrees are interpolated linearly between them.
    label
        The variable's name.
    defuzzify_method
        "centroid", "bisector", or the mean, smallest or largest of the maxima: "mom", "som" or "lom".
    """

    __name__ = "FuzzyVariable"

    def __init__(self, universe: ArrayLike, label: Any, defuzzify_method: str = "centroid") -> None:
        self.universe, self.label, self.defuzzify_method = np.asarray(universe), label, defuzzify_method
        self._terms, self._id = WatchedDict(), id(self)

    @property
    def terms(self) -> Any:
        """The terms by label, in the order in which they were added."""
        return self._terms

    @terms.setter
    def terms(self, terms: Any) -> None:
        self._terms = WatchedDict(terms)

    def __repr__(self) -> str:
        return f"{self.__name__}: {self.label}"

    def __len__(self) -> int:
        return np.size(self.universe)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.terms)

    def __contains__(self, item: Any) -> bool:
        return item in self.terms

    def __getitem__(self, key: Any) -> Term:
        if key not in self.terms:
            raise ValueError(f"{self.label!r} has no term {key!r}; it has {list(self.terms)}")
        return self.terms[key]

    def __setitem__(self, key: Any, item: Term | ArrayLike) -> None:
        term = item if isinstance(item, Term) else Term(key, np.asarray(item))
        if term.label != key:
            raise ValueError(f"the term {term.label!r} cannot be added under the label {key!r}")
        if term.parent is not None:
            raise ValueError(f"the term {term.full_label} belongs to a variable already")
        degrees = np.asarray(term.mf)
        if degrees.size != len(self):
            raise ValueError(f"the term {key!r} has {degrees.size} degrees, for {len(self)} points")
        if degrees.min() < -_SLACK or degrees.max() > 1 + _SLACK:
            raise ValueError(f"the degrees of the term {key!r} must lie from 0 to 1")
        term.parent = self
        self.terms[key] = term

    def view(self, *args: Any, **kwargs: Any) -> None:
        """Show the terms, and with `sim=` their cuts and the crisp value."""
        from fastci.compat.skfuzzy.control.visualization import FuzzyVariableVisualizer, show

        show(*FuzzyVariableVisualizer(self).view(*args, **kwargs))

    def automf(
        self,
        number: int = 5,
        variable_type: str = "quality",
        names: Sequence[Any] | None = None,
        invert: bool = False,
    ) -> None:
        """Replace the terms with evenly spaced triangles, each of which reaches its neighbors' peaks.

        Parameters
        ----------
        number
            3, 5 or 7, unless there are `names`.
        variable_type
            "quality" for labels from poor to good; otherwise they go from low to high.
        names
            The labels, two or more.
        invert
            Whether the labels go from the last peak to the first. As in scikit-fuzzy, only `True` counts.
        """
        if names is None:
            if number not in (3, 5, 7):
                raise ValueError(f"number must be 3, 5 or 7 unless names are given, got {number!r}")
            names = (_QUALITIES if variable_type.lower() == "quality" else _QUANTITIES)[number].split()
        if len(names) < 2:
            raise ValueError(f"names must hold at least two labels, got {names!r}")
        low, high = np.min(self.universe), np.max(self.universe)
        step = (float(high) - float(low)) / (len(names) - 1)
        self.terms = {}
        for name, peak in zip(
            list(names)[:: -1 if invert is True else 1], np.linspace(low, high, len(names))
        ):
            self[name] = trimf(self.universe, [peak - step, peak, peak + step])

    def _edges(self) -> list[tuple[Any, Any]]:
        return [(term, self) for term in self.terms.values()]

    @property
    def graph(self) -> Any:
        """A networkx graph that joins the variable and its terms."""
        import networkx

        return networkx.DiGraph(self._edges())
