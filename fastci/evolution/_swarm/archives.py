"""Archives, and the choice of leaders from them. Smaller values are better."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_floats, as_int, as_matrix, as_seed
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory, round_up
from fastci._core.progress import paced
from fastci._core.typing import Floats, Ints, Seed
from fastci.evolution._kernels import archives, volumes
from fastci.evolution._kernels import leaders as kernels
from fastci.evolution._kernels.nearness import SPAN
from fastci.evolution._operators import Bound

# Each is made in one call of a kernel, which Ctrl-C cannot stop.
MOST_CLUSTERED, MOST_PAIRS = 5000, 10**9
MOST_VOLUME_OBJECTIVES, MOST_VOLUME_WORK = 6, 2 * 10**7


def bind_leaders(rule: str, members: int, particles: int, objectives: int) -> Bound:
    """Return the kernel of a rule, for an archive of at most so many members."""
    kernel, pairs = kernels.RULES[as_choice(rule, "leader", kernels.RULES)], members * particles
    if rule in ("ranking", "sigma") and pairs > MOST_PAIRS:
        raise LimitError(
            f"leader={rule!r} would compare {pairs} pairs, above the limit of {MOST_PAIRS}; use another rule"
        )
    if rule != "hypervolume":
        return Bound(kernel, kernels.LEADERS)
    most = max(members, particles)
    if objectives > MOST_VOLUME_OBJECTIVES or members * most * 3**objectives > MOST_VOLUME_WORK:
        raise LimitError(
            f"leader='hypervolume' has a limit of {MOST_VOLUME_OBJECTIVES} objectives, and of "
            f"{MOST_VOLUME_WORK} for members x max(members, particles) x 3**objectives, "
            f"got {members} x {most} x 3**{objectives}; use another rule"
        )
    if objectives == 2:
        return Bound(kernels.by_area, kernels.LEADERS)
    shapes = (array.shape for array in volumes.boxes_for(members, objectives))
    return Bound(kernel, kernels.LEADERS, sum(shapes, ()))


def pruner(pruning: str, points: int) -> Any:
    """Return the kernel that prunes at most so many points."""
    if pruning == "clustering" and points > MOST_CLUSTERED:
        raise LimitError(
            f"{points} points are above the limit of {MOST_CLUSTERED} for clustering; use pruning='crowding'"
        )
    return archives.PRUNINGS[as_choice(pruning, "pruning", archives.PRUNINGS)]


def _as_objectives(values: ArrayLike, name: str, columns: int | None = None, finite: bool = True) -> Floats:
    """Return a writable copy, as the kernels get from a run."""
    F = as_matrix(values, name, n_columns=columns, finite=finite)
    if F.shape[1] < 2:
        raise ValueError(f"{name} must have a column for each of at least 2 objectives, got {F.shape[1]}")
    return F.copy()


def sigma(F: ArrayLike) -> Floats:
    """Return the sigma values of points, which are the same along each line through the origin.

    For two objectives they are (f1² - f2²) / (f1² + f2²), with shape (points,). For more there is a column
    for each pair i < j, with fi² - fj² over the sum of all squares (Mostaghim and Teich, 2003). The origin
    has 0.

    Examples
    --------
    >>> sigma([[0, 3], [6, 6], [3, 0]])
    array([-1.,  0.,  1.])
    """
    points = _as_objectives(F, "F")
    n, m = points.shape
    check_memory(12 * (n + 1) * m * m, f"the sigma values of {m} objectives", "pass fewer")
    largest = abs(points).max(axis=1, keepdims=True)
    squares = (points / np.where(largest > 0, largest, 1)) ** 2
    first, second = np.triu_indices(m, 1)
    values = (squares[:, first] - squares[:, second]) / np.maximum(squares.sum(axis=1, keepdims=True), 1)
    return values[:, 0] if m == 2 else values


def _ranks(add: Any, F: ArrayLike) -> Floats:
    points = _as_objectives(F, "F")
    scores = np.zeros(len(points))
    add(points, np.arange(len(points)), scores, np.empty(3 * len(points), np.int64))
    return scores


def average_rank(F: ArrayLike) -> Floats:
    """Return each point's rank R1, of which the smaller is better (Bentley and Wakefield, 1997).

    Among n points, each objective and each other point add n if this one is better there, n + 1 if it is
    equal and n + 2 if it is worse.

    Examples
    --------
    >>> average_rank([[1, 2, 3, 9], [2, 3, 4, 1], [3, 1, 5, 2]])
    array([30., 32., 34.])
    """
    return _ranks(kernels.add_average_ranks, F)


def distance_rank(F: ArrayLike) -> Floats:
    """Return each point's rank R2, the sum of its Manhattan distances to all others. The larger is better.

    Examples
    --------
    >>> distance_rank([[1, 2, 3, 9], [2, 3, 4, 1], [3, 1, 5, 2]])
    array([23., 16., 17.])
    """
    return _ranks(kernels.add_distance_ranks, F)


def leaders(archive: ArrayLike, F: ArrayLike, leader: str = "crowding", *, seed: Seed = None) -> Ints:
    """Return for each particle the row of its leader in an archive.

    Parameters
    ----------
    archive : array of shape (members, objectives)
    F : array of shape (particles, objectives)
    leader : str
        The rule, as in `MOPSO`.
    seed : int, numpy.random.Generator or None

    Examples
    --------
    >>> leaders([[0, 4], [2, 2], [4, 0]], [[9, 1], [5, 6]], "sigma")
    array([2, 1])
    """
    members = _as_objectives(archive, "archive", finite=False)
    swarm = _as_objectives(F, "F", members.shape[1], finite=False)
    bound, chosen = bind_leaders(leader, len(members), *swarm.shape), np.empty(len(swarm), np.int64)
    bound.kernel(members, swarm, chosen, np.array(bound.settings, float), np.uint64(as_seed(seed)))
    return chosen


def update_archive(
    archive: ArrayLike | None,
    F: ArrayLike,
    archive_size: int | None = None,
    *,
    pruning: str = "crowding",
    epsilon: float = 0.0,
) -> Ints:
    """Offer points to an archive in turn, and return the rows that it then holds.

    Parameters
    ----------
    archive : array of shape (members, objectives), or None
    F : array of shape (points, objectives)
        A point enters unless a member dominates or equals it, and drives out those that it dominates.
    archive_size : int, optional
        The most members to keep in the end.
    pruning, epsilon
        As in `MOPSO`.

    Returns
    -------
    array of int
        Rows of `np.vstack([archive, F])`, in rising order.

    Examples
    --------
    >>> update_archive([[1, 5], [3, 3]], [[2, 2], [4, 4], [5, 1]])
    array([0, 2, 4])
    """
    points = _as_objectives(F, "F", finite=False)
    old, m = 0, points.shape[1]
    if archive is not None and as_floats(archive, "archive", finite=False).size:
        points = np.vstack([members := _as_objectives(archive, "archive", m, finite=False), points])
        old = len(members)
    n, count, epsilon = len(points), 0, as_float(epsilon, "epsilon", 0)
    size = n if archive_size is None else as_int(archive_size, "archive_size", 1)
    as_choice(pruning, "pruning", archives.PRUNINGS)
    kept, violations, columns = np.empty(n, np.int64), np.zeros(n), np.full((m, round_up(n, SPAN)), math.nan)
    for first, rows, slack in (0, old, 0.0), (old, n - old, epsilon):
        for start, stop in paced("archiving", rows, 2e-10 * points.size):
            count = archives.admit(
                first + start, first + stop, points, violations, slack, kept, count, columns
            )
    kept = np.sort(kept[:count])
    if count > size:
        pruner(pruning, count)(points, kept, size)
    return kept[:size]
