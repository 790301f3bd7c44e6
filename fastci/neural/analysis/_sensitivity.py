"""The derivatives of a model's outputs by its inputs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastci._core.checks import as_bool, as_floats, as_int, as_matrix
from fastci._core.memory import check_memory
from fastci._core.progress import Progress
from fastci._core.typing import Floats
from fastci.neural._mlp.estimator import MLP
from fastci.neural._mlp.inspection import input_gradients

_CELLS_AT_ONCE = 1 << 17
_MUST_VARY = "model must give numbers that vary with its inputs, as a transformer's transform method may"


def _without_complement(p: Floats) -> Floats:
    """Two columns that do not add up to 1 are those of two labels, not of two classes."""
    return p[:, 1] if np.shape(p)[1:] == (2,) and np.allclose(p.sum(axis=1), 1, 0, 1e-6) else p


def _outputs_of(model: Any) -> Callable[[Any], Any]:
    if hasattr(model, "predict_proba"):
        return lambda X: _without_complement(model.predict_proba(X))
    if hasattr(model, "decision_function"):
        return model.decision_function
    if hasattr(model, "classes_") or not (hasattr(model, "predict") or callable(model)):
        raise TypeError(f"{_MUST_VARY}, got {type(model).__name__}")
    return getattr(model, "predict", model)


def _as_outputs(values: Any, n_rows: int) -> Floats:
    if (values := np.asarray(values)).shape[:1] != (n_rows,):
        raise ValueError(
            f"model must give an output, or a row of them, for each row of X; for {n_rows} of those it gave "
            f"the shape {values.shape}"
        )
    if values.dtype.kind in "biu":
        raise TypeError(f"{_MUST_VARY}, got outputs of the type {values.dtype}")
    return as_matrix(values.reshape(n_rows, -1), "the model's outputs", keep_float32=True)


def _differences(outputs: Callable[[Floats], Floats], X: Floats, steps: Floats) -> Floats:
    slopes = []
    for j, step in enumerate(steps):
        above, below = X.copy(), X.copy()
        above[:, j], below[:, j] = X[:, j] + step, X[:, j] - step
        slopes.append((outputs(above) - outputs(below)) / (above[:, j] - below[:, j])[:, None])
    return np.stack(slopes, axis=2)


def _in_chunks(model: Any, X: Any) -> Iterator[tuple[int, Floats]]:
    """Yield the number of all rows, and the derivatives at some of them."""
    names, exact = X.columns if isinstance(X, pd.DataFrame) else None, isinstance(model, MLP)
    function = _outputs_of(model)
    X = X.tocsr() if exact and sparse.issparse(X) else as_floats(X, "X", keep_float32=exact)
    if X.ndim < 2 or 0 in X.shape:
        raise ValueError(f"X must have a row of features for each sample, and not be empty; got {X.shape}")
    n_rows, *shape = X.shape
    X = X.reshape(n_rows, -1)

    def named(rows: Floats) -> Any:
        return rows.reshape(-1, *shape) if names is None else pd.DataFrame(rows, columns=names)

    def outputs(rows: Floats) -> Floats:
        return _as_outputs(function(named(rows)), len(rows))

    if not exact:
        size = np.abs(X).max(axis=0)
        spread = np.where(np.ptp(X, axis=0) > 1e-9 * size, X.std(axis=0), np.where(size > 0, size, 1))
        steps = np.maximum(spread * np.cbrt(np.finfo(outputs(X[:1]).dtype).eps), size * 1e-15)
    n_outputs = as_int(getattr(model, "n_outputs_", 1), "n_outputs_", 1)
    length = max(1, _CELLS_AT_ONCE // (X.shape[1] * n_outputs))
    with Progress("derivatives", n_rows) as progress:
        for first in range(0, n_rows, length):
            rows = X[first : first + length]
            slopes = input_gradients(model, named(rows)) if exact else _differences(outputs, rows, steps)
            yield n_rows, slopes.reshape(*slopes.shape[:2], *shape)
            progress.reach(first + rows.shape[0])


def derivatives(model: Any, X: Any) -> Floats:
    """Return the derivative of each output by each input at each row, as (samples, outputs, features).

    A classifier's outputs are its probabilities, or else its decision function; of two classes only the
    second has one. For fastci's perceptrons the derivatives come from backpropagation. For all else they are
    central differences, over about 1e-5 standard deviations of each column.

    Parameters
    ----------
    model : fitted estimator, pipeline, or function of rows
    X : array of shape (samples, features)
        Images and sequences keep their axes in the place of `features`.

    Examples
    --------
    >>> from fastci.neural.analysis import derivatives
    >>> derivatives(lambda X: X[:, 0] * X[:, 1], [[2, 3], [4, 5]]).round(6).tolist()
    [[[3.0, 2.0]], [[5.0, 4.0]]]
    """
    chunks = []
    for n_rows, chunk in _in_chunks(model, X):
        check_memory(2 * n_rows * chunk[0].nbytes, "the derivatives", "pass fewer rows at a time")
        chunks.append(chunk)
    return np.concatenate(chunks)


def sensitivity(model: Any, X: Any, *, signed: bool = False) -> Floats:
    """Return each input's influence: the `derivatives`' sizes, summed over outputs and averaged over rows.

    It is per unit of the input, so compare standardized inputs, or multiply by their standard deviations.

    Parameters
    ----------
    model : fitted estimator, pipeline, or function of rows
    X : array of shape (samples, features)
    signed : bool
        Whether to sum the derivatives with their signs. They can cancel, and always do under a softmax.

    Examples
    --------
    >>> from fastci.neural.analysis import sensitivity
    >>> sensitivity(lambda X: X[:, 0] ** 2 - X[:, 1], [[-2, 0], [2, 1]]).round(6)
    array([4., 1.])
    """
    signed = as_bool(signed, "signed")
    chunks = ((n_rows, chunk if signed else np.abs(chunk)) for n_rows, chunk in _in_chunks(model, X))
    return np.sum([chunk.sum(axis=(0, 1), dtype=np.float64) / n_rows for n_rows, chunk in chunks], axis=0)
