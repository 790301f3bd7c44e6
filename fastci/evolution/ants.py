"""Ants beyond `ant_colony`: its rules on plain arrays, shortest paths, and any construction graph."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_bool, as_float, as_floats, as_numbers
from fastci._core.typing import Array, Floats, Ints
from fastci.evolution._ants import walks
from fastci.evolution._ants.cities import as_square, check_lengths
from fastci.evolution._ants.graphs import construct, shortest_path
from fastci.evolution._ants.run import MOST_EXPONENT, ColonyResult, as_amounts, as_bounds
from fastci.evolution._spaces import Permutation

__all__ = [
    "ColonyResult",
    "construct",
    "deposit",
    "evaporate",
    "probabilities",
    "remove_cycles",
    "shortest_path",
]


def probabilities(
    pheromone: ArrayLike,
    distances: ArrayLike | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 2.0,
    exploit: float = 0.0,
) -> Floats:
    """Return the chance that an ant takes each of some edges.

    Parameters
    ----------
    pheromone : array of shape (..., edges)
        Each row is a choice of its own, in proportion to `pheromone ** alpha / distances ** beta`.
    distances : array like `pheromone`, optional
        An infinite one closes its edge, as for a city that has been visited. Zero counts as a tenth of the
        shortest other.
    alpha, beta : float
    exploit : float
        The chance that the ant takes the likeliest edge, with no draw.

    Examples
    --------
    >>> probabilities([1, 2, 1]), probabilities([1, 2, 1], [1, 2, 4])
    (array([0.25, 0.5 , 0.25]), array([0.64, 0.32, 0.04]))
    """
    amounts = as_amounts(pheromone, "pheromone")
    if amounts.ndim == 0 or amounts.size == 0:
        raise ValueError(f"pheromone must have an entry for each edge, got shape {amounts.shape}")
    lengths = np.ones_like(amounts) if distances is None else as_floats(distances, "distances", finite=False)
    if lengths.shape != amounts.shape:
        raise ValueError(f"distances must have the shape of pheromone, {amounts.shape}, got {lengths.shape}")
    check_lengths(lengths, "distances")
    is_open = lengths < math.inf
    if not is_open.any(axis=-1).all():
        raise ValueError("distances must leave an edge open in each row, but all of one are infinite")
    alpha, beta = as_float(alpha, "alpha", 0, MOST_EXPONENT), as_float(beta, "beta", 0, MOST_EXPONENT)
    greed, tiny = as_float(exploit, "exploit", 0, 1), math.ulp(0)
    floor = max(lengths.min(where=is_open & (lengths > 0), initial=1e300) / 10, tiny)
    logs = alpha * np.log(np.maximum(amounts, tiny)) - beta * np.log(np.clip(lengths, floor, 1e300))
    logs[~is_open] = -math.inf
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    likeliest = np.arange(logs.shape[-1]) == logs.argmax(axis=-1, keepdims=True)
    return (1 - greed) * weights / weights.sum(axis=-1, keepdims=True) + greed * likeliest


def _trails(pheromone: ArrayLike) -> Floats:
    return as_amounts(as_square(pheromone, "pheromone"), "pheromone").copy()


def _edges(tours: ArrayLike, cities: int, both_ways: bool) -> list[tuple[Array, Array]]:
    """Return the rows and the columns of the tours' edges, for each way round."""
    here = Permutation(cities)._encode(tours, "tours")
    there = np.roll(here, -1, axis=1)
    return [(here, there), (there, here)][: 1 + as_bool(both_ways, "both_ways")]


def deposit(pheromone: ArrayLike, tours: ArrayLike, amounts: ArrayLike, *, both_ways: bool = False) -> Floats:
    """Return a matrix of pheromone after ants have added to the edges of their round trips.

    Parameters
    ----------
    pheromone : array of shape (cities, cities)
    tours : array of shape (cities,) or (ants, cities)
    amounts : float or array of shape (ants,)
        Each tour's quality, usually a constant over its length.
    both_ways : bool
        Also add to the edges that lead back.

    Examples
    --------
    >>> deposit([[0, 1, 1], [1, 0, 1], [1, 1, 0]], [0, 1, 2], 0.5)[0]
    array([0. , 1.5, 1. ])
    """
    out, qualities = _trails(pheromone), as_amounts(amounts, "amounts")
    for edges in _edges(tours, len(out), both_ways):
        if qualities.shape not in ((), edges[0].shape[:1]):
            raise ValueError(f"amounts must be a number, or one for each tour, got shape {qualities.shape}")
        np.add.at(out, edges, np.broadcast_to(qualities.reshape(-1, 1), edges[0].shape))
    return out


def evaporate(
    pheromone: ArrayLike,
    evaporation: float,
    *,
    pheromone_bounds: tuple[float, float] | None = None,
    tours: ArrayLike | None = None,
    both_ways: bool = False,
) -> Floats:
    """Return a matrix of pheromone after a share of it has gone.

    Parameters
    ----------
    pheromone : array of shape (cities, cities)
    evaporation : float
    pheromone_bounds : (low, high), optional
        The result is brought within these.
    tours : array of shape (cities,) or (ants, cities), optional
        Evaporate only from the edges of these.
    both_ways : bool
        And from the edges that lead back.

    Examples
    --------
    >>> evaporate([[0, 8], [2, 0]], 0.5, pheromone_bounds=(0, 3))
    array([[0., 3.],
           [1., 0.]])
    """
    out, kept = _trails(pheromone), 1 - as_float(evaporation, "evaporation", 0, 1)
    used = np.full(out.shape, tours is None)
    for edges in [] if tours is None else _edges(tours, len(out), both_ways):
        used[edges] = True
    return np.clip(np.where(used, out * kept, out), *as_bounds(pheromone_bounds))


def remove_cycles(walk: ArrayLike) -> Ints:
    """Return the vertices of a walk without its cycles, each cut out as it closes.

    Examples
    --------
    >>> remove_cycles([0, 1, 2, 3, 1, 4, 2, 5])
    array([0, 1, 4, 2, 5])
    """
    vertices = as_numbers(walk, "walk")
    if vertices.ndim != 1 or (vertices.size and vertices.dtype.kind not in "iu"):
        raise ValueError(f"walk must be a row of integers, got {vertices.dtype} of shape {vertices.shape}")
    vertices = vertices.astype(np.int64)
    _, from_end, which = np.unique(vertices[::-1], return_index=True, return_inverse=True)
    kept = np.zeros(len(vertices), bool)
    walks.mark_path(len(vertices) - from_end[which[::-1]], kept)
    return vertices[kept]
