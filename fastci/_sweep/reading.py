"""`fastci.read_sweep`."""

import contextlib
import functools
import os
from typing import TYPE_CHECKING

import numpy as np

from fastci._sweep.cells import read_cells
from fastci._sweep.database import as_store_path
from fastci._sweep.owner import compare_fixed
from fastci._sweep.runs import Outcome
from fastci._sweep.store import Contents, Store, named_faults
from fastci._sweep.table import make_table

if TYPE_CHECKING:
    from pandas import DataFrame


def read_sweep(*paths: str | os.PathLike[str]) -> "DataFrame":
    """Return the runs in one store or several as `sweep` does, in grid order. Sweeps may be under way.

    Runs that are not finished have no row. Settings that the grid no longer has come last. A run that is in
    several stores has one row, a success if there is one. Reading runs no code from the files.

    Raises
    ------
    ValueError
        If the stores belong to different functions or seeds.
    fastci.FormatError
        If a file is damaged, is not a store, or has a newer format.

    Examples
    --------
    >>> import tempfile
    >>> import fastci
    >>> def square(x, seed):
    ...     return x * x
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     paths = [f"{folder}/{i}.db" for i in range(2)]
    ...     for i in range(2):
    ...         _ = fastci.sweep(square, {"x": range(5)}, seed=0, part=(i, 2), store=paths[i])
    ...     fastci.read_sweep(*paths)["value"].tolist()
    [0, 1, 4, 9, 16]
    """
    if not paths:
        raise ValueError("read_sweep needs the path of at least one store")
    files = [as_store_path(path, "each path") for path in paths]
    first: Contents | None = None
    fixed: dict[str, str] | None = None
    positions: dict[str, int] = {}
    runs: dict[tuple[str, int], Outcome] = {}
    for file in files:
        with contextlib.closing(Store(file)) as store:
            contents = store.read()
        first = first or contents
        if conflict := contents.owner.conflict(first.owner):
            raise ValueError(f"the store {file} cannot be joined to {files[0]}: it belongs to {conflict}")
        if contents.has_results():
            fixed = contents.fixed if fixed is None else fixed
            compare_fixed(file, contents.fixed, fixed, stacklevel=2)
        for (identity, repeat), outcome in contents.runs.items():
            position, key = contents.settings[identity]
            positions.setdefault(key, position)
            if (known := runs.get((key, repeat))) is None or known[2] is not None:
                runs[key, repeat] = outcome
    assert first is not None
    order = sorted(runs, key=lambda run: (positions[run[0]], run))
    with named_faults(", ".join(files)):
        read = functools.lru_cache(1)(read_cells)  # A setting's runs are neighbors.
        repeats = np.array([repeat for _, repeat in order], np.int64)
        rows = (read(key) for key, _ in order)
        return make_table(first.names, rows, repeats, first.owner.seed, [runs[run] for run in order])
