"""Measures of error on plain arrays, one value for each row."""

import math
from typing import Any

import numpy as np
from scipy import special

from fastci._core.checks import as_float, as_floats
from fastci._core.typing import Floats

_SUM_TOLERANCE = 1e-4  # Lets float32 pass, and shares that were printed with five digits.


def _rows(values: Any, name: str) -> Floats:
    rows = as_floats(values, name, keep_float32=True)
    if rows.ndim == 0 or rows.shape[-1] == 0:
        raise ValueError(f"{name} must be a row of numbers or several, got the shape {rows.shape}")
    return rows


def _distributions(values: Any, name: str) -> Floats:
    rows = _rows(values, name)
    if (rows < 0).any() or not np.allclose(rows.sum(axis=-1), 1, 0, _SUM_TOLERANCE):
        raise ValueError(f"each row of {name} must hold probabilities that sum to 1")
    return rows


def _pair(check: Any, targets: Any, outputs: Any) -> tuple[Floats, Floats]:
    targets, outputs = check(targets, "targets"), check(outputs, "outputs")
    if targets.shape != outputs.shape:
        raise ValueError(f"targets and outputs must have one shape, got {targets.shape} and {outputs.shape}")
    return targets, outputs


def _in_base(terms: Floats, base: float) -> Floats:
    if (base := as_float(base, "base", 1)) == 1:
        raise ValueError("base must be above 1")
    return terms.sum(axis=-1) / math.log(base)


def squared_error(targets: Any, outputs: Any) -> Floats:
    """Return the sum of the squared differences in each row.

    Examples
    --------
    >>> from fastci.neural.functions import squared_error
    >>> squared_error([[1, 0], [0, 1]], [[0.5, 0.5], [0, 3]]).tolist()
    [0.5, 4.0]
    """
    return np.square(np.subtract(*_pair(_rows, targets, outputs))).sum(axis=-1)


def absolute_error(targets: Any, outputs: Any) -> Floats:
    """Return the sum of the absolute differences in each row.

    Examples
    --------
    >>> from fastci.neural.functions import absolute_error
    >>> absolute_error([[1, 0], [0, 1]], [[0.5, 0.5], [0, 3]]).tolist()
    [1.0, 2.0]
    """
    return np.abs(np.subtract(*_pair(_rows, targets, outputs))).sum(axis=-1)


def softmax(scores: Any) -> Floats:
    """Return each row's exponentials, divided by their sum. Large scores do not overflow.

    Examples
    --------
    >>> from fastci.neural.functions import softmax
    >>> softmax([1000, 1000, -1000]).tolist()
    [0.5, 0.5, 0.0]
    """
    return special.softmax(_rows(scores, "scores"), axis=-1)


def entropy(probabilities: Any, *, base: float = 2) -> Floats:
    """Return each row's Shannon entropy, by default in bits.

    Examples
    --------
    >>> from fastci.neural.functions import entropy
    >>> entropy([[0.5, 0.5], [1, 0]]).tolist()
    [1.0, 0.0]
    """
    return _in_base(special.entr(_distributions(probabilities, "probabilities")), base)


def cross_entropy(targets: Any, outputs: Any, *, base: float = 2) -> Floats:
    """Return each row's mean of -log(outputs) under the distribution `targets`, by default in bits.

    It is infinite where an output is 0 and its target is not. The networks' losses have the `base` e.

    Examples
    --------
    >>> from fastci.neural.functions import cross_entropy
    >>> cross_entropy([0, 1, 0], [0.75, 0.25, 0]).item()
    2.0
    """
    return _in_base(-special.xlogy(*_pair(_distributions, targets, outputs)), base)


def kl_divergence(targets: Any, outputs: Any, *, base: float = 2) -> Floats:
    """Return each row's Kullback-Leibler divergence: `cross_entropy` less the `entropy` of `targets`.

    Examples
    --------
    >>> from fastci.neural.functions import kl_divergence
    >>> kl_divergence([0.5, 0.5, 0], [0.25, 0.25, 0.5]).item()
    1.0
    """
    return _in_base(special.rel_entr(*_pair(_distributions, targets, outputs)), base)
