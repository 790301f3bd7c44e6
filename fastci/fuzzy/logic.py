"""Many-valued logic: formulas, connectives, quantifiers and aggregates.

Connectives work element by element on numbers, arrays that broadcast, and pandas' objects; NaN stays NaN. A
norm is a name as in `System`, a `Weber`, or your own function of two numbers or two arrays.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastci._core.checks import as_choice, as_float, as_floats
from fastci._core.typing import Floats
from fastci.fuzzy._kernels import norms
from fastci.fuzzy._kernels.degrees import both_ways
from fastci.fuzzy._norms import CONSTRAINTS, NormName, as_t_conorm, as_t_norm, implication_key
from fastci.fuzzy._sets import aggregates, axioms
from fastci.fuzzy._sets.degrees import aligned, as_degrees, connect
from fastci.fuzzy._sets.functions import on_arrays
from fastci.fuzzy._sets.outline import Range, as_range, last_inside, profile
from fastci.fuzzy._sets.valuations import evaluate, is_tautology, truth_table

__all__ = [
    "biimplication",
    "conjunction",
    "disjunction",
    "dual",
    "evaluate",
    "exists",
    "failed_axioms",
    "forall",
    "gamma",
    "implication",
    "is_tautology",
    "mean",
    "owa",
    "residuum",
    "truth_table",
]

_Norm: TypeAlias = NormName | Callable[[Any, Any], Any]
_DUALS = {"min": "max", "product": "algebraic_sum", "lukasiewicz": "bounded_sum"}


def conjunction(a: ArrayLike, b: ArrayLike, tnorm: _Norm = "min") -> Any:
    """Return the t-norm of `a` and `b`.

    >>> conjunction(0.75, [0.5, 0.25], "lukasiewicz")
    array([0.25, 0.  ])
    """
    return _applied(_function(tnorm, "tnorm"), a, b)


def disjunction(a: ArrayLike, b: ArrayLike, tconorm: _Norm = "max") -> Any:
    """Return the t-conorm of `a` and `b`.

    >>> disjunction(0.5, 0.5, "algebraic_sum")
    0.75
    """
    return _applied(_function(tconorm, "tconorm"), a, b)


def implication(a: ArrayLike, b: ArrayLike, implication: str = "lukasiewicz") -> Any:
    """Return the truth of "if a then b".

    `implication` is "lukasiewicz", "goedel", "goguen", "zadeh", "kleene_dienes" or "reichenbach".

    >>> implication(0.75, 0.5), implication(0.75, 0.5, "goedel")
    (0.75, 0.5)
    """
    name = as_choice(implication, "implication", CONSTRAINTS)
    return _applied(_compiled(norms.implication(implication_key(name))), a, b)


def residuum(a: ArrayLike, b: ArrayLike, tnorm: _Norm = "min") -> Any:
    """Return the implication of a t-norm: the supremum of the c whose t-norm with `a` is at most `b`.

    >>> residuum(0.5, 0.25, "product"), residuum(0.5, 0.25, lambda a, b: a * b)
    (0.5, 0.5)
    """
    if callable(tnorm):
        return _applied(functools.partial(_searched_residuum, _function(tnorm, "tnorm")), a, b)
    return _applied(_compiled(norms.residuum(as_t_norm(tnorm, "tnorm"))), a, b)


def biimplication(a: ArrayLike, b: ArrayLike, tnorm: _Norm = "min") -> Any:
    """Return the `residuum` from the greater of `a` and `b` to the lesser.

    >>> biimplication(0.25, 0.5, "lukasiewicz")
    0.75
    """
    if callable(tnorm):
        return residuum(disjunction(a, b), conjunction(a, b), tnorm)
    return _applied(_compiled(both_ways(norms.residuum(as_t_norm(tnorm, "tnorm")))), a, b)


def dual(norm: _Norm) -> Any:
    """Return the t-conorm of a t-norm, or the reverse: a name for a name, and a function for a function.

    A `Weber` and some names, such as "einstein", stand for both, and so come back as they are.

    >>> dual("product"), dual(min)(0.25, 0.5)
    ('algebraic_sum', 0.5)
    """
    if callable(norm):
        return functools.partial(_applied, functools.partial(_mirrored, norm))
    duals = _DUALS | {conorm: name for name, conorm in _DUALS.items()}
    return duals[norm] if isinstance(norm, str) and norm in duals else as_t_norm(norm, "norm")


def failed_axioms(function: _Norm, kind: str = "tnorm") -> dict[str, tuple[float, ...]]:
    """Test a function as a "tnorm", a "tconorm" or a "copula", at all multiples of 1/64.

    Returns
    -------
    dict
        Empty if it passes. Otherwise the arguments at which each axiom fails most: "range", "neutral",
        "commutative", "associative" and "monotone", or for a copula "grounded" and "2-increasing".

    Examples
    --------
    >>> failed_axioms(lambda a, b: (a + b) / 2)
    {'neutral': (0.0,), 'associative': (0.0, 0.0, 1.0)}
    """
    kind = as_choice(kind, "kind", ("tnorm", "tconorm", "copula"))
    if callable(function):
        return axioms.failures(on_arrays(function, "function"), kind)
    return axioms.failures(_function(function, "tconorm" if kind == "tconorm" else "tnorm"), kind)


def forall(predicate: Any, within: Range | None = None) -> float:
    """Return the infimum of a term's degrees in a range, by default the whole line, or of an array's.

    >>> from fastci.fuzzy import Triangle
    >>> forall(Triangle(0, 4, 6), (2, 5.5))
    0.25
    """
    return float(profile(predicate, "predicate", as_range(within, "within")).min(initial=1))


def exists(predicate: Any, within: Range | None = None) -> float:
    """Return the supremum of the degrees, in the manner of `forall`.

    >>> exists([0.25, 0.5])
    0.5
    """
    return float(profile(predicate, "predicate", as_range(within, "within")).max(initial=0))


def gamma(values: ArrayLike, gamma: float, axis: int = -1) -> Any:
    """Return product ** (1 - gamma) * algebraic_sum ** gamma of the degrees along an axis.

    >>> gamma([[0.5, 0.5], [1, 0.25]], 0.5).round(4)
    array([0.433, 0.5  ])
    """
    share = as_float(gamma, "gamma", 0, 1)
    return aggregates.along(values, axis, lambda X: aggregates.gamma_of_rows(X, share))


def owa(values: ArrayLike, weights: ArrayLike, axis: int = -1) -> Any:
    """Return the ordered weighted average along an axis: the first weight goes to the greatest value.

    The weights sum to 1. The values may be any finite numbers; a row with another gives NaN.

    >>> owa([0.25, 1, 0.5], [0.5, 0.5, 0])
    0.75
    """
    shares = as_degrees(as_floats(weights, "weights", ndim=1), "weights")
    if abs(shares.sum() - 1) > 1e-6:
        raise ValueError(f"weights must sum to 1, got {shares.sum():g}")
    return aggregates.along(values, axis, lambda X: aggregates.owa_of_rows(X, shares))


def mean(values: ArrayLike, axis: int = -1) -> Any:
    """Return the arithmetic mean of the degrees along an axis.

    >>> mean([0.25, 0.75])
    0.5
    """
    return aggregates.along(values, axis, lambda X: np.einsum("ij->i", as_degrees(X, "values")) / X.shape[1])


def _compiled(connective: norms.Norm) -> Callable[[Floats, Floats], Floats]:
    return functools.partial(connect, connective, name="a and b")


def _function(norm: _Norm, name: str) -> Callable[[Floats, Floats], Floats]:
    """Return a "tnorm" or a "tconorm" as a function of arrays."""
    if not callable(norm):
        is_t_norm = name == "tnorm"
        return _compiled(
            norms.t_norm(as_t_norm(norm, name)) if is_t_norm else norms.aggregation(as_t_conorm(norm, name))
        )

    function = on_arrays(norm, name)

    def apply(a: Floats, b: Floats) -> Floats:
        result = function(*(np.nan_to_num(as_degrees(each, "a and b")) for each in (a, b)))
        if not (inside := abs(result - 0.5) <= 0.5 + 1e-12).all():
            raise ValueError(f"{name} must return degrees from 0 to 1, got {result[~inside][0]}")
        return np.where(np.isnan(a + b), np.nan, result.clip(0, 1))

    return apply


def _applied(function: Callable[[Floats, Floats], Floats], a: ArrayLike, b: ArrayLike) -> Any:
    arrays, label = aligned((a, b), "a and b")
    return label(np.asarray(function(*arrays)))


def _mirrored(norm: _Norm, a: Floats, b: Floats) -> Floats:
    return 1 - _function(norm, "norm")(1 - as_degrees(a, "a"), 1 - as_degrees(b, "b"))


def _searched_residuum(tnorm: Callable[[Floats, Floats], Floats], a: Floats, b: Floats) -> Floats:
    a, b = np.broadcast_arrays(as_degrees(a, "a"), as_degrees(b, "b"))
    result, searched = np.where(np.isnan(a + b), np.nan, 1.0), a > b
    x, y = a[searched][:, None], b[searched]
    found = last_inside(lambda c: tnorm(x, c) <= y[:, None], y, np.ones(len(y)))
    result[searched] = np.where(found < 1e-300, y, found)  # Such a product is 0 only by underflow.
    return result
