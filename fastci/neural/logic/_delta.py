"""Training a threshold unit by the delta rule."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastci._core.checks import as_bool, as_float, as_int, for_kernel
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.reprs import summary
from fastci._core.stored import storable
from fastci._core.typing import Floats, Ints
from fastci.neural.logic._kernels import delta_epochs
from fastci.neural.logic._truth import FALSE_OF_CODING, as_examples, coding_of
from fastci.neural.logic._unit import ThresholdUnit


@storable("neural.logic.Training")
@dataclass(frozen=True, eq=False)
class Training:
    """What `delta_rule` did.

    Attributes
    ----------
    unit : ThresholdUnit
        The unit after the last epoch.
    converged : bool
        Whether that epoch had no error.
    weights : ndarray of shape (epochs, inputs)
    thresholds, errors : ndarray of shape (epochs,)
        The parameters after each epoch, and the number of rows that it got wrong.
    """

    unit: ThresholdUnit
    converged: bool
    weights: Floats
    thresholds: Floats
    errors: Ints

    def __repr__(self) -> str:
        return summary(self, unit=self.unit, converged=self.converged, n_iter=self.n_iter)

    @property
    def n_iter(self) -> int:
        """The number of epochs."""
        return len(self.errors)


def delta_rule(
    X: Any,
    y: Any,
    start: ThresholdUnit | None = None,
    *,
    learning_rate: float = 1.0,
    batch: bool = False,
    coding: str | None = None,
    max_iter: int = 1000,
) -> Training:
    """Train a threshold unit until an epoch has no error, which happens only if the classes are separable.

    A wrong output moves the weights by `learning_rate * (target - output) * x`.

    Parameters
    ----------
    X : array of shape (samples, inputs)
        Taken as it is, in the order of its rows.
    y : array of shape (samples,)
        Booleans, 0 and 1, or -1 and 1.
    start : ThresholdUnit, optional
        By default all weights and the threshold are 0.
    learning_rate : float
    batch : bool
        Whether an epoch's changes are summed and made at its end.
    coding : {"binary", "bipolar"}, optional
        That of the outputs; "bipolar" gives ADALINE. By default that of `start`, or else that of `y`.
    max_iter : int
        The most epochs.

    Returns
    -------
    Training
        With `unit`, `converged`, `n_iter`, and each epoch's `weights`, `thresholds` and `errors`.

    Examples
    --------
    >>> from fastci.neural.logic import delta_rule
    >>> training = delta_rule([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1])
    >>> training.unit.weights, training.unit.threshold, training.errors
    (array([2., 1.]), 3.0, array([2, 3, 3, 2, 1, 0]))
    """
    X, truths = as_examples(X, y)
    n, rate = X.shape[1], as_float(learning_rate, "learning_rate", positive=True)
    batch, max_iter = as_bool(batch, "batch"), as_int(max_iter, "max_iter", 1)
    if start is None:
        start = ThresholdUnit(np.zeros(n), 0, coding_of(y))
    if not isinstance(start, ThresholdUnit):
        raise TypeError(f"start must be a ThresholdUnit, got {type(start).__name__}")
    if len(start.weights) != n:
        raise ValueError(f"start must have a weight for each of the {n} columns, got {len(start.weights)}")
    start = ThresholdUnit(start.weights, start.threshold, start.coding if coding is None else coding)
    step, targets = rate * (1 - FALSE_OF_CODING[start.coding]), for_kernel(truths, np.uint8)
    traces, counts = [np.append(start.weights, start.threshold)[None]], []
    for first, stop in paced("delta rule", max_iter, X.size * 2e-9 + 1e-6):
        check_memory(16 * stop * (n + 2), "the trace of the epochs", "lower max_iter")
        trace, errors = np.empty((stop - first + 1, n + 1)), np.empty(stop - first, np.int64)
        trace[0] = traces[-1][-1]
        done = delta_epochs(X, targets, step, batch, trace, errors)
        if not np.isfinite(trace[done]).all():
            raise ValueError("the weights overflowed; scale X down, or lower learning_rate")
        traces.append(trace[1 : done + 1])
        counts.append(errors[:done])
        if errors[done - 1] == 0:
            break
    trace, errors = np.concatenate(traces[1:]), np.concatenate(counts)
    unit = ThresholdUnit(trace[-1, :n], trace[-1, n], start.coding)
    return Training(unit, bool(errors[-1] == 0), trace[:, :n], trace[:, n], errors)
