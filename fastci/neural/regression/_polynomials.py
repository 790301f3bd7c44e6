"""Polynomials of any number of variables, by least squares."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.blas import one_blas_thread
from fastci._core.checks import as_floats, as_int
from fastci._core.memory import check_memory
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.neural._least_squares import least_squares
from fastci.neural.regression._data import as_data, as_points

_CELLS_AT_ONCE = 1 << 18


def _monomials(n_variables: int, degree: int) -> list[tuple[int, ...]]:
    """Return the variables in each product, by ascending degree: 1, a, b, aa, ab, bb and so on."""
    variables = range(n_variables)
    return [m for k in range(degree + 1) for m in itertools.combinations_with_replacement(variables, k)]


def _design(Z: Floats, monomials: list[tuple[int, ...]]) -> Floats:
    """Return each monomial at each row, as the product of an earlier one and a variable."""
    columns, places = np.ones((len(monomials), len(Z))), {m: i for i, m in enumerate(monomials)}
    for i, monomial in enumerate(monomials[1:], 1):
        np.multiply(columns[places[monomial[:-1]]], Z[:, monomial[-1]], out=columns[i])
    return columns.T


@storable("neural.regression.Polynomial")
@dataclass(frozen=True, eq=False)
class Polynomial:
    """What `polynomial` fitted. Call it on points.

    Attributes
    ----------
    degree : int
    center, scale, standardized : ndarray
        The coefficients in the variables `(x - center) / scale`. Calls use these, which do not cancel.
    """

    degree: int
    center: Floats
    scale: Floats
    standardized: Floats

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree} in {(n := len(self.center))} variable{'s' * (n != 1)}>"

    def __post_init__(self) -> None:
        for name in ("center", "scale", "standardized"):
            object.__setattr__(self, name, as_floats(getattr(self, name), name, ndim=1))
        n, degree = len(self.center), as_int(self.degree, "degree", high=len(self.standardized))
        if len(self.scale) != n or len(self.standardized) != math.comb(n + degree, n) or 0 in self.scale:
            raise ValueError(f"the arrays do not describe a polynomial of degree {degree} in {n} variables")

    def __call__(self, X: Any) -> Floats:
        X, monomials = as_points(X, len(self.center)), _monomials(len(self.center), self.degree)
        out, step = np.empty(len(X)), max(256, _CELLS_AT_ONCE // len(monomials))
        with one_blas_thread():
            for first in range(0, len(X), step):
                Z = (X[first : first + step] - self.center) / self.scale
                out[first : first + step] = _design(Z, monomials) @ self.standardized
        return out

    @property
    def powers(self) -> Ints:
        """The exponents in each term, in the shape (terms, variables)."""
        n = len(self.center)
        return np.array([np.bincount(np.array(m, int), minlength=n) for m in _monomials(n, self.degree)])

    @property
    def coefficients(self) -> Floats:
        """Those of the variables as they were given, by ascending degree: the constant comes first."""
        monomials = _monomials(len(self.center), self.degree)
        totals = dict.fromkeys(monomials, 0.0)
        for monomial, coefficient in zip(monomials, self.standardized):
            terms: dict[tuple[int, ...], float] = {(): coefficient}
            for j in monomial:  # Multiply by (x - center) / scale.
                product = {(*m, j): value / self.scale[j] for m, value in terms.items()}
                for m, value in terms.items():
                    product[m] = product.get(m, 0.0) - value * self.center[j] / self.scale[j]
                terms = product
            for m, value in terms.items():
                totals[m] += value
        return np.array(list(totals.values()))


def polynomial(X: Any, y: Any, degree: int = 1) -> Polynomial:
    """Fit a line, a polynomial, a plane or a polynomial of several variables, by least squares.

    Where the data leave coefficients open, the standardized ones are the smallest that fit.

    Parameters
    ----------
    X : array of shape (samples,) or (samples, variables)
    y : array of shape (samples,)
    degree : int
        The largest sum of exponents in a term.

    Returns
    -------
    Polynomial
        A function of points, with `coefficients` and `powers`.

    Examples
    --------
    >>> from fastci.neural.regression import polynomial
    >>> line = polynomial([1, 2, 3, 4, 5, 6, 7, 8], [1, 3, 2, 3, 4, 3, 5, 6])
    >>> line.coefficients.round(4), line([0, 12]).round(4)
    (array([0.75  , 0.5833]), array([0.75, 7.75]))
    """
    (X, y), degree = as_data(X, y), as_int(degree, "degree", high=1000)
    count = math.comb(X.shape[1] + degree, degree)
    check_memory(48 * count**2, f"a polynomial of degree {degree} in {X.shape[1]} variables", "lower degree")
    low, high, monomials = X.min(axis=0) / 2, X.max(axis=0) / 2, _monomials(X.shape[1], degree)
    center, scale = low + high, high - low
    # Stretching a column that varies only by rounding would let the fit lean on that noise.
    scale = np.where(scale > 4 * np.spacing(np.abs(center)), scale, np.maximum(np.abs(center), 1))

    def rows(start: int, stop: int) -> Floats:
        return np.column_stack([_design((X[start:stop] - center) / scale, monomials), y[start:stop]])

    return Polynomial(degree, center, scale, least_squares(rows, len(X), count, 1)[:, 0])
