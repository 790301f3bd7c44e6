"""Storing patterns by the delta rule: all neurons are one threshold unit, which shares their weights."""

import warnings
from typing import Any

import numpy as np

from fastci._core.checks import for_kernel
from fastci._core.compiler import kernel
from fastci._core.memory import check_memory
from fastci._core.progress import paced
from fastci._core.typing import Floats
from fastci.neural._hopfield.states import as_states, pack
from fastci.neural._hopfield.weights import checked_thresholds


@kernel(reorder=True)  # The weights are whole, so their sums are exact in any order.
def _present(
    start: int,
    stop: int,
    patterns: Floats,
    weights: Floats,
    thresholds: Floats,
    threshold_rate: float,
    margin: float,
    errors: Floats,
    clean: int,
) -> int:
    """Show patterns in turn, and return how many of the latest needed no change; that is `clean` so far."""
    size = len(weights)
    for step in range(start, stop):
        pattern, corrected = patterns[step % len(patterns)], 0
        for i in range(size):
            # The changes wait for one pass along the rows. Each has added `pattern[i]` to this net input.
            excess, row = corrected * pattern[i], weights[i]
            for j in range(size):
                excess += row[j] * pattern[j]
            wrong = (excess >= thresholds[i]) != (pattern[i] > 0) or abs(excess - thresholds[i]) < margin
            errors[i] = wrong
            corrected += wrong
        clean = 0 if corrected else clean + 1
        if clean == len(patterns):
            break
        for i in range(size if corrected else 0):
            row, own, state = weights[i], errors[i], pattern[i]
            for j in range(size):
                row[j] += (own + errors[j]) * state * pattern[j]
            row[i] = 0
            thresholds[i] -= threshold_rate * own * state
    return clean


def delta_weights(patterns: Any, given: Any, margin: float, max_iter: int) -> tuple[Floats, Floats]:
    """Return weights, and thresholds unless they are `given`, that keep the patterns stable."""
    states = np.atleast_2d(as_states(patterns, "patterns"))
    pack(states, "patterns")
    (count, size), clean = states.shape, 0
    check_memory(32.0 * size * size, f"a network of {size} neurons", "use shorter patterns")
    weights, thresholds = np.zeros((size, size)), checked_thresholds(given, size)
    arguments = (
        for_kernel(states, np.float64),
        weights,
        thresholds,
        float(given is None),
        margin,
        np.empty(size),
    )
    for start, stop in paced("delta rule", min(max_iter * count, 2**62), 1e-9 * size * (size + 20)):
        if (clean := _present(start, stop, *arguments, clean)) == count:
            return weights, thresholds
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(
        f"the delta rule still made changes in the last of {max_iter} epochs; raise max_iter, lower the "
        "margin, or store fewer patterns. Two that differ in one neuron only cannot both be stored",
        ConvergenceWarning,
        stacklevel=3,
    )
    return weights, thresholds
