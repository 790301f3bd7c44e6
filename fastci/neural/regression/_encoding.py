"""`Encoder`: a table of names and measurements as a network's numbers, and back."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from fastci._core.checks import as_bool, as_floats, as_int, as_matrix
from fastci._core.estimators import Estimator, for_sklearn, undone_on
from fastci._core.stored import storable
from fastci._core.typing import Array, Floats


@storable("neural.regression.Encoder")
class Encoder(TransformerMixin, Estimator):
    """Turns each nominal column into a 1-in-n code and each metric one into z-scores, and decodes outputs.

    Parameters
    ----------
    nominal : sequence of int or str, optional
        Columns of numbers that are names too. Text, booleans and pandas' categories always are.
    drop_first : bool
        Whether a column's first value is coded as all zeros, which is the 1-in-(n-1) code.

    Attributes
    ----------
    categories_ : list
        Each column's values in ascending order, or None for a metric column.
    mean_, scale_ : ndarray of shape (columns,)
        The mean and the standard deviation, whose divisor is the number of rows. A constant has the scale 1.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> from fastci.neural.regression import Encoder
    >>> encoder = Encoder().fit([["red", 10], ["blue", 30]])
    >>> encoder.transform([["red", 25]])
    array([[0. , 1. , 0.5]])
    >>> encoder.inverse_transform([[0.7, 0.4, -1]]).tolist()
    [['blue', 10.0]]
    """

    def __init__(self, nominal: Any = None, *, drop_first: bool = False) -> None:
        self.nominal = nominal
        self.drop_first = drop_first

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find each column's values, or its mean and scale."""
        as_bool(self.drop_first, "drop_first")
        with undone_on(BaseException, self):
            columns = self._columns(X, reset=True)
            nominal = self._nominal()
            self.categories_: list[Any] = []
            self.mean_, self.scale_ = np.zeros(len(columns)), np.ones(len(columns))
            for j, column in enumerate(columns):
                kind = pd.api.types.infer_dtype(column)
                if j in nominal or kind in ("string", "boolean", "categorical"):
                    self.categories_.append(_categories(column, j))
                else:
                    self.mean_[j], self.scale_[j] = _mean_and_scale(as_floats(column, f"column {j} of X"))
                    self.categories_.append(None)
        return self

    def transform(self, X: Any) -> Floats:
        """Return the codes, column after column. A value that `fit` did not see raises."""
        self._check_fitted()
        parts = []
        for j, (column, values) in enumerate(zip(self._columns(X, reset=False), self.categories_)):
            if values is None:
                parts.append((as_floats(column, f"column {j} of X") - self.mean_[j]) / self.scale_[j])
                continue
            codes = _index(values).get_indexer(_index(cells := _without_gaps(column, j)))
            if codes.min() < 0:
                raise ValueError(f"column {j} of X has the unknown value {cells[codes.argmin()]!r}")
            parts.append(codes[:, None] == np.arange(int(self.drop_first), len(values)))
        return np.column_stack(parts).astype(np.float64, copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """Return the table for any outputs: the largest of a code wins, and of equal ones the first.

        A dropped value scores 1 less the sum of the others. With a nominal column the array holds objects.
        """
        self._check_fitted()
        widths = [1 if values is None else len(values) - self.drop_first for values in self.categories_]
        X, metric = as_matrix(X, "X", n_columns=sum(widths)), all(v is None for v in self.categories_)
        table = np.empty((len(X), len(widths)), np.float64 if metric else object)
        for j, (code, values) in enumerate(zip(np.split(X, np.cumsum(widths), axis=1), self.categories_)):
            if values is None:
                table[:, j] = code[:, 0] * self.scale_[j] + self.mean_[j]
            else:
                scores = np.column_stack([1 - code.sum(axis=1), code]) if self.drop_first else code
                table[:, j] = np.asarray(values)[scores.argmax(axis=1)]
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the codes' columns, such as "color=red"."""
        self._check_fitted()
        names = []
        for name, values in zip(_check_feature_names_in(self, input_features), self.categories_):
            names += [name] if values is None else [f"{name}={v}" for v in values[int(self.drop_first) :]]
        return np.array(names, object)

    def _check_fitted(self) -> None:
        """The attributes may have been assigned, or loaded from a file."""
        check_is_fitted(self)
        count = self.n_features_in_
        if len(self.categories_) != count or {np.shape(self.mean_), np.shape(self.scale_)} != {(count,)}:
            raise ValueError(f"categories_, mean_ and scale_ must each have {count} entries, one a column")
        for j, values in enumerate(self.categories_):
            if values is not None and (
                np.ndim(values) != 1 or not (len(values) and _index(values).is_unique)
            ):
                raise ValueError(f"categories_[{j}] must be None or a list of different values")

    def _columns(self, X: Any, reset: bool) -> list[Any]:
        if isinstance(X, pd.DataFrame) and X.size:
            validate_data(self, X, reset=reset, skip_check_array=True)
            return [X.iloc[:, j] for j in range(X.shape[1])]
        dtype = object if isinstance(X, list | tuple) else None  # Numbers beside text must not become text.
        X = validate_data(self, for_sklearn(X, "X"), reset=reset, dtype=dtype, ensure_all_finite=False)
        return list(X.T)

    def _nominal(self) -> set[int]:
        if isinstance(self.nominal, str) or not (self.nominal is None or np.iterable(self.nominal)):
            raise TypeError(f"nominal must be a list of columns, got {self.nominal!r}")
        names, chosen = list(getattr(self, "feature_names_in_", ())), set()
        for column in () if self.nominal is None else self.nominal:
            if isinstance(column, str) and column not in names:
                raise ValueError(f"nominal names {column!r}, which is no column of X")
            place = names.index(column) if isinstance(column, str) else column
            chosen.add(as_int(place, "a column in nominal", high=self.n_features_in_ - 1))
        return chosen

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


def _mean_and_scale(values: Floats) -> tuple[float, float]:
    """Work on values below 1, whose squares stay in range, and of which only a constant gets the scale 1."""
    exponent = int(np.frexp(np.abs(values).max())[1])
    scaler = StandardScaler().fit(np.ldexp(values, -exponent)[:, None])
    mean, scale = scaler.mean_[0], scaler.scale_[0]
    return math.ldexp(mean, exponent), 1 if scale == 1 else math.ldexp(scale, exponent)


def _index(values: Any) -> Any:
    """pandas looks up neither float16 nor numbers in the other byte order."""
    values = np.asarray(values)
    native = values.dtype if values.dtype.isnative else values.dtype.newbyteorder("=")
    return pd.Index(values.astype(np.float32 if native == np.float16 else native))


def _categories(column: Any, j: int) -> Array:
    cells = _without_gaps(column, j)
    try:
        return np.unique(cells)
    except TypeError:
        kinds = sorted({type(cell).__name__ for cell in cells})
        raise TypeError(f"column {j} of X must hold values of one sortable type, got {kinds}") from None


def _without_gaps(column: Any, j: int) -> Array:
    cells = np.asarray(column)
    if (gaps := pd.isna(cells)).any():
        raise ValueError(f"column {j} of X has no value in row {gaps.argmax()}")
    return cells
