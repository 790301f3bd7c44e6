"""The genetic algorithm, half of whose time goes to the objective's sines."""

import functools

import numpy as np

from benchmarks.evolution import ga
from benchmarks.limits.probes import Limit, multiply_adds


def products():
    """Each gene takes a polynomial of ten terms in its square, and four more products make its term."""
    return ga.prepare_real()().nfev * ga.GENES * 14


LIMITS = (
    Limit(
        "ga-real",
        ga.prepare_real,
        functools.partial(multiply_adds, np.float64),
        products,
        "14 for each gene that is scored; breeding is not counted",
    ),
)
