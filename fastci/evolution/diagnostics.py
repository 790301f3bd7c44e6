"""Checks: what a crossover favours, what a mutation reaches, and what a code keeps near."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_int, as_seed
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.typing import Array, Floats, Ints, Seed
from fastci.evolution._checks import as_points, as_size
from fastci.evolution._operators import Crossover, Mutation, bind_crossover, bind_mutation, check_operator
from fastci.evolution._spaces import Bits, Integer, Real, as_space
from fastci.evolution.mutation import BitFlip
from fastci.random import bits

__all__ = ["closeness", "distributional_bias", "positional_bias", "reach_probability"]

_BATCH_CELLS = 2**18
_LONGEST_CODE = 14


def _batches(n_trials: int, cells: int, seed: Seed) -> Iterator[tuple[int, np.uint64]]:
    """Cut the trials, of so many cells each, into counts with a key each."""
    most, key = max(_BATCH_CELLS // cells, 1), np.uint64(as_seed(seed))
    for start, stop in paced("sampling", -(-as_int(n_trials, "n_trials", 1) // most), 0.01):
        for batch in range(start, stop):
            yield min(most, n_trials - batch * most), bits(key, batch)


def _origins(crossover: Any, size: int, n_trials: int, seed: Seed) -> Iterator[Ints]:
    """Yield batches of first children, each gene of which is the number of the parent that it came from."""
    check_operator(crossover, Crossover)
    k = crossover._group if isinstance(crossover, Crossover) else 2
    check_memory(24 * (k + 1) * size, f"a crossover of {size} genes", "use fewer")
    space = Integer(0, k - 1, size)
    bound, genome = bind_crossover(crossover, space, groups=True), space._genome()
    parents = np.repeat(np.arange(k, dtype=np.uint64), size).reshape(k, size)
    for count, key in _batches(n_trials, k * size, seed):
        children = np.empty((count * k, size), np.uint64)
        bound.kernel(parents, np.arange(count * k) % k, children, genome, np.array(bound.settings), key)
        yield children[::k].view(np.int64)


def positional_bias(
    crossover: Crossover | Callable[..., Any], size: int, *, n_trials: int = 10_000, seed: Seed = None
) -> Floats:
    """Estimate, for each two genes, the chance that a child has both from the same parent.

    A crossover has no positional bias if all chances off the diagonal are equal.

    Parameters
    ----------
    crossover : from `fastci.evolution.crossover`, or a compiled `crossover(a, b, key)`
        One that exchanges genes, and so works on `Integer`. Its rate counts, so set that to 1.
    size : int
        The number of genes.

    Returns
    -------
    array of shape (size, size)

    Examples
    --------
    >>> from fastci.evolution.crossover import OnePoint
    >>> positional_bias(OnePoint(rate=1), 6, seed=0)[0].round(1)
    array([1. , 0.8, 0.6, 0.4, 0.2, 0. ])
    """
    size = as_size(size, "size")
    check_memory(16 * size**2, f"a table for {size} genes", "use fewer")
    together = np.zeros((size, size))
    for origins in _origins(crossover, size, n_trials, seed):
        for parent in range(origins.max() + 1):
            taken = (origins == parent).astype(np.float32)  # A batch's counts are exact in it.
            together += taken.T @ taken
    return together / n_trials


def distributional_bias(
    crossover: Crossover | Callable[..., Any], size: int, *, n_trials: int = 10_000, seed: Seed = None
) -> Floats:
    """Estimate the chances that 0, 1, ..., `size` genes of a child are not from its own parent.

    A crossover has no distributional bias if all numbers that it can exchange are equally likely. The
    parameters are those of `positional_bias`.

    Examples
    --------
    >>> from fastci.evolution.crossover import Uniform
    >>> (distributional_bias(Uniform(rate=1), 3, seed=0) * 8).round()
    array([1., 3., 3., 1.])
    """
    size = as_size(size, "size")
    counts = (np.count_nonzero(origins, axis=1) for origins in _origins(crossover, size, n_trials, seed))
    return np.divide(sum(np.bincount(each, minlength=size + 1) for each in counts), n_trials)


def reach_probability(
    mutation: Mutation | Callable[..., Any],
    start: ArrayLike,
    goal: ArrayLike,
    space: Any = None,
    *,
    n_trials: int = 100_000,
    seed: Seed = None,
) -> float:
    """Return the chance that one mutation turns the point `start` into `goal`.

    For `BitFlip` it is exact: with the rate p, p**h * (1 - p)**(size - h) where h bits differ. For others it
    is the share of `n_trials`, so a small chance may come out as 0.

    Parameters
    ----------
    mutation : from `fastci.evolution.mutation`, or a compiled `mutation(x, key)`
    start, goal : array of shape (size,)
    space : Integer, Bits or Permutation, optional
        Needed unless the mutation is for bits or permutations.

    Examples
    --------
    >>> reach_probability(BitFlip(rate=0.25), [0, 0, 0], [1, 0, 0])
    0.140625
    """
    check_operator(mutation, Mutation)
    n_trials, seed = as_int(n_trials, "n_trials", 1), as_seed(seed)
    x, y = as_points(start, "start"), as_points(goal, "goal")
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"start and goal must be one point each, got shapes {x.shape} and {y.shape}")
    if space is None and not isinstance(mutation, Mutation):
        raise TypeError("a function needs the space, for the type of its points")
    space = mutation._implied_space(len(x)) if space is None else as_space(space)  # type: ignore[union-attr]
    if isinstance(space, Real):
        raise ValueError("space must be Integer, Bits or Permutation: no real point has a chance above 0")
    bound, first, last = bind_mutation(mutation, space), space._encode(x, "start"), space._encode(y, "goal")
    if isinstance(mutation, BitFlip):
        flips, setting = int(np.count_nonzero(x != y)), bound.settings[0]
        if mutation.n_genes is None:
            return setting**flips * (1 - setting) ** (len(x) - flips)
        ways = math.lgamma(len(x) + 1) - math.lgamma(flips + 1) - math.lgamma(len(x) - flips + 1)
        return math.exp(-ways) * (flips == setting)
    hits, genome = 0, space._genome()
    for count, key in _batches(n_trials, space.size, seed):
        cells = np.repeat(first, count, axis=0)
        bound.kernel(cells, genome, np.array(bound.settings), key)
        hits += int((cells == last).all(axis=1).sum())
    return hits / n_trials


def closeness(decode: Callable[[Array], ArrayLike], size: int, *, metric: Any = "euclidean") -> float:
    """Return how well a code of bits keeps near things near, from 0 to 1.

    Of all triples of different strings x, y, z in which y differs from x in no more bits than z does, this is
    the share in which y's meaning is no farther from x's than z's is. At 1 the code preserves closeness.

    Parameters
    ----------
    decode : callable
        Takes a uint8 array of 0 and 1, and returns the number, or the array of numbers, that it stands for.
    size : int
        The number of bits, from 2 to 14. Each more takes four times as long.
    metric : str or callable
        The distance between meanings, as for `scipy.spatial.distance.cdist`.

    Examples
    --------
    >>> closeness(lambda x: 1 - x, 4)
    1.0
    >>> round(closeness(lambda x: x @ [8, 4, 2, 1], 4), 2)
    0.61
    """
    from scipy.spatial.distance import cdist

    if (size := as_int(size, "size", 2)) > _LONGEST_CODE:
        raise LimitError(
            f"size is {size}, above the limit of {_LONGEST_CODE}; check a shorter code of its kind"
        )
    if not callable(decode):
        raise TypeError(f"decode must be a function, got {decode!r}")
    if not callable(metric):
        try:
            cdist(np.eye(3, 2), np.eye(3, 2), metric)
        except (TypeError, ValueError) as error:
            raise ValueError(f"metric must be a function, or one that SciPy's cdist knows: {error}") from None
    numbers = np.arange(2**size, dtype=np.uint64)
    strings = Bits(size)._decode(numbers[:, None])
    ones = strings.sum(axis=1, dtype=np.int64)
    meanings = as_floats([decode(each.copy()) for each in strings], "the results of decode")
    if not meanings.size:
        raise ValueError("decode must return a number or several, got none")
    meanings = meanings.reshape(len(strings), -1)
    shells = np.bincount(ones[1:])
    triples, kept = int(shells @ (shells.cumsum() - 1)), 0
    for start, stop in paced("comparing", len(strings), 1e-7 * len(strings)):
        for x in range(start, stop):
            distances = cdist(meanings[x : x + 1], meanings[numbers[1:] ^ np.uint64(x)], metric)[0]
            kept += _ordered_pairs(as_floats(distances, "the metric's distances"), ones[1:], size)
    return kept / (triples * len(strings))


def _ordered_pairs(distances: Floats, flips: Ints, size: int) -> int:
    """Count the pairs of different places y, z where neither array is larger at y than at z."""
    levels, ranks = np.unique(distances, return_inverse=True)
    table = np.bincount(flips * len(levels) + ranks, minlength=(size + 1) * len(levels)).reshape(size + 1, -1)
    return int((table * table.cumsum(axis=0).cumsum(axis=1)).sum()) - len(distances)
