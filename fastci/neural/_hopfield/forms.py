"""Other ways to write a network: with neurons of 0 and 1, as a QUBO, or as an Ising model.

Sums that overflow are left as they are, for the network's constructor to refuse.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastci._core.checks import as_floats, as_int
from fastci._core.typing import Floats
from fastci.neural._hopfield.weights import checked_thresholds, checked_weights, square_copy


def wide(matrix: Any) -> Any:
    """Return a dense or sparse matrix in float64."""
    return matrix.astype(np.float64, copy=False)


def _is_terms(values: Any) -> bool:
    return isinstance(values, Mapping) and not hasattr(values, "toarray")


def _matrix_of(terms: Mapping[Any, float], name: str, least: int) -> Any:
    """Return the sparse square matrix of `{(i, j): value}`, with at least so many rows."""
    from scipy.sparse import coo_array

    for key in terms:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise TypeError(f"the keys of {name} must be pairs of neurons' numbers, got {key!r}")
    ends = np.array([as_int(end, f"each neuron in {name}") for key in terms for end in key], np.int64)
    values = as_floats(list(terms.values()), f"the values of {name}", ndim=1)
    return coo_array((values, (ends[::2], ends[1::2])), (max(int(ends.max(initial=-1)) + 1, least),) * 2)


def _square(values: Any, name: str, least: int = 0) -> Any:
    return wide(square_copy(_matrix_of(values, name, least) if _is_terms(values) else values, name))


def _pairs(matrix: Any) -> Any:
    """Return the weights whose energy is that of `s @ matrix @ s`, less the diagonal's part."""
    weights = 0 - (matrix + matrix.T)
    if isinstance(weights, np.ndarray):
        np.fill_diagonal(weights, 0)
        return weights
    from scipy.sparse import diags_array

    return weights - diags_array(weights.diagonal())


@np.errstate(over="ignore", invalid="ignore")
def from_ising(fields: Any, couplings: Any) -> tuple[Any, Floats, float]:
    """Return the weights, the thresholds and the constant."""
    if _is_terms(fields):
        named = [as_int(neuron, "each neuron in fields") for neuron in fields]
        least = max(named, default=-1) + 1
    else:
        fields = as_floats(0.0 if fields is None else fields, "fields")
        least = fields.size if fields.ndim else 0
    matrix = _square(couplings, "couplings", least)
    if _is_terms(fields):
        if least > matrix.shape[0]:
            raise ValueError(f"fields has the neuron {least - 1}, but couplings has {matrix.shape[0]} rows")
        values = as_floats(list(fields.values()), "the values of fields", ndim=1)
        fields = np.bincount(np.array(named, np.int64), values, matrix.shape[0])
    return _pairs(matrix), checked_thresholds(fields, matrix.shape[0], "fields"), matrix.diagonal().sum()


@np.errstate(over="ignore", invalid="ignore")
def from_qubo(values: Any) -> tuple[Any, Floats, float]:
    """Return the weights, the thresholds and the constant, by putting (s + 1) / 2 for x."""
    quarter = _square(values, "matrix") / 4
    return _pairs(quarter), quarter.sum(0) + quarter.sum(1), quarter.sum() + quarter.diagonal().sum()


@np.errstate(over="ignore", invalid="ignore")
def from_binary(weights: Any, thresholds: Any) -> tuple[Any, Floats]:
    half = checked_weights(weights) / 2
    return half, checked_thresholds(thresholds, half.shape[0]) - wide(half).sum(1)


def to_binary(weights: Any, thresholds: Floats) -> tuple[Any, Floats]:
    return 2 * wide(weights), thresholds + wide(weights).sum(1)
