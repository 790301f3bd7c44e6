"""The extension principle: functions of fuzzy sets, fuzzy arithmetic, and product spaces.

On the real line, operands are terms or numbers, and they vary independently: `subtract(a, a)` is not 0. A
curved result comes as a `Piecewise` whose degrees are within about `tol` of the true ones. It is as high as
the lowest operand, and a tail without an end is cut off where it falls below `tol`.
"""

import collections
import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_float, as_int
from fastci._core.errors import LimitError
from fastci._core.memory import check_memory
from fastci._core.typing import Floats
from fastci.fuzzy import _tabular
from fastci.fuzzy._checks import is_iterable
from fastci.fuzzy._cornered import Singleton, Trapezoid, Triangle
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._norms import NormName, as_t_norm
from fastci.fuzzy._sets import cutwise
from fastci.fuzzy._sets.cutwise import Cuts, as_operand, extended, paired
from fastci.fuzzy._sets.extremes import MAX_ARGUMENTS, Extremes
from fastci.fuzzy._terms import LARGEST, SMALLEST, FuzzySet

__all__ = ["add", "cylinder", "divide", "image", "multiply", "product", "project", "subtract"]

_MAX_AXES = 32  # That every version of NumPy allows.


def image(
    function: Callable[..., Any],
    *sets: Any,
    tnorm: NormName = "min",
    tol: float = 1e-5,
    decimals: int | None = 9,
) -> Any:
    """Return the values of `function`, each with the greatest degree of the arguments that give it.

    Parameters
    ----------
    function : callable
        It takes an argument for each set. It is far quicker if it works on arrays, element by element. On
        terms it must be continuous. Its extremes on each cut are searched for, from some hundreds of samples,
        so a narrow spike can be missed.
    *sets : terms and numbers, or finite sets
        A finite set is a Series or a mapping from elements to degrees; an array's elements are its positions.
    tnorm : str or Weber
        It joins the degrees of finite sets. Terms take only "min".
    tol : float
        For terms, the error in degrees.
    decimals : int or None
        For finite sets, values are rounded to so many decimals, so that 0.1 + 0.2 meets 0.3. Pass more,
        or None, for values that are as small as that.

    Returns
    -------
    term or Series

    Examples
    --------
    >>> round(image(abs, Triangle(-1.5, -0.5, 2.5))(0), 6)
    0.833333
    >>> image(lambda x, y: x + y, {0: 0.5, 1: 1}, {1: 1, 2: 0.25}).to_dict()
    {1: 0.5, 2: 1.0, 3: 0.25}
    """
    norm, tol = as_t_norm(tnorm, "tnorm"), _as_tol(tol)
    places = None if decimals is None else as_int(decimals, "decimals", -200, 300)
    if not callable(function):
        raise TypeError(f"function must be a function, got {function!r:.80}")
    if not sets:
        raise ValueError("the image needs at least one set")
    if not any(isinstance(each, FuzzySet) for each in sets) and not all(map(np.isscalar, sets)):
        from fastci.fuzzy._sets import finite

        members = [{each: 1.0} if np.isscalar(each) else each for each in sets]
        return finite.image(function, members, norms.t_norm(norm), places)
    if norm != "min":
        raise ValueError(f"terms take only tnorm='min', got {tnorm!r}; pass their degrees on a grid instead")
    if len(sets) > MAX_ARGUMENTS:
        raise LimitError(f"{len(sets)} terms are above the limit of {MAX_ARGUMENTS}; split the function")
    terms = _operands(sets)
    rule = Extremes(function, terms)
    return extended(rule, terms, tol, rule.bends)


def add(*terms: FuzzySet | float, tol: float = 1e-5) -> FuzzySet:
    """Return the sum. It is exact for convex, piecewise-linear terms.

    >>> add(Triangle(0, 1, 2), Triangle(1, 2, 3))
    Triangle(a=1.0, b=3.0, c=5.0)
    """
    operands, tol = _operands(terms), _as_tol(tol)
    if (corners := _corners(operands)) is not None:
        return _cornered(map(math.fsum, zip(*corners)))
    return cutwise.sum_of(collections.Counter(operands), 1, tol)


def subtract(a: FuzzySet | float, b: FuzzySet | float, *, tol: float = 1e-5) -> FuzzySet:
    """Return the difference. It is exact for convex, piecewise-linear terms.

    >>> subtract(Triangle(0, 1, 2), Triangle(0, 1, 2))
    Triangle(a=-2.0, b=0.0, c=2.0)
    """
    operands, tol = _operands((a, b)), _as_tol(tol)
    if (corners := _corners(operands)) is not None:
        return _cornered(x - y for x, y in zip(corners[0], corners[1][::-1]))
    return _folded(lambda x, y: x - y[:, ::-1], operands, tol)


def multiply(*terms: FuzzySet | float, tol: float = 1e-5) -> FuzzySet:
    """Return the product.

    >>> multiply(Triangle(1, 2, 4), -2), multiply(Triangle(0, 1, 2), Triangle(1, 2, 3))(0.75)
    (Triangle(a=-8.0, b=-4.0, c=-2.0), 0.5)
    """
    operands, tol = _operands(terms), _as_tol(tol)
    vague = [term for term in operands if not isinstance(term, Singleton)]
    factor = math.prod(term.value for term in operands if isinstance(term, Singleton))
    if len(vague) < 2 and 0 < abs(factor) <= LARGEST and (corners := _corners(vague or [Singleton(1)])):
        return _cornered(sorted(factor * x for x in corners[0]))
    return _folded(_times, operands, tol)


def divide(a: FuzzySet | float, b: FuzzySet | float, *, tol: float = 1e-5) -> FuzzySet:
    """Return the quotient. The support of `b` must not hold 0, nor end there.

    >>> divide(1, Triangle(1, 2, 4))([0.25, 0.5, 0.8]).round(4)
    array([0.  , 1.  , 0.25])
    """
    operands, tol = _operands((a, b)), _as_tol(tol)
    by = operands[1]
    if isinstance(by, Singleton) and abs(by.value) >= SMALLEST and (corners := _corners(operands)):
        return _cornered(sorted(x / by.value for x in corners[0]))
    return _folded(_over, operands, tol)


def product(*sets: ArrayLike, tnorm: NormName = "min") -> Any:
    """Return the Cartesian product of finite sets, which has all their axes. Two Series give a DataFrame.

    >>> product([0.5, 1], [0.25, 1, 0])
    array([[0.25, 0.5 , 0.  ],
           [0.25, 1.  , 0.  ]])
    """
    norm, tables = as_t_norm(tnorm, "tnorm"), [_tabular.as_table(each, "each set") for each in sets]
    if not tables:
        raise ValueError("the product needs at least one set")
    shape = sum((table.values.shape for table in tables), ())
    _check_shape(shape, 16)
    values = tables[0].values.copy()
    for table in tables[1:]:
        values = _tabular.product(values[..., None], table.values[None], norm)
    return _tabular.labelled(values, sum((table.labels for table in tables), ()))


def project(fuzzy_set: ArrayLike, onto: int | Sequence[int]) -> Any:
    """Return the supremum over all axes but those in `onto`, which come in the order given.

    >>> project([[0.2, 0.9], [0.6, 0.1]], onto=1)
    array([0.6, 0.9])
    """
    table = _tabular.as_table(fuzzy_set, "fuzzy_set")
    kept = _as_axes(onto, "onto", table.values.ndim)
    ordered = np.moveaxis(table.values, kept, range(len(kept)))
    values = ordered.max(axis=tuple(range(len(kept), ordered.ndim)), initial=0)
    return _tabular.labelled(values, tuple(table.labels[axis] for axis in kept))


def cylinder(fuzzy_set: ArrayLike, shape: Sequence[int], axes: int | Sequence[int] = 0) -> Any:
    """Return the set on a product space of `shape` that follows `fuzzy_set` on `axes` and ignores the others.

    >>> cylinder([0.5, 1], (2, 3))
    array([[0.5, 0.5, 0.5],
           [1. , 1. , 1. ]])
    """
    table = _tabular.as_table(fuzzy_set, "fuzzy_set")
    if not is_iterable(shape):
        raise TypeError(f"shape must be a list of sizes, got {shape!r:.80}")
    sizes = tuple(as_int(size, "each size in shape") for size in shape)
    own = _as_axes(axes, "axes", len(sizes))
    if (wanted := tuple(sizes[axis] for axis in own)) != table.values.shape:
        raise ValueError(f"fuzzy_set must have the shape {wanted} of those axes, got {table.values.shape}")
    _check_shape(sizes, 8)
    values, labels = np.empty(sizes), dict(zip(own, table.labels))
    np.moveaxis(values, own, range(-len(own), 0))[...] = table.values
    return _tabular.labelled(values, tuple(map(labels.get, range(len(sizes)))))


def _as_tol(tol: float) -> float:
    return as_float(tol, "tol", 1e-9, 0.1)


def _operands(values: Sequence[Any]) -> list[FuzzySet]:
    if not values:
        raise ValueError("there must be at least one operand")
    return [as_operand(value, "each operand") for value in values]


def _corners(terms: Sequence[Any]) -> list[tuple[float, float, float, float]] | None:
    if all(type(term) in (Singleton, Triangle, Trapezoid) for term in terms):
        return [term._corners() for term in terms]
    return None


def _cornered(corners: Iterable[float]) -> FuzzySet:
    a, b, c, d = (corner + 0.0 for corner in corners)
    return Singleton(a) if a == d else Triangle(a, b, d) if b == c else Trapezoid(a, b, c, d)


def _folded(operation: Callable[[Floats, Floats], Floats], terms: list[FuzzySet], tol: float) -> FuzzySet:
    def rule(_: Floats, operands: list[Cuts]) -> Cuts:
        return functools.reduce(functools.partial(paired, operation), operands)

    return extended(rule, terms, tol)


def _times(a: Floats, b: Floats) -> Floats:
    x, y = a[:, [0, 0, 1, 1]], b[:, [0, 1, 0, 1]]
    products = np.where((x == 0) | (y == 0), 0, x * y)  # No cut holds infinity itself.
    products[np.isinf(products) & np.isfinite(x) & np.isfinite(y)] = np.nan  # An overflow is no shoulder.
    return np.column_stack([products.min(axis=1), products.max(axis=1)])


def _over(a: Floats, b: Floats) -> Floats:
    if (holds := (b[:, 0] < 1e-300) & (b[:, 1] > -1e-300)).any():
        raise ValueError(f"the divisor must not reach 0, but one of its cuts is {b[holds][0].tolist()}")
    return _times(a, 1 / b)


def _check_shape(shape: tuple[int, ...], cell_bytes: int) -> None:
    if len(shape) > _MAX_AXES:
        raise LimitError(f"the result has {len(shape)} axes, above the limit of {_MAX_AXES}; use fewer")
    check_memory(cell_bytes * math.prod(shape), f"a set of shape {shape}", "use smaller universes")


def _as_axes(axes: int | Sequence[int], name: str, count: int) -> list[int]:
    given = axes if is_iterable(axes) else [axes]
    found = [as_int(axis, name, -count, count - 1) % count for axis in given]
    if len(set(found)) < len(found):
        raise ValueError(f"{name} must name different axes, got {axes!r}")
    return found
