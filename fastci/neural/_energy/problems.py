"""Optimisation problems as networks: constraints, and the travelling salesman."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_numbers
from fastci._core.memory import check_memory
from fastci._core.reprs import summary_of_fields
from fastci._core.sparse import as_csr
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats, Ints
from fastci.neural._hopfield import Hopfield
from fastci.neural._hopfield.states import check_shape

_SAFETY = 1.1  # The default penalty, over the longest distance.


def penalty(coefficients: Any, targets: ArrayLike) -> Hopfield:
    """Return the network whose energy is the sum of the squares of `coefficients @ x - targets`.

    Here `x = (state + 1) / 2` has 0 and 1. Add a multiple to a network to make it respect these equations.

    Parameters
    ----------
    coefficients : array-like or SciPy sparse matrix of shape (equations, neurons) or (neurons,)
    targets : float or array-like of shape (equations,)

    Examples
    --------
    The cheapest two of three items:

    >>> from fastci.neural import Hopfield, energy
    >>> costs = Hopfield.from_qubo([[3, 0, 0], [0, 5, 0], [0, 0, 1]])
    >>> found = (costs + 10 * energy.penalty([1, 1, 1], 2)).anneal(seed=0)
    >>> found.states[found.energy.argmin()].tolist(), float(found.energy.min())
    ([1, -1, 1], 4.0)
    """
    from scipy.sparse import csr_array, diags_array

    given = coefficients if hasattr(coefficients, "toarray") else as_floats(coefficients, "coefficients")
    if given.ndim not in (1, 2) or 0 in given.shape:
        raise ValueError(f"coefficients must have a row for each equation, got shape {given.shape}")
    given = given.reshape(1, -1) if given.ndim == 1 else given
    starts, columns, values = as_csr(
        csr_array(given) if isinstance(given, np.ndarray) else given, "coefficients"
    )
    matrix, sides = csr_array((values, columns, starts), given.shape), as_floats(targets, "targets")
    if sides.shape not in ((), given.shape[:1]):
        raise ValueError(
            f"targets must be one number, or one for each of {given.shape[0]} equations, got {sides.shape}"
        )
    links = min(np.square(np.diff(starts), dtype=float).sum(), float(given.shape[1]) ** 2)
    check_memory(100 * links, f"a network of {links:.3g} links", "use equations with fewer terms")
    sides = np.broadcast_to(sides, given.shape[0])
    with np.errstate(over="ignore", invalid="ignore"):
        square, constant = matrix.T @ matrix - diags_array(2 * (matrix.T @ sides)), np.square(sides).sum()
    if not (np.isfinite(constant) and np.isfinite(square.data).all()):
        raise ValueError("coefficients and targets are too large: their squares overflow")
    return Hopfield.from_qubo(square, constant)


@storable("neural.energy.Tours")
@dataclass(frozen=True, eq=False)
class Tours:
    """What `decode_tours` read. Each attribute has one entry a state; a single state gives scalars.

    Attributes
    ----------
    cities : ndarray of int
        The city of each step, or -1 where a step has none or several.
    valid : ndarray of bool
        Whether each step has one city, and each city one step.
    length : ndarray of float
        The length of the round trip, or infinity if it is not valid.
    """

    cities: Ints
    valid: Any
    length: Any

    __repr__ = summary_of_fields


def tour_network(distances: ArrayLike, penalties: ArrayLike | None = None) -> Hopfield:
    """Return Hopfield and Tank's (1985) network for the shortest round trip through some cities.

    Neuron `cities * step + city` is +1 if that step visits that city. The energy of a tour is its length.

    Parameters
    ----------
    distances : array-like of shape (cities, cities)
        From each city to each other, at least 0. They need not be symmetric; the diagonal is ignored.
    penalties : float or (float, float), optional
        The factors of the squared errors in the steps a city and in the cities a step. Above the longest
        distance, as they are by default, the states of lowest energy are the shortest tours.

    Examples
    --------
    >>> from fastci.neural import energy
    >>> distances = [[0, 1, 4, 2], [1, 0, 2, 5], [4, 2, 0, 3], [2, 5, 3, 0]]
    >>> found = energy.tour_network(distances).anneal(seed=0)
    >>> float(energy.decode_tours(found.states, distances).length.min())
    8.0
    """
    from scipy.sparse import coo_array, eye_array, kron

    table = _checked_distances(distances)
    count = len(table)
    factors = as_floats((_SAFETY * table.max() or 1.0) if penalties is None else penalties, "penalties")
    if factors.shape not in ((), (2,)) or factors.min() <= 0:
        raise ValueError(f"penalties must be a positive number or a pair of them, got {penalties!r:.100}")
    check_memory(400.0 * count**3, f"a network for {count} cities", "use fewer cities")
    steps, ones, same = np.arange(count), np.ones((1, count)), eye_array(count)
    follows = coo_array((ones[0], (steps, np.roll(steps, -1))), (count, count))
    for_cities, for_steps = np.broadcast_to(factors, 2)
    length = Hopfield.from_qubo(kron(follows, table, "csr"))
    return (
        length
        + for_cities * penalty(kron(ones, same, "csr"), 1)
        + for_steps * penalty(kron(same, ones, "csr"), 1)
    )


def decode_tours(states: ArrayLike, distances: ArrayLike) -> Tours:
    """Read tours from states of a `tour_network`, discrete or graded: a neuron above 0 is on.

    Returns
    -------
    Tours
        With the attributes `cities`, `valid` and `length`.

    Examples
    --------
    >>> from fastci.neural import energy
    >>> energy.decode_tours([-1, 1, 1, -1], [[0, 2], [3, 0]])
    <Tours: cities=[1, 0], valid=True, length=5.0>
    """
    table, given = _checked_distances(distances), as_floats(states, "states")
    check_shape(given, "states", table.size)
    on = given.reshape(-1, *table.shape) > 0
    cities = np.where(on.sum(2) == 1, on.argmax(2), -1)
    valid = (cities >= 0).all(1) & (on.sum(1) == 1).all(1)
    length = np.where(valid, table[cities, np.roll(cities, -1, 1)].sum(1), np.inf)
    return Tours(cities, valid, length) if given.ndim == 2 else Tours(cities[0], valid.item(), length.item())


def encode_tours(cities: ArrayLike) -> Array:
    """Return the state of a `tour_network`, in int8, for an order of all cities or for each row of orders.

    Examples
    --------
    >>> from fastci.neural import energy
    >>> energy.encode_tours([1, 0]).tolist()
    [-1, 1, 1, -1]
    """
    given = as_numbers(cities, "cities")
    check_shape(given, "cities")
    every = np.arange(count := given.shape[-1])
    if (np.sort(given) != every).any():
        raise ValueError(f"cities must list each of 0 to {count - 1} once in each tour")
    check_memory(2.0 * given.size * count, f"the states of tours through {count} cities", "use fewer cities")
    return np.where(given[..., None] == every, np.int8(1), np.int8(-1)).reshape(*given.shape[:-1], -1)


def _checked_distances(distances: ArrayLike) -> Floats:
    table = as_floats(distances, "distances", finite=False).copy()
    if table.ndim != 2 or table.shape[0] != table.shape[1] or table.size == 0:
        raise ValueError(f"distances must be a square matrix with at least one row, got shape {table.shape}")
    np.fill_diagonal(table, 0)
    if len(faults := np.argwhere(~((table >= 0) & (table < np.inf)))):
        i, j = faults[0]
        raise ValueError(f"distances must be finite and at least 0, got {table[i, j]} at [{i}, {j}]")
    return table
