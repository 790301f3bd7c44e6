"""Weights of objectives: sums by them, and sets of them that are evenly spread."""

import bisect
import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats, as_int, as_numbers
from fastci._core.errors import LimitError
from fastci._core.fingerprints import digest, fingerprint
from fastci._core.functions import is_compiled
from fastci._core.typing import Floats
from fastci._jit import jit
from fastci.evolution._pareto.indicators import nearest_squares
from fastci.evolution._problem import MOST_OBJECTIVES, Problem

MOST_DIRECTIONS, MOST_WEIGHTS = 25_000, 10**7


def _weigh(f: Callable[..., Any], weights: Floats, x: Any, *args: Any) -> Any:
    values = as_numbers(f(x, *args), "the result of f")
    if values.shape[-1:] != weights.shape:
        raise ValueError(
            f"f must return a number for each of {len(weights)} weights, got shape {values.shape}"
        )
    return values @ weights


def weighted_sum(f: Callable[..., Any], weights: ArrayLike) -> Callable[..., Any]:
    """Return one objective for `minimize` or `maximize`: the sum of the values of `f`, each times its weight.

    Parameters
    ----------
    f : callable
        `f(x, *args)` returns a value for each weight. If it is compiled, so is the result. If it takes rows
        of points, as the built-in problems do, so does the result: pass `vectorized=True`.
    weights : array
        A negative weight turns an objective round.

    Examples
    --------
    >>> cost = weighted_sum(lambda x: (x[0] ** 2, (x[0] - 2) ** 2), [0.75, 0.25])
    >>> float(cost([1.0]))
    1.0
    """
    if not callable(f):
        raise TypeError(f"f must be callable, got {f!r}")
    factors = as_floats(weights, "weights", ndim=1).copy()
    if len(factors) == 0:
        raise ValueError("weights is empty; it must have a number for each objective")
    if isinstance(f, Problem):
        f = functools.partial(f, n_objectives=len(factors))
    if not is_compiled(f):
        return functools.partial(_weigh, f, factors)

    def total(x: Any, *args: Any) -> float:
        values, result = np.asarray(f(x, *args)), 0.0
        if values.size != len(factors):
            raise ValueError("f must return a number for each weight")
        for k in range(len(factors)):
            result += factors[k] * values.flat[k]
        return result

    # Checkpoints and sweeps know a function by its name.
    total.__qualname__ = f"weighted_sum_{digest(fingerprint((f, factors)))}"
    return jit(total)


def _lattice_size(m: int, divisions: int) -> int:
    return math.comb(divisions + m - 1, m - 1)


def _lattice(m: int, divisions: int) -> Floats:
    """Return all weights that are multiples of 1 / divisions (Das and Dennis), or for 0 the equal weights."""
    if divisions == 0 or m == 1:
        return np.full((1, m), 1 / m)
    if m * (divisions + 1) > MOST_WEIGHTS or m * _lattice_size(m, divisions) > MOST_WEIGHTS:
        raise LimitError(
            f"a lattice of {divisions} divisions in {m} objectives has more numbers than the limit of "
            f"{MOST_WEIGHTS}; ask for fewer directions"
        )
    places = divisions + m - 1
    bars = np.fromiter(itertools.combinations(range(places), m - 1), np.dtype((np.int64, (m - 1,))))
    return (np.diff(bars, axis=1, prepend=-1, append=places) - 1) / divisions


def _shrunk(weights: Floats, factor: float) -> Floats:
    return factor * weights + (1 - factor) / weights.shape[1]


@functools.lru_cache(maxsize=16)
def _spread(m: int, count: int) -> Floats:
    """Return the largest lattice that fits, then one by one the farthest points of a finer, inner one."""
    if m == 1:
        return np.ones((count, 1))
    divisions = bisect.bisect(range(1, count), count, key=functools.partial(_lattice_size, m))
    chosen = [_lattice(m, divisions)]
    if missing := count - len(chosen[0]):
        inner = _shrunk(_lattice(m, divisions + 1), max(0.5, 1 - m / (2 * divisions + 2)))
        gaps, columns = nearest_squares(inner, chosen[0]), inner.T.copy()
        lengths = (columns**2).sum(axis=0)
        for _ in range(missing):
            row = gaps.round(12).argmax()
            chosen.append(inner[row])
            gaps = np.minimum(gaps, lengths + lengths[row] - 2 * np.einsum("i,ij", inner[row], columns))
            gaps[row] = -1
    return np.vstack(chosen)


def reference_directions(
    n_objectives: int, n_directions: int | None = None, *, divisions: Any = None
) -> Floats:
    """Return evenly spread rows of weights that sum to 1, for `NSGA3`, `MOEAD` or `weighted_sum`.

    Parameters
    ----------
    n_objectives : int
    n_directions : int, optional
        How many, up to 25,000: the largest lattice that fits, and the rest in its widest gaps.
    divisions : int or pair of ints, optional
        In place of `n_directions`: the lattice of all multiples of 1 / divisions. A second number adds an
        inner lattice of half the size, which many objectives need.

    Examples
    --------
    >>> reference_directions(2, 3)
    array([[0. , 1. ],
           [0.5, 0.5],
           [1. , 0. ]])
    >>> len(reference_directions(3, divisions=12)), len(reference_directions(8, divisions=(3, 2)))
    (91, 156)
    """
    m = as_int(n_objectives, "n_objectives", 1, MOST_OBJECTIVES)
    if (n_directions is None) == (divisions is None):
        raise TypeError("give either n_directions or divisions")
    if n_directions is not None:
        return _spread(m, as_int(n_directions, "n_directions", 1, MOST_DIRECTIONS)).copy()
    layers = list(divisions) if np.iterable(divisions) else [divisions]
    if len(layers) not in (1, 2):
        raise ValueError(f"divisions must be a number or a pair, got {divisions!r}")
    lattices = (_lattice(m, as_int(each, "divisions", 1)) for each in layers)
    return np.vstack([_shrunk(*pair) for pair in zip(lattices, (1.0, 0.5))])
