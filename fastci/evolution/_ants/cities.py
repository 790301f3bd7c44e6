"""Checking a matrix of distances, and listing each city's neighbors."""

import math
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, for_kernel
from fastci._core.memory import check_memory
from fastci._core.threads import run_rows
from fastci._core.typing import Floats
from fastci.evolution._ants.state import Cities

LONGEST = 1e100
ROUNDING = 1e-12  # Distances that differ by a smaller share from their mirror images count as symmetric.


def as_square(values: Any, name: str) -> Floats:
    """Return a matrix with a row and a column for each place."""
    matrix = as_floats(values, name, finite=False)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(
            f"{name} must be a square matrix, a row and a column a place, got shape {matrix.shape}"
        )
    return matrix


def check_lengths(lengths: Floats, name: str, first_row: int = 0) -> None:
    """Raise unless all are infinite, or from 0 to `LONGEST`."""
    if (wrong := ~(lengths >= 0) | ((lengths > LONGEST) & (lengths < math.inf))).any():
        place = [*map(int, np.unravel_index(wrong.argmax(), wrong.shape))]
        where = f" at {[first_row + place[0], place[1]]}" if wrong.ndim == 2 else ""
        raise ValueError(
            f"{name} must be from 0 to {LONGEST:g}, or inf where there is no way, "
            f"got {lengths[tuple(place)]}{where}"
        )


def as_cities(values: Any, neighbors: int) -> Cities:
    """Check the distances, and list up to so many neighbors of each city."""
    distances = as_square(values, "distances")
    n = len(distances)
    count = min(neighbors, n - 1)
    check_memory(8 * n * n + 12 * n * count, f"a problem of {n:,} cities", "use fewer cities")
    near = np.empty((n, count), np.int32)
    longest, missing, uneven, skewed = [0.0], [False], [False], [False]

    def survey(start: int, stop: int) -> None:
        rows, mirror, own = distances[start:stop].copy(), distances[:, start:stop].T, np.arange(stop - start)
        rows[own, start + own] = 0
        if not (rows.min() >= 0 and (most := rows.max()) <= LONGEST):
            check_lengths(rows, "distances", start)
            most = rows.max(where=rows < math.inf, initial=0)
            missing.append(True)
            rows[rows == math.inf] = 2 * LONGEST
        longest.append(most)
        differ = distances[start:stop] != mirror
        differ[own, start + own] = False
        if differ.any():
            uneven.append(True)
            skewed.append(not np.allclose(distances[start:stop][differ], mirror[differ], ROUNDING, 0))
        rows[own, start + own] = math.inf
        nearest = np.sort(np.argpartition(rows, count, axis=1)[:, :count])
        order = np.argsort(np.take_along_axis(rows, nearest, 1), axis=1, kind="stable")
        near[start:stop] = np.take_along_axis(nearest, order, 1)

    run_rows("listing neighbors", survey, n, row_seconds=5e-9 * n + 3e-8 * count)
    penalty = 2.0 ** (math.frexp(n * max(longest))[1] + 1)
    if any(missing):
        distances = np.minimum(distances, penalty)
    if any(uneven) and not any(skewed):
        with np.errstate(all="ignore"):  # The diagonal holds anything.
            distances = (distances + distances.T) / 2
    gaps = np.take_along_axis(distances, near, 1)
    return Cities(for_kernel(distances), near, gaps, not any(skewed), penalty)
