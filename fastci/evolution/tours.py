"""Round trips on plain arrays: a first tour, its improvement, and its neighbors.

Distances are as for `ant_colony`: a matrix that need not be symmetric, with `inf` where there is no way.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_int, as_numbers
from fastci._core.memory import check_memory, round_up
from fastci._core.threads import run_rows
from fastci._core.typing import Ints
from fastci.evolution._ants import build
from fastci.evolution._ants.cities import as_cities
from fastci.evolution._ants.search import MOVES, NEIGHBORS, TourSearch
from fastci.evolution._ants.state import ROW_LANES
from fastci.evolution._checks import as_points
from fastci.evolution._spaces import Permutation

__all__ = ["improve", "inversions", "nearest_neighbor"]


def nearest_neighbor(distances: ArrayLike, start: ArrayLike = 0) -> Ints:
    """Return the tour that always goes on to the nearest city not yet visited.

    Parameters
    ----------
    distances : array of shape (cities, cities)
    start : int or array of shape (tours,)
        The first city. Several give a row each. Of cities that are equally near, the first is taken.

    Examples
    --------
    >>> nearest_neighbor([[0, 5, 2], [5, 0, 4], [2, 4, 0]])
    array([0, 2, 1])
    """
    cities, firsts = as_cities(distances, 0), as_numbers(start, "start")
    n = len(cities.near)
    if firsts.ndim > 1 or firsts.dtype.kind not in "iu" or ((firsts < 0) | (firsts >= n)).any():
        raise ValueError(f"start must be a city from 0 to {n - 1}, or several, got {start!r:.100}")
    check_memory(12 * n * firsts.size, f"a set of {firsts.size:,} tours", "ask for fewer at a time")
    tours = np.empty((firsts.size, n), np.int32)
    tours[:, 0] = firsts
    scratch = lambda: np.zeros(round_up(n, ROW_LANES), np.float32)  # noqa: E731
    run_rows(
        "touring", build.nearest_tours, len(tours), tours, cities, row_seconds=5e-10 * n * n, scratch=scratch
    )
    return tours.astype(np.int64).reshape(*firsts.shape, n)


def improve(
    tour: ArrayLike,
    distances: ArrayLike,
    moves: Literal["or_opt", "two_opt"] = "or_opt",
    *,
    n_neighbors: int = NEIGHBORS,
) -> Ints:
    """Return a tour after local search, which ends when no city has a move that shortens it.

    Parameters
    ----------
    tour : array of shape (cities,) or (tours, cities)
        Each keeps its first city.
    distances : array of shape (cities, cities)
    moves : {"or_opt", "two_opt"}
        2-opt reverses a stretch of the tour. Or-opt does that too, and also moves a stretch of any length
        elsewhere, either way round if the distances are symmetric.
    n_neighbors : int
        A move is sought along the edges to so many nearest cities, and to up to four more that lie in other
        directions. With all cities and symmetric distances, no move of the kind can shorten the result.

    Examples
    --------
    >>> import numpy as np
    >>> corners = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
    >>> improve([0, 2, 1, 3], np.linalg.norm(corners[:, None] - corners, axis=2))
    array([0, 1, 2, 3])
    """
    as_choice(moves, "moves", MOVES)
    cities = as_cities(distances, as_int(n_neighbors, "n_neighbors", 1))
    (n, reach), given = cities.near.shape, as_points(tour, "tour")
    tours = Permutation(n)._encode(given, "tour").astype(np.int32)
    firsts, searcher = tours[:, :1].copy(), TourSearch(cities, moves, reach)

    def search(start: int, stop: int) -> None:
        searcher.improve(tours[start:stop], tours[0, :0], thorough=True)

    run_rows("improving", search, len(tours), row_seconds=2e-6 * n)
    places = (np.arange(n) + (tours == firsts).argmax(axis=1, keepdims=True)) % n
    return np.take_along_axis(tours, places, 1).astype(np.int64).reshape(given.shape)


def inversions(tour: ArrayLike) -> Ints:
    """Return each tour that arises from cutting two edges with no city in common, and reversing between them.

    Returns
    -------
    array of shape (cities * (cities - 3) / 2, cities)

    Examples
    --------
    >>> inversions([0, 1, 2, 3])
    array([[0, 2, 1, 3],
           [0, 1, 3, 2]])
    """
    given = as_points(tour, "tour")
    if given.ndim != 1:
        raise ValueError(f"tour must be one row of cities, got shape {given.shape}")
    n = len(given)
    order = Permutation(n)._encode(given, "tour")[0].astype(np.int64)
    check_memory(12 * n**3, f"the neighborhood of {n:,} cities", "search it with tours.improve")
    first, last = np.triu_indices(n, 1)
    proper = (first > 0) & (last - first < n - 2)
    first, last, places = first[proper, None], last[proper, None], np.arange(n)
    return order[np.where((first <= places) & (places <= last), first + last - places, places)]
