"""Backpropagation is bound by multiply-adds."""

import functools
import itertools

from benchmarks.limits.probes import Limit, multiply_adds
from benchmarks.neural.mlp import TASKS

TASK = TASKS["mlp-small"]


def products():
    """A weight takes part forward and in the gradient, and after the first layer also in the pass back."""
    (X, y), options = TASK.data(), TASK.options
    sizes = X.shape[1], *options["hidden_layer_sizes"], len(set(y))
    weights = [a * b for a, b in itertools.pairwise(sizes)]
    return (3 * sum(weights) - weights[0]) * len(X) * options["max_iter"]


LIMITS = (
    Limit(
        "mlp-small",
        TASK.prepare,
        functools.partial(multiply_adds, TASK.dtype),
        products,
        "the products forward, back and for the gradient, without padding",
    ),
)
