"""Setting up local search on tours, and taking it in slices."""

import math

import numpy as np

from fastci._core.progress import stop_if_abandoned
from fastci._core.threads import run_rows
from fastci._core.typing import Ints
from fastci.evolution._ants import moves
from fastci.evolution._ants.state import Cities

MOVES = "or_opt", "two_opt"
NEIGHBORS = 16
LINKS = 4  # Without these, no move would mend the long edges between clusters of cities.
STEPS_A_CALL = 30_000_000  # A move may take a step for each city.


class TourSearch:
    """Moves along the edges to each city's nearest `neighbors`, and to a few links beyond them."""

    def __init__(self, cities: Cities, name: str, neighbors: int) -> None:
        n, reach = cities.near[:, :neighbors].shape
        room = (0, 0), (0, min(LINKS, n - 1 - reach))
        near = np.pad(cities.near[:, :reach], room)
        gaps = np.pad(cities.gaps[:, :reach], room, constant_values=math.inf)
        self._cities, self._or_opt = cities._replace(near=near, gaps=gaps), name == "or_opt"
        self._limit = max(STEPS_A_CALL // (n * (1 if cities.symmetric else 10)), 1)
        if reach < n - 1:
            scratch = lambda: np.empty(n, np.int32)  # noqa: E731
            run_rows(
                "linking", moves.add_links, n, self._cities, reach, row_seconds=4e-9 * n, scratch=scratch
            )

    def improve(self, tours: Ints, settled: Ints, *, thorough: bool) -> None:
        """Change rows of int32 in place. `settled` is as for `moves.improve_tours`.

        A move can open another for a city whose edges it has left alone; a `thorough` search looks again.
        """
        counts, enough = self._slice(tours, settled), 1 if thorough else self._limit
        while counts.max() >= enough:
            stop_if_abandoned()
            unfinished = tours[rows := counts >= enough]
            counts[rows] = self._slice(unfinished, settled[:0])
            tours[rows] = unfinished

    def _slice(self, tours: Ints, settled: Ints) -> Ints:
        counts, n = np.empty(len(tours), np.int64), tours.shape[1]
        scratch = np.empty((5, n), np.int32), np.empty(n + 1)
        moves.improve_tours(tours, self._cities, self._or_opt, settled, self._limit, counts, *scratch)
        return counts
