"""Operations on sampled sets and relations.

>>> fuzzy_add([0, 1], [1.0, 0.5], [0, 1], [0.2, 1.0])
(array([0., 1., 2.]), array([0.2, 1. , 0.5]))
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_floats
from fastci._core.memory import check_memory
from fastci._core.typing import Array, Floats
from fastci.compat.skfuzzy._shared import also_known_as, check_level, check_sampled, crossings
from fastci.compat.skfuzzy.membership import gbellmf, sigmf

__all__ = [
    "cartadd",
    "cartprod",
    "classic_relation",
    "continuous_to_discrete",
    "contrast",
    "fuzzy_add",
    "fuzzy_and",
    "fuzzy_compare",
    "fuzzy_div",
    "fuzzy_min",
    "fuzzy_mult",
    "fuzzy_not",
    "fuzzy_or",
    "fuzzy_similarity",
    "fuzzy_sub",
    "inner_product",
    "interp10",
    "interp_membership",
    "interp_universe",
    "maxmin_composition",
    "maxprod_composition",
    "modus_ponens",
    "outer_product",
    "partial_dmf",
    "relation_min",
    "relation_product",
    "sigmoid",
]

also_known_as(__name__, "_continuous_to_discrete", "fuzzy_logic", "fuzzy_ops")

Sampled: TypeAlias = tuple[Array, Array]  # Points and degrees.
Binary: TypeAlias = Callable[[Array, Array], Array]


def _pairs(operation: Binary, rows: ArrayLike, columns: ArrayLike) -> Array:
    rows, columns = np.ravel(rows), np.ravel(columns)
    check_memory(8 * rows.size * columns.size, "a table of all pairs", "use fewer points")
    return operation(rows[:, None], columns[None])


def cartadd(x: ArrayLike, y: ArrayLike) -> Array:
    """Return the matrix of the sums of all pairs."""
    return _pairs(np.add, x, y)


def cartprod(x: ArrayLike, y: ArrayLike) -> Array:
    """Return the matrix of the minima of all pairs."""
    return _pairs(np.fmin, x, y)


def relation_min(a: ArrayLike, b: ArrayLike) -> Array:
    """Return Mamdani's relation for "if a then b"."""
    return _pairs(np.fmin, a, b)


def relation_product(a: ArrayLike, b: ArrayLike) -> Array:
    """Return Larsen's relation for "if a then b"."""
    return _pairs(np.multiply, a, b)


def _if_else(a: ArrayLike, b: ArrayLike, c: ArrayLike | None) -> Array:
    return np.fmax(cartprod(a, b), cartprod(np.subtract(1, a), np.ones_like(b) if c is None else c))


def classic_relation(a: ArrayLike, b: ArrayLike) -> Array:
    """Return Zadeh's relation for "if a then b"."""
    return _if_else(a, b, None)


def modus_ponens(
    a: ArrayLike, b: ArrayLike, ap: ArrayLike, c: ArrayLike | None = None
) -> tuple[Array, Floats]:
    """Return the relation for "if a then b, else c", and the image of the fact `ap` under it."""
    relation = _if_else(a, b, c)
    return relation, maxmin_composition(ap, relation).squeeze()


def _compose(s: ArrayLike, r: ArrayLike, tnorm: Any, join: Binary) -> Floats:
    from fastci.fuzzy.relations import compose

    left, right = np.atleast_2d(as_floats(s, "s", finite=False)), as_floats(r, "r", finite=False)
    right = right if right.ndim > 1 else right.reshape(-1, 1)
    inner = {left.shape[1], len(right)}
    if left.ndim > 2 or right.ndim > 2 or 0 in inner or len(inner - {1}) > 1:
        raise ValueError(f"s must have a column for each row of r, got {left.shape} and {right.shape}")
    if len(inner) == 1 and all(it.size and it.min() >= 0 and it.max() <= 1 for it in (left, right)):
        return compose(left, right, tnorm)
    # Numbers that are not degrees, which `compose` refuses.
    check_memory(8 * len(left) * right.shape[1], "the composition", "use fewer rows")
    return np.array([join(row[:, None], right).max(axis=0) for row in left]).reshape(
        len(left), right.shape[1]
    )


def maxmin_composition(s: ArrayLike, r: ArrayLike) -> Floats:
    """Return the max-min product of two matrices. A vector is a row on the left, a column on the right."""
    return _compose(s, r, "min", np.fmin)


def maxprod_composition(s: ArrayLike, r: ArrayLike) -> Floats:
    """Return the max-product product of two matrices, with vectors as in `maxmin_composition`."""
    return _compose(s, r, "product", np.multiply)


def fuzzy_op(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike, op: Binary) -> Sampled:
    """Return the image of the sets (x, a) and (y, b) under `op`, by the extension principle."""
    if np.size(x) != np.size(a) or np.size(y) != np.size(b):
        raise ValueError("a must have a degree for each point of x, and b for each point of y")
    check_memory(40 * np.size(x) * np.size(y), "a table of all pairs", "use fewer points")
    with np.errstate(divide="ignore", invalid="ignore"):
        values = _pairs(op, x, y).ravel()
    order = values.argsort()[: np.count_nonzero(values == values)]  # NaN, as from 0 / 0, sorts last.
    values, degrees = values[order].astype(np.float64), cartprod(a, b).ravel()[order].astype(np.float64)
    starts = np.flatnonzero(values != np.append(np.nan, values[:-1]))
    return values[starts], np.maximum.reduceat(degrees, starts)


def fuzzy_add(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike) -> Sampled:
    """Return the sum of the sets (x, a) and (y, b), as points and degrees."""
    return fuzzy_op(x, a, y, b, np.add)


def fuzzy_sub(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike) -> Sampled:
    """Return the set (x, a) minus (y, b), as points and degrees."""
    return fuzzy_op(x, a, y, b, np.subtract)


def fuzzy_mult(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike) -> Sampled:
    """Return the product of the sets (x, a) and (y, b), as points and degrees."""
    return fuzzy_op(x, a, y, b, np.multiply)


def fuzzy_div(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike) -> Sampled:
    """Return the set (x, a) divided by (y, b), as points and degrees. Dividing by 0 gives infinite points."""
    return fuzzy_op(x, a, y, b, np.divide)


def fuzzy_min(x: ArrayLike, a: ArrayLike, y: ArrayLike, b: ArrayLike) -> Sampled:
    """Return the smaller of the fuzzy numbers (x, a) and (y, b), as points and degrees."""
    return fuzzy_op(x, a, y, b, np.fmin)


def fuzzy_norm(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike, norm: Binary) -> Sampled:
    """Join two sets by `norm`. If their points differ, both are sampled at the finest step of either."""
    x, mfx, y, mfy = map(np.asarray, (x, mfx, y, mfy))
    if np.array_equal(x, y):
        return x, norm(mfx, mfy)
    check_sampled(x, mfx, "x and mfx")
    check_sampled(y, mfy, "y and mfy")
    steps, both = np.append(np.diff(np.sort(x)), np.diff(np.sort(y))), np.append(x, y)
    if not (steps.size and steps.min() > 0):
        raise ValueError("x and y must each hold distinct points")
    low, high, step = both.min(), both.max(), steps.min()
    check_memory(40 * float(high - low) / step, "a common universe", "give both sets the same points")
    points = np.arange(low, high + step, step)
    points = points[points <= high + step / 2]
    one, other = (
        np.interp(points, np.sort(at), np.take(of, at.argsort())) for at, of in ((x, mfx), (y, mfy))
    )
    return points, norm(one, other)


def fuzzy_and(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike) -> Sampled:
    """Return the intersection of the sets (x, mfx) and (y, mfy), as points and degrees."""
    return fuzzy_norm(x, mfx, y, mfy, np.fmin)


def fuzzy_or(x: ArrayLike, mfx: ArrayLike, y: ArrayLike, mfy: ArrayLike) -> Sampled:
    """Return the union of the sets (x, mfx) and (y, mfy), as points and degrees."""
    return fuzzy_norm(x, mfx, y, mfy, np.fmax)


def fuzzy_not(mfx: ArrayLike) -> Any:
    """Return the complement."""
    return np.subtract(1.0, mfx)


def fuzzy_compare(q: ArrayLike) -> Floats:
    """Return Shimura's relativity values for a square matrix of pairwise preferences."""
    against = np.transpose(q)
    return np.divide(against, np.fmax(against, q), dtype=np.float64)


def inner_product(a: ArrayLike, b: ArrayLike) -> Any:
    """Return the height of the intersection."""
    return np.fmin(np.asarray(a), np.asarray(b)).max()


def outer_product(a: ArrayLike, b: ArrayLike) -> Any:
    """Return the least degree of the union."""
    return np.fmax(np.asarray(a), np.asarray(b)).min()


def fuzzy_similarity(ai: ArrayLike, b: ArrayLike, mode: str = "min") -> Any:
    """Return the smaller of the inner product and the outer one's complement; their mean in other modes."""
    both = inner_product(ai, b), 1 - outer_product(ai, b)
    return min(both) if "min" in str.lower(mode) else sum(both) / 2


def interp_membership(x: Any, xmf: Any, xx: Any, zero_outside_x: bool = True) -> Any:
    """Return the degree of (x, xmf) at `xx`. Beyond the points it is 0, or else that of the nearest."""
    beyond = 0.0 if zero_outside_x else None
    return np.interp(xx, x, xmf, beyond, beyond)


def interp_universe(x: ArrayLike, xmf: ArrayLike, y: float) -> list[float]:
    """Return the places where the set (x, xmf) passes the degree `y`, in the order of a Python set."""
    check_sampled(points := np.asarray(x), degrees := np.ravel(xmf), "x and xmf")
    check_level(y, "y")
    return [*{*crossings(points, degrees, y).tolist()}]


def interp10(x: Any) -> Floats:
    """Return a sequence with nine interpolated values between each two of `x`."""
    return np.interp(np.arange(10 * len(x) - 9) * 0.1, np.arange(len(x)), x)


def contrast(arr: ArrayLike, amount: ArrayLike = 0.2, split: float = 0.5, normalize: bool = True) -> Floats:
    """Return an image bent by a power law on each side of `split`: with one exponent, or (below, above).

    With `normalize`, an image that exceeds 1 is divided by its maximum, and scaled back afterwards.
    """
    image, powers = as_floats(arr, "arr", finite=False), as_floats(amount, "amount").ravel()[:2]
    if not len(powers):
        raise ValueError("amount must be an exponent, or a pair of them")
    check_level(split, "split")
    scale, rest = image.max() if normalize and image.max() > 1 else 1.0, 1.0 - split
    image = image / scale
    sides = [
        lambda it: split * (it / split) ** powers[0],
        lambda it: 1 - rest * ((1 - it) / rest) ** powers[-1],
    ]
    return np.piecewise(image, [image <= split, image > split], sides) * scale


def sigmoid(x: Any, power: float, split: float = 0.5) -> Any:
    """Return an image passed through a logistic curve of steepness `power`, which is 1/2 at `split`."""
    return sigmf(x, split, power)


def partial_dmf(x: Any, mf_name: str, mf_parameter_dict: Mapping[str, float], partial_parameter: str) -> Any:
    """Return the derivative of "gaussmf", "gbellmf" or "sigmf" at `x` by one of its parameters.

    As in scikit-fuzzy, the Gaussian here is exp(-(x - mean)² / sigma²), without the 2 of `gaussmf`.
    """
    given: Any = mf_parameter_dict
    if mf_name == "gaussmf":
        z = np.subtract(x, given["mean"]) / given["sigma"]
        slope = 2 * z * np.exp(-z * z) / given["sigma"]
        slopes = {"mean": slope, "sigma": slope * z}
    elif mf_name == "gbellmf":
        a, b, c = given["a"], given["b"], given["c"]
        z, squared = np.subtract(x, c) / a, gbellmf(x, a, b, c) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            slope = 2 * b * z * abs(z) ** (2.0 * b - 2) * squared / a
            slopes = {"a": slope * z, "b": -2 * abs(z) ** (2 * b) * np.log(abs(z)) * squared, "c": slope}
    elif mf_name == "sigmf":
        slope = sigmf(x, given["b"], given["c"]) * sigmf(x, given["b"], -given["c"])
        slopes = {"b": -given["c"] * slope, "c": np.subtract(x, given["b"]) * slope}
    else:
        raise ValueError(f"mf_name must be 'gaussmf', 'gbellmf' or 'sigmf', got {mf_name!r}")
    if partial_parameter not in slopes:
        raise ValueError(f"partial_parameter must be one of {list(slopes)}, got {partial_parameter!r}")
    return slopes[partial_parameter]


def continuous_to_discrete(a: ArrayLike, b: ArrayLike, sampling_rate: float) -> tuple[Floats, Floats]:
    """Return the matrices of dx/dt = a x + b u for time steps of length `sampling_rate`.

    The second is found with the pseudo-inverse of `a`, so it is exact only if `a` is regular.
    """
    from scipy.linalg import expm, pinv

    a = as_floats(a, "a", ndim=2)
    transition = expm(sampling_rate * a)
    return transition, pinv(a) @ (transition - np.identity(len(a))) @ as_floats(b, "b")
