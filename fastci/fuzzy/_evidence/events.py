"""Events and universes as users give them: by labels, or by marks."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from fastci._core.memory import check_memory
from fastci._core.typing import Array
from fastci.fuzzy._checks import different, is_iterable
from fastci.fuzzy._tabular import Table, as_table


def marks_of(named: Sequence[Set[Any]], universe: Sequence[Any], name: str) -> Array:
    """Return a row for each set of labels, which is true at its elements."""
    check_memory(len(named) * len(universe), name, "use fewer sets or elements")
    places = {label: place for place, label in enumerate(universe)}
    if len(places) != len(universe):
        raise ValueError("the labels of the universe must differ")
    marks = np.zeros((len(named), len(universe)), bool)
    try:
        columns = [places[label] for labels in named for label in labels]
    except KeyError as error:
        raise ValueError(f"{name} has {error.args[0]!r}, which is not in the universe") from None
    marks[np.repeat(np.arange(len(named)), list(map(len, named))), columns] = True
    return marks


def as_events(event: Any, universe: Table, crisp: bool = False) -> Table:
    """Return one event, or rows of events, in the order of `universe`."""
    labels = range(len(universe.values)) if universe.labels[0] is None else universe.labels[0]
    if isinstance(event, Set):
        event = marks_of([event], labels, "event")[0]
    elif isinstance(event, list | tuple) and event and all(isinstance(each, Set) for each in event):
        event = marks_of(event, labels, "event")
    table = as_table(event, "event", 1, 2).along(-1, universe, 0)
    if crisp and not is_crisp(event, table):
        raise ValueError("event must be a Python set of labels, or hold only 0 and 1")
    return table


def is_crisp(given: Any, table: Table) -> bool:
    """Return whether a table, which was made of `given`, holds only 0 and 1."""
    return getattr(given, "dtype", None) == np.bool_ or bool(
        ((table.values == 0) | (table.values == 1)).all()
    )


def as_labels(universe: Any) -> tuple[Any, ...] | None:
    """Return the different labels of a universe, if it has any."""
    if universe is None:
        return None
    if not is_iterable(universe) or isinstance(universe, Set):
        raise TypeError(f"universe must list the elements' labels in order, got {universe!r:.80}")
    labels = tuple(universe.tolist() if hasattr(universe, "tolist") else universe)
    if len(different(labels, "universe")) != len(labels):
        raise ValueError("the labels of the universe must differ")
    return labels


def universe_of(labels: Sequence[Any]) -> Table:
    """Return a table with these labels, for others to be aligned with."""
    import pandas as pd

    # Left to itself, pandas would pad tuples, and turn None and whole numbers into floats.
    dtype = object if len(set(map(type, labels))) > 1 else None
    index = pd.Index(list(labels), dtype, tupleize_cols=False)
    return Table("the universe", np.empty(len(labels)), (index,))
