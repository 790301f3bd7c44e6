"""Working on the rows of many small tables at once, as a call of NumPy costs more than such a table."""

import collections
from collections.abc import Callable, Mapping

import numpy as np

from fastci._core.typing import Floats

SMALL = 4096  # A table with more entries is not copied to join others.


def map_rows(change: Callable[[Floats], Floats], tables: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return `change` of each table. It gets a matrix, keeps its shape, and treats each row on its own."""
    groups: dict[int | str, dict[str, Floats]] = collections.defaultdict(dict)
    for name, table in tables.items():
        groups[table.shape[-1] if table.size <= SMALL else name][name] = table
    changed = dict(tables)
    for group in groups.values():
        first, *others = group.values()
        joined = np.concatenate([first, *others], axis=None) if others else first
        entries, stop = change(joined.reshape(-1, first.shape[-1])).ravel(), 0
        for name, table in group.items():
            changed[name] = entries[stop : (stop := stop + table.size)].reshape(table.shape)
    return changed
